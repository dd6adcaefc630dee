//! The card stream: serving it, and admitting a peer's (FSYNC-02 to FSYNC-05, FSYNC-10 to 13).

use std::sync::Arc;

use hubcheck_wire::b64;
use hubcheck_wire::card::Card;
use hubcheck_wire::kel::{Kel, Relation};
use hubcheck_wire::keyset::SignedKeySet;
use hubcheck_wire::notice::Notice;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use url::Url;

use super::index::Learned;
use super::rfc3339;
use super::stream::News;
use crate::Hub;
use crate::exchange::{Answer, Call};
use crate::federation::{Link, peer_kel, requested_cursor, stream_page};
use crate::registration::{self, Published};
use crate::state::{Aid, State};

const CARD_FORMAT: &str = "a2a-card/1";
const WITHDRAWAL_FORMAT: &str = "withdrawal/1";
/// FSYNC-02: a page ends with the entry that passes this.
const PAGE_BYTES: usize = 4 << 20;
/// Withdrawn ones included. Past it, the cards of further agents are skipped.
const MOST_LEARNED: usize = 1 << 20;
/// A card that would take their weight past this is skipped too.
const MOST_LEARNED_BYTES: usize = 256 << 20;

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
    let state = &mut *hub.lock();
    let page = state.directory.stream.feed.page(cursor);
    let page: Vec<_> = page.map(|(at, item)| (at, item.clone())).collect();
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for (fed_seq, (aid, news)) in page {
        let entry = CardEntry {
            home: hub.federation().home.clone(),
            fed_seq,
            ..CardEntry::telling(hub, state, &aid, &news)
        };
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
    pub(crate) async fn admit(&self, hub: &Hub, peer: &Link) -> Option<()> {
        match self.format.as_str() {
            CARD_FORMAT => {
                let learned = self.verify(hub, peer).await?;
                learn(&mut hub.lock(), learned)
            }
            WITHDRAWAL_FORMAT => self.withdraw(&mut hub.lock(), peer),
            _ => None,
        }
    }

    fn telling(hub: &Hub, state: &mut State, aid: &str, news: &News) -> Self {
        match news {
            News::Card(card, keys) => Self {
                format: CARD_FORMAT.to_owned(),
                card: card.json.clone(),
                kel: state.agents.get(aid).map(|it| b64::encode(it.kel.bytes())),
                keys: Some(keys.text.clone()),
                key_state_notice: (registration::notice(hub, state, aid).issued()).map(Into::into),
                ..Self::default()
            },
            News::Withdrawal { reason, at } => {
                let at = rfc3339(*at);
                let card =
                    json!({"action": "withdraw", "agent_id": aid, "reason": reason, "at": at});
                Self {
                    format: WITHDRAWAL_FORMAT.to_owned(),
                    card: to_raw_value(&card).unwrap_or_default(),
                    ..Self::default()
                }
            }
        }
    }

    /// All that needs no lock. A bad key set or notice is dropped, and the card kept.
    async fn verify(&self, hub: &Hub, peer: &Link) -> Option<Learned> {
        let now = hub.clock().now_ms();
        let kel = Kel::decode(&decoded(self.kel.as_deref())?).ok()?;
        let card = Card::verify(self.card.get(), &kel, now).ok()?;
        Some(Learned {
            peer: peer.aid.clone(),
            keys: self.verified_keys(&kel, now).map(Arc::new),
            notice: self.verified_notice(hub, peer, &kel).await,
            home: self.home_url(&card, peer),
            verified_at: now,
            is_withdrawn: false,
            kel,
            card,
        })
    }

    fn verified_keys(&self, kel: &Kel, now: u64) -> Option<Published> {
        let signed = SignedKeySet::decode(&decoded(self.keys.as_deref())?).ok()?;
        Some(Published { set: signed.verify(kel, now).ok()?, text: b64::encode(signed.encode()) })
    }

    async fn verified_notice(&self, hub: &Hub, peer: &Link, kel: &Kel) -> Option<String> {
        let notice = Notice::decode(&decoded(self.key_state_notice.as_deref())?).ok()?;
        let witness = peer_kel(hub, peer, notice.attribution.key_state_seq).await?;
        notice.verify(kel, &witness, hub.clock().now_ms()).ok()?;
        self.key_state_notice.clone()
    }

    /// FSYNC-12.
    fn home_url(&self, card: &Card, peer: &Link) -> String {
        let relay = card.relay_url.as_deref();
        let relay = relay.and_then(|url| url.trim_end_matches('/').strip_suffix("/relay"));
        let is_web = |url: Url| matches!(url.scheme(), "http" | "https");
        let mut named = relay.into_iter().chain([self.home.as_str()]);
        let home = named.find(|url| Url::parse(url).is_ok_and(is_web));
        home.unwrap_or(&peer.endpoint).to_owned()
    }

    /// FSYNC-13.
    fn withdraw(&self, state: &mut State, peer: &Link) -> Option<()> {
        let card: Value = serde_json::from_str(self.card.get()).ok()?;
        let aid = card["agent_id"].as_str();
        let aid = Aid::from(aid.filter(|_| card["action"] == "withdraw")?);
        let learned = state.directory.learned.get_mut(&aid);
        Arc::make_mut(learned.filter(|learned| learned.peer == peer.aid)?).is_withdrawn = true;
        state.republish(&aid);
        Some(())
    }
}

/// The checks of FSYNC-10 against what is held.
fn learn(state: &mut State, mut offered: Learned) -> Option<()> {
    let aid = Aid::from(offered.kel.aid());
    let relation = state.known_kel(&aid).map(|it| offered.kel.relation_to(it));
    let held = state.directory.learned.get(&aid);
    if state.agents.get(&aid).is_some()
        || matches!(relation, Some(Relation::Fork | Relation::Rollback))
        || held.is_none() && state.directory.learned.len() >= MOST_LEARNED
    {
        return None;
    }
    offered.card.succeeds(held.map(|held| &held.card)).ok()?;
    // Under one signing key, an older key set never displaces a newer one.
    let same_key = held.filter(|held| held.kel.head() == offered.kel.head());
    let sets = same_key.and_then(|held| held.keys.clone()).into_iter();
    offered.keys = sets.chain(offered.keys).max_by_key(|keys| keys.set.seq);
    let others = state.directory.learned_bytes - held.map_or(0, |held| held.weight());
    let bytes = Some(others + offered.weight()).filter(|&bytes| bytes <= MOST_LEARNED_BYTES);
    state.directory.learned_bytes = bytes?;
    (state.directory.learned).insert(aid.clone(), Arc::new(offered));
    state.republish(&aid);
    Some(())
}

fn decoded(text: Option<&str>) -> Option<Vec<u8>> {
    b64::decode(text?).ok()
}
