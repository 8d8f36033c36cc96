//! Calling conventions: which registers carry arguments and results, and which a call destroys.

use scrimp_ir::{Align, Type};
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

/// The size of the floats that an ABI passes in float registers, and keeps in the saved ones.
pub fn float_bytes(abi: Abi) -> u32 {
    match abi {
        Abi::Ilp32d => 8,
        Abi::Ilp32f => 4,
        _ => 0,
    }
}

/// Where one word of an argument goes.
#[derive(Clone, Copy, Debug)]
pub enum Home {
    Reg(Reg),
    /// At this offset from the caller's `sp`.
    Stack(u32),
}

pub enum Passing {
    Float(Reg),
    Direct(SmallVec<[Home; 2]>),
    /// The address of a copy is passed.
    Indirect(Home),
}

/// Places the arguments of one call, from first to last.
pub struct Assigner {
    convention: Convention,
    registers: &'static [Reg],
    used: usize,
    /// How many float registers there are from `fa0` on.
    floats: u8,
    floats_used: u8,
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
        Assigner { convention: self, registers: self.arguments(), used: 0, floats: 8, floats_used: 0, stack_bytes: 0 }
    }

    /// Whether a `part` of a result is a flag that the callee extends with zeros. No attribute can say so of a field.
    pub fn cleans_flag(self, result: Type, part: Type) -> bool {
        self.audience == Audience::Private && part == Type::I1 && result != Type::I1
    }

    /// Places the parts of a result. If one would go on the stack, the caller passes a pointer for the whole instead.
    pub fn result_assigner(self) -> Assigner {
        match self.audience {
            Audience::Private => self.assigner(),
            _ => Assigner { registers: &ARGUMENTS[..2], floats: 2, ..self.assigner() },
        }
    }
}

impl Assigner {
    /// The argument registers that are taken so far, and the rest.
    pub fn registers(&self) -> (&'static [Reg], &'static [Reg]) {
        self.registers.split_at(self.used)
    }

    /// The float registers that are taken so far.
    pub fn float_registers(&self) -> impl Iterator<Item = Reg> + use<> {
        (0..self.floats_used).map(|index| Reg(Reg::FA0.0 + index))
    }

    /// The next float register, if values of this type go in those and one is left.
    pub fn float(&mut self, ty: Type) -> Option<Reg> {
        let fits = ty.float_kind().is_some_and(|format| format.bits() <= 8 * float_bytes(self.convention.abi));
        (fits && self.floats_used < self.floats).then(|| {
            self.floats_used += 1;
            Reg(Reg::FA0.0 + self.floats_used - 1)
        })
    }

    pub fn word(&mut self) -> Home {
        if let Some(&reg) = self.registers().1.first() {
            self.used += 1;
            return Home::Reg(reg);
        }
        self.stack_bytes += 4;
        Home::Stack(self.stack_bytes - 4)
    }

    pub fn assign(&mut self, parameter: usize, ty: Type, words: usize, align: Align, variadic: bool) -> Passing {
        if let Some(reg) = self.convention.pinned(parameter) {
            return Passing::Direct([Home::Reg(reg)].into_iter().collect());
        } else if let Some(reg) = (!variadic).then(|| self.float(ty)).flatten() {
            return Passing::Float(reg);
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
