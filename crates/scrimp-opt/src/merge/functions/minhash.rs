//! Finds each function's likely partners without comparing all pairs.
//!
//! A function is the set of its pairs of neighbouring instructions. Two sets agree in the minimum of a random hash as
//! often as their overlap says, and functions that agree in both minima of any band meet in a bucket.

use rustc_hash::{FxHashMap, FxHashSet};
use scrimp_ir::{Function, Op};

use crate::merge::matching;

const BANDS: usize = 48;
/// How many others a function is compared with in one bucket.
const MAX_PER_BUCKET: usize = 16;
/// The fewest minima that partners share.
const MIN_AGREEMENT: usize = BANDS * 2 / 5;

/// The minima of a function.
pub struct Signature([u32; 2 * BANDS]);

impl Signature {
    pub fn new(func: &Function) -> Signature {
        let (mut minima, mut previous) = ([u32::MAX; 2 * BANDS], 0u32);
        let mut seen = FxHashSet::default();
        for inst in func.all_insts().filter(|&inst| func.op(inst) != Op::Phi) {
            let key = matching::key(func, inst);
            let shingle = std::mem::replace(&mut previous, key).rotate_left(13) ^ key;
            if seen.insert(shingle) {
                for (seed, minimum) in (1u32..).zip(&mut minima) {
                    *minimum = (*minimum).min((shingle ^ seed.wrapping_mul(0x9e37_79b9)).wrapping_mul(0x85eb_ca6b));
                }
            }
        }
        Signature(minima)
    }

    fn agreement(&self, other: &Signature) -> usize {
        self.0.iter().zip(&other.0).filter(|(own, theirs)| own == theirs).count()
    }
}

/// For each function, up to `count` later ones of its group that resemble it most.
pub fn partners(functions: &[(usize, Signature)], count: usize) -> Vec<Vec<usize>> {
    let bands = |index: usize| {
        let (group, signature) = &functions[index];
        signature.0.as_chunks::<2>().0.iter().enumerate().map(move |(band, &minima)| (*group, band, minima))
    };
    let mut buckets: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    (0..functions.len()).for_each(|index| bands(index).for_each(|band| buckets.entry(band).or_default().push(index)));
    let nearest = |index: usize| {
        let later = |band| {
            let bucket = &buckets[&band];
            bucket[bucket.partition_point(|&other| other <= index)..].iter().copied().take(MAX_PER_BUCKET)
        };
        let mut others: Vec<usize> = bands(index).flat_map(later).collect();
        others.sort_unstable();
        others.dedup();
        let ranked = others.into_iter().map(|other| (other, functions[index].1.agreement(&functions[other].1)));
        let mut ranked: Vec<(usize, usize)> = ranked.filter(|&(_, agreement)| agreement >= MIN_AGREEMENT).collect();
        ranked.sort_by_key(|&(_, agreement)| std::cmp::Reverse(agreement));
        ranked.into_iter().take(count).map(|(other, _)| other).collect()
    };
    (0..functions.len()).map(nearest).collect()
}
