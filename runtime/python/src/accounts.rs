//! `pwd`, `grp` and `os.getgrouplist`, answered from outside the sandbox, where sssd and LDAP are in reach.

use grapnel_runtime::engine::Lookup;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;

use crate::context;

pub fn install(py: Python<'_>) -> PyResult<()> {
    let (pwd, grp, os) = (py.import("pwd")?, py.import("grp")?, py.import("os")?);
    pwd.setattr("getpwnam", wrap_pyfunction!(getpwnam, py)?)?;
    pwd.setattr("getpwuid", wrap_pyfunction!(getpwuid, py)?)?;
    pwd.setattr("getpwall", wrap_pyfunction!(getpwall, py)?)?;
    grp.setattr("getgrnam", wrap_pyfunction!(getgrnam, py)?)?;
    grp.setattr("getgrgid", wrap_pyfunction!(getgrgid, py)?)?;
    grp.setattr("getgrall", wrap_pyfunction!(getgrall, py)?)?;
    os.setattr("getgrouplist", wrap_pyfunction!(getgrouplist, py)?)
}

type Entries<'py> = PyResult<Vec<Bound<'py, PyAny>>>;

fn users(py: Python<'_>, which: Lookup) -> Entries<'_> {
    let class = py.import("pwd")?.getattr("struct_passwd")?;
    let users = context::get().system.users(which).into_iter();
    users.map(|user| class.call1(((user.name, "x", user.uid, user.gid, user.gecos, user.home, user.shell),))).collect()
}

fn groups(py: Python<'_>, which: Lookup) -> Entries<'_> {
    let class = py.import("grp")?.getattr("struct_group")?;
    let groups = context::get().system.groups(which).into_iter();
    groups.map(|group| class.call1(((group.name, "x", group.gid, group.members),))).collect()
}

/// An id that no account can have finds nothing.
fn by_id<'py>(py: Python<'py>, id: i64, entries: fn(Python<'py>, Lookup) -> Entries<'py>) -> Entries<'py> {
    u32::try_from(id).map_or(Ok(Vec::new()), |id| entries(py, Lookup::Id(id)))
}

fn one<'py>(mut entries: Vec<Bound<'py, PyAny>>, complaint: String) -> PyResult<Bound<'py, PyAny>> {
    entries.pop().ok_or_else(|| PyKeyError::new_err(complaint))
}

#[pyfunction]
fn getpwnam<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    one(users(py, Lookup::Name(name.into()))?, format!("getpwnam(): name not found: '{name}'"))
}

#[pyfunction]
fn getpwuid(py: Python<'_>, uid: i64) -> PyResult<Bound<'_, PyAny>> {
    one(by_id(py, uid, users)?, format!("getpwuid(): uid not found: {uid}"))
}

#[pyfunction]
fn getpwall(py: Python<'_>) -> Entries<'_> {
    users(py, Lookup::All)
}

#[pyfunction]
fn getgrnam<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    one(groups(py, Lookup::Name(name.into()))?, format!("getgrnam(): name not found: '{name}'"))
}

#[pyfunction]
fn getgrgid(py: Python<'_>, id: i64) -> PyResult<Bound<'_, PyAny>> {
    one(by_id(py, id, groups)?, format!("getgrgid(): gid not found: {id}"))
}

#[pyfunction]
fn getgrall(py: Python<'_>) -> Entries<'_> {
    groups(py, Lookup::All)
}

#[pyfunction]
fn getgrouplist(user: &str, group: u32) -> Vec<u32> {
    context::get().system.group_ids(user, group)
}
