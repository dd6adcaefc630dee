//! Hubs that are started and operated by the user's own programs.
//!
//! A command is a list of arguments that goes to the operating system as it is, never to a shell.

mod factory;
mod operator;
mod process;
mod template;
mod validation;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use hubcheck_wire::registry::Limits;

pub use self::factory::{CommandHubs, Launch};
pub use self::operator::CommandOperator;
pub use self::template::Template;
pub use self::validation::{UnfitCommand, validate};
use crate::operator::{ActionKind, Admission};

/// Holds the control API's token, which as an argument would show in process lists and CI logs.
pub const TOKEN_VARIABLE: &str = "HUBCHECK_CONTROL_TOKEN";

/// A token for a control API that nobody can guess.
pub fn random_token() -> String {
    format!("{:032x}", rand::random::<u128>())
}

/// What the user says about a hub, and the commands that act on it.
#[derive(Clone)]
pub struct Profile {
    /// Where commands run, and where a program given by a relative path is found.
    pub folder: PathBuf,
    /// Added to the environment of every command.
    pub environment: BTreeMap<String, String>,
    /// The command of each action on offer.
    pub commands: BTreeMap<ActionKind, Template>,
    /// The mode that the hub is in before any command has run.
    pub admission: Admission,
    /// The limits that it has unless it is started with others.
    pub limits: Limits,
}

impl Profile {
    fn command(&self, words: &[String]) -> Command {
        let program = PathBuf::from(words.first().cloned().unwrap_or_default());
        let mut command = Command::new(match program.components().count() {
            0 | 1 => program,
            _ => self.folder.join(program),
        });
        command
            .args(words.iter().skip(1))
            .current_dir(&self.folder)
            .envs(&self.environment)
            .stdin(Stdio::null());
        command
    }
}

/// Names a command by its program alone, since an argument may be a secret.
fn program(words: &[String]) -> &str {
    words.first().map_or("", String::as_str)
}
