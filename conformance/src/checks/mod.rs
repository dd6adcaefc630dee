//! The checks, one folder for each area.

mod directory;
mod envelope;
pub(crate) mod exploring;
mod extreme_objects;
mod extremes;
pub(crate) mod federation;
mod holdings;
mod identity;
mod marker;
mod payments;
mod registered;
mod registration;
mod relay;
mod reviews;
mod rows;
pub(crate) mod transport;

use hubcheck_vectors::Golden;

use crate::{Check, fixtures};

/// What nearly every file of checks uses.
mod prelude {
    pub use hubcheck_client::{Agent, Parcel, Request};
    pub use hubcheck_wire::access::Class;
    pub use hubcheck_wire::registry::{Reason, Route};
    pub use serde_json::json;

    pub use super::holdings::{Holdings, furnish, victim};
    pub use super::registered::registered;
    pub(crate) use super::rows::in_any_order;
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
        extremes::checks(),
        extreme_objects::checks(),
        crate::fuzz::checks(),
        identity::checks(),
        registration::checks(),
        directory::checks(),
        reviews::checks(),
        envelope::checks(),
        relay::checks(),
        payments::checks(),
        federation::checks(),
        exploring::checks(),
        fixtures::generated(vectors),
    ]
    .concat()
}
