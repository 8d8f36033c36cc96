//! Dominator trees of any graph, by the Semi-NCA algorithm.

use cranelift_entity::EntityRef;

use crate::{Block, Function, Inst, Use, Value};

const NONE: u32 = u32::MAX;

/// Which nodes lie on every path from the root to which. A node that the root does not reach is dominated by all.
#[derive(Clone, Debug)]
pub struct DomTree<N = Block> {
    nodes: Vec<TreeNode>,
    reverse_postorder: Vec<N>,
    preorder: Vec<N>,
}

#[derive(Clone, Copy, Debug)]
struct TreeNode {
    parent: u32,
    depth: u32,
    /// The subtree is `preorder[start..start + size]`.
    start: u32,
    size: u32,
    rpo_number: u32,
}

impl<N: EntityRef> DomTree<N> {
    /// The tree of the graph whose nodes have indices below `capacity`.
    pub fn new<I: Iterator<Item = N>>(root: N, capacity: usize, succs: impl Fn(N) -> I) -> Self {
        // The search numbers nodes as it first meets them, and everything up to `idoms` works on those numbers.
        let mut number = vec![NONE; capacity];
        let (mut visited, mut parents, mut postorder) = (vec![root], vec![0], Vec::new());
        let (mut first_pred, mut preds) = (vec![NONE], Vec::new());
        number[root.index()] = 0;
        let mut stack = vec![(0, succs(root))];
        while let Some((from, edges)) = stack.last_mut() {
            let from = *from;
            let Some(to) = edges.next() else {
                postorder.push(visited[from as usize]);
                stack.pop();
                continue;
            };
            if number[to.index()] == NONE {
                number[to.index()] = visited.len() as u32;
                stack.push((visited.len() as u32, succs(to)));
                visited.push(to);
                parents.push(from);
                first_pred.push(NONE);
            }
            let next = std::mem::replace(&mut first_pred[number[to.index()] as usize], preds.len() as u32);
            preds.push((from, next));
        }
        let idoms = semi_nca(parents, &first_pred, &preds);

        postorder.reverse();
        let mut nodes = vec![TreeNode { parent: NONE, depth: 0, start: NONE, size: 1, rpo_number: NONE }; capacity];
        for (node, &idom) in visited.iter().zip(&idoms).skip(1).rev() {
            let parent = visited[idom as usize].index();
            nodes[node.index()].parent = parent as u32;
            nodes[parent].size += nodes[node.index()].size;
        }
        // Siblings are placed in reverse postorder, so a walk of the tree meets a join after the branches into it.
        let mut preorder = visited;
        let mut next_free = number;
        for (rpo_number, &node) in postorder.iter().enumerate() {
            let TreeNode { parent, size, .. } = nodes[node.index()];
            let (mut start, mut depth) = (0, 0);
            if parent != NONE {
                (start, depth) = (next_free[parent as usize], nodes[parent as usize].depth + 1);
                next_free[parent as usize] += size;
            }
            nodes[node.index()] = TreeNode { parent, depth, start, size, rpo_number: rpo_number as u32 };
            next_free[node.index()] = start + 1;
            preorder[start as usize] = node;
        }
        Self { nodes, reverse_postorder: postorder, preorder }
    }

    /// Whether the root leads to `node`. A node made after the tree counts as unreachable.
    #[inline]
    pub fn is_reachable(&self, node: N) -> bool {
        self.nodes.get(node.index()).is_some_and(|found| found.start != NONE)
    }

    /// The immediate dominator.
    #[inline]
    pub fn idom(&self, node: N) -> Option<N> {
        let parent = self.nodes.get(node.index())?.parent;
        (parent != NONE).then(|| N::new(parent as usize))
    }

    /// The distance from the root in the tree.
    pub fn depth(&self, node: N) -> u32 {
        self.nodes[node.index()].depth
    }

