//! Grapnel's Lua hook engine.
