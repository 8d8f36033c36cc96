//! Assembly text that both `llvm-mc` and GNU `as` 2.40 accept.
//!
//! The text declares only extensions that both know. An instruction that they would refuse, or encode in a way the
//! real target lacks, is written as `.insn` with its meaning in a comment.

use crate::error::{Error, Fallible, quoted};
use crate::inst::ALWAYS_ACCEPTED;
use crate::layout::{Layout, Value, inverted};
use crate::{
    Assembly, Attribute, Binding, Cfi, Definition, Inst, Isa, Item, Modifier, Opcode, Operand, Reg, SectionFlags,
    SectionId, SectionKind, SymbolId, SymbolKind, SymbolSize, Visibility, encoded_size,
};

/// Appends one indented line. Writing to a string cannot fail.
macro_rules! line {
    ($printer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $printer.out.extend(["\t", &line, "\n"]);
    }};
}

impl Assembly {
    /// Lays the assembly out and prints it.
    pub fn to_text(&self) -> Result<String, Error> {
        let layout = self.layout()?;
        // Whatever cannot be encoded is refused in the same words for both kinds of output.
        layout.to_elf()?;
        let underscores = self.named_symbols().filter_map(|(_, name, _)| name.strip_prefix(b".L"));
        let underscores = underscores.map(|rest| rest.iter().take_while(|&&byte| byte == b'_').count()).max();
        let label_prefix = format!(".L{}", "_".repeat(underscores.unwrap_or(0) + 1));
        // Text can only send all frame descriptions to the same tables.
        let procedures = super::frames::find_procedures(&layout)?;
        let frame_tables = [0, 1].map(|table| procedures.iter().any(|procedure| procedure.tables[table]));
        let mut printer = Printer {
            frame_tables,
            layout: &layout,
            assembly: self,
            label_prefix,
            extra_labels: 0,
            isa: self.isa,
            out: String::new(),
        };
        printer.preamble();
        // A section that is linked to a symbol must come after that symbol.
        let (linked, plain): (Vec<_>, Vec<_>) =
            self.sections().partition(|(_, section)| section.spec.linked_to.is_some());
        for (id, _) in plain.into_iter().chain(linked) {
            printer.section(id)?;
        }
        printer.symbols_without_labels().map_err(Error::new)?;
        Ok(printer.out)
    }
}

/// The part of an instruction set that the text declares.
fn portable(isa: Isa) -> Isa {
    let newer = Isa::COMPRESSED | Isa::ZICOND | Isa::OPTIONS | if isa.contains(Isa::A) { Isa::empty() } else { Isa::A };
    (isa - newer).with(ALWAYS_ACCEPTED | if isa.contains(Isa::ZCA) { Isa::C } else { Isa::empty() })
}

fn portable_march(isa: Isa) -> String {
    let base = if isa.contains(Isa::E) { "rv32e" } else { "rv32i" };
    let is_implied = |name: &&str| matches!(*name, "zaamo" | "zalrsc" | "zca" | "zcd" | "zcf");
    portable(isa)
        .extension_names()
        .filter(|name| !is_implied(name))
        .fold(base.to_owned(), |march, name| march + if name.len() > 1 { "_" } else { "" } + name)
}

fn string_literal(bytes: &[u8]) -> String {
    let mut literal = String::from('"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => literal.extend(['\\', byte.into()]),
            b'\n' => literal.push_str("\\n"),
            b' '..=b'~' => literal.push(byte.into()),
            _ => literal.extend([
                '\\',
                char::from(b'0' + (byte >> 6)),
                char::from(b'0' + (byte >> 3 & 7)),
                char::from(b'0' + (byte & 7)),
            ]),
        }
    }
    literal + "\""
}

