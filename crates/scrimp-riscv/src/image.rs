//! All the code of a module, for the passes that work across functions.

use crate::code::Code;
use crate::program::{Sym, Unit};

/// A function, or a routine that functions share.
pub struct Piece<'a> {
    pub sym: Sym,
    /// For a routine, that of a function which uses it.
    pub unit: Unit<'a>,
    pub code: Code,
}

#[derive(Default)]
pub struct Image<'a> {
    /// In the order in which they are emitted.
    pub pieces: Vec<Piece<'a>>,
    /// What each [`Sym::Routine`] is called in the symbol table, after a common prefix.
    pub routine_names: Vec<String>,
}

impl<'a> Image<'a> {
    pub fn add_routine(&mut self, name: String, unit: Unit<'a>, code: Code) -> Sym {
        let sym = Sym::Routine(self.routine_names.len() as u32);
        self.routine_names.push(name);
        self.pieces.push(Piece { sym, unit, code });
        sym
    }
}
