//! Reading how often each change of an offer has taken effect.

use std::fmt;

use bytes::Bytes;
use futures_util::future::try_join_all;
use hubcheck_client::Reply;
use hubcheck_wire::access::Capability;
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::keyset::KeySet;
use hubcheck_wire::session::SessionKey;
use serde_json::Value;

use super::balances::{self, Side};
use super::disturbances::RACERS;
use super::feeds::{Feed, Reader};
use super::is_acceptance;
use crate::checks::prelude::*;
use crate::checks::relay::steps::write_under;

/// So many changes are named one by one in a story.
const NAMED_CHANGES: usize = 6;
/// Characters by which a story tells one key set, history or card from another.
const TELLING_CHARACTERS: usize = 12;

/// What each change of an offer leaves behind, in the order of the changes.
pub(super) enum Effects {
    /// Nothing but its answers.
    Acceptances,
    /// The feed has an entry with one of these marks.
    InFeed(Feed, Vec<Vec<Bytes>>),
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
    /// It no longer has.
    Departures(Vec<String>),
    /// The amount has moved on each side.
    Credit {
        amounts: Vec<u64>,
        sides: Vec<Side>,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Reading {
    pub times: Vec<u64>,
    pub stray_credits: i128,
    /// Whatever else was seen there, which a repeat must leave as it is.
    pub context: String,
}

impl Effects {
    /// Whether each retires a key, and so deletes the key set.
    pub fn are_rotations(&self) -> bool {
        matches!(self, Self::Histories(_))
    }

    /// An owner whose key set or history has changed goes on with the one that the hub holds.
    pub async fn read(
        &mut self,
        t: &Trial,
        owner: &mut Agent,
        answers: &[Vec<Reply>],
    ) -> Step<Reading> {
        let acceptances = |change: usize| answers[change].iter().filter(|it| is_acceptance(it));
        let accepted = || flags((0..answers.len()).map(|it| acceptances(it).next().is_some()));
        let mut context = String::new();
        let times = match self {
            Self::Acceptances => accepted(),
            Self::InFeed(feed, marks) => {
                let reader = Reader::through(feed, t, owner).await?;
                context = format!("{} listed", reader.marks.len());
                marks.iter().map(|marks| reader.copies(marks)).collect()
            }
            Self::Deletions(bodies) => {
                let reader = Reader::through(&Feed::Mailbox, t, owner).await?;
                context = format!("{} listed", reader.marks.len());
                flags(bodies.iter().map(|body| !reader.marks.contains(body)))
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
                context = holding(served["keys"].as_str());
                flags(sets.iter().map(|(_, text)| served["keys"] == *text))
            }
            Self::Histories(histories) => {
                let aid = histories.first().map_or("", Identity::aid);
                let head = served_head(t, aid).await?;
                let is_held = |it: &Identity| head.as_deref() == Some(it.kel().head());
                if let Some(held) = histories.iter().find(|it| is_held(it) && aid == owner.aid()) {
                    owner.identity = held.clone();
                }
                context = holding(head.as_deref());
                flags(histories.iter().map(is_held))
            }
            Self::Cards(cards) => {
                let served = look_up(t, Route::A2aCard, owner.aid()).await?;
                let held = cards.iter().position(|it| it["signatures"] == served["signatures"]);
                context = holding(served["signatures"][0]["signature"].as_str());
                let is_passed = |at| held > Some(at) && acceptances(at).next().is_some();
                flags((0..cards.len()).map(|at| held == Some(at) || is_passed(at)))
            }
            Self::Registrations(aids) => flags(are_registered(t, aids).await?.into_iter()),
            Self::Departures(aids) => flags(are_registered(t, aids).await?.iter().map(|it| !it)),
            Self::Credit { amounts, sides } => {
                return balances::read(t, owner, amounts, sides, accepted()).await;
            }
        };
        Ok(Reading { times, stray_credits: 0, context })
    }
}

/// The last event of the history that the hub serves for `aid`.
pub(super) async fn served_head(t: &Trial, aid: &str) -> Step<Option<String>> {
    let served = look_up(t, Route::AgentKel, aid).await?;
    let kel = served.binary("/kel").ok().and_then(|bytes| Kel::decode(&bytes).ok());
    Ok(kel.map(|kel| kel.head().to_owned()))
}

pub(super) async fn is_registered(t: &Trial, aid: &str) -> Step<bool> {
    Ok(look_up(t, Route::AgentKel, aid).await?["registered"] == true)
}

pub(super) async fn look_up(t: &Trial, route: Route, aid: &str) -> Step<Reply> {
    let reply = t.look_up(Request::about(route, aid)).await?;
    Stop::excusing(&reply).map_or(Ok(reply), Err)
}

async fn are_registered(t: &Trial, aids: &[String]) -> Step<Vec<bool>> {
    try_join_all(aids.iter().map(|aid| is_registered(t, aid)).collect::<Vec<_>>()).await
}

/// Sends whose answers show whether a credential still works.
async fn probe(t: &Trial, sends: Vec<Request>) -> Step<Vec<Reply>> {
    let mut replies = Vec::new();
    for sends in sends.chunks(RACERS) {
        let sending: Vec<_> = sends.iter().map(|it| t.send_rationed(it.clone(), true)).collect();
        replies.extend(try_join_all(sending).await?);
    }
    replies.iter().find_map(Stop::excusing).map_or(Ok(replies), Err)
}

fn session_in(t: &Trial, reply: &Reply, key: &KemKey) -> Option<SessionKey> {
    let (sid, enc) = (reply.array("/sid").ok()?, reply.array("/enc").ok()?);
    SessionKey::open(t.hub().aid(), sid, key, &enc, &reply.binary("/ct").ok()?).ok()
}

/// Each of these texts ends in a signature or a hash.
fn holding(text: Option<&str>) -> String {
    let end = |text: &str| {
        text[text.ceil_char_boundary(text.len().saturating_sub(TELLING_CHARACTERS))..].to_owned()
    };
    text.map_or("none held".to_owned(), |text| format!("…{} held", end(text)))
}

fn flags(conditions: impl Iterator<Item = bool>) -> Vec<u64> {
    conditions.map(u64::from).collect()
}

impl fmt::Display for Reading {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |(change, &times): (usize, &u64)| match times {
            0 => None,
            1 => Some(format!("{}", change + 1)),
            _ => Some(format!("{} ({times} times)", change + 1)),
        };
        match &self.times.iter().enumerate().filter_map(name).collect::<Vec<_>>()[..] {
            [] => formatter.write_str("no change made")?,
            made if made.len() <= NAMED_CHANGES => {
                write!(formatter, "change {} made", made.join(", "))?
            }
            made => write!(formatter, "{} of {} changes made", made.len(), self.times.len())?,
        }
        if self.stray_credits != 0 {
            write!(formatter, ", {} more credits moved", self.stray_credits)?;
        }
        if self.context.is_empty() { Ok(()) } else { write!(formatter, ", {}", self.context) }
    }
}
