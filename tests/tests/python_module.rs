//! The `pbs` module of Python hooks, where it does better than PBS's. The conformance cases fix where it is the same.

use std::fs;

use grapnel_tests::{Cluster, Language, repository};

const PRELUDE: &str = "import copy, sys\nimport pbs\nfrom pbs import size, duration\n\
    e, s = pbs.event(), pbs.server()\nj = e.job\nr = j.Resource_List\n";

/// A cluster whose one hook, `rule`, runs this at queuejob with `e`, `s`, `j` and `r` defined.
fn with_rule(body: &str) -> Cluster {
    let cluster = Cluster::new();
    cluster.hook("rule", "queuejob", Language::Python, format!("{PRELUDE}{body}\n"));
    cluster
}

/// Each line of the table is `EXPRESSION -> WHAT IT PRINTS`, or the name of the exception that it raises.
#[track_caller]
fn evaluates(directives: &str, options: &str, table: &str) {
    let rows: Vec<_> = table.trim().lines().map(str::trim).collect();
    let expressions: Vec<_> = rows.iter().map(|row| row.split_once(" -> ").unwrap().0).collect();
    let cluster = with_rule(&format!(
        "for text in {expressions:?}:
    try:
        result = eval(text)
    except Exception as error:
        result = type(error).__name__
    pbs.logmsg(pbs.LOG_DEBUG, f'SAY {{text}} -> {{result!s}}')"
    ));
    cluster.qmgr(directives);
    cluster.qsub(&format!("-h {options} -- /bin/true"));
    grapnel_tests::wait_until("the table", || cluster.said().len() == rows.len());
    cluster.said().iter().zip(rows).for_each(|(said, row)| assert_eq!(said, row));
}

#[test]
fn a_hook_can_ask_whether_the_module_is_there() {
    evaluates("set server comment=x", "", "__import__('importlib.util').util.find_spec('pbs').name -> pbs");
}

#[test]
fn values_equal_what_they_match_and_have_the_methods_of_their_kind() {
    evaluates(
        "create resource urgent type=boolean",
        "-N x -P p -p 7 -q workq -l urgent=true,walltime=1:30:00 -l select=2:ncpus=2",
        "j.Job_Name == 'x' and j.project == 'p' and j.Hold_Types == 'u' -> True
        j.Rerunable == True and r['urgent'] == True -> True
        j.Priority == 7 and j.Priority > 6 -> True
        j.queue == 'workq' and j.queue == s.queue('workq') and j.queue in {'workq'} -> True
        j.Job_Name.upper() + r['select'].split(':')[1] -> Xncpus=2
        repr(j.Job_Name) + repr(j.project) -> xp
        r['walltime'] == '90:00' and r['walltime'] > '1:00:00' -> True
        r.get('walltime'), r.get('cput', 5), r.get('nosuch') -> (5400, 5, None)
        r.items() -> [('select', 2:ncpus=2), ('urgent', 1), ('walltime', 5400)]
        dict(r) == dict(r.items()) and list(r) == r.keys() -> True
        copy.deepcopy(r).select.increment_chunks(1) -> 3:ncpus=2
        pbs.hold_types('n') + 'u' -> u",
    );
}

#[test]
fn a_queues_limits_are_typed_and_still_serve_hooks_that_take_them_for_text() {
    evaluates(
        "set queue workq resources_max.mem=64gb,resources_max.walltime=48:00:00,resources_max.ncpus=8",
        "",
        "s.queue('workq').resources_max['mem'] > size('1gb') -> True
        size(s.queue('workq').resources_max['mem']) -> 64gb
        duration(s.queue('workq').resources_max['walltime']) -> 48:00:00
        int(s.queue('workq').resources_max['ncpus']) -> 8
        s.queue('workq').resources_max['walltime'].split(':') -> ['48', '00', '00']
        s.queue('workq').resources_max['mem'].rstrip('gb') -> 64",
    );
}

#[test]
fn sizes_are_exact() {
    evaluates(
        "",
        "",
        "size('2mb') > '1mb' and '1gb' > size('2mb') -> True
        size('3gb') * 2, 2 * size('3gb'), size('1gb') * 1.5 -> (6gb, 6gb, 1536mb)
        int(size('1kb')), float(size('2b')) -> (1024, 2.0)
        {size('1gb'): 'found'}[size('1024mb')] -> found
        size('1kb') + size('1b') -> 1025b
        bool(size('0b')) -> True
        size('1gb') / 4, size('1gb') / size('256mb'), size('7b') // 2 -> (256mb, 4.0, 3b)
        sum([size('1gb'), size('2gb')]) -> 3gb
        size('1gb') > None, size('1gb') == 'lots' -> (False, False)
        size('1gb') > 'lots' -> TypeError
        size('1gb') / 0 -> ZeroDivisionError
        size('8000pb') * 2 -> ArithmeticError
        f'{size(\"1kb\"):>5} {size(\"1kb\"):d}' ->   1kb 1024",
    );
}

