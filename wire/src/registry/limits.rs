//! The values that a hub gives its limits.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Bucket, Limit};

/// A value for every [`Limit`].
///
/// It is stored as a map from name to number, in which a missing name takes its default.
#[derive(Clone, PartialEq, Eq)]
pub struct Limits([u64; Limit::ALL.len()]);

impl Limits {
    /// The value of `limit`.
    pub const fn get(&self, limit: Limit) -> u64 {
        self.0[limit as usize]
    }

    /// Changes the value of `limit`.
    pub const fn set(&mut self, limit: Limit, value: u64) {
        self.0[limit as usize] = value;
    }

    /// Every limit with its value, in the registry's order.
    pub fn iter(&self) -> impl Iterator<Item = (Limit, u64)> {
        Limit::ALL.iter().copied().zip(self.0)
    }
}

impl Limit {
    /// The limit with exactly this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|known| known.name() == name)
    }
}

impl Bucket {
    /// The two limits that shape it: its size and its rate.
    pub fn limits(self) -> [Limit; 2] {
        [self.burst(), self.per_minute()]
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self(std::array::from_fn(|at| Limit::ALL[at].default_value()))
    }
}

impl fmt::Debug for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl Serialize for Limits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Limits {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut limits = Self::default();
        for (limit, value) in BTreeMap::deserialize(deserializer)? {
            limits.set(limit, value);
        }
        Ok(limits)
    }
}

impl Serialize for Limit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::from_name(&name).ok_or_else(|| {
            let known: Vec<_> = Self::ALL.iter().map(|limit| limit.name()).collect();
            let known = known.join(", ");
            de::Error::custom(format!("unknown limit {name:?}, expected one of {known}"))
        })
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Display for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_names_take_their_defaults() {
        let limits: Limits = serde_json::from_str(r#"{"pow_bits": 4}"#).unwrap();
        assert_eq!(limits.get(Limit::PowBits), 4);
        assert_eq!(limits.get(Limit::MailboxEnvelopes), 5000);
        let stored = serde_json::to_string(&limits).unwrap();
        assert_eq!(serde_json::from_str::<Limits>(&stored).unwrap(), limits);
    }

    #[test]
    fn a_misspelt_name_is_refused() {
        let error = serde_json::from_str::<Limits>(r#"{"pow_bit": 4}"#).unwrap_err();
        assert!(error.to_string().starts_with(r#"unknown limit "pow_bit""#));
    }
}
