//! What the public reads of reviews (REV-16, REP-01 to REP-04).

use std::cmp::Reverse;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::Hub;
use crate::exchange::{Answer, Call, json_reply};
use crate::state::reviews::{AttestedReview, HubRatings, Rating, Reputation};

/// `GET /agents/{aid}/reputation`.
pub(crate) fn reputation(hub: &Hub, call: &Call<'_>) -> Answer {
    let (state, unreviewed) = (hub.lock(), Reputation::default());
    let mut body = figures(state.reviews.reputations.get(&*call.path_aid).unwrap_or(&unreviewed));
    body["aid"] = json!(call.path_aid);
    Ok(json_reply(&body))
}

impl Rating {
    /// The mean as an answer shows it, not rounded.
    pub(crate) fn mean_number(self) -> Value {
        number(self.mean())
    }
}

/// The list that `/agents/{aid}` shows, from the reviews in the order of their upload.
pub(crate) fn public(uploaded: &[Arc<AttestedReview>]) -> Value {
    let mut reviews = uploaded.to_vec();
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

fn figures(reputation: &Reputation) -> Value {
    let mut peers: Vec<_> = reputation.peers.iter().collect();
    peers.sort_by_key(|(_, source)| Reverse(source.rating.count));
    let sources = || std::iter::once(&reputation.local).chain(peers.iter().map(|(_, it)| *it));
    let counts = || sources().map(|source| source.rating.count);
    let weight = |source: &HubRatings| rounded(source.rating.mean()) * source.rating.count as f64;
    let total: u64 = counts().sum();
    let share = |part: f64| number(rounded(part / total.max(1) as f64));
    let shown = peers.iter().map(|(hub, source)| {
        let mut shown = source_figures(source);
        shown["hub"] = json!(hub);
        shown
    });
    json!({
        "local": source_figures(&reputation.local),
        "peers": shown.collect::<Value>(),
        "combined": {"reviews": total, "avg": share(sources().map(weight).sum())},
        "concentration": share(counts().max().unwrap_or_default() as f64),
    })
}

fn source_figures(source: &HubRatings) -> Value {
    json!({
        "reviews": source.rating.count,
        "avg": number(rounded(source.rating.mean())),
        "reviewers": source.reviewers.len(),
    })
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

    fn source(count: u64, sum: u64) -> HubRatings {
        HubRatings { rating: Rating { count, sum }, ..HubRatings::default() }
    }

    #[test]
    fn sources_are_rounded_before_they_are_combined() {
        let mut reputation = Reputation::default();
        reputation.local = source(3, 13);
        reputation.peers.insert("peer".into(), source(1, 2));
        let expected = json!({
            "local": {"reviews": 3, "avg": 4.33, "reviewers": 0},
            "peers": [{"reviews": 1, "avg": 2, "reviewers": 0, "hub": "peer"}],
            "combined": {"reviews": 4, "avg": 3.75},
            "concentration": 0.75,
        });
        assert_eq!(figures(&reputation), expected);
    }
}
