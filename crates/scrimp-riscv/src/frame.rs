//! The stack frame. From the top: variadic arguments, saved registers, slots, and the arguments of calls.

use cranelift_entity::SecondaryMap;
use scrimp_mc::{Inst, Isa, Opcode, Reg};

use crate::code::Op;
use crate::regs::{RegSet, SAVED_ORDER};
use crate::ssa::{self, Class, Function, Graph, Slot, fits_immediate};

/// Room that an estimate leaves for spills and saved registers, which come later.
const UNKNOWN_BYTES: i32 = 200;

/// Where each slot lies above `sp`.
#[derive(Clone)]
pub struct SlotLayout {
    pub offsets: SecondaryMap<Slot, u32>,
    pub size: u32,
}

impl SlotLayout {
    /// The slots with the most references per byte come lowest, where the short forms reach.
    pub fn new(func: &Function, references: impl Iterator<Item = Slot>) -> SlotLayout {
        let mut counts = SecondaryMap::<Slot, u64>::new();
        references.for_each(|slot| counts[slot] += 1);
        let mut slots: Vec<Slot> = func.slots.keys().skip(2).filter(|&slot| counts[slot] > 0).collect();
        let density = |slot: Slot| {
            if func.guard == Some(slot) {
                0
            } else {
                1 + (counts[slot] << 32) / u64::from(func.slots[slot].size.max(4))
            }
        };
        slots.sort_by_key(|&slot| std::cmp::Reverse(density(slot)));
        let mut layout = SlotLayout { offsets: SecondaryMap::new(), size: func.slots[Function::OUTGOING].size };
        for slot in slots {
            // An address that is a multiple of four has a short form.
            layout.offsets[slot] = layout.size.next_multiple_of(func.slots[slot].align.bytes().max(4) as u32);
            layout.size = layout.offsets[slot] + func.slots[slot].size;
        }
        layout.size = layout.size.next_multiple_of(4);
        layout
    }
}

/// The layout as far as it is known before register allocation.
pub struct SlotEstimate {
    layout: SlotLayout,
    from_top: bool,
}

impl SlotEstimate {
    pub fn new(func: &Function, graph: &Graph) -> SlotEstimate {
        let blocks = graph.order().iter().filter(|_| func.slots.len() > 2);
        let slot = |val| if let ssa::Op::Frame(slot, _) = func.op(val) { Some(slot) } else { None };
        let mut layout = SlotLayout::new(func, blocks.flat_map(|&block| func.operands_in(block)).filter_map(slot));
        layout.offsets[Function::INCOMING] = layout.size;
        SlotEstimate { layout, from_top: func.dynamic_stack }
    }

    /// Whether one instruction is likely to reach an address.
    pub fn is_near(&self, slot: Slot, offset: i32) -> bool {
        let distance = (self.layout.offsets[slot] as i32).wrapping_add(offset);
        let distance = if self.from_top && slot != Function::OUTGOING {
            (self.layout.size as i32).wrapping_sub(distance)
        } else {
            distance
        };
        fits_immediate(distance.saturating_add(UNKNOWN_BYTES))
    }
}

/// How registers are saved and restored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// One store and one load each.
    Inline,
    /// `cm.push` and `cm.pop`, for `ra` and this many s registers.
    Push(u8),
    /// Shared routines for `ra` and this many s registers.
    Shared(u8),
}

#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub saved: RegSet,
    /// The bytes that each saved float register takes. They lie below the others.
    pub float_bytes: u32,
    /// The bytes of slots and outgoing arguments.
    pub locals: u32,
    pub varargs: u32,
    pub align: u32,
    pub frame_pointer: bool,
    pub dynamic: bool,
    /// Whether code already depends on the frame's size.
    pub is_fixed: bool,
    /// A register that holds the return address in place of the frame.
    pub parked_link: Option<Reg>,
    pub style: Style,
}

/// Holds large offsets in prologues and epilogues, and links to the shared prologues.
pub const SCRATCH: Reg = Reg::T0;

