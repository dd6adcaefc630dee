//! The options that name a hub and the ways into it, for every command that judges one.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use hubcheck_client::operator::{Operator, OperatorError};
use hubcheck_reference_hub::EmbeddedHubs;
use hubcheck_reports::terminal::escaped;
use hubcheck_targets::settings::time_limit;
use hubcheck_targets::{Access, AsFound, Target, TargetFile};

use crate::{console, identities, stopping};

#[derive(clap::Args)]
#[group(id = "hub")]
#[command(next_help_heading = "Target")]
pub struct Args {
    /// The hub's base URL; without it or --target, the embedded reference hub is judged
    #[arg(help_heading = None::<&str>)]
    url: Option<String>,
    /// A target file, which says how to reach, start and operate the hub; see `hubcheck init`
    #[arg(long, value_name = "FILE")]
    target: Vec<PathBuf>,
    /// The hub's control API, with its token in HUBCHECK_CONTROL_TOKEN; the run empties the hub
    #[arg(long, value_name = "URL")]
    control: Vec<String>,
    /// Register the agents of this file, which the operator has admitted; see `hubcheck identities`
    #[arg(long, value_name = "FILE")]
    identities: Vec<PathBuf>,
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
        ensure!(
            self.target.len().max(self.control.len()).max(self.identities.len()) <= 1,
            "give --target, --control and --identities once; only a simulation takes several hubs"
        );
        open(self.access(0, self.url.as_ref())?).await
    }

    /// Like [`Args::open`], for each hub that is named here or in `more_urls`.
    pub async fn open_all(
        &self,
        more_urls: &[String],
    ) -> anyhow::Result<Result<Vec<Target>, ExitCode>> {
        let urls: Vec<_> = self.url.iter().chain(more_urls).collect();
        let hubs = urls.len().max(self.target.len());
        ensure!(
            self.control.len().max(self.identities.len()) <= hubs,
            "each --control or --identities belongs to a hub's URL, and there are more of them"
        );
        let mut targets = Vec::<Target>::new();
        for place in 0..hubs {
            let target = match open(self.access(place, urls.get(place).copied())?).await? {
                Ok(target) => target,
                Err(status) => return Ok(Err(status)),
            };
            ensure!(targets.iter().all(|it| it.url != target.url), "{} is named twice", target.url);
            targets.push(target);
        }
        Ok(Ok(targets))
    }

    /// The options that stand at `place` among their like.
    fn access(&self, place: usize, url: Option<&String>) -> anyhow::Result<Access> {
        let file = self.target.get(place).map(|file| TargetFile::read(file)).transpose()?;
        let kept = self.identities.get(place).cloned().or_else(|| file.as_ref()?.identities());
        Ok(Access {
            url: url.cloned(),
            file,
            control: self.control.get(place).cloned(),
            identities: kept.as_deref().map(identities::read).transpose()?,
            disposable: self.disposable,
            read_only: self.read_only,
            timeout: self.timeout,
        })
    }

    /// The arguments that give these options again.
    pub fn words(&self) -> Vec<String> {
        let shown = |files: &[PathBuf]| files.iter().map(|it| it.display().to_string()).collect();
        let timeout = self.timeout.map(humantime::format_duration);
        let settings = [
            ("--target", shown(&self.target)),
            ("--control", self.control.clone()),
            ("--identities", shown(&self.identities)),
            ("--timeout", Vec::from_iter(timeout.map(|it| it.to_string()))),
        ];
        let settings = settings.into_iter().flat_map(|(flag, values)| {
            values.into_iter().map(move |value| [flag.to_owned(), value])
        });
        (self.url.iter().cloned().chain(settings.flatten()))
            .chain(self.disposable.then(|| "--disposable".to_owned()))
            .chain(self.read_only.then(|| "--read-only".to_owned()))
            .collect()
    }
}

async fn open(access: Access) -> anyhow::Result<Result<Target, ExitCode>> {
    let stop = stopping::request()?;
    let opened = tokio::select! {
        biased;
        opened = access.open(Arc::new(EmbeddedHubs::default())) => opened?,
        () = stop => Err(OperatorError::Failed("interrupted".into())),
    };
    Ok(opened.map_err(|error| give_up(&error)))
}

/// Does `work`, and then puts back what it changed through `operators`.
pub async fn leaving_as_found<T>(
    operators: impl IntoIterator<Item = Arc<dyn Operator>>,
    work: impl Future<Output = T>,
) -> T {
    let noted = async {
        let mut hubs = Vec::new();
        for operator in operators {
            hubs.push(AsFound::note(operator).await?);
        }
        Ok::<_, OperatorError>(hubs)
    };
    // The work meets the same error before it changes any hub, and reports it.
    let hubs = noted.await.unwrap_or_default();
    let outcome = work.await;
    for hub in hubs {
        if let Err(error) = hub.restore().await {
            console::note(format_args!("A hub was not reset: {}", escaped(&error.to_string())));
        }
    }
    outcome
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
