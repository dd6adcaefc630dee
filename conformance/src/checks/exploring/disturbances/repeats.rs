//! A change that has been made is asked for again.

use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::super::operations::{Author, Fate};
use super::super::{Cell, MAIL, OWNERSHIP};
use super::FEW;
use crate::checks::holdings::serves;
use crate::checks::payments::repeats::Event;
use crate::checks::prelude::*;
use crate::checks::relay::steps::live_through;

/// Each wait passes another of the protocol's windows.
pub const WAITS: [u64; 6] = [MINUTE, 10 * MINUTE, 2 * HOUR, DAY, 7 * DAY, 31 * DAY];
pub const EVENTS: [Event; 4] = Event::ALL;

pub async fn at_once(cell: Cell, t: &Trial, owner: &mut Agent) -> Step {
    let mut record = cell.open(t, owner, 1).await?;
    record.settle(owner, "sent once").await?;
    record.ignores(record.forms(0), owner, "sent again").await
}

pub async fn after_others(cell: Cell, t: &Trial, owner: &mut Agent) -> Step {
    let mut first = cell.open(t, owner, 1).await?;
    first.settle(owner, "sent once").await?;
    if first.offer.effects.are_rotations() {
        owner.renew_keys().await?;
    }
    // The second change stays unsent, so that there is something for a repeat to destroy.
    let mut record = cell.open(t, owner, FEW).await?;
    t.tell("the next change of its kind is set up");
    record.send(record.racer(0, 0)).await?;
    record.read(owner).await?;
    let stays = |fate| fate == Fate::Stays;
    for event in cell.chosen(EVENTS) {
        let is_survived = match event {
            Event::Nothing => true,
            Event::SecondRegistration | Event::Rotation => stays(cell.operation.after_rotation),
            Event::Return => {
                stays(cell.operation.after_rotation) && stays(cell.operation.after_departure)
            }
        };
        if !is_survived {
            continue;
        }
        event.happen(t, owner).await?;
        if matches!(event, Event::Rotation | Event::Return) {
            owner.renew_keys().await?;
        }
        let story = format!("sent again after the next of its kind and {}", event.in_words());
        record.ignores(first.forms(0), owner, &story).await?;
    }
    Ok(())
}

pub async fn later(cell: Cell, t: &Trial, owner: &mut Agent) -> Step {
    let (mut record, began) = (cell.open(t, owner, 1).await?, t.now());
    record.settle(owner, "sent once").await?;
    for wait in cell.chosen(WAITS) {
        // An envelope that has expired may be sent anew (SEND-27).
        if cell.operation.rule == MAIL && t.now() + wait - began >= t.limit(Limit::MailboxTtlMs) {
            break;
        }
        match serves(t, Route::RelayPoll) {
            true => live_through(t, owner, wait).await?,
            false => t.advance(wait).await?,
        }
        let story = format!("sent again {} minutes later", (t.now() - began) / MINUTE);
        record.ignores(record.forms(0), owner, &story).await?;
    }
    Ok(())
}

pub async fn by_another(cell: Cell, t: &Trial, owner: &mut Agent) -> Step {
    let (mut record, own_rule) = (cell.open(t, owner, 1).await?, cell.operation.rule);
    let is_peers = cell.operation.author == Author::Peer;
    let other = match is_peers {
        true => t.peers::<2>()?[1].signer(t.hub()),
        false => t.newcomer().await?.signer(),
    };
    let mut borrowed = record.offer.changes[0].ways.clone();
    borrowed.retain(|way| way.signer_aid().is_some());
    let borrowed: Vec<_> = borrowed.into_iter().map(|it| it.signed_by(other.clone())).collect();
    // Any peer may be the first to bring a letter or a payment.
    if !is_peers {
        record.rule = OWNERSHIP;
        record.ignores(borrowed.clone(), owner, "first signed by another").await?;
    }
    record.rule = own_rule;
    record.settle(owner, "sent by its author").await?;
    record.rule = OWNERSHIP;
    record.ignores(borrowed, owner, "sent again, signed by another").await
}
