//! Everything that is derived from a registry. Nothing here reads a file, a clock or a random
//! source, so one registry always gives the same bytes.

pub(crate) mod bytes;
mod cases;
pub(crate) mod mistakes;
mod openapi;
pub(crate) mod schema;
pub(crate) mod tables;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use hubcheck_wire::registry::{Endpoint, Registry};
use serde::Serialize;

pub use self::bytes::uncovered;
pub use self::mistakes::Mistake;
use crate::fixture::slug;
use crate::index::{self, Index, IndexedReason, IndexedRoute};
use crate::snapshot;

/// The content of each file, by its path from the folder, with `/` between the parts.
pub type Files = BTreeMap<String, String>;

/// One kind of output.
type Part = fn(&Registry) -> Result<Files, Mistake>;

const PARTS: &[Part] = &[tables::files, openapi::files, schema::files, cases::files, bytes::files];

/// The ids of the headers that make up a request's signature.
const SIGNATURE_HEADERS: [&str; 4] = ["aid", "ts", "seq", "sig"];

/// Every generated file, or the first mistake in the registry.
pub fn generate(registry: &Registry) -> Result<Files, Mistake> {
    mistakes::find(registry)?;
    let mut files = Files::new();
    for part in PARTS {
        files.extend(part(registry)?);
    }
    files.insert(snapshot::path(registry.hub_api.wire), snapshot::text(registry));
    let index = json_text(&index_of(registry, &files));
    files.insert(index::FILE.to_owned(), index);
    Ok(files)
}

/// A JSON file's text.
fn json_text(content: &impl Serialize) -> String {
    serde_json::to_string_pretty(content).expect("every generated map has text keys") + "\n"
}

/// The route's own id, or one made of its method and path.
fn id_of(endpoint: &Endpoint) -> String {
    let made = || slug(&endpoint.to_string()).replace('-', "_");
    endpoint.id.clone().unwrap_or_else(made)
}

/// The name of a header that every registry without a mistake has.
fn header_name<'a>(registry: &'a Registry, id: &str) -> &'a str {
    registry.header(id).map_or("", |header| &header.name)
}

/// Whether a request that names no wire version is refused (WIRE-03).
fn is_gated(endpoint: &Endpoint) -> bool {
    let area = endpoint.path.split('/').nth(1);
    endpoint.method != "GET" || matches!(area, Some("relay" | "fed"))
}

fn index_of(registry: &Registry, files: &Files) -> Index {
    let routes = registry.hub_api.endpoints.iter().map(|endpoint| IndexedRoute {
        id: id_of(endpoint),
        method: endpoint.method.clone(),
        path: endpoint.path.clone(),
    });
    let reasons = registry
        .reasons
        .hub
        .iter()
        .map(|entry| IndexedReason { code: entry.code.clone(), status: entry.http });
    Index {
        format: index::FORMAT.to_owned(),
        release: registry.release.clone(),
        wire: registry.hub_api.wire,
        routes: routes.collect(),
        reasons: reasons.collect(),
        files: files.keys().cloned().collect(),
    }
}
