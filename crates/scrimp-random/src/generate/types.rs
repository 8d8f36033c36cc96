//! The types of generated values, and their constants.

use std::fmt;

use fastrand::Rng;
use scrimp_ir::ApInt;

use super::dice::Dice;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ty {
    /// `lanes` is zero for a scalar.
    Int {
        bits: u32,
        lanes: u32,
    },
    Float {
        bits: u32,
        lanes: u32,
    },
    /// Points to [`REACH`] initialized bytes, aligned to four.
    Ptr,
    Aggregate(&'static Shape),
}

/// How many bytes lie behind a pointer variable.
pub const REACH: u32 = 32;

/// An array or structure.
#[derive(PartialEq, Eq)]
pub struct Shape {
    name: &'static str,
    /// A constant with `$` for each leaf.
    template: &'static str,
    /// The path and type of each scalar.
    pub leaves: &'static [(&'static str, Ty)],
}

pub const fn int(bits: u32) -> Ty {
    Ty::Int { bits, lanes: 0 }
}

pub const fn float(bits: u32) -> Ty {
    Ty::Float { bits, lanes: 0 }
}

pub const I1: Ty = int(1);
pub const I32: Ty = int(32);

#[rustfmt::skip]
const SHAPES: &[Shape] = &[
    Shape { name: "{ i32, i32 }", template: "{ $, $ }", leaves: &[("0", I32), ("1", I32)] },
    Shape { name: "{ i8, i64 }", template: "{ $, $ }", leaves: &[("0", int(8)), ("1", int(64))] },
    Shape { name: "{ i1, i16, i33 }", template: "{ $, $, $ }", leaves: &[("0", I1), ("1", int(16)), ("2", int(33))] },
    Shape { name: "<{ i8, i32 }>", template: "<{ $, $ }>", leaves: &[("0", int(8)), ("1", I32)] },
    Shape { name: "{ float, i32 }", template: "{ $, $ }", leaves: &[("0", float(32)), ("1", I32)] },
    Shape { name: "[2 x i32]", template: "[$, $]", leaves: &[("0", I32), ("1", I32)] },
    Shape { name: "[3 x i16]", template: "[$, $, $]", leaves: &[("0", int(16)), ("1", int(16)), ("2", int(16))] },
    Shape {
        name: "{ [2 x i8], { i32, double } }",
        template: "{ [2 x i8] [$, $], { i32, double } { $, $ } }",
        leaves: &[("0, 0", int(8)), ("0, 1", int(8)), ("1, 0", I32), ("1, 1", float(64))],
    },
];

impl Ty {
    /// The width of a scalar or of one lane.
    pub fn bits(self) -> u32 {
        if let Ty::Int { bits, .. } | Ty::Float { bits, .. } = self { bits } else { 32 }
    }

    pub fn lanes(self) -> u32 {
        if let Ty::Int { lanes, .. } | Ty::Float { lanes, .. } = self { lanes } else { 0 }
    }

    pub fn total_bits(self) -> u32 {
        self.bits() * self.lanes().max(1)
    }

    pub fn with_lanes(self, lanes: u32) -> Ty {
        if let Ty::Float { bits, .. } = self { Ty::Float { bits, lanes } } else { Ty::Int { bits: self.bits(), lanes } }
    }

    /// Integers of another width, in as many lanes.
    pub fn ints(self, bits: u32) -> Ty {
        Ty::Int { bits, lanes: self.lanes() }
    }

    /// A constant with `number` in every lane.
    pub fn splat(self, number: impl fmt::Display) -> String {
        if self.lanes() == 0 { number.to_string() } else { format!("splat ({} {number})", self.with_lanes(0)) }
    }

    /// A constant whose scalars come from `scalar`.
    pub fn constant_of(self, mut scalar: impl FnMut(Ty) -> String) -> String {
        let mut typed = |ty| format!("{ty} {}", scalar(ty));
        match self {
            Ty::Aggregate(shape) => {
                shape.leaves.iter().fold(shape.template.to_owned(), |text, &(_, ty)| text.replacen('$', &typed(ty), 1))
            }
            _ if self.lanes() == 0 => scalar(self),
            _ => format!("<{}>", (0..self.lanes()).map(|_| typed(self.with_lanes(0))).collect::<Vec<_>>().join(", ")),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Ty::Int { bits, lanes: 0 } => write!(formatter, "i{bits}"),
            Ty::Float { bits: 32, lanes: 0 } => formatter.write_str("float"),
            Ty::Float { bits: 64, lanes: 0 } => formatter.write_str("double"),
            Ty::Float { lanes: 0, .. } => formatter.write_str("fp128"),
            Ty::Ptr => formatter.write_str("ptr"),
            Ty::Aggregate(shape) => formatter.write_str(shape.name),
            _ => write!(formatter, "<{} x {}>", self.lanes(), self.with_lanes(0)),
        }
    }
}

