//! Trouble with the home or its disk gives a clear error, and costs nothing that was stored.

use std::fs;

use grapnel_tests::{Cluster, Output, Terminal, is_root, wait_for, wait_until};

const DATABASE: &str = "server_priv/grapnel.db";

fn another_server(cluster: &Cluster, options: &str) -> Output {
    cluster.sh(&format!("timeout 60 grapnel server --home ../home {options}"))
}

/// A stopped server with one held job, and that job's id.
fn stopped() -> (Cluster, String) {
    let mut cluster = Cluster::simulated();
    let id = cluster.qsub("-h -N a-name-to-look-for -- /bin/true");
    cluster.stop();
    (cluster, id)
}

/// Changes the database, expects a refusal that leaves the file alone, and then starts from a backup.
fn refuses_after(change: impl Fn(&mut Vec<u8>), words: &str) {
    let (mut cluster, id) = stopped();
    let path = cluster.home().join(DATABASE);
    let backup = fs::read(&path).unwrap();
    let mut changed = backup.clone();
    change(&mut changed);
    fs::write(&path, &changed).unwrap();
    another_server(&cluster, "").refused(words).refused("grapnel.db");
    assert!(fs::read(&path).unwrap() == changed, "the file was written to");
    fs::write(&path, backup).unwrap();
    cluster.start();
    assert_eq!(&cluster.job(&id)["job_state"], "H");
}

#[test]
fn a_database_with_a_wrecked_header_or_pages_is_refused() {
    refuses_after(|file| file[..100].fill(b'x'), "is damaged");
    refuses_after(|file| file[4096..].fill(0xff), "is damaged");
}

#[test]
fn a_database_that_was_cut_or_emptied_is_refused() {
    refuses_after(|file| file.truncate(8192), "is damaged");
    refuses_after(Vec::clear, "is damaged");
}

#[test]
fn one_changed_byte_in_a_job_is_noticed() {
    let flip = |file: &mut Vec<u8>| {
        let places: Vec<_> = (0..file.len()).filter(|at| file[*at..].starts_with(b"a-name-to-look-for")).collect();
        places.into_iter().for_each(|at| file[at] = b'b');
    };
    refuses_after(flip, "does not match its checksum");
}

#[test]
fn a_home_of_a_newer_format_is_refused() {
    // SQLite keeps user_version in bytes 60 to 63.
    refuses_after(|file| file[63] = 2, "run a newer Grapnel");
}

#[test]
fn a_second_server_on_the_same_home_is_refused_and_the_first_goes_on() {
    let cluster = Cluster::simulated();
    another_server(&cluster, "").refused(&format!("another server (process {})", cluster.server_pid()));
    cluster.qsub("-- /bin/true");
}

#[test]
fn a_home_keeps_its_name() {
    let (cluster, _) = stopped();
    another_server(&cluster, "--name other").refused("is named head");
}

/// Submits until the disk is full, makes room, and checks that exactly the acknowledged jobs are there.
fn fill(cluster: &Cluster, make_room: impl FnOnce()) -> Vec<String> {
    let running = cluster.submit("", "until [ -e $PBS_O_WORKDIR/go ]; do sleep 0.05; done; exit 7");
    cluster.running(&running);
    cluster.write("big.sh", format!("#{}\n", "x".repeat(100_000)));
    let mut stored = vec![running.clone()];
    let refusal = loop {
        let output = cluster.run(&["qsub", "-h", "big.sh"]);
        if output.status != 0 {
            break output;
        }
        stored.push(output.ok());
        assert!(stored.len() < 500, "the disk does not fill");
    };
    refusal.refused("System error").refused("nothing was changed").refused("grapnel.db");
    assert!(stored.len() > 2 && cluster.server_output().contains("grapnel.db"));
    assert_eq!(cluster.run(&["qselect"]).ok(), stored.join("\n"), "queries are answered while the disk is full");

    cluster.write("go", "");
    make_room();
    stored.push(wait_for("room", || Some(cluster.run(&["qsub", "-h", "big.sh"])).filter(|it| it.status == 0)).ok());
    assert_eq!(&cluster.finished(&running)["Exit_status"], "7");
    assert_eq!(cluster.run(&["qselect", "-x"]).ok(), stored.join("\n"));
    stored
}

