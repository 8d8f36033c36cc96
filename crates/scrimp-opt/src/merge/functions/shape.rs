//! A function with its promises, and optionally its constants, left out. Equal shapes can share a body.

use scrimp_ir::{AttrSet, Block, EntityRef, Function, Inst, ModuleView, Op, SecondaryMap, Type, Use, Value, ValueKind};

use super::members::{Setting, essential, setting};
use crate::merge::matching::can_vary;
use crate::utils::promises::bare_op;

#[derive(PartialEq, Eq, Hash)]
enum Token {
    Inst(Op, Type),
    /// An operand, with instructions and blocks numbered in the order of [`insts`].
    Operand(Value),
    /// A constant that each member of a family may choose.
    Hole(Type),
    /// The function's own name as a callee.
    Recursion,
}

/// The shape of a function.
#[derive(PartialEq, Eq, Hash)]
pub struct Shape {
    setting: Setting,
    ty: Type,
    params: Vec<AttrSet>,
    tokens: Vec<Token>,
}

/// The reachable instructions, in an order that does not depend on the layout.
pub fn insts(func: &Function) -> Vec<Inst> {
    func.dominators().reverse_postorder().iter().flat_map(|&block| func.insts(block)).collect()
}

/// The shape of a function and its holes, of which there are none unless `has_holes`. `None` if a phi names a block
/// that cannot be reached.
pub fn of(func: &Function, module: &ModuleView, has_holes: bool) -> Option<(Shape, Vec<Use>)> {
    let (ctx, tree, insts) = (&*module.ctx, func.dominators(), insts(func));
    let mut numbers: SecondaryMap<Inst, usize> = SecondaryMap::with_capacity(func.inst_capacity());
    insts.iter().enumerate().for_each(|(number, &inst)| numbers[inst] = number);
    let (mut tokens, mut holes) = (Vec::with_capacity(4 * insts.len()), Vec::new());
    for inst in insts {
        tokens.push(Token::Inst(bare_op(ctx, func.op(inst)), func.ty(inst)));
        for (index, &operand) in func.operands(inst).iter().enumerate() {
            tokens.push(match operand.kind() {
                ValueKind::Inst(def) => Token::Operand(Inst::new(numbers[def]).into()),
                ValueKind::Block(block) if !tree.is_reachable(block) => return None,
                ValueKind::Block(block) => Token::Operand(Block::new(tree.rpo_number(block) as usize).into()),
                ValueKind::Const(_) if !has_holes && index == 0 && func.callee(inst) == Some(func.id) => {
                    Token::Recursion
                }
                ValueKind::Const(_) if has_holes && can_vary(func, module, inst, index) => {
                    holes.push(Use { inst, index });
                    Token::Hole(func.ty(operand))
                }
                _ => Token::Operand(operand),
            });
        }
    }
    let params = (0..func.args().len()).map(|index| essential(ctx, module.attributes(func.id).param(index))).collect();
    Some((Shape { setting: setting(module, func.id), ty: func.function_type(), params, tokens }, holes))
}
