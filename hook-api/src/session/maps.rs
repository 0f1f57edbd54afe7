//! Resources, variables and objects by name behind one set of operations, for bindings that show them alike.

use std::collections::HashMap;

use super::objects::Slot;
use super::{Handle, Item, Session};
use crate::{Attr, ErrorKind, HookError, Role, Text, ToText, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Map {
    /// An [`Item::Map`], with the object that it was read from.
    Of(Handle, Attr),
    /// An [`Item::Members`].
    Members(Role),
}

pub enum Entry {
    Item(Item),
    /// A variable's value.
    Bytes(Vec<u8>),
}

/// The right-hand side of an assignment.
pub enum Assigned {
    Nothing,
    Value(Value),
    /// A string of a language whose strings need not be UTF-8.
    Bytes(Vec<u8>),
    Object(Handle),
}

/// Where the invocation's subjects are, so that a loop over `vnode_list` is linear. It is filled on demand.
#[derive(Default)]
pub(super) struct Positions {
    covered: usize,
    by_name: HashMap<(u8, Text), usize>,
}

impl Session {
    pub fn lookup(&mut self, map: Map, key: &[u8]) -> Result<Entry, HookError> {
        let name = || String::from_utf8_lossy(key);
        Ok(match map {
            Map::Of(handle, attr) if attr.value_type() == Type::Vars => {
                let variables = self.variables(handle, attr)?;
                variables.get(key).map_or(Entry::Item(Item::Unset), |value| Entry::Bytes(value.into()))
            }
            Map::Of(handle, attr) => Entry::Item(self.entry(handle, attr, &name())?),
            Map::Members(role) => Entry::Item(match self.position(role, &name()) {
                Some(position) => Item::Object(self.add(Slot::Subject(position))),
                None => Item::Unset,
            }),
        })
    }

    /// The keys of the entries that are set.
    pub fn keys(&mut self, map: Map) -> Result<Vec<Vec<u8>>, HookError> {
        Ok(match map {
            Map::Of(handle, attr) if attr.value_type() == Type::Vars => {
                self.variables(handle, attr)?.iter().map(|(name, _)| name.into()).collect()
            }
            Map::Of(handle, attr) => {
                self.resources(handle, attr)?.iter().map(|(name, _)| name.as_bytes().into()).collect()
            }
            Map::Members(role) => {
                self.invocation.playing(role).map(|(_, object)| object.name.as_bytes().into()).collect()
            }
        })
    }

    pub fn assign_entry(&mut self, map: Map, key: &[u8], assigned: Assigned) -> Result<(), HookError> {
        let name = String::from_utf8_lossy(key);
        match (map, assigned) {
            (Map::Of(handle, attr), Assigned::Bytes(value)) if attr.value_type() == Type::Vars => {
                self.set_variable(handle, attr, key, Some(&value))
            }
            (Map::Of(handle, attr), assigned) => match self.value_of(assigned)? {
                value if attr.value_type() == Type::Vars => {
                    let text = value.map(|value| value.to_text());
                    self.set_variable(handle, attr, key, text.as_deref().map(str::as_bytes))
                }
                value => self.set_entry(handle, attr, &name, value),
            },
            (Map::Members(role), Assigned::Object(vnode)) => self.add_member(role, &name, vnode),
            (Map::Members(role), _) => {
                Err(ErrorKind::BadAttributeValueType.saying(format!("{} holds only objects", role.def().name)))
            }
        }
    }

    /// [`set`](Self::set), for any right-hand side.
    pub fn assign(&mut self, handle: Handle, name: &str, assigned: Assigned) -> Result<(), HookError> {
        let value = self.value_of(assigned)?;
        self.set(handle, name, value)
    }

    fn value_of(&mut self, assigned: Assigned) -> Result<Option<Value>, HookError> {
        Ok(match assigned {
            Assigned::Nothing => None,
            Assigned::Value(value) => Some(value),
            Assigned::Bytes(bytes) => Some(Text::from_utf8_lossy(&bytes).into()),
            Assigned::Object(handle) => Some(self.name(handle)?.into()),
        })
    }

    fn position(&mut self, role: Role, name: &str) -> Option<usize> {
        let Positions { covered, by_name } = &mut self.positions;
        for (position, subject) in self.invocation.subjects.iter().enumerate().skip(*covered) {
            by_name.insert((subject.role as u8, subject.object.name.clone()), position);
        }
        *covered = self.invocation.subjects.len();
        by_name.get(&(role as u8, name.into())).copied()
    }
}
