//! Objects and their maps as userdata: every read, assignment and method call is one operation on the session.

use std::cell::RefCell;

use grapnel_hook_api::session::{Assigned, Entry, Handle, Item, METHODS, Map, MethodDef, Returns};
use grapnel_hook_api::{HookError, Text, Type, Value};
use mlua::{
    Function, IntoLua, Lua, LuaString, MetaMethod, Result, Table, UserData, UserDataMethods, Value as LuaValue,
    Variadic,
};

use crate::errors::raise;
use crate::values::{concatenate, lift, list, lower, printed, text_of};
use crate::with_session;

pub struct Object(pub Handle);

/// Resources, variables or objects by name.
pub struct Entries(pub Map);

/// The Lua function for each row of `METHODS`.
struct Methods(Table);

/// The lists that this call has read. Each is a plain table, whose changes are assigned when the hook ends.
#[derive(Default)]
struct Lists(RefCell<Vec<List>>);

struct List {
    owner: Handle,
    name: Text,
    as_read: Value,
    table: Table,
}

pub fn register(lua: &Lua, host: &Table) -> Result<()> {
    let methods = lua.create_table()?;
    for def in METHODS {
        methods.push(lua.create_function(move |lua, (this, arguments)| request(lua, def, this, arguments))?)?;
    }
    host.set("methods", &methods)?;
    lua.set_app_data(Methods(methods));
    lua.set_app_data(Lists::default());
    host.set("save_lists", lua.create_function(|lua, ()| save_lists(lua))?)?;
    let forget_lists = |lua: &Lua, ()| {
        with_lists(lua, Vec::clear);
        Ok(())
    };
    host.set("forget_lists", lua.create_function(forget_lists)?)
}

pub fn method(lua: &Lua, def: &MethodDef) -> Result<LuaValue> {
    let row = METHODS.iter().position(|known| known.kind == def.kind && known.name == def.name);
    lua.app_data_ref::<Methods>().expect("methods are registered at load").0.raw_get(row.map(|row| row + 1))
}

/// The second result is true for a verdict.
fn request(lua: &Lua, def: &MethodDef, this: LuaValue, arguments: Variadic<LuaValue>) -> Result<(LuaValue, bool)> {
    let Some(handle) = this.as_userdata().and_then(|data| Some(data.borrow::<Object>().ok()?.0)) else {
        return Err(raise(format!("call {0} with a colon: {1}:{0}(...)", def.name, def.kind.name())));
    };
    let arguments = arguments.iter().map(|argument| (!argument.is_nil()).then(|| printed(argument)).transpose());
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    if def.returns == Returns::Never {
        save_lists(lua)?;
    }
    let item = with_session(lua, |session| session.request(handle, def, &arguments))?;
    let is_verdict = item == Item::Verdict;
    Ok((lower(lua, item, handle)?, is_verdict))
}

fn with_lists<T>(lua: &Lua, operation: impl FnOnce(&mut Vec<List>) -> T) -> T {
    operation(&mut lua.app_data_ref::<Lists>().expect("lists are registered at load").0.borrow_mut())
}

fn save_lists(lua: &Lua) -> Result<()> {
    for List { owner, name, as_read, table } in with_lists(lua, std::mem::take) {
        let now = list(&table)?;
        if now != as_read {
            with_session(lua, |session| session.set(owner, &name, Some(now)))?;
        }
    }
    Ok(())
}

fn get(lua: &Lua, owner: Handle, name: &str) -> Result<LuaValue> {
    let item = with_session(lua, |session| session.get(owner, name))?;
    let Item::Value(as_read, Type::Sequence) = &item else { return lower(lua, item, owner) };
    let is_it = |list: &&List| list.owner == owner && list.name.eq_ignore_ascii_case(name);
    // Only the newest few: a loop over every job must not search all that it has read.
    const RECENT: usize = 16;
    if let Some(table) = with_lists(lua, |lists| lists.iter().rev().take(RECENT).find(is_it).map(|it| it.table.clone()))
    {
        return Ok(LuaValue::Table(table));
    }
    let as_read = Value::List(as_read.items().into());
    let table: Table = lua.unpack(lower(lua, item, owner)?)?;
    with_lists(lua, |lists| lists.push(List { owner, name: name.into(), as_read, table: table.clone() }));
    Ok(LuaValue::Table(table))
}

