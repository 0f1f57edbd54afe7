//! A server's life: it takes a home, loads the store, serves, and stops with everything stored.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use grapnel_core::{Core, Paths, Settings};
use grapnel_hook_api::{Code, Refusal, Text};
use grapnel_runtime::{Pool, PoolSettings};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::sync::mpsc;

use crate::attach::{self, Attachment, Role};
use crate::driver::{Driver, Halt};
use crate::home::Home;
use crate::logs::{self, Logs};
use crate::runs::{Launcher, Runs, Terms};
use crate::socket::Clients;
use crate::store::{Batch, Store, Writer};
use crate::users::Users;

pub struct Options {
    pub home: PathBuf,
    /// Without one, a home keeps its name, and a new home takes the machine's.
    pub name: Option<String>,
    /// How many hosts a new home gets beside its queue. With `None` it stays empty.
    pub hosts: Option<u32>,
    pub simulate: bool,
    /// Jobs end with the server.
    pub ephemeral: bool,
    /// The folder of `grapnel-worker` and `grapnel-job`.
    pub programs: PathBuf,
}

/// What a running server can be told from inside its process.
pub enum Control {
    /// Adds the default queue and so many hosts, where there are none. It is done before any later request.
    Furnish(u32, std::sync::mpsc::Sender<()>),
    /// An execution host has its site, and may take events.
    Loaded,
    Stop,
}

pub struct Server {
    options: Options,
    home: Home,
    name: Text,
    terms: Terms,
    launcher: Arc<Launcher>,
    socket: PathBuf,
    role: Role,
    /// For the commands, and for the attachment.
    listeners: Option<[UnixListener; 2]>,
}

