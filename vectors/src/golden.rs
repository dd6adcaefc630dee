//! A folder of generated vectors, read for use: the one in the binary, or one on disk.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use hubcheck_wire::hash::sha256;
use hubcheck_wire::{hex, registry};
use serde_json::Value;

use crate::fixture::File;
use crate::folder::{self, FolderError, at};
use crate::generate::schema;
use crate::index::{self, Index};
use crate::validator::Validator;
use crate::{built_in, snapshot};

/// The routes, reason codes, schemas and HTTP cases of one folder.
pub struct Golden {
    /// Its routes and reason codes.
    pub index: Index,
    /// Its files of HTTP cases, by name without the extension.
    pub cases: BTreeMap<String, Arc<File>>,
    /// What a report calls them. If they differ from the built-in ones, it covers both.
    pub registry_digest: String,
    schemas: BTreeMap<String, Schema>,
}

/// A JSON Schema, which is compiled when it is first used.
pub struct Schema {
    text: String,
    compiled: OnceLock<Result<Validator, String>>,
}

/// The two schemas of an answer.
pub struct Schemas<'a> {
    /// What a hub must keep to.
    pub must: &'a Schema,
    /// That, and what it should keep to.
    pub full: &'a Schema,
}

impl Golden {
    /// The vectors of the built-in registry.
    pub fn embedded() -> Arc<Self> {
        static GOLDEN: LazyLock<Arc<Golden>> = LazyLock::new(|| {
            let golden = Golden::load(Path::new("golden"), |name| Ok(built_in::file(name)));
            Arc::new(golden.expect("a test holds the committed vectors to the generator"))
        });
        GOLDEN.clone()
    }

    /// The vectors that `hubcheck vectors generate` wrote into `dir`, if this build can judge by
    /// them.
    pub fn read(dir: &Path) -> Result<Self, FolderError> {
        let read = |name: &str| folder::read(&dir.join(name));
        let mut golden = Self::load(dir, read)?;
        built_in::admit(dir, &golden.index)?;
        let judging = golden.index.files.iter().map(String::as_str).filter(|name| {
            name.starts_with("http/") || name.starts_with("schemas/") || snapshot::is_path(name)
        });
        for name in judging.chain([index::FILE]) {
            if let Some(text) = read(name)?.filter(|it| Some(it) != built_in::file(name).as_ref()) {
                let parts = [golden.registry_digest.as_str(), name, "\0", &text];
                golden.registry_digest = hex::encode(sha256(&parts.map(str::as_bytes)));
            }
        }
        // A damaged schema is the user's to mend, and must not be blamed on a hub halfway through.
        for (name, schema) in &golden.schemas {
            schema.validator().map_err(at(&dir.join(name)))?;
        }
        Ok(golden)
    }

    /// The schemas of the 200 of the route with this id, if that is JSON.
    pub fn response(&self, id: &str) -> Option<Schemas<'_>> {
        self.pair(id, "response")
    }

    /// The schemas of the route's refusal, if it has one of its own.
    pub fn refusal(&self, id: &str) -> Option<Schemas<'_>> {
        self.pair(id, "refusal")
    }

    /// The schema of the error body.
    pub fn error(&self) -> Option<&Schema> {
        self.schemas.get(schema::ERROR)
    }

    fn pair(&self, id: &str, message: &str) -> Option<Schemas<'_>> {
        Some(Schemas {
            must: self.schemas.get(&schema::must_path(id, message))?,
            full: self.schemas.get(&schema::path(id, message))?,
        })
    }

    fn load(
        dir: &Path,
        text: impl Fn(&str) -> Result<Option<String>, FolderError>,
    ) -> Result<Self, FolderError> {
        let missing = "is missing; `hubcheck vectors generate` writes it";
        let text =
            |name: &str| text(name)?.ok_or_else(|| FolderError::new(&dir.join(name), missing));
        let index = Index::parse(&text(index::FILE)?).map_err(at(&dir.join(index::FILE)))?;
        let (mut cases, mut schemas) = (BTreeMap::new(), BTreeMap::new());
        for name in &index.files {
            if let Some(stem) = name.strip_prefix("http/").and_then(|it| it.strip_suffix(".json")) {
                let file = File::parse(&text(name)?).map_err(at(&dir.join(name)))?;
                cases.insert(stem.to_owned(), Arc::new(file));
            } else if name.starts_with("schemas/") {
                let (text, compiled) = (text(name)?, OnceLock::new());
                schemas.insert(name.clone(), Schema { text, compiled });
            }
        }
        Ok(Self { index, cases, registry_digest: registry::digest(), schemas })
    }
}

impl fmt::Debug for Golden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the vectors of release {}", self.index.release)
    }
}

impl Schema {
    /// Where and how `body` breaks the schema, if it does.
    pub fn fault(&self, body: &Value) -> Option<String> {
        match self.validator() {
            Ok(validator) => {
                let first = validator.violation(body)?;
                Some(format!("body{}: {}", first.pointer, first.message))
            }
            Err(cause) => Some(format!("the schema is unusable: {cause}")),
        }
    }

    fn validator(&self) -> Result<&Validator, &String> {
        let compile =
            || Validator::new(serde_json::from_str(&self.text).map_err(|error| error.to_string())?);
        self.compiled.get_or_init(compile).as_ref()
    }
}
