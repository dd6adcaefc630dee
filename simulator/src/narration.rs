//! Steps and acts in words, for the story of a violation.

use std::fmt;

use hubcheck_wire::time::DAY;

use crate::schedule::{Act, Crash, Step};

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Acts { acts, agent_faults, hub_faults, crash } => {
                f.write_str(&listed(acts, ", while "))?;
                if let Some(Crash { hub, call, .. }) = crash {
                    write!(f, "; hub {hub} crashes at its call {}", call.saturating_add(1))?;
                }
                let legs = [("from agents", agent_faults), ("between hubs", hub_faults)];
                let mut faulty = legs.into_iter().filter(|(_, faults)| !faults.is_empty());
                faulty.try_for_each(|(leg, faults)| {
                    write!(f, " (calls {leg}: {})", listed(faults, ", "))
                })
            }
            Self::Rotate { agent } => write!(f, "agent {agent} rotates its key"),
            Self::Move { agent, hub } => write!(f, "agent {agent} moves to hub {hub}"),
            Self::Advertise { agent } => write!(f, "agent {agent} publishes a card"),
            Self::RaiseQuota { agent } => write!(f, "agent {agent} gets more room for strangers"),
            Self::Partition { between: (one, other) } => {
                write!(f, "hubs {one} and {other} lose touch")
            }
            Self::Pause { hub, ms } => write!(f, "hub {hub} stalls for {ms} ms on each call"),
            Self::Heal => f.write_str("the network heals"),
            Self::Skew { hub, ms } => write!(f, "the clock of hub {hub} gains {ms} ms"),
            Self::Jump { ms } => write!(f, "{:.2} days pass", *ms as f64 / DAY as f64),
            Self::Restart { hub, crash: true } => write!(f, "hub {hub} crashes and starts again"),
            Self::Restart { hub, crash: false } => write!(f, "hub {hub} stops and starts again"),
        }
    }
}

impl fmt::Display for Act {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Greet { from, to } => write!(f, "agent {from} greets agent {to}"),
            Self::Write { from, to, bytes } => {
                write!(f, "agent {from} writes {bytes} bytes to agent {to}")
            }
            Self::Flood { from, to, lane, count, .. } => {
                write!(f, "agent {from} sends agent {to} {count} letters at once, lane {lane:?}")
            }
            Self::LookUp { from, to } => write!(f, "agent {from} looks up agent {to}"),
            Self::Collect { agent } => write!(f, "agent {agent} collects its mail"),
            Self::Ask { agent } => write!(f, "agent {agent} asks after its letters"),
            Self::Revoke { owner, holder } => {
                write!(f, "agent {owner} revokes what it granted agent {holder}")
            }
            Self::Pay { from, to, amount } => write!(f, "agent {from} pays agent {to} {amount}"),
            Self::Redeem { agent, amount } => write!(f, "agent {agent} redeems {amount}"),
            Self::Retry { agent } => write!(f, "agent {agent} retries what went unanswered"),
            Self::Review { from, to, rating } => {
                write!(f, "agent {from} rates agent {to} {rating}")
            }
            Self::Clear { debtor, creditor, amount } => {
                write!(f, "hub {debtor} clears {amount} with hub {creditor}")
            }
            Self::Page { agent, limit } => {
                write!(f, "agent {agent} reads on in pages of {limit}")
            }
            Self::Rotate { agent, by_registering: true } => {
                write!(f, "agent {agent} registers with a new key")
            }
            Self::Rotate { agent, .. } => write!(f, "agent {agent} pushes a new key"),
            Self::Publish { agent } => write!(f, "agent {agent} publishes a key set"),
            Self::Register { agent } => write!(f, "agent {agent} registers again"),
            Self::Revert { agent } => write!(f, "agent {agent} offers its outdated keys"),
            Self::Repeat { agent } => write!(f, "a request of agent {agent} is played again"),
        }
    }
}

fn listed(items: &[impl ToString], separator: &str) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(separator)
}
