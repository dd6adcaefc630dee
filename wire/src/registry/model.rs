//! A registry file as data, for the tools that derive schemas, cases and vectors from it.

use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Basis, Body, Field, Object, SOURCE, Tag};

/// The `format` of the registry files that [`Registry::parse`] reads.
pub const FORMAT: &str = "anet-wire-registry/1";

/// A wire registry: ours, or ANetCore's, of which only what a hub sees is read.
///
/// Ours adds members to the format. Each is absent or empty in a file that lacks it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Registry {
    /// Always [`FORMAT`].
    pub format: String,
    /// The ANet release that it describes.
    pub release: String,
    /// How requests are signed.
    pub relayauth: RelayAuth,
    /// The routes and headers.
    pub hub_api: HubApi,
    /// The codes of refusals.
    pub reasons: Reasons,
    /// The numbers that may differ between hubs.
    #[serde(default)]
    pub limits: Vec<Figure>,
    /// The token buckets.
    #[serde(default)]
    pub buckets: Vec<BucketEntry>,
    /// The numbers that are the same at every hub.
    #[serde(default)]
    pub constants: Vec<Figure>,
    /// The CBOR objects.
    pub objects: Vec<Object>,
    /// The labels that keep hashes and signatures apart.
    pub tags: Vec<Tag>,
    /// The protocol's further objects and labels, which no hub handles.
    #[serde(default)]
    pub left_out: Vec<LeftOut>,
}

/// Objects and labels that a registry names and does not describe.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeftOut {
    /// Why, in one sentence.
    pub why: String,
    /// The objects' names and the labels' ids.
    pub names: Vec<String>,
}

/// Why a text is not a registry.
#[derive(Debug, thiserror::Error)]
pub enum RegistryError {
    /// It is not JSON of a registry's shape. The message has the line and column.
    #[error("not a wire registry: {0}")]
    Malformed(serde_json::Error),
    /// It names another format or version.
    #[error("the registry's format is {0:?}; this hubcheck reads {FORMAT:?}")]
    OtherFormat(String),
}

/// How requests are signed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RelayAuth {
    /// The start of every signed text.
    pub prefix: String,
    /// What a signature can be for.
    pub actions: Vec<Action>,
}

/// What a signature can be for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Action {
    /// The name in the signed text.
    pub name: String,
    /// The method and path; `-` if retired.
    pub route: String,
    /// Who signs it.
    pub signer: String,
    /// Whether a hub accepts it.
    pub status: Status,
}

/// Whether an action or a CBOR key is in use. Only an active one may appear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// In use.
    Active,
    /// Used by an older version.
    Retired,
    /// Kept for a later version.
    Reserved,
    /// Never to be used.
    Forbidden,
}

/// The routes and headers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HubApi {
    /// The wire version.
    pub wire: u64,
    /// The cap of an endpoint that names none.
    pub default_body_cap: Option<BodyCap>,
    /// The headers that the API defines.
    pub headers: Vec<Header>,
    /// Routes of older versions. Ours are paths or `METHOD path`, and answer `not_found`.
    pub removed: Vec<String>,
    /// The routes.
    pub endpoints: Vec<Endpoint>,
}

/// A header.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    /// What code calls it, which stays when the name changes.
    pub id: Option<String>,
    /// Its name.
    pub name: String,
    /// Whether requests or responses carry it.
    pub dir: String,
    /// The ids of the routes whose requests take it, besides where it is part of a signature.
    #[serde(default)]
    pub routes: Vec<String>,
    /// Whether those routes refuse a request without it.
    #[serde(default)]
    pub required: bool,
    /// Which messages carry it, in prose.
    #[serde(rename = "where")]
    pub used_on: String,
    /// What it holds.
    pub value: String,
}

/// One route.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Endpoint {
    /// The same as [`Route::id`](super::Route::id).
    pub id: Option<String>,
    /// The HTTP method.
    pub method: String,
    /// The path template.
    pub path: String,
    /// Other paths that lead here.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// `relayauth <action>` on a signed route; otherwise prose.
    pub auth: String,
    /// What the route does.
    pub note: Option<String>,
    /// Whether clients should stop using it. A hub still has to serve it.
    #[serde(default)]
    pub deprecated: bool,
    /// The largest request body, if not the default.
    pub body_cap: Option<BodyCap>,
    /// The token bucket that every request must find a token in.
    pub bucket: Option<String>,
    /// The route's own refusals, besides those of the classes `wire` and `auth`.
    #[serde(default)]
    pub reasons: Vec<String>,
    /// Why a registered agent is not enough for a success, so that no generated case expects one.
    pub untried: Option<String>,
    /// The query parameters.
    #[serde(default)]
    pub query: Vec<Field>,
    /// The request body.
    pub request: Option<Body>,
    /// The body of a 200.
    pub response: Option<Body>,
    /// A refusal that is not in the shape of the error body, as on the x402 routes.
    pub refusal: Option<Body>,
}

