//! The registry's reason codes, headers and numbers.

use hubcheck_wire::registry::{Code, Figure, ReasonEntry, Registry};

use crate::members;
use crate::page::{Block, Entry, Page, code, codes, grouped};

pub fn reasons() -> Page {
    let reasons = &Registry::embedded().reasons;
    let entries = reasons.hub.iter().map(reason).chain(reasons.x402.iter().map(x402_reason));
    let subject = "each reason code, and the reasons of x402";
    Page::new("reasons", "Reason codes", subject, entries.collect())
}

pub fn numbers() -> Page {
    let Registry { hub_api, limits, buckets, constants, .. } = Registry::embedded();
    let headers = (hub_api.headers.iter())
        .map(|it| vec![code(&it.name), it.dir.clone(), it.used_on.clone(), it.value.clone()]);
    let buckets = buckets.iter().map(|it| {
        let [name, rate, size] = [&it.name, &it.per_minute, &it.burst].map(code);
        vec![name, it.key.clone(), rate, size, it.note.clone()]
    });
    let figures = |figures: &[Figure]| -> Vec<_> {
        figures.iter().map(|it| vec![code(&it.name), grouped(it.value), it.note.clone()]).collect()
    };
    let table = |title, head, rows| Entry::titled(title, vec![Block::Table(head, rows)]);
    let bucket_head = &["Bucket", "One for each", "Refill", "Size", "What spends it"];
    let entries = vec![
        table("Headers", &["Header", "In", "Where", "Value"], headers.collect()),
        table("Limits", &["Limit", "Default", "What it counts"], figures(limits)),
        table("Token buckets", bucket_head, buckets.collect()),
        table("Constants", &["Constant", "Value", "What it counts"], figures(constants)),
    ];
    Page::new("numbers", "Headers and numbers", "headers, limits, buckets and constants", entries)
}

fn reason(reason: &ReasonEntry) -> Entry {
    let waits = if reason.waits { ", with `Retry-After`" } else { "" };
    let meaning = reason.note.as_deref().unwrap_or_default();
    let mut blocks = vec![Block::Text(format!("HTTP {}{waits}. {meaning}", reason.http))];
    blocks.extend((!reason.fields.is_empty()).then(|| members::table(&reason.fields)));
    let endpoints = Registry::embedded().hub_api.endpoints.iter();
    let routes = codes(endpoints.filter(|it| it.reasons.contains(&reason.code)));
    if !routes.is_empty() && !matches!(reason.class.as_str(), "wire" | "auth") {
        blocks.push(Block::Text(format!("It comes from {routes}.")));
    }
    Entry::coded(&reason.code, blocks)
}

fn x402_reason(reason: &Code) -> Entry {
    let meaning = reason.note.as_deref().unwrap_or_default();
    let text = format!("An x402 reason, in `errorReason` or `invalidReason`. {meaning}");
    Entry::coded(&reason.code, vec![Block::Text(text)])
}
