//! What it costs to make a floating value again instead of keeping it in a register.

use scrimp_mc::{Inst, Isa, Opcode, Reg, load_constant};

use crate::frame::SlotEstimate;
use crate::program::Unit;
use crate::regs::RegSet;
use crate::ssa::{Function, Op, Place, Val, is_access};

/// How a node uses an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is moved to a prescribed place, so it can come from anywhere.
    Moved,
    /// It is the base of a load or store, which with the right registers may have a short form.
    Access {
        is_short: bool,
    },
    /// A constant is added to it.
    Offset,
    /// It must be in a register, and `zero` will not do.
    Assembly,
    Register,
}

/// The role of a node's argument; past its last come those of edges.
#[inline]
pub fn role_of(func: &Function, node: Val, index: usize) -> Role {
    match func.op(node) {
        Op::Site(site) if matches!(func.sites[site].places[index], Place::Any(_)) => Role::Assembly,
        Op::Site(_) | Op::Jump => Role::Moved,
        Op::Inst(inst) if index == 0 && is_access(inst.op) => {
            Role::Access { is_short: access_size(inst, inst.imm, Isa::ZCA) == 2 }
        }
        Op::Inst(inst) if inst.op == Opcode::Addi => Role::Offset,
        _ => Role::Register,
    }
}

/// The size of an access at an offset, given the best registers.
pub fn access_size(access: Inst, imm: i32, isa: Isa) -> u32 {
    Inst { rd: Reg::A0, rs1: Reg::A1, rs2: Reg::A0, imm, ..access }.size(isa)
}

/// The move that a use saves if the value stays in the register that it is passed in, as only a saved one lets it.
pub fn staying_gain(func: &Function, node: Val, index: usize) -> i32 {
    2 * i32::from(
        matches!(func.site(node).map(|site| site.places[index]), Some(Place::Reg(reg)) if RegSet::SAVED.contains(reg)),
    )
}

/// The bytes that one use takes beyond what it would with the value in a register.
pub fn remake_cost(unit: &Unit, func: &Function, slots: &SlotEstimate, val: Val, role: Role) -> i32 {
    let whole = match func.op(val) {
        Op::Const(value) => load_constant(Reg::A0, value, unit.isa).size(),
        Op::Address(sym, _) => unit.address_size(sym),
        Op::Frame(slot, offset) if slots.is_near(slot, offset) => {
            Inst::i(Opcode::Addi, Reg::A0, Reg::SP, 4 + offset % 4).size(unit.isa)
        }
        _ => 6,
    } as i32;
    match (role, func.op(val)) {
        (Role::Moved, _) => whole - Inst::mv(Reg::A0, Reg::A1).size(unit.isa) as i32,
        // The low half of an address goes into the user, which then cannot be compressed.
        (Role::Access { is_short }, Op::Address(..)) if unit.target.absolute => {
            whole - 4 + i32::from(is_short && unit.isa.contains(Isa::ZCA)) * 2
        }
        (Role::Offset, Op::Address(..)) if unit.target.absolute => whole - 4,
        _ => whole,
    }
}
