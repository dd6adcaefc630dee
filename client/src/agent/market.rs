//! Offering services, paying for them and reviewing them.

use hubcheck_wire::directory::Entry;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::payment::{self, Authorization};
use hubcheck_wire::registry::Route;
use hubcheck_wire::time::{DAY, MINUTE};
use hubcheck_wire::{card, hex};
use serde_json::{Value, json};

use super::Agent;
use crate::{Error, Payment, Reply, Request, Task};

const PAYMENT_WINDOW: u64 = 5 * MINUTE;

impl Agent {
    /// A valid card with this `seq`, unsigned.
    pub fn card(&self, seq: u64) -> Value {
        card::minimal(self.aid(), self.hub.url(), seq, self.now())
    }

    /// `card`, signed with the current identity key.
    pub fn signed_card(&self, card: Value) -> Value {
        card::sign(card, &self.identity, self.hub.url())
    }

    /// Signs `card` and registers again with it.
    pub async fn publish_card(&self, card: Value) -> Result<Reply, Error> {
        let reply =
            self.call(self.registration(json!({"a2a_card": self.signed_card(card)}))).await?;
        let listed = reply["card_status"] == "ok" || reply["card_status"] == "unchanged";
        if listed { Ok(reply) } else { Err(reply.lacks("listing a valid card")) }
    }

    /// Sets how far the agent's card and reviews travel.
    pub async fn set_visibility(&self, visibility: &str) -> Result<Reply, Error> {
        self.call(self.signed(Route::Visibility).json(json!({"visibility": visibility}))).await
    }

    /// The directory entry that the agent's hub would hold, without a card or a notice.
    pub fn directory_entry(&self) -> Entry {
        Entry {
            aid: self.aid().to_owned(),
            home: self.hub.aid().to_owned(),
            kel: self.identity.kel_bytes(),
            keys: self.key_set().sign(&self.identity).encode(),
            card: None,
            notice: None,
        }
    }

    /// An order on the ledger of the agent's hub, good for five minutes from now.
    pub fn authorization(&self, pay_to: &str, amount: u64) -> Authorization {
        Authorization {
            payer: self.aid().to_owned(),
            pay_to: pay_to.to_owned(),
            amount,
            network: payment::network(self.hub.aid()),
            nonce: hex::encode(self.entropy.array::<16>()),
            issued_at: self.now().cast_signed(),
            not_after: self.now().saturating_add(PAYMENT_WINDOW).cast_signed(),
            interaction_id: String::new(),
        }
    }

    /// A valid payment, if the agent has the credit.
    pub fn payment(&self, pay_to: &str, amount: u64) -> Payment {
        Payment::new(self.authorization(pay_to, amount), &self.identity)
    }

    /// The agent's credits.
    pub async fn balance(&self) -> Result<u64, Error> {
        self.call(self.signed(Route::Balance)).await?.uint("/credits")
    }

    /// A task that `provider` completed for this agent today.
    pub fn task_done_by(&self, provider: &Identity) -> Task {
        Task::new(provider, self.aid(), self.now() / DAY, &self.entropy)
    }

    /// `POST /reviews` with this rating of `task`.
    pub fn review(&self, task: &Task, rating: u64) -> Request {
        self.signed(Route::Reviews).json(task.upload(task.review(rating)))
    }
}
