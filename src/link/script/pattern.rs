//! The wildcards of linker scripts.

use std::fmt;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};

/// An object file as a linker knows it: a path, and a member's name if that is an archive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileName {
    pub path: PathBuf,
    pub member: Option<BString>,
}

impl fmt::Display for FileName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.path.display())?;
        self.member.iter().try_for_each(|member| write!(formatter, "({member})"))
    }
}

/// A pattern for names of sections or files, in which `*` matches `/` too.
#[derive(Clone, Debug, Default)]
pub struct Pattern(glob::Pattern);

impl Pattern {
    pub fn new(text: &[u8]) -> Pattern {
        let mut text = text.replace("[^", "[!");
        text.dedup_by(|second, first| (*first, *second) == (b'*', b'*'));
        if text.ends_with(b":") {
            text.push(b'*');
        }
        let text = text.to_str_lossy();
        let literal = || glob::Pattern::new(&glob::Pattern::escape(&text)).unwrap_or_default();
        Pattern(glob::Pattern::new(&text).unwrap_or_else(|_| literal()))
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    pub fn matches(&self, name: &str) -> bool {
        // Most patterns fail at their first letters, which is much cheaper to see than to run the matcher.
        let literal = self.as_str().find(['*', '?', '[']).unwrap_or(self.as_str().len());
        name.starts_with(&self.as_str()[..literal]) && self.0.matches(name)
    }

    /// Whether lld or GNU ld would match the file.
    pub fn matches_file(&self, file: &FileName) -> bool {
        let path = file.path.to_string_lossy();
        let spellings = match &file.member {
            Some(member) => vec![format!("{path}:{member}"), member.to_string()],
            None => vec![format!(":{path}")],
        };
        self.matches(&path) || spellings.iter().any(|spelling| self.matches(spelling))
    }
}
