//! A victim that really holds something, and the proof that it still does.

use futures_util::future::try_join_all;
use hubcheck_client::Reply;
use hubcheck_client::operator::{Action, ActionKind};
use serde_json::Value;

use super::prelude::*;

const VICTIMS_CREDITS: u64 = 7;

/// Members that follow the clock or the reading itself.
const RESTLESS: [&str; 3] = ["last_seen", "quiet", "key_state_notice"];

/// The place of a reading, and the members of its answer that count. None stands for all.
const READINGS: [(&str, Route, &[&str]); 6] = [
    ("mailbox", Route::RelayPoll, &["messages"]),
    ("balance", Route::Balance, &["credits"]),
    ("key history", Route::AgentKel, &["kel", "registered"]),
    ("key set", Route::AgentKeys, &["keys"]),
    ("card", Route::A2aCard, &[]),
    ("profile", Route::Agent, &["agent", "reviews"]),
];

/// What the hub shows of an agent: its mail, balance, history, key set, card and profile.
pub struct Holdings(Vec<(&'static str, Value)>);

impl Holdings {
    /// Reads them. The agent need not be registered: a refusal is a reading too.
    pub async fn of(t: &Trial, agent: &Agent) -> Step<Self> {
        let read = async |(place, route, members)| {
            let request = match route {
                Route::RelayPoll => agent.poll(json!({})),
                Route::Balance => agent.signed(route),
                _ => Request::about(route, agent.aid()),
            };
            let reply = t.look_up(request).await?;
            Stop::excusing(&reply).map_or(Ok((place, reading(&reply, members))), Err)
        };
        let readings: Vec<_> =
            READINGS.into_iter().filter(|it| serves(t, it.1)).map(read).collect();
        try_join_all(readings).await.map(Self)
    }

    /// Reads them again, and holds under `rule` that nothing has changed.
    pub async fn untouched(&self, t: &Trial, agent: &Agent, rule: &Judge) -> Step {
        self.untouched_but(&[], t, agent, rule).await
    }

    /// The same, but for the places that the story has rightly changed, such as `"key set"`.
    pub async fn untouched_but(
        &self,
        changed: &[&str],
        t: &Trial,
        agent: &Agent,
        rule: &Judge,
    ) -> Step {
        let now = Self::of(t, agent).await?;
        for ((place, before), (_, after)) in self.0.iter().zip(&now.0) {
            if !changed.contains(place) {
                rule.equal(&format!("the {place}, unchanged"), after, before)?;
            }
        }
        Ok(())
    }

    /// Holds under `rule` that one place reads the same `later`.
    pub fn kept(&self, place: &str, later: &Self, rule: &Judge) -> Step {
        let at = |it: &Self| it.0.iter().find(|it| it.0 == place).map(|it| it.1.clone());
        rule.equal(&format!("the {place}, unchanged"), at(later), at(self))
    }
}

/// Gives any agent, a shared one too, a profile and a waiting letter. It costs no token.
pub async fn furnish(t: &Trial, agent: &Agent) -> Step<Holdings> {
    let profile = json!({"summary": "A conformance test", "readme": "Not to be touched."});
    let mut gifts = vec![t.call(agent.signed(Route::Profile).json(profile))];
    if serves(t, Route::RelaySend) {
        gifts.push(t.call(Parcel::under(&agent.grant(Class::Contact), &agent.envelope()).send()));
    }
    try_join_all(gifts).await?;
    Holdings::of(t, agent).await
}

/// A newcomer that is [furnished](furnish), and has a name, a card and, if the operator grants
/// any, credit.
pub async fn victim(t: &Trial) -> Step<(Agent, Holdings)> {
    let agent = t.newcomer().await?;
    let mut members = json!({"name": "victim", "caps": ["hubcheck.victim"]});
    if serves(t, Route::A2aCard) {
        members["a2a_card"] = json!(agent.signed_card(agent.card(1)));
    }
    t.call(agent.registration(members)).await?;
    if t.offers(ActionKind::Grant) && serves(t, Route::Balance) {
        t.operate(Action::Grant { aid: agent.aid().to_owned(), amount: VICTIMS_CREDITS }).await?;
    }
    let holdings = furnish(t, &agent).await?;
    Ok((agent, holdings))
}

/// Whether the hub has `route`, for a story that can do without it.
pub fn serves(t: &Trial, route: Route) -> bool {
    !t.options().lacks(route)
}

fn reading(reply: &Reply, members: &[&str]) -> Value {
    if !reply.is_ok() {
        return reply.status().into();
    }
    let mut json = registered(reply);
    if let Some(all) = json.as_object_mut().filter(|_| !members.is_empty()) {
        all.retain(|name, _| members.contains(&name.as_str()));
    }
    if let Some(entry) = json.get_mut("agent").and_then(Value::as_object_mut) {
        entry.retain(|name, _| !RESTLESS.contains(&name.as_str()));
    }
    json
}
