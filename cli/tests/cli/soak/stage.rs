//! The hub under load, and the steps that several actors take.

use std::sync::Arc;
use std::time::Duration;

use hubcheck_client::operator::{Action, Operator};
use hubcheck_client::{
    Agent, Clock, Connection, ControlApi, Entropy, HttpTransport, Mail, Parcel, Reply, Request,
};
use hubcheck_wire::access::Class;
use hubcheck_wire::registry::Reason;
use serde_json::json;
use tokio::task::block_in_place;
use tokio::time::sleep;

use super::line::{Line, OneLine};
use super::plan::Plan;
use super::record::Record;
use crate::support::{Served, TOKEN, peak_kib};

/// All actors share one address, and the quick load is dense.
const RAISED_LIMITS: [&str; 6] = [
    "register_burst",
    "signups_per_address",
    "signups_per_network",
    "directory_burst",
    "directory_per_minute",
    "first_contacts_per_minute",
];
const RAISED_TO: u64 = 100_000;
const CONTROL_TIMEOUT: Duration = Duration::from_secs(60);
/// How often a large transfer may be told to wait before the hub counts as stuck.
const MOST_WAITS: usize = 120;
/// An envelope from this size on has a ciphertext whose length takes four bytes in CBOR.
const LARGE_BYTES: usize = 1 << 16;

pub struct Stage {
    pub plan: Plan,
    pub record: Arc<Record>,
    pub control: ControlApi,
    pub entropy: Entropy,
    served: Served,
    /// What the hub has open without any client.
    idle_descriptors: usize,
}

/// What waits in a mailbox. Only a poll for large mail may be put off.
#[derive(Clone, Copy)]
pub enum Holding {
    SmallMail,
    LargeMail,
}

impl Stage {
    pub fn start(plan: Plan) -> Self {
        let mut limits = RAISED_LIMITS.map(|name| format!("--limit={name}={RAISED_TO}")).to_vec();
        limits.push(format!("--limit=envelope_bytes={}", plan.envelope_bytes));
        limits.push("--limit=pow_bits=4".to_owned());
        let served = Served::start(TOKEN, &limits.iter().map(String::as_str).collect::<Vec<_>>());
        let transport = Arc::new(HttpTransport::new(CONTROL_TIMEOUT).unwrap());
        Self {
            plan,
            record: Arc::default(),
            control: ControlApi::new(transport, &served.control, TOKEN.to_owned()),
            entropy: Entropy::derived_from(&[b"soak"]),
            idle_descriptors: descriptors(&served),
            served,
        }
    }

    pub fn peak_bytes(&self) -> usize {
        usize::try_from(peak_kib(self.served.process.id()).unwrap() << 10).unwrap()
    }

    pub fn connections(&self) -> usize {
        descriptors(&self.served).saturating_sub(self.idle_descriptors)
    }

    pub async fn line(&self) -> Line {
        Line::open(&self.served.url).await
    }

    pub fn connect(&self) -> Connection {
        let hub = Connection::new(Arc::<OneLine>::default(), &self.served.url, Clock::system());
        hub.with_aid(&self.served.aid).observed_by(self.record.clone())
    }

    /// An agent that has not registered, with a connection of its own.
    pub fn newcomer(&self) -> Agent {
        Agent::new(&self.connect(), self.entropy.fork())
    }

    /// A registered agent with `grant` credits.
    pub async fn admitted(&self, grant: u64) -> Agent {
        let mut agent = self.newcomer();
        self.control.perform(Action::Admit { aid: agent.aid().into(), grant }).await.unwrap();
        agent.join().await.unwrap();
        agent
    }

    /// Carries through a send that the hub may put off.
    pub async fn send_large(&self, recipient: &Agent, request: Request) {
        let answer = insist(recipient, &request).await;
        block_in_place(|| self.record.accept(recipient, &request.body, &answer));
        self.record.note("large envelopes accepted");
    }

    /// Empties a mailbox into the record.
    pub async fn collect(&self, agent: &Agent, holding: Holding) {
        loop {
            let poll = agent.poll(json!({})).once();
            let reply = match holding {
                Holding::SmallMail => agent.call(poll).await.unwrap(),
                Holding::LargeMail => insist(agent, &poll).await,
            };
            let page = Mail::of(&reply).unwrap();
            if page.is_empty() {
                return;
            }
            let items = page.iter().map(|mail| json!({"id": mail.id})).collect();
            assert_eq!(agent.call(agent.ack(items).once()).await.unwrap()["acked"], page.len());
            page.iter().for_each(|mail| self.record.deliver(agent, &mail.envelope));
            if reply["more"] != true {
                return;
            }
        }
    }
}

/// A capability send with a ciphertext of `bytes`.
pub fn send_holding(recipient: &Agent, bytes: usize) -> Request {
    Parcel::under(&recipient.grant(Class::Contact), &recipient.envelope_holding(bytes)).send()
}

/// A capability send whose body has exactly `bytes`, which have to be many.
pub fn send_of_size(recipient: &Agent, bytes: usize) -> Request {
    let frame = send_holding(recipient, LARGE_BYTES).body.len() - LARGE_BYTES;
    let request = send_holding(recipient, bytes - frame);
    assert_eq!(request.body.len(), bytes);
    request
}

/// Sends a request that has to succeed, and waits for as long as the hub has no room for it.
pub async fn insist(agent: &Agent, request: &Request) -> Reply {
    for _ in 0..MOST_WAITS {
        let reply = agent.hub().send(request.clone().once()).await.unwrap();
        if !reply.is(Reason::RateLimited) {
            assert!(reply.is_ok(), "{}: {}", request.summary(), reply.summary());
            return reply;
        }
        sleep(Duration::from_secs(reply.retry_after().unwrap())).await;
    }
    panic!("the hub never had room for {}", request.summary());
}

fn descriptors(served: &Served) -> usize {
    std::fs::read_dir(format!("/proc/{}/fd", served.process.id())).unwrap().count()
}
