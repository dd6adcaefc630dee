//! Lower-case hex, as public hashes are written (JSON-18).

use data_encoding::HEXLOWER;

use crate::error::{Invalid, sized};

/// Two digits a byte.
pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    HEXLOWER.encode(bytes.as_ref())
}

/// Refuses upper case.
pub fn decode(text: &str) -> Result<Vec<u8>, Invalid> {
    HEXLOWER.decode(text.as_bytes()).map_err(|_| Invalid::new("not lower-case hex"))
}

/// Decodes exactly `N` bytes.
pub fn decode_array<const N: usize>(text: &str) -> Result<[u8; N], Invalid> {
    sized(&decode(text)?)
}
