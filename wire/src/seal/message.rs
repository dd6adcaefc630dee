//! The inner map: what the sender says and signs.

use rand::{CryptoRng, RngExt};

use super::MessageFault;
use crate::cbor::{self, Fields, Item, Map, Node};
use crate::envelope::has_only;
use crate::error::{Invalid, ensure, require, without_nul};
use crate::hex;
use crate::hpke::SUITE;
use crate::identity::Identity;
use crate::keyset::KeySet;
use crate::notice::Notice;
use crate::time::{CLOCK_SKEW, DAY};

/// The most by which a message's expiry may follow its time.
pub const LONGEST_LIFE: u64 = 15 * DAY;
pub(super) const BODY_KEY: u64 = 9;
pub(super) const SIGNATURE_KEY: u64 = 20;
const KNOWN_KEYS: [u64; 15] = [1, 2, 3, 4, 5, 6, 7, 8, BODY_KEY, 10, 11, 12, 14, 15, SIGNATURE_KEY];
const MOST_NOTICE_BYTES: usize = 1_024;

/// A message before sealing or after opening.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// The sender.
    pub from: String,
    /// The sender's key state that signs.
    pub key_state_seq: u64,
    /// The recipient.
    pub to: String,
    /// What the body is.
    pub kind: Kind,
    /// The interaction.
    pub ix: String,
    /// With `from`, the key by which a recipient knows a replay.
    pub mid: [u8; 16],
    /// When it was sent.
    pub ts: u64,
    /// When it expires.
    pub exp: u64,
    /// The payload, which sealing does not look into.
    pub body: Vec<u8>,
    /// Absent only in a preview frame.
    pub credentials: Option<Credentials>,
    /// The encoded [`Grant`](super::Grant). It stays encoded since a bad one spoils nothing else.
    pub grant: Option<Vec<u8>>,
    /// The sender's key for the second layer of replies in this interaction.
    pub reply_key: Option<[u8; 32]>,
}

/// The type of a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `anet.delegate/1`.
    Delegate,
    /// `anet.message/1`.
    Message,
    /// `anet.status/1`.
    Status,
    /// `anet.result/1`.
    Result,
    /// `anet.card.get/1`.
    CardRequest,
    /// `anet.card/1`.
    Card,
}

/// What lets a recipient verify a sender whom it has never met.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credentials {
    /// The sender's encoded history.
    pub kel: Vec<u8>,
    /// Its witness's encoded notice.
    pub notice: Vec<u8>,
    /// Its encoded, signed key set.
    pub keys: Vec<u8>,
}

impl Message {
    /// A message that starts a new interaction and lives for a day.
    pub fn new(
        sender: &Identity,
        credentials: Credentials,
        to: &str,
        body: &[u8],
        now: u64,
        rng: &mut impl CryptoRng,
    ) -> Self {
        Self {
            from: sender.aid().to_owned(),
            key_state_seq: sender.seq(),
            to: to.to_owned(),
            kind: Kind::Message,
            ix: hex::encode(rng.random::<[u8; 16]>()),
            mid: rng.random(),
            ts: now,
            exp: now.saturating_add(DAY),
            body: body.to_vec(),
            credentials: Some(credentials),
            grant: None,
            reply_key: None,
        }
    }

    /// The inner map without its signature.
    pub fn to_map(&self) -> Map {
        let credentials = self.credentials.as_ref();
        let reply_key = self.reply_key.map(|key| Map::new().with(1, SUITE).with(2, key));
        Map::new()
            .with(1, &self.from)
            .with(2, self.key_state_seq)
            .with(3, &self.to)
            .with(4, self.kind.name())
            .with(5, &self.ix)
            .with(6, self.mid)
            .with(7, self.ts)
            .with(8, self.exp)
            .with(BODY_KEY, &self.body)
            .with_optional(10, credentials.map(|it| &it.kel))
            .with_optional(11, credentials.map(|it| Item::array([&it.notice])))
            .with_optional(12, credentials.map(|it| &it.keys))
            .with_optional(14, self.grant.as_deref().map(Item::raw))
            .with_optional(15, reply_key)
    }

