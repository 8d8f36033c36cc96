//! Dead store elimination: deletes writes that nothing can read, and stores of what is already there.
//!
//! ```text
//! store i32 1, ptr %p
//! br i1 %c, label %left, label %right      =>     br i1 %c, label %left, label %right
//! left:  store i32 2, ptr %p                      ...
//! right: store i32 3, ptr %p
//! ```
//!
//! A bounded search follows every path from a write until each of its bytes is overwritten or its object ends. Memory
//! that others can reach counts as read wherever control may leave for good: at calls that need not return, at volatile
//! accesses and in loops. Leaves the control-flow graph intact.

use rustc_hash::FxHashMap;
use scrimp_ir::{Block, DomTree, Function, Inst, ModRef, ModuleView, Op};

use crate::PassContext;
use crate::analysis::alias::{AliasAnalysis, BlockOp, Location, Object, lifetime_subject};
use crate::analysis::contents::Contents;
use crate::utils::dead;

/// How many instructions and edges the search from one write may pass.
const BUDGET: usize = 600;

/// The pass `dse`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let tree = func.dominators();
    let mut alias = AliasAnalysis::new(cx);
    // Later writes go first: a dead copy no longer reads what earlier ones wrote.
    let backwards = tree.reverse_postorder().iter().rev().flat_map(|&block| func.insts_rev(block));
    let writes: Vec<Inst> = backwards.filter(|&inst| matches!(func.op(inst), Op::Store(_) | Op::Call(..))).collect();
    for write in writes {
        let Some(location) = func.has_inst(write).then(|| written(func, cx, &mut alias, write)).flatten() else {
            continue;
        };
        if is_never_read(func, cx, &tree, &mut alias, write, &location) {
            cx.count("dead writes removed", 1);
        } else if changes_nothing(func, cx, &mut alias, write, location) {
            cx.count("repeated stores removed", 1);
        } else {
            continue;
        }
        dead::erase_with_operands(func, cx, write);
    }
}

/// What a plain store or a block operation writes.
fn written(func: &Function, module: &ModuleView, alias: &mut AliasAnalysis, inst: Inst) -> Option<Location> {
    match func.op(inst) {
        Op::Store(access) if access.is_plain() => alias.accessed(func, inst),
        _ => BlockOp::of(func, module, inst).map(|op| alias.location(func, op.target, op.size)),
    }
}

fn changes_nothing(
    func: &Function,
    module: &ModuleView,
    alias: &mut AliasAnalysis,
    write: Inst,
    location: Location,
) -> bool {
    let (Op::Store(_), &[value, _]) = (func.op(write), func.operands(write)) else { return false };
    // A store may change the type of its memory, so what came before need not have respected its tag.
    let contents = Contents::before(func, module, alias, write, location.untyped(), func.ty(value));
    contents.is_some_and(|contents| contents.sources.iter().all(|source| source.value == value))
}

fn is_never_read(
    func: &Function,
    module: &ModuleView,
    tree: &DomTree,
    alias: &mut AliasAnalysis,
    write: Inst,
    location: &Location,
) -> bool {
    let is_private = !matches!(location.object, Object::Restricted(_)) && alias.is_private(func, location.object);
    let mut search = Search { func, module, tree, alias, location: location.clone(), is_private, budget: BUDGET };
    if search.run(write).is_some() {
        return true;
    }
    // An address that changes in a loop cannot be followed around it, but its whole object can.
    let Object::Stack(slot) = location.object else { return false };
    is_private && !search.has_fixed_address() && {
        (search.location, search.budget) = (search.alias.location(func, slot, None), BUDGET);
        search.run(write).is_some()
    }
}

/// The bytes of a write that are not overwritten yet. The last bit stands for all from there on.
type Bytes = u128;

struct Search<'a, 'm> {
    func: &'a Function,
    module: &'a ModuleView,
    tree: &'a DomTree,
    alias: &'a mut AliasAnalysis<'m>,
    location: Location,
    /// Whether only this function can read the object.
    is_private: bool,
    budget: usize,
}

impl Search<'_, '_> {
    fn has_fixed_address(&self) -> bool {
        self.location.address.scaled.is_empty() && self.location.object == Object::Stack(self.location.address.base)
    }

    /// Succeeds if no path from `write` reads it.
    fn run(&mut self, write: Inst) -> Option<()> {
        let func = self.func;
        let all = self.location.size.map_or(Bytes::MAX, below);
        let mut followed: FxHashMap<Block, Bytes> = FxHashMap::default();
        let mut pending = vec![(func.next_inst(write)?, all)];
        while let Some((first, bytes)) = pending.pop() {
            let (block, bytes) = (func.block_of(first), self.scan(first, bytes)?);
            for succ in func.succs(block).take_while(|_| bytes != 0) {
                self.budget = self.budget.checked_sub(1)?;
                let goes_back = self.tree.rpo_number(succ) <= self.tree.rpo_number(block);
                if goes_back && !(self.is_private && self.has_fixed_address()) {
                    return None;
                }
                let known = followed.entry(succ).or_default();
                if bytes & !*known != 0 {
                    *known |= bytes;
                    pending.push((func.first_non_phi(succ), bytes));
                }
            }
        }
        Some(())
    }

    /// The bytes that are left at the end of the block, or `None` if some may be read.
    fn scan(&mut self, first: Inst, mut bytes: Bytes) -> Option<Bytes> {
        let (func, module) = (self.func, self.module);
        let ends_with_function = self.is_private || matches!(self.location.object, Object::Stack(_));
        for inst in std::iter::successors(Some(first), |&inst| func.next_inst(inst)) {
            self.budget = self.budget.checked_sub(1)?;
            match func.op(inst) {
                Op::Br | Op::CondBr | Op::Switch | Op::IndirectBr | Op::Unreachable => break,
                Op::Ret | Op::Resume => return ends_with_function.then_some(0),
                Op::Store(access) if access.is_plain() => {}
                op if op.is_terminator() && !self.is_private => return None,
                _ if !self.is_private && !module.always_continues(func, inst) => return None,
                _ if lifetime_subject(func, module, inst).map(Object::Stack) == Some(self.location.object) => {
                    return Some(0);
                }
                _ if self.alias.mod_ref(func, inst, &self.location).contains(ModRef::READ) => return None,
                _ => {}
            }
            bytes &= !self.overwritten_by(inst).unwrap_or(0);
            if bytes == 0 {
                break;
            }
        }
        Some(bytes)
    }

    fn overwritten_by(&mut self, inst: Inst) -> Option<Bytes> {
        let later = written(self.func, self.module, self.alias, inst)?;
        let start = later.address.distance_from(&self.location.address)?;
        let end = u64::try_from(start.checked_add_unsigned(later.size?)?).ok()?;
        let start = u64::try_from(start).unwrap_or(0);
        let last_bit = u64::from(Bytes::BITS - 1);
        let covered = if end >= self.location.size? { Bytes::MAX } else { below(end.min(last_bit)) };
        Some(covered & !below(start))
    }
}

/// The first `count` bytes.
fn below(count: u64) -> Bytes {
    if count < Bytes::BITS.into() { (1 << count) - 1 } else { Bytes::MAX }
}
