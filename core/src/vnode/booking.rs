//! Who has which part of a vnode, and when. Jobs, reservations and top jobs all book the same way.

use foldhash::{HashMap, HashSet};
use grapnel_hook_api::attribute::vnode;
use grapnel_hook_api::{Period, Sharing};

use super::{Vnode, VnodeId, Vnodes};
use crate::allocation::{HeldChunk, Share};
use crate::amounts::Amounts;
use crate::job::JobKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Holder {
    Job(JobKey),
    /// Not shown to anyone: a start or a growth that hooks have yet to allow.
    Offer(JobKey),
    /// Not shown to anyone: released hosts whose last hooks are still running.
    Leaving(JobKey, u64),
    Resv {
        number: u64,
        occurrence: u32,
    },
    Top(JobKey),
}

impl Holder {
    fn is_plan(self) -> bool {
        matches!(self, Self::Resv { .. } | Self::Top(_))
    }
}

/// What is the same for every vnode that a holder books.
#[derive(Clone, Copy)]
pub(crate) struct Claim {
    pub holder: Holder,
    pub period: Period,
    pub sharing: Option<Sharing>,
    /// The reservation in which a job runs.
    pub within: Option<u64>,
    /// It holds its vnodes now, and goes on holding them past its end until it is unbooked.
    pub active: bool,
}

/// A holder has at most one on a vnode.
pub(crate) struct Booking {
    pub holder: Holder,
    pub period: Period,
    pub active: bool,
    pub within: Option<u64>,
    pub exclusive: bool,
    pub amounts: Amounts,
    pub seats: Vec<u32>,
}

impl Booking {
    pub fn period_at(&self, now: i64) -> Period {
        if self.active { Period { start: i64::MIN, end: self.period.end.max(now + 1) } } else { self.period }
    }
}

impl Vnode {
    /// How a request that asks for this sharing is treated here.
    pub fn sharing_for(&self, asked: Option<Sharing>) -> Sharing {
        match (self.attrs.long(vnode::SHARING), asked) {
            (Some(vnode::IGNORE_EXCL), _) => Sharing::Shared,
            (Some(vnode::FORCE_EXCLHOST), _) | (Some(vnode::DEFAULT_EXCLHOST), None) => Sharing::ExclHost,
            (Some(vnode::FORCE_EXCL), _) | (Some(vnode::DEFAULT_EXCL), None) => Sharing::Excl,
            (_, asked) => asked.unwrap_or(Sharing::Shared),
        }
    }
}

impl Vnodes {
    /// Replaces what the holder had booked.
    pub fn book<'a>(&mut self, claim: Claim, chunks: impl Iterator<Item = &'a HeldChunk>) {
        self.unbook(claim.holder);
        let Claim { holder, period, within, active, .. } = claim;
        let empty = || Booking {
            holder,
            period,
            active,
            within,
            exclusive: false,
            amounts: Amounts::default(),
            seats: Vec::new(),
        };
        let mut bookings: HashMap<VnodeId, Booking> = HashMap::default();
        for chunk in chunks {
            for Share { vnode: id, resources } in &chunk.shares {
                let Some(vnode) = self.get(*id) else { continue };
                let sharing = vnode.sharing_for(claim.sharing);
                let booking = bookings.entry(*id).or_insert_with(empty);
                booking.exclusive |= sharing != Sharing::Shared;
                booking.amounts.add(&self.slots.amounts(resources.iter().map(|(name, value)| (name, value))), 1);
                booking.seats.push(chunk.seat);
                for (sibling, _) in self.on_host(vnode.host).filter(|_| sharing == Sharing::ExclHost) {
                    bookings.entry(sibling).or_insert_with(empty).exclusive = true;
                }
            }
        }
        let mut ids: Vec<_> = bookings.keys().copied().collect();
        ids.sort_unstable();
        for (id, booking) in bookings {
            let Some(vnode) = self.get_mut(id) else { continue };
            if !holder.is_plan() && within.is_none() {
                vnode.used.add(&booking.amounts, 1);
            }
            if holder.is_plan() { &mut vnode.plans } else { &mut vnode.jobs }.push(booking);
        }
        ids.iter().filter(|_| active).for_each(|id| self.touch(*id));
        self.booked.insert(holder, ids);
    }

    pub fn unbook(&mut self, holder: Holder) {
        for id in self.booked.remove(&holder).unwrap_or_default() {
            let Some(vnode) = self.get_mut(id) else { continue };
            let bookings = if holder.is_plan() { &mut vnode.plans } else { &mut vnode.jobs };
            let Some(position) = bookings.iter().position(|booking| booking.holder == holder) else { continue };
            let booking = bookings.remove(position);
            if !holder.is_plan() && booking.within.is_none() {
                vnode.used.add(&booking.amounts, -1);
            }
            if booking.active {
                self.touch(id);
            }
        }
    }

    pub fn holders(&self) -> impl Iterator<Item = Holder> {
        self.booked.keys().copied()
    }

    /// When the holder's booking is due to end.
    pub fn end_of(&self, holder: Holder) -> Option<i64> {
        let vnode = self.get(*self.booked.get(&holder)?.first()?)?;
        vnode.jobs.iter().chain(&vnode.plans).find(|booking| booking.holder == holder).map(|booking| booking.period.end)
    }

    /// Numbers each chunk with the lowest seat that no other job has on its host.
    pub fn seat(&self, chunks: &mut [HeldChunk], job: JobKey) {
        let mut hosts: HashMap<usize, (HashSet<u32>, u32)> = HashMap::default();
        for chunk in chunks {
            let Some(host) = chunk.vnodes().next().and_then(|id| self.get(id)).map(|vnode| vnode.host) else {
                continue;
            };
            let (taken, next) = hosts.entry(host).or_insert_with(|| {
                let others = self.on_host(host).flat_map(|(_, vnode)| &vnode.jobs);
                let others = others.filter(|other| matches!(other.holder, Holder::Job(key) if key != job));
                (others.flat_map(|other| other.seats.iter().copied()).collect(), 0)
            });
            while taken.contains(next) {
                *next += 1;
            }
            chunk.seat = *next;
            *next += 1;
        }
    }
}
