//! Key events and their encoding.

use crate::cbor::{FromCbor, Item, Map, Node};
use crate::cid;
use crate::error::{Invalid, ensure};
use crate::registry::{fixed, label};
use crate::sign::SigningKey;

const TAG: &str = label::L17;

/// What an event does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// `icp`.
    Inception,
    /// `rot`.
    Rotation,
    /// `dip`.
    Deactivation,
}

/// One step of a key history. Which members each kind may have is a matter of replay.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyEvent {
    /// The AID; absent in the inception, whose CID it is.
    pub aid: Option<String>,
    /// The position in the history.
    pub seq: u64,
    /// The previous event's id.
    pub prev: Option<String>,
    /// The kind.
    pub kind: EventKind,
    /// The key that the event reveals and is signed by.
    pub key: [u8; 32],
    /// The SHA-256 of the next key.
    pub next: Option<[u8; 32]>,
    /// The event's time.
    pub ts: u64,
    /// The hub that an agent's rotation names.
    pub witness: Option<String>,
    /// 0 for a hub, 1 for an agent.
    pub toad: Option<u64>,
    /// Whether the outgoing key loses its grace.
    pub emergency: bool,
}

/// An event with its signature and id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedEvent {
    /// The event.
    pub event: KeyEvent,
    /// Ed25519 over the encoded event.
    pub sig: [u8; 64],
    /// The CID of the encoded event.
    pub id: String,
}

impl EventKind {
    /// The name on the wire.
    pub fn name(self) -> &'static str {
        match self {
            Self::Inception => "icp",
            Self::Rotation => "rot",
            Self::Deactivation => "dip",
        }
    }
}

impl KeyEvent {
    /// The CBOR map.
    pub fn to_map(&self) -> Map {
        Map::new()
            .with(0, TAG)
            .with_optional(1, self.aid.as_ref())
            .with(2, self.seq)
            .with_optional(3, self.prev.as_ref())
            .with(4, self.kind.name())
            .with(5, Item::array([self.key]))
            .with_optional(6, self.next)
            .with(7, fixed::KEY_EVENT_KT)
            .with(8, self.ts)
            .with_optional(9, self.witness.as_ref().map(|witness| Item::array([witness])))
            .with_optional(11, self.toad)
            .with_optional(12, self.emergency.then_some(true))
    }

    /// Signs the event, valid or not.
    pub fn sign(self, key: &SigningKey) -> SignedEvent {
        let bytes = self.to_map().encode();
        SignedEvent { event: self, sig: key.sign(&bytes), id: cid::of(&bytes) }
    }
}

impl SignedEvent {
    /// The CBOR map.
    pub fn to_map(&self) -> Map {
        Map::new().with(1, self.event.to_map()).with(2, self.sig).with(3, &self.id)
    }

    /// The map of a signed event around any bytes, with a signature and an id that fit them.
    pub fn sign_bytes(event: &[u8], key: &SigningKey) -> Map {
        Map::new().with(1, Item::raw(event)).with(2, key.sign(event)).with(3, cid::of(event))
    }
}

impl FromCbor<'_> for KeyEvent {
    fn from_cbor(node: Node) -> Result<Self, Invalid> {
        use EventKind::*;
        let fields = node.fields(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12])?.tagged(TAG)?;
        let name: &str = fields.required(4)?;
        let kind = [Inception, Rotation, Deactivation].into_iter().find(|it| it.name() == name);
        let threshold: u64 = fields.required(7)?;
        ensure(threshold == fixed::KEY_EVENT_KT, "the key threshold is not 1")?;
        let emergency = fields.optional(12)?;
        ensure(emergency != Some(false), "`emergency` is written although it is false")?;
        Ok(Self {
            aid: fields.optional(1)?,
            seq: fields.required(2)?,
            prev: fields.optional(3)?,
            kind: kind.ok_or(Invalid::new("an unknown kind of event"))?,
            key: fields.required::<Node>(5)?.only_item()?,
            next: fields.optional(6)?,
            ts: fields.required(8)?,
            witness: fields.optional(9)?.map(Node::only_item).transpose()?,
            toad: fields.optional(11)?,
            emergency: emergency.is_some(),
        })
    }
}
