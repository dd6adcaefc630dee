//! How many requests a pass may send without draining a bucket or filling the hub.

use hubcheck_targets::{AMPLE, is_ample};
use hubcheck_wire::registry::{Bucket, Limit, Route};

use crate::checks::transport::routes;
use crate::{Check, Trial};

/// A pass takes this fraction of a bucket, which leaves other checks their share.
const BUCKET_SHARE: u64 = 4;
/// Likewise of an agent's sessions, which come back far more slowly.
const SESSION_SHARE: u64 = 8;
/// Requests that a pass lets a hub accept where each one stores something new.
const MOST_STORED: u64 = 500;

/// What is left to a pass.
pub(super) struct Allowance {
    pub requests: u64,
    /// Of those, the ones that the hub is to accept.
    pub acceptances: u64,
    /// Whether each request comes from a new address, and so finds a full bucket.
    pub from_new_addresses: bool,
}

impl Allowance {
    /// Declares what a pass over `route` costs, and raises the limits where the target allows.
    pub fn declare(check: Check, route: Route) -> Check {
        let bucket = bucket(route);
        let cost = bucket.map_or(0, |it| it.burst().default_value() / BUCKET_SHARE);
        let check = routes::sending(check, route, cost as usize);
        let sizes = bucket.into_iter().flat_map(Bucket::limits);
        let others = match route {
            Route::RelaySession => &[Limit::SessionsPerHour][..],
            Route::RelaySend => &[
                Limit::SessionSendBurst,
                Limit::SessionSendPerMinute,
                Limit::FirstContactsPerMinute,
            ],
            Route::FedForward => &[Limit::FirstContactsPerMinute],
            _ => &[],
        };
        let limits = sizes.chain(others.iter().copied());
        limits.fold(check, |check, limit| check.prefers(limit, AMPLE))
    }

    pub fn of(t: &Trial, route: Route) -> Self {
        let scarce = bucket(route).filter(|it| !is_ample(t.limit(it.per_minute())));
        let from_new_addresses =
            scarce.is_some_and(|it| it.is_per_address() && t.has_own_address());
        let share = |bucket: Bucket| t.limit(bucket.burst()) / BUCKET_SHARE;
        let acceptances = match route {
            Route::RelaySession => MOST_STORED.min(t.limit(Limit::SessionsPerHour) / SESSION_SHARE),
            Route::RelaySend | Route::FedForward => {
                MOST_STORED.min(t.limit(Limit::FirstContactsPerMinute) / BUCKET_SHARE)
            }
            Route::MailboxRevoke | Route::Reviews => MOST_STORED,
            _ => u64::MAX,
        };
        Self {
            // Two show something: a fault, and its unbroken twin.
            requests: scarce.filter(|_| !from_new_addresses).map_or(u64::MAX, share).max(2),
            acceptances: acceptances.max(1),
            from_new_addresses,
        }
    }
}

/// The bucket that each request to `route` draws on; for a send, the smallest that it may.
fn bucket(route: Route) -> Option<Bucket> {
    routes::bucket(route).or((route == Route::RelaySend).then_some(Bucket::ProbationSend))
}
