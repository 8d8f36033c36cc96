//! Prints what there is to say about all functions together.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use scrimp_ir::{GlobalId, Module};

use super::global_name;
use crate::Environment;
use crate::analysis::call_graph::CallGraph;

/// `print<function-info>`
pub fn function_info(module: &Module, env: &Environment) {
    let graph = CallGraph::new(module);
    let mut rows = vec![["Name", "Args", "Calls", "Blocks", "Insns"].map(String::from)];
    for func in module.globals().filter_map(|(id, _)| module.bodies.get(id)) {
        let signature = module.ctx.signature(func.function_type());
        let args = if signature.varargs { "*".to_owned() } else { signature.params.len().to_string() };
        let [calls, blocks, insts] =
            [graph.calls_to(func.id).len(), func.blocks().count(), func.inst_count()].map(|count| count.to_string());
        rows.push([global_name(module, func.id), args, calls, blocks, insts]);
    }
    // One long mangled name should not push every row off the screen.
    let width = rows.iter().map(|row| row[0].len()).max().unwrap_or(0).min(48);
    let line = |[name, args, calls, blocks, insts]: &[String; 5]| {
        format!("{name:width$} {args:>5} {calls:>6} {blocks:>7} {insts:>7}\n")
    };
    env.print(rows.iter().map(line).collect::<String>());
}

/// `print<callgraph>`
pub fn callgraph(module: &Module, env: &Environment) {
    let graph = CallGraph::new(module);
    let mut text = String::from("Call graph:\n");
    for (id, _) in module.globals().filter(|&(id, _)| module.bodies.get(id).is_some()) {
        let mark = if graph.is_address_taken(id) { " (address taken)" } else { "" };
        text += &format!("  {}{mark}\n", global_name(module, id));
        for (callee, count) in callees(&graph, id) {
            let times = if count > 1 { format!(" ({count} sites)") } else { String::new() };
            text += &format!("    calls {}{times}\n", global_name(module, callee));
        }
        if graph.calls_indirectly(id) {
            text += "    calls through a pointer\n";
        }
    }
    text += "SCCs, callees first:\n";
    for (index, members) in graph.sccs().enumerate() {
        let names: Vec<String> = members.iter().rev().map(|&id| global_name(module, id)).collect();
        let mark = if graph.is_recursive(members[0]) { " (recursive)" } else { "" };
        text += &format!("  SCC #{}: {}{mark}\n", index + 1, names.join(", "));
    }
    env.print(text);
}

/// Each function that `caller` calls, with its number of call sites.
pub(super) fn callees(graph: &CallGraph, caller: GlobalId) -> IndexMap<GlobalId, usize, FxBuildHasher> {
    let mut counts = IndexMap::default();
    graph.calls_in(caller).iter().for_each(|call| *counts.entry(call.callee).or_default() += 1);
    counts
}
