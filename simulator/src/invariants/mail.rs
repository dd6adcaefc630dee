//! What must hold of mailboxes.

use std::collections::{BTreeMap, BTreeSet};

use hubcheck_wire::registry::{Reason, constant};
use hubcheck_wire::time::{HOUR, MINUTE};

use super::{Docket, Facts};
use crate::history::{Answer, Event, History, LetterId, Row, Status};
use crate::schedule::Lane;

/// An expired row may wait for the next sweep (BOX-08).
const SWEEP_LAG: u64 = 11 * MINUTE;
/// Safely within the 7 days for which a confirmation is kept (STAT-10).
const CONFIRMATION_LIFE: u64 = constant::CONFIRMATION_LIFETIME_MS - HOUR;

pub(super) fn is_intact(facts: &Facts, docket: &mut Docket) {
    for change in &facts.transitions {
        for (origin, row) in change.seen() {
            let addressee = row.letter.map(|letter| facts.history.letters[letter].to);
            docket.require(origin, addressee == Some(change.mailbox), || match addressee {
                Some(addressee) => format!("{} got a letter for {addressee}", change.mailbox),
                None => format!("{} got bytes that nobody sent", change.mailbox),
            });
        }
    }
}

pub(super) fn waits(facts: &Facts, docket: &mut Docket) {
    for change in &facts.transitions {
        let (mailbox, waited) = (change.mailbox, change.ever_waiting());
        for &(origin, letter, _) in
            change.during.sent.iter().filter(|(.., answer)| *answer == Answer::Accepted)
        {
            let arrived = change.rows().any(|row| row.letter == Some(letter));
            docket.require(origin, arrived, || {
                format!("a letter for {mailbox} was accepted and never arrived")
            });
        }
        for row in waited.values() {
            let acked = change.during.acked.iter().any(|(acked, _)| acked.id == row.id);
            let excused = acked || change.now >= change.expiry(row);
            docket.require(change.audit, change.still_waits(row) || excused, || {
                format!("a letter for {mailbox} vanished, neither acknowledged nor expired")
            });
        }
    }
}

pub(super) fn leaves(facts: &Facts, docket: &mut Docket) {
    for change in &facts.transitions {
        let mailbox = change.mailbox;
        for (row, _) in change.during.acked.iter().filter(|(_, answer)| *answer == Answer::Accepted)
        {
            docket.require(change.audit, !change.still_waits(row), || {
                format!("{mailbox} acknowledged a letter that still waits")
            });
        }
        for row in change.after {
            let due = change.expiry(row).saturating_add(SWEEP_LAG);
            docket.require(change.audit, change.now <= due, || {
                format!("an expired letter still waits for {mailbox}")
            });
        }
    }
}

pub(super) fn is_single(facts: &Facts, docket: &mut Docket) {
    for change in &facts.transitions {
        let mut seen = BTreeSet::new();
        for letter in change.after.iter().filter_map(|row| row.letter) {
            docket.require(change.audit, seen.insert(letter), || {
                format!("one letter waits twice for {}", change.mailbox)
            });
        }
    }
}

pub(super) fn keeps_limits(facts: &Facts, docket: &mut Docket) {
    for change in facts.transitions.iter().filter(|change| !change.after.is_empty()) {
        for (part, strangers, limit) in
            [("mailbox", false, change.room.whole), ("stranger lane", true, change.room.strangers)]
        {
            let held = load(facts.history, change.after, strangers);
            docket.require(change.audit, held.0 <= limit.0 && held.1 <= limit.1, || {
                format!(
                    "the {part} of {} holds {held:?} letters and bytes, over {limit:?}",
                    change.mailbox
                )
            });
        }
    }
}

pub(super) fn uses_room(facts: &Facts, docket: &mut Docket) {
    for change in &facts.transitions {
        let waited: Vec<_> = change.ever_waiting().into_values().collect();
        for &(sending, letter, answer) in &change.during.sent {
            let (letter, room) = (&facts.history.letters[letter], change.room);
            let stranger = letter.lane != Lane::Contact;
            let overflows = |held: (u64, u64), limit: (u64, u64)| {
                held.0 >= limit.0 || held.1 + letter.bytes > limit.1
            };
            let Answer::Refused(reason) = answer else {
                continue;
            };
            let justified = match reason {
                Reason::MailboxFull => overflows(load(facts.history, &waited, false), room.whole),
                Reason::StrangersBusy if letter.lane == Lane::FirstContact && !room.unthrottled => {
                    continue;
                }
                Reason::StrangersBusy => {
                    stranger && overflows(load(facts.history, &waited, true), room.strangers)
                }
                Reason::TooLargeForStranger => stranger && letter.bytes > room.strangers.1,
                _ => continue,
            };
            docket.require(sending.about(change.mailbox.hub), justified, || {
                format!("a letter for {} drew {reason} although it had room", change.mailbox)
            });
        }
    }
}

