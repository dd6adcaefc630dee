//! The columns of the table: what real clients, networks and neighbours do to an operation.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::try_join;
use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::effects::{Effects, Reading, copies, look_up, read_on, served_head};
use super::record::{Racer, Record, has_scarce_tokens};
use super::spelling::respellings;
use super::{Fate, HISTORY, MAIL, Operation, is_acceptance};
use crate::checks::holdings::serves;
use crate::checks::prelude::*;
use crate::checks::relay::steps::live_through;

pub(super) const RACERS: usize = 6;
/// A race is a matter of chance, so each is run several times.
const ROUNDS: usize = 3;
/// The changes of a race against something else.
const FEW: usize = 2;
/// Each wait passes another of the protocol's windows.
const WAITS: [u64; 6] = [MINUTE, 10 * MINUTE, 2 * HOUR, DAY, 7 * DAY, 31 * DAY];
const WAVES_PAST_A_READER: usize = 4;
const STAYS_DEPARTED: &str = "LEAVE-09";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Disturbance {
    /// In the same bytes, in other spellings, on other terms and by other routes.
    SentAgain,
    /// After the next change of its kind, and after what its owner may go through.
    SentAgainAfterOthers,
    SentAgainLater,
    RacesItsCopies,
    RacesItsRivals,
    /// Against other requests that touch the same agent.
    RacesOtherChanges,
    RacesARotation,
    RacesADeparture,
    RacesAReader,
}

/// What may come between a request and its repeat.
#[derive(Clone, Copy, Debug)]
enum Event {
    NextOfItsKind,
    SecondRegistration,
    Rotation,
    LeavingAndReturning,
}

impl Disturbance {
    pub fn check(self, operation: Operation) -> Check {
        let id = format!("{}/explore/{}/{}", operation.area, operation.name, self.name());
        let is_shared = operation.is_harmless
            && matches!(self, Self::RacesItsCopies | Self::RacesItsRivals | Self::RacesAReader);
        let check = Check::new(id, move |t| self.play(t, operation, is_shared));
        let check = match self {
            Self::RacesARotation => check.proves_each([operation.rule, HISTORY]),
            Self::RacesADeparture if operation.after_departure == Fate::Open => {
                check.proves(&[STAYS_DEPARTED])
            }
            Self::RacesADeparture => check.proves(&[operation.rule, STAYS_DEPARTED]),
            _ => check.proves(&[operation.rule]),
        };
        let check = match self {
            Self::SentAgainLater => check.frozen_clock().operates(ActionKind::Admit),
            Self::SentAgainAfterOthers | Self::RacesADeparture => check.operates(ActionKind::Admit),
            _ => check,
        };
        match (operation.needs)(check) {
            check if is_shared => check.agents(1),
            check if check.needs.own_hub => with_ample_tokens(check.newcomers()),
            check => check.newcomers(),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::SentAgain => "sent-again",
            Self::SentAgainAfterOthers => "sent-again-after-others",
            Self::SentAgainLater => "sent-again-later",
            Self::RacesItsCopies => "races-its-copies",
            Self::RacesItsRivals => "races-its-rivals",
            Self::RacesOtherChanges => "races-other-changes",
            Self::RacesARotation => "races-a-rotation",
            Self::RacesADeparture => "races-a-departure",
            Self::RacesAReader => "races-a-reader",
        }
    }

    async fn play(self, t: Trial, operation: Operation, is_shared: bool) -> Step {
        let is_race =
            !matches!(self, Self::SentAgain | Self::SentAgainAfterOthers | Self::SentAgainLater);
        let repeats = is_race && !has_scarce_tokens(&t);
        let rounds = 0..if repeats { ROUNDS } else { 1 };
        if operation.is_one_off {
            return self.round(&t, operation, &mut t.stranger(), 0).await;
        }
        if !is_shared {
            for round in rounds {
                self.round(&t, operation, &mut t.newcomer().await?, round).await?;
            }
            return Ok(());
        }
        let mut owner = t.agent().await?;
        for round in rounds {
            let seq = owner.identity.seq();
            let ending = self.round(&t, operation, &mut owner, round).await;
            if owner.identity.seq() != seq {
                owner.renew_keys().await?;
            }
            ending?;
        }
        Ok(())
    }

