//! The client side of the control API.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Method, StatusCode};

use crate::connection::is_a_gateways;
use crate::operator::{Action, CONTROL_PATH, HubState, Operator, OperatorError};
use crate::retry::back_off;
use crate::{MOST_TRIES, Transport};

/// An [`Operator`] that speaks to a hub's control listener.
pub struct ControlApi {
    transport: Arc<dyn Transport>,
    url: String,
    token: String,
}

impl ControlApi {
    /// `base_url` is the control listener's; `token` is sent there and nowhere else.
    pub fn new(transport: Arc<dyn Transport>, base_url: &str, token: String) -> Self {
        let url = format!("{}{CONTROL_PATH}", base_url.trim_end_matches('/'));
        Self { transport, url, token }
    }

    async fn call(&self, method: Method, body: Bytes) -> Result<HubState, OperatorError> {
        let request = http::Request::builder()
            .method(method)
            .uri(&self.url)
            .header(AUTHORIZATION, format!("Bearer {}", self.token))
            .header(CONTENT_TYPE, "application/json")
            .body(body)
            .map_err(|error| self.failure(error))?;
        let response = match self.transport.send(request).await {
            Ok(response) if is_a_gateways(&response) => {
                return Err(self.loss(format!("answered {}", response.status())));
            }
            Err(cause) if cause.is_quick_loss() => return Err(self.loss(cause)),
            outcome => outcome.map_err(|cause| self.failure(cause))?,
        };
        match response.status() {
            StatusCode::OK => serde_json::from_slice(response.body())
                .map_err(|error| self.failure(format!("unreadable state: {error}"))),
            StatusCode::NOT_IMPLEMENTED => Err(OperatorError::Unsupported),
            StatusCode::UNAUTHORIZED => Err(self.failure("the token was refused")),
            StatusCode::BAD_REQUEST | StatusCode::CONFLICT => {
                let body: serde_json::Value =
                    serde_json::from_slice(response.body()).unwrap_or_default();
                let sentence = body["error"].as_str().unwrap_or("refused without a cause");
                Err(OperatorError::Refused(sentence.to_owned()))
            }
            status => Err(self.failure(format!("answered {status}"))),
        }
    }

    async fn call_until_answered(
        &self,
        method: Method,
        body: Bytes,
    ) -> Result<HubState, OperatorError> {
        for tries in 1..MOST_TRIES {
            match self.call(method.clone(), body.clone()).await {
                Err(OperatorError::Lost(_)) => back_off(tries).await,
                outcome => return outcome,
            }
        }
        self.call(method, body).await
    }

    fn loss(&self, cause: impl std::fmt::Display) -> OperatorError {
        OperatorError::Lost(self.failure(cause).to_string())
    }

    pub(crate) fn failure(&self, cause: impl std::fmt::Display) -> OperatorError {
        OperatorError::Failed(format!("control API at {}: {cause}", self.url))
    }
}

#[async_trait]
impl Operator for ControlApi {
    async fn state(&self) -> Result<HubState, OperatorError> {
        self.call_until_answered(Method::GET, Bytes::new()).await
    }

    async fn perform(&self, action: Action) -> Result<HubState, OperatorError> {
        let body = serde_json::to_vec(&action).map_err(|error| self.failure(error))?;
        if action.is_idempotent() {
            self.call_until_answered(Method::POST, body.into()).await
        } else {
            self.call(Method::POST, body.into()).await
        }
    }
}
