//! The printer's state, and how numbers, names and strings are spelled.

use std::fmt::Display;
use std::ops::{Deref, DerefMut};

use scrimp_ir::{Context, ModuleView, Str, Type};

use super::numbering::Numbering;
use super::types;
use crate::syntax::is_name_byte;

/// ASCII text.
#[derive(Default)]
pub struct Text(Vec<u8>);

impl Text {
    #[inline(always)]
    pub fn put(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    /// Writes `text` if `condition` holds.
    #[inline(always)]
    pub fn put_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.put(text) } else { self }
    }

    /// Writes a word and a space, unless the word is empty.
    #[inline]
    pub fn word(&mut self, word: &str) -> &mut Self {
        self.put(word).put_if(!word.is_empty(), " ")
    }

    #[inline]
    pub fn number(&mut self, number: impl TryInto<u32> + Display + Copy) -> &mut Self {
        let Ok(mut rest @ ..100_000_000) = number.try_into() else { return self.put(&number.to_string()) };
        // Up to eight digits gather in one word, which is stored whole: copying a varying length takes a call.
        let (mut digits, mut end) = (0u64, self.len());
        loop {
            (digits, rest, end) = (digits << 8 | u64::from(b'0') | u64::from(rest % 10), rest / 10, end + 1);
            if rest == 0 {
                self.extend_from_slice(&digits.to_le_bytes());
                self.truncate(end);
                return self;
            }
        }
    }

    /// Bytes in quotes.
    pub fn quoted(&mut self, bytes: &[u8]) -> &mut Self {
        self.push(b'"');
        self.escaped(bytes, |byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\'), true);
        self.put("\"")
    }

    /// A name without its sigil, in quotes if it needs them.
    #[inline]
    pub fn name(&mut self, name: &[u8]) -> &mut Self {
        if name.first().is_none_or(u8::is_ascii_digit) || !name.iter().all(|&byte| is_name_byte(byte) && byte != b'$') {
            return self.quoted(name);
        }
        self.extend_from_slice(name);
        self
    }

    /// `!name`, which has escapes instead of quotes.
    pub fn metadata_name(&mut self, name: &[u8]) -> &mut Self {
        self.push(b'!');
        let (first, rest) = name.split_at(name.len().min(1));
        self.escaped(first, |byte| is_name_byte(byte) && !byte.is_ascii_digit(), false);
        self.escaped(rest, is_name_byte, false);
        self
    }

    #[inline]
    fn escaped(&mut self, bytes: &[u8], is_plain: impl Fn(u8) -> bool, double_backslash: bool) {
        const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
        self.reserve(bytes.len());
        for &byte in bytes {
            match byte {
                _ if is_plain(byte) => self.push(byte),
                b'\\' if double_backslash => self.extend(b"\\\\"),
                _ => self.extend([b'\\', DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]),
            }
        }
    }

    pub fn into_string(self) -> String {
        String::from_utf8(self.0).expect("every other byte is escaped")
    }
}

impl Deref for Text {
    type Target = Vec<u8>;
    #[inline]
    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Text {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}

/// Appends parts of a module to a text.
pub struct Writer<'a> {
    pub view: &'a ModuleView,
    pub numbering: &'a Numbering,
    pub out: Text,
}

impl<'a> Writer<'a> {
    /// The text that `part` writes.
    pub fn run(view: &'a ModuleView, numbering: &'a Numbering, part: impl FnOnce(&mut Self)) -> Text {
        let mut writer = Writer { view, numbering, out: Text::default() };
        part(&mut writer);
        writer.out
    }

    #[inline]
    pub fn ctx(&self) -> &'a Context {
        &self.view.ctx
    }

    #[inline(always)]
    pub fn put(&mut self, text: &str) -> &mut Self {
        self.out.put(text);
        self
    }

    #[inline]
    pub fn ty(&mut self, ty: Type) -> &mut Self {
        types::write(&mut self.out, &self.view.ctx, &self.numbering.structs, ty);
        self
    }

    pub fn string(&mut self, text: Str) -> &mut Self {
        self.out.quoted(self.view.ctx.text(text));
        self
    }

    /// Writes each item, with `separator` between them.
    #[inline(always)]
    pub fn join<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        separator: &str,
        mut write: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            self.out.put_if(index > 0, separator);
            write(self, item);
        }
    }
}
