use grapnel_tests::{Output, Terminal};

use crate::{CAP, assert_shows, site};

fn play(terminal: &Terminal, tests: &str) -> Output {
    terminal.write("s/a.test.toml", tests);
    terminal.sh("grapnel hook test s --junit out.xml")
}

fn capped() -> Terminal {
    let terminal = Terminal::new();
    site(&terminal, "s", CAP, "");
    terminal
}

#[test]
fn a_test_follows_jobs_and_reservations_through_simulated_time() {
    let tests = r#"
        nodes.b = { ncpus = 2, mem = "4gb" }
        nodes.a = { ncpus = 2, mem = "4gb" }

        [[test]]
        given = ["qsub -l select=2:ncpus=2:mem=1gb -l walltime=2:00:00", { user = "bob", run = "qsub" }]
        attributes = { job_state = "Q", euser = "bob" }
        hosts = []
        [[test.then]]
        of = "{job1}"
        attributes.Resource_List.mem = "2048mb"
        unset = ["Resource_List.nodes", "Exit_status"]
        hosts = ["b", "a"]
        [[test.then]]
        run = "pbs_release_nodes -j {job1} a"
        accounting = "u;{job1}."
        hosts = ["b"]
        [[test.then]]
        end = "{job2}"
        exit_status = 3
        attributes = { job_state = "F", Exit_status = 3 }
        [[test.then]]
        wait = "2h1m"
        of = "{job1}"
        attributes.job_state = "F"

        [[test]]
        run = "pbs_rsub -R {start+7d} -D 1:00:00 -l select=2:ncpus=2"
        attributes.reserve_start = "{start+7d}"
        [[test.then]]
        run = "pbs_rsub -R {start+7d} -D 1:00:00 -l select=1"
        verdict = "deny"
        [[test.then]]
        run = "pbs_ralter -l select=1:ncpus=2 {resv}"
        hosts = ["b"]
        [[test.then]]
        wait = "7d1m"
        attributes.reserve_state = "RESV_RUNNING"
    "#;
    assert_shows(&play(&capped(), tests).ok(), &["2 passed, 0 failed"]);
}

