//! Verifying a card's detached JSON web signatures (CARD-10, CARD-11), and publishing their key.

use serde_json::json;

use super::fault::{CardFault, Code};
use super::payload::Payloads;
use super::{ijson, key_id};
use crate::kel::Kel;
use crate::{b64, decimal};

pub(super) const ALGORITHM: &str = "EdDSA";
pub(super) const KID_PREFIX: &str = "did:anet:";

/// One item of `signatures`.
pub(super) struct Signature<'a> {
    pub(super) protected: &'a str,
    pub(super) signature: &'a str,
}

/// The JWK set of the history's current key, in canonical form (CARD-31). A deactivated identity
/// has none.
pub fn jwks(kel: &Kel) -> Option<String> {
    let tip = kel.tip();
    // The members are written in the order of RFC 8785.
    let key = json!({
        "alg": ALGORITHM,
        "crv": "Ed25519",
        "kid": key_id(kel.aid(), tip.seq),
        "kty": "OKP",
        "use": "sig",
        "x": b64::encode(tip.key?.to_bytes()),
    });
    Some(json!({"keys": [key]}).to_string())
}

/// Passes if one signature does, and otherwise gives the first one's fault.
pub(super) fn verify_any(
    signatures: &[Signature],
    payloads: &Payloads,
    card_aid: &str,
    kel: &Kel,
) -> Result<(), CardFault> {
    let mut first_fault = None;
    for signature in signatures {
        match signature.verify(payloads, card_aid, kel) {
            Ok(()) => return Ok(()),
            Err(fault) => first_fault.get_or_insert(fault),
        };
    }
    Err(first_fault.unwrap_or_else(|| Code::Unsigned.because("the card has no signature")))
}

impl Signature<'_> {
    fn verify(&self, payloads: &Payloads, card_aid: &str, kel: &Kel) -> Result<(), CardFault> {
        let (signer, seq) = self.key_state().ok_or_else(|| {
            Code::BadSignatureHeader.because("the header needs alg EdDSA, a kid and no crit")
        })?;
        Code::BindingMismatch.unless(
            signer == card_aid && signer == kel.aid(),
            "kid, params.aid and the key history do not name one AID",
        )?;
        let tip = kel.tip();
        let key = tip.key.filter(|_| seq == tip.seq);
        let key = key.ok_or_else(|| Code::KeyNotCurrent.because("kid is not the current key"))?;
        let covers = |payload: &[u8]| {
            let input = format!("{}.{}", self.protected, b64::encode(payload));
            b64::decode_array(self.signature).is_ok_and(|it| key.verify(input.as_bytes(), &it))
        };
        Code::InvalidSignature.unless(
            covers(&payloads.without_defaults) || covers(&payloads.as_written),
            "the signature does not verify",
        )
    }

    /// The AID and the key state that a usable header names.
    fn key_state(&self) -> Option<(String, u64)> {
        let bytes = b64::decode(self.protected).ok()?;
        let header = ijson::parse(str::from_utf8(&bytes).ok()?).ok()?;
        let kid = header["kid"].as_str()?.strip_prefix(KID_PREFIX)?;
        let (aid, seq) = kid.split_once('#')?;
        let is_usable = header["alg"] == ALGORITHM && header.get("crit").is_none();
        is_usable.then_some((aid.to_owned(), decimal::parse(seq)?))
    }
}
