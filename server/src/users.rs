//! Who a user is. A slow directory service holds up only those who wait for its answer.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::CString;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use grapnel_core::User;
use grapnel_hook_api::{Text, ToText};
use nix::unistd::{self, Gid, Group, Uid};
use tokio::sync::OnceCell;

use crate::job::protocol::Identity;

/// How long a change to a user's groups may go unseen.
const FRESH_FOR: Duration = Duration::from_secs(10);

pub struct Account {
    pub user: Arc<User>,
    uid: u32,
    /// In the order of `user.groups`.
    gids: Vec<u32>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Uid(u32),
    Name(Text),
}

type Answer = Result<Arc<Account>, String>;
type Entry = (Instant, Rc<OnceCell<Answer>>);

pub struct Users {
    own: Arc<Account>,
    known: RefCell<HashMap<Key, Entry>>,
}

impl Users {
    pub fn new() -> Self {
        let (uid, gid) = (Uid::effective().as_raw(), Gid::effective().as_raw());
        // A container may run the server under a number that has no name.
        let own = look_up(&Key::Uid(uid)).unwrap_or_else(|_| {
            let home = std::env::var("HOME").unwrap_or("/".into()).into();
            let user = User { name: uid.to_text(), groups: vec![gid.to_text()], home, shell: "/bin/sh".into() };
            Arc::new(Account { user: Arc::new(user), uid, gids: vec![gid] })
        });
        Self { own, known: RefCell::default() }
    }

    /// The user who runs the server.
    pub fn admin(&self) -> &Text {
        &self.own.user.name
    }

    pub fn is_admin(&self, uid: u32) -> bool {
        uid == self.own.uid
    }

    /// A root server serves everyone, and any other only its own user.
    pub fn serves(&self, uid: u32) -> bool {
        self.is_admin(0) || self.is_admin(uid)
    }

    pub async fn by_uid(&self, uid: u32) -> Answer {
        let found = self.find(Key::Uid(uid)).await;
        if self.is_admin(uid) { found.or_else(|_| Ok(self.own.clone())) } else { found }
    }

    pub async fn by_name(&self, name: &Text) -> Answer {
        self.find(Key::Name(name.clone())).await
    }

    /// The numbers under which a job of this user and group runs.
    pub async fn identity(&self, user: &Text, group: &str) -> Result<Identity, String> {
        let is_own = user == self.admin();
        let account = if is_own { self.by_uid(self.own.uid).await } else { self.find(Key::Name(user.clone())).await }?;
        if !self.serves(account.uid) {
            return Err(format!("a server that is not root cannot act as {user}"));
        }
        let gid = match account.user.groups.iter().position(|name| name == group || group.is_empty()) {
            _ if !self.is_admin(0) => Gid::effective().as_raw(),
            Some(position) => account.gids[position],
            None => return Err(format!("{user} is not in the group {group}")),
        };
        Ok(Identity { uid: account.uid, gid, groups: account.gids.clone() })
    }

    async fn find(&self, key: Key) -> Answer {
        let cell = {
            let mut known = self.known.borrow_mut();
            let (asked, cell) = known.entry(key.clone()).or_insert_with(|| (Instant::now(), Rc::default()));
            if cell.get().is_some_and(|answer| answer.is_err() || asked.elapsed() > FRESH_FOR) {
                (*asked, *cell) = (Instant::now(), Rc::default());
            }
            cell.clone()
        };
        let ask =
            async || tokio::task::spawn_blocking(move || look_up(&key)).await.map_err(|error| error.to_string())?;
        cell.get_or_init(ask).await.clone()
    }
}

fn look_up(key: &Key) -> Answer {
    let (found, shown) = match key {
        Key::Uid(uid) => (unistd::User::from_uid(Uid::from_raw(*uid)), uid.to_text()),
        Key::Name(name) => (unistd::User::from_name(name), name.clone()),
    };
    let failed = |error: nix::Error| format!("cannot look up the user {shown}: {error}");
    let entry = found.map_err(failed)?.ok_or_else(|| format!("the system knows no user {shown}"))?;
    let others = unistd::getgrouplist(&CString::new(&*entry.name).unwrap_or_default(), entry.gid).map_err(failed)?;
    let gids: Vec<_> = [entry.gid].into_iter().chain(others.into_iter().filter(|gid| *gid != entry.gid)).collect();
    let group_name = |gid: &Gid| Group::from_gid(*gid).ok().flatten().map_or(gid.to_text(), |group| group.name.into());
    let user = User {
        groups: gids.iter().map(group_name).collect(),
        home: entry.dir.to_string_lossy().into(),
        shell: if entry.shell.as_os_str().is_empty() { "/bin/sh".into() } else { entry.shell.to_string_lossy().into() },
        name: entry.name.into(),
    };
    let gids = gids.iter().map(|gid| gid.as_raw()).collect();
    Ok(Arc::new(Account { user: Arc::new(user), uid: entry.uid.as_raw(), gids }))
}
