//! Publishing and serving encryption key sets.

use std::sync::Arc;

use hubcheck_wire::kel::Kel;
use hubcheck_wire::keyset::{KeySet, SignedKeySet};
use hubcheck_wire::registry::Reason;
use hubcheck_wire::{Invalid, b64, json};
use serde::Deserialize;
use serde_json::json;

use crate::Hub;
use crate::auth::authenticate;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::state::{Aid, State};

/// A key set as it is stored.
pub(crate) struct Published {
    pub(crate) set: KeySet,
    /// The signed set in base64url.
    pub(crate) text: String,
}

/// A key set that a request offers, examined as far as is possible without the lock.
pub(super) struct Offer {
    /// The set if it decodes, with its fault if it breaks KEYS-02 to KEYS-07.
    decoded: Result<(Published, Option<Invalid>), Invalid>,
    prev_seq: u64,
}

/// What becomes of an offer that is not refused.
pub(super) enum Verdict {
    Replace(Published),
    Unchanged,
    Invalid(String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PublishRequest {
    keys: String,
    prev_seq: Option<u64>,
}

/// `POST /agents/{aid}/keys`.
pub(crate) async fn publish_keys(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let request: PublishRequest = json::decode(&signed.body)?;
    let (bytes, prev_seq) = parse_offer(&request.keys, request.prev_seq)?
        .ok_or_else(|| Refusal::bad_request("keys is missing"))?;
    let offer = Offer::examine(&bytes, prev_seq, &signed.kel, hub.clock().now_ms());

    let mut state = signed.lock(hub)?;
    let verdict = offer.judge(&state, &signed.aid, false)?;
    if let Verdict::Invalid(fault) = verdict {
        return Err(Refusal::bad_request(format!("the key set is invalid ({fault})")));
    }
    state.agents.require_room()?;
    let status = verdict.status();
    verdict.apply(&mut state, &signed.aid);
    state.republish(&signed.aid);
    drop(state);
    Ok(json_reply(&json!({"aid": signed.aid, "keys_status": status})))
}

/// `GET /agents/{aid}/keys` (KEYS-24, KEYS-25).
pub(crate) fn agent_keys(hub: &Hub, call: &Call<'_>) -> Answer {
    let agent = hub.lock().agents.get(call.subject()).cloned().ok_or_else(Refusal::unknown_aid)?;
    let keys = agent.keys.ok_or_else(|| {
        Refusal::new(Reason::NotFound, "The agent has no key set; wait until it publishes one.")
    })?;
    let kel = b64::encode(agent.kel.bytes());
    Ok(json_reply(&json!({"aid": agent.aid, "keys": keys.text, "kel": kel})))
}

/// The bytes of a key set with its `prev_seq`, if the request has one (REG-08, KEYS-21).
pub(super) fn parse_offer(
    text: &str,
    prev_seq: Option<u64>,
) -> Result<Option<(Vec<u8>, u64)>, Refusal> {
    if text.is_empty() {
        return Ok(None);
    }
    let prev_seq = prev_seq.ok_or_else(|| Refusal::bad_request("a key set needs prev_seq"))?;
    let bytes =
        b64::decode(text).map_err(|_| Refusal::bad_request("the key set is not base64url"))?;
    Ok(Some((bytes, prev_seq)))
}

impl Offer {
    pub(super) fn examine(bytes: &[u8], prev_seq: u64, kel: &Kel, now: u64) -> Self {
        let decoded = SignedKeySet::decode(bytes).and_then(|signed| {
            let (set, text) = (KeySet::decode(&signed.set)?, b64::encode(signed.encode()));
            Ok((Published { set, text }, signed.verify(kel, now).err()))
        });
        Self { decoded, prev_seq }
    }

    /// KEYS-08 to KEYS-12. If the same request extends the history, the stored set still counts
    /// for the compare-and-swap (REG-16) but is otherwise about to be deleted (PUSH-12).
    pub(super) fn judge(
        self,
        state: &State,
        aid: &str,
        history_grows: bool,
    ) -> Result<Verdict, Refusal> {
        let (offered, fault) = match self.decoded {
            Ok(decoded) => decoded,
            Err(fault) => return Ok(Verdict::Invalid(fault.to_string())),
        };
        let stored = state.agents.get(aid).and_then(|agent| agent.keys.as_deref());
        let stored = stored.map(|published| &published.set);
        // A set is canonical, so equal values are equal bytes.
        if let Some(stored) = stored.filter(|&stored| *stored != offered.set)
            && (self.prev_seq < stored.seq || offered.set.seq <= stored.seq)
        {
            let sentence = "The hub holds a key set that is as new; build on stored_seq.";
            return Err(Refusal::new(Reason::KeysRollback, sentence).with("stored_seq", stored.seq));
        }
        Ok(match (fault, stored.filter(|_| !history_grows)) {
            (Some(fault), _) => Verdict::Invalid(fault.to_string()),
            (None, Some(stored)) if *stored == offered.set => Verdict::Unchanged,
            (None, Some(stored)) if !offered.set.mailbox.may_follow(&stored.mailbox) => {
                Verdict::Invalid(
                    "a new mailbox key and a higher mailbox epoch must come together".to_owned(),
                )
            }
            (None, _) => Verdict::Replace(offered),
        })
    }
}

impl Verdict {
    /// The value of `keys_status`.
    pub(super) fn status(&self) -> &'static str {
        match self {
            Self::Replace(_) => "ok",
            Self::Unchanged => "unchanged",
            Self::Invalid(_) => "invalid",
        }
    }

    pub(super) fn apply(self, state: &mut State, aid: &Aid) {
        let Self::Replace(published) = self else {
            return;
        };
        let epoch = published.set.mailbox.epoch;
        let former = state.agents.change(aid, |agent| {
            agent.keys = Some(Arc::new(published));
            agent.mailbox_epoch.replace(epoch)
        });
        // REVK-08: no capability of an earlier epoch passes now, revoked or not.
        if former.flatten().is_some_and(|former| epoch > former) {
            state.relay.revocations.clear(aid);
        }
    }
}
