//! The file of `--federation`: a `federation.json` as `anet-hub` reads it (PEER-01, PEER-02).

use std::path::Path;

use anyhow::{Context, bail, ensure};
use hubcheck_client::operator::Peer;
use hubcheck_reference_hub::FederationConfig;
use hubcheck_reports::terminal::escaped;
use hubcheck_targets::settings::base_url;
use hubcheck_targets::text_file;
use serde::Deserialize;
use serde_json::Deserializer;

use crate::console;

#[derive(Deserialize)]
struct Stored {
    delivery: Option<String>,
    discovery: Option<String>,
    witness: Option<String>,
    home: Option<String>,
    peers: Option<Vec<Peer>>,
}

/// The peers and switches in `file`. What has no effect is noted on standard error.
pub fn read(file: &Path) -> anyhow::Result<FederationConfig> {
    let note = |remark: &str| console::note(escaped(&format!("{}: {remark}", file.display())));
    text_file::read_json(file)
        .and_then(|text| parse(&text, note))
        .with_context(|| format!("cannot use {} as a peer table", file.display()))
}

fn parse(text: &str, note: impl Fn(&str)) -> anyhow::Result<FederationConfig> {
    let mut json = Deserializer::from_str(text);
    let stored: Stored = serde_ignored::deserialize(&mut json, |member| {
        note(&format!("the unknown member {member} is ignored."));
    })?;
    json.end()?;
    let home = stored.home.filter(|home| !home.is_empty());
    let config = FederationConfig {
        delivery: is_on("delivery", stored.delivery)?,
        discovery: is_on("discovery", stored.discovery)?,
        home: home.as_deref().map(base_url).transpose().context("home")?.unwrap_or_default(),
        peers: check_peers(stored.peers.unwrap_or_default())?,
        ..FederationConfig::default()
    };
    if is_on("witness", stored.witness)? {
        note("witness is ignored; this hub does not attest its peers' issuance.");
    }
    if config.peers.is_empty() || !(config.delivery || config.discovery) {
        note("federation is off; it needs peers, and delivery or discovery set to \"allowlist\".");
    }
    Ok(config)
}

/// `anet-hub` takes any other word as on. A mistyped `off` must not open a hub, so this refuses.
fn is_on(member: &str, value: Option<String>) -> anyhow::Result<bool> {
    match value.unwrap_or_default().to_ascii_lowercase().as_str() {
        "" | "off" => Ok(false),
        "allowlist" | "on" => Ok(true),
        other => bail!("{member} is {other:?}; write \"allowlist\" or \"off\""),
    }
}

fn check_peers(listed: Vec<Peer>) -> anyhow::Result<Vec<Peer>> {
    let most = FederationConfig::MOST_PEERS;
    ensure!(listed.len() <= most, "it lists more than {most} peers");
    let mut peers: Vec<Peer> = Vec::new();
    for (number, Peer { aid, endpoint }) in (1..).zip(listed) {
        let endpoint = base_url(&endpoint).with_context(|| format!("peer {number}: endpoint"))?;
        let peer = Peer { aid, endpoint };
        if let Err(fault) = FederationConfig::check_peer(&peer) {
            bail!("peer {number}: {fault}");
        }
        let is_new = peers.iter().all(|earlier| earlier.aid != peer.aid);
        ensure!(is_new, "peer {number}: its aid is listed twice");
        peers.push(peer);
    }
    Ok(peers)
}
