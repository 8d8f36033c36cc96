//! LLVM's integer operations as SMT terms, written from the language reference and not from our own arithmetic.

use easy_smt::{ContextBuilder, Response};
use scrimp_ir::{ApInt, BinOp, CastOp, Flags, IntPred, Intrinsic, Op};
use scrimp_opt::utils::rewrite::Operator;

/// An integer that may be poison.
#[derive(Clone, Debug)]
pub struct Term {
    pub bits: u32,
    pub value: String,
    pub poison: String,
}

impl Term {
    pub fn constant(number: &ApInt) -> Term {
        Term {
            bits: number.bits(),
            value: format!("(_ bv{} {})", number.to_biguint(), number.bits()),
            poison: "false".into(),
        }
    }

    pub fn is(&self, other: i64) -> String {
        format!("(= {} {})", self.value, number(self.bits, other))
    }

    /// Whether `self` may stand where `original` did.
    pub fn refines(&self, original: &Term) -> String {
        format!("(or {} (and (not {}) (= {} {})))", original.poison, self.poison, self.value, original.value)
    }
}

pub fn number(bits: u32, value: i64) -> String {
    Term::constant(&ApInt::signed(bits, value)).value
}

pub fn any(conditions: &[String]) -> String {
    format!("(or false {})", conditions.join(" "))
}

pub fn all(conditions: &[String]) -> String {
    format!("(and true {})", conditions.join(" "))
}

pub fn bit(condition: &str) -> String {
    format!("(ite {condition} #b1 #b0)")
}

/// A question for the solver, as it is built up.
#[derive(Default)]
pub struct Formula {
    /// What the solver may choose, with widths.
    unknowns: Vec<(String, u32)>,
    /// What the original may choose, to excuse the result.
    excuses: Vec<String>,
    bindings: Vec<String>,
}

impl Formula {
    pub fn unknown(&mut self, bits: u32) -> String {
        let name = format!("u{}", self.unknowns.len());
        self.unknowns.push((name.clone(), bits));
        name
    }

    pub fn unknown_truth(&mut self) -> String {
        format!("(= {} #b1)", self.unknown(1))
    }

    /// Any value, or poison.
    pub fn input(&mut self, bits: u32) -> Term {
        Term { bits, value: self.unknown(bits), poison: self.unknown_truth() }
    }

    pub fn excuse(&mut self, bits: u32) -> String {
        let name = format!("e{}", self.excuses.len());
        self.excuses.push(format!("({name} (_ BitVec {bits}))"));
        name
    }

    /// Names a term, so that using it often does not copy it.
    pub fn bind(&mut self, term: String) -> String {
        let name = format!("t{}", self.bindings.len());
        self.bindings.push(format!("(let (({name} {term}))"));
        name
    }

    pub fn choose(&mut self, condition: &str, if_true: &Term, if_false: &Term) -> Term {
        let mut pick = |one, other| self.bind(format!("(ite {condition} {one} {other})"));
        Term {
            bits: if_true.bits,
            value: pick(&if_true.value, &if_false.value),
            poison: pick(&if_true.poison, &if_false.poison),
        }
    }

    /// The result of an operation, and when running it is undefined behaviour.
    pub fn apply(&mut self, operator: Operator, flags: Flags, bits: u32, args: &[Term]) -> (Term, String) {
        let mut poison: Vec<String> = args.iter().map(|arg| arg.poison.clone()).collect();
        let mut undefined = Vec::new();
        let value = match (operator, args) {
            (Operator::Inst(Op::Binary(op)), [left, right]) => {
                binary(op, flags, left, right, &mut poison, &mut undefined)
            }
            (Operator::Inst(Op::ICmp(pred)), [left, right]) => {
                if flags.contains(Flags::SAME_SIGN) {
                    poison.push(format!("(xor {} {})", negative(left), negative(right)));
                }
                bit(&compare(pred, &left.value, &right.value))
            }
            (Operator::Inst(Op::Cast(op)), [source]) => {
                let value = resize(&source.value, source.bits, bits, op == CastOp::SExt);
                for signed in wrap_flags(flags).filter(|_| bits < source.bits) {
                    poison.push(format!("(distinct {} {})", resize(&value, bits, source.bits, signed), source.value));
                }
                poison.extend((flags.contains(Flags::NNEG) && bits > source.bits).then(|| negative(source)));
                value
            }
            (Operator::Inst(Op::Select), [condition, if_true, if_false]) => {
                let chosen = self.choose(&condition.is(1), if_true, if_false);
                poison = vec![condition.poison.clone(), chosen.poison];
                chosen.value
            }
            (Operator::Call(which), _) => intrinsic(which, bits, args, &mut poison),
            _ => panic!("the checker does not know {operator:?}"),
        };
        (Term { bits, value: self.bind(value), poison: self.bind(any(&poison)) }, any(&undefined))
    }
}

