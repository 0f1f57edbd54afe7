//! What a hook is told when it uses the API wrongly.

/// Each kind is one of the exceptions of PBS's Python module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// `AttributeError`: a name that cannot be read.
    NoSuchName,
    EventIncompatible,
    UnsetAttributeName,
    UnsetResourceName,
    BadAttributeValue,
    BadAttributeValueType,
    BadResourceValue,
    BadResourceValueType,
    /// `TypeError`: a method's arguments.
    BadArgument,
    /// `RuntimeError`: the server did not answer, a limit was passed, or an object outlived its call.
    Runtime,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct HookError {
    pub kind: ErrorKind,
    pub message: String,
}

impl ErrorKind {
    pub fn saying(self, message: impl Into<String>) -> HookError {
        HookError { kind: self, message: message.into() }
    }
}
