//! The integer and float registers.

use std::fmt;

/// A register: x0 to x31 are 0 to 31, and f0 to f31 are 32 to 63.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u8);

macro_rules! registers {
    ($($constant:ident $name:literal $index:literal,)*) => {
        impl Reg {
            $(#[doc = concat!("`", $name, "`")] pub const $constant: Reg = Reg($index);)*
        }
        const NAMES: [&str; 64] = [$($name),*];
    };
}

registers! {
    ZERO "zero" 0, RA "ra" 1, SP "sp" 2, GP "gp" 3,
    TP "tp" 4, T0 "t0" 5, T1 "t1" 6, T2 "t2" 7,
    S0 "s0" 8, S1 "s1" 9, A0 "a0" 10, A1 "a1" 11,
    A2 "a2" 12, A3 "a3" 13, A4 "a4" 14, A5 "a5" 15,
    A6 "a6" 16, A7 "a7" 17, S2 "s2" 18, S3 "s3" 19,
    S4 "s4" 20, S5 "s5" 21, S6 "s6" 22, S7 "s7" 23,
    S8 "s8" 24, S9 "s9" 25, S10 "s10" 26, S11 "s11" 27,
    T3 "t3" 28, T4 "t4" 29, T5 "t5" 30, T6 "t6" 31,
    FT0 "ft0" 32, FT1 "ft1" 33, FT2 "ft2" 34, FT3 "ft3" 35,
    FT4 "ft4" 36, FT5 "ft5" 37, FT6 "ft6" 38, FT7 "ft7" 39,
    FS0 "fs0" 40, FS1 "fs1" 41, FA0 "fa0" 42, FA1 "fa1" 43,
    FA2 "fa2" 44, FA3 "fa3" 45, FA4 "fa4" 46, FA5 "fa5" 47,
    FA6 "fa6" 48, FA7 "fa7" 49, FS2 "fs2" 50, FS3 "fs3" 51,
    FS4 "fs4" 52, FS5 "fs5" 53, FS6 "fs6" 54, FS7 "fs7" 55,
    FS8 "fs8" 56, FS9 "fs9" 57, FS10 "fs10" 58, FS11 "fs11" 59,
    FT8 "ft8" 60, FT9 "ft9" 61, FT10 "ft10" 62, FT11 "ft11" 63,
}

impl Reg {
    /// The integer register with this number.
    pub const fn x(number: u8) -> Reg {
        Reg(number)
    }

    /// The float register with this number.
    pub const fn f(number: u8) -> Reg {
        Reg(32 + number)
    }

    /// The index among all 64 registers.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The five-bit number that instructions hold.
    pub const fn number(self) -> u32 {
        self.0 as u32 & 31
    }

    /// Whether this is one of f0 to f31.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.0 >= 32
    }

    /// Whether the three-bit fields of compressed instructions can name it: x8 to x15 and f8 to f15.
    #[inline]
    pub const fn is_compressible(self) -> bool {
        self.0 & 0b11000 == 8
    }

    /// The name in the psABI.
    pub fn name(self) -> &'static str {
        NAMES[self.index()]
    }

    /// Parses `a0`, `x10`, `fp`, `fa0` or `f10`.
    pub fn parse(name: &str) -> Option<Reg> {
        let numbered = |prefix| {
            let digits =
                name.strip_prefix(prefix).filter(|digits| *digits == "0" || !digits.starts_with(['0', '+']))?;
            digits.parse().ok().filter(|&number| number < 32)
        };
        let named = || NAMES.iter().position(|&known| known == name).map(|index| Reg(index as u8));
        (name == "fp")
            .then_some(Reg::S0)
            .or_else(|| numbered('x').map(Reg::x))
            .or_else(|| numbered('f').map(Reg::f))
            .or_else(named)
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
