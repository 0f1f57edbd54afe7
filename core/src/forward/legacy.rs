//! `pbs_legacy_nodes` for another server, which ignores host resources that stand beside `nodes=`.

use grapnel_hook_api::attribute::hook;
use grapnel_hook_api::legacy::{self, Translation};
use grapnel_hook_api::{Attr, Edit, Invocation, Refusal, ResourceDefs, Resources, Text, Value};

use super::Origin;
use crate::bus::Hook;

/// Being on by default is not enough: the other server translates too, so the site has to ask for it.
pub(super) fn is_turned_on(hook: &Hook) -> bool {
    hook.name == "pbs_legacy_nodes" && hook.attrs.is_true(hook::ENABLED)
}

/// The words of a `nodes=` that could name hosts.
pub fn possible_hosts(request: &Resources, defs: &ResourceDefs) -> Vec<Text> {
    let mut words = Vec::new();
    _ = legacy::translate(request, defs, &mut |word| {
        let is_possible = defs.get(word).is_none();
        words.extend(is_possible.then(|| word.into()));
        is_possible
    });
    words.sort();
    words.dedup();
    words
}

impl Origin {
    pub(super) fn translate(&self, request: &Resources) -> Result<Option<Translation>, Refusal> {
        let is_unknown = |word: &str| self.unknown_hosts.iter().any(|unknown| unknown == word);
        legacy::translate(request, &self.defs, &mut |word| self.defs.get(word).is_none() && !is_unknown(word))
    }

    /// The other server refuses a select beside what it stands for, so that goes. Loose resources alone it gets right.
    pub(crate) fn translation_edits(&self, attr: Attr, request: &Resources) -> Result<Vec<Edit>, Refusal> {
        let is_old = request.contains("nodes") || request.contains("procs");
        let Some(found) = is_old.then(|| self.translate(request)).transpose()?.flatten() else { return Ok(Vec::new()) };
        let made = [("select".into(), found.select), ("place".into(), found.place)];
        let edit = |key, value| Edit::Set { target: Invocation::MAIN, attr, key: Some(key), value };
        let removals = found.absorbed.into_iter().map(|name| edit(name, None));
        Ok(removals.chain(made.map(|(name, text)| edit(name, Some(Value::Text(text))))).collect())
    }
}
