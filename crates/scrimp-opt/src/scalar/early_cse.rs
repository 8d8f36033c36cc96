//! Removes repeated computations and loads in one walk of the dominator tree, without alias analysis.
//!
//! ```text
//! store i32 %v, ptr %p
//! %a = load i32, ptr %p        =>     store i32 %v, ptr %p
//! %b = add i32 %a, 1                  %b = add i32 %v, 1
//! %c = add i32 1, %v
//! ```
//!
//! Memory has a generation, which ends at every write and wherever paths join. What was loaded or stored in the
//! current generation is still there. Leaves the control-flow graph intact.

use scrimp_ir::{Block, Function, Inst, Intrinsic, ModRef, Op, SecondaryMap, Type, Value};

use crate::PassContext;
use crate::utils::numbering::{Expression, Learning, Numbering, ScopedMap, is_repeatable_call};
use crate::utils::promises::replace_redundant;

/// The pass `early-cse`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let mut numbering = Numbering::new(func, cx, Learning::Conditions);
    let mut memory = Memory {
        contents: ScopedMap::new(func),
        calls: ScopedMap::new(func),
        generation: 0,
        generations: 0,
        unread_store: None,
    };
    let mut generation_at_end = SecondaryMap::<Block, u32>::new();
    let (before, mut insts) = (func.inst_count(), Vec::new());
    for &block in func.dominators().preorder() {
        match func.single_pred(block) {
            Some(pred) => memory.generation = generation_at_end[pred],
            None => memory.forget(),
        }
        memory.unread_store = None;
        numbering.enter(func, block);
        insts.extend(func.insts(block));
        for inst in insts.drain(..) {
            if numbering.visit(func, inst) {
                memory.visit(func, cx, block, inst);
            }
        }
        numbering.leave(func, block);
        generation_at_end[block] = memory.generation;
    }
    cx.count("instructions removed", before - func.inst_count());
}

struct Memory {
    /// For an address and a type, the load or store that last saw it, and in which generation.
    contents: ScopedMap<(Value, Type), (Inst, u32)>,
    calls: ScopedMap<Expression, (Inst, u32)>,
    generation: u32,
    generations: u32,
    /// The last store in this block, if nothing can have observed it.
    unread_store: Option<Inst>,
}

impl Memory {
    fn forget(&mut self) {
        self.generations += 1;
        self.generation = self.generations;
    }

    fn current(&self, func: &Function, entry: Option<(Inst, u32)>) -> Option<Inst> {
        entry.filter(|&(inst, generation)| generation == self.generation && func.has_inst(inst)).map(|(inst, _)| inst)
    }

    fn visit(&mut self, func: &mut Function, cx: &PassContext, block: Block, inst: Inst) {
        match func.op(inst) {
            Op::Load(access) if access.is_plain() => self.load(func, cx, block, inst),
            Op::Store(access) if access.is_plain() => self.store(func, block, inst),
            _ if matches!(cx.called_intrinsic(func, inst), Some(Intrinsic::Assume | Intrinsic::NoAliasScopeDecl)) => {}
            _ => {
                let effect = cx.memory_access(func, inst);
                if !effect.is_empty() || !cx.always_continues(func, inst) {
                    self.unread_store = None;
                }
                if effect.contains(ModRef::WRITE) {
                    self.forget();
                } else if effect == ModRef::READ && is_repeatable_call(func, cx, inst) {
                    self.reading_call(func, cx, block, inst);
                }
            }
        }
    }

    fn load(&mut self, func: &mut Function, cx: &PassContext, block: Block, load: Inst) {
        let key = place_of(func, load);
        let entry = self.contents.get(block, &key);
        match self.current(func, entry) {
            Some(earlier) if matches!(func.op(earlier), Op::Load(_)) => replace_redundant(func, cx, load, earlier),
            Some(store) => func.replace_inst(load, func.operand(store, 0)),
            None => {
                self.contents.insert(block, key, (load, self.generation));
                self.unread_store = None;
            }
        }
    }

    fn store(&mut self, func: &mut Function, block: Block, store: Inst) {
        let key = place_of(func, store);
        let entry = self.contents.get(block, &key);
        if self.current(func, entry).is_some_and(|earlier| value_of(func, earlier) == value_of(func, store)) {
            return func.erase(store);
        }
        if let Some(overwritten) = self.unread_store.replace(store).filter(|&earlier| place_of(func, earlier) == key) {
            func.erase(overwritten);
        }
        self.forget();
        self.contents.insert(block, key, (store, self.generation));
    }

    fn reading_call(&mut self, func: &mut Function, cx: &PassContext, block: Block, call: Inst) {
        let expression = Expression::of(func, call);
        let entry = self.calls.get(block, &expression);
        match self.current(func, entry) {
            Some(earlier) => replace_redundant(func, cx, call, earlier),
            None => self.calls.insert(block, expression, (call, self.generation)),
        }
    }
}

/// The value that a load or store moves.
fn value_of(func: &Function, access: Inst) -> Value {
    if let Op::Store(_) = func.op(access) { func.operand(access, 0) } else { access.into() }
}

fn place_of(func: &Function, access: Inst) -> (Value, Type) {
    (func.accessed_address(access).expect("it is a load or store"), func.ty(value_of(func, access)))
}
