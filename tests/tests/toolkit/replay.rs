use grapnel_tests::{Cluster, Terminal};
use serde_json::{Value, json};

use crate::{CAP, assert_shows, json, site};

const ONE_CPU: &str =
    "Resource_List.ncpus=1 Resource_List.nodect=1 Resource_List.place=pack Resource_List.select=1:ncpus=1";

fn record(kind: char, id: &str, user: &str, rest: &str) -> String {
    let head = format!("user={user} group=lab project=_pbs_project_default jobname=STDIN queue=workq ctime=1700000000");
    format!("11/14/2023 22:13:20;{kind};{id}.head;{head} {rest} \n")
}

/// In turn: a job with no walltime, one of 12 hours, and one of 48.
fn log(jobs: usize) -> String {
    let walltimes = ["", "Resource_List.walltime=12:00:00", "Resource_List.walltime=48:00:00"];
    let job =
        |id: usize| record('Q', &id.to_string(), ["ann", "ben"][id % 2], &format!("{ONE_CPU} {}", walltimes[id % 3]));
    (0..jobs).map(job).collect()
}

fn replay(terminal: &Terminal, arguments: &str) -> Value {
    let output = terminal.sh(&format!("grapnel hook replay {arguments} --json"));
    output.ok();
    json(&output)
}

#[test]
fn it_counts_by_hook_message_user_and_queue_on_any_number_of_threads() {
    let terminal = Terminal::new();
    site(&terminal, "s", CAP, "");
    terminal.write("log", log(600));
    let mut report = replay(&terminal, "s log --threads 1");
    let counts = |rejected: u32, changed: u32, unchanged: u32| json!({ "rejected": rejected, "failed": 0, "refused": 0, "changed": changed, "warned": 0, "unchanged": unchanged });
    assert_eq!(report["outcomes"], counts(200, 200, 200));
    for (group, name, rejected) in [("by_hook", "rule", 200), ("by_user", "ann", 100), ("by_queue", "workq", 200)] {
        assert_eq!((&report[group][0]["name"], &report[group][0]["rejected"]), (&json!(name), &json!(rejected)));
    }
    let samples = ["2.head", "5.head", "8.head"];
    let message =
        json!({ "outcome": "rejected", "hook": "rule", "message": "at most a day", "jobs": 200, "samples": samples });
    assert_eq!(report["by_message"][0], message);

    let mut threaded = replay(&terminal, "s log --threads 3");
    (report["seconds"], threaded["seconds"]) = (Value::Null, Value::Null);
    assert_eq!(report, threaded);
    let shown = terminal.sh("grapnel hook replay s log").ok();
    assert_shows(&shown, &["600 jobs", "rejected", "33.3%", "at most a day", "2.head by ann", "after the old hooks"]);
}

#[test]
fn a_job_counts_once_and_unusable_lines_are_named() {
    let terminal = Terminal::new();
    site(&terminal, "s", CAP, "");
    let lines = [
        record('Q', "1", "ann", ONE_CPU),
        record('E', "1", "ann", ONE_CPU),
        "11/14/2023 22:13:20;Q;2.head;queue=workq\n".into(),
        record('E', "2", "ann", ONE_CPU),
        record('E', "3[1]", "ann", ONE_CPU),
        record('E', "3[2]", "ann", ONE_CPU),
        "nonsense\n".into(),
        record('E', "4", "ann", ""),
        "11/14/2023 22:13:20;Q;5.head;queue=workq\n".into(),
    ];
    terminal.write("log", lines.concat());
    terminal.sh("gzip log").ok();
    let report = replay(&terminal, "s log.gz");
    assert_eq!((&report["jobs"], &report["skipped"]["count"]), (&json!(3), &json!(2)));
    assert_shows(&report.to_string(), &["log.gz:7", "no Resource_List", "log.gz:8", "1 job could not", "5.head"]);
    terminal.write("empty", "nonsense\n");
    terminal.sh("grapnel hook replay s empty").refused("no Q or E record");
}

#[test]
fn hooks_see_what_the_user_typed_even_in_queues_that_the_site_lacks() {
    let cluster = Cluster::simulated();
    cluster.qmgr("create resource tier type=string,flag=h\ncreate queue fast queue_type=execution,enabled=true");
    for options in ["-l nodes=2:ppn=2,mem=2gb", "-q fast -l select=2:mem=1gb:tier=a -l place=scatter -P p -N 'n1'"] {
        cluster.sh(&format!("qsub {options} -- /bin/true")).ok();
    }
    site(&cluster, "s", "import pbs\npbs.event().warn('seen')", "");
    cluster.write("log", cluster.accounting() + &record('Q', "9", "ann", ONE_CPU).replace("workq", "R7"));
    let report = replay(&cluster, "s log");
    assert_eq!(report["outcomes"]["warned"], 3, "{report:#}");
    assert_eq!(report["samples"][0]["request"], "-q workq -N STDIN -l mem=2097152kb -l nodes=2:ppn=2");
    assert_shows(
        report["samples"][1]["request"].as_str().unwrap(),
        &["-q fast", "-P p", "scatter -l select=2:mem=1gb:tier=a"],
    );
    assert_shows(&report["notes"].to_string(), &["no queue fast", "no queue reservation", "no resource tier"]);
}

