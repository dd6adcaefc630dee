//! The proof that the sender holds a capability.

use hubcheck_wire::access::{Access, Cap, Capability};
use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::envelope;
use hubcheck_wire::hash::sha256;
use hubcheck_wire::registry::Bucket::RefusedCapability;
use hubcheck_wire::registry::label;
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::time::MINUTE;

use super::capability::admits_none;
use super::changed;
use super::key::{CT, EXP, EXTENSION};
use crate::checks::prelude::*;
use crate::checks::relay::steps::*;

/// The key of `holder` in a capability's body.
const HOLDER: u64 = 6;
/// The neutral element of Ed25519, under which `NEUTRAL || 0` signs any message.
const NEUTRAL: [u8; 32] = {
    let mut point = [0; 32];
    point[0] = 1;
    point
};

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("envelope/capability/admits-its-holder", admits_holder)
            .proves(&["CAP-02", "CAP-03", "CAP-04", "CAP-06", "ENV-22", "CAP-07"])
            .agents(1),
        Check::new("envelope/capability/proof-binds-the-envelope", proof)
            .proves(&["CAP-20", "ENV-24"])
            .agents(1)
            .costs(RefusedCapability, 5),
        Check::new("envelope/capability/small-order-holder", small_order_holder)
            .proves(&["CAP-24"])
            .agents(1)
            .costs(RefusedCapability, 1),
    ]
}

/// A send under `genuine`, with a proof by a key that is not the holder's.
pub(super) fn stolen(t: &Trial, genuine: &Capability, owner: &Agent) -> Request {
    let holder = SigningKey::from_seed(t.entropy().array());
    write_under(&Capability { holder, ..genuine.clone() }, owner)
}

/// Builds the credential from the formulas alone, so that it owes nothing to the `wire` crate.
async fn admits_holder(t: Trial) -> Step {
    let bob = t.agent().await?;
    let Capability { cap: Cap { body, .. }, id, holder } = bob.grant(Class::Contact);
    let cap = Map::new().with(1, &body).with(2, bob.mailbox_key().sign(&body));
    let parcel = |outer: Map| {
        let digest = sha256(&[label::L4.as_bytes(), &[0], &outer.encode()]);
        let proof = holder.sign(&[label::L5.as_bytes(), &[0], &id, &digest].concat());
        Parcel::new(outer, Map::new().with(1, 1).with(2, cap.clone()).with(3, proof).encode())
    };
    let rule = t.rule("CAP-02").and("CAP-03").and("CAP-04").and("CAP-06").and("ENV-22");
    let first = parcel(bob.envelope().to_map());
    queues(&rule, first.send()).await?;
    delivers(&rule, &bob, &[first]).await?;
    queues(&t.rule("CAP-07"), parcel(bob.envelope().to_map()).send()).await.map(drop)
}

async fn proof(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (genuine, outer) = (bob.grant(Class::Contact), bob.envelope().to_map());
    let access = genuine.access(&envelope::digest(&outer)).encode();
    let altered = |key, value: Item| Parcel::new(outer.clone().with(key, value), access.clone());
    // The proof has been verified once before it comes with other envelopes.
    t.call(Parcel::new(outer.clone(), access.clone()).send()).await?;
    bob.collect().await?;
    let other_id = Capability { id: t.entropy().array(), ..genuine.clone() };
    let forgeries = [
        ("by another key", stolen(&t, &genuine, &bob)),
        ("over another cap_id", write_under(&other_id, &bob)),
        ("another ct", altered(CT, bob.envelope().ct.into()).send()),
        ("key 64 added", altered(EXTENSION, 0.into()).send()),
        ("key 8 added", altered(EXP, (t.now() + MINUTE - clock_doubt(&t)).into()).send()),
    ];
    admits_none(&t, &t.rule("CAP-20").and("ENV-24"), &bob, &genuine, forgeries).await
}

async fn small_order_holder(t: Trial) -> Step {
    let bob = t.agent().await?;
    let cap = bob.grant_with(Class::Contact, |body| changed(&body.to_map(), HOLDER, NEUTRAL)).cap;
    let mut proof = [0; 64];
    proof[..NEUTRAL.len()].copy_from_slice(&NEUTRAL);
    let parcel = Parcel::new(bob.envelope().to_map(), Access::Capability { cap, proof }.encode());
    let rule = t.rule("CAP-24");
    let reply = rule.answers(parcel.send(), &[Reason::AccessInvalid.into(), Answer::Ok]).await?;
    delivers(&rule, &bob, reply.is_ok().then_some(parcel).as_slice()).await
}
