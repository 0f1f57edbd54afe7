//! Reads the forwarder's objects, whose values are all text, into typed ones.
//!
//! PBS has already accepted these values, so one that Grapnel would refuse stays text rather than being lost.

use std::collections::BTreeMap;

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attr, Attrs, Kind, Object, ResourceDefs, Resources, Syntax, Text, Type, Value, Vars, text};
use serde::Deserialize;
use serde_json::Value as Json;

const ARGUMENT: (&str, &str) = ("<jsdl-hpcpa:Argument>", "</jsdl-hpcpa:Argument>");
const ENTITIES: [(&str, &str); 5] = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];

#[derive(Deserialize)]
pub struct Described {
    pub name: Text,
    pub attrs: BTreeMap<Text, Json>,
}

impl Described {
    pub fn read(&self, kind: Kind, defs: &ResourceDefs) -> Object {
        let mut attrs = read_attrs(kind, &self.attrs, defs);
        // A host knows only the form with ports: `n1.example.org:15002/0+...`.
        if let Some(hosts) = attrs.text(job::EXEC_HOST2).filter(|_| !attrs.contains(job::EXEC_HOST)) {
            let short = |entry: &str| {
                let (host, seats) = entry.split_once('/').unwrap_or((entry, "0"));
                text!("{}/{seats}", host.split(['.', ':']).next().unwrap_or(host))
            };
            attrs.set(job::EXEC_HOST, hosts.split('+').map(short).collect::<Vec<_>>().join("+"));
        }
        Object::new(kind, self.name.clone(), attrs)
    }

    /// The resources that an alter gives no value, and so removes.
    pub fn emptied(&self) -> Vec<Text> {
        let resources = self.attrs.get(job::RESOURCE_LIST.name()).and_then(Json::as_object).into_iter().flatten();
        resources.filter(|(_, value)| value.as_str() == Some("")).map(|(name, _)| name.into()).collect()
    }
}

pub fn read_attrs(kind: Kind, given: &BTreeMap<Text, Json>, defs: &ResourceDefs) -> Attrs {
    let known = given.iter().filter_map(|(name, json)| Some((Attr::named(kind, name)?, json)));
    known.filter_map(|(attr, json)| Some((attr, read_value(attr, json, defs)?))).collect()
}

/// `None` for what is unset or empty.
pub fn read_value(attr: Attr, json: &Json, defs: &ResourceDefs) -> Option<Value> {
    let entries = || json.as_object().into_iter().flatten().filter_map(|(name, text)| Some((name, text.as_str()?)));
    match (attr.value_type(), json) {
        (Type::Vars, _) => Some(entries().collect::<Vars>().into()),
        (map @ (Type::Resources | Type::ResourceLimits), _) => {
            let read = |(name, text): (&String, &str)| {
                let def = defs.get(name);
                let own = def.map_or(Type::Text(Syntax::Plain), |def| def.kind.value_type());
                let value = read_text(if map == Type::Resources { own } else { Type::List(Syntax::Limit) }, text)?;
                Some((def.map_or_else(|| name.into(), |def| def.name.clone()), value))
            };
            Some(entries().filter_map(read).collect::<Resources>()).filter(|all| !all.is_empty()).map(Value::from)
        }
        (_, Json::Array(items)) => Some(Value::list(items.iter().filter_map(Json::as_str))),
        (value_type, Json::String(text)) if text.starts_with(ARGUMENT.0) && is_xml(attr) => {
            let words: Vec<_> = text.split_terminator(ARGUMENT.1).map(read_argument).collect();
            Some(if value_type == Type::Sequence { Value::list(words) } else { words.join(" ").into() })
        }
        (value_type, json) => read_text(value_type, json.as_str()?),
    }
}

fn is_xml(attr: Attr) -> bool {
    attr == job::ARGUMENT_LIST || attr == job::SUBMIT_ARGUMENTS
}

fn read_text(value_type: Type, text: &str) -> Option<Value> {
    Some(match (value_type, text.parse::<i64>()) {
        _ if text.is_empty() => return None,
        (Type::Choice(_) | Type::Flags(_), Ok(number)) => number.into(),
        (Type::Text(_), _) => text.into(),
        (Type::Ref(_), _) => text.split('@').next().filter(|name| !name.is_empty())?.into(),
        // OpenPBS reads an empty field, as in `600:`, as 0.
        (Type::Duration, _) if text.split(':').any(str::is_empty) => {
            let fields: Vec<_> = text.split(':').map(|field| if field.is_empty() { "0" } else { field }).collect();
            return read_text(value_type, &fields.join(":"));
        }
        _ => value_type.parse(text).unwrap_or_else(|_| text.into()),
    })
}

fn read_argument(element: &str) -> String {
    let text = element.strip_prefix(ARGUMENT.0).unwrap_or(element).to_owned();
    ENTITIES.iter().fold(text, |text, (entity, character)| text.replace(entity, character))
}

/// `argument_list` as OpenPBS holds it.
pub fn write_arguments(words: &[Text]) -> String {
    let escape =
        |word: &Text| ENTITIES.iter().rev().fold(word.to_string(), |text, (entity, it)| text.replace(it, entity));
    words.iter().map(|word| format!("{}{}{}", ARGUMENT.0, escape(word), ARGUMENT.1)).collect()
}