#[test]
fn a_select_comes_apart_into_typed_chunks_and_goes_back_as_it_was_spelt() {
    evaluates(
        "",
        "-l select=2:NCPUS=4:mem=1GB+host=n1",
        "[(count, resources) for count, resources in pbs.chunks(r['select'])] -> [(2, {'ncpus': 4, 'mem': 1gb}), (1, {'host': 'n1'})]
        pbs.select(pbs.chunks(r['select'])) -> 2:ncpus=4:mem=1GB+1:host=n1
        pbs.chunks(r['select'])[0].resources.ncpus, pbs.chunks('1')[0]['resources']['mem'] -> (4, None)
        pbs.select([pbs.chunk(3, {'mem': size('2gb'), 'ncpus': None}), {'count': 2}, (1, {'arch': 'x'})]) -> 3:mem=2gb+2+1:arch=x
        len(pbs.chunks(pbs.select([(1, {'arch': 'x+9:ncpus=64'})]))) -> 1
        pbs.select([(1, {'arch=x+9:ncpus': 64})]) -> BadResourceValueError
        pbs.select([(0, {})]) -> BadResourceValueError
        pbs.chunks(None) -> []",
    );
}

#[test]
fn none_unsets_a_resource_for_every_later_check() {
    let cluster = with_rule("r['tokens'] = r['ncpus'] = None\nr['select'] = '2:ncpus=3'\nassert r['tokens'] is None");
    cluster.qmgr("create resource tokens type=long\nset queue workq resources_min.tokens=1,resources_default.tokens=5");
    let job = cluster.job(&cluster.qsub("-h -l tokens=2,ncpus=4 -- /bin/true"));
    assert_eq!([&job["Resource_List.tokens"], &job["Resource_List.ncpus"]], ["5", "6"]);
}

#[test]
fn setting_nodect_raises() {
    evaluates("", "", "r.__setitem__('nodect', 3) -> BadResourceValueError");
}

#[test]
fn an_exit_with_a_status_or_a_text_refuses() {
    let cluster = with_rule("sys.exit({'one': 1, 'text': 'bad job', 'zero': 0, 'none': None}[j.Job_Name])");
    cluster.sh("qsub -N one -- /bin/true").refused("qsub: hook 'rule' exited with status 1");
    cluster.sh("qsub -N text -- /bin/true").refused("qsub: bad job");
    cluster.qsub("-h -N zero -- /bin/true");
    cluster.qsub("-h -N none -- /bin/true");
}

#[test]
fn an_exit_in_the_handler_that_caught_a_verdict_leaves_the_verdict() {
    let cluster =
        with_rule("try:\n    e.reject('no') if j.Job_Name == 'bad' else e.accept()\nexcept:\n    sys.exit(1)");
    cluster.sh("qsub -N bad -- /bin/true").refused("qsub: no\n");
    cluster.qsub("-h -- /bin/true");
}

#[test]
fn an_accept_after_a_swallowed_reject_stands_and_warns_the_admin() {
    let cluster = with_rule("try:\n    e.reject('too big')\nexcept:\n    pass\ne.accept()");
    cluster.qsub("-h -- /bin/true");
    grapnel_tests::wait_until("the warning", || cluster.server_log().contains("had rejected with \"too big\""));
}

#[test]
fn variables_pass_byte_for_byte_both_ways() {
    let cluster = with_rule("v = j.Variable_List\nv['B'] = 'x,y \\\\ \"z\"'\nv['COPY'] = v['GIVEN']");
    let submit = r#"export GIVEN=$'a,b\\c\'\xff\n'; echo 'printf "%s|%s" "$B" "$COPY"' | qsub -V -S /bin/sh -o out"#;
    cluster.finished(&cluster.sh(submit).ok());
    assert!(fs::read(cluster.path("out")).unwrap().ends_with(b"x,y \\ \"z\"|a,b\\c'\xff\n"));
}

#[test]
fn every_way_to_change_a_dict_changes_the_variables_and_a_copy_does_not() {
    let cluster = with_rule(
        "v = j.Variable_List\nv.pop('A')\nv.setdefault('C', 3)\nv |= {'D': 4}\ncopy.deepcopy(v)['E'] = 5\n\
         assert j.Variable_List['D'] == '4'",
    );
    let job = cluster.job(&cluster.qsub("-h -v A=1,B=2 -- /bin/true"));
    let mut ours: Vec<_> = job["Variable_List"].split(',').filter(|entry| entry.len() == 3).collect();
    ours.sort_unstable();
    assert_eq!(ours, ["B=2", "C=3", "D=4"]);
}

#[test]
fn a_list_or_dict_that_was_assigned_stays_the_events_own() {
    let cluster = Cluster::new();
    let hook = "import pbs\ne = pbs.event()\ne.argv = argv = ['sh', '-c']\nargv.append('echo $ONLY $HOME')\n\
        e.progname = '/bin/sh'\ne.env = pbs.pbs_env()\ne.env['ONLY'] = 'this'\ne.accept()";
    cluster.hook("wrap", "execjob_launch", Language::Python, hook);
    cluster.finished(&cluster.qsub("-o out -- /bin/false"));
    assert_eq!(cluster.read("out"), "this\n");
}

