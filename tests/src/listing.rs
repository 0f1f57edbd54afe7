//! Reads what PBS prints: full listings and accounting lines.

use std::collections::BTreeMap;
use std::ops::Index;

/// Attributes by the names that PBS prints, such as `Resource_List.select`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes(pub BTreeMap<String, String>);

impl Attributes {
    /// The `name = value` lines of a listing such as `qstat -f`, unfolded.
    pub fn parse(listing: &str) -> Self {
        Self::of(listing.replace("\n\t", "").lines().filter_map(|line| line.trim_start().split_once(" = ")))
    }

    fn of<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        Self(pairs.map(|(name, value)| (name.into(), value.into())).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }
}

impl Index<&str> for Attributes {
    type Output = str;

    #[track_caller]
    fn index(&self, name: &str) -> &str {
        let Some(value) = self.get(name) else { panic!("no {name} in {:#?}", self.0) };
        value
    }
}

/// One line of the accounting log. Indexing it gives a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// `Q`, `S`, `E` and so on.
    pub kind: char,
    pub id: String,
    /// All that follows the id.
    pub text: String,
    pub fields: Attributes,
}

impl Record {
    pub(crate) fn parse(line: &str) -> Self {
        let [_, kind, id, text] = line.split(';').collect::<Vec<_>>()[..] else { panic!("not four fields: {line:?}") };
        let fields = Attributes::of(text.split(' ').filter_map(|word| word.split_once('=')));
        Self { kind: kind.parse().expect("a record's type is one letter"), id: id.into(), text: text.into(), fields }
    }
}

impl Index<&str> for Record {
    type Output = str;

    #[track_caller]
    fn index(&self, name: &str) -> &str {
        &self.fields[name]
    }
}
