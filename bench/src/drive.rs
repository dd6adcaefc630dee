//! Sending a round's requests as fast as the hub answers.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use hubcheck_client::{Connection, Error, Reply, Request};
use tokio::task::JoinSet;

/// Sends each queue of requests on a connection of its own, one request after the other.
#[async_trait]
pub trait Driver: Send {
    /// Returns once every request has been answered.
    async fn drive(&mut self, hub: &Connection, queues: Vec<Vec<Request>>) -> Result<Round, Error>;
}

/// What came of one round.
pub struct Round {
    /// For each queue, its replies in order, each with its latency.
    pub replies: Vec<Vec<(Reply, Duration)>>,
    /// From the first request to the last answer.
    pub elapsed: Duration,
}

/// Drives each queue from a task of its own, through the connection's transport.
pub struct TaskDriver;

#[async_trait]
impl Driver for TaskDriver {
    async fn drive(&mut self, hub: &Connection, queues: Vec<Vec<Request>>) -> Result<Round, Error> {
        let (started, mut tasks) = (Instant::now(), JoinSet::new());
        for (number, requests) in queues.into_iter().enumerate() {
            let hub = hub.clone();
            tasks.spawn(async move { (number, one_by_one(&hub, requests).await) });
        }
        let mut queues = tasks.join_all().await;
        let elapsed = started.elapsed();
        queues.sort_by_key(|&(number, _)| number);
        let queues = queues.into_iter().map(|(_, replies)| replies);
        Ok(Round { replies: queues.collect::<Result<_, _>>()?, elapsed })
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
