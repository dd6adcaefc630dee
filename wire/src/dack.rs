//! Delivery confirmations, which only the two ends of a message can make or read (DACK-01 to
//! DACK-10). [`crate::seal`] gives both of them the [`AckKey`].

use std::fmt;

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{ChaCha20Poly1305, KeyInit};
use rand::{CryptoRng, RngExt};
use subtle::ConstantTimeEq;

use crate::error::{Invalid, ensure, sized};
use crate::hash::{hmac_sha256, truncated};
use crate::time::{DAY, SECOND};

/// The length of every dack.
pub const LENGTH: usize = 80;

const NOTE_FORMAT: u8 = 1;
const NOTE_LENGTH: usize = 36;
const LONGEST_REASON: usize = 30;
/// The longest wait that a note can ask for, in seconds.
const LONGEST_RETRY: u32 = 86_400;
const LAST_TIER: u32 = 3_600;
const RETRY_TIERS: [u32; 8] = [0, 1, 5, 15, 60, 300, 900, LAST_TIER];
const DAILY_RETRY_STEP: u64 = 900;

/// The secret that the sender and the recipient of one envelope share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct AckKey(pub [u8; 32]);

/// What became of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The recipient took it.
    Processed = 1,
    /// The recipient turned it down.
    Refused = 2,
}

/// Why a message was refused, and when to try again. The default is the empty note.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Note {
    reason: String,
    retry_after: u32,
}

/// What a genuine dack tells the sender.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Confirmation {
    /// The position of the matching key among those given.
    pub key_index: usize,
    /// The outcome, which the token alone decides.
    pub outcome: Outcome,
    /// The note, unless it is damaged.
    pub note: Option<Note>,
}

/// Reads a dack with the keys of each sealing of one message (DACK-09).
pub fn verify(dack: &[u8], keys: &[AckKey]) -> Option<Confirmation> {
    let (token, rest) = dack.split_first_chunk().filter(|_| dack.len() == LENGTH)?;
    let (nonce, sealed_note) = rest.split_first_chunk()?;
    keys.iter().enumerate().find_map(|(key_index, key)| {
        let outcome = key.outcome_of(token)?;
        let payload = Payload { msg: sealed_note, aad: token };
        let plaintext = key.note_cipher().decrypt(&(*nonce).into(), payload).ok();
        Some(Confirmation {
            key_index,
            outcome,
            note: plaintext.and_then(|bytes| Note::decode(&bytes)),
        })
    })
}

/// Rounds a wait up to a tier, so that it tells little about the recipient's load (DACK-10).
pub fn retry_tier(seconds: u32) -> u32 {
    let tier = RETRY_TIERS.into_iter().find(|&tier| tier >= seconds);
    tier.unwrap_or(LAST_TIER)
}

/// The wait for a daily quota: the seconds to the next UTC midnight, in whole quarter hours.
pub fn retry_next_day(now: u64) -> u32 {
    let steps = (DAY - now % DAY).div_ceil(DAILY_RETRY_STEP * SECOND);
    (steps * DAILY_RETRY_STEP) as u32
}

impl AckKey {
    /// What the recipient files its dack under, and the sender asks for (DACK-02).
    pub fn handle(&self) -> [u8; 16] {
        truncated(hmac_sha256(&self.0, &[b"anet-dack-handle/v1"]))
    }

    /// The token that proves an outcome (DACK-03).
    pub fn token(&self, outcome: Outcome) -> [u8; 16] {
        truncated(hmac_sha256(&self.0, &[b"anet-dack-tok/v1", &[outcome as u8]]))
    }

    /// The key of the note (DACK-04).
    pub fn note_key(&self) -> [u8; 32] {
        hmac_sha256(&self.0, &[b"anet-dack-note/v1"])
    }

    /// The dack of a processed message.
    pub fn processed(&self, rng: &mut impl CryptoRng) -> [u8; LENGTH] {
        self.assemble(Outcome::Processed, &Note::default().encode(), rng.random())
    }

