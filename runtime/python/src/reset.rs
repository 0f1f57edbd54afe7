//! Gives each call the process as the first one found it, but for the modules that have been imported.
//!
//! PBS starts a process for each hook on a host, so those hooks tidy nothing up.

use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use crate::interpreter::embedded;
use crate::{context, environment, output};

/// Set when the hook changes its working directory.
pub static MOVED: AtomicBool = AtomicBool::new(false);

/// Names that hooks bind to something else.
const BINDINGS: [(&str, &[&str]); 2] = [("sys", &["path", "argv", "stdout", "stderr"]), ("os", &["environ"])];

/// A hook that tries a new folder at each call would fill the import system's cache of folders without end.
const MAX_CACHED_FOLDERS: usize = 1000;

pub struct Baseline {
    bindings: Vec<(Py<PyDict>, Py<PyString>, Py<PyAny>)>,
    /// `sys.path`, and a copy.
    search_path: [Py<PyList>; 2],
    /// What `os.environ` holds, and a copy.
    variables: [Py<PyDict>; 2],
    cached_folders: Py<PyDict>,
    /// What `_pbs_process` wants called after this call.
    undo: Py<PyList>,
    umask: libc::mode_t,
}

impl Baseline {
    pub fn take(py: Python<'_>) -> PyResult<Self> {
        let process = embedded!(py, "_pbs_process")?;
        process.call_method1("install", (context::get().hook.sandbox,))?;
        let mut bindings = Vec::new();
        for (module, names) in BINDINGS {
            let module = py.import(module)?;
            for name in names {
                bindings.push((
                    module.dict().unbind(),
                    PyString::intern(py, name).unbind(),
                    module.getattr(*name)?.unbind(),
                ));
            }
        }
        let sys = py.import("sys")?;
        let search_path = sys.getattr("path")?.cast_into::<PyList>()?;
        let variables = py.import("os")?.getattr("environ")?.getattr("_data")?.cast_into::<PyDict>()?;
        let umask = set_umask(0);
        set_umask(umask);
        std::env::set_current_dir(&context::get().private_folder)?;
        // What is here now stays for good, so the collector need not look at it again.
        py.import("gc")?.call_method0("freeze")?;
        Ok(Self {
            bindings,
            search_path: [search_path.clone().unbind(), search_path.get_slice(0, search_path.len()).unbind()],
            variables: [variables.clone().unbind(), variables.copy()?.unbind()],
            cached_folders: sys.getattr("path_importer_cache")?.cast_into::<PyDict>()?.unbind(),
            undo: process.getattr("undo")?.cast_into::<PyList>()?.unbind(),
            umask,
        })
    }

    pub fn restore(&self, py: Python<'_>) -> PyResult<()> {
        // SAFETY: cancelling the alarm has no precondition.
        unsafe { libc::alarm(0) };
        set_umask(self.umask);
        for (module, name, object) in &self.bindings {
            module.bind(py).set_item(name, object)?;
        }
        let [search_path, original] = self.search_path.each_ref().map(|list| list.bind(py));
        search_path.set_slice(0, search_path.len(), original)?;
        if self.cached_folders.bind(py).len() > MAX_CACHED_FOLDERS {
            self.cached_folders.bind(py).clear();
        }
        if environment::restore(py)? {
            let [variables, original] = self.variables.each_ref().map(|entries| entries.bind(py));
            variables.clear();
            variables.update(original.as_mapping())?;
        }
        let undo = self.undo.bind(py);
        while !undo.is_empty() {
            undo.call_method0("pop")?.call0()?;
        }
        output::finish_line();
        if MOVED.swap(false, Ordering::Relaxed) {
            std::env::set_current_dir(&context::get().private_folder)?;
        }
        Ok(())
    }
}

fn set_umask(mask: libc::mode_t) -> libc::mode_t {
    // SAFETY: `umask` has no precondition and cannot fail.
    unsafe { libc::umask(mask) }
}
