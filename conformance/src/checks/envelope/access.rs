//! The structure of a credential. Each faulty one goes in both the header and key 7.

use hubcheck_wire::access::{Access, Cap, proof_message};
use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::envelope;

use super::head::LONG_UINT;
use super::key::EXTENSION;
use super::{BadEncodings, changed, loose_spellings, named, tabulated};
use crate::checks::prelude::*;
use crate::checks::relay::steps::{Session, turns_away};

const KIND: u64 = 1;
const CAP: u64 = 2;
const PROOF: u64 = 3;
const BODY: u64 = 1;
const SIG: u64 = 2;

/// The parts of a valid kind-1 access.
struct Parts {
    access: Map,
    cap: Cap,
    proof: [u8; 64],
}

/// Makes faulty credentials: those to send in a session, and those to send without.
type Spoiler = fn(&Map, &Parts) -> [BadEncodings; 2];

pub(super) fn checks() -> Vec<Check> {
    let table: [(_, _, Spoiler); _] = [
        ("kind-is-0-or-1", "CAP-08", wrong_kinds),
        ("members-fit-the-kind", "CAP-09", wrong_members),
        ("maps-are-closed-and-typed", "CAP-10", wrong_shapes),
        ("is-deterministic", "CAP-11", loose),
    ];
    tabulated("access", table, refused)
}

async fn refused(t: Trial, rule: &'static str, spoil: Spoiler) -> Step {
    let bob = t.agent().await?;
    let session = Session::proven(&t, &bob).await?;
    let (capability, outer) = (bob.grant(Class::Contact), bob.envelope().to_map());
    let digest = envelope::digest(&outer);
    let proof = capability.holder.sign(&proof_message(&capability.id, &digest));
    let parts = Parts { access: capability.access(&digest).to_map(), cap: capability.cap, proof };

    let parcel = |access| Parcel::new(outer.clone(), access);
    let [in_session, alone] = spoil(&Access::Session.to_map(), &parts);
    let in_session = in_session.into_iter().map(|(name, it)| (name, session.carry(&parcel(it))));
    let alone = alone.into_iter().map(|(name, access)| (name, parcel(access).send()));
    let rule = t.rule(rule);
    // In a session, the MAC vouches for the send whatever the access holds.
    turns_away(&t, &rule.detail(), Reason::BadEnvelope, &bob, in_session).await?;
    turns_away(&t, &rule, Reason::BadEnvelope, &bob, alone).await?;
    t.call(parcel(parts.access.encode()).send()).await.map(drop)
}

fn wrong_kinds(session: &Map, valid: &Parts) -> [BadEncodings; 2] {
    [session, &valid.access].map(|access| {
        named([
            ("no kind", access.clone().without(KIND).encode()),
            ("kind 2", changed(access, KIND, 2)),
            ("kind 256", changed(access, KIND, 256)),
        ])
    })
}

fn wrong_members(session: &Map, valid: &Parts) -> [BadEncodings; 2] {
    let lacking = |key| valid.access.clone().without(key).encode();
    let in_session = named([
        ("kind 0 with a capability", changed(session, CAP, valid.cap.to_map())),
        ("kind 0 with a proof", changed(session, PROOF, valid.proof)),
        ("kind 0 with both", changed(&valid.access, KIND, 0)),
    ]);
    let alone = named([
        ("kind 1 without a capability", lacking(CAP)),
        ("kind 1 without a proof", lacking(PROOF)),
        ("kind 1 with neither", changed(session, KIND, 1)),
    ]);
    [in_session, alone]
}

fn wrong_shapes(session: &Map, Parts { access, cap, proof }: &Parts) -> [BadEncodings; 2] {
    let with_cap = |cap: Map| changed(access, CAP, cap);
    let in_session = named([
        ("key 4 in kind 0", changed(session, PROOF + 1, 0)),
        ("key 64 in kind 0", changed(session, EXTENSION, 0)),
        ("text as kind", changed(session, KIND, "0")),
    ]);
    let alone = named([
        ("key 0", changed(access, 0, 0)),
        ("key 64", changed(access, EXTENSION, 0)),
        ("key 3 in the capability", with_cap(cap.to_map().with(SIG + 1, 0))),
        ("key 64 in the capability", with_cap(cap.to_map().with(EXTENSION, 0))),
        ("no body", with_cap(cap.to_map().without(BODY))),
        ("no sig", with_cap(cap.to_map().without(SIG))),
        ("a map as body", with_cap(cap.to_map().with(BODY, Item::raw(cap.body.clone())))),
        ("bytes as the capability", changed(access, CAP, cap.to_map().encode())),
        ("a 63-byte sig", with_cap(cap.to_map().with(SIG, &cap.sig[1..]))),
        ("a 65-byte sig", with_cap(cap.to_map().with(SIG, [&cap.sig[..], &[0]].concat()))),
        ("a 63-byte proof", changed(access, PROOF, &proof[1..])),
        ("a 65-byte proof", changed(access, PROOF, [&proof[..], &[0]].concat())),
    ]);
    [in_session, alone]
}

fn loose(session: &Map, Parts { access, cap, .. }: &Parts) -> [BadEncodings; 2] {
    let in_session = named([
        ("a long kind", changed(session, KIND, Item::raw([LONG_UINT, 0]))),
        ("a byte after the map", [session.encode(), vec![0]].concat()),
    ]);
    let inside = loose_spellings(&cap.to_map()).into_iter().map(|(fault, cap)| {
        (format!("{fault} in the capability"), changed(access, CAP, Item::raw(cap)))
    });
    [in_session, loose_spellings(access).into_iter().chain(inside).collect()]
}
