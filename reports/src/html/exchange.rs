//! A request beside its response, with the CBOR in them decoded.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use maud::{Markup, html};

use super::{cbor, marked, text};
use crate::{Body, Encoding, Exchange, Message, Spot};

const LONGEST_NAME: usize = 64;

pub fn render(exchange: &Exchange, spot: Option<&Spot>) -> Markup {
    // Decoded objects would bury a fault that is marked already.
    let unfolded = spot.is_none_or(|it| matches!(it, Spot::Status));
    html! {
        @if let Some(excerpt) = spot.and_then(Spot::member) {
            h3 { "In the response: " code { (text(&excerpt.remark())) } }
            pre tabindex="0" { (marked(&excerpt.text)) }
        }
        div.pair {
            div { h3 { "Request" } (message(&exchange.request, None, unfolded)) }
            div {
                h3 { "Response" }
                @match &exchange.response {
                    Some(response) => (message(response, spot, unfolded)),
                    None => p.quiet { "None: the connection failed or timed out." },
                }
            }
        }
    }
}

fn message(message: &Message, spot: Option<&Spot>, unfolded: bool) -> Markup {
    let in_question = spot.and_then(Spot::header);
    let body = &message.body;
    let headers = message.headers.iter();
    let headers = headers.filter_map(|(name, value)| Some((&**name, embedded_cbor(value)?)));
    html! {
        pre tabindex="0" {
            @match spot {
                Some(Spot::Status) => mark { (text(&message.start_line)) },
                _ => b { (text(&message.start_line)) },
            }
            "\n"
            @for (name, value) in &message.headers {
                @if in_question.is_some_and(|it| it.eq_ignore_ascii_case(name)) {
                    mark { (text(name)) ": " (text(value)) } "\n"
                } @else {
                    span.quiet { (text(name)) ": " (text(value)) "\n" }
                }
            }
            @if let Some(absent) = in_question.filter(|it| message.header(it).is_none()) {
                mark { "(no header " (text(absent)) ")" } "\n"
            }
            @if body.length > 0 {
                @for line in body.content.split_terminator('\n') { "\n" (text(line)) }
            }
        }
        @if let Some(note) = body.note() { p.quiet { "Body: " (note) } }
        @for (name, notation) in headers.chain(decoded_parts(body)) {
            details.decoded open[unfolded] {
                summary { code { (text(name)) } " as CBOR" }
                pre tabindex="0" { (notation) }
            }
        }
    }
}

/// A binary body, or else each base64url string of a JSON one, that reads as CBOR.
fn decoded_parts(body: &Body) -> Vec<(&str, String)> {
    if body.encoding == Encoding::Base64url {
        let bytes = URL_SAFE_NO_PAD.decode(&body.content).unwrap_or_default();
        let notation = cbor::opens_container(&bytes).then(|| cbor::notation(&bytes));
        return notation.map(|it| ("body", it)).into_iter().collect();
    }
    // No JSON parser reads a body that is cut or malformed on purpose, and those matter most.
    let mut pieces = body.content.split('"').peekable();
    let (mut member, mut parts) = ("body", Vec::new());
    while let Some(piece) = pieces.next() {
        let is_name = (pieces.peek()).is_some_and(|next| next.trim_start().starts_with(':'));
        if is_name {
            // The name is repeated for each string of an array, so it must not be long.
            member = &piece[..piece.floor_char_boundary(LONGEST_NAME)];
        } else {
            parts.extend(embedded_cbor(piece).map(|notation| (member, notation)));
        }
    }
    parts
}

fn embedded_cbor(base64url: &str) -> Option<String> {
    let bytes = URL_SAFE_NO_PAD.decode(base64url).ok()?;
    cbor::is_container(&bytes).then(|| cbor::notation(&bytes))
}
