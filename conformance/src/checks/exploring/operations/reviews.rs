//! Reviewing a task.

use super::super::disturbances::Disturbance::{self, *};
use super::super::effects::Effects;
use super::super::{CREDENTIALS, Change, Fate, Offer, Operation};
use super::{CONTESTS, operation};
use crate::checks::prelude::*;
use crate::checks::reviews::steps::{RATING, reviewing};

const REVIEWED: &[Disturbance] = &[SentAgain, SentAgainAfterOthers, SentAgainLater, RacesItsCopies];

pub(super) fn operations() -> Vec<Operation> {
    vec![
        operation!(Reviews, "review", CREDENTIALS, REVIEWED, reviews, false)
            .with_fates(Fate::Stays, Fate::Stays)
            .needing(reviewing),
        operation!(Reviews, "review-of-one-task", CREDENTIALS, CONTESTS, reviews, true)
            .needing(reviewing),
    ]
}

async fn reviews(t: &Trial, owner: &Agent, count: usize, of_one_task: bool) -> Step<Offer> {
    let provider = t.newcomer().await?;
    let shared = owner.task_done_by(&provider.identity);
    let change = |index: usize| {
        let task =
            if of_one_task { shared.clone() } else { owner.task_done_by(&provider.identity) };
        let rating = if of_one_task { 1 + index as u64 % 5 } else { RATING };
        Change {
            variants: vec![owner.review(&task, 1)],
            ..Change::by([owner.review(&task, rating)])
        }
    };
    let offer = Offer::of((0..count).map(change).collect(), Effects::Acceptances);
    Ok(if of_one_task { offer.with_places(1) } else { offer })
}
