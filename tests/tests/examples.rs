//! The example policies pass their own tests, and the tour runs.

use std::fs;

use grapnel_tests::{Terminal, repository};

#[test]
fn every_example_passes_its_tests() {
    let terminal = Terminal::new();
    let folders = fs::read_dir(repository().join("examples-hooks")).unwrap().map(|entry| entry.unwrap().path());
    let sites: Vec<_> = folders.filter(|folder| folder.join("site.qmgr").exists()).collect();
    assert!(sites.len() >= 13, "{sites:?}");
    for site in sites {
        terminal.run(&["grapnel", "hook", "test", site.to_str().unwrap()]).ok();
    }
}

#[test]
fn the_tour_translates_pins_runs_and_rejects_for_any_user_and_leaves_no_file() {
    let terminal = Terminal::new().with_env("EXAMPLES", repository().join("examples-hooks"));
    // A copy, since the checkout may be out of an ordinary user's reach.
    terminal.sh(r#"cp -r "$EXAMPLES"/{tour,translate-nodes,pin-system,walltime-cap} . && mkdir -m 1777 tmp"#).ok();
    terminal.sh("chmod -R a+rX .").ok();
    let files = terminal.sh("find . | sort").ok();

    for user in [Some(terminal.with_env("USER", terminal.user())), terminal.as_user("nobody")].into_iter().flatten() {
        let tour = user.with_env("TMPDIR", terminal.path("tmp")).sh("grapnel try tour -- tour/run 2>&1").ok();
        for expected in [
            "2:ncpus=4:mpiprocs=4:system=birch",
            "was lowered to the limit of 48:00:00",
            "ran 8 ranks on b1 b2",
            "1:ncpus=8:mpiprocs=8:Qlist=big:system=alder",
            "ran 8 ranks on a2",
            "qsub: queue alder runs on alder, not on birch",
        ] {
            assert!(tour.contains(expected), "no {expected:?} in:\n{tour}");
        }
        assert_eq!(terminal.sh("find . | sort").ok(), files);
    }
}
