//! Makes code of an allocation, with the frame's offsets filled in.

use cranelift_entity::{EntityRef, PrimaryMap};
use scrimp_ir::{IntPred, Md};
use scrimp_mc::{Assembly, Inst, Isa, Opcode, Reg};

use super::{Asm, Block, BlockData, Callee, Code, Exit, Instr, Op};
use crate::convention::float_bytes;
use crate::frame::{Frame, SlotLayout};
use crate::inline_asm::Template;
use crate::program::{Purpose, Sym, Unit, register_float_bytes};
use crate::regalloc::{Allocation, Loc, Step, TABLE_SCRATCH};
use crate::regs::RegSet;
use crate::ssa::{self, Class, Effect, Function, Graph, SiteKind, Slot, Tail, Val, fits_immediate};

/// A store could not reach its slot, and no register was kept free for that.
pub struct FarSlots;

pub fn build(
    unit: &Unit,
    func: &Function,
    graph: &Graph,
    allocation: &Allocation,
    usable: RegSet,
    scratch: Option<Reg>,
) -> Result<Code, FarSlots> {
    let steps = || graph.order().iter().flat_map(|&block| &allocation.steps[block]);
    let slot_of = |step: &Step| match *step {
        Step::Move { to: Loc::Slot(slot), .. } | Step::Move { from: Loc::Slot(slot), .. } => Some(slot),
        Step::Move { .. } => None,
        Step::Make { val, .. } => frame_address(func, val).map(|address| address.0),
        Step::Node { node, ref args, .. } => args
            .first()
            .filter(|&&reg| reg == Reg::SP)
            .and_then(|_| frame_address(func, func.args(node)[0]))
            .map(|address| address.0),
    };
    let layout = SlotLayout::new(func, steps().filter_map(slot_of));
    let is_fixed = func.dynamic_stack || steps().any(|step| slot_of(step) == Some(Function::INCOMING));
    let frame = Frame {
        float_bytes: if unit.purpose == Purpose::Ordinary {
            float_bytes(unit.target.abi)
        } else {
            register_float_bytes(unit.isa)
        },
        locals: layout.size,
        varargs: func.vararg_bytes,
        align: unit.target.abi.stack_alignment(),
        frame_pointer: func.frame_pointer,
        dynamic: func.dynamic_stack,
        ..Frame::NONE
    };
    let code = Code { blocks: PrimaryMap::new(), order: Vec::new(), asms: Vec::new(), frame, usable, scratch };
    let mut builder = Builder { unit, func, layout, code, instrs: Vec::new(), location: None };
    builder.translate(graph, allocation)?;
    if is_fixed {
        // Offsets from the top depend on what is saved, which only the code shows.
        let code = &mut builder.code;
        let saved = code.registers_to_save(unit);
        (code.frame.saved, code.frame.is_fixed) = (saved, true);
        code.usable -= unit.target.callee_saved() - saved;
        builder.translate(graph, allocation)?;
    }
    let unsaved = builder.code.must_keep(unit) - builder.code.registers_to_save(unit);
    builder.code.usable -= unsaved;
    Ok(builder.code)
}

fn frame_address(func: &Function, val: Val) -> Option<(Slot, i32)> {
    if let ssa::Op::Frame(slot, offset) = func.op(val) { Some((slot, offset)) } else { None }
}

struct Builder<'a> {
    unit: &'a Unit<'a>,
    func: &'a Function,
    layout: SlotLayout,
    code: Code,
    instrs: Vec<Instr>,
    location: Option<Md>,
}

