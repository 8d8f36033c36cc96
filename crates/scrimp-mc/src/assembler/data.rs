//! The directives that make data and padding.

use super::Assembler;
use super::cursor::{Cursor, Parsed};
use crate::Item;
use crate::layout::Value;
use crate::output::{RELOCATION_NAMES, fits_bytes, put_leb128};

const GREATEST_ALIGNMENT_LOG2: i64 = 30;

impl Assembler<'_> {
    /// Handles the directives of this file. Returns whether `name` is one.
    pub(super) fn data_directive(&mut self, name: &str, line: Cursor) -> Parsed<bool> {
        let each = |this: &mut Self, emit: &dyn Fn(&mut Self, Cursor) -> Parsed<()>| {
            line.operands().into_iter().try_for_each(|operand| emit(this, operand))
        };
        match name {
            ".byte" => each(self, &|this, text| this.number(text, 1)),
            ".2byte" | ".half" | ".hword" | ".short" => each(self, &|this, text| this.number(text, 2)),
            ".4byte" | ".word" | ".long" | ".int" => each(self, &|this, text| this.number(text, 4)),
            ".8byte" | ".dword" | ".quad" => each(self, &|this, text| this.number(text, 8)),
            ".uleb128" | ".sleb128" => each(self, &|this, text| this.leb128(text, name == ".sleb128")),
            ".ascii" | ".asciz" | ".string" => each(self, &|this, text| this.strings(text, name != ".ascii")),
            ".float" | ".single" | ".double" => each(self, &|this, text| this.float(text, name == ".double")),
            ".zero" | ".space" | ".skip" => self.space(line),
            ".fill" => self.fill(line),
            ".align" | ".p2align" | ".balign" => self.align(line, name == ".balign"),
            ".org" => {
                let [place, fill] = optional_operands(line)?;
                let (place, fill) = (self.expression(place.unwrap_or(line))?, self.fill_byte(fill)?);
                self.org(place, fill.unwrap_or(0))
            }
            ".reloc" => self.reloc(line),
            _ => return Ok(false),
        }?;
        Ok(true)
    }

    fn number(&mut self, text: Cursor, size: u8) -> Parsed<()> {
        let value = self.expression(text)?;
        match value.as_number() {
            Some(number) if fits_bytes(number, size) => self.emit_bytes(&number.to_le_bytes()[..size.into()]),
            Some(number) => return Err(text.fault(format!("the value {number} does not fit in {} bits", 8 * size))),
            None => {
                let symbol = self.symbol_for(value);
                self.emit(Item::Data { size, symbol, minus: None, addend: 0 });
            }
        }
        Ok(())
    }

    fn leb128(&mut self, text: Cursor, signed: bool) -> Parsed<()> {
        let value = self.expression(text)?;
        if let Some(number) = value.as_number() {
            let mut bytes = Vec::new();
            put_leb128(&mut bytes, number, signed, 0);
            self.emit_bytes(&bytes);
        } else {
            let symbol = self.symbol_for(value);
            self.emit(Item::Leb128 { signed, symbol, minus: None });
        }
        Ok(())
    }

    fn strings(&mut self, mut text: Cursor, terminated: bool) -> Parsed<()> {
        let mut bytes = text.string()?;
        while !text.is_empty() {
            bytes.extend(text.string()?);
        }
        bytes.extend(terminated.then_some(0));
        self.emit_bytes(&bytes);
        Ok(())
    }

    fn float(&mut self, text: Cursor, is_double: bool) -> Parsed<()> {
        let digits = String::from_utf8_lossy(text.rest());
        let bytes = if is_double {
            digits.parse().map(|number: f64| number.to_le_bytes().to_vec())
        } else {
            digits.parse().map(|number: f32| number.to_le_bytes().to_vec())
        };
        self.emit_bytes(&bytes.map_err(|_| text.expected("a decimal number"))?);
        Ok(())
    }

    fn fill_byte(&mut self, text: Option<Cursor>) -> Parsed<Option<u8>> {
        text.map(|text| Ok(self.constant(text)? as u8)).transpose()
    }

    fn space(&mut self, line: Cursor) -> Parsed<()> {
        let [count, byte] = optional_operands(line)?;
        let count = self.constant_in(count.unwrap_or(line), 0, u32::MAX.into())? as u32;
        let byte = self.fill_byte(byte)?.unwrap_or(0);
        self.emit(Item::Fill { count, byte });
        Ok(())
    }

    fn fill(&mut self, line: Cursor) -> Parsed<()> {
        let [count, size, value] = optional_operands(line)?;
        let size = size.map_or(Ok(1), |size| self.constant_in(size, 0, 8))?;
        let count = self.constant_in(count.unwrap_or(line), 0, i64::from(u32::MAX) / size.max(1))?;
        // Only the low four bytes of the value count.
        let value = u64::from(value.map_or(Ok(0), |value| self.constant(value))? as u32);
        if size <= 1 || value == 0 {
            self.emit(Item::Fill { count: (count * size) as u32, byte: value as u8 });
        } else {
            self.spend((count * size) as usize)?;
            self.emit_bytes(&value.to_le_bytes()[..size as usize].repeat(count as usize));
        }
        Ok(())
    }

    /// An alignment in bytes.
    pub(super) fn alignment(&mut self, text: Cursor) -> Parsed<u32> {
        let bytes = self.constant_in(text, 0, 1 << GREATEST_ALIGNMENT_LOG2)?.max(1) as u32;
        if bytes.is_power_of_two() {
            Ok(bytes)
        } else {
            Err(text.fault(format!("the alignment {bytes} is not a power of two")))
        }
    }

    fn align(&mut self, line: Cursor, in_bytes: bool) -> Parsed<()> {
        let [amount, fill, limit] = optional_operands(line)?;
        let amount = amount.unwrap_or(line);
        let log2 = if in_bytes {
            self.alignment(amount)?.ilog2() as u8
        } else {
            self.constant_in(amount, 0, GREATEST_ALIGNMENT_LOG2)? as u8
        };
        let fill = self.fill_byte(fill)?;
        let limit = limit.map_or(Ok(0), |limit| self.constant_in(limit, 0, u32::MAX.into()))? as u32;
        self.emit(Item::Align { log2, fill, limit: if limit == 0 { u32::MAX } else { limit } });
        Ok(())
    }

    pub(super) fn org(&mut self, place: Value, fill: u8) -> Parsed<()> {
        let offset = u32::try_from(place.addend).ok().filter(|_| place.minus.is_none());
        let offset = offset.ok_or("`.org` needs an offset in the section, or a label plus an offset")?;
        self.emit(Item::Org { base: place.plus, offset, fill });
        Ok(())
    }

    fn reloc(&mut self, line: Cursor) -> Parsed<()> {
        let [Some(place), Some(kind), target] = optional_operands(line)? else {
            return Err(line.expected("a place and a type"));
        };
        if place.rest() != b"." {
            return Err(place.fault("`.reloc` is supported only at `.`"));
        }
        let known = RELOCATION_NAMES.iter().find(|known| known.0.as_bytes() == kind.rest());
        let kind = known.ok_or_else(|| kind.expected("a supported relocation type"))?.1.0;
        let value = target.map(|target| self.expression(target)).transpose()?;
        let symbol = value.map(|value| self.symbol_for(value));
        self.emit(Item::Relocation { kind, symbol });
        Ok(())
    }
}

/// Up to `N` operands, of which any may be left empty.
fn optional_operands<const N: usize>(line: Cursor) -> Parsed<[Option<Cursor>; N]> {
    let operands = line.operands();
    if let Some(extra) = operands.get(N) {
        return Err(extra.fault(format!("expected at most {N} operands")));
    }
    Ok(std::array::from_fn(|index| operands.get(index).copied().filter(|operand| !operand.is_empty())))
}
