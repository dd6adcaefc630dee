//! An agent's key set, and the capabilities and envelopes that depend on it.

use hubcheck_wire::access::{Cap, CapBody, Capability, Class};
use hubcheck_wire::b64;
use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::keyset::{EncKey, KeySet, Mailbox};
use hubcheck_wire::registry::{Reason, Route, constant};
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::time::{DAY, MINUTE};
use serde_json::json;

use super::Agent;
use crate::{Entropy, Error, Reply, Request};

const USUAL_CIPHERTEXT_BYTES: usize = 48;

/// The latest key set, with its private halves.
pub(super) struct Keys {
    pub(super) set: KeySet,
    encryption: KemKey,
    mailbox: SigningKey,
}

impl Keys {
    pub(super) fn new(aid: &str, now: u64, entropy: &Entropy) -> Self {
        let encryption = entropy.with(KemKey::generate);
        let mailbox = SigningKey::from_seed(entropy.array());
        let set = KeySet {
            aid: aid.to_owned(),
            seq: 1,
            keys: vec![valid_from(now, &encryption)],
            issued_at: now,
            mailbox: Mailbox { epoch: 1, public: mailbox.public() },
        };
        Self { set, encryption, mailbox }
    }
}

impl Agent {
    /// The key set that the agent registers with or has last published.
    pub fn key_set(&self) -> &KeySet {
        &self.keys.set
    }

    /// The key that opens envelopes sealed to the agent.
    pub fn encryption_key(&self) -> &KemKey {
        &self.keys.encryption
    }

    /// The key that signs the agent's capabilities.
    pub fn mailbox_key(&self) -> &SigningKey {
        &self.keys.mailbox
    }

    /// The successor of the present key set: the same keys, valid from now, with the next `seq`.
    pub fn next_key_set(&self) -> KeySet {
        KeySet {
            seq: self.keys.set.seq + 1,
            keys: vec![valid_from(self.now(), &self.keys.encryption)],
            issued_at: self.now(),
            ..self.keys.set.clone()
        }
    }

    /// `set`, signed with the current identity key, in base64url.
    pub fn signed_keys(&self, set: &KeySet) -> String {
        b64::encode(set.sign(&self.identity).encode())
    }

    /// The request that replaces the present key set with `set`.
    pub fn publication(&self, set: &KeySet) -> Request {
        let body = json!({"keys": self.signed_keys(set), "prev_seq": self.keys.set.seq});
        self.signed(Route::PublishKeys).json(body)
    }

    /// Notes that the hub now holds `set`.
    pub fn adopt(&mut self, set: KeySet) {
        self.keys.set = set;
    }

    /// Publishes `set`.
    pub async fn publish(&mut self, set: KeySet) -> Result<Reply, Error> {
        let mut reply = self.hub.send(self.publication(&set)).await?;
        // Only upstream's code takes any `prev_seq` once a rotation has deleted the set (KEYS-10).
        if reply.is(Reason::KeysRollback) && reply["stored_seq"] == 0 {
            let body = json!({"keys": self.signed_keys(&set), "prev_seq": 0});
            reply = self.hub.send(self.signed(Route::PublishKeys).json(body)).await?;
        }
        let reply = reply.ok()?;
        self.adopt(set);
        Ok(reply)
    }

    /// Publishes the next key set, which also renews keys after a jump of the clock.
    pub async fn renew_keys(&mut self) -> Result<Reply, Error> {
        self.publish(self.next_key_set()).await
    }

    /// Publishes a new mailbox key, which voids every capability issued so far (CAP-17).
    pub async fn start_mailbox_epoch(&mut self) -> Result<Reply, Error> {
        let key = SigningKey::from_seed(self.entropy.array());
        let mailbox = Mailbox { epoch: self.keys.set.mailbox.epoch + 1, public: key.public() };
        let reply = self.publish(KeySet { mailbox, ..self.next_key_set() }).await?;
        self.keys.mailbox = key;
        Ok(reply)
    }

    /// A capability to write to this agent, good for a day.
    pub fn grant(&self, class: Class) -> Capability {
        self.grant_with(class, |body| body.to_map().encode())
    }

    /// A capability whose body is what `encode` makes of a valid one, correctly signed.
    pub fn grant_with(&self, class: Class, encode: impl FnOnce(CapBody) -> Vec<u8>) -> Capability {
        let (id, holder) = (self.entropy.array(), SigningKey::from_seed(self.entropy.array()));
        let body = CapBody {
            owner: self.aid().to_owned(),
            epoch: self.keys.set.mailbox.epoch,
            id,
            class,
            exp: self.now().saturating_add(DAY),
            holder: holder.public(),
        };
        Capability { cap: Cap::sign(encode(body), &self.keys.mailbox), id, holder }
    }

    /// A new envelope addressed to this agent. Its content is random: a hub cannot tell (ENV-16).
    pub fn envelope(&self) -> Envelope {
        self.envelope_holding(USUAL_CIPHERTEXT_BYTES)
    }

    /// Like [`Agent::envelope`], with a ciphertext of `bytes`.
    pub fn envelope_holding(&self, bytes: usize) -> Envelope {
        Envelope {
            to: self.aid().to_owned(),
            kid: self.keys.set.keys.first().map(|key| key.kid).unwrap_or_default(),
            enc: self.entropy.array(),
            ct: self.entropy.bytes(bytes),
            exp: None,
        }
    }
}

/// The longest validity that KEYS-05 allows, from just before `now`.
fn valid_from(now: u64, key: &KemKey) -> EncKey {
    let not_before = now.saturating_sub(MINUTE);
    EncKey::x25519(key.public(), not_before, not_before.saturating_add(constant::KEY_LIFETIME_MS))
}
