//! Saving what `hubcheck replay` can try again.

use std::fs;
use std::path::Path;

use anyhow::Context;
use hubcheck_conformance::{Options, SavedCells};
use hubcheck_reports::counted;
use hubcheck_reports::terminal::escaped;
use serde_json::to_string_pretty;

/// Saves each finding in `folder`, which is made only if there is one, and gives a line to print.
pub fn save_findings(options: &Options, folder: &Path) -> anyhow::Result<String> {
    let cases =
        options.fuzz_log.findings().into_iter().map(|it| (it.file_name(), to_string_pretty(&it)));
    let cells = options.saved_cells.iter().flat_map(SavedCells::list);
    let files: Vec<_> =
        cases.chain(cells.map(|it| (it.file_name(), to_string_pretty(&it)))).collect();
    let count = counted(files.len(), "finding");
    if files.is_empty() {
        return Ok(String::new());
    }
    for (name, text) in files {
        let (file, text) = (folder.join(name), text? + "\n");
        let saved = fs::create_dir_all(folder).and_then(|()| fs::write(&file, text));
        saved.with_context(|| format!("cannot write {}", file.display()))?;
    }
    let folder = folder.display().to_string();
    Ok(format!(
        "Saved {count} in {}; `hubcheck replay FILE [URL]` tries one again.\n",
        escaped(&folder)
    ))
}
