//! Variables, aliases and the headers of functions.

use scrimp_ir::{
    Align, AttrKind, Attributes, Comdat, ComdatKind, DllStorage, FunctionInfo, Global, GlobalKind, Linkage, Md, Str,
    TlsModel, Type, UnnamedAddr, Variable, Visibility,
};

use super::lexer::{Kind, Name, Token};
use super::parser::{Parsed, Parser, quote};
use crate::syntax;

impl<'a> Parser<'a> {
    /// `$name = comdat KIND`
    pub fn comdat_definition(&mut self) -> Parsed<ComdatKind> {
        self.bump();
        self.expect(b'=')?;
        self.expect_word("comdat")?;
        if self.eat_word("noduplicates") {
            return Ok(ComdatKind::NoDeduplicate);
        }
        self.keyword(ComdatKind::from_name, "a kind of comdat")
    }

    /// Any global. A function's body is left for later.
    pub fn global(&mut self, name: Str) -> Parsed<Global> {
        if self.token.kind == Kind::Global {
            return self.variable_or_alias(name);
        }
        let has_body = self.token.is_word("define");
        let (global, _) = self.function_header(name)?;
        if has_body {
            self.token.kind = Kind::End;
        }
        Ok(global)
    }

    fn variable_or_alias(&mut self, name: Str) -> Parsed<Global> {
        self.bump();
        self.expect(b'=')?;
        let is_declaration = matches!(self.word(), b"external" | b"extern_weak");
        let mut global = self.linkage_and_visibility(name)?;
        if self.eat_word("thread_local") {
            let model = |parser: &mut Self| parser.keyword(TlsModel::from_name, "a model of thread-local storage");
            global.thread_local =
                Some(if self.at(b'(') { self.in_parentheses(model)? } else { TlsModel::GeneralDynamic });
        }
        global.unnamed_addr = self.eat_keyword(UnnamedAddr::from_name).unwrap_or_default();
        let mut variable = Variable::default();
        let is_alias = matches!(self.word(), b"alias" | b"ifunc");
        if is_alias {
            self.alias_target(&mut global)?;
        } else {
            global.addr_space = self.addr_space()?.unwrap_or(0);
            variable.externally_initialized = self.eat_word("externally_initialized");
            variable.constant = self.eat_word("constant");
            if !variable.constant && !self.eat_word("global") {
                return Err(self.expected("`global`, `constant`, `alias` or `ifunc`"));
            }
            global.value_type = self.data_type()?;
            variable.init = if is_declaration { None } else { Some(self.constant(global.value_type)?) };
        }
        let mut attachments = Vec::new();
        while self.eat(b',') {
            if self.token.kind == Kind::MetaName {
                attachments.push(self.attachment()?);
            } else if self.eat_word("code_model") {
                variable.code_model = Some(self.string()?);
            } else if let Some(bit) = self.eat_from(syntax::SANITIZERS) {
                variable.sanitizer |= bit as u8;
            } else if !self.placement(&mut global)? {
                return Err(self.expected("a property of a global"));
            }
        }
        global.attachments = self.ctx.attach(&attachments);
        if !is_alias {
            global.kind = GlobalKind::Variable(Variable { attrs: self.function_attributes()?, ..variable });
        }
        Ok(global)
    }

    fn alias_target(&mut self, global: &mut Global) -> Parsed<()> {
        let kind = if self.bump().is_word("alias") { GlobalKind::Alias } else { GlobalKind::IFunc };
        global.value_type = self.ty()?;
        self.expect(b',')?;
        let token = self.token;
        let target = match self.word() {
            b"bitcast" | b"getelementptr" | b"addrspacecast" | b"inttoptr" => self.expression()?,
            _ => self.typed_constant()?,
        };
        let space = self.ctx.constant(target).ty.addr_space();
        global.addr_space = space.ok_or_else(|| self.error(token, "the target must be a pointer"))?;
        global.kind = kind(target);
        Ok(())
    }

