//! The nine things that a hub is for, and how a run left each of them.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::reached;
use crate::{Coverage, Reach};

/// Why a check that restarts the hub is skipped, with the remedy.
pub const NOT_DURABLE: &str = "restarts the hub; set `durable = true` under [start] in a target \
    file, or give the hub a `restart` command or control action";
/// The same for the check of the hub's own key rotation.
pub const NO_KEY_ROTATION: &str =
    "rotates the hub's key; give the hub a `rotate_key` command or control action";

/// One of the things that a hub is for. Breaking one fails the hub, whatever a rule's source.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Promise {
    /// A missing, forged, expired, retired, revoked or used credential has no effect.
    Credentials,
    /// Nobody reads, changes, blocks, withdraws or speaks for what is another's.
    Ownership,
    /// Accepted mail waits, once and unaltered, for its recipient alone.
    Mail,
    /// Credit is never minted, lost, overdrawn or moved twice.
    Credit,
    /// Key histories, key sets and cards move only forward, and take every valid step.
    History,
    /// Each documented or declared limit holds, and nothing below it is refused.
    Limits,
    /// Senders and payments are not shown to peers or the public.
    Privacy,
    /// No request draws an unlisted 5xx or a dropped connection.
    Stability,
    /// A durable hub keeps the other promises across a stop or a crash.
    Durability,
}

/// What a run has shown of one promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    /// At least a third of its rules were tried, and the hub kept them.
    Held,
    /// The hub broke it.
    Broken,
    /// Too little of it was tried to tell.
    Untested,
}

impl Promise {
    /// Every promise, in the order that reports use.
    pub const ALL: [Self; 9] = [
        Self::Credentials,
        Self::Ownership,
        Self::Mail,
        Self::Credit,
        Self::History,
        Self::Limits,
        Self::Privacy,
        Self::Stability,
        Self::Durability,
    ];

    /// What a hub that keeps it does.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Credentials => "a missing, forged, retired or used credential has no effect",
            Self::Ownership => "nobody reads, changes or speaks for what is another's",
            Self::Mail => "accepted mail waits, once and unaltered, for its recipient alone",
            Self::Credit => "credit is never minted, lost, overdrawn or moved twice",
            Self::History => "key histories, key sets and cards move only forward",
            Self::Limits => "each limit holds, and nothing below it is refused",
            Self::Privacy => "senders and payments are not shown to peers or the public",
            Self::Stability => "no request draws an unlisted 5xx or a dropped connection",
            Self::Durability => "all of this survives a stop or a crash",
        }
    }
}

impl Coverage {
    /// How each of the nine promises stands.
    pub fn standings(&self) -> BTreeMap<Promise, Standing> {
        let standing = |rules: &BTreeMap<String, Reach>| {
            if rules.values().any(|&reach| reach == Reach::Failed) {
                Standing::Broken
            } else if 3 * reached(rules) >= rules.len().max(1) {
                Standing::Held
            } else {
                Standing::Untested
            }
        };
        let of = |promise| self.promises.get(&promise).map_or(Standing::Untested, standing);
        Promise::ALL.map(|promise| (promise, of(promise))).into()
    }
}

impl fmt::Display for Promise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
