//! The signed chain of supply epochs.

use hubcheck_wire::supply::Record;
use hubcheck_wire::{b64, hex};

use super::steps::*;
use crate::checks::prelude::*;

/// The rules that [`audit`] cites on a hub with an epoch.
const AUDITED: &[&str] = &["SUP-13", "SUP-04", "SUP-05", "SUP-06.a", "SUP-07.a", "SUP-10"];
const PAGE: usize = 500;
/// An epoch a day for 27 years; no hub's chain is longer.
const MOST_PAGES: usize = 20;
/// The API page sets no schedule, so a story waits this many days for an epoch.
const PATIENCE_DAYS: u64 = 31;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("payments/supply/published-chain-verifies", published).proves(&["SUP-13"]),
        Check::new("payments/supply/from-is-a-number", from_is_a_number)
            .proves(&["SUP-09.a", "SUP-09.b"]),
        timed(Check::new("payments/supply/epochs-link-and-add-up", links))
            .proves(AUDITED)
            .proves(&["SUP-14", "PAY-44", "SUP-12", "SUP-08.a", "SUP-07.b"]),
        timed(Check::new("payments/supply/long-chain-is-kept-and-paged", long_chain))
            .proves(&["SUP-08.b", "SUP-06.b"]),
    ]
}

/// The answer of `GET /x402/issuance/head`.
pub(super) async fn head(t: &Trial) -> Step<Value> {
    Ok(t.send(Request::to(Route::IssuanceHead)).await?.json().clone())
}

/// Moves the clock to a minute after the next UTC midnight, and returns the epoch that came of it.
pub(super) async fn next_day(t: &Trial) -> Step<Option<Record>> {
    let before = head(t).await?;
    t.advance_to((t.now() + 1).next_multiple_of(DAY) + MINUTE).await?;
    if head(t).await?["id"] == before["id"] {
        return Ok(None);
    }
    let supply = t.call(Request::to(Route::Supply)).await?;
    let record = Record::decode(&supply.binary("/record")?);
    Ok(Some(record.map_err(|cause| supply.lacks(format!("an epoch's record: {cause}")))?))
}

/// Lets days pass until the hub publishes an epoch.
pub(super) async fn next_epoch(t: &Trial) -> Step<Record> {
    for _ in 0..PATIENCE_DAYS {
        if let Some(record) = next_day(t).await? {
            return Ok(record);
        }
    }
    Err(Stop::blocked(format!("the hub published no epoch in {PATIENCE_DAYS} days")))
}

/// The record in a base64url member, which the hub has signed.
pub(super) fn verified(t: &Trial, rule: &Judge, member: &Value) -> Step<Record> {
    let decoded = b64::decode(member.as_str().unwrap_or_default());
    let record = rule.verifies("an epoch's record", decoded.and_then(|it| Record::decode(&it)))?;
    rule.verifies("a record that the hub has signed", record.verify(&t.hub_kel()?))?;
    Ok(record)
}

fn issuance_from(seq: impl std::fmt::Display) -> Request {
    Request::to(Route::Issuance).query(format!("from={seq}"))
}

/// The members that repeat a record's contents both in the chain and in the supply.
fn summary(record: &Record) -> Value {
    let epoch = &record.epoch;
    json!({
        "seq": record.seq, "from_day": epoch.from_day, "to_day": epoch.to_day,
        "root": hex::encode(epoch.root), "outstanding": epoch.outstanding,
    })
}

