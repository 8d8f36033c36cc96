//! Calling conventions: which registers carry arguments and results, and which a call destroys.

use scrimp_ir::Align;
use scrimp_mc::{Abi, Reg};
use smallvec::SmallVec;

use crate::pinning::{self, Pins};
use crate::regs::RegSet;

/// The psABI uses the first eight, or six on RV32E. LLVM's `fastcc` and our private convention use them all.
const ARGUMENTS: [Reg; 12] =
    [Reg::A0, Reg::A1, Reg::A2, Reg::A3, Reg::A4, Reg::A5, Reg::A6, Reg::A7, Reg::T3, Reg::T4, Reg::T5, Reg::T6];

/// Who may call a function, which decides how freely its registers can be chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Anyone who follows the psABI.
    Standard,
    /// Code that LLVM or we compiled for `fastcc`.
    Fast,
    /// Only direct calls in this module.
    Private,
}

#[derive(Clone, Copy, Debug)]
pub struct Convention {
    pub audience: Audience,
    pub abi: Abi,
    /// What a call may overwrite.
    pub clobbers: RegSet,
    pub pins: Pins,
}

/// Where one word of an argument goes.
#[derive(Clone, Copy, Debug)]
pub enum Home {
    Reg(Reg),
    /// At this offset from the caller's `sp`.
    Stack(u32),
}

pub enum Passing {
    Direct(SmallVec<[Home; 2]>),
    /// The address of a copy is passed.
    Indirect(Home),
}

/// Places the arguments of one call, from first to last.
pub struct Assigner {
    convention: Convention,
    used: usize,
    pub stack_bytes: u32,
}

impl Convention {
    fn arguments(self) -> &'static [Reg] {
        match (self.abi, self.audience) {
            (Abi::Ilp32e, _) => &ARGUMENTS[..6],
            (_, Audience::Standard) => &ARGUMENTS[..8],
            _ => &ARGUMENTS,
        }
    }

    /// The saved register that carries a parameter, if any does.
    pub fn pinned(self, parameter: usize) -> Option<Reg> {
        self.pins
            .iter()
            .position(|pin| pin.is_some_and(|pin| usize::from(pin) == parameter))
            .map(|slot| pinning::REGISTERS[slot])
    }

    pub fn assigner(self) -> Assigner {
        Assigner { convention: self, used: 0, stack_bytes: 0 }
    }

    /// The registers for a result of so many words; `None` if the caller must pass a pointer instead.
    pub fn result_registers(self, words: usize) -> Option<&'static [Reg]> {
        self.arguments().get(..words).filter(|_| words <= 2 || self.audience == Audience::Private)
    }
}

impl Assigner {
    /// The argument registers that are taken so far, and the rest.
    pub fn registers(&self) -> (&'static [Reg], &'static [Reg]) {
        self.convention.arguments().split_at(self.used)
    }

    pub fn word(&mut self) -> Home {
        if let Some(&reg) = self.registers().1.first() {
            self.used += 1;
            return Home::Reg(reg);
        }
        self.stack_bytes += 4;
        Home::Stack(self.stack_bytes - 4)
    }

    pub fn assign(&mut self, parameter: usize, words: usize, align: Align, variadic: bool) -> Passing {
        if let Some(reg) = self.convention.pinned(parameter) {
            return Passing::Direct([Home::Reg(reg)].into_iter().collect());
        }
        let private = self.convention.audience == Audience::Private;
        if words > 2 && !(private && words <= self.registers().1.len()) {
            return Passing::Indirect(self.word());
        }
        if words == 2 && align.bytes() >= 8 && self.convention.abi != Abi::Ilp32e {
            self.used += if variadic { self.used % 2 } else { 0 };
            if self.registers().1.is_empty() {
                self.stack_bytes = self.stack_bytes.next_multiple_of(8);
            }
        }
        Passing::Direct((0..words).map(|_| self.word()).collect())
    }
}
