//! The recipient's side (SEAL-11 to SEAL-16).

use super::binding::ACK_LABEL;
use super::{Binding, Grant, GrantFault, Layer, Message, MessageFault, Unopened, Wrap};
use crate::Invalid;
use crate::cbor::{self, Map, Node};
use crate::dack::AckKey;
use crate::envelope::Parsed;
use crate::error::require;
use crate::hpke::{KemKey, Receiver};
use crate::kel::{self, Kel};
use crate::keyset::{KeySet, SignedKeySet};
use crate::notice::{Notice, NoticeFault};

/// The private keys of a recipient.
#[derive(Clone, Copy)]
pub struct Keyring<'a> {
    /// The recipient.
    pub aid: &'a str,
    /// The keys that it has published and still holds.
    pub epoch_keys: &'a [KemKey],
    /// Its open interactions.
    pub interactions: &'a [Interaction],
}

/// A key that the recipient announced to one peer in one interaction.
#[derive(Clone)]
pub struct Interaction {
    /// The interaction.
    pub ix: String,
    /// The peer.
    pub peer: String,
    /// The key.
    pub key: KemKey,
}

/// A decrypted, well-formed message. Anyone could have written it until it is authenticated.
#[derive(Clone, Debug)]
pub struct Opened {
    /// What it says.
    pub message: Message,
    /// The key that confirms it.
    pub ack_key: AckKey,
    /// The history that it carries, whose tip names the witness to authenticate it with.
    pub history: Option<Kel>,
    preimage: Vec<u8>,
    signature: [u8; 64],
}

/// What a recipient has learnt of an authentic sender.
#[derive(Clone, Debug)]
pub struct Sender {
    /// Its history.
    pub history: Kel,
    /// Its key set, if that is signed by its current key.
    pub keys: Option<KeySet>,
    /// The grant that the message carries, or why it is dropped (SEAL-16).
    pub grant: Option<Result<Grant, GrantFault>>,
}

/// Decrypts an envelope and checks all that needs neither a clock nor a witness (SEAL-11).
pub fn open(envelope: &[u8], keyring: &Keyring) -> Result<Opened, Unopened> {
    let unopened = |ack_key| move |fault| Unopened { fault, ack_key };
    let (outer, wrap, ack_key) = first_layer(envelope, keyring).map_err(unopened(None))?;
    unwrap(&outer, &wrap, ack_key, keyring).map_err(unopened(Some(ack_key)))
}

impl<'a> Keyring<'a> {
    /// A recipient with no open interaction.
    pub fn new(aid: &'a str, epoch_keys: &'a [KemKey]) -> Self {
        Self { aid, epoch_keys, interactions: &[] }
    }

    fn interaction(&self, layer: &Layer) -> Result<&'a Interaction, MessageFault> {
        let held = self.interactions.iter().find(|it| it.key.kid() == layer.kid);
        held.ok_or(MessageFault::ClosedInteraction)
    }
}

impl Opened {
    /// Checks the times, the history, the notice and the signature (SEAL-13, SEAL-14).
    /// `witness` is the history of the sender's hub.
    pub fn authenticate(&self, witness: &Kel, now: u64) -> Result<Sender, MessageFault> {
        let message = &self.message;
        message.check_time(now)?;
        let carried = self.history.as_ref().zip(message.credentials.as_ref());
        let (history, credentials) = carried.ok_or(MessageFault::NoCredentials)?;
        self.check_owner(history)?;
        let notice = Notice::decode(&credentials.notice).map_err(|_| NoticeFault::Invalid)?;
        notice.verify(history, witness, now)?;
        self.check_signature(history, now)?;
        // A message may wait for longer than its sender's keys last, so their age is no fault.
        let keys = SignedKeySet::decode(&credentials.keys);
        let keys = keys.and_then(|signed| signed.authenticate(history)).ok();
        let accept = |grant| Grant::accept(grant, message, keys.as_ref(), now);
        Ok(Sender { history: history.clone(), grant: message.grant.as_deref().map(accept), keys })
    }

