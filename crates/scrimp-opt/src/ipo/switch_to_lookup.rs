//! Replaces a switch that only chooses constants by a look-up, where that takes fewer bytes.
//!
//! ```text
//! switch i32 %x: 0 gives 7, 1 gives 2, 2 gives 90, ...     =>     zext (load i8 @table[%x]), if %x is in range
//! ```
//!
//! Each result comes from a formula, from the bits of one constant, or from a table of the narrowest type that holds
//! it. A function with a section of its own may run while the rest of memory is off, and so gets no table. This hides
//! constants from other passes, so it should run late.

use scrimp_ir::{
    Align, BinOp, Const, ConstKind, Flags, Function, Global, GlobalKind, Inst, Linkage, Module, ModuleView, Op, Type,
    UnnamedAddr, Value, Variable,
};

use crate::scalar::simplifycfg::switch_results::{Formula, Results};
use crate::{Environment, Pass};

/// How one result is found.
enum Source {
    Formula(Formula),
    /// Fields of `width` bits in a 32-bit constant.
    Packed {
        fields: u32,
        width: u32,
    },
    Table {
        element: Type,
        signed: bool,
        entries: Vec<Const>,
    },
}

/// The pass `switch-to-lookup`.
pub fn run(module: &mut Module, env: &Environment) {
    let Module { view, bodies } = module;
    for func in bodies.iter_mut() {
        if Pass::is_frozen(view, func.id) {
            continue;
        }
        let ends = func.blocks().map(|block| func.terminator(block));
        let revision = func.revision();
        for switch in ends.filter(|&end| func.op(end) == Op::Switch).collect::<Vec<Inst>>() {
            convert(func, view, env, switch);
        }
        if func.revision() != revision {
            func.remove_unreachable_blocks();
        }
    }
}

fn convert(func: &mut Function, view: &mut ModuleView, env: &Environment, switch: Inst) -> Option<()> {
    let results = Results::of(func, switch)?;
    let sources: Vec<Source> =
        results.columns.iter().map(|(_, column)| Source::of(func, view, column)).collect::<Option<_>>()?;
    let lookup_size =
        sources.iter().map(|source| source.size(view)).sum::<u64>() + if results.needs_guard { 8 } else { 2 };
    if lookup_size >= switch_size(func, switch, &results) {
        return None;
    }
    let tables: Vec<Option<Const>> = sources.iter().map(|source| source.add_table(view, func)).collect();
    let view = &*view;
    results.replace_switch(func, &env.context(view), |builder, column, phi, offset| {
        let ty = builder.func.ty(phi);
        match (&sources[column], tables[column]) {
            (Source::Formula(formula), _) => formula.emit(builder, phi, offset),
            (&Source::Packed { fields, width }, _) => {
                let offset = builder.resize(offset, Type::I32, false);
                let shift =
                    if width == 1 { offset } else { builder.binary_imm(BinOp::Shl, offset, width.ilog2().into()) };
                let shifted = builder.binary(BinOp::LShr, builder.int(Type::I32, fields.into()), shift);
                let field = builder.binary_imm(BinOp::And, shifted, (1 << width) - 1);
                builder.resize(field, ty, false)
            }
            (&Source::Table { element, signed, .. }, table) => {
                let index = builder.resize(offset, view.layout.index_type(Type::PTR), false);
                let operands = [table.expect("the table was added").into(), index];
                let address = builder.value(Op::Gep(element), Flags::INBOUNDS | Flags::NUSW, Type::PTR, &operands);
                let entry = builder.load(element, address, alignment(view, element));
                builder.resize(entry, ty, signed)
            }
        }
    });
    env.count("switches made look-ups", 1);
    Some(())
}

/// The bytes of a switch as a chain of tests or as a table of jumps, and of the arms that load its results.
fn switch_size(func: &Function, switch: Inst, results: &Results) -> u64 {
    let entries = results.columns.first().map_or(0, |(_, column)| column.len()) as u64;
    let load_size = |(_, column): &(Inst, Vec<Option<Value>>)| match column
        .iter()
        .flatten()
        .next_back()
        .map(|&last| func.ctx.as_i64(last))
    {
        Some(Some(-32..32)) => 2,
        Some(Some(-2048..2048)) => 4,
        _ => 8,
    };
    let arm_size = 2 + results.columns.iter().map(load_size).sum::<u64>();
    (6 * func.cases(switch).len() as u64).min(26 + entries) + arm_size * results.arm_count as u64
}

