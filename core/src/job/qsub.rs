//! `qsub`: queuejob hooks, the queue's rules, checkjob, and only then a number and a record.

use grapnel_hook_api::attribute::{job, server};
use grapnel_hook_api::{
    Attr, Attrs, Code, Event, Kind, Object, Refusal, Resources, Role, Text, ToText, Value, Vars, text,
};
use grapnel_wire::{Reply, Submission};

use super::admission::{Entry, Plan};
use super::{Array, Job, JobKey, State, view};
use crate::bus::{Fired, LaneId};
use crate::op::Op;
use crate::{Change, Core, settings};

const DEFAULT_MAX_SCRIPT_BYTES: i64 = 100 << 20;
const MAX_ENVIRONMENT_BYTES: usize = 4 << 20;

impl Core {
    pub(crate) fn qsub(&mut self, op: Op, submission: Submission) {
        if let Some(defaults) = self.server.text(server::DEFAULT_QSUB_ARGUMENTS).filter(|_| submission.wants_defaults) {
            return self.conclude(op, Ok(Reply::DefaultArguments(defaults.into())));
        }
        let attrs = attempt!(self, op, self.read_submission(&op, &submission));
        let script = submission.script.map(|script| script.into_vec());
        self.remember_user(&op.user);
        self.in_lane(op, LaneId::Admission, move |core, op| {
            let invocation = core.invocation(Event::QueueJob, &op).with(Role::Job, Object::new(Kind::Job, "", attrs));
            core.fire(op, invocation, move |core, op, fired| {
                let fired = attempt!(core, op, fired.accepted());
                let has_script = script.is_some();
                let plan = move |core: &Self, op: &Op| core.plan_submission(op, &fired, has_script);
                core.check_job(op, "submit", plan, move |core, op, plan| {
                    let plan = attempt!(core, op, plan);
                    core.enqueue(op, plan, script);
                });
            });
        });
    }

    fn read_submission(&self, op: &Op, submission: &Submission) -> Result<Attrs, Refusal> {
        let most = self.server.long(server::JOBSCRIPT_MAX_SIZE).unwrap_or(DEFAULT_MAX_SCRIPT_BYTES);
        if let Some(script) = submission.script.as_ref().filter(|script| script.len() as i64 > most) {
            return Err(
                Code::ScriptTooLarge.because(format!("the script has {} bytes, and the limit is {most}", script.len()))
            );
        }
        let argument_bytes: usize = submission.arguments.iter().map(|argument| argument.len() + 1).sum();
        check_environment(submission.variables.byte_len() + argument_bytes)?;
        let given = self.read_settings(Kind::Job, &submission.settings, op.rank)?;
        if given.iter().any(|given| given.resource.as_deref() == Some("select") && given.value.is_none()) {
            return Err(Code::BadValue.at("Resource_List", Some("select")).because("the select is empty"));
        }
        let mut attrs = settings::collect(&given)?;
        let queue =
            attrs.text(job::QUEUE).map(|destination| self.queue_of_destination(destination)).transpose()?.flatten();
        attrs.assign(job::QUEUE, queue.map(Value::Text));
        attrs.set(job::VARIABLE_LIST, submission.variables.clone());
        if !submission.arguments.is_empty() {
            let arguments = job::ARGUMENT_LIST.value_type().coerce(Value::list(submission.arguments.iter().cloned()));
            attrs.set(
                job::ARGUMENT_LIST,
                arguments.map_err(|_| Code::BadValue.because("an argument cannot hold a zero byte"))?,
            );
        }
        for attr in view::DEFAULTED {
            if !attrs.contains(attr) {
                attrs.assign(attr, view::default_of(attr));
            }
        }
        for attr in [job::OUTPUT_PATH, job::ERROR_PATH] {
            let path = attrs.text(attr).map(|path| self.absolute_output(path, &submission.variables));
            attrs.assign(attr, path.map(Value::Text));
        }
        Ok(attrs)
    }

    fn plan_submission(&self, op: &Op, fired: &Fired, has_script: bool) -> Result<Plan, Refusal> {
        let mut attrs = fired.main().clone();
        if !has_script && !attrs.contains(job::EXECUTABLE) {
            return Err(Code::InvalidRequest.because("a job needs a script or a program"));
        }
        let named =
            attrs.take(job::QUEUE).map(|name| self.queue_of_destination(&name.to_text())).transpose()?.flatten();
        let name = named.or(self.server.text(server::DEFAULT_QUEUE).map(Text::from)).ok_or(Code::NoDefaultQueue)?;
        let (asked, translated) = split_request(fired, job::RESOURCE_LIST);
        let added = [("PBS_O_QUEUE", &name), ("PBS_O_HOST", &self.settings.name)]
            .map(|(name, value)| (name.as_bytes(), value.as_bytes()));
        attrs.set(job::VARIABLE_LIST, attrs.vars(job::VARIABLE_LIST).iter().chain(added).collect::<Vars>());
        let array = attrs.text(job::ARRAY_INDICES_SUBMITTED).map(|indices| Array::new(indices, &attrs)).transpose()?;
        if array.is_none() && attrs.contains(job::MAX_RUN_SUBJOBS) {
            return Err(Code::NotAnArray.because("max_run_subjobs goes with -J"));
        }
        let mut job = Box::new(Job {
            key: JobKey::UNSUBMITTED,
            owner: op.name().clone(),
            group: Text::default(),
            queue: Text::default(),
            rank: 0,
            attrs,
            asked,
            translated,
            has_script,
            attempts: 0,
            state: State::Pending,
            array: array.map(Box::new),
            waits: Default::default(),
            shown: Default::default(),
            class: None,
            paused: false,
            rejected_starts: 0,
        });
        self.choose_group(&mut job)?;
        self.enter(&mut job, self.queues.require(&name)?, Entry::Direct(op.rank))?;
        self.read_dependencies(&mut job, op)?;
        job.shown = job.state_at(self.seconds());
        self.plan_route(job.into())
    }

