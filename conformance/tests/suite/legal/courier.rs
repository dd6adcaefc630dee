//! An agent of the front's own, which puts one envelope into the hub and leaves.

use std::net::Ipv6Addr;
use std::sync::Arc;

use hubcheck_client::operator::{Action, Operator};
use hubcheck_client::{Agent, Connection, Entropy, Reply};
use hubcheck_reference_hub::Hub;
use hubcheck_wire::envelope::Envelope;

/// The documentation range. An address of its own keeps a courier out of the runner's buckets.
const NETWORK: u128 = 0x2001_0db8 << 96;

/// The hub's answer to `envelope`, or to one for the courier itself. `None` if the hub's limits
/// keep the courier out.
pub async fn post(hub: &Hub, envelope: Option<&Envelope>) -> Option<Reply> {
    let address = Ipv6Addr::from(NETWORK | rand::random::<u128>() >> u32::BITS);
    let connection = Connection::new(Arc::new(hub.clone()), "", hub.clock().clone())
        .with_aid(hub.aid())
        .with_header("x-real-ip", address);
    let mut courier = Agent::new(&connection, Entropy::derived_from(&[&address.octets()]));
    hub.perform(Action::Admit { aid: courier.aid().to_owned(), grant: 0 }).await.ok()?;
    courier.join().await.ok()?;
    let send = courier.first_contact(envelope.unwrap_or(&courier.envelope())).await.ok()?;
    let reply = connection.send(send.once()).await.ok();
    hub.perform(Action::RevokeAdmission { aid: courier.aid().to_owned() }).await.ok()?;
    reply
}
