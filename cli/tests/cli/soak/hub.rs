//! The hub under load, and the steps that several actors take.

use std::sync::Arc;
use std::time::Duration;

use hubcheck_bench::{RawConnection, RawTransport};
use hubcheck_client::{
    Agent, Clock, Connection, ControlApi, Entropy, HttpTransport, Mail, Parcel, Reply, Request,
};
use hubcheck_targets::{Preparer, ample};
use hubcheck_wire::access::Class;
use hubcheck_wire::registry::{Limit, Reason};
use serde_json::json;
use tokio::task::block_in_place;
use tokio::time::sleep;

use super::plan::Plan;
use super::record::Record;
use crate::support::{Served, TOKEN, peak_kib};

/// All actors share one address, and the quick load is dense.
const RAISED_LIMITS: [Limit; 6] = [
    Limit::RegisterBurst,
    Limit::SignupsPerAddress,
    Limit::SignupsPerNetwork,
    Limit::DirectoryBurst,
    Limit::DirectoryPerMinute,
    Limit::FirstContactsPerMinute,
];
const CONTROL_TIMEOUT: Duration = Duration::from_secs(60);
/// How often a large transfer may be told to wait before the hub counts as stuck.
const MOST_WAITS: usize = 120;
/// An envelope from this size on has a ciphertext whose length takes four bytes in CBOR.
const LARGE_BYTES: usize = 1 << 16;

pub struct SoakedHub {
    pub plan: Plan,
    pub record: Arc<Record>,
    pub preparer: Preparer,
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

impl SoakedHub {
    pub async fn start(plan: Plan) -> Self {
        let mut limits = ample(RAISED_LIMITS);
        limits.extend([(Limit::EnvelopeBytes, plan.envelope_bytes as u64), (Limit::PowBits, 4)]);
        let limits = Vec::from_iter(limits.iter().map(|(name, it)| format!("--limit={name}={it}")));
        let served = Served::start(TOKEN, &Vec::from_iter(limits.iter().map(String::as_str)));
        let idle_descriptors = descriptors(&served);
        let transport = Arc::new(HttpTransport::new(CONTROL_TIMEOUT).unwrap());
        let control = ControlApi::new(transport, &served.control, TOKEN.to_owned());
        Self {
            plan,
            record: Arc::default(),
            preparer: Preparer::of(Some(Arc::new(control))).await.unwrap(),
            entropy: Entropy::derived_from(&[b"soak"]),
            idle_descriptors,
            served,
        }
    }

    pub fn peak_bytes(&self) -> usize {
        usize::try_from(peak_kib(self.served.process.id()).unwrap() << 10).unwrap()
    }

    pub fn connections(&self) -> usize {
        descriptors(&self.served).saturating_sub(self.idle_descriptors)
    }

    pub async fn open(&self) -> RawConnection {
        RawConnection::open(&self.served.url).await.unwrap()
    }

    pub fn connect(&self) -> Connection {
        let hub =
            Connection::new(Arc::<RawTransport>::default(), &self.served.url, Clock::system());
        hub.with_aid(&self.served.aid).observed_by(self.record.clone())
    }

    /// An agent that has not registered, with a connection of its own.
    pub fn newcomer(&self) -> Agent {
        Agent::new(&self.connect(), self.entropy.fork())
    }

    /// A registered agent with `grant` credits.
    pub async fn admitted(&self, grant: u64) -> Agent {
        self.preparer.join(self.newcomer(), grant).await.unwrap().unwrap()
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
