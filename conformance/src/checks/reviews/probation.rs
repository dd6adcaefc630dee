//! Probation bars reviews for 72 hours, however it began and whatever happens meanwhile.

use hubcheck_client::operator::{Action, ActionKind, Admission};
use hubcheck_wire::registry::constant;
use hubcheck_wire::time::HOUR;

use super::steps::*;
use crate::checks::prelude::*;

const PROBATION: u64 = constant::PROBATION_MS;

pub(super) fn checks() -> Vec<Check> {
    let open = Check::new("reviews/probation/of-a-revoked-agent-runs-its-course", revoked)
        .proves_work()
        .operates(ActionKind::RevokeAdmission);
    let window = Check::new("reviews/probation/of-a-window-runs-its-course", by_window)
        .proves_work()
        .admission(Admission::Closed)
        .operates(ActionKind::OpenWindow);
    let needing = |check| reviewing(check).operates(ActionKind::Grant).frozen_clock();
    [open, window].map(|check| needing(check).proves(&["REG-35.b", "REG-37.a"])).into()
}

async fn revoked(t: Trial) -> Step {
    let alice = t.newcomer().await?;
    t.operate(Action::RevokeAdmission { aid: alice.aid().to_owned() }).await?;
    runs_its_course(&t, alice).await
}

async fn by_window(t: Trial) -> Step {
    t.operate(Action::OpenWindow { duration_ms: HOUR, places: 2 }).await?;
    runs_its_course(&t, t.stranger()).await
}

async fn runs_its_course(t: &Trial, mut alice: Agent) -> Step {
    let (bob, mut carol, end) = (t.newcomer().await?, t.stranger(), t.now() + PROBATION);
    alice.join().await?;
    carol.join().await?;
    let (rule, alices) = (t.rule("REG-35.b"), alice.task_done_by(&bob.identity));
    let is_barred = async |alice: &Agent, case: &str| {
        rule.case(case).refuses(alice.review(&alices, RATING), Reason::Probation).await.map(drop)
    };
    is_barred(&alice, "at once").await?;

    t.operate(Action::Admit { aid: carol.aid().to_owned(), grant: 0 }).await?;
    is_barred(&alice, "after another was admitted").await?;
    let carols = carol.review(&carol.task_done_by(&alice.identity), RATING);
    t.rule("REG-37.a").accepts(carols).await?;
    t.operate(Action::Grant { aid: alice.aid().to_owned(), amount: 1 }).await?;
    is_barred(&alice, "with credit and a review of her own").await?;

    t.advance_to(end - HOUR).await?;
    alice.rotate().await?;
    is_barred(&alice, "after a rotation").await?;
    alice.identity.rotate(Some(t.hub().aid()), t.now());
    alice.register(json!({})).await?;
    is_barred(&alice, "after a registration with a rotation").await?;

    t.advance_to(end).await?;
    rule.case("at its end").accepts(alice.review(&alices, RATING)).await.map(drop)
}
