//! Counting the situations that a thorough run has to get into.

use std::collections::{BTreeMap, BTreeSet};

use hubcheck_wire::registry::Reason;

use crate::history::{Answer, Event, History, Settlement, Status};

/// Every path is listed, so that one never reached shows as 0.
pub(crate) fn count(history: &History) -> BTreeMap<String, u64> {
    let events = || history.events().map(|(_, event)| event);
    let seen =
        |picks: &dyn Fn(&Event) -> bool| events().filter(|event| picks(event)).count() as u64;
    let refused = |reason| {
        seen(&|it| matches!(it, Event::Sent { answer, .. } if *answer == Answer::Refused(reason)))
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
        ("lost settlement retried", recovered_settlements(history)),
        ("debt cleared", seen(&|it| matches!(it, Event::Cleared { confirmed: true, .. }))),
        (
            "review learned by a peer",
            seen(&|it| matches!(it, Event::Reputation { reviews: 1.., .. })),
        ),
    ];
    paths.into_iter().map(|(name, times)| (name.to_owned(), times)).collect()
}

/// Payments across hubs that went unanswered although they were charged, and settled on a retry.
fn recovered_settlements(history: &History) -> u64 {
    let (mut unanswered, mut recovered) = (BTreeSet::new(), 0);
    for (_, event) in history.events() {
        let Event::Presented { order, outcome, .. } = event else {
            continue;
        };
        let terms = &history.orders[*order];
        match outcome {
            Settlement::Unknown if terms.payee.is_some_and(|it| it.hub != terms.payer.hub) => {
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
    for (_, event) in history.events() {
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
