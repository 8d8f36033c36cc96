//! What a location holds when a load or store is reached, found by a bounded search backwards along every path.
//!
//! An address that depends on a block's phis is translated for each predecessor. The search gives up at any other
//! definition that the address depends on, since above it the same name means an earlier value.

use rustc_hash::FxHashMap;
use scrimp_ir::{ApInt, Block, ConstKind, Function, Inst, ModuleView, Op, Type, Value, fold};
use smallvec::SmallVec;

use super::alias::{Address, AliasAnalysis, BlockOp, Location, Object, lifetime_subject};
use crate::utils::motion::clobbers_registers;

/// How many instructions and edges one search may pass.
const BUDGET: usize = 600;

/// Where the content is known from.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    /// The content is this from the source up to the end of the block, or up to the access that asked.
    pub block: Block,
    /// It may be of another type: an integer whose low bits are meant, or something of the same size.
    pub value: Value,
    /// Whether `value` is a load of the location, whose metadata would come to speak for the access that asked.
    pub is_loaded: bool,
}

/// The sources on all paths.
#[derive(Debug, Default)]
pub struct Contents {
    /// A single one dominates the access.
    pub sources: SmallVec<[Source; 2]>,
    /// Whether there is a call on the way from some source.
    pub crosses_call: bool,
}

impl Contents {
    /// What `location` holds just before `access`, seen as `ty`. `None` if that is unknown on some path.
    pub fn before(
        func: &Function,
        module: &ModuleView,
        alias: &mut AliasAnalysis,
        access: Inst,
        location: Location,
        ty: Type,
    ) -> Option<Contents> {
        let (origin, found) = (location.address.clone(), Contents::default());
        let mut search = Search { func, module, alias, access, origin, ty, budget: BUDGET, found };
        search.run(location)?;
        (!search.found.sources.is_empty()).then_some(search.found)
    }
}

struct Search<'a, 'm> {
    func: &'a Function,
    module: &'a ModuleView,
    alias: &'a mut AliasAnalysis<'m>,
    access: Inst,
    origin: Address,
    ty: Type,
    budget: usize,
    found: Contents,
}

impl Search<'_, '_> {
    fn run(&mut self, location: Location) -> Option<()> {
        let (func, home) = (self.func, self.func.block_of(self.access));
        if self.scan(home, func.prev_inst(self.access), &location)? {
            return Some(());
        }
        let tree = func.dominators();
        // The sources make up one variable, so each block must be asked about one address.
        let mut asked: FxHashMap<Block, Address> = FxHashMap::default();
        let mut pending = vec![(home, location)];
        while let Some((block, location)) = pending.pop() {
            if block == func.entry() {
                return None;
            }
            for pred in func.preds(block) {
                self.budget = self.budget.checked_sub(1)?;
                if !tree.is_reachable(pred) {
                    continue;
                }
                let location = self.translate(&location, block, pred);
                if let Some(earlier) = asked.insert(pred, location.address.clone()) {
                    (earlier == location.address).then_some(())?;
                } else if self.scan(pred, func.last_inst(pred), &location)? {
                    continue;
                } else if pred == home {
                    (location.address == self.origin).then_some(())?;
                } else {
                    pending.push((pred, location));
                }
            }
        }
        Some(())
    }

    fn translate(&self, location: &Location, block: Block, pred: Block) -> Location {
        let func = self.func;
        let own_phi =
            |part: Value| part.as_inst().filter(|&def| func.op(def) == Op::Phi && func.block_of(def) == block);
        if location.address.parts().all(|part| own_phi(part).is_none()) {
            return location.clone();
        }
        let incoming = |part| own_phi(part).and_then(|phi| func.incoming_from(phi, pred)).unwrap_or(part);
        let address = location.address.substitute(func, self.module, incoming);
        Location { object: Object::of(func, self.module, address.base), address, ..*location }
    }

