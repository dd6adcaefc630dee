use hubcheck_client::Request;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::keyset::{EncKey, KeySet, Mailbox};
use hubcheck_wire::notice::Notice;
use hubcheck_wire::registry::Route;
use hubcheck_wire::{b64, card};
use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::Rule;

type Headers<'a> = &'a [(&'a str, &'a str)];

const NONE: [&str; 0] = [];
const USUAL: Headers = &[(header::WIRE, "3"), ("content-type", "application/json")];

fn reply(request: Request, status: u16, headers: Headers, body: &Value) -> Reply {
    let start = http::Response::builder().status(status);
    let headed = headers.iter().fold(start, |so_far, (name, value)| so_far.header(*name, *value));
    Reply::new(request, headed.body(body.to_string().into()).unwrap())
}

/// Most bodies here hold only the members that their test is about.
fn broken(reply: &Reply) -> Vec<&'static str> {
    let mut rules = all_broken(reply);
    rules.retain(|rule| !rule.starts_with("SCHEMA"));
    rules
}

fn all_broken(reply: &Reply) -> Vec<&'static str> {
    let rulings = judge(reply, Some(&hub().kel()), &Contract::default());
    assert!(rulings.iter().all(|ruling| Rule::find(ruling.rule).is_some()));
    rulings.iter().filter(|ruling| ruling.fault.is_some()).map(|ruling| ruling.rule).collect()
}

fn broken_by(route: Route, status: u16, further: Headers, body: Value) -> Vec<&'static str> {
    let request = Request::about(route, "a").header(header::AID, agent(1).aid());
    broken(&reply(request, status, &[USUAL, further].concat(), &body))
}

fn hub() -> Identity {
    Identity::hub([0; 32], 1)
}

fn agent(seed: u8) -> Identity {
    let mut identity = Identity::agent([seed; 32], 1);
    identity.rotate(Some(hub().aid()), 2);
    identity
}

#[test]
fn any_sentence_and_unknown_members_pass() {
    let body = json!({"reason": "not_found", "error": "?", "trace": [1]});
    assert_eq!(broken_by(Route::RelayPoll, 404, &[], body), NONE);
}

#[rstest]
#[case::not_an_object(400, json!("bad_request"))]
#[case::no_reason(400, json!({"error": "x"}))]
#[case::unknown_code(400, json!({"reason": "oops", "error": "x"}))]
#[case::retired_code(401, json!({"reason": "bad_signature", "error": "x"}))]
#[case::another_status(403, json!({"reason": "unauthorized", "error": "x"}))]
#[case::empty_sentence(400, json!({"reason": "bad_request", "error": ""}))]
#[case::extra_missing(409, json!({"reason": "keys_rollback", "error": "x"}))]
#[case::extra_as_text(409, json!({"reason": "keys_rollback", "error": "x", "stored_seq": "1"}))]
#[case::short_seed(403, json!({"reason": "pow_required", "error": "x",
    "challenge": {"seed": "AA", "bits": 22, "not_after": 1}}))]
fn a_faulty_error_body_is_found(#[case] status: u16, #[case] body: Value) {
    assert_eq!(broken_by(Route::Register, status, &[], body), ["ERR-01"]);
}

#[rstest]
#[case(Route::X402Verify, 400, json!({"invalidReason": "malformed_payment"}), &[])]
#[case(Route::X402Settle, 400, json!({"errorReason": "malformed_payment"}), &[])]
#[case(Route::X402Settle, 426, json!({"error": "x"}), &["ERR-01"])]
#[case(Route::Visibility, 404, json!({"error": "x"}), &["ERR-08"])]
#[case(Route::Visibility, 401, json!({"error": "x"}), &["ERR-01"])]
#[case(Route::Visibility, 404, json!({"reason": "bad_request", "error": "x"}), &["ERR-01"])]
fn only_some_refusals_may_lack_a_reason(
    #[case] route: Route,
    #[case] status: u16,
    #[case] body: Value,
    #[case] rules: &[&str],
) {
    assert_eq!(broken_by(route, status, &[], body), rules);
}

#[rstest]
#[case(429, "rate_limited", &[("retry-after", "86400")], &[])]
#[case(429, "rate_limited", &[], &["ERR-04"])]
#[case(429, "rate_limited", &[("retry-after", "1.5")], &["ERR-04"])]
#[case(429, "rate_limited", &[("retry-after", "0")], &["ERR-05"])]
#[case(404, "not_found", &[("retry-after", "1")], &["ERR-05"])]
#[case(404, "not_found", &[(header::WIRE, "3")], &["WIRE-01"])]
#[case(401, "ts_stale", &[(header::TS_FLOOR, "7")], &[])]
#[case(401, "ts_stale", &[(header::TS_FLOOR, "8")], &["AUTH-20.a"])]
#[case(401, "ts_stale", &[], &["AUTH-20.a"])]
#[case(401, "replayed", &[(header::TS_FLOOR, "7")], &["AUTH-20.b"])]
fn headers_fit_the_reason(
    #[case] status: u16,
    #[case] reason: &str,
    #[case] headers: Headers<'_>,
    #[case] rules: &[&str],
) {
    let body = json!({"reason": reason, "error": "x", "floor": 7});
    assert_eq!(broken_by(Route::RelayPoll, status, headers, body), rules);
}

#[rstest]
#[case(Method::HEAD, 200, &[])]
#[case(Method::HEAD, 404, &[])]
#[case(Method::GET, 304, &[])]
#[case(Method::GET, 200, &["JSON-24.a"])]
#[case(Method::GET, 404, &["ERR-02", "ERR-01"])]
fn a_body_is_judged_where_there_is_one(
    #[case] method: Method,
    #[case] status: u16,
    #[case] rules: &[&str],
) {
    let bare = reply(Request::new(method, "/stats"), status, &[(header::WIRE, "3")], &Value::Null);
    assert_eq!(broken(&bare), rules);
}

