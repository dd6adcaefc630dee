//! What an agent, the operator or time can do, and what that ends for the agent itself.

use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::keyset::{KeySet, Mailbox};
use hubcheck_wire::registry::{Bucket, Limit};
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::time::{DAY, MINUTE};
use serde_json::Value;

use self::Deed::*;
use super::estate::Estate;
use crate::checks::prelude::*;
use crate::checks::relay::duplicates::withdraw_key;
use crate::checks::relay::quota::quota;
use crate::checks::relay::session_life::{LIVE_SESSIONS, REMOVAL_PATIENCE};
use crate::checks::relay::steps::*;

pub static EVENTS: [Event; 23] = [
    event("registering-again", Registers).needs(|it| it.costs(Bucket::Register, 1)),
    event("a-new-card", PublishesCard).ruins(),
    event("a-rotation", Rotates).needs(|it| it.costs(Bucket::KelPush, 1)).sessions(Fate::Ends),
    event("a-rotation-by-registering", RotatesByRegistering).ruins().sessions(Fate::Ends),
    event("an-emergency-rotation", RotatesUrgently).ruins().sessions(Fate::Ends).voids(),
    event("a-push-of-known-histories", PushesKnown).needs(|it| it.costs(Bucket::KelPush, 2)),
    event("new-keys", PublishesKeys),
    event("a-new-epoch", StartsEpoch).capabilities(Fate::Ends),
    event("a-new-epoch-by-registering", StartsEpochByRegistering).ruins().voids(),
    event("a-refused-epoch", OffersBadEpoch).ruins(),
    event("a-new-profile-and-visibility", EditsProfile),
    event("revoking-other-ids", Revokes),
    event("acknowledging-other-ids", Acknowledges),
    event("forged-requests", Forges),
    event("opening-sessions", OpensSessions).ruins().sessions(Fate::Open),
    event("leaving", Leaves).leaves(),
    event("returning-with-new-keys", Returns).leaves(),
    event("a-deactivation", Deactivates).leaves(),
    event("a-removal", IsRemoved).leaves().needs(|it| it.operates(ActionKind::RevokeAdmission)),
    event("an-admission", IsAdmitted).ruins().needs(|it| it.operates(ActionKind::Admit)),
    event("a-quota", GetsQuota).ruins().needs(|it| it.operates(ActionKind::SetQuota)),
    event("minutes", MinutesPass).waits(),
    event("days", DaysPass).waits().sessions(Fate::Open),
];

pub struct Event {
    pub name: &'static str,
    pub deed: Deed,
    pub needs: fn(Check) -> Check,
    /// It cannot be done to a shared agent.
    pub ruins: bool,
    /// The agent's mail and revocations go with it.
    pub leaves: bool,
    /// The agent can still be written to, and no time passes.
    pub keeps_counts: bool,
    pub sessions: Fate,
    pub capabilities: Fate,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Stays,
    Ends,
    /// Other checks judge it.
    Open,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Deed {
    Registers,
    PublishesCard,
    Rotates,
    RotatesByRegistering,
    RotatesUrgently,
    PushesKnown,
    PublishesKeys,
    StartsEpoch,
    StartsEpochByRegistering,
    OffersBadEpoch,
    EditsProfile,
    Revokes,
    Acknowledges,
    Forges,
    OpensSessions,
    Leaves,
    Returns,
    Deactivates,
    IsRemoved,
    IsAdmitted,
    GetsQuota,
    MinutesPass,
    DaysPass,
}

/// An event that needs nothing and ends nothing.
const fn event(name: &'static str, deed: Deed) -> Event {
    Event {
        name,
        deed,
        needs: |check| check,
        ruins: false,
        leaves: false,
        keeps_counts: true,
        sessions: Fate::Stays,
        capabilities: Fate::Stays,
    }
}

impl Event {
    const fn needs(self, needs: fn(Check) -> Check) -> Self {
        Self { needs, ..self }
    }

    const fn ruins(self) -> Self {
        Self { ruins: true, ..self }
    }

