//! Fresh hubs from a start command.

use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use hubcheck_client::operator::{
    ActionKind, Deployment, HubFactory, Operator, OperatorError, Setup,
};
use hubcheck_client::{ControlApi, Transport};

use super::template::Values;
use super::{CommandOperator, Started, not_started};
use crate::file::Start;
use crate::settings::{TOKEN_VARIABLE, random_token};
use crate::supervisor::Supervisor;
use crate::{Preparer, TargetFile};

/// Below the ports that systems hand out themselves, so none is taken before the hub binds it.
const PORTS: Range<u16> = 20_000..32_000;

/// A [`HubFactory`] that starts each hub on a free loopback port, with an empty data folder.
pub struct CommandHubs {
    file: Arc<TargetFile>,
    start: Start,
    ready_within: Duration,
    transport: Arc<dyn Transport>,
    token: String,
    ports_tried: AtomicUsize,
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
        port.ok_or_else(|| not_started(format!("no port in {PORTS:?} is free")))
    }

    fn spawn(
        &self,
        setup: &Setup,
        port: u16,
        values: &mut Values,
    ) -> Result<Started, OperatorError> {
        let data = tempfile::TempDir::with_prefix("hubcheck-hub-").map_err(not_started)?;
        values.insert("dir".to_owned(), data.path().display().to_string());
        let mut words = self.start.command.fill(values);
        for (limit, value) in &setup.limits {
            let mut values = values.clone();
            values.insert("value".to_owned(), value.to_string());
            let arguments = self.start.limits.get(limit);
            words.extend(arguments.iter().flat_map(|it| it.fill(&values)));
        }
        Started::new(self.file.clone(), words, port, data, &setup.peers)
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
        let started = self.spawn(setup, port, &mut values)?;
        let commands = Arc::new(self.commands(setup, values));
        let operator: Arc<dyn Operator> = if self.start.control {
            let url = format!("http://127.0.0.1:{control_port}");
            Arc::new(ControlApi::new(self.transport.clone(), &url, self.token.clone()))
        } else {
            commands.clone()
        };
        let hub = Supervisor::new(operator, commands, self.transport.clone(), &url);
        let hub = hub.owning(started, self.ready_within).await?;
        // What the start command has not taken is set now.
        let peers = if self.start.peers_file.is_some() { Vec::new() } else { setup.peers.clone() };
        let operator: Arc<dyn Operator> = Arc::new(hub);
        Preparer::of(Some(operator.clone())).await?.apply(Setup { peers, ..setup.clone() }).await?;
        Ok(Deployment { url, operator })
    }
}
