//! Sharing the rate buckets of one address between checks, and with whoever else lives there.

use std::collections::BTreeMap;
use std::time::Duration;

use hubcheck_wire::registry::{Bucket, Limits};
use tokio::time::Instant;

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
        Self {
            limits,
            unhurried,
            opened: Instant::now(),
            booked: BTreeMap::new(),
        }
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
            let per_minute = self.limits.get(bucket.per_minute()).max(1);
            let refill = MINUTE.mul_f64(short as f64 / per_minute as f64);
            if tokens > reserve {
                return Err(format!(
                    "would drain the address's `{bucket}` bucket; pass --control, or --disposable \
                     for a hub that believes X-Real-IP"
                ));
            }
            if refill > PATIENCE && !self.unhurried {
                return Err(format!(
                    "the run's share of the address's `{bucket}` bucket is spent; pass --slow to \
                     wait for refills, or --control"
                ));
            }
            wait = wait.max(refill);
        }
        costs
            .iter()
            .for_each(|(&bucket, &tokens)| self.spend(bucket, tokens));
        Ok(self.opened + wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
