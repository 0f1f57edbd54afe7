//! An object's attributes as the commands print them: one by one, folded, delimited or as JSON.

mod json;

use std::borrow::Cow;
use std::fmt::{self, Display};

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attr, Attrs, Type, Value};
pub use json::Json;

use crate::arguments::Arguments;
use crate::dates::Calendar;
use crate::session::{Outcome, Stop, put};

const FOLD_COLUMN: usize = 78;
const CTIME: &str = "%a %b %e %H:%M:%S %Y";

/// An attribute, or one resource of it.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub attr: Attr,
    pub resource: Option<&'a str>,
    pub value: &'a Value,
}

pub fn fields(attrs: &Attrs) -> impl Iterator<Item = Field<'_>> {
    attrs.iter().flat_map(|(attr, value)| {
        let resources = value.as_resources().into_iter().flat_map(|resources| resources.iter());
        let whole = value.as_resources().is_none().then_some(Field { attr, resource: None, value });
        resources.map(move |(name, value)| Field { attr, resource: Some(name), value }).chain(whole)
    })
}

impl Field<'_> {
    pub fn name(&self) -> impl Display {
        fmt::from_fn(|out| {
            out.write_str(self.attr.name())?;
            self.resource.map_or(Ok(()), |resource| write!(out, ".{resource}"))
        })
    }

    /// A time stays a number.
    pub fn shown(&self) -> impl Display {
        fmt::from_fn(|out| match self.attr {
            job::EXECUTABLE => write!(out, "<jsdl-hpcpa:Executable>{}</jsdl-hpcpa:Executable>", self.value),
            job::ARGUMENT_LIST => self.value.items().iter().try_for_each(|argument| {
                let argument = argument.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                write!(out, "<jsdl-hpcpa:Argument>{argument}</jsdl-hpcpa:Argument>")
            }),
            _ => self.attr.value_type().show(self.value).fmt(out),
        })
    }

    pub fn time(&self) -> Option<i64> {
        let is_time =
            self.attr.value_type() == Type::Time || (self.attr, self.resource) == (job::ESTIMATED, Some("start_time"));
        self.value.as_long().filter(|_| is_time)
    }
}

/// Turns fields into text, in one buffer.
pub struct Texts {
    /// Without one, times stay numbers.
    calendar: Option<Calendar>,
    text: String,
    /// The last date that was shown. A job's dates are often the same.
    date: (Option<i64>, String),
}

impl Texts {
    pub fn new(calendar: Option<Calendar>) -> Self {
        Self { calendar, text: String::new(), date: (None, String::new()) }
    }

    pub fn of<'a>(&'a mut self, field: Field<'a>) -> &'a str {
        match (field.value, field.time().zip(self.calendar.as_ref())) {
            (Value::Text(text), _) if field.attr != job::EXECUTABLE => text,
            (_, Some((seconds, calendar))) => {
                if self.date.0.replace(seconds) != Some(seconds) {
                    self.date.1.clear();
                    put!(self.date.1, "{}", calendar.show(seconds, CTIME));
                }
                &self.date.1
            }
            _ => {
                self.text.clear();
                put!(self.text, "{}", field.shown());
                &self.text
            }
        }
    }
}

/// What `-F` and `-D` ask for.
#[derive(Clone, Copy, PartialEq)]
pub enum Format<'a> {
    Text,
    Json,
    Delimited(&'a str),
}

impl<'a> Format<'a> {
    pub fn of(arguments: &'a Arguments) -> Outcome<Self> {
        match (arguments.value("F").map(str::to_ascii_lowercase).as_deref(), arguments.value("D")) {
            (Some("dsv"), delimiter) => Ok(Self::Delimited(delimiter.unwrap_or("|"))),
            (_, Some(_)) => Err(Stop::usage("-D goes with -F dsv")),
            (None, _) => Ok(Self::Text),
            (Some("json"), _) => Ok(Self::Json),
            (Some(other), _) => Err(Stop::illegal("F", format!("\"{other}\" is neither json nor dsv"))),
        }
    }
}

/// Control characters as `^X`, so that a user's text can neither forge a line nor drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_control = |byte: u8| byte.is_ascii_control() && byte != b'\t';
    if !text.bytes().any(is_control) {
        return text.into();
    }
    let escape = |c: char| match u8::try_from(c) {
        Ok(byte) if is_control(byte) => [Some('^'), Some(char::from(byte ^ 0x40))],
        _ => [Some(c), None],
    };
    text.chars().flat_map(escape).flatten().collect()
}

/// `name=value` after a delimiter, which is escaped where the value holds it.
pub fn put_delimited(out: &mut String, delimiter: &str, name: impl Display, value: &str) {
    let value = printable(value);
    match !delimiter.is_empty() && value.contains(delimiter) {
        true => put!(*out, "{delimiter}{name}={}", value.replace(delimiter, &format!("\\{delimiter}"))),
        false => put!(*out, "{delimiter}{name}={value}"),
    }
}

/// A line of `qstat -f`. It goes on after a newline and a tab, at a comma where it can. PBS counts no commas.
pub fn put_folded(out: &mut String, name: impl Display, value: &str) {
    let start = out.len();
    put!(*out, "    {name} = ");
    let mut column = out.len() - start;
    for (position, item) in printable(value).split(',').enumerate() {
        out.push_str(if position == 0 { "" } else { "," });
        if column + item.len() < FOLD_COLUMN {
            out.push_str(item);
            column += item.len();
            continue;
        }
        if position > 0 {
            out.push_str("\n\t");
            column = 9;
        }
        for letter in item.chars() {
            out.push(letter);
            column += 1;
            if column > FOLD_COLUMN {
                out.push_str("\n\t");
                column = 8;
            }
        }
    }
    out.push('\n');
}

/// A table's cell, padded on the right and followed by a blank. A text that is cut ends with a star.
pub fn put_cell(out: &mut String, text: &str, width: usize) {
    let text = printable(text);
    match width.checked_sub(text.chars().count()) {
        Some(spare) => {
            out.push_str(&text);
            out.extend(std::iter::repeat_n(' ', spare + 1));
        }
        None => out.extend(text.chars().take(width - 1).chain(['*', ' '])),
    }
}
