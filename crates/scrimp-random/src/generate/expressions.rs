//! Values of any type, conversions between types, and the checksum of a value.

use super::body::Body;
use super::types::{I1, I32, Ty, float_literal, int};

impl Body<'_> {
    /// A value with operations nested at most `depth` deep. It is never poison.
    pub fn expression(&mut self, ty: Ty, depth: u32) -> String {
        // A seed of its own keeps a difference within this expression from spreading.
        let seed = self.dice.varying_seed(12);
        self.replay(seed, 0, |body| match (ty, body.dice.below(100)) {
            (Ty::Ptr, 0..80) => body.pointer(),
            _ if depth == 0 => body.leaf(ty),
            (Ty::Ptr, _) | (_, 0..9) => {
                let per_lane = ty.lanes() != 0 && body.dice.percent(60);
                let mask = if per_lane { ty.ints(1) } else { I1 };
                let condition = body.condition_of(mask, depth - 1);
                let (first, second) = (body.operand(ty, depth - 1), body.operand(ty, depth - 1));
                value!(body, "select {mask} {condition}, {ty} {first}, {ty} {second}")
            }
            (_, 9..22) => body.leaf(ty),
            (Ty::Aggregate(shape), _) => {
                let (path, leaf) = body.dice.pick(shape.leaves);
                let (whole, part) = (body.operand(ty, depth - 1), body.operand(leaf, depth - 1));
                value!(body, "insertvalue {ty} {whole}, {leaf} {part}, {path}")
            }
            (_, 22..29) if ty.bits().is_multiple_of(8) => body.load(ty),
            (_, 29..45) if ty.lanes() != 0 => body.rearrange(ty, depth - 1),
            (_, 45..55) => {
                let from = body.palette.data_type(body.dice);
                let value = body.expression(from, depth - 1);
                body.convert(value, from, ty)
            }
            (Ty::Float { .. }, _) => body.float_operation(ty, depth - 1),
            _ => body.int_operation(ty, depth - 1),
        })
    }

    /// An expression, or quite often a constant.
    pub fn operand(&mut self, ty: Ty, depth: u32) -> String {
        if self.dice.percent(40) && ty != Ty::Ptr { self.dice.constant(ty) } else { self.expression(ty, depth) }
    }

    fn leaf(&mut self, ty: Ty) -> String {
        if ty == Ty::Ptr {
            return self.pointer();
        }
        let wants_exact = self.dice.percent(80);
        let exact = self.choose_variable(|variable| variable.ty == ty).filter(|_| wants_exact);
        let index = exact.or(self.choose_variable(|variable| variable.ty != Ty::Ptr)).expect("the first is an integer");
        let value = self.read(index);
        self.convert(value, self.variables[index].ty, ty)
    }

    fn rearrange(&mut self, ty: Ty, depth: u32) -> String {
        if self.dice.percent(50) {
            let (whole, part) = (self.operand(ty, depth), self.expression(ty.with_lanes(0), depth));
            let index = self.index_below(ty.lanes());
            return value!(self, "insertelement {ty} {whole}, {} {part}, i32 {index}", ty.with_lanes(0));
        }
        let (from, mask) = (ty.with_lanes(self.dice.between(1, 4)), ty.ints(32));
        let (left, right) = (self.expression(from, depth), self.operand(from, depth));
        let lanes = mask.constant_of(|_| self.dice.below(2 * from.lanes()).to_string());
        value!(self, "shufflevector {from} {left}, {from} {right}, {mask} {lanes}")
    }

    /// An `i32` below `bound`.
    pub fn index_below(&mut self, bound: u32) -> String {
        let counter = self.choose_variable(|variable| variable.bound.is_some_and(|limit| limit <= bound));
        match (counter, self.dice.below(10)) {
            (Some(counter), 0..8) => {
                self.resize(self.variables[counter].value.clone(), self.variables[counter].ty, I32)
            }
            (_, 0..5) => (self.dice.varying_seed(1) % u64::from(bound)).to_string(),
            (_, 5) => value!(self, "urem i32 {}, {bound}", self.expression(I32, 0)),
            _ => value!(self, "and i32 {}, {}", self.expression(I32, 0), (1u32 << bound.ilog2()) - 1),
        }
    }

    /// A value of another type that depends on this one.
    pub fn convert(&mut self, value: String, from: Ty, to: Ty) -> String {
        match (from, to) {
            _ if from == to => value,
            (Ty::Aggregate(shape), _) => {
                let (path, leaf) = self.dice.pick(shape.leaves);
                let part = value!(self, "extractvalue {from} {value}, {path}");
                self.convert(part, leaf, to)
            }
            (_, Ty::Aggregate(shape)) => shape.leaves.iter().fold("poison".to_owned(), |whole, &(path, leaf)| {
                let part = if self.dice.percent(50) {
                    self.convert(value.clone(), from, leaf)
                } else {
                    self.dice.constant(leaf)
                };
                value!(self, "insertvalue {to} {whole}, {leaf} {part}, {path}")
            }),
            _ if from.lanes() == to.lanes() => self.cast(value, from, to),
            _ if self.dice.percent(35) => {
                let bits = self.bits_of(value, from);
                let (whole, wanted) = (int(from.total_bits()), int(to.total_bits()));
                let resized = self.resize(bits, whole, wanted);
                let result = value!(self, "bitcast {wanted} {resized} to {to}");
                self.without_nan(result, to)
            }
            _ if from.lanes() == 0 => {
                let (lane, part) = (to.with_lanes(0), self.cast(value, from, to.with_lanes(0)));
                let first = value!(self, "insertelement {to} poison, {lane} {part}, i32 0");
                value!(self, "shufflevector {to} {first}, {to} poison, {} zeroinitializer", to.ints(32))
            }
            _ => {
                let lane = from.with_lanes(0);
                let part = if matches!(from, Ty::Int { .. }) && self.dice.percent(40) {
                    let operation = self.dice.vary(&["add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin"]);
                    value!(self, "call {lane} @llvm.vector.reduce.{operation}({from} {value})")
                } else {
                    value!(self, "extractelement {from} {value}, i32 {}", self.dice.below(from.lanes()))
                };
                self.convert(part, lane, to)
            }
        }
    }

    /// Converts between integers and floats with as many lanes.
    fn cast(&mut self, value: String, from: Ty, to: Ty) -> String {
        // The run-time library converts no wider integers.
        let narrow = |ty: Ty| ty.ints(ty.bits().min(64));
        let sign = self.dice.vary(&["s", "u"]);
        match (from, to) {
            _ if from == to => value,
            (Ty::Float { .. }, Ty::Float { .. }) => {
                value!(self, "{} {from} {value} to {to}", if from.bits() < to.bits() { "fpext" } else { "fptrunc" })
            }
            (Ty::Float { .. }, _) => {
                let result = self.float_to_int(&value, from, narrow(to), sign);
                self.resize(result, narrow(to), to)
            }
            (_, Ty::Float { .. }) => {
                value!(self, "{sign}itofp {} {} to {to}", narrow(from), self.resize(value, from, narrow(from)))
            }
            _ => self.resize(value, from, to),
        }
    }

    pub fn resize(&mut self, value: String, from: Ty, to: Ty) -> String {
        let widen = self.dice.vary(&["zext", "zext", "zext nneg", "sext", "sext"]);
        let narrow = self.dice.vary(&["trunc", "trunc", "trunc nuw", "trunc nsw"]);
        match from.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Less => value!(self, "{widen} {from} {value} to {to}"),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => value!(self, "{narrow} {from} {value} to {to}"),
        }
    }

    /// Replaces a NaN, whose bits differ between machines.
    pub fn without_nan(&mut self, value: String, ty: Ty) -> String {
        let Ty::Float { bits, .. } = ty else { return value };
        let is_nan = value!(self, "fcmp uno {ty} {value}, {value}");
        value!(self, "select {} {is_nan}, {ty} {}, {ty} {value}", ty.ints(1), ty.splat(float_literal(1.25, bits)))
    }

    /// A scalar or vector as one integer.
    fn bits_of(&mut self, value: String, ty: Ty) -> String {
        let whole = int(ty.total_bits());
        if ty == whole { value } else { value!(self, "bitcast {ty} {} to {whole}", self.without_nan(value, ty)) }
    }

    /// Mixes every bit of a value into an `i32`.
    pub fn mix(&mut self, sum: String, value: String, ty: Ty) -> String {
        match ty {
            Ty::Ptr => value!(self, "add i32 {sum}, {}", value!(self, "load i32, ptr {value}")),
            Ty::Aggregate(shape) => shape.leaves.iter().fold(sum, |sum, &(path, leaf)| {
                let part = value!(self, "extractvalue {ty} {value}, {path}");
                self.mix(sum, part, leaf)
            }),
            _ => {
                let (bits, whole) = (self.bits_of(value, ty), int(ty.total_bits()));
                (0..whole.bits()).step_by(32).fold(sum, |sum, shift| {
                    let part = if shift == 0 { bits.clone() } else { value!(self, "lshr {whole} {bits}, {shift}") };
                    let word = self.resize(part, whole, I32);
                    value!(self, "{} i32 {word}, {sum}", self.dice.pick(&["add", "xor", "sub"]))
                })
            }
        }
    }
}
