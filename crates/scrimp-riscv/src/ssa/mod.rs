//! A function as operations on machine words, in SSA form with block parameters.
//!
//! Lowering fills it with generic operations, selection turns those into instructions in place, and the register
//! allocator reads the result. Constants and addresses *float*: they are in no block until something needs one
//! in a register.

mod graph;
mod print;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};
use scrimp_ir::{Align, IntPred, Md};
use scrimp_mc::{Inst, Opcode, Reg};
use smallvec::SmallVec;

pub use graph::Graph;

use crate::inline_asm::Template;
use crate::program::Sym;
use crate::regs::RegSet;

/// A node, and the word that it computes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Val(u32);
entity_impl!(Val, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// An object in the frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SiteId(u32);
entity_impl!(SiteId, "site");

pub type Vals = SmallVec<[Val; 4]>;

/// What a node does. Each member's comment lists the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(i32),
    /// A symbol's address plus an offset.
    Address(Sym, i32),
    /// A slot's address plus an offset.
    Frame(Slot, i32),
    /// The content of `sp`, `gp` or `tp`.
    Fixed(Reg),
    /// Anything. Only edges and sites take this, and they move nothing for it.
    Undef,
    /// A parameter of a block.
    Param,
    /// A result of a site.
    Result,

    /// `[left, right]`, as this register-to-register instruction does.
    Alu(Opcode),
    /// `[left, right]`, giving 0 or 1.
    Cmp(IntPred),
    /// `[left, right, if_true, if_false]`
    Select(IntPred),
    /// `[float]`, giving its low or high word.
    FloatWord(u8),
    /// `[low, high]`
    DoubleOfWords,
    /// `[rs1?, rs2?, rs3?]`. A node without a result keeps the instruction's own `rd`.
    Inst(Inst),
    /// `[]`. The address of a thread-local variable, or what `__tls_get_addr` needs to find it.
    ThreadLocal(Sym, TlsAccess),
    /// Arguments as the site's places say.
    Site(SiteId),

    /// `[]`, with one edge.
    Jump,
    /// `[left, right]`, with an edge for true and one for false.
    Branch(IntPred),
    /// `[index]`, which the block's table maps to an edge. It is in range, and overwritten.
    Table,
    /// `[address]`, with an edge to each block whose label it may be.
    IndirectJump,
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TlsAccess {
    LocalExec,
    InitialExec,
    GeneralDynamic,
}

impl Op {
    /// Whether the value can be made anywhere from nothing.
    #[inline]
    pub fn is_floating(self) -> bool {
        matches!(self, Op::Const(_) | Op::Address(..) | Op::Frame(..) | Op::Fixed(_) | Op::Undef)
    }

    /// The register that always holds the value.
    #[inline]
    pub fn fixed_register(self) -> Option<Reg> {
        match self {
            Op::Const(0) => Some(Reg::ZERO),
            Op::Fixed(reg) => Some(reg),
            _ => None,
        }
    }
}

/// Which registers can hold a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// There is no value.
    None,
    Int,
    Single,
    Double,
}

impl Class {
    pub fn registers(self) -> RegSet {
        match self {
            Class::None => RegSet::EMPTY,
            Class::Int => RegSet::INTEGER,
            Class::Single | Class::Double => RegSet::FLOAT,
        }
    }

    /// The bytes that a value takes in the frame.
    pub fn size(self) -> u32 {
        if self == Class::Double { 8 } else { 4 }
    }

    /// The class that a register has when it goes to or from so many bytes of memory.
    pub fn of(reg: Reg, size: u32) -> Class {
        if !reg.is_float() {
            Class::Int
        } else if size == 8 {
            Class::Double
        } else {
            Class::Single
        }
    }

    pub fn load(self) -> Opcode {
        [Opcode::Lw, Opcode::Lw, Opcode::Flw, Opcode::Fld][self as usize]
    }

    pub fn store(self) -> Opcode {
        [Opcode::Sw, Opcode::Sw, Opcode::Fsw, Opcode::Fsd][self as usize]
    }
}

/// How freely a node may be moved or deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Pure,
    /// It may be deleted when unused, but not moved past a pinned node.
    Reads,
    Pinned,
}

