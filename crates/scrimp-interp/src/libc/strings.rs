//! `<string.h>`, `<ctype.h>`, and numbers from text.

use scrimp_ir::{Align, Type};

use super::{Args, int};
use crate::error::Result;
use crate::machine::Machine;
use crate::value::{Datum, Pointer};

impl Machine<'_> {
    fn byte(&self, pointer: Pointer) -> Result<u8> {
        Ok(self.load(pointer, Type::I8)?.number("a byte that a library function reads")? as u8)
    }

    pub(super) fn bytes(&self, start: Pointer, count: u64) -> Result<Vec<u8>> {
        (0..count).map(|offset| self.byte(start.plus(offset))).collect()
    }

    /// The bytes before the first zero, but at most `limit`.
    pub(super) fn string(&self, start: Pointer, limit: u64) -> Result<Vec<u8>> {
        (0..limit).map(|offset| self.byte(start.plus(offset))).take_while(|byte| !matches!(byte, Ok(0))).collect()
    }

    pub(super) fn write_string(&mut self, start: Pointer, text: &[u8]) -> Result<Pointer> {
        self.memory.write_bytes(start, &[text, &[0]].concat()).map(|()| start)
    }

    pub(super) fn string_function(&mut self, name: &str, args: Args) -> Result<Option<Datum>> {
        let text = |index| self.string(args.pointer(index)?, u64::MAX);
        let found = |offset: Option<usize>| -> Result<Datum> {
            let start = args.pointer(0)?;
            Ok(Datum::Pointer(offset.map_or(Pointer::NULL, |offset| start.plus(offset as u64))))
        };
        let span = |wanted| -> Result<usize> {
            let set = text(1)?;
            Ok(text(0)?.iter().take_while(|byte| set.contains(byte) == wanted).count())
        };
        Ok(Some(match name {
            "memcpy" | "memmove" => {
                self.copy(args.get(0)?, args.get(1)?, args.get(2)?, name == "memmove").and(found(Some(0)))?
            }
            "memset" => self.fill(args.get(0)?, &Datum::int(8, args.number(1)?), args.get(2)?).and(found(Some(0)))?,
            "memcmp" | "bcmp" => self.compare(args, args.number(2)?, false)?,
            "strcmp" => self.compare(args, u64::MAX, true)?,
            "strncmp" => self.compare(args, args.number(2)?, true)?,
            "strlen" => int(text(0)?.len() as i64),
            "strnlen" => int(self.string(args.pointer(0)?, args.number(1)?)?.len() as i64),
            "memchr" | "strchr" => {
                let (start, wanted) = (args.pointer(0)?, args.number(1)? as u8);
                for offset in 0..if name == "memchr" { args.number(2)? } else { u64::MAX } {
                    match self.byte(start.plus(offset))? {
                        byte if byte == wanted => return found(Some(offset as usize)).map(Some),
                        0 if name == "strchr" => break,
                        _ => {}
                    }
                }
                found(None)?
            }
            "strrchr" => {
                let wanted = args.number(1)? as u8;
                found([text(0)?, vec![0]].concat().iter().rposition(|&byte| byte == wanted))?
            }
            "strstr" => {
                let (whole, part) = (text(0)?, text(1)?);
                found((0..=whole.len()).find(|&start| whole[start..].starts_with(&part)))?
            }
            "strspn" | "strcspn" => int(span(name == "strspn")? as i64),
            "strpbrk" => {
                let length = text(0)?.len();
                found(Some(span(false)?).filter(|&offset| offset < length))?
            }
            "strcpy" | "stpcpy" | "strcat" | "strncat" => {
                let source =
                    self.string(args.pointer(1)?, if name == "strncat" { args.number(2)? } else { u64::MAX })?;
                let end = if name.ends_with("cat") { text(0)?.len() } else { 0 };
                self.write_string(args.pointer(0)?.plus(end as u64), &source)?;
                found(Some(if name == "stpcpy" { source.len() } else { 0 }))?
            }
            "strncpy" => {
                let source = self.string(args.pointer(1)?, args.number(2)?)?;
                self.fill(args.get(0)?, &Datum::int(8, 0), args.get(2)?)?;
                self.memory.write_bytes(args.pointer(0)?, &source).and(found(Some(0)))?
            }
            "strdup" | "strndup" => {
                let source =
                    self.string(args.pointer(0)?, if name == "strndup" { args.number(1)? } else { u64::MAX })?;
                let copy = self.malloc(source.len() as u64 + 1, Align::ONE);
                Datum::Pointer(if copy == Pointer::NULL { copy } else { self.write_string(copy, &source)? })
            }
            "atoi" | "atol" | "atoll" => int(parse_integer(&text(0)?, 10).0),
            "strtol" | "strtoll" | "strtoul" | "strtoull" | "__isoc23_strtol" | "__isoc23_strtoul" => {
                let (value, length) = parse_integer(&text(0)?, args.number(2)? as u32);
                if args.number(1)? != 0 {
                    self.store(args.pointer(1)?, Type::PTR, &found(Some(length))?)?;
                }
                int(value)
            }
            "abs" | "labs" | "llabs" => Datum::Bits(args.get(0)?.bits(super::ARGUMENT)?.abs()),
            "toupper" | "tolower" => {
                let convert = if name == "toupper" { u8::to_ascii_uppercase } else { u8::to_ascii_lowercase };
                u8::try_from(args.number(0)?).map_or(args.get(0)?.clone(), |byte| int(convert(&byte).into()))
            }
            _ => match character_class(name) {
                Some(holds) => int(u8::try_from(args.number(0)?).is_ok_and(|byte| holds(&byte)).into()),
                None => return Ok(None),
            },
        }))
    }

    fn compare(&self, args: Args, limit: u64, ends_at_zero: bool) -> Result<Datum> {
        for offset in 0..limit {
            let (left, right) = (self.byte(args.pointer(0)?.plus(offset))?, self.byte(args.pointer(1)?.plus(offset))?);
            if left != right || (left == 0 && ends_at_zero) {
                return Ok(int(i64::from(left) - i64::from(right)));
            }
        }
        Ok(int(0))
    }
}

