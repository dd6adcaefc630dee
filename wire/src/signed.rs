//! The form that payments, receipts and attestations share: a map beside its attribution.

use crate::cbor::{self, FromCbor, Item, Map, Node};
use crate::cid;
use crate::error::{Invalid, ensure};
use crate::identity::Identity;
use crate::kel::{Kel, KeyState, ObjectFault};
use crate::sign::Attribution;

/// A closed map that an identity signs.
pub trait Statement: for<'a> FromCbor<'a> {
    /// Whether the wire form wraps the map in a byte string instead of embedding it (CBOR-04).
    const WRAPPED: bool;

    /// The CBOR map.
    fn to_map(&self) -> Map;

    /// The CID of the encoded map; the signature is no part of it.
    fn id(&self) -> String {
        cid::of(&self.to_map().encode())
    }

    /// Signs with the identity's current key.
    fn sign(self, identity: &Identity) -> Signed<Self> {
        Signed { attribution: identity.attribute(&self.to_map().encode()), body: self }
    }

    /// Reads the encoded map, which has to re-encode to itself.
    fn decode(bytes: &[u8]) -> Result<Self, Invalid> {
        let body: Self = cbor::parse(bytes)?.get()?;
        ensure(body.to_map().encode() == bytes, "an empty optional member is written")?;
        Ok(body)
    }
}

/// A statement with its signature, which is not verified until [`Signed::verify`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signed<T> {
    /// What is stated.
    pub body: T,
    /// Who signed it.
    pub attribution: Attribution,
}

impl<T: Statement> Signed<T> {
    /// The map of the wire form.
    pub fn to_map(&self) -> Map {
        Self::frame(self.body.to_map().encode(), &self.attribution)
    }

    /// The wire form around any bytes, correctly signed.
    pub fn sign_bytes(body: Vec<u8>, identity: &Identity) -> Map {
        let attribution = identity.attribute(&body);
        Self::frame(body, &attribution)
    }

    /// The wire form.
    pub fn encode(&self) -> Vec<u8> {
        self.to_map().encode()
    }

    /// Reads the wire form.
    pub fn decode(bytes: &[u8]) -> Result<Self, Invalid> {
        let wire = cbor::parse(bytes)?.fields(&[1, 2])?;
        let body = if T::WRAPPED { wire.required(1)? } else { wire.required::<Node>(1)?.raw() };
        let attribution: Attribution = wire.required(2)?;
        ensure(!T::WRAPPED || attribution.preimage_ref.is_none(), "it has a `preimage_ref`")?;
        Ok(Self { body: T::decode(body)?, attribution })
    }

    /// Verifies under the signer's history as it stood at the time `at` (KEL-31).
    pub fn verify<'k>(&self, signer: &'k Kel, at: u64) -> Result<KeyState<'k>, ObjectFault> {
        signer.verify_object(&self.body.to_map().encode(), &self.attribution, at)
    }

    fn frame(body: Vec<u8>, attribution: &Attribution) -> Map {
        let body = if T::WRAPPED { body.into() } else { Item::raw(body) };
        Map::new().with(1, body).with(2, attribution.to_map())
    }
}
