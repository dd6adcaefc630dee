//! Numbers, text, `null` and nesting, each on a route that can show them.

use hubcheck_wire::registry::{Bucket, constant};

use crate::checks::prelude::*;

/// The levels that a body may have.
const DEEPEST: usize = constant::JSON_DEPTH as usize;

pub(super) fn checks() -> Vec<Check> {
    [
        Check::new("transport/json/empty-poll-is-an-object", empty_poll).proves(&["JSON-07.a"]),
        Check::new("transport/json/negative-is-not-unsigned", negative).proves(&["JSON-10"]),
        Check::new("transport/json/integers-are-literals", integers).proves(&["JSON-09"]),
        Check::new("transport/json/prev-seq-has-64-bits", prev_seq).proves(&["JSON-09"]),
        Check::new("transport/json/null-is-absent", nulls).proves(&["JSON-08"]),
        Check::new("transport/json/surroundings-are-ignored", surroundings)
            .proves(&["JSON-16", "JSON-06.b"]),
        Check::new("transport/json/nul-is-refused", nul).proves(&["JSON-14.a", "JSON-14.b"]),
        Check::new("transport/json/text-is-utf-8", encoding).proves(&["JSON-11"]),
        Check::new("transport/json/nesting-stops-at-64", nesting)
            .proves(&["JSON-12"])
            .costs(Bucket::Register, 2),
        Check::new("transport/json/card-is-free-form-but-clean", free_form)
            .proves(&["JSON-13"])
            .costs(Bucket::Register, 4),
    ]
    .map(|check| check.agents(1))
    .into()
}

async fn empty_poll(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("JSON-07.a"));
    let reply = rule.accepts(alice.signed(Route::RelayPoll)).await?;
    rule.equal("messages", &reply["messages"], json!([]))
}

async fn negative(t: Trial) -> Step {
    let alice = t.agent().await?;
    for member in ["limit", "after_id"] {
        let rule = t.rule("JSON-10").case(member);
        rule.refuses(alice.poll(json!({member: -1})), Reason::BadRequest).await?;
        t.call(alice.poll(json!({member: 1}))).await?;
    }
    Ok(())
}

async fn integers(t: Trial) -> Step {
    let alice = t.agent().await?;
    let largest = i64::MAX.unsigned_abs();
    for member in ["limit", "after_id"] {
        let poll =
            |number| alice.signed(Route::RelayPoll).json_text(format!("{{\"{member}\":{number}}}"));
        let rule = |number| t.rule("JSON-09").case(format!("{member} {number}"));
        let (most, too_much) = (largest.to_string(), (largest + 1).to_string());
        rule(most.as_str()).accepts(poll(most.as_str())).await?;
        for number in ["1.0", "1e2", "01", &too_much] {
            rule(number).refuses(poll(number), Reason::BadRequest).await?;
        }
    }
    Ok(())
}

/// Publishing the stored set again changes nothing, whatever `prev_seq` is (KEYS-09).
async fn prev_seq(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("JSON-09"));
    let keys = alice.signed_keys(alice.key_set());
    let after = |seq: u128| {
        alice
            .signed(Route::PublishKeys)
            .json_text(format!(r#"{{"keys":"{keys}","prev_seq":{seq}}}"#))
    };
    let largest = u128::from(u64::MAX);
    rule.accepts(after(largest)).await?;
    rule.refuses(after(largest + 1), Reason::BadRequest).await.map(drop)
}

async fn nulls(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("JSON-08"));
    rule.accepts(alice.poll(json!({"limit": null, "after_id": null}))).await?;
    rule.accepts(alice.ack(json!([{"id": 1, "handle": null, "dack": null}]))).await?;
    rule.case("no items").refuses(alice.ack(json!(null)), Reason::BadAckItem).await?;
    rule.case("an empty item").refuses(alice.ack(json!([null])), Reason::BadAckItem).await.map(drop)
}

async fn surroundings(t: Trial) -> Step {
    let alice = t.agent().await?;
    let poll = || alice.poll(json!({}));
    for (rule, case, request) in [
        ("JSON-16", "no Content-Type", poll().without_header("content-type")),
        ("JSON-16", "another Content-Type", poll().header("content-type", "text/plain")),
        ("JSON-16", "an unknown parameter", poll().query("zz=1")),
        ("JSON-16", "an unknown header", poll().header("x-anet-zz", 1)),
        ("JSON-06.b", "white space around the value", poll().body(" \t\r\n{}\r\n\t ")),
    ] {
        t.rule(rule).case(case).accepts(request).await?;
    }
    Ok(())
}

async fn nul(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("JSON-14.a"));
    let in_value = json!({"summary": "a\0b"});
    for (case, body) in [("in a value", &in_value), ("in a name", &json!({"summary\0": "ab"}))] {
        let request = alice.signed(Route::Profile).json(body.clone());
        rule.case(case).refuses(request, Reason::BadRequest).await?;
    }
    // A backslash and then `u0000` is ordinary text.
    let lookalike = alice.signed(Route::Profile).json(json!({"summary": r"a\u0000b"}));
    rule.case("an escaped backslash").accepts(lookalike).await?;

    let unsigned = Request::to(Route::Profile).json(in_value);
    t.rule("JSON-14.b").refuses(unsigned, Reason::Unauthorized).await.map(drop)
}

async fn encoding(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("JSON-11"));
    let summary = |text: &[u8]| {
        alice.signed(Route::Profile).json_text([br#"{"summary":""#, text, br#""}"#].concat())
    };
    t.call(summary("é".as_bytes())).await?;
    rule.case("Latin-1").refuses(summary(b"\xe9"), Reason::BadRequest).await?;
    rule.case("a raw surrogate").refuses(summary(b"\xed\xa0\x80"), Reason::BadRequest).await?;
    rule.case("an escaped surrogate").accepts(summary(br"\ud800")).await.map(drop)
}

async fn nesting(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("JSON-12"));
    let reaching = |level: usize| {
        let arrays = level - ["the body", "the card"].len();
        with_card(&alice, format!(r#"{{"a":{}{}}}"#, "[".repeat(arrays), "]".repeat(arrays)))
    };
    rule.accepts(reaching(DEEPEST)).await?;
    rule.refuses(reaching(DEEPEST + 1), Reason::BadRequest).await.map(drop)
}

async fn free_form(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("JSON-13"));
    rule.accepts(with_card(&alice, r#"{"Zz":{"a":1,"A":2,"invite":null}}"#)).await?;
    for (case, card) in [
        ("a repeated name", &br#"{"Zz":{"a":1,"a":2}}"#[..]),
        ("U+0000", br#"{"Zz":{"a\u0000":1}}"#),
        ("invalid UTF-8", b"{\"Zz\":\"\xff\"}"),
    ] {
        rule.case(case).refuses(with_card(&alice, card), Reason::BadRequest).await?;
    }
    Ok(())
}

/// A `check_only` registration, which decodes `card` and neither examines nor stores it (REG-26).
fn with_card(agent: &Agent, card: impl AsRef<[u8]>) -> Request {
    let request = agent.registration(json!({"check_only": true}));
    let members = request.body.strip_prefix(b"{").unwrap_or_default();
    let body = [br#"{"a2a_card":"#, card.as_ref(), b",", members].concat();
    request.body(body)
}
