//! The type of an attribute or resource: how its text is read and shown, and what a hook may assign to it.

use std::fmt;

use crate::{Duration, Kind, Size, Syntax, Text, ToText, Value};

/// Words and the numbers that hooks see for them.
pub type Words = &'static [(&'static str, i64)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Bool,
    Long,
    /// A `Long` between two bounds, both included.
    Range(i64, i64),
    Float,
    Size,
    Duration,
    /// A `Long` of seconds since 1970, which commands show as a date.
    Time,
    Text(Syntax),
    /// A `List` that is typed, shown and given to hooks with commas between its items.
    List(Syntax),
    /// A `List` that hooks see as a list.
    Sequence,
    /// A `Long` that is typed and shown as a word.
    Choice(Words),
    /// A `Long` whose bits are typed and shown as words.
    Flags(Words),
    /// A `Text` that names another object, which is what hooks get.
    Ref(Kind),
    /// `Resources`, each of its own type.
    Resources,
    /// `Resources`, each a list of limits.
    ResourceLimits,
    Vars,
}

/// Why a value does not suit a type.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Mismatch {
    #[error("{0}")]
    Type(String),
    #[error("{0}")]
    Value(String),
}

impl Type {
    /// Whether the value is a set of entries that are read and set one by one.
    pub fn is_map(self) -> bool {
        matches!(self, Self::Resources | Self::ResourceLimits | Self::Vars)
    }

    /// Reads a value as a user types it.
    pub fn parse(self, text: &str) -> Result<Value, String> {
        let word = text.trim();
        let whole = || word.parse::<i64>().map_err(|_| format!("\"{word}\" is not a whole number"));
        Ok(match self {
            Self::Bool => parse_bool(word).ok_or_else(|| format!("\"{word}\" is neither true nor false"))?.into(),
            Self::Long | Self::Time | Self::Range(..) => self.within_bounds(whole()?)?,
            Self::Float => {
                let number = word.parse().ok().filter(|number: &f64| number.is_finite());
                number.ok_or_else(|| format!("\"{word}\" is not a number"))?.into()
            }
            Self::Size => word.parse::<Size>()?.into(),
            Self::Duration => word.parse::<Duration>()?.into(),
            Self::Text(syntax) => syntax.read(text)?.into(),
            Self::Ref(_) => Syntax::Word.read(word)?.into(),
            Self::List(syntax) => read_items(syntax, split_list(text))?,
            Self::Sequence => Value::list(split_list(text)),
            Self::Choice(words) => find_word(words, word)?.into(),
            Self::Flags(words) => {
                split_list(word).try_fold(0, |bits, word| find_word(words, word).map(|bit| bits | bit))?.into()
            }
            Self::Resources | Self::ResourceLimits => return Err("name one resource, after a dot".into()),
            Self::Vars => return Err("variables are set one by one".into()),
        })
    }

    /// Turns what a hook assigned into a value of this type.
    pub fn coerce(self, value: Value) -> Result<Value, Mismatch> {
        match (self, value) {
            (Self::Bool, Value::Bool(flag)) => Ok(flag.into()),
            (Self::Bool, Value::Long(number)) => Ok((number != 0).into()),
            (Self::Long, Value::Bool(flag)) => Ok(i64::from(flag).into()),
            (Self::Long | Self::Time | Self::Range(..) | Self::Choice(_) | Self::Flags(_), Value::Long(number)) => {
                self.within_bounds(number).map_err(Mismatch::Value)
            }
            (Self::Long | Self::Time | Self::Range(..), Value::Float(number)) if number.is_finite() => {
                self.coerce(Value::Long(number as i64))
            }
            (Self::Long | Self::Time, Value::Duration(duration)) => self.coerce(duration.seconds().into()),
            (Self::Float, Value::Long(number)) => Ok((number as f64).into()),
            (Self::Float, Value::Float(number)) if number.is_finite() => Ok(number.into()),
            (Self::Size, value @ (Value::Size(_) | Value::Long(_))) => {
                self.parse(&value.to_text()).map_err(Mismatch::Type)
            }
            (Self::Duration, value @ (Value::Duration(_) | Value::Long(_) | Value::Float(_) | Value::Text(_))) => {
                self.parse(&value.to_text()).map_err(Mismatch::Value)
            }
            (Self::Bool | Self::Long | Self::Time | Self::Range(..) | Self::Float | Self::Size, Value::Text(text)) => {
                self.parse(&text).map_err(Mismatch::Type)
            }
            (Self::List(syntax), Value::List(items)) => {
                read_items(syntax, items.iter().flat_map(|item| split_list(item))).map_err(Mismatch::Value)
            }
            (Self::Sequence, Value::List(items)) if items.iter().all(|item| !item.contains('\0')) => {
                Ok(Value::List(items))
            }
            (Self::Text(_) | Self::List(_) | Self::Ref(_) | Self::Choice(_) | Self::Flags(_), Value::Text(text)) => {
                self.parse(&text).map_err(Mismatch::Value)
            }
            (Self::Vars, Value::Vars(vars)) => Ok(vars.into()),
            (_, value) => Err(Mismatch::Type(format!("{value} is not {}", self.description()))),
        }
    }

