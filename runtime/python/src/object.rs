//! The event, the server, jobs and the rest: each is a handle, whose attributes and methods the session knows.

use std::sync::atomic::{AtomicUsize, Ordering};

use grapnel_hook_api::session::{Handle, Item, METHODS, MethodDef, Returns};
use grapnel_hook_api::{ErrorKind, Kind, Text, Type};
use pyo3::exceptions::{PySystemExit, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyList, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, ffi};

use crate::context::{ask, with_session};
use crate::convert::{self, from_python, shown};
use crate::resources::ResourceMap;
use crate::views;

#[pyclass(frozen, subclass, module = "pbs", name = "_object")]
pub struct Object {
    pub handle: Handle,
    kind: Kind,
}

macro_rules! kinds {
    ($($kind:ident $name:literal),*) => {
        $(#[pyclass(frozen, extends = Object, module = "pbs", name = $name)] struct $kind;)*

        pub fn wrap(py: Python<'_>, handle: Handle, kind: Kind) -> PyResult<Bound<'_, PyAny>> {
            let object = PyClassInitializer::from(Object { handle, kind });
            match kind {
                $(Kind::$kind => Bound::new(py, object.add_subclass($kind)).map(Bound::into_any),)*
                _ => Bound::new(py, object).map(Bound::into_any),
            }
        }

        /// Each class has its kind's name too, unless a function has taken it.
        pub fn export(pbs: &Bound<'_, PyModule>) -> PyResult<()> {
            $(
                pbs.setattr($name, pbs.py().get_type::<$kind>())?;
                if !pbs.hasattr(Kind::$kind.name())? {
                    pbs.add(Kind::$kind.name(), pbs.py().get_type::<$kind>())?;
                }
            )*
            Ok(())
        }
    };
}

kinds!(Event "_event", Server "_server", Job "_job", Resv "_resv", Queue "_queue", Vnode "_vnode",
    Management "_management", Setting "_server_attribute");

#[pymethods]
impl Vnode {
    #[new]
    fn new(name: &str) -> PyClassInitializer<Self> {
        let handle = with_session(|session| session.new_vnode(name));
        PyClassInitializer::from(Object { handle, kind: Kind::Vnode }).add_subclass(Self)
    }
}

impl Object {
    fn name(&self) -> PyResult<Text> {
        ask(|session| session.name(self.handle))
    }

    fn read<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let handle = self.handle;
        if self.kind == Kind::Event
            && let Some(known) = views::known(py, handle, name)
        {
            return Ok(known);
        }
        match ask(|session| session.get(handle, name))? {
            Item::Value(value, Type::Sequence) => views::sequence(py, handle, self.kind, name, value),
            Item::Value(value, value_type) if self.kind != Kind::Event => convert::stored(py, &value, value_type),
            Item::Map(attr) if attr.value_type() == Type::Vars => views::variables(py, handle, attr),
            Item::Objects(handles) => py.get_type::<PyList>().call1((Objects::new(handles),)),
            item @ (Item::Object(_) | Item::Members(_)) if self.kind == Kind::Event => {
                present(py, handle, item).inspect(|view| views::keep(handle, name, view))
            }
            item => present(py, handle, item),
        }
    }
}

#[pymethods]
impl Object {
    /// Asks the session first, since a miss in the class would cost an exception on every read.
    fn __getattribute__<'py>(this: &Bound<'py, Self>, name: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
        match name.to_str()? {
            name if !name.starts_with('_') && name != "attributes" => this.get().read(this.py(), name),
            // SAFETY: both pointers are live objects, and the result is a new reference or null with an error set.
            _ => unsafe {
                Bound::from_owned_ptr_or_err(this.py(), ffi::PyObject_GenericGetAttr(this.as_ptr(), name.as_ptr()))
            },
        }
    }

    /// Python comes here after any `AttributeError`. Reading again raises it with its own class and message.
    fn __getattr__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        // Hooks also reach the fields in which PBS keeps a job's files.
        let is_file = |def: &&MethodDef| def.returns == Returns::Path && name.strip_prefix('_') == Some(def.name);
        match METHODS.iter().find(is_file) {
            Some(def) => self.read(py, def.name)?.call0(),
            None => self.read(py, name),
        }
    }

    fn __setattr__(&self, name: &str, object: &Bound<'_, PyAny>) -> PyResult<()> {
        let value = from_python(object, ErrorKind::BadAttributeValueType)?;
        ask(|session| session.set(self.handle, name, value.clone()))?;
        views::assigned(self.handle, self.kind, name, object, value);
        Ok(())
    }

    fn __delattr__(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.__setattr__(name, py.None().bind(py))
    }

    /// The names of the attributes, as the keys of a dictionary.
    #[getter]
    fn attributes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        ask(|session| session.attribute_names(self.handle))?.into_iter().map(|name| (name, py.None())).into_py_dict(py)
    }

    fn __dir__(&self) -> PyResult<Vec<&'static str>> {
        let methods = METHODS.iter().filter(|method| method.kind == self.kind).map(|method| method.name);
        Ok(ask(|session| session.attribute_names(self.handle))?.into_iter().chain(methods).collect())
    }

    fn __str__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        Ok(PyString::new(py, &self.name()?))
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("<{} {}>", self.kind.name(), self.name()?))
    }

    fn __format__<'py>(&self, py: Python<'py>, spec: &str) -> PyResult<Bound<'py, PyAny>> {
        self.__str__(py)?.call_method1("__format__", (spec,))
    }

    /// An object equals its name, and any object of its kind and name.
    fn __eq__(&self, other: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(match (other.cast::<Self>().map(Bound::get), other.cast::<PyString>()) {
            (Ok(other), _) => self.kind == other.kind && self.name()? == other.name()?,
            (_, Ok(name)) => self.name()? == name.to_string_lossy(),
            _ => false,
        })
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.__str__(py)?.hash()
    }
}

