//! The `[headers]` of a target file. No error repeats a value.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;

/// Beginnings of the names that checks set or leave out on purpose.
const RESERVED: [&str; 4] = ["x-anet-", "content-", "transfer-encoding", "x-real-ip"];

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a header is a string, or { env = \"VARIABLE\" }"
)]
pub enum Source {
    Text(String),
    Environment { env: String },
}

pub fn resolve(sources: &BTreeMap<String, Source>) -> anyhow::Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, source) in sources {
        add(&mut headers, name, source)
            .with_context(|| format!("cannot send the header {name}"))?;
    }
    Ok(headers)
}

fn add(headers: &mut HeaderMap, name: &str, source: &Source) -> anyhow::Result<()> {
    let name = HeaderName::try_from(name)?;
    let reserved = RESERVED.iter().any(|it| name.as_str().starts_with(it));
    ensure!(!reserved, "the checks set it themselves");
    let text = match source {
        Source::Text(text) => text.clone(),
        Source::Environment { env } => (std::env::var(env).ok())
            .filter(|text| !text.trim().is_empty())
            .with_context(|| format!("the variable {env} is not set"))?,
    };
    let earlier = headers.try_insert(name, HeaderValue::try_from(text.trim())?)?;
    ensure!(earlier.is_none(), "it is given twice");
    Ok(())
}
