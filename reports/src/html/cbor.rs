//! CBOR in diagnostic notation (RFC 8949, section 8), one entry to a line.

use minicbor::data::Type;
use minicbor::decode::{Decoder, Error};

use super::text;

/// Deeper items stay on one line, which bounds the stack and the indentation.
const DEEPEST_LAYOUT: usize = 10;
const INDENT: &str = "  ";

/// Whether `bytes` begin like an array or a map, as every object of the wire does.
pub fn opens_container(bytes: &[u8]) -> bool {
    matches!(
        Decoder::new(bytes).datatype(),
        Ok(Type::Array | Type::Map | Type::ArrayIndef | Type::MapIndef)
    )
}

/// Whether `bytes` are exactly one array or map.
pub fn is_container(bytes: &[u8]) -> bool {
    let whole = || next_item(&mut Decoder::new(bytes)).is_ok_and(|item| item == bytes);
    opens_container(bytes) && whole()
}

/// The notation, safe to show. Of malformed bytes it gives what can be read, then the fault.
pub fn notation(bytes: &[u8]) -> String {
    let mut page = String::new();
    if is_container(bytes) && lay_out(bytes, 0, &mut page).is_ok() { page } else { one_line(bytes) }
}

fn lay_out(item: &[u8], depth: usize, page: &mut String) -> Result<(), Error> {
    let mut decoder = Decoder::new(item);
    let has_room = depth < DEEPEST_LAYOUT;
    let (open, close, entries, keyed) = match decoder.datatype()? {
        Type::Array if has_room => ('[', ']', decoder.array()?, false),
        Type::Map if has_room => ('{', '}', decoder.map()?, true),
        Type::Bytes => return lay_out_bytes(decoder.bytes()?, depth, page),
        _ => {
            *page += &one_line(item);
            return Ok(());
        }
    };
    page.push(open);
    for left in (0..entries.unwrap_or_default()).rev() {
        new_line(depth + 1, page);
        if keyed {
            *page += &(one_line(next_item(&mut decoder)?) + ": ");
        }
        lay_out(next_item(&mut decoder)?, depth + 1, page)?;
        match left {
            0 => new_line(depth, page),
            _ => page.push(','),
        }
    }
    page.push(close);
    Ok(())
}

/// A signed object holds its payload as a byte string, which `<<` and `>>` show decoded.
fn lay_out_bytes(bytes: &[u8], depth: usize, page: &mut String) -> Result<(), Error> {
    if depth < DEEPEST_LAYOUT && is_container(bytes) {
        *page += "<<";
        lay_out(bytes, depth, page)?;
        *page += ">>";
    } else {
        *page += &format!("h'{}'", data_encoding::HEXLOWER.encode(bytes));
    }
    Ok(())
}

fn next_item<'a>(decoder: &mut Decoder<'a>) -> Result<&'a [u8], Error> {
    let start = decoder.position();
    decoder.skip()?;
    let item = decoder.input().get(start..decoder.position());
    item.ok_or_else(Error::end_of_input)
}

fn new_line(depth: usize, page: &mut String) {
    page.push('\n');
    *page += &INDENT.repeat(depth);
}

fn one_line(item: &[u8]) -> String {
    text(&minicbor::display(item).to_string())
}
