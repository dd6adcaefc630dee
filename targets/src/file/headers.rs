//! The `[headers]` of a target file. No error repeats a value, nor what may be one in a name's place.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};
use hubcheck_wire::registry::Registry;
use serde::Deserialize;

/// Beginnings of the names that checks set or leave out on purpose.
const RESERVED: [&str; 4] = ["x-anet-", "content-", "transfer-encoding", "x-real-ip"];

#[derive(Clone, Deserialize)]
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
        let name = HeaderName::try_from(name)
            .context("a key under [headers] is not a header's name; write `Name = \"value\"`")?;
        add(&mut headers, name.clone(), source)
            .with_context(|| format!("cannot send the header {name}"))?;
    }
    Ok(headers)
}

fn add(headers: &mut HeaderMap, name: HeaderName, source: &Source) -> anyhow::Result<()> {
    let reserved = RESERVED.iter().any(|it| name.as_str().starts_with(it));
    let mut of_the_api = Registry::embedded().hub_api.headers.iter();
    let reserved =
        reserved || of_the_api.any(|it| it.dir != "response" && name == it.name.as_str());
    ensure!(!reserved, "the checks set it themselves");
    let text = match source {
        Source::Text(text) => text.clone(),
        Source::Environment { env } => (std::env::var(env).ok())
            .filter(|text| !text.trim().is_empty())
            .context("the variable that its `env` names is not set")?,
    };
    let earlier = headers.try_insert(name, HeaderValue::try_from(text.trim())?)?;
    ensure!(earlier.is_none(), "it is given twice");
    Ok(())
}
