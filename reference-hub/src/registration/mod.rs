//! Joining and leaving, key histories, key sets, notices and profiles.

mod agents;
mod door;
mod history;
mod keys;
mod notice;
mod profile;
mod register;
pub(crate) mod weight;

pub(crate) use self::agents::{Agent, Agents};
pub(crate) use self::door::Door;
pub(crate) use self::history::{agent_kel, push_kel};
pub(crate) use self::keys::{Published, agent_keys, publish_keys};
pub(crate) use self::notice::{notice, notice_for};
pub(crate) use self::profile::{Profile, deregister, set_profile, set_visibility};
pub(crate) use self::register::register;