/// The largest request body: a number of bytes, or the name of a limit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BodyCap {
    /// A fixed size.
    pub bytes: Option<usize>,
    /// The limit that sets the size.
    pub limit: Option<String>,
    /// How the size is known.
    #[serde(default)]
    pub basis: Basis,
}

/// The codes of refusals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reasons {
    /// The values of `reason`.
    pub hub: Vec<ReasonEntry>,
    /// The values of x402's `errorReason` and `invalidReason`.
    pub x402: Vec<Code>,
    /// Codes that must never be sent.
    pub retired: Vec<Code>,
}

/// A value of `reason`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReasonEntry {
    /// The code.
    pub code: String,
    /// Its one HTTP status.
    pub http: u16,
    /// The area of the API that it belongs to.
    pub class: String,
    /// Whether it carries `Retry-After`.
    #[serde(default)]
    pub waits: bool,
    /// What it means.
    pub note: Option<String>,
    /// The members that it adds to the error body.
    #[serde(default)]
    pub fields: Vec<Field>,
}

/// An x402 reason or a retired code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    /// The code.
    pub code: String,
    /// What it means.
    pub note: Option<String>,
    /// The code that is sent in place of a retired one.
    pub replaced_by: Option<String>,
}

/// A limit or a constant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Figure {
    /// Its name, which ends in the unit where that is not a count.
    pub name: String,
    /// A constant's value, or a limit's default.
    #[serde(alias = "default")]
    pub value: u64,
    /// How the value is known.
    #[serde(default)]
    pub basis: Basis,
    /// What it counts.
    pub note: String,
}

/// A kind of token bucket.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BucketEntry {
    /// Its name.
    pub name: String,
    /// What has one each: an `address`, `agent`, `capability` or `peer`.
    pub key: String,
    /// The limit that is its refill rate.
    pub per_minute: String,
    /// The limit that is its size.
    pub burst: String,
    /// What spends it.
    pub note: String,
}

impl Endpoint {
    /// The action that a request signs, if it is signed.
    pub fn action(&self) -> Option<&str> {
        let rest = self.auth.strip_prefix("relayauth ")?;
        rest.split([',', ' ']).next()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

impl Registry {
    /// Reads the text of a registry file.
    pub fn parse(text: &str) -> Result<Self, RegistryError> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object with a `format`")]
        struct Versioned {
            format: String,
        }

        let Versioned { format } = serde_json::from_str(text).map_err(RegistryError::Malformed)?;
        if format != FORMAT {
            return Err(RegistryError::OtherFormat(format));
        }
        serde_json::from_str(text).map(Self::resolved).map_err(RegistryError::Malformed)
    }

    /// The registry that this crate was built from.
    pub fn embedded() -> &'static Self {
        static EMBEDDED: LazyLock<Registry> =
            LazyLock::new(|| Registry::parse(SOURCE).expect("the tests parse registry.json"));
        &EMBEDDED
    }

    /// The entry of this reason code.
    pub fn reason(&self, code: &str) -> Option<&ReasonEntry> {
        self.reasons.hub.iter().find(|entry| entry.code == code)
    }

    /// The header with this id.
    pub fn header(&self, id: &str) -> Option<&Header> {
        self.hub_api.headers.iter().find(|header| header.id.as_deref() == Some(id))
    }

    /// The value of the constant with this name.
    pub fn constant(&self, name: &str) -> Option<u64> {
        self.constants.iter().find(|it| it.name == name).map(|it| it.value)
    }

    /// The endpoint with this method and path template.
    pub fn endpoint(&self, method: &str, path: &str) -> Option<&Endpoint> {
        let mut endpoints = self.hub_api.endpoints.iter();
        endpoints.find(|endpoint| endpoint.method == method && endpoint.path == path)
    }
}
