//! The valid request that cases start from, and what it would do if the hub took it.

use hubcheck_client::{Parcel, Request, Signer};
use hubcheck_wire::access::{Access, Capability, Class};
use hubcheck_wire::keyset::KeySet;
use hubcheck_wire::registry::{Limit, Reason, Route};
use hubcheck_wire::{b64, hex};
use serde_json::{Value, json};

use super::case::Case;
use super::edit::Draft;
use super::tree::Tree;
use crate::checks::federation::inbound;
use crate::checks::transport::routes;
use crate::{Area, Lease, Step, Trial};

/// One route of the hub, with whoever calls it.
pub(super) struct ValidCall {
    t: Trial,
    route: Route,
    caller: usize,
    agent: Option<Lease>,
    signer: Option<Signer>,
    valid: Request,
    body: Tree,
    effect: Option<Effect>,
}

/// What the valid request does, and a refused one must not.
enum Effect {
    /// Puts this text in the agent's profile.
    Shows(String),
    Publishes(KeySet),
    /// Deletes the mail with this id.
    Deletes(u64),
    Revokes(Box<Capability>),
    Delivers,
}

impl ValidCall {
    pub async fn of(t: &Trial, route: Route, caller: usize) -> Step<Self> {
        let agent = match routes::needs_agent(route) {
            true if caller == 0 => Some(t.agent().await?),
            true => Some(t.spare_agent().await?),
            false => None,
        };
        let signer = match &agent {
            _ if is_federated(route) => Some(t.nth_peer(caller)?.signer(t.hub())),
            Some(agent) if route.action().is_some() => Some(agent.signer()),
            _ => None,
        };
        let valid = routes::example_request(route, "");
        let body = Tree::from(&routes::example(route));
        let mut valid_call =
            Self { t: t.clone(), route, caller, agent, signer, valid, body, effect: None };
        valid_call.renew().await?;
        Ok(valid_call)
    }

    /// Whether a refusal can be seen to have had no effect.
    pub fn has_visible_effect(&self) -> bool {
        self.effect.is_some()
    }

    /// Sets the scene for a valid request that the hub has not accepted yet.
    pub async fn renew(&mut self) -> Step {
        self.settle().await?;
        let (t, route) = (&self.t, self.route);
        let Some(agent) = &self.agent else {
            return Ok(());
        };
        let valid = match route {
            Route::RelaySend | Route::FedForward => {
                Parcel::first_contact(&agent.envelope()).posted_to(route)
            }
            _ if is_federated(route) => {
                inbound::acceptable(t, route, t.nth_peer(self.caller)?, agent).await?
            }
            _ => routes::staged_request(t, route, agent).await?,
        };
        let mut body: Value = serde_json::from_slice(&valid.body).unwrap_or_default();
        self.effect = match route {
            Route::Register | Route::Profile if !t.options().lacks(Route::Agent) => {
                let text = hex::encode(t.entropy().array::<8>());
                body["summary"] = json!(text);
                Some(Effect::Shows(text))
            }
            Route::PublishKeys => {
                let next = agent.next_key_set();
                body["keys"] = json!(agent.signed_keys(&next));
                Some(Effect::Publishes(next))
            }
            Route::RelayAck => {
                let parcel = Parcel::under(&agent.grant(Class::Contact), &agent.envelope());
                t.call(parcel.send()).await?;
                let id = t.call(agent.poll(json!({}))).await?.uint("/messages/0/id")?;
                body["items"][0]["id"] = json!(id);
                Some(Effect::Deletes(id))
            }
            Route::MailboxRevoke => {
                let capability = agent.grant(Class::Contact);
                body["cap_ids"] = json!([b64::encode(capability.id)]);
                Some(Effect::Revokes(Box::new(capability)))
            }
            Route::RelaySend | Route::FedForward => Some(Effect::Delivers),
            _ => None,
        };
        self.body =
            if body.is_object() { Tree::from(&body) } else { Tree::Verbatim(valid.body.to_vec()) };
        self.valid = valid;
        Ok(())
    }

