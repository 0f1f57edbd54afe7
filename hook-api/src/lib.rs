//! The contract between Grapnel and its hooks: what events and attributes there are, the values
//! they hold, which edits a hook may make, and how a call ends. Nothing here does I/O.

pub mod attribute;
pub mod constants;
mod edit;
mod error;
pub mod event;
mod exec_vnode;
mod hook;
mod invocation;
pub mod legacy;
mod object;
mod outcome;
mod period;
mod place;
mod query;
mod refusal;
pub mod resource;
mod select;
pub mod session;
mod syntax;
mod types;
mod value;

pub use attribute::{Access, Attr, AttrDef};
pub use edit::Edit;
pub use error::{ErrorKind, HookError};
pub use event::{Event, Events, Role};
pub use exec_vnode::{ExecVnode, VnodeShare};
pub use hook::{ConfigFile, Grants, HookSpec, Language};
pub use invocation::{Invocation, Subject};
pub use object::{Attrs, Kind, Object};
pub use outcome::{Denial, Failure, FailureKind, Grant, LogLine, Outcome, Verdict};
pub use period::{Period, PeriodRequest};
pub use place::{Arrangement, Place, Sharing};
pub use query::{Answer, Query};
pub use refusal::{Code, Refusal};
pub use resource::{ResourceDef, ResourceDefs, ResourceType};
pub use select::{Chunk, Growth, Select};
pub use syntax::{ArrayRange, Dependency, Entity, Limit, Staging, Syntax};
pub use types::{Mismatch, Type};
pub use value::{Duration, Resources, Size, Value, Vars};

/// A string that stays inline while it is short, as most names and values are.
pub type Text = compact_str::CompactString;
pub use compact_str::format_compact as text;

/// `to_string`, for a [`Text`].
pub trait ToText {
    fn to_text(&self) -> Text;
}

impl<T: std::fmt::Display + ?Sized> ToText for T {
    fn to_text(&self) -> Text {
        text!("{self}")
    }
}
