//! Every PBS command, chosen by the name that the program is called by: `qsub`, or `grapnel-pbs qsub`.
//!
//! Starting is most of what a command costs, so this skips Rust's own `main`, which reads `/proc/self/maps` and maps a
//! signal stack. That also leaves SIGPIPE alone, so a closed pipe ends a command quietly.
#![no_main]

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use grapnel_commands::{COMMANDS, Client, Context};

// SAFETY: with `no_main` nothing else defines `main`, and this is the signature that C's start-up code calls.
#[unsafe(no_mangle)]
extern "C" fn main(count: c_int, words: *const *const c_char) -> c_int {
    // SAFETY: there are `count` strings, and they last as long as the process.
    let word_at = |position| unsafe { CStr::from_ptr(*words.add(position)) };
    let words = Vec::from_iter((0..count as usize).map(|position| OsStr::from_bytes(word_at(position).to_bytes())));
    let name_at = |position: usize| words.get(position).and_then(|word| Path::new(word).file_name()?.to_str());
    let Some((name, position)) = (0..2).find_map(|at| Some((name_at(at).filter(|name| COMMANDS.contains(name))?, at)))
    else {
        eprintln!("usage: grapnel-pbs COMMAND [ARGUMENT...]\nCOMMAND is one of {}", COMMANDS.join(", "));
        return 2;
    };
    let context = Context {
        server: &mut Client::from_env(),
        env: &Vec::from_iter(std::env::vars_os()),
        cwd: &std::env::current_dir().unwrap_or_default(),
        now: SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs() as i64),
        terminal: io::stdin().is_terminal(),
        stdin: &mut io::stdin(),
        stdout: &mut io::stdout(),
        stderr: &mut io::stderr(),
    };
    grapnel_commands::run(name, &words[position + 1..], context).into()
}
