//! JSON in PBS's layout, written as the objects arrive.

use grapnel_hook_api::{Attr, Attrs, Value};

use super::{Field, Texts};
use crate::PBS_VERSION;
use crate::session::{Outcome, Session, put};

/// A document that holds one collection of named objects.
pub struct Json {
    collection: &'static str,
    depth: usize,
    /// The innermost open object has no member yet.
    empty: bool,
}

impl Json {
    pub fn begin(session: &mut Session, collection: &'static str) -> Outcome<Self> {
        let (server, mut json) = (session.server_name()?, Self { collection, depth: 1, empty: true });
        let out = &mut session.out;
        out.push('{');
        json.member(out, "timestamp", &session.now.to_string());
        json.member(out, "pbs_version", PBS_VERSION);
        json.key(out, "pbs_server");
        put_string(out, &server);
        Ok(json)
    }

    /// Opens an object. As in PBS, the collection is left out until it has one.
    pub fn open(&mut self, out: &mut String, name: &str) {
        let collection = Some(std::mem::take(&mut self.collection)).filter(|collection| !collection.is_empty());
        for name in collection.into_iter().chain([name]) {
            self.key(out, name);
            out.push('{');
            (self.depth, self.empty) = (self.depth + 1, true);
        }
    }

    pub fn close(&mut self, out: &mut String) {
        (self.depth, self.empty) = (self.depth - 1, false);
        self.new_line(out);
        out.push('}');
    }

    pub fn end(mut self, out: &mut String) {
        while self.depth > 0 {
            self.close(out);
        }
        out.push('\n');
    }

    fn new_line(&self, out: &mut String) {
        out.push_str(&"\n\t\t\t\t"[..=self.depth]);
    }

    fn key(&mut self, out: &mut String, name: &str) {
        if !std::mem::take(&mut self.empty) {
            out.push(',');
        }
        self.new_line(out);
        put_string(out, name);
        out.push_str(":\t");
    }

    /// As in PBS, a text that is a whole number becomes one, but only where no digit is lost by it.
    pub fn member(&mut self, out: &mut String, name: &str, text: &str) {
        self.key(out, name);
        let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
        let is_number = text == "0"
            || (matches!(digits, [b'1'..=b'9', ..] if digits.len() <= 15) && digits.iter().all(u8::is_ascii_digit));
        if is_number { out.push_str(text) } else { put_string(out, text) }
    }

    pub fn list(&mut self, out: &mut String, name: &str, items: &[&str]) {
        self.key(out, name);
        out.push('[');
        for (position, item) in items.iter().enumerate() {
            out.push_str(if position == 0 { "" } else { ", " });
            put_string(out, item);
        }
        out.push(']');
    }

    /// The members of an open object.
    pub fn attributes(&mut self, out: &mut String, attrs: &Attrs, texts: &mut Texts) {
        attrs.iter().for_each(|(attr, value)| self.attribute(out, attr, value, texts));
    }

    pub fn attribute(&mut self, out: &mut String, attr: Attr, value: &Value, texts: &mut Texts) {
        match value {
            Value::Resources(resources) => {
                self.open(out, attr.name());
                for (name, value) in resources.iter() {
                    self.field(out, Field { attr, resource: Some(name), value }, texts);
                }
                self.close(out);
            }
            Value::Vars(variables) => {
                self.open(out, attr.name());
                for (name, value) in variables.iter() {
                    self.member(out, &String::from_utf8_lossy(name), &String::from_utf8_lossy(value));
                }
                self.close(out);
            }
            _ => self.field(out, Field { attr, resource: None, value }, texts),
        }
    }

    fn field(&mut self, out: &mut String, field: Field, texts: &mut Texts) {
        let name = field.resource.unwrap_or(field.attr.name());
        match field.value {
            Value::Float(number) if number.is_finite() => {
                self.key(out, name);
                put!(*out, "{}", field.value);
            }
            _ => self.member(out, name, texts.of(field)),
        }
    }
}

fn put_string(out: &mut String, text: &str) {
    // Without an early exit the test is done many bytes at a time.
    if text.bytes().fold(false, |special, byte| special | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        put!(*out, "{}", serde_json::Value::from(text));
    } else {
        out.push('"');
        out.push_str(text);
        out.push('"');
    }
}
