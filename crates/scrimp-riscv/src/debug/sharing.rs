//! What the outliner must respect so that shared code can be described. It does so with or without debug information,
//! since that must not change the code.

use scrimp_ir::Md;
use scrimp_mc::{Inst, Opcode, Reg};

use crate::code::Op;
use crate::image::Piece;
use crate::listing::{Kind, Line};
use crate::program::Sym;

/// The constant that a line adds to `sp`, if that is all that it does to it.
fn stack_step(kind: Kind) -> Option<i32> {
    match kind {
        Kind::Op(Op::Inst(Inst { op: Opcode::Addi, rd: Reg::SP, rs1: Reg::SP, imm, .. })) => Some(imm),
        Kind::Op(Op::Inst(Inst { op: Opcode::CmPush, imm, .. })) => Some(-imm),
        Kind::Op(Op::Inst(Inst { op: Opcode::CmPop, imm, .. })) => Some(imm),
        Kind::Op(op) if op.writes().contains(Reg::SP) => None,
        _ => Some(0),
    }
}

/// Whether a line computes `sp` from another register, after which shared code could not find its caller's frame.
pub fn loses_stack(kind: Kind) -> bool {
    stack_step(kind).is_none() && !matches!(kind, Kind::Op(Op::Call { .. }))
}

/// Whether a line may be in a routine that jumps on to a function. That will take the `sp` that it gets for its caller's.
pub fn keeps_stack(kind: Kind) -> bool {
    stack_step(kind) == Some(0)
}

/// A number that the ways out of two pieces must share for one ending to serve both: how far each is from its caller's
/// `sp` there. A function has given everything back, while a routine may hold a part of a prologue or epilogue.
pub fn ending_class(piece: &Piece) -> i32 {
    let Sym::Routine(number) = piece.sym else { return 0 };
    let steps = piece.listing.lines.iter().map(|line| stack_step(line.kind));
    match steps.sum::<Option<i32>>() {
        // A shared epilogue is jumped to, and so ends a function.
        Some(0..) if piece.listing.frame.is_some() => 0,
        Some(distance) => distance,
        None => i32::MIN + number as i32,
    }
}

/// The place in the source of the call or jump that replaces a run. Backtraces show it for every call in the run.
pub fn stand_in_location(run: &[Line]) -> Option<Md> {
    let is_call = |line: &&Line| matches!(line.kind, Kind::Op(op @ Op::Call { .. }) if op.writes().contains(Reg::RA));
    let mut calls = run.iter().filter(is_call).map(|line| line.location);
    calls.next().map_or(run[0].location, |first| first.filter(|_| calls.all(|other| other == first)))
}
