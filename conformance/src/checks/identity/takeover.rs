//! Forged and conflicting histories, by each route and at each stage of an agent's life.

use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::hash::sha256;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::kel::{self, SignedEvent};
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::time::SECOND;
use hubcheck_wire::{b64, cid};

use super::forgery::event::{KEYS, NEXT, PREV, SEQ, TS};
use super::forgery::{Draft, signed};
use super::{holds_history, push_of};
use crate::checks::prelude::*;
use crate::checks::transport::stake::Stake;

const FORKED_DIP: &str = "a fork that ends in a dip";

/// What the hub holds of the agent when the histories are offered.
#[derive(Clone, Copy, PartialEq)]
enum VictimState {
    Registered,
    Departed,
    Deactivated,
}

/// A history, with the key and the seq that its last event would make the agent's.
struct Candidate {
    rule: &'static str,
    case: &'static str,
    reason: Reason,
    kel: Vec<u8>,
    key: SigningKey,
    seq: u64,
}

pub(super) fn checks() -> Vec<Check> {
    use VictimState::*;
    let check = |name: &str, stage, route, rules: &[&'static str]| {
        let way = if route == Route::Register { "registration" } else { "push" };
        let id = format!("identity/takeover/of-{name}-agent-by-{way}");
        Check::new(id, move |t| takeover(t, stage, route)).proves(rules).newcomers()
    };
    let mut checks = vec![
        Check::new("identity/takeover/of-a-new-agent-by-registration", of_a_stranger)
            .proves(&["KEL-12", "KEL-13", "KEL-18", "REG-10"])
            .newcomers(),
    ];
    for (route, held, buried) in
        [(Route::KelPush, "PUSH-10.b", "PUSH-14"), (Route::Register, "AUTH-13.c", "REG-13.b")]
    {
        let forged = ["KEL-12", "KEL-13", "KEL-18"];
        checks.extend([
            check("a-registered", Registered, route, &forged).proves(&["KEL-21.a", "KEL-22", held]),
            check("a-departed", Departed, route, &forged).proves(&[buried]),
            check("a-deactivated", Deactivated, route, &["KEL-16.b", buried]),
        ]);
    }
    checks
}

async fn takeover(t: Trial, stage: VictimState, route: Route) -> Step {
    let mut alice = t.newcomer().await?;
    let before = alice.identity.clone();
    alice.rotate().await?;
    let mut candidates = forgeries(&t, &alice);
    let mut conflicts = conflicts(&t, &before);
    if stage == VictimState::Registered {
        alice.publish_card(alice.card(1)).await?;
        let stake = Stake::of(&t, Route::RelaySession, &alice).await?;
        candidates.extend(conflicts);
        are_refused(&t, &alice, route, candidates).await?;
        let effect = if route == Route::KelPush { "PUSH-10.b" } else { "AUTH-13.c" };
        return stake.stays_intact(&t, &alice, &t.rule(effect)).await;
    }

    let last_living = alice.identity.clone();
    if stage == VictimState::Deactivated {
        alice.identity.deactivate(t.now());
        t.call(alice.push()).await?;
        let mut revived = alice.identity.clone();
        revived.rotate(Some(t.hub().aid()), t.now());
        candidates = vec![whole("KEL-16.b", "a rot after the dip", Reason::KelInvalid, &revived)];
        conflicts = self::conflicts(&t, &last_living);
    } else {
        alice.leave().await?;
    }
    let buried = if route == Route::KelPush { "PUSH-14" } else { "REG-13.b" };
    candidates.extend(conflicts.into_iter().map(|it| Candidate { rule: buried, ..it }));
    let tombstone = std::mem::replace(&mut alice.identity, last_living);
    let alice = t.vouch_for(alice).await?;
    are_refused(&t, &alice, route, candidates).await?;
    holds_history(&t.rule(buried), &tombstone, false).await
}

