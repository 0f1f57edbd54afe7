//! The WASM side of tests/tests/engines.rs. The hook's name, up to a dash, chooses the scenario.

use std::fmt::Display;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use grapnel_hook::{self as pbs, Event, Growth, Size, Value, constant, server};

pbs::hook!(choose);

macro_rules! say {
    ($($word:expr),*) => {{
        let words = [$(Value::from($word).text().unwrap_or("-".into())),*];
        pbs::logmsg(constant("LOG_DEBUG"), format!("SAY {}", words.join(" ")))
    }};
}

fn names(objects: impl IntoIterator<Item = impl Display>) -> String {
    let mut found: Vec<_> = objects.into_iter().map(|object| object.to_string()).collect();
    found.sort();
    found.join(",")
}

fn choose(e: Event) {
    macro_rules! scenarios {
        ($($name:ident)*) => {
            match e.get("hook_name").to_string().split('-').next() {
                $(Some(stringify!($name)) => $name(e),)*
                other => panic!("no scenario {other:?}"),
            }
        };
    }
    scenarios!(announce verdicts edit mistakes amounts selects placement queries surroundings launch vnodes states usage
        files fate prune release reservation management fresh hog tag recurse);
}

fn announce(e: Event) {
    let mut words = vec![e.name()];
    for member in ["job", "job_o", "resv", "resv_o", "vnode", "vnode_o", "management"] {
        if let Some(object) = e.try_get(member).ok().and_then(|member| member.object()) {
            object.attributes().iter().for_each(|name| drop(object.get(name)));
            words.push(member.into());
        }
    }
    let lists = ["vnode_list", "vnode_list_fail", "job_list"].into_iter();
    words.extend(lists.filter(|member| e.try_get(member).is_ok()).map(String::from));
    say!(words.join(" "), e.get("type").long() == Some(constant(&e.name().to_uppercase())));
}

fn verdicts(e: Event) {
    let name = e.job().get("Job_Name");
    e.warn(format!("looked at {name}"));
    if name == "bad" {
        e.reject("a bad name");
    }
    if name == "early" {
        e.accept();
    }
    e.job().set("project", "reached");
}

fn edit(e: Event) {
    let job = e.job();
    let (wanted, variables) = (job.map("Resource_List"), job.map("Variable_List"));
    let values = names(wanted.entries().into_iter().map(|(_, value)| value));
    let (priority, rerunable) = (job.get("Priority").long().unwrap() + 1, job.get("Rerunable").flag());
    let get = |name| job.get(name);
    say!(get("Job_Name"), priority, rerunable, get("Account_Name"), get("project"), get("queue_name"), values);
    job.set("Job_Name", "edited");
    job.set("Priority", 9);
    job.set("Rerunable", true);
    job.unset("Account_Name");
    job.set("queue", server().queue("other"));
    wanted.set("walltime", wanted.get("walltime").duration().unwrap() + Duration::from_secs(60));
    wanted.set("mem", wanted.get("mem").size().unwrap() * 2);
    wanted.set("ncpus", 3);
    wanted.unset("site");
    variables.set("COPY", format!("{},x y", variables.get("KEPT")));
    variables.unset("GONE");
    say!(get("queue_name"), get("queue").object().unwrap().name(), wanted.get("site"), variables.get("GONE"));
}

fn mistakes(e: Event) {
    let job = e.job();
    say!(
        job.try_get("colour").is_ok(),
        job.try_set("Priority", "high").is_ok(),
        job.try_set("job_state", 1).is_ok(),
        job.map("Resource_List").try_set("colour", "red").is_ok(),
        e.try_get("resv").is_ok(),
        server().try_set("comment", "mine").is_ok(),
        job.try_call("rerun", &[]).is_ok()
    );
    job.set("project", "lost");
    if job.get("Job_Name") == "fail" {
        job.map("Resource_List").set("ncpus", "many");
    }
}

fn amounts(e: Event) {
    let wanted = e.job().map("Resource_List");
    let (mem, walltime) = (wanted.get("mem").size().unwrap(), wanted.get("walltime").duration().unwrap());
    say!(mem > Size::gb(1), Ok(mem) == "1536mb".parse(), mem + Size::mb(1), mem - Size::gb(1), mem.0 as i64);
    let duration = |text| pbs::parse_duration(text).unwrap();
    let (sum, seconds) = ((walltime + duration("10:00")).as_secs() as i64, walltime.as_secs() as i64);
    say!(wanted.get("walltime"), walltime < duration("2:00:00"), sum, seconds);
}

fn selects(e: Event) {
    let select = e.job().call("translate_nodes", &[]);
    let mut chunks = pbs::chunks(&format!("{select}+mem=1gb:ncpus=1"));
    say!(select, chunks.len() as i64, chunks[0].count, chunks[0].get("ncpus"), chunks[1].count);
    chunks[0].count = 3;
    chunks[0].unset("mpiprocs");
    chunks[1].set("arch", "linux");
    e.job().map("Resource_List").set("select", pbs::select(&chunks));
    let small = "3:ncpus=1+10:ncpus=2";
    let second_only = |position| if position == 1 { Growth::Percent(25.0) } else { Growth::By(0) };
    say!(pbs::increment_chunks(small, |_| Growth::By(1)), pbs::increment_chunks(small, second_only));
}

fn placement(e: Event) {
    for share in pbs::exec_vnode(&e.job().get("exec_vnode").to_string()) {
        say!(&share.vnode, share.get("ncpus"));
    }
}

