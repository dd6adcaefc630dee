//! The proxies that the environment names, read as curl reads them.

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

/// This machine, which a proxy would take for its own.
const LOOPBACK: &str = "localhost,localhost.,127.0.0.0/8,::1,::ffff:127.0.0.0/104,0.0.0.0,::";
/// The variables of each scheme, by precedence. Like curl, this leaves `HTTP_PROXY` alone.
const VARIABLES: [(&str, &[&str]); 2] = [
    ("https", &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
    ("http", &["http_proxy", "all_proxy", "ALL_PROXY"]),
];

/// Which proxy serves which URL.
pub(crate) struct Proxies {
    by_scheme: Vec<Proxy>,
    /// Intercepts every host that is not exempt.
    remote: Matcher,
}

pub(crate) struct Proxy {
    scheme: &'static str,
    /// Messages name this, since the URL may hold a password.
    pub variable: &'static str,
    /// `None` if the variable holds no HTTP or HTTPS URL.
    pub url: Option<reqwest::Url>,
}

impl Proxies {
    pub fn from_environment() -> Self {
        Self::read(|name| std::env::var(name).ok())
    }

    fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let first = |names: &[&'static str]| {
            let set = |name| variable(name).filter(|value| !value.trim().is_empty());
            names.iter().find_map(|&name| Some((name, set(name)?)))
        };
        let by_scheme = VARIABLES.iter().filter_map(|&(scheme, names)| {
            first(names).map(|(variable, value)| Proxy { scheme, variable, url: parse(&value) })
        });
        let exempt = first(&["no_proxy", "NO_PROXY"]).unwrap_or_default().1;
        let remote = Matcher::builder().all("http://any").no(format!("{LOOPBACK},{exempt}"));
        Self { by_scheme: by_scheme.collect(), remote: remote.build_lossy() }
    }

    pub fn serving(&self, destination: &Uri) -> Option<&Proxy> {
        let proxy = self.by_scheme.iter().find(|it| destination.scheme_str() == Some(it.scheme))?;
        self.remote.intercept(destination).map(|_| proxy)
    }
}

fn parse(value: &str) -> Option<reqwest::Url> {
    let scheme = if value.contains("://") { "" } else { "http://" };
    let url = reqwest::Url::parse(&format!("{scheme}{}", value.trim())).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_remote_hosts_that_are_not_exempt_are_proxied() {
        let environment =
            [("HTTPS_PROXY", "p:1"), ("HTTP_PROXY", "p:2"), ("NO_PROXY", ".in.test, 10.0.0.0/8")];
        let proxies =
            Proxies::read(|name| environment.iter().find(|it| it.0 == name).map(|it| it.1.into()));
        let proxy = |url: &str| proxies.serving(&url.parse().unwrap())?.url.clone();
        assert_eq!(proxy("https://hub.test").unwrap().as_str(), "http://p:1/");
        for host in ["hub.in.test", "10.1.2.3", "localhost:1", "127.0.0.2", "[::1]:1"] {
            assert_eq!(proxy(&format!("https://{host}")), None, "{host}");
        }
        assert_eq!(proxy("http://hub.test"), None);
    }
}
