//! Pushed histories whose last event breaks one rule of decoding or replay.

use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::cid;
use hubcheck_wire::hash::sha256;
use hubcheck_wire::kel::{self, KeyEvent, SignedEvent};
use hubcheck_wire::registry::Bucket;

use super::forgery::event::*;
use super::forgery::{Draft, loosely_encoded, signed, with_repeated_key};
use super::{holds_history, push_of, unused_aid};
use crate::checks::prelude::*;

/// The rules broken, a name for the case, and the history.
type BadHistory = (&'static [&'static str], &'static str, fn(&Draft) -> Vec<u8>);

const ONE_IN_TWO_BYTES: [u8; 2] = [0x18, 0x01];
const ONE_AS_FLOAT: [u8; 3] = [0xf9, 0x3c, 0x00];
const ONE_WITH_TAG: [u8; 2] = [0xc1, 0x01];
const CBOR_UNDEFINED: [u8; 1] = [0xf7];
const TEXT_THAT_IS_NOT_UTF8: [u8; 2] = [0x61, 0xff];
const TOO_DEEP: usize = 1_000;
/// The order of Ed25519's base point, little-endian.
const GROUP_ORDER: [u8; 32] = [
    0xed, 0xd3, 0xf5, 0x5c, 0x1a, 0x63, 0x12, 0x58, 0xd6, 0x9c, 0xf7, 0xa2, 0xde, 0xf9, 0xde, 0x14,
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x10,
];

const AUTHORITY: &[BadHistory] = &[
    (&["KEL-12", "PUSH-05"], "a rot with a key that was not committed to", |d| usurped(d, d.rot())),
    (&["KEL-12"], "a dip with a key that was not committed to", |d| usurped(d, d.dip())),
    (&["KEL-13"], "a rot signed by the outgoing key", |d| {
        d.then_by(&d.rot().encode(), d.identity.key())
    }),
    (&["KEL-13"], "a dip signed by the outgoing key", |d| {
        d.then_by(&d.dip().encode(), d.identity.key())
    }),
    (&["KEL-14"], "the id of another event", |d| d.signed_with(signed::ID, d.identity.aid())),
    (&["KEL-14"], "a signature of 65 bytes", |d| {
        d.signed_with(signed::SIG, [&d.key().sign(&d.rot().encode())[..], &[0]].concat())
    }),
];

const ENCODING: &[BadHistory] = &[
    (&["KEL-04.a", "CBOR-01"], "an integer in two bytes", |d| {
        d.rot_with(KT, Item::raw(ONE_IN_TWO_BYTES))
    }),
    (&["CBOR-10.a", "CBOR-03.a"], "unsorted keys under the signature of sorted ones", |d| {
        d.signed_with(signed::EVENT, Item::raw(loosely_encoded(&d.rot())))
    }),
    (&["CBOR-02.a"], "a tag", |d| d.rot_with(KT, Item::raw(ONE_WITH_TAG))),
    (&["CBOR-04"], "an event in a byte string", |d| d.signed_with(signed::EVENT, d.rot().encode())),
    (&["CBOR-05"], "a repeated key", |d| d.then(&with_repeated_key(&d.rot()))),
    (&["CBOR-05"], "the retired key 10", |d| d.rot_with(RETIRED, 1)),
    (&["CBOR-05"], "key 64 beside the event", |d| d.signed_with(UNDEFINED, 1)),
];

const MEMBERS: &[BadHistory] = &[
    (&["KEL-05"], "an older type tag", |d| d.rot_with(TAG, "anet.kel/1")),
    (&["KEL-06"], "a second icp", |d| d.rot_with(KIND, "icp")),
    (&["KEL-06"], "an ixn", |d| d.rot_with(KIND, "ixn")),
    (&["KEL-07"], "kt 2", |d| d.rot_with(KT, 2)),
    (&["KEL-07"], "two keys", |d| d.rot_with(KEYS, Item::array([d.next.key, d.next.key]))),
    (&["KEL-08"], "a rot without next", |d| d.then(&d.rot().without(NEXT).encode())),
    (&["KEL-08"], "a next of 31 bytes", |d| d.rot_with(NEXT, [1; 31])),
    (&["KEL-08"], "a rot that becomes a hub's", |d| {
        d.then(&d.rot().with(TOAD, 0).without(WITNESSES).encode())
    }),
    (&["KEL-11"], "the time of the event before", |d| d.rot_with(TS, d.last_ts())),
];

