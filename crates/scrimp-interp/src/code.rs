//! A function in the form that runs: an array of steps whose operands, offsets and phis are worked out beforehand.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use scrimp_ir::{
    Align, ApInt, AttrKind, AttrSet, Block, ConstKind, Function, GlobalId, Inst, Intrinsic, Op, SecondaryMap, Type,
    Value, ValueKind,
};

use crate::encoding::check_type;
use crate::error::Result;
use crate::machine::Machine;
use crate::operations::{Operation, Stride};
use crate::promises::Promises;
use crate::value::Datum;

/// Step `n` writes register `n`. The parameters follow.
pub(crate) struct Code {
    pub function: GlobalId,
    pub steps: Vec<Step>,
    pub params: Vec<Param>,
    pub result: Promises,
}

pub(crate) struct Step {
    pub inst: Inst,
    pub operation: Operation,
    /// Without blocks and a switch's cases.
    pub operands: Box<[Operand]>,
    /// A terminator's ways out, in the order of its operands.
    pub edges: Box<[Edge]>,
    pub detail: Detail,
}

#[derive(Clone)]
pub(crate) enum Operand {
    Register(usize),
    Constant(Datum),
}

pub(crate) struct Edge {
    pub block: Block,
    /// The first step after the phis.
    pub target: usize,
    /// The registers of the phis, and what they get.
    pub copies: Rc<[(usize, Operand)]>,
}

pub(crate) enum Detail {
    None,
    /// The size of what is loaded or stored, or of one element of an `alloca`.
    Memory {
        size: u64,
        loaded: Promises,
    },
    /// An `alloca` that waits for `llvm.lifetime.start`.
    Scoped {
        size: u64,
    },
    Strides(Box<[Stride]>),
    /// The edge of each case.
    Cases(FxHashMap<ApInt, usize>),
    Call(Box<CallSite>),
}

pub(crate) struct CallSite {
    /// The text of the inline assembly that is called.
    pub assembly: Option<scrimp_ir::Str>,
    pub function_type: Type,
    pub args: Vec<Param>,
    pub result: [Promises; 2],
}

pub(crate) struct Param {
    pub ty: Type,
    pub promises: Promises,
    /// The size and alignment of the copy that `byval` asks for.
    pub copy: Option<(u64, Align)>,
}

