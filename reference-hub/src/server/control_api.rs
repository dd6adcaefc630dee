//! The control API: operator actions over HTTP, as `docs/control-api.md` describes them.

use std::fmt::Display;
use std::net::IpAddr;

use bytes::Bytes;
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use hubcheck_common::operator::{Action, ActionKind, CONTROL_PATH, Operator, OperatorError};
use hubcheck_common::{Responder, Upload};
use hubcheck_wire::hash::sha256;
use hubcheck_wire::json;
use serde::Deserialize;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use super::StartError;
use crate::Hub;
use crate::exchange::{json_reply, read_capped, sole_header};

const SCHEME: &str = "Bearer";
const MAX_BODY_BYTES: usize = 64 << 10;

pub(super) struct ControlApi {
    hub: Hub,
    /// Digests are compared, so that timing does not tell the token's length either.
    token_digest: [u8; 32],
}

struct Failure(StatusCode, String);

impl ControlApi {
    pub(super) fn new(hub: Hub, token: &str) -> Result<Self, StartError> {
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(StartError::UnusableToken);
        }
        Ok(Self { hub, token_digest: sha256(&[token.as_bytes()]) })
    }

    fn is_authorised(&self, headers: &HeaderMap) -> bool {
        let credentials = sole_header(headers, AUTHORIZATION.as_str());
        credentials.and_then(|text| text.split_once(' ')).is_some_and(|(scheme, token)| {
            let digest = sha256(&[token.trim_start().as_bytes()]);
            scheme.eq_ignore_ascii_case(SCHEME) && bool::from(digest.ct_eq(&self.token_digest))
        })
    }

    async fn serve(&self, request: Request<&mut Upload>) -> Result<Value, Failure> {
        let (head, body) = request.into_parts();
        if !self.is_authorised(&head.headers) {
            let sentence = "the control token is missing or wrong; send it as a bearer token";
            return Err(Failure(StatusCode::UNAUTHORIZED, sentence.to_owned()));
        }
        let state = match (head.method, head.uri.path()) {
            (Method::GET, CONTROL_PATH) => self.hub.state().await,
            (Method::POST, CONTROL_PATH) => self.hub.perform(read_action(body).await?).await,
            _ => {
                let sentence = format!("the control API is GET and POST {CONTROL_PATH}");
                return Err(Failure(StatusCode::NOT_FOUND, sentence));
            }
        };
        Ok(json!(state?))
    }
}

impl Responder for ControlApi {
    async fn respond(&self, request: Request<&mut Upload>, _: IpAddr) -> Option<Response<Bytes>> {
        Some(self.serve(request).await.map_or_else(Failure::into_response, |it| json_reply(&it)))
    }
}

async fn read_action(body: &mut Upload) -> Result<Action, Failure> {
    let body = read_capped(body, MAX_BODY_BYTES).await.map_err(|_| {
        Failure::malformed(format!("the body broke off or passed {MAX_BODY_BYTES} bytes"))
    })?;
    let sent: Value = json::decode(&body).map_err(Failure::malformed)?;
    let name = &sent["action"];
    if name.is_string() && ActionKind::deserialize(name).is_err() {
        return Err(OperatorError::Unsupported.into());
    }
    let action = Action::deserialize(&sent).map_err(Failure::malformed)?;
    // Serde lets unknown members pass beside an action that has none of its own.
    let known = json!(action);
    let mut names = sent.as_object().into_iter().flat_map(|members| members.keys());
    match names.find(|name| known.get(name).is_none()) {
        Some(name) => Err(Failure::malformed(format!("member {name:?} is unknown"))),
        None => Ok(action),
    }
}

impl Failure {
    fn malformed(defect: impl Display) -> Self {
        Self(StatusCode::BAD_REQUEST, format!("not an action: {defect}"))
    }

    fn into_response(self) -> Response<Bytes> {
        let Self(status, sentence) = self;
        let mut response = json_reply(&json!({"error": sentence}));
        *response.status_mut() = status;
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static(SCHEME));
        }
        response
    }
}

impl From<OperatorError> for Failure {
    fn from(error: OperatorError) -> Self {
        let status = match error {
            OperatorError::Unsupported => StatusCode::NOT_IMPLEMENTED,
            OperatorError::Refused(_) => StatusCode::CONFLICT,
            OperatorError::Failed(_)
            | OperatorError::Lost(_)
            | OperatorError::NotStarted { .. } => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error.to_string())
    }
}
