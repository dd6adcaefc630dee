//! Reading the text of a registry, so that nothing in it is passed over in silence.

use hubcheck_wire::registry::{Registry, RegistryError};
use serde_json::Value;

use crate::generate::mistakes::{Mistake, unknown};
use crate::overlay::{Overlaid, is_in_the_authors_form, overlay};
use crate::place::Place;

/// Where the authors' file has attributes that hubcheck does not read, their names, and why not.
const UNREAD: [(&str, &str, &str); 9] = [
    ("", "about versions exempt signers scan strings", "they describe ANet's own source code"),
    ("", "p2p control metadata taskdoc_contexts events layouts", "only clients use them"),
    ("", "storage", "no hub shows its tables"),
    ("", "a2a_uris ael_records nul_guard", "hubcheck has them as rules, not as data"),
    ("reasons", "seal note c1 user hub_operator shared", "no hub answers with those codes"),
    ("objects", "group class carried tag shapes", REMARKS),
    ("keys", "v02 note cond aliases was", REMARKS),
    ("tags", "class kind since key golden local", REMARKS),
    (ANYWHERE, "owner", REMARKS),
];
const ANYWHERE: &str = "anything";
const REMARKS: &str = "they are remarks";

/// Why a text gives no registry.
#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    /// It does not have a registry's shape.
    #[error(transparent)]
    Unreadable(#[from] RegistryError),
    /// It has an attribute that the format lacks.
    #[error(transparent)]
    Mistaken(#[from] Mistake),
}

/// The registry that a file states, completed if it is in the authors' form.
pub fn read_registry(text: &str) -> Result<Overlaid, SourceError> {
    let registry = Registry::parse(text)?;
    let written = serde_json::from_str(text).map_err(RegistryError::Malformed)?;
    let model = serde_json::to_value(&registry).map_err(RegistryError::Malformed)?;
    let unread = if is_in_the_authors_form(&registry) { &UNREAD[..] } else { &[] };
    find_unknown(&Place::default(), &written, &model, unread)?;
    let mut overlaid = overlay(registry);
    overlaid.unread.extend(unread.iter().map(|(around, names, why)| {
        let around = if around.is_empty() { "the file" } else { around };
        format!("{} of {around}: {why}", names.replace(' ', ", "))
    }));
    Ok(overlaid)
}

/// `model` is what was read of `written`. It has every attribute of the format, set or not.
fn find_unknown(
    place: &Place,
    written: &Value,
    model: &Value,
    unread: &[(&str, &str, &str)],
) -> Result<(), Mistake> {
    let (Some(written), Some(model)) = (written.as_object(), model.as_object()) else {
        return Ok(());
    };
    let mut known: Vec<_> = model.keys().map(String::as_str).collect();
    known.extend(["limits", "constants"].contains(&place.last()).then_some("default"));
    let here = unread.iter().filter(|(around, ..)| [place.last(), ANYWHERE].contains(around));
    known.extend(here.flat_map(|(_, names, _)| names.split(' ')));
    for (name, value) in written {
        match (value, model.get(name)) {
            (Value::Array(entries), Some(Value::Array(read))) => {
                for (position, (entry, read)) in entries.iter().zip(read).enumerate() {
                    find_unknown(&place.entry(name, position, entry), entry, read, unread)?;
                }
            }
            (_, Some(read)) => find_unknown(&place.inside(name), value, read, unread)?,
            _ if known.contains(&name.as_str()) => {}
            _ => return Err(unknown(place, name, "an attribute here", known)),
        }
    }
    Ok(())
}
