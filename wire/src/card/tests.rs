use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::identity::Identity;
use crate::time::CLOCK_SKEW;

const NOW: u64 = 1_767_225_600_000;
const HUB: &str = "https://hub.example";

fn agent() -> Identity {
    Identity::agent([1; 32], NOW)
}

fn signed(seq: u64, edit: impl FnOnce(&mut Value)) -> Value {
    let mut card = minimal(agent().aid(), HUB, seq, NOW);
    edit(&mut card);
    sign(card, &agent(), HUB)
}

fn verify(card: &impl ToString) -> Result<Card, CardFault> {
    Card::verify(&card.to_string(), &agent().kel(), NOW)
}

fn code<T>(outcome: Result<T, CardFault>) -> Option<Code> {
    match outcome {
        Ok(_) => None,
        Err(CardFault::Broken(code, _)) => Some(code),
        Err(CardFault::Priced) => panic!("no card here has prices"),
    }
}

#[rstest]
#[case("/name", json!("n".repeat(128)), None)]
#[case("/name", json!("n".repeat(129)), Some(Code::TooLarge))]
#[case("/name", json!("\u{10ffff}"), Some(Code::MalformedJson))]
#[case("/skills/0/tags", json!([1]), Some(Code::Invalid))]
#[case("/capabilities", json!([]), Some(Code::Invalid))]
#[case("/capabilities/extensions/0/params/seq", json!("01"), Some(Code::Invalid))]
#[case("/supportedInterfaces/0/tenant", json!("other"), Some(Code::BindingMismatch))]
#[case("/capabilities/extensions/0/params/notBefore", json!((NOW + CLOCK_SKEW).to_string()), None)]
#[case(
    "/capabilities/extensions/0/params/notBefore",
    json!((NOW + CLOCK_SKEW + 1).to_string()),
    Some(Code::NotYetValid)
)]
fn one_member_decides(#[case] pointer: &str, #[case] value: Value, #[case] fault: Option<Code>) {
    let card = signed(1, |card| *card.pointer_mut(pointer).unwrap() = value);
    assert_eq!(code(verify(&card)), fault);
}

#[rstest]
#[case(r#""name":"hidden","#, Some(Code::MalformedJson))]
#[case(r#""NAME":"hidden","#, Some(Code::Invalid))]
#[case(r#""x":1e999,"#, Some(Code::MalformedJson))]
#[case(r#""x":"\ud800","#, Some(Code::MalformedJson))]
#[case(r#""iconUrl":"","#, Some(Code::InvalidSignature))]
#[case(r#""iconUrl":null,"securitySchemes":{},"#, None)]
fn only_defaults_may_be_added_after_signing(#[case] members: &str, #[case] fault: Option<Code>) {
    let text = signed(1, |_| ()).to_string();
    assert_eq!(code(verify(&format!("{{{members}{}", &text[1..]))), fault);
}

#[test]
fn a_card_follows_only_a_lower_seq_or_its_own_payload() {
    let held = verify(&signed(5, |_| ())).unwrap();
    let after = |card| verify(&card).unwrap().succeeds(Some(&held));
    assert_eq!(after(signed(6, |_| ())), Ok(Succession::Newer));
    let with_default = signed(5, |card| card["skills"][0]["examples"] = json!([]));
    assert_eq!(after(with_default), Ok(Succession::Same));
    let renamed = signed(5, |card| card["name"] = "other".into());
    assert_eq!(code(after(renamed)), Some(Code::SeqFork));
    assert_eq!(code(after(signed(4, |_| ()))), Some(Code::SeqRollback));
}