/// Which types a group of functions uses beyond those of plain C.
#[derive(Clone, Copy)]
pub struct Palette {
    odd_widths: bool,
    pub floats: bool,
    pub vectors: bool,
    aggregates: bool,
}

impl Palette {
    pub fn new(dice: &mut Dice) -> Palette {
        let [odd_widths, floats, vectors, aggregates] = [35, 20, 15, 25].map(|chance| dice.percent(chance));
        Palette { odd_widths, floats, vectors, aggregates }
    }

    pub fn width(self, dice: &mut Dice) -> u32 {
        let [usual, edge, small, any] = [
            dice.pick(&[1, 8, 8, 16, 16, 32, 32, 32, 32, 32, 32, 32, 64, 64]),
            dice.pick(&[2, 7, 24, 31, 33, 48, 63, 65, 96, 127, 128, 129]),
            dice.between(1, 64),
            dice.between(1, 200),
        ];
        if self.odd_widths { dice.pick(&[usual, usual, usual, usual, edge, small, small, any]) } else { usual }
    }

    pub fn float_width(self, dice: &mut Dice) -> u32 {
        dice.pick(&[32, 32, 32, 64, 64, if self.odd_widths { 128 } else { 64 }])
    }

    /// Any type but a pointer.
    pub fn data_type(self, dice: &mut Dice) -> Ty {
        let (bits, float_bits, lanes) = (self.width(dice), self.float_width(dice), dice.pick(&[1, 2, 2, 3, 4, 4]));
        match dice.below(16) {
            0..4 if self.floats => float(float_bits),
            4..7 if self.vectors => Ty::Int { bits: bits.min(64), lanes },
            7 if self.vectors && self.floats => Ty::Float { bits: float_bits.min(64), lanes },
            8..11 if self.aggregates => Ty::Aggregate(&SHAPES[dice.below(SHAPES.len() as u32) as usize]),
            _ => int(bits),
        }
    }
}

impl Dice {
    /// A constant that often lies at an edge, and may differ between copies.
    pub fn constant(&mut self, ty: Ty) -> String {
        let mut rng = Rng::with_seed(self.varying_seed(1));
        let (seed, is_splat) = (rng.u64(..), ty.lanes() != 0 && rng.bool());
        ty.constant_of(|ty| {
            if is_splat {
                rng.seed(seed);
            }
            if let Ty::Float { bits, .. } = ty {
                float_constant(&mut rng, bits)
            } else {
                integer(&mut rng, ty.bits()).to_bigint().to_string()
            }
        })
    }

    pub fn integer(&mut self, bits: u32) -> ApInt {
        integer(&mut Rng::with_seed(self.varying_seed(1)), bits)
    }
}

fn integer(rng: &mut Rng, bits: u32) -> ApInt {
    let nudge = ApInt::signed(bits, rng.i64(-1..=1));
    match rng.u8(..12) {
        0 | 1 => nudge,
        2..5 => ApInt::signed(bits, rng.i64(-8..40)),
        5 => &ApInt::signed(bits, [32, -32, 128, 256, 2048, -2048, 4096, 65536][rng.usize(..8)]) + &nudge,
        6 => &ApInt::signed_min(bits) + &nudge,
        7 => &ApInt::new(bits, 1).shl(rng.u32(..bits)) + &nudge,
        8 => ApInt::low_bits(bits, rng.u32(..=bits)).shl(if rng.bool() { 0 } else { rng.u32(..bits) }),
        9 => ApInt::signed(bits, rng.i16(..).into()),
        _ => ApInt::from_le_bytes(
            bits,
            &std::iter::repeat_with(|| rng.u8(..)).take(bits.div_ceil(8) as usize).collect::<Vec<_>>(),
        ),
    }
}

fn float_constant(rng: &mut Rng, bits: u32) -> String {
    let edges = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 2147483648.0, 4294967296.0, 1e-40, 3e38, f64::INFINITY, f64::NAN];
    let value = match rng.u8(..4) {
        0 => edges[rng.usize(..edges.len())],
        1 => f64::from(rng.i8(..)) / 4.0,
        _ => (rng.f64() - 0.5) * f64::from(1u32 << rng.u32(..32)) * 8.0,
    };
    float_literal(value, bits)
}

/// `value`, rounded to a format.
pub fn float_literal(value: f64, bits: u32) -> String {
    match bits {
        _ if value.is_nan() && bits != 128 => "0x7FF8000000000000".to_owned(),
        32 => format!("0x{:016X}", f64::from(value as f32).to_bits()),
        64 => format!("0x{:016X}", value.to_bits()),
        _ => {
            let exponent = match value.to_bits() >> 52 & 0x7ff {
                0 => 0,
                0x7ff => 0x7fff,
                biased => biased + (16383 - 1023),
            };
            let fraction = value.to_bits() & ((1 << 52) - 1);
            format!("0xL{:016X}{:016X}", fraction << 60, value.to_bits() & 1 << 63 | exponent << 48 | fraction >> 4)
        }
    }
}
