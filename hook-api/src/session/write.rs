//! Setting and unsetting. To assign an object, such as a queue, a binding passes its name as text.

use super::objects::Slot;
use super::{Handle, Session};
use crate::{Attr, Attrs, Edit, ErrorKind, HookError, Invocation, Kind, Object, Role, Type, Value};

impl Session {
    pub fn set(&mut self, handle: Handle, name: &str, value: Option<Value>) -> Result<(), HookError> {
        let kind = self.kind(handle)?;
        let Some(attr) = Attr::named(kind, name) else {
            let exists = self.attribute_names(handle)?.contains(&name);
            return Err(if exists { read_only(kind, name) } else { no_attribute(kind, name) });
        };
        let names_nothing = |value: &Value| matches!(attr.value_type(), Type::Ref(_)) && value.as_text() == Some("");
        let value = value.filter(|value| !names_nothing(value));
        self.edit(handle, attr.name(), |target| Edit::Set { target, attr, key: None, value })
    }

    /// Whether [`set`](Self::set) could take a value for this name.
    pub fn is_editable(&self, handle: Handle, name: &str) -> bool {
        let Ok(&Slot::Subject(position)) = self.slot(handle) else { return false };
        let role = self.invocation.subjects[position].role.def();
        role.editable
            && Attr::named(role.kind, name).is_some_and(|attr| attr.def().hooks.contains(self.invocation.event))
    }

    pub fn set_entry(
        &mut self,
        handle: Handle,
        attr: Attr,
        resource: &str,
        value: Option<Value>,
    ) -> Result<(), HookError> {
        self.edit(handle, attr.name(), |target| Edit::Set { target, attr, key: Some(resource.into()), value })
    }

    pub fn set_variable(
        &mut self,
        handle: Handle,
        attr: Attr,
        name: &[u8],
        value: Option<&[u8]>,
    ) -> Result<(), HookError> {
        self.edit(handle, attr.name(), |target| Edit::SetVariable {
            target,
            attr,
            name: name.into(),
            value: value.map(Vec::from),
        })
    }

    /// `pbs.vnode(name)`: it has no effect until it is given to [`add_member`](Self::add_member).
    pub fn new_vnode(&mut self, name: &str) -> Handle {
        self.add(Slot::Detached(Box::new((Object::new(Kind::Vnode, name, Attrs::default()), Vec::new()))))
    }

    /// `vnode_list[name] = vnode`. From then on the handle stands for the member of that name.
    pub fn add_member(&mut self, role: Role, name: &str, vnode: Handle) -> Result<(), HookError> {
        if role != Role::VnodeList || self.kind(vnode)? != Kind::Vnode {
            return Err(read_only(Kind::Event, role.def().name));
        }
        let known = self.invocation.playing(role).find(|(_, object)| object.name == name).map(|(position, _)| position);
        let position = known.unwrap_or(self.invocation.subjects.len());
        if known.is_none() {
            self.record(Edit::AddVnode { name: name.into() })?;
        }
        let index = self.index(vnode)?;
        if let Slot::Detached(detached) = std::mem::replace(&mut self.slots[index], Slot::Subject(position)) {
            for edit in detached.1 {
                if let Edit::Set { attr, key, value, .. } = edit {
                    self.record(Edit::Set { target: position, attr, key, value })?;
                }
            }
        }
        Ok(())
    }

    /// `what` names the attribute or method in the error for an object that is not the event's.
    pub(super) fn edit(
        &mut self,
        handle: Handle,
        what: &str,
        edit: impl FnOnce(usize) -> Edit,
    ) -> Result<(), HookError> {
        let (index, kind, defs) = (self.index(handle)?, self.kind(handle)?, self.defs()?);
        match &mut self.slots[index] {
            &mut Slot::Subject(position) => self.record(edit(position)),
            Slot::Detached(detached) => {
                let Invocation { event, now, .. } = self.invocation;
                let mut alone = Invocation::new(event, now, "".into(), 0, Attrs::default())
                    .with(Role::VnodeList, detached.0.clone());
                let edit = alone.apply(edit(Invocation::MAIN), &defs)?;
                edit.apply_to(&mut detached.0.attrs);
                detached.1.push(edit);
                Ok(())
            }
            Slot::Named { .. } | Slot::Listed { .. } => Err(read_only(kind, what)),
        }
    }

    fn record(&mut self, edit: Edit) -> Result<(), HookError> {
        if self.decided {
            return Err(ErrorKind::BadAttributeValue.saying("nothing can be set after accept() or reject()"));
        }
        if self.outcome.edits.len() == Self::MAX_EDITS {
            return Err(ErrorKind::Runtime.saying(format!("one call makes at most {} edits", Self::MAX_EDITS)));
        }
        let defs = self.defs()?;
        let edit = self.invocation.apply(edit, &defs)?;
        self.outcome.edits.push(edit);
        Ok(())
    }
}

fn read_only(kind: Kind, name: &str) -> HookError {
    ErrorKind::BadAttributeValue.saying(format!("{name} is read-only on this {}", kind.name()))
}

fn no_attribute(kind: Kind, name: &str) -> HookError {
    ErrorKind::UnsetAttributeName.saying(format!("a {} has no attribute {name}", kind.name()))
}
