//! Who a caller is, and what their rank and the access lists allow.

use std::sync::Arc;

use foldhash::HashMap;
use grapnel_hook_api::attribute::server;
use grapnel_hook_api::{Access, Attr, Attrs, Code, Refusal, Text};

use crate::journal::Row;
use crate::op::Op;
use crate::{Caller, ClientId, Core, User};

/// Everyone who has submitted work, as they were last seen: a job needs its owner's home and groups long after.
#[derive(Default)]
pub(crate) struct Users {
    pub all: Vec<Arc<User>>,
    by_name: HashMap<Text, usize>,
}

impl Users {
    pub fn get(&self, name: &str) -> Arc<User> {
        self.by_name.get(name).and_then(|position| self.all.get(*position)).cloned().unwrap_or_default()
    }

    /// The user's position, if this changed anything.
    pub fn put(&mut self, user: &Arc<User>) -> Option<usize> {
        let position = *self.by_name.entry(user.name.clone()).or_insert(self.all.len());
        match self.all.get_mut(position) {
            Some(known) if known == user => return None,
            Some(known) => *known = user.clone(),
            None => self.all.push(user.clone()),
        }
        Some(position)
    }
}

impl Op {
    pub fn require(&self, rank: Access) -> Result<(), Refusal> {
        let who = if rank == Access::Operator { "an operator or a manager" } else { "a manager" };
        if self.rank >= rank { Ok(()) } else { Err(Code::Unauthorized.because(format!("only {who} may do this"))) }
    }

    pub fn require_admin(&self) -> Result<(), Refusal> {
        self.is_admin
            .then_some(())
            .ok_or_else(|| Code::Unauthorized.because("only the server's own user may manage hooks"))
    }

    pub fn require_owner(&self, owner: &str) -> Result<(), Refusal> {
        let allowed = self.name() == owner || self.is_staff();
        allowed.then_some(()).ok_or_else(|| Code::Unauthorized.because("it belongs to another user"))
    }
}

impl Core {
    pub(crate) fn identify(&self, client: ClientId, caller: Caller) -> Op {
        let is_server_user = caller.user.name == self.settings.admin;
        let listed = |attr| self.list_admits(self.server.items(attr), std::slice::from_ref(&caller.user.name));
        let rank = match () {
            () if is_server_user || caller.hook.is_some() || listed(server::MANAGERS) => Access::Manager,
            () if listed(server::OPERATORS) => Access::Operator,
            () => Access::User,
        };
        Op {
            is_admin: is_server_user && caller.hook.is_none(),
            from_hook: caller.hook,
            ..Op::new(Some(client), caller.user, rank)
        }
    }

    pub(crate) fn admit_user(&self, op: &Op) -> Result<(), Refusal> {
        let name = std::slice::from_ref(op.name());
        if op.is_staff() {
            Ok(())
        } else {
            self.check_list(&self.server, server::ACL_USER_ENABLE, server::ACL_USERS, name)
        }
    }

    pub(crate) fn remember_user(&mut self, user: &Arc<User>) {
        if let Some(position) = self.users.put(user) {
            self.journal.touch(Row::User(position as u64));
        }
    }

    /// An access list counts only while its switch is on.
    pub(crate) fn check_list(&self, attrs: &Attrs, switch: Attr, list: Attr, names: &[Text]) -> Result<(), Refusal> {
        if !attrs.is_true(switch) || self.list_admits(attrs.items(list), names) {
            return Ok(());
        }
        Err(Code::Unauthorized.because(format!(
            "the {}'s {} does not admit {}",
            list.kind().name(),
            list.name(),
            names.join(" or ")
        )))
    }

    /// Entries are `[+|-]NAME[@HOST]`. One that names the caller outweighs `*` and a bare sign.
    fn list_admits(&self, entries: &[Text], names: &[Text]) -> bool {
        let mut otherwise = false;
        for entry in entries {
            let (admits, entry) = (!entry.starts_with('-'), entry.trim_start_matches(['+', '-']));
            let (name, host) = entry.split_once('@').unwrap_or((entry, "*"));
            let here =
                host.strip_prefix('*').map_or(self.is_this_server(host), |domain| self.settings.name.ends_with(domain));
            match name {
                "" | "*" if here => otherwise = admits,
                _ if here && names.iter().any(|own| own == name) => return admits,
                _ => {}
            }
        }
        otherwise
    }

    pub(crate) fn is_this_server(&self, host: &str) -> bool {
        let short = |name: &str| Text::from(name.split(['.', ':']).next().unwrap_or_default());
        host.is_empty() || host == "localhost" || short(host).eq_ignore_ascii_case(&short(&self.settings.name))
    }
}
