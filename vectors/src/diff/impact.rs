//! Whom an edit breaks. What is not known to be harmless breaks everyone.

use std::fmt;

use serde_json::Value;

use super::edits::{Edit, EditedPart};

/// Attributes that tell readers and generators something, and change no message.
const REMARKS: [&str; 13] = [
    "note",
    "desc",
    "where",
    "when",
    "raw",
    "example",
    "untried",
    "variable",
    "deprecated",
    "left_out",
    "replaced_by",
    "value_from",
    "max_size_from",
];
/// The sections from which the hub and the checks are compiled, with all that is in them.
const COMPILED: [&str; 6] = ["headers", "limits", "buckets", "constants", "objects", "tags"];
/// The one limit that is harsher when it is higher.
const DIFFICULTY: &str = "limit pow_bits";

/// Whom a change breaks: a hub that conformed no longer does, or a client that worked may not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    /// Hubs and clients have to follow.
    Both,
    /// Hubs have to follow.
    Hubs,
    /// Clients have to follow.
    Clients,
    /// No one has to do anything.
    Compatible,
}

/// How an edit moves the set of valid messages.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shift {
    None,
    Narrower,
    Wider,
    Elsewhere,
}

pub(super) fn of(edit: &Edit) -> Impact {
    if is_remark(edit) {
        return Impact::Compatible;
    }
    match (edit.subject, side(edit)) {
        (EditedPart::Attribute("basis" | "bounds_basis"), _) if edit.new == "code" => {
            Impact::Compatible
        }
        (EditedPart::Attribute("basis" | "bounds_basis"), _) => Impact::Hubs,
        (_, None) => outside_of_bodies(edit),
        (_, Some(side)) => match (side, shift(edit, side)) {
            (_, Shift::None) => Impact::Compatible,
            (Side::Request, Shift::Wider) | (Side::Answer, Shift::Narrower) => Impact::Hubs,
            (Side::Answer, Shift::Wider) => Impact::Clients,
            (Side::Request, Shift::Narrower) | (_, Shift::Elsewhere) => Impact::Both,
        },
    }
}

/// A folder of vectors can add to what the checks try and demand. It cannot take any of that back.
pub(super) fn needs_rebuild(edit: &Edit) -> bool {
    if is_remark(edit) {
        return false;
    }
    if COMPILED.iter().any(|section| edit.place.is_in(section)) || is_body_cap(edit) {
        return true;
    }
    let is_addition = edit.old.is_null() && !matches!(edit.subject, EditedPart::Attribute(_));
    match (edit.subject, side(edit)) {
        (EditedPart::Attribute("basis" | "bounds_basis"), _) => false,
        (EditedPart::Attribute("content_type" | "cache_control"), _) => true,
        (EditedPart::Listed("aliases"), _) => true,
        (_, Some(Side::Answer)) => {
            !is_addition && !matches!(shift(edit, Side::Answer), Shift::None | Shift::Narrower)
        }
        _ => !is_addition || of(edit).breaks_clients(),
    }
}

fn is_remark(edit: &Edit) -> bool {
    match (edit.subject, edit.place.last()) {
        (EditedPart::Attribute("value"), "headers") | (EditedPart::Attribute("name"), "keys") => {
            true
        }
        (EditedPart::Attribute("id"), "endpoints")
        | (EditedPart::Attribute("route"), "actions") => true,
        (EditedPart::Attribute("auth"), _) => scheme(edit.old) == scheme(edit.new),
        (EditedPart::Attribute(name), _) => REMARKS.contains(&name),
        _ => false,
    }
}

/// An `auth` without the prose that may follow it.
fn scheme(auth: &Value) -> Vec<&str> {
    let text = auth.as_str().unwrap_or_default();
    text.split([' ', ',', ';']).take(if text.starts_with("relayauth") { 2 } else { 1 }).collect()
}

fn is_body_cap(edit: &Edit) -> bool {
    edit.place.last().ends_with("body_cap")
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Request,
    Answer,
}

fn side(edit: &Edit) -> Option<Side> {
    let is_in = |attributes: &[&str]| attributes.iter().any(|it| edit.place.is_in(it));
    if is_in(&["request", "query"]) || is_body_cap(edit) {
        return Some(Side::Request);
    }
    is_in(&["response", "refusal", "fields"]).then_some(Side::Answer)
}

