//! Which statement comes next: macros, repetitions and conditions.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Assembler;
use super::cursor::{Cursor, Parsed, is_name_byte};
use super::source::{Statement, literal_length, split_statements};
use crate::error::quoted;
use crate::{Assembly, Definition, Origin};

const DEEPEST_EXPANSION: usize = 100;
/// The most text that one block may expand to, beyond its own length.
const MOST_EXPANDED_BYTES: usize = 32 << 20;
/// What a statement costs of that, on top of its length.
const STATEMENT_COST: usize = 16;

/// The text of each parameter, by name.
type Bindings = IndexMap<Vec<u8>, Vec<u8>, FxBuildHasher>;

#[derive(Debug)]
pub(super) struct Macro {
    defaults: Bindings,
    required: Vec<usize>,
    /// Whether the last parameter takes all remaining arguments.
    is_variadic: bool,
    body: Vec<u8>,
}

/// Statements that are being read: the block itself, or an expansion.
pub(super) struct Frame {
    statements: Vec<Statement>,
    next: usize,
    /// How often to read them again.
    repeats: u64,
    /// For a macro, how many conditions were open when it began.
    macro_conditions: Option<usize>,
    /// Whether offsets in these statements no longer match the source.
    pub is_substituted: bool,
}

pub(super) struct Condition {
    pub origin: Origin,
    is_active: bool,
    /// Whether no later branch may become active.
    is_settled: bool,
    has_else: bool,
}

