//! `pbs_rsub`: resvsub hooks, then a confirmation or a denial at once.

use grapnel_hook_api::attribute::{resv, server};
use grapnel_hook_api::{
    Access, Attrs, Code, Event, Kind, Object, Period, PeriodRequest, Refusal, Resources, Role, Text, Value, Vars, text,
};
use grapnel_wire::{Reply, Setting};

use super::{Occurrence, Resv, ResvKind, Stage};
use crate::allocation::{HeldChunk, Share, spec_of};
use crate::bus::{Fired, LaneId};
use crate::job::split_request;
use crate::journal::Row;
use crate::op::Op;
use crate::sched::Ask;
use crate::{Core, recurrence, settings};

impl Core {
    pub(crate) fn rsub(&mut self, op: Op, settings: &[Setting], variables: Vars, hosts: Vec<Text>) {
        let given = attempt!(self, op, self.read_resv_request(&op, settings, variables, &hosts));
        self.reserve(op, given, hosts);
    }

    fn read_resv_request(
        &self,
        op: &Op,
        settings: &[Setting],
        variables: Vars,
        hosts: &[Text],
    ) -> Result<Attrs, Refusal> {
        if self.server.is_false(server::RESV_ENABLE) {
            let line = format!("reservations disallowed on {}", self.settings.name);
            return Err(Code::ResvNotAllowed.saying(line).because("the server has resv_enable=false"));
        }
        if !op.is_staff() {
            let (server, name) = (&self.server, std::slice::from_ref(op.name()));
            self.check_list(server, server::ACL_RESV_USER_ENABLE, server::ACL_RESV_USERS, name)
                .and_then(|()| {
                    self.check_list(server, server::ACL_RESV_GROUP_ENABLE, server::ACL_RESV_GROUPS, &op.user.groups)
                })
                .map_err(|refusal| Code::ResvNotAllowed.because(refusal.reason()))?;
        }
        let mut given = settings::collect(&self.read_settings(Kind::Resv, settings, op.rank)?)?
            .with(resv::VARIABLE_LIST, variables);
        if let Some(duration) = given.take(resv::DURATION) {
            if given.resources(resv::RESOURCE_LIST).get("walltime").is_some_and(|walltime| *walltime != duration) {
                return Err(Code::BadTime.because("the duration and the walltime disagree"));
            }
            given.assign_resource(resv::RESOURCE_LIST, "walltime", Some(duration));
        }
        if !hosts.is_empty() {
            op.require(Access::Operator)?;
            given.assign_resource(resv::RESOURCE_LIST, "select", Some(self.whole_hosts(hosts)?.0.into()));
            given.assign_resource(resv::RESOURCE_LIST, "place", Some("exclhost".into()));
        }
        Ok(given)
    }

    pub(super) fn reserve(&mut self, op: Op, given: Attrs, hosts: Vec<Text>) {
        self.remember_user(&op.user);
        self.in_lane(op, LaneId::Admission, move |core, op| {
            let given = attempt!(core, op, core.with_request_of_job(&op, given));
            let request = given.resources(resv::RESOURCE_LIST);
            let typed = core
                .translated(request)
                .ok()
                .and_then(|translated| translated.text("select").or(request.text("select")).map(Text::from));
            let invocation = core.invocation(Event::ResvSub, &op).with(Role::Resv, Object::new(Kind::Resv, "", given));
            core.fire(op, invocation, move |core, op, fired| {
                let resv =
                    attempt!(core, op, fired.accepted().and_then(|fired| core.plan_resv(&op, &fired, typed, &hosts)));
                core.decide(op, resv);
            });
        });
    }

    /// The select and the chunks that take all the CPUs of these hosts.
    fn whole_hosts(&self, hosts: &[Text]) -> Result<(Text, Vec<HeldChunk>), Refusal> {
        let (mut specs, mut chunks, mut seen) = (Vec::new(), Vec::new(), foldhash::HashSet::default());
        for name in hosts {
            let host = self
                .vnodes
                .host_id(name)
                .ok_or_else(|| Code::UnknownNode.saying(format!("Host with resources not found: {name}")))?;
            if !seen.insert(host) {
                return Err(Code::InvalidRequest.saying(format!("Duplicate host: {name}")));
            }
            let cpus = |vnode: &crate::vnode::Vnode| vnode.available().long("ncpus").unwrap_or(0);
            let total = self.vnodes.on_host(host).fold(0_i64, |total, (_, vnode)| total.saturating_add(cpus(vnode)));
            let giving = self.vnodes.on_host(host).filter(|(_, vnode)| cpus(vnode) > 0 || total == 0);
            let shares = giving
                .map(|(id, vnode)| Share { vnode: id, resources: [("ncpus".into(), Value::Long(cpus(vnode)))].into() })
                .collect();
            let chunk = grapnel_hook_api::Chunk::new(
                1,
                vec![("host".into(), name.clone()), ("ncpus".into(), text!("{total}"))],
            );
            specs.push(spec_of(&chunk));
            chunks.push(HeldChunk { spec: spec_of(&chunk), shares, seat: 0 });
        }
        Ok((specs.join("+").into(), chunks))
    }

