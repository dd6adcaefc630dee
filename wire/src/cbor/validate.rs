//! The walk that accepts only the deterministic form.

use half::f16;
use minicbor::Decoder;
use minicbor::data::Type;

use crate::error::{Invalid, ensure};

const DEEPEST: usize = 32;
const MOST_ELEMENTS: u64 = 131_072;

impl From<minicbor::decode::Error> for Invalid {
    fn from(error: minicbor::decode::Error) -> Self {
        Self::new(format!("bad CBOR: {error}"))
    }
}

/// Passes over one item inside `depth` containers, and returns its bytes.
pub(super) fn item<'a>(decoder: &mut Decoder<'a>, depth: usize) -> Result<&'a [u8], Invalid> {
    use Type::*;
    let start = decoder.position();
    let shortest = |decoder: &Decoder, argument: u64, content: usize| {
        let head = decoder.position() - start - content;
        ensure(
            head == minicbor::len(argument),
            "a CBOR integer or length is not in its shortest form",
        )
    };
    match decoder.datatype()? {
        U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64 | Int => {
            let value = i128::from(decoder.int()?);
            let argument = u64::try_from(value.max(-1 - value)).unwrap_or(u64::MAX);
            shortest(decoder, argument, 0)?;
        }
        kind @ (Bytes | String) => {
            let length = if kind == Bytes { decoder.bytes()?.len() } else { decoder.str()?.len() };
            shortest(decoder, length as u64, length)?;
        }
        kind @ (Array | Map) => {
            let count = if kind == Map { decoder.map()? } else { decoder.array()? };
            let count = count.unwrap_or_default();
            shortest(decoder, count, 0)?;
            ensure(depth < DEEPEST, "CBOR nested too deeply")?;
            ensure(count <= MOST_ELEMENTS, "a CBOR array or map has too many elements")?;
            elements(decoder, count, kind == Map, depth + 1)?;
        }
        Bool | Null => decoder.skip()?,
        kind @ (F16 | F32 | F64) => {
            let value = decoder.f64()?;
            let fits_shorter = match kind {
                F64 => f64::from(value as f32) == value,
                F32 => f16::from_f64(value).to_f64() == value,
                _ => false,
            };
            ensure(value.is_finite() && !fits_shorter, "a CBOR float is not finite and shortest")?;
        }
        kind => {
            return Err(Invalid::new(format!("CBOR of the type `{kind}` is not allowed")));
        }
    }
    Ok(&decoder.input()[start..decoder.position()])
}

fn elements(decoder: &mut Decoder, count: u64, keyed: bool, depth: usize) -> Result<(), Invalid> {
    let mut previous_key: &[u8] = &[];
    for _ in 0..count {
        if keyed {
            let key = item(decoder, depth)?;
            ensure(key > previous_key, "CBOR map keys are repeated or out of order")?;
            previous_key = key;
        }
        item(decoder, depth)?;
    }
    Ok(())
}
