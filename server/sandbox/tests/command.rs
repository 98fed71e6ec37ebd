#![cfg(test)]

use turnproof_domain::Toolchain;
use turnproof_sandbox::command::{CommandJob, CommandSandbox, Layer, Limit, Limits};

#[tokio::test]
async fn one_process_that_keeps_growing_is_stopped_at_the_memory_limit() {
    let env = [("PATH".into(), "/usr/bin:/bin".into())].into();
    let toolchain = Toolchain { root: "/srv/shop".into(), env, ..Toolchain::default() };
    let sandbox = CommandSandbox::new(&toolchain, &[]).await.unwrap();
    let limits = Limits { memory_bytes: 128 << 20, ..Limits::lasting(120.0) };
    // `tail` holds all of a line until it ends, and a stream of zero bytes has no line break.
    for (script, code, limit) in [
        ("head -c 1000000 /dev/zero | tail | wc -c", Some(0), None),
        ("cat /dev/zero | tail", None, Some(Limit::Memory)),
    ] {
        let command = ["/bin/sh", "-c", script].map(String::from);
        let job = CommandJob {
            command: &command,
            layer: Layer::Empty,
            files: Vec::new(),
            reports: &[],
            limits,
        };
        let exit = sandbox.run(job).await.unwrap();
        assert_eq!((exit.code, exit.limit), (code, limit), "{}", exit.output);
    }
}
