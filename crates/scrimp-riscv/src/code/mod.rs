//! A function as instructions on real registers, and the passes that shrink it there.

mod build;
mod contents;
mod flow;
mod layout;
mod liveness;
mod peephole;
mod returns;
mod size;
mod tails;
mod zcmp;

use cranelift_entity::{PrimaryMap, entity_impl};
use scrimp_ir::Md;
use scrimp_mc::{Inst, Isa, Modifier, Opcode, Reg};
use smallvec::SmallVec;

pub use build::{FarSlots, build};
pub use liveness::Liveness;

use crate::MachinePass;
use crate::frame::Frame;
use crate::inline_asm::Template;
use crate::program::{Sym, Unit};
use crate::regs::{RegSet, SAVED_ORDER};
use crate::ssa::{Tail, TlsAccess};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Inst(Inst),
    /// `li`
    Const {
        rd: Reg,
        value: i32,
    },
    /// `la`, as the code model has it.
    Address {
        rd: Reg,
        sym: Sym,
        offset: i32,
    },
    /// An instruction with a part of `sym + inst.imm` as its immediate. The linker may rewrite it only if `relaxable`.
    Symbolic {
        inst: Inst,
        modifier: Modifier,
        sym: Sym,
        relaxable: bool,
    },
    ThreadLocal {
        rd: Reg,
        sym: Sym,
        access: TlsAccess,
    },
    Call {
        callee: Callee,
        link: Reg,
        reads: RegSet,
        writes: RegSet,
        tail: Tail,
    },
    /// The function's block of assembly with this index.
    Asm {
        index: u32,
        reads: RegSet,
        writes: RegSet,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(Sym),
    Indirect(Reg),
}

#[derive(Clone, Copy, Debug)]
pub struct Instr {
    pub op: Op,
    /// Whether it does anything besides writing registers. If not, it can go when those are dead.
    pub pinned: bool,
    /// Whether it must stay apart from its equals: a call marked `nomerge`, or one that returns twice.
    pub unique: bool,
    pub location: Option<Md>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    Jump(Block),
    /// To the first target if the branch instruction is taken, else to the second.
    Branch {
        op: Opcode,
        rs1: Reg,
        rs2: Reg,
        targets: [Block; 2],
    },
    /// To the target at `index`. The two `temps` may be overwritten; only the second may be `index`.
    Table {
        index: Reg,
        temps: [Reg; 2],
        targets: Vec<Block>,
    },
    /// To an address, which is one of the targets' labels.
    Indirect {
        address: Reg,
        targets: Vec<Block>,
    },
    /// Takes the frame down and returns.
    Return {
        reads: RegSet,
    },
    /// Takes the frame down and jumps.
    TailCall {
        callee: Callee,
        reads: RegSet,
        writes: RegSet,
    },
    /// An instruction that leaves the function, such as `ret`. Once frames are expanded, this replaces `Return`.
    Leave {
        inst: Inst,
        reads: RegSet,
    },
    /// Is never reached.
    Stop,
}

#[derive(Clone, Debug)]
pub struct BlockData {
    pub instrs: Vec<Instr>,
    pub exit: Exit,
    pub exit_location: Option<Md>,
    /// The symbol whose address leads here.
    pub label: Option<Sym>,
    /// How many loops it is in.
    pub depth: u8,
    /// The position in the source, which layout falls back on.
    pub rank: u32,
}

/// Inline assembly with its registers filled in.
#[derive(Clone, Debug)]
pub struct Asm {
    pub template: Template,
    /// `None` if it cannot be told, as with alignment.
    pub size: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Code {
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The reachable blocks, the entry first: in reverse postorder, and after layout as they are emitted.
    pub order: Vec<Block>,
    pub asms: Vec<Asm>,
    pub frame: Frame,
    /// The registers that passes may give new jobs.
    pub usable: RegSet,
    /// A register that is kept free for offsets and jumps beyond the reach of one instruction.
    pub scratch: Option<Reg>,
}

impl Code {
    /// Code of one block and no frame.
    pub fn single(block: BlockData) -> Code {
        let blocks = PrimaryMap::from_iter([block]);
        Code {
            order: blocks.keys().collect(),
            blocks,
            asms: Vec::new(),
            frame: Frame::NONE,
            usable: RegSet::EMPTY,
            scratch: None,
        }
    }

