//! The options that name a hub and the ways into it, for every command that judges one.

mod file;
mod headers;
mod validation;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use hubcheck_client::commands::{CommandHubs, CommandOperator};
use hubcheck_client::operator::{HubFactory, OperatorError};
use hubcheck_client::{ExtraHeaders, HttpTransport, Transport};
use hubcheck_conformance::Target;
use hubcheck_reference_hub::EmbeddedHubs;
use hubcheck_reports::TargetKind;
use hubcheck_reports::terminal::escaped;

use self::file::TargetFile;
use crate::arguments::{DEFAULT_TIMEOUT, base_url, control_api, time_limit};
use crate::{console, identities, text_file};

#[derive(clap::Args)]
#[group(id = "hub")]
#[command(next_help_heading = "Target")]
pub struct Args {
    /// The hub's base URL; without it or --target, the embedded reference hub is judged
    #[arg(help_heading = None::<&str>)]
    url: Option<String>,
    /// A target file, which says how to reach, start and operate the hub; see `hubcheck init`
    #[arg(long, value_name = "FILE")]
    target: Option<PathBuf>,
    /// The hub's control API, with its token in HUBCHECK_CONTROL_TOKEN; the run empties the hub
    #[arg(long, value_name = "URL")]
    control: Option<String>,
    /// Register the agents of this file, which the operator has admitted; see `hubcheck identities`
    #[arg(long, value_name = "FILE")]
    identities: Option<PathBuf>,
    /// Nobody relies on this hub: the run may leave agents behind and drain its rate limits
    #[arg(long, conflicts_with = "read_only")]
    disposable: bool,
    /// Store nothing at the hub, and register no agent
    #[arg(long)]
    pub read_only: bool,
    /// How long one exchange may take, such as 10s [default: 60s]
    #[arg(long, value_name = "DURATION", value_parser = time_limit)]
    timeout: Option<Duration>,
}

impl Args {
    /// The hub, started if need be. If it does not start, that has been said, and the inner error
    /// is the exit status.
    pub async fn open(&self) -> anyhow::Result<Result<Target, ExitCode>> {
        let file = self.target.as_deref().map(TargetFile::read).transpose()?;
        let file = file.unwrap_or_default();
        let http = self.http(&file)?;
        let transport: Arc<dyn Transport> = match file.headers.is_empty() {
            true => http.clone(),
            false => Arc::new(ExtraHeaders {
                transport: http.clone(),
                headers: headers::resolve(&file.headers)?,
            }),
        };
        let target = match self.url(&file)? {
            Some(url) => self.running_hub(Target::at(&url, transport), &file, http)?,
            None => {
                let (hubs, kind) = self.factory(&file, &transport)?;
                let stop = console::stop_request()?;
                let started = tokio::select! {
                    started = Target::started_by(hubs, kind, transport) => started,
                    () = stop => Err(OperatorError::Failed("interrupted".into())),
                };
                match started {
                    Ok(target) => target,
                    Err(error) => return Ok(Err(give_up(&error))),
                }
            }
        };
        Ok(Ok(Target { peer_address: file.peer_address.unwrap_or(target.peer_address), ..target }))
    }

    /// The arguments that give these options again.
    pub fn words(&self) -> Vec<String> {
        let shown = |file: &Option<PathBuf>| Some(file.as_ref()?.display().to_string());
        let timeout = self.timeout.map(humantime::format_duration);
        let settings = [
            ("--target", shown(&self.target)),
            ("--control", self.control.clone()),
            ("--identities", shown(&self.identities)),
            ("--timeout", timeout.map(|it| it.to_string())),
        ];
        let settings = settings.into_iter();
        let settings = settings.filter_map(|(flag, value)| Some([flag.to_owned(), value?]));
        (self.url.iter().cloned().chain(settings.flatten()))
            .chain(self.disposable.then(|| "--disposable".to_owned()))
            .chain(self.read_only.then(|| "--read-only".to_owned()))
            .collect()
    }

    fn http(&self, file: &TargetFile) -> anyhow::Result<Arc<HttpTransport>> {
        let timeout = self.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let Some(ca) = file.path(&file.ca) else {
            return Ok(Arc::new(HttpTransport::new(timeout)?));
        };
        let trusting =
            || anyhow::Ok(HttpTransport::trusting(text_file::read(&ca)?.as_bytes(), timeout)?);
        let transport = trusting().with_context(|| format!("cannot use {} as a CA", ca.display()));
        transport.map(Arc::new)
    }

    /// A file that calls one hub disposable, or holds its headers, must not be turned on another.
    fn url(&self, file: &TargetFile) -> anyhow::Result<Option<String>> {
        let named = file.url.is_some() || file.start.is_some();
        match &self.url {
            Some(_) if named => bail!("the target file names its own hub; leave out the URL"),
            None if self.target.is_some() && !named => {
                bail!("the target file has neither `url` nor [start]; add one, or give a URL")
            }
            url => (url.as_deref().or(file.url.as_deref()).map(base_url))
                .transpose()
                .context("the hub's URL is unusable"),
        }
    }

    fn running_hub(
        &self,
        mut target: Target,
        file: &TargetFile,
        http: Arc<HttpTransport>,
    ) -> anyhow::Result<Target> {
        target.disposable = self.disposable || file.disposable == Some(true);
        target.limits = file.limits.clone();
        let kept = self.identities.clone().or(file.path(&file.identities));
        target.identities = kept.as_deref().map(identities::read).transpose()?;
        if let Some(control) = self.control.as_ref().or(file.control.as_ref()) {
            ensure!(
                file.disposable != Some(false),
                "a run empties a hub with a control API, and the file says `disposable = false`"
            );
            return Ok(target.controlled_by(Arc::new(control_api(control, http)?)));
        }
        if !file.commands.is_empty() {
            target.operator = Some(Arc::new(CommandOperator::at(&target.url, file.profile())));
        }
        Ok(target)
    }

    fn factory(
        &self,
        file: &TargetFile,
        transport: &Arc<dyn Transport>,
    ) -> anyhow::Result<(Arc<dyn HubFactory>, TargetKind)> {
        ensure!(
            self.control.is_none() && self.identities.is_none(),
            "--control and --identities are for a hub that runs already; give its <URL>"
        );
        Ok(match file.launch()? {
            None => (Arc::new(EmbeddedHubs::default()), TargetKind::Embedded),
            Some(launch) => (
                Arc::new(CommandHubs::new(launch, file.profile(), transport.clone())),
                TargetKind::Started,
            ),
        })
    }
}

fn give_up(error: &OperatorError) -> ExitCode {
    let status = console::give_up(error);
    if let OperatorError::NotStarted { log: Some(log), .. } = error {
        console::note("The end of its log:");
        for line in log.lines() {
            console::note(format_args!("  {}", escaped(line)));
        }
    }
    status
}
