//! The hub under test, and the means that the user gave to reach into it.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use hubcheck_client::operator::{HubFactory, Operator, OperatorError, Setup};
use hubcheck_client::{KeptIdentities, Transport};
use hubcheck_reports::TargetKind;
use hubcheck_wire::registry::Limits;

/// A hub to judge or to load.
#[derive(Clone)]
pub struct Target {
    /// How the report describes it.
    pub kind: TargetKind,
    /// Its base URL.
    pub url: String,
    /// The way there.
    pub transport: Arc<dyn Transport>,
    /// Acts on it as its operator.
    pub operator: Option<Arc<dyn Operator>>,
    /// Starts more hubs like it.
    pub factory: Option<Arc<dyn HubFactory>>,
    /// Whether the run may leave agents behind and drain rate buckets.
    pub disposable: bool,
    /// Its limits, where no operator reports them.
    pub limits: Limits,
    /// The address of this machine on which played peers listen; the hub must reach it.
    pub peer_address: IpAddr,
    /// Agents that its operator has admitted, to register in place of new ones.
    pub identities: Option<KeptIdentities>,
}

impl Target {
    /// A hub known by its URL alone, and treated as someone's production hub.
    pub fn at(url: &str, transport: Arc<dyn Transport>) -> Self {
        Self {
            kind: TargetKind::Url,
            url: url.trim_end_matches('/').to_owned(),
            transport,
            operator: None,
            factory: None,
            disposable: false,
            limits: Limits::default(),
            peer_address: Ipv4Addr::LOCALHOST.into(),
            identities: None,
        }
    }

    /// The same hub with a control API, which makes it disposable.
    pub fn controlled_by(self, operator: Arc<dyn Operator>) -> Self {
        Self { kind: TargetKind::Controlled, operator: Some(operator), disposable: true, ..self }
    }

    /// Starts a hub for the run. Checks that disturb a hub get further ones from `factory`.
    pub async fn started_by(
        factory: Arc<dyn HubFactory>,
        kind: TargetKind,
        transport: Arc<dyn Transport>,
    ) -> Result<Self, OperatorError> {
        let first = factory.start(&Setup::default()).await?;
        let target = Self::at(&first.url, transport).controlled_by(first.operator);
        Ok(Self { kind, factory: Some(factory), ..target })
    }

    /// False if played peers would listen on loopback, and the hub's URL leads elsewhere.
    pub fn reaches_peers(&self) -> bool {
        self.is_local() || !self.peer_address.is_loopback()
    }

    /// Whether the hub's URL leads to this machine's loopback.
    pub fn is_local(&self) -> bool {
        let url = self.url.parse::<http::Uri>().unwrap_or_default();
        let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
    }
}
