//! `POST /relay/session`, and how sessions end.

use hubcheck_wire::registry::constant::{LIVE_SESSIONS, SESSION_LIFETIME_MS};
use hubcheck_wire::registry::{Bucket, Limit, Reason};
use hubcheck_wire::session::{SealedKey, SessionKey};
use hubcheck_wire::{b64, json};
use rand::RngExt;
use serde::Deserialize;
use serde_json::json;

use crate::Hub;
use crate::auth::authenticate_or;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::ids::Aid;
use crate::state::State;
use crate::state::relay::{OpenedSession, Relay};
use crate::tables::BucketOwner;

#[derive(Default, Deserialize)]
#[serde(default)]
struct SessionRequest {
    epk: String,
}

pub(crate) async fn open_session(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let unregistered = |aid: &str| Refusal::from(Reason::AdmissionRequired).with("aid", aid);
    let signed = authenticate_or(hub, call, unregistered).await?;
    let state = &mut *signed.lock(hub)?;
    check_hourly_limit(state, &signed.aid)?;
    let SessionRequest { epk } = json::decode(&signed.body)?;
    let unusable = |_| Refusal::bad_request("epk is not a usable X25519 key of 32 bytes");
    let epk = b64::decode_array(&epk).map_err(unusable)?;
    let key = SessionKey { sid: state.rng.random(), key: state.rng.random() };
    let SealedKey { enc, ct } = key.seal(hub.aid(), &epk, &mut state.rng).map_err(unusable)?;

    let (sid, exp) = (b64::encode(key.sid), state.now.saturating_add(SESSION_LIFETIME_MS));
    start(&mut state.relay, &signed.aid, key, exp);
    Ok(json_reply(&json!({"sid": sid, "exp": exp, "enc": b64::encode(enc), "ct": b64::encode(ct)})))
}

/// SESS-04. A session counts for as long as it could live.
fn check_hourly_limit(state: &State, aid: &str) -> Result<(), Refusal> {
    let most = usize::try_from(state.limits.get(Limit::SessionsPerHour)).unwrap_or(usize::MAX);
    let opened = state.relay.opened.of(aid);
    let Some(excess) = opened.len().checked_sub(most) else {
        return Ok(());
    };
    let in_the_way = opened.values().nth(excess);
    let wait = in_the_way.map_or(SESSION_LIFETIME_MS, |it| it.ends_at.saturating_sub(state.now));
    let sentence = "This agent has opened too many sessions this hour; reuse one, or wait.";
    Err(Refusal::new(Reason::RateLimited, sentence).retry_in(wait))
}

/// One session too many ends the agent's oldest (SESS-08), or the whole hub's.
fn start(Relay { sessions, opened, .. }: &mut Relay, aid: &Aid, key: SessionKey, ends_at: u64) {
    if let Some(displaced) = opened.of(aid).values().nth_back(LIVE_SESSIONS as usize - 1) {
        sessions.remove(&displaced.sid);
    }
    let number = opened.of(aid).keys().next_back().map_or(0, |last| last + 1);
    let session = OpenedSession { sid: key.sid, ends_at };
    if let Some(evicted) = opened.insert(aid, number, session, ends_at) {
        sessions.remove(&evicted.sid);
    }
    sessions.insert(key.sid, (aid.clone(), key), ends_at);
}

impl State {
    /// SESS-09.
    pub(crate) fn end_sessions(&mut self, aid: &Aid) {
        for session in self.relay.opened.of(aid).values() {
            self.relay.sessions.remove(&session.sid);
        }
        for kind in [Bucket::SessionSend, Bucket::ProbationSend] {
            self.buckets.refill(&self.bucket(kind, BucketOwner::Signer(aid.clone())));
        }
    }
}
