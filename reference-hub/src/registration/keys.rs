//! Publishing and serving encryption key sets.

use hubcheck_wire::kel::Kel;
use hubcheck_wire::keyset::{KeySet, SignedKeySet};
use hubcheck_wire::registry::Reason;
use hubcheck_wire::{Invalid, b64, json};
use serde::Deserialize;
use serde_json::json;

use crate::Hub;
use crate::auth::authenticate;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::ids::Aid;
use crate::state::State;
use crate::state::agents::PublishedKeys;

/// A key set that a request offers, examined as far as is possible without the lock.
pub(super) struct KeysOffer {
    /// The set if it decodes, with its defect if it breaks KEYS-02 to KEYS-07.
    decoded: Result<(PublishedKeys, Option<Invalid>), Invalid>,
    prev_seq: u64,
}

/// What becomes of an offer that is not refused.
pub(super) enum KeysOutcome {
    Replace(PublishedKeys),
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
    let offer = KeysOffer::examine(&bytes, prev_seq, &signed.kel, hub.clock().now_ms());

    let mut state = signed.lock(hub)?;
    let outcome = offer.judge(&state, &signed.aid, false)?;
    if let KeysOutcome::Invalid(defect) = outcome {
        return Err(Refusal::bad_request(format!("the key set is invalid ({defect})")));
    }
    let status = outcome.status();
    outcome.apply(&mut state, &signed.aid);
    state.republish(&signed.aid);
    Ok(json_reply(&json!({"aid": signed.aid, "keys_status": status})))
}

/// `GET /agents/{aid}/keys` (KEYS-24, KEYS-25).
pub(crate) fn agent_keys(hub: &Hub, call: &Call<'_>) -> Answer {
    let state = hub.lock();
    let agent = state.agents.get(&call.path_aid).ok_or(Reason::UnknownAid)?;
    let sentence = "The agent has no key set; wait until it publishes one.";
    let keys = agent.keys.as_ref().ok_or_else(|| Refusal::new(Reason::NotFound, sentence))?;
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

impl KeysOffer {
    pub(super) fn examine(bytes: &[u8], prev_seq: u64, kel: &Kel, now: u64) -> Self {
        let decoded = SignedKeySet::decode(bytes).and_then(|signed| {
            let (set, text) = (KeySet::decode(&signed.set)?, b64::encode(signed.encode()));
            Ok((PublishedKeys { set, text }, signed.verify(kel, now).err()))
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
    ) -> Result<KeysOutcome, Refusal> {
        let (offered, defect) = match self.decoded {
            Ok(decoded) => decoded,
            Err(defect) => return Ok(KeysOutcome::Invalid(defect.to_string())),
        };
        let stored = state.agents.get(aid).and_then(|it| it.keys.as_ref()).map(|it| &it.set);
        // A set is canonical, so equal values are equal bytes.
        if let Some(stored) = stored.filter(|&stored| *stored != offered.set)
            && (self.prev_seq < stored.seq || offered.set.seq <= stored.seq)
        {
            return Err(Refusal::from(Reason::KeysRollback).with("stored_seq", stored.seq));
        }
        Ok(match (defect, stored.filter(|_| !history_grows)) {
            (Some(defect), _) => KeysOutcome::Invalid(defect.to_string()),
            (None, Some(stored)) if *stored == offered.set => KeysOutcome::Unchanged,
            (None, Some(stored)) if !offered.set.mailbox.may_follow(&stored.mailbox) => {
                KeysOutcome::Invalid("a new mailbox key and a higher epoch go together".to_owned())
            }
            (None, _) => KeysOutcome::Replace(offered),
        })
    }
}

impl KeysOutcome {
    /// The value of `keys_status`.
    pub(super) fn status(&self) -> &'static str {
        match self {
            Self::Replace(_) => "ok",
            Self::Unchanged => "unchanged",
            Self::Invalid(_) => "invalid",
        }
    }

    pub(super) fn apply(self, state: &mut State, aid: &Aid) {
        if let (Self::Replace(published), Ok(agent)) = (self, state.signer(aid)) {
            let epoch = agent.keys.insert(published).set.mailbox.epoch;
            // REVK-08: no capability of an earlier epoch passes now, revoked or not.
            if agent.mailbox_epoch.replace(epoch).is_some_and(|former| epoch > former) {
                state.relay.revocations.clear(aid);
            }
        }
    }
}
