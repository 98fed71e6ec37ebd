//! The system calls that code under test may make. It can compute, and use threads and its `/tmp`.

use std::collections::BTreeMap;

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

#[rustfmt::skip]
const ALLOWED: &[c_long] = &[
    // Memory
    SYS_brk, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap, SYS_madvise,
    // Files
    SYS_openat, SYS_close, SYS_read, SYS_readv, SYS_pread64, SYS_write, SYS_writev, SYS_pwrite64,
    SYS_lseek, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_getdents64, SYS_readlinkat, SYS_faccessat,
    SYS_faccessat2, SYS_fcntl, SYS_ioctl, SYS_dup, SYS_dup3, SYS_getcwd, SYS_chdir, SYS_mkdirat,
    SYS_unlinkat, SYS_renameat, SYS_renameat2, SYS_ftruncate, SYS_fsync, SYS_umask,
    // The channel to the supervisor, and asyncio's wake-up pair. Nothing can bind or connect.
    SYS_socketpair, SYS_sendto, SYS_recvfrom, SYS_getsockname, SYS_pipe2, SYS_ppoll, SYS_pselect6,
    SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait,
    // Threads and signals
    SYS_futex, SYS_set_robust_list, SYS_rseq, SYS_gettid, SYS_sched_yield, SYS_sched_getaffinity,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack, SYS_setitimer,
    SYS_restart_syscall, SYS_exit, SYS_exit_group,
    // Time, randomness and information about the process itself
    SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_clock_nanosleep, SYS_nanosleep,
    SYS_getrandom, SYS_getpid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getrusage,
    SYS_prlimit64, SYS_times, SYS_uname,
];

/// Older forms of the calls in `ALLOWED`, which newer architectures never had.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const ALLOWED_LEGACY: &[c_long] = &[
    SYS_open, SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_mkdir, SYS_rmdir, SYS_unlink,
    SYS_rename, SYS_dup2, SYS_pipe, SYS_poll, SYS_select, SYS_epoll_wait, SYS_alarm, SYS_time,
];
#[cfg(not(target_arch = "x86_64"))]
const ALLOWED_LEGACY: &[c_long] = &[];

/// The calls that are needed to set up a jail, besides `clone`.
#[rustfmt::skip]
const SETTING_UP: &[c_long] = &[
    SYS_unshare, SYS_setns, SYS_mount, SYS_setsid, SYS_capset, SYS_prctl, SYS_close_range,
    SYS_sendmsg, SYS_wait4,
    #[cfg(target_arch = "x86_64")]
    SYS_fork,
];

/// Refused calls return ENOSYS, so glibc falls back from clone3, whose flags a filter cannot read.
pub const REFUSE: SeccompAction = SeccompAction::Errno(ENOSYS as u32);

/// Returns two filters: the jailer's, which its jails inherit, and one that each jail adds so that
/// it cannot set up others. The kernel is slow to install a long filter, so only the first is long.
pub fn programs() -> Result<[Vec<u8>; 2], BackendError> {
    let always = |call: &c_long| (*call, Vec::new());
    let allowed = [ALLOWED, ALLOWED_LEGACY, SETTING_UP, &[SYS_clone]].concat();
    let mut given_up: Rules = SETTING_UP.iter().map(always).collect();
    let thread = SeccompCmpOp::MaskedEq(CLONE_THREAD as u64);
    let no_thread = SeccompCondition::new(0, SeccompCmpArgLen::Dword, thread, 0)?;
    given_up.insert(SYS_clone, vec![SeccompRule::new(vec![no_thread])?]);
    Ok([
        program(allowed.iter().map(always).collect(), SeccompAction::Allow, REFUSE)?,
        program(given_up, REFUSE, SeccompAction::Allow)?,
    ])
}

type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// Compiles a filter to the kernel's 8-byte BPF instructions.
pub fn program(
    rules: Rules,
    matching: SeccompAction,
    otherwise: SeccompAction,
) -> Result<Vec<u8>, BackendError> {
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(rules, otherwise, matching, architecture)?;
    let instructions = BpfProgram::try_from(filter)?.into_iter().flat_map(|step| {
        [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
    });
    Ok(instructions.collect())
}