impl Builder<'_> {
    fn translate(&mut self, graph: &Graph, allocation: &Allocation) -> Result<(), FarSlots> {
        let number = |block: ssa::Block| Block::new(graph.dominators.rpo_number(block) as usize);
        (self.code.blocks, self.code.asms) = (PrimaryMap::with_capacity(graph.order().len()), Vec::new());
        self.code.order = graph.order().iter().map(|&block| number(block)).collect();
        for &block in graph.order() {
            let (data, steps) = (&self.func.blocks[block], &allocation.steps[block]);
            let Some((Step::Node { node, args, .. }, steps)) = steps.split_last() else {
                unreachable!("a block ends with a node")
            };
            self.instrs.reserve(steps.len());
            // Moves count to the node that they prepare.
            for run in steps.split_inclusive(|step| matches!(step, Step::Node { .. })) {
                let served = if let Some(Step::Node { node, .. }) = run.last() { node } else { node };
                self.location = self.func.nodes[*served].location;
                run.iter().try_for_each(|step| self.step(step))?;
            }
            let target = |index: usize| number(data.edges[index].target);
            let exit = match self.func.op(*node) {
                ssa::Op::Jump => Exit::Jump(target(0)),
                ssa::Op::Branch(pred) => branch(pred, args[0], args[1], [target(0), target(1)]),
                ssa::Op::Table => {
                    let first = (TABLE_SCRATCH - args[0]).first().expect("there are two");
                    let temps = [first, (TABLE_SCRATCH - first).first().expect("there are two")];
                    Exit::Table {
                        index: args[0],
                        temps,
                        targets: data.table.iter().map(|&edge| target(edge as usize)).collect(),
                    }
                }
                ssa::Op::IndirectJump => {
                    Exit::Indirect { address: args[0], targets: (0..data.edges.len()).map(target).collect() }
                }
                ssa::Op::Site(_) => Exit::Return { reads: args.iter().copied().collect() },
                _ => Exit::Stop,
            };
            let (instrs, exit_location) = (std::mem::take(&mut self.instrs), self.func.nodes[*node].location);
            let label = data.label.map(|label| Sym::Label(self.unit.id, label));
            self.code.blocks.push(BlockData { exit_location, label, ..BlockData::new(instrs, exit, data.rank) });
        }
        Ok(())
    }

    fn push(&mut self, op: Op, pinned: bool) {
        self.instrs.push(Instr { op, pinned, unique: false, location: self.location });
    }

    fn step(&mut self, step: &Step) -> Result<(), FarSlots> {
        match *step {
            Step::Move { to: Loc::Reg(to), from: Loc::Reg(from) } => {
                let inst = match (to.is_float(), from.is_float()) {
                    (false, false) => Inst::mv(to, from),
                    (true, true) => Inst::r(
                        if self.unit.isa.contains(Isa::D) { Opcode::FsgnjD } else { Opcode::FsgnjS },
                        to,
                        from,
                        from,
                    ),
                    (into_float, _) => Inst::unary(if into_float { Opcode::FmvWX } else { Opcode::FmvXW }, to, from),
                };
                self.push(Op::Inst(inst), RegSet::FIXED.contains(to))
            }
            Step::Move { to: Loc::Reg(to), from: Loc::Slot(slot) } => {
                self.in_frame(Inst::i(Class::of(to, self.func.slots[slot].size).load(), to, Reg::SP, 0), slot, false)?
            }
            Step::Move { to: Loc::Slot(slot), from: Loc::Reg(from) } => self.in_frame(
                Inst::store(Class::of(from, self.func.slots[slot].size).store(), from, Reg::SP, 0),
                slot,
                true,
            )?,
            Step::Move { .. } => unreachable!("moves between slots go through a register"),
            Step::Make { to, val } => match self.func.op(val) {
                ssa::Op::Const(value) => self.push(Op::Const { rd: to, value }, false),
                ssa::Op::Address(sym, offset) => self.push(Op::Address { rd: to, sym, offset }, false),
                ssa::Op::Frame(slot, offset) => {
                    self.in_frame(Inst::i(Opcode::Addi, to, Reg::SP, offset), slot, false)?
                }
                ssa::Op::Fixed(from) => self.push(Op::Inst(Inst::mv(to, from)), false),
                _ => {}
            },
            Step::Node { node, ref args, ref defs } => self.node(node, args, defs)?,
        }
        Ok(())
    }

    fn node(&mut self, node: Val, args: &[Reg], defs: &[Reg]) -> Result<(), FarSlots> {
        let data = &self.func.nodes[node];
        let (arg, pinned) =
            (|index: usize| args.get(index).copied().unwrap_or_default(), data.effect == Effect::Pinned);
        match data.op {
            ssa::Op::Inst(inst) => {
                let inst = Inst {
                    rd: defs.first().copied().unwrap_or(inst.rd),
                    rs1: arg(0),
                    rs2: arg(1),
                    rs3: arg(2),
                    ..inst
                };
                match data.args.first().filter(|_| inst.rs1 == Reg::SP).and_then(|&base| frame_address(self.func, base))
                {
                    Some((slot, offset)) => {
                        self.in_frame(Inst { imm: inst.imm.wrapping_add(offset), ..inst }, slot, pinned)?
                    }
                    None => self.push(Op::Inst(inst), pinned),
                }
            }
            ssa::Op::ThreadLocal(sym, access) => self.push(Op::ThreadLocal { rd: defs[0], sym, access }, false),
            ssa::Op::Site(site) => {
                let site = &self.func.sites[site];
                let (reads, writes) =
                    (args.iter().copied().collect(), site.clobbers | defs.iter().copied().collect::<RegSet>());
                match site.kind {
                    SiteKind::Call { callee, tail, returns_twice, no_merge } => {
                        let callee = callee.map_or_else(|| Callee::Indirect(args[args.len() - 1]), Callee::Direct);
                        let tail = if self.func.dynamic_stack && tail == Tail::May { Tail::Never } else { tail };
                        let op = Op::Call { callee, link: Reg::RA, reads, writes, tail };
                        self.instrs.push(Instr {
                            op,
                            pinned: true,
                            unique: returns_twice || no_merge,
                            location: self.location,
                        });
                    }
                    SiteKind::Asm(ref template) => {
                        self.push(Op::Asm { index: self.code.asms.len() as u32, reads, writes }, true);
                        self.code.asms.push(self.measure(template.with_registers(args, defs)));
                    }
                    SiteKind::Entry | SiteKind::Return => {}
                }
            }
            other => unreachable!("{other:?} has been selected"),
        }
        Ok(())
    }

    /// Faults in the text are reported when it is assembled for good, since it may rely on an earlier block.
    fn measure(&self, template: Template) -> Asm {
        let text = template.render(0, |_| b"symbol".into());
        let size = match self.unit.program.assembly {
            _ if bstr::ByteSlice::contains_str(&text[..], "align") => None,
            Some(macros) => macros.block_size(&text, self.unit.isa).ok(),
            None => Assembly::new(self.unit.isa, self.unit.target.abi).block_size(&text, self.unit.isa).ok(),
        };
        Asm { template, size }
    }

    /// Emits an instruction whose base and immediate are an offset within a slot.
    fn in_frame(&mut self, inst: Inst, slot: Slot, pinned: bool) -> Result<(), FarSlots> {
        let frame = self.code.frame;
        let above_sp = if slot == Function::INCOMING { frame.size() } else { self.layout.offsets[slot] };
        let (base, base_offset) = if frame.dynamic && slot != Function::OUTGOING {
            (Reg::S0, frame.size() - frame.varargs)
        } else {
            (Reg::SP, 0)
        };
        let offset = inst.imm.wrapping_add_unsigned(above_sp).wrapping_sub_unsigned(base_offset);
        if fits_immediate(offset) {
            self.push(Op::Inst(Inst { rs1: base, imm: offset, ..inst }), pinned);
            return Ok(());
        }
        let temp =
            Some(inst.rd).filter(|&rd| rd != Reg::ZERO && !rd.is_float()).or(self.code.scratch).ok_or(FarSlots)?;
        let low = if inst.op == Opcode::Addi { 0 } else { scrimp_mc::split_hi_lo(offset).1 };
        self.push(Op::Const { rd: temp, value: offset.wrapping_sub(low) }, false);
        self.push(Op::Inst(Inst::r(Opcode::Add, temp, temp, base)), false);
        if inst.op != Opcode::Addi {
            self.push(Op::Inst(Inst { rs1: temp, imm: low, ..inst }), pinned);
        }
        Ok(())
    }
}

fn branch(pred: IntPred, left: Reg, right: Reg, targets: [Block; 2]) -> Exit {
    let op = match pred {
        IntPred::Eq => Opcode::Beq,
        IntPred::Slt => Opcode::Blt,
        IntPred::Ult => Opcode::Bltu,
        IntPred::Sgt | IntPred::Ugt => return branch(pred.swapped(), right, left, targets),
        // One spelling for each test lets equal exits be found.
        _ => return branch(pred.inverse(), left, right, [targets[1], targets[0]]),
    };
    Exit::Branch { op, rs1: left, rs2: right, targets }
}
