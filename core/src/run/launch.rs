//! What a job's process is started with, the launch hooks that may change it, and file staging.

use grapnel_hook_api::attribute::{event, job};
use grapnel_hook_api::{Attr, Attrs, Code, Event, Staging, Text, ToText, Value, Vars, text};
use grapnel_wire::{Reply, Task};

use super::{Clock, Fate, Run, Stage};
use crate::job::{Job, JobKey, default_output_name};
use crate::op::Op;
use crate::vnode::Holder;
use crate::{Answered, Core, Launch, Order, Question};

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

fn launch_fields(program: Text, argv: Vec<Text>, env: Vars) -> Attrs {
    Attrs::default().with(event::PROGNAME, program).with(event::ARGV, Value::list(argv)).with(event::ENV, env)
}

fn task_of(fields: &Attrs) -> Task {
    Task {
        program: fields.text(event::PROGNAME).unwrap_or_default().into(),
        argv: fields.items(event::ARGV).to_vec(),
        env: fields.vars(event::ENV),
    }
}

impl Core {
    fn run_folder(&self, job: &Job, run: &Run) -> Text {
        let index = job.attrs.long(job::ARRAY_INDEX).map(|index| text!("-{index}")).unwrap_or_default();
        text!("{}/{}{index}.{}", self.settings.paths.runs, job.key.number(), run.attempt)
    }

    /// Where the job starts, and whether that folder is made for it alone.
    pub(super) fn job_directory(&self, job: &Job) -> (Text, bool) {
        let home = self.users.get(&job.owner).home.clone();
        match job.attrs.text(job::SANDBOX) {
            Some("PRIVATE") => (text!("{home}/pbs.{}.x8z", self.job_id(job)), true),
            Some("O_WORKDIR") => {
                (job.attrs.vars(job::VARIABLE_LIST).get("PBS_O_WORKDIR").map_or(home, Text::from_utf8_lossy), false)
            }
            _ => (home, false),
        }
    }

    fn shell_of(&self, job: &Job) -> Text {
        let listed = job.attrs.items(job::SHELL).first().and_then(|entry| entry.split('@').next()).map(Text::from);
        listed
            .or(Some(self.users.get(&job.owner).shell.clone()))
            .filter(|shell| !shell.is_empty())
            .unwrap_or("/bin/sh".into())
    }

