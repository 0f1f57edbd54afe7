//! Gives each wanted chunk a held chunk of its own, whenever some choice does.
//!
//! Held chunks are offered in order of preference, and one is kept if those kept so far can be rearranged to make
//! room for it. The sets that can be kept form a matroid, so this greedy choice is also the best one.

use std::collections::{BTreeMap, VecDeque};

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

/// `wanted[w]` chunks of each kind `w` are asked for. `held[h]` is the kind of each held chunk, the most
/// preferred first, and `fits(w, kind)` says whether a held kind will do. Kinds are numbered from 0.
///
/// Returns for each held chunk the wanted kind that it serves, or the wanted kind that cannot be met.
/// Of all the choices that work, it takes the one that keeps the most preferred chunks.
/// `fits` is called at most once for each pair of kinds.
pub fn assign(
    wanted: &[u32],
    held: &[usize],
    fits: impl Fn(usize, usize) -> bool,
) -> Result<Vec<Option<usize>>, usize> {
    let (classes, held) = classify(wanted.len(), held, fits);
    let mut flow = Flow::new(wanted, classes, &held);
    for (chunk, &class) in held.iter().enumerate() {
        if flow.short.is_clear() {
            break;
        }
        flow.offer(chunk, class);
    }
    if let Some(unmet) = flow.short.minimum() {
        return Err(unmet);
    }
    let mut serves = vec![None; held.len()];
    for (want, holders) in flow.holders.iter().enumerate() {
        holders.values().flatten().for_each(|&chunk| serves[chunk] = Some(want));
    }
    Ok(serves)
}

/// Held kinds that serve the same wanted kinds are one class. Gives what each class serves, and each chunk's class.
fn classify(wanted: usize, held: &[usize], fits: impl Fn(usize, usize) -> bool) -> (Vec<FixedBitSet>, Vec<usize>) {
    let (mut classes, mut of_kind, mut of_set) = (Vec::new(), HashMap::default(), HashMap::default());
    let class_of = |&kind: &usize| {
        *of_kind.entry(kind).or_insert_with(|| {
            let mut served = FixedBitSet::with_capacity(wanted);
            served.extend((0..wanted).filter(|&want| fits(want, kind)));
            *of_set.entry(served).or_insert_with_key(|served| {
                classes.push(served.clone());
                classes.len() - 1
            })
        })
    };
    let held = held.iter().map(class_of).collect();
    (classes, held)
}

struct Flow {
    /// How many more chunks each wanted kind needs.
    missing: Vec<u32>,
    /// The wanted kinds that need more.
    short: FixedBitSet,
    /// The wanted kinds from which a chain of moves may still reach one that is short.
    useful: FixedBitSet,
    /// The wanted kinds that each class can serve.
    classes: Vec<FixedBitSet>,
    /// How many chunks could serve each wanted kind. Serving the scarcest first saves most moves.
    supply: Vec<usize>,
    /// For each wanted kind, the chunks that serve it, by class.
    holders: Vec<BTreeMap<usize, Vec<usize>>>,
}

/// A chunk of this class leaves this wanted kind, or with `None` is the new chunk.
#[derive(Clone, Copy)]
struct Move {
    class: usize,
    from: Option<usize>,
}

impl Flow {
    fn new(wanted: &[u32], classes: Vec<FixedBitSet>, held: &[usize]) -> Self {
        let mut supply = vec![0; wanted.len()];
        for run in held.chunk_by(|first, second| first == second) {
            classes[run[0]].ones().for_each(|want| supply[want] += run.len());
        }
        let mut short = FixedBitSet::with_capacity(wanted.len());
        short.extend((0..wanted.len()).filter(|&want| wanted[want] > 0));
        let holders = vec![BTreeMap::new(); wanted.len()];
        Self { missing: wanted.to_vec(), useful: short.clone(), short, classes, supply, holders }
    }

    fn offer(&mut self, chunk: usize, class: usize) {
        let Some(moves) = self.search(class) else { return };
        let filled = moves[0].1;
        self.missing[filled] -= 1;
        self.short.set(filled, self.missing[filled] > 0);
        for (Move { class, from }, to) in moves {
            let moved = from.and_then(|from| self.take(from, class)).unwrap_or(chunk);
            self.holders[to].entry(class).or_default().push(moved);
        }
    }

    fn take(&mut self, want: usize, class: usize) -> Option<usize> {
        let chunks = self.holders[want].get_mut(&class)?;
        let chunk = chunks.pop();
        if chunks.is_empty() {
            self.holders[want].remove(&class);
        }
        chunk
    }

    /// The shortest chain of moves that makes room for a chunk, each with where it goes, the last move first.
    fn search(&mut self, class: usize) -> Option<Vec<(Move, usize)>> {
        let mut unseen = self.useful.clone();
        let mut reached_by = HashMap::<usize, Move>::default();
        let mut queue = VecDeque::from([None]);
        while let Some(from) = queue.pop_front() {
            let movable = from.iter().flat_map(|&want: &usize| self.holders[want].keys().copied());
            for class in movable.chain(from.is_none().then_some(class)) {
                let (step, served) = (Move { class, from }, &self.classes[class]);
                if let Some(goal) = served.intersection(&self.short).min_by_key(|&want| self.supply[want]) {
                    let earlier = |(step, _): &(Move, usize)| step.from.map(|from| (reached_by[&from], from));
                    return Some(std::iter::successors(Some((step, goal)), earlier).collect());
                }
                for want in served.intersection(&unseen) {
                    reached_by.insert(want, step);
                    queue.push_back(Some(want));
                }
                unseen.difference_with(served);
            }
        }
        // The kinds that were reached are full and their chunks can go nowhere else, now or later.
        self.useful = unseen;
        None
    }
}

#[cfg(test)]
mod tests;
