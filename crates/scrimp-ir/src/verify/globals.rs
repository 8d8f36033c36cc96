//! The rules for what lies outside function bodies.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use super::{Check, Checker, Fault, FaultPlace, VerifyError, require};
use crate::{
    Bodies, DebugKind, Global, GlobalId, GlobalKind, Linkage, Location, Md, MdData, Type, TypeKind, Visibility,
};

#[derive(Clone, Copy, Default, PartialEq)]
enum Walk {
    #[default]
    Unseen,
    Open,
    Done,
}

impl Checker<'_> {
    pub(super) fn globals(&mut self, bodies: &Bodies) -> Result<(), VerifyError> {
        for (id, global) in self.module.globals() {
            let result =
                linkage(global).and_then(|()| self.global(global, bodies.get(id).map(|body| body.function_type())));
            result.map_err(|cause| self.global_error(id, cause))?;
        }
        self.alias_cycles()?;
        let place = || Box::new(FaultPlace { description: "in metadata".into(), ..FaultPlace::default() });
        self.metadata().map_err(|cause| VerifyError { place: place(), cause })
    }

    fn metadata(&mut self) -> Check {
        self.in_metadata = true;
        let metadata = &self.module.metadata;
        let outer = |node: Md| match &metadata[node] {
            MdData::Location(location) => location.inlined_at,
            MdData::Debug(block) if matches!(block.kind(), DebugKind::LexicalBlock | DebugKind::LexicalBlockFile) => {
                block.node("scope")
            }
            _ => None,
        };
        // For each node, where the walk began that reached it first.
        let mut reached_from = vec![None; metadata.count()];
        for start in (0..metadata.count()).map(Md::new) {
            match metadata[start] {
                MdData::Const(constant) => self.constant(constant)?,
                MdData::Location(Location { inlined_at: Some(call), .. }) => {
                    require(metadata.location(call).is_some(), Fault::Location)?
                }
                _ => {}
            }
            let mut next = Some(start);
            while let Some(node) = next {
                require(reached_from[node.index()] != Some(start), Fault::ScopeCycle)?;
                next = reached_from[node.index()].replace(start).is_none().then(|| outer(node)).flatten();
            }
        }
        Ok(())
    }

    fn global(&mut self, global: &Global, body_type: Option<Type>) -> Check {
        let (ctx, ty) = (self.ctx, global.value_type);
        let sized = self.ty(ty)?;
        global.operands().try_for_each(|operand| self.constant(operand))?;
        let own_body = body_type.is_none() || global.as_function().is_some() && body_type == Some(ty);
        require(own_body, Fault::Global("the body does not have the function's type"))?;
        match &global.kind {
            GlobalKind::Variable(variable) => {
                require(
                    self.is_value_type(ty) && ty != Type::TOKEN,
                    Fault::Global("a variable cannot have this type"),
                )?;
                self.attribute_set(variable.attrs, None)?;
                let Some(init) = variable.init else { return Ok(()) };
                require(
                    ctx.constant(init).ty == ty,
                    Fault::Global("the initializer does not have the variable's type"),
                )?;
                require(sized, Fault::Unsized("a variable that is defined"))?;
                let is_array = matches!(ctx.type_kind(ty), TypeKind::Array { .. });
                require(
                    is_array || global.linkage != Linkage::Appending,
                    Fault::Global("only arrays can be appended"),
                )?;
                let blank = ctx.is_zero(init) && !variable.constant;
                require(
                    blank || global.linkage != Linkage::Common,
                    Fault::Global("a common variable must be zero and writable"),
                )
            }
            GlobalKind::Function(info) => {
                let TypeKind::Function(signature) = ctx.type_kind(ty) else {
                    return Err(Fault::Global("a function must have a function type"));
                };
                require(
                    global.intrinsic().is_none() || body_type.is_none(),
                    Fault::Global("an intrinsic cannot be defined"),
                )?;
                self.attribute_list(info.attrs, signature)
            }
            GlobalKind::Alias(target) => {
                let mut defined = ctx.constant(*target).ty == Type::ptr(global.addr_space);
                ctx.for_each_global(*target, |id| {
                    defined &= self.module.get(id).is_some_and(|found| !found.is_declaration())
                });
                require(defined, Fault::Global("an alias must name an address within a definition"))
            }
            GlobalKind::IFunc(resolver) => {
                require(ctx.constant(*resolver).ty.is_ptr(), Fault::Global("a resolver must be an address"))
            }
        }
    }

    fn alias_cycles(&self) -> Result<(), VerifyError> {
        let mut state = SecondaryMap::<GlobalId, Walk>::new();
        let aliases = self.module.globals().filter(|(_, global)| matches!(global.kind, GlobalKind::Alias(_)));
        let mut pending: SmallVec<[(GlobalId, bool); 8]> = aliases.map(|(id, _)| (id, false)).collect();
        while let Some((id, leaving)) = pending.pop() {
            let Some(&Global { kind: GlobalKind::Alias(target), .. }) = self.module.get(id) else { continue };
            match state[id] {
                Walk::Open if leaving => state[id] = Walk::Done,
                Walk::Open => return Err(self.global_error(id, Fault::Global("the alias leads back to itself"))),
                Walk::Done => {}
                Walk::Unseen => {
                    state[id] = Walk::Open;
                    pending.push((id, true));
                    self.ctx.for_each_global(target, |next| pending.push((next, false)));
                }
            }
        }
        Ok(())
    }
}

fn linkage(global: &Global) -> Check {
    let valid = match global.linkage {
        Linkage::External => true,
        Linkage::ExternWeak => global.is_declaration(),
        _ if global.is_declaration() => return Err(Fault::Global("a declaration must be `external` or `extern_weak`")),
        Linkage::Appending | Linkage::Common => global.as_variable().is_some(),
        Linkage::Internal | Linkage::Private => global.visibility == Visibility::Default,
        _ => true,
    };
    require(valid, Fault::Global("the linkage does not suit the global"))
}
