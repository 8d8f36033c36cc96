//! Integer operations and conditions.
//!
//! Flags are strewn at random, and those that a run breaks are taken off afterwards. The exception is an instruction
//! named with [`MASKED`]: it may be poison, but only where a `select` does not choose it.

use scrimp_ir::{ApInt, IntPred};

use super::MASKED;
use super::body::Body;
use super::types::{I1, Ty};

impl Body<'_> {
    pub fn int_operation(&mut self, ty: Ty, depth: u32) -> String {
        let kind = self.dice.below(100);
        if kind < 8 || (ty.bits() == 1 && kind < 60) {
            let truth = self.condition_of(ty.ints(1), depth);
            return self.resize(truth, ty.ints(1), ty);
        }
        let left = self.expression(ty, depth);
        match kind {
            ..58 => {
                let operation = self.arithmetic_operator();
                let right = self.operand(ty, depth);
                let (left, right) = if self.dice.percent(15) { (right, left) } else { (left, right) };
                value!(self, "{operation} {ty} {left}, {right}")
            }
            58..72 => {
                let operation =
                    self.dice.vary(&["shl", "shl nuw", "shl nsw", "lshr", "lshr", "lshr exact", "ashr", "ashr exact"]);
                value!(self, "{operation} {ty} {left}, {}", self.shift_amount(ty, depth))
            }
            72..78 => self.division(ty, &left, depth),
            78..84 => self.idiom(ty, &left, depth),
            84..88 => self.masked_poison(ty, &left, depth),
            _ => self.int_intrinsic(ty, &left, depth),
        }
    }

    fn arithmetic_operator(&mut self) -> String {
        let operator = self.dice.vary(&["add", "add", "add", "sub", "sub", "mul", "and", "and", "or", "xor"]);
        format!("{operator}{}", self.flags_for(operator))
    }

    pub fn flags_for(&mut self, operator: &str) -> &'static str {
        match operator {
            "add" | "sub" | "mul" => self.dice.vary(&["", "", " nsw", " nuw", " nuw nsw"]),
            "or" => self.dice.vary(&["", " disjoint"]),
            _ => self.dice.vary(&[""]),
        }
    }

    fn shift_amount(&mut self, ty: Ty, depth: u32) -> String {
        let bits = ty.bits();
        if self.dice.percent(65) || bits == 1 {
            return ty.splat(self.dice.varying_seed(1) % u64::from(bits));
        }
        let amount = self.expression(ty, depth);
        match bits.is_power_of_two() || self.dice.percent(50) {
            true => value!(self, "and {ty} {amount}, {}", ty.splat((1u32 << bits.ilog2()) - 1)),
            false => value!(self, "call {ty} @llvm.umin({ty} {amount}, {ty} {})", ty.splat(bits - 1)),
        }
    }

    fn division(&mut self, ty: Ty, left: &str, depth: u32) -> String {
        if ty.bits() < 3 {
            return value!(self, "udiv {ty} {left}, {}", ty.splat(1));
        }
        let operation = self.dice.vary(&["udiv", "sdiv", "urem", "srem", "udiv", "sdiv", "udiv exact", "sdiv exact"]);
        let divisor = if self.dice.percent(60) {
            let number = self.dice.integer(ty.bits());
            ty.splat(
                if number.is_zero() || number.is_all_ones() { ApInt::new(ty.bits(), 3) } else { number }.to_bigint(),
            )
        } else {
            let any = self.expression(ty, depth);
            let next = value!(self, "add {ty} {any}, {}", ty.splat(1));
            let is_safe = value!(self, "icmp ugt {ty} {next}, {}", ty.splat(1));
            value!(self, "select {} {is_safe}, {ty} {any}, {ty} {}", ty.ints(1), ty.splat(2))
        };
        value!(self, "{operation} {ty} {left}, {divisor}")
    }

    /// Operations that share an operand, as rewrite rules like them.
    fn idiom(&mut self, ty: Ty, left: &str, depth: u32) -> String {
        let (right, mask) = (self.operand(ty, depth), ty.ints(1));
        match self.dice.below(5) {
            0 => {
                let (amount, other) = (self.shift_amount(ty, 0), self.shift_amount(ty, 0));
                let (first, second) =
                    self.dice.pick(&[("shl", "ashr"), ("shl", "lshr"), ("lshr", "shl"), ("lshr", "lshr")]);
                let moved = value!(self, "{first} {ty} {left}, {amount}");
                value!(self, "{second} {ty} {moved}, {}", if self.dice.percent(60) { amount } else { other })
            }
            1 => {
                let truth = value!(self, "icmp {} {ty} {left}, {right}", self.predicate());
                let changed = value!(self, "{} {ty} {left}, {right}", self.arithmetic_operator());
                let negated = value!(self, "sub {ty} {}, {left}", ty.splat(0));
                let options = [left.to_owned(), left.to_owned(), right, changed, negated, ty.splat(0), ty.splat(-1)];
                value!(
                    self,
                    "select {mask} {truth}, {ty} {}, {ty} {}",
                    self.dice.pick(&options),
                    self.dice.pick(&options)
                )
            }
            _ => {
                let mut pool = vec![left.to_owned(), right, self.dice.constant(ty), ty.splat(self.dice.pick(&[-1, 1]))];
                let mut last = left.to_owned();
                for _ in 0..self.dice.between(2, 4) {
                    let first = if self.dice.percent(70) { last } else { self.dice.pick(&pool) };
                    last = value!(self, "{} {ty} {first}, {}", self.arithmetic_operator(), self.dice.pick(&pool));
                    pool.push(last.clone());
                }
                last
            }
        }
    }

    fn masked_poison(&mut self, ty: Ty, left: &str, depth: u32) -> String {
        let (right, mask) = (self.operand(ty, depth), ty.ints(1));
        let (is_poison, risky) = match self.dice.below(3) {
            0 if ty.bits() > 1 => {
                let too_far = value!(self, "icmp uge {ty} {right}, {}", ty.splat(ty.bits()));
                (too_far, format!("{} {ty} {left}, {right}", self.dice.vary(&["shl", "lshr", "ashr"])))
            }
            1 => {
                let is_zero = value!(self, "icmp eq {ty} {left}, {}", ty.splat(0));
                (is_zero, format!("call {ty} @llvm.{}({ty} {left}, i1 true)", self.dice.vary(&["ctlz", "cttz"])))
            }
            _ => {
                let (sign, operator) = (self.dice.vary(&["s", "u"]), self.dice.vary(&["add", "sub", "mul"]));
                let pair = value!(
                    self,
                    "call {{ {ty}, {mask} }} @llvm.{sign}{operator}.with.overflow({ty} {left}, {ty} {right})"
                );
                (
                    value!(self, "extractvalue {{ {ty}, {mask} }} {pair}, 1"),
                    format!("{operator} n{sign}w {ty} {left}, {right}"),
                )
            }
        };
        let mut risky = self.define(MASKED, risky);
        if self.dice.percent(20) {
            risky = value!(self, "freeze {ty} {risky}");
        }
        let other = self.dice.pick(&[
            right,
            ty.splat(0),
            ty.splat(-1),
            ty.splat(ApInt::new(ty.bits(), ty.bits().into()).to_bigint()),
        ]);
        value!(self, "select {mask} {is_poison}, {ty} {other}, {ty} {risky}")
    }

    fn int_intrinsic(&mut self, ty: Ty, left: &str, depth: u32) -> String {
        let sign = self.dice.vary(&["s", "u"]);
        match self.dice.below(12) {
            0 if ty.bits().is_multiple_of(16) => value!(self, "call {ty} @llvm.bswap({ty} {left})"),
            0 | 1 => value!(self, "call {ty} @llvm.{}({ty} {left})", self.dice.vary(&["ctpop", "bitreverse"])),
            2 | 3 => {
                value!(self, "call {ty} @llvm.{}({ty} {left}, i1 false)", self.dice.vary(&["abs", "ctlz", "cttz"]))
            }
            4 => {
                let low = if self.dice.percent(50) { left.to_owned() } else { self.operand(ty, depth) };
                let (direction, amount) = (self.dice.vary(&["l", "r"]), self.operand(ty, depth));
                value!(self, "call {ty} @llvm.fsh{direction}({ty} {left}, {ty} {low}, {ty} {amount})")
            }
            5 => value!(self, "call {ty} @llvm.{sign}shl.sat({ty} {left}, {ty} {})", self.shift_amount(ty, depth)),
            6 if ty.bits() > 1 => {
                let from = ty.ints(self.palette.width(self.dice));
                let (first, second) = (self.resize(left.to_owned(), ty, from), self.operand(from, depth));
                value!(self, "call {ty} @llvm.{sign}cmp({from} {first}, {from} {second})")
            }
            7 | 8 => {
                let (operator, right, mask) =
                    (self.dice.vary(&["add", "sub", "mul"]), self.operand(ty, depth), ty.ints(1));
                let pair = value!(
                    self,
                    "call {{ {ty}, {mask} }} @llvm.{sign}{operator}.with.overflow({ty} {left}, {ty} {right})"
                );
                let [result, overflow] =
                    [0, 1].map(|part| value!(self, "extractvalue {{ {ty}, {mask} }} {pair}, {part}"));
                value!(self, "xor {ty} {result}, {}", self.resize(overflow, mask, ty))
            }
            _ => {
                let name = self.dice.vary(&["min", "max", "add.sat", "sub.sat"]);
                value!(self, "call {ty} @llvm.{sign}{name}({ty} {left}, {ty} {})", self.operand(ty, depth))
            }
        }
    }

    fn predicate(&mut self) -> String {
        format!("{}{}", self.dice.vary(&["", "", "", "samesign "]), self.dice.vary(IntPred::ALL).name())
    }

    pub fn condition(&mut self) -> String {
        let (seed, depth) = (self.dice.seed(), self.dice.pick(&[0, 0, 1, 1, 2]));
        self.replay(seed, 0, |body| body.condition_of(I1, depth))
    }

    /// An `i1`, or a vector of them.
    pub fn condition_of(&mut self, mask: Ty, depth: u32) -> String {
        let like = self.choose_variable(|variable| matches!(variable.ty, Ty::Int { .. })).expect("the first is one");
        let ty = mask.ints(self.variables[like].ty.bits());
        match self.dice.below(20) {
            0..4 if self.palette.floats => self.float_condition(mask, depth),
            4 if mask == I1 => {
                let (left, right) = (self.pointer(), self.pointer());
                value!(self, "icmp {} ptr {left}, {right}", self.dice.vary(&["eq", "ne"]))
            }
            5..8 if depth > 0 => {
                let (first, second) = (self.condition_of(mask, depth - 1), self.condition_of(mask, depth - 1));
                self.combine_conditions(mask, &first, &second)
            }
            8 | 9 => {
                let (value, bound) = (self.expression(ty, depth), self.operand(ty, 0));
                let other = if self.dice.percent(30) { bound.clone() } else { self.dice.constant(ty) };
                let [first, second] =
                    [bound, other].map(|bound| value!(self, "icmp {} {ty} {value}, {bound}", self.predicate()));
                self.combine_conditions(mask, &first, &second)
            }
            10..13 => {
                let value = self.expression(ty, depth);
                let bit = ApInt::new(ty.bits(), 1).shl(self.dice.below(ty.bits())).to_bigint();
                let masked = value!(self, "and {ty} {value}, {}", ty.splat(bit));
                value!(self, "icmp {} {ty} {masked}, {}", self.dice.vary(&["eq", "ne"]), ty.splat(0))
            }
            _ => {
                let (left, right) = (self.expression(ty, depth), self.operand(ty, depth));
                value!(self, "icmp {} {ty} {left}, {right}", self.predicate())
            }
        }
    }

    fn combine_conditions(&mut self, mask: Ty, first: &str, second: &str) -> String {
        match self.dice.below(5) {
            0 => value!(self, "select {mask} {first}, {mask} {second}, {mask} {}", mask.splat("false")),
            1 => value!(self, "select {mask} {first}, {mask} {}, {mask} {second}", mask.splat("true")),
            _ => value!(self, "{} {mask} {first}, {second}", self.dice.vary(&["and", "or", "and", "or", "xor"])),
        }
    }
}
