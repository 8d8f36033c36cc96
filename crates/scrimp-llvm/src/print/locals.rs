//! The printed names of a function's parameters, blocks and instructions.

use rustc_hash::FxHashSet;
use scrimp_ir::{EntityRef, Function, Type, Value, ValueKind};

use super::writer::Text;

#[derive(Clone, Copy)]
enum Label {
    /// The value is not in the function.
    Missing,
    Number(u32),
    Name,
    /// The name is taken, so it gets this suffix.
    Suffixed(u32),
}

pub struct Locals<'a> {
    pub func: &'a Function,
    /// Instructions, then blocks, then parameters.
    labels: Vec<Label>,
}

impl<'a> Locals<'a> {
    pub fn of(func: &'a Function) -> Self {
        let labels = vec![Label::Missing; func.inst_capacity() + func.block_capacity() + func.args().len()];
        let mut locals = Locals { func, labels };
        let (mut taken, mut repeated, mut numbers) = (FxHashSet::<&[u8]>::default(), Vec::new(), 0);
        let mut visit = |value: Value| {
            let name = func.name(value);
            let label = if name.is_empty() {
                numbers += 1;
                Label::Number(numbers - 1)
            } else {
                if taken.is_empty() {
                    taken.reserve(func.inst_count() / 2);
                }
                if !taken.insert(name) {
                    repeated.push(value);
                }
                Label::Name
            };
            locals.set(value, label);
        };
        func.args().for_each(&mut visit);
        for block in func.blocks() {
            visit(block.into());
            func.insts(block).filter(|&inst| func.ty(inst) != Type::VOID).for_each(|inst| visit(inst.into()));
        }
        // No suffix is used twice, so new names can only clash with old ones.
        let mut suffixes = 1..;
        for value in repeated {
            let is_free = |&suffix: &u32| !taken.contains(&suffixed(func.name(value), suffix)[..]);
            locals.set(value, Label::Suffixed(suffixes.find(is_free).expect("some suffix is free")));
        }
        locals
    }

    #[inline]
    fn index(&self, value: Value) -> Option<usize> {
        let (insts, blocks) = (self.func.inst_capacity(), self.func.block_capacity());
        match value.kind() {
            ValueKind::Inst(inst) => Some(inst.index()).filter(|&index| index < insts),
            ValueKind::Block(block) => Some(insts + block.index()).filter(|_| block.index() < blocks),
            ValueKind::Arg(index) => Some(insts + blocks + index).filter(|&index| index < self.labels.len()),
            ValueKind::Const(_) => None,
        }
    }

    #[inline]
    fn set(&mut self, value: Value, label: Label) {
        let index = self.index(value).expect("the value is the function's own");
        self.labels[index] = label;
    }

    /// The type of a value, unless its id belongs to some other function.
    #[inline]
    pub fn ty(&self, value: Value) -> Option<Type> {
        (value.is_const() || self.index(value).is_some()).then(|| self.func.ty(value))
    }

    /// Writes a name without its `%`.
    pub fn write_name(&self, out: &mut Text, value: Value) {
        match self.index(value).map_or(Label::Missing, |index| self.labels[index]) {
            Label::Number(number) => _ = out.number(number),
            other => self.write_text(out, value, other),
        }
    }

    #[inline(never)]
    fn write_text(&self, out: &mut Text, value: Value, label: Label) {
        match label {
            Label::Name => out.name(self.func.name(value)),
            Label::Suffixed(suffix) => out.name(&suffixed(self.func.name(value), suffix)),
            Label::Missing | Label::Number(_) => out.put("<badref>"),
        };
    }
}

pub fn suffixed(name: &[u8], suffix: u32) -> Vec<u8> {
    [name, format!(".{suffix}").as_bytes()].concat()
}
