//! Prologues and epilogues that functions share. Only those that save more than they take are made.

use scrimp_mc::{Inst, Opcode, Reg};

use crate::code::{BlockData, Code, Exit, Instr};
use crate::frame::{Frame, SCRATCH, Style};
use crate::image::{Image, Piece};
use crate::program::Sym;
use crate::regs::{RegSet, SAVED_ORDER};

const COUNTS: usize = SAVED_ORDER.len() + 1;

/// Chooses the routines, and then writes out every function's frame.
pub fn expand_frames(image: &mut Image) {
    let gains: Vec<[i32; COUNTS]> = image.pieces.iter().map(gains).collect();
    let (mut best, mut routines) = (vec![0; gains.len()], [None; COUNTS]);
    let Some(model) = image
        .pieces
        .iter()
        .map(|piece| piece.unit)
        .filter(|unit| unit.may_share_code())
        .min_by_key(|unit| unit.isa.bits().count_ones())
    else {
        return image
            .pieces
            .iter_mut()
            .for_each(|piece| piece.code.expand_frame(&piece.unit, |_| unreachable!("none is shared")));
    };
    loop {
        let profit = |count: usize| {
            let cost: u32 = routine_code(&model, count as u8).iter().map(|code| code.offsets(&model, false).1).sum();
            gains.iter().zip(&best).map(|(gains, &best)| (gains[count] - best).max(0)).sum::<i32>() - 4 * cost as i32
        };
        let Some((count, 1..)) = (0..COUNTS).rev().map(|count| (count, profit(count))).max_by_key(|choice| choice.1)
        else {
            break;
        };
        best.iter_mut().zip(&gains).for_each(|(best, gains)| *best = gains[count].max(*best));
        routines[count] = Some([Sym::Routine(0); 2]);
    }
    let functions = image.pieces.len();
    for (count, symbols) in routines.iter_mut().enumerate().filter(|(_, symbols)| symbols.is_some()) {
        let [save, restore] = routine_code(&model, count as u8);
        *symbols = Some([
            image.add_routine(format!("save.{count}"), model, save),
            image.add_routine(format!("restore.{count}"), model, restore),
        ]);
    }
    for ((piece, gains), best) in image.pieces[..functions].iter_mut().zip(&gains).zip(best) {
        if let Some(count) = (0..COUNTS).find(|&count| routines[count].is_some() && best > 0 && gains[count] == best) {
            piece.code.frame.style = Style::Shared(count as u8);
        }
        piece.code.expand_frame(&piece.unit, |count| routines[usize::from(count)].expect("it was chosen"));
    }
}

/// The quarters of a byte that a function gains from the routines for each number of s registers.
fn gains(piece: &Piece) -> [i32; COUNTS] {
    let (code, unit, mut gains) = (&piece.code, &piece.unit, [0; COUNTS]);
    let Some(needed) = code.frame.saved_prefix().filter(|_| unit.may_share_code()) else { return gains };
    let inline = code.frame_size(unit, &code.frame) as i32;
    for count in (needed..=unit.target.callee_saved().len() as u8).take(4) {
        if let Some(frame) = code.frame.restyled(Style::Shared(count)) {
            // Saving more than is needed costs time, and may cost stack.
            let waste = 2 * i32::from(count - needed) + (frame.size() - code.frame.size()) as i32 / 2;
            gains[usize::from(count)] = 4 * (inline - code.frame_size(unit, &frame) as i32) - waste;
        }
    }
    gains
}

fn routine_code(unit: &crate::program::Unit, count: u8) -> [Code; 2] {
    let saved = RegSet::of(&SAVED_ORDER[..count.into()]) | Reg::RA;
    let frame = Frame { saved, align: unit.target.abi.stack_alignment(), ..Frame::NONE };
    let bodies = [
        (frame.prologue(unit.isa, |_| unreachable!("the frame is inline")), SCRATCH),
        (frame.epilogue(unit.isa, true), Reg::RA),
    ];
    bodies.map(|(ops, link)| {
        // They run in the middle of functions, so every register matters afterwards.
        let exit = Exit::Leave { inst: Inst::i(Opcode::Jalr, Reg::ZERO, link, 0), reads: RegSet(u64::MAX) - Reg::T1 };
        Code::single(BlockData::new(ops.into_iter().map(Instr::pinned).collect(), exit, 0))
    })
}
