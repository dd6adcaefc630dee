//! Stopping and crashing a hub, and looking at what it has kept.

use std::cmp::Reverse;
use std::time::Duration;

use hubcheck_client::Request;
use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_wire::registry::Route;
use hubcheck_wire::{decimal, header};

use super::{Played, World};
use crate::history::Event;
use crate::schedule::{AgentId, HubId};

/// How many agents of a hub are audited after its restart: those who acted last.
const MOST_AUDITED: usize = 8;
/// The virtual time before and after a restart. Where time stands still, agents sign ahead of it.
const DOWNTIME: Duration = Duration::from_secs(1);

/// Whether a run's hubs really restart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Restarts {
    Real,
    /// The calls in flight are cut off, and the hub runs on. A failure that stays is not one of
    /// durability.
    Feigned,
    /// The run could not be made again to tell.
    Off,
}

/// A restart that is about to happen.
pub(super) struct Outage {
    hub: HubId,
    /// A request that is dated before this has to be refused afterwards (LIFE-02).
    began: u64,
    audited: Vec<AgentId>,
}

impl World {
    pub(super) async fn restart(&mut self, hub: HubId, crash: bool) -> Played {
        let Some(outage) = self.plan_outage(hub).await? else { return Ok(()) };
        self.network.count(if crash { "crash between steps" } else { "stop and start" });
        self.stop_and_start(hub, crash).await?;
        self.take_stock(outage).await
    }

    /// `None` if the hub cannot be restarted.
    pub(super) async fn plan_outage(&mut self, hub: HubId) -> Played<Option<Outage>> {
        if !self.hubs[hub].offers(ActionKind::Restart) || self.restarts == Restarts::Off {
            self.leave_out(
                "restarts: they need disposable hubs, with `durable = true` under [start] or the \
                 action `restart`",
            );
            return Ok(None);
        }
        let mut residents: Vec<_> = self.actors.values().filter(|it| it.hub() == hub).collect();
        residents.sort_by_key(|actor| Reverse(actor.last_step));
        let audited: Vec<_> =
            residents.iter().take(MOST_AUDITED).map(|actor| actor.account.agent).collect();
        for &agent in &audited {
            self.wake(agent).await?;
        }
        self.network.idle(DOWNTIME).await;
        Ok(Some(Outage { hub, began: self.hubs[hub].time_reached().await?, audited }))
    }

    pub(super) async fn stop_and_start(&self, hub: HubId, crash: bool) -> Played {
        if self.restarts == Restarts::Real {
            self.hubs[hub].operate(Action::Restart { crash }).await?;
        }
        self.network.idle(DOWNTIME).await;
        Ok(())
    }

    pub(super) async fn take_stock(&self, Outage { hub, began, audited }: Outage) -> Played {
        let direct = &self.hubs[hub].direct;
        let identity = direct.send(Request::to(Route::HubIdentity)).await?.ok()?;
        let same_aid = identity["aid"] == direct.aid();
        self.record_from(Some(&identity), Event::Restarted { hub, same_aid });
        for actor in self.actors.values().filter(|actor| actor.hub() == hub) {
            // LIFE-05 and AUTH-29.
            actor.agent.forget_session();
            actor.memory.borrow_mut().last_signed.take_if(|request| {
                request.header_value(header::TS).and_then(decimal::parse) >= Some(began)
            });
        }
        for agent in audited {
            // One whose keys the step may have changed is read anyway.
            if !self.rekeying.contains(&agent) {
                self.read_records(self.actor(agent)).await?;
            }
            self.repeat(agent).await;
            self.touch(self.actor(agent).account);
        }
        Ok(())
    }
}
