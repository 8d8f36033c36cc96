//! Transformations across functions and globals.
