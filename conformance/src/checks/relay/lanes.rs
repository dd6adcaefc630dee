//! The three ways into a mailbox, each held to every limit on it and to the same care of mail.

use hubcheck_client::operator::ActionKind;
use hubcheck_wire::access::Capability;
use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::{DAY, MINUTE};

use self::Entrance::{Contact, FirstContact, Stranger};
use super::duplicates::is_cut_off;
use super::steps::*;
use crate::checks::prelude::*;

pub(super) const ALL: &[Entrance] = &[Contact, Stranger, FirstContact];
pub(super) const STRANGERS: &[Entrance] = &[Stranger, FirstContact];
/// Two envelopes with this much ciphertext fit into [`ROOM`], and three do not.
const USUAL: usize = 8_000;
const ROOM: u64 = 20_000;
const OVERSIZED: usize = ROOM as usize + 1;
/// More than the deliveries that a hub allows one envelope, so a refusal that counted would show.
const REFUSALS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub(super) enum Entrance {
    Contact,
    Stranger,
    FirstContact,
}

enum Credential {
    Capability(Box<Capability>),
    Session(Session),
}

/// A limit that lets two envelopes through, and how it refuses a third with `surplus` bytes.
#[derive(Clone, Copy)]
struct Bound {
    rule: &'static str,
    lanes: &'static [Entrance],
    surplus: usize,
    refusal: Reason,
}

pub(super) fn checks() -> Vec<Check> {
    use Limit::*;
    use Reason::{MailboxFull, RateLimited, StrangersBusy, TooLarge, TooLargeForStranger};
    let bound = |name: &str, (limit, value), rule, lanes, surplus, refusal| {
        let bound = Bound { rule, lanes, surplus, refusal };
        let check = Check::new(format!("relay/lanes/{name}"), move |t| holds(t, bound));
        let check = check.proves(&[rule, "SEND-30"]).sets(limit, value);
        if refusal == RateLimited {
            check.operates(ActionKind::Admit).frozen_clock()
        } else {
            check
        }
    };
    vec![
        bound("mailbox-count", (MailboxEnvelopes, 2), "BOX-01.b", ALL, USUAL, MailboxFull),
        bound("mailbox-bytes", (MailboxBytes, ROOM), "BOX-01.b", ALL, USUAL, MailboxFull),
        bound("envelope-size", (EnvelopeBytes, ROOM), "SEND-12", ALL, OVERSIZED, TooLarge),
        bound("share-count", (StrangerEnvelopes, 2), "BOX-04", STRANGERS, USUAL, StrangersBusy),
        bound("share-bytes", (StrangerBytes, ROOM), "BOX-04", STRANGERS, USUAL, StrangersBusy),
        bound(
            "share-size",
            (StrangerBytes, ROOM),
            "BOX-03",
            STRANGERS,
            OVERSIZED,
            TooLargeForStranger,
        ),
        bound(
            "capability-count",
            (StrangerCapEnvelopes, 2),
            "BOX-05",
            &[Stranger],
            USUAL,
            StrangersBusy,
        ),
        bound("contact-rate", (ContactCapBurst, 2), "SEND-15", &[Contact], USUAL, RateLimited),
        bound("stranger-rate", (StrangerCapBurst, 2), "SEND-15", &[Stranger], USUAL, RateLimited),
        bound("sender-rate", (SessionSendBurst, 2), "SEND-14", &[FirstContact], USUAL, RateLimited),
        Check::new("relay/lanes/each-queues-a-copy-once", once)
            .proves(&["SEND-24", "ACK-05"])
            .agents(1),
        Check::new("relay/lanes/each-limits-redelivery", redelivery)
            .proves(&["SEND-28.a", "SEND-30"])
            .newcomers(),
        Check::new("relay/lanes/each-keeps-mail-for-its-time", retention)
            .proves(&["BOX-08", "BOX-14.b", "SEND-27.b"])
            .agents(1)
            .frozen_clock(),
        Check::new("relay/lanes/reader-misses-none", paging)
            .proves(&["POLL-03.c", "POLL-07"])
            .agents(1),
    ]
}

impl Entrance {
    /// The class of its capabilities.
    pub(super) fn class(self) -> Option<Class> {
        match self {
            Contact => Some(Class::Contact),
            Stranger => Some(Class::Stranger),
            FirstContact => None,
        }
    }

    /// A credential to write to `owner`, whose mailbox is empty.
    async fn open(self, t: &Trial, owner: &Agent) -> Step<Credential> {
        Ok(match self.class() {
            Some(class) => Credential::Capability(owner.grant(class).into()),
            None => Credential::Session(Session::open(t, owner).await?),
        })
    }
}

impl Credential {
    /// One for each lane. A shared agent's session is used again.
    async fn each(t: &Trial, owner: &Agent) -> Step<[Self; 3]> {
        let session = Self::Session(Session::proven(t, owner).await?);
        Ok([session, Stranger.open(t, owner).await?, Contact.open(t, owner).await?])
    }

    fn wrap(&self, envelope: &Envelope) -> Parcel {
        match self {
            Self::Capability(capability) => Parcel::under(capability, envelope),
            Self::Session(_) => Parcel::first_contact(envelope),
        }
    }

