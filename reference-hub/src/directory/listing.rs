//! `/agents`, `/agents/{aid}` and `/graph` (LIST-05 to LIST-12, META-04).

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use hubcheck_wire::b64;
use hubcheck_wire::time::SECOND;
use serde_json::{Value, json};

use super::index::Learned;
use super::{rfc3339, without_nulls};
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::registration::{self, Agent, Profile};
use crate::reviews::Rating;
use crate::state::{Aid, State};

/// Which agents a listing keeps.
pub(crate) enum Filter {
    All,
    /// LIST-07: identifiers, separated by commas.
    Caps(String),
    /// LIST-09, in lower case.
    Text(String),
}

/// One agent as the public sees it.
pub(crate) struct Listed {
    pub(crate) aid: Aid,
    pub(crate) profile: Arc<Profile>,
    pub(crate) rating: Rating,
    origin: Origin,
}

enum Origin {
    Here(Agent),
    Peer(Arc<Learned>),
    Departed,
}

/// `GET /agents`.
pub(crate) fn agents(hub: &Hub, call: &Call<'_>) -> Answer {
    let filter = match (call.parameter("cap"), call.parameter("q")) {
        (Some(caps), _) if caps.trim().is_empty() => {
            return Err(Refusal::bad_request("cap is empty"));
        }
        (Some(caps), _) => Filter::Caps(caps),
        (None, Some(text)) => Filter::Text(text.trim().to_ascii_lowercase()),
        (None, None) => Filter::All,
    };
    let entries = listed(hub, &filter).into_iter().map(|it| it.entry(hub));
    let mut body = json!({});
    body["agents"] = entries.collect();
    Ok(json_reply(&body))
}

/// `GET /agents/{aid}` (LIST-10 to LIST-12).
pub(crate) fn agent(hub: &Hub, call: &Call<'_>) -> Answer {
    let (aid, state) = (Aid::from(call.subject()), hub.lock());
    let reviews = state.reviews.uploaded(&aid).to_vec();
    let listed = match state.agents.get(&aid) {
        Some(agent) => Listed::local(&state, agent),
        None if reviews.is_empty() => {
            Listed::remote(&state, &aid).ok_or_else(Refusal::unknown_aid)?
        }
        None => Listed {
            profile: Arc::default(),
            rating: state.reviews.rating(&aid),
            origin: Origin::Departed,
            aid,
        },
    };
    drop(state);
    let mut body = json!({"agent": listed.entry(hub), "reviews": crate::reviews::public(reviews)});
    if matches!(listed.origin, Origin::Peer(_)) {
        body["agent"]["caps"] = json!([]);
        body["note"] = "This agent is registered at home_hub; ask there for its reviews.".into();
    }
    Ok(json_reply(&body))
}

/// `GET /graph`.
pub(crate) fn graph(hub: &Hub) -> Response<Bytes> {
    let node = |aid: &str, name: &str, rating: Rating| {
        let count = rating.count;
        json!({"aid": aid, "name": name, "reviewCount": count})
    };
    let state = hub.lock();
    let local = local_listing(&state, &Filter::All);
    let shown: BTreeSet<_> = local.iter().map(|listed| &listed.aid).collect();
    let others = state.reviews.rated().filter(|(aid, _)| !shown.contains(aid));
    let others = others.map(|(aid, rating)| {
        let name = state.agents.get(aid).map_or("", |it| &it.profile.name);
        node(aid, name, rating)
    });
    let nodes = local.iter().map(|it| node(&it.aid, &it.profile.name, it.rating));
    let mut body = json!({});
    body["nodes"] = nodes.chain(others).collect();
    drop(state);
    json_reply(&body)
}

/// The agents of the public listing, in its order (LIST-05, LIST-06).
pub(crate) fn listed(hub: &Hub, filter: &Filter) -> Vec<Listed> {
    let state = hub.lock();
    let mut listing = local_listing(&state, filter);
    let remote = state.directory.remote.iter();
    let remote = remote.filter_map(|aid| Listed::remote(&state, aid));
    listing.extend(remote.filter(|listed| filter.keeps(&listed.aid, &listed.profile)));
    listing
}

fn local_listing(state: &State, filter: &Filter) -> Vec<Listed> {
    let agents = state.agents.listing();
    let mut agents: Vec<_> =
        agents.filter(|agent| filter.keeps(&agent.aid, &agent.profile)).collect();
    agents.sort_by_key(|&agent| (agent.registered_at / SECOND, &agent.aid));
    let mut listing: Vec<_> = agents.iter().map(|it| Listed::local(state, it)).collect();
    listing.sort_by(|a, b| {
        let by_mean = b.rating.mean().total_cmp(&a.rating.mean());
        by_mean.then(b.rating.count.cmp(&a.rating.count))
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

impl Listed {
    fn local(state: &State, agent: &Agent) -> Self {
        Self {
            aid: agent.aid.clone(),
            profile: agent.profile.clone(),
            rating: state.reviews.rating(&agent.aid),
            origin: Origin::Here(agent.clone()),
        }
    }

    fn remote(state: &State, aid: &Aid) -> Option<Self> {
        let learned = state.remote_card(aid)?;
        let mut profile = Profile::default();
        profile.adopt(&learned.card);
        Some(Self {
            aid: aid.clone(),
            profile: Arc::new(profile),
            rating: Rating::default(),
            origin: Origin::Peer(learned.clone()),
        })
    }

    /// Call it without the lock, which it takes for a local agent's notice.
    fn entry(&self, hub: &Hub) -> Value {
        let unless_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let particulars = match &self.origin {
            Origin::Here(agent) => json!({
                "registered_at": rfc3339(agent.registration_day()),
                "registered": true,
                "summary": unless_empty(&self.profile.summary),
                "readme": unless_empty(&self.profile.readme),
                "last_seen": agent.last_seen_hour().map(rfc3339),
                "quiet": agent.is_quiet(hub.clock().now_ms()).then_some(true),
                "kel": b64::encode(agent.kel.bytes()),
                "keys": agent.keys.as_ref().map(|keys| &keys.text),
                "key_state_notice": registration::notice_for(hub, agent),
            }),
            Origin::Peer(learned) => json!({
                "home_hub": learned.home,
                "kel": b64::encode(learned.kel.bytes()),
                "keys": learned.keys.as_ref().map(|keys| &keys.text),
                "key_state_notice": learned.notice,
            }),
            Origin::Departed => json!({"departed": true}),
        };
        let mut entry = json!({
            "aid": self.aid,
            "name": self.profile.name,
            "caps": self.profile.caps,
            "listed": self.profile.is_listed(),
            "avg_rating": self.rating.mean_number(),
            "review_count": self.rating.count,
            "registered_at": "",
            "registered": false,
        });
        if let (Some(entry), Value::Object(more)) =
            (entry.as_object_mut(), without_nulls(particulars))
        {
            entry.extend(more);
        }
        entry
    }
}
