//! Orders blocks so that the most edges fall through. How often an edge is taken does not matter to its size.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::{Block, Code, Exit};

/// Blocks linked into chains, each of which is emitted in one piece.
struct Chains {
    next: SecondaryMap<Block, Option<Block>>,
    has_previous: Vec<bool>,
    /// For the first and the last block of a chain, the one at the other end.
    other_end: Vec<Block>,
}

impl Chains {
    fn can_link(&self, from: Block, to: Block) -> bool {
        self.next[from].is_none() && !self.has_previous[to.index()] && self.other_end[from.index()] != to
    }

    fn link(&mut self, from: Block, to: Block) {
        let (first, last) = (self.other_end[from.index()], self.other_end[to.index()]);
        (self.other_end[first.index()], self.other_end[last.index()]) = (last, first);
        (self.next[from], self.has_previous[to.index()]) = (Some(to), true);
    }
}

impl Code {
    /// In reverse postorder a loop is a run of blocks, though some that only leave it may lie in between.
    pub fn find_loop_depths(&mut self) {
        let (mut positions, mut ends) = (vec![usize::MAX; self.blocks.len()], vec![0; self.order.len()]);
        for (position, &block) in self.order.iter().enumerate() {
            positions[block.index()] = position;
            let headers = self.blocks[block].exit.targets().iter().map(|target| positions[target.index()]);
            headers.filter(|&header| header <= position).for_each(|header| ends[header] = position + 1);
        }
        let mut open = Vec::new();
        for (position, &block) in self.order.iter().enumerate() {
            open.push(ends[position]);
            while open.pop_if(|end| *end <= position).is_some() {}
            self.blocks[block].depth = open.len().min(u8::MAX.into()) as u8;
        }
    }

    /// Each block that is not followed by one of its targets costs a jump, so this is a matching of blocks to targets.
    pub fn lay_out(&mut self) {
        let (preds, entry) = (self.preds(), self.order[0]);
        let mut chains = Chains {
            next: SecondaryMap::new(),
            has_previous: vec![false; self.blocks.len()],
            other_end: self.blocks.keys().collect(),
        };
        chains.has_previous[entry.index()] = true;
        let mut order = std::mem::take(&mut self.order);
        order.sort_by_key(|&block| (block != entry, self.blocks[block].rank));
        let mut positions = SecondaryMap::<Block, i64>::with_capacity(self.blocks.len());
        order.iter().zip(0..).for_each(|(&block, position)| positions[block] = position);

        let mut edges = Vec::new();
        for &block in &order {
            let exit = &self.blocks[block].exit;
            for &target in exit.targets().iter().filter(|_| matches!(exit, Exit::Jump(_) | Exit::Branch { .. })) {
                // A target that nobody else wants is always right. A jump has no second choice.
                let urgency = if preds[target].len() == 1 { 0 } else { 1 + usize::from(exit.targets().len() == 2) };
                let distance = positions[target] - positions[block];
                edges.push((urgency, distance < 0, distance.abs(), block, target));
            }
        }
        edges.sort_unstable();
        for (.., block, target) in edges {
            if chains.can_link(block, target) {
                chains.link(block, target);
            }
        }

        // Each chain goes where its blocks' neighbours are on average, which keeps branches short.
        let members = |first: Block| std::iter::successors(Some(first), |&block| chains.next[block]);
        let centre =
            |first: Block| members(first).map(|block| positions[block]).sum::<i64>() / members(first).count() as i64;
        order.retain(|&block| block == entry || !chains.has_previous[block.index()]);
        order[1..].sort_by_cached_key(|&first| centre(first));
        self.order = order.into_iter().flat_map(members).collect();
    }
}