    /// Goes up a block from `last`. Returns whether it met a source, or `None` if the content is unknown.
    fn scan(&mut self, block: Block, last: Option<Inst>, location: &Location) -> Option<bool> {
        let func = self.func;
        let upwards = std::iter::successors(last, |&inst| func.prev_inst(inst));
        for inst in upwards.take_while(|&inst| func.op(inst) != Op::Phi) {
            self.budget = self.budget.checked_sub(1)?;
            if inst == self.access && location.address == self.origin {
                continue;
            }
            if let Some(value) = self.content_after(inst, location) {
                self.found.sources.push(Source { block, value, is_loaded: value == inst.into() });
                return Some(true);
            }
            if location.address.parts().any(|part| part == inst.into()) || self.alias.may_write(func, inst, location) {
                return None;
            }
            self.found.crosses_call |= clobbers_registers(func, self.module, inst);
        }
        Some(false)
    }

    fn content_after(&mut self, inst: Inst, location: &Location) -> Option<Value> {
        let (func, module, ctx) = (self.func, self.module, &*self.module.ctx);
        let undefined_if = |slot: Value| (location.object == Object::Stack(slot)).then(|| ctx.undef(self.ty).into());
        let value = match func.op(inst) {
            Op::Load(access) if access.is_plain() => inst.into(),
            Op::Store(access) if access.is_plain() => func.operand(inst, 0),
            Op::Alloca { .. } => return undefined_if(inst.into()),
            Op::Call(..) => match lifetime_subject(func, module, inst) {
                Some(subject) => return undefined_if(subject),
                None => return self.content_after_block_op(BlockOp::of(func, module, inst)?, location),
            },
            _ => return None,
        };
        let accessed = self.alias.accessed(func, inst)?;
        let (offset, ty) = (accessed.offset_of(location)?, func.ty(value));
        if offset == 0 && ty == self.ty {
            return Some(value);
        }
        let fills_its_bytes =
            |ty: Type| ty == Type::PTR || (ty.is_scalar() && module.layout.bits_of(ctx, ty).is_multiple_of(8));
        if let Some(constant) = value.as_const() {
            return fold::load_from(module, constant, offset, self.ty).map(Value::from);
        }
        let spare = accessed.size? - location.size?;
        let is_low_part = ty.is_int() && self.ty.is_int() && offset == if module.layout.big_endian { spare } else { 0 };
        let is_same_bits = spare == 0 && !ty.is_ptr() && !self.ty.is_ptr();
        (fills_its_bytes(ty) && fills_its_bytes(self.ty) && (is_low_part || is_same_bits)).then_some(value)
    }

    fn content_after_block_op(&mut self, op: BlockOp, location: &Location) -> Option<Value> {
        /// Larger values are not worth spelling out.
        const MAX_FILLED_BYTES: u64 = 64;
        let (module, ctx) = (self.module, &*self.module.ctx);
        let source = op.source.as_const()?;
        let offset = self.alias.location(self.func, op.target, op.size).offset_of(location)?;
        let content = if op.is_copy() {
            fold::load(module, fold::offset_address(module, source, i64::try_from(offset).ok()?), self.ty)
        } else {
            let ConstKind::Int(byte) = &ctx.constant(source).kind else { return None };
            let size = location.size.filter(|&size| size <= MAX_FILLED_BYTES)?;
            fold::load_from(module, ctx.bytes(&vec![ApInt::low_u64(byte) as u8; size as usize]), 0, self.ty)
        };
        content.map(Value::from)
    }
}

/// Whether `is_obstacle` accepts no instruction that can run after `first` and before `last`, which it dominates,
/// without `first` running again. A search that grows too long answers no.
pub fn is_clear_between(func: &Function, first: Inst, last: Inst, mut is_obstacle: impl FnMut(Inst) -> bool) -> bool {
    let mut seen: SmallVec<[Block; 16]> = SmallVec::new();
    let mut pending: SmallVec<[(Block, Option<Inst>); 8]> =
        smallvec::smallvec![(func.block_of(last), func.prev_inst(last))];
    let mut steps = 0;
    while let Some((block, from)) = pending.pop() {
        for inst in std::iter::successors(from, |&inst| func.prev_inst(inst)).take_while(|&inst| inst != first) {
            steps += 1;
            if steps > BUDGET || is_obstacle(inst) {
                return false;
            }
        }
        for pred in func.preds(block).take_while(|_| block != func.block_of(first)) {
            steps += 1;
            if steps > BUDGET {
                return false;
            }
            if !seen.contains(&pred) {
                seen.push(pred);
                pending.push((pred, func.last_inst(pred)));
            }
        }
    }
    true
}
