//! A signing time against the hub's clock.

use hubcheck_wire::registry::constant::SIGNATURE_SKEW_MS;
use hubcheck_wire::time::{HOUR, MINUTE, SECOND};

use crate::checks::prelude::*;

/// What a story leaves between a time and the edge of the window, for latency and clock error.
const MARGIN: u64 = 30 * SECOND;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("transport/time/far-off-is-refused", far_off)
            .proves(&["AUTH-14.a", "AUTH-31", "AUTH-14.b"])
            .agents(1),
        Check::new("transport/time/window-is-five-minutes", window)
            .proves(&["AUTH-14.a", "AUTH-14.b"])
            .agents(1)
            .frozen_clock(),
        Check::new("transport/time/future-lifts-the-floor", future)
            .proves(&["AUTH-27", "AUTH-14.b"])
            .newcomers(),
        Check::new("transport/time/before-the-start-is-stale", before_start)
            .proves(&["AUTH-22"])
            .own_hub()
            .newcomers(),
    ]
}

/// A poll that is signed at `ts`.
pub(super) fn poll_at(agent: &Agent, ts: u64) -> Request {
    agent.signer().sign_at(agent.poll(json!({})), ts)
}

async fn far_off(t: Trial) -> Step {
    let alice = t.agent().await?;
    let send_at = async |ts| {
        let reply = t.send(poll_at(&alice, ts)).await?;
        if reply.is_ok() {
            alice.signer().stay_above(ts);
        }
        Step::Ok(reply)
    };
    let off_by =
        |ms| [("behind", t.now().saturating_sub(ms)), ("ahead", t.now().saturating_add(ms))];
    let either = [Reason::Unauthorized, Reason::TsStale].map(Answer::from);
    for (side, ts) in off_by(HOUR) {
        let reply = send_at(ts).await?;
        t.rule("AUTH-14.a").case(side).answered(&reply, &[Answer::AnyRefusal])?;
        t.rule("AUTH-31").case(side).answered(&reply, &either)?;
    }
    for (side, ts) in off_by(SIGNATURE_SKEW_MS + MARGIN) {
        let reply = send_at(ts).await?;
        t.rule("AUTH-14.b").case(side).answered(&reply, &[Reason::Unauthorized.into()])?;
    }
    t.call(alice.poll(json!({}))).await.map(drop)
}

/// The agent has long been silent, so that only the clock can speak against an old time.
async fn window(t: Trial) -> Step {
    let alice = t.agent().await?;
    t.advance(2 * HOUR).await?;
    let now = t.now();
    let old = poll_at(&alice, now.saturating_sub(HOUR));
    t.rule("AUTH-14.a").answers(old, &[Answer::AnyRefusal]).await?;

    let (earliest, latest) =
        (now.saturating_sub(SIGNATURE_SKEW_MS), now.saturating_add(SIGNATURE_SKEW_MS));
    for (case, ts, answer) in [
        ("1 ms too early", earliest.saturating_sub(1), Reason::Unauthorized.into()),
        ("the earliest time", earliest, Answer::Ok),
        ("1 ms too late", latest.saturating_add(1), Reason::Unauthorized.into()),
        ("the latest time", latest, Answer::Ok),
    ] {
        t.rule("AUTH-14.b").case(case).answers(poll_at(&alice, ts), &[answer]).await?;
    }
    Ok(())
}

async fn future(t: Trial) -> Step {
    let alice = t.newcomer().await?;
    let ahead = poll_at(&alice, t.now().saturating_add(SIGNATURE_SKEW_MS - MARGIN));
    t.rule("AUTH-14.b").accepts(ahead).await?;

    let rule = t.rule("AUTH-27");
    let honest = rule.refuses(alice.poll(json!({})).once(), Reason::TsStale).await?;
    alice.signer().stay_above(honest["floor"].as_u64().unwrap_or_default());
    rule.accepts(alice.poll(json!({})).once()).await.map(drop)
}

async fn before_start(t: Trial) -> Step {
    let alice = t.applicant().await?;
    let registration = alice.registration(json!({}));
    let early = alice.signer().sign_at(registration.clone(), t.now().saturating_sub(4 * MINUTE));
    t.rule("AUTH-22").refuses(early, Reason::TsStale).await?;
    t.call(registration).await.map(drop)
}
