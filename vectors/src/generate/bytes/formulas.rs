//! Which labels are still built as the code here builds them.
//!
//! A registry states a formula in prose, so all that can be known is whether the prose changed.
//! Whoever rewords or reimplements one enters the fingerprint that `vectors generate` prints.

use hubcheck_wire::hash::sha256;
use hubcheck_wire::hex;
use hubcheck_wire::registry::Tag;

/// Each label's id, and the fingerprints of its formula in our words and in the authors'.
const IMPLEMENTED: [(&str, &str, &str); 23] = [
    ("L4", "bf78cf55", "1baf9b1b"),
    ("L5", "f0e89e15", "c5f517a5"),
    ("L6", "86135763", "5417b91c"),
    ("L7", "f608b783", "be112357"),
    ("L8", "b42b64a2", "fd558835"),
    ("L9", "beb6b12d", "a4d0d2bc"),
    ("L10", "fa5f6617", "da25f954"),
    ("L15", "5089c4b9", "66aa06b3"),
    ("L16", "c0cd50fe", "8a3e348b"),
    ("L17", "51eb3e25", "4411e358"),
    ("L18", "a897f635", "87b47089"),
    ("L22", "6a91afa9", "f19f52ab"),
    ("L23", "16f0b2a6", "575384c9"),
    ("L24", "32e1a3af", "86d24693"),
    ("L25", "d046d996", "2812c2c8"),
    ("L26", "6945285f", "41ebff89"),
    ("L27", "fc6acac7", "7a3dc007"),
    ("L28", "2d1ee614", "2622663c"),
    ("L29", "f20f06a8", "6d6d6c5f"),
    ("L30", "99f234eb", "430764f1"),
    ("L31", "d3b3f823", "a99ca676"),
    ("L32", "1bebff59", "b1a6185e"),
    ("L33", "343e1576", "de72b943"),
];

/// Whether the label's formula reads as the one that is implemented.
pub(crate) fn is_implemented(tag: &Tag) -> bool {
    let found = fingerprint(tag);
    let is_known = |&(id, ours, theirs)| id == tag.id && (found == ours || found == theirs);
    tag.values.len() == 1 && IMPLEMENTED.iter().any(is_known)
}

/// Why a label that once had vectors has none, if that is because of its formula.
pub(super) fn objection(tag: &Tag) -> Option<String> {
    let was_implemented = IMPLEMENTED.iter().any(|(id, ..)| *id == tag.id);
    (was_implemented && !is_implemented(tag)).then(|| match tag.values.len() {
        1 => format!(
            "Its formula (fingerprint {}) is not the one that hubcheck implements.",
            fingerprint(tag)
        ),
        _ => "Its formula takes one text, and it has several.".to_owned(),
    })
}

/// The authors quote a label in its formula. That quotation is left out, whatever it says.
fn fingerprint(tag: &Tag) -> String {
    let is_label = |part: &str| part.starts_with("anet") || tag.values.iter().any(|it| it == part);
    let parts = tag.build.split('"').map(|part| if is_label(part) { "" } else { part });
    hex::encode(&sha256(&[parts.collect::<Vec<_>>().join("\"").as_bytes()])[..4])
}
