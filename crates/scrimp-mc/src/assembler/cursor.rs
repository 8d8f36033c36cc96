//! Reads the tokens of one statement.

use std::borrow::Cow;

use super::source::literal_length;
use crate::Reg;
use crate::error::quoted;

/// A fault at an offset in the present statement.
pub(super) struct Fault {
    pub cause: String,
    pub at: usize,
}

impl From<String> for Fault {
    fn from(cause: String) -> Fault {
        Fault { cause, at: 0 }
    }
}

impl From<&str> for Fault {
    fn from(cause: &str) -> Fault {
        cause.to_owned().into()
    }
}

pub(super) type Parsed<T> = Result<T, Fault>;

/// The unread part of a statement or of one operand. It never starts with a blank.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    rest: &'t [u8],
    position: usize,
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 0x80..)
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        Cursor { rest: text.trim_ascii_start(), position: 0 }
    }

    pub fn rest(self) -> &'t [u8] {
        self.rest
    }

    pub fn position(self) -> usize {
        self.position
    }

    pub fn fault(self, cause: impl Into<String>) -> Fault {
        Fault { cause: cause.into(), at: self.position }
    }

    pub fn expected(self, what: &str) -> Fault {
        let found = if self.is_empty() { "nothing".to_owned() } else { quoted(self.rest) };
        self.fault(format!("expected {what}, found {found}"))
    }

    pub fn is_empty(self) -> bool {
        self.rest.is_empty()
    }

    pub fn peek(self) -> Option<u8> {
        self.rest.first().copied()
    }

    pub fn starts_with(self, token: &str) -> bool {
        self.rest.starts_with(token.as_bytes())
    }

    /// Takes `length` bytes and skips the blanks after them.
    pub fn take(&mut self, length: usize) -> &'t [u8] {
        let (taken, after) = self.rest.split_at(length);
        let after = after.trim_ascii_start();
        self.position += self.rest.len() - after.len();
        self.rest = after;
        taken
    }

    pub fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'t [u8] {
        self.take(self.rest.iter().take_while(|&&byte| accept(byte)).count())
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.starts_with(token);
        if found {
            self.take(token.len());
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn finish(self) -> Parsed<()> {
        if self.is_empty() { Ok(()) } else { Err(self.fault(format!("unexpected {}", quoted(self.rest)))) }
    }

    /// A run of name characters, perhaps empty, in lower case.
    pub fn keyword(&mut self) -> String {
        String::from_utf8_lossy(self.take_while(is_name_byte)).to_ascii_lowercase()
    }

    /// A quoted name, or a run of name characters that may start with a digit.
    pub fn label_or_name(&mut self) -> Option<Cow<'t, [u8]>> {
        if self.peek() == Some(b'"') {
            return self.string().ok().filter(|name| !name.is_empty()).map(Cow::Owned);
        }
        Some(self.take_while(is_name_byte)).filter(|name| !name.is_empty()).map(Cow::Borrowed)
    }

    pub fn name(&mut self) -> Parsed<Cow<'t, [u8]>> {
        let start = *self;
        let name = self.label_or_name().filter(|_| !start.peek().is_some_and(|first| first.is_ascii_digit()));
        name.ok_or_else(|| start.expected("a name"))
    }

    /// A string, or the text up to the next comma or blank.
    pub fn string_or_word(&mut self) -> Parsed<Vec<u8>> {
        match self.peek() {
            Some(b'"') => self.string(),
            None | Some(b',') => Err(self.expected("a name")),
            _ => Ok(self.take_while(|byte| byte != b',' && !byte.is_ascii_whitespace()).to_vec()),
        }
    }

    pub fn string(&mut self) -> Parsed<Vec<u8>> {
        let mut rest = self.rest.strip_prefix(b"\"").ok_or_else(|| self.expected("a string"))?;
        let mut bytes = Vec::new();
        while !rest.starts_with(b"\"") {
            let (byte, length) =
                character(rest).ok_or_else(|| self.fault("this string is open or has an unknown escape"))?;
            bytes.push(byte);
            rest = &rest[length..];
        }
        self.take(self.rest.len() - rest.len() + 1);
        Ok(bytes)
    }

    pub fn character_literal(&mut self) -> Parsed<u8> {
        let found = character(&self.rest[1..]).filter(|&(_, length)| self.rest.get(1 + length) == Some(&b'\''));
        let (byte, length) = found.ok_or_else(|| self.expected("a character between single quotes"))?;
        self.take(length + 2);
        Ok(byte)
    }

    /// The register that is all of this operand.
    pub fn as_register(self) -> Option<Reg> {
        let name = str::from_utf8(self.rest).ok()?;
        Reg::parse(name).or_else(|| Reg::parse(&name.to_ascii_lowercase()))
    }

    pub fn register(self) -> Parsed<Reg> {
        self.as_register().ok_or_else(|| self.expected("a register"))
    }

    fn slice(self, start: usize, end: usize) -> Cursor<'t> {
        let mut part = Cursor { rest: self.rest[start..end].trim_ascii_end(), position: self.position + start };
        part.take(0);
        part
    }

    /// Splits `offset(register)`.
    pub fn as_address(self) -> Option<(Cursor<'t>, Cursor<'t>)> {
        let open = self.rest.strip_suffix(b")")?.iter().rposition(|&byte| byte == b'(')?;
        let (offset, base) = (self.slice(0, open), self.slice(open + 1, self.rest.len() - 1));
        // In `%lo(a0)` the parentheses belong to the modifier.
        let is_modifier = matches!(offset.rest, [b'%', name @ ..] if name.iter().all(|&byte| is_name_byte(byte)));
        (base.as_register().is_some() && !is_modifier).then_some((offset, base))
    }

    /// Splits at the commas that are outside brackets and literals.
    pub fn operands(self) -> Vec<Cursor<'t>> {
        let mut operands = Vec::new();
        let (mut start, mut index, mut depth) = (0, 0, 0i32);
        while let Some(&byte) = self.rest.get(index) {
            match byte {
                b'(' | b'{' => depth += 1,
                b')' | b'}' => depth -= 1,
                b',' if depth == 0 => operands.push(self.slice(std::mem::replace(&mut start, index + 1), index)),
                _ => {}
            }
            index += literal_length(&self.rest[index..]);
        }
        if !self.is_empty() {
            operands.push(self.slice(start, self.rest.len()));
        }
        operands
    }

    /// Exactly `N` operands.
    pub fn exactly<const N: usize>(self) -> Parsed<[Cursor<'t>; N]> {
        let operands = self.operands();
        operands[..].try_into().map_err(|_| self.fault(wrong_count(N, operands.len())))
    }
}

pub(super) fn wrong_count(expected: usize, found: usize) -> String {
    format!("expected {expected} operand{}, found {found}", if expected == 1 { "" } else { "s" })
}

/// The value and length of the character or escape that starts `text`.
fn character(text: &[u8]) -> Option<(u8, usize)> {
    let number = |start: usize, radix: u32, most: usize| {
        let digits = text[start..].iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
        let (value, count) =
            digits.fold((0u32, 0), |(value, count), digit| ((value * radix + digit) & 0xff, count + 1));
        (count > 0).then_some((value as u8, start + count))
    };
    match text {
        [b'\\', b'0'..=b'7', ..] => number(1, 8, 3),
        [b'\\', b'x' | b'X', ..] => number(2, 16, usize::MAX),
        [b'\\', letter, ..] => {
            Some((b"\n\t\r\x08\x0c\x0b\x07\\\"'"[b"ntrbfva\\\"'".iter().position(|known| known == letter)?], 2))
        }
        [] | [b'\\'] => None,
        [byte, ..] => Some((*byte, 1)),
    }
}
