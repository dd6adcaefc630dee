//! The control API, as `docs/control-api.md` promises it.

use std::net::Ipv4Addr;

use http::Method;
use hubcheck_client::operator::{Action, Admission, CONTROL_PATH, Operator, OperatorError};
use hubcheck_client::{Clock, Connection, ControlApi, Request};
use hubcheck_reference_hub::{ControlConfig, Server, ServerConfig, StartError};
use hubcheck_wire::registry::{Limit, Reason, Route};
use rstest::rstest;

use crate::support::{config, http, in_memory, joined};

const TOKEN: &str = "sesame";

fn start(token: &str) -> Result<Server, StartError> {
    let listen = (Ipv4Addr::LOCALHOST, 0).into();
    let control = Some(ControlConfig { listen, token: token.to_owned() });
    Server::start(ServerConfig { control, ..ServerConfig::loopback(config(1)) })
}

fn operator(server: &Server) -> ControlApi {
    ControlApi::new(http(), server.control_url().unwrap(), TOKEN.to_owned())
}

fn posted(action: &'static str) -> Request {
    let request = Request::new(Method::POST, CONTROL_PATH).json_text(action);
    request.header("authorization", format!("bearer {TOKEN}"))
}

fn closing() -> Request {
    posted(r#"{"action":"set_admission","mode":"closed"}"#)
}

#[rstest]
#[case(closing().without_header("authorization"), 401)]
#[case(closing().header("authorization", "Bearer sesam"), 401)]
#[case(closing().header("authorization", "Basic sesame"), 401)]
#[case(closing().header("authorization", "Bearer "), 401)]
#[case(Request::new(Method::GET, "/other"), 401)]
#[case(Request::new(Method::GET, "/other").header("authorization", "Bearer sesame"), 404)]
#[case(posted("{"), 400)]
#[case(posted("{}"), 400)]
#[case(posted(r#"{"action":"reset","hard":true}"#), 400)]
#[case(posted(r#"{"action":"advance_clock","ms":-1}"#), 400)]
#[case(posted(r#"{"action":"set_limits","limits":{"pow_bits":1,"pow_bit":1}}"#), 400)]
#[case(posted(r#"{"action":"advance_clock","ms":18446744073709551615}"#), 409)]
#[case(posted(r#"{"action":"admit","aid":"alice"}"#), 409)]
#[case(posted(r#"{"action":"open_window","duration_ms":1,"places":10001}"#), 409)]
#[case(posted(r#"{"action":"reboot"}"#), 501)]
#[tokio::test]
async fn a_refusal_has_a_sentence_and_changes_nothing(
    #[case] request: Request,
    #[case] status: u16,
) {
    let server = start(TOKEN).unwrap();
    let before = server.state().await.unwrap();
    let control = Connection::new(http(), server.control_url().unwrap(), Clock::system());
    let reply = control.send(request).await.unwrap();
    assert_eq!(reply.status(), status);
    assert!(!reply.text("/error").unwrap().is_empty());
    assert_eq!(server.state().await.unwrap(), before);
    assert_eq!(control.send(closing()).await.unwrap()["admission"], "closed");
}

#[tokio::test]
async fn a_token_that_guards_nothing_or_cannot_be_sent_is_refused() {
    for token in ["", "two words", "line\n"] {
        assert!(matches!(start(token), Err(StartError::UnusableToken)));
    }
}

#[tokio::test]
async fn a_reset_restores_the_start_and_keeps_the_identity() {
    let server = start(TOKEN).unwrap();
    let (operator, hub) = (operator(&server), in_memory(server.hub()));
    let identity = async || hub.send(Request::to(Route::HubIdentity)).await.unwrap().body().clone();
    let before = (operator.state().await.unwrap(), identity().await);
    let bob = joined(&hub, "bob").await;
    for action in [
        Action::AdvanceClock { ms: 1000 },
        Action::SetAdmission { mode: Admission::Closed },
        Action::SetLimits { limits: [(Limit::PowBits, 9)].into() },
    ] {
        let former = operator.state().await.unwrap();
        assert_ne!(operator.perform(action).await.unwrap(), former);
    }
    assert_eq!((operator.perform(Action::Reset).await.unwrap(), identity().await), before);
    let history = hub.send(Request::about(Route::AgentKel, bob.aid())).await.unwrap();
    assert_eq!(history.reason(), Some(Reason::UnknownAid));
}

#[tokio::test]
async fn only_the_next_request_fails() {
    let server = start(TOKEN).unwrap();
    operator(&server).perform(Action::FailNext).await.unwrap();
    for reason in [Some(Reason::Internal), None] {
        let reply = in_memory(server.hub()).send(Request::to(Route::Healthz)).await.unwrap();
        assert_eq!(reply.reason(), reason);
    }
}

#[rstest]
#[case(29, false)]
#[case(30, true)]
#[case((1 << 31) - 1, true)]
#[case(1 << 31, false)]
#[tokio::test]
async fn a_quota_can_only_be_raised(#[case] first_contacts_per_minute: u64, #[case] taken: bool) {
    let server = start(TOKEN).unwrap();
    let action = Action::SetQuota {
        aid: server.hub().aid().to_owned(),
        first_contacts_per_minute,
        stranger_envelopes: Limit::StrangerEnvelopes.default_value(),
        stranger_bytes: Limit::StrangerBytes.default_value(),
    };
    match operator(&server).perform(action).await {
        Ok(_) => assert!(taken),
        Err(error) => assert!(!taken && matches!(error, OperatorError::Refused(_)), "{error}"),
    }
}