    const fn sessions(self, sessions: Fate) -> Self {
        Self { sessions, ..self }
    }

    const fn capabilities(self, capabilities: Fate) -> Self {
        Self { capabilities, ..self }
    }

    /// No mailbox key that the story holds is in force afterwards.
    const fn voids(self) -> Self {
        Self { keeps_counts: false, ..self.capabilities(Fate::Ends) }
    }

    const fn leaves(self) -> Self {
        Self { leaves: true, ..self.ruins().voids().sessions(Fate::Ends) }
    }

    const fn waits(self) -> Self {
        Self { keeps_counts: false, ..self.needs(Check::frozen_clock) }
    }

    pub async fn happen(&self, t: &Trial, own: &mut Estate<'_>, other: &mut Estate<'_>) -> Step {
        let (aid, agent) = (own.agent.aid().to_owned(), &mut *own.agent);
        match self.deed {
            Registers => drop(agent.register(json!({})).await?),
            PublishesCard => drop(t.call(with_card(agent)).await?),
            Rotates => agent.rotate().await?,
            RotatesByRegistering => {
                agent.identity.rotate(Some(t.hub().aid()), t.now());
                register_with(agent, agent.next_key_set()).await?;
            }
            RotatesUrgently => {
                agent.identity.rotate_urgently(Some(t.hub().aid()), t.now());
                t.call(agent.push()).await?;
                replace_mailbox_key(t, agent).await?;
            }
            PushesKnown => {
                t.call(agent.push()).await?;
                t.call(other.agent.push()).await?;
            }
            PublishesKeys => {
                t.send(agent.publication(agent.key_set())).await?;
                withdraw_key(t, agent).await?;
                agent.renew_keys().await?;
            }
            StartsEpoch => drop(agent.start_mailbox_epoch().await?),
            StartsEpochByRegistering => register_with(agent, with_mailbox(t, agent, 1)).await?,
            OffersBadEpoch => send_all(t, bad_epochs(t, agent, other.agent)).await?,
            EditsProfile => {
                let profile = json!({"summary": "A conformance test"});
                t.call(agent.signed(Route::Profile).json(profile)).await?;
                agent.set_visibility("public").await?;
                agent.set_visibility("hub-local").await?;
            }
            Revokes => {
                let ids = [other.granted.id, other.revoked.id, own.revoked.id];
                t.send(agent.revocation(&ids)).await?;
            }
            Acknowledges => acknowledge_others(t, own, other).await?,
            Forges => send_all(t, forgeries(t, agent, other)).await?,
            OpensSessions => {
                let open = |_| agent.session_request(&t.entropy().with(KemKey::generate));
                send_all(t, (0..=LIVE_SESSIONS).map(open).collect()).await?;
            }
            Leaves => drop(agent.leave().await?),
            Returns => {
                agent.leave().await?;
                agent.register(json!({})).await?;
                replace_mailbox_key(t, agent).await?;
            }
            Deactivates => {
                agent.identity.deactivate(t.now());
                t.call(agent.push()).await?;
            }
            IsRemoved => {
                let probe = own.session.write_to(agent);
                t.operate(Action::RevokeAdmission { aid }).await?;
                t.send_until(REMOVAL_PATIENCE, probe, |it| it.is(Reason::SessionInvalid)).await?;
            }
            IsAdmitted => t.operate(Action::Admit { aid, grant: 0 }).await?,
            GetsQuota => {
                let rate = 2 * t.limit(Limit::FirstContactsPerMinute);
                let (count, bytes) = (Limit::StrangerEnvelopes, Limit::StrangerBytes);
                t.operate(quota(agent, [rate, t.limit(count), t.limit(bytes)])).await?;
            }
            MinutesPass => t.advance(within_retention(t, 2 * SWEEP_INTERVAL + MINUTE)).await?,
            DaysPass => {
                live_through(t, agent, within_retention(t, 6 * DAY)).await?;
                other.agent.renew_keys().await?;
                other.session = Session::open(t, other.agent).await?;
            }
        }
        Ok(())
    }
}

fn within_retention(t: &Trial, ms: u64) -> u64 {
    ms.min(t.limit(Limit::MailboxTtlMs) / 2)
}

/// Sends requests whose answers other checks judge.
async fn send_all(t: &Trial, requests: Vec<Request>) -> Step {
    for request in requests {
        t.send(request).await?;
    }
    Ok(())
}

fn with_card(agent: &Agent) -> Request {
    agent.registration(json!({"a2a_card": agent.signed_card(agent.card(1))}))
}

/// The next key set, with a mailbox key that nobody holds, `epochs` on.
fn with_mailbox(t: &Trial, agent: &Agent, epochs: u64) -> KeySet {
    let public = SigningKey::from_seed(t.entropy().array()).public();
    let mailbox = Mailbox { epoch: agent.key_set().mailbox.epoch + epochs, public };
    KeySet { mailbox, ..agent.next_key_set() }
}

async fn register_with(agent: &mut Agent, set: KeySet) -> Step {
    let members = json!({"enc_keys": agent.signed_keys(&set), "prev_seq": agent.key_set().seq});
    agent.register(members).await?;
    agent.adopt(set);
    Ok(())
}

/// Keeps the epoch's number where the hub has forgotten it (PUSH-12), so only the key differs.
async fn replace_mailbox_key(t: &Trial, agent: &mut Agent) -> Step {
    if agent.publish(with_mailbox(t, agent, 0)).await.is_err() {
        agent.start_mailbox_epoch().await?;
    }
    Ok(())
}

/// Key sets that would start an epoch, but for a stale `seq` or another's signature.
fn bad_epochs(t: &Trial, agent: &Agent, other: &Agent) -> Vec<Request> {
    let (set, prev_seq) = (with_mailbox(t, agent, 1), agent.key_set().seq);
    let stale = agent.signed_keys(&KeySet { seq: prev_seq, ..set.clone() });
    let both_ways = |keys: String| {
        [
            agent.signed(Route::PublishKeys).json(json!({"keys": keys, "prev_seq": prev_seq})),
            agent.registration(json!({"enc_keys": keys, "prev_seq": prev_seq})),
        ]
    };
    [stale, other.signed_keys(&set)].into_iter().flat_map(both_ways).collect()
}

/// Names the other's mail, mail that has left, and ids that only a narrower integer would confuse.
async fn acknowledge_others(t: &Trial, own: &Estate<'_>, other: &Estate<'_>) -> Step {
    let mine: Vec<_> = own.agent.mail().await?.iter().map(|mail| mail.id).collect();
    let theirs = other.agent.mail().await?.into_iter().map(|mail| mail.id);
    let wrapped = mine.iter().map(|id| id.saturating_add(1 << u32::BITS));
    let ids = theirs.chain(wrapped).chain([own.confirmed.id, i64::MAX.unsigned_abs()]);
    // Ids may count per mailbox.
    let ids: Vec<_> = ids.filter(|id| !mine.contains(id)).collect();
    let overwriting =
        |id| json!({"id": id, "handle": other.confirmed.handle, "dack": random_text(t, 80)});
    let confirmed: Value = ids.iter().map(overwriting).collect();
    let bare: Value = ids.iter().map(|id| json!({"id": id})).collect();
    send_all(t, vec![own.agent.ack(confirmed), own.agent.ack(bare)]).await
}

/// Requests in the victim's name, signed with the forger's key.
fn forgeries(t: &Trial, forger: &Agent, victim: &Estate<'_>) -> Vec<Request> {
    let mut signer = victim.agent.signer();
    signer.key = forger.identity.key().clone();
    let open = |_| victim.agent.session_request(&t.entropy().with(KemKey::generate));
    let writes = [
        victim.agent.ack(json!([victim.waiting.confirmed()])),
        victim.agent.revocation(&[victim.granted.id]),
    ];
    let requests = writes.into_iter().chain((0..LIVE_SESSIONS).map(open));
    requests.map(|request| request.signed_by(signer.clone())).collect()
}
