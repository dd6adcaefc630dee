//! Lists that a reader goes through page by page.

use bytes::Bytes;
use hubcheck_client::Mail;
use serde_json::Value;

use crate::checks::prelude::*;

/// More pages than the entries of any offer fill.
const MOST_PAGES: usize = 64;

/// A list, and what of an entry tells which change made it.
#[derive(Clone)]
pub(super) enum Feed {
    /// The owner's envelopes.
    Mailbox,
    /// The comments in the reviews of this agent.
    ReviewsOf(String),
    /// The signatures of the cards with this tag, in the A2A listing.
    CardsTagged(String),
    /// The signatures of the cards that a peer pulls.
    SharedCards,
    /// The signed reviews that a peer pulls.
    SharedReviews,
}

/// Follows a feed's cursor, and keeps what it has seen.
pub(super) struct Reader {
    feed: Feed,
    cursor: Option<String>,
    /// The mark of each entry.
    pub marks: Vec<Bytes>,
    /// Each entry of a mailbox.
    pub mail: Vec<Mail>,
}

impl Reader {
    pub fn of(feed: &Feed) -> Self {
        Self { feed: feed.clone(), cursor: None, marks: Vec::new(), mail: Vec::new() }
    }

    /// One that has read all of `feed`.
    pub async fn through(feed: &Feed, t: &Trial, owner: &Agent) -> Step<Self> {
        let mut reader = Self::of(feed);
        reader.read_on(t, owner).await?;
        Ok(reader)
    }

    /// Reads up to the present end.
    pub async fn read_on(&mut self, t: &Trial, owner: &Agent) -> Step {
        for _ in 0..MOST_PAGES {
            if !self.read_page(t, owner).await? {
                break;
            }
        }
        Ok(())
    }

    /// How many entries have had one of `marks`.
    pub fn copies(&self, marks: &[Bytes]) -> u64 {
        self.marks.iter().filter(|mark| marks.contains(mark)).count() as u64
    }

    /// Tells whether more may follow.
    async fn read_page(&mut self, t: &Trial, owner: &Agent) -> Step<bool> {
        let cursor = self.cursor.iter().map(|it| ("cursor", it));
        let mut query =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(cursor).finish();
        let pull =
            |route| Step::Ok(Request::to(route).query(&query).signed_by(t.peer()?.signer(t.hub())));
        let (request, list, member) = match &self.feed {
            Feed::Mailbox => return self.poll(owner).await,
            Feed::ReviewsOf(aid) => (Request::about(Route::Agent, aid), "/reviews", "/comment"),
            Feed::SharedCards => (pull(Route::FedCards)?, "/cards", SIGNATURE),
            Feed::SharedReviews => (pull(Route::FedReviews)?, "/reviews", "/review"),
            Feed::CardsTagged(tag) => {
                query = format!("tag={tag}&{query}");
                (
                    Request::to(Route::A2aAgents).query(query.trim_end_matches('&')),
                    "/agents",
                    SIGNATURE,
                )
            }
        };
        let page = t.call(request).await?;
        let entries = page.list(list)?;
        self.marks.extend(entries.iter().map(|entry| mark_at(entry, member)));
        self.cursor = match self.feed {
            Feed::SharedCards | Feed::SharedReviews => Some(page.uint("/cursor")?.to_string()),
            _ => page["nextCursor"].as_str().filter(|it| !it.is_empty()).map(str::to_owned),
        };
        Ok(self.cursor.is_some() && !entries.is_empty())
    }

    async fn poll(&mut self, owner: &Agent) -> Step<bool> {
        let after = self.mail.iter().map(|it| it.id).max();
        let body = after.map_or(json!({}), |id| json!({"after_id": id}));
        let page = owner.call(owner.poll(body)).await?;
        let mail = Mail::of(&page)?;
        self.marks.extend(mail.iter().map(|it| Bytes::copy_from_slice(&it.envelope)));
        self.mail.extend(mail);
        Ok(page["more"] == true)
    }
}

/// Where an entry has its card's signature.
pub(super) const SIGNATURE: &str = "/card/signatures/0/signature";

pub(super) fn mark_at(entry: &Value, pointer: &str) -> Bytes {
    entry.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned().into()
}
