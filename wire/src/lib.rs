//! The formats of the ANet hub API, wire 3.
//!
//! Nothing here does I/O, reads a clock or draws on the system's randomness: times are Unix
//! milliseconds given by the caller. AIDs are plain strings, and each CBOR object has `to_map`,
//! so that a test can break one thing and sign again.

#![deny(clippy::disallowed_methods, clippy::iter_over_hash_type)]

pub mod access;
pub mod b64;
pub mod card;
pub mod cbor;
pub mod cid;
pub mod dack;
pub mod decimal;
pub mod directory;
pub mod envelope;
mod error;
pub mod hash;
pub mod header;
pub mod hex;
pub mod hpke;
pub mod identity;
pub mod json;
pub mod kel;
pub mod keyset;
pub mod liability;
pub mod notice;
pub mod payment;
pub mod pow;
pub mod registry;
pub mod relayauth;
pub mod review;
pub mod seal;
pub mod session;
pub mod sign;
pub mod signed;
pub mod supply;
#[cfg(test)]
mod tests;
pub mod time;

pub use error::Invalid;
