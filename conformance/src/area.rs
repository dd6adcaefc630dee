//! The areas into which checks, rules and routes fall.

use std::fmt;

use hubcheck_wire::registry::Route;

/// An area of the API. Its name is the first segment of its checks' ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Area {
    /// Version gate, errors, JSON and signed requests.
    Transport,
    /// Key histories and witness notices.
    Identity,
    /// Joining, key sets, profiles and leaving.
    Registration,
    /// Buckets, listings, cards and pages.
    Directory,
    /// The sealed envelope and its credentials.
    Envelope,
    /// Sessions, sending and mailboxes.
    Relay,
    /// x402, the ledger, supply and witnesses.
    Payments,
    /// Reviews and reputation.
    Reviews,
    /// Everything between hubs.
    Federation,
}

impl Area {
    /// Every area, in the order of the catalogue.
    pub const ALL: [Self; 9] = [
        Self::Transport,
        Self::Identity,
        Self::Registration,
        Self::Directory,
        Self::Envelope,
        Self::Relay,
        Self::Payments,
        Self::Reviews,
        Self::Federation,
    ];

    /// The area with this name, in any letter case.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|area| area.name().eq_ignore_ascii_case(name))
    }

    /// The area whose absence takes `route` away. Every hub has the routes without one.
    pub fn of(route: Route) -> Option<Self> {
        use Route::*;
        Some(match route {
            KelPush | AgentKel | HubKels => Self::Identity,
            Register | PublishKeys | AgentKeys | Profile | Visibility | Deregister => {
                Self::Registration
            }
            DirectoryBucket | Agents | Agent | A2aAgents | A2aCard | AgentJwks | Graph | Stats
            | Home | LlmsTxt | Research => Self::Directory,
            RelaySession | RelaySend | RelayPoll | RelayAck | RelayStatus | MailboxRevoke => {
                Self::Relay
            }
            Balance | Ledger | Redemptions | LiabilityProof | Supply | Issuance | IssuanceHead
            | X402Supported | X402Verify | X402Settle | X402Redeem | X402Resource | Witness
            | Witnesses => Self::Payments,
            Reviews | Reputation => Self::Reviews,
            FedForward | FedBucket | FedStatus | FedSettle | FedReviews | FedCards | FedClear => {
                Self::Federation
            }
            _ => return None,
        })
    }

    /// The area of the rules whose ids begin with `family`.
    pub(crate) fn of_family(family: &str) -> Self {
        match family {
            "CBOR" | "CID" | "KEL" | "KSN" => Self::Identity,
            "REG" | "POW" | "KEYS" | "PUSH" | "PROF" | "LEAVE" => Self::Registration,
            "DIR" | "LIST" | "CARD" | "META" => Self::Directory,
            "ENV" | "CAP" | "SEAL" | "DACK" => Self::Envelope,
            "SESS" | "SEND" | "BOX" | "POLL" | "ACK" | "STAT" | "REVK" => Self::Relay,
            "PAY" | "LEDG" | "SUP" | "LIAB" | "WIT" | "PRIV" => Self::Payments,
            "REV" | "REP" => Self::Reviews,
            "PEER" | "FWD" | "FDIR" | "FSTAT" | "FSET" | "FCLR" | "FSYNC" => Self::Federation,
            _ => Self::Transport,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Transport => "transport",
            Self::Identity => "identity",
            Self::Registration => "registration",
            Self::Directory => "directory",
            Self::Envelope => "envelope",
            Self::Relay => "relay",
            Self::Payments => "payments",
            Self::Reviews => "reviews",
            Self::Federation => "federation",
        }
    }
}

impl fmt::Display for Area {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
