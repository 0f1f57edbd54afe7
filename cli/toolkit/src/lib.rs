//! Grapnel's offline tools for hook writers.
