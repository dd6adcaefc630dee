//! The rules that hold at any depth and for any type: nesting, repeated names and U+0000.
//!
//! A serde visitor cannot apply them, because `serde_json` stops at lone surrogates and at numbers
//! beyond binary64, which a free-form member may hold.

use std::borrow::Cow;

use super::{JsonError, MAX_DEPTH, excerpt, text};

/// Checks text that is already known to be grammatical.
pub(crate) fn check(json: &str) -> Result<(), JsonError> {
    // The names of every open container, and where each container's own begin.
    let mut names: Vec<Cow<str>> = Vec::new();
    let mut starts: Vec<usize> = Vec::new();
    let mut last_string = Cow::Borrowed("");
    let mut rest = json;
    while let Some(&byte) = rest.as_bytes().first() {
        let mut length = 1;
        match byte {
            b'{' | b'[' if starts.len() == MAX_DEPTH => return Err(JsonError::TooDeep),
            b'{' | b'[' => starts.push(names.len()),
            b'}' | b']' => close(&mut names, starts.pop().unwrap_or_default())?,
            b':' => names.push(std::mem::take(&mut last_string)),
            b'"' => {
                (last_string, length) = text::leading_string(rest)?;
                if last_string.contains('\0') {
                    return Err(JsonError::Nul);
                }
            }
            _ => {}
        }
        rest = rest.get(length..).unwrap_or_default();
    }
    Ok(())
}

/// Forgets the names of the innermost container, refusing one that it holds twice.
fn close(names: &mut Vec<Cow<str>>, start: usize) -> Result<(), JsonError> {
    let own = names.get_mut(start..).unwrap_or_default();
    own.sort_unstable();
    if let Some([name, _]) = own.array_windows().find(|[a, b]| a == b) {
        return Err(JsonError::Duplicate(excerpt(name)));
    }
    names.truncate(start);
    Ok(())
}
