//! `GET /a2a/v1/agents` (LIST-20 to LIST-25).

use std::num::IntErrorKind;
use std::ops::Bound;
use std::sync::Arc;

use hubcheck_wire::b64;
use hubcheck_wire::card::Card;
use hubcheck_wire::time::HOUR;
use serde_json::{Value, json};

use super::index::Learned;
use super::{rfc3339, without_nulls};
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::registration::{self, Agent};
use crate::reviews::Rating;
use crate::state::State;

const DEFAULT_LIMIT: usize = 50;
const LARGEST_LIMIT: usize = 200;
const LONGEST_TEXT: usize = 256;

struct Search {
    skill: Option<String>,
    tag: Option<String>,
    /// In lower case.
    text: String,
    limit: usize,
    /// The page starts strictly after this AID.
    after: String,
}

enum Found {
    Local(Agent, Arc<Card>, Rating),
    Remote(Arc<Learned>),
}

pub(crate) fn a2a_agents(hub: &Hub, call: &Call<'_>) -> Answer {
    let search = Search::of(call)?;
    let state = hub.lock();
    let rest = (Bound::Excluded(search.after.as_str()), Bound::Unbounded);
    let aids = state.directory.with_cards.range::<str, _>(rest);
    let mut matches = aids.filter_map(|aid| Some((aid, search.find(&state, aid)?)));
    let page: Vec<_> = matches.by_ref().take(search.limit).collect();
    let next = matches.next().and(page.last());
    let next = next.map(|(aid, _)| b64::encode(aid.as_bytes()));
    let page: Vec<_> = page.into_iter().map(|(_, found)| found).collect();
    drop(state);

    let home = hub.url_for(call);
    let mut body = without_nulls(json!({"nextCursor": next}));
    body["agents"] = page.iter().map(|found| found.entry(hub, &home)).collect();
    Ok(json_reply(&body))
}

impl Search {
    fn of(call: &Call<'_>) -> Result<Self, Refusal> {
        let trimmed = |name| call.parameter(name).map(|text| text.trim().to_owned());
        let (skill, tag) = (trimmed("skill"), trimmed("tag"));
        if skill.iter().chain(&tag).any(String::is_empty) {
            return Err(Refusal::bad_request("skill or tag is empty"));
        }
        let text = trimmed("q").unwrap_or_default();
        if text.len() > LONGEST_TEXT {
            let fault = format!("q is longer than {LONGEST_TEXT} bytes");
            return Err(Refusal::bad_request(fault));
        }
        let limit = match call.parameter("limit").map(|text| text.parse::<usize>()) {
            None => DEFAULT_LIMIT,
            Some(Ok(limit @ 1..)) => limit.min(LARGEST_LIMIT),
            Some(Err(fault)) if *fault.kind() == IntErrorKind::PosOverflow => LARGEST_LIMIT,
            Some(_) => return Err(Refusal::bad_request("limit is not a whole number above 0")),
        };
        let after = b64::decode(&call.parameter("cursor").unwrap_or_default())
            .map_err(|_| Refusal::bad_request("cursor is not base64url"))?;
        Ok(Self {
            skill,
            tag,
            text: text.to_lowercase(),
            limit,
            after: String::from_utf8_lossy(&after).into_owned(),
        })
    }

    fn find(&self, state: &State, aid: &str) -> Option<Found> {
        let Some(agent) = state.agents.get(aid) else {
            let learned = state.remote_card(aid).filter(|it| self.matches(&it.card));
            return learned.cloned().map(Found::Remote);
        };
        let card = agent.listed_card()?;
        (agent.is_browsable(state.now) && self.matches(card))
            .then(|| Found::Local(agent.clone(), card.clone(), state.reviews.rating(aid)))
    }

    fn matches(&self, card: &Card) -> bool {
        let skills = || card.skills.iter();
        let mut texts =
            [&card.name, &card.description].into_iter().chain(skills().map(|skill| &skill.name));
        (self.skill.as_ref()).is_none_or(|id| skills().any(|skill| skill.id == *id))
            && (self.tag.as_ref()).is_none_or(|tag| skills().any(|skill| skill.tags.contains(tag)))
            && texts.any(|text| text.to_lowercase().contains(&self.text))
    }
}

impl Found {
    fn entry(&self, hub: &Hub, own_url: &str) -> Value {
        let hour = |time: u64| rfc3339(time - time % HOUR);
        let (mut entry, card, kel, rating) = match self {
            Self::Local(agent, card, rating) => {
                let entry = json!({
                    "verifiedAt": hour(agent.last_registered_at),
                    "homeHub": own_url,
                    "lastSeen": agent.last_poll.map(hour),
                    "quiet": agent.is_quiet(hub.clock().now_ms()),
                    "keys": agent.keys.as_ref().map(|keys| &keys.text),
                    "key_state_notice": registration::notice_for(hub, agent),
                });
                (entry, &**card, &agent.kel, *rating)
            }
            Self::Remote(learned) => {
                let entry = json!({
                    "verifiedAt": hour(learned.verified_at),
                    "homeHub": learned.home,
                    "quiet": false,
                    "keys": learned.keys.as_ref().map(|keys| &keys.text),
                    "key_state_notice": learned.notice,
                });
                (entry, &learned.card, &learned.kel, Rating::default())
            }
        };
        entry["aid"] = kel.aid().into();
        entry["kel"] = b64::encode(kel.bytes()).into();
        entry["card"] = json!(card.json);
        entry["cardVerification"] = "ok".into();
        entry["reviewCount"] = rating.count.into();
        entry["avgRating"] = rating.mean_number();
        without_nulls(entry)
    }
}
