//! `hubcheck serve`: the reference hub.

use std::net::SocketAddr;
use std::process::ExitCode;

use clap::ValueEnum;
use hubcheck_client::Clock;
use hubcheck_client::operator::Admission;
use hubcheck_reference_hub::{ControlConfig, HubConfig, Server, ServerConfig};

use crate::arguments::{TOKEN_VARIABLE, control_token, listen_address};
use crate::console;

#[derive(clap::Args)]
pub struct Args {
    /// Where the hub listens; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8088", value_parser = listen_address)]
    listen: SocketAddr,
    /// Who may register
    #[arg(long, value_name = "MODE", default_value = "open", ignore_case = true)]
    admission: Door,
    /// Serve the control API here, under the token in HUBCHECK_CONTROL_TOKEN or a random one
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    control: Option<SocketAddr>,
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
    let hub = HubConfig {
        admission,
        ..HubConfig::new(Clock::system(), rand::random())
    };
    let control = args.control.map(control_config).transpose()?;
    let stop = console::stop_request()?;
    let server = Server::start(ServerConfig {
        hub,
        listen: args.listen,
        control,
    })?;
    console::note("This hub keeps nothing on disk: agents, mail and its identity end with it.");
    console::print(format_args!("listening on {}\n", server.url()))?;
    if let Some(url) = server.control_url() {
        console::print(format_args!("control on {url}\n"))?;
    }
    stop.await;
    Ok(ExitCode::SUCCESS)
}

fn control_config(listen: SocketAddr) -> anyhow::Result<ControlConfig> {
    let token = control_token()?.unwrap_or_else(|| {
        let token = format!("{:032x}", rand::random::<u128>());
        console::note("No control token was set, so this one is random. To use the control API:");
        console::note(format_args!("  export {TOKEN_VARIABLE}={token}"));
        token
    });
    Ok(ControlConfig { listen, token })
}
