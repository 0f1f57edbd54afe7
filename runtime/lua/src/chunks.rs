//! A select and an `exec_vnode` as plain tables, and back.

use grapnel_hook_api::{Chunk, ExecVnode, Growth, ResourceDefs, Select, Text, ToText};
use mlua::{Lua, LuaString, Result, Table, Value as LuaValue};

use crate::errors::raise;
use crate::values::{lower_value, printed, scalar, text_of};
use crate::with_session;

/// `pbs.chunks`: a list of `{ count, resources, text }`.
pub fn chunks(lua: &Lua, select: LuaString) -> Result<Table> {
    let (select, defs) = (parse(&text_of(&select))?, with_session(lua, |session| session.defs())?);
    let list = lua.create_table_with_capacity(select.chunks.len(), 0)?;
    for chunk in &select.chunks {
        let table = lua.create_table_with_capacity(0, 3)?;
        table.raw_set("count", chunk.count)?;
        table.raw_set("resources", resources(lua, chunk, &defs)?)?;
        table.raw_set("text", chunk.to_text().as_str())?;
        list.raw_push(table)?;
    }
    Ok(list)
}

/// `pbs.select`: checks a text, or spells a list of chunks.
pub fn select(lua: &Lua, source: LuaValue) -> Result<LuaString> {
    let LuaValue::Table(list) = source else {
        let text = printed(&source)?;
        return parse(&text).and_then(|_| lua.create_string(text));
    };
    let defs = with_session(lua, |session| session.defs())?;
    let chunks = list.sequence_values().map(|table| chunk(&table?, &defs)).collect::<Result<_>>()?;
    lua.create_string(Select { chunks }.spell().map_err(raise)?)
}

/// `pbs.increment_chunks`: `growth` is a number, a percentage, or a table of those by the chunks' positions.
pub fn increment_chunks(_: &Lua, (select, growth): (LuaString, LuaValue)) -> Result<String> {
    let select = parse(&text_of(&select))?;
    let read = |position: usize| match &growth {
        LuaValue::Table(table) => table.get::<Option<_>>(position + 1)?.map_or(Ok(Growth::By(0)), |it| growth_of(&it)),
        all => growth_of(all),
    };
    let growths = (0..select.chunks.len()).map(read).collect::<Result<Vec<_>>>()?;
    Ok(select.increment(|position| growths[position]).to_string())
}

/// `pbs.exec_vnode`: a list of `{ chunk, vnode, resources }`.
pub fn exec_vnode(lua: &Lua, text: LuaString) -> Result<Table> {
    let exec_vnode: ExecVnode = text_of(&text).parse().map_err(raise)?;
    let (list, defs) = (lua.create_table()?, with_session(lua, |session| session.defs())?);
    for (shares, position) in exec_vnode.chunks.into_iter().zip(1..) {
        for share in shares {
            let table = lua.create_table_with_capacity(0, 3)?;
            table.raw_set("chunk", position)?;
            table.raw_set("vnode", share.vnode.as_str())?;
            table.raw_set("resources", resources(lua, &Chunk::new(1, share.resources), &defs)?)?;
            list.raw_push(table)?;
        }
    }
    Ok(list)
}

fn parse(select: &str) -> Result<Select> {
    Select::parse(select).map_err(raise)
}

fn resources(lua: &Lua, chunk: &Chunk, defs: &ResourceDefs) -> Result<Table> {
    let table = lua.create_table_with_capacity(0, chunk.resources.len() + 1)?;
    for (name, _) in &chunk.resources {
        let (name, value) = chunk.typed(name, defs);
        table.raw_set(name, lower_value(lua, value)?)?;
    }
    Ok(table)
}

/// Tables have no order: what the chunk's `text` had keeps its place and spelling, and the rest follows by name.
fn chunk(table: &Table, defs: &ResourceDefs) -> Result<Chunk> {
    let as_read = table.get::<Option<LuaString>>("text")?.map(|text| parse(&text_of(&text))).transpose()?;
    let as_read = as_read.and_then(|mut select| select.chunks.pop()).map(|chunk| chunk.resources);
    let mut chunk = Chunk::new(table.get::<Option<u32>>("count")?.unwrap_or(1), as_read.unwrap_or_default());

    let mut wanted: Vec<(Text, Text)> = Vec::new();
    if let Some(resources) = table.get::<Option<Table>>("resources")? {
        resources.for_each(|name: LuaString, value: LuaValue| {
            wanted.push((text_of(&name), scalar(&value)?.to_text()));
            Ok(())
        })?;
    }
    wanted.sort_unstable();
    chunk.revise(wanted, defs);
    Ok(chunk)
}

fn growth_of(value: &LuaValue) -> Result<Growth> {
    scalar(value)?.to_text().parse().map_err(|cause: String| raise(cause))
}
