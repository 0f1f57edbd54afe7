//! The attachment, with one Grapnel standing in for OpenPBS and forwarding to a second. Only root may attach.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use grapnel_tests::{Cluster, Language, Output, is_root, repository, wait_for, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const TAG: &str = r#"pbs.event().job.project = "checked""#;

struct Pair {
    pbs: Cluster,
    policy: Cluster,
}

impl Pair {
    fn attached() -> Option<Self> {
        if !is_root() {
            eprintln!("skipped: attaching needs root");
            return None;
        }
        let pair = Self { pbs: Cluster::simulated(), policy: Cluster::builder().simulate().start() };
        pair.order("attach", &[]).ok();
        Some(pair)
    }

    fn order(&self, verb: &str, options: &[&str]) -> Output {
        self.pbs.run(&[&["grapnel", verb, "--home", self.policy.home().to_str().unwrap()], options].concat())
    }

    fn forwarded(&self) -> String {
        let listing = self.pbs.qmgr("list hook grapnel").replace("\n\t", "");
        listing.lines().find_map(|line| line.trim().strip_prefix("event = ")).unwrap_or_default().replace('"', "")
    }

    /// As OpenPBS, which also lists its custom resources in a file.
    fn define(&self, name: &str, kind: &str, flag: &str) {
        self.pbs.qmgr(&format!("create resource {name} type={kind},flag={flag}"));
        let file = self.pbs.home().join("server_priv/resourcedef");
        self.pbs.write(&file, format!("{}{name} type={kind} flag={flag}\n", self.pbs.read(&file)));
    }
}

