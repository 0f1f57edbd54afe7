//! The attachment to another PBS server, which stays the engine while Grapnel's hooks decide for it.
//!
//! `forwarder.py` is a hook in that server. It speaks to a socket of its own here, which takes only root.

mod conversation;
mod objects;
mod remote;
pub(crate) mod requests;
mod target;
mod upkeep;
mod verdict;
mod version;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, os::unix::net};

use anyhow::{Context, Result, bail};
use grapnel_core::forward::{Layout, Progress};
use grapnel_core::{Answered, ClientId, Input};
use grapnel_hook_api::{Event, ResourceDefs};
use remote::Errand;
pub(crate) use remote::Remote;
use serde::Deserialize;
use serde_json::json;
pub use target::Target;
use tokio::net::UnixListener;
use tokio::sync::{Mutex, Notify};
use tokio::task::spawn_local;
use version::Versions;

use crate::driver::Driver;
use crate::home::Home;

/// The folder, in PBS's home on an execution host, that is the home of the Grapnel there.
pub const HOST_HOME: &str = "grapnel";
/// Beside the commands' socket, and with a name no longer than its.
pub(crate) const SOCKET: &str = "attach";
const RECORD: &str = "server_priv/attachment.json";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Server,
    /// It serves one execution host, and takes no event before its site is loaded.
    Host,
}

pub(crate) struct Attachment {
    role: Role,
    socket: PathBuf,
    record: PathBuf,
    conf_file: PathBuf,
    target: RefCell<Option<Target>>,
    /// What PBS is known to forward. It is held while the forwarding hook is changed.
    installed: Mutex<Option<upkeep::Installed>>,
    looking_up: Mutex<()>,
    pub loaded: Notify,
    events: RefCell<HashMap<ClientId, Rc<Remote>>>,
    last_event: Cell<ClientId>,
    versions: Rc<RefCell<Versions>>,
    /// PBS's file of custom resources, and what it means.
    defs: RefCell<Option<(String, Arc<ResourceDefs>)>>,
}

impl Attachment {
    pub fn new(home: &Home, socket: PathBuf, role: Role) -> Result<Self> {
        let record = home.root().join(RECORD);
        Ok(Self {
            role,
            socket,
            target: RefCell::new(recorded(&record)?),
            record,
            conf_file: home.conf_file(),
            installed: Mutex::default(),
            looking_up: Mutex::default(),
            loaded: Notify::new(),
            events: RefCell::default(),
            last_event: Cell::default(),
            versions: Rc::default(),
            defs: RefCell::default(),
        })
    }

    pub fn is_attached(&self) -> bool {
        self.role == Role::Host || self.target.borrow().is_some()
    }

    fn target(&self) -> Option<Target> {
        self.target.borrow().clone()
    }

    fn set_target(&self, driver: &Driver, target: Option<Target>) {
        self.target.replace(target);
        driver.core.borrow_mut().set_attached(self.is_attached());
        driver.stir();
    }

    fn enter(&self, remote: Rc<Remote>) -> ClientId {
        self.last_event.update(|last| last + 1);
        self.events.borrow_mut().insert(self.last_event.get(), remote);
        self.last_event.get()
    }

    fn leave(&self, client: ClientId) {
        self.events.borrow_mut().remove(&client);
    }

    /// `None` once the forwarder has gone.
    pub fn remote(&self, client: ClientId) -> Option<Rc<Remote>> {
        self.events.borrow().get(&client).cloned()
    }

    /// PBS shows hooks no flags, and cannot be asked while it waits, so its file is read. With none, Grapnel's own count.
    fn defs(&self, driver: &Driver, home: &Path, event: Event) -> Result<Arc<ResourceDefs>> {
        let file = home.join(if event.is_on_host() { "mom_priv/hooks/resourcedef" } else { "server_priv/resourcedef" });
        let text = match fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Arc::new(driver.core.borrow().defs().clone()));
            }
            text => text.with_context(|| format!("cannot read {}", file.display()))?,
        };
        let mut known = self.defs.borrow_mut();
        known.take_if(|(before, _)| *before != text);
        Ok(known.get_or_insert_with(|| (text.clone(), Arc::new(grapnel_core::read_resourcedef(&text)))).1.clone())
    }
}

