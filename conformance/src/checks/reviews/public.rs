//! What the listings show of reviews.

use hubcheck_client::Task;
use hubcheck_wire::review::Review;
use hubcheck_wire::signed::Statement;
use hubcheck_wire::time::{DAY, MINUTE, SECOND};
use serde_json::Value;

use super::steps::*;
use crate::checks::directory::steps::*;
use crate::checks::marker::{Marker, shows_none};
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        Check::new("reviews/listing/hides-reviewer-and-time", discretion)
            .proves(&["REV-15.a", "REP-05.a"]),
        Check::new("reviews/listing/has-the-latest-first", order).proves(&["REV-16"]),
        Check::new("reviews/listing/outlives-both-agents", departed).proves(&[
            "REV-15.b",
            "LIST-12",
            "LEAVE-04.e",
            "REP-02",
        ]),
        Check::new("reviews/listing/ranks-and-counts", ranking)
            .proves(&["LIST-06", "LIST-20", "META-04.b", "REP-05.b", "META-02.b"])
            .frozen_clock(),
    ];
    checks.map(reviewing).into()
}

/// Whether any value in `json` is a time within a minute of `now` that is not a midnight.
fn tells_the_time(json: &Value, now: u64) -> bool {
    let is_now = |time: u64| time.abs_diff(now) <= MINUTE && !time.is_multiple_of(DAY);
    match json {
        Value::Array(items) => items.iter().any(|it| tells_the_time(it, now)),
        Value::Object(members) => members.values().any(|it| tells_the_time(it, now)),
        _ => time_in(json).is_some_and(|it| is_now(it) || is_now(it.saturating_mul(SECOND))),
    }
}

async fn discretion(t: Trial) -> Step {
    let (reviewable, word) = (Reviewable::set(&t).await?, unique_word(&t));
    let Reviewable { alice, bob, .. } = &reviewable;
    bob.publish_card(card_about(&t, bob, &word)).await?;
    let stored = t.call(reviewable.valid()).await?;

    // With the salt, anyone could try each AID against the receipt.
    let her =
        [Marker::new("the reviewer", alice.aid()), Marker::new("rsalt", reviewable.task.salt)];
    let rule = t.rule("REV-15.a");
    // Peers get the attestation.
    let attestation = stored.binary("/attestation").unwrap_or_default();
    let names_her = String::from_utf8_lossy(&attestation).contains(alice.aid());
    rule.holds(!names_her, "no reviewer in the attestation", "the reviewer's AID")?;
    for request in [
        page_of(bob),
        reputation_of(bob),
        agents(format!("cap={word}")),
        a2a_agents(format!("skill={word}")),
        Request::about(Route::A2aCard, bob.aid()),
        Request::to(Route::Stats),
    ] {
        let (rule, reply) = (rule.case(request.summary()), t.call(request).await?);
        shows_none(&rule, &reply, &her)?;
        let reviews = &reply["reviews"];
        rule.detail().holds(
            !tells_the_time(reviews, t.now()),
            "no time finer than a day",
            reviews,
        )?;
    }
    let him = [Marker::new("whom the agent has reviewed", bob.aid())];
    for request in [page_of(alice), reputation_of(alice)] {
        shows_none(&rule, &t.send(request).await?, &him)?;
    }
    // A hub may show every agent as a node; only a link would tell who reviewed whom.
    let graph = t.call(Request::to(Route::Graph)).await?;
    let lists = graph.json().as_object().into_iter().flat_map(|it| it.values());
    let mut items = lists.filter_map(Value::as_array).flatten().map(Value::to_string);
    let link = items.find(|item| item.contains(alice.aid()) && item.contains(bob.aid()));
    t.rule("REP-05.a").equal("a link between the two", link, ())
}

async fn order(t: Trial) -> Step {
    let (Reviewable { alice, bob, .. }, today) = (Reviewable::set(&t).await?, today(&t));
    let mut shown = Vec::new();
    for (days_ago, rating, comment) in
        [(1, 2, "<i>é</i> \"&\"\n"), (0, 5, ""), (2, 3, "b"), (1, 1, "c")]
    {
        let task = Task::new(&bob.identity, alice.aid(), today - 3, t.entropy());
        let created_day = today - days_ago;
        let review = Review { comment: comment.to_owned(), created_day, ..task.review(rating) };
        t.call(upload(&alice, task.upload(review))).await?;
        shown.push(json!({
            "subject_aid": bob.aid(), "rating": rating, "receipt_cid": task.receipt.body.id(),
            "comment": Some(comment).filter(|it| !it.is_empty()),
            "completed_day": today - 3, "created_day": created_day,
        }));
    }
    shown.sort_by_key(|review| review["created_day"].as_u64());

    let (rule, page) = (t.rule("REV-16"), t.call(page_of(&bob)).await?);
    let reviews = rule.completes(page.list("/reviews"))?;
    rule.equal("the number of reviews", reviews.len(), shown.len())?;
    for (review, expected) in reviews.iter().zip(shown.into_iter().rev()) {
        has_members(&rule, review, expected)?;
    }
    rule.equal("the reviewer's reviews", &t.call(page_of(&alice)).await?["reviews"], json!([]))
}

