//! The checks, one folder for each area.

mod directory;
mod envelope;
pub(crate) mod federation;
mod identity;
mod payments;
mod registered;
mod registration;
mod relay;
mod reviews;
pub(crate) mod transport;

use hubcheck_vectors::Golden;

use crate::{Check, fixtures};

/// What nearly every file of checks uses.
mod prelude {
    pub use hubcheck_client::{Agent, Parcel, Request};
    pub use hubcheck_wire::access::Class;
    pub use hubcheck_wire::registry::{Reason, Route};
    pub use serde_json::json;

    pub use super::registered::registered;
    pub use crate::{Answer, Check, Judge, Step, Stop, Trial};
}

/// Every check, slow ones included.
pub fn catalogue() -> Vec<Check> {
    catalogue_with(&Golden::embedded())
}

/// The same with the cases of other vectors in place of the built-in ones.
pub fn catalogue_with(vectors: &Golden) -> Vec<Check> {
    [
        transport::checks(),
        crate::fuzz::checks(),
        identity::checks(),
        registration::checks(),
        directory::checks(),
        reviews::checks(),
        envelope::checks(),
        relay::checks(),
        payments::checks(),
        federation::checks(),
        fixtures::generated(vectors),
    ]
    .concat()
}
