//! The exceptions of the `pbs` module.

use grapnel_hook_api::{ErrorKind, HookError};
use pyo3::create_exception;
use pyo3::exceptions::{PyAttributeError, PyException, PyRuntimeError, PyTypeError};
use pyo3::prelude::*;

macro_rules! exceptions {
    ($($kind:ident $name:ident($base:ident);)*) => {
        $(create_exception!(pbs, $name, $base);)*

        pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add(stringify!($name), module.py().get_type::<$name>())?;)*
            Ok(())
        }

        pub fn raise(error: HookError) -> PyErr {
            match error.kind {
                $(ErrorKind::$kind => $name::new_err(error.message),)*
                ErrorKind::NoSuchName => PyAttributeError::new_err(error.message),
                ErrorKind::BadArgument => PyTypeError::new_err(error.message),
                ErrorKind::Runtime => PyRuntimeError::new_err(error.message),
            }
        }
    };
}

exceptions! {
    EventIncompatible EventIncompatibleError(PyAttributeError);
    UnsetAttributeName UnsetAttributeNameError(PyException);
    UnsetResourceName UnsetResourceNameError(PyException);
    BadAttributeValue BadAttributeValueError(PyException);
    BadAttributeValueType BadAttributeValueTypeError(PyException);
    BadResourceValue BadResourceValueError(PyException);
    BadResourceValueType BadResourceValueTypeError(PyException);
}