pub(super) fn honours_revocation(facts: &Facts, docket: &mut Docket) {
    let mut revoked = BTreeMap::new();
    for (origin, event) in facts.history.events() {
        if let Event::Revoked { capability, answer: Answer::Accepted, .. } = *event {
            revoked.entry(capability).or_insert(origin.step);
        }
    }
    for change in &facts.transitions {
        for &(sending, letter, answer) in &change.during.sent {
            let since = facts.history.letters[letter].capability.and_then(|id| revoked.get(&id));
            if since.is_some_and(|&since| since < change.audit.step) {
                let holds = |rows: &[Row]| rows.iter().any(|row| row.letter == Some(letter));
                let admitted =
                    answer == Answer::Accepted || holds(change.after) && !holds(change.before);
                docket.require(sending.about(change.mailbox.hub), !admitted, || {
                    format!("{} got a letter under a revoked capability", change.mailbox)
                });
            }
        }
    }
}

pub(super) fn confirms_truly(facts: &Facts, docket: &mut Docket) {
    for (origin, event) in facts.history.events() {
        if let Event::Asked { letter, status: Some(Status::Done { genuine }), .. } = *event {
            let to = facts.history.letters[letter].to;
            docket.require(origin, genuine, || {
                format!("a letter reads `done` with a confirmation that {to} did not make")
            });
        }
    }
}

pub(super) fn is_known(facts: &Facts, docket: &mut Docket) {
    // For each letter, until when its hub is sure to know it. An event that raced an
    // acknowledgement proves nothing, so a step's acknowledgements count before its questions.
    let mut known_until = BTreeMap::<LetterId, u64>::new();
    let (mut spent, mut closed) = (BTreeSet::new(), BTreeSet::new());
    let mut transitions = facts.transitions.iter().peekable();
    for (step, played) in facts.history.steps.iter().enumerate() {
        let changes: Vec<_> =
            std::iter::from_fn(|| transitions.next_if(|it| it.audit.step == step)).collect();
        let mut confirmed = BTreeMap::new();
        for change in &changes {
            for (row, answer) in &change.during.acked {
                let Some(letter) = row.letter else { continue };
                known_until.remove(&letter);
                if spent.insert(letter)
                    && *answer == Answer::Accepted
                    && change.now < change.expiry(row)
                {
                    confirmed.insert(letter, change.now.saturating_add(CONFIRMATION_LIFE));
                }
            }
        }
        for &(origin, ref event) in &played.events {
            match *event {
                Event::Asked { letter, status, now, .. } => {
                    let to = facts.history.letters[letter].to;
                    if status.is_some()
                        && !closed.contains(&to)
                        && known_until.get(&letter).is_some_and(|&until| now < until)
                    {
                        let told = || {
                            format!(
                                "a letter that {to} has waiting or has confirmed reads `unknown`"
                            )
                        };
                        docket.require(origin, status != Some(Status::Unknown), told);
                    }
                    // A confirmation that has been fetched is soon dropped (STAT-10).
                    if spent.contains(&letter) {
                        known_until.remove(&letter);
                        confirmed.remove(&letter);
                    }
                }
                Event::Left { account } => drop(closed.insert(account)),
                _ => {}
            }
        }
        known_until.extend(confirmed);
        for change in changes {
            let waiting =
                change.after.iter().filter_map(|row| Some((row.letter?, change.expiry(row))));
            known_until.extend(waiting.filter(|(letter, _)| !spent.contains(letter)));
        }
    }
}

/// The count and bytes of `rows`, or of those in the stranger lane.
fn load(history: &History, rows: &[Row], strangers_only: bool) -> (u64, u64) {
    let letters = rows.iter().filter_map(|row| history.letters.get(row.letter?));
    let counted = letters.filter(|letter| !strangers_only || letter.lane != Lane::Contact);
    counted.fold((0, 0), |(count, bytes), letter| (count + 1, bytes + letter.bytes))
}
