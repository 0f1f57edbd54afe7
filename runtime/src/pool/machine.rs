//! Answers a worker's questions about the machine. Any of them may block, as LDAP and NFS do.

use std::ffi::CString;
use std::path::PathBuf;
use std::sync::Mutex;

use nix::unistd::{Gid, Group, User, getgrouplist};

use crate::engine::{GroupEntry, Lookup, UserEntry};
use crate::protocol::{Fact, Question};

pub fn answer(question: Question, private: &[PathBuf]) -> Fact {
    match question {
        Question::Users(which) => Fact::Users(users(which).into_iter().map(user_entry).collect()),
        Question::Groups(which) => Fact::Groups(groups(which).into_iter().map(group_entry).collect()),
        Question::GroupIds { user, primary } => {
            let ids = CString::new(user).ok().and_then(|user| getgrouplist(&user, primary.into()).ok());
            Fact::GroupIds(ids.map_or(vec![primary], |ids| ids.into_iter().map(Gid::as_raw).collect()))
        }
        Question::Exists(path) => {
            // Every private name is said to exist, which tells nothing.
            let private: Vec<_> = private.iter().filter_map(|path| path.canonicalize().ok()).collect();
            let mut steps = path.ancestors().take(64).filter_map(|step| step.canonicalize().ok());
            Fact::Exists(path.exists() || steps.any(|step| private.iter().any(|folder| step.starts_with(folder))))
        }
    }
}

fn users(which: Lookup) -> Vec<User> {
    match which {
        Lookup::Name(name) => User::from_name(&name).into_iter().flatten().collect(),
        Lookup::Id(id) => User::from_uid(id.into()).into_iter().flatten().collect(),
        Lookup::All => enumerate(libc::setpwent, libc::getpwent, libc::endpwent),
    }
}

fn groups(which: Lookup) -> Vec<Group> {
    match which {
        Lookup::Name(name) => Group::from_name(&name).into_iter().flatten().collect(),
        Lookup::Id(id) => Group::from_gid(id.into()).into_iter().flatten().collect(),
        Lookup::All => enumerate(libc::setgrent, libc::getgrent, libc::endgrent),
    }
}

fn enumerate<Raw, Entry: for<'a> From<&'a Raw>>(
    rewind: unsafe extern "C" fn(),
    next: unsafe extern "C" fn() -> *mut Raw,
    close: unsafe extern "C" fn(),
) -> Vec<Entry> {
    static CURSOR: Mutex<()> = Mutex::new(());
    let _cursor = CURSOR.lock();
    // SAFETY: the lock guards the C library's one cursor, and each entry is copied before the next is asked for.
    unsafe {
        rewind();
        let entries = std::iter::from_fn(|| next().as_ref().map(Entry::from)).collect();
        close();
        entries
    }
}

fn user_entry(user: User) -> UserEntry {
    UserEntry {
        name: user.name,
        uid: user.uid.as_raw(),
        gid: user.gid.as_raw(),
        gecos: user.gecos.to_string_lossy().into(),
        home: user.dir.to_string_lossy().into(),
        shell: user.shell.to_string_lossy().into(),
    }
}

fn group_entry(group: Group) -> GroupEntry {
    GroupEntry { name: group.name, gid: group.gid.as_raw(), members: group.mem }
}
