//! Folds two pieces of similar code into one: the arms of a branch, or two functions.
//!
//! ```text
//! a:  %x = call i32 @f(i32 1)            a:  br label %m
//!     store i32 %x, ptr %p               b:  br label %m
//!     br label %done               =>    m:  %n = phi i32 [1, %a], [2, %b]
//! b:  %y = call i32 @f(i32 2)                %x = call i32 @f(i32 %n)
//!     store i32 %y, ptr %p                   store i32 %x, ptr %p
//!     br label %done                         br label %done
//! ```
//!
//! An *arm* is all that one block dominates, and two arms can be fused if neither holds the other. `cfm` and `seme`
//! are two ways to pair their blocks, `align` matches the instructions of each pair, `zip` makes the change, and a
//! `Judge` says whether it stays. Function merging first makes two functions the arms of one branch.
//!
//! Every execution runs the same instructions on the same values as before, so nothing is speculated.

mod align;
pub mod branches;
mod cfm;
pub mod functions;
mod matching;
mod profile;
mod repair;
mod seme;
mod sites;
mod zip;

use scrimp_ir::{Function, Inst, MdData, ModuleView};

use crate::cost::{BYTE, CostTable};
use crate::print::{FunctionPrinter, with_lasting_names};
use crate::{Environment, Remark, SizeOracle, Verdict};

/// What the techniques are called in remarks, and by `--disable-pass`.
pub const TECHNIQUES: &[&str] =
    &["cfm-cs", "seme-fusion", "identical-functions", "function-families", "similar-functions"];

/// The bytes that a change must save if the back end has measured it, and if the cost table has.
const MARGINS: [i32; 2] = [4, 5];

/// Measures candidates, and knows how much of a measured gain to believe.
#[derive(Clone, Copy)]
struct Judge<'a> {
    table: CostTable,
    back_end: Option<&'a dyn SizeOracle>,
}

impl<'a> Judge<'a> {
    fn new(module: &ModuleView, env: &Environment<'a>) -> Judge<'a> {
        Judge { table: CostTable::new(module), back_end: env.oracle }
    }

    /// The bytes of a function, by the best means that there is.
    fn size(&self, func: &Function, module: &ModuleView) -> i32 {
        self.back_end.unwrap_or(&self.table).outlined_size(func, module).min(1 << 24) as i32
    }

    /// The bytes that a change must save. `repeats` are the tenths of a byte that an outliner might have saved on the
    /// same code, with the help of other functions.
    fn margin(&self, repeats: i32) -> i32 {
        let doubt = MARGINS[usize::from(self.back_end.is_none())];
        doubt + if self.table.outlines { repeats / 2 / BYTE } else { 0 }
    }
}

/// Gives a call a location if its function is described, as LLVM demands of calls that could be inlined.
fn locate_call(func: &mut Function, module: &ModuleView, call: Inst) {
    let scope = func.ctx.find_attachment(module[func.id].attachments, "dbg");
    if let Some(scope) = scope.filter(|_| func.location(call).is_none()) {
        func.set_location(call, Some(module.metadata.add(MdData::Location(crate::utils::inline::no_line(scope)))));
    }
}

/// Reports a change that was measured, at the source line of `inst` or of the first instruction after it that has one.
fn remark(func: &Function, module: &ModuleView, inst: Inst, technique: &'static str, verdict: Verdict) -> Remark {
    let following = std::iter::successors(Some(inst), |&inst| func.next_inst(inst));
    let mut lines = following.filter_map(|inst| Some(module.metadata.location(func.location(inst)?)?.line));
    Remark {
        function: module.name(func.id).to_string(),
        line: lines.find(|&line| line > 0),
        technique,
        verdict,
        aligned: Vec::new(),
    }
}

/// The blocks that `matches` pairs, side by side as text.
fn side_by_side(func: &Function, module: &ModuleView, matches: &[[Inst; 2]]) -> Vec<[Option<String>; 2]> {
    let named = with_lasting_names(func);
    let (printer, mut rows) = (FunctionPrinter::new(module, &named), Vec::new());
    for pairs in matches.chunk_by(|first, second| func.block_of(first[0]) == func.block_of(second[0])) {
        let blocks = pairs[0].map(|inst| func.block_of(inst));
        rows.push(blocks.map(|block| Some(printer.operand(block) + ":")));
        let mut sides = blocks.map(|block| func.insts(block));
        for pair in pairs.iter().map(Some).chain([None]) {
            for (side, insts) in sides.iter_mut().enumerate() {
                let unmatched = insts.take_while(|&inst| pair.is_none_or(|pair| pair[side] != inst));
                rows.extend(unmatched.map(|inst| [0, 1].map(|column| (column == side).then(|| printer.inst(inst)))));
            }
            rows.extend(pair.map(|pair| pair.map(|inst| Some(printer.inst(inst)))));
        }
    }
    rows
}

/// Whether going from `before` to `after` bytes saves at least `margin`.
fn verdict(before: i32, after: i32, margin: i32) -> Verdict {
    match before - after {
        gain if gain >= margin => Verdict::Applied { before: before as u32, after: after as u32 },
        1.. => Verdict::Refused(format!("{before} bytes would become {after}, but {margin} must be saved")),
        _ => Verdict::Refused(format!("{before} bytes would become {after}")),
    }
}
