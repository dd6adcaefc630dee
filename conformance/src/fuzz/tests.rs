//! Cases against `serde_json`, which shares no code with the hub's strictness.

use hubcheck_wire::registry::{Body, Route};
use rstest::rstest;
use serde_json::{Value, json};

use super::case::Case;
use super::cbor::CborFault;
use super::chooser::Chooser;
use super::edit::Draft;
use super::spelling::Misspelling;
use super::tree::Tree;
use super::{mutations, mutators, routes, valid};

const CAP: usize = 1 << 16;
const DRAWS: usize = 20;

fn body_of(case: &Case, valid: &Value) -> Option<Vec<u8>> {
    case.apply(Draft::new(Tree::from(valid), CAP))?.finish()
}

#[test]
fn a_rewrite_keeps_the_meaning_and_a_fault_changes_the_bytes() {
    let chooser = &mut Chooser::seeded(1);
    for route in routes().filter(|route| route.is_strict()) {
        let valid = valid::example(route);
        for mutator in mutators(route) {
            let rules: Vec<_> = mutator.mutation.rules().collect();
            // The examples hold no real objects, and signing is no part of a body.
            if rules[0].starts_with("CBOR") || rules[0].starts_with("AUTH") || rules == ["JSON-20"]
            {
                continue;
            }
            for case in (0..DRAWS).map(|_| mutator.draw(chooser)) {
                let plain = Case { noise: Vec::new(), ..case.clone() };
                let body = body_of(&plain, &valid).unwrap();
                if rules == ["FUZZ-03"] {
                    assert_eq!(serde_json::from_slice::<Value>(&body).unwrap(), valid);
                } else {
                    assert_ne!(body, valid.to_string().into_bytes(), "{case:?}");
                }
                if rules == ["FUZZ-04"] {
                    assert!(serde_json::from_slice::<Value>(&body).is_err(), "{case:?}");
                }
            }
        }
    }
}

#[test]
fn a_case_survives_being_saved() {
    let chooser = &mut Chooser::seeded(2);
    for mutator in mutators(Route::Register) {
        for case in (0..DRAWS).map(|_| mutator.draw(chooser)) {
            let text = serde_json::to_string(&case).unwrap();
            assert_eq!(serde_json::from_str::<Case>(&text).unwrap(), case);
        }
    }
}

#[test]
fn a_new_member_is_fuzzed_from_its_description_alone() {
    let hue = json!({"name": "hue", "type": "b64url", "size": 1, "reason": "bad_ack_item"});
    let paint = json!({"name": "paint", "type": "array", "req": "may", "fields": [hue]});
    let body: Body = serde_json::from_value(json!({"strict": true, "fields": [paint]})).unwrap();
    let mutators = mutations::mutators(&body, false);
    let plainest = |name| {
        let mutator = mutators.iter().find(|mutator| mutator.mutation.name == name).unwrap();
        let case = mutator.plain_cases().remove(0);
        let body = String::from_utf8(body_of(&case, &json!({})).unwrap()).unwrap();
        (body, case.demands.last().unwrap().expected())
    };
    let expected = |body: &str, answer: &str| (body.to_owned(), answer.to_owned());
    assert_eq!(
        plainest("padded base64url"),
        expected(r#"{"paint":[{"hue":"_w=="}]}"#, "400 bad_ack_item")
    );
    assert_eq!(
        plainest("a nested name in another case"),
        expected(r#"{"paint":[{"Hue":"_w"}]}"#, "400 bad_request")
    );
    assert_eq!(plainest("null for an optional member"), expected(r#"{"paint":null}"#, "200"));
}

#[rstest]
#[case(Misspelling::Padded, ["====", "_w==", "AAA="])]
#[case(Misspelling::StandardAlphabet, ["+A", "/w", "+AA"])]
#[case(Misspelling::DanglingCharacter, ["A", "_wAAA", "AAAAA"])]
#[case(Misspelling::UnusedBit, ["AB", "_x", "AAB"])]
fn each_length_can_be_misspelt(#[case] way: Misspelling, #[case] misspelt: [&str; 3]) {
    assert_eq!(["", "_w", "AAA"].map(|text| way.of(text)), misspelt);
}

/// The object is `[{1: {2: 3}}]`, and the fault is at its inner entry.
#[rstest]
#[case(CborFault::RepeatedKey, "81a101a202030203")]
#[case(CborFault::UnknownKey(24), "81a101a20203181800")]
#[case(CborFault::Tag, "81a101a102d81803")]
#[case(CborFault::Null, "81a101a102f6")]
#[case(CborFault::OtherType, "81a101a10223")]
#[case(CborFault::Nested(2), "81a101a102818103")]
#[case(CborFault::TrailingByte(0), "81a101a1020300")]
#[case(CborFault::Truncated, "81a101a1")]
fn a_cbor_fault_spoils_one_place(#[case] fault: CborFault, #[case] spoilt: &str) {
    let bytes = fault.apply(&[0x81, 0xa1, 1, 0xa1, 2, 3], 1).unwrap();
    assert_eq!(hubcheck_wire::hex::encode(bytes), spoilt);
}
