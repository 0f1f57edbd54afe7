//! Translates `nodes=`, `procs=` and loose host resources into a select and a place.

use crate::{Refusal, ResourceDefs, Resources, Text};

#[derive(Clone, Debug, PartialEq)]
pub struct Translation {
    pub select: Text,
    pub place: Text,
    /// The request's resources that the select now stands for: `nodes`, `procs` and loose host resources.
    pub absorbed: Vec<Text>,
}

/// `None` if the request has a select, or nothing to make one from. Refuses a request that mixes the two ways of asking.
pub fn translate(
    _request: &Resources,
    _defs: &ResourceDefs,
    _is_host: &mut dyn FnMut(&str) -> bool,
) -> Result<Option<Translation>, Refusal> {
    Ok(None)
}

/// What to tell someone who asked for a resource that this server does not have.
pub fn advice(name: &str) -> String {
    format!("this server has no resource named {name}")
}
