//! A broken cell as a file, and as a check that plays it again.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Cell;
use crate::Check;

/// The smallest form in which a cell was seen to break. It needs no key and no agent of that run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedCell {
    format: String,
    /// The id of its check.
    cell: String,
    size: usize,
    step: Option<usize>,
    /// For the reader; a replay makes no use of it.
    story: Vec<String>,
}

/// The broken cells of a run. Clones share one list.
#[derive(Clone, Debug, Default)]
pub struct SavedCells(Arc<Mutex<Vec<SavedCell>>>);

impl SavedCell {
    /// The `format` of the file.
    pub const FORMAT: &str = "hubcheck-cell/1";

    /// A file name that tells its operation and disturbance.
    pub fn file_name(&self) -> String {
        self.cell.replace('/', "-") + ".json"
    }

    /// The check that plays it, or why there is none.
    pub fn check(&self) -> Result<Check, String> {
        let Self { cell: id, size, step, .. } = self;
        let whole = Cell::all().find(|cell| cell.id() == *id);
        let whole = whole.ok_or_else(|| format!("this hubcheck has no cell {id:?}"))?;
        let mut forms = whole.simpler().chain([whole]);
        let form = forms.find(|it| it.size == *size && it.step == *step);
        form.map(Cell::check).ok_or_else(|| format!("{id} has no such `size` and `step`"))
    }
}

impl SavedCells {
    /// All of them.
    pub fn list(&self) -> Vec<SavedCell> {
        self.0.lock().clone()
    }

    pub(crate) fn keep(&self, cell: Cell, story: &[String]) {
        let (format, story) = (SavedCell::FORMAT.to_owned(), story.to_vec());
        let saved = SavedCell { format, cell: cell.id(), size: cell.size, step: cell.step, story };
        self.0.lock().push(saved);
    }
}
