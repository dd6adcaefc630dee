//! The key of a sending session (SESS-06, SESS-10).

use rand::CryptoRng;
use subtle::ConstantTimeEq;

use crate::error::{Invalid, ensure, sized, without_nul};
use crate::hash::{hmac_sha256, sha256};
use crate::hpke::{KemKey, Receiver, Sender};
use crate::registry::label;

/// A session's id and its secret.
#[derive(Clone)]
pub struct SessionKey {
    /// The id.
    pub sid: [u8; 16],
    /// The MAC key.
    pub key: [u8; 32],
}

/// A session key on its way to the agent.
#[derive(Clone, Debug)]
pub struct SealedKey {
    /// The encapsulated key.
    pub enc: [u8; 32],
    /// The ciphertext, 48 bytes.
    pub ct: Vec<u8>,
}

/// What the MAC of a send covers, besides the session's id.
#[derive(Clone, Copy, Debug)]
pub struct Covered<'a> {
    /// The value of `X-ANet-TS`.
    pub ts: u64,
    /// The method.
    pub method: &'a str,
    /// The path and query, as sent.
    pub target: &'a str,
    /// The value of `X-ANet-Home`; empty without one.
    pub home: &'a str,
    /// The whole envelope.
    pub body: &'a [u8],
}

/// The HPKE `info` that binds a key to its hub and session.
pub fn info(hub: &str, sid: &[u8; 16]) -> Vec<u8> {
    [label::L7.as_bytes(), hub.as_bytes(), sid].join(&0)
}

impl SessionKey {
    /// Seals the key to the agent's one-time key. Fails if that is of low order.
    pub fn seal(
        &self,
        hub: &str,
        epk: &[u8; 32],
        rng: &mut impl CryptoRng,
    ) -> Result<SealedKey, Invalid> {
        without_nul(&[hub])?;
        let mut sender = Sender::new(epk, &info(hub, &self.sid), rng)?;
        Ok(SealedKey { enc: sender.enc, ct: sender.seal(&self.key)? })
    }

    /// Opens what [`SessionKey::seal`] made.
    pub fn open(
        hub: &str,
        sid: [u8; 16],
        one_time: &KemKey,
        enc: &[u8; 32],
        ct: &[u8],
    ) -> Result<Self, Invalid> {
        without_nul(&[hub])?;
        let key = Receiver::new(one_time, enc, &info(hub, &sid))?.open(ct)?;
        Ok(Self { sid, key: sized(&key)? })
    }

    /// The MAC of a send; `home` is empty without a hint.
    pub fn mac(&self, ts: u64, method: &str, target: &str, home: &str, body: &[u8]) -> [u8; 32] {
        let send = Covered { ts, method, target, home, body };
        hmac_sha256(&self.key, &[&send.mac_input(&self.sid)])
    }

    /// Checks the MAC of a send, in constant time.
    pub fn verify(&self, send: &Covered, mac: &[u8; 32]) -> Result<(), Invalid> {
        without_nul(&[send.method, send.target, send.home])?;
        let expected = self.mac(send.ts, send.method, send.target, send.home, send.body);
        ensure(expected.ct_eq(mac).into(), "the MAC does not match")
    }
}

impl Covered<'_> {
    /// The bytes that the session's key authenticates.
    pub fn mac_input(&self, sid: &[u8; 16]) -> Vec<u8> {
        let texts = [&self.ts.to_string(), self.method, self.target, self.home].join("\0");
        [label::L8.as_bytes(), sid, texts.as_bytes(), &sha256(&[self.body])].join(&0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: SessionKey = SessionKey { sid: [1; 16], key: [2; 32] };

    #[test]
    fn a_key_opens_only_for_its_hub_and_session() {
        let one_time = KemKey::derive(b"one-time");
        let sealed = KEY.seal("hub", &one_time.public(), &mut crate::tests::rng()).unwrap();
        let open = |hub, sid| SessionKey::open(hub, sid, &one_time, &sealed.enc, &sealed.ct);
        assert_eq!(open("hub", KEY.sid).unwrap().key, KEY.key);
        assert!(open("another", KEY.sid).is_err() && open("hub", [3; 16]).is_err());
    }

    #[test]
    fn a_mac_cannot_be_moved_across_a_separator() {
        let send = Covered { ts: 7, method: "POST", target: "/a", home: "", body: b"" };
        assert_eq!(KEY.verify(&send, &KEY.mac(7, "POST", "/a", "", b"")), Ok(()));
        assert!(KEY.verify(&send, &KEY.mac(8, "POST", "/a", "", b"")).is_err());
        let moved = Covered { target: "/a\0b", ..send };
        assert_eq!(KEY.verify(&moved, &KEY.mac(7, "POST", "/a", "b\0", b"")), Err(Invalid::NUL));
    }
}