    /// Whether the message may be taken at `now` (SEAL-13).
    pub fn check_time(&self, now: u64) -> Result<(), MessageFault> {
        let life = self.exp.checked_sub(self.ts);
        require(life.is_some_and(|life| life <= LONGEST_LIFE), MessageFault::Lifetime)?;
        require(now <= self.exp, MessageFault::Expired)?;
        require(self.ts <= now.saturating_add(CLOCK_SKEW), MessageFault::FromFuture)
    }

    /// The message and its signature: steps 7 to 9 of SEAL-11.
    pub(super) fn decode(bytes: &[u8]) -> Result<(Self, [u8; 64]), MessageFault> {
        let fields = cbor::parse(bytes).and_then(Node::open_fields).map_err(MessageFault::Inner)?;
        require(has_only(&fields, &KNOWN_KEYS), MessageFault::CriticalField)?;
        let mut message = Self::read(&fields).map_err(MessageFault::Inner)?;
        let signature = fields.required(SIGNATURE_KEY).map_err(MessageFault::Inner)?;
        message.reply_key = reply_key(&fields).map_err(|_| MessageFault::ReplyKey)?;
        Ok((message, signature))
    }

    fn read(fields: &Fields) -> Result<Self, Invalid> {
        let message = Self {
            from: fields.required(1)?,
            key_state_seq: fields.required(2)?,
            to: fields.required(3)?,
            kind: Kind::from_name(fields.required(4)?)?,
            ix: fields.required(5)?,
            mid: fields.required(6)?,
            ts: fields.required(7)?,
            exp: fields.required(8)?,
            body: fields.required(BODY_KEY)?,
            credentials: Credentials::read(fields)?,
            grant: fields.optional::<Node>(14)?.map(|node| node.raw().to_vec()),
            reply_key: None,
        };
        without_nul(&[&message.from, &message.to, &message.ix])?;
        ensure(message.ts > 0, "its time is 0")?;
        let may_be_preview = message.kind == Kind::Message && message.grant.is_none();
        ensure(
            message.credentials.is_some() || may_be_preview,
            "only a preview frame goes without credentials",
        )?;
        Ok(message)
    }
}

impl Kind {
    /// The name on the wire.
    pub fn name(self) -> &'static str {
        match self {
            Self::Delegate => "anet.delegate/1",
            Self::Message => "anet.message/1",
            Self::Status => "anet.status/1",
            Self::Result => "anet.result/1",
            Self::CardRequest => "anet.card.get/1",
            Self::Card => "anet.card/1",
        }
    }

    /// The kind with this name.
    pub fn from_name(name: &str) -> Result<Self, Invalid> {
        [Self::Delegate, Self::Message, Self::Status, Self::Result, Self::CardRequest, Self::Card]
            .into_iter()
            .find(|kind| kind.name() == name)
            .ok_or(Invalid::new("an unknown type of message"))
    }
}

impl Credentials {
    /// The sender's history, the notice that its hub last gave it, and its key set.
    pub fn new(sender: &Identity, notice: &Notice, keys: &KeySet) -> Self {
        Self { kel: sender.kel_bytes(), notice: notice.encode(), keys: keys.sign(sender).encode() }
    }

    fn read(fields: &Fields) -> Result<Option<Self>, Invalid> {
        let notice: Option<Vec<u8>> = fields.optional(11)?.map(Node::only_item).transpose()?;
        match (fields.optional(10)?, notice, fields.optional(12)?) {
            (None, None, None) => Ok(None),
            (Some(kel), Some(notice), Some(keys)) => {
                ensure(notice.len() <= MOST_NOTICE_BYTES, "the notice is too large")?;
                Ok(Some(Self { kel, notice, keys }))
            }
            _ => Err(Invalid::new("history, notice and key set go together")),
        }
    }
}

fn reply_key(inner: &Fields) -> Result<Option<[u8; 32]>, Invalid> {
    let Some(announced) = inner.optional::<Node>(15)? else {
        return Ok(None);
    };
    let fields = announced.fields(&[1, 2])?;
    ensure(fields.required::<u64>(1)? == SUITE, "the suite is not 1")?;
    fields.required(2).map(Some)
}