/// An item that was got from `owner`.
fn present(py: Python<'_>, owner: Handle, item: Item) -> PyResult<Bound<'_, PyAny>> {
    match item {
        Item::Unset => Ok(py.None().into_bound(py)),
        Item::Value(value, value_type) => convert::to_python(py, &value, value_type),
        Item::Numbers(numbers) => numbers.into_bound_py_any(py),
        Item::Object(handle) => wrap(py, handle, ask(|session| session.kind(handle))?),
        Item::Objects(handles) => Objects::new(handles).into_bound_py_any(py),
        Item::Members(role) => views::members(py, role),
        Item::Map(attr) => ResourceMap::of(owner, attr).into_bound_py_any(py),
        Item::Method(def) => Method { owner, def }.into_bound_py_any(py),
        Item::Verdict => Err(PySystemExit::new_err(())),
    }
}

#[pyclass(frozen, module = "pbs", name = "method")]
struct Method {
    owner: Handle,
    def: &'static MethodDef,
}

#[pymethods]
impl Method {
    #[pyo3(signature = (*positional, **named))]
    fn __call__<'py>(
        &self,
        positional: &Bound<'py, PyTuple>,
        named: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, def) = (positional.py(), self.def);
        let text = |argument: Bound<'_, PyAny>| (!argument.is_none()).then(|| shown(&argument)).transpose();
        let mut arguments = positional.iter().map(text).collect::<PyResult<Vec<_>>>()?;
        for (name, argument) in named.into_iter().flatten() {
            let name = shown(&name)?;
            let position = def.parameters.iter().position(|known| *known == name);
            let position =
                position.ok_or_else(|| PyTypeError::new_err(format!("{}() has no parameter {name}", def.name)))?;
            arguments.resize(arguments.len().max(position + 1), None);
            arguments[position] = text(argument)?;
        }
        if def.returns == Returns::Never {
            views::write_back(py)?;
        }
        present(py, self.owner, ask(|session| session.request(self.owner, def, &arguments))?)
    }
}

/// What `jobs()` and its like give: an iterator, as on PBS, that also has a length.
#[pyclass(frozen, module = "pbs", name = "pbs_iter")]
struct Objects {
    handles: Vec<Handle>,
    next: AtomicUsize,
}

impl Objects {
    fn new(handles: Vec<Handle>) -> Self {
        Self { handles, next: AtomicUsize::new(0) }
    }
}

#[pymethods]
impl Objects {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let handle = self.handles.get(self.next.fetch_add(1, Ordering::Relaxed));
        handle.map(|handle| present(py, *handle, Item::Object(*handle))).transpose()
    }

    fn __len__(&self) -> usize {
        self.handles.len()
    }
}
