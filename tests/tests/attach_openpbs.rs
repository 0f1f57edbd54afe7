//! The attachment on a real OpenPBS of five hosts. It runs when `PBS_EXEC` names one, and needs root.

use std::path::Path;
use std::process::Command;

use grapnel_tests::{Terminal, is_root, repository};

/// A cluster of this test's own.
struct Lab(u8);

impl Lab {
    fn command(&self, script: &str) -> Command {
        let mut command = Command::new(repository().join("tests/conformance").join(script));
        command.env("LAB", self.0.to_string());
        command
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        _ = self.command("openpbs-lab").arg("down").status();
    }
}

#[test]
fn grapnel_decides_for_a_real_openpbs() {
    let is_openpbs = std::env::var_os("PBS_EXEC").is_some_and(|it| Path::new(&it).join("sbin/pbs_server").exists());
    if !is_openpbs || !is_root() {
        return eprintln!("skipped: it needs root, and an OpenPBS at PBS_EXEC");
    }
    let free = (1..=9).rev().find(|lab| !Path::new(&format!("/run/netns/lab{lab}-head")).exists());
    let (lab, terminal) = (Lab(free.expect("a lab's number is free")), Terminal::new());
    assert!(lab.command("openpbs-lab").args(["up", "5"]).status().unwrap().success());

    let folder = repository().join("tests/conformance");
    let own = ["examples", "checkjob", "as-queued", "hosts", "faults"].map(|name| format!("attached-cases/{name}.sh"));
    let policies = ["partition", "route-and-quota"].map(|name| format!("cases/hook-policy-{name}.sh"));
    let mut run = lab.command("run");
    run.env("GRAPNEL", terminal.root().join("bin/grapnel"))
        .current_dir(folder)
        .arg("--attached")
        .args(policies)
        .args(own);
    assert!(run.status().unwrap().success());
}
