//! What is particular to Lua hooks. `engines.rs` has what the three languages share.

use std::fs;

use grapnel_tests::{Cluster, Language, Output, repository, wait_until};

fn with_hook(source: &str) -> Cluster {
    let cluster = Cluster::simulated();
    cluster.hook("rule", "queuejob", Language::Lua, source);
    cluster
}

/// Replaces the hook, and submits a job.
fn submit_through(cluster: &Cluster, source: &str) -> Output {
    cluster.import("rule", Language::Lua, source).ok();
    cluster.sh("qsub -h -l mem=3gb,walltime=1:30:00 -- /bin/true")
}

/// Checks what each expression prints as, or the error that it raises.
#[track_caller]
fn assert_gives(cluster: &Cluster, cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        let source = format!(
            "local e = pbs.event() local mem, walltime = e.job.Resource_List.mem, e.job.Resource_List.walltime
            local _, result = pcall(function() local result = {expression} return result end)
            e:reject(tostring(result))"
        );
        let said = submit_through(cluster, &source).stderr;
        assert_eq!(said.lines().next(), Some(format!("qsub: {expected}").as_str()), "{expression}");
    }
}

#[test]
fn the_manuals_first_example_runs_as_written() {
    let manual = fs::read_to_string(repository().join("docs/lua-hooks.md")).unwrap();
    let cluster = with_hook(manual.split("```lua\n").nth(1).unwrap().split("```").next().unwrap());
    cluster.qmgr("create resource system type=string,flag=h\nset queue workq default_chunk.system=alder");
    let accepted = cluster.sh("qsub -l select=2:ncpus=2+mem=1gb -- /bin/true");
    assert!(accepted.stderr.contains("system=alder was added"), "{}", accepted.stderr);
    assert_eq!(&cluster.job(&accepted.ok())["Resource_List.select"], "2:ncpus=2:system=alder+1:mem=1gb:system=alder");
    assert_eq!(&cluster.job(&cluster.qsub("-- /bin/true"))["Resource_List.select"], "1:system=alder");
    cluster.sh("qsub -l select=1:system=birch -- /bin/true").refused("this queue runs on alder");
}

#[test]
fn amounts_mix_with_numbers_and_text() {
    let out_of_range = "rule:2: the result is negative or too large for a size or duration";
    let cases = [
        ("mem > '2gb' and mem <= 3 << 30 and '4gb' > mem", "true"),
        ("walltime > 3600 and walltime < '2:00:00' and walltime > -1", "true"),
        ("mem + '1kb'", "3145729kb"),
        ("2 * mem", "6gb"),
        ("mem * 0.5", "1572864kb"),
        ("mem / 3", "1048576kb"),
        ("mem / '2gb' .. ' ' .. mem // '2gb'", "1.5 1"),
        ("walltime * 2 - 60", "02:59:00"),
        ("'up to ' .. pbs.duration(90)", "up to 00:01:30"),
        ("pbs.size(3600) == pbs.duration(3600)", "false"),
        ("mem - '4gb'", out_of_range),
        ("mem / 0", out_of_range),
        ("mem + walltime", "rule:2: 1:30:00 is not a size"),
    ];
    assert_gives(&with_hook(""), &cases);
}

#[test]
fn chunks_are_typed_and_keep_their_spelling_and_no_value_can_smuggle_in_a_resource() {
    let cases = [
        ("pbs.chunks('NCPUS=4')[1].resources.ncpus + 1", "5"),
        ("pbs.chunks('mem=2gb')[1].resources.mem > '1gb'", "true"),
        ("pbs.select(pbs.chunks('mem=2GB:accelerator=true+2:ncpus=1'))", "1:mem=2GB:accelerator=true+2:ncpus=1"),
        ("pbs.select({ { count = 8 / 2, resources = { ncpus = 4 / 2, mem = mem } } })", "4:mem=3gb:ncpus=2"),
        ("pbs.select({ { resources = { arch = 'a:ncpus=9' } } })", "1:arch=\"a:ncpus=9\""),
        ("pcall(pbs.select, { { resources = { arch = 'a\":ncpus=9:host=\"b' } } })", "false"),
        ("pcall(pbs.select, { { count = 0 } })", "false"),
        ("pbs.increment_chunks('2', 'lots')", "rule:2: \"lots\" is neither a number of chunks nor a percentage"),
    ];
    assert_gives(&with_hook(""), &cases);
}

