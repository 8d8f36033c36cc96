//! Seeded random functions, as text.

use fastrand::Rng;
use scrimp_ir::{ApInt, BinOp, Flags, IntPred, Intrinsic, Op};
use scrimp_opt::utils::rewrite::{Operator, Rule, Term};

use super::rules::typings;

/// A loop-free function of small integers. Its target has 4-bit registers, so that there is something to narrow to.
pub fn function(seed: u64) -> String {
    let mut writer = Writer::new(seed);
    for bits in [8, 8, 4, 4, 1] {
        let parameter = writer.parameter(bits);
        writer.values.push(parameter);
    }
    for _ in 0..writer.rng.usize(1..=3) {
        if writer.rng.u8(..3) == 0 { writer.diamond() } else { writer.straight_code(5) }
    }
    let mut results = vec![writer.values.last().expect("there are values").clone()];
    results.extend(writer.rng.bool().then(|| writer.values[writer.rng.usize(5..writer.values.len())].clone()));
    writer.finish("n4", &results)
}

/// A function that holds the pattern of a rule. Later seeds try wider types.
pub fn instance(rule: &Rule, seed: u64) -> Option<String> {
    let mut writer = Writer::new(seed);
    let choices: &[u32] = if seed < 1000 { &[1, 2, 4, 6] } else { &[4, 8, 16] };
    let widths = writer.rng.choice(typings(rule, choices))?;
    let mut results = Vec::new();
    let root = writer.pattern(rule, &widths, 0, &mut vec![None; rule.pattern_len], &mut results);
    results.push(root);
    let layout = if writer.rng.bool() { "n4" } else { "n6:8" };
    Some(writer.finish(layout, &results))
}

#[derive(Clone)]
struct Operand {
    bits: u32,
    text: String,
}

impl std::fmt::Display for Operand {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "i{} {}", self.bits, self.text)
    }
}

struct Writer {
    rng: Rng,
    parameters: Vec<String>,
    lines: Vec<String>,
    declarations: std::collections::BTreeSet<String>,
    /// The values that may be used here.
    values: Vec<Operand>,
    /// Rules mostly want constants that are related, so new ones are often made from these.
    constants: Vec<i64>,
}

