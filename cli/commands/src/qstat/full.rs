//! `qstat -f`: every attribute, as text, delimited values or JSON.

use grapnel_hook_api::{Attr, Kind, Object};

use super::View;
use crate::listing::{Format, Json, Texts, fields, printable, put_delimited, put_folded};
use crate::session::{Outcome, Session, put};

pub struct Full<'a> {
    title: &'static str,
    format: Format<'a>,
    wide: bool,
    json: Option<Json>,
    texts: Texts,
}

impl<'a> Full<'a> {
    pub fn new(session: &mut Session, kind: Kind, format: Format<'a>, wide: bool) -> Outcome<Self> {
        let (title, collection) = match kind {
            Kind::Job => ("Job Id", "Jobs"),
            Kind::Queue => ("Queue", "Queue"),
            _ => ("Server", "Server"),
        };
        let json = (format == Format::Json).then(|| Json::begin(session, collection)).transpose()?;
        Ok(Self { title, format, wide, json, texts: Texts::new(Some(session.calendar())) })
    }
}

impl View for Full<'_> {
    fn attrs(&self) -> Option<Vec<Attr>> {
        None
    }

    fn show(&mut self, session: &mut Session, object: Object) -> Outcome {
        let out = &mut session.out;
        if let Some(json) = &mut self.json {
            json.open(out, &object.name);
            json.attributes(out, &object.attrs, &mut self.texts);
            json.close(out);
            return Ok(());
        }
        out.extend([self.title, ": ", &object.name, if self.format == Format::Text { "\n" } else { "" }]);
        for field in fields(&object.attrs) {
            let value = self.texts.of(field);
            match self.format {
                Format::Delimited(delimiter) => put_delimited(out, delimiter, field.name(), value),
                _ if self.wide => put!(*out, "    {} = {}\n", field.name(), printable(value)),
                _ => put_folded(out, field.name(), value),
            }
        }
        out.push('\n');
        Ok(())
    }

    fn end(self: Box<Self>, session: &mut Session) -> Outcome {
        if let Some(json) = self.json {
            json.end(&mut session.out);
        }
        Ok(())
    }
}
