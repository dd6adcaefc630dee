//! A card that has been verified, and what may replace it.

use std::cmp::Ordering;

use serde_json::value::RawValue;

use super::fault::{CardFault, Code};
use super::{MOST_BYTES, ijson, jws, payload, shape};
use crate::hash::sha256;
use crate::kel::Kel;
use crate::time::CLOCK_SKEW;

/// CARD-12.
const LONGEST_SKILL_ID: usize = 256;

/// A card that has passed CARD-03 to CARD-13.
#[derive(Clone, Debug)]
pub struct Card {
    /// Its text, exactly as it was given.
    pub json: Box<RawValue>,
    /// The agent's name.
    pub name: String,
    /// What the agent says it does.
    pub description: String,
    /// Its skills, in the card's order.
    pub skills: Vec<Skill>,
    /// The `url` of its first relay interface.
    pub relay_url: Option<String>,
    /// Its `params.seq`.
    pub seq: u64,
    /// The key state that signed it.
    pub key_state_seq: u64,
    payload_hash: [u8; 32],
}

/// What listings use of one skill.
#[derive(Clone, Debug)]
pub struct Skill {
    /// Unique within the card.
    pub id: String,
    /// For people.
    pub name: String,
    /// Never empty.
    pub tags: Vec<String>,
}

/// How a card relates to the one held (CARD-20).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Succession {
    /// It has a higher `seq`.
    Newer,
    /// It has the same `seq` and the same payload.
    Same,
}

impl Card {
    /// Verifies the JSON text of a card for the agent whose history is `kel`, at `now`.
    pub fn verify(text: &str, kel: &Kel, now: u64) -> Result<Self, CardFault> {
        Code::Invalid.unless(text.starts_with('{'), "the card is not a JSON object")?;
        Code::TooLarge.unless(text.len() <= MOST_BYTES, "the card has too many bytes")?;
        let card = ijson::parse(text)?;
        let signatures = shape::signatures(&card)?;
        let content = shape::content(&card)?;
        Code::NotYetValid.unless(
            content.not_before <= now.saturating_add(CLOCK_SKEW),
            "notBefore lies ahead of the hub's clock",
        )?;
        let payloads = payload::Payloads::of(&card)?;
        jws::verify_any(&signatures, &payloads, content.aid, kel)?;
        let fits = |skill: &Skill| skill.id.len() <= LONGEST_SKILL_ID;
        Code::TooLarge.unless(content.skills.iter().all(fits), "a skill id is too long")?;
        if content.has_prices {
            return Err(CardFault::Priced);
        }
        Ok(Self {
            json: RawValue::from_string(text.to_owned())?,
            name: content.name.to_owned(),
            description: content.description.to_owned(),
            skills: content.skills,
            relay_url: content.relay_url.map(str::to_owned),
            seq: content.seq,
            key_state_seq: kel.tip().seq,
            payload_hash: sha256(&[&payloads.without_defaults]),
        })
    }

    /// Whether this card may take the place of `held` (CARD-20).
    pub fn succeeds(&self, held: Option<&Self>) -> Result<Succession, CardFault> {
        let Some(held) = held else {
            return Ok(Succession::Newer);
        };
        match self.seq.cmp(&held.seq) {
            Ordering::Greater => Ok(Succession::Newer),
            Ordering::Equal if self.payload_hash == held.payload_hash => Ok(Succession::Same),
            Ordering::Equal => Err(Code::SeqFork.because("another card has this seq")),
            Ordering::Less => Err(Code::SeqRollback.because("the card held has a higher seq")),
        }
    }

    /// The ids of its skills, which stand for the agent's caps (CARD-21).
    pub fn skill_ids(&self) -> Vec<String> {
        self.skills.iter().map(|skill| skill.id.clone()).collect()
    }
}
