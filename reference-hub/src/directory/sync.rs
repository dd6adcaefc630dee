//! The card stream: serving it, and admitting a peer's (FSYNC-02 to FSYNC-05, FSYNC-10 to 13).

use hubcheck_wire::b64;
use hubcheck_wire::card::Card;
use hubcheck_wire::kel::{Kel, Relation};
use hubcheck_wire::keyset::SignedKeySet;
use hubcheck_wire::notice::Notice;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use url::Url;

use super::rfc3339;
use crate::Hub;
use crate::exchange::{Answer, Call};
use crate::federation::{peer_kel, requested_cursor, stream_page};
use crate::ids::Aid;
use crate::state::State;
use crate::state::agents::{Profile, PublishedKeys};
use crate::state::directory::{CardEvent, PeerCard};
use crate::state::peers::PeerAddress;
use crate::tables::MAX_RECORDS;

const CARD_FORMAT: &str = "a2a-card/1";
const WITHDRAWAL_FORMAT: &str = "withdrawal/1";
/// FSYNC-02: a page ends with the entry that passes this.
const PAGE_BYTES: usize = 4 << 20;

/// An entry of the stream. A card crosses as the text that its agent sent.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CardEntry {
    format: String,
    card: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    keys: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key_state_notice: Option<String>,
    home: String,
    fed_seq: u64,
}

/// `GET /fed/v3/cards`.
pub(crate) async fn serve_cards(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let mut cursor = requested_cursor(hub, call).await?;
    let state = &*hub.lock();
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for (fed_seq, (aid, event)) in state.directory.card_stream.page(cursor) {
        let home = hub.federation().home.clone();
        let entry = CardEntry { home, fed_seq, ..CardEntry::of(hub, state, aid, event) };
        bytes += entry.card.get().len() + entry.kel.as_ref().map_or(0, String::len);
        entries.push(entry);
        cursor = fed_seq;
        if bytes > PAGE_BYTES {
            break;
        }
    }
    stream_page("cards", &entries, cursor)
}

impl CardEntry {
    /// Acts on the entry, or skips it if it does not hold (FSYNC-10).
    pub(crate) async fn admit(&self, hub: &Hub, peer: &PeerAddress) -> Option<()> {
        match self.format.as_str() {
            CARD_FORMAT => {
                let offered = self.verify(hub, peer).await?;
                learn(&mut hub.lock(), offered)
            }
            WITHDRAWAL_FORMAT => self.withdraw(&mut hub.lock(), peer),
            _ => None,
        }
    }

    fn of(hub: &Hub, state: &State, aid: &str, event: &CardEvent) -> Self {
        if let CardEvent::Withdrawn { reason, at } = *event {
            let at = rfc3339(at);
            let card = json!({"action": "withdraw", "agent_id": aid, "reason": reason, "at": at});
            let card = to_raw_value(&card).unwrap_or_default();
            return Self { format: WITHDRAWAL_FORMAT.to_owned(), card, ..Self::default() };
        }
        let published = state.agents.get(aid).map(|agent| Self {
            format: CARD_FORMAT.to_owned(),
            card: agent.listed_card().map(|card| card.json.clone()).unwrap_or_default(),
            kel: Some(b64::encode(agent.kel.bytes())),
            keys: agent.keys.as_ref().map(|keys| keys.text.clone()),
            key_state_notice: agent.notice(hub.identity(), state.now),
            ..Self::default()
        });
        published.unwrap_or_default()
    }

    /// All that needs no lock. A bad key set or notice is dropped, and the card kept.
    async fn verify(&self, hub: &Hub, peer: &PeerAddress) -> Option<PeerCard> {
        let now = hub.clock().now_ms();
        let kel = Kel::decode(&decoded(self.kel.as_deref())?).ok()?;
        let card = Card::verify(self.card.get(), &kel, now).ok()?;
        Some(PeerCard {
            peer: peer.aid.clone(),
            keys: self.verified_keys(&kel, now),
            profile: Profile::from(&card),
            notice: self.verified_notice(hub, peer, &kel).await,
            home: self.home_url(&card, peer),
            verified_at: now,
            is_withdrawn: false,
            kel,
            card,
        })
    }

    fn verified_keys(&self, kel: &Kel, now: u64) -> Option<PublishedKeys> {
        let signed = SignedKeySet::decode(&decoded(self.keys.as_deref())?).ok()?;
        Some(PublishedKeys {
            set: signed.verify(kel, now).ok()?,
            text: b64::encode(signed.encode()),
        })
    }

    async fn verified_notice(&self, hub: &Hub, peer: &PeerAddress, kel: &Kel) -> Option<String> {
        let notice = Notice::decode(&decoded(self.key_state_notice.as_deref())?).ok()?;
        let witness = peer_kel(hub, peer, notice.attribution.key_state_seq).await?;
        notice.verify(kel, &witness, hub.clock().now_ms()).ok()?;
        self.key_state_notice.clone()
    }

    /// FSYNC-12.
    fn home_url(&self, card: &Card, peer: &PeerAddress) -> String {
        let relay = card.relay_url.as_deref();
        let relay = relay.and_then(|url| url.trim_end_matches('/').strip_suffix("/relay"));
        let is_web = |url: Url| matches!(url.scheme(), "http" | "https");
        let mut named = relay.into_iter().chain([self.home.as_str()]);
        let home = named.find(|url| Url::parse(url).is_ok_and(is_web));
        home.unwrap_or(&peer.endpoint).to_owned()
    }

    /// FSYNC-13.
    fn withdraw(&self, state: &mut State, peer: &PeerAddress) -> Option<()> {
        let card: Value = serde_json::from_str(self.card.get()).ok()?;
        let aid = card["agent_id"].as_str();
        let aid = Aid::from(aid.filter(|_| card["action"] == "withdraw")?);
        let held = state.directory.peer_cards.get_mut(&aid);
        held.filter(|held| held.peer == peer.aid)?.is_withdrawn = true;
        state.republish(&aid);
        Some(())
    }
}

/// The checks of FSYNC-10 against what is held.
fn learn(state: &mut State, mut offered: PeerCard) -> Option<()> {
    let aid = Aid::from(offered.kel.aid());
    let relation = state.known_kel(&aid).map(|it| offered.kel.relation_to(it));
    let held = state.directory.peer_cards.get(&aid);
    if state.agents.get(&aid).is_some()
        || matches!(relation, Some(Relation::Fork | Relation::Rollback))
        || held.is_none() && state.directory.peer_cards.len() >= MAX_RECORDS
    {
        return None;
    }
    offered.card.succeeds(held.map(|held| &held.card)).ok()?;
    // Under one signing key, an older key set never displaces a newer one.
    let same_key = held.filter(|held| held.kel.head() == offered.kel.head());
    let sets = same_key.and_then(|held| held.keys.clone()).into_iter();
    offered.keys = sets.chain(offered.keys).max_by_key(|keys| keys.set.seq);
    state.directory.peer_cards.insert(aid.clone(), offered);
    state.republish(&aid);
    Some(())
}

fn decoded(text: Option<&str>) -> Option<Vec<u8>> {
    b64::decode(text?).ok()
}
