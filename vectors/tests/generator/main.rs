//! The generator, from a registry's text to files on disk.

mod diff;
mod folder;
mod overlay;
mod registry;

use hubcheck_vectors::{Files, SourceError, generate, read_registry};
use hubcheck_wire::registry::{Registry, SOURCE};
use serde_json::Value;

fn ours() -> Value {
    serde_json::from_str(SOURCE).unwrap()
}

fn parsed(registry: &Value) -> Registry {
    Registry::parse(&registry.to_string()).unwrap()
}

fn files_of(registry: &Value) -> Result<Files, SourceError> {
    Ok(generate(&read_registry(&registry.to_string())?.registry)?)
}

/// Our registry with one attribute set, whether or not it was. Null takes it away.
fn with(pointer: &str, value: Value) -> Value {
    let (mut registry, (around, name)) = (ours(), pointer.rsplit_once('/').unwrap());
    match registry.pointer_mut(around).unwrap() {
        Value::Array(entries) if value.is_null() => drop(entries.remove(name.parse().unwrap())),
        Value::Array(entries) => entries.push(value),
        object => object[name] = value,
    }
    registry
}

fn endpoint<'a>(registry: &'a mut Value, path: &str) -> &'a mut Value {
    let endpoints = registry["hub_api"]["endpoints"].as_array_mut().unwrap();
    endpoints.iter_mut().find(|it| it["path"] == path).unwrap()
}

fn push(array: &mut Value, item: Value) {
    array.as_array_mut().unwrap().push(item);
}
