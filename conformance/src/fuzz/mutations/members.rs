//! Members that are unknown, misnamed or repeated.

use hubcheck_wire::registry::{Kind, Presence};

use super::{BAD_REQUEST, Mutation, Verdict, is_document};
use crate::fuzz::chooser::Chooser;
use crate::fuzz::edit::{Edit, Place, Raw};
use crate::fuzz::site::Site;

/// No registry names a member like this.
const UNKNOWN: &str = "zz";

pub(super) const ALL: &[Mutation] = &[
    Mutation {
        name: "an unknown member",
        rule: "JSON-01.a",
        verdict: BAD_REQUEST,
        suits: is_document,
        edits: unknown,
    },
    Mutation {
        name: "an unknown nested member",
        rule: "JSON-01.b",
        verdict: BAD_REQUEST,
        suits: |site| site.kind == Kind::Object && site.depth() > 0 && !site.is_free_form(),
        edits: unknown,
    },
    Mutation {
        name: "a name in another case",
        rule: "JSON-02",
        verdict: BAD_REQUEST,
        suits: is_top_member,
        edits: recased,
    },
    Mutation {
        name: "a nested name in another case",
        rule: "JSON-02",
        verdict: BAD_REQUEST,
        suits: is_nested_member,
        edits: recased,
    },
    Mutation {
        name: "a member after another value of it",
        rule: "JSON-03.a",
        verdict: BAD_REQUEST,
        suits: is_top_member,
        edits: |site, _| repeat(site, false, true, Place::First),
    },
    Mutation {
        name: "a member before another value of it",
        rule: "JSON-03.a",
        verdict: BAD_REQUEST,
        suits: is_top_member,
        edits: |site, _| repeat(site, false, true, Place::Last),
    },
    Mutation {
        name: "a member twice with one value",
        rule: "JSON-03.b",
        verdict: BAD_REQUEST,
        suits: is_top_member,
        edits: |site, chooser| repeat(site, false, false, any_place(chooser)),
    },
    Mutation {
        name: "a member again under an escaped name",
        rule: "JSON-03.b",
        verdict: BAD_REQUEST,
        suits: |site| site.name().is_some(),
        edits: |site, chooser| repeat(site, true, chooser.once_in(2), any_place(chooser)),
    },
    Mutation {
        name: "a repeated nested member",
        rule: "JSON-03.b",
        verdict: BAD_REQUEST,
        suits: is_nested_member,
        edits: |site, chooser| repeat(site, false, chooser.once_in(2), any_place(chooser)),
    },
    Mutation {
        name: "U+0000 in a name",
        rule: "JSON-14.a",
        verdict: BAD_REQUEST,
        suits: |site| site.name().is_some(),
        edits: |site, _| rename(site, &format!(r"{}\u0000", site.name().unwrap_or_default())),
    },
    Mutation {
        name: "null for an optional member",
        rule: "JSON-08",
        verdict: Verdict::Accepted,
        suits: may_be_null,
        edits: |site, _| super::values::replace(site, "null"),
    },
];

fn is_top_member(site: &Site) -> bool {
    site.name().is_some() && site.depth() == 1
}

fn is_nested_member(site: &Site) -> bool {
    site.name().is_some() && site.depth() > 1
}

/// Whether the site's setup adds this member and nothing else, so that null takes it all back.
fn may_be_null(site: &Site) -> bool {
    let is_alone = matches!(&site.setup[..], [Edit::Fill { members, .. }] if members.len() == 1);
    let is_optional = site.field.is_some_and(|it| it.req == Presence::May && !it.nullable);
    is_alone && is_optional && site.name().is_some() && site.is_documented()
}

fn any_place(chooser: &mut Chooser) -> Place {
    chooser.pick([Place::First, Place::Last])
}

fn unknown(site: &Site, chooser: &mut Chooser) -> Vec<Edit> {
    let known = site.members.get(chooser.below(site.members.len()));
    let known = known.map_or("", |field| &field.name);
    let name = match chooser.below(4) {
        0 => UNKNOWN.to_owned(),
        1 => format!("{UNKNOWN}{:x}", chooser.seed()),
        2 => format!("{known}{}", chooser.pick(["_", " ", ".", "[]", r"\u200b"])),
        _ => chooser.pick(["", "_", "$schema", "@type", "__proto__", "é"]).to_owned(),
    };
    vec![Edit::Insert {
        at: site.pointer.clone(),
        name: Raw::quoted(&name),
        value: Raw::of(chooser.pick(["0", "null", "true", r#""""#, r#""a""#, "[]", "{}"])),
        place: any_place(chooser),
    }]
}

fn recased(site: &Site, chooser: &mut Chooser) -> Vec<Edit> {
    let name = site.name().unwrap_or_default();
    let letters: Vec<_> = name.matches(|it: char| it.is_ascii_lowercase()).collect();
    let letter = letters.get(chooser.below(letters.len())).copied().unwrap_or_default();
    // Unicode folds the Kelvin sign to k and the long s to s, and so do some decoders.
    let capital = match letter {
        "k" if chooser.once_in(2) => "\u{212a}".to_owned(),
        "s" if chooser.once_in(2) => "\u{17f}".to_owned(),
        _ => letter.to_uppercase(),
    };
    rename(site, &chooser.pick([name.replacen(letter, &capital, 1), name.to_uppercase()]))
}

fn rename(site: &Site, name: &str) -> Vec<Edit> {
    vec![Edit::Rename { at: site.pointer.clone(), name: Raw::quoted(name) }]
}

fn repeat(site: &Site, escaped: bool, differs: bool, place: Place) -> Vec<Edit> {
    vec![Edit::Repeat { at: site.pointer.clone(), escaped, differs, place }]
}
