//! What hubs must come to agree on.

use std::collections::BTreeMap;

use super::{Docket, Facts};
use crate::history::{Answer, Event};

pub(super) fn buckets_are_honest(facts: &Facts, docket: &mut Docket) {
    for (origin, event) in facts.history.events() {
        if let Event::LookedUp { subject, asked, found, partial } = *event {
            docket.require(origin, found || partial && asked != subject.hub, || {
                format!(
                    "a bucket of hub {asked} lacks {subject}, and no peer's silence explains it"
                )
            });
        }
    }
}

pub(super) fn mail_flows(facts: &Facts, docket: &mut Docket) {
    for (origin, event) in facts.history.events() {
        if let Event::Greeted { from, to, delivered } = *event {
            docket.require(origin, delivered, || {
                format!("{from} cannot reach {to} on a healthy network")
            });
        }
    }
}

pub(super) fn cards_converge(facts: &Facts, docket: &mut Docket) {
    for (origin, event) in facts.history.events() {
        if let Event::Card { subject, hub, served, published, .. } = *event {
            docket.require(origin, served == Some(published), || {
                let served = served.map_or("no card".to_owned(), |seq| format!("card {seq}"));
                format!(
                    "hub {hub} serves {served} of agent {subject}, whose latest is card {published}"
                )
            });
        }
    }
}

pub(super) fn reviews_converge(facts: &Facts, docket: &mut Docket) {
    // For each subject and hub of upload: how many reviews must have spread, and how many may have.
    let mut uploads = BTreeMap::<_, (u64, u64)>::new();
    for (origin, event) in facts.history.events() {
        match *event {
            Event::Reviewed { subject, hub, answer, expected_abroad } => {
                let (least, most) = uploads.entry((subject, hub)).or_default();
                *least += u64::from(answer == Answer::Accepted && expected_abroad);
                *most += u64::from(!matches!(answer, Answer::Refused(_)));
            }
            Event::Reputation { subject, source, hub, reviews } => {
                let (least, most) = uploads.get(&(subject, source)).copied().unwrap_or_default();
                docket.require(origin, (least..=most).contains(&reviews), || {
                    let of = format!("agent {subject} from hub {source}");
                    format!("hub {hub} counts {reviews} reviews of {of}, not {least} to {most}")
                });
            }
            _ => {}
        }
    }
}
