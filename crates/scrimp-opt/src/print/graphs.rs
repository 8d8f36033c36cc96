//! Pictures of control flow, dominators and calls. Each pass writes DOT, or SVG with the parameter `<svg>`.

use scrimp_ir::{Block, DomTree, Function, GlobalId, Module, ModuleView, Op, SecondaryMap};

use super::picture::{Edge, Picture};
use super::{FunctionPrinter, functions, global_name};
use crate::analysis::call_graph::CallGraph;
use crate::analysis::postdom::PostDomTree;
use crate::{Environment, PassContext};

/// How much of a block a picture shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Names,
    Instructions,
}

/// `dot-cfg`
pub fn dot_cfg(func: &Function, cx: &PassContext) {
    write_for(func, cx, "cfg", &cfg(func, cx, Detail::Instructions));
}

/// `dot-cfg-only`
pub fn dot_cfg_only(func: &Function, cx: &PassContext) {
    write_for(func, cx, "cfg", &cfg(func, cx, Detail::Names));
}

/// `dot-dom`
pub fn dot_dom(func: &Function, cx: &PassContext) {
    write_for(func, cx, "dom", &tree(func, cx, &func.dominators(), Detail::Instructions));
}

/// `dot-dom-only`
pub fn dot_dom_only(func: &Function, cx: &PassContext) {
    write_for(func, cx, "dom", &tree(func, cx, &func.dominators(), Detail::Names));
}

/// `dot-post-dom`
pub fn dot_post_dom(func: &Function, cx: &PassContext) {
    write_for(func, cx, "postdom", &tree(func, cx, &PostDomTree::new(func), Detail::Instructions));
}

/// `dot-callgraph`
pub fn dot_callgraph(module: &Module, env: &Environment) {
    write(env, "callgraph", &callgraph(module));
}

fn write_for(func: &Function, cx: &PassContext, kind: &str, picture: &Picture) {
    write(&cx.env, &format!("{kind}.{}", global_name(cx, func.id)), picture);
}

fn write(env: &Environment, stem: &str, picture: &Picture) {
    match env.parameters {
        "svg" => env.write_file(&format!("{stem}.svg"), picture.to_svg()),
        _ => env.write_file(&format!("{stem}.dot"), picture.to_dot()),
    }
}

/// The control-flow graph.
pub fn cfg(func: &Function, module: &ModuleView, detail: Detail) -> Picture {
    let printer = &FunctionPrinter::new(module, func);
    let (mut picture, nodes) = with_blocks(func, printer, func.blocks(), detail);
    picture.title = format!("CFG of {}", global_name(module, func.id));
    for block in func.blocks() {
        let end = func.terminator(block);
        // All the cases that lead to one block share an arrow.
        let mut targets: indexmap::IndexMap<Block, Vec<String>> = indexmap::IndexMap::new();
        for (index, succ) in func.succs(block).enumerate() {
            targets.entry(succ).or_default().extend(match (func.op(end), index) {
                (Op::CondBr, _) => Some(["T", "F"][index].to_owned()),
                (Op::Switch, 0) => Some("default".to_owned()),
                (Op::Switch, _) => Some(printer.operand(func.operand(end, 2 * index))),
                (Op::Invoke(_), 1) => Some("unwind".to_owned()),
                _ => None,
            });
        }
        for (succ, mut cases) in targets {
            const MOST_CASES: usize = 4;
            if cases.len() > MOST_CASES {
                let more = format!("{} more", cases.len() - (MOST_CASES - 1));
                cases.splice(MOST_CASES - 1.., [more]);
            }
            picture.edges.push(Edge { from: nodes[block], to: nodes[succ], label: cases.join(", ") });
        }
    }
    picture
}

/// A tree of dominators or post-dominators.
pub fn tree(func: &Function, module: &ModuleView, tree: &DomTree, detail: Detail) -> Picture {
    let printer = &FunctionPrinter::new(module, func);
    let (mut picture, nodes) = with_blocks(func, printer, tree.preorder().iter().copied(), detail);
    let kind = if tree.preorder()[0] == func.entry() { "Dominator" } else { "Post-dominator" };
    picture.title = format!("{kind} tree of {}", global_name(module, func.id));
    let edge = |&block: &Block| Some(Edge { from: nodes[tree.idom(block)?], to: nodes[block], label: String::new() });
    picture.edges = tree.preorder().iter().filter_map(edge).collect();
    picture
}

fn with_blocks(
    func: &Function,
    printer: &FunctionPrinter,
    blocks: impl Iterator<Item = Block>,
    detail: Detail,
) -> (Picture, SecondaryMap<Block, usize>) {
    let (mut picture, mut nodes) = (Picture::default(), SecondaryMap::new());
    for block in blocks {
        nodes[block] = picture.nodes.len();
        picture.nodes.push(match detail {
            _ if block.as_u32() as usize == func.block_capacity() => "exit".to_owned(),
            Detail::Names => printer.operand(block),
            Detail::Instructions => {
                func.insts(block).fold(printer.operand(block) + ":", |text, inst| text + "\n  " + &printer.inst(inst))
            }
        });
    }
    (picture, nodes)
}

/// The direct calls between functions other than intrinsics.
pub fn callgraph(module: &Module) -> Picture {
    let graph = CallGraph::new(module);
    let is_shown = |id: GlobalId| module[id].as_function().is_some() && !module.name(id).starts_with(b"llvm.");
    let shown: indexmap::IndexSet<GlobalId> = module.global_ids().into_iter().filter(|&id| is_shown(id)).collect();
    let mut edges = Vec::new();
    for (from, &caller) in shown.iter().enumerate() {
        let targets = functions::callees(&graph, caller).into_keys().filter_map(|callee| shown.get_index_of(&callee));
        edges.extend(targets.map(|to| Edge { from, to, label: String::new() }));
    }
    Picture { title: "Call graph".to_owned(), nodes: shown.iter().map(|&id| global_name(module, id)).collect(), edges }
}
