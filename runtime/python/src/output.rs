//! What a hook prints goes to its log, a line at a time.

use std::sync::{Mutex, MutexGuard, PoisonError};

use grapnel_hook_api::session::Session;
use grapnel_hook_api::{LogLine, constants};
use pyo3::prelude::*;

use crate::context::with_session;

pub fn export(native: &Bound<'_, PyModule>) -> PyResult<()> {
    native.add_function(wrap_pyfunction!(write_output, native)?)
}

pub fn log(level: i64, text: String) {
    with_session(|session| session.log(LogLine { level, job: None, text }));
}

fn unfinished_line() -> MutexGuard<'static, Vec<u8>> {
    static LINE: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    LINE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pyfunction]
fn write_output(bytes: &[u8]) {
    for part in bytes.split_inclusive(|byte| *byte == b'\n') {
        let mut line = unfinished_line();
        let room = Session::MAX_MESSAGE_BYTES.saturating_sub(line.len());
        line.extend(part.iter().take(room));
        drop(line);
        if part.ends_with(b"\n") {
            finish_line();
        }
    }
}

pub fn finish_line() {
    let line = std::mem::take(&mut *unfinished_line());
    let line = line.trim_ascii_end();
    if !line.is_empty() {
        log(constants::LOG_DEBUG, String::from_utf8_lossy(line).into());
    }
}
