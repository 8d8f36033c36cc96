//! The control-flow graph of a function, and the clean-up that needs it.

use cranelift_entity::{EntityRef, SecondaryMap};
use scrimp_ir::DomTree;

use super::{Block, Edge, Effect, Function, Val};

/// An edge, by its origin and its position there.
#[derive(Clone, Copy, Debug)]
pub struct EdgeRef {
    pub from: Block,
    pub index: usize,
}

/// The reachable blocks and the edges among them. Any change to an edge's target outdates it.
pub struct Graph {
    pub dominators: DomTree<Block>,
    /// The edges into block `n` are `edges[starts[n]..starts[n + 1]]`.
    starts: Vec<u32>,
    edges: Vec<EdgeRef>,
}

impl Graph {
    pub fn new(func: &Function) -> Graph {
        // Visiting the last edge first puts the first edge's target first in reverse postorder.
        let succs = |block: Block| func.blocks[block].edges.iter().rev().map(|edge| edge.target);
        let dominators = DomTree::new(Function::ENTRY, func.blocks.len(), succs);
        let mut starts = vec![0u32; func.blocks.len() + 1];
        for target in dominators.reverse_postorder().iter().flat_map(|&block| succs(block)) {
            starts[target.index()] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut edges = vec![EdgeRef { from: Function::ENTRY, index: 0 }; total as usize];
        for &from in dominators.reverse_postorder().iter().rev() {
            for (index, edge) in func.blocks[from].edges.iter().enumerate().rev() {
                starts[edge.target.index()] -= 1;
                edges[starts[edge.target.index()] as usize] = EdgeRef { from, index };
            }
        }
        Graph { dominators, starts, edges }
    }

    /// The reachable blocks in reverse postorder.
    pub fn order(&self) -> &[Block] {
        self.dominators.reverse_postorder()
    }

    /// The edges into a block, in the order of their origins.
    #[inline]
    pub fn preds(&self, block: Block) -> &[EdgeRef] {
        &self.edges[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    /// The values that a block's parameter gets.
    pub fn incoming<'a>(&'a self, func: &'a Function, block: Block, position: usize) -> impl Iterator<Item = Val> + 'a {
        self.preds(block).iter().map(move |&edge| func.edge(edge).args[position])
    }
}

impl Function {
    pub fn edge(&self, edge: EdgeRef) -> &Edge {
        &self.blocks[edge.from].edges[edge.index]
    }

    /// Deletes the nodes and parameters that nothing pinned depends on, and counts the uses of the rest.
    pub fn remove_dead(&mut self, graph: &Graph) -> SecondaryMap<Val, u32> {
        #[derive(Clone, Copy, Default)]
        enum Source {
            #[default]
            Node,
            Param(Block, u32),
            Result(Val),
        }
        let mut sources = SecondaryMap::<Val, Source>::with_capacity(self.nodes.len());
        let mut live = vec![false; self.nodes.len()];
        let mut pending = Vec::new();
        for &block in graph.order() {
            for (position, &param) in self.blocks[block].params.iter().enumerate() {
                sources[param] = Source::Param(block, position as u32);
            }
            for &node in &self.blocks[block].nodes {
                if self.nodes[node].effect == Effect::Pinned {
                    live[node.index()] = true;
                    pending.push(node);
                } else if let Some(site) = self.site(node) {
                    site.results.iter().for_each(|&(result, _)| sources[result] = Source::Result(node));
                }
            }
        }
        let mut uses = SecondaryMap::with_capacity(self.nodes.len());
        while let Some(val) = pending.pop() {
            let mut need = |operand: Val| {
                uses[operand] += 1;
                if !std::mem::replace(&mut live[operand.index()], true) {
                    pending.push(operand);
                }
            };
            match sources[val] {
                Source::Node => self.args(val).iter().copied().for_each(need),
                Source::Param(block, position) => graph.incoming(self, block, position as usize).for_each(need),
                Source::Result(site) => need(site),
            }
        }
        for &block in graph.order() {
            self.blocks[block].nodes.retain(|node| live[node.index()]);
            self.retain_params(graph, block, |param| live[param.index()]);
        }
        uses
    }

    /// Keeps the parameters that `keep` accepts, with their arguments.
    pub fn retain_params(&mut self, graph: &Graph, block: Block, keep: impl Fn(Val) -> bool) {
        if self.blocks[block].params.iter().all(|&param| keep(param)) {
            return;
        }
        let params = std::mem::take(&mut self.blocks[block].params);
        for edge in graph.preds(block) {
            let mut kept = params.iter().map(|&param| keep(param));
            self.blocks[edge.from].edges[edge.index].args.retain(|_| kept.next() == Some(true));
        }
        self.blocks[block].params = params.into_iter().filter(|&param| keep(param)).collect();
    }

    /// Gives each edge that has arguments a block of its own, where moves can go.
    pub fn split_edges(&mut self, graph: &Graph) {
        for &block in graph.order() {
            if self.op(self.terminator(block)) == super::Op::Jump {
                continue;
            }
            for index in 0..self.blocks[block].edges.len() {
                let edge = self.blocks[block].edges[index].clone();
                if !edge.args.is_empty() {
                    self.blocks[block].edges[index] = self.forwarder(block, edge).into();
                }
            }
        }
    }
}
