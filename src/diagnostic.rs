//! Messages for the user, in the style of rustc.

use std::fmt::{self, Display};
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use bstr::ByteSlice;

/// The result of a step that can fail with a message for the user.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// An error or a warning: its cause, its place, and what to do about it.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    level: Level<'static>,
    is_internal: bool,
    message: String,
    file: Option<String>,
    excerpt: Option<Excerpt>,
    footers: Vec<(Level<'static>, String)>,
}

/// One line of a source text with a part of it marked.
#[derive(Clone, Debug)]
struct Excerpt {
    line_number: usize,
    line: String,
    marked: Range<usize>,
}

impl Diagnostic {
    /// An error with no place yet.
    pub fn error(message: impl Display) -> Diagnostic {
        Self::new(Level::ERROR, message)
    }

    /// An error that is scrimp's own fault.
    pub fn internal(cause: impl Display) -> Diagnostic {
        let mut error = Self::error(format!("internal error: {cause}"));
        error.0.is_internal = true;
        error.note(concat!("this is a bug in scrimp ", env!("CARGO_PKG_VERSION"), ", not in your program"))
    }

    /// Whether it is scrimp's own fault.
    pub fn is_internal(&self) -> bool {
        self.0.is_internal
    }

    /// A warning with no place yet.
    pub fn warning(message: impl Display) -> Diagnostic {
        Self::new(Level::WARNING, message)
    }

    /// The error of failing to `action` ("read", "write", "run") a file.
    pub fn io(action: &str, path: &Path, cause: impl Display) -> Diagnostic {
        Self::error(format!("cannot {action} `{}`: {cause}", path.display()))
    }

    fn new(level: Level<'static>, message: impl Display) -> Diagnostic {
        let message = message.to_string();
        Diagnostic(Box::new(Parts {
            level,
            is_internal: false,
            message,
            file: None,
            excerpt: None,
            footers: Vec::new(),
        }))
    }

    /// Names the file that is at fault.
    pub fn in_file(mut self, name: impl Display) -> Diagnostic {
        self.0.file = Some(name.to_string());
        self
    }

    /// Shows the line of `source` on which the bytes `span` start, and marks them.
    pub fn at(mut self, source: &[u8], span: Range<usize>) -> Diagnostic {
        let start = span.start.min(source.len());
        let line_start = source[..start].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
        let line_end = source[start..].find_byteset(b"\r\n").map_or(source.len(), |length| start + length);
        let end = span.end.clamp(start, line_end);
        let [before, marked, after] =
            [line_start..start, start..end, end..line_end].map(|part| source[part].to_str_lossy());
        self.0.excerpt = Some(Excerpt {
            line_number: source[..line_start].find_iter("\n").count() + 1,
            marked: before.len()..before.len() + marked.len(),
            line: [before, marked, after].concat(),
        });
        self
    }

    /// Adds a fact that explains the message.
    pub fn note(mut self, text: impl Display) -> Diagnostic {
        self.0.footers.push((Level::NOTE, text.to_string()));
        self
    }

    /// Adds what the user can do.
    pub fn help(mut self, text: impl Display) -> Diagnostic {
        self.0.footers.push((Level::HELP, text.to_string()));
        self
    }

    /// Writes the message to standard error: in colour on a terminal, unless `NO_COLOR` is set.
    pub fn print(&self) {
        // If standard error is closed there is nobody left to tell.
        let _ = writeln!(anstream::stderr(), "{}", self.render(&Renderer::styled()));
    }

    fn render(&self, renderer: &Renderer) -> String {
        let Parts { level, message, file, excerpt, footers, .. } = &*self.0;
        let mut group = Group::with_title(level.clone().primary_title(message));
        if let Some(Excerpt { line_number, line, marked }) = excerpt {
            let snippet = Snippet::source(line).line_start(*line_number).path(file.as_deref());
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(marked.clone())));
        } else if let Some(file) = file {
            group = group.element(Origin::path(file));
        }
        renderer.render(&[group.elements(footers.iter().map(|(level, text)| level.clone().message(text)))])
    }
}

impl Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(&Renderer::plain()))
    }
}

impl std::error::Error for Diagnostic {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_names_line_and_column_whatever_the_bytes() {
        let source = b"first\r\n\xff = bad token\r\nlast";
        let text = Diagnostic::error("unknown word").in_file("a.ll").at(source, 11..14).to_string();
        assert!(text.contains("a.ll:2:5"), "{text}");
        assert!(text.ends_with("|     ^^^"), "{text}");
    }

    #[test]
    fn a_span_past_the_end_marks_the_end() {
        let text = Diagnostic::error("cut short").in_file("a.ll").at(b"define", 9..12).to_string();
        assert!(text.contains("a.ll:1:7"), "{text}");
    }
}
