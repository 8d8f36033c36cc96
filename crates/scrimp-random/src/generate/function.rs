//! Signatures, and the start and end of a function.

use super::body::{Body, Variable};
use super::dice::Dice;
use super::types::{I32, Palette, Ty, float, int};

/// The types and attributes of a function.
#[derive(Clone, PartialEq)]
pub struct Signature {
    pub result: Option<(Ty, &'static str)>,
    /// The first is an `i32`.
    pub params: Vec<(Ty, &'static str)>,
    /// How many parameters have names, if the rest are passed as variable arguments.
    named: Option<usize>,
    convention: &'static str,
}

impl Signature {
    pub fn new(dice: &mut Dice, palette: Palette) -> Signature {
        let typed = |dice: &mut Dice, ty: Ty| {
            let attribute = match ty {
                Ty::Int { bits: ..32, lanes: 0 } => dice.pick(&["", "signext", "zeroext", "noundef zeroext"]),
                Ty::Ptr => {
                    dice.pick(&["", "", "noundef nonnull align 4", "dereferenceable(32)", "byval([32 x i8]) align 4"])
                }
                _ => dice.pick(&["", "noundef"]),
            };
            (ty, attribute)
        };
        let mut params = vec![(I32, "")];
        for _ in 0..dice.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 4, 6, 8, 12]) {
            let ty = if dice.percent(18) { Ty::Ptr } else { palette.data_type(dice) };
            params.push(typed(dice, ty));
        }
        let named = dice.percent(4).then_some(params.len());
        if named.is_some() {
            params.extend((0..dice.between(1, 6)).map(|_| (dice.pick(&[I32, I32, int(64), float(64)]), "")));
        }
        let ty = palette.data_type(dice);
        let result = Some(typed(dice, ty)).filter(|_| dice.percent(85));
        Signature { result, params, named, convention: if named.is_none() && dice.percent(25) { "fastcc" } else { "" } }
    }

    fn result_text(&self) -> String {
        self.result.map_or("void".to_owned(), |(ty, attribute)| format!("{attribute} {ty}"))
    }

    fn named_params(&self) -> &[(Ty, &'static str)] {
        &self.params[..self.named.unwrap_or(self.params.len())]
    }

    pub fn call(&self, target: &str, args: &[String]) -> String {
        let args: Vec<String> =
            self.params.iter().zip(args).map(|((ty, attribute), arg)| format!("{ty} {attribute} {arg}")).collect();
        let types: String = self.named_params().iter().map(|(ty, _)| format!("{ty}, ")).collect();
        let types = if self.named.is_some() { format!("({types}...)") } else { String::new() };
        // `tail` promises that the callee does not touch the caller's stack.
        let tail = if self.params.iter().any(|param| param.0 == Ty::Ptr) { "" } else { "tail" };
        format!("{tail} call {} {} {types} {target}({})", self.convention, self.result_text(), args.join(", "))
    }

    /// What follows the linkage in a definition.
    pub fn header(&self, name: &str) -> String {
        let named = self
            .named_params()
            .iter()
            .enumerate()
            .map(|(index, (ty, attribute))| format!("{ty} {attribute} %p{index}"));
        let params: Vec<String> = named.chain(self.named.map(|_| "...".to_owned())).collect();
        format!("{} {} @{name}({})", self.convention, self.result_text(), params.join(", "))
    }
}

impl Body<'_> {
    pub fn function(&mut self) {
        self.receive_parameters();
        self.declare_variables();
        let end = self.label();
        self.escapes.push(end);
        let recurses = self.dice.percent(4);
        if recurses {
            self.recurse();
        }
        let depth = self.dice.pick(&[0, 1, 1, 1, 1, 2, 2, 2, 3]);
        for _ in 0..self.dice.between(1, 5 - depth) {
            self.statement(depth);
        }
        self.jump(end);
        self.start(end);
        self.conclude();
        self.cost *= if recurses { 4 } else { 1 };
    }

    fn receive_parameters(&mut self) {
        let signature = &self.own.signature;
        let named = signature.named_params().iter().enumerate();
        self.variables.extend(named.map(|(index, &(ty, _))| Variable::new(ty, format!("%p{index}"))));
        if let Some(named) = signature.named {
            let list = self.alloca("ptr");
            effect!(self, "call void @llvm.va_start(ptr {list})");
            for &(ty, _) in &signature.params[named..] {
                let value = value!(self, "va_arg ptr {list}, {ty}");
                self.variables.push(Variable::new(ty, value));
            }
            effect!(self, "call void @llvm.va_end(ptr {list})");
        }
    }

