//! Asking what has become of an envelope.

use hubcheck_wire::header;
use hubcheck_wire::registry::{Bucket, Limit, bound};
use serde_json::Value;

use super::expected_bucket::ExpectedBucket;
use super::steps::*;
use crate::checks::prelude::*;

const MOST_ITEMS: usize = bound::RELAY_STATUS_ITEMS_MAX_ITEMS;
const MOST_BYTES: usize = Route::RelayStatus.body_cap().unwrap();

pub(super) fn checks() -> Vec<Check> {
    let rate = Check::new("relay/status/rate-is-limited", rate).proves(&["STAT-01.a"]);
    vec![
        exactly(&rate),
        rate.drains_address(),
        Check::new("relay/status/each-request-costs-one-token", one_token)
            .proves(&["STAT-01.b", "STAT-05.b"])
            .frozen_clock()
            .prefers(Limit::StatusBurst, 6),
        Check::new("relay/status/is-anonymous", anonymous)
            .proves(&["STAT-02"])
            .costs(Bucket::Status, 4),
        Check::new("relay/status/body-is-small-and-strict", small_and_strict)
            .proves(&["STAT-03", "STAT-04", "STAT-05.b"])
            .costs(Bucket::Status, 12),
        Check::new("relay/status/items-are-well-formed", well_formed)
            .proves(&["STAT-05.a"])
            .costs(Bucket::Status, 15),
        Check::new("relay/status/answers-each-item-in-order", in_order)
            .proves(&["STAT-06", "STAT-07", "STAT-08", "STAT-09.a", "DACK-11", "STAT-09.b"])
            .agents(1)
            .costs(Bucket::Status, 2),
        Check::new("relay/status/other-hub-is-unknown", via_hub)
            .proves(&["STAT-12.a", "STAT-12.b"])
            .agents(1)
            .costs(Bucket::Status, 3),
    ]
}

fn idle(t: &Trial, items: usize) -> Request {
    status_query((0..items).map(|_| idle_query(t)).collect())
}

/// `request` with white space after its body, up to one byte more than the route takes.
fn oversized(request: Request) -> Request {
    let mut body = request.body.to_vec();
    body.resize(MOST_BYTES + 1, b' ');
    request.body(body)
}

/// The answers to `items`, reduced to the members that the API defines.
async fn answers(rule: &Judge, items: Vec<Value>) -> Step<Vec<Value>> {
    let count = items.len();
    let reply = rule.accepts(status_query(items.into())).await?;
    let answers = rule.completes(reply.list("/items"))?;
    rule.equal("answers", answers.len(), count)?;
    Ok(answers.iter().map(|answer| json!([answer["state"], answer["dack"]])).collect())
}

async fn rate(t: Trial) -> Step {
    ExpectedBucket::of(&t, Bucket::Status).measure(&t.rule("STAT-01.a"), || idle(&t, 1)).await
}

async fn one_token(t: Trial) -> Step {
    let expected = ExpectedBucket::of(&t, Bucket::Status);
    let named = || idle(&t, 1).header(header::SEQ, 1);
    let spent = [idle(&t, MOST_ITEMS), idle(&t, 0), idle(&t, 1).body("{"), named()];
    let left = expected.size.saturating_sub(spent.len() as u64);
    for request in spent {
        t.send(request).await?;
    }
    expected.has_tokens(&t.rule("STAT-01.b"), left, || idle(&t, 1)).await?;
    let order = t.rule("STAT-05.b").case("bucket, identity headers");
    order.refuses(named().once(), Reason::RateLimited).await.map(drop)
}

async fn anonymous(t: Trial) -> Step {
    let valid = idle(&t, 1);
    let signed = t.stranger().signer().sign(valid.clone());
    let faults = [header::AID, header::SEQ, header::SIG].map(|name| {
        (name, valid.clone().header(name, signed.header_value(name).unwrap_or_default()))
    });
    refuses_each(&t.rule("STAT-02"), Reason::IdentityHeadersNotAllowed, faults).await?;
    t.call(valid).await.map(drop)
}

