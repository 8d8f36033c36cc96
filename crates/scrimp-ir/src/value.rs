//! The ids that name things within a function.

use cranelift_entity::{EntityRef, entity_impl};

use crate::Const;

/// An instruction of a function. Ids are never reused.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

/// A basic block of a function. Ids are never reused.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// An operand, packed into 32 bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(u32);

/// What a [`Value`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// The result of an instruction.
    Inst(Inst),
    /// A parameter of the function, by position.
    Arg(usize),
    /// A branch target, or the origin of a phi's entry.
    Block(Block),
    /// A constant, which includes the address of a global.
    Const(Const),
}

impl Value {
    const fn pack(tag: u32, index: usize) -> Value {
        Value((index as u32) << 2 | tag)
    }

    /// The function's parameter at `index`.
    pub const fn arg(index: usize) -> Value {
        Value::pack(1, index)
    }

    /// Unpacks the value.
    #[inline]
    pub fn kind(self) -> ValueKind {
        let index = self.0 >> 2;
        match self.0 & 3 {
            0 => ValueKind::Inst(Inst(index)),
            1 => ValueKind::Arg(index as usize),
            2 => ValueKind::Block(Block(index)),
            _ => ValueKind::Const(Const(index)),
        }
    }

    /// The instruction that this is the result of.
    #[inline]
    pub fn as_inst(self) -> Option<Inst> {
        if let ValueKind::Inst(inst) = self.kind() { Some(inst) } else { None }
    }

    /// The position of this parameter.
    #[inline]
    pub fn as_arg(self) -> Option<usize> {
        if let ValueKind::Arg(index) = self.kind() { Some(index) } else { None }
    }

    /// The block that this names.
    #[inline]
    pub fn as_block(self) -> Option<Block> {
        if let ValueKind::Block(block) = self.kind() { Some(block) } else { None }
    }

    /// The constant that this names.
    #[inline]
    pub fn as_const(self) -> Option<Const> {
        if let ValueKind::Const(constant) = self.kind() { Some(constant) } else { None }
    }

    /// Whether this is a constant.
    #[inline]
    pub fn is_const(self) -> bool {
        self.as_const().is_some()
    }

    /// The block, for an operand whose position says that it is one.
    #[inline]
    pub fn block(self) -> Block {
        self.as_block().expect("the operand is a block")
    }
}

impl From<Inst> for Value {
    #[inline]
    fn from(inst: Inst) -> Value {
        Value::pack(0, inst.index())
    }
}

impl From<Block> for Value {
    #[inline]
    fn from(block: Block) -> Value {
        Value::pack(2, block.index())
    }
}

impl From<Const> for Value {
    #[inline]
    fn from(constant: Const) -> Value {
        Value::pack(3, constant.0 as usize)
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.kind().fmt(formatter)
    }
}
