//! One connection's requests, and what their answers have to be.

use std::time::Duration;

use bytes::Bytes;
use hubcheck_client::operator::Action;
use hubcheck_client::{Agent, Error, Mail, Parcel, Payment, Reply, Request};
use hubcheck_wire::access::{Capability, Class};
use hubcheck_wire::b64;
use hubcheck_wire::directory::{self, Entry, MOST_CLIENT_BITS, Prefix};
use hubcheck_wire::registry::Route;
use hubcheck_wire::time::MINUTE;
use serde_json::json;

use crate::bench::LoadedHub;
use crate::{Operation, Unmeasured};

const CIPHERTEXT_BYTES: usize = 1 << 10;
/// Each signature takes a millisecond of its own, so a fast signer runs ahead of the clock.
const LONGEST_LEAD: u64 = MINUTE;

/// A sender and its recipient, who have no other traffic.
pub(crate) struct Pair {
    sender: Agent,
    recipient: Agent,
    capability: Capability,
}

/// What a round has to answer, and to leave behind.
pub(crate) enum Expected {
    /// Each poll returns this envelope.
    Polled(Bytes),
    /// Each request's body is queued.
    Queued,
    Acked,
    StillQueued,
    /// This key set.
    Keys(String),
    RecipientsEntry,
    /// A receipt for each payment, and then this balance of the payee.
    Settled(Vec<Payment>, u64),
    Registered,
}

impl Pair {
    pub fn new(sender: Agent, recipient: Agent) -> Self {
        Self { capability: recipient.grant(Class::Contact), sender, recipient }
    }

    pub fn agents(&self) -> [&Agent; 2] {
        [&self.sender, &self.recipient]
    }

    /// `count` requests that are ready to send.
    pub async fn prepare(
        &self,
        hub: &LoadedHub,
        operation: Operation,
        count: usize,
    ) -> Result<(Vec<Request>, Expected), Unmeasured> {
        let (recipient, signer) = (&self.recipient, self.recipient.signer());
        let lead = signer.next_ts().saturating_sub(hub.connection.clock().now_ms());
        if lead > LONGEST_LEAD {
            tokio::time::sleep(Duration::from_millis(lead - LONGEST_LEAD)).await;
        }
        recipient.collect().await?;
        let times = |make: &dyn Fn() -> Request| (0..count).map(|_| make()).collect();
        Ok(match operation {
            Operation::Poll => {
                let envelope = self.deliver().await?.request().body.clone();
                (times(&|| signer.sign(recipient.poll(json!({})))), Expected::Polled(envelope))
            }
            Operation::SessionSend => {
                let (session, now) =
                    (self.sender.session().await?, hub.connection.clock().now_ms());
                let parcel =
                    || Parcel::first_contact(&recipient.envelope_holding(CIPHERTEXT_BYTES));
                (times(&|| parcel().send_in(&session, now, None)), Expected::Queued)
            }
            Operation::CapabilitySend => (times(&|| self.letter()), Expected::Queued),
            Operation::Ack => (self.acks(count).await?, Expected::Acked),
            Operation::Status => {
                let handle = b64::encode([0; 16]);
                let item = json!({"rid": self.deliver().await?["rid"], "handle": handle});
                let request = Request::to(Route::RelayStatus).json(json!({"items": [item]}));
                (vec![request; count], Expected::StillQueued)
            }
            Operation::Keys => {
                let request = Request::about(Route::AgentKeys, recipient.aid());
                (vec![request; count], Expected::Keys(recipient.signed_keys(recipient.key_set())))
            }
            Operation::Bucket => (vec![self.look_up().await?; count], Expected::RecipientsEntry),
            Operation::Settle => {
                let (aid, amount) = (self.sender.aid().to_owned(), count as u64);
                hub.preparer.perform(Action::Grant { aid, amount }).await?;
                let balance = recipient.balance().await?.saturating_add(amount);
                let payments: Vec<_> =
                    (0..count).map(|_| self.sender.payment(recipient.aid(), 1)).collect();
                (
                    payments.iter().map(Payment::settle).collect(),
                    Expected::Settled(payments, balance),
                )
            }
            Operation::Register => {
                let mut requests = Vec::new();
                for _ in 0..count {
                    let agent = hub.newcomer();
                    hub.preparer.admit(agent.aid(), 0).await?;
                    requests.push(agent.signer().sign(agent.registration(agent.first_keys())));
                }
                (requests, Expected::Registered)
            }
        })
    }