    async fn round(self, t: &Trial, operation: Operation, owner: &mut Agent, round: usize) -> Step {
        let count = match self {
            Self::RacesItsRivals => RACERS,
            Self::RacesItsCopies if operation.rule == super::LIMITS => RACERS,
            Self::RacesAReader => RACERS * WAVES_PAST_A_READER,
            Self::RacesARotation | Self::RacesADeparture => FEW,
            _ => 1,
        };
        let mut record = Record::open(t, operation, owner, count).await?;
        match self {
            Self::SentAgain => {
                let before = record.settle(owner, "sent once").await?;
                repeat_changes_nothing(&mut record, None, owner, &before, "sent again").await
            }
            Self::SentAgainAfterOthers => after_others(t, operation, record, owner).await,
            Self::SentAgainLater => later(t, operation, record, owner).await,
            Self::RacesItsCopies => {
                // The first round has one way alone, where a hub may lock each route by itself.
                let copy = |turn: usize| record.racer(0, turn.checked_div(round).unwrap_or(0));
                record.race((0..RACERS).map(copy).collect()).await?;
                record.settle(owner, "raced against its copies").await.map(drop)
            }
            Self::RacesItsRivals => {
                let mut racers = one_of_each(&record, round);
                // A lower number that is written last is the harm where numbers have to rise.
                if round % 2 == 1 {
                    racers.reverse();
                }
                record.race(racers).await?;
                record.settle(owner, "raced against its rivals").await.map(drop)
            }
            Self::RacesOtherChanges => {
                let others = [other_changes(t, owner), record.offer.changes[0].users.clone()];
                let mut racers: Vec<_> =
                    others.into_iter().flatten().map(|it| (None, it)).collect();
                racers.insert(racers.len() * round / (ROUNDS - 1), record.racer(0, round));
                record.race(racers).await?;
                record.settle(owner, "raced against other changes to its agent").await.map(drop)
            }
            Self::RacesARotation => against_rotation(t, operation, record, owner, round).await,
            Self::RacesADeparture => against_departure(t, operation, record, owner, round).await,
            Self::RacesAReader => past_a_reader(record, owner).await,
        }
    }
}

/// A hub of the check's own starts with the usual buckets.
fn with_ample_tokens(check: Check) -> Check {
    check.prefers(Limit::RegisterBurst, 1_000).prefers(Limit::KelPushBurst, 1_000)
}

/// The first round takes the first way, the second mixes the ways, and the third takes the next.
fn one_of_each(record: &Record, round: usize) -> Vec<Racer> {
    let turn = |change| if round == 1 { change } else { round / 2 };
    (0..record.offer.changes.len()).map(|change| record.racer(change, turn(change))).collect()
}

/// Requests that write to the agent's record, and leave alone what any operation changes.
pub(super) fn other_changes(t: &Trial, owner: &Agent) -> Vec<Request> {
    let requests = [
        owner.registration(json!({"name": "racer"})),
        owner.signed(Route::Profile).json(json!({"summary": "A conformance test"})),
        owner.signed(Route::Visibility).json(json!({"visibility": "federated"})),
        owner.poll(json!({})),
    ];
    let is_served = |request: &Request| request.route().is_some_and(|route| serves(t, route));
    requests.into_iter().filter(is_served).collect()
}

/// Sends each change of `earlier`, or else of `record` itself, in every form, as its owner now.
async fn repeat_changes_nothing(
    record: &mut Record,
    earlier: Option<&[super::Change]>,
    owner: &mut Agent,
    before: &Reading,
    story: &str,
) -> Step {
    let changes = earlier.unwrap_or(&record.offer.changes).to_vec();
    let counts_answers = matches!(record.offer.effects, Effects::Acceptances);
    for (index, change) in changes.iter().enumerate() {
        let others = change.ways.iter().flat_map(respellings).chain(change.variants.clone());
        let forms: Vec<_> = change.ways.iter().cloned().chain(others).collect();
        for request in forms {
            let is_owners = request.signer_aid() == Some(owner.aid());
            let request = if is_owners { request.signed_by(owner.signer()) } else { request };
            let reply = record.send((counts_answers.then_some(index), request.once())).await?;
            let after = record.read(owner).await?;
            let rule = record.rule(story).on(&reply);
            rule.holds(
                after == *before,
                "no further effect",
                format!("{before}, and then {after}"),
            )?;
        }
    }
    Ok(())
}

async fn after_others(
    t: &Trial,
    operation: Operation,
    mut first: Record,
    owner: &mut Agent,
) -> Step {
    first.settle(owner, "sent once").await?;
    if matches!(first.offer.effects, Effects::Histories(_)) {
        owner.renew_keys().await?;
    }
    // The second change stays unsent, so that there is something for a repeat to destroy.
    let mut record = Record::open(t, operation, owner, FEW).await?;
    record.send(record.racer(0, 0)).await?;
    let mut events = vec![Event::NextOfItsKind];
    if operation.after_rotation == Fate::Stays {
        events.extend([Event::SecondRegistration, Event::Rotation]);
    }
    if operation.after_departure == Fate::Stays && operation.after_rotation == Fate::Stays {
        events.push(Event::LeavingAndReturning);
    }
    record.read(owner).await?;
    for event in events {
        match event {
            Event::SecondRegistration => drop(t.call(owner.registration(json!({}))).await?),
            Event::Rotation => owner.rotate().await?,
            Event::LeavingAndReturning => {
                owner.leave().await?;
                come_back(t, owner).await?;
            }
            Event::NextOfItsKind => {}
        }
        let (before, story) = (record.read(owner).await?, format!("sent again after: {event:?}"));
        repeat_changes_nothing(&mut record, Some(&first.offer.changes), owner, &before, &story)
            .await?;
    }
    Ok(())
}

