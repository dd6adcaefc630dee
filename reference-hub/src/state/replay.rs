//! Refusing a signed request that comes a second time (AUTH-19 to AUTH-29).

use std::collections::VecDeque;

use hubcheck_wire::registry::Reason;
use hubcheck_wire::registry::constant::{REPLAY_WINDOW_MS, SIGNATURE_SKEW_MS};

use crate::exchange::{Refusal, ensure};
use crate::ids::Aid;
use crate::tables::Expiring;

/// The signing times that have been used.
pub(crate) struct Replay {
    /// Holds for every signer: just before the start, or the latest time of an evicted signer.
    floor: u64,
    signers: Expiring<Aid, UsedTimes>,
}

/// How one kind of signer may order its times.
#[derive(Clone, Copy)]
pub(crate) struct ReplayRule {
    /// Whether an unused time behind the latest passes while it is above the floor. That suits a
    /// signer whose requests are concurrent, as a peer hub's are.
    any_order: bool,
    /// How many used times are remembered.
    remembered: usize,
}

#[derive(Default)]
struct UsedTimes {
    floor: u64,
    /// Ascending, and all above `floor`.
    recent: VecDeque<u64>,
}

impl ReplayRule {
    /// AUTH-23: an agent's times only rise.
    pub(crate) const AGENT: Self = Self { any_order: false, remembered: 64 };
    /// PEER-12.
    pub(crate) const PEER: Self = Self { any_order: true, remembered: 4096 };
}

impl Replay {
    /// AUTH-22: nothing signed before `now` passes.
    pub(crate) fn starting_at(now: u64) -> Self {
        Self { floor: now.saturating_sub(1), signers: Expiring::default() }
    }

    /// Uses up `ts` for `signer`, or refuses it.
    pub(crate) fn admit(&mut self, signer: &Aid, ts: u64, rule: ReplayRule) -> Result<(), Refusal> {
        self.check(signer, ts, rule)?;
        let mut used = self.signers.remove(signer).unwrap_or_default();
        used.record(ts, rule.remembered);
        // From then on the skew check refuses every time that is held here.
        let deadline = used.latest().saturating_add(SIGNATURE_SKEW_MS + 1);
        if let Some(evicted) = self.signers.insert(signer.clone(), used, deadline) {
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

    fn check(&self, signer: &Aid, ts: u64, rule: ReplayRule) -> Result<(), Refusal> {
        let mut floor = self.floor;
        if let Some(used) = self.signers.get(signer) {
            ensure(used.recent.binary_search(&ts).is_err(), Reason::Replayed)?;
            floor = floor.max(if rule.any_order { used.floor } else { used.latest() });
        }
        ensure(ts > floor, Reason::TsStale).map_err(|refusal| refusal.with("floor", floor))
    }
}

impl UsedTimes {
    fn latest(&self) -> u64 {
        self.recent.back().copied().unwrap_or(self.floor)
    }

    fn record(&mut self, ts: u64, remembered: usize) {
        self.recent.insert(self.recent.partition_point(|&it| it < ts), ts);
        self.floor = self.floor.max(self.latest().saturating_sub(REPLAY_WINDOW_MS));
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
    use hubcheck_wire::header::TS_FLOOR;

    use super::*;

    const START: u64 = 1_000_000;
    const T: u64 = 2_000_000;
    const WINDOW: ReplayRule = ReplayRule { any_order: true, remembered: 3 };

    /// `ok`, `replayed`, or the floor of a `ts_stale`.
    fn verdicts(replay: &mut Replay, signer: &str, rule: ReplayRule, times: &[u64]) -> Vec<String> {
        let verdict = |&ts| match replay.admit(&signer.into(), ts, rule) {
            Ok(()) => "ok".to_owned(),
            Err(refusal) if refusal.reason == Reason::Replayed => "replayed".to_owned(),
            Err(stale) => stale.into_response().headers()[TS_FLOOR].to_str().unwrap().into(),
        };
        times.iter().map(verdict).collect()
    }

    fn fresh(rule: ReplayRule, times: &[u64]) -> Vec<String> {
        verdicts(&mut Replay::starting_at(START), "a", rule, times)
    }

    #[test]
    fn an_agents_times_only_rise() {
        let times = [START - 1, T, T + 2, T, T + 1, T + 3];
        assert_eq!(
            fresh(ReplayRule::AGENT, &times),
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
        verdicts(&mut replay, "a", ReplayRule::AGENT, &[T]);
        replay.expire(T + SIGNATURE_SKEW_MS);
        assert!(replay.signers.get("a").is_some());
        replay.expire(T + SIGNATURE_SKEW_MS + 1);
        assert!(replay.signers.get("a").is_none());
    }

    #[test]
    fn eviction_never_reopens_a_used_time() {
        let mut replay = Replay { floor: 0, signers: Expiring::holding(1) };
        assert_eq!(verdicts(&mut replay, "a", ReplayRule::AGENT, &[T]), ["ok"]);
        assert_eq!(verdicts(&mut replay, "b", ReplayRule::AGENT, &[T + 1]), ["ok"]);
        assert_eq!(verdicts(&mut replay, "a", ReplayRule::AGENT, &[T]), ["2000000"]);
    }
}