    /// Runs the passes that work on one function.
    pub fn improve(&mut self, unit: &Unit) {
        type Step = (MachinePass, fn(&mut Code, &Unit));
        const STEPS: [Step; 6] = [
            // An address that its one user can take in must not first be made from a neighbour.
            (MachinePass::Peephole, |code, unit| {
                if !unit.program.pools.members.is_empty() {
                    code.fuse_neighbours(unit)
                }
            }),
            (MachinePass::ReuseContents, Code::reuse_contents),
            (MachinePass::Peephole, Code::fuse_neighbours),
            (MachinePass::MergeTails, Code::merge_tails),
            (MachinePass::Hoist, |code, _| code.hoist_from_successors()),
            (MachinePass::MergeTails, Code::merge_tails),
        ];
        self.tidy();
        for (pass, step) in STEPS {
            unit.run(pass, || step(self, unit));
        }
        self.choose_frame(unit);
        if unit.isa.contains(Isa::ZCMP) && unit.runs(MachinePass::Peephole) {
            self.pair_moves();
        }
        self.find_loop_depths();
        unit.run(MachinePass::BlockLayout, || self.lay_out());
    }
}

impl Op {
    #[inline]
    pub fn reads(self) -> RegSet {
        match self {
            Op::Inst(inst) if inst.op == Opcode::CmMvsa01 => RegSet::of(&[Reg::A0, Reg::A1]),
            Op::Inst(inst) if inst.op == Opcode::CmPush => RegSet::of(&SAVED_ORDER[..inst.extra.into()]) | Reg::RA,
            Op::Inst(inst) | Op::Symbolic { inst, .. } => RegSet::from(inst.rs1) | inst.rs2 | inst.rs3,
            Op::Const { .. } | Op::Address { .. } | Op::ThreadLocal { .. } => RegSet::EMPTY,
            Op::Call { reads, .. } | Op::Asm { reads, .. } => reads,
        }
    }

    #[inline]
    pub fn writes(self) -> RegSet {
        match self {
            Op::Inst(inst) if inst.op == Opcode::CmMvsa01 => RegSet::from(inst.rs1) | inst.rs2,
            Op::Inst(inst) if inst.op == Opcode::CmMva01s => RegSet::of(&[Reg::A0, Reg::A1]),
            Op::Inst(inst) if inst.op == Opcode::CmPop => RegSet::of(&SAVED_ORDER[..inst.extra.into()]) | Reg::RA,
            Op::Inst(inst) | Op::Symbolic { inst, .. } => RegSet::from(inst.rd) - Reg::ZERO,
            Op::Const { rd, .. } | Op::Address { rd, .. } | Op::ThreadLocal { rd, .. } => rd.into(),
            Op::Call { writes, link, .. } => writes | link,
            Op::Asm { writes, .. } => writes,
        }
    }

    /// The destination and source of a move between integer registers.
    #[inline]
    pub fn as_move(self) -> Option<(Reg, Reg)> {
        if let Op::Inst(Inst { op: Opcode::Addi, rd, rs1, imm: 0, .. }) = self { Some((rd, rs1)) } else { None }
    }

    /// The one register that it writes, for changing.
    pub fn destination_mut(&mut self) -> Option<&mut Reg> {
        match self {
            Op::Inst(Inst { rd, .. }) | Op::Symbolic { inst: Inst { rd, .. }, .. } if *rd != Reg::ZERO => Some(rd),
            Op::Const { rd, .. } | Op::Address { rd, .. } => Some(rd),
            _ => None,
        }
    }
}

impl Instr {
    /// An instruction of our own making, which no pass may delete.
    pub fn pinned(op: Op) -> Instr {
        Instr { op, pinned: true, unique: false, location: None }
    }
}

impl Exit {
    /// The target of each edge, so that one may come twice.
    #[inline]
    pub fn targets(&self) -> &[Block] {
        match self {
            Exit::Jump(target) => std::slice::from_ref(target),
            Exit::Branch { targets, .. } => targets,
            Exit::Table { targets, .. } | Exit::Indirect { targets, .. } => targets,
            _ => &[],
        }
    }

    pub fn targets_mut(&mut self) -> &mut [Block] {
        match self {
            Exit::Jump(target) => std::slice::from_mut(target),
            Exit::Branch { targets, .. } => targets,
            Exit::Table { targets, .. } | Exit::Indirect { targets, .. } => targets,
            _ => &mut [],
        }
    }

    pub fn reads(&self) -> RegSet {
        match *self {
            Exit::Branch { rs1, rs2, .. } => RegSet::from(rs1) | rs2,
            Exit::Table { index: reg, .. } | Exit::Indirect { address: reg, .. } => reg.into(),
            Exit::Return { reads } | Exit::TailCall { reads, .. } | Exit::Leave { reads, .. } => reads,
            Exit::Jump(_) | Exit::Stop => RegSet::EMPTY,
        }
    }

    pub fn writes(&self) -> RegSet {
        match *self {
            Exit::Table { temps, .. } => RegSet::of(&temps),
            Exit::TailCall { writes, .. } => writes,
            _ => RegSet::EMPTY,
        }
    }

    /// Whether the caller goes on after this.
    pub fn returns(&self) -> bool {
        matches!(self, Exit::Return { .. } | Exit::TailCall { .. } | Exit::Leave { .. })
    }
}

impl BlockData {
    pub fn new(instrs: Vec<Instr>, exit: Exit, rank: u32) -> BlockData {
        BlockData { instrs, exit, exit_location: None, label: None, depth: 0, rank }
    }
}

/// The origin of each edge into each block.
pub type Preds = cranelift_entity::SecondaryMap<Block, SmallVec<[Block; 2]>>;
