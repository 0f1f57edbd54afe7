//! The one check of a hook's edits. A worker runs it to raise an error at the faulty line, and
//! the server runs it again, since it does not trust workers.

use serde::{Deserialize, Serialize};

use crate::attribute::{FUTURE, job, vnode};
use crate::{
    Attr, Attrs, ErrorKind, Event, HookError, Invocation, Kind, Mismatch, Object, Place, ResourceDefs, ResourceType,
    Role, Subject, Syntax, Text, ToText, Type, Value, Vars,
};

/// `target` is a position among the invocation's subjects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    /// Sets or unsets an attribute or, with a `key`, one of its resources.
    Set {
        target: usize,
        attr: Attr,
        key: Option<Text>,
        value: Option<Value>,
    },
    SetVariable {
        target: usize,
        attr: Attr,
        name: Vec<u8>,
        value: Option<Vec<u8>>,
    },
    /// Adds a vnode of the event's host to `vnode_list`.
    AddVnode {
        name: Text,
    },
    Rerun {
        target: usize,
    },
    Delete {
        target: usize,
    },
    Prune {
        target: usize,
        keep_select: Text,
    },
}

/// What `qsub` and the server put into a job's variables.
const RESERVED_VARIABLES: [&str; 7] =
    ["PBS_ENVIRONMENT", "PBS_JOBDIR", "PBS_JOBID", "PBS_JOBNAME", "PBS_NODEFILE", "PBS_QUEUE", "PBS_O_HOME"];

impl Invocation {
    /// Checks an edit and makes it. Returns it with its value in the attribute's type and its key as defined.
    pub fn apply(&mut self, edit: Edit, defs: &ResourceDefs) -> Result<Edit, HookError> {
        let edit = self.check(edit, defs)?;
        match &edit {
            Edit::Set { target, .. } | Edit::SetVariable { target, .. } => {
                edit.apply_to(&mut self.subjects[*target].object.attrs)
            }
            Edit::AddVnode { name } => {
                let object = Object::new(Kind::Vnode, name.clone(), Attrs::default());
                self.subjects.push(Subject { role: Role::VnodeList, object });
            }
            Edit::Rerun { .. } | Edit::Delete { .. } | Edit::Prune { .. } => {}
        }
        Ok(edit)
    }

    fn check(&self, edit: Edit, defs: &ResourceDefs) -> Result<Edit, HookError> {
        match edit {
            Edit::Set { target, attr, key, value } => {
                self.require_editable(target, attr)?;
                let (key, value) = match key {
                    Some(key) => self.check_resource(attr, &key, value, defs).map(|(key, value)| (Some(key), value))?,
                    None => (None, value.map_or(self.check_unset(attr), |value| self.check_value(attr, value))?),
                };
                return Ok(Edit::Set { target, attr, key, value });
            }
            Edit::SetVariable { target, attr, ref name, ref value } => {
                self.require_editable(target, attr)?;
                let shown = String::from_utf8_lossy(name);
                if attr.value_type() != Type::Vars || !Vars::is_valid(name, value.as_deref().unwrap_or_default()) {
                    return Err(ErrorKind::BadAttributeValue
                        .saying(format!("an environment cannot hold the variable {shown:?}")));
                }
                if attr == job::VARIABLE_LIST && RESERVED_VARIABLES.contains(&&*shown) {
                    return Err(ErrorKind::BadAttributeValue.saying(format!("the variable {shown} is read-only")));
                }
            }
            Edit::AddVnode { ref name } => {
                self.require_event(self.event.is_on_host(), "add a vnode")?;
                if !vnode::is_name(name) {
                    return Err(ErrorKind::BadAttributeValue.saying(format!("{name:?} is not a vnode's name")));
                }
            }
            Edit::Rerun { target } | Edit::Delete { target } => {
                self.require_event(self.event.is_on_host(), "rerun or delete a job")?;
                self.require_editable(target, job::RESOURCES_USED)?;
            }
            Edit::Prune { target, ref keep_select } => {
                self.require_event(
                    matches!(self.event, Event::ExecJobPrologue | Event::ExecJobLaunch),
                    "release nodes",
                )?;
                self.require_editable(target, job::RESOURCES_USED)?;
                Syntax::Select.read(keep_select).map_err(|cause| ErrorKind::BadResourceValue.saying(cause))?;
            }
        }
        Ok(edit)
    }

    fn require_event(&self, allowed: bool, action: &str) -> Result<(), HookError> {
        let refusal =
            || ErrorKind::EventIncompatible.saying(format!("a hook cannot {action} in {}", self.event.name()));
        allowed.then_some(()).ok_or_else(refusal)
    }

    fn require_editable(&self, target: usize, attr: Attr) -> Result<(), HookError> {
        let role = self.subjects.get(target).map(|subject| subject.role.def());
        if role.is_some_and(|role| role.editable && role.kind == attr.kind()) && attr.def().hooks.contains(self.event) {
            return Ok(());
        }
        let object = role.map_or("object", |role| role.name);
        Err(ErrorKind::BadAttributeValue.saying(format!(
            "{object}.{} is read-only in {}",
            attr.name(),
            self.event.name()
        )))
    }

