//! Correctly signed cards that are just outside a bound, and those just inside.

use hubcheck_wire::card::IDENTITY_EXTENSION;
use hubcheck_wire::registry::constant;
use hubcheck_wire::time::{CLOCK_SKEW, DAY};
use serde_json::Value;

use super::steps::*;
use crate::checks::prelude::*;

const LARGEST_CARD: usize = constant::CARD_BYTES as usize;
const LONGEST_NAME: usize = 128;
const LONGEST_DESCRIPTION: usize = 4_096;
const LONGEST_SKILL_ID: usize = 256;
const MOST_SKILLS: usize = 256;
const MOST_TAGS: usize = 16;
const EXTENSIONS: &str = "/capabilities/extensions";
const PARAMS: &str = "/capabilities/extensions/0/params";
const INTERFACE: &str = "/supportedInterfaces/0";
const SKILL: &str = "/skills/0";

/// A member of a valid card that is set before signing, or removed if the value is null.
struct Edit {
    object: &'static str,
    member: &'static str,
    value: Value,
    status: &'static str,
}

/// At most eight, which keeps a check within half of the `/register` bucket.
type Edits = fn() -> Vec<Edit>;

pub(super) fn checks() -> Vec<Check> {
    let tables: [(&str, &str, Edits); 10] = [
        ("needs-its-texts", "CARD-06", texts),
        ("needs-its-lists", "CARD-06", collections),
        ("needs-whole-interfaces", "CARD-06", interfaces),
        ("needs-whole-skills", "CARD-06", skills),
        ("has-bounds", "CARD-06", bounds),
        ("needs-its-parameters", "CARD-07", parameters),
        ("writes-numbers-as-decimal-text", "CARD-07", numbers),
        ("may-name-any-interface", "CARD-08.b", other_interfaces),
        ("has-short-skill-ids", "CARD-12", skill_ids),
        ("has-distinct-names", "CARD-04", names),
    ];
    let tabled = tables.map(|(claim, rule, edits)| {
        let registrations = edits().len() + 1;
        let story = move |t, alice| edited(t, alice, rule, edits);
        advertising(format!("directory/card/{claim}"), registrations, story).proves(&[rule])
    });
    let others = [
        advertising("directory/card/is-a-small-object", 5, size)
            .proves(&["CARD-03.a", "CARD-03.b"]),
        advertising("directory/card/is-i-json", 4, interoperable).proves(&["CARD-04"]),
        advertising("directory/card/has-one-identity", 2, one_identity).proves(&["CARD-07"]),
        advertising("directory/card/is-valid-within-five-minutes", 3, not_before)
            .proves(&["CARD-09"])
            .frozen_clock(),
    ];
    tabled.into_iter().chain(others).collect()
}

fn bad(object: &'static str, member: &'static str, value: Value) -> Edit {
    Edit { object, member, value, status: "invalid" }
}

fn good(object: &'static str, member: &'static str, value: Value) -> Edit {
    Edit { status: "ok", ..bad(object, member, value) }
}

/// Each member removed, and each with this empty value.
fn required(object: &'static str, members: &[&'static str], empty: Value) -> Vec<Edit> {
    let both = |member| [bad(object, member, Value::Null), bad(object, member, empty.clone())];
    members.iter().copied().flat_map(both).collect()
}

/// Two bytes to a letter, since the bounds are on bytes.
fn text_of(bytes: usize) -> Value {
    json!("é".repeat(bytes / 2) + &"a".repeat(bytes % 2))
}

fn texts() -> Vec<Edit> {
    let mut edits = required("", &["name", "description", "version"], json!(""));
    edits.extend([bad("", "capabilities", Value::Null), bad("", "name", json!(1))]);
    edits
}

fn collections() -> Vec<Edit> {
    let members = ["supportedInterfaces", "defaultInputModes", "defaultOutputModes", "skills"];
    required("", &members, json!([]))
}

fn interfaces() -> Vec<Edit> {
    required(INTERFACE, &["url", "protocolBinding", "protocolVersion"], json!(""))
}

fn skills() -> Vec<Edit> {
    let mut edits = required(SKILL, &["id", "name", "description"], json!(""));
    let twins = json!([skill("echo", &["one"]), skill("echo", &["two"])]);
    edits.extend([bad(SKILL, "tags", json!([])), bad("", "skills", twins)]);
    edits
}

fn edge(
    object: &'static str,
    member: &'static str,
    most: usize,
    of: fn(usize) -> Value,
) -> [Edit; 2] {
    [bad(object, member, of(most + 1)), good(object, member, of(most))]
}

fn bounds() -> Vec<Edit> {
    let tags = |count| (0..count).map(|it| format!("t{it}")).collect();
    let skills = |count| (0..count).map(|it| skill(&format!("s{it}"), &["t"])).collect();
    let edges = [
        edge("", "name", LONGEST_NAME, text_of),
        edge("", "description", LONGEST_DESCRIPTION, text_of),
        edge(SKILL, "tags", MOST_TAGS, tags),
        edge("", "skills", MOST_SKILLS, skills),
    ];
    edges.into_iter().flatten().collect()
}

fn skill_ids() -> Vec<Edit> {
    edge(SKILL, "id", LONGEST_SKILL_ID, text_of).into()
}

