//! A set of named values, such as `Resource_List`.

use std::cell::Cell;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};

use crate::{Text, Value};

/// Kept in alphabetical order; names ignore case. Clones share their memory until one is changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Resources(Option<Arc<Vec<(Text, Value)>>>);

pub(crate) fn compare_names(left: &str, right: &str) -> Ordering {
    left.bytes().map(|byte| byte.to_ascii_lowercase()).cmp(right.bytes().map(|byte| byte.to_ascii_lowercase()))
}

impl Resources {
    pub const EMPTY: &'static Self = &Self(None);

    fn entries(&self) -> &[(Text, Value)] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    pub fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &Value)> {
        self.entries().iter().map(|(name, value)| (name, value))
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.entries().iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn long(&self, name: &str) -> Option<i64> {
        self.get(name)?.as_long()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_text()
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        let entries = Arc::make_mut(self.0.get_or_insert_default());
        match entries.binary_search_by(|(known, _)| compare_names(known, name)) {
            Ok(position) => entries[position].1 = value.into(),
            Err(position) => entries.insert(position, (name.into(), value.into())),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.retain(|known, _| !known.eq_ignore_ascii_case(name));
    }

    pub fn assign(&mut self, name: &str, value: Option<Value>) {
        match value {
            Some(value) => self.set(name, value),
            None => self.remove(name),
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&str, &Value) -> bool) {
        if self.iter().any(|(name, value)| !keep(name, value)) {
            let kept: Vec<_> = self.entries().iter().filter(|(name, value)| keep(name, value)).cloned().collect();
            self.0 = (!kept.is_empty()).then(|| Arc::new(kept));
        }
    }

    /// Adds an amount to what is there. `None` if the sum overflows.
    pub fn add(&mut self, name: &str, amount: &Value) -> Option<()> {
        let sum = self.get(name).map_or(Some(amount.clone()), |present| present.checked_add(amount))?;
        self.set(name, sum);
        Some(())
    }

    /// Forgets how durations were typed, and gives back spare memory.
    pub fn canonical(mut self) -> Self {
        let typed = |value: &Value| matches!(value, Value::Duration(duration) if !duration.is_canonical());
        if self.iter().any(|(_, value)| typed(value)) {
            self = self.iter().map(|(name, value)| (name.clone(), value.clone().canonical())).collect();
        }
        if let Some(entries) = self.0.as_mut().and_then(Arc::get_mut) {
            entries.shrink_to_fit();
        }
        self
    }
}

impl FromIterator<(Text, Value)> for Resources {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(entries: I) -> Self {
        let mut resources = Self::default();
        entries.into_iter().for_each(|(name, value)| resources.set(&name, value));
        resources
    }
}

impl<'de> Deserialize<'de> for Resources {
    /// Refuses resources inside resources, with which a peer could exhaust the stack.
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        thread_local!(static INSIDE: Cell<bool> = const { Cell::new(false) });
        if INSIDE.replace(true) {
            return Err(serde::de::Error::custom("resources do not nest"));
        }
        let entries = Option::deserialize(input);
        INSIDE.set(false);
        entries.map(Self)
    }
}

impl fmt::Display for Resources {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().enumerate().try_for_each(|(position, (name, value))| {
            let separator = if position == 0 { "" } else { "," };
            let value = value.to_string();
            let quote = if value.contains(',') { "\"" } else { "" };
            write!(out, "{separator}{name}={quote}{value}{quote}")
        })
    }
}
