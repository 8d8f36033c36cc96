//! The values of symbols: where labels lie, and what aliases and expressions come to.

use super::Layout;
use crate::error::{Error, Fallible, quoted};
use crate::{Assembly, BinaryOp, Binding, Definition, Item, SectionId, SymbolId, SymbolSize};

/// A place in a section: the start of an item plus a constant.
#[derive(Clone, Copy)]
pub(crate) struct Anchor {
    pub section: SectionId,
    pub item: u32,
    pub delta: i64,
    /// The symbol that a relocation would name, whose binding says if the place can be overridden.
    pub symbol: SymbolId,
}

/// `plus - minus + addend`: the most that relocations can express.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Value {
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub addend: i64,
}

impl Value {
    pub fn number(addend: i64) -> Value {
        Value { plus: None, minus: None, addend }
    }

    pub fn of(symbol: SymbolId) -> Value {
        Value { plus: Some(symbol), minus: None, addend: 0 }
    }

    pub fn as_number(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.addend)
    }

    pub fn offset(self, by: i64) -> Value {
        Value { addend: self.addend.wrapping_add(by), ..self }
    }

    fn negated(self) -> Value {
        Value { plus: self.minus, minus: self.plus, addend: self.addend.wrapping_neg() }
    }

    fn sum(self, other: Value) -> Option<Value> {
        let one_of = |one: Option<SymbolId>, other: Option<SymbolId>| one.and(other).is_none().then(|| one.or(other));
        let (plus, minus) = (one_of(self.plus, other.plus)?, one_of(self.minus, other.minus)?);
        let addend = self.addend.wrapping_add(other.addend);
        Some(if plus == minus { Value::number(addend) } else { Value { plus, minus, addend } })
    }

    /// Applies an operator, if the result is a value. `number` tells the distances that are known to be constant.
    pub fn combine(self, op: BinaryOp, other: Value, number: impl Fn(Value) -> Option<i64>) -> Fallible<Option<Value>> {
        if let BinaryOp::Add | BinaryOp::Subtract = op {
            let other = if op == BinaryOp::Add { other } else { other.negated() };
            let folded = |value| number(value).map_or(value, Value::number);
            return Ok(self.sum(other).or_else(|| folded(self).sum(folded(other))));
        }
        let Some((left, right)) = number(self).zip(number(other)) else { return Ok(None) };
        Ok(Some(Value::number(op.apply(left, right).ok_or("division by zero")?)))
    }
}

impl Assembly {
    /// Whether the symbol stays out of the symbol table unless a relocation needs it.
    pub(crate) fn is_temporary(&self, id: SymbolId) -> bool {
        self.symbol(id).binding == Binding::Local && self.name(id).is_none_or(|name| name.starts_with(b".L"))
    }

    /// Whether the symbol is a number that no other object can override.
    pub(crate) fn is_number(&self, id: SymbolId) -> bool {
        let symbol = self.symbol(id);
        matches!(symbol.definition, Definition::Absolute(_)) && symbol.binding != Binding::Weak
    }

    /// The symbol's name for a message.
    pub(crate) fn describe(&self, id: SymbolId) -> String {
        self.name(id).map_or_else(|| "an unnamed label or expression".to_owned(), quoted)
    }
}

