//! For each event, a first rule and the tests that make the event fire.

use grapnel_hook_api::Event;

/// The rule of a new hook.
pub enum Rule {
    /// Refuses more than a day: the walltime of `event.job`, or the length of `event.resv`.
    Limit { on_job: bool },
    /// Logs that it was called.
    Log,
}

/// An `execjob_abort` hook is called only when another refuses a start.
pub const REFUSER: (&str, &str) = ("refuse_start.lua", "pbs.event():reject(\"the test refuses this start\")\n");

pub fn of(event: Event, hook: &str) -> (Rule, String) {
    let limit = |on_job, given: &str, command: &str| {
        let tests = format!(
            "[[test]]\nname = \"a day is accepted\"\n{given}run = \"{}\"\n\n\
             [[test]]\nname = \"more than a day is rejected\"\n{given}run = \"{}\"\n\
             verdict = \"reject\"\nmessage = \"at most 24 hours\"\n",
            command.replace("LENGTH", "24:00:00"),
            command.replace("LENGTH", "25:00:00"),
        );
        (Rule::Limit { on_job }, tests)
    };
    const JOB: &str = "given = [\"qsub -l select=2:ncpus=1 -l place=scatter\"]\n";
    const HELD_JOB: &str = "given = [\"qsub -h\"]\n";
    const RESV: &str = "given = [\"pbs_rsub -R {start+1h} -D 1:00:00 -l select=1\"]\n";
    const AS_MANAGER: &str = "user = \"root\"\n";
    let steps: &[&str] = match event {
        Event::QueueJob | Event::CheckJob => return limit(true, "", "qsub -l walltime=LENGTH"),
        Event::ModifyJob => return limit(true, HELD_JOB, "qalter -l walltime=LENGTH {job}"),
        Event::ResvSub => return limit(false, "", "pbs_rsub -R {start+1h} -D LENGTH -l select=1"),
        Event::ModifyResv => return limit(false, RESV, "pbs_ralter -D LENGTH {resv}"),
        Event::PostQueueJob | Event::RunJob | Event::ExecJobBegin | Event::ExecJobPrologue | Event::ExecJobLaunch => {
            &["run = \"qsub\""]
        }
        Event::MoveJob => &[
            "qmgr = \"create queue other queue_type=execution,enabled=true\"\n",
            HELD_JOB,
            "run = \"qmove other {job}\"",
        ],
        Event::JobObit | Event::ExecJobEpilogue | Event::ExecJobEnd => &[JOB, "end = \"{job}\""],
        Event::ReleaseNodes => &[JOB, "run = \"pbs_release_nodes -j {job} -a\""],
        Event::ResvConfirm => &["run = \"pbs_rsub -R {start+1h} -D 1:00:00 -l select=1\""],
        Event::ResvBegin | Event::ResvEnd => &[RESV, "wait = \"3h\""],
        Event::Periodic | Event::ExecHostPeriodic => &["wait = \"5m\""],
        Event::Management => &[AS_MANAGER, "run = \"qmgr -c 'set server comment = hello'\""],
        Event::ModifyVnode => &["nodes.spare = { ncpus = 1 }\n", AS_MANAGER, "run = \"pbsnodes -o spare\""],
        Event::ExecHostStartup => &[AS_MANAGER, "run = \"qmgr -c 'create node spare'\""],
        Event::ExecJobPreterm => &[JOB, "run = \"qdel {job}\""],
        Event::ExecJobResize => &[JOB, "run = \"pbs_resize -j {job} -l select=1:ncpus=1\""],
        Event::ExecJobPostSuspend => &[JOB, AS_MANAGER, "run = \"qsig -s suspend {job}\""],
        Event::ExecJobPreResume => &[
            "given = [{ user = \"alice\", run = \"qsub\" }, \"qsig -s suspend {job}\"]\n",
            AS_MANAGER,
            "run = \"qsig -s resume {job}\"",
        ],
        Event::ExecJobAbort => &[
            "qmgr = \"\"\"\ncreate hook refuse_start event=execjob_prologue\n",
            "import hook refuse_start application/x-lua default refuse_start.lua\n\"\"\"\nrun = \"qsub\"",
        ],
    };
    (Rule::Log, format!("[[test]]\nname = \"the hook is called\"\n{}\nlog = \"{hook} was called\"\n", steps.concat()))
}
