//! Code as one line after another, which is the form in which distances are known and code is shared.

use cranelift_entity::{EntityRef, SecondaryMap};
use scrimp_ir::Md;
use scrimp_mc::{Inst, Opcode, Reg};

use crate::code::{Asm, Block, Callee, Code, Exit, Liveness, Op};
use crate::frame::Frame;
use crate::program::{Sym, Unit};
use crate::regs::RegSet;

/// What inline assembly counts as when its size is unknown.
const UNKNOWN_ASM_BYTES: u32 = 16;

/// A place within one listing. The first ones are the blocks of the code that it was made from.
pub type Label = Block;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Op(Op),
    Label(Label),
    /// A place that other listings or data refer to.
    Symbol(Sym),
    Branch {
        op: Opcode,
        rs1: Reg,
        rs2: Reg,
        target: Label,
    },
    Jump(Label),
    /// Jumps through the listing's table with this number.
    Table {
        index: Reg,
        temps: [Reg; 2],
        table: u32,
    },
    /// Jumps to other code, through `t1` if that is far and `t1` is not live.
    JumpOut(Sym),
    /// An instruction after which the next line does not run, such as `ret`.
    Leave(Inst),
    /// Is never reached.
    Stop,
}

#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub kind: Kind,
    /// What is live before the line.
    pub live: RegSet,
    pub location: Option<Md>,
    /// How many loops it is in.
    pub depth: u8,
    /// Whether it must stay apart from its equals.
    pub unique: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub lines: Vec<Line>,
    pub label_count: u32,
    pub tables: Vec<Vec<Label>>,
    pub asms: Vec<Asm>,
    /// A register that is free for jumps beyond the reach of `jal`.
    pub scratch: Option<Reg>,
    /// `None` for lines that were cut out of functions.
    pub frame: Option<Frame>,
}

/// Which sizes to count with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    /// Those likely in the linked image.
    Linked,
    /// Those in the object file, where short forms are chosen. Calls within the program count as four bytes.
    Assembled,
    /// Sizes that the object file is certain not to exceed.
    AtMost,
}

/// The form of the entries of a jump table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableEntry {
    /// The target's address.
    Absolute,
    /// The target's distance from the dispatch, read by this load.
    Relative(Opcode),
}

impl TableEntry {
    pub fn size(self) -> u32 {
        match self {
            TableEntry::Relative(Opcode::Lb | Opcode::Lbu) => 1,
            TableEntry::Relative(Opcode::Lh) => 2,
            _ => 4,
        }
    }
}

impl Kind {
    pub fn falls_through(self) -> bool {
        matches!(self, Kind::Op(_) | Kind::Label(_) | Kind::Symbol(_) | Kind::Branch { .. })
    }

    pub fn is_instruction(self) -> bool {
        !matches!(self, Kind::Label(_) | Kind::Symbol(_) | Kind::Stop | Kind::Op(Op::Asm { .. }))
    }

    pub fn target(self) -> Option<Label> {
        if let Kind::Branch { target, .. } | Kind::Jump(target) = self { Some(target) } else { None }
    }

    pub fn with_target(self, target: Label) -> Kind {
        match self {
            Kind::Branch { op, rs1, rs2, .. } => Kind::Branch { op, rs1, rs2, target },
            Kind::Jump(_) => Kind::Jump(target),
            Kind::Label(_) => Kind::Label(target),
            other => other,
        }
    }

    /// The symbol that it calls or jumps to, and the register that it links through.
    pub fn transfer(self) -> Option<(Sym, Reg)> {
        match self {
            Kind::Op(Op::Call { callee: Callee::Direct(sym), link, .. }) => Some((sym, link)),
            Kind::JumpOut(sym) => Some((sym, Reg::ZERO)),
            _ => None,
        }
    }

    /// The registers that it reads or writes itself.
    pub fn touches(self) -> RegSet {
        match self {
            Kind::Op(op) => op.reads() | op.writes(),
            Kind::Branch { rs1, rs2, .. } => RegSet::from(rs1) | rs2,
            _ => RegSet::EMPTY,
        }
    }
}

