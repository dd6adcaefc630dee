//! Fitting the stage to a hub that lacks routes.

use hubcheck_client::operator::{Action, ActionKind, Admission};
use hubcheck_client::{Agent, Connection, Entropy};
use hubcheck_wire::registry::Route;

use super::pool::MOST_AGENTS;
use super::stage::Stage;
use crate::Area;
use crate::absence::{Probe, Tokens};

impl Stage {
    /// Adds the routes that the hub lacks to the options, unless they are left out.
    pub(super) async fn find_absent_routes(&mut self, entropy: &Entropy) {
        let is_in_question = |&route: &Route| {
            let is_waived = !self.federates && Area::of(route) == Some(Area::Federation);
            let has_served = route == Route::Register && self.filling.agents > 0;
            !(self.options.lacks(route) || is_waived || has_served)
        };
        let routes: Vec<_> = Route::ALL.iter().copied().filter(is_in_question).collect();
        let hub = self.addresses.next_for(&self.shared.hub);
        let stranger = Agent::new(&hub, entropy.fork());
        let mut probe = Probe::of(hub.clone(), &routes, stranger.aid()).await;
        if probe.needs_an_agent() {
            self.lend_an_agent(&mut probe, &hub, entropy).await;
        }
        self.filling.register_calls += probe.register_calls;
        self.options.absent.extend(probe.absent());
        if self.options.cannot_register() {
            // Checks are planned as for a hub that can, so that those that wait will run then.
            (self.filling.agents, self.filling.shortfall) = (MOST_AGENTS, None);
            self.shared.admission.get_or_insert(Admission::Open);
        }
    }

    async fn lend_an_agent(&mut self, probe: &mut Probe, hub: &Connection, entropy: &Entropy) {
        if let Some(pool) = &self.pool
            && pool.lend_to(probe).await
        {
            return;
        }
        let mut agent = Agent::new(hub, entropy.fork());
        let admission = Action::Admit { aid: agent.aid().to_owned(), grant: 0 };
        let may_admit = self.target.disposable
            && !self.options.read_only
            && !self.options.cannot_register()
            && self.shared.offers(ActionKind::Admit);
        if may_admit && self.shared.perform(admission).await.is_ok() && agent.join().await.is_ok() {
            probe.ask_about(&mut agent, Tokens::Ample).await;
            let _ = agent.leave().await;
        } else {
            probe.trust_routes_about_agents();
        }
    }
}
