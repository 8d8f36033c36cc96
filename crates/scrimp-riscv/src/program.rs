//! What compiling one function needs to know of all the others.

use bstr::ByteSlice;
use cranelift_entity::{EntitySet, SecondaryMap};
use scrimp_ir::{self as ir, AttrKind, Block, CallConv, GlobalId, GlobalKind, Md, Module, ModuleView, Str, TailKind};
use scrimp_mc::{Assembly, Isa, Reg};
use scrimp_opt::analysis::call_graph::{CallGraph, CallSite};

use crate::convention::{Audience, Convention, float_bytes};
use crate::emit::sections;
use crate::error::{Error, Result, unsupported};
use crate::passes::{MachinePass, PassSet};
use crate::pinning::{self, Pins};
use crate::pools::Pools;
use crate::regs::RegSet;
use crate::target::Target;

/// Callers learn what their callees overwrite only this many levels up. Beyond it little is left over.
const MAX_WAVES: u8 = 5;

/// Something with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sym {
    Global(GlobalId),
    /// A function that the module does not declare.
    Named(Str),
    /// A block whose address is taken.
    Label(GlobalId, Block),
    /// Code that we made for several functions to share.
    Routine(u32),
}

pub struct Program<'a> {
    pub module: &'a ModuleView,
    pub target: &'a Target,
    /// The module-level assembly, for the macros that it defines.
    pub assembly: Option<&'a Assembly>,
    /// `None` if only this one function's body is known.
    facts: Option<Facts>,
    pub pools: Pools,
    /// What the functions compiled so far overwrite.
    pub clobbers: SecondaryMap<GlobalId, Option<RegSet>>,
}

struct Facts {
    /// Functions that only direct calls in this module can reach.
    private: EntitySet<GlobalId>,
    /// Functions from which tail calls may go on for ever.
    endless: EntitySet<GlobalId>,
    /// Callees of interrupt handlers that share no code, so that the handlers need not save its link registers.
    self_contained: EntitySet<GlobalId>,
    waves: SecondaryMap<GlobalId, u8>,
    pins: SecondaryMap<GlobalId, Pins>,
}

impl<'a> Program<'a> {
    /// For estimates, where the other functions are in flux.
    pub fn partial(module: &'a ModuleView, target: &'a Target) -> Self {
        Program { module, target, assembly: None, facts: None, pools: Pools::default(), clobbers: SecondaryMap::new() }
    }

    /// `assembly` holds the module-level assembly.
    pub fn complete(module: &'a Module, target: &'a Target, assembly: &'a Assembly) -> Self {
        let graph = CallGraph::new(module);
        let named_in_text = crate::inline_asm::named_globals(module);
        let mut private = EntitySet::new();
        let mut waves = SecondaryMap::with_default(MAX_WAVES);
        let is_allowed = target.allows(MachinePass::PrivateConventions);
        // Each wave ends with a thread waiting for the other.
        let last_own_wave = if target.options.effort == scrimp_opt::Effort::Quick { 0 } else { MAX_WAVES };
        for id in graph.sccs().flatten().copied().filter(|_| is_allowed) {
            let is_exact = |call: &CallSite| {
                let body = &module.bodies[call.caller];
                body.call_info(call.inst).is_some_and(|info| info.function_type == module[id].value_type)
                    && !is_must_tail(body, call.inst)
            };
            let body = &module.bodies[id];
            let is_hidden = can_be_private(module, id) && !graph.is_address_taken(id) && !named_in_text.contains(id);
            if is_hidden
                && graph.calls_to(id).iter().all(is_exact)
                && !body.all_insts().any(|inst| is_must_tail(body, inst))
            {
                private.insert(id);
            }
            let callees = graph.calls_in(id).iter().filter(|call| module[call.callee].intrinsic().is_none());
            let wave = callees.map(|call| waves[call.callee] + 1).max().unwrap_or(0);
            waves[id] = if graph.calls_indirectly(id) || wave > last_own_wave { MAX_WAVES } else { wave };
        }
        let mut self_contained = EntitySet::new();
        for id in graph.sccs().flatten().copied().filter(|&id| waves[id] == 1) {
            if module.ctx.attr_string(module.attributes(id).function, "interrupt").is_some() {
                self_contained.extend(graph.calls_in(id).iter().map(|call| call.callee));
            }
        }
        let endless = endless_tail_callers(module, target.options.whole_program);
        let mut rigid = EntitySet::new();
        rigid.extend(
            module.bodies.iter().filter(|body| !pinning::can_take_part(module, target, body)).map(|body| body.id),
        );
        let is_free = |id| {
            let mut parties = graph.calls_to(id).iter().map(|call| call.caller).chain([id]);
            // A jump to the function would come after its caller has restored the registers.
            private.contains(id)
                && !endless.contains(id)
                && (rigid.is_empty() || parties.all(|party| !rigid.contains(party)))
        };
        let mut free = EntitySet::new();
        free.extend(private.iter().filter(|&id| is_free(id)));
        let pins = target.run(MachinePass::PinArguments, || pinning::choose(module, &free)).unwrap_or_default();
        let facts = Facts { private, endless, self_contained, waves, pins };
        let pools = if target.options.whole_program && target.allows(MachinePass::PoolData) {
            Pools::new(module, target)
        } else {
            Pools::default()
        };
        Program { assembly: Some(assembly), facts: Some(facts), pools, ..Program::partial(module, target) }
    }

