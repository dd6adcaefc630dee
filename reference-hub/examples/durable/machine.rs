//! The reference hub as a function of the journal: the same entries give the same state.
//!
//! Its time is virtual and moves with the entries. Whatever a handler waits for is a question,
//! whose reply is a later entry.

use std::collections::BTreeMap;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, LocalBoxFuture};
use http::{Request, Response, StatusCode};
use http_body::{Body, Frame, SizeHint};
use hubcheck_common::operator::{Action, Operator, OperatorError};
use hubcheck_common::{Clock, Transport, TransportError};
use hubcheck_wire::registry::Limits;
use parking_lot::Mutex;
use serde_json::json;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

use crate::config::HubConfig;
use crate::exchange::json_reply;
use crate::journal::{Entry, Input};
use crate::{Bug, Hub, bugs};

/// The number of the entry that began a piece of work.
pub type Job = u64;

pub enum Output {
    Done(Job, Option<Response<Bytes>>),
    WantsBody { job: Job, question: u64 },
    Calls { request: Request<Bytes>, question: u64 },
}

pub struct Machine {
    runtime: Runtime,
    hub: Option<Hub>,
    at_ms: u64,
    pub next_job: Job,
    jobs: BTreeMap<Job, LocalBoxFuture<'static, Option<Response<Bytes>>>>,
    outside: Outside,
    bug: Option<Bug>,
    /// What a crash now would lose, since its second commit is still to come.
    pub half_committed: Vec<bugs::Loss>,
}

#[derive(Clone, Default)]
struct Outside(Arc<Mutex<Questions>>);

#[derive(Default)]
struct Questions {
    asked: u64,
    open: BTreeMap<u64, oneshot::Sender<Response<Bytes>>>,
    outputs: Vec<Output>,
}

/// A body that is asked for when it is first read.
struct AskedBody {
    length: u64,
    reply: Option<BoxFuture<'static, Option<Response<Bytes>>>>,
}

impl Machine {
    pub fn new(bug: Option<Bug>) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build()?;
        let (jobs, outside, half_committed) = Default::default();
        Ok(Self { runtime, hub: None, at_ms: 0, next_job: 0, jobs, outside, bug, half_committed })
    }

    pub fn is_waiting(&self) -> bool {
        !self.jobs.is_empty()
    }

    /// Runs until every job is done or waits.
    pub fn apply(&mut self, entry: &Entry) -> Vec<Output> {
        if self.hub.is_some() && entry.at_ms > self.at_ms {
            let span = Duration::from_millis(entry.at_ms - self.at_ms);
            self.runtime.block_on(tokio::time::advance(span));
        }
        self.at_ms = self.at_ms.max(entry.at_ms);
        let runtime = self.runtime.handle().clone();
        let _timers = runtime.enter();
        self.begin(entry);
        self.next_job += 1;
        let mut done = Vec::new();
        self.jobs.retain(|&job, work| {
            let polled = work.poll_unpin(&mut Context::from_waker(Waker::noop()));
            polled.map(|answer| done.push((job, answer))).is_pending()
        });
        if let Some(Bug::TwoCommits(second_half)) = self.bug {
            let answers = done.iter().filter_map(|(_, answer)| answer.as_ref());
            let answers = answers.filter_map(|it| serde_json::from_slice(it.body()).ok());
            self.half_committed.extend(answers.filter_map(|answer| second_half(&answer)));
        }
        let mut outputs = std::mem::take(&mut self.outside.0.lock().outputs);
        outputs.extend(done.into_iter().map(|(job, answer)| Output::Done(job, answer)));
        outputs
    }

    fn begin(&mut self, Entry { input, body, .. }: &Entry) -> Option<()> {
        let (job, outside) = (self.next_job, self.outside.clone());
        let work = match (input, self.hub.clone()) {
            (&Input::Start { seed, .. }, None) => {
                let mut config = HubConfig::new(Clock::starting_at(self.at_ms), seed);
                config.federation.transport = Arc::new(outside);
                self.hub = Some(Hub::new(config));
                return None;
            }
            (&Input::Start { now_ms, .. }, Some(hub)) => return self.recover(&hub, now_ms),
            (Input::Request { method, uri, headers, length, client }, Some(hub)) => {
                let reply = async move {
                    outside.ask(|question| Output::WantsBody { job, question }).await
                };
                let body = AskedBody { length: *length, reply: Some(reply.boxed()) };
                let mut request = Request::builder().method(&**method).uri(uri).body(body).ok()?;
                *request.headers_mut() = headers.to_map();
                let client = *client;
                async move { hub.handle(request, client).await }.boxed_local()
            }
            (Input::Control(action), Some(hub)) => {
                operate(hub, action.clone()).map(Some).boxed_local()
            }
            (Input::Sync, Some(hub)) => {
                async move { hub.sync_round().await }.map(|()| None).boxed_local()
            }
            (Input::Reply { question, head }, _) => {
                let asker = outside.0.lock().open.remove(question)?;
                let (status, headers) = head.as_ref()?;
                let mut response = Response::builder().status(*status).body(body.clone()).ok()?;
                *response.headers_mut() = headers.to_map();
                return asker.send(response).ok();
            }
            (Input::SecondCommit, _) => {
                self.half_committed.clear();
                return None;
            }
            _ => return None,
        };
        self.jobs.insert(job, work).map(drop)
    }

    /// Like a real hub's, the test clock and limits were not stored.
    fn recover(&mut self, hub: &Hub, now_ms: u64) -> Option<()> {
        self.jobs.clear();
        self.outside.0.lock().open.clear();
        hub.clock().set(now_ms, false);
        hub.restart(false).ok()?;
        let hub = hub.current();
        let state = &mut *hub.lock();
        state.limits = Limits::default();
        self.half_committed.drain(..).for_each(|lose| lose(state));
        if let Some(Bug::Forgets(forget)) = self.bug {
            forget(state);
        }
        Some(())
    }
}

/// The control API's answer. Its process is restarted from outside.
async fn operate(hub: Hub, action: Option<Action>) -> Response<Bytes> {
    use hubcheck_common::operator::ActionKind::{Restart, RotateKey};
    let outcome = match action {
        Some(action) => hub.perform(action).await,
        None => hub.state().await,
    };
    let (status, body) = match outcome {
        Ok(mut state) => {
            state.actions.retain(|action| ![Restart, RotateKey].contains(action));
            (StatusCode::OK, json!(state))
        }
        Err(OperatorError::Refused(error)) => (StatusCode::CONFLICT, json!({"error": error})),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, json!({"error": error.to_string()})),
    };
    let mut response = json_reply(&body);
    *response.status_mut() = status;
    response
}

impl Outside {
    async fn ask(&self, output: impl FnOnce(u64) -> Output) -> Option<Response<Bytes>> {
        let (asker, reply) = oneshot::channel();
        {
            let Questions { asked, open, outputs } = &mut *self.0.lock();
            *asked += 1;
            open.insert(*asked, asker);
            outputs.push(output(*asked));
        }
        reply.await.ok()
    }
}

#[async_trait]
impl Transport for Outside {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
        let reply = self.ask(|question| Output::Calls { request, question }).await;
        reply.ok_or_else(|| TransportError::Broken("the peer gave no answer".to_owned()))
    }
}

impl Body for AskedBody {
    type Data = Bytes;
    type Error = ();

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, ()>>> {
        let Some(reply) = &mut self.reply else {
            return Poll::Ready(None);
        };
        let reply = ready!(reply.poll_unpin(context));
        self.reply = None;
        Poll::Ready(Some(reply.map(|it| Frame::data(it.into_body())).ok_or(())))
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.length)
    }
}
