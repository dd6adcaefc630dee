//! From what the user gave to a hub that answers.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use hubcheck_client::operator::{HubFactory, OperatorError};
use hubcheck_client::{Consent, ExtraHeaders, HttpTransport, KeptIdentities, Paired, Transport};
use hubcheck_reports::TargetKind;

use crate::commands::{CommandHubs, CommandOperator};
use crate::settings::{DEFAULT_TIMEOUT, base_url, control_api};
use crate::supervisor::Supervisor;
use crate::{Target, TargetFile, text_file};

/// The options that name a hub and the ways into it.
#[derive(Default)]
pub struct Access {
    /// The hub's base URL.
    pub url: Option<String>,
    /// A target file.
    pub file: Option<TargetFile>,
    /// The base URL of the hub's control API, in place of the file's.
    pub control: Option<String>,
    /// Agents that the hub's operator has admitted.
    pub identities: Option<KeptIdentities>,
    /// Whether the user says that nobody relies on the hub.
    pub disposable: bool,
    /// Whether nothing may be stored at the hub.
    pub read_only: bool,
    /// How long one exchange may take.
    pub timeout: Option<Duration>,
}

impl Access {
    /// The hub, started if need be; one from `embedded` if none is named. The outer error is a
    /// mistake in the options, and the inner one a hub that did not start.
    pub async fn open(
        self,
        embedded: Arc<dyn HubFactory>,
    ) -> anyhow::Result<Result<Target, OperatorError>> {
        let file = self.file();
        if self.url.is_some() || self.file.is_some() && file.start.is_none() {
            return self.running_hub().map(Ok);
        }
        ensure!(
            self.control.is_none() && self.identities.is_none(),
            "--control and --identities are for a hub that runs already; give its <URL>"
        );
        let transport = with_headers(self.http(&file)?, &file)?;
        let (hubs, kind) = match CommandHubs::of(file.clone(), transport.clone())? {
            Some(hubs) => (Arc::new(hubs) as _, TargetKind::Started),
            None => (embedded, TargetKind::Embedded),
        };
        Ok(Target::started_by(hubs, kind, transport).await.map(|it| it.with_peers_of(&file)))
    }

    /// The hub at the URL, to which nothing is sent yet.
    pub fn running_hub(self) -> anyhow::Result<Target> {
        let file = self.file();
        let http = self.http(&file)?;
        let transport = with_headers(http.clone(), &file)?;
        let mut target = Target {
            disposable: self.disposable || file.disposable == Some(true),
            limits: file.limits.clone(),
            ..Target::at(&self.url(&file)?, transport).with_peers_of(&file)
        };
        target.identities = self.identities;
        let commands = Arc::new(CommandOperator::at(&target.url, file.clone()));
        if let Some(control) = self.control.as_ref().or(file.control.as_ref()) {
            ensure!(
                file.disposable != Some(false),
                "a run empties a hub with a control API, and the file says `disposable = false`"
            );
            let consent = match (self.read_only, target.disposable) {
                (true, _) => Consent::ReadOnly,
                (false, true) => Consent::Disposable,
                (false, false) => Consent::IfProven,
            };
            let control = control_api(control, http)?;
            let control = Paired::new(control, target.transport.clone(), &target.url, consent);
            target = target.controlled_by(Arc::new(control));
        } else if !file.commands.is_empty() {
            target.operator = Some(commands.clone());
        }
        // Nobody else may rely on a hub that is restarted.
        if let Some(operator) = target.operator.take_if(|_| target.disposable && !self.read_only) {
            let hub = Supervisor::new(operator, commands, target.transport.clone(), &target.url);
            target.operator = Some(Arc::new(hub));
        }
        Ok(target)
    }

    fn file(&self) -> Arc<TargetFile> {
        self.file.clone().unwrap_or_default().into()
    }

    fn http(&self, file: &TargetFile) -> anyhow::Result<Arc<HttpTransport>> {
        let timeout = self.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let Some(ca) = file.ca() else {
            return Ok(Arc::new(HttpTransport::new(timeout)?));
        };
        let trusting =
            || anyhow::Ok(HttpTransport::trusting(text_file::read(&ca)?.as_bytes(), timeout)?);
        let transport = trusting().with_context(|| format!("cannot use {} as a CA", ca.display()));
        transport.map(Arc::new)
    }

    /// A file that calls one hub disposable, or holds its headers, must not be turned on another.
    fn url(&self, file: &TargetFile) -> anyhow::Result<String> {
        let url = match (&self.url, &file.url) {
            (Some(url), None) if file.start.is_none() => url,
            (None, Some(url)) => url,
            (Some(_), _) => bail!("the target file names its own hub; leave out the URL"),
            (None, None) => {
                bail!("the target file has neither `url` nor [start]; add one, or give a URL")
            }
        };
        base_url(url).context("the hub's URL is unusable")
    }
}

fn with_headers(http: Arc<HttpTransport>, file: &TargetFile) -> anyhow::Result<Arc<dyn Transport>> {
    let headers = file.headers()?;
    Ok(if headers.is_empty() { http } else { Arc::new(ExtraHeaders { transport: http, headers }) })
}

impl Target {
    fn with_peers_of(self, file: &TargetFile) -> Self {
        Self { peer_address: file.peer_address.unwrap_or(self.peer_address), ..self }
    }
}
