//! The attribute tables: one row defines an attribute for the commands, the server, every hook
//! language and the reference page.
//!
//! An attribute is stored under its position in its table, so rows are only ever added at the end.

use serde::{Deserialize, Serialize};

use crate::{Events, Kind, Type};

/// Declares the constants and the `TABLE` of one kind. A row is
/// `CONSTANT "name" type, who may set it, flags, the events whose hooks may set it;`.
macro_rules! attributes {
    ($kind:ident; $($(#[doc = $doc:literal])* $constant:ident $name:literal $type:expr, $access:ident $(, $flags:expr $(, $hooks:expr)?)?;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position { $($constant),* }

        $($(#[doc = $doc])* pub const $constant: $crate::Attr = $crate::Attr::at($crate::Kind::$kind, Position::$constant as u8);)*

        pub(in $crate::attribute) const TABLE: &[$crate::AttrDef] = &[$($crate::AttrDef {
            name: $name,
            value_type: $type,
            access: $crate::Access::$access,
            flags: [$($flags,)? 0][0],
            hooks: [$($($hooks,)?)? $crate::Events::NONE][0],
            doc: concat!("", $($doc),*).trim_ascii(),
        }),*];
    };
}

pub mod event;
pub mod hook;
pub mod job;
pub mod management;
pub mod queue;
pub mod resource;
pub mod resv;
pub mod sched;
pub mod server;
pub mod setting;
pub mod vnode;

/// May be altered while the job runs.
pub const RUNNING: u8 = 1;
/// Shown only to the owner, operators and managers.
pub const PRIVATE: u8 = 2;
/// Stored and shown, with no effect.
pub const INERT: u8 = 4;
/// Worked out from the server's state, so never taken from a cache.
pub const LIVE: u8 = 8;
/// Seen by hooks alone.
pub const HOOKS_ONLY: u8 = 16;
/// Given when the object is made, and fixed from then on.
pub const AT_CREATION: u8 = 32;
/// A hook may not set it to a time that has passed.
pub const FUTURE: u8 = 64;

const COUNT: Type = Type::Range(0, i32::MAX as i64);
const PLAIN: Type = Type::Text(crate::Syntax::Plain);
const NAMES: Type = Type::List(crate::Syntax::Plain);
const ACL: Type = Type::List(crate::Syntax::Acl);
const LIMITS: Type = Type::List(crate::Syntax::Limit);
const RANK: Type = Type::Range(-1024, 1023);

/// The least rank that may set an attribute with a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    User,
    Operator,
    Manager,
    Nobody,
}

#[derive(Clone, Copy, Debug)]
pub struct AttrDef {
    pub name: &'static str,
    pub value_type: Type,
    pub access: Access,
    pub flags: u8,
    /// The events whose hooks may set it.
    pub hooks: Events,
    /// Empty for an attribute that means what it does in PBS.
    pub doc: &'static str,
}

/// One row of one table. A value that was read from outside is always a real row.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u16")]
pub struct Attr(u16);

impl Attr {
    const fn at(kind: Kind, position: u8) -> Self {
        Self((kind as u16) << 8 | position as u16)
    }

    pub fn all(kind: Kind) -> impl Iterator<Item = Self> {
        (0..table(kind).len()).map(move |position| Self::at(kind, position as u8))
    }

    /// Names ignore case.
    pub fn named(kind: Kind, name: &str) -> Option<Self> {
        table(kind)
            .iter()
            .position(|def| def.name.eq_ignore_ascii_case(name))
            .map(|position| Self::at(kind, position as u8))
    }

    pub fn kind(self) -> Kind {
        Kind::ALL[usize::from(self.0 >> 8)]
    }

    pub fn def(self) -> &'static AttrDef {
        &table(self.kind())[usize::from(self.0 & 0xff)]
    }

    pub fn name(self) -> &'static str {
        self.def().name
    }

    pub fn value_type(self) -> Type {
        self.def().value_type
    }

    /// Whether it has any of these flags.
    pub fn has(self, flags: u8) -> bool {
        self.def().flags & flags != 0
    }
}

impl TryFrom<u16> for Attr {
    type Error = &'static str;

    fn try_from(id: u16) -> Result<Self, Self::Error> {
        let kind = Kind::ALL.get(usize::from(id >> 8));
        kind.filter(|kind| usize::from(id & 0xff) < table(**kind).len()).map(|_| Self(id)).ok_or("unknown attribute")
    }
}

impl std::fmt::Debug for Attr {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.name())
    }
}

fn table(kind: Kind) -> &'static [AttrDef] {
    match kind {
        Kind::Job => job::TABLE,
        Kind::Resv => resv::TABLE,
        Kind::Server => server::TABLE,
        Kind::Queue => queue::TABLE,
        Kind::Vnode => vnode::TABLE,
        Kind::Sched => sched::TABLE,
        Kind::Hook => hook::TABLE,
        Kind::Resource => resource::TABLE,
        Kind::Event => event::TABLE,
        Kind::Management => management::TABLE,
        Kind::Setting => setting::TABLE,
    }
}
