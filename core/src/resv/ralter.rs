//! `pbs_ralter`: new times, a new size, or new names and lists, for the first occurrence. A denial changes nothing.

use foldhash::HashSet;
use grapnel_hook_api::attribute::{AT_CREATION, event, resv};
use grapnel_hook_api::{
    Access, Attrs, Code, Edit, Event, Kind, Object, Period, PeriodRequest, Refusal, Role, Select, Text, ToText, text,
};
use grapnel_wire::{Reply, Setting};

use super::select::Kept;
use super::{Resv, ResvKind, Stage, held};
use crate::allocation::HeldChunk;
use crate::bus::{Fired, LaneId};
use crate::op::Op;
use crate::sched::Ask;
use crate::{Core, settings};

/// A request that is wrong is refused; one that is sound but finds no room is denied.
enum Setback {
    Refused(Refusal),
    Denied(Text),
}

impl From<Refusal> for Setback {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl Core {
    pub(crate) fn ralter(&mut self, op: Op, id: &str, settings: &[Setting], force: bool) {
        let resv = attempt!(self, op, self.resv(id));
        let (id, owner) = (self.resv_id(resv), resv.owner.clone());
        attempt!(
            self,
            op,
            op.require_owner(&owner).and_then(|()| op.require(if force { Access::Operator } else { Access::User }))
        );
        let (given, unset) = attempt!(self, op, self.read_resv_changes(&op, settings, force));
        self.in_lane(op.about(id.clone(), owner), LaneId::Admission, move |core, op| {
            let old = core.resv_object(attempt!(core, op, core.resv(&id)));
            let invocation = core
                .invocation(Event::ModifyResv, &op)
                .with(Role::Resv, Object::new(Kind::Resv, id.clone(), given))
                .with(Role::OldResv, old);
            core.fire(op, invocation, move |core, mut op, fired| {
                let fired = attempt!(core, op, fired.accepted());
                let confirmed = match core.plan_ralter(&id, &fired, &unset, force) {
                    Ok((resv, is_moved)) => core.commit_ralter(&op, resv, is_moved),
                    Err(Setback::Refused(refusal)) => return core.conclude(op, Err(refusal)),
                    Err(Setback::Denied(cause)) => {
                        core.log("Resv", id.clone(), format!("Reservation alter denied: {cause}"));
                        op.notes.push(cause.into());
                        false
                    }
                };
                core.conclude(op, Ok(Reply::Decided { id, confirmed }));
            });
        });
    }

    fn read_resv_changes(
        &self,
        op: &Op,
        settings: &[Setting],
        force: bool,
    ) -> Result<(Attrs, Vec<grapnel_hook_api::Attr>), Refusal> {
        let assignments = self.read_settings(Kind::Resv, settings, op.rank)?;
        for assignment in &assignments {
            let (name, resource) = (assignment.attr.name(), assignment.resource.as_deref());
            let is_fixed = assignment.attr.has(AT_CREATION)
                || (assignment.attr == resv::RESOURCE_LIST && assignment.value.is_none());
            if is_fixed || resource.is_some_and(|resource| !matches!(resource, "select" | "nodes" | "procs")) {
                return Err(Code::ReadOnly.at(name, resource).because("it is fixed when the reservation is made"));
            }
            if force && resource.is_some() {
                return Err(Code::InvalidRequest.because("-W force is for times, not for a select"));
            }
        }
        Ok((
            settings::collect(&assignments)?,
            assignments
                .iter()
                .filter(|assignment| assignment.value.is_none())
                .map(|assignment| assignment.attr)
                .collect(),
        ))
    }

