//! One line of an accounting log: `MM/DD/YYYY HH:MM:SS;TYPE;ID;key=value key=value`.

use std::ops::Range;

use jiff::civil::DateTime;
use jiff::tz::Offset;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record<'a> {
    /// The server's wall clock, as seconds since 1970 if its zone were UTC: a log does not name its zone.
    /// Fields such as `ctime`, `start` and `end` are true times.
    pub stamp: i64,
    /// `Q`, `S`, `E` and so on. Case matters.
    pub kind: char,
    /// The job or reservation.
    pub id: &'a str,
    /// All that follows the id.
    pub text: &'a str,
}

impl<'a> Record<'a> {
    /// Reads a line with no line end, or says why it is no record.
    pub fn parse(line: &'a str) -> Result<Self, &'static str> {
        Head::parse(line).map(|head| head.record(line))
    }

    /// Each `key=value`, in order and without its quotes. Other words are passed over.
    pub fn fields(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        Fields { rest: self.text, closable: [true; 2] }
    }

    /// Searches from the start: to read several fields, go through [`Record::fields`] once.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.fields().find(|(known, _)| *known == key).map(|(_, value)| value)
    }
}

/// A record that does not borrow its line, so that a reader may go on to the next line after a bad one.
pub(super) struct Head {
    stamp: i64,
    kind: char,
    id: Range<usize>,
}

impl Head {
    pub(super) fn parse(line: &str) -> Result<Self, &'static str> {
        let mut parts = line.splitn(4, ';');
        let (Some(date), Some(kind), Some(id), Some(_)) = (parts.next(), parts.next(), parts.next(), parts.next())
        else {
            return Err("not of the form DATE;TYPE;ID;TEXT");
        };
        let stamp = parse_stamp(date).ok_or("the date is not MM/DD/YYYY HH:MM:SS")?;
        let start = date.len() + kind.len() + 2;
        let &[letter @ (b'A'..=b'Z' | b'a'..=b'z')] = kind.trim_ascii().as_bytes() else {
            return Err("the type is not one letter");
        };
        if id.trim_ascii().is_empty() || id.contains(char::is_control) {
            return Err("the id is empty or has a control character");
        }
        Ok(Self { stamp, kind: letter.into(), id: start..start + id.len() })
    }

    pub(super) fn record(self, line: &str) -> Record<'_> {
        Record { stamp: self.stamp, kind: self.kind, text: &line[self.id.end + 1..], id: line[self.id].trim_ascii() }
    }
}

fn parse_stamp(text: &str) -> Option<i64> {
    let time = DateTime::strptime("%m/%d/%Y %H:%M:%S", text.trim_ascii()).ok()?;
    Some(Offset::UTC.to_timestamp(time).ok()?.as_second())
}

struct Fields<'a> {
    rest: &'a str,
    /// Whether the rest may still close each kind of quote. Without this, a line of open quotes takes quadratic time.
    closable: [bool; 2],
}

impl<'a> Fields<'a> {
    /// PBS escapes nothing inside quotes, so a value ends at the first quote that ends a word.
    fn quoted(&mut self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let kind = b"\"'".iter().position(|quote| text.as_bytes().first() == Some(quote))?;
        let (quote, inner) = (char::from(text.as_bytes()[0]), &text[1..]);
        if !self.closable[kind] {
            return None;
        }
        let ends_word = |end: &usize| inner.as_bytes().get(end + 1).is_none_or(|next| *next == b' ');
        let end = inner.match_indices(quote).map(|(end, _)| end).find(ends_word);
        self.closable[kind] = end.is_some();
        end.map(|end| (&inner[..end], &inner[end + 1..]))
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = (&'a str, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let end = self.rest.bytes().position(|byte| byte == b'=' || byte == b' ')?;
            let (key, separator, after) = (&self.rest[..end], self.rest.as_bytes()[end], &self.rest[end + 1..]);
            if separator == b' ' {
                self.rest = after;
                continue;
            }
            let value;
            (value, self.rest) = self.quoted(after).or_else(|| after.split_once(' ')).unwrap_or((after, ""));
            return Some((key, value));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Record;

    #[test]
    fn a_record_has_a_stamp_a_type_an_id_and_fields() {
        let record = Record::parse("01/01/2030 00:00:05;U;S1.head;odd rule=FREQ=DAILY;COUNT=2  name=\"open").unwrap();
        assert_eq!((record.stamp, record.kind, record.id), (1_893_456_005, 'U', "S1.head"));
        assert!(record.fields().eq([("rule", "FREQ=DAILY;COUNT=2"), ("name", "\"open")]));
    }

    #[test]
    fn a_line_with_a_bad_date_type_or_id_is_no_record() {
        for line in ["", "02/30/2030 00:00:00;E;1;", "01/01/2030 00:00:00;End;1;", "01/01/2030 00:00:00;E;;"] {
            assert!(Record::parse(line).is_err(), "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn values_that_are_quoted_as_pbs_does_read_back(
            fields in prop::collection::vec(("[a-z.]{1,4}", "[aé=; ]{0,6}|\\{\"[a-z]\": \"[a=]\"\\}"), 0..6),
        ) {
            let write = |(key, value): &(String, String)| match (value.contains(' '), value.contains('"')) {
                (false, _) => format!("{key}={value} "),
                (true, false) => format!("{key}=\"{value}\" "),
                (true, true) => format!("{key}='{value}' "),
            };
            let line = format!("01/01/2030 00:00:00;E;1.head;{}", fields.iter().map(write).collect::<String>());
            let read = Record::parse(&line).unwrap().fields().map(|(key, value)| (key.into(), value.into()));
            prop_assert_eq!(read.collect::<Vec<(String, String)>>(), fields);
        }
    }
}
