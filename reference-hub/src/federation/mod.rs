//! Peer hubs: who they are, how their requests are admitted, and how they are called.

mod inbound;
mod outbound;
mod peers;
mod pins;
mod status;

pub(crate) use self::inbound::authenticate_peer;
pub(crate) use self::outbound::{call_peer, home_unreachable};
pub(crate) use self::peers::{Federation, Link, Switch};
pub(crate) use self::pins::{peer_kel, pinned_kels};
pub(crate) use self::status::{ask_status, relay_status};
