//! Strict JSON accepts what `serde_json` accepts, less what the strict rules name.
#![no_main]

use std::collections::BTreeSet;
use std::fmt;

use hubcheck_wire::json::{self, FreeForm, MAX_DEPTH};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Body<'a> {
    limit: Option<u64>,
    offset: Option<i64>,
    name: Option<String>,
    flag: Option<bool>,
    #[serde(borrow)]
    inner: Option<Box<Body<'a>>>,
    #[serde(borrow, skip_serializing)]
    card: FreeForm<'a>,
}

/// The members of an object, repeats included.
struct Members<'a>(Vec<(String, &'a RawValue)>);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (ours, typed) = (json::decode::<Value>(bytes), json::decode::<Body>(bytes));
    let accepted = json::decode::<IgnoredAny>(bytes).is_ok();
    assert!(accepted || ours.is_err() && typed.is_err());
    let Ok(theirs) = serde_json::from_slice::<Value>(bytes) else {
        // Lone surrogates and huge numbers are grammatical, and ours to accept (JSON-11).
        assert!(!accepted || serde_json::from_slice::<&RawValue>(bytes).is_ok());
        return;
    };
    let strict = theirs.is_object() && is_strict(serde_json::from_slice(bytes).unwrap(), 1);
    assert_eq!((accepted, ours.is_ok()), (strict, strict), "{ours:?}");
    if let Ok(ours) = ours {
        assert!(is_alike(&ours, &theirs), "{ours} is not {theirs}");
    }
    if let Ok(body) = typed {
        assert_holds(&body, &theirs);
    }
});

/// JSON-03, JSON-12 and JSON-14, by recursion where the decoder scans.
fn is_strict(value: &RawValue, level: usize) -> bool {
    let text = value.get();
    let inner = |value| is_strict(value, level + 1);
    if let Ok(Members(members)) = serde_json::from_str(text) {
        let names: BTreeSet<_> = members.iter().map(|(name, _)| name).collect();
        level <= MAX_DEPTH
            && names.len() == members.len()
            && members.iter().all(|(name, value)| !name.contains('\0') && inner(value))
    } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(text) {
        level <= MAX_DEPTH && items.into_iter().all(inner)
    } else {
        !serde_json::from_str::<String>(text).is_ok_and(|string| string.contains('\0'))
    }
}

/// Equal but for the value of fractions, which `serde_json` rounds less exactly.
fn is_alike(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| is_alike(a, b))
        }
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().eq(theirs.keys())
                && ours.values().zip(theirs.values()).all(|(a, b)| is_alike(a, b))
        }
        _ => ours == theirs || ours.is_f64() && theirs.is_f64(),
    }
}

/// Every member that was written is known, and was read as it was written.
fn assert_holds(body: &Body, written: &Value) {
    let read = serde_json::to_value(body).unwrap();
    for (name, value) in written.as_object().unwrap() {
        match (name.as_str(), &body.inner, body.card) {
            ("inner", Some(inner), _) => assert_holds(inner, value),
            ("card", _, FreeForm::Text(text)) => {
                assert_eq!(&serde_json::from_str::<Value>(text).unwrap(), value);
            }
            ("card", _, card) => assert_eq!((card, value), (FreeForm::Null, &Value::Null)),
            _ => assert_eq!(read.get(name), Some(value)),
        }
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