#[test]
fn json_goes_both_ways() {
    let cases = [
        (r#"pbs.json.encode(pbs.json.decode('{"b":[1,2.5,"x"],"a":true,"c":null}'))"#, r#"{"a":true,"b":[1,2.5,"x"]}"#),
        (r"pbs.json.decode('\u{feff}[7]\r\n')[1]", "7"),
        ("pbs.json.decode('[1,')", "rule:2: this is not JSON: EOF while parsing a value at line 1 column 3"),
        ("{} result[1] = result pbs.json.encode(result)", "rule:2: JSON nests at most 128 deep"),
    ];
    assert_gives(&with_hook(""), &cases);
}

#[test]
fn a_mistake_is_text_that_names_the_line_and_the_remedy() {
    let cases = [
        ("e.reject('no')", "rule:2: call reject with a colon: event:reject(...)"),
        ("e.job.colour", "rule:2: a job has no attribute colour"),
        ("e.job.Resource_List.colour", "rule:2: there is no resource colour"),
        ("type(select(2, coroutine.resume(coroutine.create(pbs.size), 'x')))", "string"),
        ("select(2, load(string.dump(function() end)))", "attempt to load a binary chunk (mode is 't')"),
    ];
    assert_gives(&with_hook(""), &cases);
}

#[test]
fn nothing_catches_a_verdict() {
    let cluster = with_hook("");
    for catcher in [
        "pcall(refuse)",
        "xpcall(refuse, function() e:accept() end)",
        "coroutine.resume(coroutine.create(refuse))",
        "pcall(coroutine.wrap(refuse))",
        "load(refuse)",
        "local guard <close> = setmetatable({}, { __close = function() e:accept() end }) refuse()",
    ] {
        let source =
            format!("local e = pbs.event() local function refuse() e:reject('final') end {catcher} e:accept()");
        submit_through(&cluster, &source).refused("qsub: final");
    }
}

#[test]
fn os_exit_accepts_unless_it_reports_a_failure() {
    let cluster = with_hook("");
    submit_through(&cluster, "os.exit() error('not reached')").ok();
    submit_through(&cluster, "os.exit(3)").refused("exited with status 3");
}

#[test]
fn a_call_cannot_poison_the_next() {
    let cluster = with_hook(
        r#"
        assert(("a"):upper() == "A" and string.shout == nil and LEFT == nil and package.loaded.mine == nil)
        assert(pbs.QUEUEJOB == 1 and pbs.pbs_conf.PBS_SERVER == "head" and pbs.json.decode("1") == 1)
        assert(io.output() == io.stdout)
        for _, shared in ipairs({ "", _G, string, pbs, io.stdout, pbs.event(), pbs.size(1) }) do
          assert(not getmetatable(shared))
        end
        assert(not pcall(setmetatable, {}, { __gc = print }) and not pcall(collectgarbage, "stop"))

        function string.shout(text) return text:upper() .. "!" end
        assert(("a"):shout() == "A!")
        io.output(os.tmpname())
        load("LEFT = 1")()
        for _, library in pairs({ string, table, math, pbs.json, pbs.pbs_conf, pbs, io, os }) do
          for name in pairs(library) do library[name] = "spoilt" end
        end
        package.loaded.mine, _G.assert, _ENV.pbs = true, nil, nil
        "#,
    );
    cluster.sh("qsub -- /bin/true && qsub -- /bin/true && qsub -- /bin/true").ok();
}

#[test]
fn a_denial_fails_the_call_under_pcall_and_its_grant_lifts_it() {
    let cluster = with_hook("");
    let data = cluster.write("data/list", "content").display().to_string();
    let module = cluster.write("modules/site/names.lua", "return { best = 'content' }").display().to_string();
    let modules = cluster.path("modules").display().to_string();
    cluster.sh("mkdir -m 777 out").ok();
    let out = cluster.path("out").display().to_string();
    let cases = [
        (format!("io.open('{data}'):read('a')"), "allow_read", data.as_str()),
        (format!("io.lines('{data}')()"), "allow_read", &data),
        (format!("io.input('{data}'):read('a')"), "allow_read", &data),
        (format!("dofile('{module}').best"), "allow_read", &module),
        (format!("loadfile('{module}')().best"), "allow_read", &module),
        (format!("nil package.path = '{modules}/?.lua' found = require('site.names').best"), "allow_read", &modules),
        (format!("io.open('{out}/a', 'w'):write('kept') and 'content'"), "allow_write", &out),
        (format!("os.rename('{out}/a', '{out}/b') and 'content'"), "allow_write", &out),
        (format!("io.output('{out}/c') and os.remove('{out}/c') and 'content'"), "allow_write", &out),
        ("io.popen('printf content'):read('a')".into(), "allow_exec", "/bin/sh"),
        ("os.execute('exit 0') and 'content'".into(), "allow_exec", "/bin/sh"),
        ("pbs.run({ '/usr/bin/printf', '%s', 'content' })".into(), "allow_exec", "/usr/bin/printf"),
    ];
    for (attempt, grant, subject) in cases {
        let source = format!("pcall(function() found = {attempt} end) pbs.event().job.project = found");
        let logged = cluster.server_log().len();
        submit_through(&cluster, &source).refused("needs a grant");
        wait_until(&attempt, || cluster.server_log()[logged..].contains(&format!("set hook rule {grant} +=")));
        cluster.qmgr(&format!("set hook rule {grant}={subject}"));
        assert_eq!(&cluster.job(&submit_through(&cluster, &source).ok())["project"], "content", "{attempt}");
        cluster.qmgr(&format!("unset hook rule {grant}"));
    }
    assert_eq!(cluster.read("out/b"), "kept", "a file that was left open is flushed");
}

#[test]
fn harmless_things_need_no_grant() {
    let cluster = with_hook(
        r#"
        assert(io.open("/no/such/file") == nil and not pcall(require, "missing") and require("pbs") == pbs)
        assert(io.tmpfile():write("x") and io.open("scratch", "w"):close() and os.remove(os.tmpname()))
        assert(io.open(pbs.pbs_conf.PBS_CONF_FILE or os.getenv("PBS_CONF_FILE")) and os.date("%Y"))
        print("SAY printed")
        "#,
    );
    cluster.qsub("-- /bin/true");
    wait_until("print to reach the log", || cluster.said() == ["printed"]);
}

#[test]
fn source_that_does_not_compile_is_refused_with_its_line_and_the_old_hook_stays() {
    let cluster = with_hook("\u{feff}#!/usr/bin/env lua\r\npbs.event().job.project = 'old' -- no line end");
    cluster.import("rule", Language::Lua, "local x = 1\nif x then\nlocal = 2\nend").refused("rule:3:");
    cluster.import("rule", Language::Lua, "end, function()").refused("rule:1:");
    cluster.import("rule", Language::Lua, b"\x1bLuaT\0").refused("binary chunk");
    assert_eq!(&cluster.job(&cluster.qsub("-- /bin/true"))["project"], "old");
}

#[test]
fn an_error_of_any_kind_fails_the_call_and_is_logged() {
    let cluster = with_hook("");
    for (source, logged) in [
        ("local function inner() error('deep') end\ninner()", "rule:1: deep"),
        ("error(setmetatable({}, { __tostring = function() return 'an object' end }))", "an object"),
        ("local function endless() return 1 + endless() end endless()", "stack overflow"),
        ("error()", "nil"),
    ] {
        submit_through(&cluster, source).refused("raised an error");
        wait_until(logged, || cluster.server_log().contains(logged));
    }
}

#[test]
fn the_annotations_name_all_that_the_module_has() {
    let cluster = with_hook("for name in pairs(pbs) do print('SAY ' .. name) end print('SAY event')");
    cluster.qsub("-- /bin/true");
    wait_until("the last line", || cluster.said().iter().filter(|name| *name == "event").count() == 2);
    let annotations = fs::read_to_string(repository().join("runtime/lua/pbs.lua")).unwrap();
    for name in cluster.said() {
        assert!(
            annotations.contains(&format!("@field {name} ")) || annotations.contains(&format!("pbs.{name} =")),
            "{name}"
        );
    }
}
