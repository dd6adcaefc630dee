//! The delivery status that the hub gives its peers.

use hubcheck_wire::registry::{Bucket, bound};

use super::steps::*;
use crate::checks::prelude::*;

const MOST_ITEMS: usize = bound::FED_STATUS_ITEMS_MAX_ITEMS;
const BODY_CAP: usize = Route::FedStatus.body_cap().unwrap();
const TOKENS: u64 = 3;
const SPENT: &[Answer] =
    &[Answer::Refusal(Reason::RateLimited), Answer::Refusal(Reason::SourceRate)];

pub(super) fn checks() -> Vec<Check> {
    let limited = Check::new("federation/status/limits-each-peer", limited).proves(&[
        "FSTAT-03.a",
        "FSTAT-03.b",
        "PEER-09",
    ]);
    vec![
        Check::new("federation/status/answers-in-order", states).proves(&["FSTAT-01"]).peers(1),
        Check::new("federation/status/query-is-checked", malformed)
            .proves(&["FSTAT-02.a", "FSTAT-02.b"])
            .peers(1),
        with_bucket(limited.peers(3), Bucket::FedStatus, TOKENS),
    ]
}

async fn states(t: Trial) -> Step {
    let (peer, bob) = (t.peer()?, t.newcomer().await?);
    let (waiting, done) =
        (Waiting::in_mailbox_of(&t, &bob).await?, Waiting::in_mailbox_of(&t, &bob).await?);
    t.call(bob.ack(json!([done.confirmed()]))).await?;
    let forwarded = t.call(forward(&t, peer, &greeting(&bob))).await?;
    let cases = [
        (idle_query(&t), "unknown", None),
        (with_member(done.query(), "handle", random_text(&t, 16)), "unknown", None),
        (done.query(), "done", Some(&done.dack)),
        (waiting.query(), "queued", None),
        (with_member(idle_query(&t), "rid", forwarded.text("/rid")?), "queued", None),
    ];
    let (rule, items) = (t.rule("FSTAT-01"), cases.iter().map(|(item, ..)| item.clone()).collect());
    let reply = rule.accepts(from_peer(&t, peer, peer_status_query(items))).await?;
    let found: Vec<_> = rule
        .completes(reply.list("/items"))?
        .iter()
        .map(|it| (&it["state"], &it["dack"]))
        .collect();
    rule.equal("state and dack of each item", found, cases.map(|(_, state, dack)| (state, dack)))?;
    done.is(&rule.case("afterwards"), "done").await?;
    rule.equal("envelopes waiting afterwards", bob.mail().await?.len(), 2)
}

async fn malformed(t: Trial) -> Step {
    let peer = t.peer()?;
    let query = |items| from_peer(&t, peer, peer_status_query(items));
    let of_length = |count| query((0..count).map(|_| idle_query(&t)).collect());
    let with = |member, value: &str| query(json!([with_member(idle_query(&t), member, value)]));
    let rule = t.rule("FSTAT-02.a");
    rule.case("64 items").accepts(of_length(MOST_ITEMS)).await?;
    rule.detail()
        .case("via_hub")
        .refuses(with("via_hub", t.hub().aid()), Reason::BadRequest)
        .await?;
    let lengths = [("no items", of_length(0)), ("65 items", of_length(MOST_ITEMS + 1))];
    refuses_each(&rule, Reason::BadStatusQuery, lengths).await?;
    let mut padded = of_length(1).body.to_vec();
    padded.resize(BODY_CAP + 1, b' ');
    rule.answered(&t.send_oversized(of_length(1).body(padded)).await?, &[Reason::TooLarge.into()])?;

    let sizes = [("rid", 15), ("rid", 17), ("handle", 15), ("handle", 17)];
    let sizes = sizes.map(|(member, bytes)| {
        (format!("a {member} of {bytes} bytes"), with(member, &random_text(&t, bytes)))
    });
    refuses_each(&t.rule("FSTAT-02.b"), Reason::BadStatusQuery, sizes).await
}

async fn limited(t: Trial) -> Step {
    let [peer, framed, careless] = t.peers()?;
    let query = |peer| from_peer(&t, peer, peer_status_query(json!([idle_query(&t)]))).once();
    let rule = t.rule("FSTAT-03.b");
    for _ in 0..TOKENS {
        rule.accepts(query(peer)).await?;
    }
    t.rule("FSTAT-03.a").answers(query(peer), SPENT).await?;
    let forged = |peer: &PeerHub, query| peer.signer(t.hub()).sign(query).query("unsigned");
    t.rule("PEER-09").answers(forged(peer, query(peer)), SPENT).await?;

    rule.case("another peer").accepts(query(framed)).await?;
    for _ in 0..TOKENS {
        t.send(forged(framed, query(framed))).await?;
    }
    is_served(&t, &t.rule("PEER-09").case("after forgeries"), query(framed)).await?;

    let rule = rule.detail();
    for _ in 0..TOKENS {
        rule.refuses(query(careless).body("{"), Reason::BadRequest).await?;
    }
    rule.case("after malformed queries").answers(query(careless), SPENT).await.map(drop)
}