fn character_class(name: &str) -> Option<fn(&u8) -> bool> {
    Some(match name {
        "isalnum" => u8::is_ascii_alphanumeric,
        "isalpha" => u8::is_ascii_alphabetic,
        "iscntrl" => u8::is_ascii_control,
        "isdigit" => u8::is_ascii_digit,
        "isgraph" => u8::is_ascii_graphic,
        "islower" => u8::is_ascii_lowercase,
        "isprint" => |byte| (b' '..=b'~').contains(byte),
        "ispunct" => u8::is_ascii_punctuation,
        "isspace" => is_space,
        "isupper" => u8::is_ascii_uppercase,
        "isxdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    })
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// The number at the start of a text, which wraps if it is too large, and how many bytes it takes.
fn parse_integer(text: &[u8], base: u32) -> (i64, usize) {
    let mut start = text.iter().take_while(|byte| is_space(byte)).count();
    let is_negative = text.get(start) == Some(&b'-');
    start += usize::from(matches!(text.get(start), Some(b'-' | b'+')));
    let base = match (base, &text[start..]) {
        (0 | 16, [b'0', b'x' | b'X', digit, ..]) if digit.is_ascii_hexdigit() => {
            start += 2;
            16
        }
        (0, [b'0', ..]) => 8,
        (2..=36, _) => base,
        _ => 10,
    };
    let digits = text[start..].iter().map_while(|&byte| char::from(byte).to_digit(base));
    let value = digits.clone().fold(0i64, |value, digit| value.wrapping_mul(base.into()).wrapping_add(digit.into()));
    match digits.count() {
        0 => (0, 0),
        count => (if is_negative { value.wrapping_neg() } else { value }, start + count),
    }
}
