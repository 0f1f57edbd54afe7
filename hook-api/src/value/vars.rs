//! Environment variables, kept byte for byte.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// `NAME=value` entries, each ended by a zero byte, in one shared block.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Vars(Arc<[u8]>);

impl Vars {
    /// Whether an environment can hold this entry.
    pub fn is_valid(name: &[u8], value: &[u8]) -> bool {
        !name.is_empty() && !name.contains(&b'=') && !name.contains(&0) && !value.contains(&0)
    }

    pub fn byte_len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.0.split(|byte| *byte == 0).filter_map(|entry| {
            let equals = entry.iter().position(|byte| *byte == b'=')?;
            Some((&entry[..equals], &entry[equals + 1..]))
        })
    }

    pub fn get(&self, name: impl AsRef<[u8]>) -> Option<&[u8]> {
        self.iter().find(|(known, _)| *known == name.as_ref()).map(|(_, value)| value)
    }

    /// Sets or, given `None`, removes one variable.
    pub fn assign(&mut self, name: impl AsRef<[u8]>, value: Option<&[u8]>) {
        let name = name.as_ref();
        *self = match value {
            Some(value) => self.iter().chain([(name, value)]).collect(),
            None => self.iter().filter(|(known, _)| *known != name).collect(),
        };
    }
}

/// A repeated name keeps its first place and its last value. Entries that are not valid are left out.
impl<N: AsRef<[u8]>, V: AsRef<[u8]>> FromIterator<(N, V)> for Vars {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(entries: I) -> Self {
        let entries: Vec<_> =
            entries.into_iter().filter(|(name, value)| Self::is_valid(name.as_ref(), value.as_ref())).collect();
        let mut latest: HashMap<_, _> = entries.iter().map(|(name, value)| (name.as_ref(), value.as_ref())).collect();
        let mut packed = Vec::new();
        for (name, _) in &entries {
            if let Some(value) = latest.remove(name.as_ref()) {
                [name.as_ref(), b"=", value, b"\0"].iter().for_each(|part| packed.extend_from_slice(part));
            }
        }
        Self(packed.into())
    }
}

impl Serialize for Vars {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Vars {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        serde_bytes::deserialize::<std::borrow::Cow<[u8]>, D>(input).map(|packed| Self(packed.as_ref().into()))
    }
}

/// As `qstat -f` shows them: separated by commas, with commas, quotes and backslashes escaped.
impl fmt::Display for Vars {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (name, value)) in self.iter().enumerate() {
            write!(out, "{}{}=", if position == 0 { "" } else { "," }, String::from_utf8_lossy(name))?;
            let value = String::from_utf8_lossy(value);
            let mut written = 0;
            for (special, _) in value.match_indices([',', '"', '\'', '\\']) {
                write!(out, "{}\\", &value[written..special])?;
                written = special;
            }
            out.write_str(&value[written..])?;
        }
        Ok(())
    }
}