    /// The dack of a refused message.
    pub fn refused(&self, note: &Note, rng: &mut impl CryptoRng) -> [u8; LENGTH] {
        self.assemble(Outcome::Refused, &note.encode(), rng.random())
    }

    /// A dack with a given nonce. Only a refusal may have a note (DACK-07).
    pub fn dack(
        &self,
        outcome: Outcome,
        note: &Note,
        nonce: [u8; 12],
    ) -> Result<[u8; LENGTH], Invalid> {
        let fits = outcome == Outcome::Refused || *note == Note::default();
        ensure(fits, "a processed message has an empty note")?;
        Ok(self.assemble(outcome, &note.encode(), nonce))
    }

    fn assemble(
        &self,
        outcome: Outcome,
        note: &[u8; NOTE_LENGTH],
        nonce: [u8; 12],
    ) -> [u8; LENGTH] {
        let token = self.token(outcome);
        let payload = Payload { msg: note, aad: &token };
        let sealed_note = self.note_cipher().encrypt(&nonce.into(), payload);
        let sealed_note = sealed_note.expect("a note is within the cipher's limit");
        sized(&[&token[..], &nonce, &sealed_note].concat()).expect("each part has a fixed length")
    }

    fn outcome_of(&self, token: &[u8; 16]) -> Option<Outcome> {
        // Anyone can compute the tokens of a key that was never set.
        let is_set = self.0 != [0; 32];
        let mut outcomes = Outcome::ALL.into_iter();
        outcomes.find(|&outcome| is_set && self.token(outcome).ct_eq(token).into())
    }

    fn note_cipher(&self) -> ChaCha20Poly1305 {
        ChaCha20Poly1305::new(&self.note_key().into())
    }
}

impl fmt::Debug for AckKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AckKey").finish_non_exhaustive()
    }
}

impl Outcome {
    const ALL: [Self; 2] = [Self::Processed, Self::Refused];

    /// The outcome with this number.
    pub fn from_number(number: u64) -> Result<Self, Invalid> {
        let outcome = Self::ALL.into_iter().find(|&it| it as u64 == number);
        outcome.ok_or(Invalid::new("an outcome is 1 or 2"))
    }
}

impl Note {
    /// Refuses an ill-formed reason, and lowers a wait above a day (DACK-07).
    pub fn new(reason: &str, retry_after: u32) -> Result<Self, Invalid> {
        let allowed = |(at, byte): (usize, u8)| {
            byte.is_ascii_lowercase() || at > 0 && (byte.is_ascii_digit() || byte == b'_')
        };
        ensure(
            reason.len() <= LONGEST_REASON && reason.bytes().enumerate().all(allowed),
            "a reason is empty or matches [a-z][a-z0-9_]{0,29}",
        )?;
        Ok(Self { reason: reason.to_owned(), retry_after: retry_after.min(LONGEST_RETRY) })
    }

    /// The reason; may be empty.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The seconds to wait; 0 for no advice.
    pub fn retry_after(&self) -> u32 {
        self.retry_after
    }

    /// The plaintext (DACK-06).
    pub fn encode(&self) -> [u8; NOTE_LENGTH] {
        let (wait, reason) = (self.retry_after.to_be_bytes(), self.reason.as_bytes());
        let written = [&[NOTE_FORMAT][..], &wait, &[reason.len() as u8], reason].concat();
        std::array::from_fn(|at| written.get(at).copied().unwrap_or(0))
    }

    fn decode(plaintext: &[u8]) -> Option<Self> {
        let (wait, rest) = plaintext.strip_prefix(&[NOTE_FORMAT])?.split_first_chunk()?;
        let (&length, rest) = rest.split_first()?;
        let (reason, filler) = rest.split_at_checked(length.into())?;
        let note = Self::new(str::from_utf8(reason).ok()?, u32::from_be_bytes(*wait)).ok();
        note.filter(|_| filler.iter().all(|&byte| byte == 0))
    }
}

#[cfg(test)]
mod tests;