fn parameters() -> Vec<Edit> {
    let mut edits = required(PARAMS, &["seq", "issuedAt", "notBefore"], json!(""));
    edits.push(bad(PARAMS, "aid", Value::Null));
    edits.push(bad("/capabilities", "extensions", json!([])));
    edits
}

fn numbers() -> Vec<Edit> {
    vec![
        bad(PARAMS, "seq", json!(1)),
        bad(PARAMS, "seq", json!("01")),
        bad(PARAMS, "seq", json!("+1")),
        bad(PARAMS, "issuedAt", json!("-1")),
        bad(PARAMS, "notBefore", json!("1.0")),
        bad(PARAMS, "issuedAt", json!((u128::from(u64::MAX) + 1).to_string())),
        good(PARAMS, "notBefore", json!("0")),
    ]
}

fn other_interfaces() -> Vec<Edit> {
    let url = "https://elsewhere.example/a2a";
    let direct = json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
    vec![good(INTERFACE, "url", json!(url)), good("", "supportedInterfaces", json!([direct]))]
}

fn names() -> Vec<Edit> {
    vec![
        bad("", "NAME", json!("Another")),
        bad(SKILL, "Id", json!("another")),
        bad("", "unheardOf", json!({"é": 1, "É": 2})),
        good("", "unheardOf", json!({"é": 1, "e": [2.5, null]})),
    ]
}

async fn edited(t: Trial, alice: Advertiser, rule: &'static str, edits: Edits) -> Step {
    let (rule, edits, start) = (t.rule(rule), edits(), t.now());
    for (seq, edit) in (start..).zip(&edits) {
        let mut card = alice.card(seq);
        if let Some(Value::Object(members)) = card.pointer_mut(edit.object) {
            match &edit.value {
                Value::Null => members.remove(edit.member),
                value => members.insert(edit.member.to_owned(), value.clone()),
            };
        }
        let case = format!("{}/{} = {:.40}", edit.object, edit.member, edit.value.to_string());
        let registration = offer(&alice, &alice.signed_card(card));
        has_card_status(&rule.case(case), registration, edit.status).await?;
    }
    alice.publish_card(alice.card(start + edits.len() as u64)).await?;
    Ok(())
}

async fn size(t: Trial, alice: Advertiser) -> Step {
    for value in [json!("a card"), json!([]), json!(1)] {
        let rule = t.rule("CARD-03.b").case(&value);
        let either = [Answer::Ok, Reason::BadRequest.into()];
        let reply = rule.answers(offer(&alice, &value), &either).await?;
        if reply.is_ok() {
            rule.equal("card_status", &reply["card_status"], "invalid")?;
        }
    }
    let card = alice.signed_card(alice.card(t.now())).to_string();
    for (bytes, status) in [(LARGEST_CARD + 1, "invalid"), (LARGEST_CARD, "ok")] {
        let spaces = " ".repeat(bytes.saturating_sub(card.len()));
        let padded = offer_text(&alice, &card.replacen('{', &format!("{{{spaces}"), 1));
        has_card_status(&t.rule("CARD-03.a").case(bytes), padded, status).await?;
    }
    Ok(())
}

async fn interoperable(t: Trial, alice: Advertiser) -> Step {
    let rule = t.rule("CARD-04");
    let holding = |value: Value| {
        let mut card = alice.card(t.now());
        card["unheardOf"] = value;
        alice.signed_card(card).to_string()
    };
    // Each is signed as a lenient decoder would read it.
    let replaced = holding(json!("\u{fffd}"));
    for (case, text) in [
        ("a noncharacter", holding(json!("\u{ffff}"))),
        ("a lone surrogate", replaced.replace('\u{fffd}', "\\ud800")),
        ("a huge number", holding(Value::Null).replace(":null", ":1e999")),
    ] {
        has_card_status(&rule.case(case), offer_text(&alice, &text), "invalid").await?;
    }
    has_card_status(&rule, offer_text(&alice, &replaced), "ok").await.map(drop)
}

async fn one_identity(t: Trial, alice: Advertiser) -> Step {
    let unknown = "https://elsewhere.example/extension";
    for (second, status) in [(IDENTITY_EXTENSION, "invalid"), (unknown, "ok")] {
        let mut card = alice.card(t.now());
        let first = json!({"uri": second, "params": params(&mut card)});
        if let Some(Value::Array(extensions)) = card.pointer_mut(EXTENSIONS) {
            extensions.insert(0, first);
        }
        let registration = offer(&alice, &alice.signed_card(card));
        has_card_status(&t.rule("CARD-07").case(second), registration, status).await?;
    }
    Ok(())
}

async fn not_before(t: Trial, alice: Advertiser) -> Step {
    let cases = [
        ("notBefore", CLOCK_SKEW + 1, "invalid"),
        ("notBefore", CLOCK_SKEW, "ok"),
        ("issuedAt", DAY, "ok"),
    ];
    for (seq, (member, ahead, status)) in (1..).zip(cases) {
        let mut card = alice.card(seq);
        params(&mut card)[member] = json!((t.now() + ahead).to_string());
        let rule = t.rule("CARD-09").case(format!("{member} {ahead} ms ahead"));
        has_card_status(&rule, offer(&alice, &alice.signed_card(card)), status).await?;
    }
    Ok(())
}