/// z3, as a subprocess.
pub struct Solver(easy_smt::Context);

impl Solver {
    pub fn new() -> Solver {
        let mut smt = ContextBuilder::new().with_z3_defaults().build().expect("z3 is installed");
        smt.set_logic("BV").expect("z3 knows bit vectors");
        Solver(smt)
    }

    /// Proves that `fault` never holds, or gives the unknowns for which it does.
    pub fn rule_out(&mut self, formula: &Formula, fault: &str) -> Result<(), String> {
        let mut claim = format!("{} {fault}{}", formula.bindings.join(" "), ")".repeat(formula.bindings.len()));
        if !formula.excuses.is_empty() {
            claim = format!("(forall ({}) {claim})", formula.excuses.join(" "));
        }
        self.counterexample(&formula.unknowns, claim).expect("z3 answers").map_or(Ok(()), Err)
    }

    fn counterexample(&mut self, unknowns: &[(String, u32)], claim: String) -> std::io::Result<Option<String>> {
        let smt = &mut self.0;
        smt.push()?;
        let mut declared = Vec::new();
        for (name, bits) in unknowns {
            declared.push(smt.declare_const(name, smt.bit_vec_sort(smt.numeral(*bits)))?);
        }
        smt.assert(smt.atom(claim))?;
        let found = match smt.check()? {
            Response::Unsat => None,
            Response::Unknown => Some("z3 cannot decide it".into()),
            Response::Sat => {
                let values = if declared.is_empty() { Vec::new() } else { smt.get_value(declared)? };
                let values: Vec<_> = values.iter().map(|&(_, value)| smt.display(value).to_string()).collect();
                Some(format!(
                    "it is wrong for these inputs, each variable followed by its poison bit: {}",
                    values.join(" ")
                ))
            }
        };
        smt.pop().map(|()| found)
    }
}

/// Whether `add`, `sub` or `mul` gives another result in twice the width.
pub fn overflows(op: BinOp, signed: bool, left: &Term, right: &Term) -> String {
    let widen = |value: &str| resize(value, left.bits, 2 * left.bits, signed);
    let name = op.name();
    let narrow = format!("(bv{name} {} {})", left.value, right.value);
    format!("(distinct {} (bv{name} {} {}))", widen(&narrow), widen(&left.value), widen(&right.value))
}

fn binary(
    op: BinOp,
    flags: Flags,
    left: &Term,
    right: &Term,
    poison: &mut Vec<String>,
    undefined: &mut Vec<String>,
) -> String {
    let (bits, first, second) = (left.bits, &left.value, &right.value);
    let value = format!("(bv{} {first} {second})", op.name());
    let exact = flags.contains(Flags::EXACT);
    if op.is_shift() {
        poison.push(format!("(bvugt {second} {})", number(bits, i64::from(bits) - 1)));
        let undo = wrap_flags(flags).map(|signed| if signed { "ashr" } else { "lshr" }).chain(exact.then_some("shl"));
        poison.extend(undo.map(|undo| format!("(distinct (bv{undo} {value} {second}) {first})")));
    } else if op.is_division() {
        undefined.extend([right.poison.clone(), right.is(0)]);
        if matches!(op, BinOp::SDiv | BinOp::SRem) {
            let least = Term::constant(&ApInt::signed_min(bits)).value;
            undefined.push(format!("(and {} (or {} (= {first} {least})))", right.is(-1), left.poison));
        }
        poison.extend(exact.then(|| format!("(distinct (bvmul {value} {second}) {first})")));
    } else {
        poison.extend(wrap_flags(flags).map(|signed| overflows(op, signed, left, right)));
        poison.extend(
            flags.contains(Flags::DISJOINT).then(|| format!("(distinct (bvand {first} {second}) {})", number(bits, 0))),
        );
    }
    value
}

