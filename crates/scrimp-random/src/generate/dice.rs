//! Random choices that can be replayed with a few differences, which is how similar code is made.

use fastrand::Rng;

pub struct Dice {
    /// Makes every choice. Replaying it from one seed gives the same code again.
    shape: Rng,
    /// Is never replayed, and overrules some choices.
    twist: Rng,
    /// How many in a hundred.
    twist_rate: u32,
}

impl Dice {
    pub fn new(seed: u64) -> Dice {
        let mut shape = Rng::with_seed(seed);
        Dice { twist: shape.fork(), shape, twist_rate: 0 }
    }

    pub fn seed(&mut self) -> u64 {
        self.shape.u64(..)
    }

    /// Takes choices from `seed`. Returns what [`Dice::restore`] needs.
    pub fn replay(&mut self, seed: u64, twist_rate: u32) -> (Rng, u32) {
        let saved = (std::mem::replace(&mut self.shape, Rng::with_seed(seed)), self.twist_rate);
        self.twist_rate = self.twist_rate.max(twist_rate);
        saved
    }

    pub fn restore(&mut self, saved: (Rng, u32)) {
        (self.shape, self.twist_rate) = saved;
    }

    /// Whether this copy differs here, which happens at `1 / rarity` of the usual rate.
    pub fn twists(&mut self, rarity: u32) -> bool {
        self.twist.u32(..100 * rarity) < self.twist_rate
    }

    /// A seed that is usually, but not always, the same in each copy.
    pub fn varying_seed(&mut self, rarity: u32) -> u64 {
        let seed = self.seed();
        if self.twists(rarity) { self.twist.u64(..) } else { seed }
    }

    pub fn below(&mut self, bound: u32) -> u32 {
        (self.seed() % u64::from(bound)) as u32
    }

    pub fn between(&mut self, least: u32, most: u32) -> u32 {
        least + self.below(most - least + 1)
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u32) as usize].clone()
    }

    /// Like [`Dice::pick`], for a choice that may differ between copies.
    pub fn vary<T: Clone>(&mut self, options: &[T]) -> T {
        options[(self.varying_seed(3) % options.len() as u64) as usize].clone()
    }
}
