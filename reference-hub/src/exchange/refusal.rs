//! The error body (ERR-01 to ERR-05).

use std::borrow::Cow;
use std::fmt::Display;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{Response, StatusCode};
use hubcheck_wire::header;
use hubcheck_wire::json::JsonError;
use hubcheck_wire::registry::Reason;
use hubcheck_wire::time::{DAY, MINUTE, SECOND};
use serde_json::{Value, json};

use super::json_reply;

/// A reason code with the hub's own sentence: what happened, a semicolon, what to do.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub(crate) reason: Reason,
    sentence: Cow<'static, str>,
    extras: Vec<(&'static str, Value)>,
    wait_ms: u64,
}

/// One check of a route: refuses for `reason` unless `holds`.
pub(crate) fn ensure(holds: bool, reason: Reason) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(reason.into()) }
}

/// A check of a request's form: refuses with `bad_request` and names the `defect` unless `holds`.
pub(crate) fn ensure_form(holds: bool, defect: impl Display) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::bad_request(defect)) }
}

impl Refusal {
    /// A refusal that has more to say than its reason's usual sentence.
    pub(crate) fn new(reason: Reason, sentence: impl Into<Cow<'static, str>>) -> Self {
        Self { reason, sentence: sentence.into(), extras: Vec::new(), wait_ms: MINUTE }
    }

    /// A refusal for `reason` that names what is wrong with the request.
    pub(crate) fn naming(reason: Reason, defect: impl Display) -> Self {
        let (what, remedy) = usual_sentence(reason).split_once(';').unwrap_or_default();
        Self::new(reason, format!("{what}: {defect};{remedy}"))
    }

    pub(crate) fn bad_request(defect: impl Display) -> Self {
        Self::naming(Reason::BadRequest, defect)
    }

    /// Adds one of the reason's extra members.
    pub(crate) fn with(mut self, member: &'static str, value: impl Into<Value>) -> Self {
        self.extras.push((member, value.into()));
        self
    }

    /// Names the wait of a reason that carries `Retry-After`.
    pub(crate) fn retry_in(self, wait_ms: u64) -> Self {
        Self { wait_ms, ..self }
    }

    pub(crate) fn into_response(self) -> Response<Bytes> {
        let mut body = json!({"reason": self.reason.code(), "error": self.sentence});
        for (member, value) in self.extras {
            body[member] = value;
        }
        let mut response = json_reply(&body);
        *response.status_mut() =
            StatusCode::from_u16(self.reason.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let headers = response.headers_mut();
        if self.reason.waits() {
            headers.insert(RETRY_AFTER, self.wait_ms.clamp(1, DAY).div_ceil(SECOND).into());
        }
        // AUTH-20: the header repeats the member.
        if let Some(floor) = body["floor"].as_u64() {
            headers.insert(header::TS_FLOOR, floor.into());
        }
        response
    }
}

impl From<Reason> for Refusal {
    fn from(reason: Reason) -> Self {
        Self::new(reason, usual_sentence(reason))
    }
}

impl From<JsonError> for Refusal {
    fn from(error: JsonError) -> Self {
        Self::bad_request(error)
    }
}

fn usual_sentence(reason: Reason) -> &'static str {
    use Reason::*;
    match reason {
        WireTooOld => "The request names an old wire or none; send the one in required_wire.",
        WireTooNew => "This hub does not speak that wire; use the one that this answer names.",
        BadRequest => "The request is malformed; correct it and send it again.",
        NotFound => "There is nothing here; check the method and the path.",
        TooLarge => "The body is too large; send a smaller one.",
        Internal => "The hub has failed; send the request again, or tell its operator.",
        Unauthorized => "The request is not authorised; correct it and sign again.",
        TsStale => "The signing time is not above the floor; sign again with one that is.",
        Replayed => "This signing time has been used; sign again with a later one.",
        KeyRetired => "The signing key has been rotated away; use the current one.",
        IdentityHeadersNotAllowed => "This route is anonymous; send the request unsigned.",
        RateLimited => "An allowance is used up; wait for Retry-After.",
        AdmissionRequired => "This AID has not been let in; register, or ask the operator.",
        PowRequired => "A newcomer needs a proof of work; solve the challenge and send it as pow.",
        RegistrationQuota => "There is no room for this sign-up; wait for Retry-After.",
        InviteRemoved => "Invitations no longer exist; leave invite out and register again.",
        WitnessNotThisHub => "The last key event names another witness; rotate to name this hub.",
        AidDeactivated => "The key history ends in a deactivation; create a new identity.",
        UnknownAid => "This hub does not know the AID; ask the agent's own hub.",
        KelInvalid => "The key history is invalid; send the agent's own, whole.",
        KelFork => "The key history differs from the one held; fetch that one and extend it.",
        KelRollback => "The key history is shorter than the one held; send the latest.",
        KelTsOutOfWindow => "A new key event is dated too far from now; make it again.",
        KeysRollback => "The hub holds a key set that is as new; build on stored_seq.",
        BucketTooNarrow => "So narrow a bucket would single agents out; ask with max_bits.",
        BadEnvelope => "The envelope or its credential is malformed; encode it anew.",
        Expired => "The envelope has expired; seal a new one.",
        BadExp => "The envelope expires too far from now; choose an earlier time, or none.",
        SessionInvalid => "The session, its time or its MAC was not accepted; open a new session.",
        AccessInvalid => "The capability was refused; ask its owner for a new one.",
        RecipientUnknown => "The recipient was found neither here nor at a peer; check its AID.",
        TooLargeForStranger => "The envelope exceeds all the room for strangers; send less.",
        KidStale => "The recipient does not publish this key; fetch its key set and seal again.",
        StrangersBusy => "The recipient is getting too much from strangers; wait for Retry-After.",
        RedeliveryLimited => "This envelope has been queued too often; wait, or seal it anew.",
        MailboxFull => "There is no room for this mail; try again once some has been collected.",
        BadAckItem => "The items are malformed; correct them and send them again.",
        BadStatusQuery => "The query is malformed; correct it and ask again.",
        RevocationListFull => "There is no room for more revocations; start a new mailbox epoch.",
        ProofUnavailable => "No recent epoch ends on that day with this account; ask for another.",
        GatewayRemoved => "Hubs no longer front paid resources; pay the agent through the relay.",
        Probation => "An account on probation cannot review; wait for probation_until.",
        ReviewExists => "This interaction already has its review; there is nothing more to send.",
        RequesterCommitMismatch => "The receipt is not for this signer; sign as its requester.",
        ReceiptNotReviewable => "The review does not hold; use the receipt as it was issued.",
        ReviewWindowClosed => "The review is dated or sent outside its window; review sooner.",
        NotPeer => "This hub does not federate with the signer on this route; ask its operator.",
        SourceRate => "This hub takes no more from the peer just now; wait for Retry-After.",
        UnknownDestination => "The recipient is not registered here; look up its hub again.",
        HomeUnreachable => "The recipient's hub gave no usable answer; wait for Retry-After.",
        // A reason may enter the registry before it has a sentence.
        #[allow(unreachable_patterns)]
        _ => "The request is refused; act on its reason.",
    }
}
