//! Walking and rewriting the insides of constants. Readers limit how deep constants nest, so this may recurse.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Const, ConstKind, Context, GlobalId};

/// Rewrites constants from their leaves up, each shared part once.
pub struct ConstMapper<'a, F> {
    ctx: &'a Context,
    replace_leaf: F,
    done: FxHashMap<Const, Const>,
}

impl<'a, F: FnMut(Const) -> Const> ConstMapper<'a, F> {
    /// `replace_leaf` sees each constant that has no operands, and keeps its type.
    pub fn new(ctx: &'a Context, replace_leaf: F) -> Self {
        Self { ctx, replace_leaf, done: FxHashMap::default() }
    }

    /// `constant` with its leaves replaced.
    pub fn map(&mut self, constant: Const) -> Const {
        let old = self.ctx.constant(constant);
        if old.kind.operands().is_empty() {
            return (self.replace_leaf)(constant);
        }
        if let Some(&mapped) = self.done.get(&constant) {
            return mapped;
        }
        let mut kind = old.kind.clone();
        for operand in kind.operands_mut() {
            *operand = self.map(*operand);
        }
        let mapped = if kind == old.kind { constant } else { self.ctx.make_const(old.ty, kind) };
        self.done.insert(constant, mapped);
        mapped
    }
}

impl Context {
    /// Calls `visit` at least once for each global that `constant` mentions.
    pub fn for_each_global(&self, constant: Const, mut visit: impl FnMut(GlobalId)) {
        self.visit_globals(constant, &mut FxHashSet::default(), &mut visit);
    }

    fn visit_globals(&self, constant: Const, seen: &mut FxHashSet<Const>, visit: &mut impl FnMut(GlobalId)) {
        let kind = &self.constant(constant).kind;
        if let ConstKind::Global(id) | ConstKind::BlockAddress { function: id, .. } = *kind {
            visit(id);
        }
        for &operand in kind.operands() {
            if self.constant(operand).kind.operands().is_empty() || seen.insert(operand) {
                self.visit_globals(operand, seen, visit);
            }
        }
    }
}