    /// The value as commands print it. A time stays a number: its zone is the reader's.
    pub fn show(self, value: &Value) -> impl fmt::Display {
        fmt::from_fn(move |out| match (self, value) {
            (Self::Choice(words) | Self::Flags(words), Value::Long(number)) => {
                let several = matches!(self, Self::Flags(_));
                let holds = |bits: i64| bits == *number || (several && bits & number != 0);
                write!(out, "{}", Value::list(words.iter().filter(|(_, bits)| holds(*bits)).map(|(word, _)| *word)))
            }
            _ => write!(out, "{value}"),
        })
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Bool => "a boolean",
            Self::Long | Self::Range(..) => "a whole number",
            Self::Float => "a number",
            Self::Size => "a size",
            Self::Duration => "a duration",
            Self::Time => "a time in seconds",
            Self::Text(_) => "text",
            Self::List(_) => "text with commas",
            Self::Sequence => "a list of texts",
            Self::Choice(_) | Self::Flags(_) => "a constant",
            Self::Ref(_) => "an object or its name",
            Self::Resources | Self::ResourceLimits => "a set of resources",
            Self::Vars => "a set of variables",
        }
    }

    fn within_bounds(self, number: i64) -> Result<Value, String> {
        const YEAR_9999: i64 = 253_370_764_800;
        let (least, most) = match self {
            Self::Range(least, most) => (least, most),
            Self::Time => (0, YEAR_9999),
            Self::Choice(words) if words.iter().all(|(_, known)| *known != number) => {
                return Err(format!("{number} is not one of the attribute's constants"));
            }
            _ => (i64::MIN, i64::MAX),
        };
        match number {
            _ if number < least => Err(format!("{number} is less than {least}")),
            _ if number > most => Err(format!("{number} is more than {most}")),
            _ => Ok(number.into()),
        }
    }
}

fn parse_bool(word: &str) -> Option<bool> {
    let among = |words: [&str; 5]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
    (among(["true", "t", "yes", "y", "1"]).then_some(true)).or(among(["false", "f", "no", "n", "0"]).then_some(false))
}

fn split_list(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', '\n']).map(|item| item.trim().trim_matches('"')).filter(|item| !item.is_empty())
}

fn read_items<'a>(syntax: Syntax, items: impl Iterator<Item = &'a str>) -> Result<Value, String> {
    items.map(|item| syntax.read(item)).collect::<Result<Vec<Text>, _>>().map(Value::list)
}

/// A word in full, or the start of only one.
fn find_word(words: Words, word: &str) -> Result<i64, String> {
    let starts = |known: &str| known.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    let exact = words.iter().find(|(known, _)| known.eq_ignore_ascii_case(word));
    let mut started = words.iter().filter(|(known, _)| starts(known));
    exact.or_else(|| started.next().filter(|_| started.next().is_none())).map(|(_, number)| *number).ok_or_else(|| {
        format!("\"{word}\" is not one of {}", words.iter().map(|(known, _)| *known).collect::<Vec<_>>().join(", "))
    })
}
