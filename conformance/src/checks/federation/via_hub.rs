//! The delivery status that the hub fetches from a peer for a sender.

use super::steps::*;
use crate::checks::prelude::*;

const DACK_BYTES: usize = 80;
const STATUS_WAIT_SECONDS: u64 = 10;
const LONGEST_WAIT_SECONDS: u64 = 3_600;

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        Check::new("federation/via-hub/asks-the-named-peer", asks).proves(&["STAT-13", "FSTAT-05"]),
        Check::new("federation/via-hub/asks-no-peer-otherwise", local)
            .proves(&["FSTAT-04", "STAT-12.a"]),
        Check::new("federation/via-hub/reports-a-failing-peer", failing).proves(&[
            "FSTAT-06.a",
            "STAT-13",
            "FSTAT-06.b",
        ]),
        Check::new("federation/via-hub/says-when-to-retry", waits).proves(&["FSTAT-06.c"]),
        Check::new("federation/via-hub/gives-up-on-a-silent-peer", silence)
            .proves(&["FSTAT-06.a", "STAT-13", "FSTAT-06.b"])
            .sets(Limit::StatusTimeoutMs, SHORT_WAIT_MS),
    ];
    checks.map(|check| check.peers(2)).into()
}

fn query_via(hub: &str, items: &[Value]) -> Request {
    status_query(items.iter().map(|item| with_member(item.clone(), "via_hub", hub)).collect())
}

fn answering(items: Value) -> PeerAnswer {
    PeerAnswer::ok(json!({"items": items}))
}

/// When the peer gives `answer` about one item, the sender has to hear `home_unreachable`.
async fn is_unreachable(t: &Trial, rule: &Judge, answer: PeerAnswer) -> Step<Reply> {
    let peer = t.peer()?;
    peer.always(Route::FedStatus, answer);
    rule.refuses(query_via(peer.aid(), &[idle_query(t)]), Reason::HomeUnreachable).await
}

async fn asks(t: Trial) -> Step {
    let [other, home] = t.peers()?;
    let items = [(); 3].map(|()| idle_query(&t));
    let done = json!({"state": "done", "dack": random_text(&t, DACK_BYTES)});
    let mut states = [json!({"state": "queued"}), done, json!({"state": "unknown"})];
    for rule in ["STAT-13", "FSTAT-05"].map(|id| t.rule(id)) {
        home.always(Route::FedStatus, answering(json!(states)));
        let reply = rule.accepts(query_via(home.aid(), &items)).await?;
        rule.equal("count of items", rule.completes(reply.list("/items"))?.len(), states.len())?;
        for (index, expected) in states.iter().enumerate() {
            for member in ["state", "dack"] {
                rule.equal(member, &reply["items"][index][member], &expected[member])?;
            }
        }
        states.rotate_left(1);
    }
    let (rule, expected) = (t.rule("FSTAT-05"), json!({"items": items}));
    let bodies: Vec<_> = home.received_at(Route::FedStatus).iter().map(body_of).collect();
    rule.equal("the queries that the peer got", bodies, [&expected, &expected])?;
    has_received(&rule, other, Route::FedStatus, 0)
}

async fn local(t: Trial) -> Step {
    let waiting = Waiting::in_mailbox_of(&t, &t.newcomer().await?).await?;
    let rule = t.rule("FSTAT-04").and("STAT-12.a");
    waiting.is(&rule, "queued").await?;
    for (hub, state) in [(t.hub().aid(), "queued"), (t.stranger().aid(), "unknown")] {
        let reply = rule.accepts(query_via(hub, &[waiting.query()])).await?;
        rule.equal("state", &reply["items"][0]["state"], state)?;
    }
    t.peers::<2>()?.iter().try_for_each(|peer| has_received(&rule, peer, Route::FedStatus, 0))
}

async fn failing(t: Trial) -> Step {
    let rule = t.rule("FSTAT-06.a").and("STAT-13");
    is_unreachable(&t, &rule.case("a lost reply"), PeerAnswer::hang_up()).await?;
    is_unreachable(&t, &rule.case("500"), PeerAnswer::refusal(Reason::Internal)).await?;

    let (queued, dack) = (json!({"state": "queued"}), |bytes| random_text(&t, bytes));
    let faults = [
        ("429", PeerAnswer::refusal(Reason::RateLimited)),
        ("202", answering(json!([queued])).status(202)),
        ("not JSON", PeerAnswer::raw(200, "{")),
        ("an unknown member", PeerAnswer::ok(json!({"items": [queued], "more": false}))),
        ("one in an item", answering(json!([{"state": "queued", "id": 1}]))),
        ("an unknown state", answering(json!([{"state": "read"}]))),
        ("too few items", answering(json!([]))),
        ("too many", answering(json!([queued, queued]))),
        ("done without a dack", answering(json!([{"state": "done"}]))),
        ("a short dack", answering(json!([{"state": "done", "dack": dack(DACK_BYTES - 1)}]))),
        ("queued with a dack", answering(json!([{"state": "queued", "dack": dack(DACK_BYTES)}]))),
    ];
    for (name, answer) in faults {
        is_unreachable(&t, &t.rule("FSTAT-06.b").case(name), answer).await?;
    }
    Ok(())
}

async fn waits(t: Trial) -> Step {
    let (rule, busy) = (t.rule("FSTAT-06.c"), || PeerAnswer::refusal(Reason::RateLimited));
    let cases = [
        (busy(), STATUS_WAIT_SECONDS),
        (busy().header("retry-after", 1), 1),
        (busy().header("retry-after", LONGEST_WAIT_SECONDS + 1), LONGEST_WAIT_SECONDS),
    ];
    for (answer, seconds) in cases {
        rule.equal("Retry-After", is_unreachable(&t, &rule, answer).await?.retry_after(), seconds)?;
    }
    Ok(())
}

async fn silence(t: Trial) -> Step {
    let started = t.now();
    is_unreachable(&t, &t.rule("FSTAT-06.a").and("STAT-13"), PeerAnswer::silence()).await?;
    gave_up_in_time(&t, &t.rule("FSTAT-06.b"), Limit::StatusTimeoutMs, started)
}
