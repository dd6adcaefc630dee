//! Peer hubs: how their requests are admitted, and how they are called.

mod buckets;
mod forward;
mod homes;
mod inbound;
mod lookup;
mod messages;
mod origin;
mod outbound;
mod pins;
mod status;
mod streams;

pub(crate) use self::buckets::{peer_entries, serve_bucket};
pub(crate) use self::forward::forward;
pub(crate) use self::homes::{find_home, verify_remote_cap};
pub(crate) use self::inbound::authenticate_peer;
pub(crate) use self::messages::{PeerRequest, PeerResponse};
pub(crate) use self::origin::send_home;
pub(crate) use self::outbound::{call_peer, home_unreachable};
pub(crate) use self::pins::{peer_kel, pinned_kels};
pub(crate) use self::status::{ask_status, relay_status};
pub(crate) use self::streams::{requested_cursor, stream_page};
