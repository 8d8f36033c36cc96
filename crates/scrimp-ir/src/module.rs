//! A module: globals, their bodies, and what holds for all of them.

use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bstr::{BStr, BString};
use cranelift_entity::{EntityRef, PrimaryMap};
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{
    AttrKind, Attributes, Const, ConstKind, ConstMapper, Context, DataLayout, Function, FunctionInfo, Global, GlobalId,
    GlobalKind, Intrinsic, Md, MdData, Metadata, Str, Type, Value,
};

/// A whole module. Its two fields can be borrowed apart: bodies change in parallel while the view is frozen.
#[derive(Clone, Debug)]
pub struct Module {
    pub view: ModuleView,
    pub bodies: Bodies,
}

/// All of a module except its function bodies. Index it with a [`GlobalId`].
#[derive(Clone, Debug)]
pub struct ModuleView {
    pub ctx: Arc<Context>,
    pub source_filename: BString,
    pub triple: String,
    pub layout: DataLayout,
    /// Module-level assembly.
    pub assembly: BString,
    pub metadata: Metadata,
    pub named_metadata: IndexMap<Str, Vec<Md>>,
    globals: PrimaryMap<GlobalId, Option<Global>>,
    order: Vec<GlobalId>,
    by_name: FxHashMap<Str, GlobalId>,
    next_suffix: u32,
    has_promises: Flag,
}

#[derive(Debug, Default)]
struct Flag(AtomicBool);

impl Clone for Flag {
    fn clone(&self) -> Flag {
        Flag(self.0.load(Ordering::Relaxed).into())
    }
}

/// The function bodies of a module. Index it with a [`GlobalId`]; iteration follows the ids.
#[derive(Clone, Debug, Default)]
pub struct Bodies(Vec<Option<Box<Function>>>);

impl Module {
    /// An empty module.
    pub fn new(ctx: Arc<Context>) -> Module {
        let view = ModuleView {
            ctx,
            source_filename: BString::default(),
            triple: String::new(),
            layout: DataLayout::default(),
            assembly: BString::default(),
            metadata: Metadata::default(),
            named_metadata: IndexMap::new(),
            globals: PrimaryMap::new(),
            order: Vec::new(),
            by_name: FxHashMap::default(),
            next_suffix: 0,
            has_promises: Flag::default(),
        };
        Module { view, bodies: Bodies::default() }
    }

    /// Makes `body` the definition of the function `body.id`.
    pub fn set_body(&mut self, body: Function) {
        let index = body.id.index();
        self.view[body.id].has_body = true;
        self.bodies.0.resize_with(self.bodies.0.len().max(index + 1), || None);
        self.bodies.0[index] = Some(Box::new(body));
    }

    /// Turns a function into a declaration.
    pub fn take_body(&mut self, id: GlobalId) -> Option<Function> {
        self.view[id].has_body = false;
        self.bodies.0.get_mut(id.index())?.take().map(|body| *body)
    }

    /// Deletes a global that only metadata still refers to. Such references read as `null` from then on.
    pub fn remove_global(&mut self, id: GlobalId) -> Global {
        self.take_body(id);
        let global = self.view.globals[id].take().expect("the global exists");
        self.view.by_name.remove(&global.name);
        global
    }

    /// Rewrites every constant in the module. `replace` sees each constant that has no operands.
    pub fn map_constants(&mut self, replace: impl FnMut(Const) -> Const) {
        let ctx = self.ctx.clone();
        let mut mapper = ConstMapper::new(&ctx, replace);
        for operand in self.view.globals.values_mut().flatten().flat_map(Global::operands_mut) {
            *operand = mapper.map(*operand);
        }
        for node in (0..self.metadata.count()).map(Md::new) {
            if let MdData::Const(constant) = &mut self.metadata[node] {
                *constant = mapper.map(*constant);
            }
        }
        for body in self.bodies.iter_mut() {
            body.map_constants(|constant| mapper.map(constant));
        }
    }

