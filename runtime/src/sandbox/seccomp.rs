//! The system calls that a confined hook may make.
//!
//! Any call that is not listed fails with `ENOSYS`: tracing, mounting, namespaces, modules, keys, BPF,
//! `io_uring`, System V IPC and whatever a later kernel adds. Some arguments of listed calls fail with `EPERM`.

use std::collections::BTreeMap;

use libc::*;
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule};

use super::{Plan, landlock};
use crate::protocol::{Identity, Setup};

/// It has this number on every architecture, and no name in `libc` on some.
const FCHMODAT2: c_long = 452;
const SET_OWNER_EX: c_int = 15;
const SET_OWNER_IOCTLS: [c_int; 2] = [0x8901, 0x8902];

#[rustfmt::skip]
const ALLOWED: &[c_long] = &[
    // Descriptors that it has.
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev, SYS_preadv2,
    SYS_pwritev2, SYS_lseek, SYS_close, SYS_close_range, SYS_dup, SYS_dup3, SYS_fcntl, SYS_ioctl, SYS_flock, SYS_fsync,
    SYS_fdatasync, SYS_ftruncate, SYS_fallocate, SYS_copy_file_range, SYS_splice, SYS_pipe2, SYS_getdents64,
    // Files by name, which the view confines.
    SYS_openat, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat, SYS_faccessat2,
    SYS_readlinkat, SYS_getcwd, SYS_chdir, SYS_fchdir, SYS_mkdirat, SYS_mknodat, SYS_unlinkat, SYS_renameat,
    SYS_renameat2, SYS_linkat, SYS_symlinkat, SYS_truncate, SYS_umask, SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr,
    SYS_listxattr, SYS_llistxattr, SYS_flistxattr,
    // Its own memory.
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_mincore, SYS_membarrier,
    SYS_get_mempolicy, SYS_mbind,
    // Waiting and time.
    SYS_futex, SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_eventfd2, SYS_nanosleep,
    SYS_clock_nanosleep, SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_times, SYS_getitimer,
    SYS_setitimer, SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_delete, SYS_timerfd_create,
    SYS_timerfd_settime, SYS_timerfd_gettime, SYS_sched_yield, SYS_restart_syscall,
    // Signals.
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigsuspend, SYS_rt_sigpending, SYS_rt_sigtimedwait,
    SYS_sigaltstack, SYS_signalfd4, SYS_kill, SYS_tgkill,
    // Threads and children. `clone3` is missing because a filter cannot read its flags; the C library then uses `clone`.
    SYS_clone, SYS_execve, SYS_execveat, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_set_tid_address,
    SYS_set_robust_list, SYS_rseq, SYS_prctl, SYS_setsid, SYS_setpgid, SYS_prlimit64, SYS_setpriority,
    SYS_sched_setaffinity,
    // Ids and capabilities, which it can only keep or give up.
    SYS_setuid, SYS_setgid, SYS_setreuid, SYS_setregid, SYS_setresuid, SYS_setresgid, SYS_setgroups, SYS_capset,
    // Facts about itself and the machine.
    SYS_getpid, SYS_gettid, SYS_getppid, SYS_getpgid, SYS_getsid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
    SYS_getresuid, SYS_getresgid, SYS_getgroups, SYS_capget, SYS_getrusage, SYS_getpriority, SYS_sched_getaffinity,
    SYS_sched_getparam, SYS_sched_getscheduler, SYS_sched_get_priority_max, SYS_sched_get_priority_min, SYS_getcpu,
    SYS_uname, SYS_sysinfo, SYS_getrandom,
    // Sockets. Only `socket` and `socketpair` make one, and their arguments are checked.
    SYS_socket, SYS_socketpair, SYS_connect, SYS_bind, SYS_listen, SYS_accept, SYS_accept4, SYS_shutdown,
    SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_setsockopt, SYS_sendto, SYS_recvfrom, SYS_sendmsg,
    SYS_recvmsg, SYS_sendmmsg, SYS_recvmmsg,
];

/// What changes a file's mode, owner, times or attributes, which Landlock does not cover.
#[rustfmt::skip]
const METADATA: &[c_long] = &[
    SYS_fchmod, SYS_fchmodat, FCHMODAT2, SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_setxattr, SYS_lsetxattr,
    SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
];

/// Older forms of the calls above.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
mod older {
    use libc::*;
    pub const ALLOWED: &[c_long] = &[
        SYS_open, SYS_creat, SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_mkdir, SYS_rmdir, SYS_unlink,
        SYS_rename, SYS_link, SYS_symlink, SYS_getdents, SYS_dup2, SYS_pipe, SYS_poll, SYS_select, SYS_epoll_create,
        SYS_epoll_wait, SYS_alarm, SYS_pause, SYS_time, SYS_getpgrp, SYS_getrlimit, SYS_setrlimit, SYS_arch_prctl,
        SYS_sendfile, SYS_fadvise64, SYS_fork, SYS_vfork,
    ];
    pub const METADATA: &[c_long] = &[SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes];
    pub const FORK: &[c_long] = &[SYS_fork, SYS_vfork];
    pub const OPEN: &[c_long] = &[SYS_open];
}

#[cfg(not(target_arch = "x86_64"))]
mod older {
    pub const ALLOWED: &[libc::c_long] = &[];
    pub const METADATA: &[libc::c_long] = &[];
    pub const FORK: &[libc::c_long] = &[];
    pub const OPEN: &[libc::c_long] = &[];
}

/// An argument's position, a comparison and a value.
type Condition = (u8, SeccompCmpOp, c_int);
/// A call, and the conditions under which the rule holds: all of them, or always if there are none.
type Rule = (c_long, Vec<Condition>);

