//! The parts of the API in the order in which to build them, and what `--without` can name.

use std::fmt;
use std::str::FromStr;

use hubcheck_wire::registry::Route;

use crate::Area;

/// A few routes that are built together.
#[derive(Debug, PartialEq, Eq)]
pub struct ApiPart {
    /// What `--without` and `hubcheck explain` call it.
    pub name: &'static str,
    /// Its routes.
    pub routes: &'static [Route],
    /// The families of the rules that need it even where a check calls none of its routes.
    pub(crate) families: &'static [&'static str],
}

/// Something that `--without` leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Omission {
    /// An area's checks and routes.
    Area(Area),
    /// The routes of a part.
    Part(&'static ApiPart),
    /// One route.
    Route(Route),
}

impl ApiPart {
    /// Every part, each after those that it builds on.
    pub const ALL: &[Self] = {
        use Route::*;
        &[
            Self::of("health", &[Healthz]),
            Self::of("hub-identity", &[HubIdentity]),
            Self::of("register", &[Register, AgentKel]),
            Self::of("leaving", &[Deregister]),
            Self::of("keys", &[PublishKeys, AgentKeys]),
            Self::of("delivery", &[RelaySession, RelaySend, RelayPoll, RelayAck]),
            Self::of("rotation", &[KelPush]),
            Self::of("status", &[RelayStatus]),
            Self::of("revocation", &[MailboxRevoke]),
            Self::of("profile", &[Profile, Visibility]),
            Self::of("listings", &[Agents, Agent, Stats, Graph]),
            Self::of("buckets", &[DirectoryBucket]),
            Self::of("cards", &[A2aAgents, A2aCard, AgentJwks]).judged_by(&["CARD"]),
            Self::of("pages", &[Home, LlmsTxt, Research]),
            Self::of("ledger", &[Balance, Ledger]),
            Self::of("x402", &[X402Supported, X402Verify, X402Settle, X402Resource]),
            Self::of("redemption", &[X402Redeem, Redemptions]),
            Self::of("supply", &[Supply, Issuance, IssuanceHead, LiabilityProof]),
            Self::of("witnesses", &[Witness, Witnesses]),
            Self::of("ratings", &[Reviews, Reputation]),
            Self::of("forwarding", &[FedForward, FedBucket, FedStatus, HubKels])
                .judged_by(&["PEER", "FWD", "FDIR", "FSTAT"]),
            Self::of("clearing", &[FedSettle, FedClear]).judged_by(&["FSET", "FCLR"]),
            Self::of("streams", &[FedCards, FedReviews]).judged_by(&["FSYNC"]),
        ]
    };

    const fn of(name: &'static str, routes: &'static [Route]) -> Self {
        Self { name, routes, families: &[] }
    }

    const fn judged_by(self, families: &'static [&'static str]) -> Self {
        Self { families, ..self }
    }
}

impl Omission {
    pub(crate) fn covers(self, route: Route) -> bool {
        match self {
            Self::Area(area) => Area::of(route) == Some(area),
            Self::Part(part) => part.routes.contains(&route),
            Self::Route(omitted) => omitted == route,
        }
    }
}

impl fmt::Display for Omission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Area(area) => area.fmt(formatter),
            Self::Part(part) => formatter.write_str(part.name),
            Self::Route(route) => route.fmt(formatter),
        }
    }
}

impl FromStr for Omission {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut all = (Area::ALL.into_iter().map(Self::Area))
            .chain(ApiPart::ALL.iter().map(Self::Part))
            .chain(Route::ALL.iter().copied().map(Self::Route));
        all.find(|it| it.to_string().eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            let areas = Area::ALL.map(|area| area.to_string()).join(", ");
            let parts = Vec::from_iter(ApiPart::ALL.iter().map(|part| part.name)).join(", ");
            format!("the areas are {areas}; the parts are {parts}; a route is like 'GET /graph'")
        })
    }
}
