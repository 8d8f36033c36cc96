//! Prints the shape of a function, in forms close to those of `opt`.

use scrimp_ir::{Block, DomTree, Function, Type, Value};

use super::{FunctionPrinter, global_name};
use crate::PassContext;
use crate::analysis::frontier::Frontiers;
use crate::analysis::loops::Loops;
use crate::analysis::postdom::PostDomTree;
use crate::analysis::regions::Regions;

/// Each line of a tree states its depth, so indenting can stop here, and a long chain is not quadratic.
const DEEPEST_INDENT: usize = 60;

fn indent(depth: usize) -> String {
    "  ".repeat(depth.min(DEEPEST_INDENT))
}

fn list(printer: &FunctionPrinter, blocks: &[Block]) -> String {
    blocks.iter().map(|&block| format!(" {}", printer.operand(block))).collect()
}

/// `print<domtree>`
pub fn domtree(func: &Function, cx: &PassContext) {
    let printer = FunctionPrinter::new(cx, func);
    let tree = tree_text(&func.dominators(), |block| printer.operand(block));
    cx.print(format!("DominatorTree for function: {}\n{tree}", global_name(cx, func.id)));
}

/// `print<postdomtree>`
pub fn postdomtree(func: &Function, cx: &PassContext) {
    let (printer, post) = (FunctionPrinter::new(cx, func), PostDomTree::new(func));
    let tree =
        tree_text(&post, |block| if block == post.root() { "<<exit node>>".into() } else { printer.operand(block) });
    let roots = list(&printer, post.exits());
    cx.print(format!("PostDominatorTree for function: {}\n{tree}Roots:{roots}\n", global_name(cx, func.id)));
}

fn tree_text(tree: &DomTree, label: impl Fn(Block) -> String) -> String {
    let line = |&block: &Block| {
        let level = tree.depth(block) as usize + 1;
        format!("{}[{level}] {}\n", indent(level), label(block))
    };
    tree.preorder().iter().map(line).collect()
}

/// `print<domfrontier>`
pub fn domfrontier(func: &Function, cx: &PassContext) {
    let (printer, frontiers, tree) = (FunctionPrinter::new(cx, func), Frontiers::new(func), func.dominators());
    let mut text = format!("DominanceFrontier for function: {}\n", global_name(cx, func.id));
    for block in func.blocks().filter(|&block| tree.is_reachable(block)) {
        let frontier = list(&printer, frontiers.of(block));
        text += &format!("  DomFrontier for BB {} is:{frontier}\n", printer.operand(block));
    }
    cx.print(text);
}

/// `print<loops>`
pub fn loops(func: &Function, cx: &PassContext) {
    let (printer, loops) = (FunctionPrinter::new(cx, func), Loops::new(func));
    let mut text = format!("Loop info for function '{}':\n", global_name(cx, func.id));
    let mut pending: Vec<_> = loops.innermost_first().filter(|&id| loops.parent(id).is_none()).collect();
    while let Some(id) = pending.pop() {
        let describe = |&block: &Block| {
            let roles = [
                ("<header>", block == loops.header(id)),
                ("<latch>", func.succs(block).any(|succ| succ == loops.header(id))),
                ("<exiting>", func.succs(block).any(|succ| !loops.contains(id, succ))),
            ];
            roles.iter().filter(|(_, holds)| *holds).fold(printer.operand(block), |text, (role, _)| text + role)
        };
        let (depth, blocks) = (loops.depth(id) as usize, loops.blocks(id).iter().map(describe).collect::<Vec<_>>());
        text += &format!("{}Loop at depth {depth} containing: {}\n", indent(2 * (depth - 1)), blocks.join(","));
        pending.extend(loops.children(id).iter().rev());
    }
    cx.print(text);
}

/// `print<regions>`
pub fn regions(func: &Function, cx: &PassContext) {
    let (printer, regions) = (FunctionPrinter::new(cx, func), Regions::new(func));
    let mut text = format!("Region Tree for function: {}\n", global_name(cx, func.id));
    let mut pending = vec![(regions.root(), 0)];
    while let Some((id, depth)) = pending.pop() {
        let exit = regions.exit(id).map_or_else(|| "<Function Return>".to_owned(), |exit| printer.operand(exit));
        text += &format!("{}[{depth}] {} => {exit}\n", indent(depth), printer.operand(regions.entry(id)));
        pending.extend(regions.children(id).iter().rev().map(|&child| (child, depth + 1)));
    }
    cx.print(text);
}

/// `print<def-use>`
pub fn def_use(func: &Function, cx: &PassContext) {
    let printer = FunctionPrinter::new(cx, func);
    let mut position = scrimp_ir::SecondaryMap::new();
    func.all_insts().enumerate().for_each(|(index, inst)| position[inst] = index);
    let mut text = format!("Uses for function: {}\n", global_name(cx, func.id));
    for value in func.args().chain(func.all_insts().filter(|&inst| func.ty(inst) != Type::VOID).map(Value::from)) {
        let definition = value
            .as_inst()
            .map_or_else(|| format!("{} = parameter", printer.operand(value)), |inst| printer.inst(inst));
        text += &format!("  {definition}\n");
        let mut users: Vec<_> = func.users(value).collect();
        users.sort_by_key(|&user| position[user]);
        users.dedup();
        for user in users {
            text += &format!("      used in {}: {}\n", printer.operand(func.block_of(user)), printer.inst(user));
        }
    }
    cx.print(text);
}
