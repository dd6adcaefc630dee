//! A step whose acts race, under faults and perhaps into a crash.

use futures_util::future::{join, join_all};
use hubcheck_client::{Error, Fault, Reply, Request};
use hubcheck_wire::header;
use hubcheck_wire::registry::Reason;

use super::{Played, World};
use crate::history::Event;
use crate::schedule::{Act, AgentId, Crash, HubId};

impl World {
    pub(super) async fn race(
        &mut self,
        acts: &[Act],
        agent_faults: &[Fault],
        hub_faults: &[Fault],
        crash: Option<Crash>,
    ) -> Played {
        let step = self.history.get_mut().steps.len();
        for agent in acts.iter().flat_map(Act::agents) {
            self.actor_mut(agent).last_step = step;
            self.wake(agent).await?;
        }
        for act in acts {
            self.get_ready(act).await?;
        }
        let outage = match crash {
            Some(crash) => self.plan_outage(crash.hub).await?,
            None => None,
        };
        let crash = crash.filter(|_| outage.is_some());
        self.refusals_are_doubtful = agent_faults.contains(&Fault::Duplicate) || crash.is_some();
        self.rekeying = acts.iter().filter_map(Act::rekeys).collect();

        let fuse = self.network.arm(agent_faults, hub_faults, crash);
        let acting = async {
            let outcomes = join_all(acts.iter().map(|&act| self.act(act))).await;
            // With fewer calls than it waits for, the crash comes now.
            fuse.iter().for_each(|fuse| fuse.light());
            outcomes.into_iter().collect::<Played>()
        };
        let crashing = async {
            match &fuse {
                Some(fuse) => fuse.blow(self.stop_and_start(fuse.crash.hub, true)).await,
                None => Ok(()),
            }
        };
        let (acted, crashed) = join(acting, crashing).await;
        crashed.and(acted)?;
        self.network.settle().await;

        if let Some(outage) = outage {
            self.network.count("crash with calls in flight");
            self.take_stock(outage).await?;
        }
        for agent in std::mem::take(&mut self.rekeying) {
            self.take_up_winners(agent).await?;
        }
        self.refusals_are_doubtful = false;
        Ok(())
    }

    /// Sends a request of `agent` through the faults to `hub`. Until the calm, it is sent once.
    pub(super) async fn call(
        &self,
        agent: AgentId,
        hub: HubId,
        request: Request,
    ) -> Result<Reply, Error> {
        let (member, request) =
            (&self.hubs[hub], if self.is_calm { request } else { request.once() });
        let reply = member.for_agent(agent, &member.exposed).send(request).await?;
        if reply.is_ok() && reply.request().header_value(header::SIG).is_some() {
            self.actor(agent).memory.borrow_mut().last_signed = Some(reply.request().clone());
        }
        if reply.status() >= Reason::Internal.status()
            && !reply.is(Reason::HomeUnreachable)
            && !reply.is(Reason::MailboxFull)
        {
            let exchange = Error::Refused(reply.clone()).to_string();
            self.record_from(Some(&reply), Event::ServerError { hub, exchange });
        }
        Ok(reply)
    }

    /// Finds a letter's recipient first, so that the step's faults are left for the letter itself.
    async fn get_ready(&self, act: &Act) -> Played {
        match *act {
            Act::Greet { from, to } | Act::Write { from, to, .. } | Act::Flood { from, to, .. }
                if !self.actor(from).knows(to) =>
            {
                self.find(from, to).await
            }
            _ => Ok(()),
        }
    }

    async fn act(&self, act: Act) -> Played {
        match act {
            Act::Greet { from, to } => drop(self.greet(from, to).await?),
            Act::Write { from, to, bytes } => self.write(from, to, bytes).await?,
            Act::Flood { from, to, lane, count, bytes } => {
                self.flood(from, to, lane, count, bytes).await?
            }
            Act::LookUp { from, to } => self.look_up(from, to).await?,
            Act::Collect { agent } => self.collect(agent).await?,
            Act::Page { agent, limit } => self.page(agent, limit.get()).await?,
            Act::Ask { agent } => self.ask(agent).await?,
            Act::Revoke { owner, holder } => self.revoke(owner, holder).await?,
            Act::Pay { from, to, amount } => self.pay(from, Some(to), amount).await?,
            Act::Redeem { agent, amount } => self.pay(agent, None, amount).await?,
            Act::Retry { agent } => {
                self.send_again(agent).await?;
                self.present_again(agent).await?
            }
            Act::Review { from, to, rating } => self.review(from, to, rating).await?,
            Act::Clear { debtor, creditor, amount } => self.clear(debtor, creditor, amount).await?,
            Act::Rotate { agent, by_registering } => {
                self.offer_rotation(agent, by_registering).await
            }
            Act::Publish { agent } => self.offer_key_set(agent).await,
            Act::Register { agent } => self.register_again(agent).await,
            Act::Revert { agent } => self.revert(agent).await,
            Act::Repeat { agent } => self.repeat(agent).await,
        }
        Ok(())
    }
}
