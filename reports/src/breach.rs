//! Reading a validator's complaint. Saved reports of hubcheck 0.1.0 word it differently.

/// A finding's `actual` of the form `body/rid: …`.
pub struct Breach<'a> {
    place: &'a str,
    complaint: &'a str,
}

impl<'a> Breach<'a> {
    pub fn of(actual: &'a str) -> Option<Self> {
        let (place, complaint) = actual.strip_prefix("body")?.split_once(": ")?;
        is_pointer(place).then_some(Self { place, complaint })
    }

    /// The member in question, which may be absent.
    pub fn pointer(&self) -> String {
        match self.absent_member() {
            Some(member) => format!("{}/{member}", self.place),
            None => self.place.to_owned(),
        }
    }

    /// The first, if several are.
    pub fn absent_member(&self) -> Option<&'a str> {
        let earlier = || self.complaint.strip_suffix(" is a required property");
        let names = self.complaint.strip_prefix("missing properties ").or_else(earlier)?;
        names.split(['\'', '"']).nth(1)
    }

    /// The JSON type that was given, and the one that was due.
    pub fn types(&self) -> Option<(&'a str, &'a str)> {
        if let Some(types) = self.complaint.strip_prefix("want ") {
            let (due, given) = types.split_once(", but got ")?;
            return Some((given.split(' ').next()?, due));
        }
        let (value, due) = self.complaint.rsplit_once(" is not of type")?;
        let given = match value.bytes().next()? {
            b'"' => "string",
            b'[' => "array",
            b'{' => "object",
            b'n' => "null",
            b't' | b'f' => "boolean",
            _ => "number",
        };
        Some((given, due.split('"').nth(1)?))
    }
}

pub fn is_pointer(text: &str) -> bool {
    (text.is_empty() || text.starts_with('/')) && !text.contains(' ')
}
