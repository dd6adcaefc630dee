//! The file of `--target`.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use hubcheck_client::commands::{Launch, Profile, Template};
use hubcheck_client::operator::{ActionKind, Admission};
use hubcheck_wire::registry::{Limit, Limits};
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Deserializer};

use super::headers::Source;
use crate::arguments::time_limit;
use crate::text_file;

const FORMAT: &str = "hubcheck-target/1";
const DEFAULT_READY_WITHIN: Duration = Duration::from_secs(30);

/// A target file as it is written; `docs/target-files.md` describes each key.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TargetFile {
    #[serde(rename = "format")]
    _format: String,
    pub url: Option<String>,
    pub control: Option<String>,
    pub disposable: Option<bool>,
    #[serde(deserialize_with = "in_any_case")]
    pub admission: Option<Admission>,
    pub identities: Option<PathBuf>,
    pub ca: Option<PathBuf>,
    pub peer_address: Option<IpAddr>,
    pub headers: BTreeMap<String, Source>,
    pub limits: Limits,
    env: BTreeMap<String, String>,
    pub start: Option<Start>,
    pub commands: BTreeMap<ActionKind, Template>,
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    pub command: Template,
    #[serde(default)]
    pub limits: BTreeMap<Limit, Template>,
    pub peers_file: Option<PathBuf>,
    #[serde(default)]
    pub control: bool,
    ready_within: Option<String>,
}

/// Read first, so that a file of a later version is not refused for one of its new keys.
#[derive(Deserialize)]
struct Version {
    format: Option<String>,
}

impl TargetFile {
    pub fn read(file: &Path) -> anyhow::Result<Self> {
        let read = || {
            let mut target = Self::parse(&text_file::read(file)?)?;
            target.folder = std::path::absolute(file)?;
            target.folder.pop();
            anyhow::Ok(target)
        };
        read().with_context(|| format!("cannot use {} as a target file", file.display()))
    }

    pub(super) fn parse(text: &str) -> anyhow::Result<Self> {
        let Version { format } = decode(text)?;
        ensure!(
            format.is_some_and(|format| format.eq_ignore_ascii_case(FORMAT)),
            "it must begin with `format = {FORMAT:?}`; `hubcheck init` writes such a file"
        );
        let file: Self = decode(text)?;
        file.validate()?;
        Ok(file)
    }

    /// A path in the file is relative to the file.
    pub fn path(&self, path: &Option<PathBuf>) -> Option<PathBuf> {
        path.as_ref().map(|path| self.folder.join(path))
    }

    pub fn profile(&self) -> Profile {
        Profile {
            folder: self.folder.clone(),
            environment: self.env.clone(),
            commands: self.commands.clone(),
            admission: self.admission.unwrap_or(Admission::Closed),
            limits: self.limits.clone(),
        }
    }

    pub fn launch(&self) -> anyhow::Result<Option<Launch>> {
        let Some(start) = &self.start else {
            return Ok(None);
        };
        let ready_within = start.ready_within.as_deref().map(time_limit).transpose();
        Ok(Some(Launch {
            command: start.command.clone(),
            limits: start.limits.clone(),
            peers_file: start.peers_file.clone(),
            control: start.control,
            ready_within: (ready_within.context("start.ready_within")?)
                .unwrap_or(DEFAULT_READY_WITHIN),
        }))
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
        anyhow!("line {line}: {}", error.message().trim())
    })
}
