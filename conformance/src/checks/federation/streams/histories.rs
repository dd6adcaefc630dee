//! Pulled entries, weighed against what the hub holds and against their optional members.

use hubcheck_wire::b64;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::notice::Notice;

use super::feed::{PATIENCE, ROUND, card_entry, card_of, cursor_of, learn, review_entry, serve};
use crate::checks::federation::steps::*;
use crate::checks::prelude::*;

const ELSEWHERE: &str = "https://home.example";

pub(super) fn checks() -> Vec<Check> {
    let id = |name| format!("federation/streams/{name}");
    let checks = [
        Check::new(id("cards-only-move-forward"), successors).proves(&["FSYNC-10.b"]),
        Check::new(id("only-a-valid-notice-is-kept"), notices).proves(&["FSYNC-10.b"]),
        Check::new(id("home-has-fallbacks"), homes).proves(&["FSYNC-12"]),
        Check::new(id("reviews-need-the-held-history"), providers)
            .proves(&["FSYNC-14", "FSYNC-08"]),
        Check::new(id("reviews-wait-for-the-peers-key"), waits).proves(&["FSYNC-14"]),
    ];
    checks.map(|check| check.peers(1).frozen_clock()).into()
}

fn rotated(t: &Trial, identity: &Identity, witness: Option<&str>, later: u64) -> Identity {
    let mut longer = identity.clone();
    longer.rotate(witness, t.now() + later);
    longer
}

/// Has the hub read `entries`, which a last card of another agent proves.
async fn offer(t: &Trial, entries: Vec<Value>) -> Step {
    learn(t, entries, &t.agent_at(t.peer()?)).await
}

async fn successors(t: Trial) -> Step {
    let peer = t.peer()?;
    // Each case has a card 2 and then another, as (rotation, seq): rotations 1 and 2 are rivals.
    let cases = [
        ("a higher seq", 0, (0, 3), true),
        ("a lower seq", 0, (0, 1), false),
        ("a longer history", 0, (1, 3), true),
        ("a shorter history", 1, (0, 3), false),
        ("a forked history", 1, (2, 3), false),
    ];
    let (mut entries, mut expected) = (Vec::new(), Vec::new());
    for (name, held, offered, replaces) in cases {
        let mut agent = t.agent_at(peer);
        let inception = agent.identity.clone();
        let [held, offered] = [(held, 2), offered].map(|(rotation, seq)| {
            agent.identity = match rotation {
                0 => inception.clone(),
                later => rotated(&t, &inception, Some(peer.aid()), later),
            };
            card_entry(&agent, seq)
        });
        expected.push((
            name,
            card_of(&agent),
            if replaces { &offered } else { &held }["card"].clone(),
        ));
        entries.extend([held, offered]);
    }
    offer(&t, entries).await?;
    for (name, request, card) in expected {
        let rule = t.rule("FSYNC-10.b").case(name);
        rule.equal("the card", rule.accepts(request).await?.json(), card)?;
    }
    Ok(())
}

/// The agent's `member` in `GET /agents`.
fn listed<'a>(listing: &'a Reply, agent: &Agent, member: &str) -> Option<&'a Value> {
    let mut entries = listing["agents"].as_array()?.iter();
    Some(&entries.find(|entry| entry["aid"] == agent.aid())?[member])
}

async fn notices(t: Trial) -> Step {
    const MEMBER: &str = "key_state_notice";
    let peer = t.peer()?;
    let agents = [(); 2].map(|()| t.agent_at(peer));
    let [subject, other] = &agents;
    let notice = Notice::issue(&peer.identity(), &subject.identity.kel(), t.now());
    let notice = b64::encode(notice.encode());
    offer(&t, agents.iter().map(|it| with_member(card_entry(it, 1), MEMBER, &*notice)).collect())
        .await?;
    let (rule, listing) = (t.rule("FSYNC-10.b"), t.call(Request::to(Route::Agents)).await?);
    rule.equal("a valid notice", listed(&listing, subject, MEMBER), &notice)?;
    let lacks_notice = listed(&listing, other, MEMBER).map(Value::is_null);
    rule.equal("listed without another agent's notice", lacks_notice, true)
}

