//! Gives a running job a new size, all at once: attributes, bookings, records, the node file, and its hosts' hooks.

use foldhash::HashSet;
use grapnel_hook_api::attribute::{event, job};
use grapnel_hook_api::{Attrs, Event, Resources, Select, Text};

use super::Stage;
use super::records::size_of;
use crate::allocation::HeldChunk;
use crate::job::JobKey;
use crate::vnode::Holder;
use crate::{Core, Order};

pub(super) struct NewSize {
    pub chunks: Vec<HeldChunk>,
    pub parked: Vec<HeldChunk>,
    pub select: Text,
    pub schedselect: Text,
}

impl Core {
    /// Totals are worked out again from the chunks. What belongs to the whole job, such as a licence, stays.
    pub(super) fn describe_size(&self, attrs: &mut Attrs, size: &NewSize) {
        let totals = |select: &str| Select::parse(select).and_then(|select| self.totals(&select)).unwrap_or_default();
        let (before, mut list) =
            (totals(attrs.text(job::SCHEDSELECT).unwrap_or_default()), attrs.resources(job::RESOURCE_LIST).clone());
        list.retain(|name, _| !before.contains(name));
        totals(&size.schedselect).iter().for_each(|(name, total)| list.set(name, total.clone()));
        list.set("select", size.select.clone());
        attrs.set(job::RESOURCE_LIST, list);
        attrs.set(job::SCHEDSELECT, size.schedselect.clone());
        attrs.set(job::EXEC_HOST, self.vnodes.exec_host(&size.chunks));
        attrs.set(job::EXEC_VNODE, self.vnodes.exec_vnode(&size.chunks));
    }

    pub(super) fn reshape(&mut self, key: JobKey, size: NewSize) {
        let holder = Holder::Leaving(key, self.ticket());
        let Some((job, run)) = self.jobs.get(key).and_then(|job| Some((job, job.run()?))) else { return };
        let (stage, first, mut attrs) = (run.stage, self.earlier_size(job, run.first.as_ref()), job.attrs.clone());
        let used = if stage == Stage::Beginning { Resources::default() } else { self.used_by(job, run) };
        self.describe_size(&mut attrs, &size);
        let staying: HashSet<_> = size.chunks.iter().map(|chunk| self.vnodes.host_of(chunk)).collect();
        let (kept, gone): (Vec<_>, Vec<_>) =
            self.live_hosts(key).into_iter().partition(|host| staying.contains(host.as_str()));
        let (present, walltime) = (self.vnodes.hosts_of(&run.chunks), self.elapsed(run) / 1000);
        let present: HashSet<_> = present.iter().map(Text::as_str).collect();
        let joined: Vec<_> = staying.difference(&present).map(|host| (Text::from(*host), walltime)).collect();
        let last_events = if stage == Stage::Ending {
            &[Event::ExecJobEnd][..]
        } else {
            &[Event::ExecJobEpilogue, Event::ExecJobEnd]
        };
        if run.holds_vnodes() && last_events.iter().any(|event| self.bus.listens(*event)) {
            let leaving: Vec<_> = run
                .chunks
                .iter()
                .chain(&run.parked)
                .filter(|chunk| !staying.contains(self.vnodes.host_of(chunk)))
                .collect();
            self.vnodes.book(self.claim(job, holder), leaving.into_iter());
        }
        if stage != Stage::Beginning {
            self.account_run('u', key);
        }
        let gone_set: HashSet<_> = gone.iter().collect();
        self.update_job(key, |job| {
            let pruned = (stage == Stage::Beginning).then(|| size_of(&attrs));
            job.attrs = attrs;
            let Some(run) = job.run_mut() else { return };
            (run.chunks, run.parked, run.first, run.used_before) = (size.chunks, size.parked, Some(first), used);
            run.joined.extend(joined);
            run.pruned = pruned.or(run.pruned.take());
            run.begun_hosts.retain(|host| !gone_set.contains(host));
        });
        self.rebook(key);
        self.scheduler.wake();
        self.account_run(if stage == Stage::Beginning { 's' } else { 'c' }, key);
        if matches!(stage, Stage::Launched | Stage::Running) {
            self.write_node_file(key);
            self.order(key, Order::EndTasks(gone.clone()));
        }
        self.begin_errand(key);
        self.leave_hosts(key, gone, last_events, holder);
        if stage != Stage::Ending {
            self.begin_errand(key);
            self.on_hosts(Event::ExecJobResize, key, kept, Attrs::default(), move |core, verdicts| {
                if let Some(verdict) = verdicts.iter().find(|verdict| verdict.objects()) {
                    core.end_by_hook(key, verdict.delete, &verdict.reason());
                }
                core.end_errand(key);
            });
        }
    }

    /// Nobody else gets these hosts until their last hooks for this job have ended.
    fn leave_hosts(&mut self, key: JobKey, hosts: Vec<Text>, events: &'static [Event], holder: Holder) {
        let [event, rest @ ..] = events else {
            self.vnodes.unbook(holder);
            self.scheduler.wake();
            return self.end_errand(key);
        };
        let fields = Attrs::default().with(event::RELEASED, true);
        self.on_hosts(*event, key, hosts.clone(), fields, move |core, _| core.leave_hosts(key, hosts, rest, holder));
    }

    pub(super) fn write_node_file(&mut self, key: JobKey) {
        if let Some(run) = self.run(key).filter(|_| !self.settings.simulate) {
            self.order(key, Order::NodeFile(self.vnodes.node_file(&run.chunks)));
        }
    }
}
