//! The outer envelope, the only part of a message that a hub sees (ENV-01 to ENV-24).

use sha2::{Digest, Sha256};

use crate::cbor::{self, Item, Map, Node};
use crate::error::{Invalid, ensure};
use crate::hpke::SUITE;

/// The `Content-Type` of an envelope.
pub const CONTENT_TYPE: &str = "application/vnd.anet.envelope+cbor";
/// The key of the delivery credential.
pub const ACCESS_KEY: u64 = 7;
/// Keys from here up are extensions: ignored, stored and digested.
pub const FIRST_EXTENSION_KEY: u64 = 64;
const VERSION: u64 = 2;
const LAST_KNOWN_KEY: u64 = 8;

/// A sealed message without its credential.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Envelope {
    /// The recipient.
    pub to: String,
    /// The recipient's key that it is sealed to.
    pub kid: [u8; 16],
    /// The encapsulated key.
    pub enc: [u8; 32],
    /// The ciphertext.
    pub ct: Vec<u8>,
    /// The expiry of a one-shot envelope.
    pub exp: Option<u64>,
}

/// A received envelope, borrowed from its bytes.
#[derive(Clone, Debug)]
pub struct Parsed<'a> {
    /// The recipient; any non-empty text.
    pub to: &'a str,
    /// The recipient's key that it is sealed to.
    pub kid: [u8; 16],
    /// The encapsulated key.
    pub enc: [u8; 32],
    /// The ciphertext.
    pub ct: &'a [u8],
    /// The encoded credential, for the caller to decode or to compare with one that it has.
    pub access: &'a [u8],
    /// The expiry of a one-shot envelope.
    pub exp: Option<u64>,
    /// The identity of the envelope; see [`digest`].
    pub digest: [u8; 32],
}

/// The digest of an outer map, which leaves the credential out (ENV-22).
pub fn digest(outer: &Map) -> [u8; 32] {
    digest_entries(outer.entries().collect())
}

impl Envelope {
    /// The outer map without the credential.
    pub fn to_map(&self) -> Map {
        Map::new()
            .with(1, VERSION)
            .with(2, &self.to)
            .with(3, SUITE)
            .with(4, self.kid)
            .with(5, self.enc)
            .with(6, &self.ct)
            .with_optional(8, self.exp)
    }
}

impl<'a> Parsed<'a> {
    /// Parses and digests without copying.
    pub fn decode(bytes: &'a [u8]) -> Result<Self, Invalid> {
        let outer = cbor::parse(bytes)?;
        let fields = outer.open_fields()?;
        ensure(
            fields.required::<u64>(1)? == VERSION,
            "the version is not 2",
        )?;
        let allowed = |key| (1..=LAST_KNOWN_KEY).contains(&key) || key >= FIRST_EXTENSION_KEY;
        ensure(fields.keys().all(allowed), "an unknown key below 64")?;
        ensure(fields.required::<u64>(3)? == SUITE, "the suite is not 1")?;
        let (to, ct): (&str, &[u8]) = (fields.required(2)?, fields.required(6)?);
        ensure(!to.is_empty() && !ct.is_empty(), "`to` or `ct` is empty")?;
        let entries = outer
            .entries()?
            .into_iter()
            .map(|(key, value)| (key.raw(), value.raw()));
        Ok(Self {
            to,
            kid: fields.required(4)?,
            enc: fields.required(5)?,
            ct,
            access: fields.required::<Node>(ACCESS_KEY)?.raw(),
            exp: fields.optional(8)?,
            digest: digest_entries(entries.collect()),
        })
    }
}

fn digest_entries(mut entries: Vec<(&[u8], &[u8])>) -> [u8; 32] {
    // A key below 24 is its own encoding.
    entries.retain(|(key, _)| *key != [ACCESS_KEY as u8]);
    let head = Item::map_head(entries.len()).encode();
    let start = Sha256::new()
        .chain_update(b"anet-env/v2\0")
        .chain_update(head);
    let parts = entries.into_iter().flat_map(|(key, value)| [key, value]);
    parts.fold(start, Digest::chain_update).finalize().into()
}