impl Writer {
    fn new(seed: u64) -> Writer {
        let (parameters, lines, declarations, values) = Default::default();
        Writer { rng: Rng::with_seed(seed), parameters, lines, declarations, values, constants: vec![1] }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn finish(mut self, layout: &str, results: &[Operand]) -> String {
        let members: Vec<String> = results.iter().map(|result| format!("i{}", result.bits)).collect();
        let ty = format!("{{ {} }}", members.join(", "));
        let mut whole = String::from("poison");
        for (index, result) in results.iter().enumerate() {
            whole = self.emit(0, format!("insertvalue {ty} {whole}, {result}, {index}")).text;
        }
        let (parameters, body) = (self.parameters.join(", "), self.lines.join("\n"));
        let declarations = Vec::from_iter(self.declarations).join("\n");
        format!(
            "target datalayout = \"{layout}\"\ndefine {ty} @f({parameters}) {{\n{body}\n  ret {ty} {whole}\n}}\n{declarations}\n"
        )
    }

    fn emit(&mut self, bits: u32, instruction: String) -> Operand {
        let text = format!("%v{}", self.lines.len());
        self.lines.push(format!("  {text} = {instruction}"));
        Operand { bits, text }
    }

    fn parameter(&mut self, bits: u32) -> Operand {
        let (start, end) = (self.constant(bits).text, self.constant(bits).text);
        let attribute = match self.rng.u8(..5) {
            0 => "noundef ".into(),
            1 if start != end && bits > 1 => format!("range(i{bits} {start}, {end}) "),
            _ => String::new(),
        };
        let text = format!("%p{}", self.parameters.len());
        self.parameters.push(format!("i{bits} {attribute}{text}"));
        Operand { bits, text }
    }

    fn constant(&mut self, bits: u32) -> Operand {
        let (width, old) = (i64::from(bits), self.constants[self.rng.usize(..self.constants.len())]);
        let (power, small, arbitrary) = (1 << self.rng.u32(..bits), self.rng.i64(0..=width), self.rng.i64(..));
        let number = self.pick(&[
            0,
            1,
            -1,
            small,
            small,
            power,
            power - 1,
            -power,
            width - 1,
            width / 2,
            old,
            old + 1,
            old - 1,
            -old,
            !old,
            width - old,
            arbitrary,
        ]);
        let number = ApInt::signed(bits, number);
        self.constants.extend(number.to_i64());
        Operand { bits, text: number.to_string() }
    }

    fn apply(&mut self, operator: Operator, flags: Flags, bits: u32, args: &[Operand]) -> Operand {
        let flags: String =
            flags.iter_names().map(|(name, _)| format!(" {}", name.to_lowercase().replace('_', ""))).collect();
        let list = args.iter().map(Operand::to_string).collect::<Vec<_>>().join(", ");
        let instruction = match operator {
            Operator::Inst(Op::Binary(op)) => format!("{}{flags} {}, {}", op.name(), args[0], args[1].text),
            Operator::Inst(Op::ICmp(pred)) => format!("icmp{flags} {} {}, {}", pred.name(), args[0], args[1].text),
            Operator::Inst(Op::Cast(op)) => format!("{}{flags} {list} to i{bits}", op.name()),
            Operator::Inst(op) => format!("{} {list}", op.name()),
            Operator::Call(which) => {
                let is_order = matches!(which, Intrinsic::SCmp | Intrinsic::UCmp);
                let suffix = if is_order { format!(".i{}", args[0].bits) } else { String::new() };
                self.call(&format!("i{bits}"), &format!("{}.i{bits}{suffix}", which.name()), args)
            }
        };
        self.emit(bits, instruction)
    }

    fn call(&mut self, ty: &str, name: &str, args: &[Operand]) -> String {
        let list = |show: fn(&Operand) -> String| args.iter().map(show).collect::<Vec<_>>().join(", ");
        self.declarations.insert(format!("declare {ty} @llvm.{name}({})", list(|arg| format!("i{}", arg.bits))));
        format!("call {ty} @llvm.{name}({})", list(Operand::to_string))
    }

    /// Writes a node of a pattern. Now and then a part of it gets a second use, by joining `results`.
    fn pattern(
        &mut self,
        rule: &Rule,
        widths: &[u32],
        index: usize,
        done: &mut [Option<Operand>],
        results: &mut Vec<Operand>,
    ) -> Operand {
        let (node, bits) = (&rule.nodes[index], widths[index]);
        let literal = |number: ApInt| Operand { bits, text: number.to_string() };
        let operand = match node.term {
            Term::Same(first) => done[first].clone().expect("patterns are in preorder"),
            Term::Number(number) => literal(ApInt::signed(bits, number)),
            Term::SignedMin => literal(ApInt::signed_min(bits)),
            Term::SignedMax => literal(ApInt::signed_max(bits)),
            Term::Width => literal(ApInt::new(bits, bits.into())),
            Term::Apply { operator, flags, .. } => {
                let args: Vec<Operand> =
                    node.args.iter().map(|&arg| self.pattern(rule, widths, arg, done, results)).collect();
                let result = self.apply(operator, flags, bits, &args);
                results.extend((self.rng.u8(..8) == 0).then(|| result.clone()));
                result
            }
            _ if node.is_constant => self.constant(bits),
            _ if self.rng.u8(..4) > 0 => self.parameter(bits),
            _ => {
                let (op, args) =
                    (self.pick(&[BinOp::And, BinOp::Or, BinOp::AShr]), [self.parameter(bits), self.constant(bits)]);
                self.apply(Operator::Inst(Op::Binary(op)), Flags::empty(), bits, &args)
            }
        };
        done[index].insert(operand).clone()
    }

    /// Mostly the latest value of this width, so that expressions grow deep.
    fn variable(&mut self, bits: u32) -> Operand {
        let fitting: Vec<&Operand> = self.values.iter().rev().filter(|value| value.bits == bits).collect();
        fitting[self.rng.usize(..fitting.len()).min(self.rng.usize(..4)).min(self.rng.usize(..4))].clone()
    }

    fn operand(&mut self, bits: u32) -> Operand {
        if self.rng.bool() && (bits > 1 || self.rng.bool()) { self.constant(bits) } else { self.variable(bits) }
    }

    fn straight_code(&mut self, most: usize) {
        for _ in 0..self.rng.usize(1..=most) {
            let value = self.instruction();
            self.values.push(value);
        }
    }

    fn instruction(&mut self) -> Operand {
        use {BinOp::*, Intrinsic::*, scrimp_ir::CastOp};
        let latest = self.values.last().expect("there are values").bits;
        let bits = self.pick(&[latest, latest, latest, 4, 8]);
        let (left, right) = (self.variable(bits), self.operand(bits));
        let wrapping = Flags::NUW | Flags::NSW;
        let (operator, allowed, bits, args) = match self.rng.u8(..21) {
            0..9 => {
                let op = self
                    .pick(&[Add, Add, Sub, Mul, And, And, Or, Or, Xor, Xor, Shl, LShr, AShr, UDiv, SDiv, URem, SRem]);
                let allowed = match op {
                    Add | Sub | Mul | Shl => wrapping,
                    LShr | AShr | UDiv | SDiv => Flags::EXACT,
                    Or => Flags::DISJOINT,
                    _ => Flags::empty(),
                };
                let args = if self.rng.u8(..6) == 0 { vec![right, left] } else { vec![left, right] };
                (Operator::Inst(Op::Binary(op)), allowed, bits, args)
            }
            9..12 => (Operator::Inst(Op::ICmp(self.pick(IntPred::ALL))), Flags::SAME_SIGN, 1, vec![left, right]),
            12..15 => {
                let target = self.pick(&Vec::from_iter([1, 4, 8].into_iter().filter(|&other| other != bits)));
                let extension = self.pick(&[(CastOp::ZExt, Flags::NNEG), (CastOp::SExt, Flags::empty())]);
                let (op, allowed) = if target < bits { (CastOp::Trunc, wrapping) } else { extension };
                (Operator::Inst(Op::Cast(op)), allowed, target, vec![left])
            }
            15..17 => {
                (Operator::Inst(Op::Select), Flags::empty(), bits, vec![self.variable(1), self.operand(bits), right])
            }
            17 => {
                let which = self.pick(&[SMax, SMin, UMax, UMin, USubSat, SAddSat, Abs, Ctlz, Cttz, CtPop, FShl, FShr]);
                let args = match which {
                    Abs | Ctlz | Cttz => vec![left, self.constant(1)],
                    CtPop => vec![left],
                    FShl | FShr => vec![left, right, self.operand(bits)],
                    _ => vec![left, right],
                };
                (Operator::Call(which), Flags::empty(), bits, args)
            }
            18 => {
                let name =
                    format!("{}{}.with.overflow.i{bits}", self.pick(&["s", "u"]), self.pick(&["add", "sub", "mul"]));
                let (ty, member) = (format!("{{ i{bits}, i1 }}"), self.rng.usize(..2));
                let call = self.call(&ty, &name, &[left, right]);
                let pair = self.emit(0, call).text;
                return self.emit([bits, 1][member], format!("extractvalue {ty} {pair}, {member}"));
            }
            19 if self.rng.bool() => (Operator::Inst(Op::Freeze), Flags::empty(), bits, vec![left]),
            _ => return self.two_tests(&left),
        };
        let flags = allowed.iter().filter(|_| self.rng.u8(..4) == 0).collect();
        self.apply(operator, flags, bits, &args)
    }

    /// Two comparisons of one value with constants, joined by logic or a select.
    fn two_tests(&mut self, subject: &Operand) -> Operand {
        let [first, second] = [(); 2].map(|()| {
            let (pred, bound) = (self.pick(IntPred::ALL), self.constant(subject.bits));
            self.apply(Operator::Inst(Op::ICmp(pred)), Flags::empty(), 1, &[subject.clone(), bound])
        });
        let (op, args) = match self.rng.u8(..3) {
            0 => (Op::Select, vec![first, second, self.constant(1)]),
            1 => (Op::Select, vec![first, self.constant(1), second]),
            _ => (Op::Binary(self.pick(&[BinOp::And, BinOp::Or])), vec![first, second]),
        };
        self.apply(Operator::Inst(op), Flags::empty(), 1, &args)
    }

    /// A branch or switch whose arms meet again in a phi.
    fn diamond(&mut self) {
        let (label, bits, outer) = (format!("b{}", self.lines.len()), self.pick(&[1, 4, 8]), self.values.len());
        let (branch, arms) = if self.rng.u8(..4) == 0 {
            let (subject, case) = (self.variable(4), self.rng.i8(-8..6));
            let other = case + self.rng.i8(1..3);
            (
                format!(
                    "switch {subject}, label %{label}.0 [ i4 {case}, label %{label}.1 i4 {other}, label %{label}.2 ]"
                ),
                3,
            )
        } else {
            (format!("br {}, label %{label}.0, label %{label}.1", self.variable(1)), 2)
        };
        self.lines.push(format!("  {branch}"));
        let mut entries = Vec::new();
        for arm in 0..arms {
            self.lines.push(format!("{label}.{arm}:"));
            self.straight_code(2);
            entries.push(format!("[ {}, %{label}.{arm} ]", self.operand(bits).text));
            self.lines.push(format!("  br label %{label}"));
            self.values.truncate(outer);
        }
        self.lines.push(format!("{label}:"));
        let phi = self.emit(bits, format!("phi i{bits} {}", entries.join(", ")));
        self.values.push(phi);
    }
}
