use grapnel_tests::Terminal;
use serde_json::json;

use crate::{CAP, assert_shows, json, site};

#[test]
fn it_shows_each_hook_and_then_where_the_job_would_run() {
    let terminal = Terminal::new();
    site(&terminal, "s", CAP, "");
    let shown = terminal.sh("grapnel hook run s --user nosuchuser -- qsub -l nodes=2:ppn=4").ok();
    let hook = ["queuejob", "rule", "accept", "version", "Resource_List.walltime: (unset) -> 01:00:00"];
    let said = ["warning: one hour was assumed", "log: no walltime from nosuchuser", "pbs_legacy_nodes"];
    let result = ["accepted", "workq", "2:ncpus=4:mpiprocs=4", "(n1:ncpus=4)+(n2:ncpus=4)"];
    assert_shows(&shown, &[&hook[..], &said, &result].concat());
}

#[test]
fn it_says_why_a_job_fits_nowhere() {
    let terminal = Terminal::new();
    site(&terminal, "s", CAP, "create node small resources_available.ncpus=2");
    let result = json(&terminal.sh("grapnel hook run s --json -- qsub -l select=1:ncpus=3"));
    assert_eq!((&result["verdict"], &result["hosts"]), (&json!("accept"), &json!([])));
    assert!(result["placement"].as_str().unwrap().contains("ncpus"), "{result}");
}

#[test]
fn a_rejection_exits_as_qsub_would() {
    let terminal = Terminal::new();
    site(&terminal, "s", CAP, "");
    let output = terminal.sh("echo '#PBS -l walltime=30:00:00' | grapnel hook run s --json -- qsub");
    let step = &json(&output)["events"][0]["hooks"][0];
    assert_eq!((output.status, &step["verdict"], &step["message"]), (32, &json!("reject"), &json!("at most a day")));
}

#[test]
fn it_takes_a_reservation() {
    let terminal = Terminal::new();
    site(&terminal, "s", CAP, "");
    let reserve = |hosts| {
        let request = format!("pbs_rsub -R 209901010900 -D 3600 -l select={hosts} -l place=scatter");
        json(&terminal.sh(&format!("grapnel hook run s --json -- {request}")))
    };
    assert_eq!(reserve(2)["hosts"], json!(["n1", "n2"]));
    assert_eq!(reserve(5)["verdict"], "deny");
}

#[test]
fn it_lists_the_grants_that_a_hook_needs_and_writes_nothing_unasked() {
    let terminal = Terminal::new();
    let [first, second] = ["a.txt", "b.txt"].map(|name| terminal.write(name, "data").display().to_string());
    let out = terminal.path("out.txt").display().to_string();
    let source = format!(
        "import subprocess\nopen('{first}').read()\nopen('{second}').read()\nopen('{out}', 'w').close()\n\
         subprocess.run(['/usr/bin/true'])\n"
    );
    site(&terminal, "s", &source, "");
    let needs = |flags: &str| json(&terminal.sh(&format!("grapnel hook run s --json {flags} -- qsub")));

    let careful = needs("");
    assert_shows(&careful["grants_needed"].to_string(), &["allow_read", &first, "allow_read", &second, "allow_write"]);
    assert_eq!((&careful["verdict"], &careful["may_need_more_grants"]), (&json!("reject"), &json!(true)));
    assert!(!terminal.path("out.txt").exists());

    let all = needs("--discover");
    let lines: Vec<_> = all["grants_needed"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect();
    site(&terminal, "s", &source, &lines.join("\n"));
    assert_eq!(needs("")["verdict"], "accept", "with {lines:#?}");
}

#[test]
fn a_mistake_in_a_site_is_told_with_its_file_and_line() {
    let terminal = Terminal::new();
    let run = || terminal.sh("grapnel hook run s -- qsub");
    site(&terminal, "s", CAP, "# a comment\nset hook rule colour = red");
    assert_shows(&run().refused("s/site.qmgr:4: ").stderr, &["colour"]);
    site(&terminal, "s", "import pbs\nif True\n", "");
    assert_shows(&run().refused("s/site.qmgr:2: ").stderr, &["line 2"]);
    terminal.sh("grapnel hook run . -- qsub").refused("has no site.qmgr");
    terminal.sh("grapnel hook run s -- qdel 1").refused("qsub or pbs_rsub");
}

#[test]
fn it_needs_no_root() {
    let terminal = Terminal::new();
    site(&terminal, "s", CAP, "");
    let Some(nobody) = terminal.as_user("nobody") else { return };
    terminal.write("s/rule.lua", "pbs.event().job.project = 'p'");
    terminal
        .write("s/site.qmgr", "create hook rule event=queuejob\nimport hook rule application/x-lua default rule.lua");
    assert_shows(&nobody.sh("grapnel hook run s -- qsub").ok(), &["project: (unset) -> p", "accepted"]);
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let terminal = Terminal::new();
    site(&terminal, "s", "import pbs\npbs.event().reject('\\x1b[2Jgone')", "");
    let shown = terminal.sh("grapnel hook run s -- qsub").stdout;
    assert!(shown.contains("[2Jgone") && !shown.contains('\x1b'), "{shown:?}");
}

#[test]
fn a_hook_that_can_never_be_called_is_named() {
    let terminal = Terminal::new();
    let unfinished =
        "create hook bare event=queuejob\ncreate hook deaf\nimport hook deaf application/x-python default rule.py";
    site(&terminal, "s", "import pbs", unfinished);
    let output = terminal.sh("grapnel hook run s -- qsub -- /bin/true");
    output.ok();
    assert_shows(
        &output.stderr,
        &["hook bare is never called: no `import hook`", "hook deaf is never called: it has no event"],
    );
    assert_eq!(output.stderr.lines().count(), 2);
}
