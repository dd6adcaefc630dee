//! Reading an envelope request: steps 1, 3 and 9 to 12 of SEND-01, which a forward has too.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use hubcheck_wire::access::Access;
use hubcheck_wire::envelope::{self, Parsed};
use hubcheck_wire::registry::Reason;
use hubcheck_wire::time::{CLOCK_SKEW, DAY};
use hubcheck_wire::{b64, cid, header};

use super::delivery::Letter;
use crate::Hub;
use crate::exchange::{Call, Refusal};

/// SEND-04.
const LONGEST_ACCESS_HEADER: usize = 1024;
/// SEND-22: the furthest that a valid inner message can expire.
const FURTHEST_EXP: u64 = 15 * DAY + CLOCK_SKEW;

/// SEND-02.
pub(crate) fn check_content_type(call: &Call<'_>) -> Result<(), Refusal> {
    let declared = call.header(CONTENT_TYPE.as_str()).text();
    if declared.is_some_and(|declared| declared.eq_ignore_ascii_case(envelope::CONTENT_TYPE)) {
        return Ok(());
    }
    Err(Refusal::bad_request(format!("Content-Type is not {}", envelope::CONTENT_TYPE)))
}

/// SEND-04: the credential of `X-ANet-Access`, and its bytes.
pub(crate) fn access(call: &Call<'_>) -> Result<(Access, Vec<u8>), Refusal> {
    let text = call.header(header::ACCESS).text();
    let text = text.filter(|text| text.len() <= LONGEST_ACCESS_HEADER);
    let text = text.ok_or_else(|| malformed("X-ANet-Access is missing, repeated or too long"))?;
    b64::decode(text)
        .and_then(|bytes| Ok((Access::decode(&bytes)?, bytes)))
        .map_err(|fault| malformed(format!("X-ANet-Access: {fault}")))
}

/// Reads the body, whose key 7 has to be `access`.
pub(crate) async fn read_letter(
    hub: &Hub,
    call: &mut Call<'_>,
    access: &[u8],
) -> Result<Letter, Refusal> {
    parse_letter(hub, call.read_body().await?, access)
}

/// Steps 10 to 12.
pub(crate) fn parse_letter(hub: &Hub, envelope: Bytes, access: &[u8]) -> Result<Letter, Refusal> {
    let parsed = Parsed::decode(&envelope).map_err(malformed)?;
    if parsed.access != access {
        return Err(malformed("key 7 differs from X-ANet-Access"));
    }
    if parsed.to.contains('\0') {
        return Err(Refusal::bad_request("the envelope's recipient holds U+0000"));
    }
    let Parsed { to, kid, exp, digest, .. } = parsed;
    exp.map_or(Ok(()), |exp| check_expiry(exp, hub.clock().now_ms()))?;
    // Any other text is nobody's (ENV-14), and may be too long to copy.
    let to = if cid::is_aid(to) { to.to_owned() } else { String::new() };
    Ok(Letter { envelope, to, kid, exp, digest })
}

/// SEND-21 and SEND-22.
fn check_expiry(exp: u64, now: u64) -> Result<(), Refusal> {
    match exp.saturating_sub(now) {
        0 => Err(Refusal::new(Reason::Expired, "The envelope has expired; seal a new one.")),
        1..=FURTHEST_EXP => Ok(()),
        _ => Err(Refusal::new(
            Reason::BadExp,
            "The envelope expires over 15 days from now; choose an earlier time, or none.",
        )),
    }
}

fn malformed(fault: impl std::fmt::Display) -> Refusal {
    let sentence = format!("The envelope or its credential is malformed: {fault}; encode it anew.");
    Refusal::new(Reason::BadEnvelope, sentence)
}
