//! What one vnode has for a request over a window of time, given everything that is booked on it.

use foldhash::{HashMap, HashSet};
use grapnel_hook_api::attribute::vnode;
use grapnel_hook_api::{Period, Sharing, Text, text};

use super::Shape;
use crate::Core;
use crate::allocation::HeldChunk;
use crate::amounts::{Amounts, Slot, Units};
use crate::queue::Queue;
use crate::vnode::{Booking, Holder, HostId, Vnode, VnodeId};

/// A request for room.
#[derive(Clone, Copy)]
pub(crate) struct Ask<'a> {
    pub shape: &'a Shape,
    pub window: Period,
    /// A job's queue. A reservation has none.
    pub queue: Option<&'a Queue>,
    /// The reservation whose vnodes a job must use.
    pub within: Option<u64>,
    /// As if nothing were booked and every vnode were up.
    pub empty: bool,
    /// Whose bookings do not count, since they are being replaced.
    pub replaces: Option<Holder>,
    /// Chunks that stay, which the new ones are arranged around.
    pub kept: &'a [HeldChunk],
    /// Hosts to try first. The first chunk must be on the first of them.
    pub prefers: &'a [HostId],
    pub avoids: Option<&'a HashSet<VnodeId>>,
}

impl<'a> Ask<'a> {
    pub fn new(shape: &'a Shape, window: Period) -> Self {
        Self {
            shape,
            window,
            queue: None,
            within: None,
            empty: false,
            replaces: None,
            kept: &[],
            prefers: &[],
            avoids: None,
        }
    }
}

fn resv_share(vnode: &Vnode, number: u64) -> Option<&Booking> {
    vnode
        .plans
        .iter()
        .find(|plan| matches!(plan.holder, Holder::Resv { number: owner, .. } if owner == number && plan.active))
}