fn alignment(view: &ModuleView, element: Type) -> Align {
    view.layout.align_of(&view.ctx, element)
}

impl Source {
    fn of(func: &Function, view: &ModuleView, column: &[Option<Value>]) -> Option<Source> {
        if let Some(formula) = Formula::of(func, column) {
            return Some(Source::Formula(formula));
        }
        let ctx = &*func.ctx;
        let ty = Some(func.ty(column[0]?)).filter(|ty| ty.is_scalar())?;
        let constant = |value: &Option<Value>| {
            value.filter(|&value| !ctx.is_undefined(value)).map_or(Some(ctx.zero(ty)), Value::as_const)
        };
        let constants: Vec<Const> = column.iter().map(constant).collect::<Option<_>>()?;
        let numbers: Option<Vec<_>> = constants.iter().map(|&constant| ctx.as_int(constant)).collect();
        if let Some(numbers) = &numbers {
            let width = numbers.iter().map(|number| number.active_bits()).max()?.next_power_of_two();
            if width as usize * numbers.len() <= 32 {
                let fields = numbers.iter().rev().fold(0, |fields, number| fields << width | number.low_u64());
                return Some(Source::Packed { fields: fields as u32, width });
            }
        }
        let forbids_tables =
            ctx.attr_string(view.attributes(func.id).function, "no-jump-tables").is_some_and(|value| value == "true");
        if view[func.id].section.is_some()
            || forbids_tables
            || !constants.iter().all(|&constant| is_static(view, constant))
        {
            return None;
        }
        let narrowed = numbers.and_then(|numbers| {
            let resize = |number: &scrimp_ir::ApInt, bits, signed| {
                if signed { number.resize_signed(bits) } else { number.resize(bits) }
            };
            let mut candidates = [8, 16, 32].into_iter().flat_map(|bits| [(bits, false), (bits, true)]);
            let (bits, signed) = candidates.find(|&(bits, signed)| {
                numbers.iter().all(|&number| resize(&number.resize(bits), number.bits(), signed) == *number)
            })?;
            let entries = numbers.iter().map(|number| ctx.apint(number.resize(bits))).collect();
            Some(Source::Table { element: Type::int(bits), signed, entries })
        });
        narrowed.or(Some(Source::Table { element: ty, signed: false, entries: constants }))
    }

    /// The bytes of code and data.
    fn size(&self, view: &ModuleView) -> u64 {
        match self {
            Source::Formula(Formula::Same(_)) => 2,
            Source::Formula(Formula::Linear { .. }) => 6,
            Source::Packed { .. } => 14,
            Source::Table { element, entries, .. } => {
                14 + view.layout.size_of(&view.ctx, *element) * entries.len() as u64
            }
        }
    }

    /// Adds the table to the module, if there is one, and returns its address.
    fn add_table(&self, view: &mut ModuleView, func: &Function) -> Option<Const> {
        let Source::Table { element, entries, .. } = self else { return None };
        let ctx = &*func.ctx;
        let ty = ctx.array_type(*element, entries.len() as u64);
        let content =
            Variable { init: Some(ctx.aggregate(ty, entries.clone())), constant: true, ..Variable::default() };
        let name = ctx.intern([&b"switch.table."[..], view.name(func.id)].concat());
        let mut table = Global::new(name, ty, GlobalKind::Variable(content));
        table.make_internal();
        (table.linkage, table.unnamed_addr) = (Linkage::Private, UnnamedAddr::Global);
        table.align = Some(alignment(view, *element));
        let id = view.add_global(table);
        Some(view.address(id))
    }
}

/// Whether a linker can write the constant into a table.
fn is_static(view: &ModuleView, constant: Const) -> bool {
    let (base, _) = if view.ctx.constant(constant).ty.is_ptr() {
        scrimp_ir::fold::split_address(view, constant)
    } else {
        (constant, 0)
    };
    match view.ctx.constant(base).kind {
        ConstKind::Int(_) | ConstKind::Float(_) | ConstKind::Zero => true,
        ConstKind::Global(id) => {
            view[id].thread_local.is_none() && view[id].dll_storage != scrimp_ir::DllStorage::Import
        }
        _ => false,
    }
}
