//! Hubs that are started and operated by the user's own programs.
//!
//! A command is a list of arguments that goes to the operating system as it is, never to a shell.

mod factory;
mod operator;
mod output;
mod process;
mod started;
mod template;

use std::path::PathBuf;
use std::process::{Command, Stdio};

use hubcheck_client::operator::{ActionKind, OperatorError};

pub(crate) use self::factory::CommandHubs;
pub(crate) use self::operator::CommandOperator;
pub(crate) use self::started::Started;
pub(crate) use self::template::Template;
use crate::TargetFile;

/// The actions that stop a hub. Only a [`Supervisor`](crate::supervisor::Supervisor) runs them.
pub(crate) const RESTARTS: [ActionKind; 2] = [ActionKind::Restart, ActionKind::RotateKey];

/// `words` as a command that runs in the file's folder, with its environment.
fn command(file: &TargetFile, words: &[String]) -> Command {
    let program = PathBuf::from(program(words));
    let mut command = Command::new(match program.components().count() {
        0 | 1 => program,
        _ => file.folder.join(program),
    });
    command.args(words.iter().skip(1)).current_dir(&file.folder).envs(&file.env);
    command.stdin(Stdio::null());
    command
}

/// Names a command by its program alone, since an argument may be a secret.
fn program(words: &[String]) -> &str {
    words.first().map_or("", String::as_str)
}

fn not_started(cause: impl ToString) -> OperatorError {
    OperatorError::NotStarted { cause: cause.to_string(), log: None }
}
