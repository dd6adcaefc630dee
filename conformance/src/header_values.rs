//! What a header means, however HTTP lets it be spelled.

use headers::{CacheControl, Header};
use http::HeaderValue;
use hubcheck_client::Reply;
use mediatype::{MediaType, ReadParams};

use crate::{Judge, Step};

/// The header `name` of `reply` says what `expected` does.
pub(crate) fn has_header(rule: &Judge, reply: &Reply, name: &str, expected: &str) -> Step {
    let sent = joined(reply, name);
    let held = sent.as_ref().is_some_and(|sent| says(name, sent, expected));
    let sent = sent.as_deref().unwrap_or("no such header");
    rule.on(reply).holds(held, format_args!("{name}: {expected}"), sent)
}

/// Whether `sent` means `expected`. It may have further parameters, directives or items.
pub(crate) fn says(name: &str, sent: &str, expected: &str) -> bool {
    match name.to_ascii_lowercase().as_str() {
        "content-type" => is_media_type(sent, expected),
        "cache-control" => caches_alike(sent, expected),
        "etag" => is_tag(sent, expected),
        name if name.starts_with("access-control-") => lists(sent, expected),
        _ => sent == expected,
    }
}

/// Several lines are one list (RFC 9110, 5.3).
fn joined(reply: &Reply, name: &str) -> Option<String> {
    let lines = reply.headers().get_all(name).iter();
    let lines: Vec<_> = lines.map(|line| String::from_utf8_lossy(line.as_bytes())).collect();
    (!lines.is_empty()).then(|| lines.join(", "))
}

fn is_media_type(sent: &str, expected: &str) -> bool {
    let (Ok(sent), Ok(expected)) = (MediaType::parse(sent), MediaType::parse(expected)) else {
        return sent == expected;
    };
    let has = |(name, value): (mediatype::Name, mediatype::Value)| {
        let sent = sent.get_param(name);
        sent.is_some_and(|it| it.unquoted_str().eq_ignore_ascii_case(&value.unquoted_str()))
    };
    sent.essence() == expected.essence() && expected.params().all(has)
}

fn caches_alike(sent: &str, expected: &str) -> bool {
    // How long a cache may answer without asking the hub.
    let freshness = |text: &str| {
        // The library reads neither capitals nor a quoted number.
        let value = HeaderValue::try_from(text.to_ascii_lowercase().replace('"', "")).ok()?;
        let control = CacheControl::decode(&mut [value].iter()).ok()?;
        match control.no_cache() || control.no_store() {
            true => Some(std::time::Duration::ZERO),
            false => control.max_age(),
        }
    };
    sent == expected || freshness(sent).is_some_and(|it| Some(it) == freshness(expected))
}

/// A compressing proxy makes a tag weak, or appends its coding: `"tag-gzip"`.
fn is_tag(sent: &str, expected: &str) -> bool {
    let stem = expected.strip_suffix('"').unwrap_or(expected);
    let rest = sent.strip_prefix("W/").unwrap_or(sent).strip_prefix(stem);
    let coding = rest.and_then(|rest| rest.strip_suffix('"'));
    coding.is_some_and(|it| {
        matches!(it.trim_start_matches(['-', ';', ':']), "" | "gzip" | "deflate" | "br" | "zstd")
    })
}

fn lists(sent: &str, expected: &str) -> bool {
    let items = || sent.split(',').map(str::trim);
    let has = |item: &str| items().any(|it| it == "*" || it.eq_ignore_ascii_case(item.trim()));
    expected.split(',').all(has)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::says;

    #[rstest]
    #[case("Content-Type", "text/html; charset=utf-8",
        &["Text/HTML;Charset=\"UTF-8\"", "text/html ; charset=utf-8"],
        &["text/html", "text/plain; charset=utf-8", "text/html; charset=latin1"])]
    #[case("Content-Type", "application/jwk-set+json",
        &["Application/JWK-Set+JSON ; charset=utf-8"], &["application/json", ""])]
    #[case("Cache-Control", "max-age=300",
        &["public, max-age=300", "Max-Age=\"300\",no-transform"],
        &["max-age=3000", "s-maxage=300", "no-store, max-age=300", "public"])]
    #[case("Cache-Control", "no-cache", &["No-Cache, private", "max-age=0"], &["max-age=1", ""])]
    #[case("ETag", "\"ab\"", &["W/\"ab\"", "\"ab-gzip\""], &["ab", "\"abc\"", "\"a\""])]
    #[case("Access-Control-Allow-Methods", "GET, POST", &["post,, PUT,GET", "*"], &["GET"])]
    #[case("Access-Control-Allow-Origin", "*", &["*"], &["https://a.test"])]
    fn a_header_is_read_by_its_meaning(
        #[case] name: &str,
        #[case] expected: &str,
        #[case] alike: &[&str],
        #[case] unlike: &[&str],
    ) {
        alike.iter().for_each(|sent| assert!(says(name, sent, expected), "{sent}"));
        unlike.iter().for_each(|sent| assert!(!says(name, sent, expected), "{sent}"));
    }
}