    /// Whether every path from the root to `node` passes `dominator`. A node dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: N, node: N) -> bool {
        if !self.is_reachable(node) || !self.is_reachable(dominator) {
            return !self.is_reachable(node);
        }
        let (outer, inner) = (&self.nodes[dominator.index()], &self.nodes[node.index()]);
        inner.start.wrapping_sub(outer.start) < outer.size
    }

    /// The deepest node that dominates two reachable ones.
    pub fn common_dominator(&self, mut first: N, second: N) -> N {
        while !self.dominates(first, second) {
            first = self.idom(first).expect("the root dominates every reachable node");
        }
        first
    }

    /// The reachable nodes, each after its predecessors except along back edges.
    pub fn reverse_postorder(&self) -> &[N] {
        &self.reverse_postorder
    }

    /// A reachable node's position in [`DomTree::reverse_postorder`].
    #[inline]
    pub fn rpo_number(&self, node: N) -> u32 {
        self.nodes[node.index()].rpo_number
    }

    /// The reachable nodes, each followed at once by those it dominates.
    pub fn preorder(&self) -> &[N] {
        &self.preorder
    }

    /// A reachable node and all that it dominates, in preorder.
    pub fn subtree(&self, node: N) -> &[N] {
        let found = &self.nodes[node.index()];
        &self.preorder[found.start as usize..][..found.size as usize]
    }

    /// The nodes that a reachable node dominates immediately.
    pub fn children(&self, node: N) -> impl Iterator<Item = N> {
        let mut rest = &self.subtree(node)[1..];
        std::iter::from_fn(move || {
            let child = *rest.first()?;
            rest = &rest[self.nodes[child.index()].size as usize..];
            Some(child)
        })
    }
}

/// Immediate dominators from a depth-first tree. `preds` chains each node's predecessors from `first_pred`.
fn semi_nca(parents: Vec<u32>, first_pred: &[u32], preds: &[(u32, u32)]) -> Vec<u32> {
    let mut semi: Vec<u32> = (0..parents.len() as u32).collect();
    let (mut least, mut ancestor, mut idoms) = (semi.clone(), parents.clone(), parents);
    let mut path = Vec::new();
    for node in (1..semi.len()).rev() {
        let mut edge = first_pred[node];
        while let Some(&(pred, next)) = preds.get(edge as usize) {
            let mut current = pred as usize;
            while ancestor[current] as usize > node {
                path.push(current);
                current = ancestor[current] as usize;
            }
            while let Some(below) = path.pop() {
                (least[below], ancestor[below]) = (least[below].min(least[current]), ancestor[current]);
                current = below;
            }
            semi[node] = semi[node].min(least[pred as usize]);
            edge = next;
        }
        least[node] = semi[node];
    }
    for node in 1..semi.len() {
        while idoms[node] > semi[node] {
            idoms[node] = idoms[idoms[node] as usize];
        }
    }
    idoms
}

impl DomTree<Block> {
    /// Whether every path to `block` takes the edge from `from` to `to`, of which there must be only one.
    pub fn edge_dominates(&self, func: &Function, from: Block, to: Block, block: Block) -> bool {
        let mut entries = func.preds(to).filter(|&pred| !self.dominates(to, pred));
        self.dominates(to, block) && entries.next() == Some(from) && entries.next().is_none()
    }

    /// Whether `value` has been computed on every path that reaches `inst`.
    pub fn is_available_at(&self, func: &Function, value: Value, inst: Inst) -> bool {
        let Some(def) = value.as_inst() else { return true };
        let (home, block) = (func.block_of(def), func.block_of(inst));
        if !self.is_reachable(block) {
            true
        } else if home == block {
            func.comes_before(def, inst)
        } else if let crate::Op::Invoke(_) = func.op(def) {
            func.succs(home).next().is_some_and(|normal| self.edge_dominates(func, home, normal, block))
        } else {
            self.dominates(home, block)
        }
    }

    /// Whether `value` could stand in an operand. A phi reads its operand at the end of the predecessor.
    pub fn is_available_for(&self, func: &Function, value: Value, operand: Use) -> bool {
        if func.op(operand.inst) != crate::Op::Phi {
            return self.is_available_at(func, value, operand.inst);
        }
        let end = func.terminator(func.use_block(operand));
        value == end.into() || self.is_available_at(func, value, end)
    }
}
