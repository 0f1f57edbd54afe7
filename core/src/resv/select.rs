//! A new select against the present one, compared by meaning, and which chunks a reservation then keeps.

use foldhash::{HashMap, HashSet};
use grapnel_hook_api::{Chunk, Code, Refusal, Resources, Select, Text};

use super::Resv;
use crate::allocation::{HeldChunk, spec_of};
use crate::{Core, matching};

pub(crate) struct Kept {
    /// In their present order, each with the resources of the chunk that it now stands for.
    pub chunks: Vec<HeldChunk>,
    pub dropped: Vec<HeldChunk>,
    /// What the new select asks for beyond them.
    pub more: Select,
}

/// Beyond so many different chunks, a reservation's kinds are no longer looked for among each other.
const MOST_KINDS: usize = 256;

fn is_location(name: &str) -> bool {
    name.eq_ignore_ascii_case("host") || name.eq_ignore_ascii_case("vnode")
}

fn is_located(chunk: &Chunk) -> bool {
    chunk.resources.iter().any(|(name, _)| is_location(name))
}

impl Core {
    /// What a chunk asks for, wherever it is: the same whatever the order and the units.
    fn meaning(&self, chunk: &Chunk) -> Result<Resources, Refusal> {
        Ok(chunk.values(&self.defs)?.into_iter().filter(|(name, _)| !is_location(name)).collect())
    }

    fn meaning_with_defaults(&self, chunk: &Chunk) -> Result<Resources, Refusal> {
        let (complete, _) = self.chunk_with_defaults(&Select { chunks: vec![chunk.clone()] }, None)?;
        complete.chunks.first().map_or(Ok(Resources::default()), |chunk| self.meaning(chunk))
    }

    /// A lost chunk is where it asked to be.
    fn is_where(&self, held: &HeldChunk, wanted: &Chunk) -> bool {
        if held.shares.is_empty() {
            return ["host", "vnode"]
                .iter()
                .all(|name| wanted.get(name).is_none_or(|place| held.asked().get(name) == Some(place)));
        }
        wanted.get("host").is_none_or(|name| self.vnodes.host_id(name) == self.vnodes.host_id_of(held))
            && wanted.get("vnode").is_none_or(|name| held.vnodes().any(|id| self.vnodes.name_of(id) == name))
    }

    pub(super) fn is_busy(&self, resv: &Resv, chunk: &HeldChunk) -> bool {
        let jobs = chunk.vnodes().filter_map(|id| self.vnodes.get(id)).flat_map(|vnode| &vnode.jobs);
        jobs.filter(|job| !job.seats.is_empty()).any(|job| job.within == Some(resv.number))
    }

    /// Gives each chunk what hooks added to the kind that it repeats. One that repeats no kind stays as it is.
    pub(crate) fn complete_select(&self, resv: &Resv, typed: &Select) -> Result<Select, Refusal> {
        let [first_typed, first] =
            resv.first_selects.each_ref().map(|select| Select::parse(select).unwrap_or_default().chunks);
        let held_meanings = self.held_meanings(resv.chunks())?;
        // Each kind as hooks left it, with its meaning, what its owner had typed, and how many the reservation has.
        let mut kinds = Vec::new();
        for (position, kind) in first.iter().enumerate() {
            let own = first_typed.get(position).filter(|_| first_typed.len() == first.len()).or(first_typed.first());
            let (meaning, own) =
                (self.meaning_with_defaults(kind)?, own.and_then(|own| self.meaning(own).ok()).unwrap_or_default());
            if kinds.len() < MOST_KINDS
                && !kinds.iter().any(|(_, known, known_own, _)| (known, known_own) == (&meaning, &own))
            {
                let count = held_meanings.iter().filter(|held| **held == meaning).count() as u32;
                kinds.push((kind, meaning, own, count));
            }
        }
        let mut complete = Select::default();
        let hosts: Vec<_> = resv.chunks().iter().map(|chunk| self.vnodes.host_id_of(chunk)).collect();
        for (wanted, pin) in typed.chunks.iter().zip(self.vnodes.pins(typed, hosts.len())?) {
            let (asked, exact) = (self.meaning(wanted)?, self.meaning_with_defaults(wanted)?);
            let is_there = |meaning: &Resources| {
                let mut there = (0..hosts.len()).filter(|held| pin.allows(hosts[*held]));
                there.any(|held| held_meanings[held] == *meaning && self.is_where(&resv.chunks()[held], wanted))
            };
            let repeats = |meaning: &Resources, own: &Resources| {
                asked.iter().all(|(name, value)| meaning.get(name) == Some(value) || own.get(name) == Some(value))
                    && own.iter().all(|(name, _)| asked.contains(name) || !meaning.contains(name))
            };
            let mut left = wanted.count;
            let mut repeated: Vec<_> = kinds
                .iter_mut()
                .filter(|(_, meaning, own, _)| *meaning != exact && repeats(meaning, own) && is_there(meaning))
                .collect();
            if is_there(&exact) || repeated.is_empty() {
                complete.chunks.push(wanted.clone());
                continue;
            }
            let last = repeated.len() - 1;
            for (position, (kind, _, _, available)) in repeated.iter_mut().enumerate() {
                let count = if position == last { left } else { left.min(*available) };
                (left, *available) = (left - count, available.saturating_sub(count));
                let own = kind.resources.iter().filter(|(name, _)| !is_location(name));
                let resources =
                    own.chain(wanted.resources.iter().filter(|(name, _)| is_location(name))).cloned().collect();
                complete.chunks.extend((count > 0).then(|| Chunk::new(count, resources)));
            }
        }
        Ok(complete)
    }

