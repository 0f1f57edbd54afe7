//! With `backfill_depth` set, the first jobs that find no room are promised a start that later jobs cannot delay.

use grapnel_hook_api::attribute::{job, queue, server};
use grapnel_hook_api::{Period, Resources, Text, Value};

use super::classes::Order;
use super::{Ask, ClassId, Obstacle, Scheduler};
use crate::Core;
use crate::allocation::HeldChunk;
use crate::job::JobKey;
use crate::queue::Queue;
use crate::vnode::{Claim, Holder};

pub(super) struct Top {
    order: Order,
    /// Whether it was the first of its class, and so was promised its start in its turn.
    leads_class: bool,
    /// The queue whose own depth it counts against; else it counts against the server's.
    queue: Option<Text>,
    estimate: Resources,
}

impl Scheduler {
    /// `estimated.start_time` and `estimated.exec_vnode`.
    pub fn estimate(&self, key: JobKey) -> Option<&Resources> {
        self.tops.iter().find(|top| top.order.2 == key).map(|top| &top.estimate)
    }
}

fn own_depth(queue: &Queue) -> Option<(i64, Text)> {
    queue.attrs.long(queue::BACKFILL_DEPTH).map(|depth| (depth, queue.name.clone()))
}

impl Core {
    pub(super) fn has_room_for_top_job(&self, queue: &Queue) -> bool {
        let (depth, name) = own_depth(queue).unzip();
        let depth = depth.or(self.server.long(server::BACKFILL_DEPTH)).unwrap_or(0);
        queue.resv.is_none() && (self.scheduler.tops.iter().filter(|top| top.queue == name).count() as i64) < depth
    }

    /// A job that arrives ahead of a top job must not wait for it.
    pub(super) fn outranks_top_jobs(&self, class: ClassId) -> bool {
        let first = self.scheduler.classes.members(class).next();
        self.scheduler.tops.iter().any(|top| top.leads_class && first < Some(top.order))
    }

    pub(super) fn release_held_starts(&mut self) {
        for top in std::mem::take(&mut self.scheduler.tops) {
            self.vnodes.unbook(Holder::Top(top.order.2));
        }
    }

    /// For the class's first job, and for those that follow it before any other class's turn.
    pub(super) fn hold_starts(&mut self, class: ClassId, obstacle: &Obstacle) {
        for position in (0..).take_while(|_| matches!(obstacle, Obstacle::Room)) {
            let classes = &self.scheduler.classes;
            let Some(order) = classes.members(class).nth(position) else { return };
            let Some(job) = self.jobs.get(order.2).filter(|job| !job.attrs.is_true(job::TOPJOB_INELIGIBLE)) else {
                return;
            };
            let Some(queue) = self.queues.get(&job.queue).filter(|queue| self.has_room_for_top_job(queue)) else {
                return;
            };
            let Ok(shape) = self.shape_of(job) else { return };
            if position > 0 && classes.ahead().is_some_and(|next| next < order) {
                return;
            }
            let Some((period, chunks)) = self.earliest_start(&self.ask_for(job, &shape)) else { return };
            let estimate =
                [("exec_vnode", self.vnodes.exec_vnode(&chunks).into()), ("start_time", Value::Long(period.start))];
            let estimate = estimate.into_iter().map(|(name, value)| (name.into(), value)).collect();
            self.scheduler.tops.push(Top {
                order,
                leads_class: position == 0,
                queue: own_depth(queue).unzip().1,
                estimate,
            });
            let claim = Claim {
                holder: Holder::Top(order.2),
                period,
                sharing: shape.place.sharing,
                within: None,
                active: false,
            };
            self.vnodes.book(claim, chunks.iter());
        }
    }

    /// The first end of a booking after which the request fits, found by halving.
    pub(crate) fn earliest_start(&self, ask: &Ask) -> Option<(Period, Vec<HeldChunk>)> {
        /// A reservation can close a gap again, so the nearest times are each tried.
        const TRIED_IN_TURN: usize = 8;
        self.place(&Ask { empty: true, ..*ask })?;
        let soonest = ask.window.start;
        let mut starts: Vec<_> = self
            .vnodes
            .holders()
            .filter_map(|holder| self.vnodes.end_of(holder))
            .map(|end| end.max(soonest + 1))
            .chain([soonest])
            .collect();
        starts.sort_unstable();
        starts.dedup();
        let try_at = |start: &i64| {
            let window = Period { start: *start, end: start + ask.window.duration() };
            self.place(&Ask { window, ..*ask }).map(|chunks| (window, chunks))
        };
        let (near, far) = starts.split_at(TRIED_IN_TURN.min(starts.len()));
        near.iter().find_map(try_at).or_else(|| try_at(far.get(far.partition_point(|start| try_at(start).is_none()))?))
    }
}
