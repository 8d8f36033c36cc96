//! Uses of globals that no instruction shows: the `llvm.used` lists, and names in assembly text.

use rustc_hash::FxHashSet;

use crate::{Const, ConstKind, Global, GlobalId, GlobalKind, Linkage, Module, ModuleView, Type, Variable};

/// The list whose members the compiler must keep, but the linker may drop.
const COMPILER_USED: &str = "llvm.compiler.used";

impl ModuleView {
    /// The members of `llvm.used` and `llvm.compiler.used`.
    pub fn used_globals(&self) -> FxHashSet<GlobalId> {
        let mut used = FxHashSet::default();
        for list in ["llvm.used", COMPILER_USED].into_iter().filter_map(|name| self.find(name)) {
            self[list].operands().for_each(|content| self.ctx.for_each_global(content, |id| used.extend([id])));
        }
        used
    }
}

impl Module {
    /// Adds named globals to `llvm.compiler.used`, so that they stay as they are.
    pub fn mark_used(&mut self, globals: &[GlobalId]) {
        let (ctx, used) = (self.ctx.clone(), self.used_globals());
        let new = globals.iter().filter(|&&id| !used.contains(&id) && self[id].addr_space == 0);
        let mut members: Vec<Const> = new.map(|&id| self.address(id)).collect();
        if members.is_empty() {
            return;
        }
        if let Some(content) = self.find(COMPILER_USED).and_then(|list| self.remove_global(list).operands().next()) {
            members.splice(..0, ctx.constant(content).kind.operands().iter().copied());
        }
        let ty = ctx.array_type(Type::PTR, members.len() as u64);
        let variable = Variable { init: Some(ctx.aggregate(ty, members)), ..Variable::default() };
        let mut list = Global::new(ctx.intern(COMPILER_USED), ty, GlobalKind::Variable(variable));
        (list.linkage, list.section) = (Linkage::Appending, Some(ctx.intern("llvm.metadata")));
        self.add_global(list);
    }

    /// Every word of the module-level and inline assembly that could be a symbol.
    pub fn assembly_words(&self) -> FxHashSet<&[u8]> {
        let ctx = &*self.ctx;
        let callees = self.bodies.iter().flat_map(|body| {
            body.all_insts().filter(|&inst| body.op(inst).call_sig().is_some()).map(|call| body.operand(call, 0))
        });
        let inline = callees.filter_map(|callee| match ctx.const_kind(callee)? {
            ConstKind::InlineAsm(assembly) => Some(&**ctx.text(assembly.text)),
            _ => None,
        });
        let ends_word = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_.$".contains(byte);
        let words = inline.chain([&self.assembly[..]]).flat_map(|text| {
            let quoted = text.split(|&byte| byte == b'"').skip(1).step_by(2);
            text.split(ends_word).chain(quoted)
        });
        words.filter(|word| !word.is_empty()).collect()
    }
}
