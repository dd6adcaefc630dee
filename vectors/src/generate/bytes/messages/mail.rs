//! An envelope with its capability.

use hubcheck_wire::access::{Cap, CapBody, Class};
use hubcheck_wire::cbor::Map;
use hubcheck_wire::envelope::{ACCESS_KEY, Envelope};
use hubcheck_wire::hash::sha256;
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::time::{DAY, HOUR};

use super::{Build, Cast, Change, Flaw, Message, Refusal, Signature, Signer};
use crate::generate::bytes::cast::{NOW, bytes};
use crate::generate::bytes::labels::joined;

pub(super) const ENVELOPE: Message = Message {
    name: "envelope",
    description: "An envelope to the agent under a capability, and its access header's value. \
        The ciphertext is arbitrary, since a hub never opens it.",
    signatures: &[
        Signature::new(("Cap", 2), BODY, Signer::Mailbox),
        Signature::new(("Access", 3), "proof_message", Signer::OneTime("holder")),
    ],
    constants: &["capability_lifetime_ms", "clock_skew_ms"],
    build,
    changes,
    refusal,
};

const OUTER: &str = "SealedEnvelope";
const BODY: &str = "CapBody";
const ROUTE: &str = "POST /relay/send";

pub(crate) fn envelope(cast: &Cast) -> Envelope {
    Envelope {
        to: cast.agent.aid().to_owned(),
        kid: cast.key_set.keys[0].kid,
        enc: KemKey::from_secret(bytes("ephemeral")).public(),
        ct: bytes::<32>("ciphertext").into(),
        exp: Some(NOW + HOUR),
    }
}

fn build(build: &mut Build, cast: &Cast) {
    let holder = SigningKey::from_seed(build.input("holder_seed", bytes("holder")));
    let body = CapBody {
        owner: cast.agent.aid().to_owned(),
        epoch: cast.key_set.mailbox.epoch,
        id: build.input("cap_id", bytes("capability")),
        class: Class::Contact,
        exp: NOW + DAY.min(cast.constant("capability_lifetime_ms")),
        holder: holder.public(),
    };
    let signed = Cap::sign(build.object(BODY, body.to_map()).encode(), &cast.mailbox_key);
    let cap = build.object("Cap", signed.to_map());

    let outer = envelope(cast).to_map().with(ACCESS_KEY, Map::new());
    let digested = build.draft(OUTER, outer.clone()).without(ACCESS_KEY).encode();
    let digest = sha256(&[&joined(build.label("L4"), &[&digested])]);
    build.step("digest", digest);
    let proven = joined(build.label("L5"), &[&[&body.id[..], &digest].concat()]);
    let proof = holder.sign(&build.step("proof_message", proven));
    let access = build.object("Access", Map::new().with(1, 1).with(2, cap).with(3, proof));
    build.output("access", access.encode());
    let outer = build.object(OUTER, outer.with(ACCESS_KEY, access));
    build.output("envelope", outer.encode());
}

fn changes(cast: &Cast) -> Vec<Change> {
    let earliest = NOW - cast.constant("clock_skew_ms");
    let latest = NOW + cast.constant("capability_lifetime_ms");
    let stranger = SigningKey::from_seed(bytes("stranger"));
    vec![
        Change::set(OUTER, "other-suite", 3, 2).refused(malformed("ENV-07")),
        Change::set(OUTER, "empty-recipient", 2, "").refused(malformed("ENV-11")),
        Change::set(OUTER, "empty-ciphertext", 6, Vec::new()).refused(malformed("ENV-10")),
        Change::set(OUTER, "other-recipient", 2, cast.provider.aid()).refused(invalid("CAP-16")),
        Change::set("Access", "other-kind", 1, 2).refused(malformed("CAP-08")),
        Change::set("Access", "session-with-capability", 1, 0).refused(malformed("CAP-09")),
        Change::set(BODY, "stranger-class", 4, Class::Stranger as u64),
        Change::set(BODY, "other-class", 4, 3).refused(invalid("CAP-14")),
        Change::set(BODY, "other-epoch", 2, 2).refused(invalid("CAP-17")),
        Change::set(BODY, "earliest-expiry", 5, earliest),
        Change::set(BODY, "latest-expiry", 5, latest),
        Change::set(BODY, "expired", 5, earliest - 1).refused(invalid("CAP-19")),
        Change::set(BODY, "expires-too-late", 5, latest + 1).refused(invalid("CAP-19")),
        Change::set(BODY, "other-holder", 6, stranger.public()).refused(invalid("CAP-20")),
    ]
}

fn refusal(object: &str, flaw: Flaw) -> Option<Refusal> {
    Some(match (object, flaw) {
        (BODY, Flaw::WrongValue) => invalid("CAP-15"),
        (BODY, _) => invalid("CAP-13"),
        ("Cap", Flaw::BadSignature) => invalid("CAP-18"),
        (_, Flaw::BadSignature) => invalid("CAP-20"),
        (OUTER, Flaw::WrongValue) => malformed("ENV-03"),
        (OUTER, Flaw::Unknown) => malformed("ENV-04"),
        (OUTER, Flaw::Missing) => malformed("ENV-05"),
        (OUTER, Flaw::WrongType) => malformed("ENV-06"),
        (OUTER, _) => malformed("ENV-08, ENV-09"),
        _ => malformed("SEND-04"),
    })
}

fn malformed(rule: &'static str) -> Refusal {
    Refusal::new(ROUTE, "bad_envelope", rule)
}

fn invalid(rule: &'static str) -> Refusal {
    Refusal::new(ROUTE, "access_invalid", rule)
}
