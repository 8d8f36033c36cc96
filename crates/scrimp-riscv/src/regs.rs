//! Sets of registers, and the roles that the psABI gives them.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

use scrimp_mc::Reg;

/// A set of integer and float registers.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RegSet(pub u64);

/// The s registers, in the order in which `cm.push` and the shared prologues save them.
pub const SAVED_ORDER: [Reg; 12] =
    [Reg::S0, Reg::S1, Reg::S2, Reg::S3, Reg::S4, Reg::S5, Reg::S6, Reg::S7, Reg::S8, Reg::S9, Reg::S10, Reg::S11];

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);
    pub const INTEGER: RegSet = RegSet(0xffff_ffff);
    pub const FLOAT: RegSet = RegSet(0xffff_ffff << 32);
    /// x0 to x15, which is all that RV32E has.
    pub const LOWER: RegSet = RegSet(0xffff);
    pub const COMPRESSIBLE: RegSet = RegSet(0xff00 | 0xff00 << 32);
    /// Registers with a fixed job, which are never allocated.
    pub const FIXED: RegSet = RegSet::of(&[Reg::ZERO, Reg::SP, Reg::GP, Reg::TP]);
    pub const SAVED: RegSet = RegSet::of(&SAVED_ORDER);
    /// fs0 to fs11.
    pub const SAVED_FLOAT: RegSet = RegSet(Self::SAVED.0 << 32);

    pub const fn of(regs: &[Reg]) -> RegSet {
        match regs {
            [] => RegSet(0),
            [first, rest @ ..] => RegSet(1 << first.0 | RegSet::of(rest).0),
        }
    }

    #[inline]
    pub fn contains(self, reg: Reg) -> bool {
        self.0 >> reg.0 & 1 == 1
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn intersects(self, other: RegSet) -> bool {
        self.0 & other.0 != 0
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    /// The members, lowest first.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || {
            let first = self.first()?;
            self.0 &= self.0 - 1;
            Some(first)
        })
    }

    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    /// A member, compressible if there is one.
    pub fn cheapest(self) -> Option<Reg> {
        (self & Self::COMPRESSIBLE).first().or(self.first())
    }
}

impl From<Reg> for RegSet {
    #[inline]
    fn from(reg: Reg) -> RegSet {
        RegSet(1 << reg.0)
    }
}

impl FromIterator<Reg> for RegSet {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> RegSet {
        regs.into_iter().fold(RegSet::EMPTY, |set, reg| set | reg)
    }
}

macro_rules! set_operators {
    ($($name:ident $method:ident $assign:ident $assign_method:ident $combine:expr;)*) => {$(
        impl<T: Into<RegSet>> $name<T> for RegSet {
            type Output = RegSet;
            #[inline]
            fn $method(self, other: T) -> RegSet {
                RegSet($combine(self.0, other.into().0))
            }
        }

        impl<T: Into<RegSet>> $assign<T> for RegSet {
            #[inline]
            fn $assign_method(&mut self, other: T) {
                *self = self.$method(other);
            }
        }
    )*};
}
set_operators! {
    BitOr bitor BitOrAssign bitor_assign u64::bitor;
    BitAnd bitand BitAndAssign bitand_assign u64::bitand;
    Sub sub SubAssign sub_assign |kept: u64, removed: u64| kept & !removed;
}

impl std::fmt::Debug for RegSet {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_set().entries(self.iter()).finish()
    }
}