impl Frame {
    pub const NONE: Frame = Frame {
        saved: RegSet::EMPTY,
        float_bytes: 0,
        locals: 0,
        varargs: 0,
        align: 16,
        frame_pointer: false,
        dynamic: false,
        is_fixed: false,
        parked_link: None,
        style: Style::Inline,
    };

    pub fn size(&self) -> u32 {
        (self.locals + self.floats_top() + self.float_bytes * self.floats().len()).next_multiple_of(self.align)
    }

    fn floats(&self) -> RegSet {
        self.saved & RegSet::FLOAT
    }

    /// How far below the top the saved float registers start.
    fn floats_top(&self) -> u32 {
        let bytes = self.varargs + 4 * self.saved_in_order().count() as u32;
        if self.floats().is_empty() { bytes } else { bytes.next_multiple_of(self.float_bytes) }
    }

    /// The part of the frame that exists when the float registers are saved, and their stores or loads.
    fn float_step(&self, isa: Isa, saving: bool) -> (i32, impl Iterator<Item = Op> + use<>) {
        let (top, size) = (self.floats_top() as i32, self.float_bytes);
        let step = if self.size() <= 2032 && !self.dynamic { self.size() } else { Frame { locals: 0, ..*self }.size() };
        let step = if self.floats().is_empty() { 0 } else { step }.max(self.first_step(isa)) as i32;
        let access = move |(reg, index): (Reg, i32)| {
            let (class, offset) = (Class::of(reg, size), step - top - index * size as i32);
            Op::Inst(if saving {
                Inst::store(class.store(), reg, Reg::SP, offset)
            } else {
                Inst::i(class.load(), reg, Reg::SP, offset)
            })
        };
        (step, self.floats().iter().zip(1..).map(access))
    }

    /// The registers from the top of the frame down. `cm.push` has them the other way round.
    pub fn saved_in_order(&self) -> impl DoubleEndedIterator<Item = Reg> + use<> {
        let saved = match self.style {
            Style::Inline => self.saved & RegSet::INTEGER,
            Style::Push(count) | Style::Shared(count) => RegSet::of(&SAVED_ORDER[..count.into()]) | Reg::RA,
        };
        let others = (saved - RegSet::SAVED - Reg::RA).iter().collect::<smallvec::SmallVec<[Reg; 16]>>();
        [Reg::RA].into_iter().chain(SAVED_ORDER).filter(move |&reg| saved.contains(reg)).chain(others)
    }

    /// How many s registers a routine or `cm.push` must save, if one can do the job.
    pub fn saved_prefix(&self) -> Option<u8> {
        let is_plain = self.style == Style::Inline
            && self.varargs == 0
            && !self.frame_pointer
            && (self.saved - RegSet::SAVED - RegSet::FLOAT - Reg::RA).is_empty();
        let count = SAVED_ORDER.iter().rposition(|&reg| self.saved.contains(reg)).map_or(0, |last| last + 1);
        (is_plain && !self.saved.is_empty()).then_some(count as u8)
    }

    /// The frame in another style, unless that would move something that code depends on.
    pub fn restyled(&self, style: Style) -> Option<Frame> {
        Some(Frame { style, ..*self }).filter(|other| !self.is_fixed || other.size() == self.size())
    }

    /// The part of the frame that is made along with saving the registers.
    fn first_step(&self, isa: Isa) -> u32 {
        let saves = Frame { locals: 0, saved: self.saved & RegSet::INTEGER, ..*self }.size();
        match self.style {
            Style::Shared(_) => saves,
            Style::Push(_) => self.size().min(saves + 48),
            // The short stores reach 252 bytes.
            Style::Inline
                if saves > 0
                    && self.size() > if isa.contains(Isa::ZCA) && self.saved.len() > 1 { 256 } else { 2032 } =>
            {
                saves
            }
            Style::Inline => self.size(),
        }
    }

