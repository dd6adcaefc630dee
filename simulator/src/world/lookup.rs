//! Finding out where and how to write to an agent.

use hubcheck_client::{Reply, Request};
use hubcheck_wire::b64;
use hubcheck_wire::directory::{self, Entry, MOST_CLIENT_BITS, Prefix};
use hubcheck_wire::keyset::{KeySet, SignedKeySet};
use hubcheck_wire::registry::{Reason, Route};
use serde_json::json;

use super::actor::{Actor, Address};
use super::{MOST_PAGES, Played, World};
use crate::history::Event;
use crate::schedule::AgentId;

/// From so many agents a hub, a bucket of it and its peers has a hundred entries to seal (DIR-20).
const CROWD: usize = 32;
/// There, one sender in so many reads a bucket. The others ask the recipient's own hub.
const SENDERS_PER_LOOKUP: usize = 4;

impl World {
    pub(super) async fn find(&self, from: AgentId, to: AgentId) -> Played {
        if self.is_crowded() && !(from ^ to).is_multiple_of(SENDERS_PER_LOOKUP) {
            self.ask_home(from, to).await
        } else {
            self.look_up(from, to).await
        }
    }

    /// Spares the first lookup at each hub the whole directory (PUSH-21).
    pub(super) async fn learn_bucket_widths(&self) -> Played {
        for (hub, bits) in self.hubs.iter().zip(&self.bucket_bits).filter(|_| self.is_crowded()) {
            let identity = hub.direct.send(Request::to(Route::HubIdentity)).await?;
            bits.set(identity["dir_max_bits"].as_u64().unwrap_or(0).min(MOST_CLIENT_BITS));
        }
        Ok(())
    }

    fn is_crowded(&self) -> bool {
        self.actors.len() >= CROWD * self.hubs.len()
    }

    pub(super) async fn look_up(&self, from: AgentId, to: AgentId) -> Played {
        let (seeker, subject) = (self.actor(from), self.actor(to));
        let hash = directory::hash(subject.agent.aid());
        let known_bits = &self.bucket_bits[seeker.hub()];
        let first_page = || {
            let prefix = Prefix::of(&hash, known_bits.get());
            json!({"prefix": b64::encode(prefix.bytes()), "bits": prefix.bits()})
        };
        let mut query = first_page();
        let (mut address, mut partial, mut last_page) = (None, false, None);
        for _ in 0..MOST_PAGES {
            let request = Request::to(Route::DirectoryBucket).json(query.clone());
            let Ok(page) = self.call(from, seeker.hub(), request).await else {
                return Ok(());
            };
            if let Some(bits) = page["max_bits"].as_u64() {
                known_bits.set(bits.min(MOST_CLIENT_BITS));
            }
            // A directory that has shrunk serves only wider buckets (DIR-15).
            if page.is(Reason::BucketTooNarrow) && Some(known_bits.get()) < query["bits"].as_u64() {
                query = first_page();
                continue;
            }
            if !page.is_ok() {
                return Ok(());
            }
            address = address.or_else(|| address_in(&page, subject, &b64::encode(hash)));
            partial |= page["partial"] == true;
            query["cursor"] = page["next"].clone();
            last_page = Some(page);
            if query["cursor"].is_null() {
                break;
            }
        }
        let (asked, home) = (seeker.hub(), subject.hub());
        let in_reach = asked == home
            || self.hubs[asked].peers.contains(&home) && self.is_known_abroad(subject);
        // A rotation takes an agent out of the directory for a moment (PUSH-12).
        if in_reach && !self.rekeying.contains(&to) {
            let (subject, found) = (subject.account, address.is_some());
            self.record_from(
                last_page.as_ref(),
                Event::LookedUp { subject, asked, found, partial },
            );
        }
        seeker.memory.borrow_mut().addresses.extend(address.map(|address| (to, address)));
        Ok(())
    }

    /// As one does who has been told the hub of `to`.
    async fn ask_home(&self, from: AgentId, to: AgentId) -> Played {
        let subject = self.actor(to);
        let request = Request::about(Route::AgentKeys, subject.agent.aid());
        let keys = self.call(from, subject.hub(), request).await.and_then(|it| it.binary("/keys"));
        let address = keys.ok().and_then(|keys| address_by(&keys, subject));
        self.actor(from).memory.borrow_mut().addresses.extend(address.map(|address| (to, address)));
        Ok(())
    }
}

/// The subject's present address, if the page holds a box of it that opens.
fn address_in(page: &Reply, subject: &Actor, hash: &str) -> Option<Address> {
    let mut boxes = page["entries"].as_array()?.iter().filter(|entry| entry["h"] == hash);
    boxes.find_map(|entry| {
        let entry =
            Entry::open(subject.agent.aid(), &b64::decode(entry["box"].as_str()?).ok()?).ok()?;
        address_by(&entry.keys, subject).filter(|_| entry.home == subject.agent.hub().aid())
    })
}

fn address_by(signed_keys: &[u8], subject: &Actor) -> Option<Address> {
    let set = KeySet::decode(&SignedKeySet::decode(signed_keys).ok()?.set).ok()?;
    Some(Address { account: subject.account, key: set.keys.last()?.public[..].try_into().ok()? })
}
