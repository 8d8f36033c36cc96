//! Makes the function that the copies of an [`Outline`] share, and replaces each by a call.

use rustc_hash::FxHashMap;
use scrimp_ir::{
    AttrKind, AttrSet, Attribute, Attributes, Block, Builder, CallInfo, Function, FunctionInfo, Global, GlobalId,
    GlobalKind, Inst, ModuleView, Op, Position, Type, UnnamedAddr, Value,
};

use crate::utils::promises::merge_promises;

pub struct Outline {
    /// The number of each copy's function, and its instructions.
    pub copies: Vec<(usize, Vec<Inst>)>,
    /// For each parameter, the operands that it stands for: an offset in the run, and an index.
    pub params: Vec<Vec<(usize, usize)>>,
    /// The offsets of the instructions whose values are used afterwards.
    pub results: Vec<usize>,
}

/// The attributes that say how a function is to be compiled. Only functions that agree in them share code.
pub fn inherited_attributes(module: &ModuleView, id: GlobalId) -> AttrSet {
    use AttrKind::{MinSize, NoUnwind, NullPointerIsValid, OptSize, UwTable};
    let is_inherited = |attribute: &&Attribute| match **attribute {
        Attribute::Keyword(kind, _) => matches!(kind, MinSize | OptSize | NoUnwind | NullPointerIsValid | UwTable),
        Attribute::String(key, _) => [&b"target-"[..], b"frame-pointer", b"no-", b"denormal-"]
            .iter()
            .any(|prefix| module.ctx.text(key).starts_with(prefix)),
    };
    module.ctx.attr_set(module.ctx.attrs(module.attributes(id).function).iter().filter(is_inherited).cloned())
}

/// Returns the body of the new function, which it has declared.
pub fn extract(module: &mut ModuleView, funcs: &mut [Function], outline: &Outline) -> Function {
    let ctx = module.ctx.clone();
    let (model, insts) = (&funcs[outline.copies[0].0], &outline.copies[0].1);
    let params: Vec<Type> =
        outline.params.iter().map(|places| model.ty(model.operand(insts[places[0].0], places[0].1))).collect();
    let ret = match outline.results.iter().map(|&offset| model.ty(insts[offset])).collect::<Vec<_>>()[..] {
        [] => Type::VOID,
        [only] => only,
        ref several => ctx.tuple_type(several),
    };
    let ty = ctx.function_type(ret, &params, false);
    let function = ctx.with_attr(inherited_attributes(module, model.id), AttrKind::NoInline);
    let info = FunctionInfo {
        attrs: ctx.attr_list(Attributes { function, ..Attributes::default() }),
        ..FunctionInfo::default()
    };
    let mut global =
        Global::new(ctx.intern([&**module.name(model.id), b".shared"].concat()), ty, GlobalKind::Function(info));
    global.make_internal();
    (global.unnamed_addr, global.addr_space) = (UnnamedAddr::Global, module.layout.program_addr_space);
    let id = module.add_global(global);
    let body = shared_body(module, funcs, outline, Function::new(ctx, id, ty));
    for (func, insts) in &outline.copies {
        replace(&mut funcs[*func], insts, outline, (module.address(id).into(), ty));
    }
    body
}

fn shared_body(module: &ModuleView, funcs: &[Function], outline: &Outline, mut body: Function) -> Function {
    let (model, insts) = (&funcs[outline.copies[0].0], &outline.copies[0].1);
    let mut map = FxHashMap::<Value, Value>::default();
    let mut block = body.add_block();
    let entry = block;
    let mut copies = Vec::new();
    for (offset, &inst) in insts.iter().enumerate() {
        if offset > 0 && model.prev_inst(inst).is_none() {
            block = body.add_block();
            map.insert(model.block_of(inst).into(), block.into());
        }
        let copy = body.import_inst(model, inst, &[]);
        for (func, others) in &outline.copies[1..] {
            let twin = body.import_inst(&funcs[*func], others[offset], &[]);
            merge_promises(&mut body, module, copy, twin);
        }
        // The function has no debug information, and scopes of aliasing end at its borders.
        body.set_location(copy, None);
        body.set_attachments(copy, Default::default());
        body.place(copy, Position::End(block));
        map.insert(inst.into(), copy.into());
        copies.push(copy);
    }
    let exit = if model.op(insts[insts.len() - 1]).is_terminator() { body.add_block() } else { block };
    let params: FxHashMap<(usize, usize), Value> = outline
        .params
        .iter()
        .zip(body.args())
        .flat_map(|(places, param)| places.iter().map(move |&place| (place, param)))
        .collect();
    for (offset, (&inst, &copy)) in insts.iter().zip(&copies).enumerate() {
        let operand = |(index, operand): (usize, &Value)| match params.get(&(offset, index)).or(map.get(operand)) {
            Some(&known) => known,
            None if operand.is_const() => *operand,
            None => if model.op(inst) == Op::Phi { entry } else { exit }.into(),
        };
        body.set_operands(copy, &model.operands(inst).iter().enumerate().map(operand).collect::<Vec<_>>());
    }
    let (ret, mut builder) = (body.return_type(), Builder::at_end(&mut body, exit));
    let result = match outline.results[..] {
        [] => None,
        [only] => Some(copies[only].into()),
        _ => Some(outline.results.iter().zip(0..).fold(module.ctx.poison(ret).into(), |tuple, (&offset, field)| {
            builder.insert_value(tuple, copies[offset].into(), &[field])
        })),
    };
    builder.ret(result);
    body.remove_unreachable_blocks();
    body
}

fn replace(func: &mut Function, insts: &[Inst], outline: &Outline, (callee, ty): (Value, Type)) {
    let args: Vec<Value> = outline.params.iter().map(|places| func.operand(insts[places[0].0], places[0].1)).collect();
    let (head, last) = (func.block_of(insts[0]), insts[insts.len() - 1]);
    let mut builder = Builder::before(func, insts[0]);
    let (call, location) = (builder.call(CallInfo::plain(ty), callee, &args), builder.location);
    let mut result = |field: usize| {
        if outline.results.len() == 1 { call.into() } else { builder.extract_value(call.into(), &[field as u32]) }
    };
    let results: Vec<Value> = (0..outline.results.len()).map(&mut result).collect();
    outline.results.iter().zip(results).for_each(|(&offset, value)| func.replace_all_uses(insts[offset], value));
    if !insts.iter().any(|&inst| func.op(inst).is_terminator()) {
        return insts.iter().rev().for_each(|&inst| func.erase(inst));
    }

    let rest =
        if func.op(last).is_terminator() { None } else { func.next_inst(last).map(|next| func.split_block(next)) };
    func.split_block(insts[0]);
    let mut blocks: Vec<Block> = insts.iter().map(|&inst| func.block_of(inst)).collect();
    blocks.dedup();
    let exit =
        blocks.iter().flat_map(|&from| func.succs(from).map(move |to| (from, to))).find(|(_, to)| !blocks.contains(to));
    debug_assert!(rest.is_none_or(|rest| exit.is_some_and(|exit| exit.1 == rest)));
    func.erase(func.terminator(head));
    let mut builder = Builder { location, ..Builder::at_end(func, head) };
    match exit {
        Some((from, to)) => {
            builder.br(to);
            func.rename_phi_entries(to, from, head);
        }
        None => _ = builder.unreachable(),
    }
    blocks.into_iter().for_each(|block| func.erase_block(block));
}
