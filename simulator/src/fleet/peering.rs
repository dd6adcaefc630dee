//! Making hubs peers of each other, with the fault layer between them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hubcheck_client::operator::Peer;
use hubcheck_client::{Listener, Transport};

use super::{Member, host};
use crate::network::{Caller, Network, Redirected, Switchboard};
use crate::schedule::HubId;
use crate::world::Halt;

/// How a hub can be given peers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intake {
    Anytime,
    /// Only by a start, which gives it another AID. So its peers have to be told of it later.
    WithANewAid,
    /// It cannot reach this machine's loopback.
    OutOfReach,
    Never,
}

/// What a hub's calls to its peers go through.
#[derive(Default)]
pub(super) struct Wiring {
    pub switchboard: Arc<Switchboard>,
    links: Vec<Arc<dyn Transport>>,
    proxies: Vec<Listener>,
}

impl Intake {
    pub fn suits(self, other: Self) -> bool {
        use Intake::{Anytime, WithANewAid};
        matches!((self, other), (Anytime, Anytime | WithANewAid) | (WithANewAid, Anytime))
    }

    /// What the hubs leave out of federation, each with the remedy.
    pub fn shortfalls(intakes: &[Self]) -> BTreeSet<String> {
        let changing = intakes.iter().filter(|&&it| it == Self::WithANewAid).count();
        let shortfall = |intake: &Self| match intake {
            Self::WithANewAid if changing > 1 => Some(
                "federation among your hubs, whose AID changes at each start: keep the identity \
                 in {dir}, or give them a peer with --embedded 1",
            ),
            Self::OutOfReach => Some(
                "federation: give an address of this machine that the hub can reach as \
                 `peer_address` in a target file",
            ),
            Self::Never => Some(
                "federation: it needs a disposable hub with `peers_file` or the action `add_peer`",
            ),
            _ => None,
        };
        intakes.iter().filter_map(shortfall).map(str::to_owned).collect()
    }
}

/// Makes peers of those `pairs` whose intakes suit each other.
pub(super) async fn introduce(
    members: &mut [Member],
    intakes: &[Intake],
    pairs: &[(HubId, HubId)],
    network: &Arc<Network>,
) -> Result<(), Halt> {
    for &(one, other) in pairs {
        if one != other && intakes[one].suits(intakes[other]) {
            members[one].peers.insert(other);
            members[other].peers.insert(one);
        }
    }
    let mut order: Vec<_> =
        (0..members.len()).filter(|&hub| !members[hub].peers.is_empty()).collect();
    order.sort_by_key(|&hub| intakes[hub] != Intake::WithANewAid);
    for hub in order {
        let table = wire_up(members, hub, network)?;
        let member = &mut members[hub];
        if let Some(operator) = &member.target.operator {
            operator.take_peers(&table).await?;
        }
        if intakes[hub] == Intake::WithANewAid {
            member.learn_aid().await?;
        }
    }
    Ok(())
}

/// Lays the links from `hub` to its peers: in memory for an embedded hub, and through a proxy on
/// this machine for a live one. Returns its peer table.
fn wire_up(members: &mut [Member], hub: HubId, network: &Arc<Network>) -> Result<Vec<Peer>, Halt> {
    let (mut table, mut hosts) = (Vec::new(), BTreeMap::new());
    for peer in members[hub].peers.clone() {
        let Member { direct, target, .. } = &members[peer];
        let aid = direct.aid().to_owned();
        let destination =
            Redirected { url: target.url.clone(), transport: target.transport.clone() };
        let link = network.link(Caller::Hub(hub), peer, Arc::new(destination));
        let Member { embedded, target, wiring, .. } = &mut members[hub];
        let endpoint = if embedded.is_some() {
            hosts.insert(host(peer), Arc::downgrade(&link));
            wiring.links.push(link);
            format!("http://{}", host(peer))
        } else {
            let address = target.peer_address;
            let proxy = Listener::start((address, 0).into(), link).map_err(|error| {
                Halt(format!("a proxy cannot listen on the `peer_address` {address}: {error}"))
            })?;
            wiring.proxies.push_mut(proxy).url().to_owned()
        };
        table.push(Peer { aid, endpoint });
    }
    members[hub].wiring.switchboard.0.get_or_init(|| hosts);
    Ok(table)
}