    /// The reservation as it would be, and whether its times or its size were asked to change.
    fn plan_ralter(
        &self,
        id: &str,
        fired: &Fired,
        unset: &[grapnel_hook_api::Attr],
        force: bool,
    ) -> Result<(Resv, bool), Setback> {
        let present = self.resv(id)?;
        if present.stage == Stage::Ending || present.deletion.is_some() {
            return Err(Code::BadState.because("the reservation is ending").into());
        }
        let (mut resv, changes) = (present.clone(), fired.main());
        let unset_by_hooks = fired.edits.iter().filter_map(|edit| {
            if let Edit::Set { attr, key: None, value: None, .. } = edit { Some(attr) } else { None }
        });
        unset.iter().chain(unset_by_hooks).for_each(|attr| drop(resv.attrs.take(*attr)));
        let is_plain =
            |attr: &_| ![resv::START, resv::END, resv::DURATION, resv::RESOURCE_LIST, resv::INTERACTIVE].contains(attr);
        changes
            .iter()
            .filter(|(attr, _)| is_plain(attr))
            .for_each(|(attr, value)| resv.attrs.set(attr, value.clone().canonical()));
        self.admit_owner(&mut resv);
        let (request, select) = (PeriodRequest::of(changes), changes.resources(resv::RESOURCE_LIST).text("select"));
        if request == PeriodRequest::default() && select.is_none() {
            return Ok((resv, false));
        }
        let period = self.new_period(present, request)?;
        if period.start != present.period().start {
            (resv.stage, resv.idle_since) = (Stage::Confirmed, None);
        }
        if let Some(select) = select {
            self.set_select(&mut resv, select)?;
        }
        let prefer_release = fired.fields().items(event::PREFER_RELEASE);
        let chunks = match resv.has_begun() || resv.kind == ResvKind::Maintenance {
            true => {
                let mended = if select.is_none() { self.mended_for(present, period) } else { None };
                self.keep_in_place(&resv, mended.as_ref().unwrap_or(present), period, prefer_release, force)?
            }
            false => self
                .place_afresh(&resv, period, prefer_release)
                .or_else(|setback| if force { Ok(present.chunks().to_vec()) } else { Err(setback) })?,
        };
        resv.occurrences
            .front_mut()
            .into_iter()
            .for_each(|first| (first.period, first.chunks) = (period, chunks.clone()));
        Ok((resv, true))
    }

    fn new_period(&self, resv: &Resv, request: PeriodRequest) -> Result<Period, Refusal> {
        let next_start = resv.periods().nth(1).map_or(i64::MAX, |next| next.start);
        if request.start.is_some_and(|start| start >= next_start) {
            return Err(Code::LaterOccurrence.into());
        }
        let moves_start = |start| start != resv.period().start;
        let has_jobs =
            || resv.has_begun() && self.queues.get(&resv.queue_name()).is_some_and(|queue| !queue.jobs.is_empty());
        let period = request.resolve(Some(resv.period())).map_err(|cause| Code::BadTime.because(cause));
        if request.start.or(period.as_ref().ok().map(|period| period.start)).is_some_and(moves_start) && has_jobs() {
            return Err(Code::ResvNotEmpty.because("its start cannot move while it holds jobs"));
        }
        let period = period?;
        if moves_start(period.start) {
            self.check_future(period.start)?;
        }
        match period.end {
            end if end < self.seconds() => Err(Code::BadTime.because("the end has passed")),
            end if end > next_start => Err(Code::LaterOccurrence.into()),
            _ => Ok(period),
        }
    }

    fn set_select(&self, resv: &mut Resv, select: &str) -> Result<(), Refusal> {
        let select = self.fold_select(select)?;
        let (complete, totals) = self.chunk_with_defaults(&Select::parse(&select)?, None)?;
        let mut list = resv.resources().clone();
        list.retain(|name, _| name != "nodect" && (name == "place" || !self.shapes_request(name)));
        totals.iter().for_each(|(name, total)| list.set(name, total.clone()));
        list.set("select", select);
        resv.attrs.set(resv::RESOURCE_LIST, list);
        resv.attrs.set(resv::SCHEDSELECT, complete.to_text());
        Ok(())
    }

    fn place_afresh(&self, resv: &Resv, period: Period, prefer_release: &[Text]) -> Result<Vec<HeldChunk>, Setback> {
        let shape = self.resv_shape(&resv.attrs)?;
        let ask =
            Ask { replaces: resv.occurrences.front().map(|first| resv.holder(first)), ..Ask::new(&shape, period) };
        // Of the vnodes that hooks would rather see go, as many as possible do: all, or the first half, and so on.
        let unwanted: Vec<_> = prefer_release.iter().filter_map(|name| self.vnodes.id_of(name)).collect();
        let without = |count: usize| {
            self.place(&Ask { avoids: Some(&unwanted[..count].iter().copied().collect::<HashSet<_>>()), ..ask })
        };
        let counts: Vec<_> = (1..=unwanted.len()).collect();
        let avoided = counts.partition_point(|count| without(*count).is_some());
        let chunks = self.place_resv(resv.number, resv.resources(), &ask).map_err(Setback::Denied)?;
        Ok(if avoided > 0 { without(avoided).unwrap_or(chunks) } else { chunks })
    }

