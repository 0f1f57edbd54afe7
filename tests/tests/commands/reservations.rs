//! How the reservation commands read times and tell a decision.

use crate::{idle, json};

#[test]
fn a_denial_is_told_even_when_pbss_line_does_not_tell_it() {
    let cluster = crate::Cluster::simulated();
    let denied = cluster.sh("pbs_rsub -R 206003011000 -D 60 -l select=6:ncpus=8");
    assert!(
        denied.ok().ends_with(".head UNCONFIRMED") && denied.stderr.contains(" was denied\ngrapnel: "),
        "{denied:?}"
    );

    let id = cluster.sh("pbs_rsub -R 206003011000 -D 60 -l select=5:ncpus=8 | cut -d' ' -f1").ok();
    cluster.sh("pbs_rsub -R 206003011100 -D 60").ok();
    let denied = cluster.run(&["pbs_ralter", "-D", "2:00:00", &id]);
    assert_eq!(denied.ok(), format!("pbs_ralter: {id} ALTER REQUESTED"));
    assert!(denied.stderr.starts_with("grapnel: the change was denied"), "{denied:?}");
}

#[test]
fn a_short_end_is_on_the_day_of_the_start_and_json_gives_seconds() {
    let cluster = crate::Cluster::simulated();
    let id = cluster.with_env("TZ", "UTC").sh("pbs_rsub -R 206003011000 -E 1130 | cut -d' ' -f1").ok();
    for arguments in ["-F json", "-Fjson", &format!("-F json {id}")] {
        let resv = &json(&cluster.sh(&format!("pbs_rstat {arguments}")).ok())["Reservations"][&id];
        assert_eq!((&resv["reserve_start"], &resv["reserve_duration"]), (&2_845_360_800_i64.into(), &5400.into()));
    }
    assert_eq!(cluster.sh("pbs_rstat -F").ok(), cluster.sh("pbs_rstat -f").ok());
}

#[test]
fn the_thirtieth_of_february_is_refused() {
    assert_eq!(idle().sh("pbs_rsub -R 206002301000 -D 60").refused("pbs_rsub: illegal -R time value").status, 2);
}
