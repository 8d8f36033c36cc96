//! A listing of a function, for error reports and tests.

use std::fmt;

use super::{Function, Graph, Op, Val};

impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operand = |&val: &Val| match self.op(val) {
            op if op.is_floating() => format!("{val}={op:?}"),
            _ => val.to_string(),
        };
        let list = |vals: &[Val]| vals.iter().map(operand).collect::<Vec<_>>().join(", ");
        for &block in Graph::new(self).order() {
            let data = &self.blocks[block];
            writeln!(out, "{block}({}):", list(&data.params))?;
            for &node in &data.nodes {
                let defs: Vec<String> = self.defs(node).map(|def| format!("{def} = ")).collect();
                match (self.op(node), self.site(node)) {
                    (_, Some(site)) => write!(out, "    {}{:?}", defs.concat(), site.kind)?,
                    (Op::Inst(inst), _) => write!(out, "    {}{} #{}", defs.concat(), inst.op.mnemonic(), inst.imm)?,
                    (op, _) => write!(out, "    {}{op:?}", defs.concat())?,
                }
                writeln!(out, " {}", list(self.args(node)))?;
            }
            for edge in &data.edges {
                writeln!(out, "    -> {}({})", edge.target, list(&edge.args))?;
            }
        }
        Ok(())
    }
}
