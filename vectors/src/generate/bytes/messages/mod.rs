//! The messages: the outermost byte strings that travel, each built from several objects.

mod identity;
mod mail;
mod money;
mod reviews;

use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::identity::Identity;
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::signed::Statement;
use hubcheck_wire::{cid, hex};
use serde_json::{Value, json};

pub(super) use self::mail::envelope;
pub(super) use self::money::leaf;
use super::Refusal;
use super::build::{Build, Change, Flaw};
use super::cast::{Cast, bytes};

pub(super) const ALL: &[Message] = &[
    mail::ENVELOPE,
    identity::KEY_HISTORY,
    identity::KEY_SET,
    identity::NOTICE,
    identity::DIRECTORY_ENTRY,
    reviews::REVIEW,
    reviews::ATTESTATION,
    money::AUTHORIZATION,
    money::RECEIPT,
    money::SUPPLY_RECORD,
    money::HEAD_ATTESTATION,
    money::LIABILITY_LEAF,
];

/// The object that names the signer of a statement.
const ATTRIBUTION: &str = "aobj.Envelope";

pub(super) struct Message {
    /// The start of its vectors' ids.
    pub(super) name: &'static str,
    pub(super) description: &'static str,
    pub(super) signatures: &'static [Signature],
    /// The names of the registry's constants on which its verdicts rest.
    pub(super) constants: &'static [&'static str],
    pub(super) build: fn(&mut Build, &Cast),
    /// The changes that no table of keys gives.
    pub(super) changes: fn(&Cast) -> Vec<Change>,
    /// A hub's answer to a flaw in the named object, if it is shown one and the answer is settled.
    pub(super) refusal: fn(&str, Flaw) -> Option<Refusal>,
}

/// A plain Ed25519 signature in a message.
pub(super) struct Signature {
    /// The object that holds it, and the key there.
    at: (&'static str, u64),
    /// The name of the intermediate value that is signed.
    over: &'static str,
    by: Signer,
}

enum Signer {
    Hub,
    Agent,
    Provider,
    Mailbox,
    /// A key that is named, and whose seed is [`bytes`] of that name.
    OneTime(&'static str),
}

impl Signature {
    const fn new(at: (&'static str, u64), over: &'static str, by: Signer) -> Self {
        Self { at, over, by }
    }

    /// The signature of a statement.
    const fn attributed(over: &'static str, by: Signer) -> Self {
        Self::new((ATTRIBUTION, 4), over, by)
    }

    pub(super) fn to_json(&self, cast: &Cast) -> Value {
        let (signer, public) = match self.by {
            Signer::Hub => ("hub", cast.hub.key().public()),
            Signer::Agent => ("agent", cast.agent.key().public()),
            Signer::Provider => ("provider", cast.provider.key().public()),
            Signer::Mailbox => ("mailbox", cast.mailbox_key.public()),
            Signer::OneTime(name) => (name, SigningKey::from_seed(bytes(name)).public()),
        };
        json!({
            "object": self.at.0,
            "key": self.at.1,
            "over": self.over,
            "algorithm": "Ed25519",
            "signer": signer,
            "public_key": hex::encode(public),
        })
    }
}

impl Message {
    pub(super) fn file(&self) -> String {
        format!("{}.json", self.name)
    }
}

impl Build<'_> {
    /// The wire form of a statement, and its id. `names` are those of the body and of that form.
    fn statement<T: Statement>(
        &mut self,
        names: [&str; 2],
        body: &T,
        by: &Identity,
    ) -> (Vec<u8>, String) {
        self.attributed(names, body.to_map(), T::WRAPPED, by)
    }

    fn attributed(
        &mut self,
        [body_name, wire_name]: [&str; 2],
        body: Map,
        is_wrapped: bool,
        by: &Identity,
    ) -> (Vec<u8>, String) {
        let body = self.object(body_name, body).encode();
        let id = self.id_of(body_name, &body);
        let attribution = self.object(ATTRIBUTION, by.attribute(&body).to_map());
        let body = if is_wrapped { body.into() } else { Item::raw(body) };
        let wire = self.object(wire_name, Map::new().with(1, body).with(2, attribution));
        (wire.encode(), id)
    }

    /// The CID of an object, recorded as an intermediate value.
    fn id_of(&mut self, name: &str, bytes: &[u8]) -> String {
        let id = cid::of(bytes);
        self.intermediate.insert(format!("{name}.cid"), id.clone().into());
        id
    }
}

/// For a message that a hub writes and its clients read.
fn never_shown(_: &str, _: Flaw) -> Option<Refusal> {
    None
}