fn recorded(record: &Path) -> Result<Option<Target>> {
    let read = || match fs::read(record) {
        Err(error) if error.kind() == ErrorKind::NotFound => anyhow::Ok(None),
        bytes => Ok(Some(serde_json::from_slice(&bytes?)?)),
    };
    read().with_context(|| format!("cannot read {}", record.display()))
}

async fn forget(record: &Path, socket: Option<&Path>, found: Target) -> Result<Vec<String>> {
    let known = recorded(record)?;
    let target = known.as_ref().unwrap_or(&found);
    let said = match target.other_owner(socket).await? {
        None => target.uninstall().await?,
        Some(other) if known.is_some() => vec![format!("Detached. PBS still forwards to {}.", other.display())],
        Some(other) => bail!("PBS forwards to another Grapnel, at {}: name its home", other.display()),
    };
    if known.is_some() {
        fs::remove_file(record).with_context(|| format!("cannot remove {}", record.display()))?;
    }
    Ok(said)
}

/// Serves the attachment for as long as it is polled.
pub(crate) async fn serve(driver: &Rc<Driver>, listener: &UnixListener) -> ! {
    if driver.attachment.role == Role::Host {
        driver.attachment.loaded.notified().await;
    }
    let accepting = async {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => _ = spawn_local(conversation::serve(driver.clone(), stream)),
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    };
    tokio::select! {
        never = accepting => never,
        never = upkeep::keep_current(driver) => never,
    }
}

/// Carries out what the core says of a forwarded event.
pub(crate) fn progress(driver: &Rc<Driver>, client: ClientId, progress: Progress) {
    let (driver, remote) = (driver.clone(), driver.attachment.remote(client));
    match progress {
        Progress::Decided(decision) => {
            let verdict = verdict::write(decision, &driver.attachment.conf_file);
            _ = remote.map(|it| it.errands.send(Errand::Finish(verdict)));
        }
        Progress::NeedsLayout { ticket, queues, user } => {
            spawn_local(async move {
                let layout = async {
                    let (server, queues) = remote?.server_and_queues(queues).await?;
                    let groups = driver.users.by_name(&user).await.map(|account| account.user.groups.clone());
                    Some(Box::new(Layout { server, queues, groups: groups.unwrap_or_default() }))
                };
                let answer = layout.await.map_or(Answered::Done(Ok(())), Answered::Layout);
                driver.step(Input::Answered { ticket, answer });
            });
        }
    }
}

/// `grapnel attach`: has the server in `home` attach itself. Gives the lines to print.
pub fn attach(home: &Path, target: &Target) -> Result<Vec<String>> {
    let link = connect(home).with_context(|| format!("no Grapnel server is running in {}", home.display()))?;
    order(link, &json!({ "attach": target }))
}

/// `grapnel detach`. It works with the server down or stuck too, which is when it is needed most.
pub fn detach(home: &Path, found: Target) -> Result<Vec<String>> {
    const PATIENCE: Duration = Duration::from_secs(10);
    if let Ok(link) = connect(home) {
        link.set_read_timeout(Some(PATIENCE))?;
        match order(link, &json!({ "detach": found })) {
            Err(error) if error.is::<std::io::Error>() => {}
            outcome => return outcome,
        }
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(forget(&home.join(RECORD), socket_of(home).ok().as_deref(), found))
}

fn socket_of(home: &Path) -> std::io::Result<PathBuf> {
    Ok(home.join("socket").canonicalize()?.with_file_name(SOCKET))
}

fn connect(home: &Path) -> std::io::Result<net::UnixStream> {
    net::UnixStream::connect(socket_of(home)?)
}

fn order(mut link: net::UnixStream, message: &serde_json::Value) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Outcome {
        Said(Vec<String>),
        Error(String),
    }
    link.write_all(format!("{message}\n").as_bytes())?;
    let mut line = String::new();
    BufReader::new(link).read_line(&mut line)?;
    match serde_json::from_str(&line).context("the server gave no answer")? {
        Outcome::Said(lines) => Ok(lines),
        Outcome::Error(error) => bail!(error),
    }
}
