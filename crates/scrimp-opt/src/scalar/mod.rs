//! Transformations within one function.
