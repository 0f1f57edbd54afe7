//! Users and groups that a simulation has made up. A look-up that they do not answer goes to the machine.

use grapnel_hook_api::Text;

use crate::engine::{GroupEntry, Lookup, UserEntry};
use crate::protocol::{Fact, Question};

/// Above the ids that machines hand out.
const FIRST_ID: u32 = 2_000_000_000;

#[derive(Default)]
pub struct Accounts {
    users: Vec<UserEntry>,
    groups: Vec<GroupEntry>,
}

impl Accounts {
    /// The first of the groups is the user's primary one.
    pub fn add(&mut self, name: &str, groups: &[Text], home: &str, shell: &str) {
        let ids: Vec<_> = groups.iter().map(|group| self.join(group, name)).collect();
        let (uid, gid) = (FIRST_ID + self.users.len() as u32, ids.first().copied().unwrap_or(FIRST_ID));
        let (name, home, shell) = (name.into(), home.into(), shell.into());
        self.users.push(UserEntry { name, uid, gid, gecos: String::new(), home, shell });
    }

    fn join(&mut self, group: &str, user: &str) -> u32 {
        let position = self.groups.iter().position(|known| known.name == group).unwrap_or(self.groups.len());
        let gid = FIRST_ID + position as u32;
        if position == self.groups.len() {
            self.groups.push(GroupEntry { name: group.into(), gid, members: Vec::new() });
        }
        self.groups[position].members.push(user.into());
        gid
    }

    pub(super) fn answer(&self, question: &Question) -> Option<Fact> {
        fn find<T: Clone>(entries: &[T], which: &Lookup, key: fn(&T) -> (&str, u32)) -> Option<Vec<T>> {
            let is_wanted = |entry: &&T| match which {
                Lookup::Name(name) => key(entry).0 == name,
                Lookup::Id(id) => key(entry).1 == *id,
                Lookup::All => true,
            };
            Some(entries.iter().filter(is_wanted).cloned().collect::<Vec<_>>()).filter(|found| !found.is_empty())
        }
        match question {
            Question::Users(which) => find(&self.users, which, |user| (&user.name, user.uid)).map(Fact::Users),
            Question::Groups(which) => find(&self.groups, which, |group| (&group.name, group.gid)).map(Fact::Groups),
            Question::GroupIds { user, primary } if self.users.iter().any(|known| known.name == *user) => {
                let others = self.groups.iter().filter(|group| group.gid != *primary && group.members.contains(user));
                Some(Fact::GroupIds([*primary].into_iter().chain(others.map(|group| group.gid)).collect()))
            }
            _ => None,
        }
    }
}