#[test]
fn queue_name_is_the_resolved_queue() {
    let cluster = with_rule("e.reject('bound for ' + j.queue_name)");
    cluster.qmgr("create queue fast queue_type=execution,enabled=true");
    cluster.sh("qsub -q fast@head -- /bin/true").refused("bound for fast\n");
    cluster.sh("qsub -- /bin/true").refused("bound for workq\n");
}

#[test]
fn a_json_config_that_is_not_json_is_refused_and_the_old_one_stays() {
    let cluster = with_rule("import json\ne.reject(json.load(open(pbs.get_hook_config_file()))['say'])");
    let import = |content: &str| {
        let file = cluster.write("rule.json", content);
        cluster.run(&["qmgr", "-c", &format!("import hook rule application/x-config default {}", file.display())])
    };
    import(r#"{"say": "old"}"#).ok();
    import(r#"{"say": "new",}"#).refused("JSON");
    cluster.sh("qsub -- /bin/true").refused("qsub: old");
    import("\u{feff}{\"say\":\r\n\"marked\"}").ok();
    cluster.sh("qsub -- /bin/true").refused("qsub: marked");
}

#[test]
fn a_message_may_be_any_object() {
    let cluster = with_rule("pbs.logmsg(pbs.LOG_DEBUG, None)\ne.reject(ValueError('no such project'))");
    cluster.sh("qsub -- /bin/true").refused("qsub: no such project");
    grapnel_tests::wait_until("the line", || cluster.server_log().contains(";None\n"));
}

#[test]
fn an_exception_names_the_hook_to_the_user_and_the_line_to_the_admin() {
    let cluster = with_rule("def look():\n    return {}['secret']\nlook()");
    let refusal = cluster.sh("qsub -- /bin/true");
    refusal.refused("rule");
    grapnel_tests::wait_until("the traceback", || cluster.server_log().contains("return {}['secret']"));
    assert!(cluster.server_log().contains("line 8: KeyError: 'secret'"), "{}", cluster.server_log());

    cluster.qmgr("set hook rule on_error=accept");
    let story = cluster.run(&["grapnel", "explain", &cluster.qsub("-h -- /bin/true")]).ok();
    assert!(story.contains("line 8: KeyError") && story.contains("in look"), "{story}");
}

#[test]
fn python_2_is_refused_by_name_and_line() {
    let cluster = with_rule("");
    let old = [
        "print 'x'",
        "try: pass\nexcept IOError, error: pass",
        "mode = 0755",
        "raise IOError, 'x'",
        "a = 1 <> 2",
        "a = 10L",
        "a = `1`",
        "a = ur'x'",
        "if 1:\n        a = 1\n\ta = 2",
    ];
    for source in old {
        let line = format!("line {}", 1 + source.lines().count());
        cluster.import("rule", Language::Python, format!("import pbs\n{source}\n")).refused("Python 2").refused(&line);
    }
    let typo = cluster.import("rule", Language::Python, "import pbs\nif print('0755 <>') pass\n");
    assert!(!typo.refused("line 2").stderr.contains("Python 2"));
}

#[test]
fn a_hook_saved_on_windows_or_in_a_declared_encoding_runs() {
    let cluster = with_rule("");
    let windows = "\u{feff}import pbs\r\npbs.event().reject('café')\r\n".as_bytes();
    for source in [windows, b"# coding: latin-1\nimport pbs\npbs.event().reject('caf\xe9')"] {
        cluster.import("rule", Language::Python, source).ok();
        cluster.sh("qsub -- /bin/true").refused("qsub: café");
    }
}

#[test]
fn the_module_has_pbss_inner_names() {
    evaluates(
        "",
        "",
        "__name__ -> builtins
        __import__('pbs.v1._exc_types').v1._exc_types.BadAttributeValueError is pbs.BadAttributeValueError -> True
        isinstance(j, pbs.v1._svr_types._job) and isinstance(s.vnode('n1'), pbs.vnode) -> True
        all(hasattr(j, name) for name in j.attributes) and 'Job_Name' in j.attributes -> True
        pbs.reboot() -> NotImplementedError",
    );
}

#[test]
fn the_stub_has_exactly_the_names_of_the_module() {
    let stub = fs::read_to_string(repository().join("runtime/python/pbs.pyi")).unwrap();
    let cluster = with_rule(
        "import ast\nbody = ast.parse(open(pbs.hook_config_filename).read()).body\n\
         named = [getattr(node, 'target', None) or getattr(node, 'targets', [node])[0] for node in body]\n\
         declared = {getattr(node, 'id', None) or getattr(node, 'name', '_') for node in named}\n\
         e.reject(sorted(name for name in declared ^ set(dir(pbs)) if name[0] != '_'))",
    );
    cluster.qmgr(&format!("import hook rule application/x-config default {}", cluster.write("stub", stub).display()));
    cluster.sh("qsub -- /bin/true").refused("qsub: ['v1']");
}