fn set(lua: &Lua, owner: Handle, name: &str, value: Assigned) -> Result<()> {
    with_session(lua, |session| session.assign(owner, name, value))?;
    with_lists(lua, |lists| lists.retain(|list| list.owner != owner || !list.name.eq_ignore_ascii_case(name)));
    Ok(())
}

/// What `pairs` gives: each key with its value, which is read when its turn comes. Unset ones are left out.
fn iterator(
    lua: &Lua,
    keys: Vec<Vec<u8>>,
    read: impl Fn(&Lua, &[u8]) -> Result<LuaValue> + 'static,
) -> Result<Function> {
    let mut keys = keys.into_iter();
    lua.create_function_mut(move |lua, ()| {
        for key in keys.by_ref() {
            let value = read(lua, &key)?;
            if !value.is_nil() {
                return Ok((Some(lua.create_string(key)?), value));
            }
        }
        Ok((None, LuaValue::Nil))
    })
}

impl UserData for Object {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::Index, |lua, this, name: LuaString| get(lua, this.0, &text_of(&name)));
        methods.add_meta_method(MetaMethod::NewIndex, |lua, this, (name, value): (LuaString, LuaValue)| {
            set(lua, this.0, &text_of(&name), lift(&value)?)
        });
        methods.add_meta_method(MetaMethod::ToString, |lua, this, ()| {
            with_session(lua, |session| session.name(this.0).map(String::from))
        });
        methods.add_meta_function(MetaMethod::Concat, concatenate);
        methods.add_meta_function(MetaMethod::Eq, |lua, both: (mlua::AnyUserData, mlua::AnyUserData)| {
            let (Ok(left), Ok(right)) = (both.0.borrow::<Self>(), both.1.borrow::<Self>()) else { return Ok(false) };
            with_session(lua, |session| {
                let mut identity = |handle| Ok::<_, HookError>((session.kind(handle)?, session.name(handle)?));
                Ok::<_, HookError>(identity(left.0)? == identity(right.0)?)
            })
        });
        methods.add_meta_method(MetaMethod::Pairs, |lua, &Self(handle), ()| {
            let names = with_session(lua, |session| session.attribute_names(handle))?;
            let names = names.into_iter().map(Vec::from).collect();
            iterator(lua, names, move |lua, name| get(lua, handle, &String::from_utf8_lossy(name)))
        });
    }
}

fn entry(lua: &Lua, map: Map, key: &[u8]) -> Result<LuaValue> {
    match with_session(lua, |session| session.lookup(map, key))? {
        Entry::Item(item) => lower(lua, item, Handle::EVENT),
        Entry::Bytes(bytes) => lua.create_string(bytes)?.into_lua(lua),
    }
}

impl UserData for Entries {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::Index, |lua, this, key: LuaString| entry(lua, this.0, &key.as_bytes()));
        methods.add_meta_method(MetaMethod::NewIndex, |lua, this, (key, value): (LuaString, LuaValue)| {
            let value = lift(&value)?;
            with_session(lua, |session| session.assign_entry(this.0, &key.as_bytes(), value))
        });
        methods.add_meta_method(MetaMethod::Len, |lua, this, ()| {
            with_session(lua, |session| session.keys(this.0).map(|keys| keys.len()))
        });
        methods.add_meta_method(MetaMethod::Pairs, |lua, &Self(map), ()| {
            iterator(lua, with_session(lua, |session| session.keys(map))?, move |lua, key| entry(lua, map, key))
        });
        methods.add_meta_function(MetaMethod::Concat, concatenate);
        methods.add_meta_method(MetaMethod::ToString, |lua, this, ()| {
            with_session(lua, |session| match this.0 {
                Map::Of(owner, attr) if attr.value_type() == Type::Vars => {
                    session.variables(owner, attr).map(|variables| variables.to_string())
                }
                Map::Of(owner, attr) => session.resources(owner, attr).map(|resources| resources.to_string()),
                Map::Members(_) => session.keys(this.0).map(|keys| String::from_utf8_lossy(&keys.join(&b',')).into()),
            })
        });
    }
}
