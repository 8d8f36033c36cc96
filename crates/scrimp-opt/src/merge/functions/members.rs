//! Which functions may give up their bodies, what that costs, and how their callers reach the shared one.

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use scrimp_ir::{
    AttrKind, AttrList, AttrSet, Attribute, Attributes, Builder, CallConv, CallInfo, Context, EntitySet, Function,
    GlobalId, Inst, Module, ModuleView, Op, Str, TailKind, Type, UnnamedAddr, Value,
};

use crate::analysis::call_graph::CallGraph;
use crate::cost::{BYTE, Feature};
use crate::ipo::globaldce::named_in_assembly;
use crate::merge::Judge;
use crate::utils::inline::check_body;
use crate::utils::promises::{common_attributes, without_promises};

/// Attributes that a shared body can do without.
const OPTIONAL: &[AttrKind] = {
    use AttrKind::*;
    &[NoRecurse, NoCallback, InlineHint, NoInline, Speculatable, AllocSize, AllocKind, AllocAlign, AllocPtr]
};

/// How to call a shared body in place of one of its members.
pub struct Forward {
    pub target: GlobalId,
    /// Constants, and parameters of the member.
    pub args: Vec<Value>,
}

/// What functions must agree on to share a body, apart from their types.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Setting {
    attrs: [AttrSet; 2],
    conv: CallConv,
    personality: Option<scrimp_ir::Const>,
    places: [Option<Str>; 3],
    addr_space: u32,
}

/// The functions that can be merged, and those that have been since the last [`Members::commit`].
pub struct Members<'a> {
    pub judge: Judge<'a>,
    pub candidates: Vec<GlobalId>,
    /// The pairs and families that were tried in vain.
    pub refused: FxHashSet<Vec<GlobalId>>,
    /// Functions that something other than an ordinary call of ours needs under their own name or address.
    needed: EntitySet<GlobalId>,
    /// Those of them that can be replaced by another address all the same.
    anonymous: EntitySet<GlobalId>,
    call_counts: FxHashMap<GlobalId, i32>,
    sizes: FxHashMap<GlobalId, i32>,
    thunks: EntitySet<GlobalId>,
    forwards: IndexMap<GlobalId, Forward, FxBuildHasher>,
}

