//! `grapnel usage` on OpenPBS's logs, on made-up ones and on a live server's.

use grapnel_tests::{Cluster, Terminal};
use serde_json::Value;

/// Written by a real OpenPBS: releases, a rerun, an array, an altered reservation with a job, and a standing one.
const OPENPBS: &str = include_str!("../data/openpbs-accounting.log");
/// 2030-01-01 00:00 UTC.
const ZERO: i64 = 1_893_456_000;

struct Report(Value);

impl Report {
    fn of(terminal: &Terminal, files: &str) -> Self {
        Self(serde_json::from_str(&terminal.sh(&format!("grapnel usage --json {files}")).ok()).unwrap())
    }

    fn of_log(log: impl AsRef<[u8]>) -> Self {
        let terminal = Terminal::new().with_env("TZ", "UTC");
        terminal.write("log", log);
        Self::of(&terminal, "log")
    }

    fn entry(&self, id: &str) -> &Value {
        let mut entries = ["jobs", "reservations"].into_iter().flat_map(|list| self.0[list].as_array().unwrap());
        entries.find(|entry| entry["id"] == id).unwrap_or_else(|| panic!("no {id} in {:#}", self.0))
    }

    /// Seconds, nodes and CPUs.
    fn phases(&self, id: &str) -> Vec<[i64; 3]> {
        let read = |phase: &Value| ["seconds", "nodes", "cpus"].map(|key| phase[key].as_i64().unwrap());
        self.entry(id)["phases"].as_array().unwrap().iter().map(read).collect()
    }
}

fn seconds(hours: &Value) -> i64 {
    (hours.as_f64().unwrap() * 3600.0).round() as i64
}

fn line(hour: i64, kind: char, id: &str, text: &str) -> String {
    format!("01/{:02}/2030 {:02}:00:00;{kind};{id};{text}\n", hour / 24 + 1, hour % 24)
}

/// A record of job 1, whose run began at `start`, with four CPUs on each of so many hosts.
fn job(hour: i64, kind: char, start: i64, hosts: u32, more: &str) -> String {
    let each = |show: fn(u32) -> String| (1..=hosts).map(show).collect::<Vec<_>>().join("+");
    let (exec_host, exec_vnode) = (each(|n| format!("n{n}/0*4")), each(|n| format!("(n{n}:ncpus=4)")));
    let end = if "RE".contains(kind) { format!("end={}", ZERO + hour * 3600) } else { String::new() };
    let start = ZERO + start * 3600;
    let text = format!("user=alice project=p start={start} exec_host={exec_host} exec_vnode={exec_vnode} {end} {more}");
    line(hour, kind, "1.head", &text)
}

fn booking(hour: i64, kind: char, start: i64, end: i64, nodes: &str) -> String {
    let (start, end) = (ZERO + start * 3600, ZERO + end * 3600);
    line(hour, kind, "R2.head", &format!("owner=bob@head start={start} end={end} nodes={nodes}"))
}

/// Four hosts from hour 20, two from hour 22, one from hour 26 until hour 30.
fn two_days() -> [String; 2] {
    let walltime = |hours| format!("resources_used.walltime={hours}:00:00");
    [
        [job(20, 'S', 20, 4, ""), job(22, 'u', 20, 4, &walltime(2)), job(22, 'c', 20, 2, "")].concat(),
        [
            job(26, 'u', 20, 2, &walltime(4)),
            job(26, 'c', 20, 1, ""),
            job(30, 'e', 20, 1, &walltime(4)),
            job(30, 'E', 20, 4, &walltime(10)),
        ]
        .concat(),
    ]
}

#[test]
fn a_job_of_openpbs_is_charged_phase_by_phase_through_a_release_and_a_rerun() {
    let report = Report::of_log(OPENPBS);
    assert_eq!(report.phases("52.head"), [[6, 3, 3], [35, 2, 2]]);
    assert_eq!(report.phases("57.head"), [[8, 2, 2], [15, 1, 1], [26, 2, 2]]);
    assert_eq!(seconds(&report.entry("57.head")["saved_node_hours"]), 15);
    assert_eq!(seconds(&report.0["projects"]["climate"]["cpu_hours"]), 88);
    assert_eq!(report.0["jobs"].as_array().unwrap().len(), 5, "the subjobs count, and their array does not");
    assert_eq!((&report.0["skipped"]["count"], &report.0["notes"]), (&0.into(), &serde_json::json!([])));
}

#[test]
fn a_reservation_of_openpbs_pays_for_what_it_held_and_its_job_pays_nothing() {
    let report = Report::of_log(OPENPBS);
    assert_eq!(report.phases("R60.head"), [[13, 3, 3], [8, 2, 2], [8, 2, 2]]);
    assert_eq!(report.phases("S63.head"), [[15, 1, 1], [15, 1, 1]]);
    assert_eq!((report.phases("61.head"), seconds(&report.entry("61.head")["node_hours"])), (vec![[6, 1, 1]], 0));
    assert_eq!(seconds(&report.0["users"]["alice"]["node_hours"]), 88 + 83 + 8 + 71 + 30);
}

