//! The socket, store, logs and job launcher around Grapnel's core.