impl Assembler<'_> {
    pub(super) fn start_reading(&mut self, text: &[u8]) -> Parsed<()> {
        let statements = self.split(text)?;
        self.budget = MOST_EXPANDED_BYTES + text.len() + statements.len() * STATEMENT_COST;
        self.enter(statements, 0, None, false)
    }

    fn split(&mut self, text: &[u8]) -> Parsed<Vec<Statement>> {
        split_statements(text, self.origin.block).map_err(|origin| {
            self.origin = if self.frames.is_empty() { origin } else { self.origin };
            "this comment never ends".into()
        })
    }

    fn enter(
        &mut self,
        statements: Vec<Statement>,
        repeats: u64,
        macro_conditions: Option<usize>,
        substituted: bool,
    ) -> Parsed<()> {
        if self.frames.len() > DEEPEST_EXPANSION {
            return Err(format!("macros and repetitions are nested more than {DEEPEST_EXPANSION} deep").into());
        }
        let is_substituted = substituted || self.frames.last().is_some_and(|frame| frame.is_substituted);
        if !statements.is_empty() {
            self.frames.push(Frame { statements, next: 0, repeats, macro_conditions, is_substituted });
        }
        Ok(())
    }

    pub(super) fn spend(&mut self, bytes: usize) -> Parsed<()> {
        let left = self.budget.checked_sub(bytes);
        self.budget = left.ok_or_else(|| format!("the text expands to more than {} MiB", MOST_EXPANDED_BYTES >> 20))?;
        Ok(())
    }

    pub(super) fn next_statement(&mut self) -> Parsed<Option<Rc<[u8]>>> {
        while let Some(frame) = self.frames.last_mut() {
            if let Some(Statement { text, origin }) = frame.statements.get(frame.next).cloned() {
                frame.next += 1;
                self.origin = origin;
                self.spend(text.len() + STATEMENT_COST)?;
                return Ok(Some(text));
            } else if frame.repeats > 0 {
                (frame.next, frame.repeats) = (0, frame.repeats - 1);
            } else {
                self.frames.pop();
            }
        }
        Ok(None)
    }

    /// Handles the directives of this file. Returns whether `name` is one.
    pub(super) fn expansion_directive(&mut self, name: &str, mut line: Cursor) -> Parsed<bool> {
        match name {
            ".macro" => self.define_macro(line)?,
            ".purgem" => {
                let name = line.name()?;
                self.assembly.assembler_memory.macros.remove(&*name);
            }
            ".exitm" => {
                let innermost = self
                    .frames
                    .iter()
                    .enumerate()
                    .rev()
                    .find_map(|(index, frame)| Some((index, frame.macro_conditions?)));
                let (frames, conditions) = innermost.ok_or("`.exitm` is outside any macro")?;
                self.frames.truncate(frames);
                self.conditions.truncate(conditions);
            }
            ".rept" | ".rep" => {
                let count = self.constant_in(line, 0, i64::MAX)? as u64;
                let body = self.repeated_body()?;
                if count > 0 {
                    self.enter(body, count - 1, None, false)?;
                }
            }
            ".irp" | ".irpc" => self.repeat_with_values(line, name == ".irpc")?,
            ".end" => self.frames.clear(),
            ".endm" | ".endmacro" | ".endr" => return Err(format!("this `{name}` closes nothing").into()),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Takes the statements up to the matching closer.
    fn body(&mut self, openers: &[&str], closers: &[&str]) -> Parsed<Vec<Statement>> {
        let frame = self.frames.last_mut().expect("the directive came from a frame");
        let rest = &frame.statements[frame.next..];
        let mut depth = 1;
        let length = rest.iter().position(|statement| {
            let word = Cursor::new(&statement.text).keyword();
            depth += i32::from(openers.contains(&&*word)) - i32::from(closers.contains(&&*word));
            depth == 0
        });
        let body = rest[..length.ok_or_else(|| format!("this `{}` has no `{}`", openers[0], closers[0]))?].to_vec();
        frame.next += body.len() + 1;
        self.spend(body.iter().map(|statement| statement.text.len() + STATEMENT_COST).sum())?;
        Ok(body)
    }

    fn repeated_body(&mut self) -> Parsed<Vec<Statement>> {
        self.body(&[".rept", ".rep", ".irp", ".irpc"], &[".endr"])
    }

    fn repeat_with_values(&mut self, mut line: Cursor, by_character: bool) -> Parsed<()> {
        let parameter = line.name()?.into_owned();
        line.eat(",");
        let mut values = Vec::new();
        while !line.is_empty() || values.is_empty() {
            values.push(argument(&mut line));
        }
        if by_character {
            values = values.concat().into_iter().map(|byte| vec![byte]).collect();
        }
        let body = self.repeated_body()?;
        let mut statements = Vec::new();
        let mut bindings = Bindings::from_iter([(parameter, Vec::new())]);
        for value in values {
            bindings[0] = value;
            for statement in &body {
                statements.extend(self.substitute(&statement.text, &bindings, statement.origin)?);
            }
        }
        self.enter(statements, 0, None, true)
    }

    fn define_macro(&mut self, mut line: Cursor) -> Parsed<()> {
        let name = line.name()?.into_owned();
        line.eat(",");
        let mut definition =
            Macro { defaults: Bindings::default(), required: Vec::new(), is_variadic: false, body: Vec::new() };
        while !line.is_empty() {
            let parameter = line.name()?.into_owned();
            if line.eat(":") {
                let qualifier = line;
                match &*line.keyword() {
                    "req" => definition.required.push(definition.defaults.len()),
                    "vararg" => definition.is_variadic = true,
                    _ => return Err(qualifier.expected("`req` or `vararg`")),
                }
            }
            let default = if line.eat("=") { argument(&mut line) } else { Vec::new() };
            line.eat(",");
            if definition.defaults.insert(parameter, default).is_some() {
                return Err("two parameters of the macro have the same name".into());
            }
        }
        for statement in self.body(&[".macro"], &[".endm", ".endmacro"])? {
            definition.body.extend(statement.text.iter().chain(b"\n"));
        }
        if self.assembly.assembler_memory.macros.contains_key(&name) {
            return Err(format!("the macro {} is already defined", quoted(&name)).into());
        }
        self.assembly.assembler_memory.macros.insert(name, Arc::new(definition));
        Ok(())
    }

    pub(super) fn find_macro(&self, name: &[u8]) -> Option<Arc<Macro>> {
        let find = |assembly: &Assembly| assembly.assembler_memory.macros.get(name).cloned();
        find(self.assembly).or_else(|| self.outer.and_then(find))
    }

    pub(super) fn expand_macro(&mut self, definition: &Macro, mut line: Cursor) -> Parsed<()> {
        self.spend(definition.defaults.iter().map(|(name, text)| name.len() + text.len() + STATEMENT_COST).sum())?;
        let mut bindings = definition.defaults.clone();
        let mut index = 0;
        while !line.is_empty() {
            let mut named = line;
            if let Some(position) = bindings.get_index_of(named.take_while(is_name_byte))
                && !named.starts_with("==")
                && named.eat("=")
            {
                (index, line) = (position, named);
            }
            if index >= bindings.len() {
                return Err(line.fault("the macro takes no more arguments"));
            }
            let takes_all = definition.is_variadic && index + 1 == bindings.len();
            let text = if takes_all { line.take(line.rest().len()).to_vec() } else { argument(&mut line) };
            if !text.is_empty() {
                bindings[index] = text;
            }
            index += 1;
        }
        if let Some((name, _)) =
            definition.required.iter().filter_map(|&index| bindings.get_index(index)).find(|pair| pair.1.is_empty())
        {
            return Err(format!("the macro needs a value for {}", quoted(name)).into());
        }
        let statements = self.substitute(&definition.body, &bindings, self.origin)?;
        self.assembly.assembler_memory.expansions += 1;
        self.enter(statements, 0, Some(self.conditions.len()), true)
    }

    /// Replaces `\name`, `\@` and `\()`.
    fn substitute(&mut self, mut text: &[u8], bindings: &Bindings, origin: Origin) -> Parsed<Vec<Statement>> {
        self.spend(text.len() + STATEMENT_COST)?;
        let counter = self.assembly.assembler_memory.expansions.to_string();
        let mut result = Vec::new();
        while let Some(backslash) = text.iter().position(|&byte| byte == b'\\') {
            result.extend_from_slice(&text[..backslash]);
            text = &text[backslash + 1..];
            let name_length = text.iter().take_while(|&&byte| is_name_byte(byte)).count();
            let (replacement, length): (&[u8], _) = match text {
                [b'@', ..] => (counter.as_bytes(), 1),
                [b'(', b')', ..] => (b"", 2),
                _ => bindings.get(&text[..name_length]).map_or((b"\\", 0), |value| (value, name_length)),
            };
            self.spend(replacement.len())?;
            result.extend_from_slice(replacement);
            text = &text[length..];
        }
        result.extend_from_slice(text);
        Ok(self.split(&result)?.into_iter().map(|statement| Statement { origin, ..statement }).collect())
    }

    /// Handles `.if` and its kin. Returns whether the statement is dealt with, or is to be skipped.
    pub(super) fn conditional(&mut self, mut line: Cursor) -> Parsed<bool> {
        let is_active = self.conditions.last().is_none_or(|condition| condition.is_active);
        if line.peek() != Some(b'.') {
            return Ok(!is_active);
        }
        let name = line.keyword();
        match &*name {
            _ if line.starts_with(":") => return Ok(!is_active),
            ".else" | ".elseif" => {
                let open = self.conditions.pop().filter(|condition| !condition.has_else);
                let open = open.ok_or_else(|| format!("this `{name}` follows no `.if`"))?;
                let has_else = name == ".else";
                let is_active = !open.is_settled && (has_else || self.constant(line)? != 0);
                self.conditions.push(Condition {
                    is_active,
                    is_settled: open.is_settled || is_active,
                    has_else,
                    ..open
                });
            }
            ".endif" => {
                self.conditions.pop().ok_or("this `.endif` follows no `.if`")?;
            }
            _ if name.starts_with(".if") => {
                let holds = is_active && self.test(&name, line)?;
                let is_settled = holds || !is_active;
                self.conditions.push(Condition { origin: self.origin, is_active: holds, is_settled, has_else: false });
            }
            _ => return Ok(!is_active),
        }
        Ok(true)
    }

    fn test(&mut self, name: &str, mut line: Cursor) -> Parsed<bool> {
        Ok(match name {
            ".if" | ".ifne" => self.constant(line)? != 0,
            ".ifeq" => self.constant(line)? == 0,
            ".ifgt" => self.constant(line)? > 0,
            ".ifge" => self.constant(line)? >= 0,
            ".iflt" => self.constant(line)? < 0,
            ".ifle" => self.constant(line)? <= 0,
            ".ifb" | ".ifnb" => line.is_empty() == (name == ".ifb"),
            ".ifc" | ".ifnc" | ".ifeqs" | ".ifnes" => {
                let [left, right] = line.exactly()?;
                (left.rest() == right.rest()) == matches!(name, ".ifc" | ".ifeqs")
            }
            ".ifdef" | ".ifndef" | ".ifnotdef" => {
                let symbol = line.name()?;
                let defines = |assembly: &Assembly| {
                    assembly
                        .find_symbol(&symbol)
                        .is_some_and(|id| assembly.symbol(id).definition != Definition::Undefined)
                };
                (defines(self.assembly) || self.outer.is_some_and(defines)) == (name == ".ifdef")
            }
            _ => return Err(format!("unknown directive `{name}`").into()),
        })
    }
}

/// Takes one argument and the comma after it. A blank also ends it, unless an operator adjoins the blank.
fn argument(line: &mut Cursor) -> Vec<u8> {
    let text = line.rest();
    let is_operator = |byte: u8| b"+-*/&|^<>=!~".contains(&byte);
    let (mut end, mut depth) = (0, 0);
    while let Some(&byte) = text.get(end) {
        match byte {
            b'(' => depth += 1,
            b')' => depth -= 1,
            b',' if depth <= 0 => break,
            _ if byte.is_ascii_whitespace() && depth <= 0 => {
                let after = text[end..].trim_ascii_start();
                if !is_operator(text[end - 1]) && !after.first().copied().is_some_and(is_operator) {
                    break;
                }
                end = text.len() - after.len();
                continue;
            }
            _ => {}
        }
        end += literal_length(&text[end..]);
    }
    let text = line.take(end);
    line.eat(",");
    match text {
        [b'"', inner @ .., b'"'] => inner.to_vec(),
        _ => text.to_vec(),
    }
}
