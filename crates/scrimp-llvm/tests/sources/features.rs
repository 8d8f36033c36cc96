//! Enums with niches, trait objects, unwinding, wide integers and atomics.

use std::fmt::Debug;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Debug)]
pub enum Tree {
    Leaf(u128),
    Branch(Box<Tree>, Option<Box<Tree>>),
}

pub static VISITS: AtomicUsize = AtomicUsize::new(0);

pub fn sum(tree: &Tree) -> u128 {
    VISITS.fetch_add(1, Ordering::Relaxed);
    match tree {
        Tree::Leaf(value) => *value,
        Tree::Branch(left, right) => sum(left) + right.as_deref().map_or(u128::MAX >> 1, sum),
    }
}

pub fn describe(tree: Tree, scale: f32) -> String {
    let parts: [&dyn Debug; 2] = [&tree, &(scale as i8)];
    format!("{parts:?} größe")
}