#[test]
fn the_order_repetition_and_packing_of_files_change_nothing() {
    let terminal = Terminal::new();
    let [first, second] = two_days();
    terminal.write("first", first);
    terminal.write("second", second);
    terminal.write("openpbs", OPENPBS);
    terminal.sh("gzip -k first second && cat second.gz first.gz >both").ok();
    let report = Report::of(&terminal, "first second openpbs");
    assert_eq!(report.phases("1.head"), [[7200, 4, 16], [14_400, 2, 8], [14_400, 1, 4]]);
    assert_eq!(report.entry("1.head")["saved_node_hours"], 20.0);
    for files in ["openpbs second first", "second first.gz openpbs first second openpbs", "both openpbs"] {
        assert_eq!(Report::of(&terminal, files).0, report.0, "{files}");
    }
}

#[test]
fn daily_files_read_one_by_one_add_up_and_say_what_they_lack() {
    let [first, second] = two_days().map(Report::of_log);
    assert_eq!((&first.0["total"]["node_hours"], &second.0["total"]["node_hours"]), (&8.0.into(), &12.0.into()));
    assert_eq!(second.0["total"]["saved_node_hours"], 20.0);
    assert_eq!(
        (&first.entry("1.head")["unfinished"], &second.entry("1.head")["estimated"]),
        (&true.into(), &true.into())
    );
}

#[test]
fn an_end_record_alone_charges_the_whole_run() {
    assert_eq!(Report::of_log(job(5, 'E', 2, 3, "")).phases("1.head"), [[10_800, 3, 12]]);
}

#[test]
fn spare_hosts_are_charged_until_the_prune_and_save_nothing() {
    let report = Report::of_log([job(0, 'S', 0, 3, ""), job(1, 's', 0, 2, ""), job(3, 'E', 0, 3, "")].concat());
    assert_eq!(report.phases("1.head"), [[3600, 3, 12], [7200, 2, 8]]);
    assert_eq!(report.0["total"]["saved_node_hours"], 0.0);
}

#[test]
fn a_job_that_grows_pays_more_from_then_on() {
    let log = [(0, 'S', 1), (1, 'u', 1), (1, 'c', 3), (2, 'e', 3), (2, 'E', 1)];
    let report = Report::of_log(log.map(|(hour, kind, hosts)| job(hour, kind, 0, hosts, "")).concat());
    assert_eq!((&report.0["total"]["node_hours"], &report.0["total"]["saved_node_hours"]), (&4.0.into(), &0.0.into()));
}

#[test]
fn a_rerun_within_the_second_of_the_start_is_still_charged() {
    let log = [job(0, 'S', 0, 1, ""), job(0, 'R', 0, 1, ""), job(0, 'S', 0, 2, ""), job(1, 'E', 0, 2, "")].concat();
    assert_eq!(Report::of_log(log.repeat(2)).phases("1.head"), [[3600, 2, 8]]);
}

#[test]
fn two_jobs_that_had_the_same_number_are_charged_to_their_own_users() {
    let later = job(9, 'E', 7, 1, &format!("ctime={}", ZERO + 1)).replace("alice", "bob");
    let users = &Report::of_log(job(1, 'E', 0, 1, &format!("ctime={ZERO}")) + &later).0["users"];
    assert_eq!((&users["alice"]["node_hours"], &users["bob"]["node_hours"]), (&1.0.into(), &2.0.into()));
}

#[test]
fn a_job_that_ended_while_the_server_was_down_is_charged_until_its_end() {
    let last = job(3, 'e', 0, 1, &format!("end={}", ZERO + 3 * 3600)) + &job(3, 'E', 0, 2, "");
    let log =
        [job(0, 'S', 0, 2, ""), job(1, 'u', 0, 2, ""), job(1, 'c', 0, 1, ""), last.replace(" 03:00:00;", " 08:07:00;")];
    assert_eq!(Report::of_log(log.concat()).phases("1.head"), [[3600, 2, 8], [7200, 1, 4]]);
}

#[test]
fn a_suspended_job_is_not_charged() {
    let log = [job(0, 'S', 0, 1, ""), line(1, 'z', "1.head", ""), line(4, 'r', "1.head", ""), job(6, 'E', 0, 1, "")];
    assert_eq!(Report::of_log(log.concat()).phases("1.head"), [[3600, 1, 4], [7200, 1, 4]]);
}

