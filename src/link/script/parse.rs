//! Picks the names out of a linker script, and skips its expressions.

use bstr::{BString, ByteSlice};

use super::{Pattern, Rule, Script};
use crate::system::without_byte_order_mark;
use crate::{Diagnostic, Result};

/// How many files one script may include. A file that includes itself stops here.
const MAX_INCLUDES: usize = 1000;

/// What can stand in an output section, besides assignments and input section descriptions.
const COMMANDS: &str = "
    ALIGN ASCIZ ASSERT BYTE CLASS CONSTRUCTORS CREATE_OBJECT_SYMBOLS FILL LINKER_VERSION LONG PROVIDE PROVIDE_HIDDEN
    QUAD SHORT SQUAD";

const SORTS: &str = "REVERSE SORT SORT_BY_ALIGNMENT SORT_BY_INIT_PRIORITY SORT_BY_NAME SORT_NONE";

/// What a pair of braces holds.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    OutputSections,
    InputSections { discards: bool },
    Other,
}

/// Adds what `text` says to `script`.
pub fn add_text(script: &mut Script, text: &[u8]) -> Result<()> {
    let tokens = tokens_with_includes(script, text)?;
    let ends_word = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_.$".contains(byte);
    let words = tokens.iter().flat_map(|token| token.split(ends_word).chain([unquoted(token)]));
    script.words.extend(words.filter(|word| !word.is_empty()).map(BString::from));
    Parser { script, rest: &tokens }.statements();
    Ok(())
}

fn tokens_with_includes(script: &mut Script, text: &[u8]) -> Result<Vec<BString>> {
    let (mut all, mut includes) = (Vec::new(), 0);
    let mut pending: Vec<BString> = tokenize(text).into_iter().rev().map(BString::from).collect();
    while let Some(token) = pending.pop() {
        if all.ends_with(&["SEARCH_DIR".into(), "(".into()]) {
            script.search_folders.push(unquoted(&token).to_path_lossy().into_owned());
        }
        if token != "INCLUDE" {
            all.push(token);
            continue;
        }
        includes += 1;
        if includes > MAX_INCLUDES {
            let error = Diagnostic::error(format!("the linker script includes more than {MAX_INCLUDES} files"));
            return Err(error.help("look for a file that includes itself"));
        }
        let included = script.read(&unquoted(&pending.pop().unwrap_or_default()).to_path_lossy());
        pending.extend(tokenize(&included).into_iter().rev().map(BString::from));
    }
    Ok(all)
}

pub fn tokenize(text: &[u8]) -> Vec<&[u8]> {
    const PUNCTUATION: &[u8] = b"(){};,=";
    let mut tokens = Vec::new();
    let mut rest = without_byte_order_mark(text).trim_ascii_start();
    while let Some(first) = rest.first() {
        let through = |start, end: &str| rest[start..].find(end).map_or(rest.len(), |at| start + at + end.len());
        let (length, is_token) = match first {
            b'/' if rest.starts_with(b"/*") => (through(2, "*/"), false),
            b'#' => (through(1, "\n"), false),
            b'"' => (through(1, "\""), true),
            _ if PUNCTUATION.contains(first) => (1, true),
            _ => {
                let ends = |at: &usize| {
                    let starts_comment = rest[*at..].starts_with(b"/* ") || rest[*at..].starts_with(b"/**");
                    rest[*at].is_ascii_whitespace() || PUNCTUATION.contains(&rest[*at]) || starts_comment
                };
                ((1..rest.len()).find(ends).unwrap_or(rest.len()), true)
            }
        };
        tokens.extend(is_token.then(|| &rest[..length]));
        rest = rest[length..].trim_ascii_start();
    }
    tokens
}

pub fn unquoted(token: &[u8]) -> &[u8] {
    token.strip_prefix(b"\"").and_then(|inner| inner.strip_suffix(b"\"")).unwrap_or(token)
}

fn is_one_of(words: &str, token: &[u8]) -> bool {
    words.split_ascii_whitespace().any(|word| word.as_bytes() == token)
}

fn names(tokens: &[BString]) -> impl Iterator<Item = &[u8]> {
    tokens.iter().filter(|token| !is_one_of("( ) , AS_NEEDED", token)).map(|token| unquoted(token))
}

struct Parser<'a> {
    script: &'a mut Script,
    rest: &'a [BString],
}