impl Listing {
    /// Lists laid-out code. Without `liveness` the result is only good for measuring.
    pub fn new(code: &Code, liveness: Option<&Liveness>) -> Listing {
        let mut listing = Listing {
            label_count: code.blocks.len() as u32,
            asms: code.asms.clone(),
            scratch: code.scratch,
            frame: Some(code.frame),
            ..Listing::default()
        };
        let mut positions = SecondaryMap::<Block, usize>::with_capacity(code.blocks.len());
        code.order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
        let mut is_target = vec![false; code.blocks.len()];
        let mut exits = Vec::with_capacity(code.order.len());
        for (position, &block) in code.order.iter().enumerate() {
            let exit =
                listing.exit(&code.blocks[block].exit, |target| positions[target].wrapping_sub(position + 1) as isize);
            let tabled = listing.tables.last().filter(|_| matches!(exit[0], Some(Kind::Table { .. })));
            exit.iter()
                .flatten()
                .filter_map(|kind| kind.target())
                .chain(tabled.into_iter().flatten().copied())
                .for_each(|target| is_target[target.index()] = true);
            exits.push(exit);
        }
        for (&block, exit) in code.order.iter().zip(exits) {
            let (data, first) = (&code.blocks[block], listing.lines.len());
            let line = |kind, location, unique| Line { kind, live: RegSet::EMPTY, location, depth: data.depth, unique };
            let labels =
                is_target[block.index()].then_some(Kind::Label(block)).into_iter().chain(data.label.map(Kind::Symbol));
            listing.lines.extend(labels.map(|kind| line(kind, None, false)));
            listing
                .lines
                .extend(data.instrs.iter().map(|instr| line(Kind::Op(instr.op), instr.location, instr.unique)));
            listing.lines.extend(exit.into_iter().flatten().map(|kind| line(kind, data.exit_location, false)));
            let mut live = liveness.map_or(RegSet::EMPTY, |liveness| liveness.before_exit(code, block));
            for line in listing.lines[first..].iter_mut().rev().filter(|_| liveness.is_some()) {
                if let Kind::Op(op) = line.kind {
                    live = op.live_before(live);
                }
                line.live = live;
            }
        }
        listing
    }

