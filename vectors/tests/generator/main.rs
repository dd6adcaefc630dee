//! The generator, from a registry's text to files on disk.

mod folder;
mod overlay;
mod registry;

use hubcheck_vectors::{Fault, Files, generate};
use hubcheck_wire::registry::{Registry, SOURCE};
use serde_json::Value;

fn ours() -> Value {
    serde_json::from_str(SOURCE).unwrap()
}

fn parsed(registry: &Value) -> Registry {
    Registry::parse(&registry.to_string()).unwrap()
}

fn files_of(registry: &Value) -> Result<Files, Fault> {
    generate(&hubcheck_vectors::overlay(parsed(registry)).registry)
}

fn endpoint<'a>(registry: &'a mut Value, path: &str) -> &'a mut Value {
    let endpoints = registry["hub_api"]["endpoints"].as_array_mut().unwrap();
    endpoints.iter_mut().find(|it| it["path"] == path).unwrap()
}

fn push(array: &mut Value, item: Value) {
    array.as_array_mut().unwrap().push(item);
}
