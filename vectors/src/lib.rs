//! Golden vectors for the ANet hub API, wire 3.
