//! Reservations that have lost vnodes, to a failure or to maintenance, and the search for replacements.

use std::collections::BTreeSet;

use foldhash::HashSet;
use grapnel_hook_api::attribute::server;
use grapnel_hook_api::{Chunk, Period, Select};

use super::{Occurrence, Resv, ResvKind};
use crate::Core;
use crate::allocation::HeldChunk;
use crate::journal::Row;
use crate::sched::Ask;
use crate::vnode::{Holder, VnodeId};

impl Core {
    pub(super) fn is_sound(&self, chunk: &HeldChunk) -> bool {
        !chunk.shares.is_empty() && chunk.vnodes().all(|id| self.vnodes.get(id).is_some_and(|vnode| vnode.is_up()))
    }

    /// Maintenance is for hosts that are out of service.
    pub(super) fn needs_repair(&self, resv: &Resv) -> bool {
        resv.kind != ResvKind::Maintenance
            && !resv.occurrences.iter().flat_map(|occurrence| &occurrence.chunks).all(|chunk| self.is_sound(chunk))
    }

    fn resvs_on(&self, vnodes: impl Iterator<Item = VnodeId>) -> BTreeSet<u64> {
        let plans = vnodes.filter_map(|id| self.vnodes.get(id)).flat_map(|vnode| &vnode.plans);
        plans
            .filter_map(|plan| if let Holder::Resv { number, .. } = plan.holder { Some(number) } else { None })
            .collect()
    }

    /// After a vnode has gone down or come back.
    pub(crate) fn review_resvs_on(&mut self, id: VnodeId) {
        for number in self.resvs_on([id].into_iter()) {
            self.plan_retry(number);
            self.defer(move |core| core.advance_resv(number));
        }
    }

    pub(super) fn plan_retry(&mut self, number: u64) {
        const USUAL_RETRY_SECONDS: i64 = 600;
        let next = self.seconds() + self.server.long(server::RESERVE_RETRY_TIME).unwrap_or(USUAL_RETRY_SECONDS);
        let retry_at = self
            .resvs
            .get(&number)
            .filter(|resv| self.needs_repair(resv))
            .map(|resv| resv.retry_at.map_or(next, |set| set.min(next)));
        if let Some(resv) = self.resvs.get_mut(&number).filter(|resv| resv.retry_at != retry_at) {
            resv.retry_at = retry_at;
            self.journal.touch(Row::Resv(number));
        }
    }

    /// After `reserve_retry_time` has changed.
    pub(crate) fn replan_retries(&mut self) {
        for number in
            self.resvs.values().filter(|resv| resv.retry_at.is_some()).map(|resv| resv.number).collect::<Vec<_>>()
        {
            self.plan_retry(number);
            self.advance_resv(number);
        }
    }

    pub(super) fn repair_resv(&mut self, number: u64) {
        let Some(mut resv) = self.resvs.get(&number).filter(|resv| resv.retry_at.is_some()).cloned() else { return };
        let mut is_changed = false;
        for position in 0..resv.occurrences.len() {
            if let Some(chunks) = self.repaired(&resv, position) {
                resv.occurrences[position].chunks = chunks;
                self.book_occurrence(&resv, position);
                is_changed = true;
            }
        }
        self.store_resv(Resv { retry_at: None, ..resv });
        if is_changed {
            self.announce_confirmation(number);
        }
        self.plan_retry(number);
    }

    /// The reservation with its bad chunks replaced by vnodes that are free for all of a new period, if there are any.
    pub(super) fn mended_for(&self, resv: &Resv, period: Period) -> Option<Resv> {
        let mut mended = Some(resv).filter(|resv| self.needs_repair(resv))?.clone();
        mended.occurrences.front_mut()?.period = period;
        let chunks = self.repaired(&mended, 0)?;
        let first = mended.occurrences.front_mut()?;
        (first.period, first.chunks) = (resv.period(), chunks);
        Some(mended)
    }

    /// The occurrence's chunks with a replacement for each that is not sound, unless jobs are still running on it.
    fn repaired(&self, resv: &Resv, position: usize) -> Option<Vec<HeldChunk>> {
        let occurrence @ Occurrence { period, chunks, .. } = resv.occurrences.get(position)?;
        let stays = |chunk: &HeldChunk| self.is_sound(chunk) || (position == 0 && self.is_busy(resv, chunk));
        let (kept, bad): (Vec<_>, Vec<_>) = chunks.iter().cloned().partition(stays);
        let wanted = Select { chunks: bad.iter().map(HeldChunk::asked).collect::<Vec<Chunk>>() };
        bad.first()?;
        let shape = self.shape(&wanted, resv.resources().text("place")?).ok()?;
        let window = Period { start: period.start.max(self.seconds()), ..*period };
        let mut found = self
            .place(&Ask { replaces: Some(resv.holder(occurrence)), kept: &kept, ..Ask::new(&shape, window) })?
            .into_iter();
        chunks.iter().map(|chunk| if stays(chunk) { Some(chunk.clone()) } else { found.next() }).collect()
    }

    /// Takes a maintenance reservation's hosts from the reservations that would have them at the same time.
    pub(super) fn evict_for_maintenance(&mut self, number: u64) {
        let Some(maintenance) = self.resvs.get(&number).filter(|resv| resv.kind == ResvKind::Maintenance) else {
            return;
        };
        let hosts: HashSet<_> = maintenance
            .chunks()
            .iter()
            .filter_map(|chunk| Some(self.vnodes.get(chunk.vnodes().next()?)?.host))
            .collect();
        let (period, taken): (_, HashSet<_>) = (
            maintenance.period(),
            hosts.iter().flat_map(|host| self.vnodes.on_host(*host)).map(|(id, _)| id).collect(),
        );
        for other in self.resvs_on(taken.iter().copied()) {
            let Some(mut resv) = self.resvs.get(&other).filter(|resv| resv.kind != ResvKind::Maintenance).cloned()
            else {
                continue;
            };
            let mut has_lost = false;
            for position in 0..resv.occurrences.len() {
                let Occurrence { period: own, chunks, .. } = &mut resv.occurrences[position];
                for chunk in chunks
                    .iter_mut()
                    .filter(|chunk| own.overlaps(period) && chunk.vnodes().any(|id| taken.contains(&id)))
                {
                    chunk.shares.clear();
                    has_lost = true;
                }
                self.book_occurrence(&resv, position);
            }
            if has_lost {
                self.store_resv(resv);
                self.announce_confirmation(other);
                self.plan_retry(other);
                self.advance_resv(other);
            }
        }
    }
}
