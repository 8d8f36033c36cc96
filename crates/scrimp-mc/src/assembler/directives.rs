//! The directives for sections, symbols, options and frames.

use super::cursor::{Cursor, Parsed};
use super::{Assembler, Position};
use crate::error::quoted;
use crate::layout::Value;
use crate::{
    Attribute, Binding, Cfi, Definition, Group, Isa, IsaError, Item, Reg, SectionFlags, SectionId, SectionKind,
    SectionSpec, Symbol, SymbolId, SymbolKind, SymbolSize, Visibility,
};

const ATTRIBUTE_TAGS: [(&str, u32); 8] = [
    ("stack_align", 4),
    ("arch", 5),
    ("unaligned_access", 6),
    ("priv_spec", 8),
    ("priv_spec_minor", 10),
    ("priv_spec_revision", 12),
    ("atomic_abi", 14),
    ("x3_reg_usage", 16),
];

impl Assembler<'_> {
    pub(super) fn directive(&mut self, name: &str, mut line: Cursor) -> Parsed<()> {
        match name {
            ".text" | ".data" | ".bss" | ".rodata" | ".tdata" | ".tbss" => {
                line.finish().map_err(|_| line.fault("subsections are not supported"))?;
                let section = self.assembly.add_section(SectionSpec::named(name));
                self.switch_to(section);
            }
            ".section" | ".pushsection" => {
                if name == ".pushsection" {
                    self.section_stack.push((self.section, self.previous_section));
                }
                let section = self.section_operands(line)?;
                self.switch_to(section);
            }
            ".popsection" => {
                (self.section, self.previous_section) =
                    self.section_stack.pop().ok_or("`.popsection` follows no `.pushsection`")?;
            }
            ".previous" => self.switch_to(self.previous_section),
            ".globl" | ".global" => self.for_symbols(line, |symbol| {
                symbol.binding = if symbol.binding == Binding::Weak { Binding::Weak } else { Binding::Global };
            })?,
            ".weak" => self.for_symbols(line, |symbol| symbol.binding = Binding::Weak)?,
            ".local" => {
                for operand in line.operands() {
                    let id = self.symbol_operand(operand)?;
                    self.assembly.symbol_mut(id).binding = Binding::Local;
                    self.declared_local.insert(id);
                }
            }
            ".hidden" => self.for_symbols(line, |symbol| symbol.visibility = Visibility::Hidden)?,
            ".protected" => self.for_symbols(line, |symbol| symbol.visibility = Visibility::Protected)?,
            ".internal" => self.for_symbols(line, |symbol| symbol.visibility = Visibility::Internal)?,
            ".type" => {
                let id = self.assembly.named_symbol(line.name()?);
                line.eat(",");
                let word = type_word(line)?;
                let kind = SymbolKind::NAMES.iter().find(|kind| word == kind.0.as_bytes() || word == kind.1.as_bytes());
                self.assembly.symbol_mut(id).kind = kind.ok_or_else(|| line.expected("a symbol type"))?.2;
            }
            ".size" => {
                let [symbol, size] = line.exactly()?;
                let (id, size) = (self.symbol_operand(symbol)?, self.expression(size)?);
                self.assembly.symbol_mut(id).size = SymbolSize::ValueOf(self.symbol_for(size));
            }
            ".set" | ".equ" | ".equiv" | ".eqv" => {
                let symbol = line.name()?;
                line.expect(",")?;
                self.assign(&symbol, line, matches!(name, ".set" | ".equ"))?;
            }
            ".comm" | ".common" | ".lcomm" => self.common(line, name == ".lcomm")?,
            ".option" => self.option(line)?,
            ".attribute" => self.attribute(line)?,
            ".insn" => self.insn(line)?,
            ".err" | ".error" => {
                let message = line.string().unwrap_or_else(|_| name.into());
                return Err(format!("the source reports an error: {}", quoted(&message)).into());
            }
            ".include" | ".incbin" => {
                return Err(format!("`{name}` is not supported: the assembler reads no files").into());
            }
            ".file" | ".loc" | ".ident" | ".extern" | ".addrsig" | ".addrsig_sym" | ".warning" | ".print"
            | ".noaltmacro" => {}
            _ if name.starts_with(".cfi_") => self.cfi(name, line)?,
            _ if self.data_directive(name, line)? || self.expansion_directive(name, line)? => {}
            _ => return Err(format!("unknown directive {}", quoted(name.as_bytes())).into()),
        }
        Ok(())
    }

    fn switch_to(&mut self, section: SectionId) {
        self.previous_section = std::mem::replace(&mut self.section, section);
    }

    fn section_operands(&mut self, line: Cursor) -> Parsed<SectionId> {
        let mut operands = line.operands().into_iter();
        let mut name = operands.next().unwrap_or(line);
        let mut spec = SectionSpec::named(name.string_or_word()?);
        name.finish()?;
        let Some(mut flags) = operands.next() else {
            return Ok(self.assembly.find_section(&spec).unwrap_or_else(|| self.assembly.add_section(spec)));
        };
        let flags_place = flags;
        let letters = flags.string()?;
        for letter in letters.iter().filter(|letter| !b"Go".contains(letter)) {
            let known = SectionFlags::LETTERS.iter().find(|known| known.0 == *letter);
            spec.flags |=
                known.ok_or_else(|| flags_place.fault(format!("unknown section flag {}", quoted(&[*letter]))))?.1;
        }
        if let Some(kind) = operands.next() {
            let word = type_word(kind)?;
            spec.kind = match SectionKind::NAMES.iter().find(|known| word == known.0.as_bytes()) {
                Some(known) => known.1,
                None => {
                    let number = self.constant_in(Cursor::new(&word), 0x6000_0000, u32::MAX.into());
                    SectionKind(number.map_err(|_| kind.expected("a section type"))? as u32)
                }
            };
        }
        let mut operands = operands.peekable();
        let mut next =
            |what: &str| operands.next().ok_or_else(|| flags_place.fault(format!("these flags need {what}")));
        if spec.flags.contains(SectionFlags::MERGE) {
            spec.entry_size = self.constant_in(next("an entry size")?, 1, u32::MAX.into())? as u32;
        }
        if letters.contains(&b'o') {
            spec.linked_to = Some(self.symbol_operand(next("a linked symbol")?)?);
        }
        if letters.contains(&b'G') {
            let signature = self.symbol_operand(next("a group name")?)?;
            spec.group = Some(Group { signature, comdat: operands.next_if(|word| word.rest() == b"comdat").is_some() });
        }
        if operands.next_if(|word| word.rest() == b"unique").is_some() {
            let id = operands.next().ok_or("`unique` needs a number")?;
            spec.unique = Some(self.constant_in(id, 0, i64::from(u32::MAX) - 1)? as u32);
        }
        operands.try_for_each(Cursor::finish)?;
        Ok(self.assembly.add_section(spec))
    }

    fn symbol_operand(&mut self, mut operand: Cursor) -> Parsed<SymbolId> {
        let name = operand.name()?;
        operand.finish()?;
        Ok(self.assembly.named_symbol(name))
    }

    fn for_symbols(&mut self, line: Cursor, change: impl Fn(&mut Symbol)) -> Parsed<()> {
        for operand in line.operands() {
            let id = self.symbol_operand(operand)?;
            change(self.assembly.symbol_mut(id));
        }
        Ok(())
    }

    /// `name = text`. Earlier uses of a variable keep the value that it had then.
    pub(super) fn assign(&mut self, name: &[u8], text: Cursor, may_redefine: bool) -> Parsed<()> {
        let value = self.expression(text)?;
        if name == b"." {
            return self.org(value, 0);
        }
        let id = self.assembly.named_symbol(name);
        let id = match self.assembly.symbol(id).definition {
            Definition::Undefined => id,
            Definition::Absolute(_) | Definition::Alias(..) | Definition::Binary(..) if may_redefine => {
                self.assembly.supersede(id)
            }
            _ => return Err(format!("{} is already defined", quoted(name)).into()),
        };
        if let Value { plus: Some(base), minus: None, addend } = value
            && let Some(&Position { run, offset }) = self.positions.get(&base)
        {
            self.positions.insert(id, Position { run, offset: offset.wrapping_add(addend) });
        }
        self.assembly.symbol_mut(id).definition = self.definition_for(value);
        Ok(())
    }

    fn common(&mut self, line: Cursor, is_local: bool) -> Parsed<()> {
        let (symbol, size, alignment) = match line.operands()[..] {
            [symbol, size] => (symbol, size, 1),
            [symbol, size, alignment] => (symbol, size, self.alignment(alignment)?),
            _ => return Err(line.expected("a name, a size and perhaps an alignment")),
        };
        let (id, size) = (self.symbol_operand(symbol)?, self.constant_in(size, 0, u32::MAX.into())? as u32);
        let common = Definition::Common { size, alignment };
        if ![Definition::Undefined, common].contains(&self.assembly.symbol(id).definition) {
            return Err(symbol.fault(format!("{} is already defined", self.assembly.describe(id))));
        }
        let symbol = self.assembly.symbol_mut(id);
        symbol.kind = SymbolKind::Object;
        if is_local || self.declared_local.contains(&id) {
            symbol.size = SymbolSize::Bytes(size);
            let bss = self.assembly.add_section(SectionSpec::named(".bss"));
            let before = std::mem::replace(&mut self.section, bss);
            self.emit(Item::align(alignment));
            self.define_here(id);
            self.emit(Item::zeros(size));
            self.section = before;
        } else {
            (symbol.definition, symbol.binding) = (common, Binding::Global);
        }
        Ok(())
    }

    fn option(&mut self, mut line: Cursor) -> Parsed<()> {
        let start = line;
        match &*line.keyword() {
            "push" => self.option_stack.push(self.isa),
            "pop" => self.isa = self.option_stack.pop().ok_or("`.option pop` follows no `.option push`")?,
            "rvc" => self.isa = self.isa.with(if self.isa.contains(Isa::ZCA) { Isa::ZCA } else { Isa::C }),
            "norvc" => self.isa -= Isa::COMPRESSED,
            "relax" => self.isa |= Isa::RELAX,
            "norelax" => self.isa -= Isa::RELAX,
            "pic" => self.isa |= Isa::PIC,
            "nopic" => self.isa -= Isa::PIC,
            "csr" if line.eat("-check") => {}
            "no" if line.eat("-csr-check") => {}
            "arch" => {
                line.expect(",")?;
                return line
                    .operands()
                    .into_iter()
                    .try_for_each(|change| self.change_architecture(change.rest(), change));
            }
            _ => return Err(start.expected("a known option")),
        }
        line.finish()
    }

    /// Applies `+name`, `-name` or a whole architecture string.
    fn change_architecture(&mut self, change: &[u8], place: Cursor) -> Parsed<()> {
        let change = String::from_utf8_lossy(change).replace(' ', "");
        let changed: Result<Isa, IsaError> = if change.starts_with(['+', '-']) {
            self.isa.with_features(&change)
        } else {
            Isa::from_recorded_march(&change).map(|isa| isa | self.isa & Isa::OPTIONS)
        };
        self.isa = changed.map_err(|error| place.fault(error.to_string()))?;
        Ok(())
    }

    fn attribute(&mut self, line: Cursor) -> Parsed<()> {
        let [tag, mut value] = line.exactly()?;
        let name = tag.rest().strip_prefix(b"Tag_RISCV_").unwrap_or(tag.rest());
        let tag = match ATTRIBUTE_TAGS.iter().find(|known| known.0.as_bytes() == name) {
            Some(known) => known.1,
            None => self.constant_in(tag, 4, u32::MAX.into())? as u32,
        };
        let place = value;
        let attribute = match tag {
            5 => return self.change_architecture(&value.string()?, place),
            _ if tag % 2 == 0 => Attribute::Number(self.constant_in(value, 0, u32::MAX.into())? as u64),
            _ => Attribute::Text(value.string()?.into_iter().take_while(|&byte| byte != 0).collect()),
        };
        self.assembly.attributes.insert(tag, attribute);
        Ok(())
    }

    fn cfi(&mut self, name: &str, line: Cursor) -> Parsed<()> {
        let operands = line.operands();
        let step = match (&name[".cfi_".len()..], &operands[..]) {
            ("sections", sections) => {
                let names = |name: &str| sections.iter().any(|section| section.rest() == name.as_bytes());
                (self.assembly.eh_frame, self.assembly.debug_frame) = (names(".eh_frame"), names(".debug_frame"));
                return Ok(());
            }
            ("startproc", []) => Cfi::StartProc,
            ("startproc", [mode]) if mode.rest() == b"simple" => Cfi::StartProc,
            ("endproc", []) => Cfi::EndProc,
            ("remember_state", []) => Cfi::RememberState,
            ("restore_state", []) => Cfi::RestoreState,
            ("signal_frame", []) => Cfi::SignalFrame,
            ("def_cfa", &[reg, offset]) => Cfi::DefCfa(self.cfi_register(reg)?, self.cfi_offset(offset)?),
            ("def_cfa_register", &[reg]) => Cfi::DefCfaRegister(self.cfi_register(reg)?),
            ("def_cfa_offset", &[offset]) => Cfi::DefCfaOffset(self.cfi_offset(offset)?),
            ("adjust_cfa_offset", &[offset]) => Cfi::AdjustCfaOffset(self.cfi_offset(offset)?),
            ("offset", &[reg, offset]) => Cfi::Offset(self.cfi_register(reg)?, self.cfi_offset(offset)?),
            ("rel_offset", &[reg, offset]) => Cfi::RelOffset(self.cfi_register(reg)?, self.cfi_offset(offset)?),
            ("register", &[saved, holder]) => Cfi::Register(self.cfi_register(saved)?, self.cfi_register(holder)?),
            ("restore", &[reg]) => Cfi::Restore(self.cfi_register(reg)?),
            ("undefined", &[reg]) => Cfi::Undefined(self.cfi_register(reg)?),
            ("same_value", &[reg]) => Cfi::SameValue(self.cfi_register(reg)?),
            ("return_column", &[reg]) => Cfi::ReturnColumn(self.cfi_register(reg)?),
            ("escape", [_, ..]) => {
                let bytes: Parsed<Vec<u8>> =
                    operands.iter().map(|&byte| Ok(self.constant_in(byte, -128, 255)? as u8)).collect();
                Cfi::Escape(self.assembly.intern(&bytes?))
            }
            ("personality" | "lsda", _) => {
                return Err(format!("`{name}` is for code that unwinds, which is not supported").into());
            }
            _ => return Err(format!("unknown directive, or wrong operands for {}", quoted(name.as_bytes())).into()),
        };
        self.emit(Item::Cfi(step));
        Ok(())
    }

    fn cfi_register(&mut self, operand: Cursor) -> Parsed<Reg> {
        operand.as_register().map_or_else(|| Ok(Reg(self.constant_in(operand, 0, 63)? as u8)), Ok)
    }

    fn cfi_offset(&mut self, operand: Cursor) -> Parsed<i32> {
        Ok(self.constant_in(operand, i32::MIN.into(), i32::MAX.into())? as i32)
    }
}

/// The word in `@word`, `%word`, `"word"` or `word`.
fn type_word(mut text: Cursor) -> Parsed<Vec<u8>> {
    if text.starts_with("@") || text.starts_with("%") {
        text.take(1);
    }
    let word = text.string_or_word()?;
    text.finish()?;
    Ok(word)
}
