//! Starts the CPython that is linked, with its own library, whatever `PATH` and `PYTHON*` say.

use std::ffi::{CStr, CString, OsStr};
use std::mem::MaybeUninit;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::sync::OnceLock;

use pyo3::ffi;
use pyo3::prelude::*;

/// Compiles and runs one file of `embedded/`, as a module that is named for it.
macro_rules! embedded {
    ($py:expr, $name:literal) => {
        pyo3::types::PyModule::from_code(
            $py,
            pyo3::ffi::c_str!(include_str!(concat!("../embedded/", $name, ".py"))),
            pyo3::ffi::c_str!(concat!("<", $name, ">")),
            pyo3::ffi::c_str!($name),
        )
    };
}
pub(crate) use embedded;

pub fn start() -> Result<(), String> {
    static STARTED: OnceLock<Result<(), String>> = OnceLock::new();
    STARTED.get_or_init(initialize).clone()
}

/// Keeps the interpreter's lock for good, so that a thread which a hook left behind runs only during calls.
pub fn hold() {
    // SAFETY: the interpreter has been started, and the lock may be taken any number of times.
    unsafe { ffi::PyGILState_Ensure() };
}

/// The standard library, the site packages, and the folder of the libraries that their extensions link.
pub fn folders() -> Vec<PathBuf> {
    let search_path = Python::attach(|py| py.import("sys")?.getattr("path")?.extract::<Vec<PathBuf>>());
    let beside = library().and_then(|library| Some(library.parent()?.to_owned()));
    search_path.unwrap_or_default().into_iter().chain(beside).filter(|path| path.exists()).collect()
}

/// The file that holds the interpreter's code.
fn library() -> Option<PathBuf> {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` fills `info` when it succeeds, with a name that lasts as long as the library is loaded.
    let name = unsafe {
        let found = libc::dladdr(ffi::Py_GetVersion().cast(), info.as_mut_ptr()) != 0;
        found.then(|| CStr::from_ptr(info.assume_init().dli_fname))?
    };
    std::fs::canonicalize(OsStr::from_bytes(name.to_bytes())).ok()
}

/// Python looks for its library from its program upwards, so the program must be the one installed with the library.
fn program() -> PathBuf {
    let library = library().unwrap_or_default();
    let version: Vec<_> = Python::version_str().split('.').take(2).collect();
    let name = format!("bin/python{}", version.join("."));
    library.ancestors().skip(1).map(|prefix| prefix.join(&name)).find(|program| program.exists()).unwrap_or(library)
}

fn initialize() -> Result<(), String> {
    let program = CString::new(program().into_os_string().into_vec()).map_err(|error| error.to_string())?;
    let (mut early, mut config) = (MaybeUninit::<ffi::PyPreConfig>::uninit(), MaybeUninit::<ffi::PyConfig>::uninit());
    let (early, config) = (early.as_mut_ptr(), config.as_mut_ptr());
    // SAFETY: this runs once, before any other use of Python, and each `Init` fills its structure before it is used.
    unsafe {
        ffi::PyPreConfig_InitIsolatedConfig(early);
        (*early).utf8_mode = 1;
        succeeded(ffi::Py_PreInitialize(early))?;
        ffi::PyConfig_InitIsolatedConfig(config);
        (*config).write_bytecode = 0;
        succeeded(ffi::PyConfig_SetBytesString(config, &raw mut (*config).program_name, program.as_ptr()))?;
        let status = ffi::Py_InitializeFromConfig(config);
        ffi::PyConfig_Clear(config);
        succeeded(status)?;
        ffi::PyEval_SaveThread();
    }
    Ok(())
}

fn succeeded(status: ffi::PyStatus) -> Result<(), String> {
    if status.err_msg.is_null() {
        return Ok(());
    }
    // SAFETY: a status's message is a string constant.
    Err(format!("Python did not start: {}", unsafe { CStr::from_ptr(status.err_msg) }.to_string_lossy()))
}