#[test]
fn a_full_disk_refuses_changes_until_there_is_room() {
    let terminal = Terminal::new();
    let unshare = if is_root() { "-m" } else { "-rm" };
    if terminal.sh(&format!("unshare {unshare} mount -t tmpfs tmpfs .")).status != 0 {
        return eprintln!("skipped: a small file system needs a mount namespace");
    }
    let mount = "d=../home/server_priv; mkdir -p -m 755 ../home $d && mount -t tmpfs -o size=4m tmpfs $d &&
        head -c 2000000 /dev/zero > $d/filler && exec \"$@\"";
    let wrapper = ["unshare", unshare, "sh", "-c", mount, "sh"];
    let cluster = Cluster::builder().terminal(terminal).wrapped_in(&wrapper).start();
    let inside = format!("/proc/{}/root{}/server_priv", cluster.server_pid(), cluster.home().display());
    let stored = fill(&cluster, || fs::remove_file(format!("{inside}/filler")).unwrap());
    assert!(cluster.server_output().contains("disk is full"), "{}", cluster.server_output());
    let queued = || cluster.sh(&format!("cat {inside}/accounting/* | grep ';Q;' | cut -d';' -f3")).ok();
    assert_eq!(queued(), stored.join("\n"));
}

#[test]
fn a_limit_on_file_size_is_survived_like_a_full_disk() {
    let mut cluster = Cluster::builder().wrapped_in(&["prlimit", "--fsize=1000000:"]).start();
    let lift = format!("prlimit --pid {} --fsize=unlimited:", cluster.server_pid());
    let stored = fill(&cluster, || _ = cluster.sh(&lift).ok());
    cluster.restart();
    assert_eq!(cluster.run(&["qselect", "-x"]).ok(), stored.join("\n"));
}

#[test]
fn a_record_made_with_no_descriptor_to_spare_overwrites_no_other() {
    let cluster = Cluster::simulated();
    let pid = cluster.server_pid();
    let allow = |files: u32| cluster.sh(&format!("prlimit --pid {pid} --nofile={files}:")).ok();
    let first = cluster.qsub("-h -- /bin/true");
    let lowest_free = (0..).find(|number| fs::read_link(format!("/proc/{pid}/fd/{number}")).is_err()).unwrap();
    // The connection takes the last one.
    allow(lowest_free + 1);
    let second = cluster.qsub("-h -- /bin/true");
    allow(1000);
    let ids = [first, second, cluster.qsub("-h -- /bin/true")];
    assert_eq!(cluster.all_records().into_iter().map(|record| record.id).collect::<Vec<_>>(), ids);
}

#[test]
fn records_that_their_file_could_not_take_arrive_once_even_across_a_crash() {
    let mut cluster = Cluster::simulated();
    let folder = cluster.home().join("server_priv/accounting");
    fs::remove_dir(&folder).unwrap();
    let ids = [(); 3].map(|()| cluster.qsub("-h -- /bin/true"));
    cluster.kill();
    fs::create_dir(&folder).unwrap();
    // As if the server had died in the middle of the first line.
    let today = cluster.sh("ls ../home/server_logs | tail -n 1").ok();
    fs::write(folder.join(today), "01/").unwrap();
    cluster.start();
    cluster.restart();
    assert_eq!(cluster.all_records().into_iter().map(|record| record.id).collect::<Vec<_>>(), ids);
}

#[test]
fn the_store_shrinks_when_finished_jobs_are_purged() {
    let cluster = Cluster::simulated();
    let size =
        || cluster.sh(&format!("cat ../home/{DATABASE} ../home/{DATABASE}-wal | wc -c")).ok().parse::<u64>().unwrap();
    cluster
        .sh("for n in $(seq 200); do { echo \"#$n\"; seq -f '#%g' 8000; } | qsub -h || exit; done | xargs qdel")
        .ok();
    assert!(size() > 5_000_000, "{}", size());
    cluster.qmgr("set server job_history_duration=1");
    wait_until("the purge", || cluster.run(&["qselect", "-x"]).ok().is_empty());
    wait_until("the file to shrink", || size() < 600_000);
}
