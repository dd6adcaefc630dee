//! Finding out where an agent stands, after a request whose outcome nobody saw.

use hubcheck_wire::kel::Kel;
use hubcheck_wire::keyset::{KeySet, SignedKeySet};
use hubcheck_wire::registry::Route;

use super::Agent;
use super::keys::Keys;
use crate::{Error, Request};

impl Agent {
    /// Takes up the key history that the hub holds, and tells whether the agent is registered.
    pub async fn catch_up(&mut self) -> Result<bool, Error> {
        let held = self.hub.send(Request::about(Route::AgentKel, self.aid())).await?;
        if held.status() == http::StatusCode::NOT_FOUND {
            return Ok(false);
        }
        let kel = Kel::decode(&held.clone().ok()?.binary("/kel")?).ok();
        let resumed = kel.and_then(|kel| self.identity.resumed(&kel));
        self.identity = resumed.ok_or_else(|| held.lacks("the agent's own key history"))?;
        Ok(held["registered"] != false)
    }

    /// Makes the agent fit for mail again: registered, with keys that it holds, and no session.
    pub async fn recover(&mut self) -> Result<(), Error> {
        self.forget_session();
        if !self.catch_up().await? {
            self.keys = Keys::new(self.aid(), self.now(), &self.entropy);
            return self.join().await.map(drop);
        }
        let held = self.hub.send(Request::about(Route::AgentKeys, self.aid())).await?;
        if held.is_ok() {
            let signed = SignedKeySet::decode(&held.binary("/keys")?);
            let set = signed.and_then(|signed| KeySet::decode(&signed.set));
            self.adopt(set.map_err(|_| held.lacks("the agent's own key set"))?);
        }
        self.start_mailbox_epoch().await.map(drop)
    }

    /// Deregisters, whatever became of earlier requests.
    pub async fn leave_for_certain(&mut self) -> Result<(), Error> {
        let left = self.hub.send(self.departure()).await.is_ok_and(|reply| reply.is_ok());
        if !left && self.catch_up().await? {
            self.leave().await?;
        }
        Ok(())
    }
}
