//! Where the objects behind handles come from: the invocation, a cache, or the server when first read.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Handle, Session, wrong_answer};
use crate::attribute::LIVE;
use crate::{Answer, Attr, Edit, ErrorKind, HookError, Kind, Object, Query, ResourceDefs, Text, Value};

#[derive(Clone)]
pub(super) enum Slot {
    Subject(usize),
    /// Known by name. `fresh` once the object has been fetched in this call.
    Named {
        kind: Kind,
        name: Text,
        object: Option<Arc<Object>>,
        fresh: bool,
    },
    Listed {
        listing: usize,
        row: usize,
    },
    /// A vnode that the hook has made and not yet put into `vnode_list`.
    Detached(Box<(Object, Vec<Edit>)>),
}

impl Slot {
    pub fn server() -> Self {
        Self::named(Kind::Server, Text::default())
    }

    pub fn named(kind: Kind, name: Text) -> Self {
        Self::Named { kind, name, object: None, fresh: false }
    }

    pub fn fetched(object: Object) -> Self {
        Self::Named { kind: object.kind, name: object.name.clone(), object: Some(Arc::new(object)), fresh: true }
    }
}

/// Many objects, whose attributes are fetched a page of one column at a time.
pub(super) struct Listing {
    kind: Kind,
    keys: Vec<u64>,
    columns: Vec<Column>,
}

struct Column {
    attr: Option<Attr>,
    resource: Option<Text>,
    pages: Vec<Option<Vec<Option<Value>>>>,
}

/// The server, its queues and the resource definitions, for as long as none of them changes.
#[derive(Default)]
pub(super) struct Cache {
    version: u64,
    pub defs: Option<Arc<ResourceDefs>>,
    objects: HashMap<(Kind, Text), Arc<Object>>,
}

impl Cache {
    pub fn renew(&mut self, version: u64) {
        if version != self.version {
            *self = Self { version, ..Self::default() };
        }
    }
}

impl Session {
    pub fn kind(&self, handle: Handle) -> Result<Kind, HookError> {
        Ok(match self.slot(handle)? {
            Slot::Subject(position) => self.invocation.subjects[*position].object.kind,
            Slot::Named { kind, .. } => *kind,
            Slot::Listed { listing, .. } => self.listings[*listing].kind,
            Slot::Detached(_) => Kind::Vnode,
        })
    }

    /// A job's or reservation's id, or another object's name. It is also how the object prints.
    pub fn name(&mut self, handle: Handle) -> Result<Text, HookError> {
        Ok(match self.slot(handle)? {
            Slot::Subject(position) => self.invocation.subjects[*position].object.name.clone(),
            Slot::Named { kind: Kind::Server, .. } => {
                self.load(handle, false)?.map(|server| server.name.clone()).unwrap_or_default()
            }
            Slot::Named { name, .. } => name.clone(),
            Slot::Detached(vnode) => vnode.0.name.clone(),
            &Slot::Listed { listing, row } => match self.cell(listing, row, None, None)? {
                Some(Value::Text(name)) => name,
                _ => Text::default(),
            },
        })
    }

    pub(super) fn index(&self, handle: Handle) -> Result<usize, HookError> {
        let (call, index) = ((handle.0 >> 32) as u32, handle.0 as u32 as usize);
        if handle == Handle::EVENT || handle == Handle::SERVER || (call == self.call && index < self.slots.len()) {
            return Ok(index);
        }
        Err(ErrorKind::Runtime.saying("this object belongs to an earlier call of the hook"))
    }

    pub(super) fn slot(&self, handle: Handle) -> Result<&Slot, HookError> {
        self.index(handle).map(|index| &self.slots[index])
    }

    pub(super) fn add(&mut self, slot: Slot) -> Handle {
        self.slots.push(slot);
        Handle(u64::from(self.call) << 32 | (self.slots.len() - 1) as u64)
    }