/// Verifies the whole chain and its two summaries, under the rules that `cite` gives.
async fn audit(t: &Trial, cite: impl Fn(&'static str) -> Judge) -> Step<Vec<Record>> {
    let (head_before, supply) = (head(t).await?, t.send(Request::to(Route::Supply)).await?);
    let mut chain = Vec::<Record>::new();
    for _ in 0..MOST_PAGES {
        let page = t.call(issuance_from(chain.len())).await?;
        let entries = cite("SUP-13").completes(page.list("/entries"))?;
        if entries.is_empty() {
            break;
        }
        for entry in entries {
            let record = verified(t, &cite("SUP-04"), &entry["record"])?;
            let place = format!("record {} to follow the one before", chain.len());
            cite("SUP-06.a").holds(record.follows(chain.last()), place, entry)?;
            has_members(&cite("SUP-05"), entry, summary(&record))?;
            let ids = json!({"id": record.id(), "prev_id": record.prev_id});
            has_members(&cite("SUP-13"), entry, ids)?;
            chain.push(record);
        }
    }
    let head = head(t).await?;
    if head["id"] != head_before["id"] {
        return Err(Stop::skipped("the hub published an epoch meanwhile; run again"));
    }
    let last = chain.last();
    cite("SUP-10").equal("the head's id", &head["id"], last.map(Record::id))?;
    let rule = cite("SUP-07.a").on(&supply);
    rule.equal("record", &supply["record"], last.map(|it| b64::encode(it.encode())))?;
    if let Some(last) = last {
        cite("SUP-10").equal("the head's seq", &head["seq"], last.seq)?;
        rule.equal("hub", &supply["hub"], t.hub().aid())?;
        rule.equal("depth", &supply["epoch"]["depth"], last.epoch.depth)?;
        has_members(&rule, &supply["epoch"], summary(last))?;
    }
    Ok(chain)
}

async fn published(t: Trial) -> Step {
    audit(&t, |_| t.rule("SUP-13")).await.map(drop)
}

async fn from_is_a_number(t: Trial) -> Step {
    for (rule, from) in [
        ("SUP-09.a", "first"),
        ("SUP-09.a", "0&from=1"),
        ("SUP-09.b", ""),
        ("SUP-09.b", "-1"),
        ("SUP-09.b", "%2B1"),
        ("SUP-09.b", "18446744073709551616"),
    ] {
        let rule = t.rule(rule).case(format!("`from={from}`"));
        rule.refuses(issuance_from(from), Reason::BadRequest).await?;
    }
    t.rule("SUP-09.b").accepts(issuance_from(u64::MAX)).await.map(drop)
}

async fn public_answers(t: &Trial) -> Step<Vec<Reply>> {
    let mut answers = Vec::new();
    for route in [Route::Supply, Route::Issuance, Route::IssuanceHead] {
        answers.push(t.call(Request::to(route)).await?);
    }
    Ok(answers)
}

async fn links(t: Trial) -> Step {
    let (alice, bob) = parties(&t).await?;
    let mut seen = vec![next_epoch(&t).await];
    // A record that cannot be read is for the audit to report.
    audit(&t, |rule| t.rule(rule)).await?;

    let (before, again) = (public_answers(&t).await?, public_answers(&t).await?);
    pay(&t, &alice.payment(bob.aid(), PRICE)).await?;
    grant(&t, &bob, FUNDS).await?;
    for ((before, again), after) in before.iter().zip(&again).zip(&public_answers(&t).await?) {
        // A hub's own members could show a live figure too, unless they change by themselves.
        let is_steady = before.json() == again.json();
        let body = |reply: &Reply| if is_steady { reply.json().clone() } else { registered(reply) };
        t.rule("SUP-12").on(after).equal("the body", body(after), body(before))?;
    }
    seen.push(next_epoch(&t).await);
    redeem(&t, &alice, PRICE).await?;
    seen.push(next_epoch(&t).await);

    let chain = audit(&t, |rule| t.rule(rule)).await?;
    let totals = [("SUP-14", FUNDS), ("SUP-14", 2 * FUNDS), ("PAY-44", 2 * FUNDS - PRICE)];
    for (record, (rule, total)) in seen.into_iter().zip(totals) {
        let record = record?;
        t.rule(rule).equal("outstanding", record.epoch.outstanding, total)?;
        t.rule("SUP-13").holds(
            chain.contains(&record),
            "each record as first seen",
            record.id(),
        )?;
    }

    let (rule, seqs) = (t.rule("SUP-08.a"), Vec::from_iter(0..chain.len()));
    let pages = (0..=chain.len() + 1).map(|from| (from, issuance_from(from)));
    for (from, request) in pages.chain([(0, Request::to(Route::Issuance))]) {
        let (rule, due) = (rule.case(&request.target), seqs.get(from..).unwrap_or_default());
        let page = rule.accepts(request).await?;
        rule.completes(page.list("/entries"))?;
        rule.equal("each seq", column(&page["entries"], "seq"), due)?;
    }
    has_prose(&t.rule("SUP-07.b"), &t.call(Request::to(Route::Supply)).await?, "note")
}

async fn long_chain(t: Trial) -> Step {
    account(&t, FUNDS).await?;
    let first = next_epoch(&t).await?;
    let days = (first.epoch.to_day - first.epoch.from_day + 1).min(PATIENCE_DAYS);
    for _ in 0..PAGE {
        t.advance(days * DAY).await?;
    }
    let page = t.call(Request::to(Route::Issuance)).await?;
    t.rule("SUP-06.b").equal("the first id", &page["entries"][0]["id"], first.id())?;
    let rule = t.rule("SUP-08.b");
    rule.equal("entries", column(&page["entries"], "seq").len(), PAGE)?;
    let rest = t.call(issuance_from(PAGE)).await?;
    rule.equal("the next page's first seq", &rest["entries"][0]["seq"], PAGE)
}