fn shift(edit: &Edit, side: Side) -> Shift {
    let (came, went) = (edit.old.is_null(), edit.new.is_null());
    let narrower_if = |holds| if holds { Shift::Narrower } else { Shift::Wider };
    let number = |value: &Value, absent| value.as_u64().unwrap_or(absent);
    match (edit.subject, edit.place.last()) {
        (EditedPart::Entry, "fields" | "query") => {
            let is_optional = (if came { edit.new } else { edit.old })["req"] == "may";
            match (side, came, is_optional) {
                (Side::Request, true, true) => Shift::Wider,
                (Side::Request, ..) => Shift::Elsewhere,
                (Side::Answer, _, true) => Shift::None,
                (Side::Answer, ..) => narrower_if(came),
            }
        }
        (EditedPart::Entry, "alt") | (EditedPart::Listed("values"), _) => narrower_if(went),
        (EditedPart::Entry, "items" | "response" | "refusal") => narrower_if(came),
        (EditedPart::Listed("removed"), _) => narrower_if(came),
        (EditedPart::Attribute("req"), _) => narrower_if(edit.new == "must" || edit.old == "may"),
        (EditedPart::Attribute("nullable" | "may_be_empty" | "partial"), _) => narrower_if(went),
        (EditedPart::Attribute("min" | "min_size" | "min_items"), _) => {
            narrower_if(number(edit.new, 0) > number(edit.old, 0))
        }
        (EditedPart::Attribute("max" | "max_size" | "max_items" | "bytes"), _) => {
            narrower_if(number(edit.new, u64::MAX) < number(edit.old, u64::MAX))
        }
        (EditedPart::Attribute("content_type" | "reason" | "limit"), _) => Shift::Elsewhere,
        (EditedPart::Attribute(_), _) if came || went => narrower_if(came),
        _ => Shift::Elsewhere,
    }
}

fn outside_of_bodies(edit: &Edit) -> Impact {
    let came = edit.old.is_null();
    match (edit.subject, edit.place.last(), came) {
        (EditedPart::Entry, "endpoints", true) | (EditedPart::Listed("aliases"), _, true) => {
            Impact::Hubs
        }
        (EditedPart::Entry, "endpoints", false) | (EditedPart::Listed("aliases"), ..) => {
            Impact::Clients
        }
        (EditedPart::Entry, "hub" | "x402", false) | (EditedPart::Listed("reasons"), _, false) => {
            Impact::Hubs
        }
        (EditedPart::Listed("removed"), _, true) | (EditedPart::Entry, "retired", true) => {
            Impact::Hubs
        }
        (EditedPart::Listed("reasons" | "removed"), ..) => Impact::Compatible,
        (EditedPart::Entry, "hub" | "x402" | "retired" | "actions", _) => Impact::Compatible,
        (EditedPart::Entry, "objects" | "tags", true) => Impact::Compatible,
        (EditedPart::Entry, "keys", _)
            if edit.old["status"] != "active" && edit.new["status"] != "active" =>
        {
            Impact::Compatible
        }
        (EditedPart::Entry, "headers", true) if edit.new["required"] != true => Impact::Hubs,
        (EditedPart::Entry, "limits" | "buckets" | "constants", _) => Impact::Hubs,
        (EditedPart::Attribute("value"), "limits", _) => {
            let is_raised = edit.new.as_u64() > edit.old.as_u64();
            let is_harsher = is_raised == (edit.place.to_string() == DIFFICULTY);
            if is_harsher { Impact::Both } else { Impact::Hubs }
        }
        (EditedPart::Attribute("release" | "class"), ..) => Impact::Hubs,
        _ => Impact::Both,
    }
}

impl Impact {
    /// Whether hubs have to follow.
    pub fn breaks_hubs(self) -> bool {
        matches!(self, Self::Both | Self::Hubs)
    }

    /// Whether clients have to follow.
    pub fn breaks_clients(self) -> bool {
        matches!(self, Self::Both | Self::Clients)
    }
}

impl fmt::Display for Impact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Both => "breaking for hubs, breaking for clients",
            Self::Hubs => "breaking for hubs",
            Self::Clients => "breaking for clients",
            Self::Compatible => "compatible",
        })
    }
}
