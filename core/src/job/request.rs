//! From the resources that were asked for to those that count: defaults, the complete select and the totals.

use grapnel_hook_api::attribute::{queue, server};
use grapnel_hook_api::legacy::{self, Translation};
use grapnel_hook_api::{Chunk, Code, Refusal, Resources, Select, Text, ToText, Value};

use super::Job;
use crate::Core;
use crate::queue::Queue;

/// The most lines that a node file may have.
const MAX_RANKS: i64 = 10_000_000;

impl Core {
    pub(crate) fn translate(&self, request: &Resources) -> Result<Option<Translation>, Refusal> {
        legacy::translate(request, &self.defs, &mut |name| {
            self.vnodes.id_of(name).is_some() || self.vnodes.is_host(name)
        })
    }

    /// The select and place of a translation, as a job keeps them.
    pub(crate) fn translated(&self, request: &Resources) -> Result<Resources, Refusal> {
        let parts = self
            .translate(request)?
            .map(|found| [("select".into(), found.select.into()), ("place".into(), found.place.into())]);
        Ok(parts.into_iter().flatten().collect())
    }

    fn is_host_level(&self, name: &str) -> bool {
        self.defs.get(name).is_some_and(|def| def.is_host_level())
    }

    /// Whether the resource has a say in the chunks or their placement.
    pub(crate) fn shapes_request(&self, name: &str) -> bool {
        matches!(name, "select" | "place" | "nodes" | "procs") || self.is_host_level(name)
    }

    /// What a job asks for after a `qalter`. A new way of asking for chunks replaces the old one.
    pub(crate) fn merge_request(&self, job: &Job, changes: &Resources) -> Resources {
        let mut request = job.asked.clone();
        let is_legacy = |name: &str| matches!(name, "nodes" | "procs");
        if changes.iter().any(|(name, _)| is_legacy(name)) {
            request.retain(|name, _| !is_legacy(name) && !matches!(name, "select" | "place" | "ncpus"));
        } else if changes.contains("select") || (changes.contains("place") && !request.contains("select")) {
            request.retain(|name, _| !is_legacy(name) && !self.is_host_level(name));
            if !request.contains("select") {
                // As on PBS, the place that came with the old way of asking stays.
                request.assign("place", job.resources().get("place").cloned());
            }
            request.assign("select", job.resources().get("select").cloned());
        }
        changes.iter().for_each(|(name, value)| request.set(name, value.clone()));
        request
    }

    /// `Resource_List` and `schedselect` for a job in this queue or, with no queue, for a reservation.
    pub(crate) fn resolve(
        &self,
        asked: &Resources,
        translated: &Resources,
        queue: Option<&Queue>,
    ) -> Result<(Resources, Text), Refusal> {
        let defaults = self.defaults_in(queue);
        let (select, place) = self.select_and_place(asked, translated, &defaults, queue)?;
        self.defs
            .check_place(&place)
            .map_err(|cause| Code::BadValue.at("Resource_List", Some("place")).because(cause))?;
        let select = self.fold_select(&select)?;
        let (schedselect, totals) = self.chunk_with_defaults(&Select::parse(&select)?, queue)?;
        let mut list = asked.clone();
        totals.iter().for_each(|(name, total)| list.set(name, total.clone()));
        list.set("select", select);
        list.set("place", place);
        for (name, default) in defaults.iter().filter(|(name, _)| !matches!(name.as_str(), "nodes" | "procs")) {
            if !list.contains(name) {
                list.set(name, default.clone());
            }
        }
        Ok((list.canonical(), schedselect.to_text()))
    }

