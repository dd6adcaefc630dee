//! Content identifiers, of which AIDs are a kind (CID-01 to CID-04).

use std::sync::LazyLock;

use data_encoding::{Encoding, Specification};

use crate::hash::sha256;

/// CID version 1, the CBOR codec, and a SHA-256 of 32 bytes.
const PREFIX: [u8; 4] = [0x01, 0x71, 0x12, 0x20];
const TEXT_LENGTH: usize = 59;

static BASE32: LazyLock<Encoding> = LazyLock::new(|| {
    let mut lower_case = Specification::new();
    lower_case.symbols.push_str("abcdefghijklmnopqrstuvwxyz234567");
    lower_case.encoding().expect("32 distinct symbols")
});

/// The CID of some bytes.
pub fn of(bytes: &[u8]) -> String {
    format!("b{}", BASE32.encode(&[&PREFIX[..], &sha256(&[bytes])].concat()))
}

/// Whether `text` is a complete AID in its one spelling.
pub fn is_aid(text: &str) -> bool {
    let digits = text.strip_prefix('b').filter(|_| text.len() == TEXT_LENGTH);
    let mut bytes = [0; PREFIX.len() + 32];
    digits.is_some_and(|it| BASE32.decode_mut(it.as_bytes(), &mut bytes).is_ok())
        && bytes.starts_with(&PREFIX)
}
