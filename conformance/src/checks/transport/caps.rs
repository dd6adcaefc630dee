//! The size of request bodies.

use hubcheck_wire::registry::{Bucket, Limit};

use super::routes::{self, Specimen, check_of, sending};
use crate::checks::prelude::*;

/// Below the default cap of a route, and above the size of a registration.
const SMALL_ENVELOPE_BYTES: u64 = 8_192;
/// The other caps are known only from upstream's code.
const DOCUMENTED: [Route; 2] = [Route::RelayStatus, Route::Reviews];

pub(super) fn checks() -> Vec<Check> {
    let of_route = |route| {
        let check = check_of(route, "caps", "stops-at-its-cap", |t, it| edge(t, it, "JSON-21.b"));
        let documented = DOCUMENTED.contains(&route).then_some("JSON-21.a");
        sending(check.proves(&["JSON-21.b"]).proves_each(documented), route, 4)
    };
    let takes_json = |route: &Route| route.is_strict() || *route == Route::Visibility;
    let others = [
        Check::new("transport/caps/oversized-body-is-too-large", oversized)
            .proves(&["JSON-21.a"])
            .costs(Bucket::Status, 4),
        Check::new("transport/caps/envelope-limit-lowers-others", |t| {
            edge(t, Route::RelayPoll, "JSON-23")
        })
        .proves(&["JSON-23"])
        .agents(1)
        .sets(Limit::EnvelopeBytes, SMALL_ENVELOPE_BYTES),
    ];
    routes::judged().filter(takes_json).map(of_route).chain(others).collect()
}

async fn oversized(t: Trial) -> Step {
    let specimen = Specimen::of(&t, Route::RelayStatus).await?;
    let cap = Route::RelayStatus.body_cap().unwrap_or_default();
    let reply = t.send_oversized(specimen.padded_to(cap + 1)).await?;
    t.rule("JSON-21.a").answered(&reply, &[Reason::TooLarge.into()])?;
    specimen.succeeds(&t).await
}

async fn edge(t: Trial, route: Route, rule: &'static str) -> Step {
    let envelope = usize::try_from(t.limit(Limit::EnvelopeBytes)).unwrap_or(usize::MAX);
    let (rule, cap) = (t.rule(rule), route.body_cap().unwrap_or(envelope).min(envelope));
    let specimen = Specimen::of(&t, route).await?;
    let limit =
        if DOCUMENTED.contains(&route) { rule.clone().and("JSON-21.a") } else { rule.clone() };
    // The oversized review goes first, since a second one would be refused anyway.
    for (rule, case, request) in [
        (&limit, "one byte more", specimen.padded_to(cap + 1)),
        (&limit, "one byte more, in chunks", specimen.padded_to(cap + 1).chunked()),
        (&rule, "one byte more, and no JSON", specimen.valid().body(vec![b'?'; cap + 1])),
    ] {
        rule.case(case).answered(&t.send_oversized(request).await?, &[Reason::TooLarge.into()])?;
    }
    specimen.accepted(&limit.case("exactly the cap"), specimen.padded_to(cap)).await
}
