//! What ties the inner signature to the layers of encryption around it.

use crate::cbor::{Item, Map};
use crate::hash::sha256;
use crate::hpke::SUITE;

use super::message::{BODY_KEY, SIGNATURE_KEY};

/// The HPKE exporter context of the `ack_key` (SEAL-02).
pub(super) const ACK_LABEL: &[u8] = b"anet-dack/v1";

/// The public side of one layer of encryption.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    /// The recipient's key.
    pub kid: [u8; 16],
    /// The encapsulated key.
    pub enc: [u8; 32],
}

/// The layers of one envelope. A signature covers them, so it cannot be moved to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The layer to the recipient's epoch key.
    pub first: Layer,
    /// The layer to its interaction key.
    pub second: Option<Layer>,
}

impl Layer {
    /// The HPKE `info` of a first layer (SEAL-01).
    pub fn first_info(to: &str, kid: &[u8; 16]) -> Vec<u8> {
        info("anet-seal/v2", to, kid)
    }

    /// The HPKE `info` of a second layer (SEAL-03).
    pub fn second_info(to: &str, kid: &[u8; 16]) -> Vec<u8> {
        info("anet-ix/v2", to, kid)
    }
}

impl Binding {
    /// What the sender signs for an inner map with this `body` (SEAL-04).
    pub fn preimage(&self, inner: Map, body: &[u8]) -> Vec<u8> {
        inner
            .without(SIGNATURE_KEY)
            .with(0, "anet-relay-sig/v2")
            .with(BODY_KEY, sha256(&[body]))
            .with(30, self.first.enc)
            .with(31, self.first.kid)
            .with(32, SUITE)
            .with(33, self.second.map_or_else(Item::null, |it| it.kid.into()))
            .with(34, self.second.map_or_else(Item::null, |it| it.enc.into()))
            .encode()
    }
}

fn info(label: &str, to: &str, kid: &[u8; 16]) -> Vec<u8> {
    Map::new().with(1, label).with(2, to).with(3, SUITE).with(4, *kid).encode()
}
