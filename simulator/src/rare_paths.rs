//! Counting the situations that a thorough run has to get into.

use std::collections::{BTreeMap, BTreeSet};

use hubcheck_wire::registry::Reason;

use crate::history::{Answer, Direction, Event, History, Settlement, Status};

/// Only what a judged hub took part in counts. Every path is listed,
/// so that one never reached shows as 0.
pub(crate) fn count(history: &History) -> BTreeMap<String, u64> {
    let seen = |picks: &dyn Fn(&Event) -> bool| {
        judged_events(history).filter(|event| picks(event)).count() as u64
    };
    let refused = |reason| {
        seen(&|it| matches!(it, Event::Sent { answer, .. } if *answer == Answer::Refused(reason)))
    };
    let offered = |due| {
        seen(
            &|it| matches!(it, Event::Offered { direction, answer: Answer::Refused(_), .. } if *direction == due),
        )
    };
    let paths = [
        ("mail forwarded", seen(&|it| matches!(it, Event::Sent { forwarded: true, .. }))),
        ("send unanswered", seen(&|it| matches!(it, Event::Sent { answer: Answer::Unknown, .. }))),
        ("retry answered duplicate", seen(&|it| matches!(it, Event::Sent { duplicate: true, .. }))),
        ("mailbox full", refused(Reason::MailboxFull)),
        ("stranger lane full", refused(Reason::StrangersBusy)),
        ("too large for a stranger", refused(Reason::TooLargeForStranger)),
        ("capability refused", refused(Reason::AccessInvalid)),
        ("mail expired", expiries(history)),
        (
            "confirmation read",
            seen(&|it| matches!(it, Event::Asked { status: Some(Status::Done { .. }), .. })),
        ),
        ("status unanswered", seen(&|it| matches!(it, Event::Asked { status: None, .. }))),
        ("bucket partial", seen(&|it| matches!(it, Event::LookedUp { partial: true, .. }))),
        ("agent moved", seen(&|it| matches!(it, Event::Left { .. }))),
        (
            "payment declined",
            seen(&|it| matches!(it, Event::Presented { outcome: Settlement::Declined, .. })),
        ),
        (
            "settled across hubs",
            seen(&|it| match *it {
                Event::Presented { order, outcome: Settlement::Settled { .. }, .. } => {
                    history.orders[order].crosses_hubs()
                }
                _ => false,
            }),
        ),
        ("rival update refused", offered(Direction::Forward)),
        ("outdated keys refused", offered(Direction::Backward)),
        (
            "registered again",
            seen(&|it| {
                matches!(
                    it,
                    Event::Offered { direction: Direction::Level, answer: Answer::Accepted, .. }
                )
            }),
        ),
        (
            "repeated request refused",
            seen(&|it| matches!(it, Event::Repeated { accepted: false, .. })),
        ),
        ("page with more", seen(&|it| matches!(it, Event::Paged { page, .. } if page.more))),
        ("hub restarted", seen(&|it| matches!(it, Event::Restarted { .. }))),
        ("lost settlement retried", recovered_settlements(history)),
        ("debt cleared", seen(&|it| matches!(it, Event::Cleared { confirmed: true, .. }))),
        (
            "review learned by a peer",
            seen(&|it| matches!(it, Event::Reputation { reviews: 1.., .. })),
        ),
    ];
    paths.into_iter().map(|(name, times)| (name.to_owned(), times)).collect()
}

fn judged_events(history: &History) -> impl Iterator<Item = &Event> {
    history.events().filter(|&(origin, _)| history.is_judged(origin)).map(|(_, event)| event)
}

/// Payments across hubs that went unanswered although they were charged, and settled on a retry.
fn recovered_settlements(history: &History) -> u64 {
    let (mut unanswered, mut recovered) = (BTreeSet::new(), 0);
    for event in judged_events(history) {
        let Event::Presented { order, outcome, .. } = event else {
            continue;
        };
        match outcome {
            Settlement::Unknown if history.orders[*order].crosses_hubs() => {
                unanswered.insert(order);
            }
            Settlement::Settled { repeat: true } => {
                recovered += u64::from(unanswered.remove(order))
            }
            _ => {}
        }
    }
    recovered
}

fn expiries(history: &History) -> u64 {
    let (mut latest, mut expired) = (BTreeMap::new(), 0);
    for event in judged_events(history) {
        if let Event::Audited { mailbox, rows, now, room } = event {
            let before = latest.insert(mailbox, &rows[..]).unwrap_or_default();
            expired += before
                .iter()
                .filter(|row| now.saturating_sub(row.accepted_at) > room.ttl_ms)
                .count() as u64;
        }
    }
    expired
}
