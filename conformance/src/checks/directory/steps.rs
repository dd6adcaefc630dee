//! Steps that the stories of this area and of reviews share.

use std::sync::Arc;

use hubcheck_client::Reply;
use hubcheck_wire::hex;
use hubcheck_wire::registry::Bucket;
use hubcheck_wire::time::DAY;
use jiff::Timestamp;
use serde_json::Value;

use crate::Lease;
use crate::checks::prelude::*;

/// A 400, which upstream's listings send without a reason (META-07).
pub const REFUSED: Answer = Answer::Status(Reason::BadRequest.status());
/// A 404, likewise.
pub const MISSING: Answer = Answer::Status(Reason::NotFound.status());

/// An agent that a story shares with the step that tidies up after it.
pub type Advertiser = Arc<Lease>;

/// A check that registers one agent again, so many times, and then takes it out of the listings.
pub fn advertising<F>(
    id: impl Into<String>,
    registrations: usize,
    story: impl Fn(Trial, Advertiser) -> F + Copy + Send + Sync + 'static,
) -> Check
where
    F: Future<Output = Step> + Send + 'static,
{
    let tidily = move |t: Trial| async move {
        let alice = Arc::new(t.agent().await?);
        let outcome = story(t.clone(), alice.clone()).await;
        let withdrawn = t.send(offer(&alice, &Value::Null)).await;
        outcome.and(withdrawn.map(drop))
    };
    let tokens = registrations as u64 + 1;
    Check::new(id, tidily).agents(1).costs(Bucket::Register, tokens)
}

/// A word that no one else on the hub uses.
pub fn unique_word(t: &Trial) -> String {
    format!("hubcheck-{}", hex::encode(t.entropy().array::<8>()))
}

/// An unsigned card whose one skill has `word` as its id and tag. Its `seq` is the time, which is
/// above that of any card that an earlier check left.
pub fn card_about(t: &Trial, agent: &Agent, word: &str) -> Value {
    let mut card = agent.card(t.now());
    card["skills"] = json!([skill(word, &[word])]);
    card
}

/// One item of a card's `skills`.
pub fn skill(id: &str, tags: &[&str]) -> Value {
    json!({"id": id, "name": "Skill", "description": "Of a conformance test.", "tags": tags})
}

/// The parameters of the extension that binds `card` to its agent.
pub fn params(card: &mut Value) -> &mut Value {
    &mut card["capabilities"]["extensions"][0]["params"]
}

/// `POST /register` with `card` as it is.
pub fn offer(agent: &Agent, card: &Value) -> Request {
    agent.registration(json!({"a2a_card": card}))
}

/// `POST /register` with any text as the card.
pub fn offer_text(agent: &Agent, card: &str) -> Request {
    let request = offer(agent, &json!("the card"));
    let body = String::from_utf8_lossy(&request.body).replace("\"the card\"", card);
    request.body(body)
}

/// The registration succeeds with this `card_status`, and says why if that is a refusal.
pub async fn has_card_status(rule: &Judge, registration: Request, status: &str) -> Step<Reply> {
    let reply = rule.accepts(registration).await?;
    rule.equal("card_status", &reply["card_status"], status)?;
    let explained = reply["card_error"].as_str().is_some_and(|it| !it.is_empty());
    let refused = matches!(status, "invalid" | "conflict");
    rule.equal("has a card_error", explained, refused)?;
    Ok(reply)
}

/// `GET /a2a/v1/agents/{aid}/card`.
pub fn card_of(agent: &Agent) -> Request {
    Request::about(Route::A2aCard, agent.aid())
}

/// The card route serves exactly this text.
pub async fn serves_card(rule: &Judge, agent: &Agent, card: impl ToString) -> Step<Reply> {
    let reply = rule.accepts(card_of(agent)).await?;
    let served = String::from_utf8_lossy(reply.body());
    rule.equal("the card", served, card.to_string())?;
    Ok(reply)
}

/// The card route has no card of the agent.
pub async fn serves_no_card(rule: &Judge, agent: &Agent) -> Step {
    rule.answers(card_of(agent), &[MISSING]).await.map(drop)
}

/// `GET /agents/{aid}`.
pub fn page_of(agent: &Agent) -> Request {
    Request::about(Route::Agent, agent.aid())
}

/// `GET /agents` with a query.
pub fn agents(query: impl AsRef<str>) -> Request {
    Request::to(Route::Agents).query(query)
}

/// `GET /a2a/v1/agents` with a query.
pub fn a2a_agents(query: impl AsRef<str>) -> Request {
    Request::to(Route::A2aAgents).query(query)
}

/// The `aid` of each item.
pub fn aids(items: &[Value]) -> Vec<&Value> {
    items.iter().map(|item| &item["aid"]).collect()
}

