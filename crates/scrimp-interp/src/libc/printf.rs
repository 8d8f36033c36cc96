//! The `printf` family: reading formats and fetching their arguments.

use scrimp_ir::{ApInt, FloatKind, Type};

use super::format::Spec;
use super::{ARGUMENT, Args, int, math};
use crate::MAX_MEMORY;
use crate::error::{Result, limit, undefined, unsupported};
use crate::machine::Machine;
use crate::value::{Datum, Pointer};

/// The arguments that a format has not used yet.
enum Rest<'a> {
    Direct(&'a [Datum]),
    Listed(Pointer),
}

impl Machine<'_> {
    pub(super) fn printf_function(&mut self, name: &str, args: Args) -> Result<Option<Datum>> {
        let plain = name.strip_prefix('v').unwrap_or(name);
        let position = match plain {
            "printf" | "iprintf" => 0,
            "fprintf" | "dprintf" | "sprintf" => 1,
            "snprintf" => 2,
            _ => return Ok(None),
        };
        let format = self.string(args.pointer(position)?, u64::MAX)?;
        let rest = match plain == name {
            true => Rest::Direct(&args.0[position + 1..]),
            false => Rest::Listed(self.passed_list(args.get(position + 1)?)?),
        };
        let text = self.expand(&format, rest)?;
        match plain {
            "fprintf" => drop(self.put(args.number(0)?.wrapping_sub(1), &text)?),
            "dprintf" => drop(self.put(args.number(0)?, &text)?),
            "sprintf" => drop(self.write_string(args.pointer(0)?, &text)?),
            "snprintf" => {
                if let Some(room) = args.number(1)?.checked_sub(1) {
                    self.write_string(args.pointer(0)?, &text[..room.min(text.len() as u64) as usize])?;
                }
            }
            _ => drop(self.put(1, &text)?),
        }
        Ok(Some(int(text.len() as i64)))
    }

    fn expand(&self, mut format: &[u8], mut rest: Rest) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        while let Some(&byte) = format.split_off_first() {
            if byte != b'%' {
                text.push(byte);
                continue;
            }
            let mut spec = Spec { flags: take(&mut format, b"-+ #0").to_vec(), ..Spec::default() };
            let width = self.amount(&mut format, &mut rest)?;
            spec.flags.extend((width < 0).then_some(b'-'));
            spec.width = width.unsigned_abs() as usize;
            if !take(&mut format, b".").is_empty() {
                spec.precision = self.amount(&mut format, &mut rest)?.try_into().ok();
            }
            if text.len() + spec.width + spec.precision.unwrap_or(0) > MAX_MEMORY as usize {
                return Err(limit(format!("{} MiB from one printf", MAX_MEMORY >> 20)));
            }
            let length = take(&mut format, b"hljztL");
            spec.conversion = format.split_off_first().copied().unwrap_or_default();
            text.extend(self.convert(&spec, length, &mut rest)?);
        }
        Ok(text)
    }

    /// A width or precision.
    fn amount(&self, format: &mut &[u8], rest: &mut Rest) -> Result<i64> {
        if !take(format, b"*").is_empty() {
            return Ok(self.next(rest, Type::I32)?.bits(ARGUMENT)?.resize_signed(32).to_i64().unwrap_or_default());
        }
        let digits = take(format, b"0123456789").iter();
        Ok(digits.fold(0, |number, digit| (number * 10 + i64::from(digit - b'0')).min(i32::MAX.into())))
    }

    fn convert(&self, spec: &Spec, length: &[u8], rest: &mut Rest) -> Result<Vec<u8>> {
        Ok(match spec.conversion {
            b'%' => vec![b'%'],
            b'c' => spec.pad(b"", &[self.next(rest, Type::I32)?.number(ARGUMENT)? as u8], false),
            b's' => {
                let limit = spec.precision.map_or(u64::MAX, |precision| precision as u64);
                spec.pad(b"", &self.string(self.next(rest, Type::PTR)?.pointer(ARGUMENT)?, limit)?, false)
            }
            b'p' => spec.pad(b"0x", format!("{:x}", self.next(rest, Type::PTR)?.number(ARGUMENT)?).as_bytes(), false),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                let pointer_bits = self.module.layout.pointer_bits(0);
                let bits = match length {
                    b"hh" => 8,
                    b"h" => 16,
                    b"" => pointer_bits.clamp(16, 32),
                    b"l" if self.module.triple.contains("windows") => 32,
                    b"l" => pointer_bits.max(32),
                    b"z" | b"t" => pointer_bits,
                    _ => 64,
                };
                let value = self.next(rest, Type::int(bits.max(pointer_bits.clamp(16, 32))))?;
                spec.integer(&ApInt::new(bits, value.number(ARGUMENT)?))
            }
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' => {
                let value = match (length, &rest) {
                    (b"L", Rest::Listed(_)) => return Err(unsupported("`long double` in a `va_list` for printf")),
                    _ => self.next(rest, Type::DOUBLE)?,
                };
                let bits = value.bits(ARGUMENT)?;
                let formats = [FloatKind::Float, FloatKind::Double, FloatKind::X86Fp80, FloatKind::Fp128];
                let format = formats.into_iter().find(|format| format.bits() == bits.bits());
                let double = format.and_then(|format| math::to_double(bits, Type::float(format)));
                spec.float(double.ok_or_else(|| undefined("printf got no float for its format"))?)
            }
            other => return Err(unsupported(format!("the printf conversion `%{}`", other.escape_ascii()))),
        })
    }

    fn next(&self, rest: &mut Rest, ty: Type) -> Result<Datum> {
        match rest {
            Rest::Direct(args) => {
                args.split_off_first().cloned().ok_or_else(|| undefined("printf got too few arguments"))
            }
            Rest::Listed(next) => self.next_vararg(next, ty),
        }
    }
}

/// Takes the leading bytes that are in `set`.
fn take<'a>(text: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| set.contains(byte)).count());
    *text = rest;
    taken
}
