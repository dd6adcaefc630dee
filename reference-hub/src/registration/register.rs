//! `POST /register`, in the order REG-01 to REG-16.

use std::net::IpAddr;

use hubcheck_wire::b64;
use hubcheck_wire::json::{self, FreeForm};
use hubcheck_wire::pow::NONCE_BYTES;
use hubcheck_wire::registry::constant::PROBATION_MS;
use hubcheck_wire::registry::{Bucket, Reason};
use serde::Deserialize;
use serde_json::json;

use super::admission::{ProofOfWork, WayIn};
use super::history;
use super::keys::{KeysOffer, KeysOutcome, parse_offer};
use super::profile::check_caps;
use crate::Hub;
use crate::auth::{Credentials, unauthorized};
use crate::directory::CardOffer;
use crate::exchange::{Answer, Call, Refusal, ensure, json_reply};
use crate::ids::Aid;
use crate::state::State;
use crate::state::replay::ReplayRule;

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

/// What decides whether an AID is let in.
struct Applicant {
    aid: Aid,
    client: IpAddr,
    proof: Option<ProofOfWork>,
    check_only: bool,
}

pub(crate) async fn register(hub: &Hub, call: &mut Call<'_>) -> Answer {
    hub.lock().charge(Bucket::Register, call.client)?;
    let body = call.read_body().await?;
    let request = decode(&body)?;
    let credentials = Credentials::of(call)?;
    let aid = history::require_aid_and_kel(&request.aid, &request.kel)?;
    if credentials.aid != aid {
        return Err(unauthorized("aid is not the signer"));
    }
    check_caps(request.caps.as_deref())?;
    let keys = parse_offer(&request.enc_keys, request.prev_seq)?;
    let proof = request.pow.as_ref().map(ProofText::parse).transpose()?;
    let applicant = Applicant { aid, client: call.client, proof, check_only: request.check_only };
    applicant.check_admission(hub, &hub.lock())?;

    let kel = history::verify(&applicant.aid, &request.kel)?;
    ensure(!kel.is_deactivated(), Reason::AidDeactivated)?;
    credentials.verify(hub, call, &body, &kel)?;
    let now = hub.clock().now_ms();
    let offer = keys.map(|(bytes, prev_seq)| KeysOffer::examine(&bytes, prev_seq, &kel, now));
    let card = CardOffer::examine(request.a2a_card, &kel, now);

    let mut state = hub.lock();
    let now = state.now;
    // Another request may have taken the last place while the signatures were verified.
    let way_in = applicant.check_admission(hub, &state)?;
    state.replay.admit(&applicant.aid, credentials.ts, ReplayRule::AGENT)?;
    let grows = history::check_against_held(hub, &state, &kel)?;
    if applicant.check_only {
        // REG-26.
        let status = if way_in.needs_proof() { "open" } else { "admitted" };
        return Ok(json_reply(&json!({"status": status})));
    }
    // REG-15. Only an agent's history can name a witness.
    ensure(kel.tip().witness == Some(hub.aid()), Reason::WitnessNotThisHub)?;
    let aid = &applicant.aid;
    let outcome = offer.map(|offer| offer.judge(&state, aid, grows)).transpose()?;

    // Nothing refuses from here on.
    if way_in != WayIn::Registered {
        let probation_until = way_in.needs_proof().then_some(now.saturating_add(PROBATION_MS));
        state.agents.add(aid, kel, now, probation_until);
        state.take_place(way_in, applicant.client);
        state.pay_admission_grant(aid);
    } else if grows {
        state.extend_history(aid, kel);
    }
    let keys_status = outcome.as_ref().map_or("absent", KeysOutcome::status);
    let mut answer = json!({"aid": aid, "status": "registered", "keys_status": keys_status});
    match outcome {
        // REG-30: an invalid key set does not fail the request.
        Some(KeysOutcome::Invalid(defect)) => answer["keys_error"] = defect.into(),
        Some(outcome) => outcome.apply(&mut state, aid),
        None => {}
    }
    answer["revocations"] = state.relay.revocations.of(aid).len().into();
    let agent = state.signer(aid)?;
    agent.last_registered_at = now;
    card.apply(agent, &mut answer);
    // REG-31 and REG-32.
    agent.edit_profile(|profile| {
        (profile.name, profile.caps) = (request.name, request.caps);
        if !request.summary.is_empty() || !request.readme.is_empty() {
            (profile.summary, profile.readme) = (request.summary, request.readme);
        }
    });
    agent.report_trial(&mut answer);
    agent.report_notice(hub.identity(), now, &mut answer);
    state.republish(aid);
    Ok(json_reply(&answer))
}

/// REG-03 and REG-04.
fn decode(body: &[u8]) -> Result<RegisterRequest<'_>, Refusal> {
    json::decode(body).map_err(|error| match json::has_member(body, "invite") {
        true => Reason::InviteRemoved.into(),
        false => error.into(),
    })
}

impl ProofText {
    /// REG-08.
    fn parse(&self) -> Result<ProofOfWork, Refusal> {
        match (b64::decode_array(&self.seed), b64::decode(&self.nonce)) {
            (Ok(seed), Ok(nonce)) if NONCE_BYTES.contains(&nonce.len()) => {
                Ok(ProofOfWork { seed, nonce })
            }
            _ => Err(Refusal::bad_request("pow needs a 32-byte seed and a nonce of 1 to 32 bytes")),
        }
    }
}

impl Applicant {
    /// REG-09.
    fn check_admission(&self, hub: &Hub, state: &State) -> Result<WayIn, Refusal> {
        let way_in = state.way_in(&self.aid)?;
        if self.check_only {
            return Ok(way_in);
        }
        if way_in.needs_proof() {
            state.check_proof(hub.aid(), &self.aid, self.proof.as_ref())?;
        }
        if way_in == WayIn::Open {
            state.check_quota(self.client)?;
        }
        if !state.agents.has_room_for(&self.aid) {
            let sentence = "This hub holds all the agents it can; register at another.";
            return Err(Refusal::new(Reason::RegistrationQuota, sentence));
        }
        Ok(way_in)
    }
}