/// The listing holds exactly these agents, in this order.
pub async fn lists(rule: &Judge, listing: Request, expected: &[&Agent]) -> Step<Reply> {
    let what = format!("the agents of {}", listing.target);
    let reply = rule.accepts(listing).await?;
    let expected: Vec<_> = expected.iter().map(|agent| agent.aid()).collect();
    rule.equal(&what, aids(rule.completes(reply.list("/agents"))?), expected)?;
    Ok(reply)
}

/// The agent's entry in a listing that has to hold it.
pub async fn entry_in(rule: &Judge, listing: Request, agent: &Agent) -> Step<Value> {
    let reply = rule.accepts(listing).await?;
    let entries = rule.completes(reply.list("/agents"))?;
    let entry = entries.iter().find(|entry| entry["aid"] == agent.aid());
    let expected = format!("an entry of {}", agent.aid());
    rule.verifies(&expected, entry.cloned().ok_or("a listing without it"))
}

/// `object` has each member of `expected`, where null stands for an absent one. Numbers are
/// compared by value, so `5.0` is 5.
pub fn has_members(rule: &Judge, object: &Value, expected: Value) -> Step {
    for (name, value) in expected.as_object().into_iter().flatten() {
        match (value, object[name].as_f64()) {
            (Value::Null, _) => {
                rule.equal(&format!("has {name}"), object.get(name).is_some(), false)
            }
            (Value::Number(number), Some(actual)) => rule.equal(name, actual, number.as_f64()),
            _ => rule.equal(name, &object[name], value),
        }?;
    }
    Ok(())
}

/// A time in either form that JSON-24 allows.
pub fn time_in(member: &Value) -> Option<u64> {
    let written = || member.as_str()?.parse::<Timestamp>().ok();
    member.as_u64().or_else(|| written()?.as_millisecond().try_into().ok())
}

/// `time`, cut to a whole `unit`, as listings write it.
pub fn cut_to(unit: u64, time: u64) -> Option<String> {
    let cut = Timestamp::from_millisecond((time - time % unit).cast_signed());
    cut.ok().map(|it| it.to_string())
}

/// Moves a frozen clock to `time_of_day` of the next UTC day, and returns that day's start.
pub async fn advance_to_tomorrow(t: &Trial, time_of_day: u64) -> Step<u64> {
    let midnight = (t.now() / DAY + 1) * DAY;
    t.advance_to(midnight + time_of_day).await?;
    Ok(midnight)
}

/// The card that the card route serves, if it serves one.
pub async fn served_card(t: &Trial, agent: &Agent) -> Step<Option<Value>> {
    let reply = t.send(card_of(agent)).await?;
    Stop::excusing(&reply).map_or(Ok(()), Err)?;
    Ok(reply.is_ok().then(|| reply.json().clone()))
}

/// Whether `served` is this card, to which a hub may have added members of its own.
pub fn is_card(served: Option<&Value>, card: &Value) -> bool {
    let mut members = card.as_object().into_iter().flatten();
    served.is_some_and(|served| members.all(|(name, value)| served[name] == *value))
}

/// Offers a card that no hub may list, and returns the answer. The agent keeps the card that it
/// had, or none, and gains no cap by it.
pub async fn is_not_listed(t: &Trial, rule: &Judge, agent: &Agent, card: &Value) -> Step<Value> {
    let signed_part = |card: Option<Value>| {
        card.map(|card| ["name", "skills", "capabilities", "signatures"].map(|it| card[it].clone()))
    };
    let has_its_cap = async || {
        let page = t.send(page_of(agent)).await?;
        let caps = page["agent"]["caps"].as_array();
        Step::Ok(caps.is_some_and(|caps| caps.contains(&card["skills"][0]["id"])))
    };
    let (before, had_its_cap) = (served_card(t, agent).await?, has_its_cap().await?);
    let answer = rule.answers(offer(agent, card), &[Answer::Ok, REFUSED]).await?;
    let after = served_card(t, agent).await?;
    let is_new = is_card(after.as_ref(), card) && !is_card(before.as_ref(), card);
    rule.holds(!is_new, "no such card in the listing", "the card")?;
    rule.equal("the card served", signed_part(after), signed_part(before))?;
    rule.holds(had_its_cap || !has_its_cap().await?, "no cap from a refused card", "its skill")?;
    Ok(answer.json().clone())
}

/// Signs and offers `card`, which the card route then serves.
pub async fn is_listed(rule: &Judge, agent: &Agent, card: Value) -> Step {
    let card = agent.signed_card(card);
    rule.accepts(offer(agent, &card)).await?;
    let served = rule.accepts(card_of(agent)).await?;
    rule.holds(is_card(Some(served.json()), &card), format!("the card {card}"), served.json())
}
