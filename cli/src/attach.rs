//! `grapnel attach`, `grapnel detach` and `grapnel host`.

use std::io::Write;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use grapnel_commands::conf;
use grapnel_server::attach::{self, HOST_HOME, Target};
use grapnel_server::{Control, Options};
use nix::unistd::Uid;

use crate::{links, serve, trial};

#[derive(clap::Args)]
pub struct Arguments {
    /// The home of the Grapnel server
    #[arg(long, value_name = "DIR")]
    home: PathBuf,
    /// What PBS does with a request while Grapnel gives no answer
    #[arg(long, value_enum, default_value_t = WhenDown::Reject)]
    when_down: WhenDown,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum WhenDown {
    Reject,
    Accept,
}

pub fn attach(Arguments { home, when_down }: Arguments) -> Result<()> {
    let target = Target { accept_when_down: when_down == WhenDown::Accept, ..find_pbs(&home)? };
    print(attach::attach(&home, &target)?)
}

pub fn detach(home: &Path) -> Result<()> {
    print(attach::detach(home, find_pbs(home)?)?)
}

fn print(lines: Vec<String>) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", lines.join("\n"))?)
}

/// The PBS whose `qmgr` is on `PATH`. A `PBS_CONF_FILE` that leads to the Grapnel in `home` is not meant for it.
fn find_pbs(home: &Path) -> Result<Target> {
    ensure!(Uid::effective().is_root(), "only root may attach and detach");
    let same =
        |one: &Path, other: &Path| one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|it| it == one));
    let conf_file = conf::path(env::var_os(conf::CONF_VARIABLE).as_deref());
    let conf_file = Some(conf_file).filter(|file| !same(file, &home.join("pbs.conf")) && *file != conf::path(None));
    // Grapnel's own commands may be on PATH too, and reach only a Grapnel.
    let is_grapnel = conf_file.as_ref().is_some_and(|file| conf::setting(file, grapnel_wire::SOCKET_SETTING).is_ok());
    let suits = |qmgr: PathBuf| {
        qmgr.is_file() && (is_grapnel || !qmgr.canonicalize().is_ok_and(|it| it.ends_with("grapnel-pbs")))
    };
    let folder = env::split_paths(&env::var_os("PATH").unwrap_or_default()).find(|folder| suits(folder.join("qmgr")));
    Ok(Target {
        commands: std::path::absolute(folder.context("OpenPBS's qmgr is not on PATH")?)?,
        conf_file: conf_file.map(std::path::absolute).transpose()?,
        accept_when_down: false,
    })
}

/// Serves one execution host. The site is all of its state, so each start begins with an empty store.
pub fn host(site: &Path) -> Result<()> {
    ensure!(Uid::effective().is_root(), "only root may serve an execution host");
    let file = site.join("site.qmgr");
    let script = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let pbs_conf = conf::path(env::var_os(conf::CONF_VARIABLE).as_deref());
    let setting =
        |name| env::var(name).ok().or_else(|| conf::setting(&pbs_conf, name).ok()).filter(|it| !it.is_empty());
    let pbs_home = setting("PBS_MOM_HOME").or_else(|| setting("PBS_HOME"));
    let home =
        Path::new(&pbs_home.with_context(|| format!("{} gives no PBS_HOME", pbs_conf.display()))?).join(HOST_HOME);

    let (controls, inbox) = serve::stop_on_signals()?;
    let options =
        Options { home, name: None, hosts: None, simulate: true, ephemeral: false, programs: links::programs()? };
    let server = serve::open(options)?.for_host()?;
    let conf_file = server.conf_file();
    let (ready, readiness) = mpsc::channel();
    let thread = std::thread::Builder::new().stack_size(8 << 20);
    let serving = thread.spawn(move || server.run(inbox, move |_| _ = ready.send(())))?;
    let loaded = readiness.recv().map_err(Into::into).and_then(|()| trial::load(site, &file, &script, &conf_file));
    _ = controls.send(if loaded.is_ok() { Control::Loaded } else { Control::Stop });
    if loaded.is_ok() {
        _ = writeln!(std::io::stderr(), "grapnel: this host is ready: PBS_CONF_FILE={}", conf_file.display());
        // systemd starts PBS only after this, so that exechost_startup finds its hooks.
        if let Some(socket) = env::var_os("NOTIFY_SOCKET") {
            _ = UnixDatagram::unbound().and_then(|systemd| systemd.send_to(b"READY=1", socket));
        }
    }
    serving.join().map_err(|_| anyhow!("the server has failed"))??;
    loaded
}
