//! Tells the loader where the worker's libpython is. Without that it may silently take another one.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "python")]
    if let Some(folder) = pyo3_build_config::get().lib_dir() {
        println!("cargo::rustc-link-arg-bin=grapnel-worker=-Wl,-rpath,{folder}");
    }
}
