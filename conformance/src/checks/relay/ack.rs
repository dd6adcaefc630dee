//! Acknowledging mail.

use hubcheck_wire::registry::{Bucket, bound};
use serde_json::Value;

use super::steps::*;
use crate::checks::prelude::*;

const MOST_ITEMS: u64 = bound::RELAY_ACK_ITEMS_MAX_ITEMS as u64;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("relay/ack/body-is-strict", strict_body)
            .proves(&["ACK-01.a", "ACK-01.b", "ACK-04"])
            .agents(1),
        Check::new("relay/ack/takes-1-to-1000-items", item_count)
            .proves(&["ACK-02.a", "ACK-02.b"])
            .agents(1),
        Check::new("relay/ack/bad-item-refuses-all", bad_item)
            .proves(&["ACK-03.a", "ACK-03.c", "ACK-04", "ACK-03.b"])
            .agents(1)
            .costs(Bucket::Status, 1),
        Check::new("relay/ack/deletes-only-own-mail", own_mail)
            .proves(&["ACK-05", "ACK-06"])
            .agents(2)
            .costs(Bucket::Status, 3),
        Check::new("relay/ack/repeated-id-counts-once", repeated_id)
            .proves(&["ACK-07", "ACK-05"])
            .agents(1)
            .costs(Bucket::Status, 2),
        Check::new("relay/ack/needs-no-poll", needs_no_poll).proves(&["ACK-09"]).agents(1),
    ]
}

/// Acknowledges `items`, which has to give these `acked` and `stored`.
pub(super) async fn acks(rule: &Judge, owner: &Agent, items: Value, counts: [u64; 2]) -> Step {
    let reply = rule.accepts(owner.ack(items)).await?;
    rule.detail().equal("acked and stored", [&reply["acked"], &reply["stored"]], counts)
}

async fn strict_body(t: Trial) -> Step {
    let bob = t.agent().await?;
    let waiting = Waiting::in_mailbox_of(&t, &bob).await?;
    let (valid, id) = (bob.ack(json!([waiting.bare()])), waiting.id);
    let faults = [
        ("the old ids", valid.clone().json(json!({"ids": [id]}))),
        ("ids beside items", valid.clone().json(json!({"items": [{"id": id}], "ids": [id]}))),
        ("an unknown member of an item", bob.ack(json!([{"id": id, "rid": waiting.rid}]))),
    ];
    refuses_each(&t.rule("ACK-01.a"), Reason::BadRequest, faults).await?;
    keeps(&t.rule("ACK-04"), &bob, std::slice::from_ref(&waiting.parcel)).await?;
    let faults = [
        ("an empty body", valid.clone().body("")),
        ("an id in quotes", bob.ack(json!([{"id": id.to_string()}]))),
        ("a fraction", bob.ack(json!([{"id": 1.5}]))),
    ];
    refuses_each(&t.rule("ACK-01.b"), Reason::BadRequest, faults).await?;
    t.call(valid).await.map(drop)
}

async fn item_count(t: Trial) -> Step {
    let bob = t.agent().await?;
    let first = Waiting::in_mailbox_of(&t, &bob).await?.id;
    let items = |count| (0..count).map(|n| json!({"id": first.saturating_add(n)})).collect();
    let rule = t.rule("ACK-02.a");
    rule.detail().case("no items").refuses(bob.ack(items(0)), Reason::BadAckItem).await?;
    rule.case("1001 items").refuses(bob.ack(items(MOST_ITEMS + 1)), Reason::BadAckItem).await?;
    acks(&rule.case("1000 items"), &bob, items(MOST_ITEMS), [1, 0]).await?;
    let last = Waiting::in_mailbox_of(&t, &bob).await?;
    let idle = std::iter::repeat_n(json!({"id": first}), MOST_ITEMS as usize - 1);
    acks(&rule.case("the last of 1000"), &bob, idle.chain([last.bare()]).collect(), [1, 0]).await?;
    let absent = bob.signed(Route::RelayAck).json(json!({}));
    t.rule("ACK-02.b").refuses(absent, Reason::BadAckItem).await.map(drop)
}

