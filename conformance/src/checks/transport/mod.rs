//! The version gate, errors, strict JSON and signed requests.

mod addresses;
mod anonymous;
mod binary;
mod browsers;
mod caps;
mod credentials;
mod errors;
mod freshness;
mod removed;
mod replay;
mod restart;
pub(crate) mod routes;
mod routing;
mod signatures;
mod signers;
pub(super) mod stake;
mod strictness;
mod values;
mod version;

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [
        version::checks(),
        routing::checks(),
        browsers::checks(),
        errors::checks(),
        strictness::checks(),
        values::checks(),
        binary::checks(),
        caps::checks(),
        anonymous::checks(),
        addresses::checks(),
        signatures::checks(),
        signers::checks(),
        credentials::checks(),
        freshness::checks(),
        replay::checks(),
        removed::checks(),
        restart::checks(),
    ]
    .concat()
}