/// What is certain about a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Known {
    /// The bits that are clear.
    pub zeros: u32,
    /// How many bits below the sign bit are copies of it.
    pub sign_copies: u8,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub args: Vals,
    pub class: Class,
    pub effect: Effect,
    /// What the calling convention or the type promises, beyond what the operation shows.
    pub promised: Known,
    pub location: Option<Md>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vals,
    /// The last one ends the block.
    pub nodes: Vec<Val>,
    pub edges: SmallVec<[Edge; 2]>,
    /// For [`Op::Table`], the edge that each index takes.
    pub table: Vec<u32>,
    /// The IR block whose address leads here.
    pub label: Option<scrimp_ir::Block>,
    /// The position in the source, which layout falls back on.
    pub rank: u32,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub target: Block,
    pub args: Vals,
}

impl From<Block> for Edge {
    fn from(target: Block) -> Edge {
        Edge { target, args: Vals::new() }
    }
}

/// A node whose operands have prescribed places: the entry, a call, a return or inline assembly.
#[derive(Clone, Debug)]
pub struct Site {
    pub kind: SiteKind,
    /// The place of each argument of the node.
    pub places: SmallVec<[Place; 8]>,
    pub results: SmallVec<[(Val, Place); 2]>,
    pub clobbers: RegSet,
}

#[derive(Clone, Debug)]
pub enum SiteKind {
    Entry,
    /// Without a symbol, the last argument is the callee.
    Call {
        callee: Option<Sym>,
        tail: Tail,
        returns_twice: bool,
        no_merge: bool,
    },
    Asm(Template),
    Return,
}

/// Whether a call that is followed by nothing but the return may become a jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tail {
    Never,
    /// If that is smaller.
    May,
    /// Even if that is larger, since the call may be part of a recursion.
    Should,
}

/// Where a site wants an argument or leaves a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In this register; the allocator adds a move if the value lives elsewhere.
    Reg(Reg),
    /// In whichever of these registers the value lives.
    Any(RegSet),
    /// A result that is written before the arguments have been read.
    Early(RegSet),
    /// An argument that is moved to the register of this early result.
    Tied(usize),
    /// The address of a callee, in any register that no other argument needs.
    Callee,
}

