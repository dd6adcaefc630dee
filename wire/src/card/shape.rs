//! The members that a card has to have (CARD-05 to CARD-08).

use std::collections::BTreeSet;

use serde_json::Value;

use super::fault::{CardFault, Code};
use super::jws::Signature;
use super::{IDENTITY_EXTENSION, PRICE_EXTENSIONS, RELAY_BINDINGS, Skill};
use crate::decimal;

const MOST_SIGNATURES: usize = 8;
const LONGEST_NAME: usize = 128;
const LONGEST_DESCRIPTION: usize = 4_096;
const MOST_SKILLS: usize = 256;
const MOST_TAGS: usize = 16;
/// Only the size of the card bounds it.
const ANY: usize = usize::MAX;

/// What a card of the right shape says.
pub(super) struct Content<'a> {
    pub(super) name: &'a str,
    pub(super) description: &'a str,
    pub(super) skills: Vec<Skill>,
    pub(super) aid: &'a str,
    pub(super) seq: u64,
    pub(super) not_before: u64,
    pub(super) relay_url: Option<&'a str>,
    pub(super) has_prices: bool,
}

/// CARD-05.
pub(super) fn signatures(card: &Value) -> Result<Vec<Signature<'_>>, CardFault> {
    let member = &card["signatures"];
    let is_absent = member.is_null() || member.as_array().is_some_and(Vec::is_empty);
    Code::Unsigned.unless(!is_absent, "the card has no signature")?;
    let items = list(card, "signatures", MOST_SIGNATURES)?.iter();
    items
        .map(|item| {
            Ok(Signature {
                protected: text(item, "protected", ANY)?,
                signature: text(item, "signature", ANY)?,
            })
        })
        .collect()
}

/// CARD-06 to CARD-08.
pub(super) fn content(card: &Value) -> Result<Content<'_>, CardFault> {
    let name = text(card, "name", LONGEST_NAME)?;
    let description = text(card, "description", LONGEST_DESCRIPTION)?;
    text(card, "version", ANY)?;
    let interfaces = list(card, "supportedInterfaces", ANY)?;
    for interface in interfaces {
        for member in ["url", "protocolBinding", "protocolVersion"] {
            text(interface, member, ANY)?;
        }
    }
    texts(card, "defaultInputModes", ANY)?;
    texts(card, "defaultOutputModes", ANY)?;
    let skills = skills(card)?;

    let extensions = list(&card["capabilities"], "extensions", ANY)?;
    let mut own = having(extensions, "uri", &[IDENTITY_EXTENSION]);
    let (Some(extension), None) = (own.next(), own.next()) else {
        return Err(Code::Invalid.because("the card needs exactly one anet-card/v1 extension"));
    };
    let params = &extension["params"];
    let aid = text(params, "aid", ANY)?;
    let seq = number(params, "seq")?;
    number(params, "issuedAt")?;
    let not_before = number(params, "notBefore")?;

    let relays = || having(interfaces, "protocolBinding", &RELAY_BINDINGS);
    Code::BindingMismatch.unless(
        relays().all(|relay| relay["tenant"] == aid),
        "the tenant of a relay interface is not params.aid",
    )?;
    let first_price = having(extensions, "uri", &PRICE_EXTENSIONS).next();
    Ok(Content {
        name,
        description,
        skills,
        aid,
        seq,
        not_before,
        relay_url: relays().find_map(|relay| relay["url"].as_str()),
        has_prices: first_price.is_some(),
    })
}

fn skills(card: &Value) -> Result<Vec<Skill>, CardFault> {
    let mut ids = BTreeSet::new();
    let items = list(card, "skills", MOST_SKILLS)?.iter();
    items
        .map(|skill| {
            let id = text(skill, "id", ANY)?;
            Code::Invalid.unless(ids.insert(id), "two skills have one id")?;
            text(skill, "description", ANY)?;
            Ok(Skill {
                id: id.to_owned(),
                name: text(skill, "name", ANY)?.to_owned(),
                tags: texts(skill, "tags", MOST_TAGS)?,
            })
        })
        .collect()
}

/// The items whose `member` is one of `wanted`.
fn having<'a>(
    items: &'a [Value],
    member: &'static str,
    wanted: &'static [&str],
) -> impl Iterator<Item = &'a Value> {
    let is_wanted = move |item: &&Value| wanted.iter().any(|&text| item[member] == text);
    items.iter().filter(is_wanted)
}

fn text<'a>(owner: &'a Value, member: &str, longest: usize) -> Result<&'a str, CardFault> {
    let text = owner[member].as_str().unwrap_or_default();
    check_length(member, "a string", text.len(), longest).map(|()| text)
}

fn list<'a>(owner: &'a Value, member: &str, most: usize) -> Result<&'a [Value], CardFault> {
    let items = owner[member].as_array().map_or(&[][..], Vec::as_slice);
    check_length(member, "an array", items.len(), most).map(|()| items)
}

fn texts(owner: &Value, member: &str, most: usize) -> Result<Vec<String>, CardFault> {
    let items = list(owner, member, most)?.iter();
    let texts = items.map(|item| item.as_str().map(str::to_owned));
    texts
        .collect::<Option<_>>()
        .ok_or_else(|| Code::Invalid.because(format_args!("{member} may hold only strings")))
}

fn number(params: &Value, member: &str) -> Result<u64, CardFault> {
    decimal::parse(text(params, member, ANY)?)
        .ok_or_else(|| Code::Invalid.because(format_args!("{member} is not a decimal uint64")))
}

fn check_length(member: &str, kind: &str, length: usize, most: usize) -> Result<(), CardFault> {
    match length {
        0 => Err(Code::Invalid.because(format_args!("{member} has to be {kind}, and not empty"))),
        _ if length <= most => Ok(()),
        _ => Err(Code::TooLarge.because(format_args!("{member} is longer than {most}"))),
    }
}
