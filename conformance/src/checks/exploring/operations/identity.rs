//! Registering and leaving, and replacing a key history or a key set.

use hubcheck_client::Challenge;
use hubcheck_client::operator::{Action, ActionKind, Admission};
use hubcheck_wire::b64;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::keyset::KeySet;
use hubcheck_wire::registry::{Bucket, Limit};
use hubcheck_wire::time::HOUR;

use super::super::balances::{Holders, Side, marked_amounts};
use super::super::disturbances::Disturbance::*;
use super::super::disturbances::{RACERS, other_changes};
use super::super::effects::Effects;
use super::super::{CREDIT, Change, HISTORY, LIMITS, Offer, Order, STAYS_DEPARTED, Trace};
use super::{Author, Fate, Operation, operation};
use crate::checks::payments::steps::{admit, funded};
use crate::checks::prelude::*;

const PLACES: usize = 2;

pub(super) fn operations() -> Vec<Operation> {
    vec![
        operation!(Registration, "key-set", HISTORY, key_sets)
            .signed_by(Author::Owner)
            .with_fates(Fate::Ends, Fate::Open)
            .numbered_up_to(i64::MAX as u64)
            .harmless(),
        operation!(Identity, "key-history", HISTORY, rotations)
            .with_fates(Fate::Open, Fate::Stays)
            .needing(|check| check.costs(Bucket::KelPush, RACERS as u64))
            .harmless(),
        operation!(Registration, "first-history", HISTORY, first_histories).ownerless(),
        operation!(Registration, "departure", STAYS_DEPARTED, departures).ownerless(),
        operation!(Payments, "admission-grant", CREDIT, admitted).ownerless().needing(funded),
        operation!(Registration, "profile", HISTORY, profiles).only(|it| it == RacesADeparture),
        operation!(Registration, "last-sign-up", LIMITS, sign_ups, None)
            .needing(|check| check.proves_work().sets(Limit::SignupsPerAddress, PLACES as u64))
            .one_off(),
        operation!(Registration, "last-place-in-a-window", LIMITS, sign_ups, Some(HOUR))
            .needing(|check| {
                check.proves_work().admission(Admission::Closed).operates(ActionKind::OpenWindow)
            })
            .one_off(),
    ]
}

async fn key_sets(_: &Trial, owner: &Agent, Order { count, number }: Order) -> Step<Offer> {
    let (next, prev_seq) = (owner.next_key_set(), owner.key_set().seq);
    let set = |step| KeySet { seq: number.unwrap_or(next.seq) + step as u64, ..next.clone() };
    let sets: Vec<_> = (0..count).map(set).map(|it| (it.clone(), owner.signed_keys(&it))).collect();
    let change = |(set, text): &(KeySet, String)| {
        let registration = owner.registration(json!({"enc_keys": text, "prev_seq": prev_seq}));
        // A client that has read the stored `seq` anew, and still holds an old set.
        let stale = json!({"keys": text, "prev_seq": set.seq + count as u64 + 1});
        let variants = vec![owner.signed(Route::PublishKeys).json(stale)];
        Change { variants, ..Change::by([owner.publication(set), registration]) }
    };
    Ok(Offer::of(sets.iter().map(change).collect(), Effects::KeySets(sets)).with_places(1))
}

/// Rival rotations of `identity`, which differ in their time.
fn forks(t: &Trial, identity: &Identity, count: usize) -> Vec<Identity> {
    let earliest = identity.next_rotation(None, t.now()).ts;
    let fork = |offset| {
        let mut fork = identity.clone();
        fork.rotate(Some(t.hub().aid()), earliest + offset as u64);
        fork
    };
    (0..count).map(fork).collect()
}

/// `POST /register` of `agent` with `history`, and with no key set.
fn registration_with(agent: &Agent, history: &Identity) -> Request {
    let signer = agent.signer().following(history);
    agent.registration(json!({"kel": b64::encode(history.kel_bytes())})).signed_by(signer)
}

/// A rotation and a departure both delete it.
fn key_set_of(agent: &Agent) -> Trace {
    let request = Request::about(Route::AgentKeys, agent.aid());
    Trace::shown("the former key set", request, agent.signed_keys(agent.key_set()))
}

async fn rotations(t: &Trial, owner: &Agent, Order { count, .. }: Order) -> Step<Offer> {
    let forks = forks(t, &owner.identity, count);
    let change = |fork: &Identity| {
        let body = json!({"aid": owner.aid(), "kel": b64::encode(fork.kel_bytes())});
        Change::by([Request::to(Route::KelPush).json(body), registration_with(owner, fork)])
            .leaving(key_set_of(owner))
    };
    Ok(Offer::of(forks.iter().map(change).collect(), Effects::Histories(forks)).with_places(1))
}

async fn first_histories(t: &Trial, _: &Agent, Order { count, .. }: Order) -> Step<Offer> {
    let applicant = t.applicant().await?;
    let forks = forks(t, &applicant.identity, count);
    let changes = forks.iter().map(|fork| Change::by([registration_with(&applicant, fork)]));
    Ok(Offer::of(changes.collect(), Effects::Histories(forks)).with_places(1))
}

async fn departures(t: &Trial, _: &Agent, order: Order) -> Step<Offer> {
    let agents = t.newcomers(order.count).await?;
    let changes = agents
        .iter()
        .map(|agent| Change::by([agent.departure()]).leaving(key_set_of(agent)))
        .collect();
    Ok(Offer::of(
        changes,
        Effects::Departures(agents.iter().map(|it| it.aid().to_owned()).collect()),
    ))
}

/// Each of these writes to the agent's record, which must not bring a departed agent back.
async fn profiles(t: &Trial, owner: &Agent, _: Order) -> Step<Offer> {
    let mut requests = other_changes(t, owner);
    requests.retain(|request| request.route() != Some(Route::Register));
    Ok(Offer::of(requests.into_iter().map(|it| Change::by([it])).collect(), Effects::Acceptances))
}

/// The grant of an admission is paid at the first registration (PAY-47).
async fn admitted(t: &Trial, owner: &Agent, order: Order) -> Step<Offer> {
    let (amounts, mut applicants) = (marked_amounts(order.count), Vec::new());
    for &amount in &amounts {
        admit(t, applicants.push_mut(t.stranger()), amount).await?;
    }
    let changes = applicants.iter().map(|it| Change::by([it.registration(json!({}))])).collect();
    let sides = vec![Side::gaining(t, owner, Holders::Applicants(applicants)).await?];
    Ok(Offer::of(changes, Effects::Credit { amounts, sides }))
}

async fn sign_ups(
    t: &Trial,
    _: &Agent,
    Order { count, .. }: Order,
    window: Option<u64>,
) -> Step<Offer> {
    if let Some(duration_ms) = window {
        t.operate(Action::OpenWindow { duration_ms, places: PLACES as u64 }).await?;
    }
    let challenge = Challenge::of(&t.send(t.stranger().registration(json!({}))).await?)?;
    let (mut changes, mut aids) = (Vec::new(), Vec::new());
    for _ in 0..count {
        let mut applicant = t.stranger();
        applicant.prove(&challenge).await;
        changes.push(Change::by([applicant.registration(json!({}))]));
        aids.push(applicant.aid().to_owned());
    }
    Ok(Offer::of(changes, Effects::Registrations(aids)).with_places(PLACES))
}
