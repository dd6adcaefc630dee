//! The sender's side (SEAL-01 to SEAL-09).

use rand::CryptoRng;

use super::binding::ACK_LABEL;
use super::message::SIGNATURE_KEY;
use super::{Binding, Layer, Message, Wrap};
use crate::cbor::Map;
use crate::dack::AckKey;
use crate::envelope::Envelope;
use crate::hpke::{self, SUITE};
use crate::sign::SigningKey;
use crate::{Invalid, keyset};

/// The recipient's keys, and how the envelope is to travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// An epoch key from the recipient's published set.
    pub epoch_key: [u8; 32],
    /// The key that the recipient announced in this interaction; it adds the second layer.
    pub interaction_key: Option<[u8; 32]>,
    /// Whether the envelope shows the message's expiry to the hub (ENV-20).
    pub one_shot: bool,
}

/// A sealed message. Keep it for retries: sealing again makes another envelope (SEAL-10).
#[derive(Clone, Debug)]
pub struct Sealed {
    /// The envelope, still without a credential.
    pub envelope: Envelope,
    /// The key that reads its confirmation.
    pub ack_key: AckKey,
}

/// The steps of [`seal`], for a caller who wants to see or change something between them.
pub struct Sealer {
    to: String,
    binding: Binding,
    first: hpke::Sender,
    second: Option<hpke::Sender>,
}

/// Signs with the sender's identity key, pads and encrypts. Fails for a key of low order.
pub fn seal(
    message: &Message,
    key: &SigningKey,
    address: &Address,
    rng: &mut impl CryptoRng,
) -> Result<Sealed, Invalid> {
    let mut sealer = Sealer::new(&message.to, address, rng)?;
    let inner = sealer.sign(message.to_map(), &message.body, key);
    let wrap = sealer.wrap(&inner.encode())?;
    sealer.finish(&wrap.encode(), address.one_shot.then_some(message.exp))
}

impl Address {
    /// One layer, for an ordinary queued message.
    pub fn new(epoch_key: [u8; 32]) -> Self {
        Self { epoch_key, interaction_key: None, one_shot: false }
    }
}

impl Sealer {
    /// Sets up the layers, which the signature has to cover.
    pub fn new(to: &str, address: &Address, rng: &mut impl CryptoRng) -> Result<Self, Invalid> {
        let mut set_up = |key: [u8; 32], info: fn(&str, &[u8; 16]) -> Vec<u8>| {
            let kid = keyset::kid(SUITE as u8, &key);
            let context = hpke::Sender::new(&key, &info(to, &kid), rng);
            context.map(|context| (Layer { kid, enc: context.enc }, context))
        };
        let (first_layer, first) = set_up(address.epoch_key, Layer::first_info)?;
        let second = address.interaction_key.map(|key| set_up(key, Layer::second_info));
        let (second_layer, second) = second.transpose()?.unzip();
        Ok(Self {
            to: to.to_owned(),
            binding: Binding { first: first_layer, second: second_layer },
            first,
            second,
        })
    }

    /// The layers.
    pub fn binding(&self) -> Binding {
        self.binding
    }

    /// Adds the signature to an inner map that holds `body`.
    pub fn sign(&self, inner: Map, body: &[u8], key: &SigningKey) -> Map {
        let signature = key.sign(&self.binding.preimage(inner.clone(), body));
        inner.with(SIGNATURE_KEY, signature)
    }

    /// Puts the encoded inner map under the second layer, if there is one, and pads (SEAL-05).
    pub fn wrap(&mut self, inner: &[u8]) -> Result<Map, Invalid> {
        let ciphertext = self.second.as_mut().map(|layer| layer.seal(inner)).transpose()?;
        let wrap =
            Wrap { second: self.binding.second, body: ciphertext.as_deref().unwrap_or(inner) };
        Ok(wrap.to_map())
    }

    /// Puts the encoded wrap under the first layer (SEAL-08).
    pub fn finish(mut self, wrap: &[u8], exp: Option<u64>) -> Result<Sealed, Invalid> {
        let Layer { kid, enc } = self.binding.first;
        Ok(Sealed {
            envelope: Envelope { to: self.to, kid, enc, ct: self.first.seal(wrap)?, exp },
            ack_key: AckKey(self.first.export(ACK_LABEL)?),
        })
    }
}
