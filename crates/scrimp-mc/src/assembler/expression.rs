//! Expressions. What cannot be computed yet becomes unnamed symbols, which layout evaluates.

use super::Assembler;
use super::cursor::{Cursor, Parsed, is_name_byte};
use crate::error::quoted;
use crate::layout::Value;
use crate::{Assembly, BinaryOp, Definition, Modifier, SymbolId};

const DEEPEST_EXPRESSION: u32 = 128;

/// Spellings, longer ones first, with the precedence that GNU `as` gives them.
const OPERATORS: [(&str, BinaryOp, u8); 20] = [
    ("||", BinaryOp::LogicalOr, 1),
    ("&&", BinaryOp::LogicalAnd, 2),
    ("<<", BinaryOp::ShiftLeft, 6),
    (">>", BinaryOp::ShiftRight, 6),
    ("==", BinaryOp::Equal, 3),
    ("!=", BinaryOp::NotEqual, 3),
    ("<>", BinaryOp::NotEqual, 3),
    ("<=", BinaryOp::LessOrEqual, 3),
    (">=", BinaryOp::GreaterOrEqual, 3),
    ("<", BinaryOp::Less, 3),
    (">", BinaryOp::Greater, 3),
    ("+", BinaryOp::Add, 4),
    ("-", BinaryOp::Subtract, 4),
    ("|", BinaryOp::Or, 5),
    ("!", BinaryOp::OrNot, 5),
    ("&", BinaryOp::And, 5),
    ("^", BinaryOp::Xor, 5),
    ("*", BinaryOp::Multiply, 6),
    ("/", BinaryOp::Divide, 6),
    ("%", BinaryOp::Remainder, 6),
];

