//! Grapnel's Python hook engine.
