//! What an account may read about itself (LEDG-01 to LEDG-07).

use bytes::Bytes;
use http::Response;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::journal::{Journal, Row, WINDOW_DAYS};
use crate::Hub;
use crate::auth::authenticate;
use crate::exchange::{Answer, Call, json_reply};
use crate::state::Aid;

/// LEDG-05.
const DEFAULT_PAGE: usize = 100;
const LONGEST_PAGE: usize = 500;

/// `GET /agents/{aid}/balance`.
pub(crate) async fn balance(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let state = signed.lock(hub)?;
    let credits = state.money.ledger.balance(&signed.aid);
    let mut answer = json!({"aid": signed.aid, "credits": credits});
    if let Some(agent) = state.agents.get(&signed.aid) {
        agent.report_trial(&mut answer);
    }
    Ok(json_reply(&answer))
}

/// `GET /agents/{aid}/ledger`: the newest page, oldest first.
pub(crate) async fn ledger(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let state = signed.lock(hub)?;
    let journal = &state.money.ledger.entries;
    let mut entries = newest(journal, &signed.aid, call, |row| {
        let delta = number(row.amount);
        json!({"seq": row.seq, "delta": delta, "reason": row.detail, "at": stamp(row.at)})
    });
    entries.reverse();
    let mut answer = summary(journal, &signed.aid, entries.len());
    drop(state);
    answer["aid"] = json!(signed.aid);
    Ok(page(answer, "entries", entries))
}

/// `GET /agents/{aid}/redemptions`: the newest page, newest first.
pub(crate) async fn redemptions(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let state = signed.lock(hub)?;
    let journal = &state.money.redemptions.recent;
    let records = newest(journal, &signed.aid, call, |row| row.detail.clone());
    let answer = summary(journal, &signed.aid, records.len());
    drop(state);
    let records = records.iter().map(|record| record.to_json()).collect();
    Ok(page(answer, "redemptions", records))
}

/// UTC with exactly nine fraction digits.
pub(super) fn stamp(ms: u64) -> String {
    let time = i64::try_from(ms).ok();
    let time = time.and_then(|ms| Timestamp::from_millisecond(ms).ok());
    format!("{:.9}", time.unwrap_or(Timestamp::MAX))
}

fn newest<T, U>(
    journal: &Journal<T>,
    aid: &Aid,
    call: &Call<'_>,
    show: impl Fn(&Row<T>) -> U,
) -> Vec<U> {
    let limit = call.parameter("limit");
    let limit = limit.and_then(|limit| limit.parse().ok());
    let limit = limit.filter(|limit| (1..=LONGEST_PAGE).contains(limit));
    let rows = journal.rows(aid).rev();
    rows.take(limit.unwrap_or(DEFAULT_PAGE)).map(show).collect()
}

fn summary<T>(journal: &Journal<T>, aid: &Aid, returned: usize) -> Value {
    let tally = journal.tally(aid);
    let mut summary = json!({
        "total": tally.total,
        "sum": number(tally.sum),
        "returned": returned,
        "window_days": WINDOW_DAYS,
        "oldest_seq": journal.rows(aid).next().map_or(0, |row| row.seq),
    });
    if tally.total > returned {
        summary["truncated"] = true.into();
        summary["note"] = "Older rows are left out; total and sum cover the whole window.".into();
    }
    summary
}

fn page(mut summary: Value, member: &str, rows: Vec<Value>) -> Response<Bytes> {
    summary[member] = rows.into();
    json_reply(&summary)
}

/// Consecutive rows add up to the difference of two balances, which fits.
fn number(amount: i128) -> i64 {
    i64::try_from(amount).unwrap_or(if amount < 0 { i64::MIN } else { i64::MAX })
}
