//! The kinds of table that the hub's state is made from.

mod buckets;
mod expiring;
mod feed;
mod network;
mod per_agent;

pub(crate) use buckets::{BucketOwner, Buckets, TokenBucket};
pub(crate) use expiring::Expiring;
pub(crate) use feed::Feed;
pub(crate) use network::{Network, client_address};
pub(crate) use per_agent::PerAgent;

/// The bound of a table whose entries are small, or are counted in bytes as well.
pub(crate) const MAX_ENTRIES: usize = 1 << 22;
/// The bound of a table of agents, of peers' cards or of reviews.
pub(crate) const MAX_RECORDS: usize = 1 << 20;

/// A hash map whose order follows from what was done to it, and never from the hasher's seed.
pub(crate) type Table<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
