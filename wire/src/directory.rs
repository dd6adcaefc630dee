//! Sealed directory entries, which only someone who knows the AID can find and open.

use std::ops::RangeInclusive;

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{ChaCha20Poly1305, KeyInit};
use hkdf::Hkdf;
use sha2::Sha256;

use crate::cbor::{self, Map};
use crate::error::{Invalid, ensure, without_nul};
use crate::hash::sha256;
use crate::registry::label;

/// The narrowest bucket that a client may ask for (DIR-21).
pub const MOST_CLIENT_BITS: u64 = 10;

const HASH_BITS: u64 = 256;

/// What the directory holds for one agent (DIR-03).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The agent.
    pub aid: String,
    /// Its hub's AID.
    pub home: String,
    /// Its encoded key history.
    pub kel: Vec<u8>,
    /// Its encoded, signed key set.
    pub keys: Vec<u8>,
    /// Its listed card.
    pub card: Option<Vec<u8>>,
    /// The witness notice for its tip.
    pub notice: Option<Vec<u8>>,
}

/// The leading bits of a hash, which name a bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Prefix {
    lowest: [u8; 32],
    bits: u64,
}

/// Where an agent's entry is filed (DIR-01).
pub fn hash(aid: &str) -> [u8; 32] {
    sha256(&[label::L9.as_bytes(), &[0], aid.as_bytes()])
}

/// The key of an agent's box (DIR-02).
pub fn box_key(aid: &str) -> [u8; 32] {
    let mut key = [0; 32];
    let derived = Hkdf::<Sha256>::new(None, aid.as_bytes()).expand(label::L10.as_bytes(), &mut key);
    derived.expect("HKDF yields one hash length");
    key
}

/// Seals any plaintext for `aid`.
pub fn seal(aid: &str, nonce: [u8; 12], plaintext: &[u8]) -> Vec<u8> {
    let payload = Payload { msg: plaintext, aad: &hash(aid) };
    let sealed =
        cipher(aid).encrypt(&nonce.into(), payload).expect("an entry is far below 256 GiB");
    [&nonce[..], &sealed].concat()
}

/// The plaintext of a box for `aid`, which may not be empty or hold U+0000.
pub fn unseal(aid: &str, sealed: &[u8]) -> Result<Vec<u8>, Invalid> {
    ensure(!aid.is_empty(), "the AID is empty")?;
    without_nul(&[aid])?;
    let (&nonce, msg) =
        sealed.split_first_chunk::<12>().ok_or(Invalid::new("the box is too short"))?;
    let aad = &hash(aid);
    let plaintext = cipher(aid).decrypt(&nonce.into(), Payload { msg, aad });
    plaintext.map_err(|_| Invalid::new("the box does not open"))
}

impl Entry {
    /// The CBOR map.
    pub fn to_map(&self) -> Map {
        Map::new()
            .with(1, &self.aid)
            .with(2, &self.home)
            .with(3, &self.kel)
            .with(4, &self.keys)
            .with_optional(5, self.card.as_ref())
            .with_optional(6, self.notice.as_ref())
    }

    /// The box.
    pub fn seal(&self, nonce: [u8; 12]) -> Vec<u8> {
        seal(&self.aid, nonce, &self.to_map().encode())
    }

    /// Opens the box of `aid`. What it holds is still to be verified.
    pub fn open(aid: &str, sealed: &[u8]) -> Result<Self, Invalid> {
        let plaintext = unseal(aid, sealed)?;
        let fields = cbor::parse(&plaintext)?.fields(&[1, 2, 3, 4, 5, 6])?;
        let entry = Self {
            aid: fields.required(1)?,
            home: fields.required(2)?,
            kel: fields.required(3)?,
            keys: fields.required(4)?,
            card: fields.optional(5)?,
            notice: fields.optional(6)?,
        };
        ensure(entry.aid == aid, "the entry is another agent's")?;
        let optional = [&entry.card, &entry.notice];
        let empty = entry.home.is_empty()
            || entry.kel.is_empty()
            || entry.keys.is_empty()
            || optional.contains(&&Some(Vec::new()));
        ensure(!empty, "a member is empty").map(|()| entry)
    }
}

impl Prefix {
    /// The first `bits` of a hash, at most all of them.
    pub fn of(hash: &[u8; 32], bits: u64) -> Self {
        let bits = bits.min(HASH_BITS);
        Self { lowest: std::array::from_fn(|index| hash[index] & mask(bits, index)), bits }
    }

    /// Reads the `prefix` and `bits` of a query (DIR-14).
    pub fn new(bytes: &[u8], bits: u64) -> Result<Self, Invalid> {
        ensure(bits <= HASH_BITS, "bits is above 256")?;
        let padded = std::array::from_fn(|index| bytes.get(index).copied().unwrap_or_default());
        let prefix = Self::of(&padded, bits);
        ensure(prefix.bytes() == bytes, "the prefix has another length, or spare bits set")?;
        Ok(prefix)
    }

    /// The `prefix` of a query.
    pub fn bytes(&self) -> &[u8] {
        &self.lowest[..self.bits.div_ceil(8) as usize]
    }

    /// The `bits` of a query.
    pub fn bits(&self) -> u64 {
        self.bits
    }

    /// The bucket that holds this one and has at most `bits` bits.
    pub fn widened_to(&self, bits: u64) -> Self {
        Self::of(&self.lowest, bits.min(self.bits))
    }

    /// The hashes of the bucket.
    pub fn range(&self) -> RangeInclusive<[u8; 32]> {
        self.lowest..=std::array::from_fn(|index| self.lowest[index] | !mask(self.bits, index))
    }
}

/// The bits of byte `index` that lie within the first `bits`.
fn mask(bits: u64, index: usize) -> u8 {
    let kept = bits.saturating_sub(8 * index as u64).min(8);
    (0xff00_u16 >> kept) as u8
}

fn cipher(aid: &str) -> ChaCha20Poly1305 {
    ChaCha20Poly1305::new(&box_key(aid).into())
}
