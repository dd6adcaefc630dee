//! Token buckets (AUTH-07).

use std::net::IpAddr;

use hubcheck_wire::registry::{Bucket, Limit, Limits, Reason};
use hubcheck_wire::time::MINUTE;

use super::{Expiring, Network};
use crate::exchange::Refusal;
use crate::ids::{Aid, CapId};

/// Tokens are counted in parts, so that a rate of one a minute refills one part a millisecond.
const PARTS_PER_TOKEN: u64 = MINUTE;
/// BOX-10: a recipient's first-contact bucket holds this many minutes' worth.
const FIRST_CONTACT_MINUTES: u64 = 2;

/// Every bucket that is not full. One that is evicted is thereby refilled.
#[derive(Default)]
pub(crate) struct Buckets(Expiring<Key, Shortfall>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum BucketOwner {
    Client(Network),
    Signer(Aid),
    Capability(CapId, Aid),
}

/// One bucket, with the figures now in force for it.
#[derive(Clone)]
pub(crate) struct TokenBucket {
    key: Key,
    per_minute: u64,
    pub(crate) burst: u64,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key {
    Registered(Bucket, BucketOwner),
    FirstContacts(Aid),
}

/// What a bucket lacked at one time.
struct Shortfall {
    missing_parts: u64,
    at: u64,
}

impl BucketOwner {
    pub(crate) fn client(address: IpAddr) -> Self {
        Self::Client(Network::of_client(address))
    }
}

impl TokenBucket {
    pub(crate) fn new(kind: Bucket, owner: BucketOwner, limits: &Limits) -> Self {
        let (per_minute, burst) = (limits.get(kind.per_minute()), limits.get(kind.burst()));
        Self { key: Key::Registered(kind, owner), per_minute, burst }
    }

    pub(crate) fn first_contacts(recipient: &Aid, per_minute: u64) -> Self {
        let burst = per_minute.saturating_mul(FIRST_CONTACT_MINUTES);
        Self { key: Key::FirstContacts(recipient.clone()), per_minute, burst }
    }

    fn ms_to_refill(&self, parts: u64) -> u64 {
        match self.per_minute {
            0 => u64::MAX,
            parts_per_ms => parts.div_ceil(parts_per_ms),
        }
    }

    fn refusal(&self) -> Refusal {
        match self.key {
            Key::Registered(Bucket::Source, _) => Reason::SourceRate.into(),
            Key::Registered(kind, _) => Refusal::naming(Reason::RateLimited, kind),
            Key::FirstContacts(_) => Reason::StrangersBusy.into(),
        }
    }
}

impl Buckets {
    /// Refuses unless the bucket holds `tokens`. Takes none.
    pub(crate) fn require(
        &self,
        bucket: &TokenBucket,
        tokens: u64,
        now: u64,
    ) -> Result<(), Refusal> {
        let size = bucket.burst.saturating_mul(PARTS_PER_TOKEN);
        match self.missing_after(bucket, tokens, now).saturating_sub(size) {
            0 => Ok(()),
            short => Err(bucket.refusal().retry_in(bucket.ms_to_refill(short))),
        }
    }

    /// Takes `tokens`, or as many as there are.
    pub(crate) fn spend(&mut self, bucket: &TokenBucket, tokens: u64, now: u64) {
        let size = bucket.burst.saturating_mul(PARTS_PER_TOKEN);
        let missing_parts = self.missing_after(bucket, tokens, now).min(size);
        let full_at = now.saturating_add(bucket.ms_to_refill(missing_parts));
        self.0.insert(bucket.key.clone(), Shortfall { missing_parts, at: now }, full_at);
    }

    /// Takes all of `tokens`, or refuses and takes none.
    pub(crate) fn take(
        &mut self,
        bucket: &TokenBucket,
        tokens: u64,
        now: u64,
    ) -> Result<(), Refusal> {
        self.require(bucket, tokens, now)?;
        self.spend(bucket, tokens, now);
        Ok(())
    }

    pub(crate) fn refill(&mut self, bucket: &TokenBucket) {
        self.0.remove(&bucket.key);
    }

    /// Refills every bucket whose rate or size is a limit that `changed`.
    pub(crate) fn refill_where(&mut self, changed: impl Fn(Limit) -> bool) {
        self.0.retain(|key| match key {
            Key::Registered(kind, _) => !changed(kind.per_minute()) && !changed(kind.burst()),
            Key::FirstContacts(_) => !changed(Limit::FirstContactsPerMinute),
        });
    }

    pub(crate) fn expire(&mut self, now: u64) {
        self.0.expire(now);
    }

    fn missing_after(&self, bucket: &TokenBucket, tokens: u64, now: u64) -> u64 {
        let missing = self.0.get(&bucket.key).map_or(0, |shortfall| {
            let refilled = now.saturating_sub(shortfall.at).saturating_mul(bucket.per_minute);
            shortfall.missing_parts.saturating_sub(refilled)
        });
        missing.saturating_add(tokens.saturating_mul(PARTS_PER_TOKEN))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bucket(per_minute: u64, burst: u64) -> TokenBucket {
        let key = Key::Registered(Bucket::Revoke, BucketOwner::Signer("a".into()));
        TokenBucket { key, per_minute, burst }
    }

    fn retry_after(outcome: Result<(), Refusal>) -> String {
        let response = outcome.unwrap_err().into_response();
        response.headers()["retry-after"].to_str().unwrap().to_owned()
    }

    #[test]
    fn refills_continuously_and_names_the_wait() {
        let (mut buckets, bucket) = (Buckets::default(), bucket(10, 20));
        buckets.take(&bucket, 20, 0).unwrap();
        assert_eq!(retry_after(buckets.take(&bucket, 1, 0)), "6");
        assert_eq!(retry_after(buckets.take(&bucket, 1, 5_999)), "1");
        assert_eq!(retry_after(buckets.take(&bucket, 3, 6_000)), "12");
        buckets.take(&bucket, 1, 6_000).unwrap();
    }

    #[test]
    fn a_full_bucket_is_forgotten_and_never_overfills() {
        let (mut buckets, bucket) = (Buckets::default(), bucket(60, 2));
        buckets.spend(&bucket, 100, 0);
        assert!(buckets.require(&bucket, 3, MINUTE).is_err());
        buckets.expire(1_999);
        assert!(buckets.0.get(&bucket.key).is_some());
        buckets.expire(2_000);
        assert!(buckets.0.get(&bucket.key).is_none());
    }

    #[test]
    fn extreme_figures_and_a_clock_set_back_are_harmless() {
        let mut buckets = Buckets::default();
        buckets.take(&bucket(0, 1), 1, 500).unwrap();
        assert_eq!(retry_after(buckets.take(&bucket(0, 1), 1, u64::MAX)), "86400");
        assert!(buckets.take(&bucket(60, 1), 1, 0).is_err());
        buckets.take(&bucket(u64::MAX, u64::MAX), 1, u64::MAX).unwrap();
    }

    #[test]
    fn a_changed_limit_refills_only_its_own_buckets() {
        let mut buckets = Buckets::default();
        let (revoke, contacts) = (bucket(1, 2), TokenBucket::first_contacts(&"a".into(), 1));
        buckets.spend(&revoke, 2, 0);
        buckets.spend(&contacts, 2, 0);
        buckets.refill_where(|limit| limit == Limit::RevokeBurst);
        buckets.require(&revoke, 2, 0).unwrap();
        assert_eq!(buckets.require(&contacts, 1, 0).unwrap_err().reason, Reason::StrangersBusy);
    }
}
