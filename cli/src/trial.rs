//! `grapnel try`: a server that lasts as long as one command, and leaves no job and no file.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context as _, Result, anyhow, bail};
use grapnel_commands::{Client, Context};
use grapnel_server::{Control, Options};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{Pid, Uid};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use crate::{links, serve};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder with a site.qmgr
    site: PathBuf,
    /// What to run, with the PBS commands on PATH [default: $SHELL]
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(Arguments { site, command: words }: Arguments) -> Result<ExitCode> {
    let file = site.join("site.qmgr");
    let script = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut command = user_command(&words)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let _inside = runtime.enter();
    // The terminal sends its keys' signals to the command too, which decides what they mean.
    let _ignored = [signal(SignalKind::interrupt())?, signal(SignalKind::quit())?];
    let (mut term, mut hang_up) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);

    let mode = Permissions::from_mode(if Uid::effective().is_root() { 0o755 } else { 0o700 });
    let home = tempfile::Builder::new().prefix("grapnel-try-").permissions(mode).tempdir()?;
    let programs = links::programs()?;
    let options =
        Options { home: home.path().into(), name: None, hosts: None, simulate: false, ephemeral: true, programs };
    let server = serve::open(options)?;
    let (conf_file, commands) = (server.conf_file(), server.commands());
    std::os::unix::fs::symlink(std::env::current_exe()?, commands.join("grapnel"))?;
    let inherited = std::env::var_os("PATH").unwrap_or("/usr/bin:/bin".into());
    command.env("PATH", std::env::join_paths([commands].into_iter().chain(std::env::split_paths(&inherited)))?);
    command.env("PBS_CONF_FILE", &conf_file).env("PBS_HOME", home.path());

    let (controls, inbox) = tokio::sync::mpsc::unbounded_channel();
    let (ready, readiness) = mpsc::channel();
    let thread = std::thread::Builder::new().stack_size(8 << 20);
    let serving = thread.spawn(move || server.run(inbox, move |_| _ = ready.send(())))?;
    let tried = runtime.block_on(async {
        readiness.recv()?;
        load(&site, &file, &script, &conf_file)?;
        let (furnished, done) = mpsc::channel();
        _ = controls.send(Control::Furnish(serve::DEFAULT_HOSTS, furnished));
        done.recv()?;
        if words.is_empty() {
            _ = writeln!(io::stderr(), "grapnel: {} is loaded; leave this shell to remove its server", site.display());
        }
        let program = command.as_std().get_program().to_owned();
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => {
                _ = writeln!(io::stderr(), "grapnel: cannot run {}: {error}", program.display());
                return Ok(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 });
            }
        };
        loop {
            let passed_on = tokio::select! {
                status = child.wait() => break status.map(|it| it.code().unwrap_or(128 + it.signal().unwrap_or(0))),
                _ = term.recv() => Signal::SIGTERM,
                _ = hang_up.recv() => Signal::SIGHUP,
            };
            _ = child.id().map(|pid| kill(Pid::from_raw(pid as i32), passed_on));
        }
        .map_err(anyhow::Error::from)
    });
    drop(controls);
    serving.join().map_err(|_| anyhow!("the server has failed"))??;
    Ok(ExitCode::from(tried? as u8))
}

/// It gets the umask and the limit on open files that this process has before the server changes them.
fn user_command(words: &[OsString]) -> Result<Command> {
    let shell = || std::env::var_os("SHELL").unwrap_or("/bin/sh".into());
    let mut command = Command::new(words.first().cloned().unwrap_or_else(shell));
    let (mask, (soft, hard)) = (umask(Mode::from_bits_truncate(0o022)), getrlimit(Resource::RLIMIT_NOFILE)?);
    let restore = move || {
        umask(mask);
        Ok(setrlimit(Resource::RLIMIT_NOFILE, soft, hard)?)
    };
    // SAFETY: between fork and exec it makes two system calls, and neither allocates nor locks.
    unsafe { command.args(words.iter().skip(1)).pre_exec(restore) };
    Ok(command)
}

pub fn load(site: &Path, file: &Path, script: &[u8], conf_file: &Path) -> Result<()> {
    let context = Context {
        server: &mut Client::new(conf_file),
        env: &Vec::from_iter(std::env::vars_os()),
        cwd: &std::path::absolute(site)?,
        now: SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs() as i64),
        terminal: false,
        stdin: &mut io::empty(),
        stdout: &mut io::sink(),
        stderr: &mut io::stderr(),
    };
    match grapnel_commands::qmgr::run_script(script, true, context).first() {
        Some(error) => bail!("{}:{}: {}", file.display(), error.line, error.message),
        None => Ok(()),
    }
}
