//! The chunks that a job or reservation holds, and the texts that describe them.

use std::fmt::Write;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use grapnel_hook_api::{Chunk, Code, Refusal, Select, Text, ToText, Value};
use serde::{Deserialize, Serialize};

use crate::vnode::{HostId, VnodeId, Vnodes};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HeldChunk {
    /// Its resources as `schedselect` gives them, without a count.
    pub spec: Arc<str>,
    /// All on one host.
    pub shares: Vec<Share>,
    /// Its number among the chunks of all jobs on its host.
    pub seat: u32,
}

/// What one vnode gives to a chunk: consumables only, in the order asked, with sizes in kb.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Share {
    pub vnode: VnodeId,
    pub resources: Arc<[(Text, Value)]>,
}

impl HeldChunk {
    pub fn asked(&self) -> Chunk {
        let chunk = Select::parse(&self.spec).ok().and_then(|mut select| select.chunks.pop());
        Chunk::new(1, chunk.map(|chunk| chunk.resources).unwrap_or_default())
    }

    pub fn vnodes(&self) -> impl Iterator<Item = VnodeId> {
        self.shares.iter().map(|share| share.vnode)
    }

    pub fn with_shares(&self, shares: Vec<Share>) -> Self {
        Self { spec: self.spec.clone(), shares, seat: self.seat }
    }

    /// What is left of `whole`, asking for no more than it still holds.
    pub fn respecified(self, whole: &Self) -> Self {
        let mut asked = self.asked();
        asked.resources.retain(|(name, _)| self.held(name).is_some() || whole.held(name).is_none());
        for (name, value) in &mut asked.resources {
            self.held(name).iter().for_each(|held| *value = held.to_text());
        }
        Self { spec: spec_of(&asked), ..self }
    }

    pub fn held(&self, resource: &str) -> Option<Value> {
        let amounts = self.shares.iter().flat_map(|share| share.resources.iter()).filter(|(name, _)| name == resource);
        amounts.map(|(_, value)| value.clone()).reduce(|sum, value| sum.checked_add(&value).unwrap_or(sum))
    }
}

/// A chunk's resources without its count.
pub(crate) fn spec_of(chunk: &Chunk) -> Arc<str> {
    let pairs: Vec<_> = chunk.resources.iter().map(|(name, value)| format!("{name}={value}")).collect();
    pairs.join(":").into()
}

/// One chunk of the select for each that is held, with sizes in kb.
pub(crate) fn select_of(chunks: &[HeldChunk]) -> Text {
    let mut specs: HashMap<Arc<str>, Arc<str>> = HashMap::default();
    joined(chunks, |out, chunk| {
        let spec = specs.entry(chunk.spec.clone()).or_insert_with(|| chunk.clone().respecified(chunk).spec);
        write!(out, "1{}{spec}", if spec.is_empty() { "" } else { ":" })
    })
}

fn joined(chunks: &[HeldChunk], mut write_chunk: impl FnMut(&mut String, &HeldChunk) -> std::fmt::Result) -> Text {
    let mut out = String::new();
    for chunk in chunks {
        out.push_str(if out.is_empty() { "" } else { "+" });
        // Writing to a string cannot fail.
        let _ = write_chunk(&mut out, chunk);
    }
    out.into()
}

/// The host that a wanted chunk names, if it names one: a first, cheap test of whether a held chunk can serve it.
#[derive(Clone, Copy)]
pub(crate) struct Pin(Option<Option<HostId>>);

impl Pin {
    /// A lost chunk has no host, and may be the one that is meant.
    pub fn allows(self, host: Option<HostId>) -> bool {
        host.is_none() || self.0.is_none_or(|named| named == host)
    }
}

impl Vnodes {
    pub fn host_id_of(&self, chunk: &HeldChunk) -> Option<HostId> {
        Some(self.get(chunk.vnodes().next()?)?.host)
    }

    /// Refuses a select that would take too long to compare with so many kinds of held chunk.
    pub fn pins(&self, select: &Select, held_kinds: usize) -> Result<Vec<Pin>, Refusal> {
        const MOST_WORK: usize = 250_000_000;
        const WORK_OF_A_FULL_TEST: usize = 50;
        let pin = |chunk: &Chunk| {
            let of_vnode = |name| self.id_of(name).and_then(|id| self.get(id)).map(|vnode| vnode.host);
            Pin(chunk.get("host").map(|name| self.host_id(name)).or(chunk.get("vnode").map(of_vnode)))
        };
        let pins: Vec<_> = select.chunks.iter().map(pin).collect();
        let work: usize = pins.iter().map(|pin| if pin.0.is_some() { 1 } else { WORK_OF_A_FULL_TEST }).sum();
        let cause = || format!("{} kinds of chunk are too many to match with {held_kinds}: use counts", pins.len());
        if work.saturating_mul(held_kinds) > MOST_WORK { Err(Code::BadValue.because(cause())) } else { Ok(pins) }
    }

    pub fn host_of(&self, chunk: &HeldChunk) -> &str {
        chunk.vnodes().next().map_or("", |vnode| self.host_name_of(vnode))
    }

    /// Each host once, the primary first.
    pub fn hosts_of(&self, chunks: &[HeldChunk]) -> Vec<Text> {
        let mut seen = HashSet::default();
        chunks.iter().map(|chunk| self.host_of(chunk)).filter(|host| seen.insert(*host)).map(Text::from).collect()
    }

    pub fn exec_vnode(&self, chunks: &[HeldChunk]) -> Text {
        joined(chunks, |out, chunk| {
            for (position, share) in chunk.shares.iter().enumerate() {
                write!(out, "{}{}", if position == 0 { '(' } else { '+' }, self.name_of(share.vnode))?;
                share.resources.iter().try_for_each(|(name, value)| write!(out, ":{name}={value}"))?;
            }
            out.write_char(')')
        })
    }

    pub fn exec_host(&self, chunks: &[HeldChunk]) -> Text {
        joined(chunks, |out, chunk| {
            write!(out, "{}/{}", self.host_of(chunk), chunk.seat)?;
            match chunk.held("ncpus").and_then(|ncpus| ncpus.as_long()).unwrap_or(0) {
                1 => Ok(()),
                ncpus => write!(out, "*{ncpus}"),
            }
        })
    }

    /// Each chunk's host, with its number of lines in the node file.
    pub fn ranks<'a>(&'a self, chunks: &'a [HeldChunk]) -> impl Iterator<Item = (&'a str, usize)> {
        let mut last: Option<(&str, usize)> = None;
        chunks.iter().map(move |chunk| {
            let count = last.filter(|(spec, _)| **spec == *chunk.spec).map(|(_, count)| count);
            let count = count
                .unwrap_or_else(|| chunk.asked().get("mpiprocs").and_then(|count| count.parse().ok()).unwrap_or(1));
            last = Some((&chunk.spec, count));
            (self.host_of(chunk), count)
        })
    }

    pub fn node_file(&self, chunks: &[HeldChunk]) -> String {
        self.ranks(chunks).map(|(host, count)| format!("{host}\n").repeat(count)).collect()
    }
}