    /// Checks a preview frame against the history that an earlier message established.
    pub fn authenticate_preview(&self, sender: &Kel, now: u64) -> Result<(), MessageFault> {
        self.message.check_time(now)?;
        self.check_owner(sender)?;
        self.check_signature(sender, now)
    }

    fn check_owner(&self, history: &Kel) -> Result<(), MessageFault> {
        let foreign = MessageFault::History(Invalid::new("the history is not the sender's"));
        require(history.aid() == self.message.from, foreign)
    }

    fn check_signature(&self, history: &Kel, now: u64) -> Result<(), MessageFault> {
        let state = history.state(self.message.key_state_seq);
        let key = state.filter(|state| state.is_usable_at(now)).and_then(|state| state.key);
        let key = key.ok_or(MessageFault::KeyState)?;
        require(key.verify(&self.preimage, &self.signature), MessageFault::Signature)
    }
}

/// Steps 1 to 4.
fn first_layer<'a>(
    envelope: &'a [u8],
    keyring: &Keyring,
) -> Result<(Parsed<'a>, Vec<u8>, AckKey), MessageFault> {
    let outer = Parsed::diagnose(envelope)?;
    require(outer.to == keyring.aid, MessageFault::WrongRecipient)?;
    let key = keyring.epoch_keys.iter().find(|key| key.kid() == outer.kid);
    let info = Layer::first_info(outer.to, &outer.kid);
    let (wrap, ack_key) = Receiver::new(key.ok_or(MessageFault::UnknownKey)?, &outer.enc, &info)
        .and_then(|mut layer| Ok((layer.open(outer.ct)?, layer.export(ACK_LABEL)?)))
        .map_err(|_| MessageFault::Decryption)?;
    Ok((outer, wrap, AckKey(ack_key)))
}

/// Steps 5 to 13.
fn unwrap(
    outer: &Parsed,
    wrap: &[u8],
    ack_key: AckKey,
    keyring: &Keyring,
) -> Result<Opened, MessageFault> {
    let Wrap { second, body } = Wrap::decode(wrap).map_err(MessageFault::Wrap)?;
    let decrypt = |layer: Layer| {
        let interaction = keyring.interaction(&layer)?;
        let info = Layer::second_info(outer.to, &layer.kid);
        Receiver::new(&interaction.key, &layer.enc, &info)
            .and_then(|mut context| Ok((interaction, context.open(body)?)))
            .map_err(|_| MessageFault::Decryption)
    };
    let (interaction, plaintext) = second.map(decrypt).transpose()?.unzip();
    let inner = plaintext.as_deref().unwrap_or(body);
    let (message, signature) = Message::decode(inner)?;
    let belongs = interaction.is_none_or(|it| it.ix == message.ix && it.peer == message.from);
    require(belongs, MessageFault::OtherInteraction)?;
    require(message.to == outer.to, MessageFault::OtherRecipient)?;
    require(outer.exp.is_none_or(|exp| exp == message.exp), MessageFault::OtherExpiry)?;
    let history = message.credentials.as_ref().map(|it| replay(&it.kel)).transpose()?;
    let first = Layer { kid: outer.kid, enc: outer.enc };
    // Rebuilt from the received map, since the signature covers extensions too.
    let received = Map::parse(inner).map_err(MessageFault::Inner)?;
    let preimage = Binding { first, second }.preimage(received, &message.body);
    Ok(Opened { message, ack_key, history, preimage, signature })
}

fn replay(bytes: &[u8]) -> Result<Kel, MessageFault> {
    require(bytes.len() <= kel::MOST_BYTES, MessageFault::HistoryTooLarge)?;
    let events = cbor::parse(bytes).and_then(Node::items).map_err(MessageFault::History)?;
    require(events.len() <= kel::MOST_EVENTS, MessageFault::HistoryTooLarge)?;
    Kel::decode(bytes).map_err(MessageFault::History)
}