/// A symbol's or section's name, quoted if need be.
fn spelled(name: &[u8]) -> Fallible<String> {
    let text = str::from_utf8(name).ok().filter(|text| !text.is_empty() && !text.contains(char::is_control));
    let Some(text) = text else {
        return Err(format!(
            "the name {} cannot be written in assembly text; write an object file instead",
            quoted(name)
        ));
    };
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte))
        && !matches!(name, [b'0'..=b'9' | b'$', ..] | [b'.'] | [b'.', b'0'..=b'9', ..])
        && Reg::parse(text).is_none();
    Ok(if is_plain { text.to_owned() } else { format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")) })
}

struct Printer<'a> {
    layout: &'a Layout<'a>,
    assembly: &'a Assembly,
    /// No named symbol starts with this.
    label_prefix: String,
    extra_labels: usize,
    /// Whether frame descriptions go to `.eh_frame`, and whether to `.debug_frame`.
    frame_tables: [bool; 2],
    isa: Isa,
    out: String,
}

impl Printer<'_> {
    fn preamble(&mut self) {
        let assembly = self.assembly;
        line!(self, ".attribute arch, \"{}\"", portable_march(self.isa));
        for (tag, value) in &assembly.attributes {
            match value {
                Attribute::Number(number) => line!(self, ".attribute {tag}, {number}"),
                Attribute::Text(text) => line!(self, ".attribute {tag}, {}", string_literal(text)),
            }
        }
        self.relax_option(self.isa);
        if let Some(name) = &assembly.file_name {
            line!(self, ".file {}", string_literal(name));
        }
        if let [eh_frame, true] = self.frame_tables {
            line!(self, ".cfi_sections {}.debug_frame", if eh_frame { ".eh_frame, " } else { "" });
        }
    }

    fn relax_option(&mut self, isa: Isa) {
        line!(self, ".option {}", if isa.contains(Isa::RELAX) { "relax" } else { "norelax" });
    }

    fn options(&mut self, isa: Isa) {
        if portable(isa) != portable(self.isa) {
            line!(self, ".option arch, {}", portable_march(isa));
        }
        if (isa ^ self.isa).contains(Isa::RELAX) {
            self.relax_option(isa);
        }
        self.isa = isa;
    }

    fn section(&mut self, id: SectionId) -> Result<(), Error> {
        let assembly = self.assembly;
        self.section_header(id).map_err(Error::new)?;
        let layout = &self.layout.sections[id.index()];
        if layout.alignment > 1 {
            line!(self, ".p2align {}", layout.alignment.ilog2());
        }
        self.options(assembly.isa);
        for (index, &item) in assembly.section(id).items.iter().enumerate() {
            let size = layout.offsets[index + 1] - layout.offsets[index];
            self.item(item, size).map_err(|cause| assembly.error_at(id, index, cause))?;
        }
        Ok(())
    }

    fn section_header(&mut self, id: SectionId) -> Fallible<()> {
        let spec = &self.assembly.section(id).spec;
        let letters = SectionFlags::LETTERS.iter().filter(|letter| spec.flags.contains(letter.1));
        let mut flags: String = letters.map(|letter| char::from(letter.0)).collect();
        let mut rest = match SectionKind::NAMES.iter().find(|name| name.1 == spec.kind) {
            Some((name, _)) => format!("@{name}"),
            None => format!("@{:#x}", spec.kind.0),
        };
        if spec.flags.contains(SectionFlags::MERGE) {
            rest += &format!(",{}", spec.entry_size);
        }
        if let Some(symbol) = spec.linked_to {
            flags.push('o');
            rest += &format!(",{}", self.name(symbol)?);
        }
        if let Some(group) = spec.group {
            flags.push('G');
            rest += &format!(",{}{}", self.name(group.signature)?, if group.comdat { ",comdat" } else { "" });
        }
        if let Some(unique) = spec.unique {
            rest += &format!(",unique,{unique}");
        }
        self.out.push('\n');
        line!(self, ".section {},\"{flags}\",{rest}", spelled(&spec.name)?);
        Ok(())
    }

    fn name(&self, id: SymbolId) -> Fallible<String> {
        match self.assembly.name(id) {
            Some(name) => spelled(name),
            None => Ok(format!("{}{}", self.label_prefix, id.index())),
        }
    }

    fn extra_label(&mut self) -> String {
        self.extra_labels += 1;
        format!("{}far{}", self.label_prefix, self.extra_labels)
    }

    fn expression(&self, value: Value) -> Fallible<String> {
        let mut text = value.plus.map_or(Ok(value.addend.to_string()), |plus| self.name(plus))?;
        if let Some(minus) = value.minus {
            text = format!("{text}-{}", self.name(minus)?);
        }
        Ok(if value.plus.is_some() && value.addend != 0 { format!("{text}{:+}", value.addend) } else { text })
    }

    fn operand(&self, modifier: Modifier, symbol: SymbolId, addend: i32) -> Fallible<String> {
        let value = self.layout.value(symbol).offset(addend.into());
        let text = self.expression(self.layout.final_number(value).map_or(value, Value::number))?;
        Ok(match Modifier::NAMES.iter().find(|name| name.1 == modifier) {
            Some((name, _)) => format!("%{name}({text})"),
            None => text,
        })
    }

    fn inst_with(&mut self, inst: Inst, operand: &str) {
        let mut text = String::new();
        inst.write_with(&mut text, &operand).expect("a string takes any text");
        line!(self, "{text}");
    }

    fn item(&mut self, item: Item, size: u32) -> Fallible<()> {
        match item {
            Item::Inst(inst) => {
                let (word, declared) = (inst.encode(self.isa), portable(self.isa));
                let has_empty_set = inst.op == Opcode::Fence && (inst.imm & 0xf == 0 || inst.imm >> 4 == 0);
                if inst.op.is_available(declared) && inst.encode(declared) == word && !has_empty_set {
                    line!(self, "{inst}");
                } else {
                    line!(self, ".insn {size}, {word:#x} # {inst}");
                }
            }
            Item::Symbolic { inst, modifier: modifier @ Modifier::TprelAdd, symbol } => {
                line!(self, "{}, {}", Inst { imm: 0, ..inst }, self.operand(modifier, symbol, inst.imm)?);
            }
            Item::Symbolic { inst, modifier, symbol } => {
                let operand = self.operand(modifier, symbol, inst.imm)?;
                // With a constant operand an assembler would compress the instruction, which layout has not.
                match operand.parse() {
                    Ok(imm) => line!(
                        self,
                        ".insn 4, {:#x} # {}",
                        Inst { imm, ..inst }.encode_uncompressed(),
                        Inst { imm, ..inst }
                    ),
                    Err(_) => self.inst_with(inst, &operand),
                }
            }
            Item::Branch { op, rs1, rs2, target, scratch, .. } => {
                let skip = inverted(op, rs1, rs2);
                if size <= 4 {
                    self.transfer(Inst::branch(op, rs1, rs2, 0), target, size)?;
                } else {
                    let after = self.extra_label();
                    self.inst_with(skip, &after);
                    self.jump(Reg::ZERO, target, scratch, size - skip.size(self.isa))?;
                    self.out.extend([&after, ":\n"]);
                }
            }
            Item::Jump { link, target, scratch, .. } => self.jump(link, target, scratch, size)?,
            Item::Encoded(word) => line!(self, ".insn {}, {word:#x}", encoded_size(word)),
            Item::EncodedSymbolic { word, field, modifier, symbol } => {
                let operand = self.operand(modifier, symbol, 0)?;
                let [rd, rs1, rs2] = [7, 15, 20].map(|position| Reg::x((word >> position & 31) as u8));
                let (opcode, funct3) = (word & 0x7f, word >> 12 & 7);
                match field {
                    Operand::Upper20 => line!(self, ".insn u {opcode}, {rd}, {operand}"),
                    Operand::JumpOffset => line!(self, ".insn j {opcode}, {rd}, {operand}"),
                    Operand::BranchOffset => line!(self, ".insn b {opcode}, {funct3}, {rs1}, {rs2}, {operand}"),
                    Operand::StoreAddress => line!(self, ".insn s {opcode}, {funct3}, {rs2}, {operand}({rs1})"),
                    _ => line!(self, ".insn i {opcode}, {funct3}, {rd}, {rs1}, {operand}"),
                }
            }
            Item::Relocation { kind, symbol } => {
                let known = super::RELOCATION_NAMES.iter().find(|known| known.1.0 == kind);
                let (name, _) = known.ok_or_else(|| format!("the relocation type {kind} cannot be written as text"))?;
                match symbol {
                    Some(symbol) => line!(self, ".reloc ., {name}, {}", self.expression(self.layout.value(symbol))?),
                    None => line!(self, ".reloc ., {name}"),
                }
            }
            Item::Label(symbol) => {
                self.symbol_attributes(symbol)?;
                self.out.extend([&self.name(symbol)?, ":\n"]);
            }
            Item::Bytes(bytes) => {
                self.assembly.bytes(bytes).chunks(64).for_each(|chunk| line!(self, ".ascii {}", string_literal(chunk)));
            }
            Item::Fill { count: 0, .. } => {}
            Item::Fill { count, byte: 0 } => line!(self, ".zero {count}"),
            Item::Fill { count, byte } => line!(self, ".fill {count}, 1, {byte}"),
            Item::Data { size, symbol, minus, addend } => {
                let directive = [".byte", ".half", ".word", ".quad"][size.ilog2() as usize];
                line!(self, "{directive} {}", self.expression(self.layout.difference(symbol, minus, addend)?)?);
            }
            Item::Leb128 { signed, symbol, minus } => {
                // GNU `as` 2.40 takes only constants here. Outside code, every assembler agrees with our distances.
                let value = self.layout.difference(symbol, minus, 0)?;
                let place = value.plus.and_then(|end| self.layout.place(end));
                let is_in_data = place.is_some_and(|(section, _)| !self.assembly.section(section).is_code());
                let number = self
                    .expression(self.layout.final_number(value).filter(|_| is_in_data).map_or(value, Value::number))?;
                line!(self, "{} {number}", if signed { ".sleb128" } else { ".uleb128" });
            }
            Item::Align { log2, fill, limit } => {
                let fill = fill.map(|byte| byte.to_string()).unwrap_or_default();
                let limit = if limit == u32::MAX { String::new() } else { limit.to_string() };
                line!(self, "{}", format!(".p2align {log2}, {fill}, {limit}").trim_end_matches([',', ' ']));
            }
            Item::Org { base, offset, fill } => {
                let place = base.map_or(Value::default(), |base| self.layout.value(base)).offset(offset.into());
                line!(self, ".org {}, {fill}", self.expression(place)?);
            }
            Item::Options(isa) => self.options(isa),
            Item::Cfi(step) if self.frame_tables.contains(&true) => self.cfi(step),
            Item::Cfi(_) => {}
        }
        Ok(())
    }

    /// A branch or jump of one instruction.
    fn transfer(&mut self, inst: Inst, target: SymbolId, size: u32) -> Fallible<()> {
        let value = self.layout.value(target);
        let target = self.expression(value)?;
        // LLVM compresses it unasked only if the target is a bare name.
        match inst.compressed_mnemonic(self.isa).filter(|_| size == 2 && value.addend != 0) {
            Some(name) if inst.op == Opcode::Jal => line!(self, "{name} {target}"),
            Some(name) => line!(self, "{name} {}, {target}", inst.rs1.max(inst.rs2)),
            None => self.inst_with(inst, &target),
        }
        Ok(())
    }

    fn jump(&mut self, link: Reg, target: SymbolId, scratch: Option<Reg>, size: u32) -> Fallible<()> {
        let Some(scratch) = scratch.filter(|_| size == 8) else {
            return self.transfer(Inst::u(Opcode::Jal, link, 0), target, size);
        };
        let target = self.expression(self.layout.value(target))?;
        let is_bare = !target.contains(['"', '+', '-']) && !target.starts_with(|first: char| first.is_ascii_digit());
        match (link, scratch) {
            (Reg::RA, Reg::RA) if is_bare => line!(self, "call {target}"),
            (Reg::ZERO, Reg::T1) if is_bare => line!(self, "tail {target}"),
            (Reg::ZERO, _) if is_bare => line!(self, "jump {target}, {scratch}"),
            // The two assemblers pick different scratch registers for `call t0, f`, and LLVM's `call` takes
            // only a bare name. This form is not marked relaxable, since LLVM would still resolve branches over it.
            _ => {
                line!(self, ".reloc ., R_RISCV_CALL_PLT, {target}");
                line!(self, "auipc {scratch}, 0");
                let jalr = Inst::i(Opcode::Jalr, link, scratch, 0);
                line!(self, ".insn 4, {:#x} # {jalr}", jalr.encode_uncompressed());
            }
        }
        Ok(())
    }

    fn cfi(&mut self, step: Cfi) {
        let text = match step {
            Cfi::StartProc => "startproc".to_owned(),
            Cfi::EndProc => "endproc".to_owned(),
            Cfi::DefCfa(reg, offset) => format!("def_cfa {reg}, {offset}"),
            Cfi::DefCfaRegister(reg) => format!("def_cfa_register {reg}"),
            Cfi::DefCfaOffset(offset) => format!("def_cfa_offset {offset}"),
            Cfi::AdjustCfaOffset(by) => format!("adjust_cfa_offset {by}"),
            Cfi::Offset(reg, offset) => format!("offset {reg}, {offset}"),
            Cfi::RelOffset(reg, offset) => format!("rel_offset {reg}, {offset}"),
            Cfi::Register(saved, holder) => format!("register {saved}, {holder}"),
            Cfi::Restore(reg) => format!("restore {reg}"),
            Cfi::Undefined(reg) => format!("undefined {reg}"),
            Cfi::SameValue(reg) => format!("same_value {reg}"),
            Cfi::RememberState => "remember_state".to_owned(),
            Cfi::RestoreState => "restore_state".to_owned(),
            Cfi::ReturnColumn(reg) => format!("return_column {reg}"),
            Cfi::SignalFrame => "signal_frame".to_owned(),
            Cfi::Tables { .. } => return,
            Cfi::Escape(bytes) => {
                let numbers: Vec<_> = self.assembly.bytes(bytes).iter().map(|byte| format!("{byte:#x}")).collect();
                format!("escape {}", numbers.join(", "))
            }
        };
        line!(self, ".cfi_{text}");
    }

    fn symbol_attributes(&mut self, id: SymbolId) -> Fallible<()> {
        let (symbol, name) = (self.assembly.symbol(id), self.name(id)?);
        let binding = match symbol.binding {
            Binding::Local => None,
            Binding::Global => Some("globl"),
            Binding::Weak => Some("weak"),
        };
        let visibility = match symbol.visibility {
            Visibility::Default => None,
            Visibility::Internal => Some("internal"),
            Visibility::Hidden => Some("hidden"),
            Visibility::Protected => Some("protected"),
        };
        binding.into_iter().chain(visibility).for_each(|directive| line!(self, ".{directive} {name}"));
        if let Some((kind, ..)) =
            SymbolKind::NAMES.iter().find(|kind| kind.2 == symbol.kind && kind.2 != SymbolKind::Unknown)
        {
            line!(self, ".type {name}, @{kind}");
        }
        let size = match symbol.size {
            SymbolSize::Unknown => return Ok(()),
            SymbolSize::Bytes(size) => Value::number(size.into()),
            SymbolSize::Until(end) => Value { plus: Some(end), minus: Some(id), addend: 0 },
            SymbolSize::ValueOf(size) => self.layout.value(size),
        };
        line!(self, ".size {name}, {}", self.expression(size)?);
        Ok(())
    }

    fn symbols_without_labels(&mut self) -> Fallible<()> {
        self.out.push('\n');
        for (id, _, symbol) in self.assembly.named_symbols() {
            match symbol.definition {
                Definition::Label(_) => continue,
                Definition::Undefined => {}
                Definition::Common { size, alignment } => line!(self, ".comm {}, {size}, {alignment}", self.name(id)?),
                _ => line!(self, ".set {}, {}", self.name(id)?, self.expression(self.layout.expansion(id)?)?),
            }
            self.symbol_attributes(id)?;
        }
        Ok(())
    }
}
