//! Having a test here also makes `cargo test --workspace` build the programs that `tests/` runs.

use std::process::Command;

#[test]
fn the_version_is_the_packages() {
    let output = Command::new(env!("CARGO_BIN_EXE_grapnel")).arg("--version").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), format!("grapnel {}\n", env!("CARGO_PKG_VERSION")));
}
