//! Signing times between hubs, in both directions.

use std::sync::atomic::{AtomicBool, Ordering};

use hubcheck_wire::header;
use hubcheck_wire::registry::constant;
use hubcheck_wire::time::{MINUTE, SECOND};

use super::steps::*;
use crate::checks::prelude::*;

const SKEW: u64 = constant::SIGNATURE_SKEW_MS;
const WINDOW: u64 = constant::REPLAY_WINDOW_MS;
/// The furthest ahead that a hub follows a peer's floor.
const FURTHEST_FLOOR: u64 = 240 * SECOND;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("federation/times/below-the-floor-is-refused", floor)
            .proves(&["PEER-07.a", "AUTH-30", "PEER-07.b"])
            .peers(1),
        Check::new("federation/times/are-used-once-by-each-peer", used_once)
            .proves(&["PEER-12.b", "PEER-11.c"])
            .peers(2),
        Check::new("federation/times/edges-are-exact", edges)
            .proves(&["PEER-06.b", "PEER-12.c", "AUTH-24"])
            .peers(1)
            .frozen_clock(),
        Check::new("federation/outbound/times-rise", rising)
            .proves(&["PEER-17.a", "PEER-17.b"])
            .peers(1)
            .frozen_clock(),
        Check::new("federation/outbound/follows-a-near-floor", follows_floor)
            .proves(&["PEER-18.a"])
            .peers(1),
        Check::new("federation/outbound/floor-edge-is-exact", floor_edge)
            .proves(&["PEER-18.a"])
            .peers(1)
            .frozen_clock(),
        Check::new("federation/outbound/repeats-only-a-replay", repeats_once)
            .proves(&["PEER-18.b"])
            .peers(1),
    ]
}

fn query_at(t: &Trial, peer: &PeerHub, ts: u64) -> Request {
    peer.signer(t.hub()).sign_at(whole_directory(Route::FedBucket), ts)
}

fn time_of(request: &Request) -> u64 {
    request.header_value(header::TS).and_then(|ts| ts.parse().ok()).unwrap_or_default()
}

fn stale(floor: u64) -> PeerAnswer {
    PeerAnswer::refusal_with(Reason::TsStale, json!({"floor": floor}))
        .header(header::TS_FLOOR, floor)
}

async fn floor(t: Trial) -> Step {
    // Ahead of the clock, so that the hub's start is not what refuses the earlier time.
    let (peer, latest) = (t.peer()?, t.now() + 2 * MINUTE);
    t.call(query_at(&t, peer, latest)).await?;
    let rule = t.rule("PEER-07.a").and("AUTH-30");
    let refusal = rule.answers(query_at(&t, peer, latest - MINUTE), UNTIMELY).await?;
    t.rule("PEER-07.b").answered(&refusal, &[Reason::TsStale.into()])
}

async fn used_once(t: Trial) -> Step {
    let ([peer, other], ts) = (t.peers()?, t.now() + MINUTE);
    let fresh = || other.signer(t.hub()).sign(whole_directory(Route::FedBucket));
    t.call(query_at(&t, peer, ts)).await?;
    let rule = t.rule("PEER-12.b");
    let status = peer.signer(t.hub()).sign_at(peer_status_query(json!([idle_query(&t)])), ts);
    rule.detail().case("another route").refuses(status, Reason::Replayed).await?;
    is_served(&t, &rule.case("below another peer's floor"), fresh()).await?;

    t.send(query_at(&t, other, ts).header(header::SIG, random_text(&t, 64))).await?;
    is_served(&t, &t.rule("PEER-11.c").case("a minute before a forgery"), fresh()).await?;
    let rule = rule.and("PEER-11.c").case("at the time of a forgery and of another peer");
    is_served(&t, &rule, query_at(&t, other, ts)).await.map(drop)
}

async fn edges(t: Trial) -> Step {
    t.advance(2 * SKEW).await?;
    let (peer, now) = (t.peer()?, t.now());
    let (earliest, latest) = (now.saturating_sub(SKEW), now + SKEW);
    let rule = t.rule("PEER-06.b");
    for (name, beyond, edge) in
        [("behind", earliest.saturating_sub(1), earliest), ("ahead", latest + 1, latest)]
    {
        rule.case(name).answers(query_at(&t, peer, beyond), UNTIMELY).await?;
        rule.case(name).accepts(query_at(&t, peer, edge)).await?;
    }
    let rule = t.rule("PEER-12.c").and("AUTH-24").detail();
    let refusal =
        rule.case("at the floor").answers(query_at(&t, peer, latest - WINDOW), UNTIMELY).await?;
    if refusal.is(Reason::TsStale) {
        rule.equal("floor", &refusal["floor"], latest - WINDOW)?;
    }
    rule.case("just above it").accepts(query_at(&t, peer, latest - WINDOW + 1)).await.map(drop)
}

