//! Up to LLVM 18, debug records were calls of `llvm.dbg.*`.

use scrimp_ir::{DebugRecord, DebugRecordKind, Md, Value};
use smallvec::SmallVec;

/// The arguments of such a call, gathered in order.
pub struct DebugCall {
    kind: Kind,
    count: usize,
    nodes: SmallVec<[Md; 4]>,
    values: SmallVec<[Value; 2]>,
    is_list: bool,
    address: Option<Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Value,
    Declare,
    Label,
    Assign,
}

impl DebugCall {
    /// Starts a call of the function with this name, if that stands for a record.
    pub fn new(callee: &[u8]) -> Option<DebugCall> {
        let kind = match callee.strip_prefix(b"llvm.dbg.")? {
            b"value" => Kind::Value,
            b"declare" => Kind::Declare,
            b"label" => Kind::Label,
            b"assign" => Kind::Assign,
            _ => return None,
        };
        Some(DebugCall {
            kind,
            count: 0,
            nodes: SmallVec::new(),
            values: SmallVec::new(),
            is_list: false,
            address: None,
        })
    }

    /// Whether the next argument wraps values, and is no node.
    pub fn wants_values(&self) -> bool {
        self.kind != Kind::Label && (self.count == 0 || self.count == 4)
    }

    pub fn push_values(&mut self, values: SmallVec<[Value; 2]>, is_list: bool) {
        match self.count {
            0 => (self.values, self.is_list) = (values, is_list),
            _ => self.address = values.first().copied(),
        }
        self.count += 1;
    }

    pub fn push_node(&mut self, node: Md) {
        self.nodes.push(node);
        self.count += 1;
    }

    /// The record, if the call had the right number of arguments.
    pub fn finish(self, location: Md) -> Option<DebugRecord> {
        let kind = match (self.kind, &self.nodes[..]) {
            (Kind::Value, [_, _]) => DebugRecordKind::Value,
            (Kind::Declare, [_, _]) => DebugRecordKind::Declare,
            (Kind::Label, [_]) => DebugRecordKind::Label,
            (Kind::Assign, &[_, _, id, address_expression]) => {
                DebugRecordKind::Assign { id, address: self.address, address_expression }
            }
            _ => return None,
        };
        let (subject, expression) = (self.nodes[0], self.nodes.get(1).copied());
        Some(DebugRecord { kind, values: self.values, is_list: self.is_list, subject, expression, location })
    }
}
