//! Reading JSON that every parser reads alike (CARD-04).

use std::collections::BTreeSet;

use serde_json::Value;
use unicase::UniCase;

use super::fault::{CardFault, Code};
use crate::json;

/// `serde_json` refuses lone surrogates and numbers beyond binary64, but hides repeated names.
pub(super) fn parse(text: &str) -> Result<Value, CardFault> {
    let value = serde_json::from_str(text)?;
    json::scan::check(text).map_err(|cause| Code::MalformedJson.because(cause))?;
    check(&value).map(|()| value)
}

fn check(value: &Value) -> Result<(), CardFault> {
    match value {
        Value::String(text) => check_text(text),
        Value::Array(items) => items.iter().try_for_each(check),
        Value::Object(members) => {
            let mut names = BTreeSet::new();
            members.iter().try_for_each(|(name, value)| {
                check_text(name)?;
                let is_new = names.insert(UniCase::new(name));
                Code::Invalid.unless(is_new, "two member names differ only in letter case")?;
                check(value)
            })
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => Ok(()),
    }
}

fn check_text(text: &str) -> Result<(), CardFault> {
    Code::MalformedJson
        .unless(!text.contains(is_noncharacter), "a string holds a Unicode noncharacter")
}

/// One block, and the last two code points of each plane.
fn is_noncharacter(character: char) -> bool {
    const PLANE_END: u32 = 0xfffe;
    ('\u{fdd0}'..='\u{fdef}').contains(&character) || u32::from(character) & PLANE_END == PLANE_END
}