fn intrinsic(which: Intrinsic, bits: u32, args: &[Term], poison: &mut Vec<String>) -> String {
    use Intrinsic::*;
    let (first, second) = (&args[0].value, &args[1.min(args.len() - 1)].value);
    let piece = |low: u32, len: u32| format!("((_ extract {} {low}) {first})", low + len - 1);
    let reversed = |len: u32| {
        (0..bits / len).map(|index| piece(index * len, len)).reduce(|high, low| format!("(concat {high} {low})"))
    };
    let pick = |pred| format!("(ite {} {first} {second})", compare(pred, first, second));
    let constant = |number: ApInt| Term::constant(&number).value;
    match which {
        SMax => pick(IntPred::Sgt),
        SMin => pick(IntPred::Slt),
        UMax => pick(IntPred::Ugt),
        UMin => pick(IntPred::Ult),
        Abs => {
            poison.push(format!("(and {} (= {first} {}))", args[1].is(1), constant(ApInt::signed_min(bits))));
            format!("(ite {} (bvneg {first}) {first})", negative(&args[0]))
        }
        SCmp | UCmp => {
            let less = compare(if which == SCmp { IntPred::Slt } else { IntPred::Ult }, first, second);
            format!(
                "(ite (= {first} {second}) {} (ite {less} {} {}))",
                number(bits, 0),
                number(bits, -1),
                number(bits, 1)
            )
        }
        BSwap => reversed(8).expect("there are bytes"),
        BitReverse => reversed(1).expect("there are bits"),
        CtPop => (0..bits)
            .fold(number(bits, 0), |sum, index| format!("(bvadd {sum} {})", resize(&piece(index, 1), 1, bits, false))),
        Ctlz | Cttz => {
            poison.push(format!("(and {} {})", args[1].is(1), args[0].is(0)));
            (0..bits).rev().fold(number(bits, bits.into()), |otherwise, count| {
                let index = if which == Cttz { count } else { bits - 1 - count };
                format!("(ite (= {} #b1) {} {otherwise})", piece(index, 1), number(bits, count.into()))
            })
        }
        FShl | FShr => {
            let amount =
                resize(&format!("(bvurem {} {})", args[2].value, number(bits, bits.into())), bits, 2 * bits, false);
            let (shift, low) = if which == FShl { ("shl", bits) } else { ("lshr", 0) };
            format!("((_ extract {} {low}) (bv{shift} (concat {first} {second}) {amount}))", low + bits - 1)
        }
        SAddSat | UAddSat | SSubSat | USubSat => {
            let op = if matches!(which, SAddSat | UAddSat) { BinOp::Add } else { BinOp::Sub };
            let limit = match which {
                UAddSat => number(bits, -1),
                USubSat => number(bits, 0),
                _ => format!(
                    "(ite {} {} {})",
                    negative(&args[0]),
                    constant(ApInt::signed_min(bits)),
                    constant(ApInt::signed_max(bits))
                ),
            };
            let overflow = overflows(op, matches!(which, SAddSat | SSubSat), &args[0], &args[1]);
            format!("(ite {overflow} {limit} (bv{} {first} {second}))", op.name())
        }
        _ => panic!("the checker does not know {which:?}"),
    }
}

/// For each promise not to wrap, whether it is signed.
fn wrap_flags(flags: Flags) -> impl Iterator<Item = bool> {
    [(Flags::NUW, false), (Flags::NSW, true)]
        .into_iter()
        .filter(move |&(flag, _)| flags.contains(flag))
        .map(|(_, signed)| signed)
}

fn compare(pred: IntPred, left: &str, right: &str) -> String {
    match pred {
        IntPred::Eq => format!("(= {left} {right})"),
        IntPred::Ne => format!("(distinct {left} {right})"),
        _ => format!("(bv{} {left} {right})", pred.name()),
    }
}

fn negative(term: &Term) -> String {
    compare(IntPred::Slt, &term.value, &number(term.bits, 0))
}

fn resize(value: &str, from: u32, to: u32, signed: bool) -> String {
    match to.checked_sub(from) {
        Some(extra) => format!("((_ {}_extend {extra}) {value})", if signed { "sign" } else { "zero" }),
        None => format!("((_ extract {} 0) {value})", to - 1),
    }
}
