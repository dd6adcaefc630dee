//! Fresh hubs from a start command.

use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use hubcheck_client::operator::{
    Action, ActionKind, Deployment, HubFactory, HubState, Operator, OperatorError, Peer, Setup,
};
use hubcheck_client::{Clock, Connection, ControlApi, Request, Transport};
use hubcheck_wire::registry::{Reason, Route};
use serde_json::json;

use super::process::Process;
use super::template::Values;
use super::{CommandOperator, command, program};
use crate::file::Start;
use crate::settings::{TOKEN_VARIABLE, random_token};
use crate::{Preparer, TargetFile};

/// Below the ports that systems hand out themselves, so none is taken before the hub binds it.
const PORTS: Range<u16> = 20_000..32_000;
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A [`HubFactory`] that starts each hub on a free loopback port, with an empty data folder.
pub struct CommandHubs {
    file: Arc<TargetFile>,
    start: Start,
    ready_within: Duration,
    transport: Arc<dyn Transport>,
    token: String,
    ports_tried: AtomicUsize,
}

/// A hub's operator, and its process.
struct Started {
    operator: Box<dyn Operator>,
    process: Process,
    token: String,
}

impl CommandHubs {
    /// `None` if `file` has no start command. Every command finds a token, made for this run, in
    /// [`TOKEN_VARIABLE`].
    pub fn of(
        mut file: Arc<TargetFile>,
        transport: Arc<dyn Transport>,
    ) -> anyhow::Result<Option<Self>> {
        let Some(start) = file.start.clone() else {
            return Ok(None);
        };
        let (token, ready_within) = (random_token(), start.ready_within()?);
        Arc::make_mut(&mut file).env.insert(TOKEN_VARIABLE.to_owned(), token.clone());
        let ports_tried = rand::random_range(0..PORTS.len()).into();
        Ok(Some(Self { file, start, ready_within, transport, token, ports_tried }))
    }

    fn free_port(&self) -> Result<u16, OperatorError> {
        let next = |_| {
            let tried = self.ports_tried.fetch_add(1, Ordering::Relaxed);
            { PORTS }.nth(tried % PORTS.len())
        };
        let is_free = |&port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok();
        let port = PORTS.filter_map(next).find(is_free);
        port.ok_or_else(|| failed(format!("no port in {PORTS:?} is free")))
    }

    fn spawn(&self, setup: &Setup, values: &mut Values) -> Result<Process, OperatorError> {
        let data = tempfile::TempDir::with_prefix("hubcheck-hub-").map_err(failed)?;
        values.insert("dir".to_owned(), data.path().display().to_string());
        if let Some(file) = &self.start.peers_file {
            write_peers(&data.path().join(file), &setup.peers).map_err(failed)?;
        }
        let mut words = self.start.command.fill(values);
        for (limit, value) in &setup.limits {
            let mut values = values.clone();
            values.insert("value".to_owned(), value.to_string());
            let arguments = self.start.limits.get(limit);
            words.extend(arguments.iter().flat_map(|it| it.fill(&values)));
        }
        Process::spawn(command(&self.file, &words), data)
            .map_err(|error| failed(format!("`{}` cannot be run: {error}", program(&words))))
    }

    fn commands(&self, setup: &Setup, values: Values) -> CommandOperator {
        let mut operator = CommandOperator::new(self.file.clone(), values);
        let state = operator.state.get_mut();
        state.adjustable_limits.extend(self.start.limits.keys());
        for (&limit, &value) in &setup.limits {
            state.limits.set(limit, value);
        }
        if self.start.peers_file.is_some() {
            state.actions.insert(ActionKind::AddPeer);
        }
        operator
    }

    /// Any answer but a server error counts, so that a hub without `/healthz` is judged for it.
    async fn wait_for(&self, url: &str, hub: &Started) -> Result<(), String> {
        let connection = Connection::new(self.transport.clone(), url, Clock::system());
        let mut silence = format!("GET {url}/healthz got no answer");
        let answered = async {
            loop {
                let health = connection.send(Request::to(Route::Healthz).once()).await;
                if let Some(status) = hub.process.exit_status() {
                    return Err(format!("it ended with {status} before it answered"));
                }
                if health.is_ok_and(|reply| reply.status() < Reason::Internal.status()) {
                    match hub.state().await {
                        Ok(_) => return Ok(()),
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
impl HubFactory for CommandHubs {
    async fn start(&self, setup: &Setup) -> Result<Deployment, OperatorError> {
        let (port, control_port) = (self.free_port()?, self.free_port()?);
        let url = format!("http://127.0.0.1:{port}");
        let mut values = Values::from([
            ("url".to_owned(), url.clone()),
            ("port".to_owned(), port.to_string()),
            ("control_port".to_owned(), control_port.to_string()),
        ]);
        let (process, token) = (self.spawn(setup, &mut values)?, self.token.clone());
        let operator: Box<dyn Operator> = if self.start.control {
            let (transport, url) =
                (self.transport.clone(), format!("http://127.0.0.1:{control_port}"));
            Box::new(ControlApi::new(transport, &url, token.clone()))
        } else {
            Box::new(self.commands(setup, values))
        };
        let hub = Started { operator, process, token };
        if let Err(cause) = self.wait_for(&url, &hub).await {
            let log = hub.log();
            return Err(OperatorError::NotStarted { cause, log });
        }
        // What the start command has not taken is set now.
        let peers = if self.start.peers_file.is_some() { Vec::new() } else { setup.peers.clone() };
        let operator: Arc<dyn Operator> = Arc::new(hub);
        Preparer::of(Some(operator.clone())).await?.apply(Setup { peers, ..setup.clone() }).await?;
        Ok(Deployment { url, operator })
    }
}

#[async_trait]
impl Operator for Started {
    async fn state(&self) -> Result<HubState, OperatorError> {
        self.operator.state().await
    }

    async fn perform(&self, action: Action) -> Result<HubState, OperatorError> {
        self.operator.perform(action).await
    }

    fn reads_the_clock(&self) -> bool {
        self.operator.reads_the_clock()
    }

    fn log(&self) -> Option<String> {
        let log = self.process.log().ok().filter(|log| !log.is_empty())?;
        Some(log.replace(&self.token, "[hidden]"))
    }
}

fn write_peers(file: &Path, peers: &[Peer]) -> std::io::Result<()> {
    let table = json!({
        "delivery": "allowlist", "discovery": "allowlist", "witness": "off", "peers": peers,
    });
    file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    std::fs::write(file, table.to_string())
}

fn failed(cause: impl ToString) -> OperatorError {
    OperatorError::NotStarted { cause: cause.to_string(), log: None }
}
