//! Errors as a hook and its admin see them: text that starts with the hook's own line.

use mlua::{Error, Lua, Result, Table, Value};

/// The chunk name of the engine's own Lua code.
pub const PRELUDE: &str = "[grapnel]";

pub fn raise(message: impl ToString) -> Error {
    Error::RuntimeError(message.to_string())
}

/// The message, without the layers that mlua puts around it.
pub fn cause(error: &Error) -> String {
    match error {
        Error::CallbackError { cause: inner, .. } | Error::WithContext { cause: inner, .. } => cause(inner),
        Error::BadArgument { pos, cause: inner, .. } => format!("bad argument #{pos}: {}", cause(inner)),
        Error::RuntimeError(message) | Error::MemoryError(message) | Error::SyntaxError { message, .. } => {
            message.clone()
        }
        other => other.to_string(),
    }
}

/// A traceback without the engine's frames.
pub fn own_frames(traceback: &str) -> String {
    let is_own = |line: &&str| !line.contains(PRELUDE) && !line.trim_start().starts_with("[C]");
    traceback.lines().filter(is_own).collect::<Vec<_>>().join("\n").replace("in upvalue 'hook'", "in main chunk")
}

pub fn register(lua: &Lua, host: &Table) -> Result<()> {
    host.set("traceback", lua.create_function(|lua, ()| lua.traceback(None, 1))?)?;
    host.set("describe", lua.create_function(describe)?)
}

/// Turns an error from Rust into text, as Lua's own are, and says whether it is for lack of memory.
/// It runs as a message handler, while the faulty frame is still on the stack.
fn describe(lua: &Lua, error: Value) -> Result<(Value, bool)> {
    let Value::Error(error) = error else { return Ok((error, false)) };
    let is_memory = |error: &Error| match error {
        Error::CallbackError { cause, .. } => matches!(**cause, Error::MemoryError(_)),
        _ => false,
    };
    Ok((lua.pack(place(lua) + &cause(&error))?, is_memory(&error)))
}

fn place(lua: &Lua) -> String {
    let frames = (1..).map_while(|level| {
        lua.inspect_stack(level, |frame| {
            let source = frame.source().short_src.filter(|source| source != PRELUDE)?;
            Some(format!("{source}:{}: ", frame.current_line()?))
        })
    });
    frames.flatten().next().unwrap_or_default()
}
