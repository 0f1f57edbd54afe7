//! Grapnel's WASM hook engine: a component of the world in `hook-api/wit`, instantiated afresh for each call.
//!
//! A guest can reach nothing but that world's imports, so no call can attempt what a grant would allow.

mod host;
mod limits;
mod values;

use std::sync::Arc;

use grapnel_hook_api::{Failure, FailureKind};
use grapnel_runtime::engine::{Context, Engine};
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Store, Trap, WasmBacktrace};

use host::{Call, Stop};

mod bindings {
    wasmtime::component::bindgen!({
        path: "../../hook-api/wit",
        imports: { "grapnel:hook/pbs.request": trappable, "grapnel:hook/pbs.fail": trappable },
    });
}

pub struct Wasm {
    hook: bindings::HookPre<Call>,
    context: Arc<Context>,
}

impl Engine for Wasm {
    fn load(context: Context) -> Result<Self, String> {
        let hook = prepare(&context.hook.source).map_err(|error| format!("{error:#}"))?;
        Ok(Self { hook, context: Arc::new(context) })
    }

    fn call(&mut self) -> Result<(), Failure> {
        let mut store = Store::new(self.hook.engine(), Call::new(self.context.clone()));
        store.limiter(|call| &mut call.budget);
        let Err(error) = self.hook.instantiate(&mut store).and_then(|hook| hook.call_run(&mut store)) else {
            return Ok(());
        };
        let (kind, message) = match (error.downcast_ref::<Stop>(), error.downcast_ref::<Trap>()) {
            (Some(Stop::Verdict), _) => return Ok(()),
            (Some(Stop::Failed(message)), _) => (FailureKind::Exception, message.clone()),
            (Some(stop @ Stop::OverBudget), _) => (FailureKind::Memory, stop.to_string()),
            _ if error.is::<wasmtime::OutOfMemory>() => (FailureKind::Memory, Stop::OverBudget.to_string()),
            (None, Some(trap @ Trap::MemoryOutOfBounds)) => {
                (FailureKind::Exception, format!("{trap}: in safe Rust, that is an overflow of the stack"))
            }
            (None, Some(trap)) => (FailureKind::Exception, trap.to_string()),
            (None, None) => (FailureKind::Exception, error.root_cause().to_string()),
        };
        // The frames of a stripped guest are bare numbers.
        let is_named = |trace: &&WasmBacktrace| trace.frames().iter().any(|frame| frame.func_name().is_some());
        let detail = error.downcast_ref().filter(is_named).map(WasmBacktrace::to_string).unwrap_or_default();
        Err(Failure { kind, message, detail })
    }
}

fn prepare(source: &[u8]) -> wasmtime::Result<bindings::HookPre<Call>> {
    const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";
    wasmtime::ensure!(source.starts_with(b"\0asm"), "this is not a WASM file: import the built component");
    wasmtime::ensure!(
        !source.starts_with(CORE_MODULE),
        "this is a core WASM module, not a component: link it with wasm-component-ld"
    );
    let engine = wasmtime::Engine::new(&config())?;
    let component = Component::new(&engine, source)?;
    if let Some((name, _)) = component.component_type().imports(&engine).find(|(name, _)| name.starts_with("wasi:")) {
        wasmtime::bail!("the component imports {name}, but hooks have no WASI: build it for wasm32-unknown-unknown");
    }
    let mut linker = Linker::new(&engine);
    bindings::Hook::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
    let unfit = |error: wasmtime::Error| error.context("the component does not fit the world grapnel:hook/hook");
    linker.instantiate_pre(&component).and_then(bindings::HookPre::new).map_err(unfit)
}

/// Guest memory comes from the heap, with bounds checks in the code. A hook runs for so short a time that the
/// system calls and page faults of a fresh mapping would be most of its cost.
fn config() -> Config {
    /// Room for a small guest's heap, so that its first allocations do not move its memory.
    const HEADROOM: u64 = 256 << 10;
    let mut config = Config::new();
    config
        .signals_based_traps(false)
        .memory_reservation(0)
        .memory_guard_size(0)
        .memory_init_cow(false)
        .memory_reservation_for_growth(HEADROOM);
    config
}
