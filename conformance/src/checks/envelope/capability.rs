//! Verifying what an owner has issued.

use hubcheck_wire::access::{Cap, CapBody, Capability};
use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::header;
use hubcheck_wire::registry::Bucket::RefusedCapability;
use hubcheck_wire::registry::{constant, label};
use hubcheck_wire::time::{DAY, HOUR};

use super::head::LONG_UINT;
use super::holder::stolen;
use super::key::{CT, EXTENSION};
use super::{changed, entries, map_of};
use crate::checks::prelude::*;
use crate::checks::relay::steps::*;

const TYPE: u64 = 0;
const EPOCH: u64 = 2;
const ID: u64 = 3;
const CLASS: u64 = 4;
const GRACE: u64 = constant::CLOCK_SKEW_MS;
const LONGEST_LIFE: u64 = constant::CAPABILITY_LIFETIME_MS;

pub(super) fn checks() -> Vec<Check> {
    let window = Check::new("envelope/capability/expiry-is-in-its-window", window)
        .proves(&["CAP-19", "CAP-25"])
        .agents(1)
        .costs(RefusedCapability, 4);
    vec![
        Check::new("envelope/capability/body-is-well-formed", body)
            .proves(&["CAP-13", "CAP-12"])
            .agents(1)
            .costs(RefusedCapability, 7),
        Check::new("envelope/capability/class-and-type-are-known", class_and_type)
            .proves(&["CAP-14", "CAP-15"])
            .agents(1)
            .costs(RefusedCapability, 3),
        Check::new("envelope/capability/delivers-only-to-its-owner", owner)
            .proves(&["CAP-16"])
            .agents(2)
            .costs(RefusedCapability, 1),
        Check::new("envelope/capability/epoch-is-current", epoch)
            .proves(&["CAP-17.a", "CAP-17.b"])
            .agents(1)
            .costs(RefusedCapability, 4),
        Check::new("envelope/capability/mailbox-key-signs-it", signature)
            .proves(&["CAP-18", "SEND-10.a"])
            .agents(1)
            .costs(RefusedCapability, 4),
        alike("a-strangers-is-checked-alike", Class::Stranger, |_, send| send),
        alike("a-home-hint-spares-no-check", Class::Contact, |t, send| {
            send.header(header::HOME, t.stranger().aid())
        }),
        exactly(&window),
        window,
        Check::new("envelope/capability/refusals-look-alike", look_alike)
            .proves(&["CAP-22.a", "CAP-22.b"])
            .agents(1)
            .costs(RefusedCapability, 4),
        Check::new("envelope/capability/is-checked-before-the-body", before_body)
            .proves(&["CAP-23"])
            .agents(1)
            .costs(RefusedCapability, 1),
    ]
}

/// A send under a correctly signed capability whose body is what `encode` makes of a valid one.
fn with_body(owner: &Agent, encode: impl FnOnce(CapBody) -> Vec<u8>) -> Request {
    write_under(&owner.grant_with(Class::Contact, encode), owner)
}

fn with_key(owner: &Agent, key: u64, value: impl Into<Item>) -> Request {
    with_body(owner, |body| changed(&body.to_map(), key, value))
}

fn expiring(owner: &Agent, exp: u64) -> Request {
    with_body(owner, |body| CapBody { exp, ..body }.to_map().encode())
}

/// Each forgery is refused and leaves nothing, between two valid sends that could fill a cache.
pub(super) async fn admits_none<const N: usize>(
    t: &Trial,
    rule: &Judge,
    owner: &Agent,
    genuine: &Capability,
    forgeries: [(&str, Request); N],
) -> Step {
    let [before, after] = [(); 2].map(|()| Parcel::under(genuine, &owner.envelope()));
    t.call(before.send()).await?;
    refuses_each(rule, Reason::AccessInvalid, forgeries).await?;
    queues(&rule.case("the genuine capability"), after.send()).await?;
    delivers(rule, owner, &[before, after]).await
}

