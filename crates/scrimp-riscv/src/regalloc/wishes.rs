//! Conditions on registers that save bytes. They are read off the instruction table by trying registers.

use scrimp_mc::{Inst, Isa, Reg};

use super::{BYTE, Problem, Var};
use crate::ssa::{Class, Function, Graph, Op, Place, Val};

/// A register's number, or one of the stand-ins below.
pub type Spot = u8;
/// Some compressible register that nothing else is in.
pub const SOME_COMPRESSIBLE: Spot = 64 + 8;
/// Some other register that nothing else is in.
pub const SOME_OTHER: Spot = 64 + 16;
pub const SPILLED: Spot = 254;
pub const UNPLACED: Spot = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The first two are in one place, so that no move is needed.
    Move,
    /// All are compressible.
    Compressible,
    /// The result overwrites the first source, or if `commutes` either.
    Tied { compressible: bool, commutes: bool },
}

#[derive(Clone, Copy, Debug)]
pub struct Wish {
    pub kind: Kind,
    /// The result or destination, then the sources. Unused ones name a compressible register.
    pub vars: [Var; 3],
    pub worth: u8,
    /// The instruction that has the wish.
    pub node: Val,
}

/// Fills the unused operands of a wish. It is a float register, since only integers are ever tied.
const UNUSED: Var = Var(Reg::FS0.0 as u32);

impl Wish {
    /// What the wish adds to the score. Values without a register count for what they can be expected to give.
    #[inline]
    pub fn score(&self, spots: [Spot; 3]) -> i32 {
        let (worth, [result, first, second]) = (i32::from(self.worth), spots);
        let open = |spot: Spot| spot >= SPILLED;
        let if_compressible = |worth: i32| {
            spots.into_iter().fold(worth, |worth, spot| match spot {
                _ if open(spot) => worth * 7 / 8,
                _ => worth * i32::from(Reg(spot).is_compressible()),
            })
        };
        match self.kind {
            Kind::Move => worth * i32::from(result == first && result != UNPLACED),
            Kind::Compressible => if_compressible(worth),
            Kind::Tied { compressible, commutes } => {
                let worth = if compressible { if_compressible(worth) } else { worth };
                if !open(result) && (result == first || (commutes && result == second)) {
                    worth
                } else if open(result) || open(first) || (commutes && open(second)) {
                    worth / 2
                } else {
                    0
                }
            }
        }
    }
}

impl Problem {
    pub fn collect_wishes(&mut self, func: &Function, graph: &Graph, isa: Isa) {
        let move_size = Inst::mv(Reg::A0, Reg::A1).size(isa) as i32;
        for &block in graph.order() {
            for &node in &func.blocks[block].nodes {
                let mut wish_move =
                    |to: Var, from: Var| self.wish(Kind::Move, [to, from, UNUSED], move_size * BYTE, node);
                if let Some(site) = func.site(node) {
                    for (&arg, place) in func.args(node).iter().zip(&site.places) {
                        match *place {
                            Place::Reg(reg) => wish_move(Var::fixed(reg), Var::of(arg)),
                            Place::Tied(result) => wish_move(Var::of(site.results[result].0), Var::of(arg)),
                            _ => {}
                        }
                    }
                    for &(result, place) in &site.results {
                        if let Place::Reg(reg) = place {
                            wish_move(Var::of(result), Var::fixed(reg));
                        }
                    }
                } else if let (Op::Jump, [edge]) = (func.op(node), &func.blocks[block].edges[..]) {
                    let pairs = func.blocks[edge.target].params.iter().zip(&edge.args);
                    pairs.for_each(|(&param, &arg)| wish_move(Var::of(param), Var::of(arg)));
                } else if isa.contains(Isa::ZCA) {
                    self.wish_compression(func, node, isa);
                }
            }
        }
    }

    fn wish_compression(&mut self, func: &Function, node: Val, isa: Isa) {
        let (args, zero) = (func.args(node), Some(0));
        let inst = match func.op(node) {
            Op::Inst(inst) => inst,
            Op::Frame(_, offset) if offset % 4 == 0 => {
                return self.wish(Kind::Compressible, [Var::of(node), UNUSED, UNUSED], 2 * BYTE, node);
            }
            // The target may be out of reach of the short form.
            Op::Branch(pred) if pred.is_equality() && func.as_const(args[1]) == zero => {
                return self.wish(Kind::Compressible, [UNUSED, Var::of(args[0]), UNUSED], 2 * BYTE - 1, node);
            }
            _ => return,
        };
        let fixed = |index: usize| match args.get(index).filter(|&&arg| self.vars[Var::of(arg)].val.is_none()) {
            Some(&arg) => Some(func.op(arg).fixed_register().unwrap_or(Reg::SP)),
            None => (index >= args.len()).then_some(Reg::ZERO),
        };
        let result = func.defs(node).next();
        let compresses = |[rd, rs1, rs2]: [u8; 3]| {
            let like = |val: Val, number: u8| {
                if func.nodes[val].class == Class::Int { Reg::x(number) } else { Reg::f(number) }
            };
            let (rs1, rs2) =
                (fixed(0).unwrap_or_else(|| like(args[0], rs1)), fixed(1).unwrap_or_else(|| like(args[1], rs2)));
            Inst { rd: result.map_or(inst.rd, |result| like(result, rd)), rs1, rs2, ..inst }.size(isa) == 2
        };
        let kind = if compresses([8, 9, 10]) {
            if compresses([16, 17, 18]) {
                return;
            }
            Kind::Compressible
        } else if result.is_some() && compresses([8, 8, 10]) {
            Kind::Tied { compressible: !compresses([16, 16, 18]), commutes: args.len() == 2 && compresses([8, 9, 8]) }
        } else {
            return;
        };
        let source = |index: usize| if fixed(index).is_some() { UNUSED } else { Var::of(args[index]) };
        let vars = [result.map_or(UNUSED, Var::of), source(0), source(1)];
        // A source that lives on cannot be overwritten.
        let dies = |var: Var| var != UNUSED && !self.vars[var].ranges.contains(self.points[node] + 1);
        match kind {
            Kind::Tied { compressible, commutes } => match (dies(vars[1]), commutes && dies(vars[2])) {
                (false, false) => {}
                (false, true) => {
                    self.wish(Kind::Tied { compressible, commutes: false }, [vars[0], vars[2], vars[1]], 2 * BYTE, node)
                }
                (true, commutes) => self.wish(Kind::Tied { compressible, commutes }, vars, 2 * BYTE, node),
            },
            _ => self.wish(kind, vars, 2 * BYTE, node),
        }
    }

    fn wish(&mut self, kind: Kind, vars: [Var; 3], worth: i32, node: Val) {
        if vars.iter().any(|&var| var.0 >= 64 && self.vars[var].val.is_none()) {
            return;
        }
        for (position, &var) in vars.iter().enumerate() {
            if var.0 >= 64 && !vars[..position].contains(&var) {
                self.vars[var].wishes.push(self.wishes.len() as u32);
            }
        }
        self.wishes.push(Wish { kind, vars, worth: worth as u8, node });
    }
}
