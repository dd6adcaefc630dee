//! Making cards (CARD-01).

use serde_json::{Value, json};

use super::jws::{ALGORITHM, KID_PREFIX};
use super::payload::unsigned;
use super::{IDENTITY_EXTENSION, RELAY_BINDING};
use crate::b64;
use crate::identity::Identity;
use crate::sign::SigningKey;

/// The smallest valid card, unsigned: one skill `echo`, reached through the hub at `hub_url`.
pub fn minimal(aid: &str, hub_url: &str, seq: u64, now: u64) -> Value {
    let (seq, now) = (seq.to_string(), now.to_string());
    json!({
        "name": "hubcheck agent",
        "description": "A test agent.",
        "version": "1",
        "capabilities": {"extensions": [{
            "uri": IDENTITY_EXTENSION,
            "params": {"aid": aid, "seq": seq, "issuedAt": now, "notBefore": now},
        }]},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "echo", "name": "Echo", "description": "Repeats.", "tags": ["test"]}],
        "supportedInterfaces": [{
            "url": format!("{hub_url}/relay"),
            "protocolBinding": RELAY_BINDING,
            "protocolVersion": "1.0",
            "tenant": aid,
        }],
    })
}

/// The `kid` of one key state.
pub fn key_id(aid: &str, seq: u64) -> String {
    format!("{KID_PREFIX}{aid}#{seq}")
}

/// The protected header for the identity's current key.
pub fn header(identity: &Identity, hub_url: &str) -> Value {
    json!({
        "alg": ALGORITHM,
        "jku": format!("{hub_url}/agents/{}/jwks.json", identity.aid()),
        "kid": key_id(identity.aid(), identity.seq()),
        "typ": "JOSE",
    })
}

/// One item of `signatures`, over the card without that member, under any header and key.
pub fn signature(card: &Value, header: &Value, key: &SigningKey) -> Value {
    let canonical = |value: &Value| {
        b64::encode(serde_json_canonicalizer::to_vec(value).expect("a JSON value has a JCS form"))
    };
    let protected = canonical(header);
    let signature = key.sign(format!("{protected}.{}", canonical(&unsigned(card))).as_bytes());
    json!({"protected": protected, "signature": b64::encode(signature)})
}

/// The card with the identity's signature as its only one.
pub fn sign(mut card: Value, identity: &Identity, hub_url: &str) -> Value {
    let signatures = json!([signature(&card, &header(identity, hub_url), identity.key())]);
    if let Some(members) = card.as_object_mut() {
        members.insert("signatures".to_owned(), signatures);
    }
    card
}
