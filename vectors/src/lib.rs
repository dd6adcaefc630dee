//! Golden vectors for the ANet hub API, wire 3.

pub mod fixture;
