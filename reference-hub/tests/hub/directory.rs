//! Pages of buckets, and two hubs that pull each other's streams.

use hubcheck_client::operator::{Action, Operator};
use hubcheck_client::{Agent, Connection, Reply, Request};
use hubcheck_reference_hub::{Hub, Server, ServerConfig};
use hubcheck_wire::b64;
use hubcheck_wire::directory::{self, Entry};
use hubcheck_wire::registry::{Limit, Route};
use serde_json::json;

use crate::support::{config, in_memory, joined};

/// A hub with one agent that has a card, and a peer that has not heard of it.
struct Pair {
    home: Server,
    peer: Server,
    provider: Agent,
}

impl Pair {
    async fn new() -> Self {
        let start = |seed| Server::start(ServerConfig::loopback(config(seed))).unwrap();
        let (home, peer) = (start(1), start(2));
        for (ours, theirs) in [(&home, &peer), (&peer, &home)] {
            let (aid, endpoint) = (theirs.hub().aid().to_owned(), theirs.url().to_owned());
            let added = ours.hub().perform(Action::AddPeer { aid, endpoint });
            added.await.unwrap();
        }
        let provider = joined(&in_memory(home.hub()), "provider").await;
        provider.publish_card(provider.card(1)).await.unwrap();
        Self { home, peer, provider }
    }

    /// What the peer says about the provider on `route`, after one more round.
    async fn pulled(&self, route: Route) -> Reply {
        self.peer.hub().sync_round().await;
        let request = Request::about(route, self.provider.aid());
        in_memory(self.peer.hub()).send(request).await.unwrap()
    }
}

async fn whole_directory(hub: &Connection, cursor: &str) -> Reply {
    let query = json!({"prefix": "", "bits": 0, "cursor": cursor});
    let reply = hub.send(Request::to(Route::DirectoryBucket).json(query));
    reply.await.unwrap().ok().unwrap()
}

#[tokio::test]
async fn the_smallest_pages_give_each_entry_once_in_hash_order() {
    let mut config = config(1);
    config.limits.set(Limit::DirectoryPageBytes, 1);
    let hub = in_memory(&Hub::new(config));
    let mut aids = Vec::new();
    for name in ["a", "b", "c"] {
        aids.push(joined(&hub, name).await.aid().to_owned());
    }
    aids.sort_by_key(|aid| directory::hash(aid));
    let mut cursor = Some(String::new());
    for aid in aids {
        let page = whole_directory(&hub, &cursor.unwrap()).await;
        assert_eq!(page.list("/entries").unwrap().len(), 1);
        assert_eq!(page["entries"][0]["h"], b64::encode(directory::hash(&aid)));
        let entry = Entry::open(&aid, &page.binary("/entries/0/box").unwrap());
        assert_eq!(entry.unwrap().home, hub.aid());
        cursor = page["next"].as_str().map(str::to_owned);
    }
    assert_eq!(cursor, None);
}

#[tokio::test]
async fn a_box_gets_another_nonce_exactly_when_its_content_changes() {
    let hub = in_memory(&Hub::new(config(1)));
    let agent = joined(&hub, "agent").await;
    let nonce = async || {
        let page = whole_directory(&hub, "").await;
        page.binary("/entries/0/box").unwrap()[..12].to_vec()
    };
    let first = nonce().await;
    assert_eq!(nonce().await, first);
    agent.publish_card(agent.card(1)).await.unwrap();
    assert_ne!(nonce().await, first);
}

#[tokio::test]
async fn a_card_is_at_the_peer_only_while_it_is_published() {
    let mut pair = Pair::new().await;
    assert_eq!(pair.pulled(Route::A2aCard).await.status(), 404);
    for (visibility, status) in [("federated", 200), ("hub-local", 404), ("public", 200)] {
        pair.provider.set_visibility(visibility).await.unwrap();
        assert_eq!(pair.pulled(Route::A2aCard).await.status(), status);
    }
    let listing = pair.pulled(Route::A2aAgents).await;
    assert_eq!(listing["agents"][0]["homeHub"], pair.home.url());
    assert!(listing["agents"][0]["key_state_notice"].is_string());
    pair.provider.rotate().await.unwrap();
    assert_eq!(pair.pulled(Route::Agents).await["agents"], json!([]));
}

#[tokio::test]
async fn earlier_reviews_follow_an_agent_that_opts_in_and_count_once() {
    let pair = Pair::new().await;
    let reviewer = joined(&in_memory(pair.home.hub()), "reviewer").await;
    let admission = Action::Admit { aid: reviewer.aid().to_owned(), grant: 0 };
    pair.home.hub().perform(admission).await.unwrap();
    for rating in [5, 4] {
        let task = reviewer.task_done_by(&pair.provider.identity);
        reviewer.call(reviewer.review(&task, rating)).await.unwrap();
    }
    assert_eq!(pair.pulled(Route::Reputation).await["peers"], json!([]));
    let home = pair.home.hub().aid();
    let counted = json!([{"hub": home, "reviews": 2, "avg": 4.5, "reviewers": 1}]);
    for visibility in ["federated", "hub-local", "federated"] {
        pair.provider.set_visibility(visibility).await.unwrap();
        assert_eq!(pair.pulled(Route::Reputation).await["peers"], counted);
    }
}

#[tokio::test]
async fn what_an_agent_writes_stays_text_on_the_pages() {
    let hub = in_memory(&Hub::new(config(1)));
    let mut agent = joined(&hub, "agent").await;
    let profile = json!({"name": "<i>", "summary": "<i>", "caps": ["research", "<i>"]});
    agent.register(profile).await.unwrap();
    for route in [Route::Home, Route::Research] {
        let page = hub.send(Request::to(route)).await.unwrap();
        let page = str::from_utf8(page.body()).unwrap();
        assert_eq!(page.matches("&lt;i&gt;").count(), 3);
        assert!(!page.contains("<i>"));
    }
}
