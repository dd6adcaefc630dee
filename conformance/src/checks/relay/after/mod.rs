//! Everything that may happen later, crossed with what the relay must keep and what it must end.
//!
//! Two agents each have an estate. One of them acts, and the other only stands by.

mod counts;
mod estate;
mod events;

use hubcheck_wire::registry::Bucket;

use self::estate::Estate;
use self::events::{Deed, EVENTS, Event, Fate};
use super::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let with_counts = EVENTS.iter().filter(|event| event.keeps_counts).map(counts::check);
    let frees = |event: &&Event| {
        matches!(event.deed, Deed::Rotates | Deed::StartsEpoch | Deed::Returns | Deed::GetsQuota)
    };
    let of_neighbours = EVENTS.iter().filter(frees).map(counts::neighbour_check);
    EVENTS.iter().map(check).chain(with_counts).chain(of_neighbours).collect()
}

fn check(event: &'static Event) -> Check {
    let own_mail = (!event.leaves).then_some(["BOX-13.b", "REVK-06.a", "STAT-07"]);
    let check = Check::new(format!("relay/after/{}", event.name), move |t| story(t, event))
        .proves_each(own_mail.into_iter().flatten())
        .proves(&["BOX-13.c", "STAT-10.a"])
        .proves_each(session_rule(event))
        .proves_each(capability_rule(event))
        .costs(Bucket::Status, 4)
        .costs(Bucket::RefusedCapability, 2 + u64::from(event.capabilities == Fate::Ends));
    (event.needs)(if event.ruins { check.newcomers() } else { check.agents(2) })
}

fn session_rule(event: &Event) -> Option<&'static str> {
    match event.sessions {
        Fate::Stays => Some("SESS-07.b"),
        Fate::Ends => Some("SESS-09.a"),
        Fate::Open => None,
    }
}

fn capability_rule(event: &Event) -> Option<&'static str> {
    match event.capabilities {
        Fate::Stays => Some("CAP-07"),
        Fate::Ends if matches!(event.deed, Deed::Returns | Deed::RotatesUrgently) => Some("CAP-18"),
        Fate::Ends if event.leaves => Some("CAP-21.a"),
        Fate::Ends => Some("CAP-17.b"),
        Fate::Open => None,
    }
}

async fn story(t: Trial, event: &Event) -> Step {
    if event.ruins {
        outcome(&t, event, &mut t.newcomer().await?, &mut t.newcomer().await?).await
    } else {
        outcome(&t, event, &mut *t.agent().await?, &mut *t.agent().await?).await
    }
}

async fn outcome(t: &Trial, event: &Event, actor: &mut Agent, bystander: &mut Agent) -> Step {
    let (mut actor, mut bystander) = Estate::pair(t, actor, bystander).await?;
    event.happen(t, &mut actor, &mut bystander).await?;

    if !event.leaves {
        actor.has_its_mail(t, &t.rule("BOX-13.b")).await?;
        actor.waiting.is(&t.rule("STAT-07"), "queued").await?;
        t.rule("REVK-06.a").refuses(actor.under_revoked(), Reason::AccessInvalid).await?;
    }
    actor.confirmed.is(&t.rule("STAT-10.a"), "done").await?;
    if let Some(rule) = capability_rule(event).map(|id| t.rule(id)) {
        meets(&rule, event.capabilities, actor.under_granted(), Reason::AccessInvalid).await?;
    }
    bystander.is_whole(t, &t.rule("BOX-13.c")).await?;
    if let Some(rule) = session_rule(event).map(|id| t.rule(id)) {
        let greeting = actor.session.write_to(bystander.agent);
        meets(&rule, event.sessions, greeting, Reason::SessionInvalid).await?;
    }
    Ok(())
}

async fn meets(rule: &Judge, fate: Fate, request: Request, refusal: Reason) -> Step {
    match fate {
        Fate::Ends => rule.refuses(request, refusal).await.map(drop),
        _ => queues(&rule.detail(), request).await.map(drop),
    }
}
