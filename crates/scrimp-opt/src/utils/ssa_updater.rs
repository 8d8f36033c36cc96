//! Rebuilds SSA form for a variable that has several definitions.
//!
//! ```text
//! left:  %a = ...                      join: %x = phi [%a, %left], [%b, %right]
//! right: %b = ...               =>           use %x
//! join:  use of the variable
//! ```
//!
//! A query searches backwards until every path has met a definition. In the graph of those blocks, with a root above
//! the definitions, a block needs a phi exactly if only the root dominates it: two disjoint paths then bring it
//! different values. That gives the fewest phis, also in irreducible loops, for work in proportion to the search.

use rustc_hash::FxHashMap;
use scrimp_ir::{Block, DomTree, EntityRef, Function, Inst, Op, Position, Type, Use, Value};
use smallvec::SmallVec;

/// One variable, which is `poison` where no definition reaches.
///
/// Give all definitions first, then ask. The edges of the function must not change between questions.
pub struct SsaUpdater {
    ty: Type,
    at_end: FxHashMap<Block, Value>,
    at_start: FxHashMap<Block, Value>,
    new_phis: Vec<Inst>,
}

/// What a node of the searched graph stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Root,
    Known(Value),
    StartOf(Block),
}

impl SsaUpdater {
    /// A variable of type `ty` with no definitions.
    pub fn new(ty: Type) -> Self {
        Self { ty, at_end: FxHashMap::default(), at_start: FxHashMap::default(), new_phis: Vec::new() }
    }

    /// Says that the variable holds `value` at the end of `block`.
    pub fn define(&mut self, block: Block, value: impl Into<Value>) {
        debug_assert!(self.at_start.is_empty(), "definitions come before questions");
        self.at_end.insert(block, value.into());
    }

    /// The phis that were inserted so far.
    pub fn new_phis(&self) -> &[Inst] {
        &self.new_phis
    }

    /// Gives an operand the variable's value there. A definition in the user's own block counts if it is an
    /// instruction of that block that comes before the user.
    pub fn rewrite_use(&mut self, func: &mut Function, operand: Use) {
        let block = func.use_block(operand);
        let precedes = |def: Inst| func.block_of(def) == block && func.comes_before(def, operand.inst);
        let is_defined = self.at_end.get(&block).and_then(|value| value.as_inst()).is_some_and(precedes);
        let value = if is_defined || func.op(operand.inst) == Op::Phi {
            self.value_at_end(func, block)
        } else {
            self.value_at_start(func, block)
        };
        func.set_operand(operand.inst, operand.index, value);
    }

    /// Rewrites every use of `original`, which is usually one of the definitions.
    pub fn rewrite_uses(&mut self, func: &mut Function, original: impl Into<Value>) {
        let is_new = |found: &Use| self.new_phis.binary_search(&found.inst).is_ok();
        for operand in func.uses(original).filter(|found| !is_new(found)).collect::<SmallVec<[Use; 8]>>() {
            self.rewrite_use(func, operand);
        }
    }

    /// The variable's value when control leaves `block`.
    pub fn value_at_end(&mut self, func: &mut Function, block: Block) -> Value {
        self.at_end.get(&block).copied().unwrap_or_else(|| self.value_at_start(func, block))
    }

    /// The variable's value when control enters `block`.
    pub fn value_at_start(&mut self, func: &mut Function, block: Block) -> Value {
        if let Some(&known) = self.at_start.get(&block) {
            return known;
        }
        let poison = Value::from(func.ctx.poison(self.ty));
        let (sources, succs) = self.search(func, block, poison);
        let tree = DomTree::new(Block::new(0), sources.len(), |node| succs[node.index()].iter().copied());

        let first_new = self.new_phis.len();
        // Nodes that the root does not reach lie on cycles that nothing enters.
        let mut values = vec![poison; sources.len()];
        for top in tree.children(Block::new(0)) {
            let value = match sources[top.index()] {
                Source::StartOf(join) => {
                    let phi = func.create_inst(Op::Phi, self.ty, &[]);
                    func.place(phi, Position::Start(join));
                    self.new_phis.push(phi);
                    phi.into()
                }
                Source::Known(value) => value,
                Source::Root => unreachable!("the root is not its own child"),
            };
            tree.subtree(top).iter().for_each(|node| values[node.index()] = value);
        }
        for (&source, value) in sources.iter().zip(values) {
            if let Source::StartOf(searched) = source {
                self.at_start.insert(searched, value);
            }
        }
        for &phi in &self.new_phis[first_new..] {
            let entry = |pred| [self.known_at_end(pred).expect("the search covered it"), pred.into()];
            let operands: SmallVec<[Value; 8]> = func.preds(func.block_of(phi)).flat_map(entry).collect();
            func.set_operands(phi, &operands);
        }
        self.at_start[&block]
    }

    fn known_at_end(&self, block: Block) -> Option<Value> {
        self.at_end.get(&block).or_else(|| self.at_start.get(&block)).copied()
    }

    /// The graph along which values flow to the start of `goal`: its nodes, the root first, and their successors.
    fn search(&self, func: &Function, goal: Block, poison: Value) -> (Vec<Source>, Vec<SmallVec<[Block; 2]>>) {
        let mut sources = vec![Source::Root, Source::StartOf(goal)];
        let mut succs = vec![SmallVec::new(); 2];
        let mut numbers = FxHashMap::from_iter([(Source::Root, 0), (Source::StartOf(goal), 1)]);
        let mut next = 1;
        while let Some(&node) = sources.get(next) {
            let mut flows_from = |source| {
                let number = *numbers.entry(source).or_insert_with(|| {
                    sources.push(source);
                    succs.push(SmallVec::new());
                    sources.len() - 1
                });
                succs[number].push(Block::new(next));
            };
            match node {
                Source::StartOf(block) if block == func.entry() => flows_from(Source::Known(poison)),
                Source::StartOf(block) => func
                    .preds(block)
                    .for_each(|pred| flows_from(self.known_at_end(pred).map_or(Source::StartOf(pred), Source::Known))),
                _ => flows_from(Source::Root),
            }
            next += 1;
        }
        (sources, succs)
    }
}
