//! Splits text into tokens. It never fails: what it cannot read becomes a token that no rule accepts.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memchr3, memmem};

use crate::syntax::is_name_byte;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A keyword or a type such as `i32`; also `...`.
    Word,
    /// `name:`, `7:` or `"name":`. The text leaves the colon out.
    Label,
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `$name`
    Comdat,
    /// `!name`
    MetaName,
    /// `!7`
    MetaNumber,
    /// `#7` or `#dbg_value`
    Hash,
    /// `^7`
    Summary,
    /// Anything that starts like an integer or a float.
    Number,
    String,
    /// A string that runs to the end of the text.
    Unterminated,
    /// Any other byte.
    Punct(u8),
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    /// With any sigil and quotes.
    pub text: &'a [u8],
}

/// What follows a sigil.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

#[derive(Clone)]
pub struct Lexer<'a> {
    rest: &'a [u8],
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text }
    }

    /// The common tokens need no calls, so that this saves no registers.
    pub fn next(&mut self) -> Token<'a> {
        let mut rest = self.rest;
        while let [b' ' | b'\n', after @ ..] = rest {
            rest = after;
        }
        let (kind, len) = match *rest {
            [punct @ (b',' | b'=' | b'(' | b')' | b'[' | b']'), ..] => (Kind::Punct(punct), 1),
            [b'a'..=b'z', ..] => return self.label_or(rest, (Kind::Word, name_end(rest, 1))),
            [b'%', second, ..] if is_name_byte(second) => (Kind::Local, name_end(rest, 2)),
            [b'0'..=b'9', ..] => return self.label_or(rest, (Kind::Number, number_end(rest))),
            _ => return self.rare_token(rest),
        };
        self.take(rest, kind, len)
    }

    #[inline(never)]
    fn rare_token(&mut self, mut rest: &'a [u8]) -> Token<'a> {
        loop {
            let (kind, len) = match *rest {
                [b' ' | b'\n' | b'\t' | b'\r' | 0, ..] => {
                    rest = &rest[1..];
                    continue;
                }
                [b';', ..] | [b'/', b'*', ..] => {
                    rest = &rest[comment_len(rest)..];
                    continue;
                }
                [] => (Kind::End, 0),
                [b'%', ..] => after_sigil(rest, Kind::Local),
                [b'@', ..] => after_sigil(rest, Kind::Global),
                [b'#', ..] => after_sigil(rest, Kind::Hash),
                [b'^', ..] => after_sigil(rest, Kind::Summary),
                [b'$', ..] => return self.label_or(rest, after_sigil(rest, Kind::Comdat)),
                [b'!', ..] => metadata(rest),
                [b'"', ..] => return self.label_or(rest, quoted(rest, 0, Kind::String)),
                [b'0'..=b'9' | b'-' | b'+', ..] => return self.label_or(rest, (Kind::Number, number_end(rest))),
                [first, ..] if is_name_byte(first) => return self.label_or(rest, (Kind::Word, name_end(rest, 1))),
                [other, ..] => (Kind::Punct(other), 1),
            };
            return self.take(rest, kind, len);
        }
    }

    /// Whether the next token is `!name`.
    #[inline]
    pub fn is_before_metadata(&self) -> bool {
        !matches!(self.rest, [b' ', b'a'..=b'z' | b'[', ..]) && self.clone().next().kind == Kind::MetaName
    }

    /// Moves past the bracket that closes the one just read. False if none does.
    pub fn skip_group(&mut self, open: u8, close: u8) -> bool {
        let (text, mut at, mut depth) = (self.rest, 0, 1u32);
        while let Some(found) = find_special(&text[at..], open, close) {
            at += found;
            at += match text[at..] {
                [b'"', ..] => memchr(b'"', &text[at + 1..]).map_or(text.len() - at, |len| len + 2),
                [b';', ..] | [b'/', b'*', ..] => comment_len(&text[at..]),
                _ => {
                    depth = depth + u32::from(text[at] == open) - u32::from(text[at] == close);
                    1
                }
            };
            if depth == 0 {
                self.rest = &text[at..];
                return true;
            }
        }
        false
    }

    #[inline]
    fn take(&mut self, from: &'a [u8], kind: Kind, len: usize) -> Token<'a> {
        let (text, rest) = from.split_at(len);
        self.rest = rest;
        Token { kind, text }
    }

    #[inline]
    fn label_or(&mut self, from: &'a [u8], (kind, len): (Kind, usize)) -> Token<'a> {
        let mut token = self.take(from, kind, len);
        if let [b':', rest @ ..] = self.rest {
            // LLVM pads a label with many spaces, up to the comment that lists its predecessors.
            let padding = rest.as_chunks::<8>().0.iter().take_while(|&chunk| *chunk == [b' '; 8]).count() * 8;
            (token.kind, self.rest) = (Kind::Label, &rest[padding..]);
        }
        token
    }
}

#[inline]
fn name_end(text: &[u8], mut at: usize) -> usize {
    while at < text.len() && is_name_byte(text[at]) {
        at += 1;
    }
    at
}

#[inline]
fn number_end(text: &[u8]) -> usize {
    let end = name_end(text, 1);
    if let [b'e' | b'E', b'+', ..] = text[end - 1..] { name_end(text, end + 1) } else { end }
}

fn after_sigil(text: &[u8], kind: Kind) -> (Kind, usize) {
    match name_end(text, 1) {
        1 if text.get(1) == Some(&b'"') => quoted(text, 1, kind),
        1 => (Kind::Punct(text[0]), 1),
        end => (kind, end),
    }
}

fn quoted(text: &[u8], quote: usize, kind: Kind) -> (Kind, usize) {
    memchr(b'"', &text[quote + 1..]).map_or((Kind::Unterminated, quote + 1), |len| (kind, quote + len + 2))
}

fn metadata(text: &[u8]) -> (Kind, usize) {
    let mut end = name_end(text, 1);
    while text.get(end) == Some(&b'\\') {
        end = name_end(text, end + 1);
    }
    match text[1..end] {
        [] => (Kind::Punct(b'!'), 1),
        [b'0'..=b'9', ..] => (Kind::MetaNumber, end),
        _ => (Kind::MetaName, end),
    }
}

/// The first bracket, quote or start of a comment. The window keeps one search from running far past the other's find.
#[inline]
fn find_special(text: &[u8], open: u8, close: u8) -> Option<usize> {
    const WINDOW: usize = 256;
    text.chunks(WINDOW).enumerate().find_map(|(index, window)| {
        let first = memchr3(open, close, b'"', window);
        let comment = memchr2(b';', b'/', &window[..first.unwrap_or(window.len())]);
        Some(index * WINDOW + comment.or(first)?)
    })
}

fn comment_len(text: &[u8]) -> usize {
    let end = match text {
        [b';', ..] => memchr2(b'\n', b'\r', text),
        _ => memmem::find(&text[2..], b"*/").map(|len| len + 4),
    };
    end.unwrap_or(text.len())
}

impl<'a> Token<'a> {
    /// The name in a label, or in a token with a sigil.
    #[inline]
    pub fn name(self) -> Name<'a> {
        let text = if self.kind == Kind::Label { self.text } else { &self.text[1..] };
        match text {
            [b'"', inner @ .., b'"'] => Name::Text(unescape(inner)),
            _ if self.kind == Kind::MetaName => Name::Text(unescape(text)),
            _ => match decimal(text).and_then(|number| u32::try_from(number).ok()) {
                Some(number) => Name::Number(number),
                None => Name::Text(Cow::Borrowed(text)),
            },
        }
    }

    /// Whether this is a certain keyword.
    #[inline(always)]
    pub fn is_word(self, word: &str) -> bool {
        self.kind == Kind::Word && self.text == word.as_bytes()
    }
}

impl Name<'_> {
    /// The text; empty for a number.
    pub fn text(&self) -> &[u8] {
        if let Name::Text(text) = self { text } else { &[] }
    }

    /// The text, or the digits of a number.
    pub fn spelled(&self) -> Cow<'_, [u8]> {
        match self {
            Name::Number(number) => number.to_string().into_bytes().into(),
            Name::Text(text) => Cow::Borrowed(text),
        }
    }
}

/// The value of digits, if there is nothing else and it fits.
#[inline]
pub fn decimal(digits: &[u8]) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0u64, |value, &byte| {
        let digit = byte.is_ascii_digit().then(|| byte - b'0')?;
        value.checked_mul(10)?.checked_add(digit.into())
    })
}

/// Decodes `\\` and `\XX`. Any other backslash stands for itself.
pub fn unescape(mut text: &[u8]) -> Cow<'_, [u8]> {
    if memchr(b'\\', text).is_none() {
        return Cow::Borrowed(text);
    }
    let mut bytes = Vec::with_capacity(text.len());
    let digit = |byte: u8| char::from(byte).to_digit(16);
    loop {
        let (byte, len) = match *text {
            [] => return Cow::Owned(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((b'\\', 1), |(high, low)| ((high << 4 | low) as u8, 3))
            }
            [plain, ..] => (plain, 1),
        };
        bytes.push(byte);
        text = &text[len..];
    }
}
