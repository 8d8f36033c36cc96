//! What passes report. Each parallel task has a journal of its own, and they are read in a fixed order.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::BuildHasher;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

/// Collects counts and output.
#[derive(Debug, Default)]
pub struct Journal {
    wants_counts: bool,
    wants_remarks: bool,
    entries: Mutex<Entries>,
}

#[derive(Debug, Default)]
struct Entries {
    counts: BTreeMap<(&'static str, &'static str), usize>,
    times: BTreeMap<&'static str, Duration>,
    output: Vec<Output>,
}

/// Something for the user to see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// A report or a dump.
    Text(String),
    /// A file to write. Its name has no folder.
    File {
        name: String,
        content: String,
    },
    Remark(Remark),
}

/// A decision that a pass made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub function: String,
    /// The line of the source, given debug information.
    pub line: Option<u32>,
    pub technique: &'static str,
    pub verdict: Verdict,
    /// For a fusion that was made, the lines of both arms. Those that became one share a row.
    pub aligned: Vec<[Option<String>; 2]>,
}

/// What came of a candidate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The change was made, with these sizes in bytes.
    Applied { before: u32, after: u32 },
    /// The change was not made, for this reason.
    Refused(String),
}

impl Journal {
    /// An empty journal. Text and files are always kept.
    pub fn new(wants_counts: bool, wants_remarks: bool) -> Journal {
        Journal { wants_counts, wants_remarks, entries: Mutex::default() }
    }

    /// Takes the counts, by pass and subject.
    pub fn take_counts(&self) -> BTreeMap<(&'static str, &'static str), usize> {
        std::mem::take(&mut self.entries().counts)
    }

    /// Takes the output.
    pub fn take_output(&self) -> Vec<Output> {
        std::mem::take(&mut self.entries().output)
    }

    pub(crate) fn take_times(&self) -> BTreeMap<&'static str, Duration> {
        std::mem::take(&mut self.entries().times)
    }

    pub(crate) fn add_time(&self, pass: &'static str, time: Duration) {
        *self.entries().times.entry(pass).or_default() += time;
    }

    /// Puts remarks in the order of their functions' names, since a module pass may have used several threads.
    pub(crate) fn sort_remarks(&self) {
        self.entries().output.sort_by_cached_key(|output| match output {
            Output::Remark(remark) => Some(remark.function.clone()),
            _ => None,
        });
    }

    /// How many pieces of output are waiting to be taken.
    pub(crate) fn output_count(&self) -> usize {
        self.entries().output.len()
    }

    /// The remarks after the first `count` pieces of output.
    pub(crate) fn remarks_after(&self, count: usize) -> Vec<Remark> {
        let remark = |output: &Output| if let Output::Remark(remark) = output { Some(remark.clone()) } else { None };
        self.entries().output[count..].iter().filter_map(remark).collect()
    }

    pub(crate) fn wants_remarks(&self) -> bool {
        self.wants_remarks
    }

    #[inline]
    pub(crate) fn count(&self, pass: &'static str, what: &'static str, amount: usize) {
        if self.wants_counts {
            *self.entries().counts.entry((pass, what)).or_default() += amount;
        }
    }

    pub(crate) fn write(&self, output: Output) {
        self.entries().output.push(output);
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().expect("nothing panics while it holds the lock")
    }
}

impl Output {
    /// A file whose name is safe on any system. If `wanted` is not, a hash of it keeps the name distinct.
    pub(crate) fn file(wanted: &str, content: String) -> Output {
        const LONGEST: usize = 160;
        let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
        if wanted.len() <= LONGEST && wanted.chars().all(is_safe) {
            return Output::File { name: wanted.to_owned(), content };
        }
        let clean = |text: &str, limit| text.replace(|letter| !is_safe(letter), "_").chars().take(limit).collect();
        let (stem, extension) = wanted.rsplit_once('.').unwrap_or((wanted, "txt"));
        let (stem, extension): (String, String) = (clean(stem, LONGEST), clean(extension, 8));
        let hash = rustc_hash::FxBuildHasher.hash_one(wanted) as u32;
        Output::File { name: format!("{stem}.{hash:08x}.{extension}"), content }
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(", line {line}")).unwrap_or_default();
        write!(out, "{}{line}: {}: ", self.function, self.technique)?;
        match &self.verdict {
            Verdict::Applied { before, after } => write!(out, "{before} bytes became {after}"),
            Verdict::Refused(reason) => write!(out, "refused: {reason}"),
        }
    }
}
