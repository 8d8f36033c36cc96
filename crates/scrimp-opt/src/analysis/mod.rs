//! Facts about code. An analysis changes nothing, and describes the code as it was when it was computed.

pub mod alias;
pub mod call_graph;
pub mod contents;
pub mod dataflow;
pub mod demanded_bits;
pub mod facts;
pub mod frontier;
pub mod graph;
pub mod induction;
pub mod known_bits;
pub mod loops;
pub mod pointer_use;
pub mod postdom;
pub mod progress;
pub mod range;
pub mod regions;
pub mod value_facts;
