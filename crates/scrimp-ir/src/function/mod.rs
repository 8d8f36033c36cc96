//! A function body: flat vectors of small records, so that copying one for a trial is a few `memcpy`s.

mod cfg;
mod debug;
mod layout;
mod uses;

use std::sync::{Arc, OnceLock};

use bstr::BStr;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};

pub use debug::{DebugRecord, DebugRecordKind};
pub use layout::Position;
pub use uses::Use;

use crate::{
    Attachments, Block, CallInfo, Const, Context, DomTree, Flags, GlobalId, Inst, Md, Op, Type, Value, ValueKind,
};
use uses::{Link, Slot};

/// The body of a function. Every edit keeps the use lists exact.
#[derive(Clone, Debug)]
pub struct Function {
    pub ctx: Arc<Context>,
    /// The global that holds the function's name, linkage and attributes.
    pub id: GlobalId,
    ty: Type,
    args: Vec<ArgData>,
    insts: PrimaryMap<Inst, InstData>,
    blocks: PrimaryMap<Block, BlockData>,
    /// Each instruction owns a run of slots here.
    operands: Vec<Value>,
    /// Parallel to `operands`: chains the slots that hold one value.
    links: Vec<Link>,
    order: layout::Order,
    attachments: SecondaryMap<Inst, Attachments>,
    debug: debug::DebugTables,
    revision: u64,
    dominators: OnceLock<Arc<DomTree>>,
}

#[derive(Clone, Copy, Debug)]
struct InstData {
    op: Op,
    ty: Type,
    flags: Flags,
    /// The run has room for this power of two of operands, or else for exactly `len`.
    capacity_log2: Option<u8>,
    start: u32,
    len: u32,
    first_use: PackedOption<Slot>,
}
const _: () = assert!(size_of::<InstData>() == 32);

#[derive(Clone, Copy, Debug)]
struct ArgData {
    ty: Type,
    first_use: PackedOption<Slot>,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockData {
    /// Mentions by terminators and by phis are chained apart, so that walking one kind never pays for the other.
    first_edge: PackedOption<Slot>,
    first_phi_entry: PackedOption<Slot>,
    address_taken: bool,
}

impl Function {
    /// A body with no blocks for the function `id` of type `ty`.
    pub fn new(ctx: Arc<Context>, id: GlobalId, ty: Type) -> Function {
        let args = ctx.signature(ty).params.iter().map(|&ty| ArgData { ty, first_use: None.into() }).collect();
        Function {
            ctx,
            id,
            ty,
            args,
            insts: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            operands: Vec::new(),
            links: Vec::new(),
            order: layout::Order::default(),
            attachments: SecondaryMap::new(),
            debug: debug::DebugTables::default(),
            revision: 0,
            dominators: OnceLock::new(),
        }
    }

    /// Makes room for more instructions, operands and blocks, when a reader can guess how many come.
    pub fn reserve(&mut self, insts: usize, operands: usize, blocks: usize) {
        self.insts.reserve(insts);
        self.blocks.reserve(blocks);
        self.operands.reserve(operands);
        self.links.reserve(operands);
        self.order.reserve(insts, blocks);
    }

    /// A number that grows with every edit. Compare it to learn whether a pass changed anything.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The function's own type.
    pub fn function_type(&self) -> Type {
        self.ty
    }

    /// The type of the result.
    pub fn return_type(&self) -> Type {
        self.ctx.signature(self.ty).ret
    }

    /// The parameters.
    pub fn args(&self) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator + use<> {
        (0..self.args.len()).map(Value::arg)
    }

    /// Changes the function's type. `origins` gives each new parameter's old position, if it had one.
    /// The other old parameters must be unused. The caller updates the global and the `ret` instructions.
    pub fn change_signature(&mut self, ty: Type, origins: &[Option<usize>]) {
        let params = self.ctx.signature(ty).params.clone();
        let mut renamed: Vec<Value> = self.args.iter().map(|arg| self.ctx.poison(arg.ty).into()).collect();
        let mut args = Vec::with_capacity(params.len());
        for (index, (&ty, &origin)) in params.iter().zip(origins).enumerate() {
            args.push(ArgData { ty, first_use: origin.and_then(|old| self.args[old].first_use.expand()).into() });
            if let Some(old) = origin {
                renamed[old] = Value::arg(index);
            }
        }
        let rename = |value: Value| value.as_arg().and_then(|old| renamed.get(old)).map_or(value, |&new| new);
        self.operands.iter_mut().for_each(|operand| *operand = rename(*operand));
        self.debug.rename_args(origins, rename);
        (self.ty, self.args) = (ty, args);
        self.revision += 1;
    }