async fn homes(t: Trial) -> Step {
    let peer = t.peer()?;
    let cases = [
        ("a relay interface", true, ELSEWHERE, peer.url()),
        ("the entry's home", false, ELSEWHERE, ELSEWHERE),
        ("a home of another scheme", false, "ftp://home.example", peer.url()),
        ("no home", false, "", peer.url()),
    ];
    let agents = cases.map(|_| t.agent_at(peer));
    let entries = agents.iter().zip(cases).map(|(agent, (_, has_relay, home, _))| {
        let mut card = agent.card(1);
        if !has_relay {
            card["supportedInterfaces"][0]["protocolBinding"] = "JSONRPC".into();
        }
        with_member(
            with_member(card_entry(agent, 1), "card", agent.signed_card(card)),
            "home",
            home,
        )
    });
    offer(&t, entries.collect()).await?;
    let listing = t.call(Request::to(Route::Agents)).await?;
    agents.iter().zip(cases).try_for_each(|(agent, (name, .., home))| {
        t.rule("FSYNC-12").case(name).equal("home_hub", listed(&listing, agent, "home_hub"), home)
    })
}

/// Lets a round pass, and reads the provider's reputation once it has `count` reviews.
async fn reputation(t: &Trial, provider: &Agent, count: u64) -> Step<Reply> {
    t.advance(ROUND).await?;
    let request = Request::about(Route::Reputation, provider.aid());
    t.send_until(PATIENCE, request, |it| it["combined"]["reviews"].as_u64() >= Some(count)).await
}

async fn providers(t: Trial) -> Step {
    let peer = t.peer()?;
    let (mut provider, reviewer) = (t.agent_at(peer), t.agent_at(peer));
    let shorter = provider.kel_text();
    let [held, fork] = [1, 2].map(|later| rotated(&t, &provider.identity, Some(peer.aid()), later));
    provider.identity = held;
    offer(&t, vec![card_entry(&provider, 1)]).await?;

    let offering = |rating, kel: String| {
        let task = reviewer.task_done_by(&provider.identity);
        with_member(
            review_entry(&provider, &task, rating, &peer.identity(), |_| {}),
            "provider_kel",
            kel,
        )
    };
    let entries = vec![offering(1, b64::encode(fork.kel_bytes())), offering(4, shorter), json!({})];
    let last = entries.len();
    serve(peer, Route::FedReviews, entries);
    let combined = &reputation(&t, &provider, 1).await?["combined"];
    let figures = ["reviews", "avg"].map(|member| combined[member].as_f64());
    t.rule("FSYNC-14").equal("reviews, avg", figures, [1.0, 4.0])?;

    reputation(&t, &provider, 1).await?;
    let cursor = peer.received_at(Route::FedReviews).last().map(cursor_of);
    t.rule("FSYNC-08").equal("the cursor of the next pull", cursor, last)
}

async fn waits(t: Trial) -> Step {
    let (peer, rule) = (t.peer()?, t.rule("FSYNC-14"));
    let (provider, reviewer) = (t.agent_at(peer), t.agent_at(peer));
    offer(&t, vec![card_entry(&provider, 1)]).await?;
    let next = rotated(&t, &peer.identity(), None, 0);
    let entries = [&peer.identity(), &next].map(|attester| {
        review_entry(&provider, &reviewer.task_done_by(&provider.identity), 5, attester, |_| {})
    });
    serve(peer, Route::FedReviews, entries.into());
    rule.equal(
        "reviews before the key is served",
        &reputation(&t, &provider, 1).await?["combined"]["reviews"],
        1,
    )?;
    peer.assume(next);
    rule.equal("reviews afterwards", &reputation(&t, &provider, 2).await?["combined"]["reviews"], 2)
}
