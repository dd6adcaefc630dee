//! What must hold of key histories, key sets and signed requests.

use std::collections::BTreeSet;

use hubcheck_wire::registry::Reason;

use super::{Docket, Facts};
use crate::history::{Account, Answer, Direction, Event, Origin, Record, Version};

/// What one step did to one record of an agent.
struct Contest {
    audit: Origin,
    account: Account,
    record: Record,
    before: Version,
    now: Option<Version>,
    /// The step's offers of a successor.
    rivals: Vec<(Origin, Version, Answer)>,
}

pub(super) fn one_rival_wins(facts: &Facts, docket: &mut Docket) {
    for step in &facts.history.steps {
        for Contest { audit, account, record, before, now, rivals } in contests(&step.events) {
            let mut winner = None;
            for &(origin, version, _) in rivals.iter().filter(|it| it.2 == Answer::Accepted) {
                docket.require(origin, *winner.get_or_insert(version) == version, || {
                    format!("two rival updates of the {record} of {account} were both accepted")
                });
            }
            let unanswered = rivals.iter().filter(|it| it.2 == Answer::Unknown).map(|it| it.1);
            let possible: Vec<_> =
                winner.map_or_else(|| unanswered.chain([before]).collect(), |it| vec![it]);
            if !rivals.is_empty() {
                docket.require(audit, now.is_some_and(|it| possible.contains(&it)), || {
                    format!("the {record} served for {account} is not the one that was accepted")
                });
            }
        }
        let changed = changed(&step.events, |_| true);
        for &(origin, ref event) in &step.events {
            if let Event::Offered { account, record, direction, answer, .. } = *event
                && direction != Direction::Backward
                && let Answer::Refused(reason) = answer
                && matches!(reason, Reason::KelFork | Reason::KelRollback | Reason::KeysRollback)
                && let Some(&(_, has_changed)) = changed.iter().rfind(|it| it.0 == account)
            {
                docket.require(origin, has_changed, || {
                    format!("a valid {record} of {account} drew {reason}, and no rival has won")
                });
            }
        }
    }
}

pub(super) fn never_go_back(facts: &Facts, docket: &mut Docket) {
    for step in &facts.history.steps {
        for &(origin, ref event) in &step.events {
            if let Event::Offered { account, record, direction, answer, .. } = *event
                && direction == Direction::Backward
                && answer != Answer::Unknown
            {
                docket.require(origin, answer != Answer::Accepted, || {
                    format!("an outdated {record} of {account} was accepted")
                });
            }
        }
        for Contest { audit, account, record, before, now, rivals } in contests(&step.events) {
            if rivals.is_empty() {
                docket.require(audit, now == Some(before), || {
                    format!("the latest {record} of {account} is no longer served")
                });
            }
        }
    }
}

pub(super) fn sign_once(facts: &Facts, docket: &mut Docket) {
    for (origin, event) in facts.history.events() {
        if let Event::Repeated { account, accepted } = *event {
            docket.require(origin, !accepted, || {
                format!("a signed request of {account} was accepted a second time")
            });
        }
    }
}

/// A key set goes with the history that it was signed under (PUSH-12), and is then left out.
fn contests(events: &[(Origin, Event)]) -> Vec<Contest> {
    let rotated = changed(events, |record| record == Record::History);
    let contest = |&(audit, ref event): &(Origin, Event)| {
        let Event::Held { account, record, before, now } = *event else {
            return None;
        };
        let rival = |&(origin, ref event): &(Origin, Event)| match *event {
            Event::Offered { account: of, record: kind, version, direction, answer } => {
                let is_rival = (of, kind, direction) == (account, record, Direction::Forward);
                is_rival.then_some((origin, version, answer))
            }
            _ => None,
        };
        let rivals = events.iter().filter_map(rival).collect();
        (record == Record::History || !rotated.contains(&(account, true))).then_some(Contest {
            audit,
            account,
            record,
            before,
            now,
            rivals,
        })
    };
    events.iter().filter_map(contest).collect()
}

/// For each record that was read and that `picks` picks: its account, and whether it has changed.
fn changed(
    events: &[(Origin, Event)],
    picks: impl Fn(Record) -> bool,
) -> BTreeSet<(Account, bool)> {
    let reading = |(_, event): &(Origin, Event)| match *event {
        Event::Held { account, record, before, now } if picks(record) => {
            Some((account, now != Some(before)))
        }
        _ => None,
    };
    events.iter().filter_map(reading).collect()
}
