//! Command lines as `getopt` reads them: options may be bundled, repeated and given after operands.

use std::ffi::OsString;

use lexopt::Arg;

use crate::session::{Outcome, Stop};

#[derive(Debug, Default)]
pub struct Arguments {
    /// Each option's name without dashes, and its value or nothing.
    pub options: Vec<(&'static str, String)>,
    pub operands: Vec<String>,
    /// How many operands came before `--`, if it was given.
    pub dashes: Option<usize>,
    /// The command line as it was typed.
    pub words: Vec<String>,
}

impl Arguments {
    /// `known` lists the options with blanks between them. `l:` takes a value, and `F?` takes one if it is attached.
    /// A `+` among them makes the first operand end the options.
    pub fn parse(words: Vec<String>, known: &'static str) -> Outcome<Self> {
        let mut parser = lexopt::Parser::from_args(&words);
        parser.set_short_equals(false);
        let mut arguments = Self { words, ..Self::default() };
        let text = |word: OsString| word.to_string_lossy().into_owned();
        loop {
            if let Some(mut rest) = parser.try_raw_args() {
                let dashes = rest.next_if(|word| word == "--").is_some();
                if dashes || (known.starts_with('+') && !arguments.operands.is_empty()) {
                    arguments.dashes = dashes.then_some(arguments.operands.len());
                    arguments.operands.extend(rest.map(text));
                    return Ok(arguments);
                }
            }
            let (name, long) = match parser.next().map_err(|error| Stop::usage(error.to_string()))? {
                None => return Ok(arguments),
                Some(Arg::Value(operand)) => {
                    arguments.operands.push(text(operand));
                    if known.starts_with('+') {
                        arguments.operands.extend(parser.try_raw_args().into_iter().flatten().map(text));
                    }
                    continue;
                }
                Some(Arg::Short(letter)) => (letter.to_string(), false),
                Some(Arg::Long(word)) => (word.to_owned(), true),
            };
            let mut entries = known.trim_start_matches('+').split(' ').chain(["help", "version"]);
            let entry = entries.find(|entry| entry.trim_end_matches([':', '?']) == name && long == (name.len() > 1));
            let entry = entry.ok_or_else(|| match long {
                true => Stop::Usage(format!("unrecognized option '--{name}'"), None),
                false => Stop::Usage(format!("invalid option -- '{name}'"), None),
            })?;
            let missing = |_| Stop::Usage(format!("option requires an argument -- '{name}'"), None);
            let value = match entry.as_bytes().last() {
                Some(b':') => text(parser.value().map_err(missing)?),
                Some(b'?') => parser.optional_value().map(text).unwrap_or_default(),
                _ => String::new(),
            };
            arguments.options.push((&entry[..name.len()], value));
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    /// The last value given.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.options.iter().rfind(|(known, _)| *known == name).map(|(_, value)| value.as_str())
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Outcome<Option<T>> {
        let read =
            |text: &str| text.trim().parse().map_err(|_| Stop::illegal(name, format!("\"{text}\" is not a count")));
        self.value(name).map(read).transpose()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.options.iter().map(|(name, value)| (*name, value.as_str()))
    }

    /// The operands, of which there must be one at least.
    pub fn required(&self, what: &str) -> Outcome<&[String]> {
        if self.operands.is_empty() { Err(Stop::usage(format!("name {what}"))) } else { Ok(&self.operands) }
    }

    /// Whether `-W force` was given. No other `-W` is known.
    pub fn forced(&self) -> Outcome<bool> {
        match self.iter().find(|(name, value)| *name == "W" && *value != "force") {
            Some((_, other)) => Err(Stop::illegal("W", format!("\"{other}\" is not force"))),
            None => Ok(self.has("W")),
        }
    }
}