impl<'a> Parser<'a> {
    fn statements(&mut self) {
        let mut scopes = Vec::new();
        // What the next opening brace will hold.
        let mut announced = None;
        while let Some(token) = self.next() {
            let scope = scopes.last().copied();
            match (&token[..], scope) {
                (b"{", Some(Scope::OutputSections)) => {
                    scopes.push(announced.take().unwrap_or(Scope::InputSections { discards: false }));
                }
                (b"{", _) => scopes.push(announced.take().unwrap_or(Scope::Other)),
                (b"}", _) => drop(scopes.pop()),
                (b";" | b",", _) | (_, Some(Scope::Other)) => {}
                (b"SECTIONS" | b"OVERWRITE_SECTIONS" | b"OVERLAY", _) => announced = Some(Scope::OutputSections),
                (b"/DISCARD/" | b"/DISCARD/:", _) => announced = Some(Scope::InputSections { discards: true }),
                (b"HIDDEN", _) => self.hidden_assignment(),
                (b"INPUT" | b"GROUP" | b"STARTUP", None) => {
                    let files = names(self.parenthesized());
                    self.script.inputs.extend(files.map(BString::from));
                }
                (b"OUTPUT", None) => {
                    self.script.output = names(self.parenthesized()).next().map(|name| name.to_path_lossy().into());
                }
                _ if self.assignment(token) => {}
                (_, Some(Scope::InputSections { discards })) if !is_one_of(COMMANDS, token) => {
                    self.rule(token, discards);
                }
                _ => drop(self.parenthesized()),
            }
        }
    }

    fn next(&mut self) -> Option<&'a BString> {
        self.rest.split_off_first()
    }

    /// Takes a pair of parentheses with all that it holds, if one is next.
    fn parenthesized(&mut self) -> &'a [BString] {
        let mut depth = 0;
        let closes = |token: &BString| {
            depth += i32::from(token == "(") - i32::from(token == ")");
            depth == 0
        };
        let length = match self.rest.first() {
            Some(first) if first == "(" => self.rest.iter().position(closes).map_or(self.rest.len(), |last| last + 1),
            _ => 0,
        };
        self.rest.split_off(..length).unwrap_or_default()
    }

    /// Takes the rest of `target = ...;` or `target += ...;`, if that is what `target` starts.
    fn assignment(&mut self, target: &BString) -> bool {
        let is_operator = |token: &BString| is_one_of("+ - * / << >> & | ^", token);
        if self.rest.iter().take(2).find(|token| !is_operator(token)).is_none_or(|token| token != "=") {
            return false;
        }
        // A fill pattern, as in `} > flash =0xff`, has no semicolon: it ends where the next section's braces start.
        let length = self.rest.iter().position(|token| is_one_of("; { }", token)).unwrap_or(self.rest.len());
        if self.rest.get(length).is_some_and(|end| end == ";") {
            self.script.assigned.push(unquoted(target).into());
            self.rest = &self.rest[length..];
        }
        true
    }

    fn hidden_assignment(&mut self) {
        let target = names(self.parenthesized()).next();
        self.script.assigned.extend(target.map(BString::from));
    }

    /// Takes the input section description that starts with `first`.
    fn rule(&mut self, first: &'a BString, discards: bool) {
        let mut rule = Rule { keeps: first == "KEEP", discards, ..Rule::default() };
        let mut tokens = vec![first.clone()];
        tokens.extend_from_slice(self.parenthesized());
        while is_one_of("EXCLUDE_FILE INPUT_SECTION_FLAGS", first) && !self.rest.is_empty() {
            let (word, group) = (self.next(), self.parenthesized());
            tokens.extend(word.into_iter().chain(group).cloned());
            if word.is_none_or(|word| word != "EXCLUDE_FILE") {
                break;
            }
        }
        tokens.extend_from_slice(self.parenthesized());

        let mut inner = Parser { script: self.script, rest: &tokens };
        let mut patterns = Vec::new();
        while let Some(token) = inner.next() {
            match &token[..] {
                b"EXCLUDE_FILE" => rule.excluded_files.extend(names(inner.parenthesized()).map(Pattern::new)),
                b"INPUT_SECTION_FLAGS" => drop(inner.parenthesized()),
                word if is_one_of("KEEP ( ) ,", word) || is_one_of(SORTS, word) => {}
                word => patterns.push(Pattern::new(unquoted(word))),
            }
        }
        let mut patterns = patterns.into_iter();
        rule.file = patterns.next().unwrap_or_default();
        rule.sections = patterns.collect();
        if rule.sections.is_empty() {
            rule.sections.push(Pattern::new(b"*"));
        }
        self.script.rules.push(rule);
    }
}
