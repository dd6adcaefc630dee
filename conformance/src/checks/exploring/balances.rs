//! Telling from balances how often each change has moved its amount.

use futures_util::future::try_join_all;
use hubcheck_client::Reply;
use hubcheck_wire::payment::Receipt;

use super::effects::{Reading, is_registered};
use crate::checks::payments::steps::unique_text;
use crate::checks::prelude::*;

/// Each change moves another power of this, so one balance tells how often each was applied.
const RADIX: u64 = 32;
const POWERS: usize = 7;
/// Above every sum of such powers: what a change costs on top where funds are to run out.
pub(super) const LUMP: u64 = RADIX.pow(POWERS as u32);

/// Some credit that each change raises or lowers by its amount.
pub(super) struct Side {
    holders: Holders,
    gains: bool,
    start: i128,
}

pub(super) enum Holders {
    Owner,
    /// Their balances together.
    Others(Vec<Agent>),
    /// The same, where one that is not registered yet has nothing.
    Applicants(Vec<Agent>),
    /// What the played peer owes. Each reading discharges one credit, and this counts those.
    PeersDebt(i128),
}

/// The amounts of so many changes. Too many to tell apart just count up.
pub(super) fn marked_amounts(count: usize) -> Vec<u64> {
    let amount =
        |index: usize| if count <= POWERS { RADIX.pow(index as u32) } else { index as u64 + 1 };
    (0..count).map(amount).collect()
}

/// Amounts that are not marked are taken to have moved as `accepted` says, and only their sum is held.
pub(super) async fn read(
    t: &Trial,
    owner: &Agent,
    amounts: &[u64],
    sides: &mut [Side],
    accepted: Vec<u64>,
) -> Step<Reading> {
    let mut moved = Vec::new();
    for side in sides {
        let gain = side.holders.read(t, owner).await? - side.start;
        moved.push(if side.gains { gain } else { -gain });
    }
    let marks = amounts.iter().map(|amount| amount % LUMP);
    let times = match amounts.len() <= POWERS && marks.clone().eq(marked_amounts(amounts.len())) {
        true => {
            let sum =
                moved.first().copied().unwrap_or_default().max(0).rem_euclid(LUMP.into()) as u64;
            marks.map(|mark| sum / mark % RADIX).collect()
        }
        false => accepted,
    };
    let due = amounts.iter().zip(&times).map(|(&it, &times)| i128::from(it) * i128::from(times));
    let due: i128 = due.sum();
    let stray_credits = moved.iter().map(|it| (it - due).abs()).sum();
    Ok(Reading { times, stray_credits, context: String::new() })
}

impl Side {
    pub async fn gaining(t: &Trial, owner: &Agent, mut holders: Holders) -> Step<Self> {
        Ok(Self { start: holders.read(t, owner).await?, holders, gains: true })
    }

    pub async fn losing(t: &Trial, owner: &Agent, holders: Holders) -> Step<Self> {
        Ok(Self { gains: false, ..Self::gaining(t, owner, holders).await? })
    }
}

impl Holders {
    async fn read(&mut self, t: &Trial, owner: &Agent) -> Step<i128> {
        match self {
            Self::Owner => balance(owner).await,
            Self::Others(agents) => {
                let balances: Vec<_> = agents.iter().map(balance).collect();
                Ok(try_join_all(balances).await?.into_iter().sum())
            }
            Self::Applicants(agents) => {
                let mut sum = 0;
                for agent in agents {
                    if is_registered(t, agent.aid()).await? {
                        sum += balance(agent).await?;
                    }
                }
                Ok(sum)
            }
            Self::PeersDebt(readings) => {
                let statement = t.peer()?.statement(t.hub(), &unique_text(t), 1);
                let reply = t.send(discharging(t, statement)?).await?;
                // Less than one credit is owed, though every story leaves more than that.
                if reply.is(Reason::BadRequest) && *readings > 0 {
                    return Ok(*readings);
                }
                *readings += 1;
                Ok(signed_number(&reply.ok()?, "owed")? + *readings)
            }
        }
    }
}

/// The request by which the played peer makes this statement.
pub(super) fn discharging(t: &Trial, statement: Receipt) -> Step<Request> {
    let peer = t.peer()?;
    Ok(Request::to(Route::FedClear).json(peer.discharge(statement)).signed_by(peer.signer(t.hub())))
}

async fn balance(agent: &Agent) -> Step<i128> {
    signed_number(&agent.call(agent.signed(Route::Balance)).await?, "credits")
}

/// An overdrawn balance has to be read too.
fn signed_number(reply: &Reply, member: &str) -> Step<i128> {
    let number = reply[member].as_number().and_then(serde_json::Number::as_i128);
    Ok(number.ok_or_else(|| reply.lacks(format!("a number at /{member}")))?)
}
