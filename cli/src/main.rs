//! The program `grapnel`: the server, and the tools around it.

mod attach;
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
    /// Have the OpenPBS whose qmgr is on PATH forward its events to a running server
    Attach(attach::Arguments),
    /// Remove the forwarding hook from OpenPBS
    Detach {
        /// The home of the Grapnel server, which need not be running
        #[arg(long, value_name = "DIR")]
        home: PathBuf,
    },
    /// Run a site's host hooks for this execution host of an attached OpenPBS, until SIGTERM
    Host {
        /// A folder with a site.qmgr
        site: PathBuf,
    },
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
        Command::Attach(arguments) => attach::attach(arguments)?,
        Command::Detach { home } => attach::detach(&home)?,
        Command::Host { site } => attach::host(&site)?,
        Command::Toolkit(command) => return command.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "grapnel", &mut script);
            std::io::stdout().write_all(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
