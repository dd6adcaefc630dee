//! The public view of agents.

use hubcheck_wire::b64;
use hubcheck_wire::time::SECOND;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::registration::{self, Agent, Notice};

/// `GET /agents/{aid}` (LIST-10, LIST-11). This hub takes no reviews.
pub(crate) fn agent(hub: &Hub, call: &Call<'_>) -> Answer {
    let mut state = hub.lock();
    let notice = registration::notice(hub, &mut state, call.subject());
    let agent = state
        .agents
        .get(call.subject())
        .ok_or_else(Refusal::unknown_aid)?
        .clone();
    let now = state.now;
    drop(state);
    Ok(json_reply(
        &json!({"agent": entry(&agent, notice, now), "reviews": []}),
    ))
}

fn entry(agent: &Agent, notice: Notice, now: u64) -> Value {
    let profile = &agent.profile;
    let mut entry = json!({
        "aid": agent.aid,
        "name": profile.name,
        "caps": profile.caps,
        "listed": profile.is_listed(),
        "avg_rating": 0,
        "review_count": 0,
        "registered_at": rfc3339(agent.registration_day()),
        "registered": true,
        "kel": b64::encode(agent.kel.bytes()),
    });
    let unless_empty = |text: &str| (!text.is_empty()).then(|| json!(text));
    for (member, value) in [
        ("summary", unless_empty(&profile.summary)),
        ("readme", unless_empty(&profile.readme)),
        (
            "last_seen",
            agent.last_seen_hour().map(|hour| json!(rfc3339(hour))),
        ),
        ("quiet", agent.is_quiet(now).then_some(json!(true))),
        ("keys", agent.keys.as_ref().map(|keys| json!(keys.text))),
        ("key_state_notice", notice.issued().map(|text| json!(text))),
    ] {
        if let Some(value) = value {
            entry[member] = value;
        }
    }
    entry
}

fn rfc3339(ms: u64) -> String {
    let seconds = i64::try_from(ms / SECOND).unwrap_or(i64::MAX);
    Timestamp::from_second(seconds)
        .unwrap_or(Timestamp::MAX)
        .to_string()
}
