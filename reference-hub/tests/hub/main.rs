//! What the conformance checks cannot see: repeatability, when a body is read, the HTTP shell and
//! the control API.

mod bounds;
mod control;
mod core;
mod directory;
mod federation;
mod money;
mod restart;
mod shell;
mod support;
mod vectors;