impl Place {
    pub fn register(self) -> Option<Reg> {
        if let Place::Reg(reg) = self { Some(reg) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SlotData {
    pub size: u32,
    pub align: Align,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub nodes: PrimaryMap<Val, Node>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub sites: PrimaryMap<SiteId, Site>,
    pub slots: PrimaryMap<Slot, SlotData>,
    /// Whether `s0` must hold the stack pointer's value at entry.
    pub frame_pointer: bool,
    /// Whether `sp` moves after the prologue, so that slots are found through `s0`.
    pub dynamic_stack: bool,
    /// The bytes just below the incoming arguments where variadic arguments are put in line with them.
    pub vararg_bytes: u32,
    /// The stack protector's slot, which lies above all others.
    pub guard: Option<Slot>,
    /// Symbols whose address comes from the global offset table, which knows no offsets.
    pub looked_up: FxHashSet<Sym>,
    floating: FxHashMap<Op, Val>,
}

impl Function {
    pub const ENTRY: Block = Block(0);
    /// The caller's stack arguments.
    pub const INCOMING: Slot = Slot(0);
    /// The stack arguments of our calls.
    pub const OUTGOING: Slot = Slot(1);

    pub fn new(expected_nodes: usize) -> Function {
        Function {
            nodes: PrimaryMap::with_capacity(expected_nodes),
            blocks: PrimaryMap::from_iter([BlockData::default()]),
            sites: PrimaryMap::new(),
            slots: PrimaryMap::from_iter([SlotData { size: 0, align: Align::from_log2(2) }; 2]),
            frame_pointer: false,
            dynamic_stack: false,
            vararg_bytes: 0,
            guard: None,
            looked_up: FxHashSet::default(),
            floating: FxHashMap::default(),
        }
    }

    /// A pure integer node that is in no block yet.
    pub fn create(&mut self, op: Op, args: &[Val], location: Option<Md>) -> Val {
        let args = Vals::from_slice(args);
        self.nodes.push(Node {
            op,
            args,
            class: Class::Int,
            effect: Effect::Pure,
            promised: Known::default(),
            location,
        })
    }

    /// The one floating node for `op`.
    pub fn floating(&mut self, op: Op) -> Val {
        self.floating.get(&op).copied().unwrap_or_else(|| {
            let val = self.create(op, &[], None);
            self.floating.insert(op, val);
            val
        })
    }

    pub fn constant(&mut self, value: i32) -> Val {
        self.floating(Op::Const(value))
    }

    #[inline]
    pub fn op(&self, val: Val) -> Op {
        self.nodes[val].op
    }

    #[inline]
    pub fn args(&self, val: Val) -> &[Val] {
        &self.nodes[val].args
    }

    #[inline]
    pub fn as_const(&self, val: Val) -> Option<i32> {
        if let Op::Const(value) = self.nodes[val].op { Some(value) } else { None }
    }

    #[inline]
    pub fn site(&self, val: Val) -> Option<&Site> {
        if let Op::Site(site) = self.nodes[val].op { Some(&self.sites[site]) } else { None }
    }

    pub fn is_call(&self, val: Val) -> bool {
        self.site(val).is_some_and(|site| matches!(site.kind, SiteKind::Call { .. }))
    }

    /// The values that a node defines: itself, or a site's results.
    pub fn defs(&self, val: Val) -> impl Iterator<Item = Val> {
        let results = self.site(val).into_iter().flat_map(|site| site.results.iter().map(|result| result.0));
        (self.nodes[val].class != Class::None).then_some(val).into_iter().chain(results)
    }

    /// A floating value plus a constant, if that floats too.
    pub fn offset_floating(&mut self, base: Val, offset: i32) -> Option<Val> {
        Some(self.floating(match self.op(base) {
            Op::Const(value) => Op::Const(value.wrapping_add(offset)),
            Op::Address(sym, old) if !self.looked_up.contains(&sym) => Op::Address(sym, old.wrapping_add(offset)),
            Op::Frame(slot, old) => Op::Frame(slot, old.wrapping_add(offset)),
            _ => return None,
        }))
    }

    /// An empty block that belongs with `parent` in the source.
    pub fn add_block(&mut self, parent: Block) -> Block {
        self.blocks.push(BlockData { rank: self.blocks[parent].rank, ..BlockData::default() })
    }

    pub fn add_param(&mut self, block: Block, class: Class) -> Val {
        let param = self.create(Op::Param, &[], None);
        self.nodes[param].class = class;
        self.blocks[block].params.push(param);
        param
    }

    pub fn terminator(&self, block: Block) -> Val {
        *self.blocks[block].nodes.last().expect("the block is finished")
    }

    /// Ends a block.
    pub fn finish(
        &mut self,
        block: Block,
        op: Op,
        args: &[Val],
        edges: impl IntoIterator<Item = Edge>,
        location: Option<Md>,
    ) {
        let end = self.create(op, args, location);
        (self.nodes[end].class, self.nodes[end].effect) = (Class::None, Effect::Pinned);
        self.blocks[block].nodes.push(end);
        self.blocks[block].edges = edges.into_iter().collect();
    }

    /// A block that only takes `edge`.
    pub fn forwarder(&mut self, parent: Block, edge: Edge) -> Block {
        let block = self.add_block(parent);
        self.finish(block, Op::Jump, &[], [edge], None);
        block
    }

    /// Every operand in a block: of its nodes, then of its edges.
    pub fn operands_in(&self, block: Block) -> impl Iterator<Item = Val> {
        let data = &self.blocks[block];
        data.nodes
            .iter()
            .flat_map(|&node| self.args(node))
            .chain(data.edges.iter().flat_map(|edge| &edge.args))
            .copied()
    }

    /// Replaces every operand in a block.
    pub fn map_operands(&mut self, block: Block, map: impl Fn(Val) -> Val) {
        let data = &mut self.blocks[block];
        for &node in &data.nodes {
            self.nodes[node].args.iter_mut().for_each(|arg| *arg = map(*arg));
        }
        data.edges.iter_mut().flat_map(|edge| &mut edge.args).for_each(|arg| *arg = map(*arg));
    }
}

/// Whether an instruction reads or writes memory at `imm(rs1)`.
#[inline]
pub fn is_access(op: Opcode) -> bool {
    use scrimp_mc::Format::*;
    op != Opcode::Jalr && matches!(op.format(), Load | Store | FloatLoad | FloatStore)
}

/// Whether a number fits the immediate of `addi`.
#[inline]
pub fn fits_immediate(value: i32) -> bool {
    (-2048..2048).contains(&value)
}