    /// The functions in groups, each of which can use what is known of the groups before.
    pub fn waves(&self) -> impl Iterator<Item = Vec<GlobalId>> + use<> {
        let mut waves = vec![Vec::new(); usize::from(MAX_WAVES) + 1];
        for (id, _) in
            self.module.globals().filter(|(_, global)| global.as_function().is_some() && sections::is_emitted(global))
        {
            waves[self.facts.as_ref().map_or(0, |facts| facts.waves[id]) as usize].push(id);
        }
        waves.into_iter()
    }

    /// Whether the stack could grow without bound unless a tail call to `callee` becomes a jump.
    pub fn may_recurse(&self, callee: GlobalId) -> bool {
        self.facts.as_ref().is_some_and(|facts| facts.endless.contains(callee))
    }

    fn is_private(&self, id: GlobalId) -> bool {
        self.facts.as_ref().map_or_else(|| can_be_private(self.module, id), |facts| facts.private.contains(id))
    }

    /// Whether a reference is certain to reach the definition in this image.
    pub fn is_local(&self, sym: Sym) -> bool {
        match sym {
            Sym::Global(id) => {
                let global = &self.module[id];
                global.linkage != ir::Linkage::ExternWeak
                    && (global.dso_local || global.linkage.is_local() || !self.target.pic)
            }
            Sym::Named(_) => !self.target.pic,
            Sym::Label(..) | Sym::Routine(_) => true,
        }
    }
}

fn is_must_tail(body: &ir::Function, inst: ir::Inst) -> bool {
    matches!(body.op(inst), ir::Op::Call(_, TailKind::MustTail))
}

fn can_be_private(module: &ModuleView, id: GlobalId) -> bool {
    let global = &module[id];
    let is_ordinary = !module.has_fn_attr(id, AttrKind::Naked) && !module.has_fn_attr(id, AttrKind::OptNone);
    global.linkage.is_local()
        && global.as_function().is_some()
        && is_ordinary
        && !module.ctx.signature(global.value_type).varargs
}

/// Peels off the functions whose tail calls all lead to an end; the rest remain.
fn endless_tail_callers(module: &Module, whole_program: bool) -> EntitySet<GlobalId> {
    let mut open = SecondaryMap::<GlobalId, u32>::new();
    let mut callers = SecondaryMap::<GlobalId, Vec<GlobalId>>::new();
    for body in module.bodies.iter() {
        for block in body.blocks() {
            let only_returns = |block| body.op(body.first_non_phi(block)) == ir::Op::Ret;
            let end = body.terminator(block);
            let returns = body.op(end) == ir::Op::Ret || body.succs(block).all(only_returns);
            let last = body.insts_rev(block).skip(1).find(|&inst| module.called_intrinsic(body, inst).is_none());
            if let Some(call) = last.filter(|&call| {
                returns && matches!(body.op(call), ir::Op::Call(_, TailKind::Tail | TailKind::MustTail))
            }) {
                open[body.id] += 1;
                body.callee(call).into_iter().for_each(|callee| callers[callee].push(body.id));
            }
        }
    }
    let is_opaque = |global: &ir::Global| {
        matches!(global.kind, GlobalKind::Alias(_)) || (global.is_declaration() && !whole_program)
    };
    let mut endless = EntitySet::new();
    endless.extend(module.globals().map(|(id, _)| id));
    let mut ended: Vec<GlobalId> =
        module.globals().filter(|&(id, global)| open[id] == 0 && !is_opaque(global)).map(|(id, _)| id).collect();
    while let Some(id) = ended.pop() {
        endless.remove(id);
        for &caller in &callers[id] {
            open[caller] -= 1;
            ended.extend((open[caller] == 0).then_some(caller));
        }
    }
    endless
}

