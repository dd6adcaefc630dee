//! Seeing a disposable hub through its starts and restarts, by whatever means the target has.

mod test_settings;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use hubcheck_client::operator::{
    Action, ActionKind, HubState, Operator, OperatorError, Peer, add_peers,
};
use hubcheck_client::{Clock, Connection, Request, Transport};
use hubcheck_wire::registry::{Reason, Route};
use parking_lot::Mutex;

use self::test_settings::TestSettings;
use crate::commands::{CommandOperator, RESTARTS, Started};
use crate::file::DEFAULT_READY_WITHIN;

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// An [`Operator`] that adds restarts to another, and returns from one when the hub is as it was.
///
/// A durable hub's own process is restarted. Otherwise a command does it, or else the control API.
pub(crate) struct Supervisor {
    operator: Arc<dyn Operator>,
    commands: Arc<CommandOperator>,
    hub: Connection,
    started: Option<Started>,
    ready_within: Duration,
    settings: Mutex<TestSettings>,
    /// Whether the operator has answered. A control API does so only for its own hub.
    is_confirmed: AtomicBool,
    /// Held during a restart, which other actions wait out.
    restarting: tokio::sync::Mutex<()>,
}

impl Supervisor {
    /// For the hub that runs at `url`.
    pub fn new(
        operator: Arc<dyn Operator>,
        commands: Arc<CommandOperator>,
        transport: Arc<dyn Transport>,
        url: &str,
    ) -> Self {
        Self {
            operator,
            commands,
            hub: Connection::new(transport, url, Clock::system()),
            started: None,
            ready_within: DEFAULT_READY_WITHIN,
            settings: Mutex::default(),
            is_confirmed: AtomicBool::new(false),
            restarting: Default::default(),
        }
    }

    /// Takes over the hub's process, and waits until it serves.
    pub async fn owning(
        self,
        started: Started,
        ready_within: Duration,
    ) -> Result<Self, OperatorError> {
        let hub = Self { started: Some(started), ready_within, ..self };
        let ready = hub.wait_until_ready(hub.started.as_ref()).await;
        ready.map_err(|cause| OperatorError::NotStarted { cause, log: hub.log() })?;
        Ok(hub)
    }

    fn durable(&self) -> Option<&Started> {
        self.started.as_ref().filter(|started| started.is_durable())
    }

    /// Whether `action` is done here, and not left to the control API.
    fn has_means_for(&self, action: ActionKind) -> bool {
        self.commands.has_command_for(action)
            || action == ActionKind::Restart && self.durable().is_some()
    }

    fn with_restarts(&self, mut state: HubState) -> HubState {
        self.is_confirmed.store(true, Ordering::Relaxed);
        state.actions.extend(RESTARTS.into_iter().filter(|&action| self.has_means_for(action)));
        state
    }

    async fn restart(&self, action: Action) -> Result<HubState, OperatorError> {
        let _turn = self.restarting.lock().await;
        if !self.is_confirmed.load(Ordering::Relaxed) {
            self.operator.state().await?;
        }
        let rotates = action == Action::RotateKey;
        let kind = if rotates { ActionKind::RotateKey } else { ActionKind::Restart };
        let settings = self.settings.lock().clone();
        let stopped_at = settings.now_ms();
        let process = self.durable().filter(|_| self.has_means_for(kind));
        let mut rotation = Ok(());
        match process {
            Some(process) => {
                process.stop(action == Action::Restart { crash: true }).await?;
                if rotates {
                    rotation = self.commands.run(&action).await;
                }
                process.start(settings.now_ms())?;
            }
            None if self.has_means_for(kind) => self.commands.run(&action).await?,
            None => drop(self.operator.perform(action).await?),
        }
        let state = self.recover(process, settings, stopped_at).await?;
        rotation.map(|()| state)
    }

    /// Waits for a hub that was stopped at `stopped_at`, and gives it back its `settings`.
    async fn recover(
        &self,
        process: Option<&Started>,
        settings: TestSettings,
        stopped_at: Option<u64>,
    ) -> Result<HubState, OperatorError> {
        let state = self.wait_until_ready(process).await.map_err(|cause| {
            OperatorError::NotStarted { cause: format!("after its restart, {cause}"), log: None }
        })?;
        settings.restore(&*self.operator, state, stopped_at).await
    }

    /// Any answer but a server error counts, so that a hub without `/healthz` is judged for it.
    async fn wait_until_ready(&self, process: Option<&Started>) -> Result<HubState, String> {
        let mut silence = format!("GET {}/healthz got no answer", self.hub.url());
        let answered = async {
            loop {
                let health = self.hub.send(Request::to(Route::Healthz).once()).await;
                if let Some(status) = process.and_then(Started::exit_status) {
                    return Err(format!("it ended with {status} before it answered"));
                }
                if health.is_ok_and(|reply| reply.status() < Reason::Internal.status()) {
                    match self.operator.state().await {
                        Ok(state) => return Ok(state),
                        Err(error) => silence = error.to_string(),
                    }
                }
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        };
        let patience = self.ready_within;
        let outcome = tokio::time::timeout(patience, answered).await;
        outcome.unwrap_or_else(|_| Err(format!("it was not ready in {patience:?}: {silence}")))
    }
}

#[async_trait]
impl Operator for Supervisor {
    async fn state(&self) -> Result<HubState, OperatorError> {
        drop(self.restarting.lock().await);
        Ok(self.with_restarts(self.operator.state().await?))
    }

    async fn perform(&self, action: Action) -> Result<HubState, OperatorError> {
        let outcome = if action.restarts() {
            self.restart(action.clone()).await
        } else {
            drop(self.restarting.lock().await);
            self.operator.perform(action.clone()).await
        };
        let state = outcome.map_err(|error| match error {
            OperatorError::NotStarted { cause, .. } => {
                OperatorError::NotStarted { cause, log: self.log() }
            }
            other => other,
        })?;
        // What a command has set, the hub has stored.
        if self.operator.reads_the_clock() {
            self.settings.lock().note(action, &state);
        }
        Ok(self.with_restarts(state))
    }

    /// A hub without agents has nothing to lose, so it need not be durable.
    async fn take_peers(&self, peers: &[Peer]) -> Result<(), OperatorError> {
        let process = match &self.started {
            Some(process) if process.write_peers(peers)? => process,
            _ => return add_peers(self, peers).await,
        };
        let _turn = self.restarting.lock().await;
        let settings = self.settings.lock().clone();
        let stopped_at = settings.now_ms();
        process.stop(false).await?;
        process.start(settings.now_ms())?;
        self.recover(Some(process), settings, stopped_at).await.map(drop)
    }

    fn reads_the_clock(&self) -> bool {
        self.operator.reads_the_clock()
    }

    fn log(&self) -> Option<String> {
        self.started.as_ref()?.log()
    }
}
