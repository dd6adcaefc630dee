//! Core deterministic CBOR (CBOR-01 to CBOR-10).
//!
//! [`parse`] validates without allocating and hands out borrowed [`Node`]s, so a large envelope is
//! never copied. [`Map`] and [`Item`] write.

mod read;
#[cfg(test)]
mod tests;
mod validate;
mod write;

pub use read::{Fields, FromCbor, Node, is_one_item, parse};
pub use write::{Item, Map};
