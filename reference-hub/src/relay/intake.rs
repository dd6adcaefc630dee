//! Reading the headers and the body of an envelope request, be it a send or a forward.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use hubcheck_wire::access::Access;
use hubcheck_wire::envelope::{self, Parsed};
use hubcheck_wire::header::{self, spelt};
use hubcheck_wire::registry::Reason;
use hubcheck_wire::time::{CLOCK_SKEW, DAY};
use hubcheck_wire::{b64, cid};

use crate::Hub;
use crate::exchange::{Call, Refusal, ensure, ensure_form};
use crate::ids::Digest;

/// SEND-04.
const LONGEST_ACCESS_HEADER: usize = 1024;
/// SEND-22: the furthest that a valid inner message can expire.
const FURTHEST_EXP: u64 = 15 * DAY + CLOCK_SKEW;

/// An envelope that has parsed.
pub(crate) struct Envelope {
    pub(crate) bytes: Bytes,
    /// Empty unless it is an AID.
    pub(crate) to: String,
    pub(crate) kid: [u8; 16],
    pub(crate) exp: Option<u64>,
    pub(crate) digest: Digest,
}

/// SEND-02.
pub(crate) fn check_content_type(call: &Call<'_>) -> Result<(), Refusal> {
    let declared = call.header(CONTENT_TYPE.as_str()).unwrap_or_default();
    let is_envelope = declared.eq_ignore_ascii_case(envelope::CONTENT_TYPE);
    ensure_form(is_envelope, format_args!("Content-Type is not {}", envelope::CONTENT_TYPE))
}

/// SEND-04: the credential in the access header, and its bytes.
pub(crate) fn access(call: &Call<'_>) -> Result<(Access, Vec<u8>), Refusal> {
    let unusable = |defect: &str| malformed(format!("{}: {defect}", spelt::ACCESS));
    let text = call.header(header::ACCESS).filter(|text| text.len() <= LONGEST_ACCESS_HEADER);
    b64::decode(text.ok_or_else(|| unusable("missing, repeated or too long"))?)
        .and_then(|bytes| Ok((Access::decode(&bytes)?, bytes)))
        .map_err(|defect| unusable(&defect.to_string()))
}

/// For a capability send, and for any forward.
pub(crate) fn refuse_session_headers(call: &Call<'_>) -> Result<(), Refusal> {
    let has_one = call.has_any_header(&[header::SESSION, header::MAC]);
    ensure_form(!has_one, format_args!("{} and {} do not belong here", spelt::SESSION, spelt::MAC))
}

/// Parses a body, which has to carry the same credential `access` and be neither expired (SEND-21)
/// nor valid for too long (SEND-22).
pub(crate) fn parse(hub: &Hub, bytes: Bytes, access: &[u8]) -> Result<Envelope, Refusal> {
    let Parsed { to, kid, exp, digest, access: inner, .. } =
        Parsed::decode(&bytes).map_err(malformed)?;
    if inner != access {
        return Err(malformed(format!("key 7 differs from {}", spelt::ACCESS)));
    }
    ensure_form(!to.contains('\0'), "the envelope's recipient holds U+0000")?;
    if let Some(left) = exp.map(|exp| exp.saturating_sub(hub.clock().now_ms())) {
        ensure(left > 0, Reason::Expired)?;
        ensure(left <= FURTHEST_EXP, Reason::BadExp)?;
    }
    // Any other text is nobody's (ENV-14), and may be too long to copy.
    let to = if cid::is_aid(to) { to.to_owned() } else { String::new() };
    Ok(Envelope { bytes, to, kid, exp, digest })
}

fn malformed(defect: impl std::fmt::Display) -> Refusal {
    Refusal::naming(Reason::BadEnvelope, defect)
}
