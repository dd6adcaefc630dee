//! What an account may read about itself (LEDG-01 to LEDG-07).

use std::collections::BTreeMap;

use hubcheck_wire::registry::constant::LEDGER_WINDOW_DAYS;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::Hub;
use crate::auth::authenticate;
use crate::exchange::{Answer, Call, json_reply};
use crate::state::money::Redemption;

/// LEDG-05.
const DEFAULT_PAGE: usize = 100;
const LONGEST_PAGE: usize = 500;

/// `GET /agents/{aid}/balance`.
pub(crate) async fn balance(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let mut state = signed.lock(hub)?;
    let mut answer = json!({"aid": signed.aid, "credits": state.money.ledger.balance(&signed.aid)});
    state.signer(&signed.aid)?.report_trial(&mut answer);
    Ok(json_reply(&answer))
}

/// `GET /agents/{aid}/ledger`: the newest page, oldest first.
pub(crate) async fn ledger(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let state = signed.lock(hub)?;
    let entries = state.money.ledger.entries.of(&signed.aid);
    let (mut answer, returned) = summary(call, entries, |entry| entry.delta);
    let page = entries.iter().skip(entries.len() - returned).map(|(seq, it)| {
        json!({"seq": seq, "delta": number(it.delta), "reason": it.reason, "at": stamp(it.at)})
    });
    answer["aid"] = json!(signed.aid);
    answer["entries"] = page.collect();
    Ok(json_reply(&answer))
}

/// `GET /agents/{aid}/redemptions`: the newest page, newest first.
pub(crate) async fn redemptions(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let state = signed.lock(hub)?;
    let records = state.money.recent_redemptions.of(&signed.aid);
    let (mut answer, returned) = summary(call, records, |record| record.amount.into());
    answer["redemptions"] = records.values().rev().take(returned).map(|it| shown(it)).collect();
    Ok(json_reply(&answer))
}

pub(super) fn shown(Redemption { seq, auth_id, aid, amount, reference, at }: &Redemption) -> Value {
    json!({
        "seq": seq, "auth_id": auth_id, "aid": aid, "amount": amount, "reference": reference,
        "at": stamp(*at),
    })
}

/// The members that describe all the `rows` still served, and how many of them the page holds.
fn summary<T>(call: &Call<'_>, rows: &BTreeMap<u64, T>, amount: fn(&T) -> i128) -> (Value, usize) {
    let limit = call.parameter("limit").and_then(|limit| limit.parse().ok());
    let limit = limit.filter(|limit| (1..=LONGEST_PAGE).contains(limit)).unwrap_or(DEFAULT_PAGE);
    let returned = rows.len().min(limit);
    let mut summary = json!({
        "total": rows.len(),
        "sum": number(rows.values().map(amount).sum()),
        "returned": returned,
        "window_days": LEDGER_WINDOW_DAYS,
        "oldest_seq": rows.keys().next().unwrap_or(&0),
    });
    if rows.len() > returned {
        summary["truncated"] = true.into();
        summary["note"] = "Older rows are left out; total and sum cover the whole window.".into();
    }
    (summary, returned)
}

/// UTC with exactly nine fraction digits.
fn stamp(ms: u64) -> String {
    let time = i64::try_from(ms).ok().and_then(|ms| Timestamp::from_millisecond(ms).ok());
    format!("{:.9}", time.unwrap_or(Timestamp::MAX))
}

/// Consecutive rows add up to the difference of two balances, which fits.
fn number(amount: i128) -> i64 {
    i64::try_from(amount).unwrap_or(if amount < 0 { i64::MIN } else { i64::MAX })
}
