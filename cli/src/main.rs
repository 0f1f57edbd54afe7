//! The program `grapnel`: the server, and the tools around it.

mod links;
mod serve;
mod trial;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A policy host for PBS clusters, with sandboxed Python, Lua and WASM hooks
#[derive(Parser)]
#[command(name = "grapnel", version)]
enum Command {
    /// Run a server in the foreground until SIGTERM
    Server(serve::Arguments),
    /// Make qsub, qstat, qmgr and the other PBS commands in a folder
    Links {
        /// Made if it is missing
        dir: PathBuf,
    },
    /// Run a command, or a shell, against a throw-away server with a site loaded
    Try(trial::Arguments),
    #[command(flatten)]
    Toolkit(grapnel_toolkit::Command),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    run(Command::parse()).unwrap_or_else(|error| {
        _ = writeln!(std::io::stderr(), "grapnel: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Server(arguments) => serve::run(arguments)?,
        Command::Links { dir } => links::make(&dir)?,
        Command::Try(arguments) => return trial::run(arguments),
        Command::Toolkit(command) => return command.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "grapnel", &mut script);
            std::io::stdout().write_all(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
