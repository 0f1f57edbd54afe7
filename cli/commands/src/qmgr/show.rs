//! `list`, for people, and `print`, whose output makes the same objects again when it is loaded.

use std::collections::HashSet;

use grapnel_hook_api::attribute::{hook, resv, vnode};
use grapnel_hook_api::{Access, Attr, Code, Kind, Object, ResourceDefs, Text, ToText, Value, text};
use grapnel_wire::{HookDefinition, Reply, Request, Setting, Status};

use super::hooks::base64_lines;
use super::parse::EXTENSION_COMMENT;
use super::{Manager, Target};
use crate::listing::{Field, fields, printable};
use crate::session::{Outcome, Stop, put};

/// The name that stands for every object of a kind.
pub const ALL: &str = "@default";
const LIST_WIDTH: usize = 80;

pub fn title(kind: Kind) -> &'static str {
    match kind {
        Kind::Server => "Server",
        Kind::Sched => "Sched",
        Kind::Queue => "Queue",
        Kind::Vnode => "Node",
        Kind::Hook => "Hook",
        _ => "Resource",
    }
}

impl Manager<'_, '_> {
    pub(super) fn show(&mut self, print: bool, target: &Target, wanted: &[Setting]) -> Outcome {
        self.settle()?;
        let names = self.names(target, true)?;
        if let Some(unknown) = wanted.iter().find(|wanted| Attr::named(target.kind, &wanted.name).is_none()) {
            let refusal = Code::UnknownAttribute.because(format!("a {} has no {}", target.kind.name(), unknown.name));
            return self.refused(self.line, names.first().map_or("", Text::as_str), &refusal, &[]);
        }
        if print && target.kind == Kind::Server && wanted.is_empty() {
            for kind in [Kind::Resource, Kind::Queue] {
                self.show(true, &Target { kind, builtin: false, names: vec![ALL.into()] }, &[])?;
            }
        }
        let mut objects = Vec::new();
        for name in names {
            objects.extend(self.objects(target, &name, print)?);
        }
        let hooks =
            if print && target.kind == Kind::Hook && wanted.is_empty() { self.hook_files()? } else { Vec::new() };
        if print && !objects.is_empty() {
            self.session.out.push_str(heading(target));
        }
        for object in &mut objects {
            if object.kind == Kind::Hook && !object.attrs.contains(hook::EVENT) {
                object.attrs.set(hook::EVENT, Value::list::<Text>([]));
            }
            let shown =
                fields(&object.attrs).filter(|field| wanted.is_empty() || wanted.iter().any(|one| selects(one, field)));
            match print {
                true => {
                    let files = hooks.iter().find(|hook| hook.name == object.name);
                    print_object(&mut self.session.out, object, target.builtin, files, shown);
                }
                false => list_object(&mut self.session.out, object, shown),
            }
            self.session.spill()?;
        }
        Ok(())
    }

    /// All of a kind leaves out what is not the site's own: standard resources and, in print, reservations' queues.
    fn objects(&mut self, target: &Target, name: &Text, print: bool) -> Outcome<Vec<Object>> {
        let one = (name != ALL && !name.is_empty()).then(|| name.clone());
        let mut objects =
            match self.session.try_fetch(Status { builtin: target.builtin, ..Status::of(target.kind, one) })? {
                Ok(objects) => objects,
                Err(refusal) if target.kind == Kind::Hook && refusal.code == Code::InvalidRequest => {
                    let lines =
                        format!("qmgr obj={name} svr=default: hook not found\nqmgr: hook error returned from server");
                    return self.report(self.line, 1, &lines, "", &[]).map(|()| Vec::new());
                }
                // A listing that fails exits with 1, whatever the error's number.
                Err(refusal) => return self.refused_with(1, self.line, name, &refusal, &[]).map(|()| Vec::new()),
            };
        if name == ALL && target.kind == Kind::Resource {
            let standard = ResourceDefs::default();
            objects.retain(|resource| standard.get(&resource.name).is_none());
        } else if name == ALL && target.kind == Kind::Queue && print {
            let resvs =
                self.session.fetch(Status { attrs: Some(vec![resv::QUEUE]), ..Status::of(Kind::Resv, None) })?;
            let theirs: HashSet<_> = resvs.iter().filter_map(|resv| resv.attrs.text(resv::QUEUE)).collect();
            objects.retain(|queue| !theirs.contains(queue.name.as_str()));
        }
        Ok(objects)
    }

    fn hook_files(&mut self) -> Outcome<Vec<HookDefinition>> {
        let response = self.session.ask(Request::Hooks)?;
        match response.result {
            Ok(Reply::Hooks(hooks)) => Ok(hooks),
            Ok(_) => Err(Stop::unexpected_reply()),
            Err(refusal) => self.refused(self.line, "", &refusal, &response.notes).map(|()| Vec::new()),
        }
    }
}

