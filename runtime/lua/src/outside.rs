//! Asks the sandbox before a hook touches a file or starts a program. A denial is recorded, which fails the call
//! whatever the hook does with the error.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use grapnel_hook_api::Verdict;
use grapnel_runtime::engine::Attempt;
use mlua::{Lua, LuaString, Result, Table, Value as LuaValue};

use crate::context;
use crate::errors::raise;

pub fn register(lua: &Lua, host: &Table) -> Result<()> {
    host.set("may_read", lua.create_function(|lua, path: PathBuf| check(lua, Attempt::Read(&path)))?)?;
    host.set("may_write", lua.create_function(|lua, path: PathBuf| check(lua, Attempt::Write(&path)))?)?;
    let may_start = |lua: &Lua, (shell, line): (PathBuf, Option<LuaString>)| {
        check_program(lua, &shell, line.map(|line| line.to_string_lossy()).as_deref())
    };
    host.set("may_start", lua.create_function(may_start)?)?;
    host.set("temporary_file", lua.create_function(temporary_file)?)?;
    let refuse = |lua: &Lua, message| {
        context(lua).session().decide(Verdict::Reject(message));
        Ok(())
    };
    host.set("refuse", lua.create_function(refuse)?)
}

/// `pbs.run`: starts a program with no shell between, and gives its output, its exit status and its errors.
pub fn run(lua: &Lua, words: Table) -> Result<(LuaString, i32, LuaString)> {
    let word = |word: Result<LuaValue>| match word? {
        text @ LuaValue::String(_) => lua.unpack(text),
        other => other.to_string().map(OsString::from),
    };
    let words = words.sequence_values().map(word).collect::<Result<Vec<_>>>()?;
    let (program, arguments) = words.split_first().ok_or_else(|| raise("pbs.run needs a program"))?;
    let line = arguments.get(1).filter(|_| arguments[0] == "-c");
    check_program(lua, Path::new(program), line.and_then(|line| line.to_str()))?;
    let output = Command::new(program).args(arguments).stdin(Stdio::piped()).output();
    let output = output.map_err(|error| raise(format!("{}: {error}", program.display())))?;
    let status = output.status.code().unwrap_or(128 + output.status.signal().unwrap_or_default());
    Ok((lua.create_string(output.stdout)?, status, lua.create_string(output.stderr)?))
}

fn check_program(lua: &Lua, program: &Path, line: Option<&str>) -> Result<()> {
    check(lua, Attempt::Exec { program, line, search_path: std::env::var("PATH").ok().as_deref() })
}

fn check(lua: &Lua, attempt: Attempt<'_>) -> Result<()> {
    let context = context(lua);
    context.system.check(attempt).map_err(|denial| {
        let error = raise(format!("{} needs a grant: {}", denial.subject, denial.command(&context.hook.name)));
        context.session().deny(denial);
        error
    })
}

/// Lua's own would be in `/tmp`, whatever `TMPDIR` says.
fn temporary_file(lua: &Lua, (): ()) -> Result<PathBuf> {
    let file = tempfile::NamedTempFile::new_in(&context(lua).private_folder).map_err(raise)?;
    file.into_temp_path().keep().map_err(raise)
}