#[test]
fn against_shows_only_what_differs() {
    let terminal = Terminal::new();
    site(&terminal, "old", CAP, "");
    site(&terminal, "strict", &CAP.replace("24:00:00", "06:00:00").replace("01:00:00", "02:00:00"), "");
    site(&terminal, "reworded", &CAP.replace("at most a day", "too long"), "");
    terminal.write("log", log(30));
    let counts = |sites: &str| {
        let outcomes = replay(&terminal, &format!("{sites} log"))["outcomes"].take();
        ["newly_rejected", "newly_accepted", "other_result", "other_message", "same"]
            .map(|key| outcomes[key].as_u64().unwrap())
    };
    assert_eq!(counts("old --against old"), [0, 0, 0, 0, 30]);
    assert_eq!(counts("strict --against old"), [10, 0, 10, 0, 10]);
    assert_eq!(counts("old --against strict"), [0, 10, 10, 0, 10]);
    assert_eq!(counts("reworded --against old"), [0, 0, 0, 10, 20]);
    let shown = terminal.sh("grapnel hook replay strict --against old log").ok();
    assert_shows(&shown, &["other result: rule", "Resource_List.walltime: 01:00:00 -> 02:00:00"]);
}

#[test]
fn a_difference_is_laid_to_the_hook_that_made_it() {
    let terminal = Terminal::new();
    terminal.write("log", log(1));
    site(&terminal, "old", CAP, "");
    terminal.write("new/more.lua", "pbs.event().job.Resource_List.walltime = pbs.duration(7200)");
    site(&terminal, "new", CAP, "create hook more event=queuejob\nimport hook more application/x-lua default more.lua");
    for sites in ["new --against old", "old --against new"] {
        let hooks = replay(&terminal, &format!("{sites} log"))["by_hook"].take();
        assert_eq!((&hooks[0]["name"], &hooks[1]), (&json!("more"), &Value::Null));
    }
}

#[test]
fn hooks_change_nothing_outside_unless_that_is_asked_for() {
    let terminal = Terminal::new();
    terminal.write("log", log(1));
    let (source, written) = (format!("open('{}', 'w').close()", terminal.path("out").display()), terminal.path("out"));
    let may_write = format!("allow_write = {}", terminal.dir().display());
    for (setting, flag) in [(may_write.as_str(), "write"), ("sandbox = false", "unconfined")] {
        site(
            &terminal,
            "s",
            &source,
            &format!("set hook rule {setting}\nset hook rule event += management\nset server comment = a"),
        );
        let report = replay(&terminal, "s log");
        assert!(report["outcomes"]["failed"] == 1 && !written.exists(), "{report:#}");
        assert_shows(&report["notes"].to_string(), &[&format!("--allow {flag}")]);
        assert_eq!(replay(&terminal, &format!("s log --allow {flag}"))["outcomes"]["unchanged"], 1);
        std::fs::remove_file(&written).unwrap();
    }
}

#[test]
fn no_job_is_left_behind_for_the_next_to_meet() {
    let terminal = Terminal::new();
    let source = "import pbs\nif list(pbs.server().jobs()): pbs.event().reject('not alone')";
    site(&terminal, "s", source, "set server job_history_enable = true");
    terminal.write(
        "log",
        log(20)
            + &record('Q', "99[]", "ann", &format!("{ONE_CPU} array_indices=1-9"))
            + &record('Q', "100", "ann", ONE_CPU),
    );
    assert_eq!(replay(&terminal, "s log")["outcomes"]["unchanged"], 22);
}

#[test]
fn in_a_browser_the_page_filters_and_users_text_stays_text() {
    let terminal = Terminal::new();
    let markup = "</script><img src=x onerror=document.body.remove()><!--";
    site(&terminal, "s", &CAP.replace("at most a day", markup), "");
    terminal.write("log", log(30));
    terminal.sh("grapnel hook replay s log --html page.html").ok();
    let page = terminal.read("page.html");
    assert!(!page.contains("<img") && !page.contains("http://") && !page.contains("https://"));
    if terminal.sh("command -v chromium").status != 0 {
        return eprintln!("skipped: there is no chromium on PATH");
    }
    let typing =
        "<script>byId('filter').value = 'BEN onerror'; byId('filter').dispatchEvent(new Event('input'))</script>";
    terminal.write("page.html", page.replace("</body>", typing));
    let sandbox = if grapnel_tests::is_root() { "--no-sandbox" } else { "" };
    let quiet =
        "--disable-gpu --no-first-run --disable-background-networking --disable-component-update --disable-sync";
    let dom = terminal
        .sh(&format!("chromium --headless {sandbox} {quiet} --user-data-dir=profile --dump-dom page.html"))
        .ok();
    assert_shows(&dom, &["20 of 30 jobs would be affected", "5 of 20 samples", "5.head", "&lt;/script&gt;&lt;img"]);
}

#[test]
fn a_samples_request_can_be_pasted_into_a_shell() {
    let terminal = Terminal::new();
    site(&terminal, "s", "import pbs\npbs.event().reject('no')", "");
    terminal.write("log", record('Q', "1", "ann", &format!("account=\"a b\" {ONE_CPU}")));
    assert_shows(&terminal.sh("grapnel hook replay s log").ok(), &["-A 'a b'"]);
}
