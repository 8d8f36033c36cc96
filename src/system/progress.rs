//! Tells a user at a terminal what a long link is doing.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(250);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Does `work`. Once a link that began at `start` has lasted a while, a line on standard error names the `step`.
pub fn during<T>(start: Instant, step: &str, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (working, watcher) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut is_shown = false;
            while watcher.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                is_shown = start.elapsed() >= PATIENCE
                    && write!(std::io::stderr(), "{CLEAR_LINE}scrimp: {step} ({} s)", start.elapsed().as_secs())
                        .is_ok();
            }
            is_shown.then(|| write!(std::io::stderr(), "{CLEAR_LINE}"))
        });
        let _working = working;
        work()
    })
}
