//! Values, from Rust to Python and back.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use grapnel_hook_api::{Duration, ErrorKind, Syntax, Text, ToText, Type, Value, Vars};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, intern};

use crate::context::ask;
use crate::errors::raise;
use crate::object::Object;
use crate::size::Size;
use crate::text::class_name;

/// The classes of the embedded modules, of which Rust makes instances.
pub struct Classes {
    new_text: Py<PyAny>,
    new_int: Py<PyAny>,
    texts: Vec<(String, Py<PyAny>)>,
    duration: Py<PyAny>,
    flag: Py<PyAny>,
    booleans: [Py<PyAny>; 2],
    bits: Py<PyAny>,
    pub variables: Py<PyAny>,
    pub members: Py<PyAny>,
}

static CLASSES: PyOnceLock<Classes> = PyOnceLock::new();

pub fn install(values: &Bound<'_, PyModule>, maps: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = values.py();
    let flag = values.getattr("pbs_bool")?;
    let texts = values.getattr("TEXT_CLASSES")?.cast_into::<PyDict>()?;
    let classes = Classes {
        new_text: py.get_type::<PyString>().getattr("__new__")?.unbind(),
        new_int: py.get_type::<PyInt>().getattr("__new__")?.unbind(),
        texts: texts.items().extract()?,
        duration: values.getattr("duration")?.unbind(),
        booleans: [flag.call1((false,))?.unbind(), flag.call1((true,))?.unbind()],
        flag: flag.unbind(),
        bits: values.getattr("vnode_state")?.unbind(),
        variables: maps.getattr("variables_of")?.unbind(),
        members: maps.getattr("Members")?.unbind(),
    };
    CLASSES.get_or_init(py, || classes);
    Ok(())
}

pub fn classes(py: Python<'_>) -> &Classes {
    CLASSES.get(py).expect("the module is installed before a hook runs")
}

/// A stored value. Its booleans print as 0 and 1, as PBS's do.
pub fn stored<'py>(py: Python<'py>, value: &Value, value_type: Type) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Bool(flag) => Ok(classes(py).booleans[usize::from(*flag)].bind(py).clone()),
        _ => to_python(py, value, value_type),
    }
}

pub fn to_python<'py>(py: Python<'py>, value: &Value, value_type: Type) -> PyResult<Bound<'py, PyAny>> {
    let classes = classes(py);
    match (value, value_type) {
        (Value::Bool(flag), _) => flag.into_bound_py_any(py),
        (Value::Long(bits), Type::Flags(_)) => classes.new_int.bind(py).call1((&classes.bits, bits)),
        (Value::Long(number), _) => number.into_bound_py_any(py),
        (Value::Float(number), _) => number.into_bound_py_any(py),
        (Value::Size(size), _) => Size(*size).into_bound_py_any(py),
        (Value::Duration(duration), _) => {
            let number = classes.new_int.bind(py).call1((&classes.duration, duration.seconds()))?;
            number.setattr(intern!(py, "duration_str"), duration.to_text().as_str()).map(|()| number)
        }
        (Value::List(items), Type::Sequence) => PyList::new(py, items.iter().map(Text::as_str))?.into_bound_py_any(py),
        (Value::Text(text), Type::Text(syntax)) => typed_text(py, text, syntax),
        (_, Type::Text(syntax) | Type::List(syntax)) => typed_text(py, &value.to_text(), syntax),
        _ => value.to_text().as_str().into_bound_py_any(py),
    }
}

fn typed_text<'py>(py: Python<'py>, text: &str, syntax: Syntax) -> PyResult<Bound<'py, PyAny>> {
    let classes = classes(py);
    match class_name(syntax).and_then(|name| classes.texts.iter().find(|(known, _)| known == name)) {
        Some((_, class)) => classes.new_text.bind(py).call1((class, text)),
        None => text.into_bound_py_any(py),
    }
}

/// What a hook assigned. `unfit` is the error for a Python type that no value has.
pub fn from_python(object: &Bound<'_, PyAny>, unfit: ErrorKind) -> PyResult<Option<Value>> {
    let (py, refuse) = (object.py(), |cause: String| raise(unfit.saying(cause)));
    let classes = classes(py);
    Ok(Some(if object.is_none() {
        return Ok(None);
    } else if let Ok(text) = object.cast::<PyString>() {
        Value::from(&*text.to_string_lossy())
    } else if object.is_instance_of::<PyBool>() || object.get_type().is(&classes.flag) {
        object.is_truthy()?.into()
    } else if object.is_instance_of::<PyInt>() {
        if !object.is_exact_instance_of::<PyInt>() && object.is_instance(classes.duration.bind(py))? {
            shown(object)?.parse::<Duration>().map_err(refuse)?.into()
        } else {
            object.extract::<i64>().map_err(|_| refuse(format!("{object} is too large")))?.into()
        }
    } else if let Ok(number) = object.cast::<PyFloat>() {
        number.value().into()
    } else if let Ok(size) = object.cast::<Size>() {
        size.get().0.into()
    } else if let Ok(named) = object.cast::<Object>() {
        ask(|session| session.name(named.get().handle))?.into()
    } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        Value::list(object.try_iter()?.map(|item| shown(&item?)).collect::<PyResult<Vec<_>>>()?)
    } else if let (Ok(entries), ErrorKind::BadAttributeValueType) = (object.cast::<PyDict>(), unfit) {
        variables(entries)?.into()
    } else if let Ok(number) = object.extract::<i64>() {
        number.into()
    } else if let Ok(number) = object.extract::<f64>() {
        number.into()
    } else {
        return Err(refuse(format!("a value cannot be of type {}", object.get_type().name()?)));
    }))
}

fn variables(entries: &Bound<'_, PyDict>) -> PyResult<Vars> {
    let read = |(name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| match (to_bytes(&name)?, to_bytes(&value)?) {
        (name, value) if Vars::is_valid(&name, &value) => Ok((name, value)),
        _ => Err(raise(ErrorKind::BadAttributeValue.saying(format!("an environment cannot hold {name:?}")))),
    };
    entries.copy()?.iter().filter(|(_, value)| !value.is_none()).map(read).collect()
}

/// `str(object)`.
pub fn shown(object: &Bound<'_, PyAny>) -> PyResult<Text> {
    Ok(match object.str()?.to_string_lossy() {
        Cow::Borrowed(text) => text.into(),
        Cow::Owned(text) => text.into(),
    })
}

/// Bytes that are not UTF-8 pass through Python as lone surrogates, as in `os.environ`.
pub fn to_bytes(object: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
    match object.cast::<PyBytes>() {
        Ok(bytes) => Ok(bytes.as_bytes().into()),
        Err(_) => object.str()?.extract().map(OsString::into_vec),
    }
}

pub fn from_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> Bound<'py, PyString> {
    let Ok(text) = OsStr::from_bytes(bytes).into_pyobject(py);
    text
}