const DEACTIVATION: &[BadHistory] = &[
    (&["KEL-16.a"], "a dip with next", |d| d.dip_with(NEXT, d.next.key)),
    (&["KEL-16.a"], "a dip with a witness", |d| d.dip_with(WITNESSES, Item::array([&d.hub]))),
    (&["KEL-16.a"], "a dip with toad", |d| d.dip_with(TOAD, 1)),
    (&["KEL-16.a"], "a dip with emergency", |d| d.dip_with(EMERGENCY, true)),
];

const LINKS: &[BadHistory] = &[
    (&["KEL-10"], "another aid", |d| d.rot_with(AID, &d.hub)),
    (&["KEL-10"], "no aid", |d| d.then(&d.rot().without(AID).encode())),
    (&["KEL-10"], "a skipped seq", |d| d.rot_with(SEQ, d.next.seq + 1)),
    (&["KEL-10"], "an earlier event as prev", |d| d.rot_with(PREV, d.identity.aid())),
    (&["KEL-10"], "a repeated seq", |d| d.rot_with(SEQ, d.next.seq - 1)),
    (&["KEL-10"], "a dip with another aid", |d| d.dip_with(AID, &d.hub)),
    (&["KEL-10"], "a dip with an earlier event as prev", |d| d.dip_with(PREV, d.identity.aid())),
    (&["KEL-11"], "a dip dated before the last event", |d| d.dip_with(TS, d.last_ts() - 1)),
    (&["KEL-08"], "a next of 33 bytes", |d| d.rot_with(NEXT, [1; 33])),
    (&["KEL-15"], "no witness", |d| d.then(&d.rot().without(WITNESSES).encode())),
    (&["KEL-15"], "two witnesses", |d| d.rot_with(WITNESSES, Item::array([&d.hub, &d.hub]))),
    (&["KEL-15"], "its own witness", |d| d.rot_with(WITNESSES, Item::array([d.identity.aid()]))),
    (&["KEL-15", "CID-05"], "a witness that is no AID", |d| {
        d.rot_with(WITNESSES, Item::array([d.hub.to_uppercase()]))
    }),
    (&["KEL-16.b"], "a rot after a dip", |d| {
        let mut identity = d.identity.clone();
        identity.deactivate(d.next.ts);
        identity.rotate(Some(&d.hub), d.next.ts);
        identity.kel_bytes()
    }),
    (&["KEL-19"], "a signature whose S is not reduced", |d| {
        d.signed_with(signed::SIG, unreduced(d.key().sign(&d.rot().encode())))
    }),
    (&["KEL-02.b"], "no event", |_| kel::encode([])),
];

const VALUES: &[BadHistory] = &[
    (&["KEL-04.b", "CBOR-03.b"], "emergency false", |d| d.rot_with(EMERGENCY, false)),
    (&["KEL-04.b"], "a dip with an empty list of witnesses", |d| {
        d.dip_with(WITNESSES, Item::array(Vec::<Item>::new()))
    }),
    (&["CBOR-06"], "null", |d| d.dip_with(TOAD, Item::null())),
    (&["CBOR-06"], "undefined", |d| d.rot_with(EMERGENCY, Item::raw(CBOR_UNDEFINED))),
    (&["CBOR-07"], "a trailing byte", |d| [d.then(&d.rot().encode()), vec![0]].concat()),
    (&["CBOR-07"], "a missing last byte", |d| {
        let mut bytes = d.then(&d.rot().encode());
        bytes.pop();
        bytes
    }),
    (&["CBOR-07"], "bytes for text", |d| {
        d.signed_with(signed::ID, cid::of(&d.rot().encode()).into_bytes())
    }),
    (&["CBOR-07"], "a float", |d| d.rot_with(KT, Item::raw(ONE_AS_FLOAT))),
    (&["CBOR-07"], "a negative number", |d| d.rot_with(TS, -1)),
    (&["CBOR-02.b"], "text that is not UTF-8", |d| {
        d.rot_with(KIND, Item::raw(TEXT_THAT_IS_NOT_UTF8))
    }),
    (&["CBOR-08"], "deep nesting", |d| {
        d.rot_with(
            KEYS,
            (0..TOO_DEEP).fold(Item::from(d.next.key), |inner, _| Item::array([inner])),
        )
    }),
];

