//! An account's ledger and its list of redemptions.

use hubcheck_wire::registry::constant;

use super::steps::*;
use crate::checks::prelude::*;

const WINDOW_DAYS: u64 = constant::LEDGER_WINDOW_DAYS;
const DEFAULT_PAGE: usize = 100;
const LARGEST_PAGE: usize = 500;
/// Each route with the member that holds its rows.
const LISTS: [(Route, &str); 2] = [(Route::Ledger, "entries"), (Route::Redemptions, "redemptions")];

pub(super) fn checks() -> Vec<Check> {
    vec![
        funded(Check::new("payments/ledger/records-each-movement", movements)).proves(&[
            "LEDG-07.a",
            "LEDG-03",
            "LEDG-04",
            "LEDG-08",
            "LEDG-10",
        ]),
        funded(Check::new("payments/ledger/numbers-entries-hub-wide", numbers))
            .proves(&["LEDG-09"])
            .own_hub(),
        funded(Check::new("payments/ledger/says-when-it-is-truncated", pages))
            .proves(&["LEDG-06", "LEDG-05"]),
        timed(Check::new("payments/ledger/shows-14-days", window)).proves(&[
            "LEDG-07.a",
            "LEDG-07.b",
            "LEDG-10",
        ]),
    ]
}

async fn movements(t: Trial) -> Step {
    let (began, (alice, bob)) = (t.now(), parties(&t).await?);
    for (route, rows) in LISTS {
        let empty = t.call(bob.signed(route)).await?;
        let due = json!({"window_days": WINDOW_DAYS, "oldest_seq": 0});
        has_members(&t.rule("LEDG-07.a"), empty.json(), due)?;
        let due = json!({rows: [], "total": 0, "sum": 0, "returned": 0});
        let rule = if route == Route::Ledger { "LEDG-03" } else { "LEDG-04" };
        has_members(&t.rule(rule), empty.json(), due)?;
    }

    let payment = alice.payment(bob.aid(), PRICE);
    let [small, large] = [1, 2].map(|amount| bob.payment(t.hub().aid(), amount));
    pay(&t, &payment).await?;
    let mut records = Vec::new();
    for redemption in [&small, &large] {
        records.push(registered(&t.call(redemption.redeem(&redemption.id())).await?));
    }
    for idle in [payment.settle(), small.redeem(""), alice.payment(bob.aid(), FUNDS).settle()] {
        t.send(idle).await?;
    }

    let (rule, price) = (t.rule("LEDG-08"), PRICE.cast_signed());
    let due = [(price, &*payment.id()), (-1, &small.id()), (-2, &large.id())];
    let bobs = has_entries(&rule, &bob, &due).await?;
    let alices = t.call(alice.signed(Route::Ledger)).await?;
    let debit = json!({"delta": -price, "reason": payment.id(), "at": bobs["entries"][0]["at"]});
    has_members(&rule, &alices["entries"][1], debit)?;
    rule.equal("the payer's entries", &alices["total"], 2)?;
    t.rule("LEDG-10").equal("sum", &alices["sum"], alice.balance().await?)?;

    let rule = t.rule("LEDG-03").on(&bobs);
    rule.equal("aid", &bobs["aid"], bob.aid())?;
    let seqs = column(&bobs["entries"], "seq");
    let rising = seqs.iter().map(Value::as_u64).is_sorted_by(|a, b| a.is_some() && a < b);
    rule.holds(rising, "each `seq` above the one before", json!(seqs))?;
    for at in column(&bobs["entries"], "at") {
        is_stamp(&t, &rule, &at, began)?;
    }

    records.reverse();
    for record in records.iter_mut().filter_map(Value::as_object_mut) {
        record.remove("receipt");
    }
    let listed = t.call(bob.signed(Route::Redemptions)).await?;
    let due = json!({"redemptions": records, "aid": null, "total": 2, "sum": 1 + 2});
    has_members(&t.rule("LEDG-04"), &registered(&listed), due)?;
    let others = t.call(alice.signed(Route::Redemptions)).await?;
    t.rule("LEDG-04").case("another agent").equal("redemptions", &others["redemptions"], json!([]))
}

async fn numbers(t: Trial) -> Step {
    let (alice, bob) = parties(&t).await?;
    pay(&t, &alice.payment(bob.aid(), PRICE)).await?;
    redeem(&t, &bob, 1).await?;
    grant(&t, &alice, 1).await?;
    for (agent, due) in [(alice, json!([2, 3, 8])), (bob, json!([4, 5]))] {
        let ledger = t.call(agent.signed(Route::Ledger)).await?;
        t.rule("LEDG-09").equal("each seq", column(&ledger["entries"], "seq"), due)?;
    }
    Ok(())
}

