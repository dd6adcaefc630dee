//! From a request to its route's handler.

use std::net::{IpAddr, Ipv4Addr};
use std::pin::pin;

use async_trait::async_trait;
use bytes::Bytes;
use http::request::Parts;
use http::{Method, Request, Response, StatusCode};
use http_body::Body;
use http_body_util::{BodyExt, Full};
use hubcheck_common::{Transport, TransportError};
use hubcheck_wire::registry::{Limit, Reason, Route};
use percent_encoding::percent_decode_str;

use crate::exchange::{Answer, Call, Refusal, empty_reply, gate};
use crate::tables::client_address;
use crate::{Hub, directory, federation, info, money, registration, relay, reviews};

impl Hub {
    /// Answers a request that came from the TCP peer `client`.
    ///
    /// The body is read only if, and when, the route's order of checks reaches it. There is
    /// no answer to a request that a restart cuts off.
    pub async fn handle<B>(&self, request: Request<B>, client: IpAddr) -> Option<Response<Bytes>>
    where
        B: Body<Data = Bytes> + Send,
    {
        let hub = self.current();
        hub.unless_restarted(pin!(hub.answer(request, client))).await
    }

    async fn answer<B>(&self, request: Request<B>, client: IpAddr) -> Response<Bytes>
    where
        B: Body<Data = Bytes> + Send,
    {
        let (head, body) = request.into_parts();
        if let Err(refusal) = self.fail_if_asked().and_then(|()| gate::check(&head)) {
            return gate::finish(&head.method, refusal.into_response());
        }
        let path = head.uri.path();
        let response = if head.method == Method::OPTIONS && gate::is_for_browsers(path) {
            empty_reply(StatusCode::NO_CONTENT)
        } else {
            self.route(&head, body, client).await.unwrap_or_else(Refusal::into_response)
        };
        gate::finish(&head.method, gate::allow_browsers(path, response))
    }

    fn fail_if_asked(&self) -> Result<(), Refusal> {
        let is_asked = std::mem::take(&mut self.lock().fail_next);
        let sentence = "The operator asked for this request to fail; send it again.";
        if is_asked { Err(Refusal::new(Reason::Internal, sentence)) } else { Ok(()) }
    }

    async fn route<B>(&self, head: &Parts, body: B, client: IpAddr) -> Answer
    where
        B: Body<Data = Bytes> + Send,
    {
        let found = Route::find(head.method.as_str(), head.uri.path());
        let (route, aid) = found.ok_or(Reason::NotFound)?;
        let body = pin!(body.map_err(drop));
        let call = &mut Call {
            route,
            head,
            path_aid: percent_decode_str(aid.unwrap_or_default()).decode_utf8_lossy().into(),
            client: client_address(client, &head.headers),
            body_cap: body_cap(route, self.limit(Limit::EnvelopeBytes)),
            body,
        };
        if is_public_read(route) {
            call.require_anonymous()?;
        }
        self.dispatch(call).await
    }

    /// The areas are in the order of the protocol's description.
    async fn dispatch(&self, call: &mut Call<'_>) -> Answer {
        match call.route {
            Route::Register => registration::register(self, call).await,
            Route::PublishKeys => registration::publish_keys(self, call).await,
            Route::AgentKeys => registration::agent_keys(self, call),
            Route::KelPush => registration::push_kel(self, call).await,
            Route::AgentKel => registration::agent_kel(self, call),
            Route::Profile => registration::set_profile(self, call).await,
            Route::Visibility => registration::set_visibility(self, call).await,
            Route::Deregister => registration::deregister(self, call).await,

            Route::DirectoryBucket => directory::bucket(self, call).await,
            Route::Agents => directory::agents(self, call),
            Route::Agent => directory::agent(self, call),
            Route::A2aAgents => directory::a2a_agents(self, call),
            Route::A2aCard => directory::card(self, call),
            Route::AgentJwks => directory::jwks(self, call),
            Route::Graph => directory::graph(self),
            Route::HubIdentity => info::identity(self),
            Route::HubKels => info::kels(self).await,
            Route::Healthz => info::health(),
            Route::Stats => info::stats(self),
            Route::Home => info::home(self, call),
            Route::Research => info::research(self),
            Route::LlmsTxt => info::manual(self, call),

            Route::RelaySession => relay::open_session(self, call).await,
            Route::RelaySend => relay::send(self, call).await,
            Route::RelayPoll => relay::poll(self, call).await,
            Route::RelayAck => relay::ack(self, call).await,
            Route::RelayStatus => relay::status(self, call).await,
            Route::MailboxRevoke => relay::revoke(self, call).await,

            Route::X402Supported => money::supported(self, call),
            Route::X402Verify => Ok(money::verify(self, call).await),
            Route::X402Settle => Ok(money::settle(self, call).await),
            Route::X402Redeem => money::redeem(self, call).await,
            Route::X402Resource => Err(Reason::GatewayRemoved.into()),
            Route::Balance => money::balance(self, call).await,
            Route::Ledger => money::ledger(self, call).await,
            Route::Redemptions => money::redemptions(self, call).await,
            Route::Supply => money::supply(self),
            Route::Issuance => money::issuance(self, call),
            Route::IssuanceHead => money::issuance_head(self),
            Route::LiabilityProof => money::liability_proof(self, call).await,
            Route::Witness => money::witness(self, call).await,
            Route::Witnesses => money::witnesses(self),
            Route::Reviews => reviews::upload(self, call).await,
            Route::Reputation => reviews::reputation(self, call),

            Route::FedForward => federation::forward(self, call).await,
            Route::FedBucket => federation::serve_bucket(self, call).await,
            Route::FedStatus => federation::relay_status(self, call).await,
            Route::FedCards => directory::serve_cards(self, call).await,
            Route::FedReviews => reviews::serve_reviews(self, call).await,
            Route::FedSettle => money::settle_for_peer(self, call).await,
            Route::FedClear => money::clear(self, call).await,

            // A route may enter the registry before it has a handler.
            route => Err(Refusal::naming(Reason::NotFound, format!("{route} is not served"))),
        }
    }
}

#[async_trait]
impl Transport for Hub {
    /// Hands the request straight to this hub, whatever host it names, as if from loopback.
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
        let answer = self.handle(request.map(Full::new), Ipv4Addr::LOCALHOST.into()).await;
        answer.ok_or_else(|| TransportError::Broken("the hub was restarted".to_owned()))
    }
}

/// JSON-23: the envelope limit also lowers the caps of routes outside federation.
fn body_cap(route: Route, envelope_bytes: u64) -> usize {
    let envelope = usize::try_from(envelope_bytes).unwrap_or(usize::MAX);
    match route.body_cap() {
        None => envelope,
        Some(cap) if gate::is_federation(route.path()) => cap,
        Some(cap) => cap.min(envelope),
    }
}

/// AUTH-04. The removed gateway route publishes nothing, and answers everyone alike (GONE-02).
fn is_public_read(route: Route) -> bool {
    route.method() == Method::GET && route.action().is_none() && route != Route::X402Resource
}
