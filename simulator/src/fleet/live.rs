//! A hub of the user's, and what has been found out about it.

use std::sync::Arc;

use hubcheck_client::operator::{ActionKind, Setup};
use hubcheck_client::{Clock, Connection};
use hubcheck_targets::{Preparer, Target};
use tokio::sync::OnceCell;

use super::Intake;
use super::member::aid_at;
use crate::Schedule;
use crate::world::Halt;

/// A hub that runs elsewhere. One that hubcheck has started stands for its like: each seed gets
/// fresh ones.
#[derive(Clone)]
pub struct LiveHub {
    /// The hub, and the ways into it.
    pub target: Target,
    intake: Arc<OnceCell<Intake>>,
}

impl From<Target> for LiveHub {
    fn from(target: Target) -> Self {
        Self { target, intake: Arc::default() }
    }
}

impl LiveHub {
    pub(super) async fn intake(&self) -> Result<Intake, Halt> {
        self.intake.get_or_try_init(|| self.find_intake()).await.copied()
    }

    /// A fresh hub with the schedule's limits, or else the one that runs.
    pub(super) async fn for_one_run(&self, schedule: &Schedule) -> Result<Target, Halt> {
        let Some(factory) = &self.target.factory else {
            return Ok(self.target.clone());
        };
        let model = Preparer::of(self.target.operator.clone()).await?;
        let mut limits = schedule.limits.clone();
        limits.retain(|it, _| model.state().is_some_and(|hub| hub.adjustable_limits.contains(it)));
        let fresh = factory.start(&Setup { limits, peers: Vec::new() }).await?;
        Ok(Target { url: fresh.url, operator: Some(fresh.operator), ..self.target.clone() })
    }

    async fn find_intake(&self) -> Result<Intake, Halt> {
        let target = &self.target;
        let preparer = Preparer::of(target.operator.clone()).await?;
        let operator = target.operator.as_ref().filter(|_| preparer.offers(ActionKind::AddPeer));
        let Some(operator) = operator.filter(|_| target.disposable) else {
            return Ok(Intake::Never);
        };
        if !target.reaches_peers() {
            return Ok(Intake::OutOfReach);
        }
        if target.factory.is_none() {
            return Ok(Intake::Anytime);
        }
        let hub = Connection::new(target.transport.clone(), &target.url, Clock::system());
        let hub = hub.on_a_real_network();
        let before = aid_at(&hub).await?;
        operator.take_peers(&[]).await?;
        Ok(if aid_at(&hub).await? == before { Intake::Anytime } else { Intake::WithANewAid })
    }
}
