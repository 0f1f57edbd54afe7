//! One event as a hook is given it.

use serde::{Deserialize, Serialize};

use crate::attribute::event;
use crate::{Attrs, Event, Kind, Object, Role, Text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub role: Role,
    pub object: Object,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    pub event: Event,
    /// Seconds since 1970, on the server's clock.
    pub now: i64,
    /// The execution host for an event on hosts, else the server's name.
    pub host: Text,
    /// Changes whenever the server, a queue or a resource definition does, so that workers can cache them.
    pub config_version: u64,
    /// The event itself, then its objects. Edits name them by position.
    pub subjects: Vec<Subject>,
}

impl Invocation {
    /// The position of the event itself.
    pub const EVENT: usize = 0;
    /// The position of the event's job or reservation.
    pub const MAIN: usize = 1;

    pub fn new(event: Event, now: i64, host: Text, config_version: u64, fields: Attrs) -> Self {
        let fields = fields.with(event::TYPE, i64::from(event.def().number));
        let subjects = vec![Subject { role: Role::Event, object: Object::new(Kind::Event, event.name(), fields) }];
        Self { event, now, host, config_version, subjects }
    }

    pub fn with(mut self, role: Role, object: Object) -> Self {
        self.subjects.push(Subject { role, object });
        self
    }

    pub fn playing(&self, role: Role) -> impl Iterator<Item = (usize, &Object)> {
        let subjects = self.subjects.iter().enumerate();
        subjects.filter(move |(_, subject)| subject.role == role).map(|(position, subject)| (position, &subject.object))
    }

    /// The attributes of the first object in a role; none if there is no such object.
    pub fn attrs(&self, role: Role) -> &Attrs {
        self.playing(role).next().map_or(Attrs::EMPTY, |(_, object)| &object.attrs)
    }
}
