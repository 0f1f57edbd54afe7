//! `-l` as people wrote it in their scripts. In the data, each request is followed by what it must give.

use crate::idle;

const HOSTS: &str = "node8,node08,node10,node11,node27,nic66,nic67,n005,n006,n016,node-b";
const PROPERTIES: &str = "a30,avx,highmem,compute,new,xe,gpu,mpi,enc8";

#[test]
fn every_old_request_is_translated_or_refused_with_its_cause() {
    let cluster = idle();
    cluster.qmgr(&format!(
        "create node {HOSTS}\ncreate resource {PROPERTIES} type=boolean,flag=h\ncreate resource ngpus type=long,flag=nh"
    ));
    let lines = Vec::from_iter(include_str!("../../data/legacy-directives.txt").lines());
    assert_eq!(lines.len(), 2 * 89);
    for pair in lines.chunks(2) {
        let (request, expected) = (pair[0], pair[1].trim());
        let submitted = cluster.feed(&["qsub"], format!("#!/bin/sh\n#PBS -l {request}\ntrue\n"));
        if let Some(cause) = expected.strip_prefix("refused: ") {
            submitted.refused(cause).refused("\ngrapnel: ");
            continue;
        }
        let job = cluster.job(&submitted.ok());
        for (resource, value) in expected.split(' ').filter_map(|word| word.split_once('=')) {
            assert_eq!(&job[&format!("Resource_List.{resource}")], value, "{request}");
        }
    }
}

#[test]
fn a_bare_name_switches_a_sites_boolean_on() {
    let cluster = idle();
    cluster.qmgr("create resource wd type=boolean\ncreate resource storage type=string");
    let job = cluster.job(&cluster.submit("", "#PBS -l wd\n#PBS -l storage=gdata/aa1+gdata/bb2\n"));
    assert_eq!((&job["Resource_List.wd"], &job["Resource_List.storage"]), ("True", "gdata/aa1+gdata/bb2"));
}

#[test]
fn only_a_manager_may_name_a_partition() {
    let cluster = idle();
    let Some(user) = cluster.as_user("daemon") else { return };
    user.feed(&["qsub"], "#PBS -l partition=vjet\n").refused("partition").refused("\ngrapnel: ");
}