async fn departed(t: Trial) -> Step {
    let Reviewable { alice, mut bob, .. } = Reviewable::set(&t).await?;
    rate(&alice, &bob, &[5, 2]).await?;
    let (page, reputation) = (t.call(page_of(&bob)).await?, t.call(reputation_of(&bob)).await?);
    // Leaving must not rid an agent of what others have written about it.
    let (kept, reviews) = (t.rule("REV-15.b").and("LEAVE-04.e"), standing(&t, &bob).await?);
    t.call(bob.registration(json!({}))).await?;
    kept.case("registered again").equal("the reviews", standing(&t, &bob).await?, &reviews)?;
    bob.leave().await?;
    bob.join().await?;
    kept.case("left and returned").equal("the reviews", standing(&t, &bob).await?, &reviews)?;
    t.call(bob.registration(json!({"name": "Bob", "caps": ["echo"], "summary": "s"}))).await?;
    alice.leave().await?;
    bob.leave().await?;

    let (rule, kept) = (t.rule("LIST-12").detail(), kept.detail());
    let after = rule.accepts(page_of(&bob)).await?;
    kept.equal("reviews", &registered(&after)["reviews"], &registered(&page)["reviews"])?;
    let expected = json!({
        "aid": bob.aid(), "departed": true, "registered": false, "listed": false, "name": "",
        "registered_at": "", "avg_rating": 3.5, "review_count": 2, "summary": null, "keys": null,
    });
    has_members(&rule, &after["agent"], expected)?;
    rule.equal("caps", &after["agent"]["caps"], ())?;
    rule.case("a reviewer").answers(page_of(&alice), &[MISSING]).await?;
    let figures = t.call(reputation_of(&bob)).await?;
    t.rule("REP-02").equal("the reputation", registered(&figures), registered(&reputation))?;

    bob.join().await?;
    let returned = t.call(page_of(&bob)).await?;
    kept.case("back again").equal(
        "reviews",
        &registered(&returned)["reviews"],
        &registered(&page)["reviews"],
    )?;
    has_members(&rule, &returned["agent"], json!({"departed": null, "registered": true}))
}

async fn ranking(t: Trial) -> Step {
    let (critic, stats) = (t.newcomer().await?, Request::to(Route::Stats));
    let counts = t.rule("META-02.b");
    let nothing = json!({"agents": 0, "tasks_completed": 0, "reviews": 0, "avg_rating": 0});
    has_members(&counts, t.call(stats.clone()).await?.json(), nothing)?;

    // In the order of registration, each with its place in the listing.
    let cast: [(usize, &[u64]); 6] =
        [(4, &[]), (3, &[1, 2]), (2, &[4]), (5, &[]), (1, &[3, 5]), (0, &[5])];
    let mut ranked = Vec::new();
    for (place, ratings) in cast {
        t.advance(SECOND).await?;
        let agent = t.newcomer().await?;
        agent.publish_card(agent.card(1)).await?;
        rate(&critic, &agent, ratings).await?;
        ranked.push((place, agent, ratings));
    }
    ranked.sort_by_key(|(place, ..)| *place);
    let mut unlisted = [t.newcomer().await?, t.newcomer().await?];
    unlisted.sort_by(|one, other| one.aid().cmp(other.aid()));
    for agent in unlisted.iter().rev() {
        rate(&critic, agent, &[5]).await?;
    }

    let (rule, a2a) = (t.rule("LIST-06"), t.rule("LIST-20"));
    let listed: Vec<_> = ranked.iter().map(|(_, agent, _)| agent).collect();
    lists(&rule, agents("cap=echo"), &listed).await?;
    lists(&rule, Request::to(Route::Agents), &listed).await?;
    let mut nodes = Vec::new();
    for (_, agent, ratings) in &ranked {
        let count = ratings.len();
        let mean = ratings.iter().sum::<u64>() as f64 / count.max(1) as f64;
        let entry = entry_in(&rule, Request::to(Route::Agents), agent).await?;
        has_members(&rule, &entry, json!({"avg_rating": mean, "review_count": count}))?;
        let entry = entry_in(&a2a, Request::to(Route::A2aAgents), agent).await?;
        has_members(&a2a, &entry, json!({"avgRating": mean, "reviewCount": count}))?;
        nodes
            .push(json!({"aid": agent.aid(), "name": agent.card(1)["name"], "reviewCount": count}));
    }
    nodes.extend(unlisted.iter().map(|it| json!({"aid": it.aid(), "reviewCount": 1})));

    let (rule, graph) = (t.rule("META-04.b"), t.call(Request::to(Route::Graph)).await?);
    let drawn = rule.completes(graph.list("/nodes"))?;
    rule.equal("the nodes", aids(drawn), aids(&nodes))?;
    for (node, expected) in drawn.iter().zip(nodes) {
        has_members(&t.rule("REP-05.b"), node, expected)?;
    }
    let totals = json!({
        "agents": 6, "federated_agents": 0, "tasks_completed": 8, "reviews": 8, "avg_rating": 3.75,
    });
    has_members(&counts, t.call(stats).await?.json(), totals)
}