pub fn restrict(setup: &Setup, plan: &Plan) -> Result<(), seccompiler::Error> {
    let always = |lists: &[&[c_long]]| lists.concat().into_iter().map(|call| (call, Vec::new())).collect::<Vec<Rule>>();
    apply(refused(setup, plan), SeccompAction::Errno(EPERM as u32), SeccompAction::Allow)?;
    // With Landlock alone these would reach every file of the hook's user. Without a grant to write they could
    // only matter in the private folder, so they do nothing and succeed, and copying a file there still works.
    if !plan.namespaces && setup.hook.grants.write.is_empty() {
        apply(always(&[METADATA, older::METADATA]), SeccompAction::Errno(0), SeccompAction::Allow)?;
    }
    let allowed = always(&[ALLOWED, METADATA, older::ALLOWED, older::METADATA]);
    apply(allowed, SeccompAction::Allow, SeccompAction::Errno(ENOSYS as u32))
}

fn refused(setup: &Setup, plan: &Plan) -> Vec<Rule> {
    let grants = &setup.hook.grants;
    let has = |position, flags: c_int| (position, MaskedEq(flags as u64), flags);
    let mut rules = vec![
        // Limits and priorities: its own alone.
        (SYS_prlimit64, vec![(0, Ne, 0)]),
        (SYS_sched_setaffinity, vec![(0, Ne, 0)]),
        (SYS_setpriority, vec![(0, Ne, PRIO_PROCESS as c_int)]),
        (SYS_setpriority, vec![(1, Ne, 0)]),
        // A descriptor's owner is sent signals.
        (SYS_fcntl, vec![(1, Eq, F_SETOWN)]),
        (SYS_fcntl, vec![(1, Eq, SET_OWNER_EX)]),
        // A pair of streams reaches nothing else, but a datagram socket can send to any address.
        (SYS_socketpair, vec![(0, Ne, AF_UNIX)]),
        (SYS_socketpair, vec![(1, MaskedEq(0b1011), SOCK_DGRAM)]),
        (SYS_socketpair, vec![(1, MaskedEq(0b1011), SOCK_RAW)]),
        // Of netlink, only the list of addresses, which resolving a name reads.
        (SYS_socket, vec![(0, Eq, AF_NETLINK), (2, Ne, NETLINK_ROUTE)]),
    ];
    rules.extend(SET_OWNER_IOCTLS.into_iter().chain([TIOCSTI as c_int]).map(|code| (SYS_ioctl, vec![(1, Eq, code)])));
    let namespaces =
        [CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWIPC, CLONE_NEWUTS, CLONE_NEWCGROUP];
    rules.extend(namespaces.map(|flag| (SYS_clone, vec![has(0, flag)])));

    let families = [(AF_INET, grants.net), (AF_INET6, grants.net), (AF_NETLINK, grants.net), (AF_UNIX, grants.pbs)];
    let others = families.into_iter().filter(|(_, granted)| *granted).map(|(family, _)| (0, Ne, family));
    rules.push((SYS_socket, others.collect()));

    if !setup.may_start_processes() {
        rules.extend([SYS_execve, SYS_execveat].iter().chain(older::FORK).map(|&call| (call, Vec::new())));
        rules.push((SYS_clone, vec![(0, MaskedEq(CLONE_THREAD as u64), 0)]));
    }

    let own_pid = std::process::id() as c_int;
    if setup.identity == Identity::Root {
        // It is to signal jobs, so only the plain ways to hit the server can be closed.
        let spared = [setup.server_pid, -setup.server_group, -1, nix::unistd::getppid().as_raw()];
        rules.extend(spared.into_iter().flat_map(|pid| [SYS_kill, SYS_tgkill].map(|call| (call, vec![(0, Eq, pid)]))));
    } else if !plan.hides_processes && plan.landlock < Some(landlock::SIGNALS) {
        rules.push((SYS_kill, vec![(0, Ne, own_pid), (0, Ne, -own_pid), (0, Ne, 0)]));
        rules.push((SYS_tgkill, vec![(0, Ne, own_pid)]));
    }

    if !plan.namespaces && plan.landlock < Some(landlock::TRUNCATION) {
        // Opening a file truncates it even if it is not opened for writing.
        rules.push((SYS_truncate, Vec::new()));
        for (call, position) in older::OPEN.iter().map(|&call| (call, 1)).chain([(SYS_openat, 2)]) {
            let truncates = |mode| (call, vec![(position, MaskedEq((O_TRUNC | O_ACCMODE) as u64), O_TRUNC | mode)]);
            rules.extend([O_RDONLY, O_ACCMODE].map(truncates));
        }
    }
    rules
}

fn apply(rules: Vec<Rule>, on_match: SeccompAction, otherwise: SeccompAction) -> Result<(), seccompiler::Error> {
    let condition = |(position, comparison, value): Condition| {
        SeccompCondition::new(position, SeccompCmpArgLen::Dword, comparison, u64::from(value as u32))
    };
    let (always, conditional): (Vec<_>, Vec<_>) = rules.into_iter().partition(|(_, conditions)| conditions.is_empty());
    let mut table = BTreeMap::<_, Vec<_>>::new();
    for (call, conditions) in conditional {
        let conditions = conditions.into_iter().map(condition).collect::<Result<_, _>>()?;
        table.entry(call).or_default().push(SeccompRule::new(conditions)?);
    }
    table.extend(always.into_iter().map(|(call, _)| (call, Vec::new())));
    let filter = SeccompFilter::new(table, otherwise, on_match, std::env::consts::ARCH.try_into()?)?;
    seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter)?)
}
