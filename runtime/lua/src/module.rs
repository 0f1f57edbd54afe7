//! The `pbs` table. It is made once; each call sees it through a view of its own.

use grapnel_hook_api::session::Handle;
use grapnel_hook_api::{LogLine, Text, Type, constants};
use grapnel_runtime::engine::{Context, GroupEntry, Lookup, UserEntry};
use mlua::{Either, FromLuaMulti, IntoLuaMulti, Lua, Result, Table, Value as LuaValue};

use crate::amount::Amount;
use crate::objects::Object;
use crate::values::printed;
use crate::{chunks, context, json, outside};

pub fn create(lua: &Lua, hook: &Context) -> Result<Table> {
    let pbs = lua.create_table_from(constants::all())?;
    for (name, prefix) in constants::REVERSE_MAPS {
        pbs.set(name.to_string(), lua.create_table_from(constants::reverse(prefix))?)?;
    }
    pbs.set("pbs_conf", hook.pbs_conf.clone())?;
    pbs.set("hook_config_filename", hook.config_file.as_deref())?;
    if let Some(config) = &hook.hook.config {
        let text = config.content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&config.content);
        pbs.set("config", lua.create_string(text)?)?;
    }
    let codec = [("decode", lua.create_function(json::decode)?), ("encode", lua.create_function(json::encode)?)];
    pbs.set("json", lua.create_table_from(codec)?)?;

    let module = Module { lua, pbs };
    for (name, handle) in [("event", Handle::EVENT), ("server", Handle::SERVER)] {
        // These handles are good in every call, so one userdata serves them all.
        let object = lua.create_userdata(Object(handle))?;
        module.add(name, move |_, ()| Ok(object.clone()))?;
    }
    module.add("vnode", |lua, name: String| Ok(Object(context(lua).session().new_vnode(&name))))?;
    module.add("size", |_, value| Amount::of(Type::Size, &value))?;
    module.add("duration", |_, value| Amount::of(Type::Duration, &value))?;
    module.add("chunks", chunks::chunks)?;
    module.add("select", chunks::select)?;
    module.add("increment_chunks", chunks::increment_chunks)?;
    module.add("exec_vnode", chunks::exec_vnode)?;
    module.add("logmsg", |lua, (level, text)| log(lua, level, None, &text))?;
    module.add("logjobmsg", |lua, (job, text)| log(lua, constants::LOG_DEBUG, Some(printed(&job)?), &text))?;
    module.add("get_local_nodename", |lua, ()| Ok(context(lua).session().local_host().to_owned()))?;
    module.add("now", |lua, ()| Ok(context(lua).session().invocation().now))?;
    module.add("user", |lua, which| Ok(users(lua, lookup(which))?.pop()))?;
    module.add("users", |lua, ()| users(lua, Lookup::All))?;
    module.add("group", |lua, which| Ok(groups(lua, context(lua).system.groups(lookup(which)))?.pop()))?;
    module.add("groups", |lua, ()| groups(lua, context(lua).system.groups(Lookup::All)))?;
    module.add("groups_of", |lua, user: String| groups(lua, context(lua).system.groups_of(&user)))?;
    module.add("run", outside::run)?;
    Ok(module.pbs)
}

struct Module<'a> {
    lua: &'a Lua,
    pbs: Table,
}

impl Module<'_> {
    fn add<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        function: impl Fn(&Lua, A) -> Result<R> + 'static,
    ) -> Result<()> {
        self.pbs.set(name, self.lua.create_function(function)?)
    }
}

fn log(lua: &Lua, level: i64, job: Option<Text>, text: &LuaValue) -> Result<()> {
    let line = LogLine { level, job, text: printed(text)?.into() };
    context(lua).session().log(line);
    Ok(())
}

fn lookup(which: Either<i64, String>) -> Lookup {
    match which {
        Either::Left(id) => Lookup::Id(id.try_into().unwrap_or(u32::MAX)),
        Either::Right(name) => Lookup::Name(name),
    }
}

fn users(lua: &Lua, which: Lookup) -> Result<Vec<Table>> {
    let table = |UserEntry { name, uid, gid, gecos, home, shell }| {
        let table = lua.create_table_from([("name", name), ("gecos", gecos), ("home", home), ("shell", shell)])?;
        table.set("uid", uid)?;
        table.set("gid", gid)?;
        Ok(table)
    };
    let found = context(lua).system.users(which);
    found.into_iter().map(table).collect()
}

fn groups(lua: &Lua, found: Vec<GroupEntry>) -> Result<Vec<Table>> {
    let table = |GroupEntry { name, gid, members }| {
        let table = lua.create_table_from([("name", name)])?;
        table.set("gid", gid)?;
        table.set("members", members)?;
        Ok(table)
    };
    found.into_iter().map(table).collect()
}
