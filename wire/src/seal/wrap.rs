//! The first layer's plaintext, which pads the message to hide its exact length.

use super::Layer;
use crate::cbor::{self, Map};
use crate::envelope::has_only;
use crate::error::{Invalid, ensure};

const PAD_KEY: u64 = 21;
/// By how many bytes the head of a byte string can outgrow that of an empty one.
const HEAD_GROWTHS: [u64; 5] = [0, 1, 2, 4, 8];

/// The inner map, or its ciphertext, with what is needed to open it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wrap<'a> {
    /// The second layer, if there is one.
    pub second: Option<Layer>,
    /// The encoded inner map; under a second layer, its ciphertext.
    pub body: &'a [u8],
}

/// The Padmé length for `length` bytes (SEAL-06).
pub fn padme(length: u64) -> u64 {
    if length < 2 {
        return length;
    }
    let exponent = length.ilog2();
    let step = 1 << (exponent - (exponent.ilog2() + 1));
    length.checked_next_multiple_of(step).unwrap_or(u64::MAX)
}

impl<'a> Wrap<'a> {
    /// The CBOR map, padded so that its encoding has a Padmé length (SEAL-07).
    pub fn to_map(&self) -> Map {
        let bare = Map::new()
            .with_optional(1, self.second.map(|layer| layer.kid))
            .with_optional(2, self.second.map(|layer| layer.enc))
            .with(3, self.body)
            .with(PAD_KEY, Vec::new());
        let pad = pad_length(bare.encode().len() as u64);
        bare.with(PAD_KEY, vec![0; pad as usize])
    }

    /// Takes a pad of any length, if it is all zeros (SEAL-12).
    pub fn decode(bytes: &'a [u8]) -> Result<Self, Invalid> {
        let fields = cbor::parse(bytes)?.open_fields()?;
        ensure(has_only(&fields, &[1, 2, 3, PAD_KEY]), "an unknown key below 64")?;
        let pad: &[u8] = fields.required(PAD_KEY)?;
        ensure(pad.iter().all(|&byte| byte == 0), "the pad is not all zeros")?;
        let second = match (fields.optional(1)?, fields.optional(2)?) {
            (Some(kid), Some(enc)) => Some(Layer { kid, enc }),
            (None, None) => None,
            _ => return Err(Invalid::new("half of a second layer")),
        };
        Ok(Self { second, body: fields.required(3)? })
    }
}

/// The pad's own head grows with it, so a few gaps cannot be filled and the next length is taken.
fn pad_length(bare: u64) -> u64 {
    let mut target = padme(bare);
    loop {
        let fitting = HEAD_GROWTHS.into_iter().find_map(|growth| {
            let pad = (target - bare).checked_sub(growth)?;
            (minicbor::len(pad) as u64 == 1 + growth).then_some(pad)
        });
        match fitting {
            Some(pad) => return pad,
            None => target = padme(target + 1),
        }
    }
}
