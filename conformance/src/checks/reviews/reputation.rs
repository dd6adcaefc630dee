//! `GET /agents/{aid}/reputation` on a hub without peers.

use hubcheck_wire::header;
use serde_json::Value;

use super::steps::*;
use crate::checks::directory::steps::{has_members, page_of};
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("reviews/reputation/is-public", is_public)
            .proves(&["REP-01.a", "REP-01.b"])
            .agents(1),
        Check::new("reviews/reputation/of-a-stranger-is-zero", stranger).proves(&["REP-02"]),
        reviewing(Check::new("reviews/reputation/counts-and-averages", figures))
            .proves(&["REP-03.a", "REP-03.b", "REP-04", "REP-02", "LIST-05"]),
    ]
}

fn is_blank(rule: &Judge, agent: &Agent, reputation: &Value) -> Step {
    has_members(rule, reputation, json!({"aid": agent.aid(), "peers": [], "concentration": 0}))?;
    has_members(rule, &reputation["local"], json!({"reviews": 0, "avg": 0, "reviewers": 0}))?;
    has_members(rule, &reputation["combined"], json!({"reviews": 0, "avg": 0}))
}

/// Every number in `json`, at any depth.
fn numbers_in(json: &Value) -> Vec<f64> {
    match json {
        Value::Array(items) => items.iter().flat_map(numbers_in).collect(),
        Value::Object(members) => members.values().flat_map(numbers_in).collect(),
        _ => json.as_f64().into_iter().collect(),
    }
}

async fn is_public(t: Trial) -> Step {
    let alice = t.agent().await?;
    let anonymous = reputation_of(&alice).without_header(header::WIRE);
    let reply = t.rule("REP-01.a").accepts(anonymous).await?;
    is_blank(&t.rule("REP-01.b"), &alice, reply.json())
}

async fn stranger(t: Trial) -> Step {
    let (nobody, rule) = (t.stranger(), t.rule("REP-02"));
    is_blank(&rule, &nobody, rule.accepts(reputation_of(&nobody)).await?.json())
}

async fn figures(t: Trial) -> Step {
    let (Reviewable { alice, bob, .. }, carol) = (Reviewable::set(&t).await?, t.newcomer().await?);
    rate(&alice, &bob, &[5, 4]).await?;
    rate(&carol, &bob, &[3]).await?;
    // The API page names the three figures, but not their members.
    let rule = t.rule("REP-03.a");
    let reply = rule.accepts(reputation_of(&bob)).await?;
    let numbers = numbers_in(reply.json());
    let has_all = [3.0, 4.0, 2.0].iter().all(|it| numbers.contains(it));
    rule.holds(has_all, "3 reviews by 2 reviewers, averaging 4", reply.json())?;
    let local = json!({"reviews": 3, "avg": 4, "reviewers": 2});
    has_members(&t.rule("REP-03.b").and("REP-02"), &reply["local"], local)?;
    let rule = t.rule("REP-04");
    rule.equal("a whole avg", &reply["local"]["avg"], 4)?;

    // 25 / 6 is 4.1666…, 29 / 7 is 4.1428… and 33 / 8 is 4.125.
    let steps: [(&[u64], _, _); 3] = [(&[5, 4, 4], 6, 4.17), (&[4], 7, 4.14), (&[4], 8, 4.13)];
    for (ratings, reviews, avg) in steps {
        rate(&alice, &bob, ratings).await?;
        let reply = t.call(reputation_of(&bob)).await?;
        for source in ["local", "combined"] {
            has_members(
                &rule.case(source),
                &reply[source],
                json!({"reviews": reviews, "avg": avg}),
            )?;
        }
        has_members(&rule, reply.json(), json!({"concentration": 1, "peers": []}))?;
    }
    let unrounded = json!({"review_count": 8, "avg_rating": 4.125});
    has_members(&t.rule("LIST-05"), &t.call(page_of(&bob)).await?["agent"], unrounded)
}
