//! Wrong spellings of base64url (JSON-19).

use serde::{Deserialize, Serialize};

const ALPHABET: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const GROUP: usize = 4;

/// A way to misspell base64url. Where the text allows, a lenient decoder reads the same bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Misspelling {
    Padded,
    StandardAlphabet,
    /// A length of 1 mod 4.
    DanglingCharacter,
    UnusedBit,
}

impl Misspelling {
    pub fn of(self, text: &str) -> String {
        let spare = text.len() % GROUP;
        match self {
            Self::Padded => format!("{text}{}", "=".repeat(GROUP - spare)),
            Self::StandardAlphabet if text.contains(['-', '_']) => {
                text.replace('-', "+").replace('_', "/")
            }
            Self::StandardAlphabet => format!("+{}", text.get(1..).unwrap_or("A")),
            Self::DanglingCharacter => format!("{text}{}", "A".repeat((GROUP + 1 - spare) % GROUP)),
            Self::UnusedBit if spare == 0 => format!("{text}AB"),
            Self::UnusedBit => {
                let mut characters = text.chars();
                let last = characters.next_back().and_then(|last| ALPHABET.find(last));
                let raised = ALPHABET.chars().nth(last.unwrap_or_default() | 1);
                characters.chain(raised).collect()
            }
        }
    }
}
