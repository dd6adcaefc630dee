//! Sending in any lane, as a client or as a peer.

use hubcheck_client::Reply;
use hubcheck_wire::envelope::Envelope;
use serde_json::Value;

use crate::checks::prelude::*;
pub(super) use crate::checks::relay::lanes::{ALL, Entrance, STRANGERS};
use crate::checks::relay::steps::*;

pub(super) const CAPABILITIES: &[Entrance] = &[Entrance::Contact, Entrance::Stranger];

/// Who hands the hub its mail.
#[derive(Clone, Copy, PartialEq)]
pub enum Via {
    Client,
    Peer,
}

/// An envelope with its credential.
#[derive(Clone)]
pub(super) struct Letter {
    pub lane: Entrance,
    pub envelope: Envelope,
    pub parcel: Parcel,
    /// Names nothing in a first contact.
    pub cap_id: [u8; 16],
}

pub(super) struct Post {
    /// A peer needs none.
    session: Option<Session>,
    t: Trial,
}

impl Via {
    /// A check on a hub of its own with a frozen clock.
    pub(super) fn check<F>(
        self,
        name: &str,
        story: impl Fn(Trial, Via) -> F + Send + Sync + 'static,
    ) -> Check
    where
        F: Future<Output = Step> + Send + 'static,
    {
        let story = move |t| story(t, self);
        let check = match self {
            Self::Client => Check::new(format!("relay/pasts/{name}"), story),
            Self::Peer => Check::new(format!("federation/pasts/{name}"), story).peers(1),
        };
        check.newcomers().frozen_clock()
    }
}

impl Letter {
    /// A new envelope under a new credential.
    pub fn to(t: &Trial, owner: &Agent, lane: Entrance) -> Self {
        Self::of(owner, lane, owner.envelope(), t.entropy().array())
    }

    pub fn of(owner: &Agent, lane: Entrance, envelope: Envelope, cap_id: [u8; 16]) -> Self {
        let [letter] = Self::sharing(owner, lane, [envelope], cap_id);
        letter
    }

    /// Envelopes under one credential.
    pub fn sharing<const N: usize>(
        owner: &Agent,
        lane: Entrance,
        envelopes: [Envelope; N],
        cap_id: [u8; 16],
    ) -> [Self; N] {
        let capability = lane.class().map(|class| grant_as(owner, class, cap_id));
        envelopes.map(|envelope| {
            let parcel = match &capability {
                Some(capability) => Parcel::under(capability, &envelope),
                None => Parcel::first_contact(&envelope),
            };
            Self { lane, envelope, parcel, cap_id }
        })
    }

    /// The same envelope under a new credential.
    pub fn copy(&self, t: &Trial, owner: &Agent) -> Self {
        Self::of(owner, self.lane, self.envelope.clone(), t.entropy().array())
    }
}

impl Post {
    /// Serves for an hour.
    pub async fn open(t: &Trial, via: Via, sender: &Agent) -> Step<Self> {
        let session = match via {
            Via::Client => Some(Session::open(t, sender).await?),
            Via::Peer => None,
        };
        Ok(Self { session, t: t.clone() })
    }

    pub fn carry(&self, Letter { lane, parcel, .. }: &Letter) -> Step<Request> {
        let request = match (&self.session, lane) {
            (Some(session), Entrance::FirstContact) => session.carry(parcel),
            (Some(_), _) => parcel.send(),
            (None, _) => self.as_peer(parcel.posted_to(Route::FedForward))?,
        };
        Ok(request.once())
    }

    pub async fn deliver(&self, letter: &Letter) -> Step<Reply> {
        self.t.call(self.carry(letter)?).await
    }

    /// Sends a letter whose answer is not judged, and says whether it was accepted.
    pub async fn offer(&self, letter: &Letter) -> Step<bool> {
        Ok(self.t.send(self.carry(letter)?).await?.is_ok())
    }

    /// Each of `items` is in `state`.
    pub async fn finds(&self, rule: &Judge, items: &[Value], state: &str) -> Step {
        let query = match self.session {
            Some(_) => status_query(json!(items)),
            None => self.as_peer(Request::to(Route::FedStatus).json(json!({"items": items})))?,
        };
        let reply = self.t.call(query).await?;
        let states: Vec<_> = reply.list("/items")?.iter().map(|it| &it["state"]).collect();
        rule.equal("states", states, vec![state; items.len()])
    }

    fn as_peer(&self, request: Request) -> Step<Request> {
        Ok(request.signed_by(self.t.peer()?.signer(self.t.hub())))
    }
}

pub(super) fn parcels(letters: &[Letter]) -> Vec<Parcel> {
    letters.iter().map(|letter| letter.parcel.clone()).collect()
}

pub(super) async fn waiting_ids(owner: &Agent) -> Step<Vec<u64>> {
    Ok(owner.mail().await?.iter().map(|mail| mail.id).collect())
}

/// Acknowledges `ids` without confirmations.
pub(super) async fn acknowledge(t: &Trial, owner: &Agent, ids: &[u64]) -> Step {
    if !ids.is_empty() {
        t.call(owner.ack(ids.iter().map(|id| json!({"id": id})).collect())).await?;
    }
    Ok(())
}

/// Acknowledges `ids` with confirmations, and returns the status items that ask for these.
pub(super) async fn confirm(t: &Trial, owner: &Agent, ids: &[u64]) -> Step<Vec<Value>> {
    let queries: Vec<_> = ids.iter().map(|_| idle_query(t)).collect();
    let item = |(id, query): (_, &Value)| json!({"id": id, "handle": query["handle"], "dack": random_text(t, 80)});
    if !ids.is_empty() {
        t.call(owner.ack(ids.iter().zip(&queries).map(item).collect())).await?;
    }
    Ok(queries)
}
