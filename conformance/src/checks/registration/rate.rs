//! The buckets of a client address on `/register` and `/agents/kel:push`.

use hubcheck_wire::registry::Bucket;
use hubcheck_wire::time::MINUTE;

use super::steps::plain;
use crate::checks::prelude::*;

/// A bucket that refills slower than the runner sends is empty within this many times its size.
const SIZES_TO_DRAIN: u64 = 3;
/// Tokens that registering the story's agent may have taken.
const SPENT_ON_SETUP: u64 = 2;
/// The refill is measured over so many halves of the bucket.
const HALF_BUCKETS: u64 = 8;

/// A route that takes a token from a bucket of the client address.
#[derive(Clone, Copy)]
pub struct Limited {
    /// The start of its checks' ids.
    pub topic: &'static str,
    /// The bucket.
    pub bucket: Bucket,
    /// A request that the route accepts again and again.
    pub valid: fn(&Agent) -> Request,
    /// The rule that there is a bucket, and the rule on how it is spent and refilled.
    pub rules: [&'static str; 2],
}

pub(super) fn checks() -> Vec<Check> {
    let register = Limited {
        topic: "registration/register",
        bucket: Bucket::Register,
        valid: plain,
        rules: ["REG-01.a", "REG-01.b"],
    };
    let push = Limited {
        topic: "registration/push",
        bucket: Bucket::KelPush,
        valid: Agent::push,
        rules: ["PUSH-01.a", "PUSH-01.b"],
    };
    [register.checks(), push.checks()].concat()
}

impl Limited {
    /// The judge of the bucket's size and rate. Those of the directory bind only if declared.
    fn figures(self, t: &Trial) -> Judge {
        let [rule, manner] = self.rules;
        let is_known = self.bucket != Bucket::Directory || t.declares(self.bucket.burst());
        if is_known { t.rule(rule) } else { t.rule(manner) }
    }

    /// The bucket runs dry, and it refills.
    pub fn checks(self) -> [Check; 2] {
        let id = |what| format!("{}/{what}", self.topic);
        let size = self.bucket.burst();
        let drains = Check::new(id("is-rate-limited"), move |t| runs_dry(t, self));
        let refills = Check::new(id("bucket-refills"), move |t| refills(t, self));
        [
            // A hub of its own has an empty directory, so a query is cheap enough to outrun.
            drains.proves(&self.rules[..1]).drains_address().prefers(size, size.default_value()),
            refills.proves(&self.rules).frozen_clock(),
        ]
        .map(|check| check.agents(1))
    }
}

async fn runs_dry(t: Trial, limited: Limited) -> Step {
    let Limited { bucket, valid, rules: [rule, _], .. } = limited;
    let (alice, rule, figures) = (t.agent().await?, t.rule(rule), limited.figures(&t));
    let (size, started) = (t.limit(bucket.burst()), t.now());
    let mut served = 0;
    loop {
        let either = [Answer::Ok, Reason::RateLimited.into()];
        if !rule.answers(valid(&alice).once(), &either).await?.is_ok() {
            return figures.within(
                "requests served",
                served,
                size.saturating_sub(SPENT_ON_SETUP)..,
            );
        }
        served += 1;
        let refilled = t.now().saturating_sub(started).saturating_mul(t.limit(bucket.per_minute()));
        // A hub that refills in steps may add a whole bucket at once.
        let most = size.saturating_mul(2).saturating_add(refilled / MINUTE);
        figures.within("requests served", served, ..=most)?;
        if served >= size.saturating_mul(SIZES_TO_DRAIN) {
            return Err(Stop::skipped("the bucket refills faster than the runner sends; lower it"));
        }
    }
}

async fn refills(t: Trial, limited: Limited) -> Step {
    let Limited { bucket, valid, rules: [rule, manner], .. } = limited;
    let (alice, either) = (t.agent().await?, [Answer::Ok, Reason::RateLimited.into()]);
    t.rule(rule).answers(valid(&alice).once(), &either).await?;
    let rule = limited.figures(&t);
    let size = t.limit(bucket.burst());
    let one_token = MINUTE.div_ceil(t.limit(bucket.per_minute()).max(1));
    let request = || valid(&alice).once();
    let until_full = one_token.saturating_mul(size).saturating_add(MINUTE);
    for case in ["a full bucket", "a refilled bucket"] {
        t.advance(until_full).await?;
        for _ in 0..size {
            rule.case(case).accepts(request()).await?;
        }
        rule.case("an empty bucket").refuses(request(), Reason::RateLimited).await?;
    }

    let (half, mut served) = (size.div_ceil(2), 0);
    for _ in 0..HALF_BUCKETS {
        t.advance(one_token.saturating_mul(half)).await?;
        for _ in 0..=size {
            if !rule.answers(request(), &either).await?.is_ok() {
                break;
            }
            served += 1;
        }
    }
    // A hub that refills in steps may be a bucket ahead or behind.
    let due = HALF_BUCKETS * half;
    rule.within("requests served while it refills", served, due - size..=due + size)?;

    let rule = t.rule(manner);
    t.advance(one_token * 9 / 10).await?;
    rule.case("just before a token is due").refuses(request(), Reason::RateLimited).await?;
    t.advance(one_token / 5).await?;
    rule.case("just after").accepts(request()).await?;
    t.advance(one_token).await?;
    rule.refuses(request().json_text("["), Reason::BadRequest).await?;
    rule.case("after a refusal").refuses(request(), Reason::RateLimited).await?;
    rule.case("malformed").refuses(request().json_text("["), Reason::RateLimited).await.map(drop)
}
