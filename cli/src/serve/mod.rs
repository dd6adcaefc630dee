//! `hubcheck serve`: the reference hub.

mod federation_file;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::ValueEnum;
use hubcheck_client::Clock;
use hubcheck_client::operator::Admission;
use hubcheck_reference_hub::{ControlConfig, HubConfig, Server, ServerConfig};
use hubcheck_targets::settings::{TOKEN_VARIABLE, base_url, control_token, random_token};
use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::Limit;

use crate::arguments::{assignment, listen_address};
use crate::{console, seed_file, stopping};

const IDENTITY_FORMAT: &str = "hubcheck-hub-identity/1";

#[derive(clap::Args)]
pub struct Args {
    /// Where the hub listens; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8088")]
    #[arg(value_parser = listen_address)]
    listen: SocketAddr,
    /// Who may register
    #[arg(long, value_name = "MODE", default_value = "open", ignore_case = true)]
    admission: Door,
    /// Serve the control API here, under the token in HUBCHECK_CONTROL_TOKEN or a random one
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    control: Option<SocketAddr>,
    /// Keep the hub's private identity in this file, which is created if missing
    #[arg(long, value_name = "FILE")]
    identity: Option<PathBuf>,
    /// Print the AID of --identity and exit
    #[arg(long, requires = "identity")]
    print_aid: bool,
    /// Federate with the peers in this federation.json
    #[arg(long, value_name = "FILE")]
    federation: Option<PathBuf>,
    /// The address that the hub gives as its own, if not the one that a request came to
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Change a limit, such as pow_bits=8; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = limit)]
    limit: Vec<(Limit, u64)>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Door {
    /// Anyone with a proof of work
    Open,
    /// Only those admitted through the control API
    Closed,
}

pub async fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let admission = match args.admission {
        Door::Open => Admission::Open,
        Door::Closed => Admission::Closed,
    };
    let public_url =
        args.public_url.as_deref().map(base_url).transpose().context("cannot use --public-url")?;
    let federation = args.federation.as_deref().map(federation_file::read).transpose()?;
    let clock = Clock::system();
    let stored = |file| {
        seed_file::create_if_missing(file, IDENTITY_FORMAT)?;
        seed_file::read(file, IDENTITY_FORMAT)
            .map(|seed| Identity::hub(seed.bytes, seed.created_ms))
    };
    let identity = args.identity.as_deref().map(stored).transpose()?;
    if let Some(identity) = identity.as_ref().filter(|_| args.print_aid) {
        console::print(format_args!("{}\n", identity.aid()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut hub = HubConfig {
        admission,
        identity,
        public_url,
        federation: federation.unwrap_or_default(),
        ..HubConfig::new(clock, rand::random())
    };
    for (limit, value) in args.limit {
        hub.limits.set(limit, value);
    }
    let control = args.control.map(control_config).transpose()?;
    let stop = stopping::request()?;
    let server = Server::start(ServerConfig { hub, listen: args.listen, control })?;
    console::note(match args.identity {
        Some(_) => "This hub keeps only its identity on disk: agents and mail end with it.",
        None => "This hub keeps nothing on disk: agents, mail and its identity end with it.",
    });
    console::print(format_args!("listening on {}\n", server.url()))?;
    if let Some(url) = server.control_url() {
        console::print(format_args!("control on {url}\n"))?;
    }
    console::print(format_args!("aid {}\n", server.hub().aid()))?;
    stop.await;
    Ok(ExitCode::SUCCESS)
}

fn control_config(listen: SocketAddr) -> anyhow::Result<ControlConfig> {
    let token = control_token()?.unwrap_or_else(|| {
        let token = random_token();
        console::note("No control token was set, so this one is random. To use the control API:");
        console::note(format_args!("  export {TOKEN_VARIABLE}={token}"));
        token
    });
    Ok(ControlConfig { listen, token })
}

fn limit(text: &str) -> anyhow::Result<(Limit, u64)> {
    let (name, value) = assignment(text)?;
    Ok((serde_json::from_value(name.into())?, value.parse()?))
}
