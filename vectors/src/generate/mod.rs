//! Everything that is derived from a registry. Nothing here reads a file, a clock or a random
//! source, so one registry always gives the same bytes.

mod bytes;
mod cases;
mod faults;
mod openapi;
pub(crate) mod schema;
mod tables;

use std::collections::BTreeMap;

use hubcheck_wire::registry::{Endpoint, Registry};
use serde::Serialize;

pub use self::bytes::uncovered;
pub use self::faults::Fault;
use crate::fixture::slug;
use crate::index::{self, Index, IndexedReason, IndexedRoute};

/// The content of each file, by its path from the folder, with `/` between the parts.
pub type Files = BTreeMap<String, String>;

/// One kind of output.
type Part = fn(&Registry) -> Result<Files, Fault>;

const PARTS: &[Part] = &[bytes::files, cases::files, schema::files, openapi::files, tables::files];

/// Every generated file, or the first fault of the registry.
pub fn generate(registry: &Registry) -> Result<Files, Fault> {
    faults::find(registry)?;
    let mut files = Files::new();
    for part in PARTS {
        files.extend(part(registry)?);
    }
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
