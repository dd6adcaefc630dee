use proptest::collection::vec;
use proptest::prelude::*;

use super::ObjectFault::{BadSignature, OtherSigner, RevokedKey, UnknownKeyState};
use super::*;
use crate::cbor::Map;
use crate::identity::Identity;
use crate::tests::{NOW, damage, seeded};

fn hub() -> String {
    crate::cid::of(b"hub")
}

/// An agent whose key state 1 began at `NOW`.
fn agent() -> Identity {
    let mut agent = Identity::agent([1; 32], 1);
    agent.rotate(Some(&hub()), NOW);
    agent
}

/// That agent after each way of retiring key state 1, ten milliseconds later, with its grace.
fn retirements() -> [(Identity, u64); 3] {
    let [mut planned, mut urgent, mut ended] = [agent(), agent(), agent()];
    planned.rotate(Some(&hub()), NOW + 10);
    urgent.rotate_urgently(Some(&hub()), NOW + 10);
    ended.deactivate(NOW + 10);
    [(planned, 3_600_000), (urgent, 0), (ended, 0)]
}

#[test]
fn an_object_must_predate_the_retirement_of_its_key() {
    let by = agent().attribute(b"object");
    for (retired, _) in retirements() {
        let kel = retired.kel();
        let faults =
            [0, 1, NOW + 9, NOW + 10].map(|at| kel.verify_object(b"object", &by, at).err());
        assert_eq!(faults, [Some(RevokedKey), None, None, Some(RevokedKey)]);
    }
    assert!(agent().kel().verify_object(b"object", &by, 0).is_ok());
}

#[test]
fn only_the_declared_key_state_is_tried() {
    let [.., (ended, _)] = retirements();
    let (kel, by) = (ended.kel(), agent().attribute(b"object"));
    let fault = |by: Attribution| kel.verify_object(b"object", &by, NOW).err();
    let declaring = |key_state_seq| fault(Attribution { key_state_seq, ..by.clone() });
    let expected = [Some(BadSignature), None, Some(RevokedKey), Some(UnknownKeyState)];
    assert_eq!([0, 1, 2, 3].map(declaring), expected);
    assert_eq!(fault(Attribution { signer: hub(), ..by.clone() }), Some(OtherSigner));
    assert_eq!(fault(Attribution { alg: -7, ..by }), Some(BadSignature));
}

#[test]
fn only_a_planned_rotation_leaves_an_hour_of_grace() {
    for (retired, grace) in retirements() {
        let (kel, last) = (retired.kel(), NOW + 10 + grace);
        let state = kel.state(1).unwrap();
        assert!(state.is_usable_at(last) && !state.is_usable_at(last + 1), "{grace}");
    }
    assert!(agent().kel().tip().is_usable_at(u64::MAX));
}

#[test]
fn a_well_signed_event_that_breaks_a_rule_does_not_replay() {
    let agent = agent();
    let replays = |seq: usize, event: Map| {
        let earlier = agent.events()[..seq].iter().map(SignedEvent::to_map);
        let last = SignedEvent::sign_bytes(&event.encode(), &agent.key_at(seq as u64));
        Kel::decode(&encode(earlier.chain([last]))).is_ok()
    };
    let [inception, rotation] = [0, 1].map(|seq| agent.events()[seq].event.to_map());
    let deactivation = rotation.clone().with(4, "dip").without(6).without(9).without(11);
    let (icp, rot, dip) = ((0, &inception), (1, &rotation), (1, &deactivation));
    let faults: [(_, u64, Item); 19] = [
        (icp, 0, "anet.kel/1".into()),
        (icp, 1, hub().into()),
        (icp, 7, 2.into()),
        (icp, 8, 0.into()),
        (icp, 9, Item::array([hub()])),
        (icp, 10, 0.into()),
        (icp, 11, 2.into()),
        (icp, 12, true.into()),
        (rot, 1, hub().into()),
        (rot, 2, 2.into()),
        (rot, 3, hub().into()),
        (rot, 4, "ixn".into()),
        (rot, 8, 1.into()),
        (rot, 9, Item::array([agent.aid()])),
        (rot, 9, Item::array(["hub"])),
        (rot, 11, 0.into()),
        (rot, 12, false.into()),
        (dip, 6, [0; 32].into()),
        (dip, 11, 1.into()),
    ];
    for ((seq, event), key, value) in faults {
        assert!(replays(seq, event.clone()));
        assert!(!replays(seq, event.clone().with(key, value)), "key {key} of {event:?}");
    }
    for key in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11] {
        assert!(!replays(1, rotation.clone().without(key)), "no key {key}");
    }
}

#[test]
fn an_agents_history_fits_155_events() {
    let mut agent = Identity::agent([1; 32], NOW);
    (1..155).for_each(|_| agent.rotate(Some(&hub()), NOW));
    assert_eq!(agent.kel().bytes().len(), 65_511);
    agent.rotate(Some(&hub()), NOW);
    assert!(Kel::decode(&agent.kel_bytes()).is_err());
}

#[test]
fn new_events_that_name_the_verifier_must_be_recent() {
    let kel = agent().kel();
    let times = [NOW - 300_001, NOW - 300_000, NOW + 300_000, NOW + 300_001];
    assert_eq!(times.map(|now| kel.is_timely(None, &hub(), now)), [false, true, true, false]);
    assert_eq!(times.map(|now| kel.is_timely(None, "another", now)), [false, true, true, true]);
    assert_eq!(times.map(|now| kel.is_timely(Some(&kel), &hub(), now)), [true; 4]);
}

#[test]
fn a_fork_is_found_before_a_rollback() {
    let [(mut planned, _), (urgent, _), _] = retirements();
    planned.deactivate(NOW);
    let (start, planned) = (agent().kel(), planned.kel());
    assert_eq!(start.relation_to(&start), Relation::Equal);
    assert_eq!(planned.relation_to(&start), Relation::Extension);
    assert_eq!(start.relation_to(&planned), Relation::Rollback);
    assert_eq!(urgent.kel().relation_to(&planned), Relation::Fork);
}

fn any_history() -> impl Strategy<Value = Vec<SignedEvent>> {
    let rotations = vec((0..NOW, any::<bool>()), 0..4);
    (any::<([u8; 32], bool, bool)>(), rotations).prop_map(|((seed, is_hub, ends), rotations)| {
        let mut identity = if is_hub { Identity::hub(seed, 1) } else { Identity::agent(seed, 1) };
        let witness = Some(hub()).filter(|_| !is_hub);
        for (ts, emergency) in rotations {
            identity
                .append(KeyEvent { emergency, ..identity.next_rotation(witness.as_deref(), ts) });
        }
        if ends {
            identity.deactivate(NOW);
        }
        identity.events().to_vec()
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_history_replays_to_its_events(events in any_history()) {
        let kel = Kel::decode(&encode(events.iter().map(SignedEvent::to_map)))?;
        prop_assert_eq!(kel.events(), events);
    }

    #[test]
    fn a_damaged_history_never_replays(events in any_history(), damage in damage()) {
        let bytes = encode(events.iter().map(SignedEvent::to_map));
        prop_assert!(Kel::decode(&damage.apply(&bytes)).is_err());
    }
}
