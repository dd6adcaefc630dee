//! The messages: the outermost byte strings that travel, each built from several objects.

mod identity;
mod mail;
mod money;
mod reviews;

use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::cid;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::signed::Statement;

pub(super) use self::mail::envelope;
pub(super) use self::money::leaf;
use super::Refusal;
use super::build::{Build, Change, Flaw};
use super::cast::Cast;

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
    pub(super) build: fn(&mut Build, &Cast),
    /// The changes that no table of keys gives.
    pub(super) changes: fn(&Cast) -> Vec<Change>,
    /// A hub's answer to a flaw in the named object, if it is shown one and the answer is settled.
    pub(super) refusal: fn(&str, Flaw) -> Option<Refusal>,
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
