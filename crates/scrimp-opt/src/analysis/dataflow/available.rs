//! Available expressions: those computed on every path, with no later assignment to an operand.
//!
//! An expression is an arithmetic operation or a comparison. Loads of variables read as the variables, so that
//! `add (load c), (load d)` is `c + d` wherever it stands, and so is `d + c`. GEN holds what a block computes and
//! leaves intact. KILL holds every expression with a variable that the block may assign.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use scrimp_ir::{BinOp, Block, Function, Inst, IntPred, ModRef, ModuleView, Op, Type, Value};

use super::variables::{Effect, Variables};
use super::{Direction, GenKill, Paths};
use crate::print::FunctionPrinter;

/// A longer operand is shown by its SSA name, which keeps long chains from growing without bound.
const LONGEST_OPERAND: usize = 60;

/// A value in terms of variables.
#[derive(Clone, Default)]
struct Term {
    text: String,
    /// The text with the operands of commutative operations in order.
    key: String,
    /// Each variable that it reads, and when in the block it did.
    reads: Vec<(usize, usize)>,
}

struct Scan<'a> {
    func: &'a Function,
    module: &'a ModuleView,
    printer: &'a FunctionPrinter<'a>,
    variables: &'a Variables,
    expressions: IndexMap<(String, Type), Term, FxBuildHasher>,
    /// These two describe the current block.
    terms: FxHashMap<Inst, Term>,
    last_assigned: IndexMap<usize, usize, FxBuildHasher>,
}

/// The problem, whose members are the expressions in the order of their first mention.
pub fn problem(func: &Function, module: &ModuleView, printer: &FunctionPrinter) -> GenKill {
    let variables = &Variables::new(func, module, printer);
    let (expressions, terms, last_assigned) = Default::default();
    let mut scan = Scan { func, module, printer, variables, expressions, terms, last_assigned };
    let exposed = variables.numbers(|variable| variable.is_exposed);
    let summaries: Vec<_> = func.blocks().map(|block| (block, scan.block(block, &exposed))).collect();

    let mut readers = vec![Vec::new(); variables.iter().len()];
    for (member, term) in scan.expressions.values().enumerate() {
        term.reads.iter().for_each(|&(variable, _)| readers[variable].push(member));
    }
    let names = scan.expressions.into_values().map(|term| term.text).collect();
    let mut problem = GenKill::new(Direction::Forward, Paths::All, names);
    for (block, (intact, assigned)) in summaries {
        problem.generated[block].extend(intact);
        problem.killed[block].extend(assigned.into_iter().flat_map(|variable| readers[variable].iter().copied()));
    }
    problem.boundary[func.entry()].clear();
    problem
}

impl Scan<'_> {
    /// The expressions that a block leaves available, and the variables that it may assign.
    fn block(&mut self, block: Block, exposed: &[usize]) -> (Vec<usize>, Vec<usize>) {
        self.terms = FxHashMap::default();
        let mut computed = Vec::new();
        for (time, inst) in self.func.insts(block).enumerate() {
            let op = self.func.op(inst);
            match self.variables.effect(self.func, self.module, inst) {
                Effect::Loads(variable) if op.access().is_some_and(|access| access.is_plain()) => {
                    let name = &self.variables.get(variable).name;
                    self.terms
                        .insert(inst, Term { text: name.clone(), key: name.clone(), reads: vec![(variable, time)] });
                }
                Effect::Stores(variable) => _ = self.last_assigned.insert(variable, time),
                Effect::Indirect(access) if access.contains(ModRef::WRITE) => {
                    self.last_assigned.extend(exposed.iter().map(|&variable| (variable, time)));
                }
                _ => {}
            }
            if let Op::Cast(cast) = op {
                let (inner, ty) = (
                    self.operand(self.func.operand(inst, 0)),
                    scrimp_llvm::print::ty(&self.func.ctx, self.func.ty(inst)),
                );
                let [text, key] = [inner.text, inner.key].map(|inner| format!("{}.{ty}({inner})", cast.name()));
                self.terms.insert(inst, Term { text, key, reads: inner.reads });
            } else if let Some(symbol) = symbol(op) {
                let [left, right] = [0, 1].map(|index| self.operand(self.func.operand(inst, index)));
                let mut keys = [left.key, right.key];
                if op.is_commutative() {
                    keys.sort();
                }
                let text = format!("{} {symbol} {}", left.text, right.text);
                let key = format!("({} {symbol} {})", keys[0], keys[1]);
                let term = Term { text, key, reads: [left.reads, right.reads].concat() };
                let entry = self.expressions.entry((term.key.clone(), self.func.ty(inst)));
                computed.push((entry.index(), inst));
                entry.or_insert_with(|| term.clone());
                self.terms.insert(inst, Term { text: format!("({})", term.text), ..term });
            }
        }
        let intact = computed.into_iter().filter(|(_, inst)| self.is_intact(&self.terms[inst]));
        (intact.map(|(member, _)| member).collect(), std::mem::take(&mut self.last_assigned).into_keys().collect())
    }

    fn operand(&self, value: Value) -> Term {
        let term = value.as_inst().and_then(|inst| self.terms.get(&inst));
        let term =
            term.filter(|term| !term.reads.is_empty() && term.text.len() <= LONGEST_OPERAND && self.is_intact(term));
        term.cloned().unwrap_or_else(|| Term {
            text: self.printer.operand(value),
            key: self.printer.operand(value),
            reads: Vec::new(),
        })
    }

    fn is_intact(&self, term: &Term) -> bool {
        term.reads
            .iter()
            .all(|(variable, read)| self.last_assigned.get(variable).is_none_or(|assigned| assigned < read))
    }
}

/// C's operator for a signed or signless operation, and LLVM's word for the others.
fn symbol(op: Op) -> Option<String> {
    let symbol = match op {
        Op::Binary(BinOp::Add | BinOp::FAdd) => "+",
        Op::Binary(BinOp::Sub | BinOp::FSub) => "-",
        Op::Binary(BinOp::Mul | BinOp::FMul) => "*",
        Op::Binary(BinOp::SDiv | BinOp::FDiv) => "/",
        Op::Binary(BinOp::SRem) => "%",
        Op::Binary(BinOp::Shl) => "<<",
        Op::Binary(BinOp::AShr) => ">>",
        Op::Binary(BinOp::And) => "&",
        Op::Binary(BinOp::Or) => "|",
        Op::Binary(BinOp::Xor) => "^",
        Op::Binary(other) => other.name(),
        Op::ICmp(IntPred::Eq) => "==",
        Op::ICmp(IntPred::Ne) => "!=",
        Op::ICmp(IntPred::Slt) => "<",
        Op::ICmp(IntPred::Sle) => "<=",
        Op::ICmp(IntPred::Sgt) => ">",
        Op::ICmp(IntPred::Sge) => ">=",
        Op::ICmp(other) => other.name(),
        Op::FCmp(pred) => return Some(format!("fcmp.{}", pred.name())),
        _ => return None,
    };
    Some(symbol.to_owned())
}
