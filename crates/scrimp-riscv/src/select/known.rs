//! Which bits of each word are certainly clear, or copies of the sign.

use cranelift_entity::SecondaryMap;
use scrimp_mc::Opcode;

use crate::ssa::{Function, Graph, Known, Op, Val};

pub type KnownBits = SecondaryMap<Val, Known>;

/// Rounds after which loops that have not settled are given up on.
const MAX_ROUNDS: usize = 6;

impl Known {
    fn of_constant(value: i32) -> Known {
        Known { zeros: !value as u32, sign_copies: (value ^ (value >> 31)).leading_zeros() as u8 - 1 }
    }

    fn leading(self) -> u32 {
        self.zeros.leading_ones()
    }

    fn trailing(self) -> u32 {
        self.zeros.trailing_ones()
    }

    fn new(leading: u32, trailing: u32, sign_copies: u8) -> Known {
        Known { zeros: !u32::MAX.unbounded_shr(leading) | !u32::MAX.unbounded_shl(trailing), sign_copies }
    }

    /// What holds for a value that is one or the other.
    fn either(self, other: Known) -> Known {
        Known { zeros: self.zeros & other.zeros, sign_copies: self.sign_copies.min(other.sign_copies) }
    }

    /// Gives up enough that a counter does not lose just one bit each round.
    fn widened(self) -> Known {
        let step = |count: u32, steps: [u32; 3]| steps.into_iter().find(|&step| step <= count).unwrap_or(0);
        Known::new(
            step(self.leading(), [31, 24, 16]),
            self.trailing().min(2),
            step(self.sign_copies.into(), [31, 24, 16]) as u8,
        )
    }
}

/// Solves for a whole function, assuming the best of each loop until it is disproved.
pub fn analyze(func: &Function, graph: &Graph) -> KnownBits {
    let mut known = KnownBits::with_capacity(func.nodes.len());
    for round in 0..=MAX_ROUNDS {
        for &block in graph.order() {
            for (position, &param) in func.blocks[block].params.iter().enumerate() {
                let is_seen =
                    |from| round > 0 || graph.dominators.rpo_number(from) < graph.dominators.rpo_number(block);
                let seen = graph.preds(block).iter().filter(|edge| is_seen(edge.from));
                let found =
                    seen.map(|&edge| lookup(func, &known, func.edge(edge).args[position])).reduce(Known::either);
                let (found, old) = (found.unwrap_or_default(), known[param]);
                known[param] = match round {
                    0 => found,
                    MAX_ROUNDS => Known::default(),
                    _ if old.either(found) == old => old,
                    _ => old.either(found).widened(),
                };
            }
            for &node in &func.blocks[block].nodes {
                known[node] = transfer(func, &known, node);
            }
        }
        let agrees = |(&param, &arg): (&Val, &Val)| known[param].either(lookup(func, &known, arg)) == known[param];
        let mut edges = graph.order().iter().flat_map(|&block| &func.blocks[block].edges);
        if edges.all(|edge| func.blocks[edge.target].params.iter().zip(&edge.args).all(agrees)) {
            break;
        }
    }
    known
}

#[inline]
pub fn lookup(func: &Function, known: &KnownBits, val: Val) -> Known {
    match func.op(val) {
        Op::Const(value) => Known::of_constant(value),
        Op::Frame(slot, offset) => Known::new(0, func.slots[slot].align.at_offset(offset as u64).log2().into(), 0),
        Op::Result => normalized(func.nodes[val].promised),
        _ => known[val],
    }
}

pub fn is_boolean(func: &Function, known: &KnownBits, val: Val) -> bool {
    lookup(func, known, val).zeros | 1 == u32::MAX
}

fn normalized(known: Known) -> Known {
    Known { sign_copies: known.sign_copies.max(known.leading().saturating_sub(1) as u8).min(31), ..known }
}

