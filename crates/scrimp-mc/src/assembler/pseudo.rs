//! Pseudo-instructions and older spellings.

use super::Assembler;
use super::cursor::{Cursor, Parsed, wrong_count};
use super::instructions::Draft;
use crate::layout::Value;
use crate::{Format, Inst, Isa, Item, Modifier, Opcode, Operand, Reach, Reg, load_constant};

/// A name, its number of operands, and the instruction it stands for. `$n` is its operand with index `n`.
#[rustfmt::skip]
const ALIASES: &[(&str, usize, &str)] = &[
    ("nop", 0, "addi zero zero 0"), ("mv", 2, "addi $0 $1 0"), ("move", 2, "addi $0 $1 0"),
    ("not", 2, "xori $0 $1 -1"), ("neg", 2, "sub $0 zero $1"), ("zext.b", 2, "andi $0 $1 255"),
    ("seqz", 2, "sltiu $0 $1 1"), ("snez", 2, "sltu $0 zero $1"),
    ("sltz", 2, "slt $0 $1 zero"), ("sgtz", 2, "slt $0 zero $1"),
    ("sgt", 3, "slt $0 $2 $1"), ("sgtu", 3, "sltu $0 $2 $1"),
    ("beqz", 2, "beq $0 zero $1"), ("bnez", 2, "bne $0 zero $1"),
    ("blez", 2, "bge zero $0 $1"), ("bgez", 2, "bge $0 zero $1"),
    ("bltz", 2, "blt $0 zero $1"), ("bgtz", 2, "blt zero $0 $1"),
    ("bgt", 3, "blt $1 $0 $2"), ("ble", 3, "bge $1 $0 $2"), ("bgtu", 3, "bltu $1 $0 $2"), ("bleu", 3, "bgeu $1 $0 $2"),
    ("j", 1, "jal zero $0"), ("jal", 1, "jal ra $0"), ("ret", 0, "jalr zero (ra)"),
    ("scall", 0, "ecall"), ("sbreak", 0, "ebreak"),
    ("sfence.vma", 0, "sfence.vma zero zero"), ("sfence.vma", 1, "sfence.vma $0 zero"),
    ("csrr", 2, "csrrs $0 $1 zero"), ("csrw", 2, "csrrw zero $0 $1"),
    ("csrs", 2, "csrrs zero $0 $1"), ("csrc", 2, "csrrc zero $0 $1"),
    ("csrwi", 2, "csrrwi zero $0 $1"), ("csrsi", 2, "csrrsi zero $0 $1"), ("csrci", 2, "csrrci zero $0 $1"),
    ("rdcycle", 1, "csrrs $0 cycle zero"), ("rdcycleh", 1, "csrrs $0 cycleh zero"),
    ("rdtime", 1, "csrrs $0 time zero"), ("rdtimeh", 1, "csrrs $0 timeh zero"),
    ("rdinstret", 1, "csrrs $0 instret zero"), ("rdinstreth", 1, "csrrs $0 instreth zero"),
    ("frcsr", 1, "csrrs $0 fcsr zero"), ("fscsr", 1, "csrrw zero fcsr $0"), ("fscsr", 2, "csrrw $0 fcsr $1"),
    ("frsr", 1, "csrrs $0 fcsr zero"), ("fssr", 1, "csrrw zero fcsr $0"), ("fssr", 2, "csrrw $0 fcsr $1"),
    ("frrm", 1, "csrrs $0 frm zero"), ("fsrm", 1, "csrrw zero frm $0"), ("fsrm", 2, "csrrw $0 frm $1"),
    ("fsrmi", 1, "csrrwi zero frm $0"), ("fsrmi", 2, "csrrwi $0 frm $1"),
    ("frflags", 1, "csrrs $0 fflags zero"), ("fsflags", 1, "csrrw zero fflags $0"), ("fsflags", 2, "csrrw $0 fflags $1"),
    ("fsflagsi", 1, "csrrwi zero fflags $0"), ("fsflagsi", 2, "csrrwi $0 fflags $1"),
    ("fmv.s", 2, "fsgnj.s $0 $1 $1"), ("fneg.s", 2, "fsgnjn.s $0 $1 $1"), ("fabs.s", 2, "fsgnjx.s $0 $1 $1"),
    ("fmv.d", 2, "fsgnj.d $0 $1 $1"), ("fneg.d", 2, "fsgnjn.d $0 $1 $1"), ("fabs.d", 2, "fsgnjx.d $0 $1 $1"),
    ("fgt.s", 3, "flt.s $0 $2 $1"), ("fge.s", 3, "fle.s $0 $2 $1"),
    ("fgt.d", 3, "flt.d $0 $2 $1"), ("fge.d", 3, "fle.d $0 $2 $1"),
    ("fmv.x.s", 2, "fmv.x.w $0 $1"), ("fmv.s.x", 2, "fmv.w.x $0 $1"),
];

