//! Links the programs: the worker to the right libpython, and the PBS commands to no shared library.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for argument in static_link_arguments().unwrap_or_default() {
        println!("cargo::rustc-link-arg-bin=grapnel-pbs={argument}");
    }
    // Without this the loader may silently take another libpython.
    #[cfg(feature = "python")]
    if let Some(folder) = pyo3_build_config::get().lib_dir() {
        println!("cargo::rustc-link-arg-bin=grapnel-worker=-Wl,-rpath,{folder}");
    }
}

/// Loading shared libraries is half of what a `qsub` costs. Cargo's `crt-static` would also hold for the programs that
/// need them, so the libraries that `rustc` names are shadowed by linker scripts that lead to the static ones.
/// `None` unless a trial program links and runs that way: it takes GCC and `libc.a`.
fn static_link_arguments() -> Option<Vec<String>> {
    let folder = PathBuf::from(env::var_os("OUT_DIR")?).join("static");
    fs::create_dir_all(&folder).ok()?;
    for library in ["c", "m", "dl", "rt", "util", "pthread", "gcc_s"] {
        fs::write(folder.join(format!("lib{library}.so")), "GROUP(-l:libc.a -l:libm.a -l:libgcc.a -l:libgcc_eh.a)")
            .ok()?;
    }
    // Only a spec comes before the folders of other crates, among which Python's may be the system's own.
    let (specs, source, trial) = (folder.join("specs"), folder.join("trial.rs"), folder.join("trial"));
    fs::write(&specs, format!("*link:\n+ -L{}\n\n", folder.to_str()?)).ok()?;
    fs::write(&source, "fn main() { std::panic::catch_unwind(|| panic!()).unwrap_err(); }").ok()?;
    // A fixed address spares each start 5,000 relocations. The commands have no privilege for it to put at risk.
    let arguments = vec!["-static".into(), "-no-pie".into(), format!("-specs={}", specs.to_str()?)];

    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.arg(source).arg("-o").arg(&trial).args(["--target", &env::var("TARGET").ok()?]);
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").ok()?.split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    (succeeds(&mut rustc) && succeeds(&mut Command::new(trial))).then_some(arguments)
}
