//! Sharing the rate buckets of one address between checks, and with whoever else lives there.

use std::collections::BTreeMap;
use std::time::Duration;

use hubcheck_wire::registry::{Bucket, Limits};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::plan::CONTROL;

const MINUTE: Duration = Duration::from_secs(60);
/// How long a default run is willing to wait for refills.
const PATIENCE: Duration = Duration::from_secs(30);

/// Books the declared costs of checks. A run keeps to half of each bucket plus what refills.
pub(super) struct Budget {
    limits: Limits,
    unhurried: bool,
    opened: Instant,
    booked: BTreeMap<Bucket, u64>,
}

impl Budget {
    /// An `unhurried` budget waits as long as it takes.
    pub fn new(limits: Limits, unhurried: bool) -> Self {
        Self { limits, unhurried, opened: Instant::now(), booked: BTreeMap::new() }
    }

    /// Counts tokens that are gone already.
    pub fn spend(&mut self, bucket: Bucket, tokens: u64) {
        *self.booked.entry(bucket).or_default() += tokens;
    }

    /// Books the costs and tells when they can be paid, or says why they cannot.
    pub fn book(&mut self, costs: &BTreeMap<Bucket, u64>) -> Result<Instant, String> {
        let mut wait = Duration::ZERO;
        for (&bucket, &tokens) in costs {
            let reserve = self.limits.get(bucket.burst()) / 2;
            let booked = self.booked.get(&bucket).copied().unwrap_or_default();
            let short = (booked + tokens).saturating_sub(reserve);
            let refill = refill(bucket, short, &self.limits);
            if tokens > reserve {
                return Err(format!(
                    "would drain the address's `{bucket}` bucket; pass --disposable for a hub \
                     that believes X-Real-IP, or {CONTROL}"
                ));
            }
            if refill > PATIENCE && !self.unhurried {
                return Err(format!(
                    "the run's share of the address's `{bucket}` bucket is spent; pass --slow to \
                     wait for refills, or {CONTROL}"
                ));
            }
            wait = wait.max(refill);
        }
        costs.iter().for_each(|(&bucket, &tokens)| self.spend(bucket, tokens));
        Ok(self.opened + wait)
    }
}

/// Holds checks to the budget's pace as they start. Those that waited for agents or a job would
/// otherwise start together, and a full bucket has saved nothing up for them.
#[derive(Default)]
pub(super) struct Pacer {
    /// When each bucket has regained all that the run took.
    repaid: Mutex<BTreeMap<Bucket, Instant>>,
}

impl Pacer {
    /// Takes the costs, and tells when that leaves half of each bucket.
    pub fn take(&self, costs: &BTreeMap<Bucket, u64>, limits: &Limits) -> Instant {
        let (now, mut repaid) = (Instant::now(), self.repaid.lock());
        let waits = costs.iter().map(|(&bucket, &tokens)| {
            let repaid = repaid.entry(bucket).or_insert(now);
            *repaid = now.max(*repaid) + refill(bucket, tokens, limits);
            let share = (limits.get(bucket.burst()) / 2).min(u32::MAX.into());
            (*repaid - now).saturating_sub(refill(bucket, share, limits))
        });
        now + waits.max().unwrap_or_default()
    }
}

fn refill(bucket: Bucket, tokens: u64, limits: &Limits) -> Duration {
    MINUTE.mul_f64(tokens as f64 / limits.get(bucket.per_minute()).max(1) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn idle_time_saves_no_more_than_half_a_bucket() {
        let pacer = Pacer::default();
        let take = |tokens| pacer.take(&[(Bucket::Register, tokens)].into(), &Limits::default());
        take(1);
        tokio::time::advance(10 * MINUTE).await;
        assert_eq!(take(10), Instant::now());
        assert_eq!(take(5), Instant::now() + MINUTE / 2);
    }

    #[test]
    fn half_a_bucket_is_free_and_the_rest_waits_for_refills() {
        let mut budget = Budget::new(Limits::default(), false);
        let opened = budget.opened;
        let mut book = |tokens| budget.book(&[(Bucket::Register, tokens)].into());
        assert!(book(11).unwrap_err().contains("would drain"));
        assert_eq!(book(10), Ok(opened));
        assert_eq!(book(5), Ok(opened + PATIENCE));
        assert!(book(1).unwrap_err().contains("--slow"));
    }
}
