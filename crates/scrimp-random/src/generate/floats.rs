//! Float operations whose results every machine agrees on, up to the bits of a NaN.

use scrimp_ir::FloatPred;

use super::MASKED;
use super::body::Body;
use super::types::{Ty, float_literal};

impl Body<'_> {
    pub fn float_operation(&mut self, ty: Ty, depth: u32) -> String {
        let left = self.expression(ty, depth);
        let flags = self.dice.vary(&["", "", "", "nnan", "ninf"]);
        // The C library has few functions for `fp128`.
        match self.dice.below(if ty.bits() == 128 { 10 } else { 14 }) {
            0 => value!(self, "fneg {flags} {ty} {left}"),
            1 => value!(self, "call {ty} @llvm.fabs({ty} {left})"),
            2 => {
                let sign = self.operand(ty, depth);
                value!(self, "call {ty} @llvm.copysign({ty} {left}, {ty} {})", self.without_nan(sign, ty))
            }
            10 | 11 => {
                let name = self.dice.vary(&["sqrt", "floor", "ceil", "trunc", "round", "rint"]);
                // picolibc rounds some larger numbers wrongly.
                let [limit, other] = [1e6, -2.5].map(|number| ty.splat(float_literal(number, ty.bits())));
                let size = value!(self, "call {ty} @llvm.fabs({ty} {left})");
                let is_large = value!(self, "fcmp ogt {ty} {size}, {limit}");
                let small = value!(self, "select {} {is_large}, {ty} {other}, {ty} {left}", ty.ints(1));
                value!(self, "call {ty} @llvm.{name}({ty} {small})")
            }
            12 => {
                let name = self.dice.vary(&["minnum", "maxnum", "minimum", "maximum"]);
                let result = value!(self, "call {ty} @llvm.{name}({ty} {left}, {ty} {})", self.operand(ty, depth));
                // `minnum` may return either of two zeros.
                if name.ends_with("num") {
                    value!(self, "fadd {ty} {result}, {}", ty.splat(float_literal(0.0, ty.bits())))
                } else {
                    result
                }
            }
            13 => value!(self, "frem {ty} {left}, {}", self.operand(ty, depth)),
            _ => {
                let operator = self.dice.vary(&["fadd", "fsub", "fmul", "fdiv"]);
                value!(self, "{operator} {flags} {ty} {left}, {}", self.operand(ty, depth))
            }
        }
    }

    pub fn float_condition(&mut self, mask: Ty, depth: u32) -> String {
        let ty = Ty::Float { bits: self.palette.float_width(self.dice), lanes: mask.lanes() };
        let left = self.expression(ty, depth);
        if self.dice.percent(15) {
            // Quiet and signalling NaNs go together.
            let classes = self.dice.below(256) << 2 | self.dice.pick(&[0, 3]);
            return value!(self, "call {mask} @llvm.is.fpclass({ty} {left}, i32 {classes})");
        }
        value!(self, "fcmp {} {ty} {left}, {}", self.dice.vary(FloatPred::ALL).name(), self.operand(ty, depth))
    }

    /// `sign` is `s` or `u`.
    pub fn float_to_int(&mut self, value: &str, from: Ty, to: Ty, sign: &str) -> String {
        if self.dice.percent(50) {
            return value!(self, "call {to} @llvm.fpto{sign}i.sat({from} {value})");
        }
        let end = 2f64.powi(to.bits() as i32 - i32::from(sign == "s"));
        let [start, end] =
            [if sign == "s" { -end } else { 0.0 }, end].map(|bound| from.splat(float_literal(bound, from.bits())));
        let (above, below) =
            (value!(self, "fcmp oge {from} {value}, {start}"), value!(self, "fcmp olt {from} {value}, {end}"));
        let fits = value!(self, "and {} {above}, {below}", to.ints(1));
        let result = self.define(MASKED, format!("fpto{sign}i {from} {value} to {to}"));
        value!(self, "select {} {fits}, {to} {result}, {to} {}", to.ints(1), self.dice.constant(to))
    }
}
