//! The convenient way to make instructions.

use smallvec::SmallVec;

use crate::{
    Access, Align, BinOp, Block, CallInfo, CastOp, Flags, FloatPred, Function, Inst, IntPred, Md, Op, Position,
    TailKind, Type, Value,
};

/// Inserts instructions one after another at a position. It folds nothing.
///
/// ```
/// use scrimp_ir::*;
///
/// let ctx = Context::new();
/// let mut module = Module::new(ctx.clone());
/// let ty = ctx.function_type(Type::I32, &[Type::I32], false);
/// let id = module.add_global(Global::new(ctx.intern("twice"), ty, GlobalKind::Function(FunctionInfo::default())));
/// let mut body = Function::new(ctx, id, ty);
/// let entry = body.add_block();
/// let mut builder = Builder::at_end(&mut body, entry);
/// let sum = builder.binary(BinOp::Add, Value::arg(0), Value::arg(0));
/// builder.ret(Some(sum));
/// assert_eq!(body.inst_count(), 2);
/// module.set_body(body);
/// ```
pub struct Builder<'a> {
    pub func: &'a mut Function,
    pub position: Position,
    /// The source location of new instructions.
    pub location: Option<Md>,
}

impl<'a> Builder<'a> {
    /// Inserts at `position`, with the location of the instruction that it names, if any.
    pub fn new(func: &'a mut Function, position: Position) -> Self {
        let location = match position {
            Position::Before(inst) | Position::After(inst) => func.location(inst),
            Position::Start(_) | Position::End(_) => None,
        };
        Self { func, position, location }
    }

    /// Inserts before `inst`, with its location.
    pub fn before(func: &'a mut Function, inst: Inst) -> Self {
        Self::new(func, Position::Before(inst))
    }

    /// Appends to an unfinished block.
    pub fn at_end(func: &'a mut Function, block: Block) -> Self {
        Self::new(func, Position::End(block))
    }

    /// Inserts any instruction.
    pub fn inst(&mut self, op: Op, ty: Type, operands: &[Value]) -> Inst {
        let inst = self.func.create_inst(op, ty, operands);
        self.func.set_location(inst, self.location);
        self.func.place(inst, self.position);
        if let Position::Start(_) | Position::After(_) = self.position {
            self.position = Position::After(inst);
        }
        inst
    }

    /// Inserts any instruction, with flags, for its result.
    pub fn value(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let inst = self.inst(op, ty, operands);
        self.func.set_flags(inst, flags);
        inst.into()
    }

    /// An integer constant.
    pub fn int(&self, ty: Type, value: i64) -> Value {
        self.func.ctx.int(ty, value).into()
    }

    /// `add`, `and`, `fmul` and the like.
    pub fn binary(&mut self, op: BinOp, left: Value, right: Value) -> Value {
        self.inst(Op::Binary(op), self.func.ty(left), &[left, right]).into()
    }

    /// An integer operation whose right operand is a constant.
    pub fn binary_imm(&mut self, op: BinOp, left: Value, right: i64) -> Value {
        self.binary(op, left, self.int(self.func.ty(left), right))
    }

    /// Inverts every bit.
    pub fn not(&mut self, value: Value) -> Value {
        self.binary_imm(BinOp::Xor, value, -1)
    }

    /// `icmp`
    pub fn icmp(&mut self, pred: IntPred, left: Value, right: Value) -> Value {
        self.compare(Op::ICmp(pred), left, right)
    }

    /// `fcmp`
    pub fn fcmp(&mut self, pred: FloatPred, left: Value, right: Value) -> Value {
        self.compare(Op::FCmp(pred), left, right)
    }

    fn compare(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.inst(op, self.func.ctx.shaped_like(self.func.ty(left), Type::I1), &[left, right]).into()
    }

    /// A conversion; nothing if the value already has the type.
    pub fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Value {
        if self.func.ty(value) == ty { value } else { self.inst(Op::Cast(op), ty, &[value]).into() }
    }