async fn later(t: &Trial, operation: Operation, mut record: Record, owner: &mut Agent) -> Step {
    let began = t.now();
    record.settle(owner, "sent once").await?;
    for wait in WAITS {
        // An envelope that has expired may be sent anew (SEND-27).
        if operation.rule == MAIL && t.now() + wait - began >= t.limit(Limit::MailboxTtlMs) {
            break;
        }
        match serves(t, Route::RelayPoll) {
            true => live_through(t, owner, wait).await?,
            false => t.advance(wait).await?,
        }
        let before = record.read(owner).await?;
        let story = format!("sent again {} minutes later", (t.now() - began) / MINUTE);
        repeat_changes_nothing(&mut record, None, owner, &before, &story).await?;
    }
    Ok(())
}

/// Puts `event` before, among or after the changes, and tells whether the hub took it.
async fn race_against(record: &mut Record, event: Request, round: usize) -> Step<bool> {
    let mut racers = one_of_each(record, 0);
    let place = racers.len() - racers.len() * round / (ROUNDS - 1);
    racers.insert(place, (None, event));
    Ok(is_acceptance(&record.race(racers).await?[place]))
}

async fn against_rotation(
    t: &Trial,
    operation: Operation,
    mut record: Record,
    owner: &mut Agent,
    round: usize,
) -> Step {
    let story = "raced against a rotation";
    owner.identity.rotate(Some(t.hub().aid()), t.now());
    if !race_against(&mut record, owner.push(), round).await? {
        record.send((None, owner.push())).await?.ok()?;
    }
    let (rule, rotated) = (t.rule(HISTORY).case(story), owner.identity.kel());
    rule.equal("the last event held", served_head(t, owner.aid()).await?, rotated.head())?;
    // Otherwise the set that this reading is about would be replaced.
    if !matches!(record.offer.effects, Effects::KeySets(_)) {
        owner.renew_keys().await?;
    }
    meets_its_fate(record, operation.after_rotation, owner, story).await
}

async fn against_departure(
    t: &Trial,
    operation: Operation,
    mut record: Record,
    owner: &mut Agent,
    round: usize,
) -> Step {
    let story = "raced against a departure";
    let has_left = race_against(&mut record, owner.departure(), round).await?;
    // A rotation that came first has retired the key that signed the departure.
    let is_about_history = matches!(record.offer.effects, Effects::Histories(_));
    if is_about_history {
        record.read(owner).await?;
    }
    if !has_left {
        owner.leave().await?;
    }
    let held = look_up(t, Route::AgentKel, owner.aid()).await?;
    let rule = t.rule(STAYS_DEPARTED).case(format!("{}, {story}", operation.name)).on(&held);
    rule.holds(held["registered"] != true, "an agent that has left", "a registered agent")?;
    if operation.after_departure == Fate::Open {
        return Ok(());
    }
    // A tombstone shows the history, and all else is read once the agent is back.
    if !is_about_history {
        come_back(t, owner).await?;
    }
    meets_its_fate(record, operation.after_departure, owner, story).await
}

async fn meets_its_fate(mut record: Record, fate: Fate, owner: &mut Agent, story: &str) -> Step {
    let reading = record.read(owner).await?;
    if fate == Fate::Stays {
        return record.judge(&reading, story);
    }
    let left: u64 = reading.times.iter().sum();
    record.rule(story).holds(left == 0, "nothing that outlives it", format!("{left} that did"))
}

async fn come_back(t: &Trial, owner: &mut Agent) -> Step {
    t.operate(Action::Admit { aid: owner.aid().to_owned(), grant: 0 }).await?;
    let keys = owner.next_key_set();
    owner.adopt(keys);
    Ok(owner.join().await.map(drop)?)
}

async fn past_a_reader(mut record: Record, owner: &mut Agent) -> Step {
    let (story, is_done, mut seen) = ("raced against a reader", AtomicBool::new(false), Vec::new());
    let racers = one_of_each(&record, 0);
    let sending = async {
        for wave in racers.chunks(RACERS) {
            record.race(wave.to_vec()).await?;
        }
        record.complete().await?;
        is_done.store(true, Ordering::Relaxed);
        Ok(())
    };
    let reading = async {
        loop {
            let is_last = is_done.load(Ordering::Relaxed);
            read_on(owner, &mut seen).await?;
            if is_last {
                return Ok::<_, Stop>(());
            }
        }
    };
    try_join(sending, reading).await?;
    record.settle(owner, story).await?;
    let Effects::Letters(letters) = &record.offer.effects else {
        return Ok(());
    };
    let once = letters.iter().filter(|bodies| copies(&seen, bodies) == 1).count();
    let expected = format!("a reader who follows `after_id` gets {} envelopes", letters.len());
    record.rule(story).holds(once == letters.len(), expected, format!("{once} of them, once each"))
}
