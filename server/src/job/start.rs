//! What happens in a job's first process before its program does. Every path that a user named
//! is opened here, after all rights but that user's have been given up.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use grapnel_core::Launch;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::SigSet;
use nix::sys::stat::{Mode, umask};
use nix::unistd::{self, Gid, Uid};

use super::folder::Shortcut;
use super::protocol::{self, Event, Identity, Job};

impl Identity {
    /// Becomes this user for good, and leaves the server's private folder.
    pub fn assume(&self) -> io::Result<()> {
        std::env::set_current_dir("/")?;
        let (uid, gid) = (Uid::from_raw(self.uid), Gid::from_raw(self.gid));
        if (uid, gid) != (Uid::effective(), Gid::effective()) {
            unistd::setgroups(&self.groups.iter().copied().map(Gid::from_raw).collect::<Vec<_>>())?;
            unistd::setresgid(gid, gid, gid)?;
            unistd::setresuid(uid, uid, uid)?;
        }
        Ok(SigSet::empty().thread_set_mask()?)
    }
}

/// Returns only on failure, with the status to exit with. `reports` closes when the program has started.
pub fn become_job(job: &Job, shortcut: Option<&Shortcut>, reports: &io::PipeWriter) -> i32 {
    let mut notes = Vec::new();
    if let Err(cause) = prepare(job, &mut notes) {
        _ = protocol::send(reports, &Event::NotStarted(cause));
        return 1;
    }
    for note in notes {
        crate::logs::tell(&note);
        _ = protocol::send(reports, &Event::Note(note));
    }
    let env = job.env.iter().map(|(name, value)| (OsStr::from_bytes(name), OsStr::from_bytes(value)));
    // A hook may have chosen another TMPDIR.
    let is_usual = |_: &_| job.env.get("TMPDIR") == Some(job.folder.join(Launch::TMP).as_os_str().as_bytes());
    let error = Command::new(&job.program)
        .arg0(job.argv.first().unwrap_or(&job.program))
        .args(job.argv.iter().skip(1))
        .env_clear()
        .envs(env)
        .envs(shortcut.filter(is_usual).map(|shortcut| ("TMPDIR", shortcut.tmpdir())))
        .exec();
    crate::logs::tell(format_args!("cannot run {}: {error}", job.program));
    // PBS's status for a program that could not be started.
    254
}

fn prepare(job: &Job, notes: &mut Vec<String>) -> Result<(), String> {
    _ = unistd::setsid();
    if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        _ = setrlimit(Resource::RLIMIT_NOFILE, job.open_files.min(hard), hard);
    }
    job.identity.assume().map_err(|error| format!("cannot become user {}: {error}", job.identity.uid))?;
    let directory = &job.directory;
    if job.make_directory {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(directory);
        made.map_err(|error| format!("cannot make {directory}: {error}"))?;
    }
    if let Err(error) = std::env::set_current_dir(directory) {
        let tmp = job.folder.join(Launch::TMP);
        std::env::set_current_dir(&tmp).map_err(|_| format!("cannot enter {directory}: {error}"))?;
        notes.push(format!("cannot enter {directory}: {error}; the job starts in its TMPDIR"));
    }
    umask(Mode::from_bits_truncate(job.umask));
    let stdout = open_output(job, &job.stdout, job.append, notes)?;
    let stderr = (job.stderr != job.stdout).then(|| open_output(job, &job.stderr, job.append, notes)).transpose()?;
    let redirected =
        unistd::dup2_stdout(&stdout).and_then(|()| unistd::dup2_stderr(stderr.as_ref().unwrap_or(&stdout)));
    redirected.map_err(|error| format!("cannot redirect the output: {error}"))
}

/// Adds a line to the stderr of a job that has ended. It gives up its rights, so it needs a process of its own.
pub fn leave_message(job: &Job, message: &str) -> io::Result<()> {
    job.identity.assume()?;
    umask(Mode::from_bits_truncate(job.umask));
    let mut stderr = open_output(job, &job.stderr, true, &mut Vec::new()).map_err(io::Error::other)?;
    stderr.write_all(format!("{}\n", message.trim_end_matches('\n')).as_bytes())
}

fn open_output(job: &Job, path: &str, append: bool, notes: &mut Vec<String>) -> Result<File, String> {
    let name = format!("{}.{}", job.id, if path == job.stdout { "OU" } else { "ER" });
    let open = |path: &Path| {
        // Without O_NONBLOCK, a FIFO that nobody reads would hold the job's hosts for ever.
        let flags = libc::O_NONBLOCK | libc::O_NOCTTY | if append { 0 } else { libc::O_TRUNC };
        let file = File::options().append(true).create(true).custom_flags(flags).open(path)?;
        fcntl(&file, FcntlArg::F_SETFL(OFlag::O_APPEND))?;
        io::Result::Ok(file)
    };
    let opened = match open(path.as_ref()) {
        Err(error) if error.kind() == ErrorKind::IsADirectory => open(&Path::new(path).join(&name)),
        opened => opened,
    };
    opened.or_else(|error| {
        let cause = format!("cannot open {path}: {error}");
        let (file, kept) = open_undelivered(&job.undelivered, &name).map_err(|_| cause.clone())?;
        notes.push(format!("{cause}; the output goes to {}", kept.display()));
        Ok(file)
    })
}

/// Every user may write to that folder, so a file that another has put there under this name is passed over.
fn open_undelivered(folder: &Path, name: &str) -> io::Result<(File, PathBuf)> {
    let mut path = folder.join(name);
    let is_own = |file: fs::Metadata| file.is_file() && file.nlink() == 1 && file.uid() == Uid::effective().as_raw();
    let own = path.symlink_metadata().map(is_own).ok();
    if own == Some(false) {
        path = folder.join(format!("{name}.{}.{}", std::process::id(), crate::clock::now()));
    }
    Ok((File::options().append(true).create_new(own != Some(true)).mode(0o600).open(&path)?, path))
}