    /// For a reservation that cannot move: it drops chunks, adds free ones, and holds those that stay for longer.
    fn keep_in_place(
        &self,
        resv: &Resv,
        present: &Resv,
        period: Period,
        prefer_release: &[Text],
        force: bool,
    ) -> Result<Vec<HeldChunk>, Setback> {
        let wanted = Select::parse(resv.attrs.text(resv::SCHEDSELECT).unwrap_or_default())?;
        let Kept { mut chunks, dropped, more } = self.keep_for(present, &wanted, prefer_release)?;
        let (shape, insists) = (self.resv_shape(&resv.attrs)?, force || resv.kind == ResvKind::Maintenance);
        let replaces = resv.occurrences.front().map(|first| resv.holder(first));
        if let Some(busy) = dropped.iter().find(|chunk| self.overfills(present, chunk, &chunks)) {
            return Err(Setback::Denied(text!("jobs are running on {}", self.vnodes.host_of(busy))));
        }
        let is_extended = period.end > present.period().end;
        if let Some(down) =
            held(&chunks).iter().find(|chunk| !insists && (is_extended || !dropped.is_empty()) && !self.is_sound(chunk))
        {
            return Err(Setback::Denied(text!("it would keep {}, which is unavailable", self.vnodes.host_of(down))));
        }
        if is_extended && !insists {
            let window = Period { start: present.period().end, ..period };
            self.check_pool(resv.resources(), window, resv.number).map_err(Setback::Denied)?;
            self.check_room(&chunks, &Ask { replaces, ..Ask::new(&shape, window) }).map_err(Setback::Denied)?;
        }
        if !more.chunks.is_empty() {
            let (shape, window) = (
                self.shape(&more, resv.resources().text("place").unwrap_or("free"))?,
                Period { start: period.start.max(self.seconds()), ..period },
            );
            let added = self.place_resv(
                resv.number,
                resv.resources(),
                &Ask { replaces, kept: &chunks, ..Ask::new(&shape, window) },
            );
            chunks.extend(added.map_err(Setback::Denied)?);
        }
        Ok(chunks)
    }

    /// Whether the reservation's jobs on a dropped chunk's vnodes have more than the chunks that stay there.
    fn overfills(&self, resv: &Resv, dropped: &HeldChunk, kept: &[HeldChunk]) -> bool {
        self.is_busy(resv, dropped)
            && dropped.vnodes().filter_map(|id| Some((id, self.vnodes.get(id)?))).any(|(id, vnode)| {
                let shares: Vec<_> =
                    kept.iter().flat_map(|chunk| &chunk.shares).filter(|share| share.vnode == id).collect();
                let left = self
                    .vnodes
                    .slots
                    .amounts(shares.iter().flat_map(|share| share.resources.iter().map(|(name, value)| (name, value))));
                let jobs = || vnode.jobs.iter().filter(|job| job.within == Some(resv.number));
                let is_short = |(slot, units): (usize, i128)| {
                    units > 0 && jobs().map(|job| job.amounts.get(slot)).sum::<i128>() > units
                };
                jobs().next().is_some() && (shares.is_empty() || left.iter().any(is_short))
            })
    }

    fn commit_ralter(&mut self, op: &Op, resv: Resv, is_moved: bool) -> bool {
        let number = resv.number;
        self.log(
            "Resv",
            self.resv_id(&resv),
            format!("Reservation altered at request of {}", self.at_server(op.name())),
        );
        self.store_resv(resv);
        if is_moved {
            self.announce_confirmation(number);
            self.evict_for_maintenance(number);
            self.plan_retry(number);
        }
        self.advance_resv(number);
        true
    }
}
