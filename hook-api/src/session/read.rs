//! Reading an object's attributes, members, resources and variables by name.

use super::objects::Slot;
use super::{Handle, Item, METHODS, Session};
use crate::attribute::{job, resv, server};
use crate::event::Shape;
use crate::{Attr, ErrorKind, Event, HookError, Kind, Period, PeriodRequest, Role, Syntax, Text, Type, Value, Vars};

const PLAIN: Type = Type::Text(Syntax::Plain);

impl Session {
    pub fn get(&mut self, handle: Handle, name: &str) -> Result<Item, HookError> {
        let kind = self.kind(handle)?;
        let event = self.invocation.event;
        let incompatible = || ErrorKind::EventIncompatible.saying(format!("a {} event has no {name}", event.name()));
        if name == kind.name_attribute() {
            return Ok(Item::Value(self.name(handle)?.into(), PLAIN));
        }
        if let Some(role) = Role::MEMBERS.into_iter().find(|role| role.def().owner == kind && role.def().name == name) {
            return if event.def().roles.contains(&role) { Ok(self.member(role)) } else { Err(incompatible()) };
        }
        if let Some(attr) = Attr::named(kind, name) {
            return if kind != Kind::Event || event.has_field(attr) {
                self.attribute(handle, attr)
            } else {
                Err(incompatible())
            };
        }
        let method = METHODS.iter().find(|method| method.kind == kind && method.name == name);
        method
            .map(Item::Method)
            .ok_or_else(|| ErrorKind::NoSuchName.saying(format!("a {} has no attribute {name}", kind.name())))
    }

    /// The names of the attributes and members that [`get`](Self::get) gives for this object, set or not.
    pub fn attribute_names(&self, handle: Handle) -> Result<Vec<&'static str>, HookError> {
        let (kind, event) = (self.kind(handle)?, self.invocation.event);
        let members =
            event.def().roles.iter().map(|role| role.def()).filter(|role| role.owner == kind).map(|role| role.name);
        let attrs = Attr::all(kind).filter(|attr| kind != Kind::Event || event.has_field(*attr)).map(Attr::name);
        Ok([kind.name_attribute()].into_iter().chain(members).chain(attrs).collect())
    }

    /// The objects of an [`Item::Members`].
    pub fn members(&mut self, role: Role) -> Vec<(Text, Handle)> {
        let members: Vec<_> =
            self.invocation.playing(role).map(|(position, object)| (object.name.clone(), position)).collect();
        members.into_iter().map(|(name, position)| (name, self.add(Slot::Subject(position)))).collect()
    }

    /// One resource of an [`Item::Map`]: `Unset` if it is not set, and an error if there is no such resource.
    pub fn entry(&mut self, handle: Handle, attr: Attr, resource: &str) -> Result<Item, HookError> {
        let defs = self.defs()?;
        let def = defs
            .get(resource)
            .ok_or_else(|| ErrorKind::NoSuchName.saying(format!("there is no resource {resource}")))?;
        let value_type =
            if attr.value_type() == Type::ResourceLimits { Type::List(Syntax::Limit) } else { def.kind.value_type() };
        Ok(self.value(handle, attr, Some(&def.name))?.map_or(Item::Unset, |value| Item::Value(value, value_type)))
    }

    /// The resources of an [`Item::Map`] that are set. Their `Display` is how the map prints.
    pub fn resources(&mut self, handle: Handle, attr: Attr) -> Result<crate::Resources, HookError> {
        Ok(self.value(handle, attr, None)?.as_ref().and_then(Value::as_resources).cloned().unwrap_or_default())
    }

    /// The content of an [`Item::Map`] whose attribute is of `Type::Vars`.
    pub fn variables(&mut self, handle: Handle, attr: Attr) -> Result<Vars, HookError> {
        Ok(self.value(handle, attr, None)?.as_ref().and_then(Value::as_vars).cloned().unwrap_or_default())
    }

    fn member(&mut self, role: Role) -> Item {
        let handles = |session: &mut Self| session.members(role).into_iter().map(|(_, handle)| handle);
        match role.def().shape {
            Shape::One => handles(self).next().map_or(Item::Unset, Item::Object),
            Shape::InOrder => Item::Objects(handles(self).collect()),
            Shape::ByName => Item::Members(role),
        }
    }

    fn attribute(&mut self, handle: Handle, attr: Attr) -> Result<Item, HookError> {
        let value_type = attr.value_type();
        if value_type.is_map() {
            return Ok(Item::Map(attr));
        }
        let value = match attr {
            job::QUEUE_NAME => self.queue_name(handle)?,
            resv::EFFECTIVE_START => self.period(handle)?.map(|period| period.start.into()),
            resv::EFFECTIVE_END => self.period(handle)?.map(|period| period.end.into()),
            resv::EFFECTIVE_DURATION => self.period(handle)?.map(|period| Value::seconds(period.duration())),
            _ => self.value(handle, attr, None)?,
        };
        Ok(match (value, value_type) {
            (Some(_), Type::Ref(Kind::Server)) => Item::Object(Handle::SERVER),
            (Some(Value::Text(name)), Type::Ref(kind)) => Item::Object(self.add(Slot::named(kind, name))),
            (Some(value), _) => Item::Value(value, value_type),
            (None, _) if attr == job::QUEUE && self.invocation.event != Event::ModifyJob => {
                Item::Value("".into(), PLAIN)
            }
            (None, _) => Item::Unset,
        })
    }

    fn queue_name(&mut self, handle: Handle) -> Result<Option<Value>, HookError> {
        let named = self
            .value(handle, job::QUEUE, None)?
            .or_else(|| self.invocation.attrs(Role::OldJob).get(job::QUEUE).cloned());
        named.map_or_else(|| self.value(Handle::SERVER, server::DEFAULT_QUEUE, None), |name| Ok(Some(name)))
    }

    fn period(&mut self, handle: Handle) -> Result<Option<Period>, HookError> {
        if let Slot::Subject(position) = self.slot(handle)? {
            let present = PeriodRequest::of(self.invocation.attrs(Role::OldResv)).resolve(None).ok();
            return Ok(PeriodRequest::of(&self.invocation.subjects[*position].object.attrs).resolve(present).ok());
        }
        let mut time = |attr| self.value(handle, attr, None).map(|value| value.and_then(|value| value.as_long()));
        Ok(time(resv::START)?.zip(time(resv::END)?).map(|(start, end)| Period { start, end }))
    }
}
