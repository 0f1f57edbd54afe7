//! The methods of the objects that hooks see, for every language.

use super::objects::Slot;
use super::{Handle, Item, Session, wrong_answer};
use crate::attribute::{job, resv, vnode};
use crate::{
    Answer, Edit, ErrorKind, HookError, Kind, Query, Syntax, Text, ToText, Type, Value, Verdict, constants, legacy,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Accept,
    Reject,
    Warn,
    Find(Kind),
    List(Kind),
    Rerun,
    Delete,
    ReleaseNodes,
    InPrimaryHost,
    TranslateNodes,
    StateNames,
    StateBits,
    /// What PBS has it for is always so in Grapnel.
    Constant(Option<bool>),
    /// The file that this attribute names, without its host.
    File(crate::Attr),
}

/// For the stubs and the reference page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Returns {
    Never,
    Nothing,
    Bool,
    /// Or nothing.
    Select,
    /// Or nothing.
    Object(Kind),
    Objects(Kind),
    /// Or nothing.
    Path,
    Texts,
    Numbers,
}

#[derive(Debug, PartialEq)]
pub struct MethodDef {
    pub kind: Kind,
    pub name: &'static str,
    /// The names by which Python may pass them. Each is text, and further ones are ignored, as on PBS.
    pub parameters: &'static [&'static str],
    pub returns: Returns,
    pub method: Method,
    pub doc: &'static str,
}

macro_rules! methods {
    ($($kind:ident $name:ident($($parameter:ident),*) $returns:expr, $method:expr, $doc:literal;)*) => {
        pub const METHODS: &[MethodDef] = {
            use {Method::*, Returns::*};
            &[$(MethodDef {
                kind: Kind::$kind,
                name: stringify!($name),
                parameters: &[$(stringify!($parameter)),*],
                returns: $returns,
                method: $method,
                doc: $doc,
            }),*]
        };
    };
}

methods! {
    Event accept(ecode) Never, Accept, "Ends the hook and lets the request go on.";
    Event reject(emsg, ecode) Never, Reject, "Ends the hook and refuses the request with this message.";
    Event warn(message) Nothing, Warn, "Shows the message on the user's stderr.";
    Server job(jobid) Object(Kind::Job), Find(Kind::Job), "The job with this id.";
    Server jobs() Objects(Kind::Job), List(Kind::Job), "Every job, finished ones too while history keeps them.";
    Server queue(qname) Object(Kind::Queue), Find(Kind::Queue), "The queue of this name.";
    Server queues() Objects(Kind::Queue), List(Kind::Queue), "Every queue.";
    Server vnode(vname) Object(Kind::Vnode), Find(Kind::Vnode), "The vnode of this name.";
    Server vnodes() Objects(Kind::Vnode), List(Kind::Vnode), "Every vnode.";
    Server resv(resvid) Object(Kind::Resv), Find(Kind::Resv), "The reservation with this id.";
    Server resvs() Objects(Kind::Resv), List(Kind::Resv), "Every reservation.";
    Server scheduler_restart_cycle() Nothing, Constant(None), "Does nothing: the scheduler sees each change at once.";
    Queue job(jobid) Object(Kind::Job), Find(Kind::Job), "The job with this id, if it is in the queue.";
    Queue jobs() Objects(Kind::Job), List(Kind::Job), "The queue's jobs.";
    Job rerun() Nothing, Rerun, "In a host event, requeues the job.";
    Job delete() Nothing, Delete, "In a host event, deletes the job.";
    Job release_nodes(keep_select) Object(Kind::Job), ReleaseNodes,
        "At prologue or launch, prunes a job that tolerates node failures to this select. Gives the job as it will be, or nothing if its healthy hosts are too few.";
    Job in_ms_mom() Bool, InPrimaryHost, "Whether the hook is running on the job's primary host.";
    Job is_checkpointed() Bool, Constant(Some(false)), "False: jobs are not checkpointed.";
    Job stdout_file() Path, File(job::OUTPUT_PATH), "In a host event, the file that takes the job's output.";
    Job stderr_file() Path, File(job::ERROR_PATH), "In a host event, the file that takes the job's errors.";
    Job translate_nodes() Select, TranslateNodes,
        "Replaces `nodes=`, `procs=` and loose host resources with a select and a place, as `pbs_legacy_nodes` would. Gives the select, or nothing if there was nothing to translate.";
    Resv translate_nodes() Select, TranslateNodes, "As for a job.";
    Vnode extract_state_strs() Texts, StateNames, "The names of the constants that make up its state.";
    Vnode extract_state_ints() Numbers, StateBits, "The constants that make up its state.";
}

