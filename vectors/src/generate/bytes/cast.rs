//! The identities, keys and time that all byte vectors share. None of it is secret.

use hubcheck_wire::hash::sha256;
use hubcheck_wire::hex;
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::keyset::{EncKey, KeySet, Mailbox};
use hubcheck_wire::registry::{Figure, Registry};
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::time::{DAY, HOUR};
use serde_json::{Value, json};

/// Noon UTC on 1 January 2026.
pub(super) const NOW: u64 = 1_767_268_800_000;
pub(super) const TODAY: u64 = NOW / DAY;

pub(crate) struct Cast {
    pub(super) hub: Identity,
    /// Receives mail, pays and reviews.
    pub(super) agent: Identity,
    /// Is paid and reviewed.
    pub(super) provider: Identity,
    pub(super) mailbox_key: SigningKey,
    /// The agent's.
    pub(super) key_set: KeySet,
    constants: Vec<Figure>,
}

/// Arbitrary bytes, at most 32, that depend on the name alone.
pub(super) fn bytes<const N: usize>(name: &str) -> [u8; N] {
    let hash = sha256(&[b"hubcheck-bytes/", name.as_bytes()]);
    std::array::from_fn(|index| hash[index])
}

impl Cast {
    pub(super) fn new(registry: &Registry) -> Self {
        let hub = Identity::hub(bytes("hub"), NOW - 5 * DAY);
        let [agent, provider] = ["agent", "provider"].map(|name| {
            let mut identity = Identity::agent(bytes(name), NOW - 5 * DAY);
            // One that registered then is past its probation.
            identity.rotate(Some(hub.aid()), NOW - 4 * DAY);
            identity
        });
        let mailbox_key = SigningKey::from_seed(bytes("mailbox"));
        let public = KemKey::from_secret(bytes("encryption")).public();
        let lifetime = registry.constant("key_lifetime_ms").unwrap_or(u64::MAX);
        let (past, ahead) = (HOUR.min(lifetime / 2), DAY.min(lifetime / 2));
        let key_set = KeySet {
            aid: agent.aid().to_owned(),
            seq: 1,
            keys: vec![EncKey::x25519(public, NOW - past, NOW + ahead)],
            issued_at: NOW,
            mailbox: Mailbox { epoch: 1, public: mailbox_key.public() },
        };
        Self { hub, agent, provider, mailbox_key, key_set, constants: registry.constants.clone() }
    }

    /// A constant of the registry. Reading a registry supplies those that it lacks.
    pub(super) fn constant(&self, name: &str) -> u64 {
        self.constants.iter().find(|it| it.name == name).map_or(0, |it| it.value)
    }

    pub(super) fn to_json(&self) -> Value {
        let described = |identity: &Identity| {
            let seeds = (0..=identity.seq()).map(|seq| hex::encode(identity.key_at(seq).seed()));
            json!({
                "aid": identity.aid(),
                "kel": hex::encode(identity.kel_bytes()),
                "signing_seeds": Vec::from_iter(seeds),
            })
        };
        json!({
            "now": NOW,
            "hub": described(&self.hub),
            "agent": described(&self.agent),
            "provider": described(&self.provider),
            "mailbox_seed": hex::encode(self.mailbox_key.seed()),
            "key_set": hex::encode(self.key_set.sign(&self.agent).encode()),
        })
    }
}
