//! `qsig`: signals, and the suspension that frees a job's vnodes until it is resumed.

use grapnel_hook_api::{Access, Attrs, Code, Event, Period};

use super::Stage;
use crate::job::JobKey;
use crate::op::Op;
use crate::sched::Ask;
use crate::vnode::Holder;
use crate::{Core, Order, Usage};

/// Linux's signals, from 1.
const SIGNALS: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP \
                       TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
pub(super) const SIGCONT: i32 = 18;
const SIGSTOP: i32 = 19;

fn signal_number(word: &str) -> Option<i32> {
    let name = word.strip_prefix("sig").unwrap_or(word);
    let named = SIGNALS
        .split_whitespace()
        .zip(1..)
        .find(|(known, _)| known.eq_ignore_ascii_case(name))
        .map(|(_, number)| number);
    named.or(word.parse().ok().filter(|number| (0..=64).contains(number))).or((name == "null").then_some(0))
}

impl Core {
    pub(crate) fn qsig(&mut self, op: Op, key: JobKey, signal: &str) {
        let word = signal.trim().to_ascii_lowercase();
        let (word, number) = (word.as_str(), signal_number(&word));
        let stages = match word {
            "suspend" => &[Stage::Launched, Stage::Running][..],
            "resume" => &[Stage::Suspended],
            "admin-suspend" | "admin-resume" => {
                let cause = "there is no maintenance state: use pbsnodes -o, and then suspend or resume";
                return self.conclude(op, Err(Code::Unsupported.because(cause)));
            }
            _ if number.is_some() => &[Stage::Launched, Stage::Running, Stage::Suspended],
            _ => return self.conclude(op, Err(Code::UnknownSignal.into())),
        };
        if number.is_none() {
            attempt!(self, op, op.require(Access::Operator));
        }
        let mut keys = self.live_subjobs(key);
        keys.push(key);
        keys.retain(|key| self.run(*key).is_some_and(|run| stages.contains(&run.stage)));
        let last = attempt!(self, op, keys.pop().ok_or(Code::BadState));
        let requestor = op.name().clone();
        for (op, key) in keys.into_iter().map(|key| (Op::internal(&requestor), key)).chain([(op, last)]) {
            self.log("Job", self.id_of(key), format!("job signaled with {signal} by {}", self.at_server(&requestor)));
            match number {
                Some(number) => self.signal(op, key, number),
                None if word == "suspend" => self.suspend(op, key),
                None => self.resume_if_room(op, key),
            }
        }
    }

    fn signal(&mut self, op: Op, key: JobKey, number: i32) {
        let is_harmless = number == 0 || (17..=23).contains(&number) || number == 28;
        self.with_run(key, |run| run.was_signalled |= !is_harmless);
        self.order(key, Order::Signal(number));
        if self.settings.simulate && !is_harmless {
            self.processes_ended(key, 256 + i64::from(number), Usage::default(), self.now);
        }
        self.done(op);
    }

    fn suspend(&mut self, op: Op, key: JobKey) {
        let now = self.now;
        self.order(key, Order::Signal(SIGSTOP));
        self.with_run(key, |run| run.clock.iter_mut().for_each(|clock| clock.stopped = Some(now)));
        self.set_stage(key, Stage::Suspended);
        self.walltime_changed(key);
        self.on_hosts(Event::ExecJobPostSuspend, key, self.live_hosts(key), Attrs::default(), |core, _| core.done(op));
    }

    fn has_room_to_resume(&self, key: JobKey) -> Option<bool> {
        let job = self.jobs.get(key)?;
        let (run, shape) =
            (job.run().filter(|run| run.stage == Stage::Suspended && run.fate.is_none())?, self.shape_of(job).ok()?);
        let ask = self.ask_for(job, &shape);
        let moment = Ask { window: Period { end: ask.window.start + 1, ..ask.window }, ..ask };
        Some(self.check_room(&[&run.chunks[..], &run.parked].concat(), &moment).is_ok())
    }

    /// If others have its vnodes now, the scheduler resumes it once they have room.
    pub(crate) fn resume_if_room(&mut self, mut op: Op, key: JobKey) {
        match self.has_room_to_resume(key) {
            Some(true) => {}
            Some(false) => {
                self.scheduler.resuming.retain(|waiting| *waiting != key);
                self.scheduler.resuming.push(key);
                op.notes.push("its vnodes are in use: it goes on as soon as they have room".into());
                return self.done(op);
            }
            None => return self.done(op),
        }
        if let Some((job, run)) = self.jobs.get(key).and_then(|job| Some((job, job.run()?))) {
            self.vnodes.book(self.claim(job, Holder::Offer(key)), run.chunks.iter().chain(&run.parked));
        }
        self.on_hosts(Event::ExecJobPreResume, key, self.live_hosts(key), Attrs::default(), move |core, verdicts| {
            core.vnodes.unbook(Holder::Offer(key));
            core.scheduler.wake();
            attempt!(core, op, verdicts.into_iter().find_map(|verdict| verdict.refusal).map_or(Ok(()), Err));
            attempt!(core, op, core.has_room_to_resume(key).filter(|has_room| *has_room).ok_or(Code::BadState));
            let now = core.now;
            core.order(key, Order::Signal(SIGCONT));
            core.with_run(key, |run| {
                run.clock.iter_mut().for_each(|clock| clock.since += now - clock.stopped.take().unwrap_or(now))
            });
            core.set_stage(key, Stage::Running);
            core.walltime_changed(key);
            core.done(op);
        });
    }
}