impl Core {
    /// The bookings that stand in the request's way at some time in its window.
    fn rivals<'a>(&self, vnode: &'a Vnode, ask: &Ask) -> impl Iterator<Item = &'a Booking> + use<'a> {
        let (now, Ask { window, within, empty, replaces, .. }) = (self.seconds(), *ask);
        let is_job = ask.queue.is_some();
        let plans = vnode
            .plans
            .iter()
            .filter(move |plan| within.is_none() && (is_job || !matches!(plan.holder, Holder::Top(_))));
        let all = vnode.jobs.iter().filter(move |job| job.within == within).chain(plans);
        all.filter(move |booking| !empty && Some(booking.holder) != replaces && booking.period_at(now).overlaps(window))
    }

    /// Whether the request may use the vnode at all, room aside.
    pub(super) fn is_open_to(&self, id: VnodeId, vnode: &Vnode, ask: &Ask) -> bool {
        let belongs = match (ask.within, ask.queue) {
            (Some(number), _) => resv_share(vnode, number).is_some(),
            (None, Some(_)) => vnode.queue() == self.tie_of(ask),
            (None, None) => vnode.queue().is_none() && !vnode.attrs.is_false(vnode::RESV_ENABLE),
        };
        let is_full =
            |most| ask.queue.is_some() && self.rivals(vnode, ask).filter(|rival| rival.active).count() as i64 >= most;
        let has_several_chunks = ask.shape.kinds.len() > 1 || ask.shape.kinds.iter().any(|kind| kind.count > 1);
        let is_own = || vnode.jobs.iter().any(|job| Some(job.holder) == ask.replaces);
        belongs
            && (ask.empty || vnode.is_up() || is_own())
            && !ask.avoids.is_some_and(|avoided| avoided.contains(&id))
            && !vnode.attrs.long(vnode::MAX_RUNNING).is_some_and(is_full)
            && !(has_several_chunks && vnode.attrs.is_true(vnode::NO_MULTINODE_JOBS))
            && self.may_share(vnode, ask)
    }

    fn may_share(&self, vnode: &Vnode, ask: &Ask) -> bool {
        match vnode.sharing_for(ask.shape.place.sharing) {
            Sharing::Shared => !self.rivals(vnode, ask).any(|rival| rival.exclusive),
            Sharing::Excl => self.rivals(vnode, ask).next().is_none(),
            Sharing::ExclHost => {
                self.vnodes.on_host(vnode.host).all(|(_, sibling)| self.rivals(sibling, ask).next().is_none())
            }
        }
    }

    /// The least that is free at any time in the window.
    pub(super) fn free_on(&self, vnode: &Vnode, slot: Slot, ask: &Ask) -> Units {
        let capacity = vnode.capacity.get(slot);
        let (now, is_plain) = (self.seconds(), ask.within.is_none() && ask.replaces.is_none() && !ask.empty);
        if is_plain && vnode.plans.is_empty() && ask.window.start <= now {
            return capacity - vnode.used.get(slot);
        }
        let capacity =
            match ask.within.map(|number| resv_share(vnode, number).map_or(0, |share| share.amounts.get(slot))) {
                // A reservation's jobs may use what it did not ask for, as far as nobody else has it.
                Some(0) if !ask.empty => {
                    let other_jobs =
                        vnode.jobs.iter().filter(|job| job.within != ask.within && !job.is_reserved(vnode, slot));
                    let others =
                        other_jobs.chain(vnode.plans.iter().filter(|plan| plan.period_at(now).overlaps(ask.window)));
                    capacity - others.map(|other| other.amounts.get(slot)).sum::<Units>()
                }
                Some(0) | None => capacity,
                Some(reserved) => reserved,
            };
        let beyond_their_resv = vnode
            .jobs
            .iter()
            .filter(|job| ask.within.is_none() && !ask.empty && job.within.is_some() && !job.is_reserved(vnode, slot));
        let (mut used, mut changes) = (0, Vec::new());
        for rival in
            self.rivals(vnode, ask).chain(beyond_their_resv.filter(|job| job.period_at(now).overlaps(ask.window)))
        {
            let (period, amount) = (rival.period_at(now), rival.amounts.get(slot));
            if period.start <= ask.window.start {
                used += amount
            } else {
                changes.push((period.start, amount))
            }
            if period.end < ask.window.end {
                changes.push((period.end, -amount));
            }
        }
        changes.sort_unstable();
        let mut peak = used;
        for (_, change) in changes {
            used += change;
            peak = peak.max(used);
        }
        capacity - peak
    }

    /// Whether these very chunks fit, up or down. If not, says what is in the way.
    pub(crate) fn check_room(&self, chunks: &[HeldChunk], ask: &Ask) -> Result<(), Text> {
        let mut wanted: HashMap<VnodeId, Amounts> = HashMap::default();
        for share in chunks.iter().flat_map(|chunk| &chunk.shares) {
            let vnode = self.vnodes.get(share.vnode).ok_or("a vnode has been deleted")?;
            let amounts = wanted.entry(share.vnode).or_default();
            amounts.add(&self.vnodes.slots.amounts(share.resources.iter().map(|(name, value)| (name, value))), 1);
            let is_ours = ask.within.is_none_or(|number| resv_share(vnode, number).is_some());
            let fits = amounts.iter().all(|(slot, units)| units == 0 || units <= self.free_on(vnode, slot, ask));
            if !is_ours || !fits || !self.may_share(vnode, ask) {
                return Err(match self.rivals(vnode, ask).next() {
                    Some(rival) if is_ours => text!("{} is held by {}", vnode.name, self.holder_name(rival.holder)),
                    _ if is_ours => text!("{} does not have that much", vnode.name),
                    _ => text!("{} is not in the job's reservation", vnode.name),
                });
            }
        }
        Ok(())
    }

    /// The first few who hold, in the window, vnodes that the request could have used.
    pub(crate) fn those_in_the_way(&self, ask: &Ask) -> Vec<Text> {
        const MOST: usize = 5;
        let mut names = Vec::new();
        let suits = |vnode: &Vnode| {
            ask.shape
                .kinds
                .iter()
                .take(MOST)
                .any(|kind| kind.demands.iter().all(|demand| self.vnode_meets(vnode, demand)))
        };
        for (_, vnode) in self
            .vnodes
            .iter()
            .filter(|(id, vnode)| suits(vnode) && self.is_open_to(*id, vnode, &Ask { empty: true, ..*ask }))
        {
            let down = (!vnode.is_up()).then(|| text!("{} (offline)", vnode.name));
            for name in down.into_iter().chain(self.rivals(vnode, ask).map(|rival| self.holder_name(rival.holder))) {
                if names.len() == MOST {
                    return names;
                }
                names.extend((!names.contains(&name)).then_some(name));
            }
        }
        names
    }

    fn holder_name(&self, holder: Holder) -> Text {
        match holder {
            Holder::Resv { number, .. } => {
                self.resvs.get(&number).map(|resv| text!("reservation {}", self.resv_id(resv))).unwrap_or_default()
            }
            Holder::Job(key) | Holder::Offer(key) | Holder::Leaving(key, _) | Holder::Top(key) => {
                text!("job {}", self.id_of(key))
            }
        }
    }
}

impl Booking {
    /// Whether a job has this resource out of its reservation's share of the vnode.
    fn is_reserved(&self, vnode: &Vnode, slot: Slot) -> bool {
        self.within.and_then(|number| resv_share(vnode, number)).is_some_and(|share| share.amounts.get(slot) > 0)
    }
}