    fn environment(&self, job: &Job, run: &Run) -> Vars {
        let (folder, given, paths) =
            (self.run_folder(job, run), job.attrs.vars(job::VARIABLE_LIST), &self.settings.paths);
        let first = run.chunks.first().map(|chunk| chunk.asked());
        let threads = first.as_ref().and_then(|chunk| chunk.get("ompthreads").or(chunk.get("ncpus"))).unwrap_or("1");
        let search_path = Text::from_utf8_lossy(given.get("PATH").unwrap_or(b"/usr/local/bin:/usr/bin:/bin"));
        let mut own = vec![
            ("HOME", self.users.get(&job.owner).home.clone()),
            ("LOGNAME", job.owner.clone()),
            ("USER", job.owner.clone()),
            ("SHELL", self.shell_of(job)),
            ("PATH", text!("{search_path}:{}", paths.commands)),
            ("TMPDIR", text!("{folder}/{}", Launch::TMP)),
            ("NCPUS", threads.into()),
            ("OMP_NUM_THREADS", threads.into()),
            ("ENVIRONMENT", "BATCH".into()),
            ("PBS_ENVIRONMENT", "PBS_BATCH".into()),
            ("PBS_CONF_FILE", paths.conf_file.clone()),
            ("PBS_JOBID", self.job_id(job)),
            ("PBS_JOBNAME", job.attrs.text(job::NAME).unwrap_or_default().into()),
            ("PBS_JOBDIR", self.job_directory(job).0),
            ("PBS_QUEUE", job.queue.clone()),
            ("PBS_NODEFILE", text!("{folder}/{}", Launch::NODE_FILE)),
            ("PBS_NODENUM", "0".into()),
            ("PBS_TASKNUM", "1".into()),
        ];
        for (name, attr) in
            [("PBS_ARRAY_INDEX", job::ARRAY_INDEX), ("PBS_ARRAY_ID", job::ARRAY_ID), ("PBS_ACCOUNT", job::ACCOUNT)]
        {
            own.extend(self.job_value(job, attr).map(|value| (name, value.to_text())));
        }
        // With `qsub -V` inside a job, these would be that job's.
        let is_inherited = |name: &[u8]| name.starts_with(b"PBS_ARRAY_") || name == Task::HOST_VARIABLE.as_bytes();
        given
            .iter()
            .filter(|(name, _)| !is_inherited(name))
            .chain(own.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes())))
            .collect()
    }

    /// A script is run by a login shell, whose profile may reset `PATH`: the PBS commands are put back on it.
    fn command(&self, job: &Job, run: &Run) -> (Text, Vec<Text>) {
        if let Some(program) = job.attrs.text(job::EXECUTABLE) {
            return (
                program.into(),
                [program.into()].into_iter().chain(job.attrs.items(job::ARGUMENT_LIST).iter().cloned()).collect(),
            );
        }
        let (shell, script) = (self.shell_of(job), quoted(&text!("{}/{}", self.run_folder(job, run), Launch::SCRIPT)));
        let name = shell.rsplit('/').next().unwrap_or_default();
        let line = match name {
            "sh" | "bash" | "dash" | "ksh" | "zsh" => {
                text!("PATH=\"$PATH\":{}; {script}", quoted(&self.settings.paths.commands))
            }
            _ => script.into(),
        };
        let argv = vec![text!("-{name}"), "-c".into(), line];
        (shell, argv)
    }

    pub(super) fn prepare_launch(&mut self, key: JobKey) {
        let Some((job, run)) = self.jobs.get(key).and_then(|job| Some((job, job.run()?))) else { return };
        if self.settings.simulate && !self.bus.listens(Event::ExecJobLaunch) {
            return self.launch(key, &Attrs::default());
        }
        let (program, argv) = self.command(job, run);
        let fields = launch_fields(program, argv, self.environment(job, run));
        let primary = run.chunks.first().map(|chunk| self.vnodes.host_of(chunk).into()).into_iter().collect();
        self.on_hosts(Event::ExecJobLaunch, key, primary, fields.clone(), move |core, verdicts| {
            if let Some(verdict) =
                verdicts.first().filter(|verdict| verdict.objects() && (verdict.delete || !verdict.rerun))
            {
                return core.refuse_launch(key, &verdict.reason());
            }
            let fields = verdicts.first().map_or(fields, |verdict| verdict.fields.clone());
            core.take_start_verdicts(key, verdicts, move |core| core.launch(key, &fields));
        });
    }

    /// The job ends like any other, with its output files and its epilogue, having only said why.
    fn refuse_launch(&mut self, key: JobKey, reason: &str) {
        let message = format!("Job not launched {reason}");
        let argv = vec!["sh".into(), "-c".into(), r#"printf '%s\n' "$0" >&2"#.into(), message.replace('\0', "").into()];
        self.with_run(key, |run| run.meet(Fate::START_ABORTED));
        self.comment(key, message);
        self.launch(key, &launch_fields("/bin/sh".into(), argv, Vars::default()));
        if self.settings.simulate {
            self.terminate(key, false, None);
        }
    }

    fn launch(&mut self, key: JobKey, fields: &Attrs) {
        let Some((job, run)) = self.jobs.get(key).and_then(|job| Some((job, job.run()?))) else { return };
        let (directory, make_directory) = self.job_directory(job);
        let launch = (!self.settings.simulate).then(|| {
            let Task { program, argv, env } = task_of(fields);
            let [stdout, stderr] = self.output_paths(job);
            Launch {
                user: job.owner.clone(),
                group: job.group.clone(),
                folder: self.run_folder(job, run),
                script: job.has_script.then_some(key.number()),
                node_file: self.vnodes.node_file(&run.chunks),
                program,
                argv,
                env,
                directory: directory.clone(),
                make_directory,
                umask: job
                    .attrs
                    .long(job::UMASK)
                    .and_then(|digits| u32::from_str_radix(&digits.to_text(), 8).ok())
                    .unwrap_or(0o077),
                stdout,
                stderr,
                append: run.follows_a_run,
            }
        });
        let (clock, stage) =
            (Clock { since: self.now, stopped: None }, if launch.is_some() { Stage::Launched } else { Stage::Running });
        let (has_hooks_delayed_it, wants_resv) = (
            self.vnodes.end_of(Holder::Job(key)) != Some(job.end_if_started_at(self.now)),
            job.attrs.is_true(job::CREATE_RESV) && run.fate.is_none() && !run.was_launched,
        );
        self.update_job(key, |job| {
            job.attrs.set(job::JOBDIR, directory);
            job.run_mut().into_iter().for_each(|run| run.was_launched = true);
            job.run_mut().map(|run| (run.stage, run.clock, run.begun_hosts) = (stage, Some(clock), Vec::new()))
        });
        if let Some(launch) = launch {
            self.order(key, Order::Launch(Box::new(launch)));
        }
        if has_hooks_delayed_it {
            self.rebook(key);
        }
        self.set_deadline(key);
        self.tell_dependents(key);
        if wants_resv {
            self.reserve_for_started_job(key);
        }
    }

    /// Standard output, then standard error.
    pub(super) fn output_paths(&self, job: &Job) -> [Text; 2] {
        let kept = job.attrs.text(job::KEEP_FILES).filter(|letters| !letters.contains('d')).unwrap_or_default();
        let path = |attr, letter, suffix| {
            let path = job
                .attrs
                .text(attr)
                .map(|path| path.split_once(':').map_or(path, |(_, path)| path))
                .unwrap_or("/dev/null");
            match () {
                () if kept.contains(letter) => {
                    text!("{}/{}", self.users.get(&job.owner).home, default_output_name(job, letter))
                }
                () if path.ends_with('/') => text!("{path}{}.{suffix}", self.job_id(job)),
                () => path.into(),
            }
        };
        let (stdout, stderr) = (path(job::OUTPUT_PATH, 'o', "OU"), path(job::ERROR_PATH, 'e', "ER"));
        match job.attrs.text(job::JOIN_PATH) {
            Some("oe") => [stdout.clone(), stdout],
            Some("eo") => [stderr.clone(), stderr],
            _ => [stdout, stderr],
        }
    }

    /// Copies the files of `stagein` or `stageout`, as the job's owner.
    pub(super) fn stage(
        &mut self,
        key: JobKey,
        attr: Attr,
        then: impl FnOnce(&mut Self, Result<(), String>) + 'static,
    ) {
        let Some(job) = self.jobs.get(key).filter(|job| job.attrs.contains(attr) && !self.settings.simulate) else {
            return then(self, Ok(()));
        };
        let ((directory, is_private), variables) = (self.job_directory(job), job.attrs.vars(job::VARIABLE_LIST));
        let workdir = Text::from_utf8_lossy(variables.get("PBS_O_WORKDIR").unwrap_or_default());
        let under = |base: &str, path: Text| if path.starts_with('/') { path } else { text!("{base}/{path}") };
        let pair = |Staging { job_path, storage_path }| {
            let (near, far) = (under(&directory, job_path), under(&workdir, storage_path));
            if attr == job::STAGEIN { (far, near) } else { (near, far) }
        };
        let paths = job.attrs.items(attr).iter().filter_map(|item| item.parse().ok()).map(pair).collect();
        let make_folder = (is_private && attr == job::STAGEIN).then(|| directory.clone());
        self.ask(
            Question::Copy { user: job.owner.clone(), group: job.group.clone(), make_folder, paths },
            move |core, answer| {
                then(core, if let Answered::Done(result) = answer { result } else { Ok(()) });
            },
        );
    }

    /// A `pbsdsh` task, which its caller starts.
    pub(crate) fn start_task(&mut self, op: Op, key: JobKey, line: u32, argv: Vec<Text>, env: Vars) {
        let run = attempt!(self, op, self.run(key).filter(|run| run.has_processes()).ok_or(Code::BadState));
        let lines: usize = self.vnodes.ranks(&run.chunks).map(|(_, count)| count).sum();
        let host = self
            .vnodes
            .ranks(&run.chunks)
            .flat_map(|(host, count)| std::iter::repeat_n(host, count))
            .nth(line as usize % lines.max(1));
        let (host, program) =
            attempt!(self, op, host.map(Text::from).zip(argv.first().cloned()).ok_or(Code::InvalidRequest));
        let number = self.vnodes.hosts_of(&run.chunks).iter().position(|known| *known == host).unwrap_or(0);
        let env = run.variables_on(&host, env);
        let own = [
            ("PBS_NODENUM", number.to_text()),
            ("PBS_VNODENUM", line.to_text()),
            ("PBS_TASKNUM", (u64::from(line) + 2).to_text()),
        ];
        let fields = launch_fields(
            program,
            argv,
            env.iter().chain(own.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes()))).collect(),
        );
        self.on_hosts(Event::ExecJobLaunch, key, vec![host.clone()], fields.clone(), move |core, mut verdicts| {
            let mut op = op;
            let mut task = task_of(verdicts.first().map_or(&fields, |verdict| &verdict.fields));
            task.env.assign(Task::HOST_VARIABLE, Some(host.as_bytes()));
            if let Some(verdict) = verdicts.pop() {
                if verdict.rerun || verdict.delete {
                    core.end_by_hook(key, verdict.delete, &verdict.reason());
                }
                op.notes.extend(verdict.warnings);
                attempt!(core, op, verdict.refusal.map_or(Ok(()), Err));
            }
            let is_held = core.live_hosts(key).contains(&host);
            core.conclude(
                op,
                is_held
                    .then_some(Reply::Task(task))
                    .ok_or_else(|| Code::BadState.because(format!("the job no longer has {host}"))),
            );
        });
    }
}
