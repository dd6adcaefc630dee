//! Bounded tables that every area shares.
//!
//! They are ordered maps, so nothing depends on a hasher's seed.

mod buckets;
mod budget;
mod expiring;
mod feed;
mod memo;
mod network;

pub(crate) use buckets::{Buckets, Holder, Meter};
pub(crate) use budget::{Budget, Share};
pub(crate) use expiring::Expiring;
pub(crate) use feed::Feed;
pub(crate) use memo::Memo;
pub(crate) use network::{Network, client_address};
