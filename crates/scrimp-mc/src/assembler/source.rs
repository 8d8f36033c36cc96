//! Splits text into statements and blanks out its comments.

use std::rc::Rc;

use crate::Origin;

/// The text between two separators, from its first character on.
#[derive(Clone)]
pub(super) struct Statement {
    pub text: Rc<[u8]>,
    pub origin: Origin,
}

/// Fails with the place of a comment that never ends.
pub(super) fn split_statements(text: &[u8], block: u32) -> Result<Vec<Statement>, Origin> {
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    let mut statements = Vec::new();
    let mut current: Vec<u8> = Vec::new();
    let mut here = Origin { block, line: 1, column: 1 };
    let mut origin = here;
    let mut rest = text;
    loop {
        let (length, is_blank) = match rest {
            [] | [b'\n' | b';', ..] => {
                if !current.is_empty() {
                    statements.push(Statement { text: current.trim_ascii_end().into(), origin });
                    current.clear();
                }
                if rest.is_empty() {
                    return Ok(statements);
                }
                (1, true)
            }
            [b'#', ..] | [b'/', b'/', ..] => (rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len()), true),
            [b'/', b'*', body @ ..] => (4 + body.windows(2).position(|pair| pair == b"*/").ok_or(here)?, true),
            [first, ..] => (literal_length(rest), first.is_ascii_whitespace()),
        };
        let piece;
        (piece, rest) = rest.split_at(length);
        if !is_blank {
            origin = if current.is_empty() { here } else { origin };
            current.extend_from_slice(piece);
        } else if !current.is_empty() {
            current.resize(current.len() + length, b' ');
        }
        for &byte in piece {
            here = if byte == b'\n' {
                Origin { line: here.line + 1, column: 1, block }
            } else {
                Origin { column: here.column + 1, ..here }
            };
        }
    }
}

/// The length of the string or character literal that starts `text`, or else 1. An open string ends with its line.
pub(super) fn literal_length(text: &[u8]) -> usize {
    match text {
        [b'\'', b'\\', _, b'\'', ..] => 4,
        [b'\'', _, b'\'', ..] => 3,
        [b'"', ..] => {
            let mut length = 1;
            loop {
                match text[length..] {
                    [] | [b'\n', ..] => return length,
                    [b'"', ..] => return length + 1,
                    [b'\\', next, ..] if next != b'\n' => length += 2,
                    _ => length += 1,
                }
            }
        }
        _ => 1,
    }
}
