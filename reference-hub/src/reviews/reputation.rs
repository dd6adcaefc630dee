//! What the public reads of reviews (REV-16, REP-01 to REP-04).

use std::cmp::Reverse;
use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use serde_json::{Value, json};

use super::table::{Attested, Source, Subject};
use crate::Hub;
use crate::exchange::{Call, json_reply};

/// Some ratings, summed up. The bound on reviews keeps both figures small.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rating {
    pub(crate) count: u64,
    sum: u64,
}

impl Rating {
    /// 0 without ratings.
    pub(crate) fn mean(self) -> f64 {
        ratio(self.sum as f64, self.count)
    }

    /// The mean as an answer shows it, not rounded.
    pub(crate) fn mean_number(self) -> Value {
        number(self.mean())
    }

    pub(super) fn add(&mut self, stars: u64) {
        self.count += 1;
        self.sum += stars;
    }
}

/// `GET /agents/{aid}/reputation`.
pub(crate) fn reputation(hub: &Hub, call: &Call<'_>) -> Response<Bytes> {
    let (state, unreviewed) = (hub.lock(), Subject::default());
    let subject = state.reviews.subjects.get(call.subject());
    let mut body = figures(subject.unwrap_or(&unreviewed));
    drop(state);
    body["aid"] = call.subject().into();
    json_reply(&body)
}

/// The list that `/agents/{aid}` shows, from the reviews in the order of their upload.
pub(crate) fn public(mut reviews: Vec<Arc<Attested>>) -> Value {
    reviews.sort_by_key(|attested| attested.review.body.created_day);
    let shown = reviews.iter().rev().map(|attested| {
        let review = &attested.review.body;
        let mut shown = json!({
            "subject_aid": review.subject,
            "rating": review.rating,
            "receipt_cid": review.receipt_cid,
            "completed_day": attested.receipt.body.completed_day,
            "created_day": review.created_day,
        });
        if !review.comment.is_empty() {
            shown["comment"] = review.comment.as_str().into();
        }
        shown
    });
    shown.collect()
}

fn figures(subject: &Subject) -> Value {
    let mut peers: Vec<_> = subject.peers.iter().collect();
    peers.sort_by_key(|(_, source)| Reverse(source.rating.count));
    let sources = || std::iter::once(&subject.local).chain(peers.iter().map(|(_, it)| *it));
    let counts = || sources().map(|source| source.rating.count);
    let weight = |source: &Source| rounded(source.rating.mean()) * source.rating.count as f64;
    let total = counts().sum();
    let share = |part: f64| number(rounded(ratio(part, total)));
    let shown = peers.iter().map(|(hub, source)| {
        let mut shown = source_figures(source);
        shown["hub"] = json!(hub);
        shown
    });
    json!({
        "local": source_figures(&subject.local),
        "peers": shown.collect::<Value>(),
        "combined": {"reviews": total, "avg": share(sources().map(weight).sum())},
        "concentration": share(counts().max().unwrap_or_default() as f64),
    })
}

fn source_figures(source: &Source) -> Value {
    json!({
        "reviews": source.rating.count,
        "avg": number(rounded(source.rating.mean())),
        "reviewers": source.reviewers.len(),
    })
}

fn ratio(part: f64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part / whole as f64 }
}

/// To two decimals, exactly as REP-04 computes it.
fn rounded(value: f64) -> f64 {
    (100.0 * value + 0.5).floor() / 100.0
}

/// A whole value prints as `5`, not `5.0`.
fn number(value: f64) -> Value {
    if value.fract() == 0.0 { (value as u64).into() } else { value.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(ratings: &[u64]) -> Source {
        let mut source = Source::default();
        ratings.iter().for_each(|&stars| source.rating.add(stars));
        source
    }

    #[test]
    fn sources_are_rounded_before_they_are_combined() {
        let mut subject = Subject::default();
        subject.local = source(&[5, 4, 4]);
        subject.peers.insert("peer".into(), source(&[2]));
        let expected = json!({
            "local": {"reviews": 3, "avg": 4.33, "reviewers": 0},
            "peers": [{"reviews": 1, "avg": 2, "reviewers": 0, "hub": "peer"}],
            "combined": {"reviews": 4, "avg": 3.75},
            "concentration": 0.75,
        });
        assert_eq!(figures(&subject), expected);
    }
}