impl Assembler<'_> {
    /// The expression that is all of `text`.
    pub(super) fn expression(&mut self, mut text: Cursor) -> Parsed<Value> {
        let value = self.binary(&mut text, 0, 0)?;
        text.finish()?;
        Ok(value)
    }

    pub(super) fn constant(&mut self, text: Cursor) -> Parsed<i64> {
        self.expression(text)?.as_number().ok_or_else(|| text.expected("a constant whose value is known here"))
    }

    pub(super) fn constant_in(&mut self, text: Cursor, least: i64, greatest: i64) -> Parsed<i64> {
        let number = self.constant(text)?;
        if (least..=greatest).contains(&number) {
            Ok(number)
        } else {
            Err(text.fault(format!("{number} is out of range; expected {least} to {greatest}")))
        }
    }

    /// An expression, perhaps inside `%modifier(...)`.
    pub(super) fn modified_expression(&mut self, mut text: Cursor) -> Parsed<(Modifier, Value)> {
        let start = text;
        if !text.eat("%") {
            return Ok((Modifier::Whole, self.expression(text)?));
        }
        let name = text.keyword();
        let known = Modifier::NAMES.iter().find(|known| known.0 == name);
        let &(_, modifier) = known.ok_or_else(|| start.fault(format!("unknown modifier `%{name}`")))?;
        text.expect("(")?;
        let value = self.binary(&mut text, 0, 0)?;
        text.expect(")")?;
        text.finish()?;
        Ok((modifier, value))
    }

    /// A symbol that has this value.
    pub(super) fn symbol_for(&mut self, value: Value) -> SymbolId {
        match value {
            Value { plus: Some(symbol), minus: None, addend: 0 } => symbol,
            _ => {
                let definition = self.definition_for(value);
                self.new_expression(definition)
            }
        }
    }

    pub(super) fn definition_for(&mut self, value: Value) -> Definition {
        match value {
            Value { minus: Some(minus), .. } => {
                Definition::Binary(BinaryOp::Subtract, self.symbol_for(Value { minus: None, ..value }), minus)
            }
            Value { plus: Some(base), addend, .. } => Definition::Alias(base, addend),
            Value { addend, .. } => Definition::Absolute(addend),
        }
    }

    fn new_expression(&mut self, definition: Definition) -> SymbolId {
        let symbol = self.assembly.new_value(definition);
        self.assembly.expression_origins.push((symbol, self.origin));
        symbol
    }

    fn binary(&mut self, text: &mut Cursor, above: u8, depth: u32) -> Parsed<Value> {
        let mut left = self.unary(text, depth)?;
        loop {
            let operator = OPERATORS.iter().find(|operator| text.starts_with(operator.0));
            let Some(&(token, op, precedence)) = operator.filter(|operator| operator.2 > above) else {
                return Ok(left);
            };
            let place = *text;
            text.eat(token);
            let right = self.binary(text, precedence, depth + 1)?;
            left = self.apply(left, op, right).map_err(|fault| place.fault(fault.cause))?;
        }
    }

    fn apply(&mut self, left: Value, op: BinaryOp, right: Value) -> Parsed<Value> {
        let Some(value) = left.combine(op, right, Value::as_number)? else {
            let definition = Definition::Binary(op, self.symbol_for(left), self.symbol_for(right));
            return Ok(Value::of(self.new_expression(definition)));
        };
        let position = |symbol: Option<SymbolId>| self.positions.get(&symbol?);
        Ok(match position(value.plus).zip(position(value.minus)) {
            Some((end, start)) if end.run == start.run => {
                Value::number(value.addend).offset(end.offset.wrapping_sub(start.offset))
            }
            _ => value,
        })
    }

    fn unary(&mut self, text: &mut Cursor, depth: u32) -> Parsed<Value> {
        if depth > DEEPEST_EXPRESSION {
            return Err(text.fault(format!("the expression is nested more than {DEEPEST_EXPRESSION} deep")));
        }
        match text.peek() {
            Some(b'(') => {
                text.take(1);
                let value = self.binary(text, 0, depth + 1)?;
                text.expect(")")?;
                Ok(value)
            }
            Some(sign @ (b'+' | b'-' | b'~' | b'!')) => {
                text.take(1);
                let operand = self.unary(text, depth + 1)?;
                match sign {
                    b'+' => Ok(operand),
                    b'-' => self.apply(Value::number(0), BinaryOp::Subtract, operand),
                    b'~' => self.apply(Value::number(-1), BinaryOp::Xor, operand),
                    _ => {
                        let is_zero = self.apply(Value::number(0), BinaryOp::Equal, operand)?;
                        self.apply(is_zero, BinaryOp::And, Value::number(1))
                    }
                }
            }
            Some(b'\'') => Ok(Value::number(text.character_literal()?.into())),
            Some(b'0'..=b'9') => self.number_or_label(text),
            _ => {
                let start = *text;
                let name = text.name().map_err(|_| start.expected("an expression"))?;
                if text.starts_with("@plt") {
                    text.take(4);
                }
                Ok(if *name == *b"." { Value::of(self.here()) } else { self.value_of_name(&name) })
            }
        }
    }

    fn value_of_name(&mut self, name: &[u8]) -> Value {
        let number_in = |assembly: &Assembly| {
            let id = assembly.find_symbol(name).filter(|&id| assembly.is_number(id))?;
            let Definition::Absolute(number) = assembly.symbol(id).definition else { return None };
            Some(Value::number(number))
        };
        let number = number_in(self.assembly).or_else(|| self.outer.and_then(number_in));
        number.unwrap_or_else(|| Value::of(self.assembly.named_symbol(name)))
    }

    fn number_or_label(&mut self, text: &mut Cursor) -> Parsed<Value> {
        let start = *text;
        let word = text.take_while(is_name_byte);
        let lower = String::from_utf8_lossy(word).to_ascii_lowercase();
        if let Some(number) = lower.strip_suffix(['b', 'f']).and_then(|digits| digits.parse::<u64>().ok()) {
            if lower.ends_with('f') {
                let awaited = self.awaited_labels.entry(number);
                return Ok(Value::of(awaited.or_insert_with(|| (self.assembly.new_label(), self.origin)).0));
            }
            let label = self.assembly.assembler_memory.numeric_labels.get(&number);
            return label
                .map(|&label| Value::of(label))
                .ok_or_else(|| start.fault(format!("no label `{number}:` precedes")));
        }
        // C's suffixes arrive through macros of the preprocessor.
        let digits = lower.trim_end_matches(['u', 'l']);
        let (digits, radix) = match digits.as_bytes() {
            [b'0', b'x', ..] => (&digits[2..], 16),
            [b'0', b'b', ..] => (&digits[2..], 2),
            [b'0', _, ..] => (&digits[1..], 8),
            _ => (digits, 10),
        };
        let number = u64::from_str_radix(digits, radix)
            .map_err(|_| start.fault(format!("{} is not a 64-bit number", quoted(word))))?;
        Ok(Value::number(number as i64))
    }
}
