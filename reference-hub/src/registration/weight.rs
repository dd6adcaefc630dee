//! About how much memory the parts of an agent's record take, erring on the high side.

use hubcheck_wire::card::Card;
use hubcheck_wire::kel::Kel;

use super::{Profile, Published};

/// What a short string costs beside its text.
const STRING_BYTES: usize = 64;
/// A signed object is held as it was sent and decoded, and the card stream may hold a twin.
const COPIES: usize = 4;

/// A history, with the key set and the card that go with it.
pub(crate) fn of_signed(kel: &Kel, keys: Option<&Published>, card: Option<&Card>) -> usize {
    let skills = card.iter().flat_map(|card| &card.skills);
    let tags: usize = skills.map(|skill| skill.tags.len()).sum();
    let sent = kel.bytes().len()
        + keys.map_or(0, |keys| keys.text.len())
        + card.map_or(0, |card| card.json.get().len());
    COPIES * (sent + tags * STRING_BYTES)
}

pub(super) fn of_profile(profile: &Profile) -> usize {
    let texts = [&profile.name, &profile.summary, &profile.readme].into_iter();
    texts.chain(profile.caps.iter().flatten()).map(|text| text.len() + STRING_BYTES).sum()
}