fn queries(e: Event) {
    if e.job().get("Job_Name") != "ask" {
        return;
    }
    let (server, resvs) = (server(), server().resvs());
    let ncpus: i64 = server.jobs().iter().filter_map(|job| job.map("Resource_List").get("ncpus").long()).sum();
    let (queues, vnodes) = (names(server.queues()), names(server.vnodes()));
    say!(server.name(), server.get("default_queue"), queues, vnodes, resvs.len() as i64, ncpus);
    let queue = server.queue("other").unwrap();
    let job = queue.call("jobs", &[]).objects()[0];
    let is_held = job.get("job_state").long() == Some(constant("JOB_STATE_HELD"));
    let limit = queue.map("resources_max").get("mem");
    say!(limit, job.get("Job_Name"), is_held, job.get("queue"), job.call("is_checkpointed", &[]));
    let id = job.name();
    say!(
        server.job(&id).unwrap().get("Job_Name"),
        queue.call("job", &[&id]).object().unwrap().get("Job_Name"),
        server.queue("workq").unwrap().call("job", &[&id]),
        server.queue("none")
    );
    let resv = server.resv(&resvs[0].name()).unwrap();
    say!(server.vnode("n2").unwrap().map("resources_available").get("ncpus"), resv.get("Reserve_Name"));
    server.call("scheduler_restart_cycle", &[]);
}

fn surroundings(_: Event) {
    say!(pbs::config(), pbs::pbs_conf("PBS_SERVER"), pbs::local_nodename(), pbs::now() > 1_700_000_000);
    let (uid, stranger) = (pbs::user("root").unwrap().uid, pbs::user("no such user").map(|user| user.name));
    say!(uid, pbs::user(0).unwrap().name, pbs::group(0).unwrap().name, stranger, pbs::groups_of("root")[0].gid);
    say!(!pbs::users().is_empty(), !pbs::groups().is_empty());
    pbs::logjobmsg("7.head", "about a job");
}

fn launch(e: Event) {
    say!(e.get("progname"), e.get("argv").list().join("|"), e.map("env").get("PBS_JOBNAME"));
    e.set("progname", "/bin/sh");
    e.map("env").set("ADDED", "by hook");
    e.set("argv", ["sh", "-c", "echo \"$ADDED\""]);
}

fn vnodes(e: Event) {
    let host = pbs::local_nodename();
    if host != "n1" {
        return;
    }
    let vnode = e.map("vnode_list").get(host).object().unwrap();
    vnode.set("comment", "checked");
    vnode.set("state", constant("ND_OFFLINE"));
    let part = pbs::vnode("n1[0]");
    part.map("resources_available").set("ncpus", 2);
    e.map("vnode_list").set("n1[0]", part);
}

fn states(e: Event) {
    let (vnode, before) = (e.get("vnode").object().unwrap(), e.get("vnode_o").object().unwrap());
    if vnode.get("state").long() == Some(constant("ND_OFFLINE")) {
        let (words, bits) = (vnode.call("extract_state_strs", &[]), vnode.call("extract_state_ints", &[]));
        say!(vnode, before.get("state"), names(words.list()), names(bits.numbers().unwrap()));
    }
}

fn is_primary(e: Event) -> bool {
    e.job().call("in_ms_mom", &[]).flag() == Some(true)
}

fn files(e: Event) {
    say!(e.job().call("stdout_file", &[]), e.job().call("stderr_file", &[]));
}

fn usage(e: Event) {
    say!(pbs::local_nodename(), is_primary(e));
    e.job().map("resources_used").set("units", if is_primary(e) { 1 } else { 10 });
}

fn fate(e: Event) {
    let job = e.job();
    match job.get("run_count").long() {
        _ if job.get("Job_Name") == "delete" => job.call("delete", &[]),
        Some(1) => job.call("rerun", &[]),
        _ => return,
    };
    e.reject("not now");
}

fn prune(e: Event) {
    if is_primary(e) {
        say!(e.job().call("release_nodes", &["2:ncpus=8"]).object().unwrap().get("exec_vnode"));
    }
}

fn release(e: Event) {
    say!(e.get("cause"), e.get("release_vnodes"), e.get("keep_hosts"));
    e.set("release_vnodes", ["n2"]);
}

fn reservation(e: Event) {
    let resv = e.resv();
    let time = |name| resv.get(name).long().unwrap();
    let seconds = resv.get("effective_duration").duration().unwrap().as_secs() as i64;
    say!(seconds, time("effective_end") - time("effective_start"));
    if e.name() == "resvsub" {
        say!(resv.call("translate_nodes", &[]));
        resv.set("Reserve_Name", "edited");
    } else {
        e.set("prefer_release", ["n1"]);
    }
}

fn management(e: Event) {
    let directive = e.get("management").object().unwrap();
    if directive.name() == "workq" {
        let is = |attribute, name| directive.get(attribute).long() == Some(constant(name));
        let setting = directive.get("attribs").objects()[0];
        let (is_set, is_queue) = (is("cmd", "MGR_CMD_SET"), is("objtype", "MGR_OBJ_QUEUE"));
        say!(is_set, is_queue, setting, setting.get("resource"), setting.get("value"));
    }
}

fn fresh(_: Event) {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    say!(CALLS.fetch_add(1, Ordering::Relaxed) + 1);
}

fn hog(e: Event) {
    while e.job().get("Job_Name") == "hog" {
        black_box(vec![1_u8; 1 << 20].leak());
    }
}

fn tag(e: Event) {
    e.job().set("project", format!("{}wasm.", e.job().get("project")));
}

fn recurse(e: Event) {
    if black_box(true) {
        recurse(e);
    }
    black_box(e);
}
