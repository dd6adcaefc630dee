//! Values of the wrong type, size or spelling.

use hubcheck_wire::b64;
use hubcheck_wire::registry::{Field, Kind, constant};

use super::{BAD_REQUEST, Mutation, Verdict};
use crate::fuzz::chooser::Chooser;
use crate::fuzz::edit::{Edit, Raw};
use crate::fuzz::site::Site;
use crate::fuzz::spelling::Misspelling;

pub(super) const TOO_MANY: &str = "a list with one item too many";

/// The levels that a body may have (JSON-12).
const LEGAL_DEPTH: usize = constant::JSON_DEPTH as usize;
/// Fits in the smallest body cap.
const DEEPEST_NEST: usize = 1_500;
/// More than the length of most strings; the count wraps around.
const SPLICE_PLACES: usize = 4_096;
const MISSPELT: Verdict = Verdict::RefusedAndUnder("JSON-20");

pub(super) const ALL: &[Mutation] = &[
    Mutation {
        name: "a value of another type",
        rule: "JSON-04",
        verdict: BAD_REQUEST,
        suits: |site| site.depth() == 1 && is_typed(site),
        edits: mistyped,
    },
    Mutation {
        name: "a nested value of another type",
        rule: "JSON-04",
        verdict: BAD_REQUEST,
        suits: |site| site.depth() > 1 && is_typed(site),
        edits: mistyped,
    },
    Mutation {
        name: "deeply nested arrays for a value",
        rule: "JSON-04",
        verdict: BAD_REQUEST,
        suits: |site| site.depth() > 0 && is_typed(site),
        edits: |site, chooser| replace(site, nest(2 + chooser.below(DEEPEST_NEST))),
    },
    Mutation {
        name: "a negative number",
        rule: "JSON-10",
        verdict: Verdict::RefusedByEither,
        suits: |site| site.kind == Kind::Uint,
        edits: |site, chooser| {
            replace(site, chooser.pick([-1, -2, i32::MIN.into(), i64::MIN]).to_string())
        },
    },
    Mutation {
        name: "an integer that is no integer literal",
        rule: "JSON-09",
        verdict: BAD_REQUEST,
        suits: is_integer,
        edits: |site, chooser| {
            replace(site, chooser.pick(["1.0", "1e0", "1E+1", "10e-1", "1.5", "01", "1e999"]))
        },
    },
    Mutation {
        name: "an integer beyond its type",
        rule: "JSON-09",
        verdict: Verdict::RefusedByEither,
        suits: is_integer,
        edits: overflowing,
    },
    Mutation {
        name: "U+0000 in a string",
        rule: "JSON-14.a",
        verdict: Verdict::RefusedByEither,
        suits: is_string,
        edits: |site, chooser| splice(site, br"\u0000", chooser),
    },
    Mutation {
        name: "invalid UTF-8",
        rule: "JSON-11",
        verdict: BAD_REQUEST,
        suits: is_string,
        edits: |site, chooser| {
            // No lead byte, Latin-1, overlong, a surrogate, beyond U+10FFFF, and cut short.
            let faults: [&[u8]; _] =
                [b"\x80", b"\xe9", b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82"];
            splice(site, chooser.pick(faults), chooser)
        },
    },
    Mutation {
        name: "a string that is not JSON",
        rule: "FUZZ-04",
        verdict: Verdict::RefusedByEither,
        suits: is_string,
        edits: |site, chooser| {
            let fault = chooser.pick([r"\q", r"\x41", r"\u00zz", "\n", "\u{1}"]);
            splice(site, fault.as_bytes(), chooser)
        },
    },
    Mutation {
        name: "padded base64url",
        rule: "JSON-18.a",
        verdict: MISSPELT,
        suits: is_binary,
        edits: |site, _| misspell(site, Misspelling::Padded),
    },
    Mutation {
        name: "base64 in the standard alphabet",
        rule: "JSON-18.a",
        verdict: MISSPELT,
        suits: is_binary,
        edits: |site, _| misspell(site, Misspelling::StandardAlphabet),
    },
    Mutation {
        name: "base64url with an unused bit set",
        rule: "JSON-19",
        verdict: MISSPELT,
        suits: is_binary,
        edits: |site, _| misspell(site, Misspelling::UnusedBit),
    },
    Mutation {
        name: "base64url of a length 1 mod 4",
        rule: "JSON-19",
        verdict: MISSPELT,
        suits: is_binary,
        edits: |site, _| misspell(site, Misspelling::DanglingCharacter),
    },
    Mutation {
        name: "white space in base64url",
        rule: "JSON-19",
        verdict: MISSPELT,
        suits: is_binary,
        edits: |site, chooser| {
            splice(site, chooser.pick([r"\n", r"\r", r"\r\n", " "]).as_bytes(), chooser)
        },
    },
    Mutation {
        name: "a binary value of another size",
        rule: "FUZZ-05",
        verdict: Verdict::RefusedByRoute,
        suits: |site| is_binary(site) && bound(site, |it| it.size) > 1,
        edits: |site, chooser| {
            let size = bound(site, |it| it.size);
            let bytes = vec![1; chooser.pick([size - 1, size + 1, 1, 2 * size])];
            replace(site, format!("\"{}\"", b64::encode(bytes)))
        },
    },
    Mutation {
        name: "a list with too few items",
        rule: "FUZZ-05",
        verdict: Verdict::RefusedByRoute,
        suits: |site| bound(site, |it| it.min_items) > 0,
        edits: |site, _| resize(site, bound(site, |it| it.min_items) - 1),
    },
    Mutation {
        name: TOO_MANY,
        rule: "FUZZ-05",
        verdict: Verdict::RefusedByRoute,
        suits: |site| bound(site, |it| it.max_items) > 0,
        edits: |site, _| resize(site, bound(site, |it| it.max_items) + 1),
    },
    Mutation {
        name: "a free-form value that nests too deep",
        rule: "JSON-12",
        verdict: BAD_REQUEST,
        suits: is_free_form,
        edits: |site, chooser| {
            let within_limit = LEGAL_DEPTH.saturating_sub(site.depth() + 1);
            let arrays = within_limit + chooser.pick([1, 2, DEEPEST_NEST]);
            replace(site, format!(r#"{{"a":{}}}"#, nest(arrays)))
        },
    },
    Mutation {
        name: "a fault inside a free-form value",
        rule: "JSON-13",
        verdict: BAD_REQUEST,
        suits: is_free_form,
        edits: |site, chooser| {
            let faults: [&[u8]; _] = [
                br#"{"a":1,"a":2}"#,
                br#"{"a":[{"b":1,"\u0062":1}]}"#,
                br#"{"a":"\u0000"}"#,
                b"{\"\xff\":1}",
            ];
            replace(site, chooser.pick(faults))
        },
    },
];

pub(super) fn replace(site: &Site, value: impl AsRef<[u8]>) -> Vec<Edit> {
    vec![Edit::Replace { at: site.pointer.clone(), value: Raw::of(value) }]
}

/// Whether the member takes values of one JSON type.
fn is_typed(site: &Site) -> bool {
    !site.is_free_form() && site.kind != Kind::Time
}

fn is_free_form(site: &Site) -> bool {
    site.depth() > 0 && site.is_free_form()
}

fn is_integer(site: &Site) -> bool {
    matches!(site.kind, Kind::Uint | Kind::Int)
}

fn is_binary(site: &Site) -> bool {
    site.kind == Kind::B64url && site.is_documented()
}

fn is_string(site: &Site) -> bool {
    matches!(site.kind, Kind::String | Kind::B64url) && site.is_documented()
}

/// One of the member's bounds; 0 if it has none.
fn bound(site: &Site, which: fn(&Field) -> Option<usize>) -> usize {
    site.field.and_then(which).unwrap_or_default()
}

fn mistyped(site: &Site, chooser: &mut Chooser) -> Vec<Edit> {
    let others = match site.kind {
        Kind::Uint | Kind::Int | Kind::Number => [r#""1""#, "true", "[1]", "{}", r#""""#],
        Kind::Bool => [r#""false""#, "0", "[false]", "{}", r#""""#],
        Kind::Array => [r#""a""#, "1", "true", "{}", r#""[]""#],
        Kind::Object => [r#""a""#, "1", "true", "[]", r#""{}""#],
        _ => ["1", "true", r#"["a"]"#, "{}", "1.5"],
    };
    replace(site, chooser.pick(others))
}

fn overflowing(site: &Site, chooser: &mut Chooser) -> Vec<Edit> {
    let signed_max = i64::MAX.unsigned_abs();
    let is_signed =
        site.kind == Kind::Int || site.field.is_some_and(|it| it.max == Some(signed_max));
    let largest = u128::from(if is_signed { signed_max } else { u64::MAX });
    // The second wraps around to 1 in 64 bits.
    let numbers = [largest + 1, u128::from(u64::MAX) + 2, u128::MAX];
    replace(site, chooser.pick(numbers).to_string())
}

fn nest(arrays: usize) -> String {
    "[".repeat(arrays) + &"]".repeat(arrays)
}

fn splice(site: &Site, bytes: &[u8], chooser: &mut Chooser) -> Vec<Edit> {
    let (at, after) = (site.pointer.clone(), chooser.below(SPLICE_PLACES));
    vec![Edit::Splice { at, after, bytes: Raw::of(bytes) }]
}

fn misspell(site: &Site, way: Misspelling) -> Vec<Edit> {
    vec![Edit::Misspell { at: site.pointer.clone(), way }]
}

fn resize(site: &Site, items: usize) -> Vec<Edit> {
    let items = u16::try_from(items).unwrap_or(u16::MAX);
    vec![Edit::Resize { at: site.pointer.clone(), items }]
}