async fn body(t: Trial) -> Step {
    let bob = t.agent().await?;
    let reordered = |body: CapBody| {
        let mut entries = entries(&body.to_map());
        entries.reverse();
        map_of(&entries)
    };
    let long_id = |body: CapBody| changed(&body.to_map(), ID, [&body.id[..], &[0]].concat());
    let forgeries = [
        ("an extra key", with_key(&bob, EXTENSION, 0)),
        ("no type", with_body(&bob, |body| body.to_map().without(TYPE).encode())),
        ("keys out of order", with_body(&bob, reordered)),
        ("a long integer", with_key(&bob, CLASS, Item::raw([LONG_UINT, 1]))),
        ("a 17-byte id", with_body(&bob, long_id)),
        ("text as epoch", with_key(&bob, EPOCH, bob.key_set().mailbox.epoch.to_string())),
    ];
    admits_none(&t, &t.rule("CAP-13"), &bob, &bob.grant(Class::Contact), forgeries).await?;
    t.rule("CAP-12").refuses(with_body(&bob, |_| Vec::new()), Reason::AccessInvalid).await.map(drop)
}

async fn class_and_type(t: Trial) -> Step {
    let bob = t.agent().await?;
    let genuine = bob.grant(Class::Stranger);
    let classes = [("class 0", with_key(&bob, CLASS, 0)), ("class 3", with_key(&bob, CLASS, 3))];
    admits_none(&t, &t.rule("CAP-14"), &bob, &genuine, classes).await?;
    let types = [("a later version", with_key(&bob, TYPE, format!("{}0", label::L6)))];
    admits_none(&t, &t.rule("CAP-15"), &bob, &genuine, types).await
}

async fn owner(t: Trial) -> Step {
    let (bob, carol) = (t.agent().await?, t.agent().await?);
    let (rule, genuine) = (t.rule("CAP-16"), bob.grant(Class::Contact));
    admits_none(&t, &rule, &bob, &genuine, [("to another", write_under(&genuine, &carol))]).await?;
    delivers(&rule.case("the other's mailbox"), &carol, &[]).await
}

async fn epoch(t: Trial) -> Step {
    let mut bob = t.agent().await?;
    let earlier = bob.grant(Class::Contact);
    t.call(write_under(&earlier, &bob)).await?;
    bob.collect().await?;
    let retired = bob.mailbox_key().clone();
    bob.start_mailbox_epoch().await?;
    t.rule("CAP-17.b").refuses(write_under(&earlier, &bob), Reason::AccessInvalid).await?;

    let current = bob.key_set().mailbox.epoch;
    let genuine = bob.grant(Class::Contact);
    let cap = Cap::sign(genuine.cap.body.clone(), &retired);
    let forgeries = [
        ("the last epoch's key", write_under(&Capability { cap, ..genuine.clone() }, &bob)),
        ("the last epoch", with_key(&bob, EPOCH, current - 1)),
        ("the next epoch", with_key(&bob, EPOCH, current + 1)),
    ];
    admits_none(&t, &t.rule("CAP-17.a"), &bob, &genuine, forgeries).await
}

async fn signature(t: Trial) -> Step {
    let bob = t.agent().await?;
    let genuine = bob.grant(Class::Stranger);
    let Cap { body, sig } = genuine.cap.clone();
    let under = |cap| write_under(&Capability { cap, ..genuine.clone() }, &bob);
    let mut flipped = sig;
    flipped[0] ^= 1;
    let promoted = Map::parse(&body).map(|body| changed(&body, CLASS, 1)).unwrap_or_default();
    let forgeries = [
        ("signed by the identity key", under(Cap::sign(body.clone(), bob.identity.key()))),
        ("a changed bit", under(Cap { body: body.clone(), sig: flipped })),
        ("the same, once refused", under(Cap { body, sig: flipped })),
        ("a changed class", under(Cap { body: promoted, sig })),
    ];
    admits_none(&t, &t.rule("CAP-18").and("SEND-10.a"), &bob, &genuine, forgeries).await
}

/// The faults that matter most, on a path that a hub might check less.
fn alike(name: &str, class: Class, dress: fn(&Trial, Request) -> Request) -> Check {
    Check::new(format!("envelope/capability/{name}"), move |t| checked_alike(t, class, dress))
        .proves(&["SEND-10.a"])
        .agents(2)
        .costs(RefusedCapability, 7)
}

