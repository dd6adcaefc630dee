//! The largest key history.

use hubcheck_wire::identity::Identity;
use hubcheck_wire::kel::MOST_BYTES;
use hubcheck_wire::time::SECOND;

use super::{holds_history, push_of, unused_aid};
use crate::checks::prelude::*;

/// The events of an agent that fit the byte cap with present-day times (KEL-03).
const EVENTS_THAT_FIT: u64 = 155;
/// The least times that CBOR writes 7 and 4 bytes shorter than a present-day one.
const TIMES_SAVING: [(u64, usize); 2] = [(24, 7), (1 << 16, 4)];

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("identity/size/longest-history", longest).proves(&["KEL-02.a"]).newcomers(),
        Check::new("identity/size/cap-is-inclusive", inclusive).proves(&["KEL-03"]).newcomers(),
    ]
}

async fn longest(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    while alice.identity.seq() + 1 < EVENTS_THAT_FIT {
        alice.identity.rotate(Some(t.hub().aid()), t.now());
    }
    let rule = t.rule("KEL-02.a");
    rule.case("155 events").accepts(alice.push()).await?;

    let too_long = super::rotated(&alice, t.now()).kel_bytes();
    rule.case("156 events").refuses(push_of(alice.aid(), &too_long), Reason::KelInvalid).await?;
    holds_history(&rule, &alice.identity, true).await
}

async fn inclusive(t: Trial) -> Step {
    let rule = t.rule("KEL-03");
    for (bytes, answer) in [(MOST_BYTES, Answer::Ok), (MOST_BYTES + 1, Reason::KelInvalid.into())] {
        let alice = Agent::with_identity(t.hub(), history_of(&t, bytes), t.entropy().fork());
        let registration = t.vouch_for(alice).await?.registration(json!({}));
        let (reply, rule) = (t.send(registration).await?, rule.case(format!("{bytes} bytes")));
        // A hub may hold the early events to its clock (KEL-26).
        let rule = if reply.is(Reason::KelTsOutOfWindow) { rule.detail() } else { rule };
        rule.answered(&reply, &[answer])?;
    }
    Ok(())
}

/// One event more than fits, shrunk to `bytes` by dating early events, which name another hub,
/// back to 1970.
fn history_of(t: &Trial, bytes: usize) -> Identity {
    let (seed, elsewhere, recently) = (t.entropy().array(), unused_aid(t), t.now() - SECOND);
    let dated = |early: &[u64]| {
        let mut times = early.iter().copied().chain(std::iter::repeat(recently));
        let mut identity = Identity::agent(seed, times.next().unwrap_or(recently));
        for ts in times.take(EVENTS_THAT_FIT as usize) {
            identity.rotate(Some(if ts < recently { &elsewhere } else { t.hub().aid() }), ts);
        }
        identity
    };
    let [(earlier, much), (later, little)] = TIMES_SAVING;
    let mut excess = dated(&[]).kel_bytes().len().saturating_sub(bytes);
    let mut early = Vec::new();
    while !excess.is_multiple_of(little) {
        early.push(earlier);
        excess = excess.saturating_sub(much);
    }
    early.extend(std::iter::repeat_n(later, excess / little));
    dated(&early)
}
