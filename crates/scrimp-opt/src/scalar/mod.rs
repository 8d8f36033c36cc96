//! Transformations within one function.

pub mod adce;
pub mod correlated;
pub mod dce;
pub mod dse;
pub mod early_cse;
pub mod gvn;
pub mod gvn_hoist;
pub mod licm;
pub mod mem2reg;
pub mod memcpyopt;
pub mod reg2mem;
pub mod sccp;
pub mod sink;
pub mod sroa;