    /// Redirects every use of each key of `replacements`. This walks the module, so gather many into one call.
    pub fn replace_globals(&mut self, replacements: &FxHashMap<GlobalId, Const>) {
        let ctx = self.ctx.clone();
        if !replacements.is_empty() {
            self.map_constants(|leaf| {
                ctx.as_global(leaf).and_then(|id| replacements.get(&id)).map_or(leaf, |&new| new)
            });
        }
    }

    /// Declares the functions that [`ModuleView::declare`] promised, in the order of their first uses.
    pub fn keep_promises(&mut self) {
        if !std::mem::take(self.view.has_promises.0.get_mut()) {
            return;
        }
        let (ctx, view) = (self.view.ctx.clone(), &mut self.view);
        for body in self.bodies.iter_mut() {
            body.map_constants(|constant| match ctx.constant(constant).kind {
                ConstKind::Promised { name, function_type } => {
                    let declaration =
                        || Global::new(name, function_type, GlobalKind::Function(FunctionInfo::default()));
                    let id = view.by_name.get(&name).copied().unwrap_or_else(|| view.add_global(declaration()));
                    view.address(id)
                }
                _ => constant,
            });
        }
    }
}

impl ModuleView {
    /// The globals, in the order in which they were defined.
    pub fn globals(&self) -> impl Iterator<Item = (GlobalId, &Global)> + Clone {
        self.order.iter().filter_map(|&id| Some((id, self.globals[id].as_ref()?)))
    }

    /// The ids of [`ModuleView::globals`], free of any borrow.
    pub fn global_ids(&self) -> Vec<GlobalId> {
        self.globals().map(|(id, _)| id).collect()
    }

    /// One more than the highest id.
    pub fn global_capacity(&self) -> usize {
        self.globals.len()
    }

    /// A global, unless it was removed or is only reserved.
    pub fn get(&self, id: GlobalId) -> Option<&Global> {
        self.globals.get(id)?.as_ref()
    }

    /// The global of this name.
    pub fn find(&self, name: impl AsRef<[u8]>) -> Option<GlobalId> {
        self.by_name.get(&self.ctx.intern(name)).copied()
    }

    /// The name of a global.
    pub fn name(&self, id: GlobalId) -> &BStr {
        self.ctx.text(self[id].name)
    }

    /// The address of a global, as a constant.
    pub fn address(&self, id: GlobalId) -> Const {
        self.ctx.make_const(Type::ptr(self[id].addr_space), ConstKind::Global(id))
    }

    /// Adds a global. If its name is taken, it gets a numbered one.
    pub fn add_global(&mut self, global: Global) -> GlobalId {
        let id = self.reserve_global();
        self.define_global(id, global);
        id
    }

    /// An id for a global that is referred to before it is defined.
    pub fn reserve_global(&mut self) -> GlobalId {
        self.globals.push(None)
    }

    /// Fills a reserved id. A function stays a declaration until [`Module::set_body`].
    pub fn define_global(&mut self, id: GlobalId, global: Global) {
        let name = global.name;
        self.globals[id] = Some(Global { name: Str::EMPTY, has_body: false, ..global });
        self.order.push(id);
        self.rename(id, name);
    }

    /// Renames a global. If the name is taken, it gets a numbered one.
    pub fn rename(&mut self, id: GlobalId, wanted: Str) {
        let old = self[id].name;
        self.by_name.remove(&old);
        let mut name = wanted;
        while self.by_name.contains_key(&name) {
            self.next_suffix += 1;
            name = self.ctx.intern([self.ctx.text(wanted), format!(".{}", self.next_suffix).as_bytes()].concat());
        }
        if !name.is_empty() {
            self.by_name.insert(name, id);
        }
        self[id].name = name;
        self[id].intrinsic = self[id].as_function().and_then(|_| Intrinsic::of_function(self.ctx.text(name)));
    }

