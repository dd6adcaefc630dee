//! Refusing a command that would not do what it seems to say.

use std::fmt::Display;

use super::{Launch, Profile, Template};
use crate::operator::ActionKind;

/// What every command may say about a hub that runs already, and about a started one.
const ABOUT_RUNNING_HUB: &[&str] = &["url"];
const ABOUT_STARTED_HUB: &[&str] = &["url", "port", "control_port", "dir"];

/// A command, by its key in a target file, and what is wrong with it.
#[derive(Debug, thiserror::Error)]
#[error("{key}: {fault}")]
pub struct UnfitCommand {
    key: String,
    fault: String,
}

/// Each command uses the placeholders that it needs, and none that would have no value.
pub fn validate(profile: &Profile, launch: Option<&Launch>) -> Result<(), UnfitCommand> {
    let about_hub = match launch {
        Some(launch) => validate_launch(launch).map(|()| ABOUT_STARTED_HUB)?,
        None => ABOUT_RUNNING_HUB,
    };
    profile.commands.iter().try_for_each(|(&action, command)| {
        validate_action(action, command, about_hub).map_err(at(format!("commands.{action}")))
    })
}

fn validate_launch(launch: &Launch) -> Result<(), UnfitCommand> {
    let needed: &[&[&str]] = match launch.control {
        true => &[&["port", "url"], &["control_port"]],
        false => &[&["port", "url"]],
    };
    validate_template(&launch.command, ABOUT_STARTED_HUB, needed).map_err(at("start.command"))?;
    let known = [ABOUT_STARTED_HUB, &["value"]].concat();
    launch.limits.iter().try_for_each(|(limit, arguments)| {
        validate_template(arguments, &known, &[&["value"]])
            .map_err(at(format!("start.limits.{limit}")))
    })
}

/// A command that ignores part of its action would make a correct hub look broken.
fn validate_action(action: ActionKind, command: &Template, hub: &[&str]) -> Result<(), String> {
    let own = placeholders_of(action).ok_or("this action needs a control API")?;
    let needed = match action {
        ActionKind::Admit => vec![&["aid"][..]],
        ActionKind::OpenWindow => vec![&["places"][..], &["duration_ms", "duration_minutes"]],
        _ => own.chunks(1).collect(),
    };
    validate_template(command, &[own, hub].concat(), &needed)
}

/// `command` uses only `known` placeholders, and one of each set that is `needed`.
fn validate_template(command: &Template, known: &[&str], needed: &[&[&str]]) -> Result<(), String> {
    if command.is_empty() {
        return Err("it is empty".to_owned());
    }
    if let Some(name) = command.placeholders().find(|name| !known.contains(name)) {
        return Err(format!("{{{name}}} is unknown here; there are {{{}}}", known.join("}, {")));
    }
    match needed.iter().find(|names| !command.placeholders().any(|name| names.contains(&name))) {
        Some(names) => Err(format!("it must use {{{}}}", names.join("} or {"))),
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
        Reset | SetClock | AdvanceClock | SetLimits | FailNext => return None,
    })
}

fn at(key: impl Display) -> impl FnOnce(String) -> UnfitCommand {
    move |fault| UnfitCommand { key: key.to_string(), fault }
}
