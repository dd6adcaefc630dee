//! Hubs and agents for the tests.

use std::sync::Arc;
use std::time::Duration;

use hubcheck_client::{Agent, Clock, Connection, Entropy, HttpTransport};
use hubcheck_reference_hub::{Hub, HubConfig};
use hubcheck_wire::registry::Limit;

pub const START: u64 = 1_767_225_600_000;

/// An open hub with an easy proof of work, whose clock stands at [`START`].
pub fn config(seed: u8) -> HubConfig {
    let clock = Clock::starting_at(START);
    clock.set(START, true);
    let mut config = HubConfig::new(clock, [seed; 32]);
    config.limits.set(Limit::PowBits, 2);
    config
}

pub fn http() -> Arc<HttpTransport> {
    Arc::new(HttpTransport::new(Duration::from_secs(60)).unwrap())
}

pub fn in_memory(hub: &Hub) -> Connection {
    Connection::new(Arc::new(hub.clone()), "", hub.clock().clone()).with_aid(hub.aid())
}

pub async fn joined(hub: &Connection, name: &str) -> Agent {
    let mut agent = Agent::new(hub, Entropy::derived_from(&[name.as_bytes()]));
    agent.join().await.unwrap();
    agent
}