impl Assembler<'_> {
    /// Returns whether the name and operands are those of a pseudo-instruction.
    pub(super) fn pseudo_instruction(&mut self, name: &str, operands: &[Cursor]) -> Parsed<bool> {
        if let Some((.., template)) = ALIASES.iter().find(|alias| alias.0 == name && alias.1 == operands.len()) {
            self.alias(template, operands)?;
            return Ok(true);
        }
        let has_zbb = self.isa.contains(Isa::ZBB);
        match (name, operands) {
            ("li", &[rd, value]) => self.load_immediate(rd, value),
            ("la" | "lla" | "lga" | "la.tls.ie" | "la.tls.gd", &[rd, address]) => self.load_address(name, rd, address),
            ("call", &[target]) => self.far_jump(Reg::RA, Reg::RA, target),
            ("call", &[link, target]) => {
                let link = self.integer_register(link)?;
                self.far_jump(link, link, target)
            }
            ("tail", &[target]) => self.far_jump(Reg::ZERO, Reg::T1, target),
            ("jump", &[target, scratch]) => self.far_jump(Reg::ZERO, self.integer_register(scratch)?, target),
            ("jr", _) => self.jump_register(Reg::ZERO, operands),
            ("jalr", [rd, rest @ ..])
                if rest.first().is_some_and(|next| next.as_register().is_some() || next.as_address().is_some()) =>
            {
                self.jump_register(self.integer_register(*rd)?, rest)
            }
            ("jalr", _) => self.jump_register(Reg::RA, operands),
            ("fence", []) => self.emit_fence(0xff),
            ("fence", &[before, after]) => self.emit_fence(fence_set(before)? << 4 | fence_set(after)?),
            ("pause", []) => self.emit_fence(0x10),
            ("add", &[rd, rs1, rs2, marker]) => self.add_thread_pointer([rd, rs1, rs2], marker),
            ("zext.h", [_, _]) if !has_zbb && self.isa.contains(Isa::ZBKB) => self.alias("pack $0 $1 zero", operands),
            ("zext.h", [_, _]) if !has_zbb => self.extend_by_shifts("slli $0 $1 16", "srli $0 $0 16", operands),
            ("sext.h", [_, _]) if !has_zbb => self.extend_by_shifts("slli $0 $1 16", "srai $0 $0 16", operands),
            ("sext.b", [_, _]) if !has_zbb => self.extend_by_shifts("slli $0 $1 24", "srai $0 $0 24", operands),
            ("li" | "la" | "lla" | "jump" | "fence", _) => Err(wrong_count(2, operands.len()).into()),
            ("call" | "tail", _) => Err(wrong_count(1, operands.len()).into()),
            _ => return self.access_by_symbol(name, operands),
        }?;
        Ok(true)
    }

    fn alias(&mut self, template: &str, operands: &[Cursor]) -> Parsed<()> {
        let mut words = template.split(' ');
        let name = words.next().unwrap_or_default();
        let pick = |word: &'_ str| {
            word.strip_prefix('$').and_then(|index| operands.get(index.parse::<usize>().ok()?)).copied()
        };
        let operands: Vec<_> = words.map(|word| pick(word).unwrap_or(Cursor::new(word.as_bytes()))).collect();
        self.machine_instruction(name, &operands)
    }

    fn extend_by_shifts(&mut self, first: &str, second: &str, operands: &[Cursor]) -> Parsed<()> {
        self.alias(first, operands)?;
        self.alias(second, operands)
    }

    fn emit_fence(&mut self, sets: i32) -> Parsed<()> {
        self.emit_draft(Draft { inst: Inst { imm: sets, ..Inst::new(Opcode::Fence) }, symbolic: None })
    }

    fn load_immediate(&mut self, rd: Cursor, text: Cursor) -> Parsed<()> {
        match self.modified_expression(text)? {
            (Modifier::Whole, value) if value.as_number().is_some() => {
                let number = self.constant_in(text, i32::MIN.into(), u32::MAX.into())?;
                load_constant(self.integer_register(rd)?, number as i32, self.isa)
                    .iter()
                    .for_each(|&inst| self.emit(inst));
                Ok(())
            }
            _ => self.alias("addi $0 zero $1", &[rd, text]),
        }
    }

    fn load_address(&mut self, name: &str, rd: Cursor, text: Cursor) -> Parsed<()> {
        let address = self.expression(text)?;
        let (modifier, op) = match name {
            "la" | "lla" if address.as_number().is_some() => return self.load_immediate(rd, text),
            "la.tls.ie" => (Modifier::TlsIePcrelHi, Opcode::Lw),
            "la.tls.gd" => (Modifier::TlsGdPcrelHi, Opcode::Addi),
            _ if name == "lga" || name == "la" && self.isa.contains(Isa::PIC) => (Modifier::GotPcrelHi, Opcode::Lw),
            _ => (Modifier::PcrelHi, Opcode::Addi),
        };
        let rd = self.integer_register(rd)?;
        self.relative_pair(modifier, address, Inst::i(op, rd, rd, 0))
    }

    /// `auipc` into the base register of `user`, then `user`.
    fn relative_pair(&mut self, modifier: Modifier, address: Value, user: Inst) -> Parsed<()> {
        let label = self.here();
        self.emit_draft(Draft { inst: Inst::u(Opcode::Auipc, user.rs1, 0), symbolic: Some((modifier, address)) })?;
        self.emit_draft(Draft { inst: user, symbolic: Some((Modifier::PcrelLo, Value::of(label))) })
    }

    /// `lw a0, symbol` and `sw a0, symbol, t0`. Returns whether this is one.
    fn access_by_symbol(&mut self, name: &str, operands: &[Cursor]) -> Parsed<bool> {
        let Some(op) = Opcode::from_mnemonic(name) else {
            return match ALIASES.iter().find(|alias| alias.0 == name) {
                Some(alias) => Err(wrong_count(alias.1, operands.len()).into()),
                None => Ok(false),
            };
        };
        let (value, address, scratch) = match (op.format(), operands) {
            (Format::Load, &[value, address]) if address.as_address().is_none() => (value, address, value),
            (Format::Store | Format::FloatLoad | Format::FloatStore, &[value, address, scratch]) => {
                (value, address, scratch)
            }
            _ => return Ok(false),
        };
        let mut draft = Draft::new(op);
        self.operand(op.format().operands()[0], value, &mut draft)?;
        self.operand(Operand::Rs1, scratch, &mut draft)?;
        let target = self.expression(address)?;
        if target.as_number().is_some() || address.as_register().is_some() {
            return Err(address.expected("an address such as `4(sp)`, or a symbol"));
        }
        self.relative_pair(Modifier::PcrelHi, target, draft.inst)?;
        Ok(true)
    }

    fn far_jump(&mut self, link: Reg, scratch: Reg, target: Cursor) -> Parsed<()> {
        if scratch == Reg::ZERO {
            return Err("`zero` cannot hold the address of a far jump".into());
        }
        let target = self.expression(target)?;
        let target = self.symbol_for(target);
        self.emit(Item::Jump { link, target, scratch: Some(scratch), reach: Reach::Linker });
        Ok(())
    }

    /// The target is `rs`, `offset(rs)` or `rs, offset`.
    fn jump_register(&mut self, link: Reg, target: &[Cursor]) -> Parsed<()> {
        let mut draft = Draft::new(Opcode::Jalr);
        draft.inst.rd = link;
        match *target {
            [address] if address.as_address().is_some() => self.operand(Operand::LoadAddress, address, &mut draft)?,
            [base] => self.operand(Operand::Rs1, base, &mut draft)?,
            [base, offset] => {
                self.operand(Operand::Rs1, base, &mut draft)?;
                self.operand(Operand::Signed12, offset, &mut draft)?;
            }
            _ => return Err("expected a target such as `a0` or `4(a0)`".into()),
        }
        self.emit_draft(draft)
    }

    fn add_thread_pointer(&mut self, [rd, rs1, rs2]: [Cursor; 3], marker: Cursor) -> Parsed<()> {
        let inst =
            Inst::r(Opcode::Add, self.integer_register(rd)?, self.integer_register(rs1)?, self.integer_register(rs2)?);
        match self.modified_expression(marker)? {
            symbolic @ (Modifier::TprelAdd, _) if inst.rs2 == Reg::TP => {
                self.emit_draft(Draft { inst, symbolic: Some(symbolic) })
            }
            _ => Err(marker.fault("`add` takes a fourth operand only as `add rd, rs, tp, %tprel_add(symbol)`")),
        }
    }
}

fn fence_set(text: Cursor) -> Parsed<i32> {
    let bit = |letter: &u8| b"wroi".iter().position(|known| known == letter).map(|position| 1 << position);
    match text.rest() {
        b"0" => Some(0),
        b"" => None,
        letters => letters.iter().try_fold(0, |set, letter| Some(set | bit(letter)?)),
    }
    .ok_or_else(|| text.expected("letters of `iorw`"))
}