async fn small_and_strict(t: Trial) -> Step {
    let (valid, item) = (idle(&t, 1), idle_query(&t));
    t.call(valid.clone()).await?;
    let refuses_unread = async |rule: Judge, request: Request, reason: Reason| {
        rule.answered(&t.send_oversized(oversized(request)).await?, &[reason.into()])
    };
    refuses_unread(t.rule("STAT-03"), valid.clone(), Reason::TooLarge).await?;
    let faults = [
        ("an unknown member", valid.clone().json(json!({"items": [item], "all": true}))),
        ("an unknown member of an item", status_query(json!([with_member(item.clone(), "id", 1)]))),
        ("a number as rid", status_query(json!([with_member(item.clone(), "rid", 1)]))),
        ("an object as items", status_query(item)),
    ];
    refuses_each(&t.rule("STAT-04"), Reason::BadRequest, faults).await?;

    let order = t.rule("STAT-05.b");
    let (named, identity) =
        (valid.clone().header(header::SEQ, 1), Reason::IdentityHeadersNotAllowed);
    refuses_unread(order.case("identity headers, size"), named, identity).await?;
    refuses_unread(order.case("size, decoding"), valid.clone().body("{"), Reason::TooLarge).await?;
    let empty = valid.json(json!({"items": [], "all": true}));
    order.case("decoding, items").refuses(empty, Reason::BadRequest).await.map(drop)
}

async fn well_formed(t: Trial) -> Step {
    let beside_good = |item: Value| status_query(json!([idle_query(&t), item]));
    let via = |hub: &str| with_member(idle_query(&t), "via_hub", hub);
    let two_hubs = json!([via(t.hub().aid()), via(t.stranger().aid())]);
    let mut faults = vec![
        ("no items".to_owned(), idle(&t, 0)),
        ("65 items".to_owned(), idle(&t, MOST_ITEMS + 1)),
        ("two hubs".to_owned(), status_query(two_hubs)),
        ("no hub and this hub".to_owned(), beside_good(via(t.hub().aid()))),
    ];
    for member in ["rid", "handle"] {
        faults.push((format!("only {member}"), beside_good(json!({member: random_text(&t, 16)}))));
        faults.extend(misspellings(&t, 16).map(|(fault, text)| {
            (format!("{member} {fault}"), beside_good(with_member(idle_query(&t), member, text)))
        }));
    }
    let rule = t.rule("STAT-05.a");
    refuses_each(&rule, Reason::BadStatusQuery, faults).await?;
    answers(&rule.case("64 items"), (0..MOST_ITEMS).map(|_| idle_query(&t)).collect())
        .await
        .map(drop)
}

async fn in_order(t: Trial) -> Step {
    let bob = t.agent().await?;
    let waiting = Waiting::in_mailbox_of(&t, &bob).await?;
    let done = Waiting::in_mailbox_of(&t, &bob).await?;
    let silent = Waiting::in_mailbox_of(&t, &bob).await?;
    t.call(bob.ack(json!([done.confirmed(), silent.bare()]))).await?;

    let [queued, unknown] = ["queued", "unknown"].map(|state| json!([state, null]));
    let confirmed = json!(["done", done.dack]);
    let mixed = |rid: &str, handle: &str| json!({"rid": rid, "handle": handle});
    let cases = [
        ("DACK-11", "confirmed", done.query(), &confirmed),
        ("STAT-09.a", "never sent", idle_query(&t), &unknown),
        ("STAT-07", "waiting", waiting.query(), &queued),
        ("STAT-08", "any rid", mixed(&random_text(&t, 16), &done.handle), &confirmed),
        ("STAT-07", "waiting, with a stored handle", mixed(&waiting.rid, &done.handle), &queued),
        ("STAT-09.a", "confirmed, with another handle", mixed(&done.rid, &silent.handle), &unknown),
        ("STAT-06", "waiting, asked twice", waiting.query(), &queued),
    ];
    let items = cases.iter().map(|(_, _, item, _)| item.clone()).collect();
    let answers = answers(&t.rule("STAT-06"), items).await?;
    for ((rule, name, _, expected), answer) in cases.into_iter().zip(answers) {
        t.rule(rule).case(name).equal("state and dack", answer, expected)?;
    }
    silent.is(&t.rule("STAT-09.b"), "unknown").await
}

async fn via_hub(t: Trial) -> Step {
    let bob = t.agent().await?;
    let waiting = Waiting::in_mailbox_of(&t, &bob).await?;
    let done = Waiting::in_mailbox_of(&t, &bob).await?;
    t.call(bob.ack(json!([done.confirmed()]))).await?;

    let (no_peer, unknown) = (t.stranger(), json!([["unknown", null], ["unknown", null]]));
    let cases = [
        ("STAT-12.a", t.hub().aid(), &json!([["queued", null], ["done", done.dack]])),
        ("STAT-12.a", no_peer.aid(), &unknown),
        ("STAT-12.b", "no hub", &unknown),
    ];
    for (rule, hub, expected) in cases {
        let rule = t.rule(rule).case(format_args!("via {hub}"));
        let items = [&waiting, &done].map(|mail| with_member(mail.query(), "via_hub", hub));
        rule.equal("states and dacks", answers(&rule, items.into()).await?, expected)?;
    }
    Ok(())
}
