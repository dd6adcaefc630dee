//! Agents and admissions across a restart.

use hubcheck_client::operator::{Action, ActionKind, Admission};

use super::steps::{admit, challenge, plain, proven, set_mode};
use crate::checks::prelude::*;
use crate::trial::REMEMBERS;

pub(super) fn checks() -> Vec<Check> {
    let check =
        |name, story: fn(Trial) -> _| Check::new(format!("registration/restart/{name}"), story);
    let of_agents = [
        check("keeps-agents", |t| agents(t, false)),
        check("keeps-agents-after-a-crash", |t| agents(t, true)),
    ];
    let admissions = Check::new("registration/restart/keeps-admissions-and-the-mode", admissions)
        .operates(ActionKind::Admit)
        .operates(ActionKind::RevokeAdmission)
        .operates(ActionKind::SetAdmission);
    let proofs = Check::new("registration/restart/gives-out-a-challenge-that-works", proofs)
        .proves(&["LIFE-05"])
        .proves_work();
    let remembering = of_agents.into_iter().chain([admissions]).map(|it| it.proves(&[REMEMBERS]));
    remembering.chain([proofs]).map(|check| check.newcomers().restarts()).collect()
}

async fn agents(t: Trial, crash: bool) -> Step {
    let ((alice, holdings), mut rotated, departed) =
        (victim(&t).await?, t.newcomer().await?, t.newcomer().await?);
    let retired = rotated.poll(json!({}));
    rotated.rotate().await?;
    let rotated_holdings = furnish(&t, &rotated).await?;
    departed.leave().await?;
    let tombstone = Holdings::of(&t, &departed).await?;
    if crash {
        t.kill_and_restart().await?
    } else {
        t.stop_and_restart().await?
    };

    let rule = t.rule(REMEMBERS);
    holdings.untouched(&t, &alice, &rule.case("an agent")).await?;
    rotated_holdings.untouched(&t, &rotated, &rule.case("an agent that has rotated")).await?;
    rule.case("its retired key").answers(retired, &[Answer::AnyRefusal]).await?;
    tombstone.untouched(&t, &departed, &rule.case("an agent that has left")).await
}

/// Each mode is set once, since the start command may well favour one.
async fn admissions(t: Trial) -> Step {
    let (listed, removed, stranger) = (t.stranger(), t.stranger(), t.stranger());
    set_mode(&t, Admission::Closed).await?;
    admit(&t, &listed).await?;
    admit(&t, &removed).await?;
    t.operate(Action::RevokeAdmission { aid: removed.aid().to_owned() }).await?;
    let answer = async |agent| Step::Ok(t.send(plain(agent)).await?.summary());
    let when_closed = answer(&stranger).await?;
    t.kill_and_restart().await?;

    let rule = t.rule(REMEMBERS);
    rule.equal("a closed hub's answer to a stranger", answer(&stranger).await?, &when_closed)?;
    rule.equal("its answer to a revoked AID", answer(&removed).await?, &when_closed)?;
    rule.equal("its answer to an admitted AID", answer(&listed).await?, "200")?;

    set_mode(&t, Admission::Open).await?;
    let when_open = answer(&stranger).await?;
    t.kill_and_restart().await?;
    rule.equal("an open hub's answer to a stranger", answer(&stranger).await?, when_open)
}

async fn proofs(t: Trial) -> Step {
    let early = proven(&t, &challenge(&t).await?).await;
    t.kill_and_restart().await?;
    let rule = t.rule("LIFE-05");
    let allowed = [Answer::Ok, Answer::AnyRefusal];
    rule.case("a proof from before the restart").answers(plain(&early), &allowed).await?;
    let late = proven(&t, &challenge(&t).await?).await;
    rule.case("a new proof").accepts(plain(&late)).await.map(drop)
}
