//! A reservation as `pbs_rstat` and hooks see it, and as the accounting log records it.

use grapnel_hook_api::attribute::resv;
use grapnel_hook_api::{Attr, Event, Kind, Object, Role, Value};

use super::{Resv, ResvKind, Stage, held};
use crate::Core;
use crate::accounting::Record;
use crate::op::Op;

const CONFIRMED: i64 = 2;
const RUNNING: i64 = 5;
const FINISHED: i64 = 6;
const BEING_DELETED: i64 = 7;
const DEGRADED: i64 = 10;
const IN_CONFLICT: i64 = 12;

impl Core {
    pub(crate) fn resv_object(&self, resv: &Resv) -> Object {
        let attrs = Attr::all(Kind::Resv).filter_map(|attr| Some((attr, self.resv_value(resv, attr)?)));
        Object::new(Kind::Resv, self.resv_id(resv), attrs.collect())
    }

    pub(crate) fn resv_value(&self, resv: &Resv, attr: Attr) -> Option<Value> {
        let standing = |number: u32| (resv.kind == ResvKind::Standing).then_some(Value::Long(number.into()));
        Some(match attr {
            resv::OWNER => self.at_server(&resv.owner).into(),
            resv::EUSER => resv.owner.clone().into(),
            resv::EGROUP => resv.group.clone().into(),
            resv::STATE => self.resv_state(resv).0.into(),
            resv::SUBSTATE => self.resv_state(resv).1.into(),
            resv::START => resv.period().start.into(),
            resv::END => resv.period().end.into(),
            resv::DURATION => Value::seconds(resv.period().duration()),
            resv::QUEUE => resv.queue_name().into(),
            resv::NODES => Some(self.vnodes.exec_vnode(&held(resv.chunks()))).filter(|text| !text.is_empty())?.into(),
            resv::SERVER | resv::SUBMIT_HOST => self.settings.name.clone().into(),
            resv::INDEX => standing(resv.occurrences.front()?.index)?,
            resv::COUNT => standing(resv.count)?,
            resv::STANDING => standing(1)?,
            resv::RETRY => resv.retry_at?.into(),
            resv::RESERVE_ID => self.resv_id(resv).into(),
            _ => resv.attrs.get(attr)?.clone(),
        })
    }

    /// The state and the substate.
    fn resv_state(&self, resv: &Resv) -> (i64, i64) {
        let is_lost =
            resv.occurrences.iter().flat_map(|occurrence| &occurrence.chunks).any(|chunk| chunk.shares.is_empty());
        let trouble = if is_lost { Some(IN_CONFLICT) } else { self.needs_repair(resv).then_some(DEGRADED) };
        match resv.stage {
            _ if resv.deletion.is_some() => (BEING_DELETED, BEING_DELETED),
            Stage::Confirmed => trouble.map_or((CONFIRMED, CONFIRMED), |substate| (DEGRADED, substate)),
            Stage::Running => (RUNNING, trouble.unwrap_or(RUNNING)),
            Stage::Ending => (FINISHED, FINISHED),
        }
    }

    pub(super) fn resv_record(&self, kind: char, resv: &Resv, requestor: &str) -> Record {
        Record::new(kind, &self.resv_id(resv)).field("requestor", self.at_server(requestor))
    }

    /// A `Y` record and the resv_confirm event.
    pub(super) fn announce_confirmation(&mut self, number: u64) {
        let Some(resv) = self.resvs.get(&number) else { return };
        let record = (self
            .resv_record('Y', resv, Op::SCHEDULER)
            .field("start", resv.period().start)
            .field("end", resv.period().end))
        .field("nodes", self.vnodes.exec_vnode(&held(resv.chunks())))
        .optional("count", self.resv_value(resv, resv::COUNT))
        .optional("index", self.resv_value(resv, resv::INDEX));
        let id = self.resv_id(resv);
        self.account(record);
        self.log("Resv", id, "Reservation confirmed".into());
        self.announce_resv(Event::ResvConfirm, number);
    }

    /// A `B` record and the resv_begin event.
    pub(super) fn announce_beginning(&mut self, number: u64) {
        let Some(resv) = self.resvs.get(&number) else { return };
        let record = (Record::new('B', &self.resv_id(resv)).field("owner", self.at_server(&resv.owner)))
            .optional("name", resv.attrs.get(resv::NAME))
            .account(&resv.attrs, resv::ACCOUNT)
            .field("queue", resv.queue_name())
            .optional("ctime", resv.attrs.get(resv::CTIME))
            .field("start", resv.period().start)
            .field("end", resv.period().end)
            .field("duration", resv.period().duration())
            .field("nodes", self.vnodes.exec_vnode(&held(resv.chunks())))
            .optional("Authorized_Users", resv.attrs.get(resv::AUTHORIZED_USERS))
            .optional("Authorized_Groups", resv.attrs.get(resv::AUTHORIZED_GROUPS))
            .resources("Resource_List", resv.resources());
        self.account(record);
        self.announce_resv(Event::ResvBegin, number);
    }

    pub(super) fn announce_resv(&mut self, event: Event, number: u64) {
        let Some(resv) = self.resvs.get(&number).filter(|_| self.bus.listens(event)) else { return };
        let requestor = match (event, &resv.deletion) {
            (Event::ResvConfirm, _) => Op::SCHEDULER,
            (_, Some((_, requestor))) => requestor,
            _ => Op::SERVER,
        };
        let op = Op::internal(requestor).about(self.resv_id(resv), resv.owner.clone());
        let invocation = self.invocation(event, &op).with(Role::Resv, self.resv_object(resv));
        self.notify(op, invocation, |_| {});
    }
}