async fn pages(t: Trial) -> Step {
    let redemptions = DEFAULT_PAGE + 1;
    let alice = account(&t, 2 * FUNDS).await?;
    for _ in 0..redemptions {
        redeem(&t, &alice, 1).await?;
    }
    let totals = [(redemptions + 1, alice.balance().await?), (redemptions, redemptions as u64)];
    for ((route, rows), (total, sum)) in LISTS.into_iter().zip(totals) {
        let whole = t.call(alice.signed(route).query(format!("limit={LARGEST_PAGE}"))).await?;
        let mut seqs = column(&whole[rows], "seq");
        seqs.sort_by_key(Value::as_u64);
        let sized = [1, total - 1, total, LARGEST_PAGE].map(|it| (format!("limit={it}"), it));
        let senseless = ["", "limit=", "limit=0", "limit=-1", "limit=501", "limit=few"];
        let senseless = senseless.map(|query| (query.to_owned(), DEFAULT_PAGE));
        for (query, limit) in sized.into_iter().chain(senseless) {
            let rule = t.rule("LEDG-05").case(format!("`{query}`"));
            let request = alice.signed(route);
            let page = rule
                .accepts(if query.is_empty() { request } else { request.query(&query) })
                .await?;
            let mut shown = column(&page[rows], "seq");
            shown.sort_by_key(Value::as_u64);
            rule.equal("each seq", &shown, seqs.get(total.saturating_sub(limit)..))?;

            let (rule, truncated) =
                (t.rule("LEDG-06").case(format!("`{query}`")), shown.len() < total);
            let due = json!({
                "total": total, "sum": sum, "returned": shown.len(),
                "truncated": truncated.then_some(true), "oldest_seq": seqs.first(),
            });
            has_members(&rule, page.json(), due)?;
            rule.equal("there is a note", page["note"].is_string(), truncated)?;
        }
    }
    Ok(())
}

async fn window(t: Trial) -> Step {
    let (alice, began) = (account(&t, FUNDS).await?, t.now());
    redeem(&t, &alice, 1).await?;
    t.advance(3 * DAY).await?;
    redeem(&t, &alice, PRICE).await?;
    let mut full = Vec::new();
    for (route, rows) in LISTS {
        let mut seqs = column(&t.call(alice.signed(route)).await?[rows], "seq");
        seqs.sort_by_key(Value::as_u64);
        full.push(seqs);
    }

    let edge = began + WINDOW_DAYS * DAY;
    for (rule, case, moment, has_old_rows) in [
        ("LEDG-07.a", "after 13 days", edge - DAY, true),
        ("LEDG-07.b", "after exactly 14 days", edge, true),
        ("LEDG-07.b", "1 ms later", edge + 1, false),
        ("LEDG-07.a", "after 15 days", edge + DAY + HOUR, false),
    ] {
        t.advance_to(moment).await?;
        for ((route, rows), seqs) in LISTS.into_iter().zip(&full) {
            let due =
                if has_old_rows { seqs } else { seqs.last().map_or(&[][..], std::slice::from_ref) };
            let (rule, page) = (t.rule(rule).case(case), t.call(alice.signed(route)).await?);
            rule.equal("the number of rows", column(&page[rows], "seq").len(), due.len())?;
            let due = json!({"window_days": WINDOW_DAYS, "oldest_seq": due.first()});
            has_members(&rule, page.json(), due)?;
        }
    }
    let rule = t.rule("LEDG-10");
    for ((route, _), sum) in LISTS.into_iter().zip([-PRICE.cast_signed(), PRICE.cast_signed()]) {
        let page = t.call(alice.signed(route)).await?;
        has_members(&rule, page.json(), json!({"sum": sum, "total": 1}))?;
    }
    t.advance(WINDOW_DAYS * DAY).await?;
    for (route, rows) in LISTS {
        let page = t.call(alice.signed(route)).await?;
        let none = json!({rows: [], "total": 0, "sum": 0, "returned": 0, "oldest_seq": 0});
        has_members(&rule.case("every row has left").on(&page), page.json(), none)?;
    }
    has(&rule, &alice, FUNDS - 1 - PRICE).await
}
