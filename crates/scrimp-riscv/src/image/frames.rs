//! Prologues and epilogues that functions share. Only those that save more than they take are made.

use scrimp_mc::{Inst, Opcode, Reg};

use super::Image;
use crate::code::{BlockData, Code, Exit, Instr};
use crate::frame::{Frame, SCRATCH, Style};
use crate::program::{Sym, Unit};
use crate::regs::{RegSet, SAVED_ORDER};

const COUNTS: usize = SAVED_ORDER.len() + 1;

/// Chooses the routines, writes out every function's frame, and adds them all to the image.
pub fn expand<'a>(image: &mut Image<'a>, functions: Vec<(Unit<'a>, Code)>, may_share: bool) {
    let gains: Vec<[i32; COUNTS]> = functions.iter().map(|(unit, code)| gains(unit, code)).collect();
    let (mut best, mut routines) = (vec![0; gains.len()], [None; COUNTS]);
    // The routines must run wherever any of their users can.
    let sharers = functions.iter().map(|function| function.0).filter(|unit| may_share && unit.may_share_code());
    if let Some(model) = sharers.reduce(|model, unit| Unit { isa: model.isa & unit.isa, ..model }) {
        let costs: [i32; COUNTS] =
            std::array::from_fn(|count| routine_code(&model, count).iter().map(|code| code.size(&model) as i32).sum());
        loop {
            let profit = |count: usize| {
                gains.iter().zip(&best).map(|(gains, &best)| (gains[count] - best).max(0)).sum::<i32>()
                    - 4 * costs[count]
            };
            let Some((count, 1..)) =
                (0..COUNTS).rev().map(|count| (count, profit(count))).max_by_key(|choice| choice.1)
            else {
                break;
            };
            best.iter_mut().zip(&gains).for_each(|(best, gains)| *best = gains[count].max(*best));
            let symbols = ["save", "restore"].map(|job| image.new_routine(Some(format!("{job}.{count}"))));
            symbols.iter().zip(routine_code(&model, count)).for_each(|(&sym, code)| image.add(sym, model, &code));
            routines[count] = Some(symbols);
        }
    }
    for (((unit, mut code), gains), best) in functions.into_iter().zip(&gains).zip(best) {
        if let Some(count) = (0..COUNTS).find(|&count| routines[count].is_some() && best > 0 && gains[count] == best) {
            code.frame.style = Style::Shared(count as u8);
        }
        code.expand_frame(&unit, |count| routines[usize::from(count)].expect("it was chosen"));
        image.add(Sym::Global(unit.id), unit, &code);
    }
}

/// The quarters of a byte that a function gains from the routines for each number of s registers.
fn gains(unit: &Unit, code: &Code) -> [i32; COUNTS] {
    let mut gains = [0; COUNTS];
    let Some(needed) = code.frame.saved_prefix().filter(|_| unit.may_share_code()) else { return gains };
    let inline = code.frame_size(unit, &code.frame) as i32;
    for count in (needed..=(unit.target.callee_saved() & RegSet::INTEGER).len() as u8).take(4) {
        if let Some(frame) = code.frame.restyled(Style::Shared(count)) {
            // Saving more than is needed costs time, and may cost stack.
            let waste = 2 * i32::from(count - needed) + (frame.size() - code.frame.size()) as i32 / 2;
            gains[usize::from(count)] = 4 * (inline - code.frame_size(unit, &frame) as i32) - waste;
        }
    }
    gains
}

fn routine_code(unit: &Unit, count: usize) -> [Code; 2] {
    let saved = RegSet::of(&SAVED_ORDER[..count]) | Reg::RA;
    let frame = Frame { saved, align: unit.target.abi.stack_alignment(), ..Frame::NONE };
    let prologue = frame.prologue(unit.isa, |_| unreachable!("the frame is inline"));
    [(prologue, SCRATCH), (frame.epilogue(unit.isa, true), Reg::RA)].map(|(ops, link)| {
        // They run in the middle of functions, so every register matters afterwards.
        let exit = Exit::Leave {
            inst: Inst::i(Opcode::Jalr, Reg::ZERO, link, 0),
            reads: RegSet(u64::MAX) - if link == Reg::RA { Reg::T1.into() } else { RegSet::EMPTY },
        };
        Code::single(BlockData::new(ops.into_iter().map(Instr::pinned).collect(), exit, 0))
    })
}
