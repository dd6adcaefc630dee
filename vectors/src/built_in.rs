//! The vectors of the registry that this build was made from, and which others it can judge by.

use std::path::Path;
use std::sync::LazyLock;

use hubcheck_wire::registry::{Reason, Registry, Route, SOURCE, WIRE_VERSION};
use include_dir::{Dir, include_dir};

use crate::folder::{self, FolderError, at};
use crate::index::Index;
use crate::{Diff, Files, generate, read_registry, snapshot, text};

static COMMITTED: Dir = include_dir!("$CARGO_MANIFEST_DIR/golden");

/// Set in a build whose registry was edited after the committed vectors were generated.
static FRESH: LazyLock<Option<Files>> = LazyLock::new(|| {
    let is_current =
        committed(&snapshot::path(WIRE_VERSION)) == Some(snapshot::text(Registry::embedded()));
    let generated = || -> Result<Files, Box<dyn std::error::Error>> {
        Ok(generate(&read_registry(SOURCE)?.registry)?)
    };
    (!is_current).then(|| generated().unwrap_or_else(|it| panic!("wire/registry.json: {it}")))
});

/// What a hub of an earlier wire version has to change, if the vectors keep that registry.
pub fn changes_since(wire: u64) -> Vec<String> {
    let earlier = committed(&snapshot::path(wire)).and_then(|text| Registry::parse(&text).ok());
    let changes = earlier.iter().flat_map(|it| Diff::between(it, Registry::embedded()).0);
    changes.filter(|change| change.impact.breaks_hubs()).map(|change| change.words).collect()
}

/// The text of a generated file.
pub(crate) fn file(name: &str) -> Option<String> {
    FRESH.as_ref().map_or_else(|| committed(name), |files| files.get(name).cloned())
}

/// Refuses a folder that contradicts what is compiled into the checks, and names each such change.
pub(crate) fn admit(dir: &Path, index: &Index) -> Result<(), FolderError> {
    let mut changes = Vec::new();
    let name = snapshot::path(index.wire);
    // The first release kept no registry in the folder, so there the index is all that is known.
    if index.files.contains(&name) {
        let path = dir.join(name);
        let text = folder::read(&path)?.ok_or_else(|| FolderError::new(&path, "is missing"))?;
        changes = Diff::beyond_this_build(&Registry::parse(&text).map_err(at(&path))?);
    }
    if changes.is_empty() {
        changes = contradictions(index);
    }
    if changes.is_empty() {
        return Ok(());
    }
    let cause = format!(
        "this hubcheck cannot judge by these vectors until it is rebuilt from their registry: {}",
        changes.join("; ")
    );
    Err(FolderError::new(dir, cause))
}

fn contradictions(index: &Index) -> Vec<String> {
    let wire = (index.wire != WIRE_VERSION)
        .then(|| format!("the wire version changes from {WIRE_VERSION} to {}", index.wire));
    let reasons = Reason::ALL.iter().filter_map(|reason| {
        let old = reason.status();
        match index.reasons.iter().find(|it| it.code == reason.code()).map(|it| it.status) {
            Some(new) if new == old => None,
            Some(new) => Some(format!("reason {reason}: the status changes from {old} to {new}")),
            None => Some(format!("reason {reason}: removed")),
        }
    });
    let routes = Route::ALL.iter().filter(|route| {
        !index.routes.iter().any(|it| it.method == route.method() && it.path == route.path())
    });
    wire.into_iter().chain(reasons).chain(routes.map(|it| format!("{it}: removed"))).collect()
}

fn committed(name: &str) -> Option<String> {
    let text = text::decode(COMMITTED.get_file(name)?.contents()).ok()?;
    Some(text.replace("\r\n", "\n"))
}
