//! Measures the hub core on one thread, without sockets, against bare Ed25519 verification.
//!
//! `cargo run --release -p hubcheck-reference-hub --example rates -- [AGENTS]`

use std::error::Error;
use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use hubcheck_client::operator::{Action, HubFactory, Operator, Setup};
use hubcheck_client::{Agent, Clock, Connection, Entropy, Parcel, Request, Transport};
use hubcheck_reference_hub::{EmbeddedHubs, Hub, HubConfig};
use hubcheck_wire::access::Class;
use hubcheck_wire::registry::Limit;
use hubcheck_wire::sign::{SigningKey, VerifyingKey};
use serde_json::json;

type Outcome<T> = Result<T, Box<dyn Error>>;

const USUAL_AGENTS: usize = 1000;
/// The agents that act; the others only fill the tables.
const ACTIVE: usize = 200;
/// Each figure is the best of this many rounds of one request by each active agent.
const ROUNDS: usize = 25;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let population = std::env::args().nth(1).map_or(Ok(USUAL_AGENTS), |text| text.parse())?;
    let mut config = HubConfig::new(Clock::system(), [1; 32]);
    config.limits.set(Limit::RegisterBurst, u32::MAX.into());
    let hub = Hub::new(config);
    let agents = populate(&hub, population).await?;
    let grants: Vec<_> = agents.iter().map(|agent| agent.grant(Class::Contact)).collect();

    let (mut verify, mut poll, mut send) = (0f64, 0f64, 0f64);
    for _ in 0..ROUNDS {
        verify = verify.max(verify_rate()?);
        let polls = agents.iter().map(|agent| agent.signer().sign(agent.poll(json!({"limit": 1}))));
        poll = poll.max(rate(&hub, polls).await?);
        let pairs = agents.iter().zip(&grants);
        let sends = pairs.map(|(agent, grant)| Parcel::under(grant, &agent.envelope()).send());
        send = send.max(rate(&hub, sends).await?);
    }
    println!("{population} agents, each with mail waiting");
    for (name, rate) in
        [("Ed25519 verify", verify), ("signed poll", poll), ("capability send", send)]
    {
        println!("{name:16}{rate:8.0}/s {:4.0}%", 100.0 * rate / verify);
    }
    println!("{:16}{:8.0}/s", "embedded start", start_rate().await?);
    Ok(())
}

/// Registers `population` agents with one envelope each, and returns an even sample of them.
async fn populate(hub: &Hub, population: usize) -> Outcome<Vec<Agent>> {
    let connection = Connection::new(Arc::new(hub.clone()), "", hub.clock().clone());
    let (connection, entropy) = (connection.with_aid(hub.aid()), Entropy::derived_from(&[]));
    let mut active = Vec::new();
    for index in 0..population {
        let mut agent = Agent::new(&connection, entropy.fork());
        hub.perform(Action::Admit { aid: agent.aid().to_owned(), grant: 0 }).await?;
        agent.join().await?;
        agent.call(Parcel::under(&agent.grant(Class::Contact), &agent.envelope()).send()).await?;
        if index % population.div_ceil(ACTIVE) == 0 {
            active.push(agent);
        }
    }
    Ok(active)
}

/// Requests a second, not counting the time it takes to make them.
async fn rate(hub: &Hub, requests: impl Iterator<Item = Request>) -> Outcome<f64> {
    let requests = requests.map(|request| request.to_http(""));
    let requests: Vec<http::Request<Bytes>> = requests.collect::<Result<_, _>>()?;
    let (count, start) = (requests.len(), Instant::now());
    for request in requests {
        let response = hub.send(request).await?;
        if !response.status().is_success() {
            return Err(String::from_utf8_lossy(response.body()).into());
        }
    }
    Ok(per_second(count, start))
}

fn verify_rate() -> Outcome<f64> {
    let (signer, message) = (SigningKey::from_seed([2; 32]), [3; 200]);
    let (key, signature) = (VerifyingKey::from_bytes(&signer.public())?, signer.sign(&message));
    let start = Instant::now();
    let verified = (0..ACTIVE).filter(|_| key.verify(black_box(&message), &signature)).count();
    Ok(per_second(verified, start))
}

async fn start_rate() -> Outcome<f64> {
    let (hubs, start) = (EmbeddedHubs::default(), Instant::now());
    for _ in 0..ACTIVE {
        hubs.start(&Setup::default()).await?;
    }
    Ok(per_second(ACTIVE, start))
}

fn per_second(count: usize, start: Instant) -> f64 {
    count as f64 / start.elapsed().as_secs_f64()
}
