//! Launches and supervises jobs for `grapnel server`.

fn main() -> std::process::ExitCode {
    grapnel_server::job::main()
}