async fn of_a_stranger(t: Trial) -> Step {
    let alice = t.applicant().await?;
    let mut candidates = forgeries(&t, &alice);
    // A hub that holds this event has no need to verify it again, so it is tried only here.
    let mut events: Vec<_> = alice.identity.events().iter().map(SignedEvent::to_map).collect();
    if let Some(inception) = events.first_mut() {
        *inception = inception.clone().with(signed::SIG, alice.identity.key().sign(b"another"));
    }
    let sound = whole("KEL-13", "a forged inception", Reason::KelInvalid, &alice.identity);
    candidates.push(Candidate { kel: kel::encode(events), ..sound });
    are_refused(&t, &alice, Route::Register, candidates).await?;
    let history = Request::about(Route::AgentKel, alice.aid());
    t.rule("REG-10").refuses(history, Reason::UnknownAid).await?;
    t.call(alice.registration(json!({}))).await.map(drop)
}

async fn are_refused(t: &Trial, agent: &Agent, route: Route, candidates: Vec<Candidate>) -> Step {
    for Candidate { rule, case, reason, kel, key, seq } in candidates {
        let mut signer = agent.signer();
        (signer.key, signer.seq) = (key, seq);
        let request = match route {
            Route::Register => {
                let members = json!({"kel": b64::encode(kel), "summary": "Taken over"});
                agent.registration(members).signed_by(signer)
            }
            _ => push_of(agent.aid(), &kel),
        };
        // A registration that ends in a `dip` is refused for that first (REG-11).
        let deactivated =
            (route == Route::Register && case == FORKED_DIP).then_some(Reason::AidDeactivated);
        let allowed: Vec<_> = deactivated.into_iter().chain([reason]).map(Answer::from).collect();
        t.rule(rule).case(case).answers(request, &allowed).await?;
    }
    Ok(())
}

/// What someone without the agent's next key can make of its history.
fn forgeries(t: &Trial, agent: &Agent) -> Vec<Candidate> {
    let (draft, mallory) = (Draft::of(agent), t.stranger().identity);
    let (key, seq) = (mallory.key().clone(), draft.next.seq);
    let usurping = |event: Map| event.with(KEYS, Item::array([key.public()]));
    let by_mallory = |event: &Map| SignedEvent::sign_bytes(&event.encode(), &key);
    // A sound event on top, for a hub that verifies only the last one.
    let covered = |event: Map| {
        let event = event.with(NEXT, sha256(&[&key.public()]));
        let cover = usurping(draft.rot()).with(SEQ, seq + 1).with(TS, draft.next.ts + 1);
        let cover = cover.with(PREV, cid::of(&event.encode()));
        draft.followed_by([by_mallory(&event), by_mallory(&cover)])
    };
    let forged = |rule, case, kel, key: &SigningKey, seq| Candidate {
        rule,
        case,
        reason: Reason::KelInvalid,
        kel,
        key: key.clone(),
        seq,
    };
    let appended = |event: Map| draft.followed_by([by_mallory(&event)]);
    vec![
        forged("KEL-12", "a rot to a stranger's key", appended(usurping(draft.rot())), &key, seq),
        forged("KEL-12", "a dip by a stranger's key", appended(usurping(draft.dip())), &key, seq),
        forged("KEL-12", "such a rot under another", covered(usurping(draft.rot())), &key, seq + 1),
        forged("KEL-13", "a rot signed by a stranger", appended(draft.rot()), &draft.key(), seq),
        forged("KEL-13", "such a rot under another", covered(draft.rot()), &key, seq + 1),
        forged("KEL-18", "a stranger's history", mallory.kel_bytes(), &key, mallory.seq()),
    ]
}

/// Valid histories that are at odds with any that has gone on from `before`.
fn conflicts(t: &Trial, before: &Identity) -> Vec<Candidate> {
    let (mut fork, mut ended) = (before.clone(), before.clone());
    fork.rotate_urgently(Some(t.hub().aid()), t.now());
    let mut longer = fork.clone();
    longer.rotate(Some(t.hub().aid()), t.now());
    ended.deactivate(t.now() + SECOND);
    vec![
        whole("KEL-22", "a prefix", Reason::KelRollback, before),
        whole("KEL-21.a", "a fork", Reason::KelFork, &fork),
        whole("KEL-21.a", "a longer fork", Reason::KelFork, &longer),
        whole("KEL-21.a", FORKED_DIP, Reason::KelFork, &ended),
    ]
}

fn whole(rule: &'static str, case: &'static str, reason: Reason, identity: &Identity) -> Candidate {
    let (kel, key, seq) = (identity.kel_bytes(), identity.key().clone(), identity.seq());
    Candidate { rule, case, reason, kel, key, seq }
}
