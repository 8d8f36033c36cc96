//! Random edits of a function, mirrored in plain vectors. Use lists, order and dominators must stay exact.

use std::collections::BTreeMap;

use fastrand::Rng;
use scrimp_ir::*;

struct Mirror {
    func: Function,
    operands: BTreeMap<Inst, Vec<Value>>,
    order: Vec<(Block, Vec<Inst>)>,
    rng: Rng,
}

impl Mirror {
    fn new(seed: u64) -> Mirror {
        let ctx = Context::new();
        let ty = ctx.function_type(Type::VOID, &[Type::I32; 2], false);
        let mut func = Function::new(ctx, GlobalId::new(0), ty);
        let order = (0..4).map(|_| (func.add_block(), Vec::new())).collect();
        Mirror { func, operands: BTreeMap::new(), order, rng: Rng::with_seed(seed) }
    }

    fn values(&self) -> Vec<Value> {
        let blocks = self.order.iter().map(|&(block, _)| block.into());
        self.func.args().chain(self.operands.keys().map(|&inst| inst.into())).chain(blocks).collect()
    }

    fn any_value(&mut self) -> Value {
        let constant = self.func.ctx.int(Type::I32, 7).into();
        self.rng.choice([self.values(), vec![constant]].concat()).unwrap()
    }

    fn any_values(&mut self) -> Vec<Value> {
        (0..self.rng.usize(0..7)).map(|_| self.any_value()).collect()
    }

    fn place(&mut self, inst: Inst) {
        self.order.iter_mut().for_each(|(_, insts)| insts.retain(|&other| other != inst));
        let (block, insts) = &mut self.order[self.rng.usize(0..4)];
        let index = self.rng.usize(0..=insts.len());
        let position = match self.rng.bool() {
            true => insts.get(index).map_or(Position::End(*block), |&next| Position::Before(next)),
            false => insts[..index].last().map_or(Position::Start(*block), |&previous| Position::After(previous)),
        };
        insts.insert(index, inst);
        self.func.place(inst, position);
    }

    fn substitute(&mut self, old: Value, new: Value) {
        for (&inst, operands) in &mut self.operands {
            if old.as_block().is_none() || self.func.op(inst) != Op::Phi {
                operands.iter_mut().filter(|operand| **operand == old).for_each(|operand| *operand = new);
            }
        }
    }

    fn edit(&mut self) {
        let (value, values, kind) = (self.any_value(), self.any_values(), self.rng.u8(0..11));
        let chosen = self.rng.choice(self.operands.keys().copied()).filter(|_| kind > 1);
        let Some(inst) = chosen else {
            let op = self.rng.choice([Op::Phi, Op::Select, Op::IndirectBr]).unwrap();
            let inst = self.func.create_inst(op, Type::I32, &values);
            self.operands.insert(inst, values);
            return self.place(inst);
        };
        let operands = self.operands.get_mut(&inst).unwrap();
        let index = self.rng.usize(0..=operands.len());
        match kind {
            2 if index < operands.len() => {
                operands[index] = value;
                self.func.set_operand(inst, index, value);
            }
            3 => {
                self.func.set_operands(inst, &values);
                *operands = values;
            }
            4 => {
                operands.extend(&values);
                values.into_iter().for_each(|value| self.func.push_operand(inst, value));
            }
            5 => {
                operands.truncate(index);
                self.func.truncate_operands(inst, index);
            }
            6 if index + 4 <= operands.len() => {
                operands.swap_remove(index + 1);
                operands.swap_remove(index);
                self.func.swap_remove_pair(inst, index);
            }
            7 if !value.is_const() => {
                let new = self.any_value();
                self.substitute(value, new);
                self.func.replace_all_uses(value, new);
            }
            8 => {
                self.operands.remove(&inst);
                self.order.iter_mut().for_each(|(_, insts)| insts.retain(|&other| other != inst));
                self.substitute(inst.into(), self.func.ctx.poison(Type::I32).into());
                self.func.erase(inst);
            }
            _ => self.place(inst),
        }
    }

    fn check(&self) {
        let func = &self.func;
        for (block, insts) in &self.order {
            assert_eq!(func.insts(*block).collect::<Vec<_>>(), *insts);
            assert!(func.insts_rev(*block).eq(insts.iter().rev().copied()));
            assert!(insts.windows(2).all(|pair| func.comes_before(pair[0], pair[1])));
            assert!(
                insts.iter().all(|&inst| func.block_of(inst) == *block && func.operands(inst) == self.operands[&inst])
            );
        }
        assert_eq!(func.inst_count(), self.operands.len());
        for value in self.values() {
            let in_phis = value.as_block().into_iter().flat_map(|block| func.phi_entries_from(block));
            let mut found: Vec<_> = func.uses(value).chain(in_phis).map(|found| (found.inst, found.index)).collect();
            found.sort();
            let slots =
                self.operands.iter().flat_map(|(&inst, operands)| (0..operands.len()).map(move |index| (inst, index)));
            assert_eq!(found, slots.filter(|(inst, index)| self.operands[inst][*index] == value).collect::<Vec<_>>());
        }
        let (kept, fresh) = (func.dominators(), DomTree::new(func.entry(), 4, |block| func.succs(block)));
        assert!(func.blocks().all(|block| kept.idom(block) == fresh.idom(block)));
    }
}

#[test]
fn edits_keep_use_lists_order_and_dominators_exact() {
    for seed in 0..100 {
        let mut mirror = Mirror::new(seed);
        for _ in 0..200 {
            mirror.edit();
            mirror.check();
        }
    }
}

#[test]
fn crowded_insertions_keep_their_order() {
    let Mirror { mut func, mut rng, .. } = Mirror::new(0);
    let entry = func.entry();
    let mut anchor = Builder::at_end(&mut func, entry).unreachable();
    for _ in 0..20_000 {
        let position = if rng.bool() { Position::Before(anchor) } else { Position::After(anchor) };
        anchor = Builder::new(&mut func, position).inst(Op::Freeze, Type::I32, &[Value::arg(0)]);
    }
    assert!(func.all_insts().zip(func.all_insts().skip(1)).all(|(first, second)| func.comes_before(first, second)));
}
