//! Finds the blocks that can run and the values that instructions can have, for one function or for many together.

use rustc_hash::{FxHashMap, FxHashSet};
use scrimp_ir::{
    AttrKind, Block, Const, EntityRef, Function, GlobalId, Inst, ModuleView, Op, TailKind, Value, ValueKind, fold,
};
use smallvec::SmallVec;

use super::lattice::{Belief, member_count};
use crate::analysis::range;

/// How often a range may grow exactly where values meet, before it grows in leaps.
const PATIENCE: u8 = 5;

/// A belief that values flow into.
#[derive(Clone, Default)]
struct Cell {
    belief: Belief,
    changes: u8,
}

impl Cell {
    fn merge(&mut self, belief: &Belief, may_hurry: bool) -> bool {
        let changed = self.belief.merge(belief, may_hurry && self.changes > PATIENCE);
        self.changes = self.changes.saturating_add(changed.into());
        changed
    }
}

/// What was found out about one function.
pub struct Findings {
    args: Vec<Cell>,
    insts: Vec<Cell>,
    reached: Vec<bool>,
    taken: FxHashSet<(Block, Block)>,
}

impl Findings {
    /// The belief about a value. An instruction that was made later may be anything.
    pub fn belief(&self, func: &Function, value: Value) -> Belief {
        match value.kind() {
            ValueKind::Inst(inst) => self.insts.get(inst.index()).map_or(Belief::Anything, |cell| cell.belief.clone()),
            ValueKind::Arg(index) => self.args[index].belief.clone(),
            ValueKind::Const(constant) => Belief::of(&func.ctx, constant),
            ValueKind::Block(_) => Belief::Anything,
        }
    }

    /// Whether a block can run.
    pub fn is_reached(&self, block: Block) -> bool {
        self.reached[block.index()]
    }

    /// Whether control can go from one block to another.
    pub fn is_taken(&self, from: Block, to: Block) -> bool {
        self.taken.contains(&(from, to))
    }
}

/// The result of a function or the content of a variable, and the instructions that read it.
#[derive(Default)]
struct Shared {
    cell: Cell,
    readers: Vec<(usize, Inst)>,
}

/// The solver. Functions are named by their positions in the list that it was made with.
pub struct Solver<'a> {
    module: &'a ModuleView,
    funcs: &'a [&'a Function],
    findings: Vec<Findings>,
    /// The functions whose parameters take only what the calls among `funcs` pass.
    closed: FxHashMap<GlobalId, usize>,
    shared: FxHashMap<GlobalId, Shared>,
    new_blocks: Vec<(usize, Block)>,
    changed_values: Vec<(usize, Value)>,
    changed_globals: Vec<GlobalId>,
}

