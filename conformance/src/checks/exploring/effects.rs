//! Reading how often each change of an offer has taken effect.

use bytes::Bytes;
use futures_util::future::try_join_all;
use hubcheck_client::{Mail, Reply};
use hubcheck_wire::access::Capability;
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::keyset::KeySet;
use hubcheck_wire::payment::Receipt;
use hubcheck_wire::session::SessionKey;
use serde_json::Value;

use super::is_acceptance;
use crate::checks::payments::steps::unique_text;
use crate::checks::prelude::*;
use crate::checks::relay::steps::write_under;

/// More pages than the envelopes of any offer.
const MOST_PAGES: usize = 64;
/// Each change moves another power of this, so one balance tells how often each was applied.
const RADIX: u64 = 32;
/// Above every sum of such powers: what a change costs on top where funds are to run out.
pub(super) const LUMP: u64 = RADIX.pow(7);

/// What each change of an offer leaves behind, in the order of the changes.
pub(super) enum Effects {
    /// Nothing but its answers.
    Acceptances,
    /// An envelope with one of these bodies waits.
    Letters(Vec<Vec<Bytes>>),
    /// The envelope is gone.
    Deletions(Vec<Bytes>),
    Revocations(Vec<Capability>),
    /// The session that its answer opens with this key carries mail.
    Sessions(Vec<KemKey>),
    KeySets(Vec<(KeySet, String)>),
    Histories(Vec<Identity>),
    /// The hub serves the card, or a later one of these.
    Cards(Vec<Value>),
    /// The hub has registered the AID.
    Registrations(Vec<String>),
    /// The amount has moved on each side.
    Credit {
        amounts: Vec<u64>,
        sides: Vec<Side>,
    },
}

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
    /// What the played peer owes. Each reading discharges one credit, and this counts those.
    PeersDebt(i128),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Reading {
    pub times: Vec<u64>,
    pub stray_credits: i128,
    /// Whatever else was seen there, which a repeat must leave as it is.
    pub context: Value,
}

/// The amount of the change at `index`.
pub(super) fn marked_amount(index: usize) -> u64 {
    RADIX.pow(index as u32)
}

impl Effects {
    /// An owner whose key set or history has changed goes on with the one that the hub holds.
    pub async fn read(
        &mut self,
        t: &Trial,
        owner: &mut Agent,
        answers: &[Vec<Reply>],
    ) -> Step<Reading> {
        let acceptances = |change: usize| answers[change].iter().filter(|it| is_acceptance(it));
        let mut context = Value::Null;
        let times = match self {
            Self::Acceptances => {
                (0..answers.len()).map(|change| acceptances(change).count() as u64).collect()
            }
            Self::Letters(letters) => {
                let mail = all_mail(owner).await?;
                context = json!({"envelopes": mail.len()});
                letters.iter().map(|bodies| copies(&mail, bodies)).collect()
            }
            Self::Deletions(bodies) => {
                let mail = all_mail(owner).await?;
                context = json!({"envelopes": mail.len()});
                flags(bodies.iter().map(|body| copies(&mail, std::slice::from_ref(body)) == 0))
            }
            Self::Revocations(capabilities) => {
                let sends = capabilities.iter().map(|it| write_under(it, owner));
                flags(probe(t, sends.collect()).await?.iter().map(|it| !it.is_ok()))
            }
            Self::Sessions(keys) => {
                let mut times = Vec::new();
                for (change, key) in keys.iter().enumerate() {
                    let opened = acceptances(change).filter_map(|it| session_in(t, it, key));
                    let greeting = || Parcel::first_contact(&owner.envelope());
                    let sends = opened.map(|it| greeting().send_in(&it, t.now(), None)).collect();
                    let replies = probe(t, sends).await?;
                    times.push(replies.iter().filter(|it| it.is_ok()).count() as u64);
                }
                times
            }
            Self::KeySets(sets) => {
                let served = look_up(t, Route::AgentKeys, owner.aid()).await?;
                let held = sets.iter().find(|(_, text)| served["keys"] == *text);
                held.into_iter().for_each(|(set, _)| owner.adopt(set.clone()));
                context = served["keys"].clone();
                flags(sets.iter().map(|(_, text)| served["keys"] == *text))
            }
            Self::Histories(histories) => {
                let aid = histories.first().map_or("", Identity::aid);
                let head = served_head(t, aid).await?;
                let is_held = |it: &Identity| head.as_deref() == Some(it.kel().head());
                if let Some(held) = histories.iter().find(|it| is_held(it) && aid == owner.aid()) {
                    owner.identity = held.clone();
                }
                context = json!(head);
                flags(histories.iter().map(is_held))
            }
            Self::Cards(cards) => {
                let served = look_up(t, Route::A2aCard, owner.aid()).await?;
                let held = cards.iter().position(|it| it["signatures"] == served["signatures"]);
                context = served["signatures"].clone();
                let is_passed = |at| held > Some(at) && acceptances(at).next().is_some();
                flags((0..cards.len()).map(|at| held == Some(at) || is_passed(at)))
            }
            Self::Registrations(aids) => {
                let asking: Vec<_> =
                    aids.iter().map(|it| look_up(t, Route::AgentKel, it)).collect();
                flags(try_join_all(asking).await?.iter().map(|it| it["registered"] == true))
            }
            Self::Credit { amounts, sides } => return read_credit(t, owner, amounts, sides).await,
        };
        Ok(Reading { times, stray_credits: 0, context })
    }
}