    /// An attribute or, with a `resource`, one entry of it.
    pub(super) fn value(
        &mut self,
        handle: Handle,
        attr: Attr,
        resource: Option<&str>,
    ) -> Result<Option<Value>, HookError> {
        let read = |object: &Object| match resource {
            Some(name) => object.attrs.resources(attr).get(name).cloned(),
            None => object.attrs.get(attr).cloned(),
        };
        Ok(match self.slot(handle)? {
            Slot::Subject(position) => read(&self.invocation.subjects[*position].object),
            Slot::Detached(vnode) => read(&vnode.0),
            Slot::Named { .. } => self.load(handle, attr.has(LIVE))?.and_then(|object| read(&object)),
            &Slot::Listed { listing, row } => self.cell(listing, row, Some(attr), resource)?,
        })
    }

    pub(super) fn find(&mut self, kind: Kind, name: &str) -> Result<Option<Handle>, HookError> {
        let name = if kind == Kind::Queue { name.split('@').next().unwrap_or(name) } else { name };
        let handle = self.add(Slot::named(kind, name.into()));
        Ok(self.load(handle, false)?.map(|_| handle))
    }

    pub(super) fn list(&mut self, kind: Kind, queue: Option<Text>) -> Result<Vec<Handle>, HookError> {
        let Answer::Keys(keys) = self.ask(&Query::List { kind, queue })? else { return Err(wrong_answer()) };
        let listing = self.listings.len();
        let handles = (0..keys.len()).map(|row| self.add(Slot::Listed { listing, row })).collect();
        self.listings.push(Listing { kind, keys, columns: Vec::new() });
        Ok(handles)
    }

    fn load(&mut self, handle: Handle, live: bool) -> Result<Option<Arc<Object>>, HookError> {
        let index = self.index(handle)?;
        let Slot::Named { kind, name, object, fresh } = &self.slots[index] else { return Ok(None) };
        if *fresh || (object.is_some() && !live) {
            return Ok(object.clone());
        }
        let key = (*kind, name.clone());
        let (object, fresh) = match self.cache.objects.get(&key).filter(|_| !live) {
            Some(cached) => (Some(cached.clone()), false),
            None => match self.ask(&Query::Find { kind: key.0, name: key.1.clone() })? {
                Answer::Object(object) => (object.map(Arc::new), true),
                _ => return Err(wrong_answer()),
            },
        };
        let name = object.as_ref().map_or(&key.1, |object| &object.name).clone();
        self.slots[index] = Slot::Named { kind: key.0, name, object: object.clone(), fresh };
        if let (Some(object), Kind::Server | Kind::Queue, true) = (&object, key.0, fresh) {
            self.cache.objects.insert(key, object.clone());
        }
        Ok(object)
    }

    fn cell(
        &mut self,
        listing: usize,
        row: usize,
        attr: Option<Attr>,
        resource: Option<&str>,
    ) -> Result<Option<Value>, HookError> {
        let Listing { kind, keys, columns } = &mut self.listings[listing];
        let known = columns.iter().position(|column| column.attr == attr && column.resource.as_deref() == resource);
        let column = known.unwrap_or_else(|| {
            columns.push(Column {
                attr,
                resource: resource.map(Text::from),
                pages: vec![None; keys.len().div_ceil(Query::PAGE)],
            });
            columns.len() - 1
        });
        let page = row / Query::PAGE;
        if columns[column].pages[page].is_none() {
            let keys = keys.chunks(Query::PAGE).nth(page).unwrap_or_default().to_vec();
            let query = Query::Column { kind: *kind, keys, attr, resource: resource.map(Text::from) };
            let Answer::Column(values) = self.ask(&query)? else { return Err(wrong_answer()) };
            self.listings[listing].columns[column].pages[page] = Some(values);
        }
        let values = self.listings[listing].columns[column].pages[page].as_deref().unwrap_or_default();
        values.get(row % Query::PAGE).cloned().ok_or_else(wrong_answer)
    }
}