impl<'a> Solver<'a> {
    /// A solver that believes that nothing runs.
    pub fn new(module: &'a ModuleView, funcs: &'a [&'a Function]) -> Self {
        let blank = |func: &&Function| Findings {
            args: vec![Cell::default(); func.args().len()],
            insts: vec![Cell::default(); func.inst_capacity()],
            reached: vec![false; func.block_capacity()],
            taken: FxHashSet::default(),
        };
        Self {
            module,
            funcs,
            findings: funcs.iter().map(blank).collect(),
            closed: FxHashMap::default(),
            shared: FxHashMap::default(),
            new_blocks: Vec::new(),
            changed_values: Vec::new(),
            changed_globals: Vec::new(),
        }
    }

    /// Says that a function may be called from anywhere, with any arguments.
    pub fn open(&mut self, index: usize) {
        let func = self.funcs[index];
        for (cell, arg) in self.findings[index].args.iter_mut().zip(func.args()) {
            cell.belief = declared(func, self.module, arg);
        }
        self.reach(index, func.entry());
    }

    /// Says that a function is entered only by direct calls of its own type from the solver's functions.
    pub fn close(&mut self, index: usize) {
        self.closed.insert(self.funcs[index].id, index);
    }

    /// Says that calls of a function return what its body here returns.
    pub fn follow_result(&mut self, function: GlobalId) {
        self.shared.insert(function, Shared::default());
    }

    /// Says that a variable is only loaded and stored whole, by the solver's functions.
    pub fn follow_variable(&mut self, variable: GlobalId, initial: Const) {
        let cell = Cell { belief: Belief::of(&self.module.ctx, initial), changes: 0 };
        self.shared.insert(variable, Shared { cell, readers: Vec::new() });
    }

    /// Follows every consequence, and returns the findings for each function.
    pub fn solve(mut self) -> Vec<Findings> {
        loop {
            if let Some((index, value)) = self.changed_values.pop() {
                self.visit_users(index, value);
            } else if let Some((index, block)) = self.new_blocks.pop() {
                if !std::mem::replace(&mut self.findings[index].reached[block.index()], true) {
                    self.funcs[index].insts(block).for_each(|inst| self.visit(index, inst, true));
                }
            } else if let Some(global) = self.changed_globals.pop() {
                for (index, reader) in self.shared[&global].readers.clone() {
                    self.visit(index, reader, false);
                }
            } else {
                return self.findings;
            }
        }
    }

    fn reach(&mut self, index: usize, block: Block) {
        if !self.findings[index].is_reached(block) {
            self.new_blocks.push((index, block));
        }
    }

    fn belief(&self, index: usize, value: Value) -> Belief {
        self.findings[index].belief(self.funcs[index], value)
    }

    fn update(&mut self, index: usize, inst: Inst, belief: &Belief) {
        let is_phi = self.funcs[index].op(inst) == Op::Phi;
        if self.findings[index].insts[inst.index()].merge(belief, is_phi) {
            self.changed_values.push((index, inst.into()));
        }
    }

    fn visit_users(&mut self, index: usize, value: Value) {
        let func = self.funcs[index];
        for found in func.uses(value) {
            let block = func.block_of(found.inst);
            if func.op(found.inst) != Op::Phi {
                if self.findings[index].is_reached(block) {
                    self.visit(index, found.inst, false);
                }
            } else if self.findings[index].is_taken(func.use_block(found), block) {
                self.update(index, found.inst, &self.belief(index, value));
            }
        }
    }

    fn take_edge(&mut self, index: usize, from: Block, to: Block) {
        let func = self.funcs[index];
        if self.findings[index].taken.insert((from, to)) {
            for phi in func.phis(to) {
                let entry = func.incoming_from(phi, from).expect("a phi has an entry for each predecessor");
                self.update(index, phi, &self.belief(index, entry));
            }
            self.reach(index, to);
        }
    }

    fn visit(&mut self, index: usize, inst: Inst, is_first_visit: bool) {
        let func = self.funcs[index];
        let op = func.op(inst);
        if op.is_terminator() {
            self.visit_edges(index, inst);
        }
        let mut source = None;
        match (op, func.operands(inst)) {
            (Op::Phi, _) => return,
            (Op::Ret, &[result]) => self.write(Some(func.id), index, result),
            (Op::Store(_), &[value, address]) => self.write(self.variable_at(address), index, value),
            (Op::Load(_), &[address]) => source = self.variable_at(address),
            (Op::Call(..) | Op::Invoke(_), _) => {
                source = func.callee(inst).filter(|&callee| {
                    let callee = &self.module[callee];
                    callee.as_function().is_some()
                        && func.call_info(inst).is_some_and(|info| info.function_type == callee.value_type)
                });
                if let Some(&callee) = source.and_then(|callee| self.closed.get(&callee)) {
                    self.pass_arguments(index, inst, callee);
                }
            }
            _ => {}
        }
        if func.ty(inst) == scrimp_ir::Type::VOID || self.findings[index].insts[inst.index()].belief == Belief::Anything
        {
            return;
        }
        let belief = match source.and_then(|global| self.shared.get_mut(&global)) {
            // The result of such a call must go to the `ret` after it, so no constant can stand for it.
            _ if matches!(op, Op::Call(_, TailKind::MustTail)) => Belief::Anything,
            Some(shared) => {
                shared.readers.extend(is_first_visit.then_some((index, inst)));
                Some(shared.cell.belief.clone())
                    .filter(|belief| *belief != Belief::Anything)
                    .unwrap_or_else(|| declared(func, self.module, inst.into()))
            }
            None => self.evaluate(index, inst),
        };
        self.update(index, inst, &belief);
    }

    fn variable_at(&self, address: Value) -> Option<GlobalId> {
        self.module.ctx.as_global(address).filter(|&global| self.module[global].as_variable().is_some())
    }

    fn write(&mut self, target: Option<GlobalId>, index: usize, value: Value) {
        if let Some(global) = target
            && let Some(shared) = self.shared.get_mut(&global)
            && shared.cell.merge(&self.findings[index].belief(self.funcs[index], value), true)
        {
            self.changed_globals.push(global);
        }
    }

    fn pass_arguments(&mut self, index: usize, call: Inst, callee: usize) {
        let (func, target) = (self.funcs[index], self.funcs[callee]);
        for (position, (param, &arg)) in target.args().zip(func.call_args(call)).enumerate() {
            let attributes = self.module.attributes(target.id).param(position);
            let is_copied = [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated]
                .iter()
                .any(|&kind| func.ctx.has_attr(attributes, kind));
            let belief = if is_copied { Belief::Anything } else { self.belief(index, arg) };
            if self.findings[callee].args[position].merge(&belief, true) {
                self.changed_values.push((callee, param));
            }
        }
        self.reach(callee, target.entry());
    }

    fn visit_edges(&mut self, index: usize, branch: Inst) {
        let func = self.funcs[index];
        let (block, op) = (func.block_of(branch), func.op(branch));
        let tested = if matches!(op, Op::CondBr | Op::Switch) {
            self.belief(index, func.operand(branch, 0))
        } else {
            Belief::Anything
        };
        match tested {
            Belief::Nothing => {}
            Belief::Within { range, .. } if op == Op::CondBr => {
                self.take_edge(index, block, func.operand(branch, if range.contains(1) { 1 } else { 2 }).block());
            }
            Belief::Within { range, .. } => {
                let mut matched = 0;
                for (case, target) in func.cases(branch) {
                    if func.ctx.as_int(case).is_none_or(|number| range.contains(number.low_u64())) {
                        self.take_edge(index, block, target);
                        matched += 1;
                    }
                }
                if matched <= range.span() {
                    self.take_edge(index, block, func.operand(branch, 1).block());
                }
            }
            _ => func.succs(block).for_each(|target| self.take_edge(index, block, target)),
        }
    }

    /// The belief about an instruction that follows from those about its operands.
    fn evaluate(&self, index: usize, inst: Inst) -> Belief {
        let (func, module, ctx) = (self.funcs[index], self.module, &*self.module.ctx);
        let (op, ty, operands) = (func.op(inst), func.ty(inst), func.operands(inst));
        let is_opaque_call =
            op.call_sig().is_some() && module.called_intrinsic(func, inst).is_none_or(|which| !which.is_pure());
        let has_unknown_address =
            matches!(op, Op::Load(_) | Op::Gep(_)) && matches!(self.belief(index, operands[0]), Belief::Anything);
        if is_opaque_call || has_unknown_address || matches!(op, Op::Alloca { .. }) {
            return declared(func, module, inst.into());
        }
        let beliefs: SmallVec<[Belief; 3]> = operands.iter().map(|&operand| self.belief(index, operand)).collect();
        match (op, &beliefs[..]) {
            (Op::Select, [Belief::Within { range, .. }, if_true, if_false]) => {
                return if range.contains(1) { if_true } else { if_false }.clone();
            }
            _ if beliefs.contains(&Belief::Nothing) => return Belief::Nothing,
            (Op::Select, [_, if_true, if_false]) => {
                let mut either = if_true.clone();
                either.merge(if_false, false);
                return either;
            }
            (Op::ExtractValue(path), [aggregate]) if member_count(ctx, func.ty(operands[0])).is_some() => {
                return aggregate.member(ctx.path(path)[0] as usize);
            }
            (Op::InsertValue(path), [aggregate, value]) => {
                if let Some(count) = member_count(ctx, ty) {
                    let member = |index| {
                        if index == ctx.path(path)[0] as usize { value.clone() } else { aggregate.member(index) }
                    };
                    return Belief::Members((0..count).map(member).collect());
                }
            }
            _ => {}
        }
        let constants: Option<SmallVec<[Const; 3]>> = beliefs
            .iter()
            .zip(operands)
            .map(|(belief, &operand)| operand.as_const().or_else(|| belief.constant(ctx, func.ty(operand))))
            .collect();
        let mut result =
            match constants.and_then(|constants| fold::operation(module, op, func.flags(inst), ty, &constants)) {
                Some(constant) => Belief::of(ctx, constant),
                None => {
                    let range_of =
                        |value| beliefs[operands.iter().position(|&operand| operand == value)?].range(func.ty(value));
                    range::evaluate(func, module, inst, range_of)
                        .map_or(Belief::Anything, |range| Belief::within(range, false))
                }
            };
        if let Belief::Within { or_undef, .. } = &mut result {
            *or_undef = beliefs.iter().any(Belief::rests_on_undef);
        }
        result
    }
}

fn declared(func: &Function, module: &ModuleView, value: Value) -> Belief {
    range::declared(func, module, value).map_or(Belief::Anything, |range| Belief::within(range, false))
}