    fn held_meanings(&self, chunks: &[HeldChunk]) -> Result<Vec<Resources>, Refusal> {
        let mut known: HashMap<&str, Resources> = HashMap::default();
        let mut meanings = Vec::with_capacity(chunks.len());
        for chunk in chunks {
            if !known.contains_key(&*chunk.spec) {
                known.insert(&chunk.spec, self.meaning(&chunk.asked())?);
            }
            meanings.extend(known.get(&*chunk.spec).cloned());
        }
        Ok(meanings)
    }

    /// Keeps as much of a complete select as the reservation has. Lost chunks go first, then unavailable ones,
    /// then those in `prefer_release`, then idle ones.
    pub(crate) fn keep_for(&self, resv: &Resv, wanted: &Select, prefer_release: &[Text]) -> Result<Kept, Refusal> {
        let (chunks, meanings) = (resv.chunks(), self.held_meanings(resv.chunks())?);
        let unwanted: HashSet<_> = prefer_release.iter().filter_map(|name| self.vnodes.id_of(name)).collect();
        let mut order: Vec<_> = (0..chunks.len()).collect();
        order.sort_by_cached_key(|position| {
            let chunk = &chunks[*position];
            (
                !self.is_busy(resv, chunk),
                chunk.shares.is_empty(),
                !self.is_sound(chunk),
                chunk.vnodes().any(|id| unwanted.contains(&id)),
            )
        });
        // Chunks of one meaning are alike, unless the select names a host or a vnode.
        let by_place = wanted.chunks.iter().any(is_located);
        let (mut examples, mut held) = (Vec::<usize>::new(), Vec::new());
        for position in &order {
            let alike = (!by_place && examples.len() < MOST_KINDS)
                .then(|| examples.iter().position(|example| meanings[*example] == meanings[*position]))
                .flatten();
            held.push(alike.unwrap_or(examples.len()));
            examples.extend(alike.is_none().then_some(*position));
        }
        let wanted_meanings = wanted.chunks.iter().map(|chunk| self.meaning(chunk)).collect::<Result<Vec<_>, _>>()?;
        let pins = self.vnodes.pins(wanted, held.len())?;
        let hosts: Vec<_> = examples.iter().map(|example| self.vnodes.host_id_of(&chunks[*example])).collect();
        let fits = |kind: usize, held: usize| {
            pins[kind].allows(hosts[held])
                && self.is_where(&chunks[examples[held]], &wanted.chunks[kind])
                && meanings[examples[held]] == wanted_meanings[kind]
        };
        let (mut counts, mut is_counted) = (vec![0; wanted.chunks.len()], vec![false; held.len()]);
        let mut located_first: Vec<_> = (0..wanted.chunks.len()).collect();
        located_first.sort_by_key(|kind| {
            (wanted.chunks[*kind].get("vnode").is_none(), wanted.chunks[*kind].get("host").is_none())
        });
        for kind in located_first {
            let free =
                is_counted.iter_mut().zip(&held).filter(|(is_counted, held)| !**is_counted && fits(kind, **held));
            counts[kind] =
                free.take(wanted.chunks[kind].count as usize).map(|(is_counted, _)| *is_counted = true).count() as u32;
        }
        let assigned = matching::assign(&counts, &held, fits).map_err(|_| Code::SelectNotSubset)?;
        let mut serves = vec![None; chunks.len()];
        order.iter().zip(assigned).for_each(|(position, kind)| serves[*position] = kind);
        let specs: Vec<_> = wanted.chunks.iter().map(spec_of).collect();
        let more = wanted.chunks.iter().zip(counts).filter(|(chunk, kept)| chunk.count > *kept);
        Ok(Kept {
            chunks: chunks
                .iter()
                .zip(&serves)
                .filter_map(|(chunk, kind)| Some(HeldChunk { spec: specs[(*kind)?].clone(), ..chunk.clone() }))
                .collect(),
            dropped: chunks
                .iter()
                .zip(&serves)
                .filter(|(_, kind)| kind.is_none())
                .map(|(chunk, _)| chunk.clone())
                .collect(),
            more: Select {
                chunks: more.map(|(chunk, kept)| Chunk::new(chunk.count - kept, chunk.resources.clone())).collect(),
            },
        })
    }
}
