//! A `*.test.toml` file. A key that would have no effect is refused, with its line.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use grapnel_hook_api::Text;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, Visitor};
use toml::{Spanned, Table};

pub type Users = BTreeMap<String, Short<Vec<Text>>>;
pub type Texts = Short<Vec<String>>;
pub type Nodes = BTreeMap<Spanned<String>, Table>;

pub struct TestFile {
    pub path: PathBuf,
    line_starts: Vec<usize>,
    pub content: Content,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Content {
    #[serde(default)]
    pub variants: Vec<Spanned<PathBuf>>,
    pub start: Option<Spanned<toml::value::Datetime>>,
    #[serde(default)]
    pub users: Users,
    #[serde(default)]
    pub nodes: Nodes,
    pub qmgr: Option<Spanned<String>>,
    #[serde(default)]
    pub given: Vec<Spanned<Short<Step>>>,
    #[serde(default)]
    pub test: Vec<Spanned<Step>>,
}

/// A test is its own first step.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub name: Option<String>,
    pub users: Users,
    pub nodes: Nodes,
    pub qmgr: Option<Spanned<String>>,
    pub given: Vec<Spanned<Short<Step>>>,
    pub then: Vec<Spanned<Step>>,

    pub run: Option<String>,
    pub user: Option<String>,
    pub script: Option<String>,
    pub wait: Option<String>,
    pub end: Option<String>,
    pub exit_status: Option<i64>,

    pub verdict: Option<Verdict>,
    pub message: Option<Texts>,
    pub warning: Option<Texts>,
    pub log: Option<Texts>,
    pub output: Option<Texts>,
    pub accounting: Option<Texts>,
    pub of: Option<String>,
    pub attributes: Table,
    pub unset: Option<Texts>,
    pub hosts: Option<Texts>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Accept,
    Reject,
    Deny,
    Fail,
}

impl TestFile {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let line_starts: Vec<_> = text.match_indices('\n').map(|(position, _)| position + 1).collect();
        let content = toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| line_of(&line_starts, span.start));
            anyhow!("{}:{line}: {}", path.display(), error.message())
        })?;
        let file = Self { path: path.into(), line_starts, content };
        file.check()?;
        Ok(file)
    }

    pub fn line(&self, span: Range<usize>) -> usize {
        line_of(&self.line_starts, span.start)
    }

    /// The line on which a text begins: TOML drops a line end that follows the opening quotes.
    pub fn first_line_of(&self, text: &Spanned<String>) -> usize {
        let dropped = |start: &usize| self.line_starts.binary_search(start).is_ok();
        let quotes = text.span().start + 3;
        self.line(text.span()) + usize::from([quotes + 1, quotes + 2].iter().any(dropped))
    }

    /// As `FILE:LINE`.
    pub fn place(&self, span: Range<usize>) -> String {
        format!("{}:{}", self.path.display(), self.line(span))
    }

    /// A test's steps in order, each with its place in the file.
    pub fn steps<'a>(&'a self, test: &'a Spanned<Step>) -> impl Iterator<Item = (&'a Step, Range<usize>)> {
        let given = self.content.given.iter().chain(&test.get_ref().given).map(|step| (&step.get_ref().0, step.span()));
        given.chain([test].into_iter().chain(&test.get_ref().then).map(|step| (step.get_ref(), step.span())))
    }

    fn check(&self) -> Result<()> {
        ensure!(!self.content.test.is_empty(), "{}:1: there is no [[test]]", self.path.display());
        for test in &self.content.test {
            for (step, span) in self.steps(test) {
                step.check(std::ptr::eq(step, test.get_ref())).with_context(|| self.place(span))?;
            }
        }
        Ok(())
    }
}

fn line_of(line_starts: &[usize], offset: usize) -> usize {
    line_starts.partition_point(|start| *start <= offset) + 1
}

impl Step {
    pub fn acts(&self) -> bool {
        self.run.is_some() || self.wait.is_some() || self.end.is_some()
    }

    pub fn looks_at_object(&self) -> bool {
        !self.attributes.is_empty() || self.unset.is_some() || self.hosts.is_some()
    }

    fn check(&self, is_test: bool) -> Result<()> {
        let actions = [&self.run, &self.wait, &self.end].into_iter().flatten().count();
        let texts = [&self.message, &self.warning, &self.log, &self.output, &self.accounting];
        let expects = self.looks_at_object() || self.verdict.is_some() || texts.iter().any(|text| text.is_some());
        let sets_up = !self.users.is_empty() || !self.nodes.is_empty() || self.qmgr.is_some();
        let has_steps = !self.given.is_empty() || !self.then.is_empty();
        if actions > 1 {
            bail!("a step has one of run, wait and end: put the next under [[test.then]]");
        }
        ensure!(actions == 1 || expects || has_steps, "this step does nothing and expects nothing");
        ensure!(is_test || !(sets_up || has_steps), "users, nodes, qmgr, given and then belong to a [[test]]");
        ensure!(self.script.is_none() || self.run.is_some(), "script goes with run");
        ensure!(self.user.is_none() || self.run.is_some() || is_test, "user goes with run");
        ensure!(self.exit_status.is_none() || self.end.is_some(), "exit_status goes with end");
        ensure!(self.of.is_none() || self.looks_at_object(), "of goes with attributes, unset or hosts");
        Ok(())
    }
}

/// A list or a step, or one text that stands for it. Unlike an untagged enum, it keeps the errors within.
#[derive(Clone)]
pub struct Short<T>(pub T);

pub trait FromShort {
    fn from_short(text: &str) -> Self;
}

impl<T: for<'a> From<&'a str>> FromShort for Vec<T> {
    fn from_short(text: &str) -> Self {
        vec![text.into()]
    }
}

impl FromShort for Step {
    fn from_short(command: &str) -> Self {
        Self { run: Some(command.into()), ..Self::default() }
    }
}

impl<'de, T: Deserialize<'de> + FromShort> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de> + FromShort> Visitor<'de> for Either<T> {
            type Value = T;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a text in quotes")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
                Ok(T::from_short(text))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<T, A::Error> {
                T::deserialize(SeqAccessDeserializer::new(items))
            }

            fn visit_map<A: de::MapAccess<'de>>(self, entries: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(entries))
            }
        }

        input.deserialize_any(Either(PhantomData)).map(Self)
    }
}

/// A table's values as PBS would be given them, each under its dotted key.
pub fn leaves(table: &Table) -> Vec<(String, String)> {
    fn text(value: &toml::Value) -> String {
        match value {
            toml::Value::String(text) => text.clone(),
            toml::Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(","),
            other => other.to_string(),
        }
    }
    let entries = |(key, value): (&String, &toml::Value)| match value {
        toml::Value::Table(inner) => {
            leaves(inner).into_iter().map(|(rest, text)| (format!("{key}.{rest}"), text)).collect()
        }
        _ => vec![(key.clone(), text(value))],
    };
    table.iter().flat_map(entries).collect()
}
