//! One connection to the attachment's socket: a forwarded event, or an order of `grapnel attach` or `detach`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use grapnel_core::forward::{self, Origin};
use grapnel_core::{ClientId, Input};
use grapnel_hook_api::attribute::{job, resv};
use grapnel_hook_api::event::Shape;
use grapnel_hook_api::{Event, Invocation, Kind, Role, Text};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use tokio::task::spawn_local;
use tokio::time::timeout;

use super::objects::{Described, read_attrs};
use super::remote::{Errand, Remote};
use super::{Target, upkeep};
use crate::clock;
use crate::driver::Driver;

const MAX_LINE_BYTES: u64 = 256 << 20;
/// How often the forwarder is told that hooks are still at work.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// How long the forwarder may take over one message.
const STALL: Duration = Duration::from_secs(600);

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Opening {
    Event(Forwarded),
    Attach(Target),
    Detach(Target),
}

#[derive(Deserialize)]
struct Forwarded {
    name: Text,
    host: Text,
    /// PBS's home on this machine.
    home: PathBuf,
    fields: BTreeMap<Text, Json>,
    subjects: Vec<(Text, Described)>,
}

struct Line(BufReader<UnixStream>);

impl Line {
    async fn read(&mut self) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        timeout(STALL, (&mut self.0).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)).await??;
        ensure!(line.ends_with(b"\n"), "a message is cut off, or over {} MiB", MAX_LINE_BYTES >> 20);
        Ok(line)
    }

    async fn write(&mut self, message: &Json) -> Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        Ok(self.0.write_all(&line).await?)
    }
}

pub async fn serve(driver: Rc<Driver>, stream: UnixStream) {
    let mut line = Line(BufReader::new(stream));
    let last = converse(&driver, &mut line).await.unwrap_or_else(|error| json!({ "error": format!("{error:#}") }));
    _ = line.write(&last).await;
}

async fn converse(driver: &Rc<Driver>, line: &mut Line) -> Result<Json> {
    let peer = line.0.get_ref().peer_cred()?;
    ensure!(peer.uid() == 0, "only root may forward events, attach or detach");
    let hook = peer.pid().and_then(|pid| driver.pool.hook_of(pid));
    ensure!(hook.is_none(), "a hook may not forward events to its own server");
    let event = match serde_json::from_slice(&line.read().await?).context("a message cannot be read")? {
        Opening::Attach(target) => return Ok(json!({ "said": upkeep::attach(driver, target).await? })),
        Opening::Detach(target) => return Ok(json!({ "said": upkeep::detach(driver, target).await? })),
        Opening::Event(event) => event,
    };
    let kind = Event::named(&event.name).ok().filter(|kind| forward::EVENTS.contains(*kind));
    let kind = kind.with_context(|| format!("{} cannot be forwarded", event.name))?;
    let defs = driver.attachment.defs(driver, &event.home, kind)?;
    let fields = read_attrs(Kind::Event, &event.fields, &defs);
    let versions = driver.attachment.versions.clone();
    let version = if kind.is_on_host() {
        versions.borrow_mut().fresh()
    } else {
        versions.borrow_mut().current(&event.home, &defs)
    };
    let mut invocation = Invocation::new(kind, clock::now() / 1000, event.host, version, fields);
    for role in kind.def().roles {
        let playing = event.subjects.iter().filter(|(name, _)| name == role.def().name);
        let is_whole = role.def().shape != Shape::One || playing.clone().count() == 1;
        ensure!(is_whole, "this {} has no {}, or several", kind.name(), role.def().name);
        invocation = playing.fold(invocation, |all, (_, object)| all.with(*role, object.read(role.def().kind, &defs)));
    }
    let removed = event.subjects.first().map(|(_, object)| object.emptied()).unwrap_or_default();

    let (errands, mut inbox) = mpsc::unbounded_channel();
    let remote = Rc::new(Remote::new(errands, defs, versions));
    let client = driver.attachment.enter(remote.clone());
    spawn_local(start(driver.clone(), remote, client, removed, invocation));
    let decided = run_errands(line, &mut inbox).await;
    driver.attachment.leave(client);
    decided
}

async fn start(driver: Rc<Driver>, remote: Rc<Remote>, client: ClientId, removed: Vec<Text>, invocation: Invocation) {
    let mut unknown_hosts = Vec::new();
    for (role, attr) in [(Role::Job, job::RESOURCE_LIST), (Role::Resv, resv::RESOURCE_LIST)] {
        let request = invocation.attrs(role).resources(attr);
        if request.contains("nodes") && matches!(invocation.event, Event::QueueJob | Event::ModifyJob | Event::ResvSub)
        {
            for word in forward::possible_hosts(request, &remote.defs) {
                if remote.find(Kind::Vnode, &word).await.flatten().is_none() {
                    unknown_hosts.push(word);
                    // One is enough for a refusal.
                    break;
                }
            }
        }
    }
    let origin =
        Origin { client, config_version: invocation.config_version, defs: remote.defs.clone(), removed, unknown_hosts };
    driver.step(Input::Forward { origin, invocation });
}

async fn run_errands(line: &mut Line, inbox: &mut mpsc::UnboundedReceiver<Errand>) -> Result<Json> {
    loop {
        match timeout(HEARTBEAT, inbox.recv()).await {
            Err(_) => line.0.write_all(b"\n").await?,
            Ok(errand) => match errand.context("the event was dropped")? {
                Errand::Finish(verdict) => return Ok(verdict),
                Errand::Ask(question, answer) => {
                    line.write(&question).await?;
                    _ = answer.send(line.read().await?);
                }
            },
        }
    }
}
