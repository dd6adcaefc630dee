//! A hub that keeps its state on disk, for testing hubcheck's restarts. `docs/reference-hub.md`
//! shows how to run it.
//!
//! The reference hub is deterministic, so a journal of its inputs is its database.

/// The reference hub is compiled in a second time, so that a planted bug can reach its private
/// state while the library has no switch for it.
#[path = "../../src"]
#[allow(dead_code, unused_imports)]
mod reference {
    pub mod auth;
    pub mod config;
    pub mod control;
    pub mod directory;
    pub mod exchange;
    pub mod federation;
    pub mod hub;
    pub mod ids;
    pub mod info;
    pub mod money;
    pub mod registration;
    pub mod relay;
    pub mod reviews;
    pub mod routes;
    pub mod state;
    pub mod tables;
}

mod bugs;
mod journal;
mod machine;
mod shell;

use std::error::Error;
use std::path::Path;

use hubcheck_common::operator::Action;

use self::bugs::Bug;
use self::journal::{Entry, Input, Journal};
use self::machine::Machine;
use self::reference::hub::Hub;
use self::reference::*;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let bug = std::env::var("BUG").ok().filter(|name| !name.is_empty());
    let bug = bug.map(|name| Bug::named(&name).ok_or(format!("no bug is named {name}")));
    let bug = bug.transpose()?;
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["serve", folder, port, control_port] => {
            let mut machine = Machine::new(bug)?;
            let journal = Journal::open(Path::new(folder), |entry| drop(machine.apply(&entry)))?;
            shell::serve(machine, journal, bug, [port.parse()?, control_port.parse()?])?;
        }
        ["rotate-key", folder] => {
            let mut journal = Journal::open(Path::new(folder), drop)?;
            journal.append(&Entry::now(Input::Control(Some(Action::RotateKey))))?;
            journal.commit()?;
        }
        ["bugs"] => bugs::ALL.iter().for_each(|(name, _)| println!("{name}")),
        _ => {
            return Err("usage: durable serve DIR PORT CONTROL_PORT | rotate-key DIR | bugs".into());
        }
    }
    Ok(())
}
