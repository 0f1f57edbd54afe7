//! Compares what a step expects with what happened.

use std::fmt::{self, Display, Formatter};

use anyhow::{Context, Result, ensure};
use console::style;
use grapnel_hook_api::{self as api, Answer, Attr, Object, Query, ToText, Type, Value};

use super::file::{Step, Texts, Verdict, leaves};
use super::names::Names;
use crate::attributes;
use crate::offline::{Journal, Offline, Ran};
use crate::output::printable;

const UNSET: &str = "(unset)";
const MAX_FOUND_SHOWN: usize = 10;

pub struct Difference {
    key: String,
    expected: String,
    found: Vec<String>,
}

impl Display for Difference {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let line = |sign: char, value: &str| format!("{sign} {}: {}", self.key, printable(value));
        writeln!(out, "{}", style(line('-', &self.expected)).red())?;
        let found = self.found.iter().map(String::as_str).chain(self.found.is_empty().then_some("(none)"));
        found.take(MAX_FOUND_SHOWN).try_for_each(|found| writeln!(out, "{}", style(line('+', found)).green()))
    }
}

/// What happened in one step.
pub struct Seen<'a> {
    verdict: Verdict,
    has_command: bool,
    messages: Vec<String>,
    warnings: Vec<String>,
    output: Vec<String>,
    journal: &'a Journal,
}

pub fn has_failed(step: &grapnel_wire::Step) -> bool {
    matches!(step.verdict, api::Verdict::Fail(_))
}

impl<'a> Seen<'a> {
    pub fn new(ran: Option<&Ran>, journal: &'a Journal) -> Self {
        let steps = || journal.traces.iter().flat_map(|trace| &trace.steps);
        let rejected = || steps().any(|step| !step.audit && matches!(step.verdict, api::Verdict::Reject(_)));
        let verdict = match ran {
            _ if steps().any(has_failed) => Verdict::Fail,
            Some(ran) if ran.denied => Verdict::Deny,
            Some(ran) if ran.status != 0 => Verdict::Reject,
            None if rejected() => Verdict::Reject,
            _ => Verdict::Accept,
        };
        let said = steps().filter_map(|step| match &step.verdict {
            api::Verdict::Accept => None,
            api::Verdict::Reject(message) => Some(message.clone()),
            api::Verdict::Fail(failure) => Some(format!("{}: {}", failure.kind, failure.message)),
        });
        let warnings: Vec<_> = steps().flat_map(|step| step.warnings.clone()).collect();
        let errors = ran.iter().flat_map(|ran| ran.stderr.lines()).map(String::from);
        let errors = errors.filter(|line| !warnings.iter().any(|warning| line.ends_with(warning)));
        Self {
            verdict,
            has_command: ran.is_some(),
            messages: errors.chain(said).collect(),
            output: ran
                .map(|ran| ran.stdout.trim_end().to_owned())
                .filter(|text| !text.is_empty())
                .into_iter()
                .collect(),
            warnings,
            journal,
        }
    }
}

pub fn events(step: &Step, seen: &Seen<'_>, names: &Names) -> Result<Vec<Difference>> {
    let mut differences = Vec::new();
    // Without a command nothing is asked for, so a reject is a fault only if the test says so.
    let matters = step.verdict.is_some() || step.acts() && (seen.has_command || seen.verdict == Verdict::Fail);
    let verdict = step.verdict.unwrap_or(Verdict::Accept);
    if matters && verdict != seen.verdict {
        let word = |verdict: Verdict| format!("{verdict:?}").to_lowercase();
        differences.push(Difference {
            key: "verdict".into(),
            expected: word(verdict),
            found: vec![word(seen.verdict)],
        });
    }
    for (key, expected, found) in [
        ("message", &step.message, &seen.messages),
        ("warning", &step.warning, &seen.warnings),
        ("log", &step.log, &seen.journal.logs),
        ("output", &step.output, &seen.output),
        ("accounting", &step.accounting, &seen.journal.accounting),
    ] {
        let Some(expected) = expand(expected, names)? else { continue };
        let unwanted = (expected.is_empty() && !found.is_empty()).then(|| "(none)".to_owned());
        let missing = expected.into_iter().filter(|text| !found.iter().any(|line| line.contains(text)));
        let difference = |expected| Difference { key: key.into(), expected, found: found.clone() };
        differences.extend(missing.chain(unwanted).map(difference));
    }
    Ok(differences)
}

fn expand(texts: &Option<Texts>, names: &Names) -> Result<Option<Vec<String>>> {
    texts.as_ref().map(|texts| texts.0.iter().map(|text| names.expand(text)).collect()).transpose()
}

pub fn object(step: &Step, object: &Object, server: &Offline<'_>, names: &Names) -> Result<Vec<Difference>> {
    let mut differences = Vec::new();
    let set = leaves(&step.attributes).into_iter().map(|(key, value)| (key, Some(value)));
    let unset = step.unset.iter().flat_map(|keys| &keys.0).map(|key| (key.clone(), None));
    for (key, expected) in set.chain(unset) {
        let (value_type, found) = look_up(object, &key, server)?;
        let expand = if matches!(value_type, Type::Time) { Names::expand_to_seconds } else { Names::expand };
        let expected = expected.map(|text| expand(names, &text)).transpose()?;
        let shown = found.as_ref().map(|value| value_type.show(value).to_string());
        let meant = expected.as_ref().and_then(|text| value_type.parse(text).ok());
        if shown != expected && (meant.is_none() || meant != found) {
            let (expected, found) = (expected.unwrap_or(UNSET.into()), shown.unwrap_or(UNSET.into()));
            differences.push(Difference { key, expected, found: vec![found] });
        }
    }
    if let Some(expected) = expand(&step.hosts, names)? {
        let found = attributes::hosts(server, object);
        if found != expected {
            let (expected, found) = (format!("{expected:?}"), vec![format!("{found:?}")]);
            differences.push(Difference { key: "hosts".into(), expected, found });
        }
    }
    Ok(differences)
}

/// A misspelt name is an error, so that `unset` cannot pass by mistake.
fn look_up(object: &Object, key: &str, server: &Offline<'_>) -> Result<(Type, Option<Value>)> {
    const PLAIN: Type = Type::Text(api::Syntax::Plain);
    let (name, entry) = key.split_once('.').map_or((key, None), |(name, entry)| (name, Some(entry)));
    let attr = Attr::named(object.kind, name).with_context(|| {
        let is_resource = matches!(server.answer(&Query::Defs), Answer::Defs(defs) if defs.get(name).is_some());
        let hint =
            if is_resource { format!(": a resource is written as in Resource_List.{name}") } else { String::new() };
        format!("a {} has no attribute {name}{hint}", object.kind.name())
    })?;
    let Some(entry) = entry else { return Ok((attr.value_type(), object.attrs.get(attr).cloned())) };
    ensure!(attr.value_type().is_map(), "{name} has no parts, so there is no {key}");
    if matches!(attr.value_type(), Type::Vars) {
        return Ok((
            PLAIN,
            object.attrs.vars(attr).get(entry).map(|text| String::from_utf8_lossy(text).to_text().into()),
        ));
    }
    let value_type = match server.answer(&Query::Defs) {
        Answer::Defs(defs) => {
            defs.get(entry).with_context(|| format!("there is no resource {entry}"))?.kind.value_type()
        }
        _ => PLAIN,
    };
    Ok((value_type, object.attrs.resources(attr).get(entry).cloned()))
}
