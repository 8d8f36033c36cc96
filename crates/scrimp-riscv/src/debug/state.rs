//! What is known of the caller's registers at one point of the code, and how instructions change it.

use scrimp_mc::{Format, Inst, Opcode, Reg};
use smallvec::SmallVec;

use crate::code::Op;
use crate::frame::SCRATCH;
use crate::regs::{RegSet, SAVED_ORDER};

/// Offsets count from the value that `sp` had on entry.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    /// The register that held the return address on entry.
    pub link: Link,
    pub sp: Option<i32>,
    /// The offset in `s0`.
    pub fp: Option<i32>,
    /// The constant in [`SCRATCH`], by which large frames are made.
    scratch: Option<i32>,
    /// The registers that may not have their first value any more.
    pub lost: RegSet,
    /// A register that has the first value of `ra`.
    pub parked: Option<Reg>,
    /// Where first values are saved.
    pub slots: SmallVec<[(Reg, i32); 14]>,
}

/// Where code goes back to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    Register(Reg),
    /// To the address in this CSR.
    Trap(u16),
    /// The users of shared code differ in this, or the caller cannot be described.
    Unknown,
}

/// Which registers matter to one function or routine.
#[derive(Clone, Copy)]
pub struct Interest {
    /// Those that a caller may rely on.
    pub kept: RegSet,
    /// Those whose first store saves them.
    pub saved: RegSet,
}

impl State {
    pub fn on_entry(link: Link) -> State {
        State { link, sp: Some(0), fp: None, scratch: None, lost: RegSet::EMPTY, parked: None, slots: SmallVec::new() }
    }

    pub fn slot(&self, reg: Reg) -> Option<i32> {
        self.slots.iter().find(|slot| slot.0 == reg).map(|slot| slot.1)
    }

    /// The registers whose first value is in some other place.
    pub fn copied(&self) -> RegSet {
        self.slots.iter().map(|slot| slot.0).chain(self.parked.map(|_| Reg::RA)).collect()
    }

    /// What holds in both states.
    pub fn meet(&self, other: &State) -> State {
        fn agreed<T: PartialEq>(one: Option<T>, other: Option<T>) -> Option<T> {
            if one == other { one } else { None }
        }
        State {
            link: if self.link == other.link { self.link } else { Link::Unknown },
            sp: agreed(self.sp, other.sp),
            fp: agreed(self.fp, other.fp),
            scratch: agreed(self.scratch, other.scratch),
            lost: self.lost | other.lost,
            parked: agreed(self.parked, other.parked),
            slots: self.slots.iter().copied().filter(|slot| other.slots.contains(slot)).collect(),
        }
    }

    /// Gives registers unknown values. Calls and assembly give `sp` back, so it is not affected.
    pub fn overwrite(&mut self, regs: RegSet, interest: Interest) {
        self.lost |= regs & interest.kept;
        self.parked = self.parked.filter(|&reg| !regs.contains(reg));
        self.fp = self.fp.filter(|_| !regs.contains(Reg::S0));
        self.scratch = self.scratch.filter(|_| !regs.contains(SCRATCH));
    }

    pub fn execute(&mut self, op: Op, interest: Interest) {
        let (sp, fp, scratch, parked) = (self.sp, self.fp, self.scratch, self.parked);
        self.overwrite(op.writes(), interest);
        let inst = match op {
            Op::Inst(inst) => inst,
            Op::Const { rd: SCRATCH, value } => return self.scratch = Some(value),
            Op::Call { .. } | Op::Asm { .. } => return,
            _ => return self.sp = sp.filter(|_| !op.writes().contains(Reg::SP)),
        };
        let base = match inst.rs1 {
            Reg::SP => sp,
            Reg::S0 => fp,
            _ => None,
        };
        let address = shifted(base, inst.imm);
        match (inst.op, inst.op.format()) {
            (Opcode::CmPush, _) => {
                let regs = SAVED_ORDER[..inst.extra.into()].iter().rev().chain([&Reg::RA]);
                regs.zip(1..).for_each(|(&reg, index)| self.save(reg, shifted(sp, -4 * index), interest));
                self.move_sp(shifted(sp, -inst.imm));
            }
            (Opcode::CmPop, _) => self.move_sp(shifted(sp, inst.imm)),
            (Opcode::Addi, _) if inst.rd == Reg::SP => self.move_sp(address),
            _ if inst == Inst::r(Opcode::Add, Reg::SP, Reg::SP, SCRATCH) => {
                self.move_sp(scratch.and_then(|bytes| shifted(sp, bytes)))
            }
            _ if inst.rd == Reg::SP => self.sp = None,
            (Opcode::Addi, _) if inst.rd == Reg::S0 && inst.rs1 == Reg::SP => self.fp = address,
            _ if inst == Inst::mv(inst.rd, Reg::RA) => self.park(Some(inst.rd)),
            _ if parked.is_some_and(|reg| inst == Inst::mv(Reg::RA, reg)) => self.lost -= Reg::RA,
            (Opcode::Sw, _) | (_, Format::FloatStore) => self.save(inst.rs2, address, interest),
            (Opcode::Lw, _) | (_, Format::FloatLoad) if address.is_some() && self.slot(inst.rd) == address => {
                self.lost -= inst.rd
            }
            _ => {}
        }
    }

    /// Takes on the effect of a shared routine, which returns in the state `exit`.
    pub fn run_routine(&mut self, exit: &State, interest: Interest) {
        let (sp, had_link) = (self.sp, !self.lost.contains(Reg::RA));
        exit.slots.iter().for_each(|&(reg, offset)| self.save(reg, shifted(sp, offset), interest));
        self.overwrite(exit.lost, interest);
        self.parked = self.parked.or(exit.parked.filter(|_| had_link));
        self.fp = exit.fp.and_then(|offset| shifted(sp, offset)).or(self.fp);
        self.scratch = exit.scratch.or(self.scratch);
        self.move_sp(exit.sp.and_then(|offset| shifted(sp, offset)));
    }

    fn park(&mut self, holder: Option<Reg>) {
        self.parked = self.parked.or(holder.filter(|_| !self.lost.contains(Reg::RA)));
    }

    fn save(&mut self, reg: Reg, address: Option<i32>, interest: Interest) {
        if (interest.saved - self.lost).contains(reg) && self.slot(reg).is_none() {
            self.slots.extend(address.map(|address| (reg, address)));
        }
    }

    /// An epilogue gives up a slot only after it has reloaded the register.
    fn move_sp(&mut self, to: Option<i32>) {
        self.sp = to;
        let is_freed = |offset: i32| to.is_some_and(|sp| offset < sp);
        self.lost -= self.slots.iter().filter(|slot| is_freed(slot.1)).map(|slot| slot.0).collect::<RegSet>();
        self.slots.retain(|slot| !is_freed(slot.1));
    }
}

fn shifted(offset: Option<i32>, by: i32) -> Option<i32> {
    offset?.checked_add(by)
}
