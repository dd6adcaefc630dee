//! Suite 1: HPKE base mode with X25519, HKDF-SHA256 and ChaCha20-Poly1305.

use hpke::aead::{AeadCtxR, AeadCtxS, ChaCha20Poly1305};
use hpke::kdf::HkdfSha256;
use hpke::kem::X25519HkdfSha256 as Dhkem;
use hpke::{Deserializable, HpkeError, Kem, OpModeR, OpModeS, Serializable};
use rand::{CryptoRng, RngExt};

use crate::Invalid;

/// The number of this suite.
pub const SUITE: u64 = 1;

/// An X25519 key pair.
#[derive(Clone)]
pub struct KemKey {
    secret: <Dhkem as Kem>::PrivateKey,
    public: [u8; 32],
}

/// The sealing side of a context.
pub struct Sender {
    /// The encapsulated key, which the receiver needs.
    pub enc: [u8; 32],
    context: AeadCtxS<ChaCha20Poly1305, HkdfSha256, Dhkem>,
}

/// The opening side of a context.
pub struct Receiver(AeadCtxR<ChaCha20Poly1305, HkdfSha256, Dhkem>);

impl KemKey {
    /// A random pair.
    pub fn generate(rng: &mut impl CryptoRng) -> Self {
        Self::from_secret(rng.random())
    }

    /// The pair of a private key.
    pub fn from_secret(secret: [u8; 32]) -> Self {
        Self::of(Deserializable::from_bytes(&secret).expect("any 32 bytes are an X25519 key"))
    }

    /// RFC 9180's `DeriveKeyPair`.
    pub fn derive(input: &[u8]) -> Self {
        Self::of(Dhkem::derive_keypair(input).0)
    }

    /// The public key.
    pub fn public(&self) -> [u8; 32] {
        self.public
    }

    /// The id under which the key is published or announced (ENV-25).
    pub fn kid(&self) -> [u8; 16] {
        crate::keyset::kid(SUITE as u8, &self.public)
    }

    fn of(secret: <Dhkem as Kem>::PrivateKey) -> Self {
        Self { public: Dhkem::sk_to_pk(&secret).to_bytes().into(), secret }
    }
}

impl Sender {
    /// A context for `recipient`. Fails for a point of low order.
    pub fn new(
        recipient: &[u8; 32],
        info: &[u8],
        rng: &mut impl CryptoRng,
    ) -> Result<Self, Invalid> {
        let recipient = Deserializable::from_bytes(recipient)?;
        let (enc, context) =
            hpke::setup_sender_with_rng::<_, _, Dhkem>(&OpModeS::Base, &recipient, info, rng)?;
        Ok(Self { enc: enc.to_bytes().into(), context })
    }

    /// The next ciphertext, with empty associated data.
    pub fn seal(&mut self, plaintext: &[u8]) -> Result<Vec<u8>, Invalid> {
        Ok(self.context.seal(plaintext, &[])?)
    }

    /// 32 bytes that both sides can derive.
    pub fn export(&self, label: &[u8]) -> Result<[u8; 32], Invalid> {
        let mut secret = [0; 32];
        self.context.export(label, &mut secret)?;
        Ok(secret)
    }
}

impl Receiver {
    /// The context that `enc` set up for `key`.
    pub fn new(key: &KemKey, enc: &[u8; 32], info: &[u8]) -> Result<Self, Invalid> {
        let enc = Deserializable::from_bytes(enc)?;
        Ok(Self(hpke::setup_receiver(&OpModeR::Base, &key.secret, &enc, info)?))
    }

    /// The next plaintext.
    pub fn open(&mut self, ciphertext: &[u8]) -> Result<Vec<u8>, Invalid> {
        Ok(self.0.open(ciphertext, &[])?)
    }

    /// See [`Sender::export`].
    pub fn export(&self, label: &[u8]) -> Result<[u8; 32], Invalid> {
        let mut secret = [0; 32];
        self.0.export(label, &mut secret)?;
        Ok(secret)
    }
}

impl From<HpkeError> for Invalid {
    fn from(error: HpkeError) -> Self {
        Self::new(format!("HPKE: {error}"))
    }
}
