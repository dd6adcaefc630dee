//! The registry's property test, with inputs that coverage guides.
#![no_main]

#[path = "../../wire/src/registry/property.rs"]
mod property;

use hubcheck_wire::registry::{FORMAT, Registry, RegistryError};

libfuzzer_sys::fuzz_target!(|text: &str| property::check(text));
