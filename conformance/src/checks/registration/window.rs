//! Enrolment windows of a closed hub.

use hubcheck_client::operator::{Action, ActionKind, Admission};
use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::steps::*;
use crate::checks::prelude::*;

const LONGEST_WINDOW: u64 = 7 * DAY;
const MOST_PLACES: u64 = 10_000;

pub(super) fn checks() -> Vec<Check> {
    let windowed = |check: Check| {
        check.proves_work().admission(Admission::Closed).operates(ActionKind::OpenWindow)
    };
    let places = Check::new("registration/window/fills-up", fills_up)
        .proves(&["REG-23.a", "REG-24", "REG-26.a", "REG-34.a", "REG-25.c"]);
    let unrationed = Check::new("registration/window/has-no-address-quota", has_no_quota)
        .proves(&["REG-23.b"])
        .sets(Limit::SignupsPerAddress, 1);
    let closes = Check::new("registration/window/closes-on-time", closes_on_time)
        .proves(&["REG-24", "REG-23.c"])
        .frozen_clock();
    let ignored = Check::new("registration/window/is-ignored-when-open", ignored_when_open)
        .proves(&["REG-22.b"])
        .operates(ActionKind::SetAdmission);
    let bounds = Check::new("registration/window/has-bounds", bounds).proves(&["REG-23.d"]);
    let listed = Check::new("registration/window/listed-agent-takes-no-place", listed_is_free)
        .proves(&["REG-21.a"])
        .operates(ActionKind::Admit);
    [places, unrationed, closes, ignored, bounds, listed].map(windowed).into()
}

async fn fills_up(t: Trial) -> Step {
    t.operate(Action::OpenWindow { duration_ms: HOUR, places: 2 }).await?;
    let rule = t.rule("REG-23.a");
    enquires(&t.rule("REG-26.a"), &t.stranger(), "open").await?;
    rule.refuses(plain(&t.stranger()), Reason::PowRequired).await?;
    let challenge = challenge(&t).await?;
    let alice = proven(&t, &challenge).await;
    let reply = rule.accepts(plain(&alice)).await?;
    t.rule("REG-34.a").equal("trial", &reply["trial"], "pending")?;

    let (bob, carol) = (proven(&t, &challenge).await, proven(&t, &challenge).await);
    t.call(plain(&alice)).await?;
    t.send(plain(&bob).signed_by(impostor(&bob))).await?;
    let second = rule.and("REG-25.c").case("after a repeated and a refused registration");
    second.accepts(plain(&bob)).await?;
    let rule = t.rule("REG-24").case("a full window");
    rule.refuses(plain(&carol), Reason::AdmissionRequired).await?;
    rule.detail().refuses(enquiry(&carol), Reason::AdmissionRequired).await?;

    let rule = t.rule("REG-25.c");
    bob.leave().await?;
    rule.case("after a departure").refuses(plain(&carol), Reason::AdmissionRequired).await.map(drop)
}

async fn has_no_quota(t: Trial) -> Step {
    t.operate(Action::OpenWindow { duration_ms: HOUR, places: 2 }).await?;
    let challenge = challenge(&t).await?;
    for case in ["within the quota", "beyond it"] {
        t.rule("REG-23.b").case(case).accepts(plain(&proven(&t, &challenge).await).once()).await?;
    }
    Ok(())
}

async fn closes_on_time(t: Trial) -> Step {
    t.operate(Action::OpenWindow { duration_ms: MINUTE, places: 3 }).await?;
    let challenge = challenge(&t).await?;
    let rule = t.rule("REG-23.c");
    t.advance(MINUTE - 1).await?;
    rule.case("1 ms before it closes").accepts(plain(&proven(&t, &challenge).await)).await?;
    t.advance(1).await?;
    let late = plain(&proven(&t, &challenge).await);
    rule.case("as it closes").refuses(late, Reason::AdmissionRequired).await?;
    t.advance(MINUTE).await?;
    let late = plain(&proven(&t, &challenge).await);
    t.rule("REG-24").refuses(late, Reason::AdmissionRequired).await.map(drop)
}

async fn ignored_when_open(t: Trial) -> Step {
    t.operate(Action::OpenWindow { duration_ms: HOUR, places: 1 }).await?;
    set_mode(&t, Admission::Open).await?;
    let challenge = challenge(&t).await?;
    for case in ["the window's one place", "beyond it"] {
        t.rule("REG-22.b").case(case).accepts(plain(&proven(&t, &challenge).await)).await?;
    }
    Ok(())
}

async fn bounds(t: Trial) -> Step {
    let rule = t.rule("REG-23.d");
    let open = |duration_ms, places| t.operate(Action::OpenWindow { duration_ms, places });
    // The allowed one comes last, since an operator may refuse a window while another runs.
    for (case, duration_ms, places, allowed) in [
        ("7 days and a minute", LONGEST_WINDOW + MINUTE, 1, false),
        ("10,001 places", HOUR, MOST_PLACES + 1, false),
        ("7 days and 10,000 places", LONGEST_WINDOW, MOST_PLACES, true),
    ] {
        rule.case(case).equal("opened", open(duration_ms, places).await.is_ok(), allowed)?;
    }
    enquires(&rule, &t.stranger(), "open").await.map(drop)
}

async fn listed_is_free(t: Trial) -> Step {
    t.operate(Action::OpenWindow { duration_ms: HOUR, places: 1 }).await?;
    let (alice, rule) = (t.stranger(), t.rule("REG-21.a"));
    admit(&t, &alice).await?;
    has_no_probation(&rule, &rule.accepts(plain(&alice)).await?)?;
    enquires(&rule.case("the window's place is left"), &t.stranger(), "open").await.map(drop)
}
