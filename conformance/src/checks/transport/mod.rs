//! The version gate, errors, strict JSON and signed requests.

use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![Check::new("transport/wire/too-new", too_new).proves(&["WIRE-02"])]
}

async fn too_new(t: Trial) -> Step {
    let health = Request::to(Route::Healthz);
    t.rule("WIRE-02")
        .refuses(health.clone().header("x-anet-wire", 4), Reason::WireTooNew)
        .await?;
    t.call(health.json(json!({})).body("")).await.map(drop)
}
