//! Constant expressions that opaque pointers made pointless, and those that LLVM no longer has.
//!
//! The first kind disappears. The second is folded where it can be, and otherwise becomes instructions:
//!
//! ```text
//! ret i1 icmp eq (ptr @weak, ptr null)    =>    %0 = icmp eq ptr @weak, null
//!                                               ret i1 %0
//! ```

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use scrimp_ir::{
    BinOp, Builder, CastOp, Const, ConstKind, EntityRef, Function, GlobalId, Inst, Md, MdData, Module, ModuleView, Op,
    Type, Use, Value, fold, verify_constant, verify_function,
};

use crate::ReadError;

/// The constants that are, or contain, an expression that has to become an instruction.
#[derive(Default)]
pub(super) struct Obsolete {
    constants: FxHashSet<Const>,
    functions: Vec<GlobalId>,
}

pub(super) fn simplify(module: &mut Module) -> Result<Obsolete, ReadError> {
    let mut simplifier = Simplifier::default();
    for id in module.global_ids() {
        let operands: Vec<Const> = module[id].operands().map(|operand| simplifier.map(module, operand)).collect();
        if operands.iter().any(|operand| simplifier.obsolete.constants.contains(operand)) {
            let name = module.name(id).to_string();
            let name = name.escape_debug();
            return Err(ReadError::new(format!(
                "the value of @{name} needs a constant expression that LLVM 22 no longer has"
            )));
        }
        module[id].operands_mut().zip(operands).for_each(|(operand, new)| *operand = new);
    }
    for node in (0..module.metadata.count()).map(Md::new) {
        if let MdData::Const(old) = module.metadata[node] {
            let new = simplifier.map(module, old);
            module.metadata[node] = MdData::Const(simplifier.obsolete.or_poison(module, new));
        }
    }
    let in_body = |mut simplifier: Simplifier, func: &mut Function| {
        let mut needs_expansion = false;
        func.map_constants(|old| {
            let new = simplifier.map(&module.view, old);
            needs_expansion |= simplifier.obsolete.constants.contains(&new);
            new
        });
        simplifier.obsolete.functions.extend(needs_expansion.then_some(func.id));
        simplifier
    };
    for found in module.bodies.par_iter_mut().fold(Simplifier::default, in_body).collect::<Vec<_>>() {
        simplifier.obsolete.constants.extend(found.obsolete.constants);
        simplifier.obsolete.functions.extend(found.obsolete.functions);
    }
    Ok(simplifier.obsolete)
}

#[derive(Default)]
struct Simplifier {
    done: FxHashMap<Const, Const>,
    obsolete: Obsolete,
}

impl Simplifier {
    #[inline]
    fn map(&mut self, module: &ModuleView, constant: Const) -> Const {
        if module.ctx.constant(constant).kind.operands().is_empty() {
            constant
        } else {
            self.compound(module, constant)
        }
    }

    fn compound(&mut self, module: &ModuleView, constant: Const) -> Const {
        if let Some(&new) = self.done.get(&constant) {
            return new;
        }
        let (ctx, old) = (&*module.ctx, module.ctx.constant(constant));
        let mut kind = old.kind.clone();
        kind.operands_mut().iter_mut().for_each(|operand| *operand = self.map(module, *operand));
        let rebuilt = if kind == old.kind { constant } else { ctx.make_const(old.ty, kind.clone()) };
        let mut is_obsolete = kind.operands().iter().any(|operand| self.obsolete.constants.contains(operand));
        let simpler = match &kind {
            ConstKind::Expr(expr) => match (expr.op, &*expr.operands) {
                (Op::Cast(CastOp::BitCast), &[source]) if ctx.constant(source).ty == old.ty => Some(source),
                (Op::Gep(_), [base, indices @ ..])
                    if expr.in_range.is_none()
                        && ctx.constant(*base).ty == old.ty
                        && indices.iter().all(|&index| ctx.is_zero(index)) =>
                {
                    Some(*base)
                }
                (op, operands) if !is_current(op) => {
                    is_obsolete = true;
                    verify_constant(rebuilt, module)
                        .ok()
                        .and_then(|()| fold::operation(module, op, expr.flags, old.ty, operands))
                }
                _ => None,
            },
            _ => None,
        };
        if is_obsolete && simpler.is_none() {
            self.obsolete.constants.insert(rebuilt);
        }
        *self.done.entry(constant).or_insert(simpler.unwrap_or(rebuilt))
    }
}

