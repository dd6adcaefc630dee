//! Finding the route of a request.

use std::fmt;

use percent_encoding::percent_decode_str;

use super::Route;

impl Route {
    /// The route that serves `method` on `path`, with the path's `{aid}` segment still escaped.
    ///
    /// `path` is as sent, without the query. HEAD is served like GET (WIRE-12). Letter case and a
    /// trailing slash matter, and each segment is unescaped before it is compared (WIRE-15).
    pub fn find<'p>(method: &str, path: &'p str) -> Option<(Self, Option<&'p str>)> {
        let method = if method == "HEAD" { "GET" } else { method };
        // Most requests spell a template exactly, which is quicker to test, so those go first.
        let exact = Self::ALL.iter().filter(|route| route.path() == path);
        let mut candidates = exact.chain(Self::ALL).filter(|route| route.method() == method);
        candidates.find_map(|&route| {
            let aid = match_template(route.path(), path).or_else(|| {
                let mut aliases = route.aliases().iter();
                aliases.find_map(|alias| match_template(alias, path))
            })?;
            Some((route, aid))
        })
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method(), self.path())
    }
}

/// `None` if `path` does not fit; else its `{aid}` segment, if the template has one.
pub fn match_template<'p>(template: &str, path: &'p str) -> Option<Option<&'p str>> {
    let mut segments = path.split('/');
    let mut aid = None;
    for expected in template.split('/') {
        let segment = segments.next()?;
        match expected {
            "*" => return Some(aid),
            "{aid}" if segment.is_empty() => return None,
            "{aid}" => aid = Some(segment),
            _ if percent_decode_str(segment).eq(expected.bytes()) => {}
            _ => return None,
        }
    }
    segments.next().is_none().then_some(aid)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[test]
    fn every_route_is_found_at_its_own_path() {
        for &route in Route::ALL {
            let path = route.path().replace("{aid}", "b1").replace('*', "a/b");
            let aid = route.path().contains("{aid}").then_some("b1");
            assert_eq!(Route::find(route.method(), &path), Some((route, aid)));
        }
    }

    #[rstest]
    #[case("HEAD", "/stats", Route::Stats, None)]
    #[case("GET", "/index.html", Route::Home, None)]
    #[case("POST", "/agents/kel%3Apush", Route::KelPush, None)]
    #[case("GET", "/agents/kel:push", Route::Agent, Some("kel:push"))]
    #[case("GET", "/agents/a%2Fb/kel", Route::AgentKel, Some("a%2Fb"))]
    #[case("GET", "/x402/resource/", Route::X402Resource, None)]
    fn other_spellings_are_found(
        #[case] method: &str,
        #[case] path: &str,
        #[case] route: Route,
        #[case] aid: Option<&str>,
    ) {
        assert_eq!(Route::find(method, path), Some((route, aid)));
    }

    #[rstest]
    #[case("GET", "/relay/poll")]
    #[case("post", "/relay/poll")]
    #[case("POST", "/Relay/poll")]
    #[case("POST", "/relay/poll/")]
    #[case("POST", "/relay%2Fpoll")]
    #[case("GET", "/agents/")]
    #[case("GET", "/agents//kel")]
    #[case("GET", "/x402/resource")]
    #[case("GET", "")]
    fn near_misses_have_no_route(#[case] method: &str, #[case] path: &str) {
        assert_eq!(Route::find(method, path), None);
    }
}