impl<'a> Members<'a> {
    pub fn new(module: &Module, judge: Judge<'a>) -> Members<'a> {
        let mut members = Members {
            judge,
            candidates: Vec::new(),
            refused: FxHashSet::default(),
            needed: EntitySet::new(),
            anonymous: EntitySet::new(),
            call_counts: FxHashMap::default(),
            sizes: FxHashMap::default(),
            thunks: EntitySet::new(),
            forwards: IndexMap::default(),
        };
        members.survey(module);
        members
    }

    fn survey(&mut self, module: &Module) {
        let (graph, in_assembly, used) = (CallGraph::new(module), named_in_assembly(module), module.used_globals());
        let candidates =
            module.bodies.par_iter().filter(|func| !self.thunks.contains(func.id) && can_merge(func, module));
        self.candidates = candidates.map(|func| func.id).collect();
        (self.needed, self.anonymous) = (EntitySet::new(), EntitySet::new());
        for &id in &self.candidates {
            let (global, calls) = (&module[id], graph.calls_to(id));
            let ordinary =
                calls.iter().filter(|site| can_redirect(&module.bodies[site.caller], module, site.inst)).count();
            self.call_counts.insert(id, ordinary as i32);
            let is_named = !global.linkage.is_discardable() || in_assembly.contains(id) || used.contains(&id);
            if is_named || ordinary < calls.len() || graph.is_address_taken(id) {
                self.needed.insert(id);
            }
            // Attachments such as `!type` say which indirect calls may reach the address.
            let is_tagged =
                module.ctx.attached(global.attachments).iter().any(|&(kind, _)| module.ctx.text(kind) != "dbg");
            let is_unnamed = global.unnamed_addr == UnnamedAddr::Global
                || (global.unnamed_addr == UnnamedAddr::Local && global.linkage.is_local());
            if is_unnamed && !is_named && !is_tagged && ordinary == calls.len() && global.align.is_none() {
                self.anonymous.insert(id);
            }
        }
    }

    /// Whether a function has given up its body.
    pub fn is_merged(&self, id: GlobalId) -> bool {
        self.forwards.contains_key(&id)
    }

    /// Whether a function needs a thunk even if an identical one takes its place.
    pub fn must_stay(&self, id: GlobalId) -> bool {
        self.needed.contains(id) && !self.anonymous.contains(id)
    }

    /// The bytes of a function as it is.
    pub fn size(&mut self, module: &Module, id: GlobalId) -> i32 {
        *self.sizes.entry(id).or_insert_with(|| self.judge.size(&module.bodies[id], module))
    }

    /// The bytes that a member's callers and thunk will take beyond what its callers take now.
    pub fn forwarding_cost(&self, module: &Module, id: GlobalId, args: &[Value]) -> i32 {
        let [through_thunk, direct] = self.costs(module, id, args);
        (through_thunk.min(direct) + BYTE / 2) / BYTE
    }

    /// The cost if calls go through a thunk, and if they pass the new arguments themselves.
    fn costs(&self, module: &Module, id: GlobalId, args: &[Value]) -> [i32; 2] {
        let (func, table) = (&module.bodies[id], &self.judge.table);
        let (mut constants, mut moves) = (0, 0);
        for (position, &arg) in args.iter().enumerate().filter(|&(_, &arg)| !func.ctx.is_undefined(arg)) {
            match arg.as_arg() {
                None => constants += table.move_cost(func, arg),
                Some(own) if own != position => moves += table.weight(Feature::Move),
                Some(_) => {}
            }
        }
        let thunk = constants + moves + table.weight(Feature::Call);
        [thunk, self.call_counts[&id] * constants + if self.needed.contains(id) { thunk } else { 0 }]
    }

    /// Notes that a member is to use a shared body.
    pub fn forward(&mut self, id: GlobalId, forward: Forward) {
        self.forwards.insert(id, forward);
    }

    /// Turns the merged functions into thunks, redirects their calls where that is smaller, and deletes those that are
    /// left unused. Returns whether there were any.
    pub fn commit(&mut self, module: &mut Module) -> bool {
        let mut forwards = std::mem::take(&mut self.forwards);
        if forwards.is_empty() {
            return false;
        }
        let (mut replacements, mut unused) = (FxHashMap::default(), Vec::new());
        forwards.retain(|&id, forward| {
            let [through_thunk, direct] = self.costs(module, id, &forward.args);
            make_thunk(module, id, forward);
            self.thunks.insert(id);
            if self.anonymous.contains(id) && forward.args.iter().copied().eq(module.bodies[id].args()) {
                replacements.insert(id, module.address(forward.target));
                unused.push(id);
            } else if direct <= through_thunk && !self.needed.contains(id) {
                unused.push(id);
            }
            direct <= through_thunk
        });
        let view = &module.view;
        let redirected = module.bodies.par_iter_mut().filter_map(|func| redirect_calls(func, view, &forwards));
        redirected.collect::<Vec<_>>().iter().for_each(|id| _ = self.sizes.remove(id));
        module.replace_globals(&replacements);
        // A shared body may have come to pass the address of a function that was only called before.
        let graph = CallGraph::new(module);
        for id in unused.into_iter().filter(|&id| !graph.is_address_taken(id) && graph.calls_to(id).is_empty()) {
            // The linker takes a group as a whole, so one that lacked a member would break other objects.
            if module[id].comdat.is_none() {
                module.remove_global(id);
            }
        }
        self.survey(module);
        true
    }
}

fn can_merge(func: &Function, module: &ModuleView) -> bool {
    let (global, ctx) = (&module[func.id], &*module.ctx);
    let is_special = [AttrKind::NoMerge, AttrKind::AlwaysInline, AttrKind::Convergent, AttrKind::NoDuplicate];
    // The linker may drop a group's local symbols, so only the group itself may refer to them.
    let mut leaves_group = false;
    let constants = func.all_insts().flat_map(|inst| func.operands(inst)).filter_map(|operand| operand.as_const());
    for constant in constants.filter(|_| global.comdat.is_some()) {
        ctx.for_each_global(constant, |id| {
            leaves_group |= module[id].linkage.is_local() && module[id].comdat.is_some()
        });
    }
    let is_unmergeable_call =
        |inst| func.op(inst).call_sig().is_some() && module.call_has_attr(func, inst, AttrKind::NoMerge);
    global.linkage != scrimp_ir::Linkage::AvailableExternally
        && !ctx.signature(global.value_type).varargs
        && global.as_function().is_some_and(|info| info.prefix.is_none())
        && !is_special.into_iter().any(|kind| module.has_fn_attr(func.id, kind))
        && !leaves_group
        && check_body(func, module).is_ok()
        && !func.all_insts().any(is_unmergeable_call)
}

/// Whether a direct call can be given another callee and other arguments.
fn can_redirect(func: &Function, module: &ModuleView, call: Inst) -> bool {
    let (Some(callee), Some(info)) = (func.callee(call), func.call_info(call)) else { return false };
    info.function_type == module[callee].value_type
        && module[callee].as_function().is_some_and(|callee| callee.conv == info.conv)
        && info.bundles.is_empty()
        && !matches!(func.op(call), Op::Call(_, TailKind::MustTail) | Op::CallBr(_))
        && !crate::Pass::is_frozen(module, func.id)
}

/// The setting of a function.
pub fn setting(module: &ModuleView, id: GlobalId) -> Setting {
    let (global, attrs) = (&module[id], module.attributes(id));
    let info = global.as_function().expect("a member is a function");
    Setting {
        attrs: [attrs.function, attrs.ret].map(|set| essential(&module.ctx, set)),
        conv: info.conv,
        personality: info.personality,
        places: [global.section, global.partition, info.gc],
        addr_space: global.addr_space,
    }
}

/// The attributes of a set that are more than promises and hints.
pub fn essential(ctx: &Context, set: AttrSet) -> AttrSet {
    ctx.without_attrs(without_promises(ctx, set), OPTIONAL)
}

/// The attributes that hold for the one body of two identical functions.
pub fn shared_attributes(ctx: &Context, first: &Attributes, second: &Attributes) -> Attributes {
    let mut both = common_attributes(ctx, first, second);
    if [first, second].iter().any(|attrs| ctx.has_attr(attrs.function, AttrKind::NoInline)) {
        both.function = ctx.with_attr(both.function, AttrKind::NoInline);
    }
    both
}

/// Adds a local function like `model`, with another type, and without a body.
pub fn declare_shared(module: &mut Module, model: GlobalId, ty: Type, mut attrs: Attributes) -> GlobalId {
    let ctx = module.ctx.clone();
    // One member may call another, and what was a global may now be an argument.
    let lost = [AttrKind::NoRecurse, AttrKind::Memory, AttrKind::AllocSize, AttrKind::AllocKind];
    let stays =
        |attribute: &&Attribute| !matches!(attribute, Attribute::String(key, _) if ctx.text(*key) == "alloc-family");
    attrs.function = ctx.attr_set(ctx.attrs(ctx.without_attrs(attrs.function, &lost)).iter().filter(stays).cloned());
    let mut global = module[model].clone();
    global.make_internal();
    (global.value_type, global.comdat, global.align, global.unnamed_addr) = (ty, None, None, UnnamedAddr::Global);
    global.attachments = ctx.filter_attachments(global.attachments, |kind, _| ctx.text(kind) == "dbg");
    global.as_function_mut().expect("a member is a function").attrs = ctx.attr_list(attrs);
    module.add_global(global)
}

/// Makes `body` the definition of a function from [`declare_shared`], and names it after a member.
pub fn define_shared(module: &mut Module, body: Function, model: GlobalId) {
    let name = module.name(model);
    let name = module.ctx.intern([name.strip_suffix(b".merged").unwrap_or(name), b".merged"].concat());
    module.rename(body.id, name);
    module.set_body(body);
}

/// What a call of a shared body says about itself: only what the calling convention needs.
fn call_info(module: &ModuleView, target: GlobalId, site: AttrList) -> CallInfo {
    let (ctx, own) = (&*module.ctx, module.attributes(target));
    let attrs = ctx.edit_attrs(site, |attrs| {
        let lost = [AttrKind::Memory, AttrKind::AllocSize, AttrKind::AllocKind, AttrKind::Builtin];
        attrs.function = ctx.without_attrs(attrs.function, &lost);
        attrs.ret = essential(ctx, own.ret);
        attrs.params = own.params.iter().map(|&set| essential(ctx, set)).collect();
    });
    let conv = module[target].as_function().map(|info| info.conv).unwrap_or_default();
    CallInfo { conv, attrs, ..CallInfo::plain(module[target].value_type) }
}

fn make_thunk(module: &mut Module, id: GlobalId, forward: &Forward) {
    let ctx = module.ctx.clone();
    let mut thunk = Function::new(ctx.clone(), id, module[id].value_type);
    let (entry, result) = (thunk.add_block(), thunk.return_type());
    let is_in_frame = module.attributes(id).params.iter().any(|&set| ctx.has_attr(set, AttrKind::ByVal));
    let tail = if is_in_frame { TailKind::None } else { TailKind::Tail };
    let op = Op::Call(ctx.call_sig(call_info(module, forward.target, AttrList::EMPTY)), tail);
    let operands: Vec<Value> = [module.address(forward.target).into()].iter().chain(&forward.args).copied().collect();
    let mut builder = Builder::at_end(&mut thunk, entry);
    let call = builder.inst(op, result, &operands);
    builder.ret((result != Type::VOID).then_some(call.into()));
    module.set_body(thunk);
    // The description of the source went with the body.
    module[id].attachments = ctx.filter_attachments(module[id].attachments, |kind, _| ctx.text(kind) != "dbg");
}

/// Returns the function's id if it changed.
fn redirect_calls(
    func: &mut Function,
    module: &ModuleView,
    forwards: &IndexMap<GlobalId, Forward, FxBuildHasher>,
) -> Option<GlobalId> {
    let calls = func.all_insts().filter_map(|inst| Some((inst, forwards.get(&func.callee(inst)?)?)));
    let calls: Vec<(Inst, &Forward)> = calls.filter(|&(call, _)| can_redirect(func, module, call)).collect();
    for &(call, forward) in &calls {
        let old = func.call_args(call);
        let args = forward.args.iter().map(|arg| arg.as_arg().map_or(*arg, |index| old[index]));
        let targets = func.operands(call)[1 + old.len()..].iter().copied();
        let operands: Vec<Value> =
            [module.address(forward.target).into()].into_iter().chain(args).chain(targets).collect();
        let site = func.call_info(call).expect("the instruction is a call").attrs;
        func.set_operands(call, &operands);
        func.set_call_info(call, call_info(module, forward.target, site));
        crate::merge::locate_call(func, module, call);
    }
    (!calls.is_empty()).then_some(func.id)
}
