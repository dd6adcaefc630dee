//! Changes to a request that is already signed.

use hubcheck_client::Request;
use hubcheck_wire::{b64, header};
use serde::{Deserialize, Serialize};

use super::spelling::Misspelling;

const SIGNATURE_BYTES: usize = 64;

/// One of the four signature headers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Header {
    Aid,
    Ts,
    Seq,
    Sig,
}

/// A change that the signature does not survive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Tampering {
    Missing(Header),
    Empty(Header),
    Repeated(Header),
    LeadingZero(Header),
    PlusSign(Header),
    SignatureMisspelt(Misspelling),
    /// Flips this bit of the signature.
    SignatureBit(u16),
    /// Appends a space, which leaves the meaning of JSON as it was.
    Body,
}

impl Tampering {
    pub fn apply(self, signed: Request) -> Option<Request> {
        let value = |it: Header| signed.header_value(it.name()).map(str::to_owned);
        let with = |it: Header, value: String| signed.clone().header(it.name(), value);
        Some(match self {
            Self::Missing(it) => signed.without_header(it.name()),
            Self::Empty(it) => with(it, String::new()),
            Self::Repeated(it) => signed.clone().another_header(it.name(), value(it)?),
            Self::LeadingZero(it) => with(it, format!("0{}", value(it)?)),
            Self::PlusSign(it) => with(it, format!("+{}", value(it)?)),
            Self::SignatureMisspelt(way) => with(Header::Sig, way.of(&value(Header::Sig)?)),
            Self::SignatureBit(bit) => {
                let mut bytes: [_; SIGNATURE_BYTES] =
                    b64::decode_array(&value(Header::Sig)?).ok()?;
                *bytes.get_mut(usize::from(bit / 8))? ^= 1 << (bit % 8);
                with(Header::Sig, b64::encode(bytes))
            }
            Self::Body => signed.clone().body([&signed.body[..], b" "].concat()),
        })
    }
}

impl Header {
    fn name(self) -> &'static str {
        match self {
            Self::Aid => header::AID,
            Self::Ts => header::TS,
            Self::Seq => header::SEQ,
            Self::Sig => header::SIG,
        }
    }
}
