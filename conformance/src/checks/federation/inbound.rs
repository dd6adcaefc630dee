//! The checks that all seven routes make before they look at a body.

use http::Method;
use hubcheck_client::Signer;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::payment::{self, Receipt};
use hubcheck_wire::signed::Statement;
use hubcheck_wire::time::{DAY, HOUR};
use hubcheck_wire::{b64, header};

use super::steps::*;
use crate::Area;
use crate::checks::prelude::*;

const SMALL_ENVELOPE_CAP: u64 = 4_096;
const SMALL_BUDGET: u64 = 2_000;
pub(super) const DEBT: u64 = 10;

pub(super) fn checks() -> Vec<Check> {
    let mut checks = vec![
        Check::new("federation/routes/others-are-not-found", other_paths)
            .proves(&["PEER-03.a", "PEER-03.b"]),
    ];
    for route in peer_routes() {
        let id = |claim| check_id(route, claim);
        checks.push(Check::new(id("refuses-strangers"), move |t| strangers(t, route)).proves(&[
            "PEER-04.a",
            "PEER-05.a",
            "PEER-04.b",
            "AUTH-18",
        ]));
        if route.method() == Method::POST {
            checks.extend([
                Check::new(id("has-a-body-cap"), move |t| body_cap(t, route))
                    .proves_each(["PEER-10.a", cap_rule(route), "AUTH-18"])
                    .peers(1)
                    .prefers(Limit::EnvelopeBytes, SMALL_ENVELOPE_CAP),
                Check::new(id("keeps-to-the-body-budget"), move |t| budget(t, route))
                    .proves(&["PEER-10.b", "PEER-10.c"])
                    .peers(1)
                    .sets(Limit::BodyBudgetBytes, SMALL_BUDGET),
            ]);
        }
    }
    checks
}

pub(super) fn peer_routes() -> impl Iterator<Item = Route> {
    Route::ALL.iter().copied().filter(|&route| Area::of(route) == Some(Area::Federation))
}

pub(super) fn check_id(route: Route, claim: &str) -> String {
    format!("federation/inbound/{}-{claim}", route.id().replace('_', "-"))
}

/// Of the routes' caps, only that of a forward is documented as a limit of the hub.
fn cap_rule(route: Route) -> &'static str {
    if route == Route::FedForward { "PEER-10.d" } else { "PEER-10.a" }
}

/// A well-formed, unsigned request from the hub `caller`, about `agent` if the route needs one.
pub(super) fn well_formed(t: &Trial, route: Route, caller: &Identity, agent: &Agent) -> Request {
    match route {
        Route::FedForward => letter(agent, Class::Contact).posted_to(route),
        Route::FedBucket => whole_directory(route),
        Route::FedStatus => peer_status_query(json!([idle_query(t)])),
        Route::FedSettle => Request::to(route).json(agent.payment(t.stranger().aid(), 1).body()),
        Route::FedClear => {
            let statement = Receipt {
                auth_id: random_text(t, 16),
                payer: caller.aid().to_owned(),
                pay_to: t.hub().aid().to_owned(),
                amount: 1,
                network: payment::network(caller.aid()),
                settled_at: t.now().cast_signed(),
            };
            let receipt = b64::encode(statement.sign(caller).encode());
            Request::to(route).json(json!({"peer_aid": caller.aid(), "receipt": receipt}))
        }
        _ => Request::to(route),
    }
}

/// An unsigned request that the route answers with 200, however often `peer` signs it.
pub(crate) async fn acceptable(
    t: &Trial,
    route: Route,
    peer: &PeerHub,
    agent: &Agent,
) -> Step<Request> {
    if route == Route::FedClear {
        let payment = t.agent_at(peer).payment(agent.aid(), DEBT);
        let receipt = payment.receipt_at(t.now()).sign(&peer.identity());
        let settled = json!({
            "success": true,
            "transaction": payment.id(),
            "payer": receipt.body.payer,
            "network": receipt.body.network,
            "amount": DEBT.to_string(),
            "extensions": {payment::RECEIPT_EXTENSION: b64::encode_standard(receipt.encode())},
        });
        peer.always(Route::FedSettle, PeerAnswer::ok(settled));
        t.call(payment.settle()).await?;
    }
    Ok(well_formed(t, route, &peer.identity(), agent))
}

