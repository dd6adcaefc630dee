//! Alice writes to Bob. A refusal starts from her valid message and breaks one thing.

mod grants;
mod opening;
mod sealing;

use super::*;
use crate::access::{Access, Cap, CapBody, Capability, Class};
use crate::cbor::Map;
use crate::hpke::KemKey;
use crate::identity::Identity;
use crate::keyset::{EncKey, KeySet, Mailbox};
use crate::notice::Notice;
use crate::sign::SigningKey;
use crate::tests::{NOW, rng};
use crate::time::DAY;

const BOB: &str = "bob";

struct SealingParties {
    hub: Identity,
    alice: Identity,
    mailbox_key: SigningKey,
    key_set: KeySet,
    message: Message,
    address: Address,
    epoch_keys: [KemKey; 1],
    interactions: [Interaction; 1],
}

impl SealingParties {
    fn new() -> Self {
        let (hub, mut alice) = (Identity::hub([1; 32], 1), Identity::agent([2; 32], 1));
        alice.rotate(Some(hub.aid()), NOW - DAY);
        let (mailbox_key, epoch_key) = (SigningKey::from_seed([3; 32]), KemKey::derive(b"epoch"));
        let key_set = KeySet {
            aid: alice.aid().to_owned(),
            seq: 1,
            keys: vec![EncKey::x25519(KemKey::derive(b"alice").public(), NOW, NOW + DAY)],
            issued_at: NOW,
            mailbox: Mailbox { epoch: 1, public: mailbox_key.public() },
        };
        let notice = Notice::issue(&hub, &alice.kel(), NOW);
        let credentials = Credentials::new(&alice, &notice, &key_set);
        let message = Message::new(&alice, credentials, BOB, b"hello", NOW, &mut rng());
        let interaction = Interaction {
            ix: message.ix.clone(),
            peer: message.from.clone(),
            key: KemKey::derive(b"interaction"),
        };
        Self {
            hub,
            alice,
            mailbox_key,
            key_set,
            message,
            address: Address::new(epoch_key.public()),
            epoch_keys: [epoch_key],
            interactions: [interaction],
        }
    }

    fn with_two_layers() -> Self {
        let mut scene = Self::new();
        scene.address.interaction_key = Some(scene.interactions[0].key.public());
        scene
    }

    fn credentials(&mut self) -> &mut Credentials {
        self.message.credentials.as_mut().unwrap()
    }

    fn keyring(&self) -> Keyring<'_> {
        Keyring { interactions: &self.interactions, ..Keyring::new(BOB, &self.epoch_keys) }
    }

    fn seal(&self) -> Sealed {
        let key = self.alice.key_at(self.message.key_state_seq);
        seal(&self.message, &key, &self.address, &mut rng()).unwrap()
    }

    /// Seals with a change to the signed inner map, and one to the wrap.
    fn seal_with(&self, inner: impl FnOnce(Map) -> Map, wrap: impl FnOnce(Map) -> Map) -> Sealed {
        let mut sealer = Sealer::new(BOB, &self.address, &mut rng()).unwrap();
        let signed = sealer.sign(self.message.to_map(), &self.message.body, self.alice.key());
        let wrapped = sealer.wrap(&inner(signed).encode()).unwrap();
        sealer.finish(&wrap(wrapped).encode(), None).unwrap()
    }

    fn open(&self, sealed: &Sealed) -> Result<Opened, Unopened> {
        open(&sealed.envelope.encode(&Access::Session), &self.keyring())
    }

    /// The name of the fault that Bob finds on opening.
    fn refusal(&self, sealed: &Sealed) -> String {
        self.open(sealed).unwrap_err().to_string()
    }

    /// The whole way, from Alice's message to Bob's verdict on it at `now`.
    fn deliver(&self, now: u64) -> Result<Sender, MessageFault> {
        self.open(&self.seal()).unwrap().authenticate(&self.hub.kel(), now)
    }

    /// Alice's grant, with a change to the capability's body before she signs it.
    fn grant(&self, change: impl FnOnce(Map) -> Map) -> Grant {
        let (id, holder) = ([4; 16], SigningKey::from_seed([5; 32]));
        let body = CapBody {
            owner: self.alice.aid().to_owned(),
            epoch: 1,
            id,
            class: Class::Contact,
            exp: NOW + DAY,
            holder: holder.public(),
        };
        let cap = Cap::sign(change(body.to_map()).encode(), &self.mailbox_key);
        Grant::new(Capability { cap, id, holder }, self.hub.aid())
    }
}