impl Server {
    /// Takes the home. This sets the process's umask, and raises its limit on open files.
    pub fn open(options: Options) -> Result<Self> {
        nix::sys::stat::umask(nix::sys::stat::Mode::from_bits_truncate(0o022));
        let (open_files, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
        _ = setrlimit(Resource::RLIMIT_NOFILE, hard, hard);
        // SAFETY: ignoring a signal runs no code. A limit on file size then fails a write, as a full disk does.
        unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
        let home = Home::open(&options.home)?;
        Ok(Self {
            name: choose_name(options.name.as_deref(), &home)?,
            terms: Terms { ephemeral: options.ephemeral, open_files },
            launcher: Arc::new(Launcher::new(options.programs.join("grapnel-job"), &home)),
            socket: home.vacate_socket()?,
            role: Role::Server,
            listeners: None,
            home,
            options,
        })
    }

    /// Makes it the server of one execution host of an attached cluster, and empties its store.
    pub fn for_host(self) -> Result<Self> {
        for ending in ["db-wal", "db-shm", "db"] {
            let file = self.home.database().with_extension(ending);
            _ = fs::remove_file(&file);
            ensure!(!file.exists(), "cannot remove {}", file.display());
        }
        Ok(Self { role: Role::Host, ..self })
    }

    pub fn conf_file(&self) -> PathBuf {
        self.home.conf_file()
    }

    /// The folder that is to hold the PBS commands, for jobs and hooks.
    pub fn commands(&self) -> PathBuf {
        self.home.commands()
    }

    /// Serves until it is told to stop, or nobody is left to tell it. `ready` gets the name once it listens.
    pub fn run(mut self, mut controls: mpsc::UnboundedReceiver<Control>, ready: impl FnOnce(&str)) -> Result<()> {
        let (mut ready, mut closed) = (Some(ready), None);
        let served = loop {
            let announce = |name: &str| ready.take().into_iter().for_each(|ready| ready(name));
            match self.serve(&mut controls, closed, announce) {
                Ok(Halt::Unstored(refusal)) => closed = Some(refusal),
                halt => break halt.map(drop),
            }
        };
        self.home.remove_socket();
        if self.terms.ephemeral {
            self.launcher.wait();
        }
        served
    }

    /// Serves from what is stored, until a stop or a failed commit.
    fn serve(
        &mut self,
        controls: &mut mpsc::UnboundedReceiver<Control>,
        closed: Option<Refusal>,
        ready: impl FnOnce(&str),
    ) -> Result<Halt> {
        let users = Users::new();
        let (mut core, store) = self.load(&users)?;
        let attachment = Attachment::new(&self.home, self.attach_socket(), self.role)?;
        core.set_attached(attachment.is_attached());
        if closed.is_some() {
            // A host's site is in the store by now, and is not loaded a second time.
            attachment.loaded.notify_one();
        }
        let [listener, forwarded] = self.listen()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(16).build()?;
        let halt = tokio::task::LocalSet::new().block_on(&runtime, async {
            let listener = tokio::net::UnixListener::from_std(listener)?;
            let forwarded = tokio::net::UnixListener::from_std(forwarded)?;
            let runs = Runs::new(&self.home, self.launcher.clone(), self.terms);
            let logs = Logs::new(&self.home, self.name.clone());
            let driver = Driver::new(core, self.pool()?, runs, users, logs, attachment);
            let started =
                format!("Grapnel {} has started as process {}", env!("CARGO_PKG_VERSION"), std::process::id());
            driver.logs.borrow_mut().note(logs::SYSTEM, started);
            ready(&self.name);
            let clients = Rc::new(Clients::default());
            let halt = tokio::select! {
                biased;
                halt = driver.pump(&store, closed) => halt,
                never = obey(&driver, controls) => never,
                never = clients.accept(&driver, &listener) => never,
                never = attach::serve(&driver, &forwarded) => never,
            };
            match &halt {
                Halt::Stopped => {
                    driver.logs.borrow_mut().note(logs::SYSTEM, "the server has stopped".into());
                    clients.dismiss(&Code::Unavailable.because("the server is stopping")).await;
                }
                Halt::Unstored(refusal) => {
                    driver.announce(logs::ERROR, refusal.reason());
                    clients.dismiss(refusal).await;
                }
            }
            driver.logs.borrow_mut().flush();
            let halt = if driver.is_stopping() { Halt::Stopped } else { halt };
            if matches!(halt, Halt::Stopped) {
                // Freeing a million jobs one by one would only delay the exit.
                std::mem::forget(driver.core.replace(Core::new(Settings::default(), 0)));
            }
            Ok(halt)
        });
        runtime.shutdown_timeout(std::time::Duration::from_secs(5));
        halt
    }

    fn load(&self, users: &Users) -> Result<(Core, Store)> {
        let text = |path: PathBuf| Text::from(path.to_string_lossy());
        let settings = Settings {
            name: self.name.clone(),
            admin: users.admin().clone(),
            simulate: self.options.simulate,
            host_ncpus: std::thread::available_parallelism().map_or(1, |count| count.get() as i64),
            host_kilobytes: nix::sys::sysinfo::sysinfo()?.ram_total() / 1024,
            paths: Paths {
                conf_file: text(self.home.conf_file()),
                commands: text(self.home.commands()),
                runs: text(self.home.runs()),
            },
            zone: Some(jiff::tz::TimeZone::system()),
        };
        let (mut writer, mut core) = Writer::open(&self.home, settings)?;
        if self.home.name().is_none() {
            self.options.hosts.into_iter().for_each(|hosts| core.furnish(hosts));
            writer.commit(&Batch { changes: core.take_changes(), ..Batch::default() })?;
        }
        Ok((core, Store::start(writer)?))
    }

    fn attach_socket(&self) -> PathBuf {
        self.socket.with_file_name(attach::SOCKET)
    }

    /// The sockets outlast a reload, so that callers wait rather than fail.
    fn listen(&mut self) -> Result<[UnixListener; 2]> {
        let [commands, forwarded] = match &self.listeners {
            Some(listeners) => listeners,
            None => {
                self.home.publish(&self.name, &self.socket)?;
                let forwarded = bind(&self.attach_socket(), 0o600)?;
                self.listeners.insert([bind(&self.socket, 0o666)?, forwarded])
            }
        };
        Ok([commands.try_clone()?, forwarded.try_clone()?])
    }

    fn pool(&self) -> Result<Pool> {
        let settings = PoolSettings {
            worker: self.options.programs.join("grapnel-worker"),
            folder: self.home.fresh_hooks_folder()?,
            conf_file: self.home.conf_file(),
            commands: Some(self.home.commands()),
            socket: Some(self.socket.clone()),
            private: vec![self.home.private(), self.home.runs(), self.home.undelivered(), self.attach_socket()],
        };
        Pool::new(settings).context("cannot prepare the hooks' workers")
    }
}

/// A socket gets its name last, so that nobody finds it before they may use it.
fn bind(path: &Path, mode: u32) -> Result<UnixListener> {
    let draft = path.with_file_name("new");
    _ = fs::remove_file(&draft);
    let listener = UnixListener::bind(&draft).with_context(|| format!("cannot listen at {}", path.display()))?;
    fs::set_permissions(&draft, Permissions::from_mode(mode))?;
    fs::rename(draft, path)?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

async fn obey(driver: &Driver, controls: &mut mpsc::UnboundedReceiver<Control>) -> ! {
    loop {
        match controls.recv().await {
            Some(Control::Furnish(hosts, done)) => {
                driver.core.borrow_mut().furnish(hosts);
                driver.stir();
                _ = done.send(());
            }
            Some(Control::Loaded) => driver.attachment.loaded.notify_one(),
            Some(Control::Stop) | None => break,
        }
    }
    driver.stop();
    std::future::pending().await
}

fn choose_name(given: Option<&str>, home: &Home) -> Result<Text> {
    let known = home.name();
    if let (Some(given), Some(known)) = (given, &known) {
        let shown = home.root().display();
        ensure!(given == known, "the server in {shown} is named {known}, as its jobs' ids say: leave out --name");
    }
    let machine = nix::unistd::gethostname()?.to_string_lossy().split('.').next().map(String::from);
    let name = given.map(String::from).or(known).or(machine).unwrap_or_default();
    let allowed = |character: char| character.is_ascii_alphanumeric() || "-_.".contains(character);
    let is_valid = name.len() <= 64 && name.starts_with(char::is_alphanumeric) && name.chars().all(allowed);
    ensure!(is_valid, "{name:?} cannot be a server's name: give --name up to 64 letters, digits, dots and dashes");
    Ok(name.into())
}
