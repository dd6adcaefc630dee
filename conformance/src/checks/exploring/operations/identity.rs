//! Registering, and replacing a key history, a key set or a card.

use hubcheck_client::Challenge;
use hubcheck_client::operator::{Action, ActionKind, Admission};
use hubcheck_wire::b64;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::keyset::KeySet;
use hubcheck_wire::registry::{Bucket, Limit};
use hubcheck_wire::time::HOUR;

use super::super::disturbances::Disturbance::*;
use super::super::disturbances::{RACERS, other_changes};
use super::super::effects::{Effects, Side, look_up, marked_amount};
use super::super::{CREDIT, Change, Fate, HISTORY, LIMITS, Offer, Operation};
use super::{CONTESTS, CONTESTS_AND_COPIES, operation};
use crate::checks::payments::steps::{admit, funded};
use crate::checks::prelude::*;

const PLACES: usize = 2;

pub(super) fn operations() -> Vec<Operation> {
    const REPLACED: &[super::Disturbance] = &[
        SentAgain,
        SentAgainAfterOthers,
        RacesItsCopies,
        RacesItsRivals,
        RacesOtherChanges,
        RacesARotation,
        RacesADeparture,
    ];
    const EXTENDED: &[super::Disturbance] = &[
        SentAgain,
        SentAgainAfterOthers,
        RacesItsCopies,
        RacesItsRivals,
        RacesOtherChanges,
        RacesADeparture,
    ];
    const RESIGNED: &[super::Disturbance] = &[
        SentAgain,
        SentAgainAfterOthers,
        SentAgainLater,
        RacesItsCopies,
        RacesItsRivals,
        RacesOtherChanges,
        RacesARotation,
    ];
    vec![
        operation!(Registration, "key-set", HISTORY, REPLACED, key_sets)
            .with_fates(Fate::Ends, Fate::Open)
            .harmless(),
        operation!(Identity, "key-history", HISTORY, EXTENDED, rotations)
            .with_fates(Fate::Open, Fate::Stays)
            .needing(|check| check.costs(Bucket::KelPush, RACERS as u64))
            .harmless(),
        operation!(Directory, "card", HISTORY, RESIGNED, cards, true)
            .with_fates(Fate::Ends, Fate::Open),
        operation!(Directory, "card-with-one-seq", HISTORY, CONTESTS, cards, false),
        operation!(Registration, "first-history", HISTORY, CONTESTS_AND_COPIES, first_histories),
        operation!(Payments, "admission-grant", CREDIT, &[SentAgain, RacesItsCopies], admitted)
            .needing(funded),
        operation!(Registration, "profile", HISTORY, &[RacesADeparture], profiles),
        operation!(Registration, "last-sign-up", LIMITS, CONTESTS_AND_COPIES, sign_ups, None)
            .needing(|check| check.proves_work().sets(Limit::SignupsPerAddress, PLACES as u64))
            .one_off(),
        operation!(
            Registration,
            "last-place-in-a-window",
            LIMITS,
            CONTESTS_AND_COPIES,
            sign_ups,
            Some(HOUR)
        )
        .needing(|check| {
            check.proves_work().admission(Admission::Closed).operates(ActionKind::OpenWindow)
        })
        .one_off(),
    ]
}

async fn key_sets(_: &Trial, owner: &Agent, count: usize) -> Step<Offer> {
    let (next, prev_seq) = (owner.next_key_set(), owner.key_set().seq);
    let set = |step| KeySet { seq: next.seq + step as u64, ..next.clone() };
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

async fn rotations(t: &Trial, owner: &Agent, count: usize) -> Step<Offer> {
    let forks = forks(t, &owner.identity, count);
    let change = |fork: &Identity| {
        let body = json!({"aid": owner.aid(), "kel": b64::encode(fork.kel_bytes())});
        Change::by([Request::to(Route::KelPush).json(body), registration_with(owner, fork)])
    };
    Ok(Offer::of(forks.iter().map(change).collect(), Effects::Histories(forks)).with_places(1))
}

async fn first_histories(t: &Trial, _: &Agent, count: usize) -> Step<Offer> {
    let applicant = t.applicant().await?;
    let forks = forks(t, &applicant.identity, count);
    let changes = forks.iter().map(|fork| Change::by([registration_with(&applicant, fork)]));
    Ok(Offer::of(changes.collect(), Effects::Histories(forks)).with_places(1))
}

async fn cards(t: &Trial, owner: &Agent, count: usize, rise: bool) -> Step<Offer> {
    let held = look_up(t, Route::A2aCard, owner.aid()).await?;
    let first = if held.is_ok() { 100 } else { 1 };
    let card = |index: usize| {
        let mut card = owner.card(first + if rise { index as u64 } else { 0 });
        card["description"] = json!(format!("Card {index}"));
        owner.signed_card(card)
    };
    let cards: Vec<_> = (0..count).map(card).collect();
    let changes = cards.iter().map(|it| Change::by([owner.registration(json!({"a2a_card": it}))]));
    let offer = Offer::of(changes.collect(), Effects::Cards(cards));
    Ok(if rise { Offer { fewest: 1, ..offer } } else { offer.with_places(1) })
}

/// Each of these writes to the agent's record, which must not bring a departed agent back.
async fn profiles(t: &Trial, owner: &Agent, _: usize) -> Step<Offer> {
    let mut requests = other_changes(t, owner);
    requests.retain(|request| request.route() != Some(Route::Register));
    Ok(Offer::of(requests.into_iter().map(|it| Change::by([it])).collect(), Effects::Acceptances))
}

/// The grant of an admission is paid at the first registration (PAY-47).
async fn admitted(t: &Trial, _: &Agent, _: usize) -> Step<Offer> {
    let (applicant, amount) = (t.stranger(), marked_amount(0));
    admit(t, &applicant, amount).await?;
    let change = Change::by([applicant.registration(json!({}))]);
    let sides = vec![Side::of_applicant(applicant)];
    Ok(Offer::of(vec![change], Effects::Credit { amounts: vec![amount], sides }))
}

async fn sign_ups(t: &Trial, _: &Agent, count: usize, window: Option<u64>) -> Step<Offer> {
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
