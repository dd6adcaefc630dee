//! Hashes over several parts, joined without a separator.

use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

/// SHA-256.
pub fn sha256(parts: &[&[u8]]) -> [u8; 32] {
    parts.iter().fold(Sha256::new(), Digest::chain_update).finalize().into()
}

/// HMAC-SHA256.
pub fn hmac_sha256(key: &[u8], parts: &[&[u8]]) -> [u8; 32] {
    let keyed = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    parts.iter().fold(keyed, Mac::chain_update).finalize().into_bytes().into()
}

/// The first half of a hash.
pub fn truncated(hash: [u8; 32]) -> [u8; 16] {
    std::array::from_fn(|index| hash[index])
}
