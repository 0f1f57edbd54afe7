//! The PBS commands. Each runs against any [`Server`] and takes all that it knows of the world from a [`Context`],
//! so the same code serves a shell and a simulation.

mod arguments;
mod client;
pub mod conf;
mod dates;
mod files;
mod ids;
mod listing;
mod lists;
#[cfg(feature = "musl")]
mod musl;
mod options;
mod pbs_ralter;
mod pbs_rdel;
mod pbs_release_nodes;
mod pbs_resize;
mod pbs_rstat;
mod pbs_rsub;
mod pbsdsh;
mod pbsnodes;
mod qalter;
mod qdel;
mod qdisable;
mod qenable;
mod qhold;
pub mod qmgr;
mod qmove;
mod qrerun;
mod qrls;
mod qrun;
mod qselect;
mod qsig;
mod qstart;
mod qstat;
mod qstop;
pub mod qsub;
mod resv_options;
mod server;
mod session;
mod switch;
mod tracejob;

use std::ffi::{OsStr, OsString};
use std::io::{Read, Write};
use std::path::Path;

use arguments::Arguments;
pub use client::Client;
pub use server::Server;
use session::{Outcome, Session, Stop};

/// The release of PBS whose commands these match. Programs that drive PBS read it from `--version`.
pub const PBS_VERSION: &str = "23.06.06";

/// A command's surroundings. Only `pbsdsh` reaches past them: its tasks write to the process's own streams.
pub struct Context<'a> {
    pub server: &'a mut dyn Server,
    /// `TZ` gives the time zone; without it the machine's holds.
    pub env: &'a [(OsString, OsString)],
    /// Absolute. Relative paths start here.
    pub cwd: &'a Path,
    /// Seconds since 1970.
    pub now: i64,
    /// Standard input is a terminal, so a prompt is due.
    pub terminal: bool,
    pub stdin: &'a mut dyn Read,
    pub stdout: &'a mut dyn Write,
    pub stderr: &'a mut dyn Write,
}

struct Command {
    /// As [`Arguments::parse`] takes them.
    options: &'static str,
    /// Its first paragraph is the synopsis.
    help: &'static str,
    run: fn(&mut Session, Arguments) -> Outcome,
}

macro_rules! commands {
    ($($name:ident)*) => {
        /// The names of the commands.
        pub const COMMANDS: &[&str] = &[$(stringify!($name)),*];
        const DEFINITIONS: &[Command] = &[$($name::COMMAND),*];
    };
}

commands! {
    pbs_ralter pbs_rdel pbs_release_nodes pbs_resize pbs_rstat pbs_rsub pbsdsh pbsnodes qalter qdel qdisable
    qenable qhold qmgr qmove qrerun qrls qrun qselect qsig qstart qstat qstop qsub tracejob
}

/// Runs a command and gives its exit status: 127 if the name is not among [`COMMANDS`].
/// `arguments` does not hold the name.
pub fn run(name: &str, arguments: &[impl AsRef<OsStr>], context: Context) -> u8 {
    let words = arguments.iter().map(AsRef::as_ref).map(|word| match word.to_str() {
        Some(word) => Ok(word.to_owned()),
        None => Err(Stop::usage(format!("{word:?} is not UTF-8"))),
    });
    run_words(name, words.collect(), context)
}

fn run_words(name: &str, words: Outcome<Vec<String>>, context: Context) -> u8 {
    let Some((name, command)) = COMMANDS.iter().zip(DEFINITIONS).find(|(known, _)| **known == name) else {
        let _ = writeln!(context.stderr, "grapnel: {name} is not one of {}", COMMANDS.join(", "));
        return 127;
    };
    let mut session = Session::new(name, context);
    let outcome = words.and_then(|words| Arguments::parse(words, command.options)).and_then(|arguments| {
        if arguments.has("help") {
            session.out.extend([command.help, "\n"]);
        } else if arguments.has("version") {
            session.out.extend(["pbs_version = ", PBS_VERSION, "\n"]);
        } else {
            (command.run)(&mut session, arguments)?;
        }
        Ok(())
    });
    session.finish(outcome, command.help.split("\n\n").next().unwrap_or_default())
}