#[rstest]
#[case("/agents/%zz/kel", 400, true)]
#[case("/agents/%00/kel", 400, true)]
#[case("/agents/%41/kel", 400, false)]
#[case("/healthz?x=%00", 400, false)]
#[case("/healthz", 404, false)]
fn a_proxy_answers_only_so(#[case] target: &str, #[case] status: u16, #[case] proxied: bool) {
    let answer = |headers| reply(Request::new(Method::GET, target), status, headers, &Value::Null);
    assert_eq!(is_from_proxy(&answer(&[])), proxied);
    assert!(!is_from_proxy(&answer(USUAL)));
}

#[rstest]
fn a_bare_413_is_excused_only_for_a_large_body(#[values(0, 2_000, 70_000, 2 << 20)] size: usize) {
    let bare = reply(Request::to(Route::RelaySend).body(vec![0; size]), 413, &[], &Value::Null);
    assert_eq!(is_from_proxy(&bare), size >= 70_000);
    assert!(broken(&bare).contains(&"WIRE-01"));
}

#[rstest]
#[case::genuine(1, 1, &[])]
#[case::anothers_history(2, 1, &["KEL-01"])]
#[case::anothers_signature(1, 2, &["KEYS-02.a"])]
fn published_keys_are_verified(#[case] history: u8, #[case] signer: u8, #[case] rules: &[&str]) {
    let set = KeySet {
        aid: agent(1).aid().to_owned(),
        seq: 1,
        keys: vec![EncKey::x25519([9; 32], 1, 2)],
        issued_at: 1,
        mailbox: Mailbox { epoch: 1, public: hub().key().public() },
    };
    let entry = json!({
        "aid": set.aid,
        "kel": b64::encode(agent(history).kel_bytes()),
        "keys": b64::encode(set.sign(&agent(signer)).encode()),
    });
    assert_eq!(broken_by(Route::Agents, 200, &[], json!({"agents": [entry]})), rules);
    assert_eq!(broken_by(Route::AgentKeys, 200, &[], entry), rules);
}

#[rstest]
#[case::genuine(hub(), 1, &[])]
#[case::about_another(hub(), 2, &["KSN-01"])]
#[case::by_another(Identity::hub([9; 32], 1), 1, &["KSN-01"])]
fn a_notice_is_verified(#[case] issuer: Identity, #[case] about: u8, #[case] rules: &[&str]) {
    let notice = b64::encode(Notice::issue(&issuer, &agent(about).kel(), 3).encode());
    let kel = b64::encode(agent(1).kel_bytes());
    let entry = json!({"aid": agent(1).aid(), "kel": kel, "key_state_notice": notice});
    assert_eq!(broken_by(Route::Agent, 200, &[], json!({"agent": entry})), rules);
    assert_eq!(broken_by(Route::RelayPoll, 200, &[], entry), rules);
}

#[rstest]
#[case::genuine(1, "name", &[])]
#[case::by_another(2, "name", &["CARD-11"])]
#[case::altered(1, "another name", &["CARD-11"])]
fn a_listed_card_is_verified(#[case] signer: u8, #[case] name: &str, #[case] rules: &[&str]) {
    let url = "https://hub.example";
    let mut card = card::minimal(agent(1).aid(), url, 1, 1);
    card["name"] = json!("name");
    let mut card = card::sign(card, &agent(signer), url);
    card["name"] = json!(name);
    let entry = json!({"kel": b64::encode(agent(1).kel_bytes()), "card": card});
    let listing = json!({"agents": [entry]});
    assert_eq!(broken_by(Route::A2aAgents, 200, &[], listing), rules);
}

#[rstest]
#[case::further_member(Route::RelayAck, 200, json!({"acked": 1, "stored": 0, "x": 1}), &[])]
#[case::missing(Route::RelayAck, 200, json!({"acked": 1}), &["SCHEMA-01.a"])]
#[case::negative(Route::RelayAck, 200, json!({"acked": -1, "stored": 0}), &["SCHEMA-01.a"])]
#[case::nested(Route::RelayStatus, 200, json!({"items": [{"state": "x"}]}), &["SCHEMA-01.a"])]
#[case::short(Route::RelayStatus, 200, json!({"items": [{"state": "done", "dack": "AA"}]}),
    &["SCHEMA-01.a"])]
#[case::null_for_absent(Route::RelayStatus, 200,
    json!({"items": [{"state": "done", "dack": null}]}), &["SCHEMA-01.b"])]
#[case::known_from_code(Route::Balance, 200, json!({"credits": "1"}), &["SCHEMA-01.b"])]
#[case::documented_inside(Route::Agents, 200, json!({"agents": [{}]}), &["SCHEMA-01.a"])]
#[case::second_form(Route::Register, 200, json!({"status": "open"}), &[])]
#[case::neither_form(Route::Register, 200, json!({"status": "registered"}), &["SCHEMA-01.a"])]
#[case::x402_refusal(Route::X402Verify, 400, json!({"isValid": true, "invalidReason": "x"}),
    &["SCHEMA-01.a"])]
fn an_answer_is_held_to_its_schema(
    #[case] route: Route,
    #[case] status: u16,
    #[case] body: Value,
    #[case] rules: &[&str],
) {
    let answer = reply(Request::about(route, "a"), status, USUAL, &body);
    assert_eq!(all_broken(&answer), rules);
}
