//! Simplification and instruction selection, by the rules in `rules/`.

mod demanded;
mod instructions;
mod known;
mod rewriter;
mod simplify;

pub use demanded::drop_unread_bits;
pub use instructions::select_instructions;
pub use known::{KnownBits, is_boolean};
pub use simplify::simplify;

use scrimp_ir::IntPred;
use scrimp_mc::Opcode;

use crate::ssa::Val;

/// What a rule makes of a comparison.
#[derive(Clone, Copy)]
enum Test {
    Compare { pred: IntPred, left: Val, right: Val },
    Always { holds: bool },
}

/// What a register-to-register instruction computes.
pub fn evaluate(op: Opcode, left: i32, right: i32) -> i32 {
    let (unsigned_left, unsigned_right) = (left as u32, right as u32);
    match op {
        Opcode::Add => left.wrapping_add(right),
        Opcode::Sub => left.wrapping_sub(right),
        Opcode::Mul => left.wrapping_mul(right),
        Opcode::Mulh => ((i64::from(left) * i64::from(right)) >> 32) as i32,
        Opcode::Mulhu => ((u64::from(unsigned_left) * u64::from(unsigned_right)) >> 32) as i32,
        Opcode::Div | Opcode::Divu if right == 0 => -1,
        Opcode::Rem | Opcode::Remu if right == 0 => left,
        Opcode::Div => left.wrapping_div(right),
        Opcode::Divu => (unsigned_left / unsigned_right) as i32,
        Opcode::Rem => left.wrapping_rem(right),
        Opcode::Remu => (unsigned_left % unsigned_right) as i32,
        Opcode::And => left & right,
        Opcode::Or => left | right,
        Opcode::Xor => left ^ right,
        Opcode::Sll => left.wrapping_shl(unsigned_right),
        Opcode::Srl => unsigned_left.wrapping_shr(unsigned_right) as i32,
        Opcode::Sra => left.wrapping_shr(unsigned_right),
        Opcode::Rol => left.rotate_left(unsigned_right),
        Opcode::Ror => left.rotate_right(unsigned_right),
        Opcode::Min => left.min(right),
        Opcode::Max => left.max(right),
        Opcode::Minu => unsigned_left.min(unsigned_right) as i32,
        Opcode::Maxu => unsigned_left.max(unsigned_right) as i32,
        Opcode::CzeroEqz => left * i32::from(right != 0),
        Opcode::CzeroNez => left * i32::from(right == 0),
        _ => unreachable!("{op:?} is no generic operation"),
    }
}

fn holds(pred: IntPred, left: i32, right: i32) -> bool {
    pred.accepts(if pred.is_signed() { left.cmp(&right) } else { (left as u32).cmp(&(right as u32)) })
}

/// The code that `build.rs` makes of the rules.
#[allow(unused, unreachable_code, irrefutable_let_patterns, non_snake_case, clippy::all, reason = "generated")]
mod rules {
    extern crate alloc;

    use scrimp_ir::IntPred;
    use scrimp_mc::{Isa, Opcode};

    use super::Test;
    use crate::ssa::Val;

    const E: Isa = Isa::E;
    const ZBKB: Isa = Isa::ZBKB;
    const ZBA: Isa = Isa::ZBA;
    const ZBB: Isa = Isa::ZBB;
    const ZBS: Isa = Isa::ZBS;
    const ZBB_OR_ZBKB: Isa = Isa::ZBB.union(Isa::ZBKB);
    const ZCA: Isa = Isa::ZCA;
    const ZICOND: Isa = Isa::ZICOND;

    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}
