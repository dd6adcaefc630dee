//! Joining and leaving, key histories, key sets, and profiles.

mod admission;
mod history;
mod keys;
mod profile;
mod register;

pub(crate) use self::history::{agent_kel, push_kel};
pub(crate) use self::keys::{agent_keys, publish_keys};
pub(crate) use self::profile::{deregister, set_profile, set_visibility};
pub(crate) use self::register::register;
