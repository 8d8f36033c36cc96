//! Temporary folders and child processes, which must not outlive scrimp even when it is interrupted.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use shared_child::SharedChild;

use crate::{Diagnostic, Result};

/// What an interruption has to undo.
struct Live {
    watching_signals: bool,
    folders: Vec<PathBuf>,
    children: Vec<Arc<SharedChild>>,
}

static LIVE: Mutex<Live> = Mutex::new(Live { watching_signals: false, folders: Vec::new(), children: Vec::new() });

fn live() -> MutexGuard<'static, Live> {
    let mut live = LIVE.lock().unwrap_or_else(PoisonError::into_inner);
    if !std::mem::replace(&mut live.watching_signals, true) {
        #[cfg(unix)]
        watch_signals();
    }
    live
}

#[cfg(unix)]
fn watch_signals() {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ]).expect("they can be caught");
    std::thread::spawn(move || {
        // With SIGXFSZ caught, a write past the file size limit fails like one to a full disk.
        let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else { return };
        // The lock is held to the end, so nothing new starts. Errors are ignored: each step is a last attempt.
        let live = live();
        for child in &live.children {
            let _ = child.kill().and_then(|()| child.wait());
        }
        for folder in &live.folders {
            // Moving it first stops other threads from adding files while it is being emptied.
            let aside = folder.with_extension("gone");
            let _ = fs::rename(folder, &aside).and_then(|()| fs::remove_dir_all(&aside));
        }
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    });
}

/// A temporary folder that goes away when it is dropped or scrimp is interrupted.
pub struct Scratch(PathBuf);

impl Scratch {
    /// A folder among the system's temporary files.
    pub fn new() -> Result<Scratch> {
        let parent = std::env::temp_dir();
        Self::new_in(&parent).map_err(|cause| Diagnostic::io("create a temporary folder in", &parent, cause))
    }

    pub(super) fn new_in(parent: &Path) -> io::Result<Scratch> {
        let mut live = live();
        let mut builder = tempfile::Builder::new();
        let folder = builder.prefix(".scrimp-").disable_cleanup(true).make_in(parent, |path| fs::create_dir(path))?;
        live.folders.push(folder.path().to_owned());
        Ok(Scratch(folder.path().to_owned()))
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Writes the file `name` in the folder, with any folders that it needs, and returns its path.
    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.0.join(name);
        // The lock keeps an interruption from removing the folder just before we would make it again.
        let folders = live();
        let made = path.parent().map_or(Ok(()), fs::create_dir_all);
        drop(folders);
        made.and_then(|()| fs::write(&path, bytes)).map_err(|cause| Diagnostic::io("write", &path, cause))?;
        Ok(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut live = live();
        // A folder that cannot be removed is no reason to fail work that is done.
        let _ = fs::remove_dir_all(&self.0);
        live.folders.retain(|folder| *folder != self.0);
    }
}

/// Runs another program to its end. If scrimp is interrupted, the program is stopped first.
pub fn run_program(command: &mut Command) -> Result<ExitStatus> {
    let mut run = || {
        let child = {
            let mut live = live();
            let child = Arc::new(SharedChild::spawn(command)?);
            live.children.push(child.clone());
            child
        };
        let status = child.wait();
        live().children.retain(|other| !Arc::ptr_eq(other, &child));
        status
    };
    run().map_err(|cause| Diagnostic::io("run", command.get_program().as_ref(), cause))
}
