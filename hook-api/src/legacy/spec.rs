//! Reads the value of `nodes=`: `[COUNT:]FIELD[:FIELD…][+…][#FIELD…]`.

use super::advice::word_advice;
use crate::{Code, Refusal, ResourceDef, ResourceDefs, ResourceType, Select, Text, Value, text};

const MAX_FIELDS: usize = 256;

pub(super) struct Spec {
    pub parts: Vec<Part>,
    pub place: &'static str,
}

/// So many hosts of one kind.
#[derive(Default)]
pub(super) struct Part {
    pub count: u32,
    /// Processes on each host.
    pub ppn: Option<u32>,
    /// CPUs for each process.
    pub cpp: Option<u32>,
    /// In the order typed.
    pub resources: Vec<(Text, Value)>,
}

impl Part {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.resources.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    fn add(&mut self, name: &str, value: Value) -> Result<(), Refusal> {
        match self.get(name) {
            None => self.resources.push((name.into(), value)),
            Some(first) if *first == value => {}
            Some(first) if name == "host" => {
                return Err(malformed(format!("one part names two hosts: write nodes={first}+{value}")));
            }
            Some(first) => return Err(malformed(format!("{name} is given twice, as {first} and as {value}"))),
        }
        Ok(())
    }
}

pub(super) struct Parser<'a> {
    pub text: &'a str,
    pub defs: &'a ResourceDefs,
    pub is_host: &'a mut dyn FnMut(&str) -> bool,
}

impl Parser<'_> {
    pub fn parse(mut self) -> Result<Spec, Refusal> {
        let mut sections = self.text.split('#').map(str::trim);
        let parts = sections.next().unwrap_or_default();
        let (mut place, mut common) = (None, Vec::new());
        for section in sections.rev() {
            let asked = match section.to_ascii_lowercase().as_str() {
                "excl" => "scatter:excl",
                "shared" => "free",
                _ => {
                    common.extend(section.split(':'));
                    continue;
                }
            };
            if place.replace(asked).is_some_and(|other| other != asked) {
                return Err(malformed("#excl and #shared contradict each other".into()));
            }
        }
        let parts = parts.split('+').map(|part| self.part(part, &common)).collect::<Result<_, _>>()?;
        Ok(Spec { parts, place: place.unwrap_or("scatter") })
    }

    fn part(&mut self, text: &str, common: &[&str]) -> Result<Part, Refusal> {
        let mut fields = text.split(':').chain(common.iter().copied()).map(str::trim).peekable();
        let mut part = Part { count: 1, ..Part::default() };
        if let Some(count) = fields.next_if(|field| is_number(field)) {
            part.count = amount("a number of nodes", count, 1)?;
        }
        for (position, field) in fields.enumerate() {
            match field.split_once('=') {
                _ if position == MAX_FIELDS => {
                    return Err(malformed(format!("a part of nodes= has at most {MAX_FIELDS} fields")));
                }
                Some((name, value)) => self.pair(&mut part, name.trim(), value.trim())?,
                None => self.word(&mut part, field)?,
            }
        }
        Ok(part)
    }

    fn pair(&self, part: &mut Part, name: &str, value: &str) -> Result<(), Refusal> {
        let (slot, least) = match name.to_ascii_lowercase().as_str() {
            "ppn" => (&mut part.ppn, 1),
            "cpp" | "ncpus" => (&mut part.cpp, 0),
            "gpus" | "gpu" if is_number(value) && !self.defs.get(name).is_some_and(|def| def.kind.is_amount()) => {
                return self.pair(part, "ngpus", value);
            }
            "" => return Err(malformed(format!("\"={value}\" names no resource"))),
            _ => {
                let def = self.defs.require(name)?;
                return part.add(&def.name, host_level(def)?.parse_request(value).map_err(malformed)?);
            }
        };
        let number = amount(name, value, least)?;
        match slot.replace(number) {
            Some(first) if first != number => {
                Err(malformed(format!("{name} is given twice, as {first} and as {number}")))
            }
            _ => Ok(()),
        }
    }

    fn word(&mut self, part: &mut Part, word: &str) -> Result<(), Refusal> {
        if word.is_empty() {
            let cause = "nodes= has an empty field: write COUNT[:ppn=N][:PROPERTY], with + between kinds of node";
            return Err(Code::BadValue.at("Resource_List", Some("nodes")).because(cause));
        }
        if let Some(host) = self.host(word) {
            // Only the vnodes inside a host have brackets in their names.
            return part.add(if host.contains('[') { "vnode" } else { "host" }, host.into());
        }
        match self.defs.get(word) {
            Some(def) if def.kind == ResourceType::Boolean => part.add(&host_level(def)?.name, true.into()),
            Some(def) => Err(malformed(format!("{0} is not a boolean: write {0}=VALUE", def.name))),
            None if is_number(word) => Err(Code::BadValue.because(format!(
                "{word} in nodes= is neither a host nor a property: for {word} processors on each node write nodes={}:ppn={word}",
                part.count
            ))),
            None => Err(Code::UnknownResource.naming(word).because(word_advice(word, self.text))),
        }
    }

    /// The name by which the server knows a host.
    fn host(&mut self, word: &str) -> Option<Text> {
        let short = word.split('.').next().unwrap_or(word);
        let mut names = vec![text!("{word}"), word.to_ascii_lowercase().into()];
        if short != word {
            names.extend([text!("{short}"), short.to_ascii_lowercase().into()]);
        }
        names.dedup();
        names.into_iter().find(|name| (self.is_host)(name))
    }
}

fn host_level(def: &ResourceDef) -> Result<&ResourceDef, Refusal> {
    if super::is_loose(def) {
        return Ok(def);
    }
    Err(malformed(format!("{0} belongs to the whole job: write a comma before it, as in nodes=1,{0}=VALUE", def.name)))
}

fn is_number(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn amount(what: &str, text: &str, least: u32) -> Result<u32, Refusal> {
    text.parse().ok().filter(|number| (least..=Select::MAX_CHUNKS).contains(number)).ok_or_else(|| {
        malformed(format!("{what} is a whole number from {least} to {}, not \"{text}\"", Select::MAX_CHUNKS))
    })
}

pub(super) fn malformed(cause: String) -> Refusal {
    Code::BadNodes.because(cause)
}
