//! Sockets and timers. Nothing leaves the process before the entry that caused it is on disk.

use std::collections::BTreeMap;
use std::error::Error;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{Method, Request, Response, StatusCode};
use http_body::Body;
use hubcheck_common::operator::Action;
use hubcheck_common::{Clock, Listener, Responder, Transport, Upload};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::Bug;
use crate::config::FederationConfig;
use crate::exchange::{empty_reply, read_capped};
use crate::journal::{Entry, Headers, Input, Journal};
use crate::machine::{Machine, Output};

/// Above the largest default envelope, so that the hub refuses a larger one itself.
const LARGEST_BODY: usize = 128 << 20;
/// How late a peer's time-out may be noticed.
const TICK: Duration = Duration::from_millis(10);
const SYNC_PAUSE: Duration = Duration::from_secs(5);
/// The time that a database takes for a commit.
const BETWEEN_COMMITS: Duration = Duration::from_millis(1);

enum Event {
    /// With whoever waits for the job that it begins.
    Input(Input, Bytes, Option<UnboundedSender<Output>>),
    Commit,
    Stop,
}

#[derive(Clone)]
struct Inbox(UnboundedSender<Event>);

struct Control {
    inbox: Inbox,
    authorization: String,
}

/// Serves the hub API and the control API on `ports`, until SIGTERM.
pub fn serve(
    mut machine: Machine,
    mut journal: Journal,
    bug: Option<Bug>,
    ports: [u16; 2],
) -> Result<(), Box<dyn Error>> {
    let (events, mut queue) = unbounded_channel();
    let inbox = Inbox(events);
    let given = std::env::var("HUBCHECK_NOW_MS").ok().and_then(|text| text.parse().ok());
    let now_ms = given.unwrap_or_else(|| Clock::system().now_ms());
    // The identity is stored at once, whatever the bug.
    let start = Entry::now(Input::Start { seed: rand::random(), now_ms });
    machine.apply(&start);
    journal.append(&start)?;
    journal.commit()?;

    let sockets =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let _listeners = sockets.block_on(inbox.open(ports, bug))?;
    let (peers, mut callers) = (FederationConfig::default().transport, BTreeMap::new());
    while let Some(event) = queue.blocking_recv() {
        let entry = match event {
            Event::Input(Input::Tick, ..) if !machine.is_waiting() => continue,
            Event::Input(input, body, caller) => {
                callers.extend(caller.map(|caller| (machine.next_job, caller)));
                Entry { body, ..Entry::now(input) }
            }
            Event::Commit => {
                journal.commit()?;
                continue;
            }
            Event::Stop => break,
        };
        let mut outputs = machine.apply(&entry);
        journal.append(&entry)?;
        if !matches!(bug, Some(Bug::CommitsEvery(_))) {
            journal.commit()?;
        }
        if !machine.half_committed.is_empty() {
            std::thread::sleep(BETWEEN_COMMITS);
            let second = Entry { at_ms: entry.at_ms, ..Entry::now(Input::SecondCommit) };
            outputs.extend(machine.apply(&second));
            journal.append(&second)?;
            journal.commit()?;
        }
        for output in outputs {
            let caller = match output {
                Output::Calls { request, question } => {
                    sockets.spawn(inbox.clone().call(peers.clone(), request, question));
                    continue;
                }
                Output::WantsBody { job, .. } => callers.get(&job).cloned(),
                Output::Done(job, _) => callers.remove(&job),
            };
            // Its client may have hung up.
            caller.and_then(|caller| caller.send(output).ok());
        }
    }
    Ok(journal.commit()?)
}

impl Inbox {
    async fn open(
        &self,
        ports: [u16; 2],
        bug: Option<Bug>,
    ) -> Result<[Listener; 2], Box<dyn Error>> {
        #[cfg(unix)]
        {
            use tokio::signal::unix::{SignalKind, signal};
            let (mut stop, inbox) = (signal(SignalKind::terminate())?, self.clone());
            tokio::spawn(async move { stop.recv().await.map(|()| inbox.post(Event::Stop)) });
        }
        self.every(TICK, || Event::Input(Input::Tick, Bytes::new(), None));
        self.every(SYNC_PAUSE, || Event::Input(Input::Sync, Bytes::new(), None));
        if let Some(Bug::CommitsEvery(pause)) = bug {
            self.every(pause, || Event::Commit);
        }
        let authorization = format!("Bearer {}", std::env::var("HUBCHECK_CONTROL_TOKEN")?);
        let [api, control] = ports.map(|port| (Ipv4Addr::LOCALHOST, port).into());
        let control = Listener::serve(control, Control { inbox: self.clone(), authorization })?;
        Ok([Listener::serve(api, self.clone())?, control])
    }

    /// It fails only while the process ends.
    fn post(&self, event: Event) {
        let _ = self.0.send(event);
    }

    fn every(&self, pause: Duration, event: fn() -> Event) {
        let inbox = self.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(pause).await;
                inbox.post(event());
            }
        });
    }

    fn reply(&self, question: u64, response: Option<Response<Bytes>>) {
        let head = response.as_ref().map(|it| (it.status().as_u16(), it.headers().into()));
        let body = response.map(Response::into_body).unwrap_or_default();
        self.post(Event::Input(Input::Reply { question, head }, body, None));
    }

    async fn call(self, peers: Arc<dyn Transport>, request: Request<Bytes>, question: u64) {
        self.reply(question, peers.send(request).await.ok());
    }

    async fn answer(&self, input: Input, body: &mut Upload) -> Option<Response<Bytes>> {
        let (caller, mut outputs) = unbounded_channel();
        self.post(Event::Input(input, Bytes::new(), Some(caller)));
        loop {
            match outputs.recv().await? {
                Output::WantsBody { question, .. } => {
                    let body = read_capped(&mut *body, LARGEST_BODY).await;
                    self.reply(question, body.ok().map(Response::new));
                }
                Output::Done(_, answer) => return answer,
                Output::Calls { .. } => {}
            }
        }
    }
}

impl Responder for Inbox {
    async fn respond(
        &self,
        request: Request<&mut Upload>,
        client: IpAddr,
    ) -> Option<Response<Bytes>> {
        let (head, body) = request.into_parts();
        let (method, uri) = (head.method.to_string(), head.uri.to_string());
        let (headers, length) = (Headers::from(&head.headers), body.size_hint().lower());
        self.answer(Input::Request { method, uri, headers, length, client }, body).await
    }
}

impl Responder for Control {
    async fn respond(&self, request: Request<&mut Upload>, _: IpAddr) -> Option<Response<Bytes>> {
        let (head, body) = request.into_parts();
        if head.headers.get(AUTHORIZATION).is_none_or(|given| *given != self.authorization) {
            return Some(empty_reply(StatusCode::UNAUTHORIZED));
        }
        let sent = read_capped(&mut *body, LARGEST_BODY).await.ok()?;
        let action = serde_json::from_slice(&sent).ok().filter(|it: &Action| !it.restarts());
        if head.method != Method::GET && action.is_none() {
            return Some(empty_reply(StatusCode::NOT_IMPLEMENTED));
        }
        self.inbox.answer(Input::Control(action), body).await
    }
}
