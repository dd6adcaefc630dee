//! What the listings say of when an agent was last there.

use hubcheck_wire::time::{DAY, HOUR, MINUTE, SECOND};
use serde_json::Value;

use super::steps::*;
use crate::checks::prelude::*;

const BROWSABLE_FOR: u64 = 30 * DAY;
const NOON: u64 = 12 * HOUR;
const HALF_PAST_NOON: u64 = NOON + 30 * MINUTE;

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        Check::new("directory/listing/times-are-coarse", times).proves(&[
            "LIST-02.b",
            "LIST-03.b",
            "LIST-20",
            "REG-33",
            "META-03.b",
        ]),
        Check::new("directory/listing/drops-agents-after-30-days", browsable).proves(&[
            "LIST-01",
            "LIST-11",
            "META-02.b",
        ]),
        Check::new("directory/listing/has-the-eldest-first", seniority).proves(&["LIST-06"]),
        Check::new("directory/info/stats-follow-the-listing", counted)
            .proves(&["META-02.b", "META-03.b"]),
    ];
    checks.map(|check| check.frozen_clock().newcomers()).into()
}

async fn newcomer_with_card(t: &Trial) -> Step<Agent> {
    let agent = t.newcomer().await?;
    agent.publish_card(agent.card(1)).await?;
    Ok(agent)
}

/// The agent's entries in `/agents` and `/a2a/v1/agents` have these members.
async fn is_shown(rule: Judge, agent: &Agent, plain: Value, a2a: Value) -> Step {
    for (route, expected) in [(Route::Agents, plain), (Route::A2aAgents, a2a)] {
        has_members(&rule, &entry_in(&rule, Request::to(route), agent).await?, expected)?;
    }
    Ok(())
}

async fn are_online(t: &Trial, count: u64) -> Step {
    let stats = t.call(Request::to(Route::Stats)).await?;
    t.rule("META-03.b").equal("online_nodes", &stats["online_nodes"], count)
}

async fn times(t: Trial) -> Step {
    let day = cut_to(DAY, advance_to_tomorrow(&t, HALF_PAST_NOON).await?);
    let (alice, joined) = (newcomer_with_card(&t).await?, cut_to(HOUR, t.now()));
    let (seen, quiet) = (t.rule("LIST-02.b"), t.rule("LIST-03.b"));
    t.advance(2 * HOUR).await?;
    let unseen = json!({"registered_at": day, "last_seen": null});
    is_shown(seen.case("no poll"), &alice, unseen.clone(), json!({"lastSeen": null})).await?;
    let (is_lively, is_not_quiet) = (json!({"quiet": null}), json!({"quiet": false}));
    is_shown(quiet.case("no poll"), &alice, is_lively.clone(), is_not_quiet.clone()).await?;
    let verified = json!({
        "cardVerification": "ok", "verifiedAt": joined, "reviewCount": 0, "avgRating": 0,
    });
    is_shown(t.rule("LIST-20"), &alice, json!({}), verified).await?;

    t.advance(DAY).await?;
    t.call(alice.registration(json!({}))).await?;
    let hour = cut_to(HOUR, t.now());
    is_shown(t.rule("REG-33").detail(), &alice, unseen, json!({})).await?;
    let renewed = json!({"verifiedAt": hour});
    is_shown(t.rule("LIST-20").case("registered again"), &alice, json!({}), renewed).await?;
    are_online(&t, 0).await?;

    alice.mail().await?;
    t.advance(HOUR - SECOND).await?;
    are_online(&t, 1).await?;
    t.advance(SECOND).await?;
    is_shown(seen, &alice, json!({"last_seen": hour}), json!({"lastSeen": hour})).await?;
    is_shown(quiet.case("an hour after a poll"), &alice, is_lively, is_not_quiet).await?;
    t.advance(SECOND).await?;
    let is_quiet = json!({"quiet": true});
    is_shown(quiet.case("a second later"), &alice, is_quiet.clone(), is_quiet).await?;
    are_online(&t, 0).await
}

async fn browsable(t: Trial) -> Step {
    let due = advance_to_tomorrow(&t, HALF_PAST_NOON).await? + BROWSABLE_FOR;
    let (idle, poller) = (newcomer_with_card(&t).await?, newcomer_with_card(&t).await?);
    poller.mail().await?;

    let rule = t.rule("LIST-01");
    // Whether the idle agent and the poller are in `/agents`, and then in `/a2a/v1/agents`.
    for (case, time, expected) in [
        ("30 days from the day", due, [true, true, true, true]),
        ("a second later", due + SECOND, [false, true, true, true]),
        ("30 days from the hour", due + NOON, [false, true, true, true]),
        ("a second later", due + NOON + SECOND, [false, false, true, false]),
        ("30 days exactly", due + HALF_PAST_NOON, [false, false, true, false]),
        ("a second later", due + HALF_PAST_NOON + SECOND, [false; 4]),
    ] {
        t.advance_to(time).await?;
        let mut present = Vec::new();
        for route in [Route::Agents, Route::A2aAgents] {
            let listing = t.call(Request::to(route)).await?;
            let listed = aids(listing.list("/agents")?);
            present.extend([&idle, &poller].map(|it| listed.contains(&&json!(it.aid()))));
        }
        rule.case(case).equal("an idle agent and a poller in each listing", present, expected)?;
    }
    t.rule("LIST-11").accepts(page_of(&idle)).await?;

    idle.mail().await?;
    for route in [Route::Agents, Route::A2aAgents] {
        lists(&rule.case("after a poll"), Request::to(route), &[&idle]).await?;
    }
    let stats = t.call(Request::to(Route::Stats)).await?;
    t.rule("META-02.b").equal("agents", &stats["agents"], 1)
}

async fn seniority(t: Trial) -> Step {
    let mut cast = [t.applicant().await?, t.applicant().await?, t.applicant().await?];
    // Neither order of the AIDs is then that of registration.
    cast.sort_by(|one, other| one.aid().cmp(other.aid()));
    cast.rotate_left(1);
    let shown = json!({"caps": ["echo"]});
    for agent in &mut cast {
        t.advance(SECOND).await?;
        agent.join().await?;
    }
    for agent in cast.iter().rev() {
        t.advance(SECOND).await?;
        t.call(agent.registration(shown.clone())).await?;
    }
    lists(&t.rule("LIST-06"), Request::to(Route::Agents), &cast.each_ref()).await.map(drop)
}

async fn counted(t: Trial) -> Step {
    let are_listed = async |case: &str, count: u64| {
        let stats = t.call(Request::to(Route::Stats)).await?;
        t.rule("META-02.b").case(case).on(&stats).equal("agents", &stats["agents"], count)
    };
    let (mut alice, bob) = (t.newcomer().await?, newcomer_with_card(&t).await?);
    t.call(alice.registration(json!({"caps": ["echo"]}))).await?;
    are_listed("two with a cap", 2).await?;
    t.call(alice.registration(json!({"name": "Alice"}))).await?;
    are_listed("one has dropped its cap", 1).await?;
    t.call(alice.signed(Route::Profile).json(json!({"summary": "s"}))).await?;
    are_listed("it has a summary", 2).await?;
    alice.identity.rotate(Some(t.hub().aid()), t.now());
    t.call(alice.push()).await?;
    are_listed("a rotation has voided its key set", 1).await?;
    alice.renew_keys().await?;
    are_listed("it has new keys", 2).await?;

    for agent in [&alice, &bob, &alice] {
        agent.mail().await?;
    }
    are_online(&t, 2).await?;
    alice.leave().await?;
    are_listed("it has left", 1).await?;
    are_online(&t, 1).await
}
