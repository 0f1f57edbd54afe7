//! The PBS commands against a real server.

mod better;
mod every_command;
mod legacy;
mod pbsnodes;
mod qmgr;
mod qstat;
mod qsub;
mod reservations;

use grapnel_tests::Cluster;

/// A server that starts no job.
fn idle() -> Cluster {
    let cluster = Cluster::simulated();
    cluster.qmgr("set server scheduling=false");
    cluster
}

fn json(text: &str) -> serde_json::Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text}"))
}
