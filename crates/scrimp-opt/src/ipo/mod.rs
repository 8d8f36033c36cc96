//! Transformations across functions and globals.

pub mod argpromotion;
pub mod calls;
pub mod constmerge;
pub mod deadargelim;
pub mod extensions;
pub mod function_attrs;
pub mod globaldce;
pub mod globalopt;
pub mod inline;
pub mod internalize;
pub mod ipsccp;
pub mod repeats;
pub mod signature;
pub mod specialize;
pub mod switch_to_lookup;
pub mod trial;
