//! Stack objects. Those whose lifetime markers keep them apart share a slot.

use rustc_hash::FxHashMap;
use scrimp_ir::{self as ir, Align, AttrKind, EntityRef, Intrinsic, SecondaryMap, Type};
use scrimp_mc::{Inst, Opcode, Reg};
use smallvec::smallvec;

use super::memory::WORD;
use super::{Lowering, Scalar};
use crate::error::{Result, unsupported};
use crate::program::Purpose;
use crate::ranges::{Range, Ranges};
use crate::ssa::{Effect, Function, Op, SlotData, Val, Vals};

const VOLATILE: ir::Access = ir::Access { volatile: true, ..ir::Access::plain(WORD) };
const MAX_OBJECT_BYTES: u64 = 1 << 30;
/// How many slots an object tries to share, which keeps a function with thousands of them linear.
const SHARING_ATTEMPTS: usize = 64;

impl Lowering<'_> {
    pub(super) fn allocate_frame(&mut self) -> Result<()> {
        let body = self.body;
        let mut objects = Vec::new();
        for inst in body.insts(body.entry()).filter(|&inst| body.is_static_alloca(inst)) {
            let ir::Op::Alloca { ty, align, .. } = body.op(inst) else { continue };
            let count = self.ctx.as_int(body.operand(inst, 0)).and_then(|count| count.to_u64()).unwrap_or(u64::MAX);
            objects.push((inst, self.unit.module.layout.size_of(self.ctx, ty).saturating_mul(count), align));
        }
        if objects.iter().fold(0u64, |total, object| total.saturating_add(object.1)) > MAX_OBJECT_BYTES {
            return unsupported("a frame of more than 1 GiB");
        }
        objects.sort_by_key(|&(_, size, _)| std::cmp::Reverse(size));
        let mut lifetimes = if objects.len() > 1 { self.lifetimes() } else { FxHashMap::default() };
        let mut shared: Vec<(Val, Align, Ranges)> = Vec::new();
        for (inst, size, align) in objects {
            let lifetime = lifetimes.remove(&inst);
            let fits = |(_, has, taken): &&mut (Val, Align, Ranges)| {
                *has >= align && lifetime.as_ref().is_some_and(|lifetime| !lifetime.overlaps(taken))
            };
            let address = match (shared.iter_mut().take(SHARING_ATTEMPTS).find(fits), lifetime) {
                (Some((address, _, taken)), Some(lifetime)) => {
                    taken.add(&lifetime);
                    *address
                }
                (_, lifetime) => {
                    let address = self.stack_object(size as u32, align);
                    shared.extend(lifetime.map(|lifetime| (address, align, lifetime)));
                    address
                }
            };
            self.define(inst, &[address]);
        }
        if self.needs_protector() {
            let (place, canary) = (self.stack_object(4, WORD), self.canary());
            self.out.guard = self.out.slots.keys().next_back();
            self.store(place, &Scalar::word(canary), VOLATILE);
        }
        Ok(())
    }

    /// `sspstrong` protects any frame with objects, and `ssp` one with an array or structure of eight bytes or more.
    fn needs_protector(&self) -> bool {
        let has = |kind| self.unit.module.has_fn_attr(self.body.id, kind);
        let is_at_risk = |inst| match self.body.op(inst) {
            ir::Op::Alloca { ty, .. } => {
                let is_buffer = self.ctx.is_aggregate(ty) && self.unit.module.layout.size_of(self.ctx, ty) >= 8;
                has(AttrKind::SspStrong) || is_buffer || self.ctx.as_i64(self.body.operand(inst, 0)) != Some(1)
            }
            _ => false,
        };
        let is_wanted = has(AttrKind::SspReq)
            || ((has(AttrKind::SspStrong) || has(AttrKind::Ssp)) && self.body.all_insts().any(is_at_risk));
        is_wanted && self.unit.purpose != Purpose::Naked
    }

    fn canary(&mut self) -> Val {
        let address = self.runtime_symbol("__stack_chk_guard");
        self.load(address, 32, VOLATILE, false).words[0]
    }

    /// Comes before each return.
    pub(super) fn check_protector(&mut self) {
        let Some(guard) = self.out.guard else { return };
        let (place, intact) = (self.out.floating(Op::Frame(guard, 0)), self.new_block());
        let (found, canary) = (self.load(place, 32, VOLATILE, false).words[0], self.canary());
        self.leave_if(ir::IntPred::Eq, found, canary, intact);
        self.procedure("__stack_chk_fail", &[]);
        self.finish(Op::Unreachable, &[], []);
        self.block = intact;
    }

    /// The address of a new object. One that needs more alignment than `sp` has gets room to find it in.
    pub(super) fn stack_object(&mut self, size: u32, align: Align) -> Val {
        let natural = self.unit.target.stack_align();
        let slack = align.bytes().saturating_sub(natural.bytes()) as u32;
        let slot = self.out.slots.push(SlotData { size: size.max(1).saturating_add(slack), align: align.min(natural) });
        let address = self.out.floating(Op::Frame(slot, slack as i32));
        if slack == 0 { address } else { self.alu_imm(Opcode::And, address, (align.bytes() as i32).wrapping_neg()) }
    }

    /// Where each object with lifetime markers may be alive.
    fn lifetimes(&self) -> FxHashMap<ir::Inst, Ranges> {
        let (body, module) = (self.body, self.unit.module);
        let mut spans = SecondaryMap::<ir::Block, (u32, u32)>::new();
        let mut markers: FxHashMap<ir::Inst, Vec<(u32, ir::Block, bool)>> = FxHashMap::default();
        let mut point = 0;
        for block in body.blocks() {
            let start = point;
            for call in body.insts(block).filter(|&inst| body.op(inst).call_sig().is_some()) {
                match module.called_intrinsic(body, call) {
                    Some(marker @ (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) => {
                        // A marker on anything but an object itself might be about any of them.
                        let object = body.call_args(call).last().and_then(|pointer| pointer.as_inst());
                        let Some(object) = object.filter(|&inst| matches!(body.op(inst), ir::Op::Alloca { .. })) else {
                            return FxHashMap::default();
                        };
                        point += 1;
                        markers.entry(object).or_default().push((point, block, marker == Intrinsic::LifetimeStart));
                    }
                    // After a `longjmp`, objects are alive again without a marker.
                    None if module.call_has_attr(body, call, AttrKind::ReturnsTwice) => return FxHashMap::default(),
                    _ => {}
                }
            }
            point += 1;
            spans[block] = (start, point);
        }
        let mut entered_by = vec![None; body.block_capacity()];
        let mut lifetime = |object: ir::Inst, markers: &[(u32, ir::Block, bool)]| {
            let mut pending: Vec<_> =
                markers.iter().filter(|marker| marker.2).map(|&(point, block, _)| (point, block)).collect();
            let mut ranges = Vec::new();
            while let Some((start, block)) = pending.pop() {
                let later = &markers[markers.partition_point(|marker| marker.0 <= start)..];
                let end = later.first().filter(|marker| marker.1 == block).map(|marker| marker.0);
                ranges.push(Range { start, end: end.unwrap_or(spans[block].1) });
                for next in body.succs(block).filter(|_| end.is_none()) {
                    if entered_by[next.index()].replace(object) != Some(object) {
                        pending.push((spans[next].0, next));
                    }
                }
            }
            (!ranges.is_empty()).then(|| Ranges::union_of(&mut ranges))
        };
        markers.iter().filter_map(|(&object, markers)| Some((object, lifetime(object, markers)?))).collect()
    }

    pub(super) fn stack_pointer(&mut self) -> Val {
        self.read_register(Reg::SP)
    }

    pub(super) fn read_register(&mut self, reg: Reg) -> Val {
        let register = self.out.floating(Op::Fixed(reg));
        self.inst(Inst::new(Opcode::Addi), Effect::Reads, &[register])
    }

    pub(super) fn write_register(&mut self, reg: Reg, value: Val) {
        self.out.dynamic_stack |= reg == Reg::SP;
        self.effect(Inst::mv(reg, Reg::ZERO), &[value]);
    }

    /// The area for outgoing arguments stays at the bottom, so the new object goes above it.
    pub(super) fn dynamic_alloca(&mut self, ty: Type, align: Align, count: ir::Value) -> Result<Vals> {
        let (count, each) =
            (self.as_word(count, false)?, self.int(self.unit.module.layout.size_of(self.ctx, ty) as i32));
        let size = self.multiply_low(count, each);
        let outgoing = *self.outgoing_size.get_or_insert_with(|| self.out.create(Op::Undef, &[], None));
        let bottom = self.stack_pointer();
        let top = self.alu(Opcode::Add, bottom, outgoing);
        let start = self.alu(Opcode::Sub, top, size);
        let alignment = align.max(self.unit.target.stack_align()).bytes() as i32;
        let address = self.alu_imm(Opcode::And, start, alignment.wrapping_neg());
        let bottom = self.alu(Opcode::Sub, address, outgoing);
        self.write_register(Reg::SP, bottom);
        Ok(smallvec![address])
    }

    pub(super) fn finish_stack(&mut self) {
        let outgoing = &mut self.out.slots[Function::OUTGOING].size;
        if self.out.dynamic_stack {
            *outgoing = self.unit.target.stack_align().pad((*outgoing).into()) as u32;
        }
        if let Some(size) = self.outgoing_size {
            self.out.nodes[size].op = Op::Const(*outgoing as i32);
        }
        self.out.frame_pointer |= self.out.dynamic_stack;
    }
}
