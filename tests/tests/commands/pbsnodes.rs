//! `pbsnodes`.

use grapnel_tests::{Attributes, Cluster};

use crate::{idle, json};

#[test]
fn the_summaries_have_pbss_columns_and_keys() {
    let cluster = Cluster::simulated();
    let id = cluster.qsub("-l select=1:ncpus=2:mem=4gb -- /bin/true");
    cluster.running(&id);
    let number = id.trim_end_matches(".head");
    let row = |command: &str| cluster.sh(command).ok().lines().last().unwrap().to_owned();
    assert_eq!(
        row("pbsnodes -Sj n1"),
        format!("n1              free                 1     1      0    12gb/16gb     6/8     0/0     0/0 {number}")
    );
    assert_eq!(
        row("pbsnodes -S n1"),
        "n1              free            --       --       n1              --             16gb       8       0       0 --"
    );
    let nodes = &json(&cluster.sh("pbsnodes -aSj -F json").ok())["nodes"];
    assert_eq!((&nodes["n1"]["ncpus f/t"], &nodes["n1"]["jobs"][0]), (&"6/8".into(), &id.into()));
    assert_eq!(nodes["n2"]["Total Jobs"], 0);
}

#[test]
fn a_host_is_taken_offline_with_a_comment_and_put_back() {
    let cluster = idle();
    cluster.sh("pbsnodes -o -C 'bad DIMM' n2 n9").refused("Error marking node n9 - Unknown node");
    assert_eq!(cluster.sh("pbsnodes -l").ok(), "n2                   offline bad DIMM");
    cluster.sh("pbsnodes -r -C '' n2").ok();
    assert_eq!((cluster.sh("pbsnodes -l").ok().as_str(), cluster.node("n2").get("comment")), ("", None));
}

#[test]
fn a_host_stands_for_all_its_vnodes() {
    let cluster = idle();
    cluster.qmgr("create node big[0],big[1] Mom=big,resources_available.host=big,resources_available.ncpus=4");
    let host = Attributes::parse(&cluster.sh("pbsnodes big").ok());
    assert_eq!((&host["resources_available.ncpus"], &host["resources_available.vnode"]), ("8", "<various>"));
    cluster.sh("pbsnodes -o big").ok();
    assert_eq!(cluster.sh("pbsnodes -l | cut -d' ' -f1").ok(), "big[0]\nbig[1]");
    assert_eq!(cluster.sh("pbsnodes -a | grep -c '^[bn]'; pbsnodes -av | grep -c '^[bn]'").ok(), "6\n7");
}
