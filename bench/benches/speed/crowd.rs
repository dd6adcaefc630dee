//! What each operation costs among 100,000 agents, beside its cost among 1,000.

use std::sync::Arc;

use anyhow::Context;
use futures_util::future::try_join_all;
use hubcheck_bench::{Bench, Figures, Operation, RawDriver};
use hubcheck_client::{Agent, Clock, Connection, Entropy, Parcel};
use hubcheck_reference_hub::{Hub, HubConfig, Server, ServerConfig};
use hubcheck_targets::{Preparer, ample_rates};

use crate::hub::{CONNECTIONS, PASS_TIME, PASSES, connect};
use crate::row::Quantity::Seconds;
use crate::row::{Row, median};
use crate::worker::Worker;

const FEW: usize = 1_000;
const MANY: usize = 100_000;
/// For each agent. A hub holds 2^21 envelopes in all, so the larger one is 95% full.
const WAITING: usize = 20;
const FILLERS: usize = 2;

/// A filled hub on a core of its own, under load.
struct Crowd {
    bench: Bench,
    driver: RawDriver,
    _server: Server,
    _worker: Worker,
}

pub async fn costs() -> anyhow::Result<Vec<Row>> {
    let mut crowds = [Crowd::of(FEW).await?, Crowd::of(MANY).await?];
    let mut rows = Vec::new();
    for operation in Operation::ALL {
        let mut samples = [Vec::new(), Vec::new()];
        for _ in 0..PASSES {
            for (Crowd { bench, driver, .. }, samples) in crowds.iter_mut().zip(&mut samples) {
                let figures = bench.measure(operation, PASS_TIME / 2, driver).await?;
                samples.push(cost(operation, &figures));
            }
        }
        let [few, many] = samples.map(|it| Seconds(median(it)));
        let unit = if operation == Operation::Bucket { ", for each KiB" } else { "" };
        let row = Row::new(format!("100,000 agents, `{operation}`{unit}"), many);
        rows.push(row.beside(few, "1,000 agents").at_most(1.5));
    }
    Ok(rows)
}

fn cost(operation: Operation, figures: &Figures) -> f64 {
    let units = match operation {
        Operation::Bucket => figures.answer_bytes as f64 / 1024.0,
        _ => 1.0,
    };
    1.0 / figures.rate / units
}

impl Crowd {
    async fn of(agents: usize) -> anyhow::Result<Self> {
        let config = HubConfig::new(Clock::system(), [1; 32]);
        let worker = Worker::new()?;
        let start = async { Server::start(ServerConfig::loopback(config)) };
        let server = worker.handle().spawn(start).await??;

        let threads = (0..FILLERS).map(|_| Worker::new()).collect::<Result<Vec<_>, _>>()?;
        let fillers = threads.iter().zip(0..).map(|(thread, number)| {
            thread.handle().spawn(fill(server.hub().clone(), number, agents / FILLERS))
        });
        try_join_all(fillers).await?.into_iter().collect::<anyhow::Result<()>>()?;

        let (hub, operator) = (connect(server.url()).await?, Arc::new(server.hub().clone()));
        let entropy = Entropy::derived_from(&[b"load"]);
        let bench = Bench::set_up(hub, Some(operator), CONNECTIONS, entropy).await?;
        Ok(Self { bench, driver: RawDriver::default(), _server: server, _worker: worker })
    }
}

/// Registers agents and leaves mail for each, without a socket.
async fn fill(hub: Hub, number: u8, agents: usize) -> anyhow::Result<()> {
    let connection = Connection::new(Arc::new(hub.clone()), "", hub.clock().clone());
    let (connection, entropy) =
        (connection.with_aid(hub.aid()), Entropy::derived_from(&[&[number]]));
    let (mut preparer, mut session) = (Preparer::of(Some(Arc::new(hub.clone()))).await?, None);
    preparer.set_limits(ample_rates()).await?;
    for _ in 0..agents {
        let agent = preparer.join(Agent::new(&connection, entropy.fork()), 0).await??;
        if session.is_none() {
            session = Some(agent.open_session().await?);
        }
        let session = session.as_ref().context("the first agent has no session")?;
        for _ in 0..WAITING {
            let parcel = Parcel::first_contact(&agent.envelope());
            agent.call(parcel.send_in(session, hub.clock().now_ms(), None)).await?;
        }
    }
    Ok(())
}
