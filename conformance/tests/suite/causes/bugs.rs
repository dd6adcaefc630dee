//! Small, unrelated bugs of the kinds that a new hub has.

use http::{HeaderValue, StatusCode};
use hubcheck_wire::header;
use hubcheck_wire::registry::{Reason, Route};
use serde_json::{Value, json};

use super::front::Place::{Refusal, Refusals, Successes};
use super::front::{Answer, Bug, Place};

/// The bugs on which the grouping into causes was worked out.
pub static STUDIED: &[Bug] = &[
    bug("padded-rid", &["POST /relay/send", "pads", "rid"], Successes(&[Route::RelaySend]), |it| {
        it.edit("rid", padded)
    }),
    bug("no-more", &["POST /relay/poll", "omits `more`"], Successes(&[Route::RelayPoll]), |it| {
        it.remove("", "more")
    }),
    bug(
        "acked-as-text",
        &["POST /relay/ack", "`acked` as a string"],
        Successes(&[Route::RelayAck]),
        |it| it.edit("acked", as_text),
    ),
    bug("standard-base64-kel", &["/kel", "`kel`"], Successes(&[Route::AgentKel]), |it| {
        it.edit("kel", in_standard_base64)
    }),
    bug("credits-as-text", &["/balance", "credits"], Successes(&[Route::Balance]), |it| {
        it.edit("credits", as_text)
    }),
    bug("no-online-nodes", &["GET /stats", "online_nodes"], Successes(&[Route::Stats]), |it| {
        it.remove("", "online_nodes")
    }),
    bug("no-review-count", &["GET /graph", "reviewCount"], Successes(&[Route::Graph]), |it| {
        it.remove("nodes/*", "reviewCount")
    }),
    bug(
        "no-keys-status",
        &["POST /register", "keys_status"],
        Successes(&[Route::Register]),
        |it| it.remove("", "keys_status"),
    ),
    bug("null-for-no-agents", &["GET /agents", "`agents`"], Successes(&[Route::Agents]), |it| {
        it.edit("agents", null_if_empty)
    }),
    bug(
        "accepted-in-seconds",
        &["/relay/poll", "accepted_at"],
        Successes(&[Route::RelayPoll]),
        |it| it.edit("messages/*/accepted_at", in_seconds),
    ),
    bug(
        "never-a-duplicate",
        &["POST /relay/send", "queued"],
        Successes(&[Route::RelaySend]),
        |it| it.edit("status", |_| json!("queued")),
    ),
    bug("never-unchanged", &["kel:push", "unchanged"], Successes(&[Route::KelPush]), |it| {
        it.edit("unchanged", |_| json!(false))
    }),
    bug(
        "total-off-by-one",
        &["/mailbox/revoke", "total"],
        Successes(&[Route::MailboxRevoke]),
        |it| it.edit("total", plus_one),
    ),
    bug("review-created", &["POST /reviews", "201"], Successes(&[Route::Reviews]), |it| {
        it.head.status = StatusCode::CREATED
    }),
    bug("profile-crashes", &["POST /profile", "500"], Successes(&[Route::Profile]), |it| {
        it.refuse(Reason::Internal)
    }),
    bug("fork-as-400", &["400", "kel_fork"], Refusal(Reason::KelFork), |it| {
        it.head.status = StatusCode::BAD_REQUEST
    }),
    bug(
        "recipient-not-found",
        &["not_found", "recipient_unknown"],
        Refusal(Reason::RecipientUnknown),
        |it| it.refuse(Reason::NotFound),
    ),
    bug("no-retry-after", &["Retry-After"], Refusals, |it| it.drop_header("retry-after")),
    bug("no-floor-header", &["X-ANet-TS-Floor"], Refusal(Reason::TsStale), |it| {
        it.drop_header(header::TS_FLOOR)
    }),
    bug("refusals-without-wire", &["X-ANet-Wire"], Refusals, |it| it.drop_header(header::WIRE)),
    bug("refusals-as-text", &["Content-Type"], Refusals, |it| {
        it.head.headers.insert("content-type", HeaderValue::from_static("text/plain"));
    }),
    bug("no-replay-check", &["accepts", "replayed"], Refusal(Reason::Replayed), |it| it.accept()),
    bug("no-expiry-check", &["accepts", "bad_exp"], Refusal(Reason::BadExp), |it| it.accept()),
    bug("second-review", &["accepts", "review_exists"], Refusal(Reason::ReviewExists), |it| {
        it.accept()
    }),
    bug(
        "ack-deletes-nothing",
        &["POST /relay/ack"],
        Successes(&[Route::RelayPoll, Route::RelayAck]),
        keep_mail,
    ),
    bug(
        "redeem-debits-nothing",
        &["POST /x402/redeem"],
        Successes(&[Route::X402Redeem, Route::Balance]),
        keep_credit,
    ),
];

