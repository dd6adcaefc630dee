//! Reviewing a task.

use hubcheck_wire::review::Review;

use super::super::disturbances::Disturbance::*;
use super::super::disturbances::RACERS;
use super::super::effects::Effects;
use super::super::feeds::{Feed, mark_at};
use super::super::{CREDENTIALS, Change, Offer, Order, REVIEW_FEED};
use super::{Author, Fate, Operation, operation};
use crate::checks::payments::steps::unique_text;
use crate::checks::prelude::*;
use crate::checks::reviews::steps::{RATING, reviewing, upload};

pub(super) fn operations() -> Vec<Operation> {
    vec![
        operation!(Reviews, "review", CREDENTIALS, reviews, false)
            .signed_by(Author::Owner)
            .with_fates(Fate::Stays, Fate::Stays)
            .piling_up()
            .needing(reviewing),
        operation!(Reviews, "review-of-one-task", CREDENTIALS, reviews, true)
            .contest()
            .needing(reviewing),
        operation!(Federation, "shared-review", REVIEW_FEED, reviews_by_many)
            .followed()
            .only(|it| matches!(it, RacesAReader | PastAPage | PastTheLargestPage | CrashInFlight))
            .needing(|check| reviewing(check).peers(1)),
    ]
}

async fn reviews(t: &Trial, owner: &Agent, order: Order, of_one_task: bool) -> Step<Offer> {
    let provider = t.newcomer().await?;
    let shared = owner.task_done_by(&provider.identity);
    let (mut changes, mut marks) = (Vec::new(), Vec::new());
    for _ in 0..order.count {
        let task =
            if of_one_task { shared.clone() } else { owner.task_done_by(&provider.identity) };
        let review = Review { comment: unique_text(t), ..task.review(RATING) };
        marks.push(vec![review.comment.clone().into()]);
        let ways = [upload(owner, task.upload(review))];
        changes.push(Change { variants: vec![owner.review(&task, 1)], ..Change::by(ways) });
    }
    let effects = Effects::InFeed(Feed::ReviewsOf(provider.aid().to_owned()), marks);
    let offer = Offer::of(changes, effects);
    Ok(if of_one_task { offer.with_places(1) } else { offer })
}

/// One signer's requests may be refused if they overlap, so a few reviewers take turns.
async fn reviews_by_many(t: &Trial, owner: &Agent, order: Order) -> Step<Offer> {
    owner.set_visibility("federated").await?;
    let reviewers = t.newcomers(RACERS).await?;
    let review = |reviewer: &Agent| {
        let task = reviewer.task_done_by(&owner.identity);
        let body = task.upload(task.review(RATING));
        (vec![mark_at(&body, "/review")], Change::by([upload(reviewer, body)]))
    };
    let (marks, changes) = reviewers.iter().cycle().take(order.count).map(review).unzip();
    Ok(Offer::of(changes, Effects::InFeed(Feed::SharedReviews, marks)))
}
