//! The error body. Every exchange is held to its rules; these stories draw refusals for them.

use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_wire::header::WIRE;

use super::routes::post;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("transport/errors/refusals-have-the-error-body", error_body).proves(&[
            "ERR-01",
            "ERR-02",
            "WIRE-01",
            "STAB-01",
            "AUTH-20.b",
            "JSON-24.a",
            "SCHEMA-01.a",
            "SCHEMA-01.b",
        ]),
        Check::new("transport/errors/a-fault-is-internal", internal)
            .proves(&["ERR-01"])
            .operates(ActionKind::FailNext),
        Check::new("transport/errors/visibility-gives-a-reason", visibility)
            .proves(&["ERR-08"])
            .agents(1),
    ]
}

async fn error_body(t: Trial) -> Step {
    t.call(Request::to(Route::Healthz)).await?;
    let unknown = post("/no/such/route");
    for request in [unknown.clone().without_header(WIRE), unknown] {
        t.rule("ERR-01").answers(request, &[Answer::AnyRefusal]).await?;
    }
    Ok(())
}

async fn internal(t: Trial) -> Step {
    t.operate(Action::FailNext).await?;
    t.rule("ERR-01").refuses(Request::to(Route::Healthz), Reason::Internal).await?;
    t.call(Request::to(Route::Healthz)).await.map(drop)
}

async fn visibility(t: Trial) -> Step {
    let alice = t.agent().await?;
    let setting = |value| alice.signed(Route::Visibility).json(json!({"visibility": value}));
    let refused = [Answer::Status(Reason::BadRequest.status())];
    t.rule("ERR-08").answers(setting("everywhere"), &refused).await?;
    t.call(setting("hub-local")).await.map(drop)
}
