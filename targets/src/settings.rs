//! Values that an option, the environment or a target file gives, each refused if it cannot work.

use std::env::{self, VarError};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use hubcheck_client::{ControlApi, Transport};
use url::Url;

/// Holds the control API's token, which as an argument would show in process lists and CI logs.
pub const TOKEN_VARIABLE: &str = "HUBCHECK_CONTROL_TOKEN";
/// How long one exchange may take, unless the user says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// A token for a control API that nobody can guess.
pub fn random_token() -> String {
    format!("{:032x}", rand::random::<u128>())
}

/// The control API's token; `None` if the variable is unset or blank.
pub fn control_token() -> anyhow::Result<Option<String>> {
    let token = match env::var(TOKEN_VARIABLE) {
        Ok(token) => token.trim().to_owned(),
        Err(VarError::NotPresent) => return Ok(None),
        Err(VarError::NotUnicode(_)) => bail!("{TOKEN_VARIABLE} is not text"),
    };
    let sendable = token.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(sendable, "{TOKEN_VARIABLE} must hold only visible ASCII characters");
    Ok(Some(token).filter(|token| !token.is_empty()))
}

/// The control API at `url`, under the token from the environment.
pub fn control_api(url: &str, transport: Arc<dyn Transport>) -> anyhow::Result<ControlApi> {
    let url = base_url(url).context("the control API's URL is unusable")?;
    let token = control_token()?
        .with_context(|| format!("the control API needs its token in {TOKEN_VARIABLE}"))?;
    Ok(ControlApi::new(transport, &url, token))
}

/// A base URL, without its trailing slash. The errors never repeat it, as it may hold a password.
pub fn base_url(text: &str) -> anyhow::Result<String> {
    // An unset variable in a script must not quietly turn into a run on the embedded hub.
    ensure!(!text.trim().is_empty(), "it is empty");
    ensure!(text.contains("://"), "it must start with http:// or https://");
    let url = Url::parse(text)?;
    ensure!(matches!(url.scheme(), "http" | "https"), "it must start with http:// or https://");
    let anonymous = url.username().is_empty() && url.password().is_none();
    ensure!(anonymous, "it holds a user name or password, which reports would repeat");
    let bare = url.query().is_none() && url.fragment().is_none();
    ensure!(bare, "it has a query or fragment; give the base URL alone");
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

/// A span above zero, such as `30s`.
pub fn time_limit(text: &str) -> anyhow::Result<Duration> {
    let limit = humantime::parse_duration(text)?;
    ensure!(!limit.is_zero(), "nothing can answer in no time");
    Ok(limit)
}
