//! The users of an offline server. One who does not exist on this machine is made up, also for hooks' look-ups.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::Arc;

use grapnel_core::User;
use grapnel_hook_api::{Text, text};
use grapnel_runtime::Accounts;
use nix::unistd::{self, Group, getgrouplist};

const DEFAULT_GROUP: &str = "users";

#[derive(Default)]
pub struct Users {
    pub made_up: Accounts,
    known: HashMap<Text, Arc<User>>,
}

impl Users {
    /// A user who is the same on every machine.
    pub fn make_up(&mut self, name: &str, groups: &[Text]) -> Arc<User> {
        let groups = if groups.is_empty() { vec![DEFAULT_GROUP.into()] } else { groups.to_vec() };
        let user = Arc::new(User { name: name.into(), groups, home: text!("/home/{name}"), shell: "/bin/sh".into() });
        self.made_up.add(name, &user.groups, &user.home, &user.shell);
        self.known.insert(name.into(), user.clone());
        user
    }

    pub fn known(&self, name: &str) -> Option<Arc<User>> {
        self.known.get(name).cloned()
    }

    /// The machine's user if there is one, with `group` as the primary group if it is given.
    pub fn real_or_made_up(&mut self, name: &str, group: Option<&Text>) -> Arc<User> {
        let mut user = self
            .known(name)
            .or_else(|| on_machine(name).map(Arc::new))
            .unwrap_or_else(|| self.make_up(name, group.map_or(&[], std::slice::from_ref)));
        self.known.entry(name.into()).or_insert_with(|| user.clone());
        if let Some(group) = group.filter(|group| user.groups.first() != Some(group)) {
            Arc::make_mut(&mut user).groups.insert(0, group.clone());
        }
        user
    }
}

fn on_machine(name: &str) -> Option<User> {
    let found = unistd::User::from_name(name).ok()??;
    let others = getgrouplist(&CString::new(name).ok()?, found.gid).ok()?.into_iter().filter(|id| *id != found.gid);
    let groups = [found.gid].into_iter().chain(others).filter_map(|id| Some(Group::from_gid(id).ok()??.name.into()));
    let [home, shell] = [&found.dir, &found.shell].map(|path| path.to_string_lossy().into());
    Some(User { name: name.into(), groups: groups.collect(), home, shell })
}
