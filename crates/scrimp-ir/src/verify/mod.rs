//! Checks that a module is well formed. Passes, back ends and the printer rely on all of this without looking.
//!
//! - **Blocks.** A body has an entry, which nothing jumps to. A block is phis, then at most one exception pad, then
//!   ordinary instructions, then its only terminator. A landing pad is reached by unwinding alone.
//! - **Phis** have one entry for each edge, and entries for the same predecessor agree.
//! - **Operations**, as instructions and in constants, have the operands, result type and flags that [`Op`](crate::Op)
//!   allows. Switch cases are distinct integers, structure indices and shuffle masks are constants in range, atomic
//!   orderings are possible, and whatever is allocated, accessed or stepped over has a size.
//! - **Calls** match their own signature. Known intrinsics have theirs, and constants where they need them. Inline
//!   assembly has one constraint for each result, argument and label.
//! - **Operands** are not erased, are defined on every path to their use, and name no removed global.
//! - **Types and constants** are built from what they may hold. A `blockaddress` names a block that is marked so.
//! - **Globals** have a linkage that suits them, initializers and bodies of their own type, and aliases lead to
//!   definitions.
//! - **Attributes** have the kind of argument that their keyword needs, on a value that they can describe.
//! - **Locations** of instructions and debug records are `DILocation`s, as are the places they were inlined at. Those
//!   chains, and the chains of lexical blocks, end. Other metadata is not judged.

mod attributes;
mod body;
mod calls;
mod constants;
mod globals;
mod operation;

use std::fmt;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Block, Bodies, Const, Context, Flags, Function, GlobalId, Inst, Module, ModuleView, Type};

/// Checks a whole module. Of several faults, the same one is reported on every run.
pub fn verify_module(module: &Module) -> Result<(), VerifyError> {
    let checker = || Checker::new(&module.view, Some(&module.bodies));
    checker().globals(&module.bodies)?;
    let bodies: Vec<&Function> = module.bodies.iter().collect();
    let results = bodies.par_iter().with_min_len(8).map_init(checker, |checker, body| checker.body(body));
    results.find_map_first(Result::err).map_or(Ok(()), Err)
}

/// Checks one body, which need not be the one that the module holds.
pub fn verify_function(func: &Function, module: &ModuleView) -> Result<(), VerifyError> {
    Checker::new(module, None).body(func)
}

/// Checks one constant, so that it can be folded before the rest of its module is known to be well formed.
pub fn verify_constant(constant: Const, module: &ModuleView) -> Result<(), Fault> {
    Checker::new(module, None).constant(constant)
}

/// A rule that a module breaks, and where.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct VerifyError {
    pub place: Box<FaultPlace>,
    pub cause: Fault,
}

/// Where a module breaks a rule. Without a global, that is in its metadata.
#[derive(Clone, Debug, Default)]
pub struct FaultPlace {
    pub global: Option<GlobalId>,
    pub block: Option<Block>,
    pub inst: Option<Inst>,
    description: String,
}

impl fmt::Display for FaultPlace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.description)
    }
}

/// A rule that is broken. Operands count from zero, in the order that [`Op`](crate::Op) gives.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// Blocks, or the instructions in one, are arranged wrongly.
    #[error("{0}")]
    Shape(&'static str),
    #[error("the phi does not have exactly one entry for each edge into its block")]
    PhiEdges,
    #[error("the phi has different values for one predecessor")]
    PhiConflict,
    #[error("`{0}` cannot have {1} operands")]
    OperandCount(&'static str, usize),
    #[error("operand {0} must be {1}")]
    Operand(usize, &'static str),
    #[error("the result must be {0}")]
    Result(&'static str),
    #[error("`{0}` cannot convert between these types")]
    Cast(&'static str),
    #[error("`{0}` cannot have the flags {1:?}")]
    Flags(&'static str, Flags),
    #[error("`{0}` cannot have this atomic ordering")]
    Ordering(&'static str),
    #[error("the switch has two cases for one value")]
    DuplicateCase,
    #[error("operand {0} is not defined on every path to here")]
    NotDominated(usize),
    #[error("operand {0} is no longer in the function")]
    Erased(usize),
    #[error("a global is used that the module does not have")]
    MissingGlobal,
    #[error("the call does not have the signature of `llvm.{0}`")]
    IntrinsicSignature(&'static str),
    #[error("the constraints of the inline assembly do not match its results, arguments and labels")]
    Constraints,
    #[error("the attribute `{0}` has the wrong argument or stands on the wrong type")]
    Attribute(&'static str),
    #[error("{0} must have a size")]
    Unsized(&'static str),
    /// A type is built from something that it cannot hold.
    #[error("{0}")]
    Type(&'static str),
    /// A constant does not fit its type or its place.
    #[error("{0}")]
    Constant(&'static str),
    /// The properties of a global contradict each other.
    #[error("{0}")]
    Global(&'static str),
    #[error("a debug location is not a `DILocation`")]
    Location,
    #[error("a debug location or lexical block lies within itself")]
    ScopeCycle,
}

type Check<T = ()> = Result<T, Fault>;

#[inline]
fn require(condition: bool, fault: Fault) -> Check {
    if condition { Ok(()) } else { Err(fault) }
}

/// Remembers what it has accepted, so that shared types and constants are walked once.
struct Checker<'a> {
    ctx: &'a Context,
    module: &'a ModuleView,
    bodies: Option<&'a Bodies>,
    /// Whether each valid compound type has a size.
    types: FxHashMap<Type, bool>,
    constants: FxHashSet<Const>,
    signatures: FxHashSet<crate::CallSig>,
    /// Metadata may outlive the globals and blocks that it names.
    in_metadata: bool,
}

impl<'a> Checker<'a> {
    fn new(module: &'a ModuleView, bodies: Option<&'a Bodies>) -> Self {
        let (types, constants, signatures) = Default::default();
        Checker { ctx: &module.ctx, module, bodies, types, constants, signatures, in_metadata: false }
    }

    #[cold]
    fn global_error(&self, id: GlobalId, cause: Fault) -> VerifyError {
        let description = match self.module.get(id).map(|global| self.ctx.text(global.name())) {
            Some(name) if !name.is_empty() => format!("in @{}", name.to_string().escape_debug()),
            _ => "in an unnamed global".into(),
        };
        VerifyError { place: Box::new(FaultPlace { global: Some(id), description, ..FaultPlace::default() }), cause }
    }

    #[cold]
    fn body_error(&self, func: &Function, block: Block, inst: Option<Inst>, cause: Fault) -> VerifyError {
        let mut error = self.global_error(func.id, cause);
        let name = |value: crate::Value, position: usize| match func.name(value) {
            name if name.is_empty() => format!("number {}", position + 1),
            name => format!("%{}", name.to_string().escape_debug()),
        };
        let position = func.blocks().take_while(|&other| other != block).count();
        error.place.description += &format!(", block {}", name(block.into(), position));
        if let Some(inst) = inst {
            let position = func.insts(block).take_while(|&other| other != inst).count();
            error.place.description +=
                &format!(", instruction {} (`{}`)", name(inst.into(), position), func.op(inst).name());
        }
        (error.place.block, error.place.inst) = (Some(block), inst);
        error
    }
}