    /// A maximum is a default too, where there is no other. A reservation's size is not.
    pub(crate) fn defaults_in(&self, queue: Option<&Queue>) -> Resources {
        let ordinary = queue.filter(|queue| queue.resv.is_none());
        let weakest_first = [
            self.server.resources(server::RESOURCES_MAX),
            ordinary.map_or(Resources::EMPTY, |queue| queue.attrs.resources(queue::RESOURCES_MAX)),
            self.server.resources(server::RESOURCES_DEFAULT),
            queue.map_or(Resources::EMPTY, |queue| queue.attrs.resources(queue::RESOURCES_DEFAULT)),
        ];
        weakest_first.iter().flat_map(|layer| layer.iter()).map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    fn select_and_place(
        &self,
        asked: &Resources,
        translated: &Resources,
        defaults: &Resources,
        queue: Option<&Queue>,
    ) -> Result<(Text, Text), Refusal> {
        let is_old_style = |name: &&Text| self.shapes_request(name) && !matches!(name.as_str(), "select" | "place");
        let old_style = asked.iter().map(|(name, _)| name).find(is_old_style);
        let own_place = |otherwise| asked.text("place").or(translated.text("place")).unwrap_or(otherwise).into();
        let chosen_place = || asked.text("place").or(defaults.text("place")).unwrap_or("free").into();
        match (asked.text("select"), old_style, translated.text("select")) {
            (Some(select), None, _) => return Ok((select.into(), chosen_place())),
            (Some(_), Some(name), _) if self.is_host_level(name) => return Err(Code::LooseWithSelect.naming(name)),
            (Some(_), Some(name), _) => return Err(Code::NodesWithSelect.naming(name)),
            (None, Some(name), None) => {
                return Err(
                    Code::BadNodes.because(format!("this site does not translate -l {name}=: ask with -l select="))
                );
            }
            (None, _, Some(select)) if asked.contains("nodes") || asked.contains("procs") => {
                return Ok((select.into(), own_place("free")));
            }
            (None, None, _) => {
                if let Some(select) = defaults.text("select") {
                    return Ok((select.into(), chosen_place()));
                }
                if asked.contains("place") && queue.is_some() {
                    return Err(Code::PlaceWithoutSelect.into());
                }
                let nodes: Resources =
                    defaults.get("nodes").map(|nodes| ("nodes".into(), nodes.clone())).into_iter().collect();
                if let Some(translation) = self.translate(&nodes)? {
                    return Ok((translation.select, translation.place));
                }
            }
            (None, Some(_), Some(_)) => {}
        }
        let loose =
            translated.text("select").map(Select::parse).transpose()?.and_then(|mut select| select.chunks.pop());
        let mut chunk = loose.unwrap_or(Chunk::new(1, Vec::new()));
        self.fill(&mut chunk, defaults);
        let usual_ncpus = self.default_chunks(queue).iter().find_map(|layer| layer.long("ncpus"));
        if queue.is_some() && asked.is_empty() && defaults.is_empty() && usual_ncpus == Some(1) {
            // PBS's spelling for a job that asks for nothing at all.
            return Ok(("ncpus=1".into(), "pack".into()));
        }
        if chunk.resources.is_empty() && usual_ncpus.is_none() {
            chunk.set("ncpus", "1");
        }
        chunk.resources.sort_by_key(|(name, _)| name.to_lowercase());
        Ok((chunk.to_text(), if queue.is_some() { own_place("pack") } else { chosen_place() }))
    }

    fn fill(&self, chunk: &mut Chunk, defaults: &Resources) {
        for (name, value) in defaults.iter().filter(|(name, _)| *name != "nchunk" && self.is_host_level(name)) {
            if chunk.get(name).is_none() {
                chunk.set(name, &value.to_text());
            }
        }
    }

    fn default_chunks<'a>(&'a self, queue: Option<&'a Queue>) -> [&'a Resources; 2] {
        [
            queue.map_or(Resources::EMPTY, |queue| queue.attrs.resources(queue::DEFAULT_CHUNK)),
            self.server.resources(server::DEFAULT_CHUNK),
        ]
    }

    /// Each chunk with its count and with the queue's and then the server's `default_chunk`, and the totals.
    pub(crate) fn chunk_with_defaults(
        &self,
        select: &Select,
        queue: Option<&Queue>,
    ) -> Result<(Select, Resources), Refusal> {
        let layers = self.default_chunks(queue);
        let usual_count =
            layers.iter().find_map(|layer| u32::try_from(layer.long("nchunk")?).ok()).filter(|count| *count > 0);
        let mut complete = select.clone();
        for chunk in &mut complete.chunks {
            chunk.count = if chunk.counted { chunk.count } else { usual_count.unwrap_or(1) };
            chunk.counted = true;
            layers.iter().for_each(|layer| self.fill(chunk, layer));
        }
        let totals = self.totals(&complete)?;
        Ok((complete, totals))
    }

    pub(crate) fn totals(&self, select: &Select) -> Result<Resources, Refusal> {
        let too_large = |name: &str| {
            Code::BadValue.at("Resource_List", Some("select")).because(format!("the total of {name} is too large"))
        };
        let mut totals = Resources::default();
        for chunk in &select.chunks {
            for (name, value) in chunk.values(&self.defs)? {
                if self.defs.get(&name).is_some_and(|def| def.is_summed()) {
                    value
                        .checked_mul(chunk.count)
                        .and_then(|amount| totals.add(&name, &amount))
                        .ok_or_else(|| too_large(&name))?;
                }
            }
        }
        if select.count() > Select::MAX_CHUNKS.into() {
            return Err(too_large("chunks"));
        }
        if totals.long("mpiprocs").is_some_and(|ranks| ranks > MAX_RANKS) {
            return Err(too_large("mpiprocs"));
        }
        totals.set("nodect", Value::Long(select.count() as i64));
        Ok(totals)
    }
}
