//! What can be measured.

use std::fmt;
use std::str::FromStr;

use hubcheck_client::operator::ActionKind;

/// One kind of request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// A signed poll that returns one waiting envelope.
    Poll,
    /// An envelope sent in a session.
    SessionSend,
    /// An envelope sent under a contact's capability.
    CapabilitySend,
    /// A signed acknowledgement of one envelope.
    Ack,
    /// An anonymous question after one waiting envelope.
    Status,
    /// An agent's key set.
    Keys,
    /// A page of the narrowest directory bucket that a client asks for.
    Bucket,
    /// A payment of one credit between two agents.
    Settle,
    /// An admitted agent's first registration, with its key set.
    Register,
}

impl Operation {
    /// Registration comes last, since it leaves the directory larger.
    pub const ALL: [Self; 9] = [
        Self::Poll,
        Self::SessionSend,
        Self::CapabilitySend,
        Self::Ack,
        Self::Status,
        Self::Keys,
        Self::Bucket,
        Self::Settle,
        Self::Register,
    ];

    /// Its name on the command line and in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Poll => "poll",
            Self::SessionSend => "session-send",
            Self::CapabilitySend => "capability-send",
            Self::Ack => "ack",
            Self::Status => "status",
            Self::Keys => "keys",
            Self::Bucket => "bucket",
            Self::Settle => "settle",
            Self::Register => "register",
        }
    }

    pub(crate) fn needs(self) -> Option<ActionKind> {
        match self {
            Self::Settle => Some(ActionKind::Grant),
            Self::Register => Some(ActionKind::Admit),
            _ => None,
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Operation {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let named = Self::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(name));
        named.ok_or_else(|| format!("choose from {}", Self::ALL.map(Self::name).join(", ")))
    }
}
