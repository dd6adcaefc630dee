//! Restarts of real processes, on the hub in `reference-hub/examples/durable`.
//!
//! A plain `cargo test` builds that hub. Before `--test durable`, build it in the same profile:
//! `cargo build --workspace --example durable`.

#![cfg(unix)]

mod means;
#[path = "../cli/support.rs"]
#[allow(dead_code)]
mod support;
mod verdicts;

use std::path::{Path, PathBuf};

/// Where cargo has put the hub, in the profile of this test.
fn hub_program() -> PathBuf {
    let program = Path::new(env!("CARGO_BIN_EXE_hubcheck")).with_file_name("examples/durable");
    assert!(program.exists(), "first: cargo build --workspace --example durable, in this profile");
    program
}
