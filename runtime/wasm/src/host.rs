//! The imports of the WIT world, each a step into the session or the worker's system.

use std::sync::{Arc, MutexGuard};

use grapnel_hook_api::session::{Entry, Handle, Item, Map, Session};
use grapnel_hook_api::{Duration, ExecVnode, Growth, LogLine, Select, Size, Text, constants};
use grapnel_runtime::engine::Context;

use crate::bindings::grapnel::hook::pbs as wit;
use crate::limits::Budget;
use crate::values::{lift, lower};

/// The state of one call's store.
pub struct Call {
    context: Arc<Context>,
    pub budget: Budget,
}

/// Why the host ends a call before the guest returns.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("the hook has given its verdict")]
    Verdict,
    #[error("{0}")]
    Failed(String),
    #[error("the guest's memory has reached its limit")]
    OverBudget,
}

type Answer<T> = Result<T, String>;

fn told(error: impl ToString) -> String {
    error.to_string()
}

fn converted<From: Into<To>, To>(items: Vec<From>) -> Vec<To> {
    items.into_iter().map(Into::into).collect()
}

impl Call {
    pub fn new(context: Arc<Context>) -> Self {
        Self { budget: Budget::within(context.hook.memory_bytes), context }
    }

    fn session(&self) -> MutexGuard<'_, Session> {
        self.context.session()
    }

    fn map(&self, object: u64, attribute: &str) -> Answer<Map> {
        match self.session().get(Handle(object), attribute).map_err(told)? {
            Item::Map(attr) => Ok(Map::Of(Handle(object), attr)),
            Item::Members(role) => Ok(Map::Members(role)),
            _ => Err(format!("{attribute} has no entries")),
        }
    }

    fn call_method(&self, object: Handle, method: &str, arguments: Vec<String>) -> Answer<Item> {
        let mut session = self.session();
        let Item::Method(def) = session.get(object, method).map_err(told)? else {
            return Err(format!("{method} is not a method"));
        };
        let arguments: Vec<_> = arguments.into_iter().map(|argument| Some(Text::from(argument))).collect();
        session.request(object, def, &arguments).map_err(told)
    }
}

impl wit::Host for Call {
    fn get(&mut self, object: u64, attribute: String) -> Answer<wit::Value> {
        lower(self.session().get(Handle(object), &attribute).map_err(told)?)
    }

    fn set(&mut self, object: u64, attribute: String, value: wit::Value) -> Answer<()> {
        self.session().assign(Handle(object), &attribute, lift(value)?).map_err(told)
    }

    fn attributes(&mut self, object: u64) -> Answer<Vec<String>> {
        self.session().attribute_names(Handle(object)).map(converted).map_err(told)
    }

    fn name(&mut self, object: u64) -> Answer<String> {
        self.session().name(Handle(object)).map(String::from).map_err(told)
    }

    fn request(&mut self, object: u64, method: String, arguments: Vec<String>) -> wasmtime::Result<Answer<wit::Value>> {
        match self.call_method(Handle(object), &method, arguments) {
            Ok(Item::Verdict) => Err(Stop::Verdict.into()),
            answer => Ok(answer.and_then(lower)),
        }
    }

    fn get_entry(&mut self, object: u64, attribute: String, key: Vec<u8>) -> Answer<wit::Value> {
        let map = self.map(object, &attribute)?;
        match self.session().lookup(map, &key).map_err(told)? {
            Entry::Item(item) => lower(item),
            Entry::Bytes(bytes) => Ok(wit::Value::Bytes(bytes)),
        }
    }

    fn set_entry(&mut self, object: u64, attribute: String, key: Vec<u8>, value: wit::Value) -> Answer<()> {
        let map = self.map(object, &attribute)?;
        self.session().assign_entry(map, &key, lift(value)?).map_err(told)
    }

    fn keys(&mut self, object: u64, attribute: String) -> Answer<Vec<Vec<u8>>> {
        let map = self.map(object, &attribute)?;
        self.session().keys(map).map_err(told)
    }

    fn new_vnode(&mut self, name: String) -> u64 {
        self.session().new_vnode(&name).0
    }

    fn chunks(&mut self, select: String) -> Answer<Vec<wit::Chunk>> {
        Select::parse(&select).map(|select| converted(select.chunks)).map_err(told)
    }

    fn select(&mut self, chunks: Vec<wit::Chunk>) -> Answer<String> {
        Select { chunks: converted(chunks) }.spell().map(String::from).map_err(told)
    }

    fn increment_chunks(&mut self, select: String, growth: Vec<wit::Growth>) -> Answer<String> {
        let grown = Select::parse(&select).map_err(told)?.increment(|position| match growth.get(position) {
            Some(wit::Growth::By(count)) => Growth::By(*count),
            Some(wit::Growth::Percent(percent)) => Growth::Percent(*percent),
            None => Growth::By(0),
        });
        Ok(grown.to_string())
    }

    fn shares(&mut self, exec_vnode: String) -> Answer<Vec<wit::Share>> {
        let chunks = exec_vnode.parse::<ExecVnode>()?.chunks.into_iter().zip(0..);
        let shares = chunks.flat_map(|(shares, chunk)| {
            shares.into_iter().map(move |share| wit::Share {
                chunk,
                vnode: share.vnode.into(),
                resources: share.resources.into_iter().map(|(name, amount)| (name.into(), amount.into())).collect(),
            })
        });
        Ok(shares.collect())
    }

    fn parse_size(&mut self, text: String) -> Answer<u64> {
        text.parse().map(|size: Size| size.bytes().unsigned_abs())
    }

    fn parse_duration(&mut self, text: String) -> Answer<u64> {
        text.parse().map(|duration: Duration| duration.seconds().unsigned_abs())
    }

    fn constant(&mut self, name: String) -> Answer<i64> {
        constants::named(&name).ok_or_else(|| format!("there is no constant {name}"))
    }

    fn log(&mut self, level: i64, job: Option<String>, text: String) {
        self.session().log(LogLine { level, job: job.map(Text::from), text });
    }

    fn fail(&mut self, message: String) -> wasmtime::Result<()> {
        Err(Stop::Failed(message).into())
    }

    fn config(&mut self) -> Option<Vec<u8>> {
        self.context.hook.config.as_ref().map(|config| config.content.to_vec())
    }

    fn pbs_conf(&mut self) -> Vec<(String, String)> {
        self.context.pbs_conf.clone().into_iter().collect()
    }

    fn local_nodename(&mut self) -> String {
        self.session().local_host().into()
    }

    fn now(&mut self) -> i64 {
        self.session().invocation().now
    }

    fn users(&mut self, which: wit::Lookup) -> Vec<wit::User> {
        converted(self.context.system.users(which.into()))
    }

    fn groups(&mut self, which: wit::Lookup) -> Vec<wit::Group> {
        converted(self.context.system.groups(which.into()))
    }

    fn groups_of(&mut self, user: String) -> Vec<wit::Group> {
        converted(self.context.system.groups_of(&user))
    }
}