impl Session {
    /// Calls a method. A binding passes each argument as its language would print it, and `None` for its null.
    pub fn request(&mut self, handle: Handle, def: &MethodDef, arguments: &[Option<Text>]) -> Result<Item, HookError> {
        let first = arguments.first().and_then(|argument| argument.as_deref());
        let required =
            || first.ok_or_else(|| ErrorKind::BadArgument.saying(format!("{}() needs an argument", def.name)));
        if self.kind(handle)? != def.kind {
            return Err(ErrorKind::BadArgument.saying(format!("{}() is a method of a {}", def.name, def.kind.name())));
        }
        let queue = if def.kind == Kind::Queue { Some(self.name(handle)?) } else { None };
        match def.method {
            Method::Accept => self.decide(Verdict::Accept),
            Method::Reject => self.decide(Verdict::Reject(first.unwrap_or_default().into())),
            Method::Warn => self.warn(required()?.into()),
            Method::Rerun => self.edit(handle, def.name, |target| Edit::Rerun { target })?,
            Method::Delete => self.edit(handle, def.name, |target| Edit::Delete { target })?,
            Method::Find(kind) => return self.find_in(kind, required()?, queue),
            Method::List(kind) => return self.list(kind, queue).map(Item::Objects),
            Method::ReleaseNodes => return self.release_nodes(handle, required()?),
            Method::InPrimaryHost => return Ok(Item::Value(self.in_primary_host(handle)?.into(), Type::Bool)),
            Method::TranslateNodes => return self.translate_nodes(handle, def.kind),
            Method::StateNames | Method::StateBits => {
                let state =
                    self.value(handle, vnode::STATE, None)?.and_then(|state| state.as_long()).unwrap_or(vnode::FREE);
                let (names, bits): (Vec<_>, _) = constants::vnode_state_bits(state).into_iter().unzip();
                return Ok(if def.method == Method::StateBits {
                    Item::Numbers(bits)
                } else {
                    Item::Value(Value::list(names), Type::Sequence)
                });
            }
            Method::File(attr) => return self.file(handle, attr),
            Method::Constant(flag) => return Ok(flag.map_or(Item::Unset, |flag| Item::Value(flag.into(), Type::Bool))),
        }
        Ok(if def.returns == Returns::Never { Item::Verdict } else { Item::Unset })
    }

    fn find_in(&mut self, kind: Kind, name: &str, queue: Option<Text>) -> Result<Item, HookError> {
        let Some(found) = self.find(kind, name)? else { return Ok(Item::Unset) };
        let elsewhere = queue.is_some() && self.value(found, job::QUEUE, None)? != queue.map(Value::Text);
        Ok(if elsewhere { Item::Unset } else { Item::Object(found) })
    }

    fn in_primary_host(&mut self, handle: Handle) -> Result<bool, HookError> {
        let exec_host = self.value(handle, job::EXEC_HOST, None)?;
        let primary = exec_host.as_ref().and_then(|hosts| hosts.as_text()?.split('/').next());
        Ok(self.invocation.event.is_on_host() && primary == Some(self.local_host()))
    }

    fn file(&mut self, handle: Handle, attr: crate::Attr) -> Result<Item, HookError> {
        let named = self.value(handle, attr, None)?.filter(|_| self.invocation.event.is_on_host());
        let path = named.as_ref().and_then(Value::as_text).and_then(|named| named.get(named.find('/')?..));
        Ok(path.map_or(Item::Unset, |path| Item::Value(path.into(), Type::Text(Syntax::Plain))))
    }

    fn release_nodes(&mut self, handle: Handle, keep_select: &str) -> Result<Item, HookError> {
        let tolerance = self.value(handle, job::TOLERATE_NODE_FAILURES, None)?;
        if !self.in_primary_host(handle)? {
            return Ok(Item::Unset);
        }
        if tolerance.is_none_or(|tolerance| tolerance.as_text() == Some("none")) {
            return Ok(Item::Object(handle));
        }
        let query = Query::Prune { job: self.name(handle)?, keep_select: keep_select.into() };
        let Answer::Object(pruned) = self.ask(&query)? else { return Err(wrong_answer()) };
        let Some(pruned) = pruned else { return Ok(Item::Unset) };
        self.edit(handle, "release_nodes", |target| Edit::Prune { target, keep_select: keep_select.into() })?;
        Ok(Item::Object(self.add(Slot::fetched(pruned))))
    }

    fn translate_nodes(&mut self, handle: Handle, kind: Kind) -> Result<Item, HookError> {
        let attr = if kind == Kind::Job { job::RESOURCE_LIST } else { resv::RESOURCE_LIST };
        let (request, defs) = (self.resources(handle, attr)?, self.defs()?);
        let mut is_host = |name: &str| self.find(Kind::Vnode, name).is_ok_and(|found| found.is_some());
        let translation = legacy::translate(&request, &defs, &mut is_host);
        let Some(translation) = translation.map_err(|refusal| ErrorKind::BadResourceValue.saying(refusal.to_text()))?
        else {
            return Ok(Item::Unset);
        };
        for name in &translation.absorbed {
            self.set_entry(handle, attr, name, None)?;
        }
        self.set_entry(handle, attr, "select", Some(translation.select.clone().into()))?;
        self.set_entry(handle, attr, "place", Some(translation.place.into()))?;
        Ok(Item::Value(translation.select.into(), Type::Text(Syntax::Select)))
    }
}