/// Whether LLVM 22 has this operation as a constant expression.
fn is_current(op: Op) -> bool {
    use CastOp::*;
    matches!(op, Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Xor) | Op::Gep(_))
        || matches!(op, Op::Cast(Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast))
        || matches!(op, Op::ExtractElement | Op::InsertElement | Op::ShuffleVector)
}

impl Obsolete {
    /// Debug information may lose a value.
    fn or_poison(&self, module: &ModuleView, constant: Const) -> Const {
        if self.constants.contains(&constant) { module.ctx.poison(module.ctx.constant(constant).ty) } else { constant }
    }

    pub fn expand(&self, module: &mut Module) -> Result<(), ReadError> {
        for &id in &self.functions {
            let (func, view) = (&mut module.bodies[id], &module.view);
            verify_function(func, view).map_err(|error| ReadError::new(error.to_string()))?;
            // Entries of phis for one predecessor must get the same value.
            let mut expanded = FxHashMap::default();
            for inst in func.all_insts().collect::<Vec<_>>() {
                for index in 0..func.operands(inst).len() {
                    let Some(constant) =
                        func.operand(inst, index).as_const().filter(|found| self.constants.contains(found))
                    else {
                        continue;
                    };
                    let before = if func.op(inst) == Op::Phi {
                        func.terminator(func.use_block(Use { inst, index }))
                    } else {
                        inst
                    };
                    let early = before != inst && func.op(before) != Op::Br;
                    let value = self.materialize(func, constant, (before, early), &mut expanded).ok_or_else(|| {
                        let name = view.name(id).to_string();
                        ReadError::new(format!(
                            "a constant expression in @{} cannot become an instruction",
                            name.escape_debug()
                        ))
                    })?;
                    func.set_operand(inst, index, value);
                }
            }
            func.map_constants(|constant| self.or_poison(view, constant));
        }
        Ok(())
    }

    /// Computes a constant before an instruction. With `early`, that also happens on paths that do not need it.
    fn materialize(
        &self,
        func: &mut Function,
        constant: Const,
        (before, early): (Inst, bool),
        expanded: &mut FxHashMap<(Inst, Const), Value>,
    ) -> Option<Value> {
        if !self.constants.contains(&constant) {
            return Some(constant.into());
        }
        if let Some(&value) = expanded.get(&(before, constant)) {
            return Some(value);
        }
        let ctx = &*func.ctx.clone();
        let (ty, kind) = (ctx.constant(constant).ty, &ctx.constant(constant).kind);
        let parts = kind.operands().iter().map(|&part| self.materialize(func, part, (before, early), expanded));
        let parts: Vec<Value> = parts.collect::<Option<_>>()?;
        let mut builder = Builder::before(func, before);
        let value = match kind {
            ConstKind::Expr(expr) => {
                let may_trap = matches!(expr.op, Op::Binary(op) if op.is_division())
                    && ctx.as_int(parts[1]).is_none_or(|divisor| divisor.is_zero() || divisor.is_all_ones());
                if early && may_trap {
                    return None;
                }
                builder.value(expr.op, expr.flags, ty, &parts)
            }
            ConstKind::Aggregate(_) => (0..).zip(parts).fold(ctx.poison(ty).into(), |whole, (index, member)| {
                if ctx.is_vector(ty) {
                    builder
                        .inst(Op::InsertElement, ty, &[whole, member, ctx.int(Type::I32, index.into()).into()])
                        .into()
                } else {
                    builder.insert_value(whole, member, &[index])
                }
            }),
            _ => return None,
        };
        expanded.insert((before, constant), value);
        Some(value)
    }
}
