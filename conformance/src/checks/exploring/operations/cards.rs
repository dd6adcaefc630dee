//! Publishing cards, and the lists in which they show.

use super::super::disturbances::Disturbance::{self, *};
use super::super::effects::{Effects, look_up};
use super::super::feeds::{Feed, SIGNATURE, mark_at};
use super::super::{CARD_FEEDS, Change, HISTORY, Offer, Order};
use super::{Author, Fate, Operation, operation};
use crate::checks::directory::steps::{card_about, offer, unique_word};
use crate::checks::prelude::*;

pub(super) fn operations() -> Vec<Operation> {
    // The row of one agent's cards has the other disturbances.
    let of_a_list = |it: Disturbance| {
        matches!(it, RacesAReader | PastAPage | PastTheLargestPage | CrashInFlight)
    };
    vec![
        operation!(Directory, "card", HISTORY, cards, true)
            .signed_by(Author::Owner)
            .with_fates(Fate::Ends, Fate::Open)
            .numbered_up_to(i64::MAX as u64)
            // A card comes in a registration, which rightly brings a departed agent back.
            .only(|it| it != RacesADeparture),
        operation!(Directory, "card-with-one-seq", HISTORY, cards, false).contest(),
        operation!(Directory, "listed-card", CARD_FEEDS, cards_of_many, false)
            .piling_up()
            .only(of_a_list),
        operation!(Federation, "shared-card", CARD_FEEDS, cards_of_many, true)
            .followed()
            .only(of_a_list)
            .needing(|check| check.peers(1)),
    ]
}

async fn cards(t: &Trial, owner: &Agent, order: Order, rise: bool) -> Step<Offer> {
    let held = look_up(t, Route::A2aCard, owner.aid()).await?;
    let first = order.number.unwrap_or(if held.is_ok() { 100 } else { 1 });
    let card = |index: usize| {
        let mut card = owner.card(first + if rise { index as u64 } else { 0 });
        card["description"] = json!(format!("Card {index}"));
        owner.signed_card(card)
    };
    let cards: Vec<_> = (0..order.count).map(card).collect();
    let changes = cards.iter().map(|it| Change::by([owner.registration(json!({"a2a_card": it}))]));
    let offer = Offer::of(changes.collect(), Effects::Cards(cards));
    Ok(if rise { Offer { fewest: 1, ..offer } } else { offer.with_places(1) })
}

/// Each change is the first card of another agent.
async fn cards_of_many(t: &Trial, _: &Agent, order: Order, federate: bool) -> Step<Offer> {
    let (word, mut changes, mut marks) = (unique_word(t), Vec::new(), Vec::new());
    for agent in t.newcomers(order.count).await? {
        if federate {
            agent.set_visibility("federated").await?;
        }
        let card = agent.signed_card(card_about(t, &agent, &word));
        changes.push(Change::by([offer(&agent, &card)]));
        marks.push(vec![mark_at(&json!({"card": card}), SIGNATURE)]);
    }
    let feed = if federate { Feed::SharedCards } else { Feed::CardsTagged(word) };
    Ok(Offer::of(changes, Effects::InFeed(feed, marks)))
}
