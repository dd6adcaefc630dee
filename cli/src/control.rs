//! `hubcheck control`: one call of a hub's control API.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use hubcheck_client::HttpTransport;
use hubcheck_client::operator::{Action, Operator};
use hubcheck_targets::settings::{DEFAULT_TIMEOUT, control_api};
use serde_json::{Map, Value};

use crate::arguments::assignment;
use crate::console;

#[derive(clap::Args)]
pub struct Args {
    /// The control API's base URL; its token is in HUBCHECK_CONTROL_TOKEN
    url: String,
    /// An action, such as admit or set_admission; without one, the hub's state is printed
    action: Option<String>,
    /// The action's members, such as aid=bafy... or mode=closed
    #[arg(value_name = "NAME=VALUE", value_parser = assignment)]
    members: Vec<(String, String)>,
}

pub async fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let api = control_api(&args.url, Arc::new(HttpTransport::new(DEFAULT_TIMEOUT)?))?;
    let outcome = match args.action {
        Some(name) => api.perform(action(name, args.members)?).await.map(|_| None),
        None => api.state().await.map(Some),
    };
    match outcome {
        Ok(Some(state)) => console::print(serde_json::to_string_pretty(&state)? + "\n")?,
        Ok(None) => {}
        Err(error) => return Ok(console::give_up(error)),
    }
    Ok(ExitCode::SUCCESS)
}

/// A value is JSON if it reads as JSON, and text otherwise.
fn action(name: String, members: Vec<(String, String)>) -> anyhow::Result<Action> {
    let value = |text: String| serde_json::from_str(&text).unwrap_or(Value::String(text));
    let members = members.into_iter().map(|(name, text)| (name, value(text)));
    let mut object: Map<_, _> = members.collect();
    object.insert("action".to_owned(), name.into());
    serde_json::from_value(object.into()).context("this is not an action")
}
