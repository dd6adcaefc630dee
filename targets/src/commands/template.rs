//! Argument lists with `{placeholders}`.

use std::collections::BTreeMap;

use serde::Deserialize;

/// The text of each placeholder.
pub(super) type Values = BTreeMap<String, String>;

/// Arguments in which `{name}` stands for a value. Other braces, and `${name}`, are plain text.
#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "a command is a list of strings, such as [\"my-hub\", \"admit\", \"{aid}\"]"
)]
pub enum Template {
    /// The only form; being a variant gives a string in its place a helpful error.
    Arguments(Vec<Argument>),
}

/// One element of a [`Template`].
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Argument {
    /// Always passed.
    Word(String),
    /// Left out if a placeholder in it is 0, for options that refuse that value.
    UnlessZero(Vec<String>),
}

impl Template {
    /// Whether there is nothing to run.
    pub fn is_empty(&self) -> bool {
        self.words().next().is_none_or(|word| word.is_empty())
    }

    /// The names between braces, in order.
    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.words().flat_map(|word| names(word))
    }

    /// The arguments. A value stays within its argument, and is not searched for placeholders.
    pub(super) fn fill(&self, values: &Values) -> Vec<String> {
        let is_zero = |name| values.get(name).is_some_and(|value| value == "0");
        let Self::Arguments(arguments) = self;
        let passed = arguments.iter().filter(|argument| match argument {
            Argument::Word(_) => true,
            Argument::UnlessZero(words) => !words.iter().flat_map(|it| names(it)).any(is_zero),
        });
        let words = passed.flat_map(Argument::words);
        words.map(|word| fill(word, values)).collect()
    }

    fn words(&self) -> impl Iterator<Item = &String> {
        let Self::Arguments(arguments) = self;
        arguments.iter().flat_map(Argument::words)
    }
}

impl Argument {
    fn words(&self) -> &[String] {
        match self {
            Self::Word(word) => std::slice::from_ref(word),
            Self::UnlessZero(words) => words,
        }
    }
}

fn fill(word: &str, values: &Values) -> String {
    let mut filled = String::new();
    let mut rest = word;
    while let Some((before, name, after)) = next_placeholder(rest) {
        filled.extend([before, values.get(name).map_or("", String::as_str)]);
        rest = after;
    }
    filled + rest
}

fn names(word: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(next_placeholder(word), |it| next_placeholder(it.2)).map(|it| it.1)
}

/// The text before the first placeholder, its name, and the text after it.
fn next_placeholder(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices('{').find_map(|(at, _)| {
        let (before, rest) = (&text[..at], &text[at + 1..]);
        let length = rest.find(|it: char| !it.is_ascii_alphabetic() && it != '_')?;
        let (name, after) = rest.split_at(length);
        let after = after.strip_prefix('}')?;
        (!name.is_empty() && !before.ends_with('$')).then_some((before, name, after))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn filled(template: serde_json::Value, grant: &str) -> Vec<String> {
        let values = [("aid", "a b; {grant}"), ("grant", grant)];
        let values = values.map(|(name, value)| (name.to_owned(), value.to_owned()));
        Template::deserialize(template).unwrap().fill(&values.into())
    }

    #[test]
    fn a_value_stays_one_argument_and_other_braces_stay_text() {
        assert_eq!(
            filled(json!(["{aid}", r#"{"n":{grant}}"#, "${HOME}{}"]), "5"),
            ["a b; {grant}", r#"{"n":5}"#, "${HOME}{}"]
        );
    }

    #[test]
    fn an_inner_list_is_left_out_for_zero() {
        let template = json!(["admit", ["--grant", "{grant}"]]);
        assert_eq!(filled(template.clone(), "0"), ["admit"]);
        assert_eq!(filled(template, "7"), ["admit", "--grant", "7"]);
    }
}
