//! The other server's objects, as far as the hooks of one event ask for them. Each is fetched once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use grapnel_hook_api::attribute::{queue, server};
use grapnel_hook_api::{Answer, Attr, Kind, Object, Query, ResourceDefs, Text, Value};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use tokio::sync::{mpsc, oneshot};

use super::objects::{Described, read_value};
use super::version::Versions;

/// For the task that holds the connection. A hook that is killed in the middle of a question then leaves it in step.
pub enum Errand {
    Ask(Json, oneshot::Sender<Vec<u8>>),
    Finish(Json),
}

/// A kind of object, and the queue if only its objects are meant.
type Listing = (Kind, Option<Text>);

/// Every method gives `None` once the forwarder has gone.
pub struct Remote {
    pub errands: mpsc::UnboundedSender<Errand>,
    pub defs: Arc<ResourceDefs>,
    versions: Rc<RefCell<Versions>>,
    found: RefCell<HashMap<(Kind, Text), Option<Object>>>,
    listed: RefCell<HashMap<Listing, Range<u64>>>,
}

impl Remote {
    pub fn new(
        errands: mpsc::UnboundedSender<Errand>,
        defs: Arc<ResourceDefs>,
        versions: Rc<RefCell<Versions>>,
    ) -> Self {
        Self { errands, defs, versions, found: RefCell::default(), listed: RefCell::default() }
    }

    async fn ask<T: DeserializeOwned>(&self, question: Json) -> Option<T> {
        let (sender, answer) = oneshot::channel();
        self.errands.send(Errand::Ask(json!({ "ask": question }), sender)).ok()?;
        serde_json::from_slice(&answer.await.ok()?).ok()
    }

    /// Workers are not trusted, so what they ask is checked before it reaches a process of root's.
    pub async fn answer(&self, query: Query) -> Option<Answer> {
        let is_kept = |kind| matches!(kind, Kind::Job | Kind::Resv | Kind::Queue | Kind::Vnode);
        Some(match query {
            Query::Defs => Answer::Defs((*self.defs).clone()),
            Query::Find { kind, name } if is_kept(kind) || kind == Kind::Server => {
                if kind == Kind::Queue {
                    // It says whether a queue may be kept.
                    self.find(Kind::Server, "").await?;
                }
                Answer::Object(self.find(kind, &name).await?)
            }
            Query::List { kind, queue } if is_kept(kind) && queue.as_deref().is_none_or(is_name) => {
                Answer::Keys(self.list(kind, queue.filter(|_| kind == Kind::Job)).await?.collect())
            }
            Query::Column { kind, keys, attr, resource } => {
                Answer::Column(self.column(kind, &keys, attr, resource.as_deref()).await?)
            }
            Query::List { .. } => Answer::Keys(Vec::new()),
            Query::Find { .. } | Query::Prune { .. } => Answer::Object(None),
        })
    }

    pub async fn find(&self, kind: Kind, name: &str) -> Option<Option<Object>> {
        let key = (kind, Text::from(if kind == Kind::Server { "" } else { name }));
        if kind != Kind::Server && !is_name(name) {
            return Some(None);
        }
        if let Some(known) = self.found.borrow().get(&key) {
            return Some(known.clone());
        }
        let described: Option<Described> = self.ask(json!(["find", kind.name(), key.1])).await?;
        let object = described.map(|described| described.read(kind, &self.defs));
        object.iter().for_each(|object| self.versions.borrow_mut().note(object));
        self.found.borrow_mut().insert(key, object.clone());
        Some(object)
    }

    async fn list(&self, kind: Kind, queue: Option<Text>) -> Option<Range<u64>> {
        let key = (kind, queue);
        if let Some(known) = self.listed.borrow().get(&key) {
            return Some(known.clone());
        }
        let (first, end): (u32, u32) = self.ask(json!(["list", kind.name(), key.1])).await?;
        self.listed.borrow_mut().insert(key, first.into()..end.into());
        Some(first.into()..end.into())
    }

    async fn column(
        &self,
        kind: Kind,
        keys: &[u64],
        attr: Option<Attr>,
        resource: Option<&str>,
    ) -> Option<Vec<Option<Value>>> {
        let is_listed = |key| self.listed.borrow().iter().any(|((of, _), keys)| *of == kind && keys.contains(key));
        if keys.len() > Query::PAGE || !keys.iter().all(is_listed) || attr.is_some_and(|attr| attr.kind() != kind) {
            return None;
        }
        let name = attr.map_or(kind.name_attribute(), Attr::name);
        let cells: Vec<Json> = self.ask(json!(["column", kind.name(), name, keys])).await?;
        let read = |cell: &Json| match (attr, resource) {
            (None, _) => cell.as_str().map(Value::from),
            (Some(attr), None) => read_value(attr, cell, &self.defs),
            (Some(attr), Some(name)) => read_value(attr, cell, &self.defs)?.as_resources()?.get(name).cloned(),
        };
        Some(cells.iter().map(read).collect())
    }

    /// The server and these queues or, with none, the default queue, and all that they route to.
    pub async fn server_and_queues(&self, mut names: Vec<Text>) -> Option<(Object, Vec<Object>)> {
        let server = self.find(Kind::Server, "").await??;
        if names.is_empty() {
            names.extend(server.attrs.text(server::DEFAULT_QUEUE).map(Text::from));
        }
        let mut queues: Vec<Object> = Vec::new();
        while let Some(name) = names.pop() {
            let name = name.split('@').next().unwrap_or_default();
            if queues.iter().all(|known| known.name != name)
                && let Some(queue) = self.find(Kind::Queue, name).await?.filter(|queue| queue.name == name)
            {
                names.extend_from_slice(queue.attrs.items(queue::ROUTE_DESTINATIONS));
                queues.push(queue);
            }
        }
        Some((server, queues))
    }
}

/// PBS copies names into buffers of a fixed size.
fn is_name(name: &str) -> bool {
    (1..=255).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_graphic())
}