async fn checked_alike(t: Trial, class: Class, dress: fn(&Trial, Request) -> Request) -> Step {
    let (bob, mallory) = (t.agent().await?, t.agent().await?);
    let changed = |change: &dyn Fn(CapBody) -> CapBody| {
        write_under(&bob.grant_with(class, |body| change(body).to_map().encode()), &bob)
    };
    let [genuine, revoked, unused] = [(); 3].map(|()| bob.grant(class));
    t.call(bob.revocation(&[revoked.id])).await?;
    let cap = Cap::sign(unused.cap.body.clone(), mallory.mailbox_key());
    let forgeries = [
        ("a wrong proof on first use", stolen(&t, &unused, &bob)),
        ("signed by another agent", write_under(&Capability { cap, ..unused }, &bob)),
        ("another agent's own", write_under(&mallory.grant(class), &bob)),
        ("expired", changed(&|body| CapBody { exp: t.now() - DAY, ..body })),
        ("too lasting", changed(&|body| CapBody { exp: t.now() + 2 * LONGEST_LIFE, ..body })),
        ("another epoch", changed(&|body| CapBody { epoch: body.epoch + 1, ..body })),
        ("revoked", write_under(&revoked, &bob)),
    ];
    let (rule, forgeries) =
        (t.rule("SEND-10.a"), forgeries.map(|(name, it)| (name, dress(&t, it))));
    admits_none(&t, &rule, &bob, &genuine, forgeries).await?;
    delivers(&rule.case("the forger's mailbox"), &mallory, &[]).await
}

async fn window(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, doubt) = (t.rule("CAP-19"), clock_doubt(&t));
    let (earliest, latest) = (|| t.now() - GRACE, || t.now() + LONGEST_LIFE);
    queues(&rule.case("5 minutes ago"), expiring(&bob, earliest() + doubt)).await?;
    queues(&rule.case("31 days ahead"), expiring(&bob, latest() - doubt)).await?;
    let outside = [
        ("over 5 minutes ago", expiring(&bob, earliest() - doubt - 1)),
        ("over 31 days ahead", expiring(&bob, latest() + doubt + 1)),
        ("at time 0", expiring(&bob, 0)),
        ("never", expiring(&bob, u64::MAX)),
    ];
    refuses_each(&rule, Reason::AccessInvalid, outside).await?;
    queues(&t.rule("CAP-25"), expiring(&bob, t.now() + LONGEST_LIFE - DAY)).await?;

    if t.hub().clock().is_frozen() {
        let capability = bob.grant(Class::Contact);
        t.call(write_under(&capability, &bob)).await?;
        t.advance(DAY + HOUR).await?;
        let rule = rule.case("used before it expired");
        rule.refuses(write_under(&capability, &bob), Reason::AccessInvalid).await?;
    }
    Ok(())
}

async fn look_alike(t: Trial) -> Step {
    let bob = t.agent().await?;
    let rule = t.rule("CAP-22.a");
    let usual = wording(&rule.refuses(forgery(&bob), Reason::AccessInvalid).await?);
    let causes = [
        ("CAP-22.b", "an unknown owner", letter(&t.stranger(), Class::Contact).send()),
        ("CAP-22.a", "expired", expiring(&bob, t.now() - DAY)),
        ("CAP-22.a", "a wrong proof", stolen(&t, &bob.grant(Class::Contact), &bob)),
    ];
    for (cited, cause, request) in causes {
        let cited = t.rule(cited).case(cause);
        let refusal = cited.refuses(request, Reason::AccessInvalid).await?;
        cited.equal("the refusal", wording(&refusal), &usual)?;
        rule.case(cause).equal("Retry-After", refusal.header("retry-after"), ())?;
    }
    Ok(())
}

async fn before_body(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, genuine) = (t.rule("CAP-23"), bob.grant(Class::Contact));
    let junk = forgery(&bob).body("not CBOR");
    rule.case("a bad signature").refuses(junk, Reason::AccessInvalid).await?;
    let access = letter(&bob, Class::Contact).access;
    let late = [
        ("a bad proof", Parcel::new(bob.envelope().to_map().without(CT), access)),
        ("a wrong to", Parcel::map_under(&genuine, t.stranger().envelope().to_map().without(CT))),
    ];
    refuses_each(&rule, Reason::BadEnvelope, late.map(|(fault, it)| (fault, it.send()))).await
}
