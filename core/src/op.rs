//! A request under way: who asked, what they are to be told, and what it holds until it ends.

use std::rc::Rc;
use std::sync::Arc;

use grapnel_hook_api::{Access, Refusal, Text, text};
use grapnel_wire::{Reply, Response, Trace};

use crate::bus::LaneId;
use crate::forward::Origin;
use crate::{Change, ClientId, Core, Effect, User};

/// Gives the value, or concludes the operation with the refusal and returns.
macro_rules! attempt {
    ($core:expr, $op:expr, $result:expr) => {
        match $result {
            Ok(value) => value,
            Err(refusal) => return $core.conclude($op, Err(refusal.into())),
        }
    };
}

/// Each must end in [`Core::conclude`], which frees its lane.
pub(crate) struct Op {
    pub client: Option<ClientId>,
    pub user: Arc<User>,
    pub rank: Access,
    /// The server's own user, and not through a hook: the only one who may touch hooks.
    pub is_admin: bool,
    pub from_hook: Option<Text>,
    pub notes: Vec<String>,
    pub lane: Option<LaneId>,
    pub traces: Vec<Trace>,
    /// The id and the owner under which the traces are kept, once they are known.
    pub subject: Option<(Text, Text)>,
    /// The client waits for a second reply.
    pub more: bool,
    /// Set for an event of the server that this one is attached to.
    pub origin: Option<Rc<Origin>>,
}

impl Op {
    pub const SERVER: &str = "PBS_Server";
    pub const SCHEDULER: &str = "Scheduler";
    pub const HOST: &str = "pbs_mom";

    pub fn new(client: Option<ClientId>, user: Arc<User>, rank: Access) -> Self {
        let (notes, traces) = (Vec::new(), Vec::new());
        Self {
            client,
            user,
            rank,
            is_admin: false,
            from_hook: None,
            notes,
            lane: None,
            traces,
            subject: None,
            more: false,
            origin: None,
        }
    }

    /// Something that the server does by itself, in this name.
    pub fn internal(requestor: &str) -> Self {
        Self::new(None, Arc::new(User { name: requestor.into(), ..User::default() }), Access::Manager)
    }

    pub fn about(mut self, id: Text, owner: Text) -> Self {
        self.subject = Some((id, owner));
        self
    }

    pub fn name(&self) -> &Text {
        &self.user.name
    }

    pub fn is_staff(&self) -> bool {
        self.rank >= Access::Operator
    }
}

impl Core {
    pub(crate) fn conclude(&mut self, mut op: Op, result: Result<Reply, Refusal>) {
        self.leave_lane(&mut op);
        if !op.traces.is_empty() {
            let (subject, owner) = op.subject.take().unwrap_or_else(|| {
                let reference = self.new_reference();
                op.notes.push(format!("for what each hook did, run: grapnel explain {reference}"));
                (reference, op.name().clone())
            });
            for trace in op.traces {
                self.journal.record(Change::Trace(Trace { subject: subject.clone(), owner: owner.clone(), ..trace }));
            }
        }
        if let Some(client) = op.client {
            let response = Response { more: op.more && result.is_ok(), result, notes: op.notes };
            self.effects.push(Effect::Reply { client, response });
        }
    }

    /// A name for the traces of what has no id.
    pub(crate) fn new_reference(&mut self) -> Text {
        let ticket = self.ticket();
        text!("ref-{:x}-{ticket}", self.now)
    }

    pub(crate) fn done(&mut self, op: Op) {
        self.conclude(op, Ok(Reply::Done));
    }

    /// `user@host`, as records and attributes name a requestor.
    pub(crate) fn at_server(&self, user: &str) -> Text {
        text!("{user}@{}", self.settings.name)
    }
}