    /// One more than the highest instruction id, erased ones included.
    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
    }

    /// One more than the highest block id, erased ones included.
    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    /// The type of any value.
    #[inline]
    pub fn ty(&self, value: impl Into<Value>) -> Type {
        match value.into().kind() {
            ValueKind::Inst(inst) => self.insts[inst].ty,
            ValueKind::Arg(index) => self.args[index].ty,
            ValueKind::Block(_) => Type::LABEL,
            ValueKind::Const(constant) => self.ctx.constant(constant).ty,
        }
    }

    /// What an instruction does.
    #[inline]
    pub fn op(&self, inst: Inst) -> Op {
        self.insts[inst].op
    }

    /// The operation and operands behind a value that an instruction computes. Made for slice patterns.
    #[inline]
    pub fn def(&self, value: Value) -> Option<(Op, &[Value])> {
        value.as_inst().map(|inst| (self.op(inst), self.operands(inst)))
    }

    /// An instruction's flags.
    #[inline]
    pub fn flags(&self, inst: Inst) -> Flags {
        self.insts[inst].flags
    }

    /// Changes what an instruction does, keeping its operands. It must not become, or stop being, a phi.
    pub fn set_op(&mut self, inst: Inst, op: Op) {
        assert_eq!(op == Op::Phi, self.op(inst) == Op::Phi, "phis keep their blocks in other use lists");
        self.revision += u64::from(std::mem::replace(&mut self.insts[inst].op, op) != op);
    }

    /// Changes an instruction's result type.
    pub fn set_type(&mut self, inst: Inst, ty: Type) {
        self.revision += u64::from(std::mem::replace(&mut self.insts[inst].ty, ty) != ty);
    }

    /// Replaces an instruction's flags.
    pub fn set_flags(&mut self, inst: Inst, flags: Flags) {
        self.revision += u64::from(std::mem::replace(&mut self.insts[inst].flags, flags) != flags);
    }

    /// An instruction's metadata, apart from its location.
    pub fn attachments(&self, inst: Inst) -> Attachments {
        self.attachments[inst]
    }

    /// Replaces an instruction's metadata.
    pub fn set_attachments(&mut self, inst: Inst, attachments: Attachments) {
        if self.attachments[inst] != attachments {
            self.attachments[inst] = attachments;
        }
    }

    /// Makes an instruction that is in no block yet. See [`Builder`](crate::Builder) for the convenient way.
    pub fn create_inst(&mut self, op: Op, ty: Type, operands: &[Value]) -> Inst {
        let flags = Flags::empty();
        let inst =
            self.insts.push(InstData { op, ty, flags, capacity_log2: None, start: 0, len: 0, first_use: None.into() });
        self.order.add_inst();
        self.set_operands(inst, operands);
        inst
    }

    /// Makes an instruction that is in no block yet, like `original` of `source` but with other operands.
    pub fn import_inst(&mut self, source: &Function, original: Inst, operands: &[Value]) -> Inst {
        let copy = self.create_inst(source.op(original), source.ty(original), operands);
        self.set_flags(copy, source.flags(original));
        self.set_attachments(copy, source.attachments(original));
        self.set_location(copy, source.location(original));
        copy
    }

    /// Makes a nameless copy of an instruction, in no block yet.
    pub fn copy_inst(&mut self, original: Inst) -> Inst {
        let operands = smallvec::SmallVec::<[Value; 8]>::from_slice(self.operands(original));
        let copy = self.create_inst(self.op(original), self.ty(original), &operands);
        self.set_flags(copy, self.flags(original));
        self.set_attachments(copy, self.attachments(original));
        self.set_location(copy, self.location(original));
        copy
    }

    /// Deletes an instruction. Any remaining users get `poison`. Its id, operation and type stay readable.
    pub fn erase(&mut self, inst: Inst) {
        self.set_operands(inst, &[]);
        if !self.is_unused(inst) {
            self.replace_all_uses(inst, self.ctx.poison(self.ty(inst)));
        }
        self.detach(inst);
    }

