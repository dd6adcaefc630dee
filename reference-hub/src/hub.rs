//! The hub core: from a request to its route's handler.

use std::net::{IpAddr, Ipv4Addr};
use std::pin::pin;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::request::Parts;
use http::{Method, Request, Response, StatusCode};
use http_body::Body;
use http_body_util::{BodyExt, Full};
use hubcheck_client::{Clock, Connection, Signer, Transport, TransportError};
use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::{Limit, Reason, Route};
use parking_lot::{Mutex, MutexGuard};
use percent_encoding::percent_decode_str;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha20Rng;

use crate::exchange::{Answer, Call, Refusal, Transit, gate};
use crate::state::State;
use crate::tables::client_address;
use crate::{
    FederationConfig, HubConfig, directory, federation, info, money, registration, relay, reviews,
};

/// One hub. Clones are handles to the same one.
///
/// It is also its own [`Operator`](hubcheck_client::operator::Operator), and a [`Transport`]
/// that needs no socket.
#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    config: HubConfig,
    /// The time as it would be had no operator moved it.
    starting_clock: Clock,
    identity: Identity,
    signer: Signer,
    state: Mutex<State>,
    transit: Transit,
}

impl Hub {
    /// An empty hub.
    pub fn new(mut config: HubConfig) -> Self {
        let now = config.clock.now_ms();
        let mut rng = ChaCha20Rng::from_seed(config.seed);
        let identity = config.identity.take().unwrap_or_else(|| Identity::hub(rng.random(), now));
        config.federation.peers.retain(|peer| peer.aid != identity.aid());
        let anywhere =
            Connection::new(config.federation.transport.clone(), "", config.clock.clone());
        Self(Arc::new(Shared {
            starting_clock: config.clock.detached(),
            signer: Signer::new(&identity, &anywhere),
            identity,
            state: Mutex::new(State::new(now, &config, rng)),
            transit: Transit::default(),
            config,
        }))
    }

    /// The hub's own AID.
    pub fn aid(&self) -> &str {
        self.0.identity.aid()
    }

    /// The hub's time.
    pub fn clock(&self) -> &Clock {
        &self.0.config.clock
    }

    /// Answers a request that came from the TCP peer `client`.
    ///
    /// The body is read only if, and when, the route's order of checks reaches it.
    pub async fn handle<B>(&self, request: Request<B>, client: IpAddr) -> Response<Bytes>
    where
        B: Body<Data = Bytes> + Send,
    {
        let (head, body) = request.into_parts();
        let method = head.method.clone();
        let response = match self.pass_gate(&head) {
            Err(refusal) => refusal.into_response(),
            Ok(()) => {
                let for_browsers = gate::is_for_browsers(head.uri.path());
                let mut response = if for_browsers && method == Method::OPTIONS {
                    no_content()
                } else {
                    self.route(head, body, client).await.unwrap_or_else(Refusal::into_response)
                };
                if for_browsers {
                    gate::allow_browsers(&mut response);
                }
                response
            }
        };
        gate::finish(&method, response)
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.0.identity
    }

    /// Signs this hub's requests to the hub `peer`.
    pub(crate) fn signer_for(&self, peer: &str) -> Signer {
        let mut signer = self.0.signer.clone();
        peer.clone_into(&mut signer.hub);
        signer
    }

    /// The settings that the hub started with. The present peers and switches are in the state.
    pub(crate) fn federation(&self) -> &FederationConfig {
        &self.0.config.federation
    }

    /// The configured URL, else the one that the request came to (LIST-21).
    pub(crate) fn url_for(&self, call: &Call<'_>) -> String {
        let configured = self.0.config.public_url.as_deref();
        configured.map_or_else(|| call.origin(), |url| url.trim_end_matches('/').to_owned())
    }

