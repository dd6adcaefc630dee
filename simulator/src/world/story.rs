//! Keeping what a run did, to tell it if it goes wrong.

use std::collections::BTreeMap;

use hubcheck_client::Reply;
use hubcheck_reports::{Call, Scene};
use hubcheck_targets::transcript;

use crate::history::Origin;
use crate::network::{Leg, hub_name, outcome};

/// The scenes of a run, one for each step of its history.
#[derive(Default)]
pub(crate) struct Story {
    scenes: Vec<Draft>,
    /// The answer behind each event, by the event's step and number.
    replies: BTreeMap<(usize, usize), Reply>,
}

struct Draft {
    text: String,
    /// False for the set-up and the calm phase.
    is_scheduled: bool,
    legs: Vec<Leg>,
}

impl Story {
    pub(super) fn open_scene(&mut self, text: String, is_scheduled: bool) {
        self.scenes.push(Draft { text, is_scheduled, legs: Vec::new() });
    }

    pub(super) fn add_legs(&mut self, legs: Vec<Leg>) {
        if let Some(scene) = self.scenes.last_mut() {
            scene.legs.extend(legs);
        }
    }

    pub(super) fn keep(&mut self, origin: Origin, reply: &Reply) {
        self.replies.insert((origin.step, origin.number), reply.clone());
    }

    /// The scenes that lead to the event at `end`. The call behind that has its exchange.
    pub fn up_to(&self, end: Origin) -> Vec<Scene> {
        let culprit = self.replies.get(&(end.step, end.number));
        let scene = |(step, draft): (usize, &Draft)| {
            let is_last = step == end.step;
            let mut calls: Vec<_> = draft.legs.iter().map(|leg| leg.call.clone()).collect();
            if let Some(reply) = culprit.filter(|_| is_last) {
                let place = draft.legs.iter().rposition(|leg| leg.drew(reply));
                let call = match place {
                    Some(place) => &mut calls[place],
                    None => calls.push_mut(audit_call(end, reply)),
                };
                call.exchange = Some(transcript::answered(reply));
            }
            let matters = is_last || draft.is_scheduled || step > 0 && !calls.is_empty();
            matters.then(|| Scene { text: draft.text.clone(), calls })
        };
        self.scenes.iter().enumerate().take(end.step + 1).filter_map(scene).collect()
    }
}

/// An audit goes past the fault layer, which keeps the other calls.
fn audit_call(origin: Origin, reply: &Reply) -> Call {
    Call {
        from: "auditor".to_owned(),
        to: hub_name(origin.hubs[0]),
        request: reply.request().summary(),
        answer: outcome(reply),
        exchange: None,
    }
}
