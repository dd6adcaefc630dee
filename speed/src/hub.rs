//! `hubcheck serve` on one core: its rates, and the memory that the largest envelope takes.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::ensure;
use ed25519_dalek::{Signer, SigningKey};
use hubcheck_bench::{Bench, Operation};
use hubcheck_client::operator::{Action, Operator};
use hubcheck_client::{Agent, Clock, Connection, Entropy, Parcel, Request};
use hubcheck_wire::access::Class;
use hubcheck_wire::registry::{Limit, Route};

use crate::bare::Core;
use crate::process::{Served, http};
use crate::row::Quantity::{Bytes, PerSecond};
use crate::row::{Row, median};
use crate::sockets::Sockets;

pub const CONNECTIONS: usize = 32;
/// Each figure is the median of so many passes, which take turns with the baselines'.
pub const PASSES: usize = 5;
pub const PASS_TIME: Duration = Duration::from_millis(600);
const BARE_ROUND: usize = 256;
/// More than an envelope takes beside its ciphertext.
const ENVELOPE_FRAME_BYTES: usize = 1 << 10;

pub async fn rates() -> anyhow::Result<Vec<Row>> {
    let (served, core) = (Served::start(&[])?, Core::new()?);
    let (hub, bare) = (connect(&served.url).await?, core.serve_bare().await?);
    let (operator, send) = (served.operator()?, session_send(&served).await?);
    let bench = Bench::set_up(hub, Some(operator), CONNECTIONS, Entropy::derived_from(&[])).await?;
    let mut sockets = Sockets::default();
    let mut samples: [Vec<f64>; 6] = Default::default();
    for _ in 0..PASSES {
        let operations = [Operation::Poll, Operation::CapabilitySend, Operation::SessionSend];
        for (operation, samples) in operations.into_iter().zip(&mut samples) {
            samples.push(bench.measure(operation, PASS_TIME, &mut sockets).await?.rate);
        }
        samples[3].push(verification_rate()?);
        samples[4].push(bare_rate(&bare, &Request::to(Route::Healthz))?);
        samples[5].push(bare_rate(&bare, &send)?);
    }
    let [poll, capability, session, verify, bare, bare_send] =
        samples.map(|it| PerSecond(median(it)));
    let strict = "`verify_strict`";
    Ok(vec![
        Row::new("hub, signed poll", poll).beside(verify, strict).at_least(0.6),
        Row::new("hub, 1 KiB capability send", capability).beside(verify, strict).at_least(0.4),
        Row::new("hub, 1 KiB session send", session).beside(bare, "bare hyper").at_least(0.5),
        Row::new("hub, 1 KiB session send", session).beside(bare_send, "bare hyper, same request"),
    ])
}

pub async fn envelope() -> anyhow::Result<Vec<Row>> {
    let served = Served::start(&[])?;
    let agent = member(&served).await?;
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

async fn member(served: &Served) -> anyhow::Result<Agent> {
    let mut agent = Agent::new(&connect(&served.url).await?, Entropy::derived_from(&[b"member"]));
    served.operator()?.perform(Action::Admit { aid: agent.aid().to_owned(), grant: 0 }).await?;
    agent.join().await?;
    Ok(agent)
}

async fn session_send(served: &Served) -> anyhow::Result<Request> {
    let agent = member(served).await?;
    let parcel = Parcel::first_contact(&agent.envelope_holding(1 << 10));
    Ok(parcel.send_in(&agent.session().await?, Clock::system().now_ms(), None))
}

fn verification_rate() -> anyhow::Result<f64> {
    let (key, message) = (SigningKey::from_bytes(&[1; 32]), [2; 200]);
    let (signature, key) = (key.sign(&message), key.verifying_key());
    let (started, mut count) = (Instant::now(), 0.0);
    while started.elapsed() < PASS_TIME / 2 {
        key.verify_strict(black_box(&message), &signature)?;
        count += 1.0;
    }
    Ok(count / started.elapsed().as_secs_f64())
}

/// The route is at its fastest with a GET that has no body.
fn bare_rate(url: &str, request: &Request) -> anyhow::Result<f64> {
    let (mut sockets, mut elapsed, mut count) = (Sockets::default(), Duration::ZERO, 0);
    while elapsed < PASS_TIME / 2 {
        let lanes = vec![vec![request.clone(); BARE_ROUND]; CONNECTIONS];
        let round = sockets.round(url, lanes)?;
        ensure!(
            round.lanes.iter().flatten().all(|(reply, _)| reply.is_ok()),
            "a bare route failed"
        );
        elapsed += round.elapsed;
        count += BARE_ROUND * CONNECTIONS;
    }
    Ok(count as f64 / elapsed.as_secs_f64())
}