#[test]
fn the_forwarded_events_follow_the_hooks_and_detach_leaves_pbs_as_it_was() {
    let Some(pair) = Pair::attached() else { return };
    let Pair { pbs, policy } = &pair;
    pair.order("detach", &[]).ok();
    pbs.hook("theirs", "queuejob", Language::Lua, r#"pbs.event().job.Account_Name = "theirs""#);
    let before = pbs.qmgr("print hook");
    pair.order("attach", &[]).ok();
    assert_eq!(pair.forwarded(), "");
    policy.hook("tag", "queuejob", Language::Lua, TAG);
    assert_eq!(pair.forwarded(), "queuejob");
    let attached = pbs.qmgr("print hook");
    pair.order("attach", &[]).ok();
    assert_eq!(pbs.qmgr("print hook"), attached);
    let job = pbs.job(&pbs.qsub("-- /bin/true"));
    assert_eq!((&job["project"], &job["Account_Name"]), ("checked", "theirs"));

    policy.qmgr("set hook tag event=checkjob");
    assert_eq!(pair.forwarded(), "queuejob,modifyjob,movejob");
    let changed = policy.run(&["qmgr", "-c", "set hook tag event='runjob,jobobit'"]);
    assert!(changed.stderr.contains("jobobit is not forwarded"), "{changed:?}");
    assert_eq!(pair.forwarded(), "runjob");
    policy.qmgr("set hook tag enabled=false");
    assert_eq!(pair.forwarded(), "");

    pair.order("detach", &[]).ok();
    assert!(pair.order("detach", &[]).ok().contains("nothing was changed"));
    policy.qmgr("set hook tag enabled=true");
    assert_eq!(pbs.qmgr("print hook"), before);
}

#[test]
fn a_forwarder_that_was_deleted_or_disabled_is_restored() {
    let Some(pair) = Pair::attached() else { return };
    pair.policy.hook("tag", "queuejob", Language::Lua, TAG);
    for (order, damage) in ["delete hook grapnel", "set hook grapnel enabled=false"].into_iter().enumerate() {
        pair.pbs.qmgr(damage);
        pair.policy.qmgr(&format!("set hook tag order={}", order + 2));
        assert_eq!(&pair.pbs.job(&pair.pbs.qsub("-- /bin/true"))["project"], "checked");
    }
}

#[test]
fn only_the_attached_home_detaches_even_while_its_server_is_stuck() {
    let Some(pair) = Pair::attached() else { return };
    pair.pbs.run(&["grapnel", "detach", "--home", "mistyped"]).refused("another Grapnel");
    let other = Cluster::simulated();
    pair.pbs.run(&["grapnel", "attach", "--home", other.home().to_str().unwrap()]).refused("another Grapnel");

    kill(Pid::from_raw(pair.policy.server_pid()), Signal::SIGSTOP).unwrap();
    assert!(pair.order("detach", &[]).ok().contains("Detached"));
    assert!(!pair.pbs.qmgr("print hook").contains("grapnel"));
}

#[test]
fn a_sites_own_hook_named_grapnel_is_left_alone() {
    let Some(pair) = Pair::attached() else { return };
    pair.order("detach", &[]).ok();
    pair.pbs.hook("grapnel", "queuejob", Language::Python, "import pbs\n");
    let before = pair.pbs.qmgr("print hook");
    for verb in ["attach", "detach"] {
        pair.order(verb, &[]).refused("a hook of the site's");
    }
    assert_eq!(pair.pbs.qmgr("print hook"), before);
}

#[test]
fn the_example_policy_pins_and_rejects_in_every_language_with_pbss_resources_and_queues() {
    let Some(pair) = Pair::attached() else { return };
    let Pair { pbs, policy } = &pair;
    pair.define("system", "string", "h");
    pbs.qmgr("set node n1,n2 resources_available.system=alder\nset queue workq default_chunk.system=alder");
    policy.qmgr("create hook pin event='queuejob,resvsub'");
    for (language, ending) in [(Language::Python, "py"), (Language::Lua, "lua"), (Language::Wasm, "wasm")] {
        let source = std::fs::read(repository().join("examples-hooks/pin-system/pin-system").with_extension(ending));
        policy.import("pin", language, source.unwrap()).ok();
        let id = pbs.qsub("-h -l nodes=2:ppn=4 -- /bin/true");
        assert_eq!(&pbs.job(&id)["Resource_List.select"], "2:ncpus=4:mpiprocs=4:system=alder");
        pbs.sh("qsub -l select=1:system=birch -- /bin/true").refused("runs on alder, not on birch");
        pbs.sh("pbs_rsub -R 203001010000 -D 60 -l select=1:system=birch").refused("runs on alder, not on birch");
    }
}

#[test]
fn hooks_read_pbss_jobs_and_may_set_only_its_resources() {
    let Some(pair) = Pair::attached() else { return };
    let Pair { pbs, policy } = &pair;
    pair.define("tokens", "long", "q");
    policy.qmgr("create resource mine type=long");
    let source = r#"
import pbs
job, server = pbs.event().job, pbs.server()
cpus = sum(other.Resource_List["ncpus"] for other in server.queue("workq").jobs() if other.job_state == pbs.JOB_STATE_HELD)
job.Resource_List[str(job.Job_Name)] = cpus + len(list(server.vnodes()))
job.Variable_List["OUT"] = job.Variable_List.get("IN", "") + ',"\\'
"#;
    policy.hook("count", "queuejob", Language::Python, source);
    pbs.qsub("-h -N tokens -l ncpus=3 -- /bin/true");
    let job = pbs.job(&pbs.qsub("-N tokens -v IN=a -- /bin/true"));
    assert_eq!(&job["Resource_List.tokens"], "8");
    assert!(job["Variable_List"].contains(r#"OUT=a\,\"\\"#), "{}", &job["Variable_List"]);
    pbs.sh("qsub -N mine -- /bin/true").refused("filter hook 'count' encountered an exception");
}

#[test]
fn checkjob_sees_pbss_defaults_on_submit_alter_and_move() {
    let Some(Pair { pbs, policy }) = &Pair::attached() else { return };
    pbs.qmgr("set queue workq resources_default.walltime=1:00:00");
    pbs.qmgr("create queue long queue_type=e,enabled=true,resources_default.walltime=9:00:00,default_chunk.ncpus=2");
    let source = r#"
local e = pbs.event()
pbs.logmsg(pbs.LOG_DEBUG, ("SAY %s %s %s %s"):format(e.cause, e.job.queue_name, e.job.schedselect, e.job.Resource_List.walltime))
if e.job.Resource_List.ncpus > 4 then e:reject("too wide") end"#;
    policy.hook("check", "checkjob", Language::Lua, source);
    let id = pbs.qsub("-h -l select=2 -- /bin/true");
    pbs.run(&["qalter", "-l", "select=5", &id]).refused("too wide");
    pbs.run(&["qalter", "-l", "select=3", &id]).ok();
    pbs.run(&["qmove", "long", &id]).refused("too wide");
    assert_eq!(&pbs.job(&id)["queue"], "workq");
    wait_until("the log to have every call", || policy.said().len() == 4);
    let hour =
        ["submit workq 2:ncpus=1", "alter workq 5:ncpus=1", "alter workq 3:ncpus=1"].map(|it| format!("{it} 01:00:00"));
    assert_eq!(policy.said(), [&hour[..], &["move long 3:ncpus=2 09:00:00".into()]].concat());
}

#[test]
fn legacy_nodes_is_off_until_the_site_turns_it_on() {
    let Some(pair) = Pair::attached() else { return };
    let Pair { pbs, policy } = &pair;
    pair.define("Qlist", "string_array", "h");
    pbs.qmgr("set pbshook pbs_legacy_nodes enabled=false");
    policy.hook("tag", "queuejob", Language::Lua, TAG);
    pbs.sh("qsub -l nodes=1:ppn=2 -l Qlist=big -- /bin/true").refused("does not translate");
    policy.qmgr("set pbshook pbs_legacy_nodes enabled=true");
    let id = pbs.qsub("-l nodes=n2:ppn=2 -l Qlist=big -- /bin/true");
    let select = &pbs.job(&id)["Resource_List.select"];
    assert!(["ncpus=2", "host=n2", "Qlist=big"].iter().all(|part| select.contains(part)), "{select}");
    pbs.sh("qsub -l nodes=nowhere -- /bin/true").refused("nowhere");
}

#[test]
fn audit_mode_explain_and_stats_work_for_pbss_jobs() {
    let Some(Pair { pbs, policy }) = &Pair::attached() else { return };
    policy.hook_with("trial", "queuejob,modifyjob", &["mode=audit"], Language::Lua, r#"pbs.event():reject("not yet")"#);
    policy.hook("tag", "queuejob", Language::Lua, TAG);
    let id = pbs.qsub("-h -- /bin/true");
    pbs.run(&["qalter", "-N", "other", &id]).ok();
    let explained = policy.run(&["grapnel", "explain", &id]).ok();
    assert!(["queuejob", "modifyjob", "not yet", "checked"].iter().all(|it| explained.contains(it)), "{explained}");
    policy.as_user("nobody").unwrap().run(&["grapnel", "explain", &id]).refused("another user");
    let stats = policy.run(&["grapnel", "hook", "stats"]).ok();
    assert!(stats.lines().any(|line| line.split_whitespace().take(2).eq(["trial", "2"])), "{stats}");

    policy.qmgr("set hook trial mode=enforce");
    let refusal = pbs.sh("qsub -- /bin/true").refused("not yet").stderr.clone();
    let reference = refusal.split_whitespace().find(|word| word.starts_with("ref-")).unwrap();
    assert!(policy.run(&["grapnel", "explain", reference]).ok().contains("trial"));
}

#[test]
fn a_hook_that_aborts_or_hangs_fails_one_request() {
    let Some(Pair { pbs, policy }) = &Pair::attached() else { return };
    let source =
        "import os, pbs\nname = pbs.event().job.Job_Name\nif name == 'abort': os.abort()\nwhile name == 'hang': pass\n";
    // Longer than the forwarder waits for a Grapnel that says nothing.
    policy.hook_with("bad", "queuejob", &["alarm=7"], Language::Python, source);
    pbs.sh("qsub -N abort -- /bin/true").refused("hook 'bad' crashed");
    pbs.sh("qsub -N hang -- /bin/true").refused("hook 'bad' ran past its alarm");
    pbs.qsub("-- /bin/true");
}

#[test]
fn while_grapnel_is_down_or_frozen_pbs_refuses_or_accepts_as_chosen_and_then_recovers() {
    let Some(mut pair) = Pair::attached() else { return };
    pair.policy.hook("tag", "queuejob", Language::Lua, TAG);
    let project = |pair: &Pair| pair.pbs.job(&pair.pbs.qsub("-- /bin/true"))["project"].to_owned();
    let server = Pid::from_raw(pair.policy.server_pid());
    kill(server, Signal::SIGSTOP).unwrap();
    pair.pbs.sh("qsub -- /bin/true").refused("Grapnel, gave no answer (timed out)");
    kill(server, Signal::SIGCONT).unwrap();
    assert_eq!(project(&pair), "checked");
    pair.policy.kill();
    pair.pbs.sh("qsub -- /bin/true").refused("Grapnel, gave no answer");
    pair.policy.start();
    assert_eq!(project(&pair), "checked");

    pair.order("attach", &["--when-down", "accept"]).ok();
    pair.policy.kill();
    assert_eq!(project(&pair), "_pbs_project_default");
    pair.order("attach", &[]).refused("no Grapnel server is running");
    pair.order("detach", &[]).ok();
    assert!(!pair.pbs.qmgr("list hook").contains("grapnel"));
}

#[test]
fn a_change_made_while_pbs_is_down_reaches_it_later() {
    let Some(mut pair) = Pair::attached() else { return };
    pair.pbs.stop();
    pair.policy.qmgr("create hook tag event=queuejob");
    assert!(pair.policy.import("tag", Language::Lua, TAG).stderr.contains("will be tried again"));
    pair.pbs.start();
    wait_until("the event to be forwarded", || pair.forwarded() == "queuejob");
}

#[test]
fn host_events_go_to_the_hosts_own_grapnel_and_never_cost_a_job() {
    let Some(Pair { pbs, policy }) = &Pair::attached() else { return };
    let site = [("mark", "execjob_begin", ""), ("tick", "exechost_periodic", ",freq=1")].map(|(name, event, more)| {
        format!("create hook {name} event={event}{more}\nimport hook {name} application/x-lua default {name}.lua\n")
    });
    let vnode = "pbs.event().vnode_list[pbs.get_local_nodename()]";
    pbs.write("site/site.qmgr", site.concat());
    pbs.write("site/mark.lua", format!("{vnode}.resources_available.arch = 'begun'"));
    pbs.write("site/tick.lua", format!("{vnode}.comment = 'checked'"));
    let mut host = pbs.command(&["grapnel", "host", "site"]).stderr(Stdio::null()).spawn().unwrap();
    wait_for("the host's socket", || pbs.home().join("grapnel/attach").metadata().ok());
    policy.run(&["grapnel", "apply", pbs.path("site").to_str().unwrap()]).ok();
    assert!(pbs.qmgr("list hook grapnel").contains("event = execjob_begin,exechost_periodic\n"));
    pbs.await_node("n3", "comment", "checked");
    pbs.running(&pbs.qsub("-l select=1:host=n2 -- /bin/true"));
    assert_eq!(&pbs.node("n2")["resources_available.arch"], "begun");
    let stats = policy.run(&["grapnel", "hook", "stats"]).ok();
    assert!(stats.lines().any(|line| line.split_whitespace().take(2).eq(["tick", "0"])), "{stats}");

    host.kill().unwrap();
    host.wait().unwrap();
    assert_eq!(&pbs.running(&pbs.qsub("-l select=1:host=n4 -- /bin/true"))["run_count"], "1");
}

#[test]
fn only_root_may_forward_and_nonsense_gets_an_error() {
    let Some(pair) = Pair::attached() else { return };
    let (policy, socket) = (&pair.policy, pair.policy.home().join("attach"));
    let nobody = policy.as_user("nobody").unwrap();
    let client = "import socket, sys\ns = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1])\n\
                  sys.argv[2] and s.sendall(sys.argv[2].encode() + b'\\n'); print(s.makefile().readline())";
    let send = |line: &'static str| ["/usr/bin/python3", "-c", client, socket.to_str().unwrap(), line];
    nobody.run(&send("")).refused("Permission denied");
    nobody.run(&["grapnel", "detach", "--home", "."]).refused("only root");
    std::fs::set_permissions(&socket, PermissionsExt::from_mode(0o666)).unwrap();
    assert!(nobody.run(&send("")).ok().contains("only root may forward"));

    assert!(policy.run(&send("[[[")).ok().contains("cannot be read"));
    let other = r#"{"event": {"name": "jobobit", "host": "h", "home": "/", "fields": {}, "subjects": []}}"#;
    assert!(policy.run(&send(other)).ok().contains("cannot be forwarded"));
    policy.hook("tag", "queuejob", Language::Lua, TAG);
    let jobless = r#"{"event": {"name": "queuejob", "host": "h", "home": "/", "fields": {}, "subjects": []}}"#;
    assert!(policy.run(&send(jobless)).ok().contains("has no job"));
}
