//! The intermediate representation of scrimp: LLVM's semantics in flat vectors.
