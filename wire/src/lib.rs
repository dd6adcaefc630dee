//! The formats of the ANet hub API, wire 3.

pub mod json;

pub mod registry;
