//! A limit that an agent has reached is still reached afterwards.

use hubcheck_client::operator::ActionKind;
use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::registry::Limit;

use self::Count::*;
use super::estate::Estate;
use super::events::{Deed, Event, Fate};
use crate::checks::prelude::*;
use crate::checks::relay::duplicates::ENDLESS_DELIVERIES;
use crate::checks::relay::steps::*;

/// Each leaves room for an [`Estate`], and is reached before any other that its request counts for.
const LIMITS: [(Limit, u64); 7] = [
    (Limit::SessionSendBurst, 5),
    (Limit::FirstContactsPerMinute, 2),
    (Limit::Revocations, 2),
    (Limit::SessionsPerHour, 2),
    (Limit::ContactCapBurst, 2),
    (Limit::StrangerEnvelopes, 5),
    (Limit::MailboxEnvelopes, 9),
];

/// In the order in which they are reached. A later one would hide an earlier one.
const COUNTS: [(Count, &str, Reason); 8] = [
    (Sends, "its sends", Reason::RateLimited),
    (FirstContacts, "first contacts to it", Reason::StrangersBusy),
    (Revocations, "its revocations", Reason::RevocationListFull),
    (Opens, "its opened sessions", Reason::RateLimited),
    (Deliveries, "deliveries of one envelope", Reason::RedeliveryLimited),
    (CapabilitySends, "sends under one capability", Reason::RateLimited),
    (Strangers, "mail from strangers", Reason::StrangersBusy),
    (Mailbox, "all its mail", Reason::MailboxFull),
];

#[derive(Clone, Copy, PartialEq)]
enum Count {
    Sends,
    FirstContacts,
    Revocations,
    Opens,
    Deliveries,
    CapabilitySends,
    Strangers,
    Mailbox,
}

#[derive(Clone, Copy)]
enum Doer {
    Itself,
    Neighbour,
}

struct Correspondents<'a> {
    actor: Estate<'a>,
    bystander: Estate<'a>,
    /// Whom the actor writes to.
    recipient: Agent,
    /// The recipient's, so that no event ends it.
    greeter: Session,
    /// The envelope that is delivered again and again.
    worn: Envelope,
}

pub fn check(event: &'static Event) -> Check {
    let id = format!("relay/after/{}-limits-still-hold", event.name);
    limited(Check::new(id, move |t| story(t, event, Doer::Itself)).proves(&["BOX-14.c"]), event)
}

/// The same for an event that frees something, when it happens to another agent.
pub fn neighbour_check(event: &'static Event) -> Check {
    let id = format!("relay/after/{}-lifts-no-limit-of-another", event.name);
    limited(Check::new(id, move |t| story(t, event, Doer::Neighbour)).proves(&["BOX-14.d"]), event)
}

fn limited(check: Check, event: &Event) -> Check {
    let check = (event.needs)(check).operates(ActionKind::Admit).frozen_clock();
    LIMITS.into_iter().fold(check, |check, (limit, value)| check.sets(limit, value))
}

async fn story(t: Trial, event: &Event, doer: Doer) -> Step {
    let (mut alice, mut bob) = (t.newcomer().await?, t.newcomer().await?);
    let (actor, bystander) = Estate::pair(&t, &mut alice, &mut bob).await?;
    let (recipient, worn) = (t.newcomer().await?, actor.agent.envelope());
    let greeter = Session::open(&t, &recipient).await?;
    let mut scene = Correspondents { actor, bystander, recipient, greeter, worn };
    let mut reached = Vec::new();
    for (count, name, reason) in COUNTS {
        if scene.reaches(&t, count, reason).await? {
            reached.push((count, name, reason));
        }
    }
    let (rule, one, other) = match doer {
        Doer::Itself => ("BOX-14.c", &mut scene.actor, &mut scene.bystander),
        Doer::Neighbour => ("BOX-14.d", &mut scene.bystander, &mut scene.actor),
    };
    event.happen(&t, one, other).await?;

    for (count, name, reason) in reached.into_iter().rev() {
        if matches!(doer, Doer::Neighbour) || count.outlasts(event) {
            t.rule(rule).case(name).refuses(scene.one_more(&t, count), reason).await?;
        }
        scene.make_way(&t, count).await?;
    }
    Ok(())
}

impl Count {
    /// SESS-09, REVK-08 and BOX-10 let some begin anew.
    fn outlasts(self, event: &Event) -> bool {
        match self {
            Sends => event.sessions == Fate::Stays,
            Revocations | CapabilitySends => event.capabilities == Fate::Stays,
            FirstContacts => event.deed != Deed::GetsQuota,
            Opens | Deliveries | Strangers | Mailbox => true,
        }
    }
}

impl Correspondents<'_> {
    fn one_more(&self, t: &Trial, count: Count) -> Request {
        let agent = &*self.actor.agent;
        let request = match count {
            Sends => self.actor.session.write_to(&self.recipient),
            FirstContacts => self.greeter.write_to(agent),
            Revocations => agent.revocation(&[t.entropy().array()]),
            Opens => agent.session_request(&t.entropy().with(KemKey::generate)),
            Deliveries => Parcel::under(&agent.grant(Class::Contact), &self.worn).send(),
            CapabilitySends => self.actor.under_granted(),
            Strangers => letter(agent, Class::Stranger).send(),
            Mailbox => letter(agent, Class::Contact).send(),
        };
        request.once()
    }

    /// Where the limit lies is for other checks to judge.
    async fn reaches(&self, t: &Trial, count: Count, reason: Reason) -> Step<bool> {
        for _ in 0..ENDLESS_DELIVERIES {
            let reply = t.send(self.one_more(t, count)).await?;
            if !reply.is_ok() {
                return Ok(reply.is(reason));
            }
            if count == Deliveries {
                self.actor.agent.collect().await?;
            }
        }
        Ok(false)
    }

    /// Frees the room that `count` has taken, so that it hides no other limit.
    async fn make_way(&self, t: &Trial, count: Count) -> Step {
        let agent = &*self.actor.agent;
        if count == Mailbox {
            let newest = agent.mail().await?.iter().map(|mail| mail.id).max();
            t.send(agent.ack(json!([{"id": newest}]))).await?;
        } else if count == Strangers {
            agent.collect().await?;
        }
        Ok(())
    }
}