    fn carry(&self, parcel: &Parcel) -> Request {
        match self {
            Self::Capability(_) => parcel.send(),
            Self::Session(session) => session.carry(parcel),
        }
    }

    /// Sends `owner` a new envelope.
    async fn post(&self, t: &Trial, owner: &Agent) -> Step<Parcel> {
        let parcel = self.wrap(&owner.envelope());
        t.call(self.carry(&parcel)).await?;
        Ok(parcel)
    }
}

async fn holds(t: Trial, bound: Bound) -> Step {
    for lane in bound.lanes {
        let bob = t.newcomer().await?;
        let (credential, name) = (lane.open(&t, &bob).await?, format!("{lane:?}"));
        let (rule, no_trace) = (t.rule(bound.rule).case(&name), t.rule("SEND-30").case(&name));
        let [first, second, surplus] = [USUAL, USUAL, bound.surplus]
            .map(|bytes| credential.wrap(&bob.envelope_holding(bytes)));
        queues(&rule, credential.carry(&first).once()).await?;
        queues(&rule, credential.carry(&second).once()).await?;
        for _ in 0..REFUSALS {
            let refusal = t.send_oversized(credential.carry(&surplus).once()).await?;
            rule.answered(&refusal, &[bound.refusal.into()])?;
        }
        delivers(&no_trace, &bob, &[first, second]).await?;

        if bound.surplus == USUAL {
            if t.hub().clock().is_frozen() {
                t.advance(MINUTE).await?;
            }
            let later = rule.case(format_args!("{name}, once there is room"));
            later.accepts(credential.carry(&surplus).once()).await?;
            delivers(&no_trace, &bob, &[surplus]).await?;
        }
    }
    Ok(())
}

async fn once(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (credentials, mut sent) = (Credential::each(&t, &bob).await?, Vec::new());
    for credential in &credentials {
        sent.push(credential.post(&t, &bob).await?);
    }
    // By now other mail lies between each envelope and its copy, and some has left.
    let gone = Waiting::in_mailbox_of(&t, &bob).await?;
    t.call(bob.ack(json!([gone.bare()]))).await?;
    for (credential, parcel) in credentials.iter().zip(&sent) {
        t.rule("SEND-24").accepts(credential.carry(parcel)).await?;
    }
    delivers(&t.rule("SEND-24"), &bob, &sent).await?;
    keeps(&t.rule("ACK-05").case("all acknowledged"), &bob, &[]).await
}

/// Each copy comes under a new credential, since the count belongs to the envelope.
async fn redelivery(t: Trial) -> Step {
    for lane in ALL {
        let bob = t.newcomer().await?;
        let (envelope, name) = (bob.envelope(), format!("{lane:?}"));
        let mut credential = lane.open(&t, &bob).await?;
        let copy = || {
            if let Credential::Capability(capability) = &mut credential {
                let class = if matches!(lane, Contact) { Class::Contact } else { Class::Stranger };
                **capability = bob.grant(class);
            }
            credential.carry(&credential.wrap(&envelope))
        };
        is_cut_off(&t, &t.rule("SEND-28.a").case(&name), &bob, copy).await?;
    }
    Ok(())
}

async fn retention(t: Trial) -> Step {
    let mut bob = t.agent().await?;
    let (envelope, mut sent) = (bob.envelope(), Vec::new());
    for credential in Credential::each(&t, &bob).await? {
        sent.push(credential.post(&t, &bob).await?);
    }
    let lost = |owner: &Agent| Parcel::under(&owner.grant(Class::Contact), &envelope);
    sent.push(Waiting::holding(&t, &bob, lost(&bob)).await?.parcel);

    live_through(&t, &mut bob, t.limit(Limit::MailboxTtlMs).saturating_sub(MINUTE)).await?;
    keeps(&t.rule("BOX-08").case("a minute before the time is up"), &bob, &sent).await?;
    live_through(&t, &mut bob, DAY).await?;
    keeps(&t.rule("BOX-14.b").case("a day later"), &bob, &[]).await?;
    arrives_if_accepted(&t.rule("SEND-27.b").case("dropped by age"), &bob, lost(&bob)).await
}

async fn paging(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (credentials, mut sent) = (Credential::each(&t, &bob).await?, Vec::new());
    let (growing, mut cursor) = (t.rule("POLL-07").case("mail after the reader's last id"), 0);
    for credential in credentials.iter().chain(credentials.iter().rev()) {
        // The newest id leaves each time, and must not be given again.
        let gone = Waiting::in_mailbox_of(&t, &bob).await?;
        t.call(bob.ack(json!([gone.bare()]))).await?;
        cursor = cursor.max(gone.id);
        let parcel = credential.post(&t, &bob).await?;
        let news = std::slice::from_ref(&parcel);
        cursor = pages_through(&growing, &bob, json!({"after_id": cursor}), news).await?;
        sent.push(parcel);
    }
    for limit in [1, 2, 4] {
        let rule = t.rule("POLL-03.c").case(format_args!("{limit} at a time"));
        pages_through(&rule, &bob, json!({"limit": limit}), &sent).await?;
    }
    Ok(())
}
