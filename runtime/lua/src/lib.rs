//! Grapnel's Lua hook engine: Lua 5.4 source, compiled once and run in a fresh environment for each call.
//!
//! The Rust modules turn the session's items into Lua values. `environment.lua` builds each call's globals, and
//! `outside.lua` wraps the parts of the standard library that reach files and programs.

mod amount;
mod chunks;
mod errors;
mod json;
mod module;
mod objects;
mod outside;
mod values;

use std::sync::Arc;

use grapnel_hook_api::{Failure, FailureKind};
use grapnel_runtime::engine::{Context, Engine};
use mlua::chunk::ChunkMode;
use mlua::state::{GcGenParams, GcMode};
use mlua::{Function, LuaString, Table};

pub struct Lua {
    state: mlua::Lua,
    /// Gives nothing if the hook ended well, else a message and, unless memory ran out, a traceback.
    run: Function,
}

impl Engine for Lua {
    fn load(context: Context) -> Result<Self, String> {
        let state = mlua::Lua::new();
        let run = prepare(&state, Arc::new(context)).map_err(|error| errors::cause(&error))?;
        Ok(Self { state, run })
    }

    fn call(&mut self) -> Result<(), Failure> {
        let failure = match self.run.call::<(Option<LuaString>, Option<LuaString>)>(()) {
            Ok((None, _)) => return Ok(()),
            Ok((Some(message), Some(traceback))) => Failure {
                kind: FailureKind::Exception,
                message: message.to_string_lossy(),
                detail: errors::own_frames(&traceback.to_string_lossy()),
            },
            Ok((Some(message), None)) => FailureKind::Memory.saying(message.to_string_lossy()),
            Err(mlua::Error::MemoryError(message)) => FailureKind::Memory.saying(message),
            Err(error) => FailureKind::Exception.saying(errors::cause(&error)),
        };
        if failure.kind == FailureKind::Memory {
            _ = self.state.gc_collect();
        }
        Err(failure)
    }
}

fn prepare(lua: &mlua::Lua, context: Arc<Context>) -> mlua::Result<Function> {
    // Half of the worker's cap: the allocator's overhead and the session need the rest.
    lua.set_memory_limit(usize::try_from(context.hook.memory_bytes / 2).unwrap_or(usize::MAX))?;
    // All that a call makes dies young.
    lua.gc_set_mode(GcMode::Generational(GcGenParams::default()));
    lua.set_app_data(context.clone());
    let hook = compile(lua, &context.hook.name, &context.hook.source)?;

    let host = lua.create_table()?;
    let compile_file = |lua: &_, (name, source): (String, LuaString)| compile(lua, &name, &source.as_bytes());
    host.set("compile", lua.create_function(compile_file)?)?;
    errors::register(lua, &host)?;
    objects::register(lua, &host)?;
    outside::register(lua, &host)?;

    let prelude = |source: &'static str| lua.load(source).set_name(format!("={}", errors::PRELUDE));
    let outside: Table = prelude(include_str!("outside.lua")).call(&host)?;
    prelude(include_str!("environment.lua")).call((&host, outside, module::create(lua, &context)?, hook))
}

/// Compiles source text into a function whose first argument is its globals, so that it can run in many.
fn compile(lua: &mlua::Lua, name: &str, source: &[u8]) -> mlua::Result<Function> {
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let shebang: &[u8] = if source.starts_with(b"#") { b"--" } else { b"" };
    let chunk = |parts: &[&[u8]]| lua.load(parts.concat()).set_name(format!("@{name}")).set_mode(ChunkMode::Text);
    // First as it is, so that a syntax error is about the author's text alone.
    chunk(&[shebang, source]).into_function()?;
    chunk(&[b"return function(_ENV, ...) ", shebang, source, b"\nend"]).call(())
}

fn context(lua: &mlua::Lua) -> mlua::AppDataRef<'_, Arc<Context>> {
    lua.app_data_ref().expect("the context is set before any Lua code runs")
}

/// Runs one operation on the session. It must not call Lua code, which could need the session too.
fn with_session<T, E: ToString>(
    lua: &mlua::Lua,
    operation: impl FnOnce(&mut grapnel_hook_api::session::Session) -> Result<T, E>,
) -> mlua::Result<T> {
    operation(&mut context(lua).session()).map_err(errors::raise)
}