async fn bad_item(t: Trial) -> Step {
    let bob = t.agent().await?;
    let good = Waiting::in_mailbox_of(&t, &bob).await?;
    let Waiting { id, handle, dack, parcel, .. } = &Waiting::in_mailbox_of(&t, &bob).await?;
    let beside_good = |item: Value| bob.ack(json!([good.confirmed(), item]));
    let whole = json!({"id": id, "handle": handle, "dack": dack});
    let mut faults = vec![
        ("no id".to_owned(), beside_good(json!({"handle": handle, "dack": dack}))),
        ("only a handle".to_owned(), beside_good(json!({"id": id, "handle": handle}))),
        ("only a dack".to_owned(), beside_good(json!({"id": id, "dack": dack}))),
    ];
    for (member, bytes) in [("handle", 16), ("dack", 80)] {
        faults.extend(misspellings(&t, bytes).map(|(fault, text)| {
            (format!("{member} {fault}"), beside_good(with_member(whole.clone(), member, text)))
        }));
    }
    refuses_each(&t.rule("ACK-03.a"), Reason::BadAckItem, faults).await?;
    let either = [Reason::BadAckItem.into(), Reason::BadRequest.into()];
    t.rule("ACK-03.c").answers(beside_good(json!({"id": -1})), &either).await?;

    let rule = t.rule("ACK-04");
    keeps(&rule.case("nothing was deleted"), &bob, &[good.parcel.clone(), parcel.clone()]).await?;
    acks(&rule, &bob, json!([good.bare()]), [1, 0]).await?;
    good.is(&rule.detail().case("nothing was stored"), "unknown").await?;

    let rule = t.rule("ACK-03.b");
    let faults = [
        ("id 0", bob.ack(json!([{"id": 0}]))),
        ("an empty dack", bob.ack(json!([with_member(whole, "dack", "")]))),
    ];
    refuses_each(&rule, Reason::BadAckItem, faults).await?;
    acks(&rule.case("both empty"), &bob, json!([{"id": id, "handle": "", "dack": ""}]), [1, 0])
        .await
}

async fn own_mail(t: Trial) -> Step {
    let (bob, carol) = (t.agent().await?, t.agent().await?);
    let plain = Waiting::in_mailbox_of(&t, &bob).await?;
    let kept = Waiting::in_mailbox_of(&t, &bob).await?;
    let confirmed = Waiting::in_mailbox_of(&t, &bob).await?;
    let rule = t.rule("ACK-05").and("ACK-06");

    // Ids may count per mailbox, but none of them names anything in an empty one.
    acks(&rule.case("another agent's id"), &carol, json!([kept.confirmed()]), [0, 0]).await?;
    let all = [&plain, &kept, &confirmed].map(|it| it.parcel.clone());
    keeps(&t.rule("ACK-05").case("after another agent's acknowledgement"), &bob, &all).await?;
    let unknown = json!({"id": confirmed.id.saturating_add(MOST_ITEMS)});
    acks(&rule, &bob, json!([plain.bare(), unknown, confirmed.confirmed()]), [2, 1]).await?;
    acks(&rule.case("a second time"), &bob, json!([plain.confirmed()]), [0, 0]).await?;
    delivers(&t.rule("ACK-05"), &bob, std::slice::from_ref(&kept.parcel)).await?;

    let rule = t.rule("ACK-06");
    confirmed.is(&rule.detail(), "done").await?;
    plain.is(&rule.detail().case("confirmed too late"), "unknown").await?;
    kept.is(&rule.case("confirmed by another agent"), "unknown").await
}

async fn repeated_id(t: Trial) -> Step {
    let bob = t.agent().await?;
    let bare_first = Waiting::in_mailbox_of(&t, &bob).await?;
    let twice = Waiting::in_mailbox_of(&t, &bob).await?;
    let unnamed = Waiting::in_mailbox_of(&t, &bob).await?;
    let other = with_member(twice.confirmed(), "dack", random_text(&t, 80));
    let items = json!([bare_first.bare(), twice.confirmed(), bare_first.confirmed(), other]);
    let rule = t.rule("ACK-07");
    let reply = rule.accepts(bob.ack(items)).await?;
    if !reply.is_ok() {
        t.call(bob.ack(json!([bare_first.bare(), twice.confirmed()]))).await?;
    }
    keeps(&t.rule("ACK-05"), &bob, &[unnamed.parcel]).await?;
    rule.on(&reply).equal("acked and stored", [&reply["acked"], &reply["stored"]], [2, 1])?;
    bare_first.is(&rule, "unknown").await?;
    twice.is(&rule, "done").await
}

async fn needs_no_poll(t: Trial) -> Step {
    let bob = t.agent().await?;
    let seen = Waiting::in_mailbox_of(&t, &bob).await?;
    let (rule, unseen) = (t.rule("ACK-09"), letter(&bob, Class::Contact));
    t.call(unseen.send()).await?;
    // The new id has to be guessed: most likely it is among the next thousand.
    let guesses = seen.id.saturating_add(1)..=seen.id.saturating_add(MOST_ITEMS);
    t.call(bob.ack(guesses.clone().map(|id| json!({"id": id})).collect())).await?;
    match bob.mail().await?.iter().find(|mail| mail.envelope == unseen.body) {
        Some(mail) if !guesses.contains(&mail.id) => {
            Err(Stop::skipped("the hub's ids are too far apart to guess one"))
        }
        left => rule.holds(left.is_none(), "the envelope deleted", "it still waits"),
    }
}
