//! Transformations within one function.

pub mod adce;
pub mod bdce;
pub mod constant_intrinsics;
pub mod correlated;
pub mod dce;
pub mod dse;
pub mod early_cse;
pub mod gvn;
pub mod gvn_hoist;
pub mod instcombine;
pub mod int_narrowing;
pub mod jump_threading;
pub mod licm;
pub mod local_opts;
pub mod loop_deletion;
pub mod loop_reduce;
pub mod loop_rotate;
pub mod mem2reg;
pub mod memcpyopt;
pub mod reg2mem;
pub mod sccp;
pub mod sign_ext;
pub mod simplifycfg;
pub mod sink;
pub mod sroa;
pub mod tailcallelim;