    /// Gives an instruction's users another value, and deletes it.
    pub fn replace_inst(&mut self, inst: Inst, value: impl Into<Value>) {
        self.replace_all_uses(inst, value);
        self.erase(inst);
    }

    /// What a call, `invoke` or `callbr` says about itself.
    #[inline]
    pub fn call_info(&self, inst: Inst) -> Option<&CallInfo> {
        self.op(inst).call_sig().map(|sig| self.ctx.call_info(sig))
    }

    /// Changes what a call says about itself.
    pub fn set_call_info(&mut self, call: Inst, info: CallInfo) {
        let sig = self.ctx.call_sig(info);
        let op = match self.op(call) {
            Op::Call(_, tail) => Op::Call(sig, tail),
            Op::Invoke(_) => Op::Invoke(sig),
            Op::CallBr(_) => Op::CallBr(sig),
            other => panic!("{other:?} is not a call"),
        };
        self.set_op(call, op);
    }

    /// The global that a call names as its callee. Its type may differ from the call's.
    pub fn callee(&self, inst: Inst) -> Option<GlobalId> {
        self.op(inst).call_sig().and_then(|_| self.ctx.as_global(self.operand(inst, 0)))
    }

    /// The arguments of a call. Argument `n` is operand `n + 1`.
    pub fn call_args(&self, call: Inst) -> &[Value] {
        let operands = &self.operands(call)[1..];
        let targets = operands.iter().rev().take_while(|operand| operand.as_block().is_some()).count();
        let bundled: u32 = self.call_info(call).map_or(0, |info| info.bundles.iter().map(|&(_, count)| count).sum());
        &operands[..operands.len() - targets - bundled as usize]
    }

    /// The address that a load, store or atomic update accesses.
    pub fn accessed_address(&self, inst: Inst) -> Option<Value> {
        let op = self.op(inst);
        op.access().map(|_| self.operand(inst, matches!(op, Op::Store(_)).into()))
    }

    /// Whether this is an `alloca` of fixed size in the entry block, and so part of the frame.
    pub fn is_static_alloca(&self, inst: Inst) -> bool {
        matches!(self.op(inst), Op::Alloca { inalloca: false, .. })
            && self.ctx.as_int(self.operand(inst, 0)).is_some()
            && self.block_of(inst) == self.entry()
    }

    /// Whether a `blockaddress` names the block. Such a block must not be merged away or copied.
    pub fn is_address_taken(&self, block: Block) -> bool {
        self.blocks[block].address_taken
    }

    /// Records that a `blockaddress` names the block.
    pub fn set_address_taken(&mut self, block: Block) {
        self.blocks[block].address_taken = true;
    }

    /// Replaces each constant operand, those of debug records included.
    pub fn map_constants(&mut self, mut map: impl FnMut(Const) -> Const) {
        let mut map = |value: Value| value.as_const().map_or(value, |constant| map(constant).into());
        for data in self.insts.values() {
            for operand in &mut self.operands[data.start as usize..][..data.len as usize] {
                let new = map(*operand);
                self.revision += u64::from(std::mem::replace(operand, new) != new);
            }
        }
        self.debug.map_values(map);
    }

    /// Replaces each reference to metadata, except those inside constants.
    pub fn map_metadata(&mut self, mut map: impl FnMut(Md) -> Md) {
        for list in self.attachments.values_mut().filter(|list| **list != Attachments::EMPTY) {
            let pairs: Vec<_> = self.ctx.attached(*list).iter().map(|&(kind, node)| (kind, map(node))).collect();
            *list = self.ctx.attach(&pairs);
        }
        self.debug.map_metadata(map);
    }

    /// The name of an instruction, parameter or block; empty if it has none. Names need not be unique.
    pub fn name(&self, value: impl Into<Value>) -> &BStr {
        self.debug.name(value.into())
    }

    /// Names an instruction, parameter or block.
    pub fn set_name(&mut self, value: impl Into<Value>, name: impl AsRef<[u8]>) {
        self.debug.set_name(value.into(), name.as_ref());
    }

    /// Names `value` like `model` with a suffix, unless `model` has no name.
    pub fn name_after(&mut self, value: impl Into<Value>, model: impl Into<Value>, suffix: &str) {
        let stem = self.name(model);
        if !stem.is_empty() {
            self.set_name(value, [stem, suffix.as_bytes()].concat());
        }
    }
}
