//! Runs one hook for the server. This is the only program that links the engines.

use std::io::IsTerminal;
use std::process::ExitCode;

use grapnel_hook_api::Language;
use grapnel_runtime::worker::{Allocator, Worker};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn main() -> ExitCode {
    if std::io::stdin().is_terminal() {
        eprintln!("grapnel-worker runs hooks for the server, which starts it. See: grapnel --help");
        return ExitCode::FAILURE;
    }
    let worker = match Worker::connect() {
        Ok(worker) => worker,
        Err(error) => {
            eprintln!("grapnel-worker: {error}");
            return ExitCode::FAILURE;
        }
    };
    match worker.language() {
        #[cfg(feature = "python")]
        Language::Python => worker.serve::<grapnel_python::Python>(),
        #[cfg(not(feature = "python"))]
        Language::Python => worker.refuse(left_out("Python")),
        #[cfg(feature = "lua")]
        Language::Lua => worker.serve::<grapnel_lua::Lua>(),
        #[cfg(not(feature = "lua"))]
        Language::Lua => worker.refuse(left_out("Lua")),
        #[cfg(feature = "wasm")]
        Language::Wasm => worker.serve::<grapnel_wasm::Wasm>(),
        #[cfg(not(feature = "wasm"))]
        Language::Wasm => worker.refuse(left_out("WASM")),
    }
}

#[cfg(not(all(feature = "python", feature = "lua", feature = "wasm")))]
fn left_out(engine: &str) -> String {
    format!("this Grapnel was built without {engine}: build it with the cargo feature {}", engine.to_lowercase())
}