#[test]
fn every_kind_of_expectation_can_fail_and_shows_a_diff() {
    let terminal = capped();
    let cases = [
        ("verdict = 'reject'", "- verdict: reject", "+ verdict: accept"),
        ("message = 'no'", "- message: no", "+ message: (none)"),
        ("warning = []", "- warning: (none)", "+ warning: one hour was assumed"),
        ("log = 'from bob'", "- log: from bob", "+ log: no walltime from alice"),
        ("output = 'xyz'", "- output: xyz", ".offline"),
        ("accounting = 'E;'", "- accounting: E;", "+ accounting: Q;"),
        (
            "attributes.Resource_List.walltime = 60",
            "- Resource_List.walltime: 60",
            "+ Resource_List.walltime: 01:00:00",
        ),
        ("unset = 'queue'", "- queue: (unset)", "+ queue: workq"),
        ("hosts = ['n2']", r#"- hosts: ["n2"]"#, r#"+ hosts: ["n1"]"#),
    ];
    let tests = cases.map(|(key, ..)| format!("[[test]]\nname = 'a <b> & c'\nrun = 'qsub'\n{key}\n")).concat();
    let output = play(&terminal, &tests);
    assert_eq!(output.status, 1);
    assert_shows(
        &output.stdout,
        &["FAIL", "s/a.test.toml:1: alice runs qsub", "s/a.test.toml:5:", "0 passed, 9 failed"],
    );
    assert_shows(&output.stdout, &cases.map(|(_, expected, found)| [expected, found]).concat());

    let read = "import xml.etree.ElementTree as x; r = x.parse('out.xml').getroot()\n\
                print(r.get('failures'), len(r.findall('*/*/failure')), r[0][0].get('name'))";
    assert_eq!(terminal.run(&["python3", "-c", read]).ok(), "9 9 a <b> & c");
}

#[test]
fn a_hook_that_raises_does_not_pass_for_one_that_rejects() {
    let terminal = Terminal::new();
    site(&terminal, "s", "x = 1\nraise ValueError('oops')", "");
    let output = play(&terminal, "[[test]]\nrun = 'qsub'\nverdict = 'reject'");
    assert_shows(&output.stdout, &["+ verdict: fail", "ValueError: oops", "line 2", "1 failed"]);
    play(&terminal, "[[test]]\nrun = 'qsub'\nverdict = 'fail'\nmessage = 'oops'").ok();
}

#[test]
fn a_mistake_in_a_test_is_told_with_its_line_and_cause() {
    let terminal = capped();
    for (tests, line, cause) in [
        ("[[test]]\nrun = 'qsub'\nverdikt = 'reject'", 3, "unknown field `verdikt`"),
        ("[[test]]\nrun = 'qsub'\nverdict = 'no'", 3, "`accept`"),
        ("[[test]]\nrun = qsub", 2, "quoted"),
        ("[[test]]\ngiven = [{ usr = 'bob' }]", 2, "unknown field `usr`"),
        ("\n[[test]]\nrun = 'qsub'\nwait = '1h'", 2, "one of run, wait and end"),
        ("[[test]]\nname = 'idle'", 1, "does nothing"),
        ("[[test]]\nwait = 'soon'", 1, "not a length of time"),
        ("[[test]]\nrun = 'qsubb'\nverdict = 'reject'", 1, "qsubb is not one of"),
        ("[[test]]\nrun = 'qsub -Y'\nverdict = 'reject'", 1, "usage"),
        ("[[test]]\nrun = 'qdel {job}'", 1, "no such job"),
        ("[[test]]\nrun = 'qsub'\nunset = 'Resource_List.waltime'", 1, "no resource waltime"),
        ("[[test]]\nrun = 'qsub'\nattributes.select = '1'", 1, "Resource_List.select"),
        ("[[test]]\nrun = 'qsub'\nnodes.a = { colour = 1 }", 3, "colour"),
        ("[[test]]\nrun = 'qsub'\nqmgr = '''\nset server comment = a\nset queue nil enabled = true'''", 5, "queue"),
        ("variants = ['nil.qmgr']\n[[test]]\nrun = 'qsub'", 1, "nil.qmgr"),
        ("# nothing", 1, "no [[test]]"),
    ] {
        let output = play(&terminal, tests);
        assert_ne!(output.status, 0, "{tests}");
        assert_shows(&(output.stdout + &output.stderr), &[&format!("s/a.test.toml:{line}: "), cause]);
    }
}

#[test]
fn files_saved_on_windows_give_the_same_result() {
    let terminal = capped();
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', " \r\n"));
    terminal.write("s/site.qmgr", windows(&terminal.read("s/site.qmgr")));
    let tests = "[[test]]\nrun = 'qsub'\nscript = '''\n#PBS -l walltime=30:00:00\n'''\nverdict = 'reject'\n";
    assert_shows(&play(&terminal, &windows(tests)).ok(), &["1 passed"]);
}

#[test]
fn each_variant_is_played_and_tests_do_not_see_one_another() {
    let terminal = Terminal::new();
    site(&terminal, "s", "import pbs\npbs.event().warn(str(pbs.server().comment))", "");
    terminal.write("s/lua.qmgr", "import hook rule application/x-lua default rule.lua");
    terminal.write("s/rule.lua", "pbs.event():warn('one')");
    let test = |word| format!("[[test]]\nqmgr = 'set server comment = {word}'\nrun = 'qsub'\nwarning = '{word}'\n");
    let output = play(&terminal, &format!("variants = ['lua.qmgr']\n{}{}", test("one"), test("two")));
    assert_shows(&output.stdout, &["ok", "ok", "with lua.qmgr", "ok", "FAIL", "3 passed, 1 failed"]);
}

#[test]
fn hooks_look_up_users_who_exist_only_in_the_test() {
    let terminal = Terminal::new();
    let source = "import grp, os, pbs, pwd\ne = pbs.event()\nuser = pwd.getpwnam(e.requestor)\n\
                  e.warn('+'.join(grp.getgrgid(id).gr_name for id in os.getgrouplist(e.requestor, user.pw_gid)))";
    site(&terminal, "s", source, "");
    let test =
        |groups, said| format!("[[test]]\nusers.zed = {groups}\nuser = 'zed'\nrun = 'qsub'\nwarning = '{said}'\n");
    play(&terminal, &(test("['physics', 'staff']", "physics+staff") + &test("'music'", "music"))).ok();
}

#[test]
fn a_hook_in_audit_mode_is_tested_as_if_enforced() {
    let terminal = Terminal::new();
    site(&terminal, "s", CAP, "set hook rule mode = audit");
    play(&terminal, "[[test]]\nrun = 'qsub -l walltime=30:00:00'\nverdict = 'reject'").ok();
}

#[test]
fn a_site_with_no_tests_does_not_pass() {
    capped().sh("grapnel hook test s").refused("no *.test.toml");
}