/// The size of the float registers; zero if there are none.
pub fn register_float_bytes(isa: Isa) -> u32 {
    if isa.contains(Isa::D) { 8 } else { 4 * u32::from(isa.contains(Isa::F)) }
}

/// How a function ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Ordinary,
    /// It is all assembly, and gets no frame.
    Naked,
    /// It gives back every register, and ends with this instruction.
    Interrupt(scrimp_mc::Opcode),
}

/// One function, with what follows from its attributes.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub program: &'a Program<'a>,
    pub module: &'a ModuleView,
    pub target: &'a Target,
    pub id: GlobalId,
    pub isa: Isa,
    pub allocatable: RegSet,
    pub purpose: Purpose,
    /// Whether it is in an explicit section, and so may use nothing that we put elsewhere.
    pub confined: bool,
    /// Whether it keeps a frame pointer: `None` never, `Some(false)` if it calls, `Some(true)` always.
    pub frame_pointer: Option<bool>,
    /// Whether even paths that never return must leave a stack that can be unwound.
    pub keeps_backtrace: bool,
    pub passes: PassSet,
}

impl<'a> Unit<'a> {
    pub fn new(program: &'a Program<'a>, id: GlobalId) -> Result<Self> {
        let (module, target) = (program.module, program.target);
        let (attrs, info) = (module.attributes(id).function, module[id].as_function());
        let string = |key| module.ctx.attr_string(attrs, key).map(|value| value.as_bytes());
        let hardening = [
            "patchable-function-entry",
            "instrument-function-entry",
            "instrument-function-entry-inlined",
            "probe-stack",
            "hw-shadow-stack",
        ];
        if let Some(key) = hardening.into_iter().find(|key| string(key).is_some_and(|value| value != b"0")) {
            return unsupported(format_args!("the attribute `{key}`"));
        } else if module.has_fn_attr(id, AttrKind::ShadowCallStack) || module.has_fn_attr(id, AttrKind::SafeStack) {
            return unsupported("a shadow or safe stack");
        } else if info.is_some_and(|info| info.prefix.is_some() || info.prologue.is_some()) {
            return unsupported("prefix or prologue data");
        }
        let purpose = match string("interrupt") {
            _ if module.has_fn_attr(id, AttrKind::Naked) => Purpose::Naked,
            None => Purpose::Ordinary,
            Some(b"machine" | b"") => Purpose::Interrupt(scrimp_mc::Opcode::Mret),
            Some(b"supervisor") => Purpose::Interrupt(scrimp_mc::Opcode::Sret),
            Some(other) => return unsupported(format_args!("the interrupt kind `{}`", other.as_bstr())),
        };
        let frame_pointer = match string("frame-pointer").filter(|_| purpose != Purpose::Naked) {
            Some(b"all") => Some(true),
            Some(b"non-leaf" | b"non-leaf-no-reserve") => Some(false),
            _ => None,
        };
        let features = target.features(module, attrs)?;
        let mut existing = if features.isa.contains(Isa::E) { RegSet::LOWER } else { RegSet::INTEGER };
        match (register_float_bytes(features.isa), float_bytes(target.abi)) {
            (held, passed) if held < passed => {
                return Err(Error::new(format!(
                    "the instruction set lacks the float registers of `{}`",
                    target.abi.name()
                )));
            }
            (0, _) => {}
            // Callees would keep only half of a `double`.
            (8, 4) if purpose == Purpose::Ordinary => existing |= RegSet::FLOAT - RegSet::SAVED_FLOAT,
            _ => existing |= RegSet::FLOAT,
        }
        Ok(Unit {
            program,
            module,
            target,
            id,
            isa: features.isa,
            allocatable: existing - RegSet::FIXED - Reg::RA - features.reserved,
            purpose,
            confined: sections::is_confined(module, target, id),
            frame_pointer,
            passes: PassSet::new(|pass| !target.options.gate.is_disabled(pass)),
            keeps_backtrace: frame_pointer.is_some() || module.has_fn_attr(id, AttrKind::UwTable),
        })
    }

