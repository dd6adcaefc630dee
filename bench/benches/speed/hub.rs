//! `hubcheck serve` on one core: its rates, and the memory that the largest envelope takes.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::ensure;
use hubcheck_bench::{Bench, Operation, RawDriver};
use hubcheck_client::{Agent, Clock, Connection, Entropy, Parcel, Request};
use hubcheck_targets::Preparer;
use hubcheck_wire::access::Class;
use hubcheck_wire::registry::{Limit, Route};
use hubcheck_wire::sign::{SigningKey, VerifyingKey};

use crate::process::{Served, http};
use crate::row::Quantity::{Bytes, PerSecond};
use crate::row::{Row, median};

pub const CONNECTIONS: usize = 32;
/// Each figure is the median of so many passes, which take turns with the baselines'.
pub const PASSES: usize = 5;
pub const PASS_TIME: Duration = Duration::from_millis(600);
/// More than an envelope takes beside its ciphertext.
const ENVELOPE_FRAME_BYTES: usize = 1 << 10;

pub async fn rates() -> anyhow::Result<Vec<Row>> {
    let served = Served::start(&[])?;
    let (hub, entropy) = (connect(&served.url).await?, Entropy::derived_from(&[]));
    let bench = Bench::set_up(hub, Some(served.operator()?), CONNECTIONS, entropy).await?;
    let (mut driver, mut samples) = (RawDriver::default(), <[Vec<f64>; 4]>::default());
    for _ in 0..PASSES {
        let operations = [Operation::Poll, Operation::CapabilitySend, Operation::SessionSend];
        for (operation, samples) in operations.into_iter().zip(&mut samples) {
            samples.push(bench.measure(operation, PASS_TIME, &mut driver).await?.rate);
        }
        samples[3].push(verification_rate()?);
    }
    let [poll, capability, session, verify] = samples.map(|it| PerSecond(median(it)));
    let name = "`VerifyingKey::verify`";
    Ok(vec![
        Row::new("hub, signed poll", poll).beside(verify, name).at_least(0.6),
        Row::new("hub, 1 KiB capability send", capability).beside(verify, name).at_least(0.4),
        Row::new("hub, 1 KiB session send", session),
    ])
}

pub async fn envelope() -> anyhow::Result<Vec<Row>> {
    let served = Served::start(&[])?;
    let agent = Agent::new(&connect(&served.url).await?, Entropy::derived_from(&[]));
    let agent = Preparer::of(Some(served.operator()?)).await?.join(agent, 0).await??;
    let largest = usize::try_from(Limit::EnvelopeBytes.default_value())?;
    let envelope = agent.envelope_holding(largest - ENVELOPE_FRAME_BYTES);
    let parcel = Parcel::under(&agent.grant(Class::Contact), &envelope);
    let before = served.peak_bytes()?;
    agent.call(parcel.send()).await?;
    let row = Row::new("hub, accepting 96 MiB", Bytes(served.peak_bytes()? - before));
    Ok(vec![row.beside(Bytes(parcel.body.len() as f64), "the envelope").at_most(1.25)])
}

pub async fn connect(url: &str) -> anyhow::Result<Connection> {
    let hub = Connection::new(http()?, url, Clock::system());
    let identity = hub.send(Request::to(Route::HubIdentity)).await?;
    Ok(hub.with_aid(identity.text("/aid")?))
}

/// Of the function that the hub calls for a signed request, on a message of about that length.
fn verification_rate() -> anyhow::Result<f64> {
    let (key, message) = (SigningKey::from_seed([1; 32]), [2; 200]);
    let (signature, key) = (key.sign(&message), VerifyingKey::from_bytes(&key.public())?);
    let (started, mut count) = (Instant::now(), 0.0);
    while started.elapsed() < PASS_TIME / 2 {
        ensure!(key.verify(black_box(&message), &signature), "a signature does not verify");
        count += 1.0;
    }
    Ok(count / started.elapsed().as_secs_f64())
}
