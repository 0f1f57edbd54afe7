//! `grapnel server`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use grapnel_server::{Control, Options, Server};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use crate::links;

pub const DEFAULT_HOSTS: u32 = 4;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for the database, logs and pbs.conf; made if it is missing
    #[arg(long, value_name = "DIR")]
    home: PathBuf,
    /// The name in job ids [default: the home's, or for a new home the short host name]
    #[arg(long)]
    name: Option<String>,
    /// A new home gets hosts n1 to nN, which all run their jobs on this machine
    #[arg(long, value_name = "N", default_value_t = DEFAULT_HOSTS, value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    hosts: u32,
    /// Start no process: a job lasts its walltime
    #[arg(long)]
    simulate: bool,
}

/// Takes the home, and puts the PBS commands in it.
pub fn open(options: Options) -> Result<Server> {
    let server = Server::open(options)?;
    links::make(&server.commands())?;
    Ok(server)
}

/// A server's controls, which SIGTERM and SIGINT also send a stop to.
pub fn stop_on_signals() -> Result<(UnboundedSender<Control>, UnboundedReceiver<Control>)> {
    let (controls, inbox) = tokio::sync::mpsc::unbounded_channel();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let (mut term, mut interrupt) = {
        let _inside = runtime.enter();
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?)
    };
    let stopper = controls.clone();
    std::thread::spawn(move || {
        runtime.block_on(async {
            tokio::select! { _ = term.recv() => {}, _ = interrupt.recv() => {} }
        });
        stopper.send(Control::Stop)
    });
    Ok((controls, inbox))
}

pub fn run(Arguments { home, name, hosts, simulate }: Arguments) -> Result<()> {
    let (_, inbox) = stop_on_signals()?;
    let server =
        open(Options { home, name, hosts: Some(hosts), simulate, ephemeral: false, programs: links::programs()? })?;
    let conf_file = server.conf_file();
    server.run(inbox, |name| {
        _ = writeln!(std::io::stderr(), "grapnel: server {name} is ready: PBS_CONF_FILE={}", conf_file.display());
    })
}
