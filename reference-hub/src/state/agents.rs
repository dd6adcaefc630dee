//! The registered agents, and the tombstones of those that left.

use std::cell::RefCell;

use hubcheck_wire::b64;
use hubcheck_wire::card::Card;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::keyset::KeySet;
use hubcheck_wire::notice::Notice;
use hubcheck_wire::registry::constant::NOTICE_REUSE_MS;
use hubcheck_wire::time::{DAY, HOUR};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ids::Aid;
use crate::tables::{MAX_RECORDS, Table};

/// SEND-34.
const QUIET_AFTER: u64 = HOUR;
/// LIST-01.
const BROWSABLE_FOR: u64 = 30 * DAY;

#[derive(Default)]
pub(crate) struct Agents {
    pub(crate) registered: Table<Aid, Agent>,
    pub(crate) tombstones: Table<Aid, Kel>,
}

pub(crate) struct Agent {
    pub(crate) aid: Aid,
    pub(crate) kel: Kel,
    pub(crate) keys: Option<PublishedKeys>,
    /// The epoch last published. Unlike the key set, it outlives a rotation.
    pub(crate) mailbox_epoch: Option<u64>,
    /// Kept after a rotation has delisted it, since its `seq` still binds (CARD-23).
    pub(crate) card: Option<Card>,
    pub(crate) profile: Profile,
    pub(crate) registered_at: u64,
    pub(crate) last_registered_at: u64,
    pub(crate) last_poll: Option<u64>,
    /// Set for an agent that entered by proof of work, and kept once it has passed (REG-34).
    pub(crate) probation_until: Option<u64>,
    pub(crate) trial_granted: bool,
    /// The notice last issued, and when. Reading an agent may renew it.
    pub(crate) last_notice: RefCell<Option<(String, u64)>>,
}

#[derive(Clone)]
pub(crate) struct PublishedKeys {
    pub(crate) set: KeySet,
    /// The signed set in base64url.
    pub(crate) text: String,
}

#[derive(Default)]
pub(crate) struct Profile {
    pub(crate) name: String,
    /// `None` if none was sent, which a listing shows as `null`.
    pub(crate) caps: Option<Vec<String>>,
    pub(crate) summary: String,
    pub(crate) readme: String,
    pub(crate) visibility: Visibility,
}

/// PROF-11.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Visibility {
    #[default]
    HubLocal,
    Federated,
    Public,
}

impl Agents {
    pub(crate) fn get(&self, aid: &str) -> Option<&Agent> {
        self.registered.get(aid)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Agent> {
        self.registered.values()
    }

    /// The history of the registration, else of the tombstone.
    pub(crate) fn held_kel(&self, aid: &str) -> Option<&Kel> {
        self.get(aid).map(|agent| &agent.kel).or_else(|| self.tombstones.get(aid))
    }

    /// A tombstone never expires, so a full hub refuses newcomers.
    pub(crate) fn has_room_for(&self, aid: &str) -> bool {
        self.registered.len() + self.tombstones.len() < MAX_RECORDS || self.held_kel(aid).is_some()
    }

    /// Registers a newcomer, for which the caller has found room, with an empty profile.
    pub(crate) fn add(&mut self, aid: &Aid, kel: Kel, now: u64, probation_until: Option<u64>) {
        let agent = Agent {
            aid: aid.clone(),
            kel,
            keys: None,
            mailbox_epoch: None,
            card: None,
            profile: Profile::default(),
            registered_at: now,
            last_registered_at: now,
            last_poll: None,
            probation_until,
            trial_granted: false,
            last_notice: RefCell::default(),
        };
        self.tombstones.swap_remove(aid);
        self.registered.insert(aid.clone(), agent);
    }
}

impl Agent {
    /// The card, while the key that signed it is the current one (CARD-23).
    pub(crate) fn listed_card(&self) -> Option<&Card> {
        self.card.as_ref().filter(|card| card.key_state_seq == self.kel.tip().seq)
    }

    /// Edits the profile, in which a listed card has the last word (CARD-21).
    pub(crate) fn edit_profile(&mut self, edit: impl FnOnce(&mut Profile)) {
        edit(&mut self.profile);
        if let Some(Profile { name, caps, .. }) = self.listed_card().map(Profile::from) {
            (self.profile.name, self.profile.caps) = (name, caps);
        }
    }

    /// The hub's statement about the last key event, in base64url, if the hub is its witness.
    /// Everyone is served the same bytes until it is renewed (KSN-09 to KSN-13).
    pub(crate) fn notice(&self, hub: &Identity, now: u64) -> Option<String> {
        self.kel.tip().witness.filter(|&witness| witness == hub.aid())?;
        let mut last = self.last_notice.borrow_mut();
        last.take_if(|(_, at)| now.checked_sub(*at).is_none_or(|age| age > NOTICE_REUSE_MS));
        let issue = || (b64::encode(Notice::issue(hub, &self.kel, now).encode()), now);
        Some(last.get_or_insert_with(issue).0.clone())
    }

    /// Adds the notice to an answer, or else the cause of its absence (KSN-10).
    pub(crate) fn report_notice(&self, hub: &Identity, now: u64, answer: &mut Value) {
        match self.notice(hub, now) {
            Some(notice) => answer["key_state_notice"] = notice.into(),
            None => answer["key_state_notice_error"] = "not_witness".into(),
        }
    }

    /// Adds `probation_until` and `trial` to an answer, if the agent has them (REG-34, LEDG-02).
    pub(crate) fn report_trial(&self, answer: &mut Value) {
        if let Some(until) = self.probation_until {
            answer["probation_until"] = until.into();
            answer["trial"] = if self.trial_granted { "granted" } else { "pending" }.into();
        }
    }

    /// Whether it belongs in `/agents` (LIST-01, LIST-05).
    pub(crate) fn is_in_listing(&self, now: u64) -> bool {
        let is_recent = self.is_browsable(self.registration_day(), now);
        self.keys.is_some() && self.profile.is_listed() && is_recent
    }

    /// LIST-01, counting from `registered` for an agent that has never polled.
    pub(crate) fn is_browsable(&self, registered: u64, now: u64) -> bool {
        now <= self.last_seen_hour().unwrap_or(registered).saturating_add(BROWSABLE_FOR)
    }

    pub(crate) fn is_quiet(&self, now: u64) -> bool {
        self.last_poll.is_some_and(|time| now > time.saturating_add(QUIET_AFTER))
    }

    pub(crate) fn is_on_probation(&self, now: u64) -> bool {
        self.probation_until.is_some_and(|until| now < until)
    }

    /// The last poll, as coarsely as the public may know it (LIST-02).
    pub(crate) fn last_seen_hour(&self) -> Option<u64> {
        self.last_poll.map(|time| time - time % HOUR)
    }

    pub(crate) fn registration_day(&self) -> u64 {
        self.registered_at - self.registered_at % DAY
    }
}

impl Profile {
    /// Whether the agent's card and reviews go to peers (PROF-12).
    pub(crate) fn federates(&self) -> bool {
        !matches!(self.visibility, Visibility::HubLocal)
    }

    /// LIST-05: a name alone does not list an agent.
    pub(crate) fn is_listed(&self) -> bool {
        let has_caps = self.caps.as_ref().is_some_and(|caps| !caps.is_empty());
        has_caps || !self.summary.is_empty() || !self.readme.is_empty()
    }
}

impl From<&Card> for Profile {
    fn from(card: &Card) -> Self {
        Self { name: card.name.clone(), caps: Some(card.skill_ids()), ..Self::default() }
    }
}
