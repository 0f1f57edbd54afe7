//! Jobs, queues and the rest as commands and hooks see them: a name and attributes.

use serde::{Deserialize, Serialize};

use crate::{Attr, Resources, Text, Value, Vars};

/// Stored by position: add new kinds at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Job,
    Resv,
    Server,
    Queue,
    Vnode,
    Sched,
    Hook,
    Resource,
    Event,
    /// What a management hook is told of a `qmgr` directive.
    Management,
    /// One setting of such a directive.
    Setting,
}

impl Kind {
    pub const ALL: [Self; 11] = [
        Self::Job,
        Self::Resv,
        Self::Server,
        Self::Queue,
        Self::Vnode,
        Self::Sched,
        Self::Hook,
        Self::Resource,
        Self::Event,
        Self::Management,
        Self::Setting,
    ];

    pub const SEEN_BY_HOOKS: [Self; 8] =
        [Self::Event, Self::Job, Self::Resv, Self::Server, Self::Queue, Self::Vnode, Self::Management, Self::Setting];

    /// The kind's name in the hook API.
    pub fn name(self) -> &'static str {
        match self {
            Self::Job => "job",
            Self::Resv => "resv",
            Self::Server => "server",
            Self::Queue => "queue",
            Self::Vnode => "vnode",
            Self::Sched => "sched",
            Self::Hook => "hook",
            Self::Resource => "resource",
            Self::Event => "event",
            Self::Management => "management",
            Self::Setting => "server_attribute",
        }
    }

    /// What hooks call an object's name.
    pub fn name_attribute(self) -> &'static str {
        match self {
            Self::Job => "id",
            Self::Resv => "resvid",
            Self::Management => "objname",
            _ => "name",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub kind: Kind,
    pub name: Text,
    pub attrs: Attrs,
}

impl Object {
    pub fn new(kind: Kind, name: impl Into<Text>, attrs: Attrs) -> Self {
        Self { kind, name: name.into(), attrs }
    }
}

/// The attributes that are set, in the order of their table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attrs(Vec<(Attr, Value)>);

impl Attrs {
    pub const EMPTY: &'static Self = &Self(Vec::new());

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Attr, &Value)> {
        self.0.iter().map(|(attr, value)| (*attr, value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn position(&self, attr: Attr) -> Result<usize, usize> {
        self.0.binary_search_by_key(&attr, |(known, _)| *known)
    }

    pub fn get(&self, attr: Attr) -> Option<&Value> {
        self.position(attr).ok().map(|position| &self.0[position].1)
    }

    pub fn contains(&self, attr: Attr) -> bool {
        self.position(attr).is_ok()
    }

    /// False when unset.
    pub fn is_true(&self, attr: Attr) -> bool {
        self.get(attr).and_then(Value::as_bool) == Some(true)
    }

    /// False when unset.
    pub fn is_false(&self, attr: Attr) -> bool {
        self.get(attr).and_then(Value::as_bool) == Some(false)
    }

    pub fn long(&self, attr: Attr) -> Option<i64> {
        self.get(attr)?.as_long()
    }

    pub fn text(&self, attr: Attr) -> Option<&str> {
        self.get(attr)?.as_text()
    }

    /// Empty when unset.
    pub fn items(&self, attr: Attr) -> &[Text] {
        self.get(attr).map_or(&[], Value::items)
    }

    /// Empty when unset.
    pub fn resources(&self, attr: Attr) -> &Resources {
        self.get(attr).and_then(Value::as_resources).unwrap_or(Resources::EMPTY)
    }

    /// Empty when unset.
    pub fn vars(&self, attr: Attr) -> Vars {
        self.get(attr).and_then(Value::as_vars).cloned().unwrap_or_default()
    }

    pub fn set(&mut self, attr: Attr, value: impl Into<Value>) {
        match self.position(attr) {
            Ok(position) => self.0[position].1 = value.into(),
            Err(position) => self.0.insert(position, (attr, value.into())),
        }
    }

    pub fn with(mut self, attr: Attr, value: impl Into<Value>) -> Self {
        self.set(attr, value);
        self
    }

    pub fn take(&mut self, attr: Attr) -> Option<Value> {
        self.position(attr).ok().map(|position| self.0.remove(position).1)
    }

    pub fn assign(&mut self, attr: Attr, value: Option<Value>) {
        match value {
            Some(value) => self.set(attr, value),
            None => drop(self.take(attr)),
        }
    }

    /// Sets or unsets one resource. An attribute that has none left is unset.
    pub fn assign_resource(&mut self, attr: Attr, name: &str, value: Option<Value>) {
        let mut resources = match self.take(attr) {
            Some(Value::Resources(resources)) => resources,
            _ => Resources::default(),
        };
        resources.assign(name, value);
        if !resources.is_empty() {
            self.set(attr, resources);
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(Attr) -> bool) {
        self.0.retain(|(attr, _)| keep(*attr));
    }

    /// The attributes as the server stores them, in no more memory than they need.
    pub fn canonical(self) -> Self {
        let mut entries: Vec<_> = self.0.into_iter().map(|(attr, value)| (attr, value.canonical())).collect();
        entries.shrink_to_fit();
        Self(entries)
    }
}

impl FromIterator<(Attr, Value)> for Attrs {
    fn from_iter<I: IntoIterator<Item = (Attr, Value)>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let mut attrs = Self(Vec::with_capacity(entries.size_hint().1.unwrap_or(0)));
        entries.for_each(|(attr, value)| attrs.set(attr, value));
        attrs
    }
}
