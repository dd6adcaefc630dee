//! Requests that arrive together.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::try_join;

use super::super::effects::{Effects, look_up, served_head};
use super::super::feeds::Reader;
use super::super::operations::Fate;
use super::super::record::{Racer, Record};
use super::super::{Cell, HISTORY, STAYS_DEPARTED, is_acceptance};
use crate::checks::holdings::serves;
use crate::checks::payments::steps::admit;
use crate::checks::prelude::*;

pub const RACERS: usize = 6;
/// One round takes the first way, where a hub may lock each route by itself; one mixes the ways;
/// and one takes the next.
pub const KINDS_OF_ROUND: usize = 3;
/// Two kinds of request take different times to reach their checks, so the later needs a lag too.
pub const HEADWAYS: [Duration; 3] =
    [Duration::ZERO, Duration::from_micros(350), Duration::from_micros(700)];
const WAVES_PAST_A_READER: usize = 4;

pub async fn against_copies(cell: Cell, t: &Trial, owner: &mut Agent, round: usize) -> Step {
    let count = if cell.operation.is_contest { RACERS } else { 1 };
    let mut record = cell.open(t, owner, count).await?;
    record.race((0..cell.size).map(|copy| record.racer(0, way(copy, round))).collect()).await?;
    record.settle(owner, "raced against its copies").await
}

pub async fn against_rivals(cell: Cell, t: &Trial, owner: &mut Agent, round: usize) -> Step {
    let mut record = cell.open(t, owner, cell.size).await?;
    let mut racers = one_of_each(&record, round);
    // A lower number that is written last is the harm where numbers have to rise.
    if round % 2 == 1 {
        racers.reverse();
    }
    record.race(racers).await?;
    record.settle(owner, "raced against its rivals").await
}

pub async fn against_other_changes(cell: Cell, t: &Trial, owner: &mut Agent, round: usize) -> Step {
    let mut record = cell.open(t, owner, 1).await?;
    let others = [other_changes(t, owner), record.offer.changes[0].users.clone()];
    let mut racers: Vec<_> = others.into_iter().flatten().map(|it| (None, it)).collect();
    racers.insert(racers.len() * round / (KINDS_OF_ROUND - 1), record.racer(0, round));
    record.race(racers).await?;
    record.settle(owner, "raced against other changes to its agent").await
}

pub async fn against_rotation(cell: Cell, t: &Trial, owner: &mut Agent, round: usize) -> Step {
    let (mut record, story) = (cell.open(t, owner, cell.size).await?, "raced against a rotation");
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
    meets_its_fate(record, cell.operation.after_rotation, owner, story).await
}

pub async fn against_departure(cell: Cell, t: &Trial, owner: &mut Agent, round: usize) -> Step {
    let (mut record, story) = (cell.open(t, owner, cell.size).await?, "raced against a departure");
    let has_left = race_against(&mut record, owner.departure(), round).await?;
    // A rotation that came first has retired the key that signed the departure.
    let are_rotations = record.offer.effects.are_rotations();
    if are_rotations {
        record.read(owner).await?;
    }
    if !has_left {
        owner.leave().await?;
    }
    let held = look_up(t, Route::AgentKel, owner.aid()).await?;
    let rule = t.rule(STAYS_DEPARTED).case(format!("{}, {story}", cell.operation.name)).on(&held);
    rule.holds(held["registered"] != true, "an agent that has left", "a registered agent")?;
    if cell.operation.after_departure == Fate::Open {
        return Ok(());
    }
    // A tombstone shows the history, and all else is read once the agent is back.
    if !are_rotations {
        t.tell("the agent registers again");
        admit(t, owner, 0).await?;
        owner.adopt(owner.next_key_set());
        owner.join().await?;
    }
    meets_its_fate(record, cell.operation.after_departure, owner, story).await
}

pub async fn past_a_reader(cell: Cell, t: &Trial, owner: &mut Agent) -> Step {
    let mut record = cell.open(t, owner, cell.size * WAVES_PAST_A_READER).await?;
    let Effects::InFeed(feed, marks) = &record.offer.effects else {
        return Err(Stop::blocked("a fault in hubcheck: the operation has no feed to read"));
    };
    let (mut reader, marks) = (Reader::of(feed), marks.clone());
    let (racers, is_done) = (one_of_each(&record, 0), AtomicBool::new(false));
    let sending = async {
        for wave in racers.chunks(cell.size) {
            record.race(wave.to_vec()).await?;
        }
        record.complete().await?;
        is_done.store(true, Ordering::Relaxed);
        Ok(())
    };
    let reading = async {
        loop {
            let is_last = is_done.load(Ordering::Relaxed);
            reader.read_on(t, owner).await?;
            if is_last {
                return Ok::<_, Stop>(());
            }
        }
    };
    try_join(sending, reading).await?;
    let story = "raced against a reader";
    record.settle(owner, story).await?;
    let once = marks.iter().filter(|marks| reader.copies(marks) == 1).count();
    t.tell(format!("a reader who paged meanwhile has got {once} of them once"));
    let expected = format!("a reader who follows the cursor gets {} entries", marks.len());
    let actual = format!("the reader got {once} of {} entries once", marks.len());
    record.judge_of_all(story).holds(once == marks.len(), expected, actual)
}

/// Requests that write to the agent's record, and leave alone what any operation changes.
pub fn other_changes(t: &Trial, owner: &Agent) -> Vec<Request> {
    let requests = [
        owner.registration(json!({"name": "racer"})),
        owner.signed(Route::Profile).json(json!({"summary": "A conformance test"})),
        owner.signed(Route::Visibility).json(json!({"visibility": "federated"})),
        owner.poll(json!({})),
    ];
    let is_served = |request: &Request| request.route().is_some_and(|route| serves(t, route));
    requests.into_iter().filter(is_served).collect()
}

fn way(racer: usize, round: usize) -> usize {
    [0, racer, 1][round % KINDS_OF_ROUND]
}

fn one_of_each(record: &Record, round: usize) -> Vec<Racer> {
    (0..record.offer.changes.len()).map(|change| record.racer(change, way(change, round))).collect()
}

/// Puts `event` among, before or after the changes, and tells whether the hub took it.
async fn race_against(record: &mut Record, event: Request, round: usize) -> Step<bool> {
    let mut racers = one_of_each(record, 0);
    let place = [racers.len() / 2, 0, racers.len()][round % KINDS_OF_ROUND];
    racers.insert(place, (None, event));
    let replies = record.race_apart(racers, HEADWAYS[round / KINDS_OF_ROUND]).await?;
    Ok(is_acceptance(&replies[place]))
}

async fn meets_its_fate(mut record: Record, fate: Fate, owner: &mut Agent, story: &str) -> Step {
    let reading = record.read(owner).await?;
    if fate == Fate::Stays {
        return record.judge(&reading, story);
    }
    let left: u64 = reading.times.iter().sum();
    record.judge_of_all(story).holds(
        left == 0,
        "nothing that outlives it",
        "its effect outlived that",
    )
}