    /// A global with what precedes its type. The caller fills in its type and kind.
    fn linkage_and_visibility(&mut self, name: Str) -> Parsed<Global> {
        let mut global = Global::new(name, Type::VOID, GlobalKind::Variable(Variable::default()));
        global.linkage = self.eat_keyword(Linkage::from_name).unwrap_or_default();
        global.dso_local = !self.eat_word("dso_preemptable") && self.eat_word("dso_local");
        let token = self.token;
        global.visibility = self.eat_keyword(Visibility::from_name).unwrap_or_default();
        let visible = global.visibility == Visibility::Default;
        self.require(visible || !global.linkage.is_local(), token, "a local symbol must have default visibility")?;
        global.dll_storage = self.eat_keyword(DllStorage::from_name).unwrap_or_default();
        global.dso_local |= syntax::implies_dso_local(&global);
        Ok(global)
    }

    /// Takes a section, partition, comdat or alignment.
    fn placement(&mut self, global: &mut Global) -> Parsed<bool> {
        let token = self.token;
        if self.eat_word("section") {
            global.section = Some(self.string()?).filter(|name| !name.is_empty());
        } else if self.eat_word("partition") {
            global.partition = Some(self.string()?).filter(|name| !name.is_empty());
        } else if self.eat_word("align") {
            global.align = Some(self.alignment()?);
        } else if self.eat_word("comdat") {
            let name = match self.at(b'(') {
                true => self.in_parentheses(|parser| parser.expect_kind(Kind::Comdat, "the name of a comdat"))?.name(),
                false => Name::Text(self.ctx.text(global.name()).to_vec().into()),
            };
            let undefined = || self.error(token, format!("the comdat {} is not defined", quote(&name.spelled())));
            let kind = *self.symbols.comdats.get(&name).ok_or_else(undefined)?;
            global.comdat = Some(Comdat { name: self.ctx.intern(name.spelled()), kind });
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// A `declare`, or a `define` up to its brace, with the names of the parameters.
    pub fn function_header(&mut self, name: Str) -> Parsed<(Global, Vec<Option<Token<'a>>>)> {
        let has_body = self.bump().is_word("define");
        let mut attachments = self.function_attachments()?;
        let mut header = self.linkage_and_visibility(name)?;
        let mut info = FunctionInfo { conv: self.call_conv()?, ..FunctionInfo::default() };
        let mut attrs = Attributes { ret: self.value_attributes(None)?, ..Attributes::default() };
        let (ret_token, ret) = (self.token, self.ty()?);
        self.check_return_type(ret_token, ret)?;
        self.expect_kind(Kind::Global, "the name of a function")?;

        let (mut params, mut names, mut varargs) = (Vec::new(), Vec::new(), false);
        self.list(b"()", |parser| {
            varargs = parser.eat_ellipsis()?;
            if !varargs {
                params.push(parser.value_type()?);
                attrs.params.push(parser.value_attributes(parser.trace.pointee)?);
                names.push((parser.token.kind == Kind::Local).then(|| parser.bump()));
            }
            Ok(())
        })?;
        header.value_type = self.ctx.function_type(ret, &params, varargs);

        header.unnamed_addr = self.eat_keyword(UnnamedAddr::from_name).unwrap_or_default();
        header.addr_space = self.addr_space()?.unwrap_or(self.view.layout.program_addr_space);
        let written = self.function_attributes()?;
        header.align = self.ctx.attr_int(written, AttrKind::Align).and_then(Align::new);
        attrs.function = self.ctx.without_attrs(written, &[AttrKind::Align]);
        info.attrs = self.ctx.attr_list(attrs);
        while self.placement(&mut header)? {}
        if self.eat_word("gc") {
            info.gc = Some(self.string()?);
        }
        for (word, operand) in
            [("prefix", &mut info.prefix), ("prologue", &mut info.prologue), ("personality", &mut info.personality)]
        {
            if self.eat_word(word) {
                *operand = Some(self.typed_constant()?);
            }
        }
        if has_body {
            attachments.extend(self.function_attachments()?);
            self.expect(b'{')?;
        }
        (header.attachments, header.kind) = (self.ctx.attach(&attachments), GlobalKind::Function(info));
        Ok((header, names))
    }

    fn function_attachments(&mut self) -> Parsed<Vec<(Str, Md)>> {
        let mut attachments = Vec::new();
        while self.token.kind == Kind::MetaName {
            attachments.push(self.attachment()?);
        }
        Ok(attachments)
    }
}
