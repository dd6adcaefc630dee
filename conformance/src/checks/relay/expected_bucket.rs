//! Measuring a token bucket from outside.

use futures_util::{StreamExt, TryStreamExt, stream};
use hubcheck_client::Reply;
use hubcheck_reports::Level;
use hubcheck_wire::registry::{Bucket, Limit};
use hubcheck_wire::time::{MINUTE, SECOND};

use crate::checks::prelude::*;

const MOST_IN_FLIGHT: u64 = 16;
/// Requests beyond a full bucket that a running clock calls for, in seconds of refill.
const HEADROOM_SECONDS: u64 = 10;
/// The fewest requests beyond a full bucket.
const LEAST_SURPLUS: u64 = 15;
/// No default bucket of the relay holds more.
const LARGEST_SIZE: u64 = 200;

/// A bucket as a rule describes it.
pub(super) struct ExpectedBucket {
    pub size: u64,
    per_minute: u64,
    reason: Reason,
    t: Trial,
}

impl ExpectedBucket {
    /// One of the hub's buckets that refuse with `rate_limited`.
    pub fn of(t: &Trial, bucket: Bucket) -> Self {
        let (size, per_minute) = (t.limit(bucket.burst()), t.limit(bucket.per_minute()).max(1));
        Self { size, per_minute, reason: Reason::RateLimited, t: t.clone() }
    }

    /// A recipient's bucket of first contacts, at the hub's usual rate.
    pub fn first_contacts(t: &Trial) -> Self {
        Self::first_contacts_at(t, t.limit(Limit::FirstContactsPerMinute).max(1))
    }

    /// A recipient's bucket of first contacts.
    pub fn first_contacts_at(t: &Trial, per_minute: u64) -> Self {
        Self { size: 2 * per_minute, per_minute, reason: Reason::StrangersBusy, t: t.clone() }
    }

    /// Empties the bucket, which is full, with requests that cost a token each. On a frozen clock
    /// the counts are exact and the refill is measured too. The bucket ends empty.
    pub async fn measure(&self, rule: &Judge, mut next: impl FnMut() -> Request) -> Step {
        if self.size > LARGEST_SIZE {
            return Err(Stop::skipped("the bucket is too large to empty; lower its limit"));
        }
        if !self.t.hub().clock().is_frozen() {
            return self.outrun(rule, &mut next).await;
        }
        self.has_tokens(&rule.case("a full bucket"), self.size, &mut next).await?;
        // Half a token more, so that no rounding decides.
        let tokens = self.size / 2;
        self.t.advance(self.time_for(2 * tokens + 1) / 2).await?;
        self.has_tokens(&rule.case("a bucket half refilled"), tokens, &mut next).await?;
        self.refill().await?;
        self.has_tokens(&rule.case("a bucket long at rest"), self.size, &mut next).await
    }

    /// On a frozen clock, exactly `tokens` requests pass, and the next is told to wait for one.
    pub async fn has_tokens(
        &self,
        rule: &Judge,
        tokens: u64,
        mut next: impl FnMut() -> Request,
    ) -> Step {
        let (passed, refusal) = self.flood(tokens + 1, &mut next).await?;
        rule.equal("requests let through", passed, tokens)?;
        refusal.map_or(Ok(()), |refusal| self.judge_refusal(rule, &refusal))
    }

    /// Lets twice the time pass that an empty bucket needs to fill.
    pub async fn refill(&self) -> Step {
        self.t.advance(self.time_for(2 * self.size)).await
    }

    /// How long an empty bucket takes to hold `tokens`, as `Retry-After` gives it.
    pub fn seconds_for(&self, tokens: u64) -> u64 {
        self.time_for(tokens).div_ceil(SECOND)
    }

    async fn outrun(&self, rule: &Judge, next: &mut impl FnMut() -> Request) -> Step {
        let surplus = self.refilled_in(HEADROOM_SECONDS * SECOND).max(LEAST_SURPLUS);
        let (count, start) = (self.size + surplus, self.t.now());
        let (passed, refusal) = self.flood(count, next).await?;
        let most = self.size + self.refilled_in(self.t.now().saturating_sub(start)) + 1;
        rule.within("requests let through", passed, self.size..=most)?;
        match refusal {
            Some(refusal) => self.judge_refusal(rule, &refusal),
            None if count > most => Ok(()),
            None => Err(Stop::skipped("the bucket refills faster than the hub answers from here")),
        }
    }

    /// Counts the requests that get past the bucket, whatever becomes of them then.
    async fn flood(
        &self,
        count: u64,
        next: &mut impl FnMut() -> Request,
    ) -> Step<(u64, Option<Reply>)> {
        let sends: Vec<_> = (0..count).map(|_| self.t.send(next().once())).collect();
        let replies: Vec<Reply> =
            stream::iter(sends).buffered(self.in_flight()).try_collect().await?;
        let (held, passed): (Vec<_>, Vec<_>) =
            replies.into_iter().partition(|reply| reply.status() == self.reason.status());
        Ok((passed.len() as u64, held.into_iter().next()))
    }

    /// As few as outrun the refill, since a hub may look at a bucket before it takes from it.
    fn in_flight(&self) -> usize {
        let frozen = self.t.hub().clock().is_frozen();
        if frozen { 1 } else { self.refilled_in(SECOND).clamp(1, MOST_IN_FLIGHT) as usize }
    }

    fn judge_refusal(&self, rule: &Judge, refusal: &Reply) -> Step {
        rule.answered(refusal, &[self.reason.into()])?;
        // No document says how the wait is computed.
        let rule = rule.detail();
        if rule.level() == Level::Must {
            return Ok(());
        }
        let wait = refusal.retry_after().unwrap_or_default();
        rule.on(refusal).within("Retry-After", wait, 1..=self.seconds_for(1))
    }

    fn refilled_in(&self, ms: u64) -> u64 {
        self.per_minute.saturating_mul(ms) / MINUTE
    }

    fn time_for(&self, tokens: u64) -> u64 {
        tokens.saturating_mul(MINUTE).div_ceil(self.per_minute)
    }
}

/// For a limit whose figure is not documented: one of the requests is refused, with `reason`.
/// Returns how many were accepted before it.
pub(super) async fn meets_limit(
    t: &Trial,
    rule: &Judge,
    reason: Reason,
    requests: impl IntoIterator<Item = Request>,
) -> Step<u64> {
    let mut accepted = 0;
    for request in requests {
        let reply = t.send(request.once()).await?;
        if !reply.is_ok() {
            return rule.answered(&reply, &[reason.into()]).map(|()| accepted);
        }
        accepted += 1;
    }
    rule.holds(false, Answer::Refusal(reason), format_args!("{accepted} requests accepted"))?;
    Ok(accepted)
}