    /// The address of the function `name`. If the module has none, this promises a declaration of the given type,
    /// which [`Module::keep_promises`] adds once the module is no longer frozen.
    pub fn declare(&self, name: &str, function_type: Type) -> Const {
        self.find(name).map(|id| self.address(id)).unwrap_or_else(|| {
            self.has_promises.0.store(true, Ordering::Relaxed);
            self.ctx.make_const(Type::PTR, ConstKind::Promised { name: self.ctx.intern(name), function_type })
        })
    }

    /// The intrinsic that `callee` names.
    pub fn intrinsic(&self, callee: Value) -> Option<Intrinsic> {
        match *self.ctx.const_kind(callee)? {
            ConstKind::Global(id) => self.get(id)?.intrinsic,
            ConstKind::Promised { name, .. } => Intrinsic::of_function(self.ctx.text(name)),
            _ => None,
        }
    }

    /// The attributes of a function; none for any other global.
    pub fn attributes(&self, id: GlobalId) -> &Attributes {
        self.ctx.attributes(self[id].as_function().map(|info| info.attrs).unwrap_or_default())
    }

    /// Whether a function has an attribute.
    pub fn has_fn_attr(&self, id: GlobalId, kind: AttrKind) -> bool {
        self.ctx.has_attr(self.attributes(id).function, kind)
    }

    /// The value of an entry of `!llvm.module.flags`.
    pub fn flag(&self, key: &str) -> Option<&MdData> {
        let key = MdData::String(self.ctx.intern(key));
        self.named_metadata.get(&self.ctx.intern("llvm.module.flags"))?.iter().find_map(|&entry| {
            let &[_, Some(name), Some(value)] = self.metadata.items(entry) else { return None };
            (self.metadata[name] == key).then(|| &self.metadata[value])
        })
    }
}

impl Bodies {
    /// The body of a function that has one.
    pub fn get(&self, id: GlobalId) -> Option<&Function> {
        self.0.get(id.index())?.as_deref()
    }

    /// The body of a function that has one, for changing.
    pub fn get_mut(&mut self, id: GlobalId) -> Option<&mut Function> {
        self.0.get_mut(id.index())?.as_deref_mut()
    }

    /// Every body.
    pub fn iter(&self) -> impl Iterator<Item = &Function> + Clone {
        self.0.iter().filter_map(Option::as_deref)
    }

    /// Every body, for changing.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        self.0.iter_mut().filter_map(Option::as_deref_mut)
    }

    /// Every body, in parallel. Collecting keeps their order.
    pub fn par_iter(&self) -> impl ParallelIterator<Item = &Function> {
        self.0.par_iter().with_max_len(1).filter_map(Option::as_deref)
    }

    /// Every body, in parallel and for changing. Collecting keeps their order.
    pub fn par_iter_mut(&mut self) -> impl ParallelIterator<Item = &mut Function> {
        self.0.par_iter_mut().with_max_len(1).filter_map(Option::as_deref_mut)
    }
}

impl Deref for Module {
    type Target = ModuleView;
    fn deref(&self) -> &ModuleView {
        &self.view
    }
}

impl DerefMut for Module {
    fn deref_mut(&mut self) -> &mut ModuleView {
        &mut self.view
    }
}

impl Index<GlobalId> for ModuleView {
    type Output = Global;
    fn index(&self, id: GlobalId) -> &Global {
        self.get(id).expect("the global exists")
    }
}

impl IndexMut<GlobalId> for ModuleView {
    fn index_mut(&mut self, id: GlobalId) -> &mut Global {
        self.globals[id].as_mut().expect("the global exists")
    }
}

impl Index<GlobalId> for Bodies {
    type Output = Function;
    fn index(&self, id: GlobalId) -> &Function {
        self.get(id).expect("the function has a body")
    }
}

impl IndexMut<GlobalId> for Bodies {
    fn index_mut(&mut self, id: GlobalId) -> &mut Function {
        self.get_mut(id).expect("the function has a body")
    }
}
