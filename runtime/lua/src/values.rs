//! Lua's values, to and from those of the session.

use grapnel_hook_api::session::{Assigned, Handle, Item, Map};
use grapnel_hook_api::{Text, ToText, Type, Value, Vars};
use mlua::{IntoLua, Lua, LuaString, Result, Table, Value as LuaValue};

use crate::amount::Amount;
use crate::errors::raise;
use crate::objects::{self, Entries, Object};

/// `owner` is the object that the item was read from.
pub fn lower(lua: &Lua, item: Item, owner: Handle) -> Result<LuaValue> {
    match item {
        Item::Unset | Item::Verdict => Ok(LuaValue::Nil),
        Item::Value(value, Type::Sequence) => {
            lua.create_sequence_from(value.items().iter().map(Text::as_str)).map(LuaValue::Table)
        }
        Item::Value(value, _) => lower_value(lua, value),
        Item::Numbers(numbers) => numbers.into_lua(lua),
        Item::Object(handle) => Object(handle).into_lua(lua),
        Item::Objects(handles) => lua.create_sequence_from(handles.into_iter().map(Object)).map(LuaValue::Table),
        Item::Members(role) => Entries(Map::Members(role)).into_lua(lua),
        Item::Map(attr) => Entries(Map::Of(owner, attr)).into_lua(lua),
        Item::Method(def) => objects::method(lua, def),
    }
}

pub fn lower_value(lua: &Lua, value: Value) -> Result<LuaValue> {
    match value {
        Value::Bool(flag) => flag.into_lua(lua),
        Value::Long(number) => number.into_lua(lua),
        Value::Float(number) => number.into_lua(lua),
        Value::Size(_) | Value::Duration(_) => Amount(value).into_lua(lua),
        Value::Text(text) => text.as_str().into_lua(lua),
        other => other.to_text().as_str().into_lua(lua),
    }
}

pub fn lift(value: &LuaValue) -> Result<Assigned> {
    Ok(match value {
        LuaValue::Nil => Assigned::Nothing,
        LuaValue::String(text) => Assigned::Bytes(text.as_bytes().to_vec()),
        LuaValue::UserData(data) if data.is::<Object>() => Assigned::Object(data.borrow::<Object>()?.0),
        LuaValue::Table(table) if table.raw_len() > 0 || table.is_empty() => Assigned::Value(list(table)?),
        LuaValue::Table(table) => Assigned::Value(variables(table)?.into()),
        other => Assigned::Value(scalar(other)?),
    })
}

/// A boolean, number, string, size or duration. A whole float, such as `8 / 2`, is a whole number.
pub fn scalar(value: &LuaValue) -> Result<Value> {
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    Ok(match value {
        LuaValue::Boolean(flag) => (*flag).into(),
        LuaValue::Integer(number) => (*number).into(),
        LuaValue::Number(number) if number.fract() == 0.0 && number.abs() < EXACT => (*number as i64).into(),
        LuaValue::Number(number) => (*number).into(),
        LuaValue::String(text) => text_of(text).into(),
        LuaValue::UserData(data) if data.is::<Amount>() => data.borrow::<Amount>()?.0.clone(),
        other => {
            return Err(raise(format!(
                "expected a string, number, boolean, size or duration, got {}",
                other.type_name()
            )));
        }
    })
}

pub fn list(table: &Table) -> Result<Value> {
    let items = table.sequence_values().map(|item| printed(&item?));
    items.collect::<Result<Vec<_>>>().map(Value::list)
}

fn variables(table: &Table) -> Result<Vars> {
    let mut entries = Vec::new();
    table.for_each(|name: LuaString, value: LuaString| {
        let entry = (name.as_bytes().to_vec(), value.as_bytes().to_vec());
        if !Vars::is_valid(&entry.0, &entry.1) {
            return Err(raise(format!("an environment cannot hold the variable {name:?}")));
        }
        entries.push(entry);
        Ok(())
    })?;
    entries.sort_unstable();
    Ok(entries.into_iter().collect())
}

pub fn text_of(text: &LuaString) -> Text {
    Text::from_utf8_lossy(&text.as_bytes())
}

/// As `tostring`, so it may run the hook's code.
pub fn printed(value: &LuaValue) -> Result<Text> {
    match value {
        LuaValue::String(text) => Ok(text_of(text)),
        other => other.to_string().map(Text::from),
    }
}

/// The `..` of every userdata.
pub fn concatenate(lua: &Lua, (left, right): (LuaValue, LuaValue)) -> Result<LuaString> {
    let bytes = |value: &LuaValue| match value {
        LuaValue::String(text) => Ok(text.as_bytes().to_vec()),
        LuaValue::Integer(_) | LuaValue::Number(_) | LuaValue::UserData(_) => value.to_string().map(String::into_bytes),
        other => Err(raise(format!("attempt to concatenate a {} value", other.type_name()))),
    };
    lua.create_string([bytes(&left)?, bytes(&right)?].concat())
}
