use super::NoticeFault::{Invalid, Mismatch, Missing, Stale, Unknown};
use super::*;
use crate::kel::GRACE;

const NOW: u64 = 1_760_000_000_000;

/// A hub, an agent that names it, and the hub's notice of now.
fn scene() -> (Identity, Identity, Notice) {
    let (hub, mut agent) = (Identity::hub([1; 32], 1), Identity::agent([2; 32], 1));
    agent.rotate(Some(hub.aid()), NOW);
    let notice = Notice::issue(&hub, &agent.kel(), NOW);
    (hub, agent, notice)
}

#[test]
fn decoding_is_strict() {
    let (_, _, notice) = scene();
    assert_eq!(Notice::decode(&notice.encode()).unwrap(), notice);
    let (body, by) = (notice.body.to_map(), notice.attribution.to_map());
    let wire = Map::parse(&notice.encode()).unwrap();
    for faulty in [
        wire.clone().with(3, 0),
        wire.clone().with(1, body.clone().with(0, "anet.ksn/2").encode()),
        wire.clone().with(1, body.with(2, cbor::Item::raw([0x18, 1])).encode()),
        wire.clone().with(2, by.clone().with(3, -7)),
        wire.with(2, by.with(5, "reference")),
    ] {
        assert!(Notice::decode(&faulty.encode()).is_err(), "{faulty:?}");
    }
}

#[test]
fn a_history_without_a_witness_has_no_notice() {
    let (hub, ..) = scene();
    for kel in [Identity::agent([2; 32], 1).kel(), hub.kel()] {
        assert_eq!(Notice::issue(&hub, &kel, NOW).verify(&kel, &hub.kel(), NOW), Err(Missing));
    }
}

#[test]
fn a_notice_is_about_the_last_event() {
    let (hub, mut agent, notice) = scene();
    agent.rotate(Some(hub.aid()), NOW);
    assert_eq!(notice.verify(&agent.kel(), &hub.kel(), NOW), Err(Mismatch));
}

#[test]
fn only_the_named_witness_may_sign() {
    let (_, agent, mut notice) = scene();
    let (agent, other) = (agent.kel(), Identity::hub([3; 32], 1));
    notice.attribution = other.attribute(&notice.body.to_map().encode());
    for notice in [notice, Notice::issue(&other, &agent, NOW)] {
        assert_eq!(notice.verify(&agent, &other.kel(), NOW), Err(Invalid));
    }
}

#[test]
fn the_signing_key_state_must_be_known() {
    let (mut hub, agent, _) = scene();
    let known = hub.kel();
    hub.rotate(None, NOW);
    let notice = Notice::issue(&hub, &agent.kel(), NOW);
    assert_eq!(notice.verify(&agent.kel(), &known, NOW), Err(Unknown));
    assert_eq!(notice.verify(&agent.kel(), &hub.kel(), NOW), Ok(()));
}

#[test]
fn a_retired_hub_key_has_an_hour_unless_retired_urgently() {
    let (hub, agent, notice) = scene();
    let (mut planned, mut urgent, mut earlier) = (hub.clone(), hub.clone(), hub);
    let retired = NOW + 1;
    planned.rotate(None, retired);
    urgent.rotate_urgently(None, retired);
    earlier.rotate(None, NOW);
    let verify = |hub: &Identity, arrival| notice.verify(&agent.kel(), &hub.kel(), arrival);
    assert_eq!(verify(&planned, retired + GRACE), Ok(()));
    assert_eq!(verify(&planned, retired + GRACE + 1), Err(Invalid));
    assert_eq!(verify(&urgent, retired + 1), Err(Invalid));
    assert_eq!(verify(&earlier, NOW), Err(Invalid));
}

#[test]
fn a_notice_is_fresh_for_six_hours() {
    let (hub, agent, notice) = scene();
    let verify = |arrival| notice.verify(&agent.kel(), &hub.kel(), arrival);
    assert_eq!([verify(NOW - 300_000), verify(NOW + 21_600_000)], [Ok(()); 2]);
    assert_eq!([verify(NOW - 300_001), verify(NOW + 21_600_001)], [Err(Stale); 2]);
}
