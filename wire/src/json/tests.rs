use proptest::prelude::*;
use rstest::rstest;
use serde::Deserialize;
use serde_json::{Value, json};

use super::*;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Body<'a> {
    limit: u64,
    offset: Option<i64>,
    name: String,
    flag: bool,
    tags: Vec<String>,
    items: Vec<Item>,
    inner: Option<Item>,
    #[serde(borrow)]
    card: FreeForm<'a>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Item {
    id: u64,
}

fn read(text: &str) -> Result<Body<'_>, JsonError> {
    decode(text.as_bytes())
}

fn card_nested(levels: usize) -> String {
    format!(r#"{{"card":{}{}}}"#, "[".repeat(levels), "]".repeat(levels))
}

#[test]
fn reads_every_kind_of_member() {
    let text = r#" {"\u006cimit":18446744073709551615, "offset":-1, "name":"a\"}:é", "flag":true,
        "tags":["x"], "items":[{"id":1},{"id":1}], "inner":{"id":2}, "card": {"a" : 1e999} } "#;
    let expected = Body {
        limit: u64::MAX,
        offset: Some(-1),
        name: "a\"}:é".into(),
        flag: true,
        tags: vec!["x".into()],
        items: vec![Item { id: 1 }, Item { id: 1 }],
        inner: Some(Item { id: 2 }),
        card: FreeForm::Text(r#"{"a" : 1e999}"#),
    };
    assert_eq!(read(text), Ok(expected));
}

#[rstest]
#[case(r#"{"other":1}"#, JsonError::Unknown("other".into()))]
#[case(r#"{"other":null}"#, JsonError::Unknown("other".into()))]
#[case(r#"{"Limit":1}"#, JsonError::Unknown("Limit".into()))]
#[case(r#"{"items":[{"id":1,"x":1}]}"#, JsonError::Unknown("x".into()))]
#[case(r#"{"limit":1,"name":"","\u006cimit":1}"#, JsonError::Duplicate("limit".into()))]
#[case(r#"{"limit":null,"limit":1}"#, JsonError::Duplicate("limit".into()))]
#[case(r#"{"card":[{"a":{"b":1},"a":2}]}"#, JsonError::Duplicate("a".into()))]
#[case(r#"{"card":{"\ud800":1,"\udc00":2}}"#, JsonError::Duplicate("\u{fffd}".into()))]
#[case(r#"{"name":"a\u0000"}"#, JsonError::Nul)]
#[case(r#"{"card":{"\u0000":1}}"#, JsonError::Nul)]
#[case("null", JsonError::NotObject)]
#[case("[]", JsonError::NotObject)]
#[case(r#""{}""#, JsonError::NotObject)]
fn names_the_broken_rule(#[case] text: &str, #[case] error: JsonError) {
    assert_eq!(read(text), Err(error));
}

#[test]
fn refuses_bad_grammar() {
    let bodies = ["", " ", "{} x", "{}{}", "\u{feff}{}", "{/**/}", "{"];
    let members = [r#"{"limit":1,}"#, r#"{"limit":01}"#, "{\"name\":\"\0\"}"];
    for text in bodies.into_iter().chain(members) {
        assert!(matches!(read(text), Err(JsonError::Syntax(_))), "{text}");
    }
    assert_eq!(decode::<Body>(b"{\"name\":\"\xff\"}"), Err(JsonError::NotUtf8));
}

#[rstest]
#[case("limit", &[r#""10""#, "1.0", "1e2", "-1", "-0", "18446744073709551616", "true", "[1]"])]
#[case("offset", &["9223372036854775808", "-9223372036854775809"])]
#[case("name", &["1", "{}", "[]"])]
#[case("flag", &["1", r#""true""#])]
#[case("items", &["{}", "[[1]]", "[1]"])]
#[case("inner", &["[1]", "[]", r#""""#])]
fn refuses_a_value_of_another_type(#[case] member: &str, #[case] values: &[&str]) {
    for value in values {
        let text = format!(r#"{{"{member}":{value}}}"#);
        assert!(matches!(read(&text), Err(JsonError::Mismatch(_))), "{text}");
    }
}

#[test]
fn null_is_absent_or_empty_except_in_a_free_form_member() {
    let text = r#"{"limit":null,"offset":null,"name":null,"flag":null,"tags":null,"inner":null}"#;
    assert_eq!(read(text), Ok(Body::default()));

    let body = read(r#"{"tags":[null],"items":[null],"card":null}"#).unwrap();
    assert_eq!(body.tags, [""]);
    assert_eq!(body.items, [Item::default()]);
    assert_eq!(body.card, FreeForm::Null);
}

#[rstest]
#[case(r"\ud800", "\u{fffd}")]
#[case(r"\udc00\ud800x", "\u{fffd}\u{fffd}x")]
#[case(r"\ud800\u0041\ud800\n", "\u{fffd}A\u{fffd}\n")]
#[case(r"\ud800\ud83d\ude00", "\u{fffd}😀")]
#[case(r"\\u0000", r"\u0000")]
fn reads_escapes(#[case] written: &str, #[case] meant: &str) {
    let text = format!(r#"{{"name":"{written}"}}"#);
    assert_eq!(read(&text).unwrap().name, meant);
}

#[test]
fn nesting_stops_at_the_limit() {
    assert!(read(&card_nested(MAX_DEPTH - 1)).is_ok());
    assert_eq!(read(&card_nested(MAX_DEPTH)), Err(JsonError::TooDeep));
    assert_eq!(read(&card_nested(500_000)), Err(JsonError::TooDeep));
}

#[test]
fn finds_a_top_level_member_despite_other_faults() {
    let finds = |text: &str| has_member(text.as_bytes(), "invite");
    assert!(finds(r#"{"a":1,"a":"\u0000","\u0069nvite":null}"#));
    assert!(!finds(r#"{"a":{"invite":1},"b":"invite"}"#));
    assert!(!finds(r#"{"invite":1"#));
}

#[test]
fn an_error_repeats_little_of_the_input() {
    let long = "x".repeat(100_000);
    for body in [json!({ &long: 1 }), json!({ "limit": &long })] {
        let message = read(&body.to_string()).unwrap_err().to_string();
        assert!(message.len() < 2 * QUOTED_CHARS, "{message}");
    }
}

/// Short strings made of the characters that could mislead the scan.
const TRICKY_TEXT: &str = r#"[a-c"\\{}\[\]:,é😀\n]{0,4}"#;

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        TRICKY_TEXT.prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((TRICKY_TEXT, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(crate::tests::seeded())]

    #[test]
    fn agrees_with_serde_json_on_clean_input(value in any_value()) {
        let body = json!({ "card": value });
        for text in [format!("{body}"), format!("{body:#}")] {
            prop_assert_eq!(&decode::<Value>(text.as_bytes())?, &body);
        }
    }

    #[test]
    fn finds_a_repeat_past_any_value(name in TRICKY_TEXT, value in any_value()) {
        let quoted = json!(name);
        let text = format!(r#"{{"card":[{value},{{{quoted}:{value},{quoted}:0}}]}}"#);
        prop_assert_eq!(read(&text), Err(JsonError::Duplicate(name)));
    }

    #[test]
    fn accepts_no_damaged_body_that_serde_json_refuses(
        value in any_value(),
        place: prop::sample::Index,
        byte: u8,
    ) {
        let mut bytes = json!({ "card": value }).to_string().into_bytes();
        *place.get_mut(&mut bytes) = byte;
        if decode::<Body>(&bytes).is_ok() {
            prop_assert!(serde_json::from_slice::<Value>(&bytes).is_ok());
        }
    }
}
