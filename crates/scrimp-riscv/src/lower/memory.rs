//! Loads, stores and addresses.

use scrimp_ir::{self as ir, Access, Align, AtomicOrdering, BinOp, GlobalId, TlsModel, Type, fold};
use scrimp_mc::{Inst, Isa, Opcode, split_hi_lo};
use smallvec::smallvec;

use super::{Lowering, Scalar};
use crate::error::{Result, unsupported};
use crate::program::Sym;
use crate::ssa::{Effect, Op, TlsAccess, Val, Vals};

pub(super) const WORD: Align = Align::from_log2(2);

impl Lowering<'_> {
    pub(super) fn load_instruction(&mut self, inst: ir::Inst, access: Access) -> Result<Vals> {
        let (ty, address) = (self.body.ty(inst), self.word(self.body.operand(inst, 0))?);
        let signed = self.is_wanted_signed(inst);
        if access.ordering != AtomicOrdering::NotAtomic {
            return Ok(self.atomic_load(address, self.scalar_bits(ty)?, access, signed)?.words);
        }
        if let Some(words) = self.hard_load(inst, address, access) {
            return Ok(words);
        }
        let Ok(bits) = self.scalar_bits(ty) else { return self.load_value(ty, address, access) };
        let loaded = self.load(address, bits, access, signed);
        if bits == 1 {
            // Only a store of an `i1` can have written the byte, and we extend those.
            self.out.nodes[loaded.words[0]].promised.zeros = !1;
        }
        Ok(loaded.words)
    }

    pub(super) fn store_instruction(&mut self, inst: ir::Inst, access: Access) -> Result<Vals> {
        let (value, address) = (self.body.operand(inst, 0), self.word(self.body.operand(inst, 1))?);
        if access.ordering != AtomicOrdering::NotAtomic {
            let value = self.scalar(value)?;
            self.atomic_store(address, &value, access)?;
        } else if access.volatile || !self.ctx.is_undefined(value) {
            let words = self.words(value)?;
            self.store_value(self.body.ty(value), &words, address, access)?;
        }
        Ok(Vals::new())
    }

    pub(super) fn load_value(&mut self, ty: Type, address: Val, access: Access) -> Result<Vals> {
        let mut words = Vals::new();
        for (leaf, offset) in self.leaves(ty)? {
            self.word_count(leaf)?;
            let (at, bits) =
                (self.offset(address, offset as i32), self.unit.module.layout.bits_of(self.ctx, leaf) as u32);
            let packed = self.load(at, bits, Access { align: access.align.at_offset(offset), ..access }, false);
            words.extend(self.unpack(leaf, &packed)?);
        }
        Ok(words)
    }

    pub(super) fn store_value(&mut self, ty: Type, mut words: &[Val], address: Val, access: Access) -> Result<()> {
        for (leaf, offset) in self.leaves(ty)? {
            let own = words.split_off(..self.word_count(leaf)?).expect("the words match the type");
            let (at, access) =
                (self.offset(address, offset as i32), Access { align: access.align.at_offset(offset), ..access });
            if !self.hard_store(leaf, own, at, access) {
                let packed = self.pack(leaf, own)?;
                self.store(at, &packed, access);
            }
        }
        Ok(())
    }

    /// The best alignment that is certain. A stack object's own is raised if that helps.
    pub(super) fn alignment(&mut self, address: Val, declared: Align) -> Align {
        let found = match self.out.op(address) {
            _ if declared >= WORD || self.has(Isa::UNALIGNED_SCALAR_MEM) => WORD,
            Op::Frame(slot, offset) => {
                self.out.slots[slot].align = self.out.slots[slot].align.max(WORD);
                WORD.at_offset(offset as u64)
            }
            Op::Address(Sym::Global(global), offset) => {
                fold::known_alignment(self.unit.module, self.unit.module.address(global)).at_offset(offset as u64)
            }
            _ => Align::ONE,
        };
        declared.max(found).min(WORD)
    }

    /// Cuts `size` bytes into accesses that `align` allows, each as an offset and a width.
    pub(super) fn pieces(size: u32, align: Align) -> impl Iterator<Item = (u32, u32)> + Clone + use<> {
        let widest =
            move |offset: u32| (offset < size).then(|| (offset, 1 << (size - offset).ilog2().min(align.log2().into())));
        std::iter::successors(widest(0), move |&(offset, width)| widest(offset + width))
    }

    fn access_pieces(&mut self, address: Val, bits: u32, access: Access) -> impl Iterator<Item = (u32, u32)> + use<> {
        let (size, natural) = (bits.div_ceil(8), access.align.min(WORD));
        Self::pieces(size, if natural.bytes() >= size.into() { natural } else { self.alignment(address, natural) })
    }

    pub(super) fn load(&mut self, address: Val, bits: u32, access: Access, signed: bool) -> Scalar {
        let effect = if access.is_plain() { Effect::Reads } else { Effect::Pinned };
        let mut words = Vals::new();
        for (offset, width) in self.access_pieces(address, bits, access) {
            let op = match (width, signed && 8 * (offset + width) == bits) {
                (1, true) => Opcode::Lb,
                (1, false) => Opcode::Lbu,
                (2, true) => Opcode::Lh,
                (2, false) => Opcode::Lhu,
                _ => Opcode::Lw,
            };
            let at = self.offset(address, offset as i32);
            let mut part = self.inst(Inst::new(op), effect, &[at]);
            if offset % 4 != 0
                && let Some(lower) = words.pop()
            {
                let raised = self.alu_imm(Opcode::Sll, part, 8 * (offset % 4) as i32);
                part = self.alu(Opcode::Or, lower, raised);
            }
            words.push(part);
        }
        Scalar::new(bits, words)
    }

    pub(super) fn store(&mut self, address: Val, value: &Scalar, access: Access) {
        let words = if value.bits.is_multiple_of(8) { value.words.clone() } else { self.extended(value, false) };
        for (offset, width) in self.access_pieces(address, value.bits, access) {
            let op = [Opcode::Sb, Opcode::Sh, Opcode::Sw][width.ilog2() as usize];
            let word = words[offset as usize / 4];
            let part = if offset % 4 == 0 { word } else { self.alu_imm(Opcode::Srl, word, 8 * (offset % 4) as i32) };
            let at = self.offset(address, offset as i32);
            self.effect(Inst::new(op), &[at, part]);
        }
    }

    pub(super) fn load_word(&mut self, address: Val) -> Val {
        self.load(address, 32, Access::plain(WORD), false).words[0]
    }

    pub(super) fn store_word(&mut self, address: Val, value: Val) {
        self.store(address, &Scalar::word(value), Access::plain(WORD));
    }

    /// `getelementptr`. The constant part comes last, where an access can absorb it.
    pub(super) fn element_address(
        &mut self,
        source: Type,
        ty: Type,
        operands: &[ir::Value],
        inst: Option<ir::Inst>,
    ) -> Result<Vals> {
        let Some(offset) = self.unit.module.layout.gep_offset(self.ctx, source, &operands[1..]) else {
            return unsupported("an address within a scalable vector");
        };
        let mut constant = offset.constant as i32;
        let mut variables: smallvec::SmallVec<[ir::Value; 4]> = smallvec![operands[0]];
        for &(mut index, scale) in &offset.scaled {
            if let Some((ir::Op::Binary(BinOp::Add), &[inner, addend])) = self.body.def(index)
                && let Some(addend) = self.ctx.as_i64(addend).filter(|_| self.body.ty(index) == Type::I32)
                && self.body.has_one_use(index)
            {
                (index, constant) = (inner, constant.wrapping_add(addend.wrapping_mul(scale) as i32));
            }
            variables.push(index);
        }
        let reach = inst.filter(|_| !offset.scaled.is_empty()).and_then(|inst| self.free_offsets(inst));
        self.lanewise(ty, &variables, |this, lanes| {
            let (mut address, mut constant) = (lanes[0].words[0], constant);
            // A field's offset goes after the index too, where the accesses absorb it.
            if let (Some(reach), Op::Alu(Opcode::Add), &[inner, addend]) =
                (reach, this.out.op(address), this.out.args(address))
                && let Some(sum) = this
                    .out
                    .as_const(addend)
                    .map(|addend| addend.wrapping_add(constant))
                    .filter(|sum| (0..reach).contains(sum))
            {
                (address, constant) = (inner, sum);
            }
            // The fields of a large structure share the part of their offsets that no immediate holds.
            if !this.out.op(address).is_floating() {
                let low = split_hi_lo(constant).1;
                (address, constant) = (this.offset(address, constant.wrapping_sub(low)), low);
            }
            for (index, &(_, scale)) in lanes[1..].iter().zip(&offset.scaled) {
                let (index, scale) = (this.extended(index, true)[0], this.int(scale as i32));
                let bytes = this.multiply_low(index, scale);
                address = this.alu(Opcode::Add, address, bytes);
            }
            Ok(Scalar::word(this.offset(address, constant)))
        })
    }

    /// If an address is only accessed, the offset up to which the accesses lose less than an `addi` takes.
    fn free_offsets(&self, address: ir::Inst) -> Option<i32> {
        let mut words = 0;
        for found in self.body.uses(address) {
            let accessed = match (self.body.op(found.inst), found.index) {
                (ir::Op::Load(_), 0) => found.inst.into(),
                (ir::Op::Store(_), 1) => self.body.operand(found.inst, 0),
                _ => return None,
            };
            words += self.unit.module.layout.store_size(self.ctx, self.body.ty(accessed)) / 4;
        }
        Some(if words > 1 { 124 } else { 2040 })
    }

    pub(super) fn thread_local(&mut self, id: GlobalId) -> Val {
        let (global, pic) = (&self.unit.module[id], self.unit.target.pic);
        let access = match global.thread_local {
            Some(TlsModel::LocalExec) => TlsAccess::LocalExec,
            _ if !pic && (global.dso_local || !global.is_declaration()) => TlsAccess::LocalExec,
            Some(TlsModel::GeneralDynamic | TlsModel::LocalDynamic) if pic => TlsAccess::GeneralDynamic,
            _ => TlsAccess::InitialExec,
        };
        let found = self.node(Op::ThreadLocal(Sym::Global(id), access), &[]);
        match access {
            TlsAccess::GeneralDynamic => self.helper("__tls_get_addr", &[&Scalar::word(found)], 32).words[0],
            _ => found,
        }
    }
}
