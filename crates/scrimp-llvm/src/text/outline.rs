//! A first, quick pass that cuts the text into its top-level items without reading inside brackets.
//!
//! With every name known beforehand, the items can be parsed in any order and in parallel.

use memchr::memmem;

use super::lexer::{Kind, Lexer, Token};
use super::parser::{Parsed, error_at, offset};

/// One top-level item.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub text: &'a [u8],
    /// The token that names it, or else its first.
    pub name: Token<'a>,
}

/// The items of a file by kind, each in the order of the file.
#[derive(Default)]
pub struct Outline<'a> {
    /// The target, the source's name and module assembly.
    pub settings: Vec<Item<'a>>,
    pub types: Vec<Item<'a>>,
    pub comdats: Vec<Item<'a>>,
    pub attribute_groups: Vec<Item<'a>>,
    pub globals: Vec<Item<'a>>,
    pub nodes: Vec<Item<'a>>,
    pub named_metadata: Vec<Item<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Setting,
    Type,
    Comdat,
    AttributeGroup,
    Global,
    Node,
    NamedMetadata,
    /// Summaries and use-list orders, which change nothing that a module means.
    Skipped,
}

impl<'a> Outline<'a> {
    pub fn of(source: &'a [u8]) -> Parsed<Self> {
        let mut outline = Outline::default();
        let mut lexer = Lexer::new(source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source));
        let mut open: Option<(Sort, usize, Token)> = None;
        let mut next = lexer.next();
        loop {
            let token = next;
            let close = match token.kind {
                Kind::Punct(b'(') => Some(b')'),
                Kind::Punct(b'[') => Some(b']'),
                Kind::Punct(b'{') => Some(b'}'),
                Kind::Unterminated => return Err(error_at(source, token.text, "this string is never closed")),
                _ => None,
            };
            if open.is_some() && close.is_some_and(|close| !lexer.skip_group(token.text[0], close)) {
                return Err(error_at(source, token.text, "this bracket is never closed"));
            }
            next = lexer.next();
            let starts = starts_item(token, next);
            if starts.is_some() || token.kind == Kind::End {
                let start = offset(source, token.text);
                if let Some((sort, from, name)) = open {
                    outline.add(sort, Item { text: source[from..start].trim_ascii_end(), name });
                }
                let Some(sort) = starts else { return Ok(outline) };
                open = Some((sort, start, if sort == Sort::AttributeGroup { next } else { token }));
                continue;
            }
            match &mut open {
                Some((Sort::Global, _, name)) if name.kind == Kind::Word && token.kind == Kind::Global => *name = token,
                Some(_) => {}
                None => return Err(error_at(source, token.text, "expected a top-level item of LLVM IR")),
            }
        }
    }

    fn add(&mut self, sort: Sort, item: Item<'a>) {
        match sort {
            Sort::Setting => self.settings.push(item),
            Sort::Type => self.types.push(item),
            Sort::Comdat => self.comdats.push(item),
            Sort::AttributeGroup => self.attribute_groups.push(item),
            Sort::Global => self.globals.push(item),
            Sort::Node => self.nodes.push(item),
            Sort::NamedMetadata => self.named_metadata.push(item),
            Sort::Skipped => {}
        }
    }
}

fn starts_item(token: Token, next: Token) -> Option<Sort> {
    Some(match token.kind {
        Kind::Word => match token.text {
            b"define" | b"declare" => Sort::Global,
            b"attributes" => Sort::AttributeGroup,
            b"source_filename" | b"module" => Sort::Setting,
            b"target" if next.kind == Kind::Word => Sort::Setting,
            b"uselistorder" | b"uselistorder_bb" | b"deplibs" => Sort::Skipped,
            _ => return None,
        },
        _ if next.kind != Kind::Punct(b'=') => return None,
        Kind::Local => Sort::Type,
        Kind::Global => Sort::Global,
        Kind::Comdat => Sort::Comdat,
        Kind::MetaNumber => Sort::Node,
        Kind::MetaName => Sort::NamedMetadata,
        Kind::Summary => Sort::Skipped,
        _ => return None,
    })
}

/// The function and label of everything that looks like a `blockaddress`, even in a comment or a string.
pub fn block_addresses(source: &[u8]) -> impl Iterator<Item = (Token<'_>, Token<'_>)> {
    const OPENING: &str = "blockaddress";
    memmem::find_iter(source, OPENING).filter_map(|start| {
        let arguments = source[start + OPENING.len()..].trim_ascii_start().strip_prefix(b"(")?;
        // Each step ends at the next quote or bracket at the latest, which keeps the whole search linear.
        let function_text = arguments.trim_ascii_start();
        let function = Lexer::new(function_text.starts_with(b"@").then_some(function_text)?).next();
        let label_text = function_text[function.text.len()..].trim_ascii_start().strip_prefix(b",")?.trim_ascii_start();
        let label = Lexer::new(label_text.starts_with(b"%").then_some(label_text)?).next();
        (function.kind == Kind::Global && label.kind == Kind::Local).then_some((function, label))
    })
}