impl Layout<'_> {
    /// Anchors labels and their aliases. Returns the symbols that are not plain labels, each after those it depends on.
    pub(super) fn find_anchors(&mut self) -> Result<Vec<SymbolId>, Error> {
        let assembly = self.assembly;
        self.anchors = vec![None; assembly.symbols.len()];
        self.values = (0..assembly.symbols.len()).map(|index| Value::of(SymbolId::from_index(index))).collect();
        for (id, section) in assembly.sections() {
            for (index, item) in section.items.iter().enumerate() {
                if let Item::Label(symbol) = *item {
                    let anchor = Anchor { section: id, item: index as u32, delta: 0, symbol };
                    if self.anchors[symbol.index()].replace(anchor).is_some() {
                        return Err(assembly.error_at(
                            id,
                            index,
                            format!("{} is defined twice", assembly.describe(symbol)),
                        ));
                    }
                }
            }
        }
        let derived = self.dependency_order()?;
        for &id in &derived {
            if let Definition::Alias(base, offset) = assembly.symbol(id).definition {
                self.anchors[id.index()] = self.anchor(base).map(|anchor| Anchor {
                    delta: anchor.delta.wrapping_add(offset),
                    symbol: if assembly.name(id).is_some() { id } else { anchor.symbol },
                    ..anchor
                });
            }
        }
        Ok(derived)
    }

    fn dependency_order(&self) -> Result<Vec<SymbolId>, Error> {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            Pending,
            Open,
            Done,
        }
        let mut visits = vec![Visit::Pending; self.assembly.symbols.len()];
        let (mut order, mut stack) = (Vec::new(), Vec::new());
        for root in (0..visits.len()).map(SymbolId::from_index) {
            stack.push((root, false));
            while let Some((id, leaving)) = stack.pop() {
                let operands = match self.assembly.symbol(id).definition {
                    Definition::Alias(base, _) => [Some(base), None],
                    Definition::Binary(_, left, right) => [Some(left), Some(right)],
                    Definition::Absolute(_) => [None, None],
                    _ => continue,
                };
                match visits[id.index()] {
                    Visit::Done => {}
                    Visit::Open if leaving => {
                        visits[id.index()] = Visit::Done;
                        order.push(id);
                    }
                    Visit::Open => {
                        return Err(Error::new(format!(
                            "{} is defined in terms of itself",
                            self.assembly.describe(id)
                        )));
                    }
                    Visit::Pending => {
                        visits[id.index()] = Visit::Open;
                        stack.push((id, true));
                        stack.extend(operands.into_iter().flatten().map(|operand| (operand, false)));
                    }
                }
            }
        }
        Ok(order)
    }

    /// Computes aliases and expressions from the present offsets.
    pub(super) fn evaluate(&mut self, derived: &[SymbolId]) -> Result<(), Error> {
        for &id in derived {
            let value = self.expansion(id).map_err(|cause| self.error_in_expression(id, cause))?;
            let base = value.plus.filter(|_| value.minus.is_none()).and_then(|base| self.anchor(base));
            let is_named = self.assembly.name(id).is_some();
            self.anchors[id.index()] = base.map(|anchor| Anchor {
                delta: anchor.delta.wrapping_add(value.addend),
                symbol: if is_named { id } else { anchor.symbol },
                ..anchor
            });
            // A named alias is a definition in its own right: it can be weak, or outlive a weak base.
            let stands_alone = is_named && base.is_some() || self.assembly.symbol(id).binding == Binding::Weak;
            self.values[id.index()] = if stands_alone { Value::of(id) } else { value };
        }
        Ok(())
    }

    fn error_in_expression(&self, id: SymbolId, cause: String) -> Error {
        let origin = self.assembly.expression_origins.iter().find(|entry| entry.0 == id).map(|entry| entry.1);
        Error { origin, ..Error::new(cause) }
    }

    /// What a symbol's definition comes to.
    pub(crate) fn expansion(&self, id: SymbolId) -> Fallible<Value> {
        match self.assembly.symbol(id).definition {
            Definition::Absolute(number) => Ok(Value::number(number)),
            Definition::Alias(base, offset) => Ok(self.value(base).offset(offset)),
            Definition::Binary(op, left, right) => self.combine(self.value(left), op, self.value(right)),
            _ => Ok(Value::of(id)),
        }
    }

    fn combine(&self, left: Value, op: BinaryOp, right: Value) -> Fallible<Value> {
        left.combine(op, right, |value| self.final_number(value))?.ok_or_else(|| {
            "the expression needs an address, or a distance across relaxable code, that only the linker knows".into()
        })
    }

    pub(crate) fn value(&self, id: SymbolId) -> Value {
        self.values[id.index()]
    }

    /// `symbol - minus + addend`
    pub(crate) fn difference(&self, symbol: SymbolId, minus: Option<SymbolId>, addend: i32) -> Fallible<Value> {
        let value = self.value(symbol).offset(addend.into());
        minus.map_or(Ok(value), |minus| self.combine(value, BinaryOp::Subtract, self.value(minus)))
    }

    pub(crate) fn anchor(&self, id: SymbolId) -> Option<Anchor> {
        self.anchors[id.index()]
    }

    pub(crate) fn offset(&self, anchor: Anchor) -> i64 {
        i64::from(self.sections[anchor.section.index()].offsets[anchor.item as usize]).wrapping_add(anchor.delta)
    }

    fn ends(&self, value: Value) -> Option<(Anchor, Anchor)> {
        let (end, start) = (self.anchor(value.plus?)?, self.anchor(value.minus?)?);
        (end.section == start.section).then_some((end, start))
    }

    /// The number that a constant or a distance within a section is before linking.
    pub(crate) fn present_number(&self, value: Value) -> Option<i64> {
        let distance = |(end, start)| self.offset(end).wrapping_sub(self.offset(start)).wrapping_add(value.addend);
        value.as_number().or_else(|| self.ends(value).map(distance))
    }

    /// The same, if the linker cannot change it.
    pub(crate) fn final_number(&self, value: Value) -> Option<i64> {
        let may_shrink =
            |(end, start): (Anchor, Anchor)| self.sections[end.section.index()].may_shrink(start.item, end.item);
        self.present_number(value).filter(|_| !self.ends(value).is_some_and(may_shrink))
    }

    /// The size that a symbol states.
    pub(crate) fn stated_size(&self, id: SymbolId) -> Result<Option<u32>, Error> {
        let value = match self.assembly.symbol(id).size {
            SymbolSize::Unknown => return Ok(None),
            SymbolSize::Bytes(size) => return Ok(Some(size)),
            SymbolSize::Until(end) => Value { plus: Some(end), minus: Some(id), addend: 0 },
            SymbolSize::ValueOf(size) => self.value(size),
        };
        let size = self.present_number(value).and_then(|size| u32::try_from(size).ok());
        size.map(Some).ok_or_else(|| {
            Error::new(format!("the size of {} is not a known number of bytes", self.assembly.describe(id)))
        })
    }
}
