//! `POST /register`, in the order REG-01 to REG-16.

use std::net::IpAddr;

use hubcheck_wire::b64;
use hubcheck_wire::json::{self, FreeForm};
use hubcheck_wire::kel::Kel;
use hubcheck_wire::pow::NONCE_BYTES;
use hubcheck_wire::registry::{Bucket, Reason};
use hubcheck_wire::time::HOUR;
use serde::Deserialize;
use serde_json::{Value, json};

use super::door::{Entrance, Proof};
use super::keys::{Offer, Verdict, parse_offer};
use super::profile::{Profile, check_caps};
use super::{history, notice};
use crate::Hub;
use crate::auth::{Credentials, Policy, unauthorized};
use crate::directory::CardOffer;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::state::{Aid, State};

/// REG-34.
const PROBATION: u64 = 72 * HOUR;

#[derive(Default, Deserialize)]
#[serde(default)]
struct RegisterRequest<'a> {
    aid: String,
    kel: String,
    name: String,
    summary: String,
    readme: String,
    caps: Option<Vec<String>>,
    enc_keys: String,
    prev_seq: Option<u64>,
    #[serde(borrow)]
    a2a_card: FreeForm<'a>,
    pow: Option<ProofText>,
    check_only: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProofText {
    seed: String,
    nonce: String,
}

/// What the admission gate looks at.
struct Applicant {
    aid: Aid,
    client: IpAddr,
    proof: Option<Proof>,
    check_only: bool,
}

pub(crate) async fn register(hub: &Hub, call: &mut Call<'_>) -> Answer {
    hub.lock().charge(Bucket::Register, call.client)?;
    let body = call.read_body().await?;
    let request = decode(&body)?;
    let credentials = Credentials::of(call)?;
    let aid = history::require_aid_and_kel(&request.aid, &request.kel)?;
    if credentials.aid != aid {
        return Err(unauthorized("X-ANet-AID differs from aid"));
    }
    check_caps(request.caps.as_deref())?;
    let keys = parse_offer(&request.enc_keys, request.prev_seq)?;
    let proof = request.pow.as_ref().map(ProofText::parse).transpose()?;
    let applicant = Applicant { aid, client: call.client, proof, check_only: request.check_only };
    applicant.pass_gate(hub, &hub.lock())?;

    let kel = history::replay(&applicant.aid, &request.kel)?;
    if kel.is_deactivated() {
        let sentence = "The key history ends in a deactivation; create a new identity.";
        return Err(Refusal::new(Reason::AidDeactivated, sentence));
    }
    credentials.verify(hub, call, &body, &kel)?;
    let now = hub.clock().now_ms();
    let offer = keys.map(|(bytes, prev_seq)| Offer::examine(&bytes, prev_seq, &kel, now));
    let card = CardOffer::examine(request.a2a_card, &kel, now);

    let mut state = hub.lock();
    // Another request may have taken the last place while the signatures were verified.
    let entrance = applicant.pass_gate(hub, &state)?;
    state.replay.admit(&applicant.aid, credentials.ts, Policy::AGENT)?;
    let grows = history::check_against_held(hub, &state, &kel)?;
    if applicant.check_only {
        // REG-26.
        let status = if entrance.needs_proof() { "open" } else { "admitted" };
        return Ok(json_reply(&json!({"status": status})));
    }
    check_witness(hub, &kel)?;
    let aid = &applicant.aid;
    let verdict = offer.map(|offer| offer.judge(&state, aid, grows)).transpose()?;
    let profile = state.agents.edited_profile(aid, |profile| request.update(profile));
    state.agents.require_room()?;
    state.agents.require_room_for(aid, &profile)?;

    // Nothing refuses from here on.
    if entrance != Entrance::Registered {
        let now = state.now;
        let probation_until = entrance.needs_proof().then_some(now.saturating_add(PROBATION));
        state.agents.add(aid.clone(), kel, now, probation_until);
        state.take_place(entrance, applicant.client);
        state.pay_admission_grant(aid);
    } else if grows {
        state.extend_history(aid, kel);
    }
    let mut answer = json!({"aid": aid, "status": "registered"});
    store_keys(&mut state, aid, verdict, &mut answer);
    state.agents.change(aid, |agent| {
        agent.last_registered_at = now;
        card.apply(agent, &mut answer);
        agent.set_profile(profile);
    });
    state.republish(aid);
    report_standing(hub, &mut state, aid, &mut answer);
    drop(state);
    Ok(json_reply(&answer))
}

/// REG-03 and REG-04.
fn decode(body: &[u8]) -> Result<RegisterRequest<'_>, Refusal> {
    json::decode(body).map_err(|error| {
        if json::has_member(body, "invite") {
            let sentence = "Invitations no longer exist; leave invite out and register again.";
            Refusal::new(Reason::InviteRemoved, sentence)
        } else {
            error.into()
        }
    })
}

/// REG-15. Only an agent's history can name a witness.
fn check_witness(hub: &Hub, kel: &Kel) -> Result<(), Refusal> {
    if kel.tip().witness == Some(hub.aid()) {
        return Ok(());
    }
    Err(Refusal::new(
        Reason::WitnessNotThisHub,
        "The last key event does not name this hub as witness; append a rotation that does.",
    ))
}

/// REG-30: an invalid key set does not fail the request.
fn store_keys(state: &mut State, aid: &Aid, verdict: Option<Verdict>, answer: &mut Value) {
    answer["keys_status"] = verdict.as_ref().map_or("absent", Verdict::status).into();
    match verdict {
        Some(Verdict::Invalid(fault)) => answer["keys_error"] = fault.into(),
        Some(verdict) => verdict.apply(state, aid),
        None => {}
    }
}

/// REG-34, REG-38 and REG-39.
fn report_standing(hub: &Hub, state: &mut State, aid: &str, answer: &mut Value) {
    if let Some(agent) = state.agents.get(aid) {
        agent.report_trial(answer);
    }
    answer["revocations"] = state.relay.revocations.total(aid).into();
    let notice = notice(hub, state, aid);
    let (member, value) = notice.member();
    answer[member] = value.into();
}

impl RegisterRequest<'_> {
    /// REG-31 and REG-32.
    fn update(self, profile: &mut Profile) {
        (profile.name, profile.caps) = (self.name, self.caps);
        if !self.summary.is_empty() || !self.readme.is_empty() {
            (profile.summary, profile.readme) = (self.summary, self.readme);
        }
    }
}

impl ProofText {
    /// REG-08.
    fn parse(&self) -> Result<Proof, Refusal> {
        match (b64::decode_array(&self.seed), b64::decode(&self.nonce)) {
            (Ok(seed), Ok(nonce)) if NONCE_BYTES.contains(&nonce.len()) => {
                Ok(Proof { seed, nonce })
            }
            _ => Err(Refusal::bad_request("pow needs a 32-byte seed and a nonce of 1 to 32 bytes")),
        }
    }
}

impl Applicant {
    /// REG-09.
    fn pass_gate(&self, hub: &Hub, state: &State) -> Result<Entrance, Refusal> {
        let entrance = state.entrance(&self.aid)?;
        if self.check_only {
            return Ok(entrance);
        }
        if entrance.needs_proof() {
            state.check_proof(hub.aid(), &self.aid, self.proof.as_ref())?;
        }
        if entrance == Entrance::Open {
            state.check_quota(self.client)?;
        }
        if !state.agents.has_room_for(&self.aid) {
            let sentence = "This hub holds all the agents it can; register at another.";
            return Err(Refusal::new(Reason::RegistrationQuota, sentence));
        }
        Ok(entrance)
    }
}
