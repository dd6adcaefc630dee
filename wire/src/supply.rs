//! The chain of supply epochs, and witnesses' statements about its head (SUP-04 to SUP-06).

use crate::cbor::{self, FromCbor, Item, Map, Node};
use crate::error::{Invalid, ensure};
use crate::identity::Identity;
use crate::kel::{Kel, ObjectFault};
use crate::payment::MOST_CREDITS;
use crate::registry::fixed;
use crate::sign::Attribution;
use crate::signed::Statement;
use crate::{cid, hex, liability};

const KIND: &str = fixed::AEL_RECORD_EVENT_TYPE;
const VERSION: u64 = fixed::AEL_RECORD_VERSION_MAJOR;

/// What a hub owed at one publication.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Epoch {
    /// The first day that it covers.
    pub from_day: u64,
    /// The last day that it covers.
    pub to_day: u64,
    /// The sum of all balances.
    pub outstanding: u64,
    /// The root of the liability tree.
    pub root: [u8; 32],
    /// The depth of that tree.
    pub depth: u64,
}

/// One signed link of the chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The hub.
    pub hub: String,
    /// The position, from 0.
    pub seq: u64,
    /// The previous record's id, or [`genesis`].
    pub prev_id: String,
    /// The content.
    pub epoch: Epoch,
    /// The time of publication.
    pub published_at: u64,
    /// The hub's key state.
    pub key_state_seq: u64,
    /// Ed25519 over the preimage.
    pub sig: [u8; 64],
}

/// A witness's statement that it saw a chain's head.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeadAttestation {
    /// The hub whose chain it is.
    pub chain: String,
    /// The head's position.
    pub seq: u64,
    /// The head's id.
    pub head_id: String,
    /// The witness's time.
    pub observed_at: i64,
}

/// The `prev_id` of the first record.
pub fn genesis() -> String {
    cid::of(&Item::from("anet:ael:genesis").encode())
}

impl Epoch {
    /// The text-keyed payload.
    pub fn to_map(&self) -> Map {
        Map::new()
            .with("v", VERSION)
            .with("root", hex::encode(self.root))
            .with("depth", self.depth)
            .with("to_day", self.to_day)
            .with("from_day", self.from_day)
            .with("outstanding", self.outstanding)
    }
}

impl FromCbor<'_> for Epoch {
    fn from_cbor(node: Node) -> Result<Self, Invalid> {
        let [_, (_, root), (_, depth), (_, to_day), (_, from_day), (_, total)] =
            node.entries()?[..]
        else {
            return Err(Invalid::new("the payload has not exactly six members"));
        };
        let epoch = Self {
            from_day: from_day.get()?,
            to_day: to_day.get()?,
            outstanding: total.get()?,
            root: hex::decode_array(root.get()?)?,
            depth: depth.get()?,
        };
        ensure(epoch.to_map().encode() == node.raw(), "the payload has other members or version")?;
        ensure(liability::DEPTHS.contains(&epoch.depth), "the depth is not 4 to 32")?;
        ensure(epoch.from_day <= epoch.to_day, "the epoch ends before it begins")?;
        ensure(epoch.outstanding <= MOST_CREDITS, "the total is above 2^63 - 1")?;
        Ok(epoch)
    }
}

impl Record {
    /// The record that follows `previous`, signed by the hub.
    pub fn publish(hub: &Identity, previous: Option<&Self>, epoch: Epoch, now: u64) -> Self {
        let mut record = Self {
            hub: hub.aid().to_owned(),
            seq: previous.map_or(0, |previous| previous.seq.saturating_add(1)),
            prev_id: previous.map_or_else(genesis, Self::id),
            epoch,
            published_at: now,
            key_state_seq: hub.seq(),
            sig: [0; 64],
        };
        record.sig = hub.key().sign(&record.preimage().encode());
        record
    }

    /// The map that is signed and hashed: keys 1 to 9.
    pub fn preimage(&self) -> Map {
        Map::new()
            .with(1, &self.hub)
            .with(2, self.seq)
            .with(3, &self.prev_id)
            .with(4, KIND)
            .with(5, VERSION)
            .with(6, self.epoch.to_map())
            .with(7, self.published_at)
            .with(8, &self.hub)
            .with(9, self.key_state_seq)
    }

    /// The CID of the preimage.
    pub fn id(&self) -> String {
        cid::of(&self.preimage().encode())
    }

    /// The wire form.
    pub fn encode(&self) -> Vec<u8> {
        self.preimage().with(11, self.id()).with(12, self.sig).encode()
    }

    /// Reads the wire form, with its id recomputed.
    pub fn decode(bytes: &[u8]) -> Result<Self, Invalid> {
        let fields = cbor::parse(bytes)?.fields(&[1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12])?;
        let record = Self {
            hub: fields.required(1)?,
            seq: fields.required(2)?,
            prev_id: fields.required(3)?,
            epoch: fields.required(6)?,
            published_at: fields.required(7)?,
            key_state_seq: fields.required(9)?,
            sig: fields.required(12)?,
        };
        ensure(record.encode() == bytes, "the record's kind, version, signer or id is wrong")?;
        Ok(record)
    }

    /// Verifies under the hub's history at the time of publication.
    pub fn verify(&self, hub: &Kel) -> Result<(), ObjectFault> {
        let by = Attribution::new(&self.hub, self.key_state_seq, self.sig);
        hub.verify_object(&self.preimage().encode(), &by, self.published_at).map(drop)
    }

    /// Whether the record links to `previous`, or begins the chain (SUP-06).
    pub fn follows(&self, previous: Option<&Self>) -> bool {
        let Some(previous) = previous else {
            return self.seq == 0 && self.prev_id == genesis();
        };
        previous.seq.checked_add(1) == Some(self.seq)
            && previous.epoch.to_day.checked_add(1) == Some(self.epoch.from_day)
            && previous.id() == self.prev_id
    }
}

impl Statement for HeadAttestation {
    const WRAPPED: bool = false;

    fn to_map(&self) -> Map {
        Map::new()
            .with(1, &self.chain)
            .with(2, self.seq)
            .with(3, &self.head_id)
            .with(4, self.observed_at)
    }
}

impl FromCbor<'_> for HeadAttestation {
    fn from_cbor(node: Node) -> Result<Self, Invalid> {
        let fields = node.fields(&[1, 2, 3, 4])?;
        Ok(Self {
            chain: fields.required(1)?,
            seq: fields.required(2)?,
            head_id: fields.required(3)?,
            observed_at: fields.required(4)?,
        })
    }
}
