//! Bounded tables that every area shares.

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

/// A hash map whose order follows from what was done to it, and never from the hasher's seed.
pub(crate) type Table<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
