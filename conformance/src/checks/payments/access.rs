//! Who may read an account.

use http::Method;
use hubcheck_wire::header;

use super::steps::*;
use crate::checks::prelude::*;

const READS: [Route; 3] = [Route::Balance, Route::Ledger, Route::Redemptions];

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("payments/account/is-read-by-its-owner-alone", owner_alone)
            .proves(&["LEDG-01", "LIAB-07.a"])
            .agents(2),
        Check::new("payments/account/is-read-like-any-page", like_any_page)
            .proves(&["WIRE-05.b", "WIRE-12.c"])
            .agents(1),
        Check::new("payments/account/proof-needs-a-day-with-an-epoch", proof_days)
            .proves(&["LIAB-07.a", "LIAB-07.b"])
            .agents(1),
    ]
}

async fn owner_alone(t: Trial) -> Step {
    let (alice, mallory, stranger) = (t.agent().await?, t.agent().await?, t.stranger());
    let routes = READS.map(|route| (route, "LEDG-01"));
    in_any_order!(for (route, rule) in
        routes.into_iter().chain([(Route::LiabilityProof, "LIAB-07.a")])
    {
        let request = Request::about(route, alice.aid());
        let naming_herself = request.clone().query(format!("aid={}", mallory.aid()));
        let mut refused = vec![
            ("unsigned", request.clone()),
            ("another agent", request.clone().signed_by(mallory.signer())),
            ("another agent, naming itself", naming_herself.signed_by(mallory.signer())),
            ("a stranger's own", stranger.signed(route)),
            ("a stranger's, unsigned", Request::about(route, stranger.aid())),
        ];
        for other in READS.into_iter().filter(|&other| other != route) {
            let mut signer = alice.signer();
            signer.action = other.action().map(str::to_owned);
            refused.push(("another action", request.clone().signed_by(signer)));
        }
        for (case, request) in refused {
            t.rule(rule).case(case).refuses(request, Reason::Unauthorized).await?;
        }
    });
    for route in READS {
        t.rule("LEDG-01").accepts(alice.signed(route)).await?;
    }
    Ok(())
}

async fn like_any_page(t: Trial) -> Step {
    let alice = t.agent().await?;
    for route in READS {
        let rule = t.rule("WIRE-05.b");
        rule.accepts(alice.signed(route).without_header(header::WIRE)).await?;
        rule.accepts(alice.signed(route).header(header::WIRE, 1)).await?;

        let mut signer = alice.signer();
        signer.action = route.action().map(str::to_owned);
        let mut signed_as_get = signer.sign(Request::about(route, alice.aid()));
        signed_as_get.method = Method::HEAD;
        let (rule, unauthorized) = (t.rule("WIRE-12.c"), Reason::Unauthorized.status());
        rule.answers(signed_as_get.clone(), &[Answer::Status(unauthorized)]).await?;
        rule.accepts(Request::new(Method::HEAD, signed_as_get.target).signed_by(signer)).await?;
    }
    Ok(())
}

async fn proof_days(t: Trial) -> Step {
    let alice = t.agent().await?;
    let tomorrow = format!("to_day={}", t.now() / DAY + 1);
    in_any_order!(for (rule, query, reason) in [
        ("LIAB-07.a", "to_day=1", Reason::ProofUnavailable),
        ("LIAB-07.a", &tomorrow, Reason::ProofUnavailable),
        ("LIAB-07.a", "to_day=monday", Reason::BadRequest),
        ("LIAB-07.b", "to_day=", Reason::BadRequest),
        ("LIAB-07.b", "to_day=-1", Reason::BadRequest),
        ("LIAB-07.b", "to_day=%2B1", Reason::BadRequest),
        ("LIAB-07.b", "to_day=1&to_day=1", Reason::BadRequest),
    ] {
        let request = alice.signed(Route::LiabilityProof).query(query);
        t.rule(rule).detail().case(query).refuses(request, reason).await?;
    });
    let unsigned = Request::about(Route::LiabilityProof, alice.aid()).query("to_day=monday");
    t.rule("LIAB-07.b").refuses(unsigned, Reason::Unauthorized).await.map(drop)
}