    /// `skipped` tells how many blocks lie between this one's end and a target.
    fn exit(&mut self, exit: &Exit, skipped: impl Fn(Block) -> isize) -> [Option<Kind>; 2] {
        let jump = |target: Block| (skipped(target) != 0).then_some(Kind::Jump(target));
        let jump_to = |reg| Kind::Leave(Inst::i(Opcode::Jalr, Reg::ZERO, reg, 0));
        let only = match *exit {
            Exit::Jump(target) => return [jump(target), None],
            Exit::Branch { mut op, rs1, rs2, mut targets } => {
                // A jump reaches further than a branch.
                let distance = |target: Block| skipped(target).unsigned_abs().wrapping_sub(1);
                if distance(targets[0]) > distance(targets[1]) {
                    (op, targets) = (op.inverted_branch().expect("it is a branch"), [targets[1], targets[0]]);
                }
                return [Some(Kind::Branch { op, rs1, rs2, target: targets[0] }), jump(targets[1])];
            }
            Exit::Table { index, temps, ref targets } => {
                self.tables.push(targets.clone());
                Kind::Table { index, temps, table: self.tables.len() as u32 - 1 }
            }
            Exit::Indirect { address: reg, .. } | Exit::TailCall { callee: Callee::Indirect(reg), .. } => jump_to(reg),
            Exit::TailCall { callee: Callee::Direct(sym), .. } => Kind::JumpOut(sym),
            Exit::Leave { inst, .. } => Kind::Leave(inst),
            Exit::Return { .. } => Kind::Leave(Inst::RET),
            Exit::Stop => Kind::Stop,
        };
        [Some(only), None]
    }

    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label::from_u32(self.label_count - 1)
    }

    /// The line of each label.
    pub fn label_lines(&self) -> SecondaryMap<Label, u32> {
        let mut lines = SecondaryMap::with_capacity(self.label_count as usize);
        for (index, line) in self.lines.iter().enumerate() {
            if let Kind::Label(label) = line.kind {
                lines[label] = index as u32;
            }
        }
        lines
    }

    /// The likely size once linked, with jump tables.
    pub fn size(&self, unit: &Unit) -> u32 {
        let entries: usize = self.tables.iter().map(Vec::len).sum();
        self.offsets(unit, Measure::Linked)[self.lines.len()] + 2 * entries as u32
    }

    /// Where each line starts, and where the last ends.
    pub fn offsets(&self, unit: &Unit, measure: Measure) -> Vec<u32> {
        let label_lines = self.label_lines();
        let is_bound = measure == Measure::AtMost;
        let first_size = |line: &Line| self.line_size(unit, line.kind, measure, if is_bound { u32::MAX } else { 0 });
        let mut sizes: Vec<u32> = self.lines.iter().map(first_size).collect();
        let mut offsets = vec![0u32; sizes.len() + 1];
        // Branches grow from their shortest forms, or shrink from their longest, and seldom move each other for long.
        for rounds_left in (0..4).rev() {
            (0..sizes.len()).for_each(|index| offsets[index + 1] = offsets[index].saturating_add(sizes[index]));
            let mut changed = false;
            for (index, line) in self.lines.iter().enumerate().filter(|_| rounds_left > 0) {
                if let Some(target) = line.kind.target() {
                    let size = self.line_size(
                        unit,
                        line.kind,
                        measure,
                        offsets[label_lines[target] as usize].abs_diff(offsets[index]),
                    );
                    changed |= std::mem::replace(&mut sizes[index], size) != size;
                }
            }
            if !changed {
                break;
            }
        }
        offsets
    }

    /// The size of a line whose target, if it has one, is `distance` bytes away.
    pub fn line_size(&self, unit: &Unit, kind: Kind, measure: Measure, distance: u32) -> u32 {
        let short = || Inst::RET.size(unit.isa);
        let jump = || match distance {
            ..2040 => short(),
            2040..0xf_fff0 => 4,
            _ => 8,
        };
        match kind {
            Kind::Op(Op::Asm { index, .. }) => self.asms[index as usize]
                .size
                .unwrap_or(if measure == Measure::AtMost { 1 << 16 } else { UNKNOWN_ASM_BYTES }),
            Kind::Op(op) => op.measure(unit, measure),
            Kind::Label(_) | Kind::Symbol(_) | Kind::Stop => 0,
            Kind::Branch { op, rs1, rs2, .. } => match distance {
                ..256 => Inst::branch(op, rs1, rs2, 0).size(unit.isa),
                256..4096 => 4,
                _ => Inst::branch(op, rs1, rs2, 0).size(unit.isa) + jump(),
            },
            Kind::Jump(_) => jump(),
            Kind::Table { .. } if measure == Measure::AtMost => 32,
            Kind::Table { .. } => 12 + 4 * short(),
            Kind::JumpOut(sym) => Callee::Direct(sym).measure(unit, Reg::ZERO, measure),
            Kind::Leave(inst) => inst.size(unit.isa),
        }
    }

    /// For each table, the smallest entries that are certain to hold.
    pub fn table_entries(&self, unit: &Unit) -> Vec<TableEntry> {
        if self.tables.is_empty() {
            return Vec::new();
        }
        let (offsets, label_lines) = (self.offsets(unit, Measure::AtMost), self.label_lines());
        let mut entries =
            vec![
                if unit.target.absolute { TableEntry::Absolute } else { TableEntry::Relative(Opcode::Lw) };
                self.tables.len()
            ];
        for (line, &end) in self.lines.iter().zip(&offsets[1..]) {
            let Kind::Table { table, .. } = line.kind else { continue };
            let targets = &self.tables[table as usize];
            // Entries count from the last three instructions of the dispatch.
            let distances =
                targets.iter().map(|&target| i64::from(offsets[label_lines[target] as usize]) - i64::from(end) + 12);
            entries[table as usize] = match (distances.clone().min().unwrap_or(0), distances.max().unwrap_or(0)) {
                (12.., ..256) => TableEntry::Relative(Opcode::Lbu),
                (-120.., ..128) => TableEntry::Relative(Opcode::Lb),
                (-32000.., ..32000) if targets.len() > 3 => TableEntry::Relative(Opcode::Lh),
                _ => continue,
            };
        }
        entries
    }
}
