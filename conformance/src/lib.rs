//! The rule catalogue, checks and scheduler that judge an ANet hub.
