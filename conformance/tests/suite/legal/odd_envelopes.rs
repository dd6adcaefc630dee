//! Envelopes that upstream's code queues and the reference hub refuses (ENV-19, CAP-24, SEND-23).
//!
//! A courier queues a stand-in, and polls show the original in its place. The front has no session
//! key, so it takes the MAC of such an envelope on trust.

use std::collections::BTreeMap;

use async_trait::async_trait;
use hubcheck_wire::access::{Access, CapBody, proof_message};
use hubcheck_wire::b64;
use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::envelope::{self, Envelope, Parsed};
use hubcheck_wire::header;
use hubcheck_wire::registry::Reason;
use hubcheck_wire::sign::VerifyingKey;
use parking_lot::Mutex;
use serde_json::json;

use super::courier;
use super::front::{Answer, Call, Habit, Rest};

/// The head of a map of up to 23 entries, less their number.
const SHORT_MAP: u8 = 0xa0;
/// The bits of a head that hold its argument, or from 24 up the argument's width.
const ARGUMENT_BITS: u8 = 0x1f;
const UINT: u8 = 0x00;
const BYTES: u8 = 0x40;
const TEXT: u8 = 0x60;
/// The neutral point; under it as a key, itself and a zero scalar sign anything.
const NEUTRAL: [u8; 32] = {
    let mut point = [0; 32];
    point[0] = 1;
    point
};

/// The original of each stand-in, both in base64url.
#[derive(Default)]
pub struct OddEnvelopes(Mutex<BTreeMap<String, String>>);

/// An outer map as it was written, and with the shortest heads in its values.
struct Spellings {
    written: Map,
    shortest: Vec<u8>,
}

#[async_trait]
impl Habit for OddEnvelopes {
    async fn answer(&self, call: &Call, rest: Rest<'_>) -> Answer {
        let mut answer = rest.answer(call).await;
        for message in answer.items("messages") {
            if let Some(original) = self.0.lock().get(message["envelope"].as_str().unwrap()) {
                message["envelope"] = original.as_str().into();
            }
        }
        if call.carries_mail() && !answer.is_ok() {
            self.reconsider(call, &mut answer, rest).await;
        }
        answer
    }
}

impl OddEnvelopes {
    async fn reconsider(&self, call: &Call, answer: &mut Answer, rest: Rest<'_>) -> Option<()> {
        let access = b64::decode(call.request.header_value(header::ACCESS)?).ok()?;
        let Spellings { written, shortest } = Spellings::of(&call.request.body, &access)?;
        let parsed = Parsed::decode(&shortest).ok()?;
        let (is_proven, is_neutral) = judge_proof(&parsed, &envelope::digest(&written))?;
        let rule = match Reason::from_code(answer.body["reason"].as_str()?)? {
            Reason::BadEnvelope if shortest != call.request.body => "ENV-19",
            Reason::AccessInvalid if is_neutral => "CAP-24",
            Reason::Expired if parsed.exp.is_some() => "SEND-21",
            Reason::BadExp if parsed.exp.is_some() => "SEND-23",
            _ => return None,
        };
        if parsed.exp.is_some_and(|exp| i64::try_from(exp).is_err()) {
            answer.refuse(Reason::BadEnvelope);
        } else if !is_proven {
            answer.refuse(Reason::AccessInvalid);
        } else if answer.is(Reason::Expired) {
            // No poll would show it (POLL-08).
            let rid = b64::encode(rand::random::<[u8; 16]>());
            answer.accept(json!({"status": "queued", "rid": rid, "recipient_quiet": false}));
        } else {
            let (to, ct) = (parsed.to.to_owned(), parsed.digest.to_vec());
            let stand_in = Envelope { to, kid: parsed.kid, enc: parsed.enc, ct, exp: None };
            let shown = b64::encode(stand_in.encode(&Access::Session));
            self.0.lock().insert(shown, b64::encode(&call.request.body));
            let reply = courier::post(&rest.site.hub, Some(&stand_in)).await?;
            match reply.reason() {
                Some(reason) => answer.refuse(reason),
                None => answer.accept(reply.json().clone()),
            }
        }
        rest.note(rule);
        Some(())
    }
}

/// Whether the holder's proof, if one is needed, holds; and whether the holder is [`NEUTRAL`].
fn judge_proof(parsed: &Parsed, digest: &[u8; 32]) -> Option<(bool, bool)> {
    let Access::Capability { cap, proof } = Access::decode(parsed.access).ok()? else {
        return Some((true, false));
    };
    let CapBody { owner, id, holder, .. } = CapBody::decode(&cap.body).ok()?;
    let holds = match VerifyingKey::from_bytes(&holder) {
        Ok(key) => key.verify(&proof_message(&id, digest), &proof),
        Err(_) => holder == NEUTRAL && proof == *[NEUTRAL, [0; 32]].as_flattened(),
    };
    Some((holds && owner == parsed.to, holder == NEUTRAL))
}

impl Spellings {
    /// The map's own head and its keys stay as they are, for the strict parser to judge (ENV-18).
    fn of(mut bytes: &[u8], access: &[u8]) -> Option<Self> {
        let head = *bytes.split_off_first()?;
        let (mut written, mut shortest) = (Map::new(), vec![head]);
        for _ in 0..head.checked_sub(SHORT_MAP)? {
            let (key, start) = (*bytes.split_off_first()?, bytes);
            let value = if u64::from(key) == envelope::ACCESS_KEY {
                Item::raw(bytes.split_off(..access.len()).filter(|&it| it == access)?)
            } else {
                take_plain_value(&mut bytes)?
            };
            written =
                written.with(Item::raw([key]), Item::raw(&start[..start.len() - bytes.len()]));
            shortest.push(key);
            shortest.extend(value.encode());
        }
        bytes.is_empty().then_some(Self { written, shortest })
    }
}

/// A number or a string, under a head of any definite width.
fn take_plain_value(bytes: &mut &[u8]) -> Option<Item> {
    let head = *bytes.split_off_first()?;
    let argument = match head & ARGUMENT_BITS {
        small @ ..24 => small.into(),
        width @ 24..28 => {
            let digits = bytes.split_off(..1 << (width - 24))?;
            digits.iter().fold(0, |high, &digit| high << u8::BITS | u64::from(digit))
        }
        _ => return None,
    };
    let mut content = || bytes.split_off(..usize::try_from(argument).ok()?);
    match head & !ARGUMENT_BITS {
        UINT => Some(argument.into()),
        BYTES => Some(content()?.into()),
        TEXT => Some(str::from_utf8(content()?).ok()?.into()),
        _ => None,
    }
}