fn selects(wanted: &Setting, field: &Field) -> bool {
    wanted.name.eq_ignore_ascii_case(field.attr.name())
        && wanted
            .resource
            .as_ref()
            .is_none_or(|name| field.resource.is_some_and(|known| known.eq_ignore_ascii_case(name)))
}

fn heading(target: &Target) -> &'static str {
    match target.kind {
        Kind::Server => "#\n# Set server attributes.\n#\n",
        Kind::Queue => "#\n# Create queues and set their attributes.\n#\n",
        Kind::Vnode => "#\n# Create nodes and set their properties.\n#\n",
        Kind::Resource => "#\n# Create resources and set their properties.\n#\n",
        Kind::Hook if target.builtin => "#\n# Set PBS hooks properties.\n#\n",
        Kind::Hook => "#\n# Create hooks and set their properties.\n#\n",
        _ => "",
    }
}

fn text_of(field: &Field) -> Text {
    match field.value {
        Value::Bool(flag) if field.attr.kind() == Kind::Hook => flag.to_text(),
        _ => printable(&field.shown().to_text()).into(),
    }
}

fn list_object<'a>(out: &mut String, object: &Object, fields: impl Iterator<Item = Field<'a>>) {
    put!(*out, "{} {}\n", title(object.kind), object.name);
    for field in fields {
        let (start, value) = (out.len(), text_of(&field));
        put!(
            *out,
            "    {} = {}",
            field.name(),
            if value.is_empty() && field.attr == hook::EVENT { "\"\"" } else { "" }
        );
        let mut column = out.len() - start;
        for (position, item) in value.split_inclusive(',').enumerate() {
            if position > 0 && column + item.len() >= LIST_WIDTH {
                out.push_str("\n\t");
                column = 8;
            }
            out.push_str(item);
            column += item.len();
        }
        out.push('\n');
    }
    out.push('\n');
}

fn print_object<'a>(
    out: &mut String,
    object: &Object,
    builtin: bool,
    files: Option<&HookDefinition>,
    fields: impl Iterator<Item = Field<'a>>,
) {
    let (name, noun) = (&object.name, if builtin { "pbshook".into() } else { title(object.kind).to_lowercase() });
    let subject = if matches!(object.kind, Kind::Server | Kind::Sched) { noun } else { format!("{noun} {name}") };
    match object.kind {
        Kind::Server => {}
        Kind::Sched => put!(*out, "#\n# Create and define scheduler {name}\n#\ncreate sched {name}\n"),
        _ if builtin => put!(*out, "#\n# Set {subject}\n#\n"),
        _ => {
            let mom = object.attrs.text(vnode::MOM).filter(|mom| mom != name).map(|mom| text!(" Mom={}", quoted(mom)));
            put!(*out, "#\n# Create and define {subject}\n#\ncreate {subject}{}\n", mom.unwrap_or_default());
        }
    }
    for field in fields.filter(|field| is_printed(field, builtin)) {
        let items = match field.value {
            Value::List(items) if !items.is_empty() => items.to_vec(),
            // The other states follow from jobs and reservations.
            Value::Long(bits) if field.attr == vnode::STATE => {
                vec![text_of(&Field { value: &Value::Long(bits & (vnode::OFFLINE | vnode::DOWN)), ..field })]
            }
            _ => vec![text_of(&field)],
        };
        for (position, item) in items.iter().enumerate() {
            let operator = if position == 0 { "=" } else { "+=" };
            put!(*out, "set {subject} {} {operator} {}\n", field.name(), quoted(&printable(item)));
        }
    }
    if let Some((language, source)) = files.and_then(|hook| hook.source.as_ref()) {
        put!(*out, "import {subject} {} base64 -\n{}\n", language.content_type(), base64_lines(source));
    }
    if let Some(config) = files.and_then(|hook| hook.config.as_ref()) {
        let extension = printable(&config.extension);
        let comment = if extension.is_empty() { String::new() } else { format!(" {EXTENSION_COMMENT}{extension}") };
        put!(*out, "import {subject} application/x-config base64 -{comment}\n{}\n", base64_lines(&config.content));
    }
}

fn is_printed(field: &Field, builtin: bool) -> bool {
    match field.attr {
        attr if builtin => attr == hook::ENABLED,
        vnode::MOM | vnode::NTYPE => false,
        vnode::SHARING => field.value.as_long() != Some(vnode::DEFAULT_SHARED),
        attr => attr.def().access != Access::Nobody,
    }
}

/// The text as a value that reads back the same.
fn quoted(value: &str) -> Text {
    match value {
        _ if !value.is_empty() && !value.contains(|c: char| c.is_whitespace() || "\"',;#=[\\".contains(c)) => {
            value.into()
        }
        _ if !value.contains('"') => text!("\"{value}\""),
        _ if !value.contains('\'') => text!("'{value}'"),
        _ => text!("\"{}\"", value.replace('"', "\"'\"'\"")),
    }
}
