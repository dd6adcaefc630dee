//! How the vectors derive their keys and their randomness from names.

use std::convert::Infallible;

use hubcheck_wire::hash::{hmac_sha256, sha256, truncated};
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::sign::SigningKey;
use rand::{TryCryptoRng, TryRng};

/// The seeds of the vector with this id.
#[derive(Clone, Copy)]
pub(super) struct Seeds(pub(super) &'static str);

/// Gives one seed over and over, which makes HPKE choose the vector's ephemeral key.
pub(super) struct Ephemeral([u8; 32]);

impl Seeds {
    pub(super) fn label(self, role: &str) -> String {
        format!("anet-golden/v016/{}/{role}", self.0)
    }

    pub(super) fn seed(self, role: &str) -> [u8; 32] {
        sha256(&[self.label(role).as_bytes()])
    }

    pub(super) fn id(self, role: &str) -> [u8; 16] {
        truncated(self.seed(role))
    }

    pub(super) fn signing_key(self, role: &str) -> SigningKey {
        SigningKey::from_seed(self.seed(role))
    }

    pub(super) fn kem_key(self, role: &str) -> KemKey {
        KemKey::derive(&self.seed(role))
    }

    /// The private half of [`Seeds::kem_key`] by RFC 9180, section 7.1.3. The vectors list it
    /// before clamping, a form that the HPKE library does not give out.
    pub(super) fn kem_secret(self, role: &str) -> [u8; 32] {
        let domain = b"HPKE-v1KEM\x00\x20";
        let extracted = hmac_sha256(&[], &[domain, b"dkp_prk", &self.seed(role)]);
        let (length, first_block) = (32_u16.to_be_bytes(), [1]);
        hmac_sha256(&extracted, &[&length, domain, b"sk", &first_block])
    }

    pub(super) fn ephemeral(self, role: &str) -> Ephemeral {
        Ephemeral(self.seed(role))
    }
}

impl TryRng for Ephemeral {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(u32::from_le_bytes(std::array::from_fn(|at| self.0[at])))
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from_le_bytes(std::array::from_fn(|at| self.0[at])))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        for (byte, &seeded) in bytes.iter_mut().zip(self.0.iter().cycle()) {
            *byte = seeded;
        }
        Ok(())
    }
}

impl TryCryptoRng for Ephemeral {}
