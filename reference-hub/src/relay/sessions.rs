//! Sessions for first contacts, and `POST /relay/session`.

use std::collections::VecDeque;

use hubcheck_wire::registry::{Bucket, Limit, Reason};
use hubcheck_wire::session::{SealedKey, SessionKey};
use hubcheck_wire::time::HOUR;
use hubcheck_wire::{b64, json};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha20Rng;
use serde::Deserialize;
use serde_json::json;

use crate::Hub;
use crate::auth::authenticate_or;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::state::{Aid, State};
use crate::tables::{Expiring, Holder};

/// Past this, the oldest session of the whole hub ends.
const MAX_SESSIONS: usize = 1 << 20;
/// SESS-07. It is also the span over which opens are counted (SESS-04).
const LIFETIME: u64 = HOUR;
/// SESS-08.
const MOST_LIVE: usize = 4;

pub(super) type Sid = [u8; 16];

pub(crate) struct Sessions {
    live: Expiring<Sid, Session>,
    /// Each agent's opens, oldest first, with the time at which each stops counting.
    opens: Expiring<Aid, VecDeque<(u64, Sid)>>,
}

#[derive(Clone)]
pub(super) struct Session {
    pub(super) holder: Aid,
    pub(super) key: SessionKey,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SessionRequest {
    epk: String,
}

/// In the order SESS-01 to SESS-05.
pub(crate) async fn open_session(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate_or(hub, call, |aid| {
        let sentence = "Only a registered agent can open a session; register first.";
        Refusal::new(Reason::AdmissionRequired, sentence).with("aid", aid)
    })
    .await?;
    let mut rng = {
        let mut state = hub.lock();
        check_opens(&state, &signed.aid)?;
        ChaCha20Rng::from_rng(&mut state.rng)
    };
    let SessionRequest { epk } = json::decode(&signed.body)?;
    let unusable = || Refusal::bad_request("epk is not a usable X25519 key of 32 bytes");
    let epk = b64::decode_array(&epk).map_err(|_| unusable())?;
    let key = SessionKey { sid: rng.random(), key: rng.random() };
    let SealedKey { enc, ct } = key.seal(hub.aid(), &epk, &mut rng).map_err(|_| unusable())?;
    let sid = b64::encode(key.sid);

    let mut state = signed.lock(hub)?;
    // Another open may have been counted while the key was sealed.
    check_opens(&state, &signed.aid)?;
    let now = state.now;
    let exp = state.relay.sessions.open(Session { holder: signed.aid.clone(), key }, now);
    drop(state);
    Ok(json_reply(&json!({"sid": sid, "exp": exp, "enc": b64::encode(enc), "ct": b64::encode(ct)})))
}

/// SESS-04.
fn check_opens(state: &State, aid: &str) -> Result<(), Refusal> {
    let most = usize::try_from(state.limits.get(Limit::SessionsPerHour)).unwrap_or(usize::MAX);
    let none = VecDeque::new();
    let opens = state.relay.sessions.opens.get(aid).unwrap_or(&none);
    let Some(index) = opens.len().checked_sub(most) else {
        return Ok(());
    };
    match opens.get(index).map_or(LIFETIME, |(until, _)| until.saturating_sub(state.now)) {
        0 => Ok(()),
        wait => Err(Refusal::new(
            Reason::RateLimited,
            "This agent has opened too many sessions this hour; reuse one, or wait.",
        )
        .retry_in(wait)),
    }
}

impl Sessions {
    pub(super) fn new() -> Self {
        Self { live: Expiring::new(MAX_SESSIONS), opens: Expiring::new(MAX_SESSIONS) }
    }

    pub(super) fn get(&self, sid: &Sid) -> Option<&Session> {
        self.live.get(sid)
    }

    pub(super) fn expire(&mut self, now: u64) {
        self.live.expire(now);
        self.opens.expire(now);
    }

    /// Starts a session and says when it ends.
    fn open(&mut self, session: Session, now: u64) -> u64 {
        let exp = now.saturating_add(LIFETIME);
        let mut opens = self.opens.remove(&session.holder).unwrap_or_default();
        if let Some((_, displaced)) = opens.iter().nth_back(MOST_LIVE - 1) {
            self.live.remove(displaced);
        }
        while opens.pop_front_if(|(until, _)| *until <= now).is_some() {}
        opens.push_back((exp, session.key.sid));
        // After the clock is set back, an earlier session may be the last to end.
        let last_end = opens.iter().rev().take(MOST_LIVE).fold(exp, |end, open| end.max(open.0));
        if let Some(evicted) = self.opens.insert(session.holder.clone(), opens, last_end) {
            end_all(&mut self.live, &evicted);
        }
        self.live.insert(session.key.sid, session, exp);
        exp
    }
}

impl State {
    /// SESS-09.
    pub(crate) fn end_sessions(&mut self, aid: &Aid) {
        let Sessions { live, opens } = &mut self.relay.sessions;
        if let Some(opens) = opens.get(aid) {
            end_all(live, opens);
        }
        for bucket in [Bucket::SessionSend, Bucket::ProbationSend] {
            self.buckets.refill(&self.meter(bucket, Holder::Signer(aid.clone())));
        }
    }
}

fn end_all(live: &mut Expiring<Sid, Session>, opens: &VecDeque<(u64, Sid)>) {
    for (_, sid) in opens.iter().rev().take(MOST_LIVE) {
        live.remove(sid);
    }
}