    /// The state, brought up to the clock. The guard cannot be held across an `await`.
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.state.lock();
        let now = self.clock().now_ms();
        state.publish_epochs(self.identity(), now);
        state.advance_to(now);
        state
    }

    /// Puts the clock and `state` back to how they started. Randomness goes on, so that no earlier
    /// session or challenge comes round again.
    pub(crate) fn reset(&self, state: &mut State) {
        let Shared { config, starting_clock, .. } = &*self.0;
        config.clock.set(starting_clock.now_ms(), starting_clock.is_frozen());
        let now = config.clock.now_ms();
        *state = State::new(now, config, state.rng.clone());
    }

    fn pass_gate(&self, head: &Parts) -> Result<(), Refusal> {
        if std::mem::take(&mut self.0.state.lock().fail_next) {
            let sentence = "The operator asked for this request to fail; send it again.";
            return Err(Refusal::new(Reason::Internal, sentence));
        }
        gate::check(head)
    }

    async fn route(
        &self,
        head: Parts,
        body: impl Body<Data = Bytes> + Send,
        peer: IpAddr,
    ) -> Answer {
        let (route, aid) =
            Route::find(head.method.as_str(), head.uri.path()).ok_or_else(Refusal::no_route)?;
        let body = pin!(body.map_err(drop));
        let envelope_bytes = self.0.state.lock().limits.get(Limit::EnvelopeBytes);
        let is_peer = gate::is_federation(route.path());
        let busy = if is_peer { Reason::SourceRate } else { Reason::RateLimited };
        let [upload, answer] = self.0.transit.claims(envelope_bytes, busy);
        let call = &mut Call {
            route,
            path_aid: aid.map(|aid| percent_decode_str(aid).decode_utf8_lossy().into_owned()),
            client: client_address(peer, &head.headers),
            body_cap: body_cap(route, envelope_bytes),
            head,
            body,
            upload,
            answer,
        };
        if is_public_read(route) {
            call.require_anonymous()?;
        }
        let response = self.dispatch(call).await?;
        call.count_answer(response)
    }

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
            Route::Balance => money::balance(self, call).await,
            Route::Ledger => money::ledger(self, call).await,
            Route::Redemptions => money::redemptions(self, call).await,
            Route::LiabilityProof => money::liability_proof(self, call).await,
            Route::Supply => Ok(money::supply(self)),
            Route::Issuance => money::issuance(self, call),
            Route::IssuanceHead => Ok(money::issuance_head(self)),
            Route::X402Supported => Ok(money::supported(self, call)),
            Route::X402Verify => Ok(money::verify(self, call).await),
            Route::X402Settle => Ok(money::settle(self, call).await),
            Route::X402Redeem => money::redeem(self, call).await,
            Route::Witness => money::witness(self, call).await,
            Route::Witnesses => Ok(money::witnesses(self)),
            Route::FedSettle => money::settle_for_peer(self, call).await,
            Route::FedClear => money::clear(self, call).await,
            Route::RelaySession => relay::open_session(self, call).await,
            Route::RelaySend => relay::send(self, call).await,
            Route::RelayPoll => relay::poll(self, call).await,
            Route::RelayAck => relay::ack(self, call).await,
            Route::RelayStatus => relay::status(self, call).await,
            Route::MailboxRevoke => relay::revoke(self, call).await,
            Route::DirectoryBucket => directory::bucket(self, call).await,
            Route::Agents => directory::agents(self, call),
            Route::Agent => directory::agent(self, call),
            Route::FedForward => federation::forward(self, call).await,
            Route::A2aAgents => directory::a2a_agents(self, call),
            Route::A2aCard => directory::card(self, call),
            Route::AgentJwks => directory::jwks(self, call),
            Route::Graph => Ok(directory::graph(self)),
            Route::Reviews => reviews::upload(self, call).await,
            Route::Reputation => Ok(reviews::reputation(self, call)),
            Route::FedCards => directory::serve_cards(self, call).await,
            Route::FedReviews => reviews::serve_reviews(self, call).await,
            Route::FedBucket => federation::serve_bucket(self, call).await,
            Route::FedStatus => federation::relay_status(self, call).await,
            Route::HubIdentity => Ok(info::identity(self)),
            Route::HubKels => Ok(info::kels(self).await),
            Route::Healthz => Ok(info::health()),
            Route::Stats => Ok(info::stats(self)),
            Route::Home => Ok(info::home(self, call)),
            Route::Research => Ok(info::research(self)),
            Route::LlmsTxt => Ok(info::manual(self, call)),
            Route::X402Resource => Err(Refusal::new(
                Reason::GatewayRemoved,
                "Hubs no longer front paid resources; pay the agent through the relay.",
            )),
            // A route may enter the registry before it has a handler.
            route => Err(Refusal::new(
                Reason::NotFound,
                format!("This hub does not serve {route}; use a hub that does."),
            )),
        }
    }
}

#[async_trait]
impl Transport for Hub {
    /// Hands the request straight to this hub, whatever host it names, as if from loopback.
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
        Ok(self.handle(request.map(Full::new), Ipv4Addr::LOCALHOST.into()).await)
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

/// AUTH-04. The gateway's tombstone publishes nothing, and answers everyone alike (GONE-02).
fn is_public_read(route: Route) -> bool {
    route.method() == Method::GET && route.action().is_none() && route != Route::X402Resource
}

fn no_content() -> Response<Bytes> {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::NO_CONTENT;
    response
}
