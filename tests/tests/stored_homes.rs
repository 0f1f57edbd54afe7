//! A home of each format version opens whole. The files in `data/homes` are never rewritten.
//!
//! After raising the format, `cargo build` and, as root, `cargo test --workspace --test stored_homes -- --ignored`.

use std::fs;
use std::path::PathBuf;

use grapnel_tests::{Cluster, Language, Terminal, repository};

const DATABASE: &str = "server_priv/grapnel.db";

/// All that a home holds, but for what goes on changing.
const LISTING: &str = "{
    qmgr -c 'print server; print sched; print node @default; print hook; print pbshook'
    qstat -xtfw; pbs_rstat -f; grapnel explain 1
} | grep -vE 'resources_used|eligible_time'";

fn homes() -> PathBuf {
    repository().join("tests/data/homes")
}

#[test]
fn every_stored_home_opens_whole() {
    let files = fs::read_dir(homes()).unwrap().map(|entry| entry.unwrap().path());
    let databases: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == "db")).collect();
    assert!(!databases.is_empty());
    for database in databases {
        let terminal = Terminal::new();
        terminal.write(format!("../home/{DATABASE}"), fs::read(&database).unwrap());
        let cluster = Cluster::builder().terminal(terminal).simulate().bare().start();

        // A later release may show more, but nothing less.
        let listing = cluster.sh(LISTING).ok();
        let mut shown = listing.lines();
        for line in fs::read_to_string(database.with_extension("txt")).unwrap().lines() {
            assert!(shown.any(|it| it == line), "{} has lost {line:?}:\n{listing}", database.display());
        }

        let job = cluster.job(&cluster.qsub("-h -- /bin/true"));
        assert_eq!([&job["project"], &job["Account_Name"]], ["stored", "from-python"]);
        cluster.run(&["qdel", "1"]).ok();
        cluster.record("1.head", 'e');
    }
}

#[test]
#[ignore = "adds a file to the tests' data"]
fn store_a_home_of_this_format() {
    let mut cluster = Cluster::simulated();
    cluster.qmgr(
        "create resource system type=string,flag=h
        create resource Qlist type=string_array,flag=h
        set node n1,n2,n3,n4 resources_available.system=alder,resources_available.Qlist='big,fast'
        set node n5 state=offline,comment=repair
        set server job_history_duration=500000:00:00,max_run='[u:PBS_GENERIC=9]',backfill_depth=0
        set sched do_not_span_psets=true
        set queue workq default_chunk.system=alder,resources_default.walltime=500000:00:00
        create queue router queue_type=route,route_destinations=workq,enabled=true,started=true
        set pbshook pbs_job_no_growth enabled=false",
    );
    cluster.hook("tag", "queuejob", Language::Lua, r#"pbs.event().job.project = "stored""#);
    let source = "import pbs\npbs.event().job.Account_Name = 'from-python'";
    cluster.hook_with("account", "queuejob", &["order=2", "allow_read=/etc"], Language::Python, source);

    // Nothing of this machine goes into the jobs.
    let bare = |command: &str| {
        let (name, arguments) = command.split_once(' ').unwrap();
        cluster.sh(&format!("cd /; env -i PBS_TZID=Europe/Paris TZ=UTC PBS_CONF_FILE=$PBS_CONF_FILE $(command -v {name}) {arguments}")).ok()
    };
    let ended = bare("qsub -q router -l nodes=1:ppn=2,walltime=1 -- /bin/true");
    cluster.finished(&ended);
    let shrunk = bare("qsub -l select=3:ncpus=2,place=scatter -v COLOUR=blue <<END\necho stored\nEND");
    cluster.running(&shrunk);
    bare(&format!("pbs_release_nodes -j {shrunk} n3"));
    bare(&format!("qsub -W depend=afterok:{shrunk} -- /bin/true"));
    bare("qsub -J 1-3 -l select=ncpus=8:host=n3 -- /bin/true");
    bare("qsub -h -N held -- /bin/true");
    bare("qsub -a 206801010000 -- /bin/true");
    let advance = bare("pbs_rsub -R 206801010000 -D 3600 -l select=2:ncpus=1:host=n4 -I 9");
    let advance = advance.split(['.', ' ']).next().unwrap();
    bare(&format!("pbs_ralter -l select=1:ncpus=1:host=n4 -I 9 {advance}"));
    bare(&format!("qsub -q {advance} -l walltime=60 -- /bin/true"));
    bare("pbs_rsub -R 206802010000 -D 3600 -r 'FREQ=WEEKLY;COUNT=3' -l select=ncpus=1:host=n4 -I 9");
    let listing = cluster.sh(LISTING).ok();
    cluster.stop();

    // SQLite keeps `user_version` at this place in its header.
    let bytes = fs::read(cluster.home().join(DATABASE)).unwrap();
    let stored = homes().join(u32::from_be_bytes(bytes[60..64].try_into().unwrap()).to_string());
    assert!(!stored.with_extension("db").exists(), "this format has its home");
    fs::create_dir_all(homes()).unwrap();
    fs::write(stored.with_extension("db"), bytes).unwrap();
    fs::write(stored.with_extension("txt"), listing + "\n").unwrap();
}
