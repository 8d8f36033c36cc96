//! The most stack that each entry point and handler can take.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::Flow;
use crate::printable;

/// How many functions a line of doubts names.
const MOST_NAMED: usize = 6;

/// The worst case for one function and all that it calls.
#[derive(Debug)]
pub struct Depth {
    pub name: String,
    pub role: Role,
    /// Without doubts this is the most that it can take. With any, it is only the deepest that could be followed.
    pub bytes: u64,
    /// The deepest chain of calls, with the bytes that each function adds.
    pub path: Vec<(String, u32)>,
    /// The functions in which the analysis had to stop.
    pub doubts: BTreeMap<Doubt, Vec<String>>,
}

/// Why a function's depth is of interest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Entry,
    /// It ends in `mret` or `sret`.
    Handler,
    /// The user asked for it.
    Function,
}

/// What leaves a depth unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Recursion,
    IndirectCall,
    /// As with `alloca`.
    VariableFrame,
    /// Control leaves the image, as for a routine in ROM.
    UnknownCode,
}

/// The deepest way down from a function.
#[derive(Clone, Copy)]
struct Deepest {
    bytes: u64,
    callee: Option<u32>,
}

impl Flow<'_> {
    /// The depths of the entry point, of every handler, and of the pieces `others`.
    pub fn stack_depths(&self, others: &[usize]) -> Vec<Depth> {
        let handlers =
            self.traces.iter().filter(|(_, trace)| trace.is_handler).map(|(&start, _)| (start, Role::Handler));
        let others = others.iter().map(|&piece| (self.image.pieces[piece].range.start, Role::Function));
        let mut listed = BTreeSet::new();
        let roots = [(self.image.entry(), Role::Entry)].into_iter().chain(handlers).chain(others);
        let roots = roots.filter(|(start, _)| self.traces.contains_key(start) && listed.insert(*start));
        roots.map(|(start, role)| self.depth(start, role)).collect()
    }

    fn depth(&self, root: u32, role: Role) -> Depth {
        let mut doubts = BTreeSet::new();
        // A function that is still being searched has no result yet.
        let mut results = BTreeMap::<u32, Option<Deepest>>::from([(root, None)]);
        let mut open = vec![(root, self.traces[&root].calls.keys())];
        while let Some((function, callees)) = open.last_mut() {
            let (function, trace) = (*function, &self.traces[function]);
            match callees.next().map(|&callee| (callee, results.get(&callee))) {
                Some((callee, None)) => {
                    results.insert(callee, None);
                    open.push((callee, self.traces[&callee].calls.keys()));
                }
                Some((callee, Some(None))) => drop(doubts.insert((Doubt::Recursion, callee))),
                Some(_) => {}
                None => {
                    let through = trace.calls.iter().filter_map(|(&callee, &held)| {
                        Some(Deepest { bytes: u64::from(held) + results[&callee]?.bytes, callee: Some(callee) })
                    });
                    let alone = Deepest { bytes: trace.depth.into(), callee: None };
                    let deepest = through.chain([alone]).max_by_key(|way| way.bytes);
                    results.insert(function, deepest);
                    doubts.extend(trace.doubts.iter().map(|&doubt| (doubt, function)));
                    open.pop();
                }
            }
        }
        let deepest = |function: u32| results[&function].expect("the search has ended");
        let path = std::iter::successors(Some(root), |&function| deepest(function).callee).map(|function| {
            let trace = &self.traces[&function];
            (self.image.describe(function), deepest(function).callee.map_or(trace.depth, |callee| trace.calls[&callee]))
        });
        let mut named = BTreeMap::<Doubt, Vec<String>>::new();
        doubts
            .into_iter()
            .for_each(|(doubt, function)| named.entry(doubt).or_default().push(self.image.describe(function)));
        Depth { name: self.image.describe(root), role, bytes: deepest(root).bytes, path: path.collect(), doubts: named }
    }
}

impl fmt::Display for Depth {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let role = [" (entry point)", " (handler)", ""][self.role as usize];
        let (before, after) =
            if self.doubts.is_empty() { ("at most", "") } else { ("unknown;", " as far as can be seen") };
        writeln!(out, "{}{role}: {before} {} bytes of stack{after}", printable(&self.name), self.bytes)?;
        self.path.iter().try_for_each(|(name, bytes)| writeln!(out, "{bytes:>9}  {}", printable(name)))?;
        for (&doubt, functions) in &self.doubts {
            let what = [
                "recursion through",
                "an indirect call in",
                "a frame of variable size in",
                "code that cannot be followed in",
            ];
            let named = printable(&functions[..functions.len().min(MOST_NAMED)].join(", "));
            let rest = functions.len().saturating_sub(MOST_NAMED);
            let rest = if rest > 0 { format!(" and {rest} more") } else { String::new() };
            writeln!(out, "  not counted: {} {named}{rest}", what[doubt as usize])?;
        }
        Ok(())
    }
}
