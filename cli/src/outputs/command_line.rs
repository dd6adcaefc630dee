//! The words of the command line, read without judging them. Clap stops at the first wrong word,
//! and the outputs that come after it have to be found too.

use std::ffi::OsStr;
use std::path::PathBuf;

use clap_lex::RawArgs;

/// The options whose files a command replaces.
const OUTPUT_OPTIONS: [&str; 5] = ["json", "junit", "html", "markdown", "save"];

/// An operand, or an option with its value.
pub struct Argument {
    /// The option's long name.
    pub option: Option<String>,
    pub value: Option<PathBuf>,
    /// Whether the value may name a file or folder, as that of an unknown option may.
    pub may_be_path: bool,
}

impl Argument {
    pub fn is(&self, names: &[&str]) -> bool {
        self.option.as_deref().is_some_and(|option| names.contains(&option))
    }

    pub fn is_output(&self) -> bool {
        self.is(&OUTPUT_OPTIONS)
    }
}

/// The subcommand that was called, with its arguments.
pub fn read(program: &clap::Command) -> (&clap::Command, Vec<Argument>) {
    let words = RawArgs::from_args();
    let (mut cursor, mut command) = (words.cursor(), program);
    words.next_os(&mut cursor);
    while let Some(inner) = words.peek_os(&cursor).and_then(|it| command.find_subcommand(it)) {
        command = inner;
        words.next_os(&mut cursor);
    }
    let operand =
        |word: &OsStr| Argument { option: None, value: Some(word.into()), may_be_path: true };
    let mut arguments = Vec::new();
    while let Some(word) = words.next(&mut cursor) {
        if word.is_escape() {
            arguments.extend(words.remaining(&mut cursor).map(operand));
        } else if let Some((Ok(name), attached)) = word.to_long() {
            let known = command.get_arguments().find(|it| it.get_long() == Some(name));
            let has_next = known.is_some_and(|it| it.get_action().takes_values())
                && words
                    .peek(&cursor)
                    .is_some_and(|it| !(it.is_long() || it.is_short() || it.is_escape()));
            let value = attached.or_else(|| has_next.then(|| words.next_os(&mut cursor))?);
            let kinds = known.and_then(clap::Arg::get_value_names);
            arguments.push(Argument {
                option: Some(name.to_owned()),
                value: value.map(PathBuf::from),
                may_be_path: kinds
                    .is_none_or(|kinds| kinds.iter().any(|it| it == "FILE" || it == "DIR")),
            });
        } else {
            arguments.push(operand(word.to_value_os()));
        }
    }
    (command, arguments)
}

/// The words of an accepted command line that every shard of a run shares.
pub fn settings() -> Vec<String> {
    let mut words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut settings = Vec::new();
    while let Some(word) = words.next() {
        let name = word.strip_prefix("--").and_then(|rest| rest.split('=').next());
        if !name.is_some_and(|name| name == "shard" || OUTPUT_OPTIONS.contains(&name)) {
            settings.push(word);
        } else if !word.contains('=') {
            words.next();
        }
    }
    settings
}
