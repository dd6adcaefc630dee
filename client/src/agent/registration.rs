//! Joining a hub, rotating keys and leaving.

use hubcheck_wire::b64;
use hubcheck_wire::registry::{Reason, Route};
use serde_json::{Value, json};

use super::Agent;
use crate::{Challenge, Error, Reply, Request};

impl Agent {
    /// The key history in base64url.
    pub fn kel_text(&self) -> String {
        b64::encode(self.identity.kel_bytes())
    }

    /// `POST /register` with `aid`, `kel` and any proof; `members` adds to them or replaces them.
    pub fn registration(&self, members: Value) -> Request {
        let mut body = json!({"aid": self.aid(), "kel": self.kel_text()});
        if let Some(proof) = &self.proof {
            body["pow"] = proof.clone();
        }
        if let (Some(body), Value::Object(members)) = (body.as_object_mut(), members) {
            body.extend(members);
        }
        self.signed(Route::Register).json(body)
    }

    /// Solves `challenge`, for later registrations to present.
    pub async fn prove(&mut self, challenge: &Challenge) {
        self.proof = Some(challenge.solve(self.hub.aid(), self.aid()).await);
    }

    /// Registers with `members`, proving work if the hub asks for it.
    pub async fn register(&mut self, members: Value) -> Result<Reply, Error> {
        let reply = self.hub.send(self.registration(members.clone())).await?;
        if !reply.is(Reason::PowRequired) {
            return reply.ok();
        }
        self.prove(&Challenge::of(&reply)?).await;
        self.call(self.registration(members)).await
    }

    /// The members with which a first registration publishes the key set.
    pub fn first_keys(&self) -> Value {
        json!({"enc_keys": self.signed_keys(self.key_set()), "prev_seq": 0})
    }

    /// Registers with the key set, ready for mail.
    pub async fn join(&mut self) -> Result<Reply, Error> {
        let reply = self.register(self.first_keys()).await?;
        self.proof = None;
        Ok(reply)
    }

    /// `POST /agents/kel:push` with the agent's history.
    pub fn push(&self) -> Request {
        Request::to(Route::KelPush).json(json!({"aid": self.aid(), "kel": self.kel_text()}))
    }

    /// Rotates the identity key at this hub, and publishes the key set that this deletes (PUSH-12).
    pub async fn rotate(&mut self) -> Result<(), Error> {
        let before = self.identity.clone();
        self.identity.rotate(Some(self.hub.aid()), self.now());
        let reply = self.hub.send(self.push()).await?;
        if !reply.is_ok() {
            self.identity = before;
            return Err(Error::Refused(reply));
        }
        self.renew_keys().await.map(drop)
    }

    /// The request that deregisters the agent.
    pub fn departure(&self) -> Request {
        self.signed(Route::Deregister).json(json!({}))
    }

    /// Deregisters.
    pub async fn leave(&self) -> Result<Reply, Error> {
        self.call(self.departure()).await
    }
}