#[test]
fn a_job_pays_until_its_reservation_begins_and_a_lost_host_is_not_charged() {
    let (both, one) = ("(n1[0]:ncpus=2+n1[1]:ncpus=2)+(n2:ncpus=4)", "(n2:ncpus=4)");
    let log = [
        job(0, 'S', 0, 2, ""),
        booking(1, 'Y', 1, 5, both),
        booking(1, 'B', 1, 5, both),
        job(2, 'E', 0, 2, "resvID=R2.head"),
        booking(3, 'Y', 1, 5, one),
        line(6, 'K', "R2.head", "requestor=root@head"),
    ];
    let report = Report::of_log(log.concat());
    assert_eq!(report.phases("R2.head"), [[7200, 2, 8], [7200, 1, 4]]);
    assert_eq!(
        (&report.0["users"]["alice"]["node_hours"], &report.0["users"]["bob"]["node_hours"]),
        (&2.0.into(), &6.0.into())
    );
}

#[test]
fn a_reservation_that_is_deleted_before_its_start_costs_nothing() {
    let log = [booking(0, 'Y', 5, 6, "(n1:ncpus=4)"), line(1, 'k', "R2.head", ""), line(9, 'Q', "3.head", "")];
    assert_eq!(Report::of_log(log.concat()).0["reservations"], serde_json::json!([]));
}

#[test]
fn a_release_is_placed_by_the_servers_clock_wherever_the_log_is_read() {
    let start = 1_901_120_400; // 2030-03-30 18:00 in Berlin, whose clocks go forward in the night
    let two = format!("start={start} exec_host=n1/0+n2/0 exec_vnode=(n1:ncpus=1)+(n2:ncpus=1)");
    let one = format!("start={start} exec_host=n1/0 exec_vnode=(n1:ncpus=1)");
    let end = start + 47 * 3600;
    let log = |release: &str| {
        format!(
            "03/30/2030 18:00:00;S;1.head;{two}\n{release};u;1.head;{two}\n{release};c;1.head;{one}\n\
             04/01/2030 18:00:00;e;1.head;{one}\n04/01/2030 18:00:00;E;1.head;{two} end={end}\n"
        )
    };
    for (zone, release, hours, notes) in
        [("Europe/Berlin", "03/31/2030 04:00:00", 9, 0), ("UTC", "03/30/2030 20:00:00", 2, 1)]
    {
        let terminal = Terminal::new().with_env("TZ", zone);
        terminal.write("log", log(release));
        let report = Report::of(&terminal, "log");
        assert_eq!(report.phases("1.head"), [[hours * 3600, 2, 2], [(47 - hours) * 3600, 1, 1]]);
        assert_eq!(report.0["notes"].as_array().unwrap().len(), notes);
    }
}

#[test]
fn a_log_as_an_editor_saves_it_gives_the_same_charges() {
    let saved = [b"\xef\xbb\xbf", OPENPBS.replace('\n', " \r\n\r\n").trim_end().as_bytes(), b" note=caf\xe9"].concat();
    assert_eq!(Report::of_log(saved).0, Report::of_log(OPENPBS).0);
}

#[test]
fn lines_that_cannot_be_used_are_counted_and_named() {
    let terminal = Terminal::new();
    let long = format!("{}\n", "x".repeat(33 << 20));
    terminal
        .write("log", ["rubbish\n", &long, &line(0, 'S', "9.head", "user=x"), &job(1, 'E', 0, 1, ""), "more"].concat());
    let output = terminal.sh("grapnel usage log");
    assert!(
        output.ok().lines().last().unwrap().split_whitespace().eq(["Total", "1.0000", "4.0000", "0.0000", "0.0000"])
    );
    for words in
        ["2 lines: not of the form DATE;TYPE;ID;TEXT (log:1, log:5)", "32 MiB (log:2)", "no valid start (log:3)"]
    {
        assert!(output.stderr.contains(words), "{output:#?}");
    }
}

#[test]
fn a_file_that_is_missing_cut_off_or_no_log_is_refused() {
    let terminal = Terminal::new();
    terminal.write("log", OPENPBS);
    terminal.sh("grapnel usage log absent").refused("cannot read absent");
    terminal.sh("grapnel usage .").refused("is a folder");
    terminal.sh("gzip <log | head -c 300 >cut && grapnel usage cut").refused("cannot read cut");
    terminal.sh(r"tr '\n' '\r' <log >mac && grapnel usage mac").refused("carriage return");
    terminal.sh("echo hello >text && grapnel usage text").refused("no line is an accounting record");
}

#[test]
fn the_log_of_a_live_server_gives_its_jobs_phases() {
    let cluster = Cluster::new();
    let id = cluster.submit("-P climate -l select=3:ncpus=2,place=scatter", "sleep 2; pbs_release_nodes -a; sleep 2");
    cluster.finished(&id);
    let end = cluster.record(&id, 'E');
    let report = Report::of(&cluster, &format!("{}/server_priv/accounting/*", cluster.home().display()));
    let [[first, 3, 6], [second, 1, 2]] = report.phases(&id)[..] else { panic!("{:#}", report.0) };
    assert_eq!(first + second, end["end"].parse::<i64>().unwrap() - end["start"].parse::<i64>().unwrap());
    assert_eq!(seconds(&report.0["projects"]["climate"]["saved_cpu_hours"]), 4 * second);
}
