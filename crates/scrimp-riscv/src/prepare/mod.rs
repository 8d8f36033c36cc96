//! Reshapes a function between simplification and register allocation.

mod bases;
mod branches;
mod constants;
mod sink;

pub use bases::share_bases;
pub use branches::expand_to_branches;
pub use constants::place_constants;
pub use sink::sink;
