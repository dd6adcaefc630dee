//! For each signed route, a request that would harm its agent, and the proof that it has not.

use futures_util::future::join_all;
use hubcheck_client::Reply;
use hubcheck_wire::registry::constant::SIGNATURE_SKEW_MS;

use super::routes::{self, valid_request};
use crate::Lease;
use crate::checks::holdings::serves;
use crate::checks::prelude::*;
use crate::checks::reviews::steps::RATING;

/// What the signed routes tell only the agent itself.
const PRIVATE_MEMBERS: [&str; 5] = ["messages", "credits", "entries", "redemptions", "sid"];

/// What an agent stands to lose on one route.
pub(in crate::checks) struct Stake {
    /// Not signed yet.
    pub request: Request,
    held: Holdings,
    /// A send under the capability or in the session that `request` would end.
    send: Option<Request>,
    /// The agent whom `request` would review.
    provider: Option<(Agent, Holdings)>,
    taken_at: u64,
}

impl Stake {
    /// Gives the agent something to lose. Only a review takes a newcomer.
    pub async fn of(t: &Trial, route: Route, agent: &Agent) -> Step<Self> {
        let (mut send, mut provider) = (None, None);
        if route == Route::RelaySession && serves(t, route) {
            t.call(agent.first_contact(&agent.envelope()).await?).await?;
            send = Some(agent.first_contact(&agent.envelope()).await?);
        }
        let (held, valid) = (furnish(t, agent).await?, valid_request(route, agent));
        let (keys, prev_seq) = (agent.signed_keys(&agent.next_key_set()), agent.key_set().seq);
        let request = match route {
            Route::Register => valid.json(json!({
                "aid": agent.aid(), "kel": agent.kel_text(), "summary": "Overwritten",
                "enc_keys": keys, "prev_seq": prev_seq, "a2a_card": null,
            })),
            Route::PublishKeys => valid.json(json!({"keys": keys, "prev_seq": prev_seq})),
            Route::Profile => valid.json(json!({"summary": "Overwritten"})),
            Route::RelayPoll => valid.json(json!({})),
            Route::RelayAck => {
                let waiting = agent.mail().await?;
                let items: Vec<_> = waiting.iter().map(|mail| json!({"id": mail.id})).collect();
                valid.json(json!({"items": items}))
            }
            Route::MailboxRevoke => {
                let capability = agent.grant(Class::Contact);
                send = Some(Parcel::under(&capability, &agent.envelope()).send());
                valid.body(agent.revocation(&[capability.id]).body)
            }
            Route::Reviews => {
                let bob = t.newcomer().await?;
                let (task, held) =
                    (agent.task_done_by(&bob.identity), Holdings::of(t, &bob).await?);
                provider = Some((bob, held));
                valid.json(task.upload(task.review(RATING)))
            }
            _ => valid,
        };
        Ok(Self { request, held, send, provider, taken_at: t.now() })
    }

    /// Holds under `rule` that the agent has lost nothing.
    pub async fn stays_intact(self, t: &Trial, agent: &Agent, rule: &Judge) -> Step {
        self.held.untouched(t, agent, rule).await?;
        if let Some((provider, held)) = &self.provider {
            held.untouched(t, provider, &rule.case("the agent under review")).await?;
        }
        // A send is dated, so it shows nothing once a story has moved the clock.
        match self.send.filter(|_| t.now() < self.taken_at.saturating_add(SIGNATURE_SKEW_MS / 2)) {
            Some(send) => still_passes(t, rule, send).await,
            None => Ok(()),
        }
    }

    /// Each attempt is refused under its own rule, and together they have no effect.
    pub async fn withstands(
        self,
        t: &Trial,
        agent: &mut Lease,
        effect: &Judge,
        attempts: Vec<(Judge, Request, Reason)>,
    ) -> Step {
        let ruinous = [Route::Register, Route::PublishKeys, Route::Deregister];
        let ruins = self.request.route().is_some_and(|route| ruinous.contains(&route));
        let outcome = async {
            let refused = attempts.into_iter().map(|(rule, attempt, reason)| async move {
                shows_nothing(effect, &rule.refuses(attempt, reason).await?)
            });
            join_all(refused.collect::<Vec<_>>()).await.into_iter().collect::<Step>()?;
            self.stays_intact(t, agent, effect).await
        }
        .await;
        if ruins && matches!(outcome, Err(Stop::Violated)) {
            agent.spoil();
        }
        outcome
    }
}

/// The signed routes that this run takes in.
pub(super) fn served(t: &Trial) -> Vec<Route> {
    routes::signed().filter(|&route| serves(t, route)).collect()
}

/// The hub takes `request` as it would have before. Here that is an effect under any promise.
pub(in crate::checks) async fn still_passes(t: &Trial, rule: &Judge, request: Request) -> Step {
    let reply = t.send(request).await?;
    Stop::excusing(&reply).map_or(Ok(()), Err)?;
    rule.holds(reply.is_ok(), "200, as before", reply.summary())
}

fn shows_nothing(rule: &Judge, refusal: &Reply) -> Step {
    let is_told = |name: &&str| {
        refusal[name].as_array().map_or(!refusal[name].is_null(), |it| !it.is_empty())
    };
    let told: Vec<_> = PRIVATE_MEMBERS.into_iter().filter(is_told).collect();
    rule.holds(told.is_empty(), "a refusal that shows nothing", told.join(", "))
}
