//! The golden A2A card and its JWK set, both of the protocol authors' test identity.

use hubcheck_wire::card::{self, Card};
use hubcheck_wire::hash::sha256;
use hubcheck_wire::kel::{self, EventKind, Kel, KeyEvent};
use hubcheck_wire::sign::SigningKey;
use serde_json::{Value, json};

use super::object::{Checked, Object};

/// The time of that identity's inception.
const INCEPTION: u64 = 1_760_000_000_000;
/// The card's `issuedAt`.
const ISSUED: u64 = 1_767_225_600_000;
const HUB_URL: &str = "https://hub.example.org";

pub(super) fn verify_card(file: &Object) -> Checked {
    let (given, kel) = (file.whole(), history(file)?);
    let card = file.works("signatures", Card::verify(&given.to_string(), &kel, ISSUED))?;
    file.is("name", card.name);
    file.is("description", card.description);
    let header = json!({
        "alg": "EdDSA",
        "jku": format!("{HUB_URL}/agents/{}/jwks.json", kel.aid()),
        "kid": card::key_id(kel.aid(), card.key_state_seq),
        "typ": "JOSE",
    });
    file.is("signatures", [card::signature(given, &header, &key("cur"))]);
    Ok(())
}

pub(super) fn verify_jwks(file: &Object) -> Checked {
    let ours = card::jwks(&history(file)?).unwrap_or_default();
    let mut ours: Value = file.works("keys", serde_json::from_str(&ours))?;
    file.is("keys", ours["keys"].take());
    Ok(())
}

fn history(file: &Object) -> Checked<Kel> {
    let inception = KeyEvent {
        aid: None,
        seq: 0,
        prev: None,
        kind: EventKind::Inception,
        key: key("cur").public(),
        next: Some(sha256(&[&key("nxt").public()])),
        ts: INCEPTION,
        witness: None,
        toad: Some(0),
        emergency: false,
    };
    let bytes = kel::encode([inception.sign(&key("cur")).to_map()]);
    file.works("the signer's history", Kel::decode(&bytes))
}

fn key(role: &str) -> SigningKey {
    SigningKey::from_seed(sha256(&[b"anet-suite-identity-v1/", role.as_bytes()]))
}
