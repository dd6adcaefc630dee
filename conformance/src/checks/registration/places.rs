//! Who takes a place of the day's quota or of a window, and that nothing gives one back.

use hubcheck_client::operator::{Action, ActionKind, Admission};
use hubcheck_client::{Challenge, Reply};
use hubcheck_targets::AMPLE;
use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::{DAY, HOUR};

use super::steps::*;
use crate::checks::identity::{deactivated, push_of, rotated, unused_aid};
use crate::checks::prelude::*;

/// One for each way in which [`fill`] enters.
const PLACES: u64 = 4;

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        Check::new("registration/quota/counts-every-way-in", quota)
            .proves(&["REG-25.a"])
            .proves_work()
            .sets(Limit::SignupsPerAddress, PLACES),
        Check::new("registration/window/counts-every-way-in", window)
            .proves(&["REG-23.a"])
            .proves_work()
            .admission(Admission::Closed)
            .operates(ActionKind::OpenWindow),
    ];
    let operated = |check: Check| {
        let check = check.operates(ActionKind::Admit).operates(ActionKind::RevokeAdmission);
        check.operates(ActionKind::SetAdmission).sets(Limit::RegisterBurst, AMPLE)
    };
    checks.map(|check| operated(check).proves(&["REG-25.c"]).frozen_clock()).into()
}

async fn quota(t: Trial) -> Step {
    t.advance(DAY - t.now() % DAY).await?;
    let entrants = fill(&t, &t.rule("REG-25.a")).await?;
    stays_full(&t, entrants, [Admission::Closed, Admission::Open], Reason::RegistrationQuota).await
}

/// It opens at noon, so that a midnight passes while it is full.
async fn window(t: Trial) -> Step {
    t.advance(DAY - t.now() % DAY + DAY / 2).await?;
    t.operate(Action::OpenWindow { duration_ms: 2 * DAY, places: PLACES }).await?;
    let entrants = fill(&t, &t.rule("REG-23.a")).await?;
    stays_full(&t, entrants, [Admission::Open, Admission::Closed], Reason::AdmissionRequired).await
}

/// An agent that has left and is not listed. It came by the list, so it has had no place yet.
async fn veteran(t: &Trial) -> Step<Agent> {
    let agent = t.newcomer().await?;
    revoke(t, &agent).await.map(|()| agent)
}

async fn revoke(t: &Trial, agent: &Agent) -> Step {
    t.operate(Action::RevokeAdmission { aid: agent.aid().to_owned() }).await
}

/// Registers with `members`, and with a proof if the hub asks for one.
async fn applies(t: &Trial, agent: &mut Agent, members: serde_json::Value) -> Step<Reply> {
    let reply = t.send(agent.registration(members.clone()).once()).await?;
    if !reply.is(Reason::PowRequired) {
        return Ok(reply);
    }
    agent.prove(&Challenge::of(&reply)?).await;
    t.send(agent.registration(members).once()).await
}

/// Takes every place, each in another way, amid registrations that take none.
async fn fill(t: &Trial, rule: &Judge) -> Step<[Agent; PLACES as usize]> {
    let (listed, mut misdirected) = (t.applicant().await?, t.stranger());
    t.call(plain(&listed)).await?;
    misdirected.identity.rotate(Some(&unused_aid(t)), t.now());
    applies(t, &mut misdirected, json!({})).await?;

    let mut entrants = [veteran(t).await?, veteran(t).await?, t.stranger(), t.stranger()];
    let [_, rotator, enquirer, _] = &mut entrants;
    rotator.identity = rotated(rotator, t.now());
    t.call(enquiry(enquirer)).await?;
    let furnished = json!({
        "enc_keys": enquirer.signed_keys(enquirer.key_set()), "prev_seq": 0,
        "a2a_card": enquirer.signed_card(enquirer.card(1)),
    });
    let ways = [
        ("a return", json!({})),
        ("a return with a rotation", json!({})),
        ("after check_only, with keys and a card", furnished),
        ("a bare history", json!({})),
    ];
    for (agent, (way, members)) in entrants.iter_mut().zip(ways) {
        rule.case(way).answered(&applies(t, agent, members).await?, &[Answer::Ok])?;
        agent.identity = rotated(agent, t.now());
        rule.case(format!("{way}, and once more")).accepts(plain(agent).once()).await?;
    }
    Ok(entrants)
}

async fn stays_full(
    t: &Trial,
    [leaver, ended, admitted, _]: [Agent; PLACES as usize],
    modes: [Admission; 2],
    refusal: Reason,
) -> Step {
    let mut returning = veteran(t).await?;
    let mut is_full = async |case: &str| {
        for (who, agent) in [("a stranger", &mut t.stranger()), ("a return", &mut returning)] {
            let reply = applies(t, agent, json!({})).await?;
            t.rule("REG-25.c")
                .case(format!("{who}, {case}"))
                .answered(&reply, &[refusal.into()])?;
        }
        Step::Ok(())
    };
    is_full("once every place is taken").await?;
    leaver.leave().await?;
    is_full("after a departure").await?;
    t.call(push_of(ended.aid(), &deactivated(&ended, t.now()).kel_bytes())).await?;
    is_full("after a deactivation").await?;
    admit(t, &admitted).await?;
    revoke(t, &admitted).await?;
    is_full("after an entrant was admitted and revoked").await?;
    for mode in modes {
        set_mode(t, mode).await?;
    }
    is_full("after the mode was changed and restored").await?;
    t.advance(23 * HOUR).await?;
    is_full("23 hours later").await
}
