//! Signing times across a restart.

use std::time::Duration;

use hubcheck_wire::time::{MINUTE, SECOND};

use crate::checks::prelude::*;

/// How far the runner's reading may be ahead of the hub's clock.
const CLOCK_DOUBT: u64 = SECOND + 100;

pub(super) fn checks() -> Vec<Check> {
    let id = |name| format!("transport/restart/{name}");
    let checks = [
        Check::new(id("a-used-request-stays-used"), |t| used(t, false)).proves(&["LIFE-02"]),
        Check::new(id("a-peers-used-request-stays-used"), |t| used(t, true))
            .proves(&["LIFE-02"])
            .peers(1),
        Check::new(id("a-request-dated-ahead-passes-once-more-at-most"), ahead)
            .proves(&["AUTH-29"]),
    ];
    checks.map(|check| check.newcomers().restarts()).into()
}

async fn used(t: Trial, by_a_peer: bool) -> Step {
    let request = if by_a_peer {
        t.peer()?.signer(t.hub()).sign(Request::to(Route::FedCards))
    } else {
        let alice = t.newcomer().await?;
        alice.signer().sign(alice.signed(Route::Profile).json(json!({"summary": "Once"})))
    };
    t.call(request.clone()).await?;
    // Only then is the request surely dated before the restart (AUTH-29).
    tokio::time::sleep(Duration::from_millis(CLOCK_DOUBT)).await;
    t.kill_and_restart().await?;
    t.rule("LIFE-02").answers(request.once(), &[Answer::AnyRefusal]).await.map(drop)
}

async fn ahead(t: Trial) -> Step {
    let alice = t.newcomer().await?;
    let request = alice.signed(Route::Profile).json(json!({"summary": "Ahead"}));
    let request = alice.signer().sign_at(request, t.now() + 4 * MINUTE).once();
    t.call(request.clone()).await?;
    t.kill_and_restart().await?;
    t.send(request.clone()).await?;
    t.rule("AUTH-29").answers(request, &[Answer::AnyRefusal]).await.map(drop)
}