    /// Truncates or extends a scalar integer.
    pub fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let extension = if signed { CastOp::SExt } else { CastOp::ZExt };
        self.cast(if ty.int_bits() < self.func.ty(value).int_bits() { CastOp::Trunc } else { extension }, value, ty)
    }

    /// `select`
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.inst(Op::Select, self.func.ty(if_true), &[condition, if_true, if_false]).into()
    }

    /// `freeze`
    pub fn freeze(&mut self, value: Value) -> Value {
        self.inst(Op::Freeze, self.func.ty(value), &[value]).into()
    }

    /// A phi. [`Function::add_incoming`] adds more entries.
    pub fn phi(&mut self, ty: Type, entries: &[(Value, Block)]) -> Inst {
        let operands: SmallVec<[Value; 8]> = entries.iter().flat_map(|&(value, block)| [value, block.into()]).collect();
        self.inst(Op::Phi, ty, &operands)
    }

    /// Room for one `ty` on the stack, in address space 0.
    pub fn alloca(&mut self, ty: Type, align: Align) -> Value {
        let op = Op::Alloca { ty, align, inalloca: false, swifterror: false };
        self.inst(op, Type::PTR, &[self.int(Type::I32, 1)]).into()
    }

    /// A plain load.
    pub fn load(&mut self, ty: Type, address: Value, align: Align) -> Value {
        self.inst(Op::Load(Access::plain(align)), ty, &[address]).into()
    }

    /// A plain store.
    pub fn store(&mut self, value: Value, address: Value, align: Align) -> Inst {
        self.inst(Op::Store(Access::plain(align)), Type::VOID, &[value, address])
    }

    /// `base` plus a number of bytes; `base` itself if that is a constant zero.
    pub fn ptr_add(&mut self, base: Value, offset: Value) -> Value {
        if self.func.ctx.is_zero(offset) {
            base
        } else {
            self.inst(Op::Gep(Type::I8), self.func.ty(base), &[base, offset]).into()
        }
    }

    /// `extractvalue`
    pub fn extract_value(&mut self, aggregate: Value, path: &[u32]) -> Value {
        let ty = self.func.ctx.indexed_type(self.func.ty(aggregate), path).expect("the path is in range");
        self.inst(Op::ExtractValue(self.func.ctx.indices(path)), ty, &[aggregate]).into()
    }

    /// `insertvalue`
    pub fn insert_value(&mut self, aggregate: Value, value: Value, path: &[u32]) -> Value {
        self.inst(Op::InsertValue(self.func.ctx.indices(path)), self.func.ty(aggregate), &[aggregate, value]).into()
    }

    /// `call`
    pub fn call(&mut self, info: CallInfo, callee: impl Into<Value>, args: &[Value]) -> Inst {
        let ret = self.func.ctx.signature(info.function_type).ret;
        let operands: SmallVec<[Value; 8]> = [callee.into()].into_iter().chain(args.iter().copied()).collect();
        self.inst(Op::Call(self.func.ctx.call_sig(info), TailKind::None), ret, &operands)
    }

    /// An unconditional branch.
    pub fn br(&mut self, target: Block) -> Inst {
        self.inst(Op::Br, Type::VOID, &[target.into()])
    }

    /// A conditional branch.
    pub fn cond_br(&mut self, condition: Value, if_true: Block, if_false: Block) -> Inst {
        self.inst(Op::CondBr, Type::VOID, &[condition, if_true.into(), if_false.into()])
    }

    /// `ret`
    pub fn ret(&mut self, value: Option<Value>) -> Inst {
        self.inst(Op::Ret, Type::VOID, value.as_slice())
    }

    /// `unreachable`
    pub fn unreachable(&mut self) -> Inst {
        self.inst(Op::Unreachable, Type::VOID, &[])
    }
}
