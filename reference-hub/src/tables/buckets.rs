//! Token buckets (AUTH-07).

use std::net::IpAddr;

use hubcheck_wire::registry::{Bucket, Limit, Limits, Reason};
use hubcheck_wire::time::MINUTE;

use super::{Expiring, Network};
use crate::exchange::Refusal;
use crate::state::{Aid, CapId};

/// Past this, the bucket that is nearest to full is forgotten, which fills it.
const MAX_BUCKETS: usize = 1 << 20;
/// Tokens are counted in parts, so that a rate of one a minute refills one part a millisecond.
const PARTS_PER_TOKEN: u64 = MINUTE;
/// BOX-10: a recipient's first-contact bucket holds this many minutes' worth.
const FIRST_CONTACT_MINUTES: u64 = 2;

/// Every bucket that is not full.
pub(crate) struct Buckets(Expiring<Key, Level>);

/// Whom a bucket belongs to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Holder {
    Client(Network),
    Signer(Aid),
    Capability(CapId, Aid),
}

/// One bucket, with the figures now in force for it.
#[derive(Clone)]
pub(crate) struct Meter {
    key: Key,
    per_minute: u64,
    burst: u64,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key {
    Registered(Bucket, Holder),
    FirstContacts(Aid),
}

struct Level {
    missing_parts: u64,
    at: u64,
}

impl Holder {
    pub(crate) fn client(address: IpAddr) -> Self {
        Self::Client(Network::of_client(address))
    }
}

impl Meter {
    pub(crate) fn new(bucket: Bucket, holder: Holder, limits: &Limits) -> Self {
        let (per_minute, burst) = (limits.get(bucket.per_minute()), limits.get(bucket.burst()));
        Self { key: Key::Registered(bucket, holder), per_minute, burst }
    }

    pub(crate) fn first_contacts(recipient: Aid, per_minute: u64) -> Self {
        let burst = per_minute.saturating_mul(FIRST_CONTACT_MINUTES);
        Self { key: Key::FirstContacts(recipient), per_minute, burst }
    }

    pub(crate) fn burst(&self) -> u64 {
        self.burst
    }

    fn ms_to_refill(&self, parts: u64) -> u64 {
        match self.per_minute {
            0 => u64::MAX,
            parts_per_ms => parts.div_ceil(parts_per_ms),
        }
    }

    fn refusal(&self) -> Refusal {
        match self.key {
            Key::Registered(Bucket::Source, _) => Refusal::new(
                Reason::SourceRate,
                "This peer has forwarded too much; wait for Retry-After.",
            ),
            Key::Registered(bucket, _) => Refusal::new(
                Reason::RateLimited,
                format!("The {bucket} allowance is used up; wait for Retry-After."),
            ),
            Key::FirstContacts(_) => Refusal::new(
                Reason::StrangersBusy,
                "The recipient is getting too many first contacts; wait for Retry-After.",
            ),
        }
    }
}

impl Buckets {
    pub(crate) fn new() -> Self {
        Self(Expiring::new(MAX_BUCKETS))
    }

    /// Refuses unless the bucket holds `tokens`. Takes none.
    pub(crate) fn require(&self, meter: &Meter, tokens: u64, now: u64) -> Result<(), Refusal> {
        let size = meter.burst.saturating_mul(PARTS_PER_TOKEN);
        match self.missing_after(meter, tokens, now).saturating_sub(size) {
            0 => Ok(()),
            short => Err(meter.refusal().retry_in(meter.ms_to_refill(short))),
        }
    }

    /// Takes `tokens`, or as many as there are.
    pub(crate) fn spend(&mut self, meter: &Meter, tokens: u64, now: u64) {
        let size = meter.burst.saturating_mul(PARTS_PER_TOKEN);
        let missing_parts = self.missing_after(meter, tokens, now).min(size);
        let full_at = now.saturating_add(meter.ms_to_refill(missing_parts));
        self.0.insert(meter.key.clone(), Level { missing_parts, at: now }, full_at);
    }

