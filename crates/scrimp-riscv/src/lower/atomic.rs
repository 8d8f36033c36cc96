//! Atomic operations, with the fences of the psABI's mapping.

use scrimp_ir::{self as ir, Access, AtomicOrdering, BinOp, IntPred, Intrinsic, RmwOp, Str, Type};
use scrimp_mc::{Inst, Isa, Opcode};

use super::{Lowering, Scalar};
use crate::error::{Result, unsupported};
use crate::ssa::{Edge, Effect, Val, Vals};

const READS: i32 = 0b10;
const WRITES: i32 = 0b01;
const BOTH: i32 = READS | WRITES;

fn acquires(ordering: AtomicOrdering) -> bool {
    matches!(ordering, AtomicOrdering::Acquire | AtomicOrdering::AcqRel | AtomicOrdering::SeqCst)
}

fn releases(ordering: AtomicOrdering) -> bool {
    ordering >= AtomicOrdering::Release
}

/// The suffixes of `lr.w` and `sc.w`.
fn reservation_suffixes(ordering: AtomicOrdering) -> (&'static str, &'static str) {
    let load = if ordering == AtomicOrdering::SeqCst { ".aqrl" } else { ["", ".aq"][usize::from(acquires(ordering))] };
    (load, if releases(ordering) { ".rl" } else { "" })
}

/// Where a byte or halfword lies within its word.
struct Field {
    word_address: Val,
    shift: Val,
    mask: Val,
}

