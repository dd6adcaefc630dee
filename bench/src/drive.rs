//! Sending a round's requests as fast as the hub answers.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use hubcheck_client::{Connection, Error, Reply, Request};
use tokio::task::JoinSet;

/// Sends lanes of requests side by side, and those of one lane one after the other.
#[async_trait]
pub trait Driver: Send {
    /// Returns once every request has been answered.
    async fn drive(&mut self, hub: &Connection, lanes: Vec<Vec<Request>>) -> Result<Round, Error>;
}

/// What came of one round.
pub struct Round {
    /// For each lane, its replies in order, each with its latency.
    pub lanes: Vec<Vec<(Reply, Duration)>>,
    /// From the first request to the last answer.
    pub elapsed: Duration,
}

/// Drives each lane from a task of its own, through the connection's transport.
pub struct Tasks;

#[async_trait]
impl Driver for Tasks {
    async fn drive(&mut self, hub: &Connection, lanes: Vec<Vec<Request>>) -> Result<Round, Error> {
        let (started, mut tasks) = (Instant::now(), JoinSet::new());
        for (number, requests) in lanes.into_iter().enumerate() {
            let hub = hub.clone();
            tasks.spawn(async move { (number, one_by_one(&hub, requests).await) });
        }
        let mut lanes = tasks.join_all().await;
        let elapsed = started.elapsed();
        lanes.sort_by_key(|&(number, _)| number);
        let lanes = lanes.into_iter().map(|(_, replies)| replies);
        Ok(Round { lanes: lanes.collect::<Result<_, _>>()?, elapsed })
    }
}

async fn one_by_one(
    hub: &Connection,
    requests: Vec<Request>,
) -> Result<Vec<(Reply, Duration)>, Error> {
    let mut replies = Vec::with_capacity(requests.len());
    for request in requests {
        let sent = Instant::now();
        replies.push((hub.send(request.once()).await?, sent.elapsed()));
    }
    Ok(replies)
}
