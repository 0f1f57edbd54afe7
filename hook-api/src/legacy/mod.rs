//! Translates `nodes=`, `procs=` and loose host resources into a select and a place.
//! Nothing that was asked for is dropped: it is in the select, or the request is refused with the cause.

mod advice;
mod spec;
mod spread;

pub use advice::advice;
use spec::{Parser, Part, Spec};

use crate::{Chunk, Code, Refusal, ResourceDef, ResourceDefs, Resources, Select, Text, ToText, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Translation {
    pub select: Text,
    pub place: Text,
    /// The request's resources that the select now stands for: `nodes`, `procs` and loose host resources.
    pub absorbed: Vec<Text>,
}

/// `None` if the request has a select, or nothing to make one from. Refuses a request that mixes the two ways of asking.
///
/// `request` is a `Resource_List` as it was asked for, without defaults and totals.
/// `is_host` says whether a vnode or a host has a name.
pub fn translate(
    request: &Resources,
    defs: &ResourceDefs,
    is_host: &mut dyn FnMut(&str) -> bool,
) -> Result<Option<Translation>, Refusal> {
    let loose = request.iter().filter_map(|(name, value)| Some((defs.get(name).filter(|def| is_loose(def))?, value)));
    let loose: Vec<_> = loose.collect();
    let old = ["nodes", "procs"].into_iter().find_map(|name| Some((name, request.get(name)?.to_text())));
    refuse_mixing(request, old.as_ref().map(|(name, _)| *name), &loose)?;

    let (chunks, place) = match &old {
        None if loose.is_empty() => return Ok(None),
        None => (vec![chunk(1, loose.iter().map(|(def, value)| (def.name.as_str(), (*value).clone())))?], "pack"),
        Some(("procs", count)) => {
            let part = Part { count: spec::amount("procs", count, 1)?, ..Part::default() };
            chunks(Spec { parts: vec![part], place: "free" }, &loose)?
        }
        Some((_, text)) => {
            refuse_oversize(text, &loose)?;
            chunks(Parser { text, defs, is_host }.parse()?, &loose)?
        }
    };
    let select = Select { chunks }.to_text();
    Select::parse(&select)?;
    let absorbed = old.iter().map(|(name, _)| (*name).into()).chain(loose.iter().map(|(def, _)| def.name.clone()));
    Ok(Some(Translation { select, place: place.into(), absorbed: absorbed.collect() }))
}

/// The host resources of a request that stand outside any select.
type Loose<'a> = [(&'a ResourceDef, &'a Value)];

/// `nchunk` is a host resource only so that `default_chunk` may hold it.
fn is_loose(def: &ResourceDef) -> bool {
    def.is_host_level() && def.name != "nchunk"
}

fn refuse_mixing(request: &Resources, old: Option<&str>, loose: &Loose) -> Result<(), Refusal> {
    let (select, place) = (request.contains("select"), request.contains("place"));
    match (old, loose.first()) {
        (Some(name), _) if select => Err(Code::NodesWithSelect
            .naming(name)
            .because(format!("{name}= and select= both say which hosts the job needs: give one of them"))),
        (Some(name), _) if place => Err(Code::NodesWithSelect
            .naming(name)
            .because(format!("{name}= chooses its own place: write -l select=N:ncpus=M to give one"))),
        (Some("nodes"), _) if request.contains("procs") => Err(spec::malformed(
            "nodes= and procs= both say how many processors the job needs: give one of them".into(),
        )),
        (None, Some((def, value))) if select || place => Err(Code::LooseWithSelect.naming(&def.name).because(format!(
            "{0} is asked of each host: write it inside the select, as in select=1:{0}={value}",
            def.name
        ))),
        (None, None) if place && !select => {
            Err(Code::PlaceWithoutSelect.because("place= spreads the chunks of a select: add -l select=1"))
        }
        _ => Ok(()),
    }
}

/// What follows a `#` and what is loose is copied into every part, so a short request could make a huge select.
fn refuse_oversize(nodes: &str, loose: &Loose) -> Result<(), Refusal> {
    const LEAST_CHUNK: usize = "1:ncpus=1+".len();
    let (parts, common) = nodes.split_once('#').unwrap_or((nodes, ""));
    let loose_bytes: usize = loose.iter().map(|(def, value)| def.name.len() + value.to_text().len()).sum();
    let copied = parts.split('+').count().saturating_mul(LEAST_CHUNK + common.len() + loose_bytes);
    if copied.max(nodes.len()) > Select::MAX_BYTES {
        return Err(spec::malformed(format!("nodes= would make a select of more than {} bytes", Select::MAX_BYTES)));
    }
    Ok(())
}

fn chunks(mut spec: Spec, loose: &Loose) -> Result<(Vec<Chunk>, &'static str), Refusal> {
    loose.iter().try_for_each(|(def, value)| spread::spread(&mut spec.parts, def, value))?;
    let chunks = spec.parts.iter().map(|part| chunk(part.count, spread::chunk_resources(part)));
    Ok((chunks.collect::<Result<_, _>>()?, spec.place))
}

fn chunk<'a>(count: u32, resources: impl Iterator<Item = (&'a str, Value)>) -> Result<Chunk, Refusal> {
    let mut chunk = Chunk::new(count, Vec::new());
    for (name, value) in resources {
        let value = value.to_text();
        // A quote would end the value early, and what follows would be read as more resources.
        if value.trim().is_empty() || value.contains(['"', '\'']) {
            let cause = format!("the value of {name} is empty or has a quote in it");
            return Err(Code::BadValue.at("Resource_List", Some(name)).because(cause));
        }
        chunk.set(name, &value);
    }
    Ok(chunk)
}
