//! An agent's published encryption keys and mailbox key (KEYS-01 to KEYS-08).

use std::collections::BTreeSet;

use crate::cbor::{self, FromCbor, Item, Map, Node};
use crate::error::{Invalid, ensure};
use crate::hash::{sha256, truncated};
use crate::hpke::SUITE;
use crate::identity::Identity;
use crate::kel::Kel;
use crate::registry::{constant, label};
use crate::sign::VerifyingKey;
use crate::time::CLOCK_SKEW;

const TAG: &str = label::L16;
/// The most keys of a set.
pub const MOST_KEYS: usize = constant::KEY_SET_KEYS as usize;
/// The longest validity of a key.
pub const LONGEST_VALIDITY: u64 = constant::KEY_LIFETIME_MS;
const EPOCH_BOUND: u64 = 1 << 53;

/// One encryption key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EncKey {
    /// See [`kid`].
    pub kid: [u8; 16],
    /// 1 for X25519.
    pub suite: u64,
    /// The public key.
    pub public: Vec<u8>,
    /// The start of its validity.
    pub not_before: u64,
    /// The end of its validity, exclusive.
    pub not_after: u64,
}

/// The key that signs an agent's capabilities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mailbox {
    /// Rises with each new key, from 1.
    pub epoch: u64,
    /// An Ed25519 key.
    pub public: [u8; 32],
}

/// What an agent publishes so that others can write to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeySet {
    /// The publisher.
    pub aid: String,
    /// Rises with each publication.
    pub seq: u64,
    /// In ascending `not_before`.
    pub keys: Vec<EncKey>,
    /// When it was made.
    pub issued_at: u64,
    /// The mailbox key.
    pub mailbox: Mailbox,
}

/// An encoded key set with its signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedKeySet {
    /// The encoded [`KeySet`].
    pub set: Vec<u8>,
    /// The key state that signed.
    pub key_state_seq: u64,
    /// Ed25519 over `set`.
    pub sig: [u8; 64],
}

/// The id of an encryption key (ENV-25).
pub fn kid(suite: u8, public: &[u8]) -> [u8; 16] {
    truncated(sha256(&[label::L15.as_bytes(), &[suite], public]))
}

impl EncKey {
    /// A suite-1 key with its id.
    pub fn x25519(public: [u8; 32], not_before: u64, not_after: u64) -> Self {
        let kid = kid(SUITE as u8, &public);
        Self { kid, suite: SUITE, public: public.into(), not_before, not_after }
    }

    /// The CBOR map.
    pub fn to_map(&self) -> Map {
        Map::new()
            .with(1, self.kid)
            .with(2, self.suite)
            .with(3, &self.public)
            .with(4, self.not_before)
            .with(5, self.not_after)
    }

    fn validate(&self) -> Result<(), Invalid> {
        let suite = u8::try_from(self.suite).unwrap_or_default();
        let fits =
            if self.suite == SUITE { self.public.len() == 32 } else { !self.public.is_empty() };
        ensure(suite != 0 && fits, "a key does not fit its suite")?;
        ensure(self.kid == kid(suite, &self.public), "a kid is not that of its key")?;
        let validity = self.not_after.saturating_sub(self.not_before);
        ensure((1..=LONGEST_VALIDITY).contains(&validity), "a key is valid never or over 2 days")
    }
}

impl Mailbox {
    /// The CBOR map.
    pub fn to_map(&self) -> Map {
        Map::new().with(1, self.epoch).with(2, self.public)
    }

    /// Whether this may replace `stored`: the key and the epoch change together (KEYS-08).
    pub fn may_follow(&self, stored: &Self) -> bool {
        self == stored || self.epoch > stored.epoch && self.public != stored.public
    }
}

impl KeySet {
    /// The CBOR map.
    pub fn to_map(&self) -> Map {
        Map::new()
            .with(0, TAG)
            .with(1, &self.aid)
            .with(2, self.seq)
            .with(3, Item::array(self.keys.iter().map(EncKey::to_map)))
            .with(4, self.issued_at)
            .with(5, self.mailbox.to_map())
    }

    /// Signs with the identity's current key.
    pub fn sign(&self, identity: &Identity) -> SignedKeySet {
        SignedKeySet::sign_bytes(self.to_map().encode(), identity)
    }

