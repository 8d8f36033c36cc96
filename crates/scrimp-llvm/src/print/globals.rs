//! The top level of a module: its settings, globals and function headers.

use bstr::ByteSlice;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use scrimp_ir::{
    AttrSet, Attribute, Function, Global, GlobalId, GlobalKind, Linkage, Str, TlsModel, TypeKind, Value, Variable,
    Visibility,
};

use super::attributes::Place;
use super::locals::Locals;
use super::types;
use super::writer::Writer;
use crate::syntax;

/// The text has variables, aliases, ifuncs and functions, in that order.
pub fn section_of(global: &Global) -> u8 {
    match global.kind {
        GlobalKind::Variable(_) => 0,
        GlobalKind::Alias(_) => 1,
        GlobalKind::IFunc(_) => 2,
        GlobalKind::Function(_) => 3,
    }
}

impl Writer<'_> {
    /// Everything before the functions.
    pub fn preamble(&mut self) {
        let view = self.view;
        for (key, value) in [
            ("source_filename", view.source_filename.as_bytes()),
            ("target datalayout", view.layout.text().as_bytes()),
            ("target triple", view.triple.as_bytes()),
        ] {
            if !value.is_empty() {
                self.out.put(key).put(" = ").quoted(value).put("\n");
            }
        }
        let lines = view.assembly.lines_with_terminator().map(|line| line.strip_suffix(b"\n").unwrap_or(line));
        self.paragraph(lines, |writer, line| _ = writer.out.put("module asm ").quoted(line));
        self.paragraph(&self.numbering.structs, |writer, (&ty, name)| {
            let TypeKind::Struct(body) = view.ctx.type_kind(ty) else { unreachable!("only structures have names") };
            writer.out.extend_from_slice(name);
            types::write_body(writer.out.put(" = type "), &view.ctx, &writer.numbering.structs, body);
        });
        let comdats: IndexSet<_, FxBuildHasher> = view.globals().filter_map(|(_, global)| global.comdat).collect();
        for comdat in comdats {
            self.out.put("\n$").name(view.ctx.text(comdat.name)).put(" = comdat ").put(comdat.kind.name()).put("\n");
        }
        for section in 0..3 {
            let globals = view.globals().filter(|(_, global)| section_of(global) == section);
            self.paragraph(globals, |writer, (id, global)| writer.variable_or_alias(id, global));
        }
    }

    /// What comes between the functions and the numbered nodes.
    pub fn groups_and_named_metadata(&mut self) {
        self.paragraph(self.numbering.groups.iter().enumerate(), |writer, (number, &set)| {
            writer.out.put("attributes #").number(number).put(" = {");
            writer.attributes(set, Place::Group);
            writer.put(" }");
        });
        self.paragraph(&self.view.named_metadata, |writer, (&name, nodes)| {
            writer.out.metadata_name(writer.view.ctx.text(name)).put(" = !{");
            writer.join(nodes.iter().copied(), ", ", Self::metadata);
            writer.put("}");
        });
        self.out.put_if(!self.numbering.nodes.is_empty(), "\n");
    }

    /// A blank line, then a line for each item, if there are any.
    fn paragraph<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            self.out.put_if(index == 0, "\n");
            write(self, item);
            self.put("\n");
        }
    }

    fn variable_or_alias(&mut self, id: GlobalId, global: &Global) {
        self.global_name(id);
        self.out.put(" =").put_if(global.is_declaration() && global.linkage == Linkage::External, " external");
        self.linkage_and_visibility(global);
        match global.thread_local {
            None => self.put(" "),
            Some(TlsModel::GeneralDynamic) => self.put(" thread_local "),
            Some(model) => self.put(" thread_local(").put(model.name()).put(") "),
        };
        self.out.word(global.unnamed_addr.name());
        match global.kind {
            GlobalKind::Variable(ref variable) => return self.variable(global, variable),
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
                self.put(if let GlobalKind::Alias(_) = global.kind { "alias " } else { "ifunc " });
                self.ty(global.value_type).put(", ");
                // LLVM reads an expression here only without its type.
                match self.ctx().constant(target).kind {
                    scrimp_ir::ConstKind::Expr(ref expr) if stands_untyped(expr.op) => self.constant(target),
                    _ => self.typed_constant(target),
                }
            }
            GlobalKind::Function(_) => unreachable!("functions have a section of their own"),
        }
        self.property(", partition ", global.partition);
        self.attachments(", ", global.attachments);
    }

    fn variable(&mut self, global: &Global, variable: &Variable) {
        if global.addr_space != 0 {
            self.out.put("addrspace(").number(global.addr_space).put(") ");
        }
        self.out.put_if(variable.externally_initialized, "externally_initialized ");
        self.put(if variable.constant { "constant " } else { "global " }).ty(global.value_type);
        if let Some(init) = variable.init {
            self.put(" ").constant(init);
        }
        self.property(", section ", global.section);
        self.property(", partition ", global.partition);
        self.property(", code_model ", variable.code_model);
        for word in syntax::take_words(syntax::SANITIZERS, &mut variable.sanitizer.into()) {
            self.put(", ").put(word);
        }
        self.comdat_and_alignment(", ", global);
        self.attachments(", ", global.attachments);
        self.group_number(variable.attrs);
    }

    /// Writes a space before each word.
    fn linkage_and_visibility(&mut self, global: &Global) {
        let words = [
            (global.linkage != Linkage::External, global.linkage.name()),
            (global.dso_local && !syntax::implies_dso_local(global), "dso_local"),
            (global.visibility != Visibility::Default, global.visibility.name()),
            (!global.dll_storage.name().is_empty(), global.dll_storage.name()),
        ];
        words.into_iter().filter(|&(shown, _)| shown).for_each(|(_, word)| _ = self.put(" ").put(word));
    }

    fn property(&mut self, opening: &str, value: Option<Str>) {
        if let Some(value) = value {
            self.put(opening).string(value);
        }
    }

    fn comdat_and_alignment(&mut self, separator: &str, global: &Global) {
        if let Some(comdat) = global.comdat {
            self.put(separator).put("comdat");
            if comdat.name != global.name() {
                self.out.put("($").name(self.view.ctx.text(comdat.name)).put(")");
            }
        }
        if let Some(align) = global.align {
            self.out.put(separator).put("align ").number(align.bytes());
        }
    }

    /// A declaration or a definition, with its final newline.
    pub fn function(&mut self, id: GlobalId, body: Option<&Function>) {
        let (ctx, global) = (self.ctx(), &self.view[id]);
        let info = global.as_function().expect("the global is a function");
        let (attrs, signature) =
            (ctx.attributes(info.attrs), ctx.signature(body.map_or(global.value_type, Function::function_type)));
        let locals = body.map(Locals::of);
        self.attribute_comment(attrs.function);
        self.put(if body.is_some() { "define" } else { "declare" });
        if body.is_none() {
            self.attachments(" ", global.attachments);
        }
        self.linkage_and_visibility(global);
        self.call_conv(info.conv);
        self.attributes(attrs.ret, Place::Inline);
        self.put(" ").ty(signature.ret).put(" ").global_name(id);
        self.put("(").join(signature.params.iter().enumerate(), ", ", |writer, (index, &ty)| {
            writer.ty(ty).attributes(attrs.param(index), Place::Inline);
            if let Some(locals) = &locals {
                writer.put(" ").value(locals, Value::arg(index));
            }
        });
        self.out.put_if(signature.varargs, if signature.params.is_empty() { "..." } else { ", ..." }).put(")");
        let unnamed_addr = global.unnamed_addr.name();
        self.out.put_if(!unnamed_addr.is_empty(), " ").put(unnamed_addr);
        self.code_addr_space(global.addr_space);
        self.group_number(attrs.function);
        self.property(" section ", global.section);
        self.property(" partition ", global.partition);
        self.comdat_and_alignment(" ", global);
        self.property(" gc ", info.gc);
        for (word, operand) in
            [(" prefix ", info.prefix), (" prologue ", info.prologue), (" personality ", info.personality)]
        {
            operand.into_iter().for_each(|operand| self.put(word).typed_constant(operand));
        }
        if let Some(locals) = &locals {
            self.attachments(" ", global.attachments);
            self.put(" {").blocks(locals);
            self.put("}");
        }
        self.put("\n");
    }

    /// The address space of a function or callee, unless it goes without saying.
    pub fn code_addr_space(&mut self, space: u32) {
        if space != 0 || self.view.layout.program_addr_space != 0 {
            self.out.put(" addrspace(").number(space).put(")");
        }
    }

    fn attribute_comment(&mut self, set: AttrSet) {
        if let Some(Attribute::Keyword(..)) = self.ctx().attrs(set).first() {
            self.put("; Function Attrs:").attributes(set, Place::Comment);
            self.put("\n");
        }
    }
}

fn stands_untyped(op: scrimp_ir::Op) -> bool {
    use scrimp_ir::{CastOp, Op};
    matches!(op, Op::Gep(_) | Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast | CastOp::IntToPtr))
}