async fn rising(t: Trial) -> Step {
    let (peer, alice) = (t.peer()?, Sender::new(&t).await?);
    let bob = resident(&t, peer);
    for _ in 0..3 {
        t.call(alice.write_to(&bob)).await?;
    }
    let times: Vec<_> = peer.received_at(Route::FedForward).iter().map(time_of).collect();
    let near = times.iter().all(|ts| ts.abs_diff(t.now()) <= SKEW);
    t.rule("PEER-17.a").holds(near, "signing times by the hub's clock", format!("{times:?}"))?;
    let rises = times.is_sorted_by(|earlier, later| earlier < later);
    t.rule("PEER-17.b").holds(
        rises,
        "rising times on a clock that stands still",
        format!("{times:?}"),
    )
}

/// Has `peer` take only forwards that are signed over `ahead` ms from now.
fn keep_floor(t: &Trial, peer: &PeerHub, ahead: u64) {
    let (floor, taken) = (t.now() + ahead, PeerAnswer::ok(queued(t)));
    peer.on(
        Route::FedForward,
        move |request| {
            if time_of(request) > floor { taken.clone() } else { stale(floor) }
        },
    );
}

async fn floor_edge(t: Trial) -> Step {
    let (peer, alice) = (t.peer()?, Sender::new(&t).await?);
    let (rule, bob) = (t.rule("PEER-18.a"), resident(&t, peer));
    let failure = PeerAnswer::refusal(Reason::Internal).header(header::TS_FLOOR, t.now());
    peer.always(Route::FedForward, failure);
    rule.case("a floor on a 500").refuses(alice.write_to(&bob), Reason::HomeUnreachable).await?;
    has_received(&rule.case("a floor on a 500"), peer, Route::FedForward, 1)?;
    keep_floor(&t, peer, FURTHEST_FLOOR + 1);
    rule.case("1 ms too far").refuses(alice.write_to(&bob), Reason::HomeUnreachable).await?;
    keep_floor(&t, peer, FURTHEST_FLOOR);
    goes_to(&rule.case("the furthest floor"), alice.write_to(&bob), peer).await
}

async fn follows_floor(t: Trial) -> Step {
    let (peer, alice) = (t.peer()?, Sender::new(&t).await?);
    let (rule, bob) = (t.rule("PEER-18.a"), resident(&t, peer));
    keep_floor(&t, peer, FURTHEST_FLOOR + WINDOW);
    rule.case("a far floor").refuses(alice.write_to(&bob), Reason::HomeUnreachable).await?;
    has_received(&rule.case("a far floor"), peer, Route::FedForward, 1)?;
    keep_floor(&t, peer, FURTHEST_FLOOR - WINDOW);
    rule.case("a near floor").accepts(alice.write_to(&bob)).await?;
    has_received(&rule.case("a near floor"), peer, Route::FedForward, 3)?;
    peer.on(Route::FedForward, |request| stale(time_of(request)));
    rule.case("a rising floor").refuses(alice.write_to(&bob), Reason::HomeUnreachable).await?;
    has_received(&rule.case("a rising floor"), peer, Route::FedForward, 5)
}

async fn repeats_once(t: Trial) -> Step {
    let (peer, alice) = (t.peer()?, Sender::new(&t).await?);
    let bob = resident(&t, peer);
    let query = status_query(json!([with_member(idle_query(&t), "via_hub", peer.aid())]));
    let calls = [
        (Route::FedForward, alice.write_to(&bob), queued(&t)),
        (Route::FedStatus, query, json!({"items": [{"state": "queued"}]})),
    ];
    for (route, request, success) in calls {
        let (rule, refused) = (t.rule("PEER-18.b").case(route), AtomicBool::new(false));
        peer.on(route, move |_| {
            if refused.swap(true, Ordering::Relaxed) {
                PeerAnswer::ok(success.clone())
            } else {
                PeerAnswer::refusal(Reason::Replayed)
            }
        });
        rule.accepts(request.clone()).await?;
        has_received(&rule, peer, route, 2)?;
        for (reason, total) in [(Reason::Replayed, 4), (Reason::Internal, 5)] {
            peer.always(route, PeerAnswer::refusal(reason));
            rule.refuses(request.clone(), Reason::HomeUnreachable).await?;
            has_received(&rule, peer, route, total)?;
        }
    }
    Ok(())
}
