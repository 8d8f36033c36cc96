//! Writing results, so that an existing file is replaced only by a complete one.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Scratch;
use crate::{Diagnostic, Result};

/// Linux gives up at the same depth.
const MAX_SYMBOLIC_LINKS: usize = 40;

/// Writes a whole file, or standard output for `-`.
pub fn write_output(path: &Path, bytes: &[u8]) -> Result<()> {
    if path == "-" {
        return print(bytes);
    }
    let output = PendingOutput::new(path)?;
    fs::write(output.path(), bytes).map_err(|cause| Diagnostic::io("write", path, cause))?;
    output.commit()
}

/// Refuses an output that is one of the inputs.
pub fn spare_inputs(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    let Ok(output) = output.canonicalize() else { return Ok(()) };
    match inputs.iter().find(|input| input.canonicalize().is_ok_and(|input| input == output)) {
        Some(input) => Err(Diagnostic::error("the output would replace this input").in_file(input.display())),
        None => Ok(()),
    }
}

/// Writes to standard output. A reader that has stopped listening is no error.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    write_stream(io::stdout().lock(), bytes.as_ref())
        .map_err(|cause| Diagnostic::io("write", "<stdout>".as_ref(), cause))
}

fn write_stream(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

/// A file in the making. It takes its destination's place on [`commit`](Self::commit), and otherwise vanishes.
pub struct PendingOutput {
    /// The path as the user gave it.
    name: PathBuf,
    /// The file to replace; `None` for a device, a pipe or standard output, which are written into.
    replaces: Option<PathBuf>,
    path: PathBuf,
    _folder: Scratch,
}

impl PendingOutput {
    /// Prepares to write `destination`.
    pub fn new(destination: &Path) -> Result<PendingOutput> {
        let fail = |cause| Diagnostic::io("write", destination, cause);
        let is_stream = destination == "-" || fs::metadata(destination).is_ok_and(|found| !found.is_file());
        let replaces = (!is_stream).then(|| follow_links(destination)).transpose().map_err(fail)?;
        // A rename is atomic only within one file system.
        let parent = replaces.as_deref().and_then(Path::parent).map_or_else(std::env::temp_dir, Path::to_owned);
        let folder = Scratch::new_in(&parent).map_err(fail)?;
        let path = folder.path().join(destination.file_name().unwrap_or("output".as_ref()));
        Ok(PendingOutput { name: destination.to_owned(), replaces, path, _folder: folder })
    }

    /// Where to write meanwhile. It has the destination's file name.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts the finished file in place.
    pub fn commit(self) -> Result<()> {
        let outcome = match &self.replaces {
            Some(file) => fs::rename(&self.path, file),
            None => fs::read(&self.path).and_then(|bytes| match self.name.to_str() {
                Some("-") => write_stream(io::stdout().lock(), &bytes),
                _ => write_stream(fs::File::create(&self.name)?, &bytes),
            }),
        };
        outcome.map_err(|cause| Diagnostic::io("write", &self.name, cause))
    }
}

/// The file that `path` leads to. Unlike with `canonicalize`, it need not exist.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_SYMBOLIC_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}
