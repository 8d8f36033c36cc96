//! Operand formats: which operands an instruction has, and where their bits go.

use super::Inst;
use crate::Reg;

macro_rules! formats {
    ($($(#[$doc:meta])* $name:ident [$($operand:ident)*];)*) => {
        /// A list of operands that several opcodes share. Each variant shows the [`Inst`] fields it uses.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Format {
            $($(#[$doc])* $name,)*
        }

        impl Format {
            /// The operands, in the order of assembly text.
            pub fn operands(self) -> &'static [Operand] {
                match self {
                    $(Format::$name => &[$(Operand::$operand),*],)*
                }
            }
        }
    };
}

formats! {
    /// No operands.
    Bare [];
    /// `rd, rs1, rs2`
    Binary [Rd Rs1 Rs2];
    /// `rd, rs1`
    Unary [Rd Rs1];
    /// `rs1, rs2`
    Sources [Rs1 Rs2];
    /// `rd, rs1, imm`
    Immediate [Rd Rs1 Signed12];
    /// `rd, rs1, imm`, from 0 to 31
    Shift [Rd Rs1 ShiftAmount];
    /// `rd, imm`, where `imm` is the 20-bit field, not yet shifted
    Upper [Rd Upper20];
    /// `rd, imm(rs1)`; `jalr` too
    Load [Rd LoadAddress];
    /// `rs2, imm(rs1)`
    Store [Rs2 StoreAddress];
    /// `rs1, rs2, imm`
    Branch [Rs1 Rs2 BranchOffset];
    /// `rd, imm`
    Jump [Rd JumpOffset];
    /// `imm` holds the predecessor set in bits 7 to 4 and the successor set below, each as `iorw`.
    Fence [FenceSets];
    /// `rd, imm, rs1`, where `imm` is the CSR
    Csr [Rd Csr Rs1];
    /// `rd, imm, extra`, where `imm` is the CSR
    CsrImmediate [Rd Csr CsrValue];
    /// `rd, (rs1)`, with an ordering
    LoadReserved [Ordering Rd Address];
    /// `rd, rs2, (rs1)`, with an ordering
    Atomic [Ordering Rd Rs2 Address];
    /// `rd, imm(rs1)`
    FloatLoad [Fd LoadAddress];
    /// `rs2, imm(rs1)`
    FloatStore [Fs2 StoreAddress];
    /// `rd, rs1, rs2, rs3`, with a rounding mode
    FloatFused [Fd Fs1 Fs2 Fs3 Rounding];
    /// `rd, rs1, rs2`, with a rounding mode
    FloatRounded [Fd Fs1 Fs2 Rounding];
    /// `rd, rs1, rs2`
    FloatBinary [Fd Fs1 Fs2];
    /// `rd, rs1`
    FloatUnary [Fd Fs1];
    /// `rd, rs1`, with a rounding mode
    FloatUnaryRounded [Fd Fs1 Rounding];
    /// `rd, rs1, rs2`, into an integer register
    FloatCompare [Rd Fs1 Fs2];
    /// `rd, rs1`, into an integer register
    FromFloat [Rd Fs1];
    /// `rd, rs1`, into an integer register, with a rounding mode
    FromFloatRounded [Rd Fs1 Rounding];
    /// `rd, rs1`, from an integer register
    ToFloat [Fd Rs1];
    /// `rd, rs1`, from an integer register, with a rounding mode
    ToFloatRounded [Fd Rs1 Rounding];
    /// See [`Inst::push_pop`].
    Push [RegisterList FrameGrowth];
    /// See [`Inst::push_pop`].
    Pop [RegisterList FrameRelease];
    /// `rs1, rs2`, both among s0 to s7
    MovePair [Saved1 Saved2];
}

/// One operand of a [`Format`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// An integer register in `rd`.
    Rd,
    /// An integer register in `rs1`.
    Rs1,
    /// An integer register in `rs2`.
    Rs2,
    /// A float register in `rd`.
    Fd,
    /// A float register in `rs1`.
    Fs1,
    /// A float register in `rs2`.
    Fs2,
    /// A float register in `rs3`.
    Fs3,
    /// A signed 12-bit `imm`.
    Signed12,
    /// A five-bit `imm`.
    ShiftAmount,
    /// A 20-bit `imm`.
    Upper20,
    /// `imm(rs1)`, laid out as for loads.
    LoadAddress,
    /// `imm(rs1)`, laid out as for stores.
    StoreAddress,
    /// `(rs1)`
    Address,
    /// An even 13-bit distance in `imm`.
    BranchOffset,
    /// An even 21-bit distance in `imm`.
    JumpOffset,
    /// Both sets of a fence, in `imm`.
    FenceSets,
    /// A CSR's number in `imm`.
    Csr,
    /// A five-bit value in `extra`.
    CsrValue,
    /// The acquire (2) and release (1) bits in `extra`, written as a suffix of the mnemonic.
    Ordering,
    /// A [`Rounding`](super::Rounding) in `extra`.
    Rounding,
    /// In `extra`, how many s registers go with `ra`.
    RegisterList,
    /// The frame size in `imm`, written negated.
    FrameGrowth,
    /// The frame size in `imm`.
    FrameRelease,
    /// One of s0 to s7 in `rs1`.
    Saved1,
    /// One of s0 to s7 in `rs2`.
    Saved2,
}

/// The encoding of each [`Rounding`](super::Rounding).
const ROUNDING_CODES: [u32; 6] = [7, 0, 1, 2, 3, 4];

impl Operand {
    /// The least and greatest value of `imm` and the step between values, for operands that use it on their own.
    pub fn immediate_range(self) -> Option<(i32, i32, i32)> {
        Some(match self {
            Self::Signed12 | Self::LoadAddress | Self::StoreAddress => (-2048, 2047, 1),
            Self::ShiftAmount => (0, 31, 1),
            Self::Upper20 => (0, 0xf_ffff, 1),
            Self::BranchOffset => (-4096, 4094, 2),
            Self::JumpOffset => (-(1 << 20), (1 << 20) - 2, 2),
            Self::FenceSets => (0, 255, 1),
            Self::Csr => (0, 4095, 1),
            _ => return None,
        })
    }

    /// Whether `value` lies in [`Operand::immediate_range`].
    pub fn fits(self, value: i64) -> bool {
        self.immediate_range().is_some_and(|(least, greatest, step)| {
            (i64::from(least)..=i64::from(greatest)).contains(&value) && value & i64::from(step - 1) == 0
        })
    }

    /// Whether this operand of `inst` can be encoded.
    pub(crate) fn is_valid(self, inst: Inst) -> bool {
        let is_saved = |reg: Reg| matches!(reg.0, 8 | 9 | 18..=23);
        match self {
            Self::Rd => !inst.rd.is_float(),
            Self::Rs1 | Self::Address => !inst.rs1.is_float(),
            Self::Rs2 => !inst.rs2.is_float(),
            Self::Fd => inst.rd.is_float(),
            Self::Fs1 => inst.rs1.is_float(),
            Self::Fs2 => inst.rs2.is_float(),
            Self::Fs3 => inst.rs3.is_float(),
            Self::LoadAddress | Self::StoreAddress => !inst.rs1.is_float() && self.fits(inst.imm.into()),
            Self::CsrValue => inst.extra < 32,
            Self::Ordering => inst.extra < 4,
            Self::Rounding => usize::from(inst.extra) < ROUNDING_CODES.len(),
            Self::RegisterList => inst.extra <= 10 || inst.extra == 12,
            Self::FrameGrowth | Self::FrameRelease => {
                matches!(inst.imm.wrapping_sub(Inst::least_push_frame(inst.extra)), 0 | 16 | 32 | 48)
            }
            Self::Saved1 => is_saved(inst.rs1),
            Self::Saved2 => is_saved(inst.rs2) && (inst.op != super::Opcode::CmMvsa01 || inst.rs1 != inst.rs2),
            _ => self.fits(inst.imm.into()),
        }
    }

    /// The bits that this operand of `inst` contributes.
    pub(crate) fn encode(self, inst: Inst) -> u32 {
        let extra = u32::from(inst.extra);
        match self {
            Self::Rd | Self::Fd => inst.rd.number() << 7,
            Self::Rs1 | Self::Fs1 | Self::Address => inst.rs1.number() << 15,
            Self::Rs2 | Self::Fs2 => inst.rs2.number() << 20,
            Self::Fs3 => inst.rs3.number() << 27,
            Self::LoadAddress | Self::StoreAddress => inst.rs1.number() << 15 | self.place_immediate(inst.imm),
            Self::CsrValue => (extra & 31) << 15,
            Self::Ordering => (extra & 3) << 25,
            Self::Rounding => ROUNDING_CODES[usize::from(inst.extra)] << 12,
            Self::RegisterList => (extra + 4).min(15) << 4,
            Self::FrameGrowth | Self::FrameRelease => {
                ((inst.imm - Inst::least_push_frame(inst.extra)) as u32 & 0x30) >> 2
            }
            Self::Saved1 => (inst.rs1.number() & 7) << 7,
            Self::Saved2 => (inst.rs2.number() & 7) << 2,
            _ => self.place_immediate(inst.imm),
        }
    }

    /// Scatters an immediate over its field.
    pub(crate) fn place_immediate(self, imm: i32) -> u32 {
        let bits = |low: u32, count: u32| (imm as u32 >> low) & ((1 << count) - 1);
        match self {
            Self::ShiftAmount => bits(0, 5) << 20,
            Self::Upper20 => bits(0, 20) << 12,
            Self::StoreAddress => bits(5, 7) << 25 | bits(0, 5) << 7,
            Self::BranchOffset => bits(12, 1) << 31 | bits(5, 6) << 25 | bits(1, 4) << 8 | bits(11, 1) << 7,
            Self::JumpOffset => bits(20, 1) << 31 | bits(1, 10) << 21 | bits(11, 1) << 20 | bits(12, 8) << 12,
            Self::FenceSets => bits(0, 8) << 20,
            _ => bits(0, 12) << 20,
        }
    }

    /// Reads this operand from `word` into `inst`. Reserved values come out invalid.
    pub(crate) fn decode(self, word: u32, inst: &mut Inst) {
        let bits = |low: u32, count: u32| ((word >> low) & ((1 << count) - 1)) as i32;
        let sign = word as i32 >> 31;
        let number = |low| bits(low, 5) as u8;
        let saved = |code: i32| Reg(code as u8 + if code < 2 { 8 } else { 16 });
        match self {
            Self::Rd => inst.rd = Reg::x(number(7)),
            Self::Rs1 | Self::Address => inst.rs1 = Reg::x(number(15)),
            Self::Rs2 => inst.rs2 = Reg::x(number(20)),
            Self::Fd => inst.rd = Reg::f(number(7)),
            Self::Fs1 => inst.rs1 = Reg::f(number(15)),
            Self::Fs2 => inst.rs2 = Reg::f(number(20)),
            Self::Fs3 => inst.rs3 = Reg::f(number(27)),
            Self::Signed12 => inst.imm = word as i32 >> 20,
            Self::ShiftAmount => inst.imm = bits(20, 5),
            Self::Upper20 => inst.imm = bits(12, 20),
            Self::LoadAddress => (inst.rs1, inst.imm) = (Reg::x(number(15)), word as i32 >> 20),
            Self::StoreAddress => {
                (inst.rs1, inst.imm) = (Reg::x(number(15)), sign << 12 | bits(25, 7) << 5 | bits(7, 5))
            }
            Self::BranchOffset => inst.imm = sign << 12 | bits(7, 1) << 11 | bits(25, 6) << 5 | bits(8, 4) << 1,
            Self::JumpOffset => inst.imm = sign << 20 | bits(12, 8) << 12 | bits(20, 1) << 11 | bits(21, 10) << 1,
            Self::FenceSets => inst.imm = bits(20, 8),
            Self::Csr => inst.imm = bits(20, 12),
            Self::CsrValue => inst.extra = number(15),
            Self::Ordering => inst.extra = bits(25, 2) as u8,
            Self::Rounding => {
                let mode = ROUNDING_CODES.iter().position(|&code| code == bits(12, 3) as u32);
                inst.extra = mode.map_or(u8::MAX, |mode| mode as u8);
            }
            Self::RegisterList => inst.extra = if bits(4, 4) == 15 { 12 } else { (bits(4, 4) as u8).wrapping_sub(4) },
            Self::FrameGrowth | Self::FrameRelease => inst.imm = Inst::least_push_frame(inst.extra) + 16 * bits(2, 2),
            Self::Saved1 => inst.rs1 = saved(bits(7, 3)),
            Self::Saved2 => inst.rs2 = saved(bits(2, 3)),
        }
    }
}
