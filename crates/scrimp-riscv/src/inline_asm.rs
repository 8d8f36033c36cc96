//! Assembly text with holes for its operands.

use bstr::ByteSlice;
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;
use scrimp_ir::{ConstKind, GlobalId, Module};
use scrimp_mc::Reg;

use crate::error::{Error, Result};
use crate::program::Sym;

#[derive(Clone, Debug, Default)]
pub struct Template(Vec<Piece>);

#[derive(Clone, Debug)]
enum Piece {
    Text(Vec<u8>),
    /// A register by name, or by number if the flag is set.
    Register(Register, bool),
    Symbol(Sym, i32),
    /// A number that differs for each block.
    Unique,
}

/// The register of one of a site's arguments or results.
#[derive(Clone, Copy, Debug)]
pub enum Register {
    Argument(usize),
    Result(usize),
}

/// What `$0`, `$1` and so on stand for.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Register(Register),
    /// The memory that a register points at.
    Memory(Register),
    Number(i64),
    Symbol(Sym, i32),
    /// A label of `asm goto`, counted from 1.
    Label(u32),
}

impl Template {
    /// Reads LLVM's spelling: `$1`, `${1:z}`, `$$`, `${:uid}`, and `$(one$|other$)` for dialects.
    pub fn parse(mut text: &[u8], operands: &[Operand]) -> Result<Template> {
        let (mut template, mut other_dialect) = (Template::default(), false);
        while let Some((before, after)) = text.split_once_str("$") {
            template.push_text(if other_dialect { b"" } else { before });
            let length = match after.first() {
                Some(b'{') => after.find_byte(b'}').map_or(after.len(), |end| end + 1),
                _ => after.iter().take_while(|byte| byte.is_ascii_digit()).count().max(1).min(after.len()),
            };
            let reference = after[..length].to_str_lossy();
            text = &after[length..];
            match &*reference {
                "(" | ")" | "|" => other_dialect = reference == "|",
                _ if other_dialect => {}
                "$" => template.push_text(b"$"),
                "{:uid}" => template.0.push(Piece::Unique),
                "{:comment}" => template.push_text(b"#"),
                "{:private}" => template.push_text(b".L"),
                _ => {
                    let inner = reference.trim_matches(['{', '}']);
                    let (number, modifier) = inner.split_once(':').unwrap_or((inner, ""));
                    let operand = number.parse().ok().and_then(|index: usize| operands.get(index));
                    let pushed = operand.and_then(|&operand| template.push_operand(operand, modifier));
                    pushed.ok_or_else(|| {
                        Error::new(format!("`${reference}` is no valid operand of this inline assembly"))
                    })?;
                }
            }
        }
        template.push_text(text);
        Ok(template)
    }

    fn push_text(&mut self, text: impl AsRef<[u8]>) {
        self.0.push(Piece::Text(text.as_ref().into()));
    }

    fn push_operand(&mut self, operand: Operand, modifier: &str) -> Option<()> {
        match (operand, modifier) {
            (Operand::Label(number), "" | "l") => self.push_label(number),
            (Operand::Register(_), "i") => {}
            (_, "i") => self.push_text("i"),
            (Operand::Number(0), "z") => self.push_text("zero"),
            (Operand::Number(number), "" | "z" | "c" | "a") => self.push_text(number.to_string()),
            (Operand::Number(number), "n") => self.push_text(number.wrapping_neg().to_string()),
            (Operand::Symbol(sym, offset), "" | "z" | "c" | "a") => self.0.push(Piece::Symbol(sym, offset)),
            (Operand::Register(register), "" | "z" | "N") => self.0.push(Piece::Register(register, modifier == "N")),
            (Operand::Memory(register), "") | (Operand::Register(register), "a") => {
                self.0.extend([Piece::Text(b"0(".into()), Piece::Register(register, false), Piece::Text(b")".into())]);
            }
            _ => return None,
        }
        Some(())
    }

    fn push_label(&mut self, number: u32) {
        self.push_text(format!(".Lgoto{number}_"));
        self.0.push(Piece::Unique);
    }

    /// Appends the labels of `asm goto`. Each sets `taken` to its number, and reaching the end of the text sets it to 0.
    pub fn define_labels(&mut self, count: u32, taken: Register) {
        const END: u32 = 0;
        for number in 0..=count {
            self.push_text("\nli ");
            self.0.push(Piece::Register(taken, false));
            self.push_text(format!(", {number}\n"));
            if number < count {
                self.push_text("j ");
                self.push_label(END);
                self.push_text("\n");
            }
            self.push_label(if number < count { number + 1 } else { END });
            self.push_text(":");
        }
    }

    /// Fills in the registers that the allocator chose.
    pub fn with_registers(&self, args: &[Reg], results: &[Reg]) -> Template {
        let fill = |piece: &Piece| match *piece {
            Piece::Register(register, by_number) => {
                let reg = match register {
                    Register::Argument(index) => args[index],
                    Register::Result(index) => results[index],
                };
                Piece::Text(if by_number { reg.number().to_string() } else { reg.to_string() }.into())
            }
            ref other => other.clone(),
        };
        Template(self.0.iter().map(fill).collect())
    }

    /// The text, once the registers are filled in.
    pub fn render(&self, unique: u32, mut spell: impl FnMut(Sym) -> Vec<u8>) -> Vec<u8> {
        let mut text = Vec::new();
        for piece in &self.0 {
            match *piece {
                Piece::Text(ref part) => text.extend(part),
                Piece::Symbol(sym, 0) => text.extend(spell(sym)),
                Piece::Symbol(sym, offset) => text.extend(spell(sym).into_iter().chain(format!("{offset:+}").bytes())),
                Piece::Unique => text.extend(unique.to_string().bytes()),
                Piece::Register(..) => unreachable!("the registers have been filled in"),
            }
        }
        text
    }
}

/// The globals whose names occur as words in any assembly text of the module.
pub fn named_globals(module: &Module) -> EntitySet<GlobalId> {
    let mut texts = FxHashSet::default();
    for body in module.bodies.iter() {
        let callees =
            body.all_insts().filter(|&inst| body.op(inst).call_sig().is_some()).map(|call| body.operand(call, 0));
        texts.extend(callees.filter_map(|callee| match module.ctx.const_kind(callee)? {
            ConstKind::InlineAsm(asm) => Some(module.ctx.text(asm.text).as_bytes()),
            _ => None,
        }));
    }
    let mut named = EntitySet::new();
    for text in texts.into_iter().chain([module.assembly.as_bytes()]) {
        let plain = text.split(|byte| !(byte.is_ascii_alphanumeric() || b"_.$".contains(byte) || !byte.is_ascii()));
        named.extend(plain.chain(text.split_str("\"")).filter_map(|word| module.find(word)));
    }
    named
}
