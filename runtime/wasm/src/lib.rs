//! Grapnel's WASM hook engine.