impl Machine<'_> {
    pub fn translate(&mut self, func: &Function) -> Result<Code> {
        let mut numbers = SecondaryMap::<Inst, usize>::new();
        func.all_insts().enumerate().for_each(|(number, inst)| numbers[inst] = number);
        let count = func.all_insts().count();
        let operand = |machine: &mut Self, value: Value| match value.kind() {
            ValueKind::Inst(inst) => Ok(Operand::Register(numbers[inst])),
            ValueKind::Arg(index) => Ok(Operand::Register(count + index)),
            ValueKind::Const(constant) => machine.constant(constant).map(Operand::Constant),
            ValueKind::Block(_) => unreachable!("blocks are edges"),
        };

        let mut copies = FxHashMap::<(Block, Block), Vec<(usize, Operand)>>::default();
        let mut starts = SecondaryMap::<Block, usize>::new();
        for block in func.blocks() {
            starts[block] = numbers[func.first_non_phi(block)];
            for (phi, (value, pred)) in
                func.phis(block).flat_map(|phi| func.incoming(phi).map(move |entry| (phi, entry)))
            {
                let list = copies.entry((pred, block)).or_default();
                if list.last().is_none_or(|last| last.0 != numbers[phi]) {
                    list.push((numbers[phi], operand(self, value)?));
                }
            }
        }

        let mut shared = FxHashMap::<_, Rc<[_]>>::default();
        let mut steps = Vec::with_capacity(count);
        for inst in func.all_insts() {
            let (op, all) = (func.op(inst), if func.op(inst) == Op::Phi { &[] } else { func.operands(inst) });
            let values = match op {
                Op::Switch => &all[..1],
                _ if op.call_sig().is_some() => &all[..=func.call_args(inst).len()],
                _ => all,
            };
            let edges = all.iter().filter_map(|value| value.as_block()).map(|block| {
                let key = (func.block_of(inst), block);
                let copies = shared.entry(key).or_insert_with(|| Rc::from(copies.remove(&key).unwrap_or_default()));
                Edge { block, target: starts[block], copies: copies.clone() }
            });
            let from = values.get(usize::from(op.call_sig().is_some())).map_or(Type::VOID, |&first| func.ty(first));
            let values = values.iter().filter(|value| value.as_block().is_none());
            check_type(self.module, func.ty(inst))?;
            steps.push(Step {
                inst,
                operation: Operation { op, flags: func.flags(inst), from, ty: func.ty(inst) },
                operands: values.map(|&value| operand(self, value)).collect::<Result<_>>()?,
                edges: edges.collect(),
                detail: self.detail(func, inst)?,
            });
        }
        let attributes = self.module.attributes(func.id);
        let params = func.args().enumerate().map(|(index, arg)| self.param(func.ty(arg), attributes.param(index)));
        Ok(Code {
            function: func.id,
            steps,
            params: params.collect(),
            result: Promises::of_attributes(self.module, attributes.ret),
        })
    }

    fn detail(&self, func: &Function, inst: Inst) -> Result<Detail> {
        let module = self.module;
        let (ctx, layout, operands) = (&*module.ctx, &module.layout, func.operands(inst));
        let attached = || Promises::of_metadata(module, func.attachments(inst));
        let access = |ty| Detail::Memory { size: layout.store_size(ctx, ty), loaded: attached() };
        let starts_lifetime = |user| module.intrinsic(func.operand(user, 0)) == Some(Intrinsic::LifetimeStart);
        Ok(match func.op(inst) {
            Op::Load(_) => access(func.ty(inst)),
            Op::Store(_) => access(func.ty(operands[0])),
            Op::Alloca { ty, .. } if func.users(inst).any(starts_lifetime) => {
                Detail::Scoped { size: layout.size_of(ctx, ty) }
            }
            Op::Alloca { ty, .. } => Detail::Memory { size: layout.size_of(ctx, ty), loaded: Promises::default() },
            Op::Gep(source) => {
                Detail::Strides(self.strides(source, operands[1..].iter().map(|&index| self.field(index)))?)
            }
            Op::Switch => {
                let cases =
                    func.cases(inst).zip(1..).filter_map(|((value, _), edge)| Some((ctx.as_int(value)?.clone(), edge)));
                Detail::Cases(cases.collect())
            }
            Op::Call(sig, _) | Op::Invoke(sig) | Op::CallBr(sig) => {
                let info = ctx.call_info(sig);
                let attributes = ctx.attributes(info.attrs);
                let args = func.call_args(inst).iter().enumerate();
                Detail::Call(Box::new(CallSite {
                    assembly: if let Some(ConstKind::InlineAsm(asm)) = ctx.const_kind(operands[0]) {
                        Some(asm.text)
                    } else {
                        None
                    },
                    function_type: info.function_type,
                    args: args.map(|(index, &arg)| self.param(func.ty(arg), attributes.param(index))).collect(),
                    result: [Promises::of_attributes(module, attributes.ret), attached()],
                }))
            }
            _ => Detail::None,
        })
    }

    fn param(&self, ty: Type, attributes: AttrSet) -> Param {
        let (ctx, layout) = (&*self.module.ctx, &self.module.layout);
        let copy = ctx.attr_type(attributes, AttrKind::ByVal).map(|pointee| {
            let align = ctx.attr_int(attributes, AttrKind::Align).and_then(Align::new);
            (layout.size_of(ctx, pointee), align.unwrap_or_else(|| layout.align_of(ctx, pointee)))
        });
        Param { ty, promises: Promises::of_attributes(self.module, attributes), copy }
    }
}