    /// Occurrences have no chunks yet, unless the request itself says which.
    fn plan_resv(&self, op: &Op, fired: &Fired, typed: Option<Text>, hosts: &[Text]) -> Result<Resv, Refusal> {
        let mut attrs = fired.main().clone();
        let (asked, translated) = split_request(fired, resv::RESOURCE_LIST);
        let (list, schedselect) = self.resolve(&asked, &translated, None)?;
        let select = Text::from(list.text("select").unwrap_or_default());
        let usual = Attrs::default().with(resv::RESOURCE_LIST, list).with(resv::SCHEDSELECT, schedselect);
        let request = PeriodRequest::of(&attrs);
        usual.iter().for_each(|(attr, value)| attrs.set(attr, value.clone()));
        let from_job = self.occurrence_of_job(&attrs)?;
        let owner = from_job.as_ref().map_or(op.name(), |(owner, ..)| owner).clone();
        let (periods, chunks) = match from_job {
            Some((_, period, chunks)) => (vec![period], chunks),
            None => (self.requested_periods(request, &attrs)?, self.whole_hosts(hosts)?.1),
        };
        let kind = match periods.len() {
            _ if !hosts.is_empty() && attrs.contains(resv::RRULE) => {
                return Err(Code::InvalidRequest.because("maintenance does not recur"));
            }
            _ if !hosts.is_empty() => ResvKind::Maintenance,
            1 => ResvKind::Advance,
            _ => ResvKind::Standing,
        };
        attrs.retain(|attr| ![resv::START, resv::END, resv::DURATION, resv::INTERACTIVE].contains(&attr));
        let mut resv = Resv {
            number: self.next_number,
            kind,
            group: self.users.get(&owner).groups.first().cloned().unwrap_or_default(),
            owner,
            attrs: attrs.with(resv::CTIME, self.seconds()).canonical(),
            first_selects: [typed.unwrap_or_default(), select],
            usual,
            count: periods.len() as u32,
            occurrences: periods
                .into_iter()
                .zip(1..)
                .map(|(period, index)| Occurrence { index, period, chunks: chunks.clone() })
                .collect(),
            stage: Stage::Confirmed,
            deletion: None,
            retry_at: None,
            idle_since: None,
            timer: None,
        };
        self.admit_owner(&mut resv);
        Ok(resv)
    }

    fn requested_periods(&self, request: PeriodRequest, attrs: &Attrs) -> Result<Vec<Period>, Refusal> {
        let typed = request.resolve(None).map_err(|cause| Code::BadTime.because(cause))?;
        self.check_future(typed.start)?;
        match attrs.text(resv::RRULE) {
            Some(rule) => recurrence::occurrences(rule, attrs.text(resv::TIMEZONE).ok_or(Code::BadTimeZone)?, typed),
            None => Ok(vec![typed]),
        }
    }

    /// A second's grace lets a command ask for "now".
    pub(super) fn check_future(&self, start: i64) -> Result<(), Refusal> {
        if start + 1 < self.seconds() { Err(Code::BadTime.because("the start has passed")) } else { Ok(()) }
    }

    fn decide(&mut self, op: Op, mut resv: Resv) {
        let (number, id) = (self.take_number(), self.resv_id(&resv));
        let mut op = op.about(id.clone(), resv.owner.clone());
        let record = (self.resv_record('U', &resv, op.name()).rule(resv.attrs.text(resv::RRULE)))
            .optional("timezone", resv.attrs.get(resv::TIMEZONE).filter(|_| resv.attrs.contains(resv::RRULE)));
        self.account(record);
        if let Err(cause) = self.book_every_occurrence(&mut resv) {
            resv.occurrences.iter().for_each(|occurrence| self.vnodes.unbook(resv.holder(occurrence)));
            self.journal.touch(Row::NextNumber);
            self.account(self.resv_record('K', &resv, Op::SCHEDULER));
            self.log("Resv", id.clone(), format!("Reservation denied: {cause}"));
            op.notes.push(cause.into());
            return self.conclude(op, Ok(Reply::Decided { id, confirmed: false }));
        }
        self.store_resv(resv);
        self.announce_confirmation(number);
        self.evict_for_maintenance(number);
        self.advance_resv(number);
        self.take_in_job(op, number, move |core, op| core.conclude(op, Ok(Reply::Decided { id, confirmed: true })));
    }

    fn book_every_occurrence(&mut self, resv: &mut Resv) -> Result<(), Text> {
        let shape = self.resv_shape(&resv.attrs).map_err(|refusal| Text::from(refusal.reason()))?;
        for position in 0..resv.occurrences.len() {
            let Occurrence { period, chunks, .. } = &resv.occurrences[position];
            if chunks.is_empty() {
                let which = |cause| {
                    if resv.count > 1 { text!("occurrence {} of {}: {cause}", position + 1, resv.count) } else { cause }
                };
                let chunks =
                    self.place_resv(resv.number, resv.resources(), &Ask::new(&shape, *period)).map_err(which)?;
                resv.occurrences[position].chunks = chunks;
            }
            self.book_occurrence(resv, position);
        }
        Ok(())
    }

    /// A denial says what is in the way.
    pub(super) fn place_resv(&self, number: u64, wanted: &Resources, ask: &Ask) -> Result<Vec<HeldChunk>, Text> {
        self.check_pool(wanted, ask.window, number)?;
        self.place(ask).ok_or_else(|| match self.why_never(ask) {
            Some(cause) => text!("it cannot fit even on an idle cluster: {cause}"),
            None => {
                text!("{} in that period; in the way: {}", self.shortage(ask), self.those_in_the_way(ask).join(", "))
            }
        })
    }
}
