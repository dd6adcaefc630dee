//! What a change leaves beside its main effect, which a crash must not part from that.

use hubcheck_wire::registry::constant;

use crate::checks::prelude::*;

/// Something to count. The count is not prescribed: it has to be what it is without a crash.
#[derive(Clone)]
pub(super) enum Trace {
    /// How often the answer to the request holds the text.
    Shown { what: &'static str, request: Request, text: String },
    /// How often more the hub queues the envelope that this sends (SEND-28).
    DeliveriesLeft(Request),
}

impl Trace {
    pub fn shown(what: &'static str, request: Request, text: impl Into<String>) -> Self {
        Self::Shown { what, request, text: text.into() }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Shown { what, .. } => what,
            Self::DeliveriesLeft(_) => "deliveries left to the envelope",
        }
    }

    /// It may use up what it counts, so it comes last in a story.
    pub async fn count(&self, t: &Trial, owner: &Agent) -> Step<usize> {
        match self {
            Self::Shown { request, text, .. } => {
                let reply = t.look_up(request.clone()).await?;
                let count = reply.json().to_string().matches(text).count();
                Stop::excusing(&reply).map_or(Ok(count), Err)
            }
            Self::DeliveriesLeft(send) => {
                owner.collect().await?;
                let mut count = 0;
                while count < constant::DELIVERIES_PER_DAY as usize
                    && t.send(send.clone().once()).await?.is_ok()
                {
                    owner.collect().await?;
                    count += 1;
                }
                Ok(count)
            }
        }
    }
}
