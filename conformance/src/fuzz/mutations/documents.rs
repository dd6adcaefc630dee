//! Changes to a JSON body as a whole, legal ones among them.

use hubcheck_wire::registry::Reason;

use super::values::replace;
use super::{BAD_REQUEST, Mutation, Verdict, is_document};
use crate::fuzz::edit::{Edit, Raw};

pub(super) const AT_THE_CAP: &str = "a body of exactly the cap";
pub(super) const OVER_THE_CAP: &str = "a body of one byte over the cap";

/// More than the length of most bodies; the count wraps around.
const CUT_PLACES: usize = 4_096;

pub(super) const ALL: &[Mutation] = &[
    Mutation {
        name: "members in another order",
        rule: "FUZZ-03",
        verdict: Verdict::Accepted,
        suits: is_document,
        edits: |_, chooser| vec![Edit::Shuffle(chooser.seed())],
    },
    Mutation {
        name: "white space between tokens",
        rule: "FUZZ-03",
        verdict: Verdict::Accepted,
        suits: is_document,
        edits: |_, chooser| vec![Edit::Space(chooser.seed())],
    },
    Mutation {
        name: "needless escapes",
        rule: "FUZZ-03",
        verdict: Verdict::Accepted,
        suits: is_document,
        edits: |_, chooser| vec![Edit::Escape(chooser.seed())],
    },
    Mutation {
        name: "white space around the value",
        rule: "JSON-06.b",
        verdict: Verdict::Accepted,
        suits: is_document,
        edits: |_, chooser| {
            surround(chooser.pick([" ", "", "\r\n", "\t"]), chooser.pick(["\n", " \t\r"]))
        },
    },
    Mutation {
        name: "the body null",
        rule: "JSON-05.a",
        verdict: BAD_REQUEST,
        suits: is_document,
        edits: |site, _| replace(site, "null"),
    },
    Mutation {
        name: "a body that is no object",
        rule: "JSON-05.b",
        verdict: BAD_REQUEST,
        suits: is_document,
        edits: |site, chooser| match chooser.pick([Some("[]"), None, Some("1"), Some(r#""{}""#)]) {
            Some(value) => replace(site, value),
            None => surround("[", "]"),
        },
    },
    Mutation {
        name: "data after the value",
        rule: "JSON-06.a",
        verdict: BAD_REQUEST,
        suits: is_document,
        edits: |_, chooser| {
            surround("", chooser.pick(["{}", "\n{}", " null", "}", "]", ",", "x", "\0", "\u{c}"]))
        },
    },
    Mutation {
        name: "a byte-order mark or a comment",
        rule: "JSON-06.b",
        verdict: BAD_REQUEST,
        suits: is_document,
        edits: |_, chooser| surround(chooser.pick(["\u{feff}", "/**/", "//\n", "#\n"]), ""),
    },
    Mutation {
        name: "a trailing comma",
        rule: "JSON-06.b",
        verdict: BAD_REQUEST,
        suits: is_document,
        edits: |_, _| [vec![Edit::Cut(0)], surround("", ",}")].concat(),
    },
    Mutation {
        name: "white space alone",
        rule: "JSON-07.b",
        verdict: BAD_REQUEST,
        suits: is_document,
        edits: |site, chooser| replace(site, chooser.pick([" ", "\n", "\r\n\t"])),
    },
    Mutation {
        name: "a body that is cut short",
        rule: "FUZZ-04",
        verdict: BAD_REQUEST,
        suits: is_document,
        edits: |_, chooser| vec![Edit::Cut(chooser.below(CUT_PLACES))],
    },
    Mutation {
        name: AT_THE_CAP,
        rule: "JSON-21.b",
        verdict: Verdict::Accepted,
        suits: is_document,
        edits: |_, _| vec![Edit::PadOverCap(0)],
    },
    Mutation {
        name: OVER_THE_CAP,
        rule: "JSON-21.b",
        verdict: Verdict::Refused(Reason::TooLarge),
        suits: is_document,
        edits: |_, _| vec![Edit::PadOverCap(1)],
    },
];

fn surround(before: &str, after: &str) -> Vec<Edit> {
    vec![Edit::Surround { before: Raw::of(before), after: Raw::of(after) }]
}
