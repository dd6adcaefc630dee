//! The formats of the ANet hub API, wire 3.
