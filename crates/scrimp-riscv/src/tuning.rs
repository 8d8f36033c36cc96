//! The choices within the back end that no rule gets right for every function, and that trials can make instead.

use scrimp_opt::Effort;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// How often the allocator goes over all values to find better registers.
    pub rounds: u8,
    /// How many registers a value tries to take from others, how many it displaces, and for how long.
    pub patience: u8,
    /// Whether a register is kept free at a branch so that the moves of an edge can go before it.
    pub reserve_for_edges: bool,
    /// Added to the length of each life when the allocator ranks them; more favours long ones.
    pub length_bias: u16,
    /// The bytes that a constant must save before it is kept in a register across calls.
    pub crossing_price: i8,
}

impl Tuning {
    pub fn new(effort: Effort) -> Tuning {
        let (rounds, patience) = [(1, 1), (3, 7), (5, 10)][effort as usize];
        Tuning { rounds, patience, reserve_for_edges: false, length_bias: 0, crossing_price: 0 }
    }

    /// Changes to try one after another, each on top of the best so far.
    pub fn variations(effort: Effort) -> &'static [fn(&mut Tuning)] {
        const ALL: &[fn(&mut Tuning)] = &[
            |tuning| tuning.reserve_for_edges ^= true,
            |tuning| tuning.length_bias = 4,
            |tuning| tuning.crossing_price = 12,
            |tuning| tuning.crossing_price = -3,
            |tuning| tuning.length_bias = 30,
            |tuning| tuning.length_bias = 1,
            |tuning| tuning.patience = 4,
            |tuning| tuning.reserve_for_edges ^= true,
        ];
        match effort {
            Effort::Quick => &[],
            Effort::Normal => &ALL[..1],
            Effort::Max => ALL,
        }
    }
}
