//! An in-memory reference hub for the ANet hub API, wire 3.