    fn check_unset(&self, attr: Attr) -> Result<Option<Value>, HookError> {
        if attr.value_type().is_map() || attr.kind() == Kind::Event {
            return Err(ErrorKind::BadAttributeValue.saying(format!("{} cannot be unset", attr.name())));
        }
        Ok(None)
    }

    fn check_value(&self, attr: Attr, value: Value) -> Result<Option<Value>, HookError> {
        let refuse = |kind: ErrorKind, cause: &str| kind.saying(format!("{}: {cause}", attr.name()));
        if attr.value_type().is_map() && attr.kind() != Kind::Event {
            return Err(refuse(ErrorKind::BadAttributeValue, "set its entries one by one"));
        }
        let value = attr.value_type().coerce(value).map_err(|mismatch| match mismatch {
            Mismatch::Type(cause) => refuse(ErrorKind::BadAttributeValueType, &cause),
            Mismatch::Value(cause) => refuse(ErrorKind::BadAttributeValue, &cause),
        })?;
        if attr.has(FUTURE) && value.as_long().is_some_and(|time| time < self.now - 1) {
            return Err(refuse(ErrorKind::BadAttributeValue, "that time has passed"));
        }
        Ok(Some(value))
    }

    fn check_resource(
        &self,
        attr: Attr,
        name: &str,
        value: Option<Value>,
        defs: &ResourceDefs,
    ) -> Result<(Text, Option<Value>), HookError> {
        let refuse = |kind: ErrorKind, cause: &str| kind.saying(format!("{}[{name:?}]: {cause}", attr.name()));
        let def = defs.get(name).filter(|_| attr.value_type() == Type::Resources);
        let def = def.ok_or_else(|| refuse(ErrorKind::UnsetResourceName, "there is no such resource"))?;
        let is_request = attr != job::RESOURCES_USED && attr.kind() != Kind::Vnode;
        if is_request && def.name == "nodect" && value.is_some() {
            return Err(refuse(ErrorKind::BadResourceValue, "it is the number of chunks: change the select"));
        }
        let shapes_job =
            def.is_host_level() || def.is_summed() || ["select", "place", "nodes", "procs"].contains(&&*def.name);
        if is_request && shapes_job && (self.event == Event::RunJob || self.event.is_on_host()) {
            return Err(refuse(ErrorKind::BadResourceValue, "the job has already been placed"));
        }
        let Some(value) = value else { return Ok((def.name.clone(), None)) };
        let value = match (def.kind, value) {
            (ResourceType::String | ResourceType::StringArray | ResourceType::Select, value @ Value::Long(_)) => {
                value.to_text().into()
            }
            (ResourceType::String, value) if value.as_resources().is_none() => value.to_text().into(),
            (_, value) => value,
        };
        let value = def.kind.value_type().coerce(value).map_err(|mismatch| match mismatch {
            Mismatch::Type(cause) => refuse(ErrorKind::BadResourceValueType, &cause),
            Mismatch::Value(cause) => refuse(ErrorKind::BadResourceValue, &cause),
        })?;
        def.check_request(&value).map_err(|cause| refuse(ErrorKind::BadResourceValue, &cause))?;
        if def.kind == ResourceType::Place {
            defs.check_place(&value.to_text()).map_err(|cause| refuse(ErrorKind::BadResourceValue, &cause))?;
        }
        Ok((def.name.clone(), Some(value)))
    }
}

impl Edit {
    /// Makes a checked edit on a copy of its target's attributes.
    pub fn apply_to(&self, attrs: &mut Attrs) {
        match self {
            Self::Set { attr, key: None, value, .. } => attrs.assign(*attr, value.clone()),
            Self::Set { attr, key: Some(key), value, .. } => attrs.assign_resource(*attr, key, value.clone()),
            Self::SetVariable { attr, name, value, .. } => {
                let mut vars = attrs.vars(*attr);
                vars.assign(name, value.as_deref());
                attrs.set(*attr, vars);
            }
            Self::AddVnode { .. } | Self::Rerun { .. } | Self::Delete { .. } | Self::Prune { .. } => {}
        }
    }

    pub fn target(&self) -> Option<usize> {
        match self {
            Self::Set { target, .. }
            | Self::SetVariable { target, .. }
            | Self::Rerun { target }
            | Self::Delete { target }
            | Self::Prune { target, .. } => Some(*target),
            Self::AddVnode { .. } => None,
        }
    }
}

impl ResourceDefs {
    /// Reads a place, whose group must be a host resource.
    pub fn check_place(&self, text: &str) -> Result<Place, String> {
        let mut place: Place = text.parse()?;
        if let Some(group) = &mut place.group {
            let def = self.get(group).filter(|def| def.is_host_level());
            *group = def.ok_or_else(|| format!("group={group} does not name a host resource"))?.name.clone();
        }
        Ok(place)
    }
}
