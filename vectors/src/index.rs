//! The table of contents of a folder of generated vectors.

use serde::{Deserialize, Serialize};

/// The name of the index in its folder.
pub const FILE: &str = "index.json";
/// The value of an index's `format`.
pub const FORMAT: &str = "hubcheck-vectors/1";

/// What a folder holds, and the API that it describes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Index {
    /// [`FORMAT`].
    pub format: String,
    /// The ANet release of the registry.
    pub release: String,
    /// The wire version.
    pub wire: u64,
    /// Every route.
    pub routes: Vec<IndexedRoute>,
    /// Every reason code.
    pub reasons: Vec<IndexedReason>,
    /// Every other generated file. No file outside this list is ever replaced or removed.
    pub files: Vec<String>,
}

/// A route.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IndexedRoute {
    /// The start of the names of its files.
    pub id: String,
    /// The HTTP method.
    pub method: String,
    /// The path template.
    pub path: String,
}

/// A reason code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IndexedReason {
    /// The code.
    pub code: String,
    /// Its one HTTP status.
    pub status: u16,
}

impl Index {
    /// Reads an index, or says why the text is none.
    pub fn parse(text: &str) -> Result<Self, String> {
        let index: Self = serde_json::from_str(text)
            .map_err(|error| format!("not an index of vectors: {error}"))?;
        if index.format != FORMAT {
            let found = index.format;
            return Err(format!("its format is {found:?}, and only {FORMAT:?} is known"));
        }
        match index.files.iter().find(|path| !stays_inside(path)) {
            Some(path) => Err(format!("it lists {path:?}, which is outside its folder")),
            None => Ok(index),
        }
    }
}

fn stays_inside(path: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    path.split('/')
        .all(|part| !part.is_empty() && !part.starts_with('.') && part.chars().all(is_plain))
}
