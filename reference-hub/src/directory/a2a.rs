//! `GET /a2a/v1/agents` (LIST-20 to LIST-25).

use std::num::IntErrorKind;

use hubcheck_wire::b64;
use hubcheck_wire::card::Card;
use hubcheck_wire::registry::bound::A2A_AGENTS_Q_MAX_SIZE as LONGEST_TEXT;
use hubcheck_wire::time::HOUR;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{key_members, merged, rfc3339};
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, ensure_form, json_reply};
use crate::state::State;
use crate::state::reviews::Rating;

const DEFAULT_LIMIT: usize = 50;
const LARGEST_LIMIT: usize = 200;

struct Search {
    skill: Option<String>,
    tag: Option<String>,
    /// In lower case.
    text: String,
    limit: usize,
    /// The page starts strictly after this AID.
    after: String,
}

pub(crate) fn a2a_agents(hub: &Hub, call: &Call<'_>) -> Answer {
    let search = Search::of(call)?;
    let state = &*hub.lock();
    let local = state.agents.iter().filter_map(|agent| {
        let is_listed = agent.keys.is_some() && agent.is_browsable(agent.registered_at, state.now);
        Some((&*agent.aid, agent.listed_card().filter(|_| is_listed)?))
    });
    let remote = state.listed_remote_cards().map(|it| (it.kel.aid(), &it.card));
    let found = local.chain(remote).filter(|(aid, card)| search.matches(aid, card));
    let mut found = found.sorted_by_key(|&(aid, _)| aid);
    let page: Vec<_> = found.by_ref().take(search.limit).collect();
    let next = found.next().and(page.last()).map(|(aid, _)| b64::encode(aid));

    let own_url = hub.url_for(call);
    let mut body = merged([json!({"nextCursor": next})]);
    body["agents"] =
        page.iter().map(|(aid, card)| entry(hub, state, aid, card, &own_url)).collect();
    Ok(json_reply(&body))
}

impl Search {
    fn of(call: &Call<'_>) -> Result<Self, Refusal> {
        let trimmed = |name| call.parameter(name).map(|text| text.trim().to_owned());
        let (skill, tag) = (trimmed("skill"), trimmed("tag"));
        ensure_form(!skill.iter().chain(&tag).any(String::is_empty), "skill or tag is empty")?;
        let text = trimmed("q").unwrap_or_default();
        ensure_form(text.len() <= LONGEST_TEXT, format_args!("q is over {LONGEST_TEXT} bytes"))?;
        let limit = match call.parameter("limit").map(|text| text.parse::<usize>()) {
            None => DEFAULT_LIMIT,
            Some(Ok(limit @ 1..)) => limit.min(LARGEST_LIMIT),
            Some(Err(error)) if *error.kind() == IntErrorKind::PosOverflow => LARGEST_LIMIT,
            Some(_) => return Err(Refusal::bad_request("limit is not a whole number above 0")),
        };
        let after = b64::decode(&call.parameter("cursor").unwrap_or_default())
            .map_err(|_| Refusal::bad_request("cursor is not base64url"))?;
        let after = String::from_utf8_lossy(&after).into_owned();
        Ok(Self { skill, tag, text: text.to_lowercase(), limit, after })
    }

    fn matches(&self, aid: &str, card: &Card) -> bool {
        let skills = || card.skills.iter();
        let mut texts =
            [&card.name, &card.description].into_iter().chain(skills().map(|skill| &skill.name));
        *aid > *self.after
            && (self.skill.as_ref()).is_none_or(|id| skills().any(|skill| skill.id == *id))
            && (self.tag.as_ref()).is_none_or(|tag| skills().any(|skill| skill.tags.contains(tag)))
            && texts.any(|text| text.to_lowercase().contains(&self.text))
    }
}

fn entry(hub: &Hub, state: &State, aid: &str, card: &Card, own_url: &str) -> Value {
    let hour = |time: u64| rfc3339(time - time % HOUR);
    let local = state.agents.get(aid).map(|agent| {
        let standing = json!({
            "verifiedAt": hour(agent.last_registered_at),
            "homeHub": own_url,
            "lastSeen": agent.last_poll.map(hour),
            "quiet": agent.is_quiet(state.now),
        });
        let notice = agent.notice(hub.identity(), state.now);
        merged([standing, key_members(&agent.kel, &agent.keys, &notice)])
    });
    let remote = state.remote_card(aid).map(|it| {
        let standing = json!({"verifiedAt": hour(it.verified_at), "homeHub": it.home});
        merged([standing, json!({"quiet": false}), key_members(&it.kel, &it.keys, &it.notice)])
    });
    let rating = if local.is_some() { state.reviews.rating(aid) } else { Rating::default() };
    let common = json!({
        "aid": aid, "card": card.json, "cardVerification": "ok",
        "reviewCount": rating.count, "avgRating": rating.mean_number(),
    });
    merged([common, local.or(remote).unwrap_or_default()])
}