    pub fn runs(&self, pass: MachinePass) -> bool {
        self.passes.contains(pass)
    }

    /// Runs a step on this function, so that a crash names both.
    pub fn step<R>(&self, name: &str, work: impl FnOnce() -> R) -> R {
        self.target.options.gate.step(name, std::fmt::from_fn(|out| write!(out, "{}", self.module.name(self.id))), work)
    }

    /// Runs a pass on this function, if it may run.
    pub fn run<R>(&self, pass: MachinePass, work: impl FnOnce() -> R) -> Option<R> {
        self.runs(pass).then(|| self.step(pass.name(), work))
    }

    /// The saved registers of which a callee may keep only half, as with `double`s under ilp32f.
    fn half_kept(&self) -> RegSet {
        let is_narrow = register_float_bytes(self.isa) > float_bytes(self.target.abi);
        if is_narrow { self.target.callee_saved() & self.allocatable & RegSet::FLOAT } else { RegSet::EMPTY }
    }

    pub fn standard_convention(&self) -> Convention {
        Convention {
            audience: Audience::Standard,
            abi: self.target.abi,
            clobbers: self.target.caller_saved() | self.half_kept(),
            pins: Pins::default(),
        }
    }

    pub fn own_convention(&self) -> Result<Convention> {
        self.convention_of(Some(self.id), self.module[self.id].as_function().map_or(CallConv::C, |info| info.conv))
    }

    pub fn convention_of(&self, callee: Option<GlobalId>, conv: CallConv) -> Result<Convention> {
        let audience = match conv {
            CallConv::C | CallConv::COLD | CallConv::FAST
                if callee.is_some_and(|callee| self.program.is_private(callee)) =>
            {
                Audience::Private
            }
            CallConv::C | CallConv::COLD => Audience::Standard,
            CallConv::FAST => Audience::Fast,
            CallConv(number) => return unsupported(format_args!("the calling convention {number}")),
        };
        let standard = self.standard_convention();
        Ok(Convention {
            audience,
            clobbers: callee
                .and_then(|callee| self.program.clobbers[callee])
                .map_or(standard.clobbers, |known| known | self.half_kept()),
            pins: callee.zip(self.program.facts.as_ref()).map(|(callee, facts)| facts.pins[callee]).unwrap_or_default(),
            ..standard
        })
    }

    /// The bytes that it is likely to take, once linked, to load an address.
    pub fn address_size(&self, sym: Sym) -> u32 {
        let Sym::Global(id) = sym else { return 8 };
        let global = &self.module[id];
        let is_data = global.as_variable().is_some_and(|variable| !variable.constant) && global.section.is_none();
        let relaxes = self.target.options.relax_gp && self.target.absolute && self.isa.contains(Isa::RELAX);
        if relaxes && is_data && self.module.layout.size_of(&self.module.ctx, global.value_type) <= 1024 {
            4
        } else {
            8
        }
    }

    /// Whether code may move out of this function into shared routines.
    pub fn may_share_code(&self) -> bool {
        let is_refused = self.module.has_fn_attr(self.id, AttrKind::OptNone)
            || self.module.ctx.attr_string(self.module.attributes(self.id).function, "nooutline").is_some()
            || self.program.facts.as_ref().is_some_and(|facts| facts.self_contained.contains(self.id));
        // Across sections, a call is short only if the linker makes it so.
        let is_near = sections::shares_text(self.module, self.target, self.id) || self.isa.contains(Isa::RELAX);
        self.target.options.outline && self.purpose == Purpose::Ordinary && !self.confined && !is_refused && is_near
    }

    pub fn locate(&self, error: Error, location: Option<Md>) -> Error {
        let metadata = &self.module.metadata;
        let describe = |node: Md| {
            let place = metadata.location(node)?;
            let file = metadata.debug_node(metadata.debug_node(place.scope)?.node("file")?)?.string("filename")?;
            Some(format!("{}:{}:{}", self.module.ctx.text(file), place.line, place.column))
        };
        Error { source: location.and_then(describe), ..error }
    }
}
