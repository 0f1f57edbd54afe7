//! `pbs.size`: exact arithmetic and comparison with sizes, numbers of bytes and text such as `"2gb"`.

use grapnel_hook_api as api;
use pyo3::IntoPyObjectExt;
use pyo3::basic::CompareOp;
use pyo3::exceptions::{PyArithmeticError, PyAttributeError, PyTypeError, PyZeroDivisionError};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyString, PyType};

use crate::convert::shown;

#[pyclass(frozen, subclass, module = "pbs", name = "size")]
pub struct Size(pub api::Size);

pub fn export(pbs: &Bound<'_, PyModule>) -> PyResult<()> {
    pbs.add_class::<Size>()?;
    pbs.add_function(wrap_pyfunction!(to_bytes, pbs)?)?;
    pbs.add_function(wrap_pyfunction!(size_to_kbytes, pbs)?)
}

#[pyfunction]
fn to_bytes(size: Operand) -> i64 {
    size.0.bytes()
}

#[pyfunction]
fn size_to_kbytes(size: Operand) -> u64 {
    size.0.kilobytes()
}

/// Whatever can be read as a size.
struct Operand(api::Size);

impl FromPyObject<'_, '_> for Operand {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(size) = object.cast::<Size>() {
            return Ok(Self(size.get().0));
        }
        let whole = object.cast::<PyFloat>().ok().map(|number| number.value()).filter(|number| number.fract() == 0.0);
        let text = whole.map_or_else(|| shown(&object), |bytes| Ok(api::text!("{bytes}")))?;
        text.parse().map(Self).map_err(PyTypeError::new_err)
    }
}

fn in_range(size: Option<api::Size>) -> PyResult<Size> {
    size.map(Size).ok_or_else(|| PyArithmeticError::new_err("the size would be negative or too large"))
}

/// In the largest unit that holds it exactly.
fn tidy(bytes: u64) -> Option<api::Size> {
    let power = if bytes == 0 { 0 } else { (bytes.trailing_zeros() / 10).min(5) };
    format!("{}{}", bytes >> (10 * power), ["b", "kb", "mb", "gb", "tb", "pb"][power as usize]).parse().ok()
}

fn rounded_up(bytes: f64) -> PyResult<Size> {
    in_range(Some(bytes).filter(|bytes| *bytes >= 0.0).and_then(|bytes| tidy(bytes.ceil() as u64)))
}

fn is_number(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyInt>() || object.is_instance_of::<PyFloat>()
}

fn divisor(number: f64) -> PyResult<f64> {
    if number == 0.0 { Err(PyZeroDivisionError::new_err("a size divided by zero")) } else { Ok(number) }
}

impl Size {
    fn bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyInt> {
        PyInt::new(py, self.0.bytes())
    }
}

#[pymethods]
impl Size {
    #[new]
    fn new(value: Operand) -> Self {
        Self(value.0)
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }

    /// A spec that ends in a number's letter formats the bytes.
    fn __format__<'py>(&self, py: Python<'py>, spec: &str) -> PyResult<Bound<'py, PyAny>> {
        let numeric = spec.ends_with(['d', 'e', 'f', 'g', 'n', 'x', ',']);
        let subject = if numeric { self.bytes(py).into_any() } else { self.__repr__().into_bound_py_any(py)? };
        subject.call_method1("__format__", (spec,))
    }

    /// PBS gives some sizes as plain text, so hooks use the methods of `str` on them.
    fn __getattr__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let method = (!name.starts_with('_')).then(|| PyString::new(py, &self.__repr__()).getattr(name).ok());
        method.flatten().ok_or_else(|| PyAttributeError::new_err(format!("a size has no attribute {name}")))
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> (Bound<'py, PyType>, (String,)) {
        (this.get_type(), (this.get().__repr__(),))
    }

    fn __int__(&self) -> i64 {
        self.0.bytes()
    }

    fn __float__(&self) -> f64 {
        self.0.bytes() as f64
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.bytes(py).hash()
    }

    /// A size is neither above nor below `None`, as on PBS, where hooks compare with limits that are not set.
    fn __richcmp__<'py>(&self, other: &Bound<'py, PyAny>, operator: CompareOp) -> PyResult<Bound<'py, PyAny>> {
        let py = other.py();
        if is_number(other) {
            return self.bytes(py).rich_compare(other, operator);
        }
        match other.extract::<Operand>() {
            Ok(other) => operator.matches(self.0.cmp(&other.0)).into_bound_py_any(py),
            Err(_) if other.is_none() => matches!(operator, CompareOp::Ne).into_bound_py_any(py),
            Err(_) => Ok(py.NotImplemented().into_bound(py)),
        }
    }

    fn __add__(&self, other: Operand) -> PyResult<Self> {
        in_range(self.0.checked_add(other.0))
    }

    /// `sum()` starts from 0, which leaves the unit alone.
    fn __radd__(&self, other: Operand) -> PyResult<Self> {
        if other.0.bytes() == 0 { Ok(Self(self.0)) } else { self.__add__(other) }
    }

    fn __sub__(&self, other: Operand) -> PyResult<Self> {
        in_range(self.0.checked_sub(other.0))
    }

    fn __rsub__(&self, other: Operand) -> PyResult<Self> {
        in_range(other.0.checked_sub(self.0))
    }

    fn __mul__<'py>(&self, factor: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = factor.py();
        match factor.extract::<u64>() {
            Ok(factor) => in_range(self.0.checked_mul(factor))?.into_bound_py_any(py),
            Err(_) if is_number(factor) => {
                rounded_up(self.__float__() * factor.extract::<f64>()?)?.into_bound_py_any(py)
            }
            Err(_) => Ok(py.NotImplemented().into_bound(py)),
        }
    }

    fn __rmul__<'py>(&self, factor: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.__mul__(factor)
    }

    /// By a number it gives a size, rounded up to a byte. By a size it gives a number.
    fn __truediv__<'py>(&self, other: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = other.py();
        if is_number(other) {
            return rounded_up(self.__float__() / divisor(other.extract()?)?)?.into_bound_py_any(py);
        }
        self.bytes(py).div(other.extract::<Operand>()?.0.bytes())
    }

    fn __floordiv__<'py>(&self, other: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = other.py();
        if is_number(other) {
            let bytes = self.bytes(py).floor_div(other)?.call_method0("__int__")?;
            return in_range(bytes.extract().ok().and_then(tidy))?.into_bound_py_any(py);
        }
        self.bytes(py).floor_div(other.extract::<Operand>()?.0.bytes())
    }

    fn __mod__(&self, py: Python<'_>, other: Operand) -> PyResult<Self> {
        in_range(tidy(self.bytes(py).rem(other.0.bytes())?.extract()?))
    }
}
