//! What the code of a linked image does: what it refers to, and how much stack it takes.
//!
//! `trace` follows one function, with `values` saying what its registers hold. `references` and `stack` put the
//! traces together.

mod references;
mod stack;
mod trace;
mod values;

use std::collections::BTreeMap;

use crate::{Error, Image};
pub use references::{Chain, Link, References, Relation};
pub use stack::{Depth, Doubt, Role};
use trace::Trace;

/// The traces of all the code in an image.
pub struct Flow<'a> {
    image: &'a Image<'a>,
    /// By the address that is called.
    traces: BTreeMap<u32, Trace>,
}

impl<'a> Flow<'a> {
    /// Follows every function.
    pub fn new(image: &'a Image<'a>) -> Result<Flow<'a>, Error> {
        if !image.is_linked() {
            return Err(Error::NotLinked);
        }
        let is_own_code =
            |&index: &usize| image.is_code(index) && !crate::names::is_shared_code(&image.pieces[index].name);
        let mut pending: Vec<u32> =
            (0..image.pieces.len()).filter(is_own_code).map(|it| image.pieces[it].range.start).collect();
        pending.push(image.entry());
        let mut traces = BTreeMap::new();
        while let Some(start) = pending.pop() {
            traces.entry(start).or_insert_with(|| {
                let trace = Trace::new(image, start);
                pending.extend(trace.calls.keys());
                trace
            });
        }
        Ok(Flow { image, traces })
    }

    /// The address that each instruction is seen to use, by the instruction's own.
    pub(crate) fn operands(&self) -> BTreeMap<u32, u32> {
        self.traces.values().flat_map(|trace| &trace.uses).map(|found| (found.at, found.target)).collect()
    }
}
