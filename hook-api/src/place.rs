//! `place`: how a request's chunks are spread, and who may share their hosts.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Arrangement {
    #[default]
    Free,
    Pack,
    Scatter,
    VScatter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Sharing {
    Shared,
    Excl,
    ExclHost,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub arrangement: Arrangement,
    /// `None` leaves it to each vnode's `sharing`.
    pub sharing: Option<Sharing>,
    pub group: Option<Text>,
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut arrangement, mut sharing, mut group) = (None, None, None);
        for part in text.split(':').map(str::trim) {
            let (word, resource) =
                part.split_once('=').map_or((part, ""), |(word, resource)| (word.trim(), resource.trim()));
            let repeated = match (word.to_ascii_lowercase().as_str(), part.contains('=')) {
                ("free", false) => arrangement.replace(Arrangement::Free).is_some(),
                ("pack", false) => arrangement.replace(Arrangement::Pack).is_some(),
                ("scatter", false) => arrangement.replace(Arrangement::Scatter).is_some(),
                ("vscatter", false) => arrangement.replace(Arrangement::VScatter).is_some(),
                ("shared", false) => sharing.replace(Sharing::Shared).is_some(),
                ("excl", false) => sharing.replace(Sharing::Excl).is_some(),
                ("exclhost", false) => sharing.replace(Sharing::ExclHost).is_some(),
                ("group", true) if !resource.is_empty() => group.replace(resource.into()).is_some(),
                _ => {
                    return Err(format!(
                        "\"{part}\" is not one of free, pack, scatter, vscatter, shared, excl, exclhost and group=RESOURCE"
                    ));
                }
            };
            if repeated {
                return Err(format!("a place has one arrangement, one sharing and one group: \"{part}\" is a second"));
            }
        }
        Ok(Self { arrangement: arrangement.unwrap_or_default(), sharing, group })
    }
}