    fn declare_variables(&mut self) {
        let globals = self.group.variables.iter().filter(|_| self.dice.percent(40));
        self.variables.extend(globals.cloned());
        for _ in 0..self.dice.pick(&[0, 0, 0, 0, 1, 1, 2]) {
            let object = self.stack_object(false);
            self.objects.push(object);
        }
        // Many variables leave the allocator short of registers.
        for _ in 0..self.dice.pick(&[0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 6, 14, 24]) {
            let ty = if self.dice.percent(10) { Ty::Ptr } else { self.palette.data_type(self.dice) };
            let value = self.expression(ty, 1);
            self.variables.push(Variable::new(ty, value));
        }
        let share_in_memory = self.dice.pick(&[0, 0, 0, 0, 30, 100]);
        for index in 0..self.variables.len() {
            if self.dice.percent(share_in_memory) && !self.variables[index].in_memory {
                let slot = self.alloca(self.variables[index].ty);
                let value = std::mem::replace(&mut self.variables[index].value, slot);
                self.variables[index].in_memory = true;
                self.write(index, value);
            }
        }
    }

    /// Calls itself until the low bits of the first argument are counted down.
    fn recurse(&mut self) {
        let (own, end) = (self.own, self.label());
        let levels = value!(self, "and i32 %p0, 3");
        let is_deepest = value!(self, "icmp eq i32 {levels}, 0");
        self.jump_if(&is_deepest, end);
        let mut args = self.arguments(own);
        args[0] = value!(self, "add i32 %p0, -1");
        self.finish_call(own, &format!("@{}", own.name), &args);
        self.jump(end);
        self.start(end);
    }

    /// Returns a value that depends on most variables, or shows them to the checksum and ends with a call.
    fn conclude(&mut self) {
        let (group, result) = (self.group, self.own.signature.result.map(|(ty, _)| ty));
        let mut sum = self.read(0);
        for index in 1..self.variables.len() {
            if self.dice.percent(80) && !self.variables[index].value.starts_with('@') {
                let value = self.read(index);
                sum = self.mix(sum, value, self.variables[index].ty);
            }
        }
        let mut callees = group.functions.iter().filter(|callee| callee.cost < 500);
        let last_call = callees
            .rfind(|callee| callee.signature.result.map(|(ty, _)| ty) == result)
            .filter(|_| self.dice.percent(25));
        if result != Some(I32) || last_call.is_some() {
            self.observe(sum.clone(), I32);
        }
        let call = last_call.map(|callee| {
            self.cost += callee.cost;
            callee.signature.call(&format!("@{}", callee.name), &self.arguments(callee))
        });
        match (result, call) {
            (Some(ty), Some(call)) => effect!(self, "ret {ty} {}", value!(self, "{call}")),
            (Some(I32), None) => effect!(self, "ret i32 {sum}"),
            (Some(ty), None) => effect!(self, "ret {ty} {}", self.expression(ty, 1)),
            (None, call) => effect!(self, "{}\nret void", call.unwrap_or_default()),
        }
    }

    /// Calls the function a few times, and prints a checksum of all that it did.
    pub fn test(&mut self) {
        let (own, group) = (self.own, self.group);
        let objects: Vec<&str> =
            group.objects.iter().filter(|object| !object.is_constant).map(|object| &*object.address).collect();
        let seed = self.dice.seed();
        for _ in 0..3 {
            // The calls share some arguments, which whole-program passes look for.
            let args: Vec<String> = self.replay(seed, 75, |body| {
                let argument = |&(ty, _): &(Ty, _)| {
                    if ty == Ty::Ptr { body.dice.vary(&objects).to_owned() } else { body.dice.constant(ty) }
                };
                own.signature.params.iter().map(argument).collect()
            });
            let call = own.signature.call(&format!("@{}", own.name), &args);
            match own.signature.result {
                Some((ty, _)) => {
                    let result = value!(self, "{call}");
                    self.observe(result, ty);
                }
                None => effect!(self, "{call}"),
            }
        }
    }

    /// Adds the group's variables and writable objects to the checksum.
    pub fn observe_globals(&mut self) {
        let group = self.group;
        for Variable { ty, value: address, .. } in &group.variables {
            let value = value!(self, "load {ty}, ptr {address}");
            self.observe(value, *ty);
        }
        for object in group.objects.iter().filter(|object| !object.is_constant) {
            effect!(self, "call void @observe_words(ptr {}, i32 {})", object.address, object.size / 4);
        }
    }
}
