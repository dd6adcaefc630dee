//! `/agents`, `/agents/{aid}` and `/graph` (LIST-05 to LIST-12, META-04).

use std::collections::BTreeSet;

use hubcheck_wire::registry::Reason;
use hubcheck_wire::time::SECOND;
use serde_json::{Value, json};

use super::{key_members, merged, rfc3339};
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::state::State;
use crate::state::agents::{Agent, Profile};
use crate::state::reviews::Rating;
use crate::{Hub, reviews};

/// Which agents a listing keeps.
pub(crate) enum Filter {
    All,
    /// LIST-07: identifiers, separated by commas.
    Caps(String),
    /// LIST-09, in lower case.
    Text(String),
}

/// One agent as the public sees it.
pub(crate) struct Listed<'a> {
    pub(crate) aid: &'a str,
    pub(crate) profile: &'a Profile,
    pub(crate) rating: Rating,
}

/// `GET /agents`.
pub(crate) fn agents(hub: &Hub, call: &Call<'_>) -> Answer {
    let filter = match (call.parameter("cap"), call.parameter("q")) {
        (Some(caps), _) if caps.trim().is_empty() => Err(Refusal::bad_request("cap is empty"))?,
        (Some(caps), _) => Filter::Caps(caps),
        (None, Some(text)) => Filter::Text(text.trim().to_ascii_lowercase()),
        (None, None) => Filter::All,
    };
    let state = &*hub.lock();
    let entries: Value = listed(state, &filter).iter().map(|it| it.entry(hub, state)).collect();
    Ok(json_reply(&Value::from_iter([("agents", entries)])))
}

/// `GET /agents/{aid}` (LIST-10 to LIST-12).
pub(crate) fn agent(hub: &Hub, call: &Call<'_>) -> Answer {
    let (aid, state) = (&*call.path_aid, &*hub.lock());
    let (uploaded, rating) = (state.reviews.uploaded(aid), state.reviews.rating(aid));
    let mut body = json!({"reviews": reviews::public(uploaded)});
    if let Some(Agent { profile, .. }) = state.agents.get(aid) {
        body["agent"] = Listed { aid, profile, rating }.entry(hub, state);
    } else if !uploaded.is_empty() {
        let departed = Listed { aid, profile: &Profile::default(), rating };
        body["agent"] = departed.entry_with(json!({"departed": true}));
    } else {
        let profile = &state.remote_card(aid).ok_or(Reason::UnknownAid)?.profile;
        body["agent"] = Listed { aid, profile, rating }.entry(hub, state);
        body["agent"]["caps"] = json!([]);
        body["note"] = "This agent is registered at home_hub; ask there for its reviews.".into();
    }
    Ok(json_reply(&body))
}

/// `GET /graph`: the listed agents, then the others that have a review.
pub(crate) fn graph(hub: &Hub) -> Answer {
    let state = &*hub.lock();
    let local = local_listing(state, &Filter::All);
    let shown: BTreeSet<_> = local.iter().map(|listed| listed.aid).collect();
    let others = state.reviews.reviewed().filter(|aid| !shown.contains(aid));
    let node = |aid| {
        let name = state.agents.get(aid).map_or("", |agent| &agent.profile.name);
        json!({"aid": aid, "name": name, "reviewCount": state.reviews.rating(aid).count})
    };
    let nodes: Value = local.iter().map(|listed| listed.aid).chain(others).map(node).collect();
    Ok(json_reply(&json!({"nodes": nodes})))
}

/// The agents of the public listing, in its order (LIST-05, LIST-06).
pub(crate) fn listed<'a>(state: &'a State, filter: &Filter) -> Vec<Listed<'a>> {
    let remote = state.listed_remote_cards().filter(|it| filter.keeps(it.kel.aid(), &it.profile));
    let unrated = Rating::default();
    let remote =
        remote.map(|it| Listed { aid: it.kel.aid(), profile: &it.profile, rating: unrated });
    local_listing(state, filter).into_iter().chain(remote).collect()
}

fn local_listing<'a>(state: &'a State, filter: &Filter) -> Vec<Listed<'a>> {
    let agents = state.agents.iter().filter(|agent| agent.is_in_listing(state.now));
    let mut agents: Vec<_> = agents.filter(|it| filter.keeps(&it.aid, &it.profile)).collect();
    agents.sort_by_key(|&agent| (agent.registered_at / SECOND, &agent.aid));
    let rated = |Agent { aid, profile, .. }: &'a Agent| Listed {
        aid,
        profile,
        rating: state.reviews.rating(aid),
    };
    let mut listing: Vec<_> = agents.into_iter().map(rated).collect();
    listing.sort_by(|Listed { rating: a, .. }, Listed { rating: b, .. }| {
        b.mean().total_cmp(&a.mean()).then(b.count.cmp(&a.count))
    });
    listing
}

impl Filter {
    fn keeps(&self, aid: &str, profile: &Profile) -> bool {
        let caps = || profile.caps.iter().flatten().map(String::as_str);
        match self {
            Self::All => true,
            Self::Caps(wanted) => {
                let mut wanted = wanted.split(',').map(str::trim).filter(|it| !it.is_empty());
                wanted.any(|wanted| {
                    caps().map(str::trim).any(|cap| match wanted.strip_suffix('*') {
                        Some(prefix) => cap.starts_with(prefix),
                        None => cap == wanted,
                    })
                })
            }
            Self::Text(wanted) => [aid, &profile.name, &profile.summary, &profile.readme]
                .into_iter()
                .chain(caps())
                .any(|text| text.to_ascii_lowercase().contains(wanted)),
        }
    }
}

impl Listed<'_> {
    /// The entry of an agent that is registered here or at a peer.
    fn entry(&self, hub: &Hub, state: &State) -> Value {
        let unless_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let local = state.agents.get(self.aid).map(|agent| {
            let standing = json!({
                "registered_at": rfc3339(agent.registration_day()),
                "registered": true,
                "summary": unless_empty(&agent.profile.summary),
                "readme": unless_empty(&agent.profile.readme),
                "last_seen": agent.last_seen_hour().map(rfc3339),
                "quiet": agent.is_quiet(state.now).then_some(true),
            });
            let notice = agent.notice(hub.identity(), state.now);
            merged([standing, key_members(&agent.kel, &agent.keys, &notice)])
        });
        let remote = state.remote_card(self.aid).map(|it| {
            merged([json!({"home_hub": it.home}), key_members(&it.kel, &it.keys, &it.notice)])
        });
        self.entry_with(local.or(remote).unwrap_or_default())
    }

    fn entry_with(&self, particulars: Value) -> Value {
        let common = json!({
            "aid": self.aid,
            "name": self.profile.name,
            "listed": self.profile.is_listed(),
            "avg_rating": self.rating.mean_number(),
            "review_count": self.rating.count,
            "registered_at": "",
            "registered": false,
        });
        let mut entry = merged([common, particulars]);
        entry["caps"] = json!(self.profile.caps);
        entry
    }
}