    fn enqueue(&mut self, mut op: Op, plan: Plan, script: Option<Vec<u8>>) {
        let Plan { mut job, passed } = plan;
        let (key, now) = (JobKey::of(self.take_number()), self.seconds());
        (job.key, job.rank, job.paused) = (key, self.jobs.next_rank(), self.bus.listens(Event::PostQueueJob));
        [job::CTIME, job::QTIME, job::MTIME].into_iter().for_each(|attr| job.attrs.set(attr, now));
        if job.is_eligible() {
            job.attrs.set(job::ETIME, now);
        }
        self.complete_output_paths(&mut job);
        job.attrs = view::without_defaults(std::mem::take(&mut job.attrs)).canonical();
        job.asked = std::mem::take(&mut job.asked).canonical();
        let (id, owner) = (self.job_id(&job), self.at_server(&job.owner));
        self.account_queuing(&job, &passed);
        let (name, queue) = (job.attrs.text(job::NAME).unwrap_or_default(), &job.queue);
        self.log(
            "Job",
            id.clone(),
            format!("Job Queued at request of {owner}, owner = {owner}, job name = {name}, queue = {queue}"),
        );
        if let Some(script) = script {
            self.journal.record(Change::PutScript { key: key.number(), script });
        }
        op = op.about(id.clone(), job.owner.clone());
        op.more = job.attrs.is_true(job::BLOCK);
        self.insert_job(job);
        self.link_dependencies(key);
        let Some(job) = self.jobs.get(key).filter(|job| job.paused) else { return self.finish_submission(op, key, id) };
        let invocation = self.invocation(Event::PostQueueJob, &op).with(Role::Job, self.job_object(job));
        self.fire(op, invocation, move |core, op, fired| {
            core.alter_after_queuing(op, key, fired, move |core, op| {
                core.update_job(key, |job| job.paused = false);
                core.finish_submission(op, key, id);
            });
        });
    }

    fn finish_submission(&mut self, op: Op, key: JobKey, id: Text) {
        let blocked = op.client.filter(|_| op.more);
        self.conclude(op, Ok(Reply::Created(id)));
        self.jobs.blocked.extend(blocked.map(|client| (key, client)));
        if self.job(key).is_err() {
            self.unblock(key, None);
        }
        self.route_later(key);
    }

    pub(crate) fn take_number(&mut self) -> u64 {
        self.next_number += 1;
        self.next_number - 1
    }

    /// One `Q` record for each queue that the job enters.
    pub(crate) fn account_queuing(&mut self, job: &Job, passed: &[Text]) {
        for queue in passed.iter().chain([&job.queue]) {
            let record =
                self.job_record('Q', job, queue).optional("array_indices", job.attrs.get(job::ARRAY_INDICES_SUBMITTED));
            self.account(record.resources("Resource_List", job.resources()));
        }
    }

    /// `HOST:/PATH`, with a relative path taken from where the job was submitted.
    fn absolute_output(&self, path: &str, variables: &Vars) -> Text {
        let has_host = |(host, _): &(&str, &str)| !host.is_empty() && !host.contains('/');
        let (host, path) = path.split_once(':').filter(has_host).unwrap_or((&self.settings.name, path));
        let directory = String::from_utf8_lossy(variables.get("PBS_O_WORKDIR").unwrap_or_default());
        if path.starts_with('/') {
            text!("{host}:{path}")
        } else {
            text!("{host}:{}/{path}", directory.trim_end_matches('/'))
        }
    }

    pub(crate) fn complete_output_paths(&self, job: &mut Job) {
        let variables = job.attrs.vars(job::VARIABLE_LIST);
        for (attr, letter) in [(job::OUTPUT_PATH, 'o'), (job::ERROR_PATH, 'e')] {
            let path = match job.attrs.text(attr) {
                Some(path) => self.absolute_output(path, &variables),
                None => self
                    .absolute_output(&text!("{}:{}", self.settings.name, default_output_name(job, letter)), &variables),
            };
            job.attrs.set(attr, path);
        }
    }
}

pub(crate) fn default_output_name(job: &Job, letter: char) -> Text {
    let index = job.attrs.long(job::ARRAY_INDEX).map(|index| text!(".{index}"));
    let index = index.unwrap_or(if job.array.is_some() { ".^array_index^".into() } else { Text::default() });
    text!("{}.{letter}{}{index}", job.attrs.text(job::NAME).unwrap_or("STDIN"), job.key.number())
}

pub(super) fn check_environment(bytes: usize) -> Result<(), Refusal> {
    let cause = || format!("a job's variables and arguments have at most {MAX_ENVIRONMENT_BYTES} bytes");
    (bytes <= MAX_ENVIRONMENT_BYTES)
        .then_some(())
        .ok_or_else(|| Code::BadValue.at("Variable_List", None).because(cause()))
}

/// The resources as the site's hooks left them, and the select and place that `pbs_legacy_nodes` made of them.
pub(crate) fn split_request(fired: &Fired, attr: Attr) -> (Resources, Resources) {
    let mut resulting = fired.main().resources(attr).clone();
    let Some(before) = &fired.before_builtins else { return (resulting, Resources::default()) };
    resulting.retain(|name, _| matches!(name, "select" | "place"));
    (before.resources(attr).clone(), resulting)
}