    /// Where each register is saved, above `sp` after the first step.
    fn places(&self, isa: Isa) -> impl DoubleEndedIterator<Item = (Reg, i32)> + use<> {
        let top = (self.first_step(isa) - self.varargs) as i32;
        self.saved_in_order()
            .zip(1..)
            .map(|(reg, index)| (reg, top - 4 * index))
            .collect::<smallvec::SmallVec<[_; 16]>>()
            .into_iter()
    }

    /// `routine` gives the call to the shared prologue for so many s registers.
    pub fn prologue(&self, isa: Isa, routine: impl FnOnce(u8) -> Op) -> Vec<Op> {
        let (mut ops, first) = (Vec::new(), self.first_step(isa) as i32);
        ops.extend(self.parked_link.map(|reg| Op::Inst(Inst::mv(reg, Reg::RA))));
        match self.style {
            Style::Shared(count) => ops.push(routine(count)),
            Style::Push(count) => ops.push(Op::Inst(Inst::push_pop(Opcode::CmPush, count, first))),
            Style::Inline => {
                adjust(&mut ops, -first);
                // The registers that most frames save come last, so that prologues end alike.
                ops.extend(
                    self.places(isa).rev().map(|(reg, offset)| Op::Inst(Inst::store(Opcode::Sw, reg, Reg::SP, offset))),
                );
            }
        }
        if self.frame_pointer {
            ops.push(Op::Inst(Inst::i(Opcode::Addi, Reg::S0, Reg::SP, first - self.varargs as i32)));
        }
        let (second, stores) = self.float_step(isa, true);
        adjust(&mut ops, first - second);
        ops.extend(stores);
        adjust(&mut ops, second - self.size() as i32);
        ops
    }

    /// Takes the frame down. If `returns`, the last step is left out where that is a shared routine or `cm.popret`.
    pub fn epilogue(&self, isa: Isa, returns: bool) -> Vec<Op> {
        let (mut ops, first) = (Vec::new(), self.first_step(isa) as i32);
        let (second, loads) = self.float_step(isa, false);
        if self.dynamic {
            ops.push(Op::Inst(Inst::i(Opcode::Addi, Reg::SP, Reg::S0, self.varargs as i32 - second)));
        } else {
            adjust(&mut ops, self.size() as i32 - second);
        }
        ops.extend(loads);
        adjust(&mut ops, second - first);
        match self.style {
            Style::Shared(_) | Style::Push(_) if returns => {}
            Style::Push(count) => ops.push(Op::Inst(Inst::push_pop(Opcode::CmPop, count, first))),
            _ => {
                // A routine may have saved more than was changed, but shared code could yet change those too.
                ops.extend(
                    self.places(isa).rev().map(|(reg, offset)| Op::Inst(Inst::i(Opcode::Lw, reg, Reg::SP, offset))),
                );
                adjust(&mut ops, first);
            }
        }
        ops.extend(self.parked_link.filter(|_| !returns).map(|reg| Op::Inst(Inst::mv(Reg::RA, reg))));
        ops
    }

    /// The `cm.popret` that ends a function whose style is `Push`.
    pub fn pop_and_return(&self, isa: Isa, count: u8) -> Inst {
        Inst::push_pop(Opcode::CmPopret, count, self.first_step(isa) as i32)
    }

    /// Whether the prologue and epilogue overwrite [`SCRATCH`].
    pub fn needs_scratch(&self) -> bool {
        self.locals + self.varargs > 3900
    }
}

fn adjust(ops: &mut Vec<Op>, bytes: i32) {
    let add = |bytes| Op::Inst(Inst::i(Opcode::Addi, Reg::SP, Reg::SP, bytes));
    let most = bytes.clamp(-2048, 2032);
    match bytes - most {
        _ if bytes == 0 => {}
        0 => ops.push(add(bytes)),
        rest if fits_immediate(rest) => ops.extend([add(most), add(rest)]),
        _ => ops.extend([
            Op::Const { rd: SCRATCH, value: bytes },
            Op::Inst(Inst::r(Opcode::Add, Reg::SP, Reg::SP, SCRATCH)),
        ]),
    }
}
