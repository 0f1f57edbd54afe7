//! Sees what a hook is about to do, and records what the sandbox will stop, so that no `except` can hide it.
//!
//! This only explains. The kernel enforces, also where Python raises no audit event.

use std::ffi::{CStr, OsString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use grapnel_hook_api::{Denial, Grant, constants};
use grapnel_runtime::engine::Attempt;
use pyo3::exceptions::PyPermissionError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::context::{self, with_session};
use crate::convert::{shown, to_bytes};
use crate::{output, reset};

type Arguments<'py> = Bound<'py, PyTuple>;
type Check = fn(&Arguments<'_>) -> PyResult<()>;

unsafe extern "C" {
    fn PySys_AddAuditHook(
        hook: unsafe extern "C" fn(*const c_char, *mut ffi::PyObject, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
}

pub fn install(py: Python<'_>) -> PyResult<()> {
    // SAFETY: the interpreter's lock is held, and `observe` has the signature that CPython documents.
    if unsafe { PySys_AddAuditHook(observe, std::ptr::null_mut()) } == 0 { Ok(()) } else { Err(PyErr::fetch(py)) }
}

pub fn export(native: &Bound<'_, PyModule>) -> PyResult<()> {
    native.add_function(wrap_pyfunction!(require_read, native)?)
}

unsafe extern "C" fn observe(event: *const c_char, arguments: *mut ffi::PyObject, _: *mut c_void) -> c_int {
    // SAFETY: CPython passes the event's name as a C string.
    let event = unsafe { CStr::from_ptr(event) }.to_bytes();
    if event == b"os.chdir" {
        reset::MOVED.store(true, Ordering::Relaxed);
    }
    let Some(check) = check_for(event).filter(|_| context::get().hook.sandbox) else { return 0 };
    Python::attach(|py| {
        // SAFETY: CPython passes a tuple, which lives until this returns.
        let arguments = unsafe { Bound::from_borrowed_ptr(py, arguments).cast_into_unchecked() };
        match check(&arguments) {
            Err(error) if error.is_instance_of::<PyPermissionError>(py) => {
                error.restore(py);
                -1
            }
            // Arguments that make no sense are for the function itself to refuse.
            _ => 0,
        }
    })
}

/// The numbers are the places of the arguments in CPython's table of audit events.
fn check_for(event: &[u8]) -> Option<Check> {
    Some(match event {
        b"open" => open,
        b"os.listdir" | b"os.scandir" | b"os.chdir" | b"sqlite3.connect" => |given| read(path(given, 0, None)?),
        b"os.mkdir" => |given| write(path(given, 0, Some(2))?.filter(|path| !path.exists())),
        b"os.remove" | b"os.rmdir" => |given| write(path(given, 0, Some(1))?),
        b"os.chmod" => |given| write(path(given, 0, Some(2))?),
        b"os.utime" => |given| write(path(given, 0, Some(3))?),
        b"os.truncate" | b"os.setxattr" | b"os.removexattr" => |given| write(path(given, 0, None)?),
        b"os.symlink" => |given| write(path(given, 1, Some(2))?),
        b"os.rename" | b"os.link" => |given| write(path(given, 0, Some(2))?).and(write(path(given, 1, Some(3))?)),
        b"os.chown" => change_owner,
        b"os.kill" => |given| signal(given.get_item(0)?.extract()?, given.get_item(1)?.extract()?),
        b"os.killpg" => {
            |given| signal(given.get_item(0)?.extract::<i32>()?.wrapping_neg(), given.get_item(1)?.extract()?)
        }
        b"os.system" => |given| start(Path::new("/bin/sh"), as_path(&given.get_item(0)?), None),
        b"os.exec" | b"os.posix_spawn" => {
            |given| path(given, 0, None)?.map_or(Ok(()), |program| start(&program, command_line(given), None))
        }
        b"os.fork" | b"os.forkpty" => fork,
        b"subprocess.Popen" => start_subprocess,
        b"socket.__new__" => open_socket,
        b"socket.getaddrinfo" | b"socket.gethostbyname" | b"socket.gethostbyaddr" => resolve,
        b"syslog.syslog" => log_for_syslog,
        _ => return None,
    })
}

fn require(attempt: Attempt<'_>) -> PyResult<()> {
    context::get().system.check(attempt).map_err(deny)
}

fn deny(denial: Denial) -> PyErr {
    let message =
        format!("the sandbox stopped the use of {}: {}", denial.subject, denial.command(&context::get().hook.name));
    with_session(|session| session.deny(denial));
    PyPermissionError::new_err((libc::EACCES, message))
}

/// A denial of `path` is put down to `folder`, if one is given, since that is what the admin should grant.
#[pyfunction]
#[pyo3(signature = (path, folder = None))]
fn require_read(path: &Bound<'_, PyAny>, folder: Option<String>) -> PyResult<()> {
    let Some(path) = as_path(path) else { return Ok(()) };
    let checked = context::get().system.check(Attempt::Read(&path));
    checked.map_err(|denial| deny(Denial { subject: folder.unwrap_or(denial.subject), ..denial }))
}

/// `None` for a file descriptor, which was checked when it was opened.
fn as_path(object: &Bound<'_, PyAny>) -> Option<PathBuf> {
    // SAFETY: the pointer is a live object, and the result is a new reference or null with an error set.
    let path = unsafe { Bound::from_owned_ptr_or_err(object.py(), ffi::PyOS_FSPath(object.as_ptr())) };
    Some(OsString::from_vec(to_bytes(&path.ok()?).ok()?).into())
}

/// `folder` is the place of the descriptor that a relative path starts from. Such a path is left to the kernel.
fn path(given: &Arguments<'_>, place: usize, folder: Option<usize>) -> PyResult<Option<PathBuf>> {
    let descriptor = folder.map(|place| given.get_item(place)?.extract::<i32>()).transpose()?;
    let path = as_path(&given.get_item(place)?);
    Ok(path.filter(|path| path.is_absolute() || descriptor.is_none_or(|descriptor| descriptor < 0)))
}

/// The import system looks into every folder on `sys.path`, which is harmless. See `_pbs_process.MissingModule`.
fn read(path: Option<PathBuf>) -> PyResult<()> {
    let Some(Err(denial)) = path.map(|path| context::get().system.check(Attempt::Read(&path))) else { return Ok(()) };
    let searching = |(file, function): &(String, String)| function == "_fill_cache" || file == "<frozen zipimport>";
    if callers()?.first().is_some_and(searching) { Ok(()) } else { Err(deny(denial)) }
}

fn write(path: Option<PathBuf>) -> PyResult<()> {
    path.map_or(Ok(()), |path| require(Attempt::Write(&path)))
}

fn open(given: &Arguments<'_>) -> PyResult<()> {
    let (mode, flags): (Option<String>, c_int) = (given.get_item(1)?.extract()?, given.get_item(2)?.extract()?);
    let writes = flags & (libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC) != 0
        || mode.is_some_and(|mode| mode.contains(['w', 'a', 'x', '+']));
    if writes { write(path(given, 0, None)?) } else { read(path(given, 0, None)?) }
}

fn change_owner(given: &Arguments<'_>) -> PyResult<()> {
    write(path(given, 0, Some(3))?)?;
    let (user, group): (i64, i64) = (given.get_item(1)?.extract()?, given.get_item(2)?.extract()?);
    let os = given.py().import("os")?;
    let keeps_user = user == -1 || os.call_method0("geteuid")?.eq(user)?;
    let keeps_group =
        group == -1 || os.call_method0("getegid")?.eq(group)? || os.call_method0("getgroups")?.contains(group)?;
    if keeps_user && keeps_group { Ok(()) } else { require(Attempt::Root("chown")) }
}

fn signal(process: i32, signal: i32) -> PyResult<()> {
    if signal == 0 { Ok(()) } else { require(Attempt::Signal(process)) }
}

/// No grant opens the syslog's socket, so the line goes to the hook's log.
fn log_for_syslog(given: &Arguments<'_>) -> PyResult<()> {
    output::log(constants::LOG_DEBUG, shown(&given.get_item(1)?)?.into());
    Ok(())
}

fn command_line(given: &Arguments<'_>) -> Option<PathBuf> {
    let word = |place: usize| as_path(&given.get_item(1).ok()?.get_item(place).ok()?);
    word(1).filter(|option| option == Path::new("-c")).and_then(|_| word(2))
}

fn start(program: &Path, line: Option<PathBuf>, search_path: Option<String>) -> PyResult<()> {
    let search_path = search_path.or_else(|| std::env::var("PATH").ok());
    require(Attempt::Exec {
        program,
        line: line.as_deref().and_then(Path::to_str),
        search_path: search_path.as_deref(),
    })
}

fn start_subprocess(given: &Arguments<'_>) -> PyResult<()> {
    let Some(mut program) = path(given, 0, None)? else { return Ok(()) };
    if let Some(folder) = path(given, 2, None)?.filter(|_| program.components().count() > 1) {
        program = folder.join(program);
    }
    let folders = given.py().import("os")?.call_method1("get_exec_path", (given.get_item(3)?,))?;
    start(&program, command_line(given), Some(folders.extract::<Vec<String>>()?.join(":")))
}

/// Any grant to start a program lets a hook fork. The one to suggest is for Python itself.
fn fork(given: &Arguments<'_>) -> PyResult<()> {
    let grants = &context::get().hook.grants;
    if grants.pbs || !grants.exec.is_empty() {
        return Ok(());
    }
    let subject = given.py().import("sys")?.getattr("executable")?.extract()?;
    Err(deny(Denial { grant: Grant::Exec, subject }))
}

fn open_socket(given: &Arguments<'_>) -> PyResult<()> {
    let Err(denial) = context::get().system.check(Attempt::Net("a socket")) else { return Ok(()) };
    let callers = callers()?;
    let paired = callers.iter().take(2).any(|(_, function)| function == "socketpair");
    // urllib3 and others find out whether there is IPv6 as they are imported.
    let probing =
        given.get_item(1)?.eq(libc::AF_INET6)? && callers.iter().any(|(file, _)| file.starts_with("<frozen importlib"));
    if paired || probing { Ok(()) } else { Err(deny(denial)) }
}

/// The machine's own name is looked for in `/etc/hosts`, which `socket.getfqdn()` does.
fn resolve(given: &Arguments<'_>) -> PyResult<()> {
    let name = given.get_item(0)?;
    let own = name.is_none()
        || name.eq("localhost")?
        || given.py().import("_socket")?.call_method0("gethostname")?.eq(&name)?;
    if own { Ok(()) } else { require(Attempt::Net(&shown(&name)?)) }
}

/// The file and function of each Python frame, the innermost first.
fn callers() -> PyResult<Vec<(String, String)>> {
    Python::attach(|py| {
        let (mut frame, mut callers) = (py.import("sys")?.call_method0("_getframe")?, Vec::new());
        while !frame.is_none() {
            let code = frame.getattr("f_code")?;
            callers.push((shown(&code.getattr("co_filename")?)?.into(), code.getattr("co_name")?.extract()?));
            frame = frame.getattr("f_back")?;
        }
        Ok(callers)
    })
}
