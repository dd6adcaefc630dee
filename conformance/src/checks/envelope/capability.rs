//! Verifying a capability and its holder's proof.

use hubcheck_wire::access::{Access, Cap, CapBody, Capability};
use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::envelope;
use hubcheck_wire::hash::sha256;
use hubcheck_wire::registry::Bucket::RefusedCapability;
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::head::LONG_UINT;
use super::key::{CT, EXP, EXTENSION};
use super::{changed, entries, map_of};
use crate::checks::prelude::*;
use crate::checks::relay::steps::*;

const TYPE: u64 = 0;
const EPOCH: u64 = 2;
const ID: u64 = 3;
const CLASS: u64 = 4;
const HOLDER: u64 = 6;
const GRACE: u64 = 5 * MINUTE;
const LONGEST_LIFE: u64 = 31 * DAY;
/// The neutral element of Ed25519, under which `NEUTRAL || 0` signs any message.
const NEUTRAL: [u8; 32] = {
    let mut point = [0; 32];
    point[0] = 1;
    point
};

pub(super) fn checks() -> Vec<Check> {
    let check = |check: Check, refusals| check.agents(1).costs(RefusedCapability, refusals);
    let window = check(
        Check::new("envelope/capability/expiry-is-in-its-window", window),
        2,
    );
    let window = window.proves(&["CAP-19", "CAP-25"]);
    vec![
        Check::new("envelope/capability/admits-its-holder", admits_holder)
            .proves(&["CAP-02", "CAP-03", "CAP-04", "CAP-06", "ENV-22", "CAP-07"])
            .agents(1),
        check(
            Check::new("envelope/capability/body-is-well-formed", body),
            7,
        )
        .proves(&["CAP-13", "CAP-12"]),
        check(
            Check::new(
                "envelope/capability/class-and-type-are-known",
                class_and_type,
            ),
            3,
        )
        .proves(&["CAP-14", "CAP-15"]),
        check(
            Check::new("envelope/capability/delivers-only-to-its-owner", owner),
            1,
        )
        .proves(&["CAP-16"])
        .agents(2),
        check(Check::new("envelope/capability/epoch-is-current", epoch), 3)
            .proves(&["CAP-17.a", "CAP-17.b"]),
        check(
            Check::new("envelope/capability/mailbox-key-signs-it", signature),
            3,
        )
        .proves(&["CAP-18", "SEND-10.a"]),
        exactly(&window),
        window,
        check(
            Check::new("envelope/capability/proof-binds-the-envelope", proof),
            5,
        )
        .proves(&["CAP-20", "ENV-24"]),
        check(
            Check::new("envelope/capability/refusals-look-alike", look_alike),
            4,
        )
        .proves(&["CAP-22.a", "CAP-22.b"]),
        check(
            Check::new(
                "envelope/capability/is-checked-before-the-body",
                before_body,
            ),
            1,
        )
        .proves(&["CAP-23"]),
        check(
            Check::new("envelope/capability/small-order-holder", small_order_holder),
            1,
        )
        .proves(&["CAP-24"]),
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

/// A send under `genuine`, with a proof by a key that is not the holder's.
fn stolen(t: &Trial, genuine: &Capability, owner: &Agent) -> Request {
    let holder = SigningKey::from_seed(t.entropy().array());
    write_under(
        &Capability {
            holder,
            ..genuine.clone()
        },
        owner,
    )
}

/// Each forgery is refused and leaves nothing, between two valid sends that could fill a cache.
async fn admits_none<const N: usize>(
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

/// Builds the credential from the formulas alone, so that it owes nothing to the `wire` crate.
async fn admits_holder(t: Trial) -> Step {
    let bob = t.agent().await?;
    let Capability {
        cap: Cap { body, .. },
        id,
        holder,
    } = bob.grant(Class::Contact);
    let cap = Map::new()
        .with(1, &body)
        .with(2, bob.mailbox_key().sign(&body));
    let parcel = |outer: Map| {
        let digest = sha256(&[b"anet-env/v2\0", &outer.encode()]);
        let proof = holder.sign(&[&b"anet-access/v2\0"[..], &id, &digest].concat());
        Parcel::new(
            outer,
            Map::new()
                .with(1, 1)
                .with(2, cap.clone())
                .with(3, proof)
                .encode(),
        )
    };
    let rule = t
        .rule("CAP-02")
        .and("CAP-03")
        .and("CAP-04")
        .and("CAP-06")
        .and("ENV-22");
    let first = parcel(bob.envelope().to_map());
    queues(&rule, first.send()).await?;
    delivers(&rule, &bob, &[first]).await?;
    queues(&t.rule("CAP-07"), parcel(bob.envelope().to_map()).send())
        .await
        .map(drop)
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
        (
            "no type",
            with_body(&bob, |body| body.to_map().without(TYPE).encode()),
        ),
        ("keys out of order", with_body(&bob, reordered)),
        (
            "a long integer",
            with_key(&bob, CLASS, Item::raw([LONG_UINT, 1])),
        ),
        ("a 17-byte id", with_body(&bob, long_id)),
        (
            "text as epoch",
            with_key(&bob, EPOCH, bob.key_set().mailbox.epoch.to_string()),
        ),
    ];
    admits_none(
        &t,
        &t.rule("CAP-13"),
        &bob,
        &bob.grant(Class::Contact),
        forgeries,
    )
    .await?;
    t.rule("CAP-12")
        .refuses(with_body(&bob, |_| Vec::new()), Reason::AccessInvalid)
        .await
        .map(drop)
}

async fn class_and_type(t: Trial) -> Step {
    let bob = t.agent().await?;
    let genuine = bob.grant(Class::Stranger);
    let classes = [
        ("class 0", with_key(&bob, CLASS, 0)),
        ("class 3", with_key(&bob, CLASS, 3)),
    ];
    admits_none(&t, &t.rule("CAP-14"), &bob, &genuine, classes).await?;
    let types = [("anet.cap/2", with_key(&bob, TYPE, "anet.cap/2"))];
    admits_none(&t, &t.rule("CAP-15"), &bob, &genuine, types).await
}

async fn owner(t: Trial) -> Step {
    let (bob, carol) = (t.agent().await?, t.agent().await?);
    let (rule, genuine) = (t.rule("CAP-16"), bob.grant(Class::Contact));
    admits_none(
        &t,
        &rule,
        &bob,
        &genuine,
        [("to another", write_under(&genuine, &carol))],
    )
    .await?;
    delivers(&rule.case("the other's mailbox"), &carol, &[]).await
}

async fn epoch(t: Trial) -> Step {
    let mut bob = t.agent().await?;
    let earlier = bob.grant(Class::Contact);
    t.call(write_under(&earlier, &bob)).await?;
    bob.collect().await?;
    bob.start_mailbox_epoch().await?;
    t.rule("CAP-17.b")
        .refuses(write_under(&earlier, &bob), Reason::AccessInvalid)
        .await?;

    let current = bob.key_set().mailbox.epoch;
    let forgeries = [
        ("the last epoch", with_key(&bob, EPOCH, current - 1)),
        ("the next epoch", with_key(&bob, EPOCH, current + 1)),
    ];
    admits_none(
        &t,
        &t.rule("CAP-17.a"),
        &bob,
        &bob.grant(Class::Contact),
        forgeries,
    )
    .await
}

async fn signature(t: Trial) -> Step {
    let bob = t.agent().await?;
    let genuine = bob.grant(Class::Stranger);
    let Cap { body, sig } = genuine.cap.clone();
    let under = |cap| {
        write_under(
            &Capability {
                cap,
                ..genuine.clone()
            },
            &bob,
        )
    };
    let mut flipped = sig;
    flipped[0] ^= 1;
    let promoted = Map::parse(&body)
        .map(|body| changed(&body, CLASS, 1))
        .unwrap_or_default();
    let forgeries = [
        (
            "signed by the identity key",
            under(Cap::sign(body.clone(), bob.identity.key())),
        ),
        ("a changed bit", under(Cap { body, sig: flipped })),
        (
            "a changed class",
            under(Cap {
                body: promoted,
                sig,
            }),
        ),
    ];
    admits_none(
        &t,
        &t.rule("CAP-18").and("SEND-10.a"),
        &bob,
        &genuine,
        forgeries,
    )
    .await
}

async fn window(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, doubt) = (t.rule("CAP-19"), clock_doubt(&t));
    let (earliest, latest) = (|| t.now() - GRACE, || t.now() + LONGEST_LIFE);
    queues(
        &rule.case("5 minutes ago"),
        expiring(&bob, earliest() + doubt),
    )
    .await?;
    queues(
        &rule.case("31 days ahead"),
        expiring(&bob, latest() - doubt),
    )
    .await?;
    let outside = [
        ("over 5 minutes ago", expiring(&bob, earliest() - doubt - 1)),
        ("over 31 days ahead", expiring(&bob, latest() + doubt + 1)),
    ];
    refuses_each(&rule, Reason::AccessInvalid, outside).await?;
    queues(&t.rule("CAP-25"), expiring(&bob, t.now() + 30 * DAY)).await?;

    if t.hub().clock().is_frozen() {
        let capability = bob.grant(Class::Contact);
        t.call(write_under(&capability, &bob)).await?;
        t.advance(DAY + HOUR).await?;
        let rule = rule.case("used before it expired");
        rule.refuses(write_under(&capability, &bob), Reason::AccessInvalid)
            .await?;
    }
    Ok(())
}

async fn proof(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (genuine, outer) = (bob.grant(Class::Contact), bob.envelope().to_map());
    let access = genuine.access(&envelope::digest(&outer)).encode();
    let altered = |key, value: Item| Parcel::new(outer.clone().with(key, value), access.clone());
    let other_id = Capability {
        id: t.entropy().array(),
        ..genuine.clone()
    };
    let forgeries = [
        ("by another key", stolen(&t, &genuine, &bob)),
        ("over another cap_id", write_under(&other_id, &bob)),
        ("another ct", altered(CT, bob.envelope().ct.into()).send()),
        ("key 64 added", altered(EXTENSION, 0.into()).send()),
        (
            "key 8 added",
            altered(EXP, (t.now() + MINUTE - clock_doubt(&t)).into()).send(),
        ),
    ];
    admits_none(
        &t,
        &t.rule("CAP-20").and("ENV-24"),
        &bob,
        &genuine,
        forgeries,
    )
    .await
}

async fn look_alike(t: Trial) -> Step {
    let bob = t.agent().await?;
    let rule = t.rule("CAP-22.a");
    let usual = wording(&rule.refuses(forgery(&bob), Reason::AccessInvalid).await?);
    let causes = [
        (
            "CAP-22.b",
            "an unknown owner",
            letter(&t.stranger(), Class::Contact).send(),
        ),
        ("CAP-22.a", "expired", expiring(&bob, t.now() - DAY)),
        (
            "CAP-22.a",
            "a wrong proof",
            stolen(&t, &bob.grant(Class::Contact), &bob),
        ),
    ];
    for (cited, cause, request) in causes {
        let cited = t.rule(cited).case(cause);
        let refusal = cited.refuses(request, Reason::AccessInvalid).await?;
        cited.equal("the refusal", wording(&refusal), &usual)?;
        rule.case(cause)
            .equal("Retry-After", refusal.header("retry-after"), ())?;
    }
    Ok(())
}

async fn before_body(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, genuine) = (t.rule("CAP-23"), bob.grant(Class::Contact));
    let junk = forgery(&bob).body("not CBOR");
    rule.case("a bad signature")
        .refuses(junk, Reason::AccessInvalid)
        .await?;
    let access = letter(&bob, Class::Contact).access;
    let late = [
        (
            "a bad proof",
            Parcel::new(bob.envelope().to_map().without(CT), access),
        ),
        (
            "a wrong to",
            Parcel::map_under(&genuine, t.stranger().envelope().to_map().without(CT)),
        ),
    ];
    refuses_each(
        &rule,
        Reason::BadEnvelope,
        late.map(|(fault, it)| (fault, it.send())),
    )
    .await
}

async fn small_order_holder(t: Trial) -> Step {
    let bob = t.agent().await?;
    let cap = bob
        .grant_with(Class::Contact, |body| {
            changed(&body.to_map(), HOLDER, NEUTRAL)
        })
        .cap;
    let mut proof = [0; 64];
    proof[..NEUTRAL.len()].copy_from_slice(&NEUTRAL);
    let parcel = Parcel::new(
        bob.envelope().to_map(),
        Access::Capability { cap, proof }.encode(),
    );
    let rule = t.rule("CAP-24");
    let reply = rule
        .answers(parcel.send(), &[Reason::AccessInvalid.into(), Answer::Ok])
        .await?;
    delivers(&rule, &bob, reply.is_ok().then_some(parcel).as_slice()).await
}
