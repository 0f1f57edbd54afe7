//! All that the runtime needs to know to run one site hook.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Text;

/// Stored by position: add new languages at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    Python,
    Lua,
    Wasm,
}

impl Language {
    pub const ALL: [Self; 3] = [Self::Python, Self::Lua, Self::Wasm];

    /// Its name in `import hook`.
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Python => "application/x-python",
            Self::Lua => "application/x-lua",
            Self::Wasm => "application/wasm",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfigFile {
    /// The imported file's extension, such as `json`. Empty if it had none.
    pub extension: Text,
    pub content: Arc<[u8]>,
}

/// The hook's `allow_*` attributes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Grants {
    pub read: Vec<Text>,
    pub write: Vec<Text>,
    pub exec: Vec<Text>,
    pub net: bool,
    pub pbs: bool,
    /// Counts for events on hosts alone.
    pub root: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HookSpec {
    pub name: Text,
    /// Differs for every spec that one server hands out, so a worker is right for a call if this is equal.
    pub revision: u64,
    pub language: Language,
    pub source: Arc<[u8]>,
    pub config: Option<ConfigFile>,
    pub alarm_seconds: u64,
    pub memory_bytes: u64,
    pub grants: Grants,
    pub sandbox: bool,
    /// `user=pbsuser`: an unconfined hook runs as the job's owner.
    pub as_job_owner: bool,
}
