//! Variable arguments. Clang expands `va_arg` for the target, so they must lie as its convention has them.
//!
//! They all go to memory. Where a `va_list` also describes saved registers, it says that those are used up.

use scrimp_ir::{Align, Type};

use crate::code::Param;
use crate::error::{Result, unsupported};
use crate::machine::Machine;
use crate::memory::{Cell, Owner};
use crate::value::{Datum, Pointer};

/// The shape of a target's `va_list`.
struct ListShape {
    size: u64,
    /// Where the pointer to the next argument is.
    next: u64,
    /// The places and values of the 32-bit fields that count registers.
    counters: &'static [(u64, u64)],
}

impl Machine<'_> {
    fn word(&self) -> u64 {
        u64::from(self.module.layout.pointer_bits(0) / 8)
    }

    fn list_shape(&self) -> Result<ListShape> {
        let triple = &*self.module.triple;
        let is_plain = ["windows", "mingw"].iter().any(|system| triple.contains(system));
        Ok(match triple.split('-').next().unwrap_or_default() {
            "x86_64" if !is_plain => ListShape { size: 8 + 2 * self.word(), next: 8, counters: &[(0, 48), (4, 176)] },
            "aarch64" | "aarch64_be" if !is_plain && !triple.contains("apple") => {
                ListShape { size: 32, next: 0, counters: &[(24, 0), (28, 0)] }
            }
            arch @ ("powerpc" | "s390x" | "hexagon" | "xtensa") => {
                return Err(unsupported(format!("varargs for {arch}")));
            }
            _ => ListShape { size: self.word(), next: 0, counters: &[] },
        })
    }

    /// Where an argument lies if the one before ends at `end`, and where it ends itself.
    fn slot(&self, end: u64, size: u64, align: Align) -> (u64, u64) {
        let word = self.word();
        let start = end.next_multiple_of(align.bytes().clamp(word, 16));
        let padding = if self.module.layout.big_endian { word.saturating_sub(size) } else { 0 };
        (start + padding, start.saturating_add(size.next_multiple_of(word)))
    }

    fn extent(&self, ty: Type) -> (u64, Align) {
        (self.module.layout.size_of(&self.module.ctx, ty), self.module.layout.align_of(&self.module.ctx, ty))
    }

    pub fn spill_varargs(&mut self, args: &[Datum], params: &[Param]) -> Result<Pointer> {
        let mut end = 0;
        let mut starts = Vec::new();
        for param in params {
            let (size, align) = param.copy.unwrap_or_else(|| self.extent(param.ty));
            let (start, next) = self.slot(end, size.min(crate::MAX_MEMORY), align);
            starts.push(start);
            end = next;
        }
        let area = self.memory.allocate(Owner::Stack, end, Align::from_log2(4))?;
        for ((arg, param), start) in args.iter().zip(params).zip(starts) {
            match param.copy {
                Some((size, _)) => self.memory.copy(area.plus(start), arg.pointer("a `byval` argument")?, size)?,
                None => self.store(area.plus(start), param.ty, arg)?,
            }
        }
        Ok(area)
    }

    pub fn va_start(&mut self, list: Pointer) -> Result<()> {
        let (shape, area) = (self.list_shape()?, self.frame().varargs);
        self.memory.write(list, shape.size)?.fill(Cell::byte(0));
        for &(offset, value) in shape.counters {
            self.store(list.plus(offset), Type::I32, &Datum::int(32, value))?;
        }
        self.store(list.plus(shape.next), Type::PTR, &Datum::Pointer(area))
    }

    pub fn va_copy(&mut self, to: Pointer, from: Pointer) -> Result<()> {
        self.memory.copy(to, from, self.list_shape()?.size)
    }

    pub fn va_arg(&mut self, list: Pointer, ty: Type) -> Result<Datum> {
        let field = list.plus(self.list_shape()?.next);
        let mut next = self.load(field, Type::PTR)?.pointer("a `va_list`")?;
        let value = self.next_vararg(&mut next, ty)?;
        self.store(field, Type::PTR, &Datum::Pointer(next)).map(|()| value)
    }

    pub fn next_vararg(&self, next: &mut Pointer, ty: Type) -> Result<Datum> {
        let (size, align) = self.extent(ty);
        let (start, end) = self.slot(next.address, size, align);
        next.address = end;
        self.load(Pointer { address: start, ..*next }, ty)
    }

    /// Where the next argument is, given a `va_list` as `vprintf` receives it.
    pub fn passed_list(&self, list: &Datum) -> Result<Pointer> {
        let (shape, pointer) = (self.list_shape()?, list.lane(0).pointer("a `va_list`")?);
        if shape.counters.is_empty() {
            Ok(pointer)
        } else {
            self.load(pointer.plus(shape.next), Type::PTR)?.pointer("a `va_list`")
        }
    }
}
