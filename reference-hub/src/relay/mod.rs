//! Sessions, sending, collecting, delivery status and revocations.

mod capability;
mod collect;
mod delivery;
pub(crate) mod intake;
mod revocations;
mod send;
mod sessions;
mod status;

pub(crate) use self::capability::{CapDenial, VerifiedCap};
pub(crate) use self::collect::{ack, poll};
pub(crate) use self::delivery::{Accepted, deliver};
pub(crate) use self::revocations::revoke;
pub(crate) use self::send::send;
pub(crate) use self::sessions::open_session;
pub(crate) use self::status::{DeliveryStatus, StatusQuery, status};