    /// The request of a case; `None` if the case does not apply.
    pub async fn request(&self, case: Option<&Case>) -> Step<Option<Request>> {
        let envelope_cap =
            usize::try_from(self.t.limit(Limit::EnvelopeBytes)).unwrap_or(usize::MAX);
        let cap = match self.route.body_cap() {
            Some(cap) if is_federated(self.route) => cap,
            cap => cap.unwrap_or(envelope_cap).min(envelope_cap),
        };
        let draft = Draft::new(self.body.clone(), cap);
        let draft = match case {
            Some(case) => case.apply(draft),
            None => Some(draft),
        };
        let tampering = draft.as_ref().and_then(|draft| draft.tampering);
        let Some(body) = draft.and_then(Draft::finish) else {
            return Ok(None);
        };
        let request = self.valid.clone().body(body);
        if !self.t.options().lacks_for(&request).is_empty() {
            return Ok(None);
        }
        Ok(match (&self.signer, tampering, &self.agent) {
            (Some(signer), Some(tampering), _) => tampering.apply(signer.sign(request)),
            (Some(signer), None, _) => Some(request.signed_by(signer.clone())),
            (None, Some(_), _) => None,
            (None, None, Some(agent)) if self.route == Route::RelaySend => {
                let parcel = Parcel { body: request.body, access: Access::Session.encode() };
                Some(parcel.send_in(&agent.session().await?, self.t.now(), None))
            }
            (None, None, _) => Some(request),
        })
    }

    /// What has happened, in words, if the valid request has had its effect.
    pub async fn effect(&self) -> Step<Option<&'static str>> {
        let (t, Some(agent), Some(effect)) = (&self.t, &self.agent, &self.effect) else {
            return Ok(None);
        };
        let lookup = |route| t.send(Request::about(route, agent.aid()));
        let (happened, words) = match effect {
            Effect::Shows(text) => {
                let profile = lookup(Route::Agent).await?.json().to_string();
                (profile.contains(text), "the profile has changed")
            }
            Effect::Publishes(set) => {
                let held = lookup(Route::AgentKeys).await?;
                (held["keys"] == agent.signed_keys(set), "the key set is replaced")
            }
            Effect::Deletes(id) => {
                let mail = agent.mail().await?;
                (mail.iter().all(|mail| mail.id != *id), "the mail is deleted")
            }
            Effect::Revokes(capability) => {
                let answer = t.send(Parcel::under(capability, &agent.envelope()).send()).await?;
                (answer.is(Reason::AccessInvalid), "the capability is revoked")
            }
            Effect::Delivers => (!agent.mail().await?.is_empty(), "the envelope is delivered"),
        };
        Ok(happened.then_some(words))
    }

    /// Leaves the agent fit for the next check.
    pub async fn tidy(&mut self) -> Step {
        self.settle().await?;
        match &self.agent {
            Some(agent) => routes::tidy(self.route, agent).await,
            None => Ok(()),
        }
    }

    /// Brings the agent into line with whatever the hub has accepted.
    async fn settle(&mut self) -> Step {
        let is_published =
            matches!(self.effect, Some(Effect::Publishes(_))) && self.effect().await?.is_some();
        match (self.effect.take(), &mut self.agent) {
            (Some(Effect::Publishes(set)), Some(agent)) if is_published => agent.adopt(set),
            (Some(Effect::Deletes(_) | Effect::Revokes(_) | Effect::Delivers), Some(agent)) => {
                agent.collect().await?;
            }
            _ => {}
        }
        Ok(())
    }
}

/// Whether [`ValidCall::renew`] gives the route's request an [`Effect`].
pub(super) fn shows_effect(route: Route) -> bool {
    use Route::*;
    matches!(
        route,
        Register | Profile | PublishKeys | RelayAck | MailboxRevoke | RelaySend | FedForward
    )
}

/// Whether a peer hub signs requests to `route`.
pub(super) fn is_federated(route: Route) -> bool {
    Area::of(route) == Some(Area::Federation)
}