    /// Holds each reply, and then the hub's state, to what was expected.
    pub async fn verify(
        &self,
        hub: &LoadedHub,
        expected: &Expected,
        replies: Vec<&Reply>,
    ) -> Result<(), Unmeasured> {
        for (number, &reply) in replies.iter().enumerate() {
            let (holds, wanted) = self.judge(hub, expected, number, &reply.clone().ok()?)?;
            if !holds {
                return Err(reply.lacks(wanted).into());
            }
        }
        let (holds, otherwise) = match expected {
            Expected::Queued => {
                let delivered = self.recipient.collect().await?;
                let sent = replies.iter().map(|reply| &reply.request().body);
                let arrived = delivered.iter().map(|mail| &mail.envelope).eq(sent);
                (arrived, "the mailbox does not hold exactly the envelopes that were accepted")
            }
            Expected::Acked => {
                (self.recipient.mail().await?.is_empty(), "acknowledged mail still waits")
            }
            Expected::Settled(_, balance) => {
                (self.recipient.balance().await? == *balance, "the payee's balance is off")
            }
            _ => return Ok(()),
        };
        holds.then_some(()).ok_or_else(|| Unmeasured::Wrong(otherwise.to_owned()))
    }

    /// Whether a success is the right one, and what that would hold.
    fn judge(
        &self,
        hub: &LoadedHub,
        expected: &Expected,
        number: usize,
        reply: &Reply,
    ) -> Result<(bool, &'static str), Error> {
        Ok(match expected {
            Expected::Polled(envelope) => {
                let is_alone =
                    matches!(&Mail::of(reply)?[..], [mail] if mail.envelope == *envelope);
                (is_alone, "the one waiting envelope")
            }
            Expected::Queued => {
                reply.array::<16>("/rid")?;
                (reply["status"] == "queued", "the status `queued`")
            }
            Expected::Acked => (reply["acked"] == 1, "one acknowledged envelope"),
            Expected::StillQueued => {
                (reply.text("/items/0/state")? == "queued", "the state `queued`")
            }
            Expected::Keys(keys) => (reply["keys"] == *keys, "the agent's key set"),
            Expected::RecipientsEntry => (self.finds_recipient(reply)?, "the agent's entry"),
            Expected::Settled(payments, _) => {
                let receipt = Payment::receipt_in(reply)?;
                let settled_at = receipt.body.settled_at.cast_unsigned();
                let due = payments.get(number).map(|payment| payment.receipt_at(settled_at));
                let verifies = receipt.verify(&hub.kel, settled_at).is_ok();
                (verifies && due == Some(receipt.body), "the hub's receipt for the payment")
            }
            Expected::Registered => {
                let is_stored = reply["status"] == "registered" && reply["keys_status"] == "ok";
                (is_stored, "registering the agent and its key set")
            }
        })
    }

    fn letter(&self) -> Request {
        Parcel::under(&self.capability, &self.recipient.envelope_holding(CIPHERTEXT_BYTES)).send()
    }

    async fn deliver(&self) -> Result<Reply, Error> {
        self.sender.call(self.letter()).await
    }

    async fn acks(&self, count: usize) -> Result<Vec<Request>, Error> {
        for _ in 0..count {
            self.deliver().await?;
        }
        let poll = self.recipient.call(self.recipient.poll(json!({"limit": count}))).await?;
        let (waiting, signer) = (Mail::of(&poll)?, self.recipient.signer());
        if waiting.len() != count {
            return Err(poll.lacks("each envelope that was accepted"));
        }
        let ack = |mail: &Mail| signer.sign(self.recipient.ack(json!([{"id": mail.id}])));
        Ok(waiting.iter().map(ack).collect())
    }

    async fn look_up(&self) -> Result<Request, Error> {
        let identity = self.sender.call(Request::to(Route::HubIdentity)).await?;
        let bits = identity.uint("/dir_max_bits")?.min(MOST_CLIENT_BITS);
        let prefix = Prefix::of(&directory::hash(self.recipient.aid()), bits);
        let query = json!({"prefix": b64::encode(prefix.bytes()), "bits": bits});
        Ok(Request::to(Route::DirectoryBucket).json(query))
    }

    /// A page that ends before the recipient's hash need not hold its entry.
    fn finds_recipient(&self, page: &Reply) -> Result<bool, Error> {
        let (aid, entries) = (self.recipient.aid(), page.list("/entries")?);
        let hash = b64::encode(directory::hash(aid));
        let Some(number) = entries.iter().position(|entry| entry["h"] == hash) else {
            return Ok(!entries.is_empty() && page["next"].is_string());
        };
        Ok(Entry::open(aid, &page.binary(&format!("/entries/{number}/box"))?).is_ok())
    }
}