impl Lowering<'_> {
    pub(super) fn fence(&mut self, ordering: AtomicOrdering, scope: Str) -> Vals {
        match ordering {
            _ if self.ctx.text(scope) == "singlethread" => drop(self.sequence("", 0, &[])),
            AtomicOrdering::Acquire => self.order(READS, BOTH),
            AtomicOrdering::Release => self.order(BOTH, WRITES),
            AtomicOrdering::AcqRel => self.effect(Inst::new(Opcode::FenceTso), &[]),
            _ => self.order(BOTH, BOTH),
        }
        Vals::new()
    }

    fn order(&mut self, before: i32, after: i32) {
        self.effect(Inst { imm: before << 4 | after, ..Inst::new(Opcode::Fence) }, &[]);
    }

    /// Whether an access of this width is atomic by itself; if not, libatomic's lock guards it.
    fn is_lock_free(&self, bits: u32, access: Access) -> Result<bool> {
        if !bits.is_power_of_two() || !(8..=128).contains(&bits) || access.align.bytes() < (bits / 8).into() {
            return unsupported("a misaligned or oddly sized atomic access");
        }
        Ok(bits <= 32 && self.has(Isa::A | Isa::FORCED_ATOMICS))
    }

    /// Calls `__atomic_NAME_SIZE`, whose last arguments are orderings as C numbers them.
    fn libatomic(
        &mut self,
        name: &str,
        bits: u32,
        args: &[&Scalar],
        orderings: &[AtomicOrdering],
        result: Type,
    ) -> Vals {
        let number = |ordering: &AtomicOrdering| [0, 0, 0, 2, 3, 4, 5][*ordering as usize];
        let orderings: Vec<Scalar> =
            orderings.iter().map(|ordering| Scalar::word(self.int(number(ordering)))).collect();
        let args: Vec<Scalar> = args.iter().map(|arg| self.resize(arg, arg.bits.max(32), false)).collect();
        let args: Vec<&Scalar> = args.iter().chain(&orderings).collect();
        self.runtime_call(&format!("__atomic_{name}_{}", bits / 8), &args, result, Effect::Pinned)
    }

    pub(super) fn atomic_load(&mut self, address: Val, bits: u32, access: Access, signed: bool) -> Result<Scalar> {
        if !self.is_lock_free(bits, access)? {
            let words = self.libatomic("load", bits, &[&Scalar::word(address)], &[access.ordering], Type::int(bits));
            return Ok(Scalar::new(bits, words));
        }
        if access.ordering == AtomicOrdering::SeqCst {
            self.order(BOTH, BOTH);
        }
        let value = self.load(address, bits, access, signed);
        if acquires(access.ordering) {
            self.order(READS, BOTH);
        }
        Ok(value)
    }

    pub(super) fn atomic_store(&mut self, address: Val, value: &Scalar, access: Access) -> Result<()> {
        if !self.is_lock_free(value.bits, access)? {
            self.libatomic("store", value.bits, &[&Scalar::word(address), value], &[access.ordering], Type::VOID);
            return Ok(());
        }
        if releases(access.ordering) {
            self.order(BOTH, WRITES);
        }
        self.store(address, value, access);
        if access.ordering == AtomicOrdering::SeqCst {
            self.order(BOTH, BOTH);
        }
        Ok(())
    }

    fn field(&mut self, address: Val, bits: u32) -> Field {
        let (shift, ones) = (self.alu_imm(Opcode::Sll, address, 3), self.int((1 << bits) - 1));
        Field { word_address: self.alu_imm(Opcode::And, address, -4), shift, mask: self.alu(Opcode::Sll, ones, shift) }
    }

    fn in_field(&mut self, field: &Field, value: &Scalar) -> Val {
        let clean = self.extended(value, false)[0];
        self.alu(Opcode::Sll, clean, field.shift)
    }

    fn out_of_field(&mut self, field: &Field, word: Val, bits: u32) -> Scalar {
        Scalar::new(bits, smallvec::smallvec![self.alu(Opcode::Srl, word, field.shift)])
    }

    pub(super) fn compare_exchange_instruction(
        &mut self,
        inst: ir::Inst,
        access: Access,
        failure: AtomicOrdering,
    ) -> Result<Vals> {
        let operands = self.body.operands(inst);
        let (address, expected, new) = (self.word(operands[0])?, self.scalar(operands[1])?, self.scalar(operands[2])?);
        let mut old = self.compare_exchange(address, &expected, &new, access, failure)?;
        let succeeded = self.compare(IntPred::Eq, &old, &expected);
        old.words.push(succeeded);
        Ok(old.words)
    }

    /// Returns what was in memory.
    fn compare_exchange(
        &mut self,
        address: Val,
        expected: &Scalar,
        new: &Scalar,
        access: Access,
        failure: AtomicOrdering,
    ) -> Result<Scalar> {
        let bits = expected.bits;
        if !self.is_lock_free(bits, access)? {
            let (place, plain) = (self.stack_object(bits / 8, access.align), Access::plain(access.align));
            self.store(place, expected, plain);
            let args = [&Scalar::word(address), &Scalar::word(place), new];
            self.libatomic("compare_exchange", bits, &args, &[access.ordering, failure], Type::VOID);
            return Ok(self.load(place, bits, plain, false));
        } else if !self.has(Isa::ZALRSC) {
            let [expected, new] = [expected, new].map(|value| self.resize(value, 32, false));
            let name = format!("__sync_val_compare_and_swap_{}", bits / 8);
            let old = self.runtime_call(&name, &[&Scalar::word(address), &expected, &new], Type::I32, Effect::Pinned);
            return Ok(Scalar::new(bits, old));
        }
        let ordering = match (access.ordering, failure) {
            (AtomicOrdering::Release, AtomicOrdering::Acquire) => AtomicOrdering::AcqRel,
            (success, failure) => success.max(failure),
        };
        let (load, store) = reservation_suffixes(ordering);
        if bits == 32 {
            let text = format!("1: lr.w{load} $0, ($2); bne $0, $3, 2f; sc.w{store} $1, $4, ($2); bnez $1, 1b; 2:");
            return Ok(Scalar::word(self.sequence(&text, 2, &[address, expected.words[0], new.words[0]])[0]));
        }
        let field = self.field(address, bits);
        let (expected, new) = (self.in_field(&field, expected), self.in_field(&field, new));
        let change = self.alu(Opcode::Xor, expected, new);
        let text = format!(
            "1: lr.w{load} $0, ($2); and $1, $0, $5; bne $1, $3, 2f; xor $1, $0, $4; sc.w{store} $1, $1, ($2); bnez $1, 1b; 2:"
        );
        let old = self.sequence(&text, 2, &[field.word_address, expected, change, field.mask])[0];
        Ok(self.out_of_field(&field, old, bits))
    }

    pub(super) fn atomic_update(&mut self, inst: ir::Inst, update: RmwOp, access: Access) -> Result<Vals> {
        use RmwOp::*;
        let (address, value) = (self.word(self.body.operand(inst, 0))?, self.scalar(self.body.operand(inst, 1))?);
        let (bits, lock_free) = (value.bits, self.is_lock_free(value.bits, access)?);
        let operation = match update {
            Xchg => Some(Opcode::AmoswapW),
            Add | Sub => Some(Opcode::AmoaddW),
            And => Some(Opcode::AmoandW),
            Or => Some(Opcode::AmoorW),
            Xor => Some(Opcode::AmoxorW),
            Max => Some(Opcode::AmomaxW),
            Min => Some(Opcode::AmominW),
            UMax => Some(Opcode::AmomaxuW),
            UMin => Some(Opcode::AmominuW),
            _ => None,
        };
        let operation = operation.filter(|_| lock_free && self.has(Isa::ZAAMO));
        let amo = |op| Inst::new(op).with_ordering(acquires(access.ordering), releases(access.ordering));
        match operation {
            Some(op) if bits == 32 => {
                let operand = if update == Sub { self.negate(value.words[0]) } else { value.words[0] };
                Ok(smallvec::smallvec![self.inst(amo(op), Effect::Pinned, &[address, operand])])
            }
            Some(op) if matches!(update, And | Or | Xor) => {
                let field = self.field(address, bits);
                let mut operand = self.in_field(&field, &value);
                if update == And {
                    let others = self.alu_imm(Opcode::Xor, field.mask, -1);
                    operand = self.alu(Opcode::Or, operand, others);
                }
                let old = self.inst(amo(op), Effect::Pinned, &[field.word_address, operand]);
                Ok(self.out_of_field(&field, old, bits).words)
            }
            _ if !lock_free && update <= Xor => {
                let name = if update == Xchg { "exchange".into() } else { format!("fetch_{}", update.name()) };
                Ok(self.libatomic(&name, bits, &[&Scalar::word(address), &value], &[access.ordering], Type::int(bits)))
            }
            _ => self.update_by_exchange(address, update, self.body.ty(inst), &value, access),
        }
    }

    fn update_by_exchange(
        &mut self,
        address: Val,
        update: RmwOp,
        ty: Type,
        value: &Scalar,
        access: Access,
    ) -> Result<Vals> {
        let first = self.load(address, value.bits, Access::plain(access.align), false);
        let (header, params) = self.start_loop(&first.words);
        let old = Scalar::new(value.bits, params);
        let new = self.updated(update, ty, &old, value)?;
        let seen = self.compare_exchange(address, &old, &new, access, AtomicOrdering::Monotonic)?;
        let (failed, zero) = (self.compare_in(true, IntPred::Ne, &seen, &old), self.int(0));
        self.leave_if(IntPred::Ne, failed, zero, Edge { target: header, args: seen.words.clone() });
        Ok(seen.words)
    }

    fn updated(&mut self, update: RmwOp, ty: Type, old: &Scalar, value: &Scalar) -> Result<Scalar> {
        use RmwOp::*;
        let operands = [old.clone(), value.clone()];
        let (zero, one, ones) = (self.small(old.bits, 0), self.small(old.bits, 1), self.small(old.bits, -1));
        let intrinsic = match update {
            Xchg => return Ok(value.clone()),
            Add | Sub | And | Or | Xor | FAdd | FSub => {
                let op = ir::Op::Binary(BinOp::from_name(update.name()).expect("these have a namesake"));
                return self.scalar_operation(op, ir::Flags::empty(), ty, ty, &operands, None);
            }
            Nand => {
                let both = self.wordwise(Opcode::And, old, value);
                return Ok(self.wordwise(Opcode::Xor, &both, &ones));
            }
            UIncWrap => {
                let (wraps, next) = (self.compare(IntPred::Uge, old, value), self.add(old, &one));
                return Ok(self.choose(wraps, &zero, &next));
            }
            UDecWrap => {
                let previous = self.subtract(old, &one);
                let wraps = self.compare(IntPred::Uge, &previous, value);
                return Ok(self.choose(wraps, value, &previous));
            }
            USubCond => {
                let (fits, rest) = (self.compare(IntPred::Uge, old, value), self.subtract(old, value));
                return Ok(self.choose(fits, &rest, old));
            }
            Max => Intrinsic::SMax,
            Min => Intrinsic::SMin,
            UMax => Intrinsic::UMax,
            UMin => Intrinsic::UMin,
            FMax => Intrinsic::MaxNum,
            FMin => Intrinsic::MinNum,
            USubSat => Intrinsic::USubSat,
            FMaximum => Intrinsic::Maximum,
            FMinimum => Intrinsic::Minimum,
        };
        self.scalar_intrinsic(intrinsic, ty, ty, &operands)
    }
}
