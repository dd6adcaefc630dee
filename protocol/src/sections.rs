//! The page of an area: its routes and topics, each with its order of checks and its rules.

use hubcheck_conformance::Area;
use hubcheck_wire::registry::{Endpoint, Registry};

use crate::guide::{Chapter, Section};
use crate::members;
use crate::page::{Block, Entry, Page, code, codes, grouped};

pub fn page((area, chapter): &(Area, Chapter)) -> Page {
    let entries = chapter.sections.iter().map(entry);
    let entries = entries.filter(|entry| !entry.blocks.is_empty()).collect();
    Page::new(&area.to_string(), &chapter.title, &chapter.subject, entries)
}

fn entry(section: &Section) -> Entry {
    let endpoint = section.endpoint();
    let mut blocks = Vec::from_iter(endpoint.map(summary));
    blocks.extend(section.text.clone().map(Block::Text));
    blocks.extend(section.example.clone().map(Block::Code));
    blocks.extend(endpoint.into_iter().flat_map(messages));
    blocks.extend(order(section));
    let rules = section.rules();
    if !rules.is_empty() {
        blocks.extend((!blocks.is_empty()).then(|| Block::caption("Rules")));
        blocks.push(Block::Rules(rules));
    }
    if !section.see.is_empty() {
        blocks.push(Block::Text(format!("See also {}.", section.see.replace(' ', ", "))));
    }
    let Some(endpoint) = endpoint else {
        return Entry::titled(&section.name(), blocks);
    };
    let mut entry = Entry::coded(endpoint, blocks);
    entry.names.push(endpoint.path.clone());
    entry.names.extend(endpoint.aliases.iter().chain(&endpoint.id).cloned());
    entry
}

fn summary(endpoint: &Endpoint) -> Block {
    let signer = if is_for_peers(endpoint) { "A peer" } else { "The agent" };
    let signed = endpoint.action().map(|it| format!("{signer} signs it, for the action `{it}`."));
    let default_cap = Registry::embedded().hub_api.default_body_cap.as_ref();
    let cap = endpoint.body_cap.as_ref().or(default_cap).filter(|_| endpoint.request.is_some());
    let cap = cap.and_then(|cap| {
        let bytes = cap.bytes.map(|bytes| format!("{} bytes", grouped(bytes)));
        bytes.or(cap.limit.as_ref().map(|limit| format!("`{limit}` ([Limits])")))
    });
    let sentences = [
        endpoint.note.clone(),
        signed.or(Some("It has no signature headers.".to_owned())),
        cap.map(|cap| format!("Its body is capped at {cap}.")),
        endpoint.bucket.as_ref().map(|it| format!("It draws on `{it}` ([Token buckets]).")),
        (!endpoint.aliases.is_empty())
            .then(|| format!("It is also served at {}.", codes(&endpoint.aliases))),
    ];
    Block::Text(sentences.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

fn messages(endpoint: &Endpoint) -> Vec<Block> {
    let mut blocks = Vec::new();
    if !endpoint.query.is_empty() {
        blocks.extend([Block::caption("Query"), members::table(&endpoint.query)]);
    }
    let bodies = [
        ("Request", &endpoint.request),
        ("Answer", &endpoint.response),
        ("Refusal", &endpoint.refusal),
    ];
    for (caption, body) in bodies {
        blocks.extend(body.iter().flat_map(|body| members::body(caption, body)));
    }
    blocks
}

fn order(section: &Section) -> Vec<Block> {
    let endpoint = section.endpoint();
    // A registration is verified against its own body, among its other checks.
    let signed = endpoint.filter(|it| it.action().is_some_and(|action| action != "register"));
    let earlier = match signed {
        Some(endpoint) if is_for_peers(endpoint) => "[Every request] and [Peers]",
        Some(_) => "[Every request] and [Signed requests]",
        None => "[Every request]",
    };
    let mut blocks = Vec::new();
    if endpoint.is_some() || !section.order.is_empty() {
        blocks.push(Block::caption("Order of checks"));
    }
    if endpoint.is_some() {
        let then = if section.order.is_empty() { "." } else { ", and then:" };
        blocks.push(Block::Text(format!("The steps of {earlier}{then}")));
    }
    let row = |([holds, refusals, rules], number): (&[String; 3], u32)| {
        let refusals: Vec<_> = refusals.split_terminator(", ").map(refusal).collect();
        vec![number.to_string(), holds.clone(), refusals.join(", "), rules.replace(' ', ", ")]
    };
    let rows: Vec<_> = section.order.iter().zip(1..).map(row).collect();
    if !rows.is_empty() {
        blocks.push(Block::Table(&["Step", "Check", "Otherwise", "Rules"], rows));
    }
    blocks
}

fn refusal(name: &str) -> String {
    let reason = Registry::embedded().reason(name);
    reason.map_or_else(|| code(name), |reason| format!("{} `{name}`", reason.http))
}

fn is_for_peers(endpoint: &Endpoint) -> bool {
    endpoint.path.starts_with("/fed/")
}
