//! Refusing a command whose placeholders do not fit its job.

use anyhow::{Context, bail, ensure};
use hubcheck_client::operator::ActionKind;

use super::{Start, TargetFile};
use crate::commands::Template;

/// What every command may say about a hub that runs already, and about a started one.
const ABOUT_RUNNING_HUB: &[&str] = &["url"];
const ABOUT_STARTED_HUB: &[&str] = &["url", "port", "control_port", "dir"];

/// Each command uses the placeholders that it needs, and none that would have no value.
pub fn validate(file: &TargetFile) -> anyhow::Result<()> {
    let about_hub = match &file.start {
        Some(start) => validate_start(start).map(|()| ABOUT_STARTED_HUB)?,
        None => ABOUT_RUNNING_HUB,
    };
    file.commands.iter().try_for_each(|(&action, command)| {
        validate_action(action, command, about_hub).context(format!("commands.{action}"))
    })
}

fn validate_start(start: &Start) -> anyhow::Result<()> {
    let needed: &[&[&str]] = match start.control {
        true => &[&["port", "url"], &["control_port"]],
        false => &[&["port", "url"]],
    };
    validate_template(&start.command, ABOUT_STARTED_HUB, needed).context("start.command")?;
    let known = [ABOUT_STARTED_HUB, &["value"]].concat();
    start.limits.iter().try_for_each(|(limit, arguments)| {
        validate_template(arguments, &known, &[&["value"]]).context(format!("start.limits.{limit}"))
    })
}

/// A command that ignores part of its action would make a correct hub look broken.
fn validate_action(action: ActionKind, command: &Template, hub: &[&str]) -> anyhow::Result<()> {
    let own = placeholders_of(action).context("this action needs a control API")?;
    let needed = match action {
        ActionKind::Admit => vec![&["aid"][..]],
        ActionKind::OpenWindow => vec![&["places"][..], &["duration_ms", "duration_minutes"]],
        ActionKind::Restart => vec![own],
        _ => own.chunks(1).collect(),
    };
    validate_template(command, &[own, hub].concat(), &needed)
}

/// `command` uses only `known` placeholders, and one of each set that is `needed`.
fn validate_template(command: &Template, known: &[&str], needed: &[&[&str]]) -> anyhow::Result<()> {
    ensure!(!command.is_empty(), "it is empty");
    if let Some(name) = command.placeholders().find(|name| !known.contains(name)) {
        bail!("{{{name}}} is unknown here; there are {{{}}}", known.join("}, {"));
    }
    match needed.iter().find(|names| !command.placeholders().any(|name| names.contains(&name))) {
        Some(names) => bail!("it must use {{{}}}", names.join("} or {")),
        None => Ok(()),
    }
}

/// The placeholders of an action's command; `None` if the action takes a control API.
fn placeholders_of(action: ActionKind) -> Option<&'static [&'static str]> {
    use ActionKind::*;
    Some(match action {
        Admit => &["aid", "grant"],
        RevokeAdmission => &["aid"],
        Grant => &["aid", "amount"],
        SetAdmission => &["mode"],
        OpenWindow => &["places", "duration_ms", "duration_minutes"],
        SetQuota => &["aid", "first_contacts_per_minute", "stranger_envelopes", "stranger_bytes"],
        AddPeer => &["aid", "endpoint"],
        ClearDebt => &["peer", "amount"],
        Restart => &["signal", "crash"],
        RotateKey => &[],
        Reset | SetClock | AdvanceClock | SetLimits | FailNext => {
            return None;
        }
    })
}
