//! What is particular to WASM hooks. `engines.rs` has what the three languages share.

use std::fs;

use grapnel_tests::{Cluster, Language, repository, wait_until};

fn scenarios() -> Vec<u8> {
    fs::read(repository().join("tests/scenarios/scenarios.wasm")).unwrap()
}

#[test]
fn a_file_that_is_not_a_hook_component_is_refused_with_the_cause_and_the_old_hook_stays() {
    let cluster = Cluster::simulated();
    cluster.hook("tag", "queuejob", Language::Wasm, scenarios());
    const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";
    // A type section with an empty instance type, and an import section that uses it.
    let with_wasi = [EMPTY_COMPONENT, b"\x07\x03\x01\x42\0\x0a\x18\x01\0\x13wasi:cli/exit@0.2.0\x05\0"].concat();
    let cases: [(&[u8], &str); 5] = [
        (b"fn main() {}", "not a WASM file"),
        (b"\0asm\x01\0\0\0", "link it with wasm-component-ld"),
        (EMPTY_COMPONENT, "does not fit the world"),
        (&with_wasi, "build it for wasm32-unknown-unknown"),
        (&scenarios()[..2000], "failed to parse"),
    ];
    for (file, cause) in cases {
        cluster.import("tag", Language::Wasm, file).refused(cause);
    }
    assert_eq!(&cluster.job(&cluster.qsub("-h -- /bin/true"))["project"], "wasm.");
}

#[test]
fn a_panic_is_logged_with_its_message_and_place() {
    let cluster = Cluster::simulated();
    cluster.hook("unknown", "queuejob", Language::Wasm, scenarios());
    cluster.sh("qsub -- /bin/true").refused("raised an error");
    let is_report = |line: &str| line.contains("scenarios.rs:") && line.contains("no scenario Some(\"unknown\")");
    wait_until("the panic in the log", || cluster.server_log().lines().any(is_report));
}

#[test]
fn endless_recursion_is_an_error_and_not_a_crash() {
    let cluster = Cluster::simulated();
    cluster.hook("recurse", "queuejob", Language::Wasm, scenarios());
    cluster.sh("qsub -- /bin/true").refused("raised an error");
}
