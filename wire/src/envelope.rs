//! The outer envelope, the only part of a message that a hub sees (ENV-01 to ENV-24).

use sha2::{Digest, Sha256};

use crate::access::Access;
use crate::cbor::{self, Fields, Item, Map, Node};
use crate::error::{Invalid, ensure, require};
use crate::hpke::SUITE;
use crate::registry::{Route, fixed, label};

/// The `Content-Type` of an envelope.
pub const CONTENT_TYPE: &str = Route::RelaySend.content_type().expect("the registry names it");
/// The key of the delivery credential.
pub const ACCESS_KEY: u64 = 7;
/// Keys from here up are extensions: ignored, stored and digested.
pub const FIRST_EXTENSION_KEY: u64 = 64;
const VERSION: u64 = fixed::SEALED_ENVELOPE_V;
const KNOWN_KEYS: [u64; 8] = [1, 2, 3, 4, 5, 6, ACCESS_KEY, 8];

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

/// Why an outer map is refused, in the order of the checks. To a hub each is `bad_envelope`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OuterFault {
    /// It is no such map, or a member is missing or of another type or length.
    #[error("bad-outer")]
    Malformed(#[from] Invalid),
    /// The version is not 2.
    #[error("bad-version")]
    Version,
    /// It has an unknown key below 64.
    #[error("unknown-critical-field")]
    CriticalField,
    /// The credential is missing or malformed.
    #[error("access-invalid")]
    Access(#[source] Invalid),
    /// The suite is not 1.
    #[error("unknown-suite")]
    Suite,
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

    /// The bytes to send. The credential is no part of the seal, so any may go on (CAP-05).
    pub fn encode(&self, access: &Access) -> Vec<u8> {
        self.to_map().with(ACCESS_KEY, access.to_map()).encode()
    }
}

impl<'a> Parsed<'a> {
    /// Parses and digests without copying.
    pub fn decode(bytes: &'a [u8]) -> Result<Self, Invalid> {
        Self::diagnose(bytes).map_err(|fault| match fault {
            OuterFault::Malformed(cause) => cause,
            OuterFault::Version => Invalid::new("the version is not 2"),
            OuterFault::CriticalField => Invalid::new("an unknown key below 64"),
            OuterFault::Access(cause) => Invalid::new(format!("the credential: {cause}")),
            OuterFault::Suite => Invalid::new("the suite is not 1"),
        })
    }

    /// Like [`Parsed::decode`], but names the check that failed.
    pub fn diagnose(bytes: &'a [u8]) -> Result<Self, OuterFault> {
        let outer = cbor::parse(bytes)?;
        let fields = outer.open_fields()?;
        require(fields.required::<u64>(1)? == VERSION, OuterFault::Version)?;
        require(has_only(&fields, &KNOWN_KEYS), OuterFault::CriticalField)?;
        let access = credential(&fields).map_err(OuterFault::Access)?;
        let (exp, to): (_, &str) = (fields.optional(8)?, fields.required(2)?);
        require(fields.required::<u64>(3)? == SUITE, OuterFault::Suite)?;
        let ct: &[u8] = fields.required(6)?;
        ensure(!to.is_empty() && !ct.is_empty(), "`to` or `ct` is empty")?;
        let entries = outer.entries()?.into_iter().map(|(key, value)| (key.raw(), value.raw()));
        Ok(Self {
            to,
            kid: fields.required(4)?,
            enc: fields.required(5)?,
            ct,
            access,
            exp,
            digest: digest_entries(entries.collect()),
        })
    }
}

/// Whether each key of an envelope's layer is known or an extension (CBOR-05).
pub(crate) fn has_only(fields: &Fields, known: &[u64]) -> bool {
    fields.keys().all(|key| known.contains(&key) || key >= FIRST_EXTENSION_KEY)
}

fn credential<'a>(fields: &Fields<'a>) -> Result<&'a [u8], Invalid> {
    let written = fields.required::<Node>(ACCESS_KEY)?.raw();
    Access::decode(written).map(|_| written)
}

fn digest_entries(mut entries: Vec<(&[u8], &[u8])>) -> [u8; 32] {
    // A key below 24 is its own encoding.
    entries.retain(|(key, _)| *key != [ACCESS_KEY as u8]);
    let head = Item::map_head(entries.len()).encode();
    let start = Sha256::new().chain_update(label::L4).chain_update([0]).chain_update(head);
    let parts = entries.into_iter().flat_map(|(key, value)| [key, value]);
    parts.fold(start, Digest::chain_update).finalize().into()
}

#[cfg(test)]
mod tests;
