//! The key histories, key sets, cards and notices in a 200.

use std::error::Error;

use hubcheck_client::Reply;
use hubcheck_wire::card::Card;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::keyset::SignedKeySet;
use hubcheck_wire::notice::Notice;
use hubcheck_wire::registry::Route;
use hubcheck_wire::{b64, header};
use serde_json::Value;

use super::Ruling;

const NOTICE: &str = "key_state_notice";

type Verified<T = ()> = Result<T, Box<dyn Error>>;

pub(super) fn judge(reply: &Reply, route: Route, hub: Option<&Kel>) -> Vec<Ruling> {
    let mut rulings = Vec::new();
    let list = |name| reply[name].as_array().map_or(&[][..], Vec::as_slice);
    let entries = match route {
        Route::HubIdentity | Route::AgentKel | Route::AgentKeys => {
            std::slice::from_ref(reply.json())
        }
        Route::Agent => std::slice::from_ref(&reply["agent"]),
        Route::HubKels => list("hubs"),
        Route::Agents | Route::A2aAgents => list("agents"),
        Route::FedCards => list("cards"),
        Route::Register | Route::RelayPoll => {
            rulings.extend(signers_notice(reply, hub));
            &[]
        }
        _ => &[],
    };
    rulings.extend(entries.iter().flat_map(|entry| published(entry, hub)));
    rulings
}

/// An entry's `kel`, and the key set, card and notice that rest on it. Whether an entry has to
/// have them is for the route's own checks to say.
fn published(entry: &Value, hub: Option<&Kel>) -> Vec<Ruling> {
    let Some(text) = present(&entry["kel"]) else {
        return Vec::new();
    };
    let kel = history(text, entry["aid"].as_str());
    let mut rulings = vec![ruling("KEL-01", "a `kel` that replays to its `aid`", &kel)];
    let Ok(kel) = kel else { return rulings };
    if let Some(keys) = present(&entry["keys"]) {
        let expected = "`keys` that the current key of `kel` signed";
        rulings.push(ruling("KEYS-02.a", expected, &key_set(keys, &kel)));
    }
    if entry["card"].is_object() {
        let expected = "a valid `card` that the current key of `kel` signed";
        rulings.push(ruling("CARD-11", expected, &card(&entry["card"], &kel)));
    }
    // A peer's agent comes with the notice of a hub whose history is not at hand.
    let witness = hub.filter(|hub| kel.tip().witness == Some(hub.aid()));
    if let (Some(text), Some(hub)) = (present(&entry[NOTICE]), witness) {
        rulings.push(notice_ruling(text, kel.aid(), hub));
    }
    rulings
}

fn signers_notice(reply: &Reply, hub: Option<&Kel>) -> Option<Ruling> {
    let signer = reply.request().header_value(header::AID)?;
    Some(notice_ruling(present(&reply[NOTICE])?, signer, hub?))
}

fn history(text: &Value, aid: Option<&str>) -> Verified<Kel> {
    let bytes = binary(text)?;
    Ok(aid.map_or_else(|| Kel::decode(&bytes), |aid| Kel::decode_for(aid, &bytes))?)
}

/// An expired set is still served (KEYS-24), so its age is not judged.
fn key_set(text: &Value, publisher: &Kel) -> Verified {
    SignedKeySet::decode(&binary(text)?)?.authenticate(publisher)?;
    Ok(())
}

/// Cards do not expire (CARD-09), so any that is listed is valid at the end of time.
fn card(card: &Value, publisher: &Kel) -> Verified<Card> {
    Ok(Card::verify(&card.to_string(), publisher, u64::MAX)?)
}

fn notice_ruling(text: &Value, aid: &str, hub: &Kel) -> Ruling {
    let verify = || -> Verified {
        let notice = Notice::decode(&binary(text)?)?;
        notice.verify_signature(hub, notice.body.observed_at)?;
        if notice.body.aid == aid { Ok(()) } else { Err("it is about another agent".into()) }
    };
    let expected = "a `key_state_notice` about the agent that verifies under the hub's history";
    ruling("KSN-01", expected, &verify())
}

fn ruling<T>(rule: &'static str, expected: &str, outcome: &Verified<T>) -> Ruling {
    let fault = outcome.as_ref().err().map(|cause| (expected.to_owned(), cause.to_string()));
    Ruling { rule, fault }
}

fn present(member: &Value) -> Option<&Value> {
    Some(member).filter(|value| !value.is_null() && **value != "")
}

fn binary(member: &Value) -> Verified<Vec<u8>> {
    Ok(b64::decode(member.as_str().ok_or("not a string")?)?)
}