async fn read_credit(
    t: &Trial,
    owner: &Agent,
    amounts: &[u64],
    sides: &mut [Side],
) -> Step<Reading> {
    let mut moved = Vec::new();
    for side in sides {
        let gain = side.holders.read(t, owner).await? - side.start;
        moved.push(if side.gains { gain } else { -gain });
    }
    let marks = moved.first().copied().unwrap_or_default().rem_euclid(LUMP.into()) as u64;
    let times: Vec<_> = amounts.iter().map(|it| marks / (it % LUMP) % RADIX).collect();
    let due: i128 = amounts.iter().zip(&times).map(|(it, times)| i128::from(it * times)).sum();
    let stray_credits = moved.iter().map(|it| (it - due).abs()).sum();
    Ok(Reading { times, stray_credits, context: Value::Null })
}

impl Side {
    pub async fn gaining(t: &Trial, owner: &Agent, mut holders: Holders) -> Step<Self> {
        Ok(Self { start: holders.read(t, owner).await?, holders, gains: true })
    }

    pub async fn losing(t: &Trial, owner: &Agent, holders: Holders) -> Step<Self> {
        Ok(Self { gains: false, ..Self::gaining(t, owner, holders).await? })
    }

    /// An agent that is not registered yet, and so has nothing.
    pub fn of_applicant(applicant: Agent) -> Self {
        Self { holders: Holders::Others(vec![applicant]), gains: true, start: 0 }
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

/// The last event of the history that the hub serves for `aid`.
pub(super) async fn served_head(t: &Trial, aid: &str) -> Step<Option<String>> {
    let served = look_up(t, Route::AgentKel, aid).await?;
    let kel = served.binary("/kel").ok().and_then(|bytes| Kel::decode(&bytes).ok());
    Ok(kel.map(|kel| kel.head().to_owned()))
}

pub(super) async fn look_up(t: &Trial, route: Route, aid: &str) -> Step<Reply> {
    let reply = t.look_up(Request::about(route, aid)).await?;
    Stop::excusing(&reply).map_or(Ok(reply), Err)
}

/// Sends whose answers show whether a credential still works.
async fn probe(t: &Trial, sends: Vec<Request>) -> Step<Vec<Reply>> {
    let sending: Vec<_> = sends.into_iter().map(|it| t.send_rationed(it, true)).collect();
    let replies = try_join_all(sending).await?;
    replies.iter().find_map(Stop::excusing).map_or(Ok(replies), Err)
}

fn session_in(t: &Trial, reply: &Reply, key: &KemKey) -> Option<SessionKey> {
    let (sid, enc) = (reply.array("/sid").ok()?, reply.array("/enc").ok()?);
    SessionKey::open(t.hub().aid(), sid, key, &enc, &reply.binary("/ct").ok()?).ok()
}

async fn all_mail(owner: &Agent) -> Step<Vec<Mail>> {
    let mut mail = Vec::new();
    read_on(owner, &mut mail).await?;
    Ok(mail)
}

/// Adds what follows the last of `mail`, as a reader does who goes by `after_id` and `more`.
pub(super) async fn read_on(owner: &Agent, mail: &mut Vec<Mail>) -> Step {
    for _ in 0..MOST_PAGES {
        let after = mail.iter().map(|it| it.id).max();
        let body = after.map_or(json!({}), |id| json!({"after_id": id}));
        let page = owner.call(owner.poll(body)).await?;
        mail.extend(Mail::of(&page)?);
        if page["more"] != true {
            break;
        }
    }
    Ok(())
}

pub(super) fn copies(mail: &[Mail], bodies: &[Bytes]) -> u64 {
    mail.iter().filter(|mail| bodies.iter().any(|body| mail.envelope == **body)).count() as u64
}

fn flags(conditions: impl Iterator<Item = bool>) -> Vec<u64> {
    conditions.map(u64::from).collect()
}

impl std::fmt::Display for Reading {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "effects {:?}", self.times)?;
        if self.stray_credits != 0 {
            write!(formatter, " and {} more credits moved", self.stray_credits)?;
        }
        if self.context.is_null() { Ok(()) } else { write!(formatter, " with {}", self.context) }
    }
}
