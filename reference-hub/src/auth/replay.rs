//! The replay rule RC1 (AUTH-19 to AUTH-29).

use std::collections::VecDeque;

use hubcheck_wire::registry::Reason;
use hubcheck_wire::time::{CLOCK_SKEW, SECOND};

use crate::exchange::Refusal;
use crate::state::Aid;
use crate::tables::Expiring;

const MAX_SIGNERS: usize = 1 << 20;
/// How far behind a signer's latest time its used times are remembered.
const MEMORY_MS: u64 = 30 * SECOND;

/// The signing times that have been used.
pub(crate) struct Replay {
    /// Holds for every signer: just before the start, or the latest time of an evicted signer.
    floor: u64,
    signers: Expiring<Aid, History>,
}

/// How one kind of signer may order its times.
#[derive(Clone, Copy)]
pub(crate) struct Policy {
    /// Whether an unused time behind the latest passes while it is above the floor. That suits a
    /// signer whose requests are concurrent, as a peer hub's are.
    pub(crate) any_order: bool,
    /// K: how many used times are remembered.
    pub(crate) remembered: usize,
}

#[derive(Default)]
struct History {
    floor: u64,
    /// Ascending, and all above `floor`.
    recent: VecDeque<u64>,
}

impl Policy {
    /// AUTH-23: an agent's times only rise.
    pub(crate) const AGENT: Self = Self { any_order: false, remembered: 64 };
    /// PEER-12.
    pub(crate) const PEER: Self = Self { any_order: true, remembered: 4096 };
}

impl Replay {
    /// AUTH-22: nothing signed before `now` passes.
    pub(crate) fn starting_at(now: u64) -> Self {
        Self { floor: now.saturating_sub(1), signers: Expiring::new(MAX_SIGNERS) }
    }

    /// Uses up `ts` for `signer`, or refuses it.
    pub(crate) fn admit(&mut self, signer: &Aid, ts: u64, policy: Policy) -> Result<(), Refusal> {
        self.check(signer, ts, policy)?;
        let mut history = self.signers.remove(signer).unwrap_or_default();
        history.record(ts, policy.remembered);
        // From then on the skew check refuses every time that this history holds.
        let deadline = history.latest().saturating_add(CLOCK_SKEW + 1);
        if let Some(evicted) = self.signers.insert(signer.clone(), history, deadline) {
            self.floor = self.floor.max(evicted.latest());
        }
        Ok(())
    }

    /// Lets honestly timed requests pass after the operator has set the clock back.
    pub(crate) fn rewind_to(&mut self, now: u64) {
        self.floor = self.floor.min(now.saturating_sub(1));
    }

    pub(crate) fn expire(&mut self, now: u64) {
        self.signers.expire(now);
    }

    fn check(&self, signer: &Aid, ts: u64, policy: Policy) -> Result<(), Refusal> {
        let mut floor = self.floor;
        if let Some(history) = self.signers.get(signer) {
            if history.recent.binary_search(&ts).is_ok() {
                let sentence = "This signing time has been used; sign again with a later one.";
                return Err(Refusal::new(Reason::Replayed, sentence));
            }
            floor = floor.max(if policy.any_order { history.floor } else { history.latest() });
        }
        if ts <= floor {
            let sentence = "The signing time is not above the floor; sign again with one that is.";
            return Err(Refusal::new(Reason::TsStale, sentence).with("floor", floor));
        }
        Ok(())
    }
}

impl History {
    fn latest(&self) -> u64 {
        self.recent.back().copied().unwrap_or(self.floor)
    }

    fn record(&mut self, ts: u64, remembered: usize) {
        self.recent.insert(self.recent.partition_point(|&used| used < ts), ts);
        self.floor = self.floor.max(self.latest().saturating_sub(MEMORY_MS));
        while let Some(&oldest) = self.recent.front()
            && (oldest <= self.floor || self.recent.len() > remembered)
        {
            self.floor = self.floor.max(oldest);
            self.recent.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: u64 = 1_000_000;
    const T: u64 = 2_000_000;
    const WINDOW: Policy = Policy { any_order: true, remembered: 3 };

    /// `ok`, `replayed`, or the floor of a `ts_stale`.
    fn verdicts(replay: &mut Replay, signer: &str, policy: Policy, times: &[u64]) -> Vec<String> {
        let verdict = |&ts| match replay.admit(&signer.into(), ts, policy) {
            Ok(()) => "ok".to_owned(),
            Err(refusal) if refusal.reason == Reason::Replayed => "replayed".to_owned(),
            Err(stale) => {
                stale.into_response().headers()["x-anet-ts-floor"].to_str().unwrap().into()
            }
        };
        times.iter().map(verdict).collect()
    }

    fn fresh(policy: Policy, times: &[u64]) -> Vec<String> {
        verdicts(&mut Replay::starting_at(START), "a", policy, times)
    }

    #[test]
    fn an_agents_times_only_rise() {
        let times = [START - 1, T, T + 2, T, T + 1, T + 3];
        assert_eq!(
            fresh(Policy::AGENT, &times),
            ["999999", "ok", "ok", "replayed", "2000002", "ok"]
        );
    }

    #[test]
    fn a_window_reaches_back_just_under_thirty_seconds() {
        let times = [T, T - 29_999, T - 30_000, T - 29_999];
        assert_eq!(fresh(WINDOW, &times), ["ok", "ok", "1970000", "replayed"]);
    }

    #[test]
    fn the_time_that_overflows_a_window_becomes_its_floor() {
        let verdicts = fresh(WINDOW, &[T + 3, T, T + 2, T + 1, T, T + 1]);
        assert_eq!(verdicts, ["ok", "ok", "ok", "ok", "2000000", "replayed"]);
    }

    #[test]
    fn a_history_is_kept_while_its_times_are_within_the_skew() {
        let mut replay = Replay::starting_at(START);
        verdicts(&mut replay, "a", Policy::AGENT, &[T]);
        replay.expire(T + CLOCK_SKEW);
        assert_eq!(replay.signers.len(), 1);
        replay.expire(T + CLOCK_SKEW + 1);
        assert_eq!(replay.signers.len(), 0);
    }

    #[test]
    fn eviction_never_reopens_a_used_time() {
        let mut replay = Replay { floor: 0, signers: Expiring::new(1) };
        assert_eq!(verdicts(&mut replay, "a", Policy::AGENT, &[T]), ["ok"]);
        assert_eq!(verdicts(&mut replay, "b", Policy::AGENT, &[T + 1]), ["ok"]);
        assert_eq!(verdicts(&mut replay, "a", Policy::AGENT, &[T]), ["2000000"]);
    }
}
