//! Target files.

mod headers;
mod placeholders;
mod validation;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use http::HeaderMap;
use hubcheck_client::operator::{ActionKind, Admission};
use hubcheck_wire::registry::{Limit, Limits};
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Deserializer};

use self::headers::Source;
use crate::commands::Template;
use crate::settings::time_limit;
use crate::text_file;

const FORMAT: &str = "hubcheck-target/1";
pub(crate) const DEFAULT_READY_WITHIN: Duration = Duration::from_secs(30);

/// A target file as it is written; `docs/target-files.md` describes each key.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TargetFile {
    #[serde(rename = "format")]
    _format: String,
    pub(crate) url: Option<String>,
    pub(crate) control: Option<String>,
    pub(crate) disposable: Option<bool>,
    #[serde(deserialize_with = "in_any_case")]
    pub(crate) admission: Option<Admission>,
    identities: Option<PathBuf>,
    ca: Option<PathBuf>,
    pub(crate) peer_address: Option<IpAddr>,
    headers: BTreeMap<String, Source>,
    pub(crate) limits: Limits,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) start: Option<Start>,
    pub(crate) commands: BTreeMap<ActionKind, Template>,
    /// Where the file is. Its paths are relative to that, and its commands run there.
    #[serde(skip)]
    pub(crate) folder: PathBuf,
}

/// How a hub is started.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Start {
    pub command: Template,
    /// For each limit that can be chosen, the further arguments that set it to `{value}`.
    #[serde(default)]
    pub limits: BTreeMap<Limit, Template>,
    pub peers_file: Option<PathBuf>,
    #[serde(default)]
    pub control: bool,
    /// Whether the hub keeps its state in its folder, so that it can be stopped and started again.
    #[serde(default)]
    pub durable: bool,
    ready_within: Option<String>,
}

/// Read first, so that a file of a later version is not refused for one of its new keys.
#[derive(Deserialize)]
struct Version {
    format: Option<String>,
}

impl TargetFile {
    /// No error repeats a value from the file, which may be a secret.
    pub fn read(file: &Path) -> anyhow::Result<Self> {
        let read = || {
            let mut target = Self::parse(&text_file::read(file)?)?;
            target.folder = std::path::absolute(file)?;
            target.folder.pop();
            anyhow::Ok(target)
        };
        read().with_context(|| format!("cannot use {} as a target file", file.display()))
    }

    /// Like [`TargetFile::read`], for a file in the current folder that holds `text`.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let Version { format } = decode(text)?;
        ensure!(
            format.is_some_and(|format| format.eq_ignore_ascii_case(FORMAT)),
            "it must begin with `format = {FORMAT:?}`; `hubcheck init` writes such a file"
        );
        let file: Self = decode(text)?;
        file.validate()?;
        Ok(file)
    }

    /// The file of admitted identities that it names.
    pub fn identities(&self) -> Option<PathBuf> {
        Some(self.folder.join(self.identities.as_ref()?))
    }

    pub(crate) fn ca(&self) -> Option<PathBuf> {
        Some(self.folder.join(self.ca.as_ref()?))
    }

    pub(crate) fn headers(&self) -> anyhow::Result<HeaderMap> {
        headers::resolve(&self.headers)
    }
}

impl Start {
    pub fn ready_within(&self) -> anyhow::Result<Duration> {
        let given = self.ready_within.as_deref();
        given.map_or(Ok(DEFAULT_READY_WITHIN), time_limit).context("start.ready_within")
    }
}

fn in_any_case<'de, D: Deserializer<'de>>(mode: D) -> Result<Option<Admission>, D::Error> {
    let mode = String::deserialize(mode)?.to_ascii_lowercase();
    Admission::deserialize(mode.into_deserializer()).map(Some)
}

/// The error gives the line's number and not its text, which may hold a secret.
fn decode<T: DeserializeOwned>(text: &str) -> anyhow::Result<T> {
    toml::from_str(text).map_err(|error| {
        let before = text.bytes().take(error.span().unwrap_or_default().start);
        let line = before.filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("line {line}: {}", without_values(error.message().trim()))
    })
}

/// The decoder quotes a value of the wrong type, and a key that may be a whole `NAME=secret`.
fn without_values(message: &str) -> String {
    let is_bare = |key: &str| key.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    let (found, expected) = message.rsplit_once(", expected ").unwrap_or((message, ""));
    let mistake = match found.split_once(['`', '"']) {
        _ if found.starts_with("invalid type") => "a value of the wrong type",
        _ if found.starts_with("invalid value") => "a wrong value",
        Some((mistake, key))
            if found.starts_with("unknown") && !is_bare(key.trim_end_matches(['`', '"'])) =>
        {
            mistake.trim()
        }
        _ => return message.to_owned(),
    };
    if expected.is_empty() { mistake.to_owned() } else { format!("{mistake}, expected {expected}") }
}
