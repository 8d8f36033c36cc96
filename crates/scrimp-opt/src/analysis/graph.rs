//! What graphs of blocks and graphs of functions have in common.

use scrimp_ir::EntityRef;

/// A list of items for each index, all in one vector.
#[derive(Clone, Debug)]
pub struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T> Lists<T> {
    /// Groups items by an index below `count`, keeping their order within each list.
    pub fn group(count: usize, pairs: &[(usize, T)]) -> Self
    where
        T: Copy,
    {
        let mut starts = vec![0u32; count + 1];
        pairs.iter().for_each(|&(index, _)| starts[index] += 1);
        (1..=count).for_each(|index| starts[index] += starts[index - 1]);
        let mut items: Vec<T> = pairs.iter().map(|&(_, item)| item).collect();
        for &(index, item) in pairs.iter().rev() {
            starts[index] -= 1;
            items[starts[index] as usize] = item;
        }
        Lists { starts, items }
    }

    /// One list; empty if the index is out of range.
    #[inline]
    pub fn get(&self, index: usize) -> &[T] {
        self.starts.get(index + 1).map_or(&[], |&end| &self.items[self.starts[index] as usize..end as usize])
    }

    /// Every list, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[T]> + ExactSizeIterator + Clone {
        (0..self.starts.len() - 1).map(|index| self.get(index))
    }
}

/// The strongly connected components of a graph, each after all that it leads to.
#[derive(Clone, Debug)]
pub struct Components<N> {
    members: Lists<N>,
    component: Vec<u32>,
}

const NONE: u32 = u32::MAX;

impl<N: EntityRef> Components<N> {
    /// Tarjan's algorithm on all that `roots` lead to. Indices of nodes are below `capacity`.
    pub fn new<I: Iterator<Item = N>>(roots: impl Iterator<Item = N>, capacity: usize, succs: impl Fn(N) -> I) -> Self {
        let mut members = Lists { starts: vec![0], items: Vec::new() };
        // A node is numbered by its place in `open`, where it stays until its component is complete.
        let (mut number, mut component) = (vec![NONE; capacity], vec![NONE; capacity]);
        let (mut open, mut path) = (Vec::new(), Vec::new());
        for root in roots {
            let mut next = Some(root).filter(|root| number[root.index()] == NONE);
            loop {
                if let Some(node) = next.take() {
                    number[node.index()] = open.len() as u32;
                    path.push((node, open.len() as u32, succs(node)));
                    open.push(node);
                }
                let Some((node, lowest, edges)) = path.last_mut() else { break };
                match edges.next() {
                    Some(succ) if number[succ.index()] == NONE => next = Some(succ),
                    Some(succ) if component[succ.index()] == NONE => *lowest = number[succ.index()].min(*lowest),
                    Some(_) => {}
                    None => {
                        let (node, lowest) = (*node, *lowest);
                        path.pop();
                        if lowest == number[node.index()] {
                            let index = members.starts.len() as u32 - 1;
                            open[lowest as usize..].iter().for_each(|member| component[member.index()] = index);
                            members.items.extend(open.drain(lowest as usize..).rev());
                            members.starts.push(members.items.len() as u32);
                        } else if let Some((_, above, _)) = path.last_mut() {
                            *above = lowest.min(*above);
                        }
                    }
                }
            }
        }
        Components { members, component }
    }

    /// The components. Within one, the node that the search met last comes first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[N]> + ExactSizeIterator + Clone {
        self.members.iter()
    }

    /// The position of a node's component, if the search met the node.
    pub fn index_of(&self, node: N) -> Option<usize> {
        self.component.get(node.index()).filter(|&&index| index != NONE).map(|&index| index as usize)
    }
}
