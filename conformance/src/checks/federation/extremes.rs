//! Answers of a peer at the edges of what JSON, numbers and headers can hold.

use hubcheck_wire::header;

use super::steps::*;
use crate::checks::prelude::*;

const DEPTH: usize = 10_000;
const LONG: usize = 200;
const HUGE: [&str; 4] =
    ["9223372036854775807", "18446744073709551615", "99999999999999999999", "-1"];

pub(super) fn checks() -> Vec<Check> {
    let calls = [
        ("a-forward", Route::FedForward, Route::RelaySend),
        ("a-lookup", Route::FedBucket, Route::RelaySend),
        ("a-bucket-query", Route::FedBucket, Route::DirectoryBucket),
        ("a-status-query", Route::FedStatus, Route::RelayStatus),
    ];
    let check = |(name, call, cause)| {
        Check::new(format!("federation/extremes/answers-to-{name}"), move |t| {
            survives(t, call, cause)
        })
        .proves(&["FWD-27.c"])
        .peers(1)
    };
    calls.map(check).into()
}

/// What no route can use.
fn garbage() -> Vec<PeerAnswer> {
    let bodies = ["", "null", "[]", "0", r#""\ud800""#].map(|it| it.as_bytes().to_vec());
    let bodies = bodies.into_iter().chain([vec![0xff; LONG], vec![b'['; DEPTH]]);
    let mut answers: Vec<_> = bodies.map(|body| PeerAnswer::raw(200, body)).collect();
    answers.extend([204, 400, 401, 429, 507, 599].map(|status| PeerAnswer::raw(status, "")));
    let wordy = json!({"reason": "€".repeat(LONG), "error": "€".repeat(LONG)});
    answers.push(PeerAnswer::raw(400, wordy.to_string()));
    answers.push(PeerAnswer::raw(400, r#"{"reason":7,"error":[]}"#));
    // No refusal that is passed on, since its wait may be passed on as it is (FWD-28).
    for number in HUGE {
        answers.extend([
            PeerAnswer::refusal(Reason::SourceRate).header("retry-after", number),
            PeerAnswer::refusal(Reason::Internal).header("retry-after", number),
            PeerAnswer::refusal(Reason::TsStale).header(header::TS_FLOOR, number),
        ]);
    }
    answers
}

/// Answers to `call` that have the right members, with the wrong values. `agent` is the recipient.
fn oddities(t: &Trial, call: Route, agent: &Agent) -> Vec<PeerAnswer> {
    let texts = [0, 1, 15, 17, 33, 81].map(|bytes| json!(random_text(t, bytes)));
    let numbers = [json!(-1), json!(65), json!(257), json!(u64::MAX)];
    let values = texts.into_iter().chain(numbers).chain([json!(null), json!("€".repeat(LONG))]);
    let entry = Listing::of(t, agent).to_json();
    let bodies = |value: Value| match call {
        Route::FedForward => {
            ["rid", "status"].map(|it| with_member(queued(t), it, value.clone())).into()
        }
        Route::FedStatus => {
            vec![json!({"items": [{"state": "done", "dack": value}]}), json!({"items": value})]
        }
        _ => vec![
            bucket_page([with_member(entry.clone(), "h", value.clone())]),
            bucket_page([with_member(entry.clone(), "box", value.clone())]),
            with_member(bucket_page([]), "next", value.clone()),
            with_member(bucket_page([]), "max_bits", value.clone()),
            json!({"reason": Reason::BucketTooNarrow.code(), "error": "Ask for less.", "max_bits": value}),
        ],
    };
    let answer = |body: Value| {
        let status = if body.get("reason").is_some() { 400 } else { 200 };
        PeerAnswer::ok(body).status(status)
    };
    values.flat_map(bodies).map(answer).collect()
}

/// Gives the hub each answer to its `call` in turn, which a client's request to `cause` brings on.
async fn survives(t: Trial, call: Route, cause: Route) -> Step {
    let (peer, rule) = (t.peer()?, t.rule("FWD-27.c"));
    let (bob, alice) = (t.agent_at(peer), Sender::new(&t).await?);
    let answers = garbage().into_iter().chain(oddities(&t, call, &bob));
    for (number, answer) in answers.enumerate() {
        peer.always(call, answer);
        let request = match (call, cause) {
            (Route::FedForward, _) => alice.write_to(&bob),
            (_, Route::RelaySend) => alice.session.write_to(&bob),
            (_, Route::RelayStatus) => {
                status_query(json!([with_member(idle_query(&t), "via_hub", peer.aid())]))
            }
            _ => whole_directory(cause),
        };
        let rule = rule.case(format!("answer {number}"));
        let reply = t.send_rationed(request.once(), true).await?;
        let is_listed = reply.reason().is_some_and(|it| it != Reason::Internal && reply.is(it));
        rule.holds(reply.status() < 500 || is_listed, "no server error", reply.summary())?;
    }
    rule.case("afterwards").accepts(alice.session.write_to(&alice.agent)).await.map(drop)
}
