//! `-k select=`: which vnodes a job can give back and still have the chunks that it names.

use foldhash::{HashMap, HashSet};
use grapnel_hook_api::{Code, Refusal, Resources, Select, Text, Value};

use super::Run;
use crate::allocation::HeldChunk;
use crate::sched::meets;
use crate::{Core, matching};

impl Core {
    /// Each vnode once, in the order of the chunks.
    pub(crate) fn vnode_names<'a>(&self, chunks: impl Iterator<Item = &'a HeldChunk>) -> Vec<Text> {
        let mut seen = HashSet::default();
        chunks
            .flat_map(HeldChunk::vnodes)
            .filter(|id| seen.insert(*id))
            .map(|id| self.vnodes.name_of(id).into())
            .collect()
    }

    /// The select describes the sisters to keep or, for a prune, the whole job. Failed hosts are never kept.
    pub(crate) fn vnodes_beyond(&self, run: &Run, select: &str, with_primary: bool) -> Result<Vec<Text>, Refusal> {
        let select = Select::parse(select)?;
        let wanted = select.chunks.iter().map(|chunk| chunk.values(&self.defs)).collect::<Result<Vec<_>, _>>()?;
        let primary = run.chunks.first().map(|chunk| self.vnodes.host_of(chunk));
        let is_primary = |chunk: &HeldChunk| Some(self.vnodes.host_of(chunk)) == primary;
        let is_candidate = |chunk: &&HeldChunk| {
            (with_primary || !is_primary(chunk))
                && !run.failed_hosts.iter().any(|host| host == self.vnodes.host_of(chunk))
        };
        let mut candidates: Vec<_> = run.chunks.iter().filter(is_candidate).collect();
        candidates.sort_by_key(|chunk| !is_primary(chunk));
        let (held, offers) = self.kinds_of(&candidates, &wanted);
        let pins = self.vnodes.pins(&select, offers.len())?;
        let mut hosts = vec![None; offers.len()];
        candidates.iter().zip(&held).for_each(|(chunk, kind)| hosts[*kind] = self.vnodes.host_id_of(chunk));
        let fits = |wanted_kind: usize, kind: usize| {
            pins[wanted_kind].allows(hosts[kind])
                && wanted[wanted_kind].iter().all(|(name, asked)| meets(offers[kind].get(name), asked))
        };
        let counts: Vec<_> = select.chunks.iter().map(|chunk| chunk.count).collect();
        let assigned = matching::assign(&counts, &held, fits).map_err(|unmet| {
            let (unmet, whose) =
                (select.chunks.get(unmet).map(ToString::to_string), if with_primary { "healthy" } else { "sister" });
            Code::System.saying(format!("the job's {whose} chunks cannot meet {}", unmet.unwrap_or_default()))
        })?;
        let kept = candidates.iter().zip(assigned).filter(|(_, serves)| serves.is_some()).map(|(chunk, _)| *chunk);
        let kept: HashSet<_> =
            kept.chain(run.chunks.iter().filter(|chunk| is_primary(chunk))).flat_map(HeldChunk::vnodes).collect();
        let mut names = self.vnode_names(run.chunks.iter());
        names.retain(|name| self.vnodes.id_of(name).is_none_or(|id| !kept.contains(&id)));
        Ok(names)
    }

    /// Sorts chunks into kinds that no wanted chunk tells apart, and gives what each kind has. Amounts are
    /// what the job holds; a property that it did not ask for is its vnode's.
    fn kinds_of(&self, chunks: &[&HeldChunk], wanted: &[Vec<(Text, Value)>]) -> (Vec<usize>, Vec<Resources>) {
        let named: std::collections::BTreeSet<_> = wanted.iter().flatten().map(|(name, _)| name).collect();
        let properties: Vec<_> =
            named.into_iter().filter(|name| self.defs.get(name).is_some_and(|def| !def.is_summed())).collect();
        let (mut kinds, mut offers) = (HashMap::default(), Vec::new());
        let kind_of = |chunk: &&HeldChunk| {
            let vnode = chunk.vnodes().next().and_then(|id| self.vnodes.get(id));
            let own =
                properties.iter().filter_map(|name| Some(((*name).clone(), vnode?.available().get(name)?.clone())));
            let mut offer: Resources = own.chain([("mpiprocs".into(), Value::Long(1))]).collect();
            *kinds.entry((chunk.spec.clone(), offer.to_string())).or_insert_with(|| {
                chunk
                    .asked()
                    .values(&self.defs)
                    .into_iter()
                    .flatten()
                    .for_each(|(name, value)| offer.set(&name, value));
                offers.push(offer);
                offers.len() - 1
            })
        };
        let held = chunks.iter().map(kind_of).collect();
        (held, offers)
    }
}
