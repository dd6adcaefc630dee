//! Holding a JSON value to a JSON Schema.

use boon::{Compiler, ErrorKind, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use serde_json::Value;

const LOCATION: &str = "urn:schema";

/// A compiled schema. Its patterns take linear time, also on an envelope of many megabytes.
pub(crate) struct Validator {
    schemas: Schemas,
    root: SchemaIndex,
}

/// Where and how a value breaks a schema.
pub(crate) struct Violation {
    pub pointer: String,
    pub message: String,
}

impl Validator {
    pub fn new(schema: Value) -> Result<Self, String> {
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        // A loader without schemes: a `$ref` reads no file.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let described = |error| format!("{error:#}");
        compiler.add_resource(LOCATION, schema).map_err(described)?;
        Ok(Self { root: compiler.compile(LOCATION, &mut schemas).map_err(described)?, schemas })
    }

    pub fn violation(&self, value: &Value) -> Option<Violation> {
        self.first(value, |_| true)
    }

    /// Like [`Validator::violation`], for a value that may lack required members.
    pub fn violation_in_partial(&self, value: &Value) -> Option<Violation> {
        self.first(value, |kind| !matches!(kind, ErrorKind::Required { .. }))
    }

    fn first(&self, value: &Value, counts: fn(&ErrorKind) -> bool) -> Option<Violation> {
        let error = self.schemas.validate(value, self.root).err()?;
        let leaf = leaves(&error).into_iter().find(|leaf| counts(&leaf.kind))?;
        let pointer = leaf.instance_location.to_string();
        let found = value.pointer(&pointer).filter(|_| omits_the_value(&leaf.kind));
        let found = found.map(|found| format!(" (it is {:.80})", found.to_string()));
        Some(Violation { message: leaf.kind.to_string() + &found.unwrap_or_default(), pointer })
    }
}

fn omits_the_value(kind: &ErrorKind) -> bool {
    matches!(kind, ErrorKind::Type { .. } | ErrorKind::Enum { .. } | ErrorKind::Const { .. })
}

/// Of several allowed forms, the one that the value is closest to explains the error.
fn leaves<'a, 's, 'v>(error: &'a ValidationError<'s, 'v>) -> Vec<&'a ValidationError<'s, 'v>> {
    let causes = error.causes.iter().map(leaves);
    let found = match error.kind {
        ErrorKind::AnyOf => causes.min_by_key(Vec::len).unwrap_or_default(),
        _ => causes.flatten().collect(),
    };
    if found.is_empty() { vec![error] } else { found }
}