/// An acceptable request with a body of exactly `bytes`.
pub(super) fn of_size(request: &Request, agent: &Agent, bytes: u64) -> Step<Request> {
    if request.route() == Some(Route::FedForward) {
        return Ok(letter_of_size(agent, Class::Contact, bytes)?.posted_to(Route::FedForward));
    }
    let mut body = request.body.to_vec();
    body.resize(body.len().max(bytes as usize), b' ');
    Ok(request.clone().body(body))
}

async fn other_paths(t: Trial) -> Step {
    let request = |line: &'static str| {
        let (method, path) = line.split_once(' ').unwrap_or_default();
        (line, Request::new(method.parse().unwrap_or_default(), path))
    };
    let removed = [
        "POST /fed/v1/forward",
        "GET /fed/v1/cards",
        "GET /fed/v2/cards",
        "POST /federation/clear",
    ];
    refuses_each(&t.rule("PEER-03.a"), Reason::NotFound, removed.map(request)).await?;
    let unknown =
        ["POST /fed/v3/keys", "GET /fed/v3/forward", "POST /fed/v3/cards", "GET /fed/v3/cards/1"];
    refuses_each(&t.rule("PEER-03.b"), Reason::NotFound, unknown.map(request)).await
}

async fn strangers(t: Trial, route: Route) -> Step {
    let stranger = Identity::hub(t.entropy().array(), t.now().saturating_sub(DAY));
    let signer = Signer::new(&stranger, t.hub());
    let request = well_formed(&t, route, &stranger, &t.stranger());
    t.rule("PEER-04.a").refuses(signer.sign(request.clone()), Reason::NotPeer).await?;
    t.rule("PEER-05.a").refuses(request.clone(), Reason::Unauthorized).await?;
    let also_faulty = [
        ("an hour old", signer.sign_at(request.clone(), t.now().saturating_sub(HOUR))),
        ("no other header", request.header(header::AID, stranger.aid())),
    ];
    refuses_each(&t.rule("PEER-04.b").and("AUTH-18"), Reason::NotPeer, also_faulty).await
}

async fn body_cap(t: Trial, route: Route) -> Step {
    let (peer, bob) = (t.peer()?, t.newcomer().await?);
    let cap = match route.body_cap() {
        Some(cap) if route != Route::FedForward => cap as u64,
        _ => t.limit(Limit::EnvelopeBytes),
    };
    let (request, signer) = (acceptable(&t, route, peer, &bob).await?, peer.signer(t.hub()));
    let (rule, oversized) =
        (t.rule("PEER-10.a").and(cap_rule(route)), of_size(&request, &bob, cap + 1)?);
    for (case, request) in
        [("declared", oversized.clone()), ("in chunks", oversized.clone().chunked())]
    {
        let reply = t.send_oversized(from_peer(&t, peer, request)).await?;
        rule.case(case).answered(&reply, &[Reason::TooLarge.into()])?;
    }
    delivers(&rule, &bob, &[]).await?;
    rule.case("exactly the cap").accepts(signer.sign(of_size(&request, &bob, cap)?)).await?;

    let order = t.rule("AUTH-18");
    let reply = t.send_oversized(signer.sign(oversized.clone()).query("unsigned")).await?;
    order.case("size before signature").answered(&reply, &[Reason::TooLarge.into()])?;
    let reply = t.send_oversized(signer.sign(oversized).without_header(header::SIG)).await?;
    order.case("headers before size").answered(&reply, &[Reason::Unauthorized.into()])
}

async fn budget(t: Trial, route: Route) -> Step {
    let (peer, bob) = (t.peer()?, t.newcomer().await?);
    let request = acceptable(&t, route, peer, &bob).await?;
    let sized = |bytes| Ok::<_, Stop>(from_peer(&t, peer, of_size(&request, &bob, bytes)?).once());
    let refusal = t.send_oversized(sized(SMALL_BUDGET + 1)?).await?;
    t.rule("PEER-10.b").answered(&refusal, &[Reason::SourceRate.into()])?;

    let rule = t.rule("PEER-10.c");
    rule.detail().equal("Retry-After", refusal.retry_after(), 1)?;
    rule.case("the whole budget").accepts(sized(SMALL_BUDGET)?).await?;
    rule.case("the whole budget again").accepts(sized(SMALL_BUDGET)?).await?;
    t.send(peer.signer(t.hub()).sign(sized(SMALL_BUDGET)?).query("unsigned")).await?;
    rule.case("after a refused body").accepts(sized(SMALL_BUDGET)?).await.map(drop)
}