/// What is known of a node, given its operands.
pub fn transfer(func: &Function, known: &KnownBits, node: Val) -> Known {
    let data = &func.nodes[node];
    let arg = |index: usize| lookup(func, known, data.args[index]);
    let found = match data.op {
        Op::Cmp(_) => Known::new(31, 0, 0),
        Op::Select(_) => arg(2).either(arg(3)),
        Op::Alu(op) => operation(op, arg(0), arg(1), func.as_const(data.args[1])),
        Op::Inst(inst) => match inst.op {
            Opcode::Lbu => Known::new(24, 0, 0),
            Opcode::Lhu => Known::new(16, 0, 0),
            Opcode::Lb => Known::new(0, 0, 24),
            Opcode::Lh => Known::new(0, 0, 16),
            Opcode::Clz | Opcode::Ctz | Opcode::Cpop => Known::new(26, 0, 0),
            _ => Known::default(),
        },
        _ => Known::default(),
    };
    let sign_copies = found.sign_copies.max(data.promised.sign_copies);
    normalized(Known { zeros: found.zeros | data.promised.zeros, sign_copies })
}

fn operation(op: Opcode, left: Known, right: Known, constant: Option<i32>) -> Known {
    let both = left.either(right);
    let copies = |count: u32| count.min(31) as u8;
    match (op, constant.map(|amount| amount as u32 & 31)) {
        (Opcode::And, _) => Known { zeros: left.zeros | right.zeros, ..both },
        (Opcode::Or | Opcode::Xor | Opcode::Min | Opcode::Max | Opcode::Minu | Opcode::Maxu, _) => both,
        (Opcode::Add, _) if left.zeros | right.zeros == u32::MAX && both.leading() > 0 => {
            Known { sign_copies: 0, ..both }
        }
        (Opcode::Add, _) => {
            Known::new(both.leading().saturating_sub(1), both.trailing(), both.sign_copies.saturating_sub(1))
        }
        (Opcode::Sub, _) if left.zeros == u32::MAX && right.leading() >= 31 => Known::new(0, 0, 31),
        (Opcode::Sub, _) => Known::new(0, both.trailing(), both.sign_copies.saturating_sub(1)),
        (Opcode::Mul, _) => Known::new(
            (left.leading() + right.leading()).saturating_sub(32),
            left.trailing() + right.trailing(),
            (left.sign_copies + right.sign_copies).saturating_sub(32),
        ),
        (Opcode::Mulhu, _) => Known::new(left.leading() + right.leading(), 0, 0),
        (Opcode::Sll, Some(amount)) => {
            Known { zeros: !(!left.zeros << amount), sign_copies: left.sign_copies.saturating_sub(amount as u8) }
        }
        (Opcode::Srl, Some(amount)) => Known { zeros: !(!left.zeros >> amount), sign_copies: 0 },
        (Opcode::Sra, Some(amount)) => Known {
            zeros: (left.zeros as i32 >> amount) as u32,
            sign_copies: copies(u32::from(left.sign_copies) + amount),
        },
        (Opcode::Sll, None) => Known::new(0, left.trailing(), 0),
        (Opcode::Srl, None) => Known::new(left.leading(), 0, 0),
        (Opcode::Sra, None) => Known::new(left.leading(), 0, left.sign_copies),
        (Opcode::CzeroEqz | Opcode::CzeroNez, _) => left,
        // Dividing by zero is undefined in the IR, so what the instruction does then need not be covered.
        (Opcode::Divu, _) => Known::new(
            left.leading() + constant.and_then(|divisor| (divisor as u32).checked_ilog2()).unwrap_or(0),
            0,
            0,
        ),
        (Opcode::Div, _) if constant.is_some_and(|divisor| divisor != -1) => Known::new(0, 0, left.sign_copies),
        (Opcode::Rem, _) => Known::new(0, 0, left.sign_copies.max(right.sign_copies)),
        (Opcode::Remu, _) => Known::new(left.leading().max(right.leading()), 0, 0),
        _ => Known::default(),
    }
}
