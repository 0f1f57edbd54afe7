//! `pbs.json`, since Lua cannot read a config file, or write `resources_used` as an object, without it.

use mlua::{IntoLua, Lua, LuaString, Result, Value as LuaValue};
use serde_json::Value as Json;

use crate::errors::raise;
use crate::values::printed;

/// As deep as `serde_json` reads. It also stops a table that holds itself.
const MAX_DEPTH: usize = 128;

pub fn decode(lua: &Lua, text: LuaString) -> Result<LuaValue> {
    let bytes = text.as_bytes();
    let json = serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes));
    lower(lua, json.map_err(|error| raise(format!("this is not JSON: {error}")))?)
}

pub fn encode(_: &Lua, value: LuaValue) -> Result<String> {
    lift(&value, 0).map(|json| json.to_string())
}

fn lower(lua: &Lua, json: Json) -> Result<LuaValue> {
    match json {
        Json::Null => Ok(LuaValue::Nil),
        Json::Bool(flag) => flag.into_lua(lua),
        Json::Number(number) => number.as_i64().map_or(number.as_f64().into_lua(lua), |whole| whole.into_lua(lua)),
        Json::String(text) => text.into_lua(lua),
        Json::Array(items) => {
            let table = lua.create_table_with_capacity(items.len(), 0)?;
            items.into_iter().zip(1..).try_for_each(|(item, position)| table.raw_seti(position, lower(lua, item)?))?;
            table.into_lua(lua)
        }
        Json::Object(members) => {
            let table = lua.create_table_with_capacity(0, members.len())?;
            members.into_iter().try_for_each(|(name, member)| table.raw_set(name, lower(lua, member)?))?;
            table.into_lua(lua)
        }
    }
}

fn lift(value: &LuaValue, depth: usize) -> Result<Json> {
    Ok(match value {
        _ if depth > MAX_DEPTH => return Err(raise(format!("JSON nests at most {MAX_DEPTH} deep"))),
        LuaValue::Nil => Json::Null,
        LuaValue::Boolean(flag) => (*flag).into(),
        LuaValue::Integer(number) => (*number).into(),
        LuaValue::Number(number) if number.is_finite() => (*number).into(),
        LuaValue::String(_) | LuaValue::UserData(_) => printed(value)?.as_str().into(),
        LuaValue::Table(table)
            if table.raw_len() > 0 && table.pairs::<LuaValue, LuaValue>().count() == table.raw_len() =>
        {
            table.sequence_values().map(|item| lift(&item?, depth + 1)).collect::<Result<_>>()?
        }
        LuaValue::Table(table) => {
            let mut members = serde_json::Map::new();
            table.for_each(|name: String, member| lift(&member, depth + 1).map(|it| drop(members.insert(name, it))))?;
            members.sort_keys();
            members.into()
        }
        other => return Err(raise(format!("JSON cannot hold this {}", other.type_name()))),
    })
}
