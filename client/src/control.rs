//! The client side of the control API.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Method, Response, StatusCode};

use crate::connection::is_a_gateways;
use crate::operator::{Action, CONTROL_PATH, HubState, Operator, OperatorError};
use crate::retry::back_off;
use crate::{MOST_TRIES, Transport, TransportError};

/// How long a control listener that went down in a restart may stay away.
const BACK_WITHIN: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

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
        self.read(&self.send(method, body).await?.map_err(|cause| self.loss(cause))?)
    }

    /// The inner error is an exchange that was lost without a long wait.
    async fn send(
        &self,
        method: Method,
        body: Bytes,
    ) -> Result<Result<Response<Bytes>, TransportError>, OperatorError> {
        let request = http::Request::builder()
            .method(method)
            .uri(&self.url)
            .header(AUTHORIZATION, format!("Bearer {}", self.token))
            .header(CONTENT_TYPE, "application/json")
            .body(body)
            .map_err(|error| self.failure(error))?;
        match self.transport.send(request).await {
            Ok(response) if is_a_gateways(&response) => {
                Ok(Err(TransportError::Gateway(response.status().as_u16())))
            }
            Err(cause) if !cause.is_quick_loss() => Err(self.failure(cause)),
            outcome => Ok(outcome),
        }
    }

    fn read(&self, response: &Response<Bytes>) -> Result<HubState, OperatorError> {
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

    /// A hub may drop the connection as it goes down. That is told from a loss on the way, which
    /// restarts nothing, by the listener being there before and away afterwards.
    async fn restart(&self, body: Bytes) -> Result<HubState, OperatorError> {
        let mut silence = match self.send(Method::POST, body).await? {
            Ok(response) => return self.read(&response),
            Err(cause @ TransportError::Unreachable(_)) => return Err(self.loss(cause)),
            Err(cause) => self.loss(cause),
        };
        let returned = async {
            let mut was_away = false;
            loop {
                match self.call(Method::GET, Bytes::new()).await {
                    Err(loss @ OperatorError::Lost(_)) => (silence, was_away) = (loss, true),
                    Ok(_) if !was_away => return Err(silence.clone()),
                    outcome => return outcome,
                }
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        };
        let outcome = tokio::time::timeout(BACK_WITHIN, returned).await;
        outcome.unwrap_or_else(|_| {
            let cause = format!("it was not back {BACK_WITHIN:?} after its restart: {silence}");
            Err(OperatorError::NotStarted { cause, log: None })
        })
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
        if action.restarts() {
            self.restart(body.into()).await
        } else if action.is_idempotent() {
            self.call_until_answered(Method::POST, body.into()).await
        } else {
            self.call(Method::POST, body.into()).await
        }
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use super::*;

    /// Has these errors in turn, and then answers.
    struct Faltering(Mutex<Box<dyn Iterator<Item = TransportError> + Send>>);

    #[async_trait]
    impl Transport for Faltering {
        async fn send(&self, _: http::Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
            let state = r#"{"actions": [], "now_ms": 1, "admission": "open"}"#;
            self.0.lock().next().map_or_else(|| Ok(Response::new(state.into())), Err)
        }
    }

    /// A restart whose connection drops, after which the listener is away for `polls`.
    async fn restart(polls: usize) -> Result<HubState, OperatorError> {
        let away = std::iter::repeat_n(TransportError::Unreachable("refused".into()), polls);
        let errors = [TransportError::Broken("reset".into())].into_iter().chain(away);
        let transport = Arc::new(Faltering(Mutex::new(Box::new(errors))));
        let api = ControlApi::new(transport, "http://control.invalid", "token".into());
        api.perform(Action::Restart { crash: true }).await
    }

    #[tokio::test(start_paused = true)]
    async fn a_dropped_restart_counts_if_the_listener_goes_away_and_comes_back() {
        assert!(matches!(restart(0).await, Err(OperatorError::Lost(_))));
        assert!(restart(100).await.is_ok());
        assert!(matches!(restart(usize::MAX).await, Err(OperatorError::NotStarted { .. })));
    }
}
