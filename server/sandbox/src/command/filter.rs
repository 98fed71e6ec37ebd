//! The system calls that a project's tests may not make. Compilers and runtimes need most others.

use crate::Error;
use libc::*;
use seccompiler::SeccompAction;

use crate::seccomp::{self, REFUSE};

#[rustfmt::skip]
const REFUSED: &[c_long] = &[
    // These hold memory that belongs to no process and no file, and so would escape the limits.
    SYS_memfd_create, SYS_shmget, SYS_msgget, SYS_mq_open,
    // These would make new mounts or namespaces.
    SYS_unshare, SYS_setns, SYS_mount, SYS_umount2, SYS_fsopen, SYS_open_tree, SYS_pivot_root,
    // No test needs these, and they open much of the kernel.
    SYS_add_key, SYS_keyctl, SYS_request_key, SYS_bpf, SYS_perf_event_open, SYS_userfaultfd,
    SYS_io_uring_setup, SYS_open_by_handle_at,
];

pub fn in_hexadecimal() -> Result<String, Error> {
    let rules = REFUSED.iter().map(|call| (*call, Vec::new())).collect();
    let program = seccomp::program(rules, REFUSE, SeccompAction::Allow);
    program.map(hex::encode).map_err(|error| Error::NoIsolation(error.to_string()))
}