pub(super) fn checks() -> Vec<Check> {
    vec![
        required("identity/replay/only-the-committed-key-extends", AUTHORITY),
        required("identity/replay/events-are-deterministic-cbor", ENCODING),
        required("identity/replay/members-are-checked", MEMBERS),
        required("identity/replay/deactivation-is-bare", DEACTIVATION),
        advised("identity/replay/events-are-linked", LINKS),
        advised("identity/replay/values-are-strict", VALUES),
        Check::new("identity/replay/allows-odd-histories", allows_odd_histories)
            .proves(&["KEL-19", "CBOR-11", "PUSH-20.b"])
            .newcomers(),
    ]
}

fn required(id: &str, faults: &'static [BadHistory]) -> Check {
    let check = Check::new(id, move |t| refuses_for_shared_agent(t, faults));
    check.proves_each(rules_of(faults)).agents(1).costs(Bucket::KelPush, faults.len() as u64 + 1)
}

/// A correct hub may take some of these faults, which ruins the agent, so no shared one is at stake.
fn advised(id: &str, faults: &'static [BadHistory]) -> Check {
    Check::new(id, move |t| refuses_for_newcomers(t, faults))
        .proves_each(rules_of(faults))
        .newcomers()
}

fn rules_of(faults: &[BadHistory]) -> impl Iterator<Item = &'static str> {
    faults.iter().flat_map(|fault| fault.0).copied()
}

async fn refuses_for_shared_agent(t: Trial, faults: &[BadHistory]) -> Step {
    let mut alice = t.agent().await?;
    for fault in faults {
        let reply = t.send(forged_push(&alice, fault)).await?;
        if reply.is_ok() {
            // The hub now expects the revealed key, which the runner needs to deregister her.
            alice.identity.rotate(Some(t.hub().aid()), t.now());
            alice.spoil();
        }
        judge(&t, fault).answered(&reply, &[Reason::KelInvalid.into()])?;
        holds_history(&judge(&t, fault), &alice.identity, true).await?;
    }
    Ok(alice.rotate().await?)
}

async fn refuses_for_newcomers(t: Trial, faults: &[BadHistory]) -> Step {
    let mut alice = t.newcomer().await?;
    for fault in faults {
        let push = forged_push(&alice, fault);
        if judge(&t, fault).refuses(push, Reason::KelInvalid).await?.is_ok() {
            alice = t.newcomer().await?;
        }
        holds_history(&judge(&t, fault), &alice.identity, true).await?;
    }
    Ok(alice.rotate().await?)
}

async fn allows_odd_histories(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    let rotation = alice.identity.next_rotation(Some(&unused_aid(&t)), t.now());
    let reuse = Some(sha256(&[&alice.identity.key().public()]));
    alice.identity.append(KeyEvent { next: reuse, ..rotation });
    let rule = t.rule("KEL-19").case("an unknown witness, and a commitment to a retired key");
    rule.accepts(alice.push()).await?;

    let mut bob = t.newcomer().await?;
    bob.identity.rotate(Some(t.hub().aid()), t.now());
    let events = bob.identity.events().iter().map(SignedEvent::to_map);
    let loose = Item::array(events.map(|event| Item::raw(loosely_encoded(&event)))).encode();
    let rule = t.rule("CBOR-11");
    let either = [Answer::Ok, Reason::KelInvalid.into()];
    if !rule.answers(push_of(bob.aid(), &loose), &either).await?.is_ok() {
        t.call(bob.push()).await?;
    }
    holds_history(&rule.and("PUSH-20.b"), &bob.identity, true).await
}

fn forged_push(agent: &Agent, (_, _, forge): &BadHistory) -> Request {
    push_of(agent.aid(), &forge(&Draft::of(agent)))
}

fn judge(t: &Trial, (rules, case, _): &BadHistory) -> Judge {
    let first = t.rule(rules.first().copied().unwrap_or_default());
    rules.iter().skip(1).fold(first, |judge, rule| judge.and(rule)).case(case)
}

/// `event` revealing, and signed by, the outgoing key instead of the one committed to.
fn usurped(draft: &Draft, event: Map) -> Vec<u8> {
    let key = draft.identity.key();
    draft.then_by(&event.with(KEYS, Item::array([key.public()])).encode(), key)
}

/// Adds the group order to S, which leaves the verification equation true.
fn unreduced(mut signature: [u8; 64]) -> [u8; 64] {
    let mut carry = false;
    for (byte, addend) in signature.iter_mut().skip(GROUP_ORDER.len()).zip(GROUP_ORDER) {
        (*byte, carry) = byte.carrying_add(addend, carry);
    }
    signature
}
