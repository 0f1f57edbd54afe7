//! `Resource_List` and its like: resources by name, as items and as attributes.

use std::sync::{Mutex, MutexGuard, PoisonError};

use grapnel_hook_api::session::{Handle, Item};
use grapnel_hook_api::{Attr, ErrorKind, Resources, Syntax, Type};
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyString};

use crate::context::ask;
use crate::convert::{from_python, stored};

#[pyclass(frozen, mapping, module = "pbs", name = "pbs_resource")]
pub struct ResourceMap(Source);

enum Source {
    Of(Handle, Attr),
    /// A copy, or those of one part of an `exec_vnode`. They belong to no object.
    Loose(Mutex<Resources>),
}

impl ResourceMap {
    pub fn of(owner: Handle, attr: Attr) -> Self {
        Self(Source::Of(owner, attr))
    }

    pub fn loose(resources: Resources) -> Self {
        Self(Source::Loose(Mutex::new(resources)))
    }

    fn contents(&self) -> PyResult<Resources> {
        match &self.0 {
            Source::Of(owner, attr) => ask(|session| session.resources(*owner, *attr)),
            Source::Loose(resources) => Ok(locked(resources).clone()),
        }
    }
}

fn locked(resources: &Mutex<Resources>) -> MutexGuard<'_, Resources> {
    resources.lock().unwrap_or_else(PoisonError::into_inner)
}

fn type_of(name: &str) -> PyResult<Option<Type>> {
    Ok(ask(|session| session.defs())?.get(name).map(|def| def.kind.value_type()))
}

fn is_defined(name: &str) -> PyResult<bool> {
    type_of(name).map(|known| known.is_some())
}

#[pymethods]
impl ResourceMap {
    #[new]
    #[pyo3(signature = (_name = ""))]
    fn new(_name: &str) -> Self {
        Self::loose(Resources::default())
    }

    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let item = match &self.0 {
            Source::Of(owner, attr) => ask(|session| session.entry(*owner, *attr, name))?,
            Source::Loose(_) => match (self.contents()?.get(name), type_of(name)?) {
                (Some(value), known) => Item::Value(value.clone(), known.unwrap_or(Type::Text(Syntax::Plain))),
                (None, Some(_)) => Item::Unset,
                (None, None) => return Err(PyAttributeError::new_err(format!("there is no resource {name}"))),
            },
        };
        match item {
            Item::Value(value, value_type) => stored(py, &value, value_type),
            _ => Ok(py.None().into_bound(py)),
        }
    }

    /// Empty text unsets, as on PBS.
    fn __setitem__(&self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let value = from_python(value, ErrorKind::BadResourceValueType)?.filter(|value| value.as_text() != Some(""));
        match &self.0 {
            Source::Of(owner, attr) => ask(|session| session.set_entry(*owner, *attr, name, value))?,
            Source::Loose(resources) => locked(resources).assign(name, value),
        }
        Ok(())
    }

    fn __delitem__(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.__setitem__(name, py.None().bind(py))
    }

    fn __getattr__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        self.__getitem__(py, name)
    }

    fn __setattr__(&self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        self.__setitem__(name, value)
    }

    fn __delattr__(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.__delitem__(py, name)
    }

    /// True for any resource that is defined, set or not.
    fn __contains__(&self, name: &Bound<'_, PyAny>) -> PyResult<bool> {
        name.cast::<PyString>().map_or(Ok(false), |name| is_defined(name.to_str()?))
    }

    /// True even when empty, as on PBS.
    fn __bool__(&self) -> bool {
        true
    }

    fn __len__(&self) -> PyResult<usize> {
        Ok(self.contents()?.iter().len())
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.keys(py)?.try_iter()
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(self.contents()?.to_string())
    }

    fn __copy__(&self) -> PyResult<Self> {
        self.contents().map(Self::loose)
    }

    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.__copy__()
    }

    /// The resources that are set.
    fn keys<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.contents()?.iter().map(|(name, _)| name.as_str()))
    }

    fn values<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.contents()?.iter().map(|(name, _)| self.__getitem__(py, name)).collect()
    }

    fn items<'py>(&self, py: Python<'py>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
        self.contents()?.iter().map(|(name, _)| Ok((name.to_string(), self.__getitem__(py, name)?))).collect()
    }

    /// The default stands for a resource that is not set, or not defined.
    #[pyo3(signature = (name, default = None))]
    fn get<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        default: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let value = is_defined(name)?.then(|| self.__getitem__(py, name)).transpose()?;
        Ok(value.filter(|value| !value.is_none()).or(default))
    }
}
