//! Why an actor could not do what it was asked.

use crate::{Reply, Request, TransportError};

/// A step of the protocol that did not complete.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// There was no response.
    #[error("{}: {cause}", .request.summary())]
    NoAnswer {
        /// The request as it was sent.
        request: Box<Request>,
        /// What happened instead.
        cause: TransportError,
    },
    /// The step needed a success.
    #[error("{} answered {}", .0.request().summary(), .0.summary())]
    Refused(Reply),
    /// The answer lacks something that the next step needs.
    #[error("{} answered without {wanted}", .reply.request().summary())]
    Malformed {
        /// The answer.
        reply: Reply,
        /// What it should have held.
        wanted: String,
    },
}
