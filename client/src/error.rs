//! Why an actor could not do what it was asked.

use std::pin::Pin;

use crate::retry::back_off;
use crate::{MOST_TRIES, Reply, Request, TransportError};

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

/// Repeats a step of `actor` that may be repeated, while the network loses one of its exchanges.
pub async fn persist<A, T>(
    actor: &mut A,
    step: impl Fn(&mut A) -> Pin<Box<dyn Future<Output = Result<T, Error>> + Send + '_>>,
) -> Result<T, Error> {
    for tries in 1..MOST_TRIES {
        match step(actor).await {
            Err(Error::NoAnswer { cause, .. }) if cause.is_quick_loss() => back_off(tries).await,
            outcome => return outcome,
        }
    }
    step(actor).await
}