/// Bugs that were written afterwards, to tell how well the grouping carries over.
pub static FRESH: &[Bug] = &[
    bug(
        "padded-enc",
        &["POST /relay/session", "pads", "enc"],
        Successes(&[Route::RelaySession]),
        |it| it.edit("enc", padded),
    ),
    bug(
        "session-ends-in-seconds",
        &["POST /relay/session", "exp"],
        Successes(&[Route::RelaySession]),
        |it| it.edit("exp", in_seconds),
    ),
    bug("ids-as-text", &["POST /relay/poll", "`id`"], Successes(&[Route::RelayPoll]), |it| {
        it.edit("messages/*/id", as_text)
    }),
    bug(
        "state-in-capitals",
        &["POST /relay/status", "state"],
        Successes(&[Route::RelayStatus]),
        |it| it.edit("items/*/state", |state| json!(state.as_str().map(str::to_uppercase))),
    ),
    bug(
        "no-max-bits",
        &["POST /directory:bucket", "max_bits"],
        Successes(&[Route::DirectoryBucket]),
        |it| it.remove("", "max_bits"),
    ),
    bug("ledger-sum-off", &["/ledger", "sum"], Successes(&[Route::Ledger]), |it| {
        it.edit("sum", plus_one)
    }),
    bug("always-registered", &["/kel", "registered"], Successes(&[Route::AgentKel]), |it| {
        it.edit("registered", |_| json!(true))
    }),
    bug("visibility-accepted", &["/visibility", "202"], Successes(&[Route::Visibility]), |it| {
        it.head.status = StatusCode::ACCEPTED
    }),
    bug("witnesses-crash", &["GET /x402/witnesses", "500"], Successes(&[Route::Witnesses]), |it| {
        it.refuse(Reason::Internal)
    }),
    bug("full-mailbox-as-503", &["503", "mailbox_full"], Refusal(Reason::MailboxFull), |it| {
        it.head.status = StatusCode::SERVICE_UNAVAILABLE
    }),
    bug(
        "retired-as-unauthorized",
        &["unauthorized", "key_retired"],
        Refusal(Reason::KeyRetired),
        |it| it.refuse(Reason::Unauthorized),
    ),
    bug("refusals-without-sentence", &["omits", "`error`"], Refusals, |it| it.remove("", "error")),
    bug("no-cors", &["access-control-allow-origin"], Successes(&[Route::Healthz]), |it| {
        it.drop_header("access-control-allow-origin")
    }),
    bug("no-kid-check", &["accepts", "kid_stale"], Refusal(Reason::KidStale), |it| it.accept()),
    bug("summary-not-stored", &["summary"], Successes(&[Route::Agent]), |it| {
        it.remove("agent", "summary")
    }),
];

const fn bug(
    name: &'static str,
    title: &'static [&'static str],
    place: Place,
    alter: fn(&mut Answer),
) -> Bug {
    Bug { name, title, place, alter }
}

fn padded(text: &Value) -> Value {
    let text = text.as_str().unwrap_or_default();
    json!(format!("{text:=<width$}", width = text.len().next_multiple_of(4)))
}

fn in_standard_base64(text: &Value) -> Value {
    json!(text.as_str().unwrap_or_default().replace('-', "+").replace('_', "/"))
}

fn as_text(value: &Value) -> Value {
    json!(value.to_string())
}

fn null_if_empty(list: &Value) -> Value {
    if *list == json!([]) { Value::Null } else { list.clone() }
}

fn in_seconds(milliseconds: &Value) -> Value {
    json!(milliseconds.as_u64().unwrap_or_default() / 1000)
}

fn plus_one(number: &Value) -> Value {
    json!(number.as_u64().unwrap_or_default() + 1)
}

/// The poll after an acknowledgement still shows what the one before it did.
fn keep_mail(answer: &mut Answer) {
    let memory = &mut *answer.memory;
    if answer.route == Some(Route::RelayAck) {
        memory["has_acked"] = json!(answer.body["acked"] != 0);
        return;
    }
    let shown = std::mem::replace(&mut memory["messages"], answer.body["messages"].clone());
    if let (Value::Array(mut kept), Value::Array(new)) = (shown, &mut answer.body["messages"])
        && memory["has_acked"].take() == true
    {
        kept.retain(|old| new.iter().all(|it| it["id"] != old["id"]));
        new.splice(0..0, kept);
    }
}

/// A balance still holds what was redeemed.
fn keep_credit(answer: &mut Answer) {
    let redeemed = answer.memory["redeemed"].as_i64().unwrap_or_default();
    if let Some(amount) = answer.body["amount"].as_i64() {
        answer.memory["redeemed"] = json!(redeemed + amount);
    } else if let Some(credits) = answer.body["credits"].as_i64() {
        answer.body["credits"] = json!(credits + redeemed);
    }
}
