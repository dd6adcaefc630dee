//! Numbers in headers, queries and strings.

/// Reads ASCII digits with no sign and no leading zero.
pub fn parse(text: &str) -> Option<u64> {
    let canonical = text == "0" || text.starts_with(|first| matches!(first, '1'..='9'));
    text.parse().ok().filter(|_| canonical)
}