    /// Takes all of `tokens`, or refuses and takes none.
    pub(crate) fn take(&mut self, meter: &Meter, tokens: u64, now: u64) -> Result<(), Refusal> {
        self.require(meter, tokens, now)?;
        self.spend(meter, tokens, now);
        Ok(())
    }

    pub(crate) fn refill(&mut self, meter: &Meter) {
        self.0.remove(&meter.key);
    }

    /// Refills every bucket whose rate or size is a limit that `changed`.
    pub(crate) fn refill_where(&mut self, changed: impl Fn(Limit) -> bool) {
        self.0.retain(|key| match key {
            Key::Registered(bucket, _) => !changed(bucket.per_minute()) && !changed(bucket.burst()),
            Key::FirstContacts(_) => !changed(Limit::FirstContactsPerMinute),
        });
    }

    pub(crate) fn expire(&mut self, now: u64) {
        self.0.expire(now);
    }

    fn missing_after(&self, meter: &Meter, tokens: u64, now: u64) -> u64 {
        let missing = self.0.get(&meter.key).map_or(0, |level| {
            let refilled = now.saturating_sub(level.at).saturating_mul(meter.per_minute);
            level.missing_parts.saturating_sub(refilled)
        });
        missing.saturating_add(tokens.saturating_mul(PARTS_PER_TOKEN))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meter(per_minute: u64, burst: u64) -> Meter {
        let key = Key::Registered(Bucket::Revoke, Holder::Signer("a".into()));
        Meter { key, per_minute, burst }
    }

    fn retry_after(outcome: Result<(), Refusal>) -> String {
        let response = outcome.unwrap_err().into_response();
        response.headers()["retry-after"].to_str().unwrap().to_owned()
    }

    #[test]
    fn refills_continuously_and_names_the_wait() {
        let (mut buckets, meter) = (Buckets::new(), meter(10, 20));
        buckets.take(&meter, 20, 0).unwrap();
        assert_eq!(retry_after(buckets.take(&meter, 1, 0)), "6");
        assert_eq!(retry_after(buckets.take(&meter, 1, 5_999)), "1");
        assert_eq!(retry_after(buckets.take(&meter, 3, 6_000)), "12");
        buckets.take(&meter, 1, 6_000).unwrap();
    }

    #[test]
    fn a_full_bucket_is_forgotten_and_never_overfills() {
        let (mut buckets, meter) = (Buckets::new(), meter(60, 2));
        buckets.spend(&meter, 100, 0);
        assert!(buckets.require(&meter, 3, MINUTE).is_err());
        buckets.expire(1_999);
        assert_eq!(buckets.0.len(), 1);
        buckets.expire(2_000);
        assert_eq!(buckets.0.len(), 0);
    }

    #[test]
    fn extreme_figures_and_a_clock_set_back_are_harmless() {
        let mut buckets = Buckets::new();
        buckets.take(&meter(0, 1), 1, 500).unwrap();
        assert_eq!(retry_after(buckets.take(&meter(0, 1), 1, u64::MAX)), "86400");
        assert!(buckets.take(&meter(60, 1), 1, 0).is_err());
        buckets.take(&meter(u64::MAX, u64::MAX), 1, u64::MAX).unwrap();
    }

    #[test]
    fn a_changed_limit_refills_only_its_own_buckets() {
        let mut buckets = Buckets::new();
        let (revoke, contacts) = (meter(1, 2), Meter::first_contacts("a".into(), 1));
        buckets.spend(&revoke, 2, 0);
        buckets.spend(&contacts, 2, 0);
        buckets.refill_where(|limit| limit == Limit::RevokeBurst);
        buckets.require(&revoke, 2, 0).unwrap();
        assert_eq!(buckets.require(&contacts, 1, 0).unwrap_err().reason, Reason::StrangersBusy);
    }
}
