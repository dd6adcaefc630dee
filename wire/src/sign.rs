//! Ed25519 keys, and the envelope that attributes a signature to a key state.
//!
//! aws-lc signs and makes keys in half of dalek's time. dalek verifies faster, and can tell a key
//! of small order.

use std::fmt;
use std::sync::Arc;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use ed25519_dalek::{Signature, Verifier};
use rand::{CryptoRng, RngExt};

use crate::cbor::{FromCbor, Map, Node};
use crate::error::{Invalid, ensure};
use crate::registry::fixed;

/// COSE's number for EdDSA.
const EDDSA: i64 = fixed::AOBJ_ENVELOPE_ALG;

/// A private key.
#[derive(Clone)]
pub struct SigningKey {
    seed: [u8; 32],
    pair: Arc<Ed25519KeyPair>,
}

/// A public key, decompressed once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VerifyingKey(ed25519_dalek::VerifyingKey);

/// A detached signature with its signer and key state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribution {
    /// The signer's AID.
    pub signer: String,
    /// The key state that signed.
    pub key_state_seq: u64,
    /// The algorithm; only -8 verifies (KEL-30).
    pub alg: i64,
    /// The signature; only 64 bytes verify.
    pub sig: Vec<u8>,
    /// Optional, and forbidden in notices and reviews.
    pub preimage_ref: Option<String>,
}

impl SigningKey {
    /// The key of a seed.
    pub fn from_seed(seed: [u8; 32]) -> Self {
        let pair = Ed25519KeyPair::from_seed_unchecked(&seed).expect("any 32 bytes are a seed");
        Self { seed, pair: Arc::new(pair) }
    }

    /// A random key.
    pub fn generate(rng: &mut impl CryptoRng) -> Self {
        Self::from_seed(rng.random())
    }

    /// The secret seed.
    pub fn seed(&self) -> [u8; 32] {
        self.seed
    }

    /// The public key's bytes.
    pub fn public(&self) -> [u8; 32] {
        self.pair.public_key().as_ref().try_into().expect("a public key has 32 bytes")
    }

    /// Signs with no prefix and no pre-hash.
    pub fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.pair.sign(message).as_ref().try_into().expect("a signature has 64 bytes")
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "SigningKey(for {})", crate::hex::encode(self.public()))
    }
}

impl VerifyingKey {
    /// Refuses what is not on the curve, and points of small order (KEL-17).
    pub fn from_bytes(bytes: &[u8; 32]) -> Result<Self, Invalid> {
        let key = ed25519_dalek::VerifyingKey::from_bytes(bytes).ok().filter(|key| !key.is_weak());
        key.map(Self).ok_or(Invalid::new("not a usable Ed25519 key"))
    }

    /// Whether `bytes` are a point under which anyone can sign.
    pub fn has_small_order(bytes: &[u8; 32]) -> bool {
        ed25519_dalek::VerifyingKey::from_bytes(bytes).is_ok_and(|key| key.is_weak())
    }

    /// The key's bytes.
    pub fn to_bytes(&self) -> [u8; 32] {
        self.0.to_bytes()
    }

    /// Verifies without the cofactor, and refuses a non-canonical S (KEL-19).
    pub fn verify(&self, message: &[u8], signature: &[u8; 64]) -> bool {
        self.0.verify(message, &Signature::from_bytes(signature)).is_ok()
    }
}

impl Attribution {
    /// A well-formed attribution.
    pub fn new(signer: &str, key_state_seq: u64, sig: [u8; 64]) -> Self {
        Self {
            signer: signer.to_owned(),
            key_state_seq,
            alg: EDDSA,
            sig: sig.into(),
            preimage_ref: None,
        }
    }

    /// The signature, if the algorithm and the length are right (KEL-30).
    pub fn signature(&self) -> Result<[u8; 64], Invalid> {
        ensure(self.alg == EDDSA, "the signature's algorithm is not EdDSA")?;
        crate::error::sized(&self.sig)
    }

    /// The CBOR map.
    pub fn to_map(&self) -> Map {
        Map::new()
            .with(1, &self.signer)
            .with(2, self.key_state_seq)
            .with(3, self.alg)
            .with(4, &self.sig)
            .with_optional(5, self.preimage_ref.as_ref())
    }
}

impl FromCbor<'_> for Attribution {
    fn from_cbor(node: Node) -> Result<Self, Invalid> {
        let fields = node.fields(&[1, 2, 3, 4, 5])?;
        Ok(Self {
            signer: fields.required(1)?,
            key_state_seq: fields.required(2)?,
            alg: fields.required(3)?,
            sig: fields.required(4)?,
            preimage_ref: fields.optional(5)?,
        })
    }
}
