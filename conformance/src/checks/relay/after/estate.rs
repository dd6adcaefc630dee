//! One of everything that the relay holds for an agent.

use hubcheck_wire::access::{CapBody, Capability};
use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::time::DAY;

use crate::checks::prelude::*;
use crate::checks::relay::steps::*;

/// Longer than any event takes.
const CAPABILITY_LIFE: u64 = 20 * DAY;

pub struct Estate<'a> {
    pub agent: &'a mut Agent,
    pub session: Session,
    /// Has carried `waiting`.
    pub granted: Capability,
    /// Was used before it was revoked.
    pub revoked: Capability,
    pub waiting: Waiting,
    pub confirmed: Waiting,
    /// What `waiting` holds.
    envelope: Envelope,
    mail: Vec<Parcel>,
}

impl<'a> Estate<'a> {
    /// Each has mail from a contact, from a stranger and from the other's session.
    pub async fn pair(t: &Trial, one: &'a mut Agent, other: &'a mut Agent) -> Step<(Self, Self)> {
        let (mut one, mut other) = (Self::new(t, one).await?, Self::new(t, other).await?);
        // Both lists hold one id, which shows a table that is not keyed by the owner.
        t.call(one.agent.revocation(&[other.revoked.id])).await?;
        one.hear_from(t, &other.session).await?;
        other.hear_from(t, &one.session).await?;
        Ok((one, other))
    }

    pub fn under_granted(&self) -> Request {
        write_under(&self.granted, self.agent)
    }

    pub fn under_revoked(&self) -> Request {
        write_under(&self.revoked, self.agent)
    }

    /// The same mail waits, and a second copy adds nothing to it.
    pub async fn has_its_mail(&self, t: &Trial, rule: &Judge) -> Step {
        keeps(rule, self.agent, &self.mail).await?;
        t.send(Parcel::under(&self.agent.grant(Class::Contact), &self.envelope).send()).await?;
        keeps(&rule.case("after a second copy"), self.agent, &self.mail).await
    }

    /// Nothing is lost, and nothing has come back to life.
    pub async fn is_whole(&self, t: &Trial, rule: &Judge) -> Step {
        self.has_its_mail(t, &rule.case("the bystander's mailbox")).await?;
        self.waiting.is(&rule.case("the bystander's waiting envelope"), "queued").await?;
        self.confirmed.is(&rule.case("the bystander's confirmation"), "done").await?;
        let revocation = rule.case("the bystander's revocation");
        revocation.refuses(self.under_revoked(), Reason::AccessInvalid).await?;
        is_not_blocked(&rule.case("the bystander's capability"), self.under_granted()).await?;
        is_not_blocked(&rule.case("the bystander's session"), self.session.write_to(self.agent))
            .await
    }

    async fn new(t: &Trial, agent: &'a mut Agent) -> Step<Self> {
        let session = Session::proven(t, agent).await?;
        let lasting = |body| CapBody { exp: t.now() + CAPABILITY_LIFE, ..body }.to_map().encode();
        let [granted, revoked] = [(); 2].map(|()| agent.grant_with(Class::Contact, lasting));
        let confirmed =
            Waiting::holding(t, agent, Parcel::under(&revoked, &agent.envelope())).await?;
        t.call(agent.ack(json!([confirmed.confirmed()]))).await?;
        t.call(agent.revocation(&[revoked.id])).await?;

        let envelope = agent.envelope();
        let waiting = Waiting::holding(t, agent, Parcel::under(&granted, &envelope)).await?;
        let from_stranger = letter(agent, Class::Stranger);
        t.call(from_stranger.send()).await?;
        let mail = vec![waiting.parcel.clone(), from_stranger];
        Ok(Self { agent, session, granted, revoked, waiting, confirmed, envelope, mail })
    }

    async fn hear_from(&mut self, t: &Trial, session: &Session) -> Step {
        let greeting = Parcel::first_contact(&self.agent.envelope());
        t.call(session.carry(&greeting)).await?;
        self.mail.push(greeting);
        Ok(())
    }
}