    /// Reads the encoded set (KEYS-01).
    pub fn decode(bytes: &[u8]) -> Result<Self, Invalid> {
        let fields = cbor::parse(bytes)?.fields(&[0, 1, 2, 3, 4, 5])?.tagged(TAG)?;
        let keys = fields.required::<Node>(3)?.items()?;
        let mailbox = fields.required::<Node>(5)?.fields(&[1, 2])?;
        Ok(Self {
            aid: fields.required(1)?,
            seq: fields.required(2)?,
            keys: keys.into_iter().map(Node::get).collect::<Result<_, _>>()?,
            issued_at: fields.required(4)?,
            mailbox: Mailbox { epoch: mailbox.required(1)?, public: mailbox.required(2)? },
        })
    }

    /// Whether some key is in force once clock skew is allowed for (KEYS-06).
    pub fn is_current(&self, now: u64) -> bool {
        let soon = now.saturating_add(CLOCK_SKEW);
        self.keys.iter().any(|key| (key.not_before..key.not_after).contains(&soon))
    }

    fn validate(&self) -> Result<(), Invalid> {
        ensure((1..=MOST_KEYS).contains(&self.keys.len()), "not 1 to 32 keys")?;
        ensure(self.keys.is_sorted_by_key(|key| key.not_before), "the keys are out of order")?;
        let kids: BTreeSet<_> = self.keys.iter().map(|key| key.kid).collect();
        ensure(kids.len() == self.keys.len(), "a kid is repeated")?;
        self.keys.iter().try_for_each(EncKey::validate)?;
        ensure(i64::try_from(self.seq).is_ok(), "seq is above 2^63 - 1")?;
        ensure(
            (1..EPOCH_BOUND).contains(&self.mailbox.epoch),
            "the mailbox epoch is out of range",
        )?;
        // KEYS-07 asks only for the length; CAP-24 rules out a key that anyone can sign for.
        ensure(!VerifyingKey::has_small_order(&self.mailbox.public), "a mailbox key of small order")
    }
}

impl SignedKeySet {
    /// Signs any bytes as a set.
    pub fn sign_bytes(set: Vec<u8>, identity: &Identity) -> Self {
        Self { key_state_seq: identity.seq(), sig: identity.key().sign(&set), set }
    }

    /// The CBOR map.
    pub fn to_map(&self) -> Map {
        Map::new().with(1, &self.set).with(2, self.key_state_seq).with(3, self.sig)
    }

    /// The wire form.
    pub fn encode(&self) -> Vec<u8> {
        self.to_map().encode()
    }

    /// Reads the wire form, leaving the set encoded.
    pub fn decode(bytes: &[u8]) -> Result<Self, Invalid> {
        let fields = cbor::parse(bytes)?.fields(&[1, 2, 3])?;
        Ok(Self {
            set: fields.required(1)?,
            key_state_seq: fields.required(2)?,
            sig: fields.required(3)?,
        })
    }

    /// The set, if it is well-formed and signed by the history's current key, whatever its age.
    pub fn authenticate(&self, publisher: &Kel) -> Result<KeySet, Invalid> {
        let (set, tip) = (KeySet::decode(&self.set)?, publisher.tip());
        ensure(set.aid == publisher.aid(), "the set is another agent's")?;
        ensure(self.key_state_seq == tip.seq, "the set is not signed by the current key state")?;
        let signed = tip.key.is_some_and(|key| key.verify(&self.set, &self.sig));
        ensure(signed, "the set's signature does not verify")?;
        set.validate().map(|()| set)
    }

    /// The set, if it may be published at `now` (KEYS-02 to KEYS-07).
    pub fn verify(&self, publisher: &Kel, now: u64) -> Result<KeySet, Invalid> {
        let set = self.authenticate(publisher)?;
        ensure(set.is_current(now), "no key is valid five minutes from now").map(|()| set)
    }
}

impl FromCbor<'_> for EncKey {
    fn from_cbor(node: Node) -> Result<Self, Invalid> {
        let fields = node.fields(&[1, 2, 3, 4, 5])?;
        Ok(Self {
            kid: fields.required(1)?,
            suite: fields.required(2)?,
            public: fields.required(3)?,
            not_before: fields.required(4)?,
            not_after: fields.required(5)?,
        })
    }
}
