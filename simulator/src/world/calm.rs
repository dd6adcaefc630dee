//! The ending: faults stop, agents catch up, and the auditor reads everything.

use std::collections::{BTreeMap, BTreeSet};

use hubcheck_client::operator::ActionKind;
use hubcheck_client::{Reply, Request};
use hubcheck_wire::decimal;
use hubcheck_wire::registry::{Reason, Route};
use hubcheck_wire::time::{DAY, MINUTE};
use serde_json::Value;

use super::changes::CACHE_LIFE;
use super::{Played, World};
use crate::history::{Books, Event};
use crate::schedule::{Act, AgentId, HubId, Step};

/// Enough for a hub to read each peer's cards from the start once more (FSYNC-08, FSYNC-09).
const SYNC_ROUNDS: usize = 16;
const SYNC_INTERVAL: u64 = 2 * MINUTE;
/// Longer than a supply epoch (SUP-01).
const EPOCH_WAIT: u64 = 8 * DAY;
const MOST_CHAIN_PAGES: usize = 1_000;
/// How many agents show that mail flows again.
const MOST_GREETINGS: usize = 16;

impl World {
    pub(super) async fn calm(&mut self) -> Played {
        self.is_calm = true;
        self.step(&Step::Heal).await?;
        let agents: Vec<_> = self.actors.keys().copied().collect();
        for &agent in &agents {
            let memory = self.actor_mut(agent).memory.get_mut();
            if !memory.unanswered.is_empty() || !memory.pending.is_empty() {
                self.step(&Step::plain(Act::Retry { agent })).await?;
            }
        }
        self.begin_step("the auditor reads every mailbox and balance");
        self.record(Event::Calmed);
        self.actors.values().for_each(|actor| self.touch(actor.account));
        self.audit().await?;
        self.greet_again(&agents).await?;
        if self.can_jump() {
            self.read_streams().await?;
            self.read_supply().await?;
        }
        self.begin_step("the auditor reads the books");
        self.read_books();
        Ok(())
    }

    async fn greet_again(&mut self, agents: &[AgentId]) -> Played {
        let pair = |&from: &AgentId| Some((from, self.actor(from).memory.borrow().correspondent?));
        let can_jump = self.can_jump();
        let in_reach = |&(from, to): &(AgentId, AgentId)| {
            let (origin, home) = (self.actor(from).hub(), self.actor(to).hub());
            !self.hubs[origin].is_precious()
                && (origin == home
                    || self.hubs[origin].peers.contains(&home)
                        && (can_jump || self.is_known_abroad(self.actor(to))))
        };
        let pairs: Vec<_> =
            agents.iter().filter_map(pair).filter(in_reach).take(MOST_GREETINGS).collect();
        for &(from, to) in &pairs {
            self.wake(from).await?;
            self.wake(to).await?;
        }
        self.step(&Step::Jump { ms: CACHE_LIFE }).await?;
        for (from, to) in pairs {
            self.step(&Step::racing(vec![Act::Collect { agent: to }, Act::LookUp { from, to }]))
                .await?;
            self.begin_step(Act::Greet { from, to });
            let outcome = self.greet(from, to).await?;
            // Whether the hub is right to lack room is for other invariants to say.
            let lacks_room = outcome.as_ref().and_then(Reply::reason).is_some_and(|reason| {
                matches!(reason, Reason::RateLimited | Reason::StrangersBusy | Reason::MailboxFull)
            });
            if !lacks_room {
                let (from, to) = (self.actor(from).account, self.actor(to).account);
                let delivered = outcome.as_ref().is_some_and(Reply::is_ok);
                self.record_from(outcome.as_ref(), Event::Greeted { from, to, delivered });
            }
            self.audit().await?;
        }
        Ok(())
    }

    async fn read_streams(&self) -> Played {
        let advertised = || self.actors.values().filter_map(|actor| Some((actor, actor.card?)));
        if advertised().next().is_none() {
            return Ok(());
        }
        self.begin_step("the hubs pull each other's cards and reviews");
        for _ in 0..SYNC_ROUNDS {
            self.jump(SYNC_INTERVAL).await?;
        }
        for (actor, published) in advertised() {
            let (subject, source, aid) = (actor.account.agent, actor.hub(), actor.agent.aid());
            for &hub in &self.hubs[source].peers {
                let peer = &self.hubs[hub].direct;
                let card = peer.send(Request::about(Route::A2aCard, aid)).await?;
                let served = card
                    .text("/capabilities/extensions/0/params/seq")
                    .ok()
                    .and_then(decimal::parse);
                self.record_from(
                    Some(&card),
                    Event::Card { subject, source, hub, served, published },
                );

                let reputation = peer.send(Request::about(Route::Reputation, aid)).await?.ok()?;
                let mut sources = reputation["peers"].as_array().into_iter().flatten();
                let from_source = sources.find(|it| it["hub"] == self.hubs[source].direct.aid());
                let reviews = from_source.and_then(|it| it["reviews"].as_u64()).unwrap_or_default();
                self.record_from(
                    Some(&reputation),
                    Event::Reputation { subject, source, hub, reviews },
                );
            }
        }
        Ok(())
    }

    async fn read_supply(&self) -> Played {
        self.begin_step("the hubs publish an epoch");
        self.jump(EPOCH_WAIT).await?;
        let mut proofs = BTreeMap::<HubId, Vec<_>>::new();
        let funded =
            self.actors.values().filter(|actor| self.hubs[actor.hub()].offers(ActionKind::Grant));
        for actor in funded {
            let proof = actor.agent.hub().send(actor.agent.signed(Route::LiabilityProof)).await?;
            let entry = (actor.account, actor.agent.aid().to_owned(), proof.json().clone());
            proofs.entry(actor.hub()).or_default().push(entry);
        }
        for (hub, proofs) in proofs {
            let identity =
                self.hubs[hub].direct.send(Request::to(Route::HubIdentity)).await?.ok()?;
            let chain = self.read_chain(hub).await?;
            self.record(Event::Supply { hub, identity: identity.json().clone(), chain, proofs });
        }
        Ok(())
    }

    /// The entries of every page of `/x402/issuance`, while each page brings new ones.
    async fn read_chain(&self, hub: HubId) -> Played<Value> {
        let mut entries = Vec::new();
        for _ in 0..MOST_CHAIN_PAGES {
            let request = Request::to(Route::Issuance).query(format!("from={}", entries.len()));
            let page = self.hubs[hub].direct.send(request).await?.ok()?;
            match page.list("/entries")? {
                [] => break,
                more => entries.extend_from_slice(more),
            }
        }
        Ok(entries.into())
    }

    /// No route shows these totals, so only embedded hubs have them.
    fn read_books(&self) {
        for (hub, member) in self.hubs.iter().enumerate() {
            let Some(books) = member.embedded.as_ref().map(|core| core.books()) else {
                continue;
            };
            let by_hub = |debts: &BTreeMap<String, u64>, peers: &BTreeSet<HubId>| {
                let debt = |&peer: &HubId| {
                    (peer, debts.get(self.hubs[peer].direct.aid()).copied().unwrap_or_default())
                };
                peers.iter().map(debt).collect()
            };
            let (due, owed) =
                (by_hub(&books.due, &member.peers), by_hub(&books.owed, &member.peers));
            let books = Books {
                issued: books.issued,
                redeemed: books.redeemed,
                balances: books.balances,
                due,
                owed,
            };
            self.record(Event::Books { hub, books });
        }
    }
}
