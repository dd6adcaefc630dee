//! A value that only one story knows, and the search for it in an answer.

use hubcheck_client::Reply;
use hubcheck_wire::{b64, hex};
use memchr::memmem;

use super::prelude::*;

/// A secret in each of its spellings.
#[derive(Clone)]
pub struct Marker {
    name: &'static str,
    spellings: Vec<String>,
}

impl Marker {
    /// The value itself, in hex, and at any place inside something in either base64.
    pub fn new(name: &'static str, value: impl AsRef<[u8]>) -> Self {
        let value = value.as_ref();
        let digits = hex::encode(value);
        let mut spellings = vec![as_text(value), digits.to_uppercase(), digits];
        for offset in 0..3_usize {
            let encoded = b64::encode([&vec![0; offset], value].concat());
            // The characters at both ends hold bits of the neighbouring bytes.
            let own = (offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6;
            let url_safe = encoded.get(own).unwrap_or(&encoded);
            spellings.extend([url_safe.replace('-', "+").replace('_', "/"), url_safe.to_owned()]);
        }
        spellings.dedup();
        Self { name, spellings }
    }

    /// Whether this is the marker of `text`.
    pub fn is(&self, text: &str) -> bool {
        self.spellings.iter().any(|it| it == text)
    }
}

/// No marker is in the reply's body or headers.
pub fn shows_none(rule: &Judge, reply: &Reply, markers: &[Marker]) -> Step {
    // Writing the JSON anew undoes its escapes.
    let mut text = format!("{}\n{}", as_text(reply.body()), reply.json());
    for (name, value) in reply.headers() {
        text += &format!("\n{name}: {}", as_text(value.as_bytes()));
    }
    let is_shown = |spelling: &String| memmem::find(text.as_bytes(), spelling.as_bytes()).is_some();
    let shown = markers.iter().find(|it| it.spellings.iter().any(is_shown));
    let expected = format!("nothing private in the answer to {}", reply.request().summary());
    rule.on(reply).holds(shown.is_none(), expected, shown.map_or("", |it| it.name))
}

/// One character for each byte, so that binary values can be searched too.
fn as_text(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_found_at_any_offset_of_either_base64() {
        let value = [0xfb, 0xff, 0xfe, 0xfb, 0xef, 0xbe, 0x01];
        let marker = Marker::new("a value", value);
        for before in 0..6 {
            let bytes = [&vec![0xff; before][..], &value, &[0xff; 2]].concat();
            for text in [b64::encode(&bytes), b64::encode_standard(&bytes), hex::encode(&bytes)] {
                assert!(marker.spellings.iter().any(|it| text.contains(it)), "{text}");
            }
        }
    }
}
