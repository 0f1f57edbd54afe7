//! The values of the WIT world, to and from those of the session.

use grapnel_hook_api::session::{Assigned, Handle, Item};
use grapnel_hook_api::{Chunk, Size, Type, Value};
use grapnel_runtime::engine::{GroupEntry, Lookup, UserEntry};

use crate::bindings::grapnel::hook::pbs as wit;

pub fn lower(item: Item) -> Result<wit::Value, String> {
    let amount = |value: &Value| wit::Amount {
        number: value.as_long().unwrap_or_default().unsigned_abs(),
        spelling: value.to_string(),
    };
    Ok(match item {
        Item::Unset | Item::Verdict => wit::Value::Unset,
        Item::Value(Value::Bool(flag), _) => wit::Value::Boolean(flag),
        Item::Value(Value::Long(number), _) => wit::Value::Long(number),
        Item::Value(Value::Float(number), _) => wit::Value::Float(number),
        Item::Value(value @ Value::Size(_), _) => wit::Value::Size(amount(&value)),
        Item::Value(value @ Value::Duration(_), _) => wit::Value::Duration(amount(&value)),
        Item::Value(value, Type::Sequence) => {
            wit::Value::Texts(value.items().iter().map(ToString::to_string).collect())
        }
        Item::Value(Value::Text(text), _) => wit::Value::Text(text.into()),
        Item::Value(value, _) => wit::Value::Text(value.to_string()),
        Item::Numbers(numbers) => wit::Value::Numbers(numbers),
        Item::Object(handle) => wit::Value::Object(handle.0),
        Item::Objects(handles) => wit::Value::Objects(handles.into_iter().map(|handle| handle.0).collect()),
        Item::Members(_) | Item::Map(_) => wit::Value::Entries,
        Item::Method(method) => return Err(format!("{} is a method: call it", method.name)),
    })
}

pub fn lift(value: wit::Value) -> Result<Assigned, String> {
    Ok(Assigned::Value(match value {
        wit::Value::Unset => return Ok(Assigned::Nothing),
        wit::Value::Bytes(bytes) => return Ok(Assigned::Bytes(bytes)),
        wit::Value::Object(handle) => return Ok(Assigned::Object(Handle(handle))),
        wit::Value::Boolean(flag) => flag.into(),
        wit::Value::Long(number) => number.into(),
        wit::Value::Float(number) => number.into(),
        wit::Value::Size(size) if size.spelling.is_empty() => Size::from_bytes(size.number).into(),
        wit::Value::Size(size) => Type::Size.parse(&size.spelling)?,
        wit::Value::Duration(duration) if duration.spelling.is_empty() => {
            Type::Duration.parse(&duration.number.to_string())?.canonical()
        }
        wit::Value::Duration(duration) => Type::Duration.parse(&duration.spelling)?,
        wit::Value::Text(text) => text.into(),
        wit::Value::Texts(texts) => Value::list(texts),
        wit::Value::Numbers(_) | wit::Value::Objects(_) | wit::Value::Entries => {
            return Err("no attribute takes a value of this type".into());
        }
    }))
}

impl From<Chunk> for wit::Chunk {
    fn from(chunk: Chunk) -> Self {
        let unquoted = |name: &str| (name.into(), chunk.get(name).unwrap_or_default().into());
        let resources = chunk.resources.iter().map(|(name, _)| unquoted(name)).collect();
        Self { count: chunk.count, resources }
    }
}

impl From<wit::Chunk> for Chunk {
    fn from(wit::Chunk { count, resources }: wit::Chunk) -> Self {
        let mut chunk = Self::new(count, Vec::new());
        resources.iter().for_each(|(name, value)| chunk.set(name, value));
        chunk
    }
}

impl From<wit::Lookup> for Lookup {
    fn from(which: wit::Lookup) -> Self {
        match which {
            wit::Lookup::Name(name) => Self::Name(name),
            wit::Lookup::Id(id) => Self::Id(id),
            wit::Lookup::All => Self::All,
        }
    }
}

impl From<UserEntry> for wit::User {
    fn from(UserEntry { name, uid, gid, gecos, home, shell }: UserEntry) -> Self {
        Self { name, uid, gid, gecos, home, shell }
    }
}

impl From<GroupEntry> for wit::Group {
    fn from(GroupEntry { name, gid, members }: GroupEntry) -> Self {
        Self { name, gid, members }
    }
}
