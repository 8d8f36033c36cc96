//! Builds the loop that a [`Plan`] describes.

use rustc_hash::FxHashSet;
use scrimp_ir::{
    Align, ApInt, BinOp, Block, Builder, Const, Flags, Function, Global, GlobalId, GlobalKind, Inst, IntPred, Linkage,
    ModuleView, Op, Position, Type, UnnamedAddr, Value, Variable,
};

use super::address_of;
use super::reroll::{Plan, Source};
use crate::utils::promises::{drop_alias_metadata, merge_promises};

/// Results that are needed for longer than this wait in a ring on the stack, instead of moving from phi to phi.
const LONGEST_CHAIN: usize = 5;

/// The constants that one operand takes, copy by copy.
#[derive(Clone, PartialEq)]
pub enum Column {
    /// A number or an address that advances evenly.
    Stepping { first: Const, step: i64 },
    /// Entries of a table, which are extended, or added to an address, after loading.
    Listed { ty: Type, entries: Vec<Const>, signed: bool, base: Option<Const> },
}

impl Column {
    pub fn new(module: &ModuleView, constants: Vec<Const>) -> Column {
        let (ctx, ty) = (&module.ctx, module.ctx.constant(constants[0]).ty);
        let base = address_of(module, constants[0].into()).map(|address| address.0);
        let number = |&constant: &Const| match address_of(module, constant.into()) {
            Some((own, offset)) => (Some(own) == base).then_some(offset),
            None => ctx.as_i64(constant),
        };
        let Some(mut numbers) = constants.iter().map(number).collect::<Option<Vec<i64>>>() else {
            return Column::Listed { ty, entries: constants, signed: false, base: None };
        };
        let bits = ty.int_bits().unwrap_or_else(|| module.layout.pointer_bits(0)).min(64);
        let step = ApInt::signed(bits, numbers[1].wrapping_sub(numbers[0]));
        if ty.int_bits() <= Some(64)
            && numbers.windows(2).all(|pair| ApInt::signed(bits, pair[1].wrapping_sub(pair[0])) == step)
        {
            return Column::Stepping { first: constants[0], step: step.to_i64().unwrap_or(0) };
        }
        let lowest = numbers
            .iter()
            .zip(&constants)
            .min_by_key(|pair| pair.0)
            .map(|(&number, &constant)| (number, constant))
            .filter(|_| base.is_some());
        numbers.iter_mut().for_each(|number| *number = number.wrapping_sub(lowest.map_or(0, |lowest| lowest.0)));
        let fits = |&(width, signed): &(u32, bool)| {
            width < bits
                && numbers
                    .iter()
                    .all(|&number| if signed { matches!(number >> (width - 1), -1 | 0) } else { number >> width == 0 })
        };
        match [8, 16, 32].into_iter().flat_map(|width| [(width, false), (width, true)]).find(fits) {
            Some((width, signed)) => {
                let entries = numbers.iter().map(|&number| ctx.int(Type::int(width), number)).collect();
                Column::Listed { ty, entries, signed, base: lowest.map(|lowest| lowest.1) }
            }
            None => Column::Listed { ty, entries: constants, signed: false, base: None },
        }
    }

    /// The bytes of code and data that it takes.
    pub fn bytes(&self, module: &ModuleView) -> i32 {
        match self {
            Column::Stepping { .. } => 4,
            Column::Listed { entries, .. } => {
                8 + entries.len() as i32 * module.layout.size_of(&module.ctx, module.ctx.constant(entries[0]).ty) as i32
            }
        }
    }
}

/// The distinct columns of a plan.
pub fn columns(plan: &Plan) -> Vec<&Column> {
    let mut columns = Vec::new();
    for source in plan.sources.iter().flatten() {
        match source {
            Source::Constants(column) if !columns.contains(&column) => columns.push(column),
            _ => {}
        }
    }
    columns
}

/// How long the results of one slot are needed.
#[derive(Clone, Copy)]
pub struct Keeping {
    /// Through how many further copies.
    pub delay: usize,
    /// How many must be in memory at once. Within the loop the oldest is read before the newest is written.
    room: usize,
}

pub fn delays(func: &Function, plan: &Plan) -> Vec<Keeping> {
    let inside: FxHashSet<Inst> = plan.insts.iter().copied().collect();
    let mut delays: Vec<Keeping> =
        plan.earlier.iter().map(|earlier| Keeping { delay: earlier.len(), room: earlier.len() }).collect();
    for (position, &inst) in plan.insts.iter().enumerate() {
        if func.users(inst).any(|user| !inside.contains(&user)) {
            let (kept, delay) = (&mut delays[position % plan.period], plan.copies() - 1 - position / plan.period);
            *kept = Keeping { delay: kept.delay.max(delay), room: kept.room.max(delay + 1) };
        }
    }
    delays
}

/// Where the results of one slot from earlier copies are.
enum History {
    /// One phi for each delay.
    Chain(Vec<Inst>),
    /// The result of copy `n` is at `n` modulo the length, a power of two.
    Ring { array: Value, length: usize },
}

struct Roller<'a> {
    module: &'a ModuleView,
    builder: Builder<'a>,
    head: Block,
    body: Block,
    /// Each phi of the loop, and what it advances by.
    counters: Vec<(Inst, i64)>,
}

/// Returns the table that it has added to the module, if any.
pub fn roll(func: &mut Function, module: &mut ModuleView, plan: &Plan) -> Option<GlobalId> {
    let (columns, copies, delays) = (columns(plan), plan.copies(), delays(func, plan));
    let table = add_table(module, func, &columns, copies);
    let (first, last) = (plan.insts[0], plan.insts[plan.insts.len() - 1]);
    let head = func.block_of(first);
    let (old, tail) = (func.split_block(first), func.split_block(func.next_inst(last).expect("a terminator follows")));
    let body = func.add_block_after(head);
    func.set_operand(func.terminator(head), 0, body);
    let mut roller = Roller { module, builder: Builder::at_end(func, body), head, body, counters: Vec::new() };

    let (ctx, index_type) = (&*module.ctx, module.layout.index_type(Type::PTR));
    let row = table.as_ref().map(|table| roller.counter(module.address(table.id), table.stride));
    let mut fields = table.iter().flat_map(|table| &table.offsets);
    let constants: Vec<Value> = columns.iter().map(|column| roller.column(column, row, &mut fields)).collect();
    let index = (roller.counters.is_empty() || delays.iter().any(|kept| kept.delay > LONGEST_CHAIN))
        .then(|| roller.counter(ctx.int(index_type, 0), 1));
    let histories: Vec<History> = (0..plan.period).map(|slot| roller.history(plan, slot, delays[slot])).collect();

    let mut results: Vec<Value> = Vec::new();
    for (slot, sources) in plan.sources.iter().enumerate() {
        let model = plan.insts[slot];
        let mut operand = |(position, source): (usize, &Source)| match *source {
            Source::Fixed => roller.builder.func.operand(model, position),
            Source::Result { slot, delay: 0 } => results[slot],
            Source::Result { slot, delay } => roller.recall(&histories[slot], plan.insts[slot], index, delay),
            Source::Constants(ref column) => {
                constants[columns.iter().position(|&other| other == column).expect("it is listed")]
            }
        };
        let operands: Vec<Value> = sources.iter().enumerate().map(&mut operand).collect();
        let func = &mut *roller.builder.func;
        for &other in plan.insts[slot..].iter().step_by(plan.period).skip(1) {
            merge_promises(func, module, model, other);
        }
        let copy = func.copy_inst(model);
        func.set_operands(copy, &operands);
        func.place(copy, Position::End(body));
        // What holds between accesses of one copy need not hold between those of two.
        drop_alias_metadata(func, copy);
        results.push(copy.into());
    }
    for (history, &result) in histories.iter().zip(&results) {
        roller.remember(history, result, index);
    }
    roller.close(tail, copies);

    roller.builder.position = Position::Start(tail);
    let last_index = Some(ctx.int(index_type, copies as i64 - 1).into());
    plan.insts.iter().for_each(|&inst| roller.builder.func.set_operands(inst, &[]));
    for (position, &inst) in plan.insts.iter().enumerate() {
        if !roller.builder.func.is_unused(inst) {
            let (slot, delay) = (position % plan.period, copies - 1 - position / plan.period);
            let value =
                if delay == 0 { results[slot] } else { roller.recall(&histories[slot], inst, last_index, delay) };
            roller.builder.func.replace_all_uses(inst, value);
        }
    }
    func.erase_block(old);
    table.map(|table| table.id)
}

struct Table {
    id: GlobalId,
    stride: i64,
    /// Where each listed column lies within a row.
    offsets: Vec<u64>,
}

fn add_table(module: &mut ModuleView, func: &Function, columns: &[&Column], copies: usize) -> Option<Table> {
    let (ctx, layout) = (&*func.ctx, &module.layout);
    let listed: Vec<&[Const]> = columns
        .iter()
        .filter_map(|column| if let Column::Listed { entries, .. } = column { Some(&entries[..]) } else { None })
        .collect();
    // The widest fields come first, which leaves the least padding.
    let mut order: Vec<usize> = (0..listed.len()).collect();
    order.sort_by_key(|&column| std::cmp::Reverse(layout.size_of(ctx, func.ty(listed[column][0]))));
    order.first()?;
    let row_type = ctx.tuple_type(&order.iter().map(|&column| func.ty(listed[column][0])).collect::<Vec<_>>());
    let row =
        |copy: usize| ctx.aggregate(row_type, order.iter().map(|&column| listed[column][copy]).collect::<Vec<_>>());
    let (ty, fields) = (ctx.array_type(row_type, copies as u64), layout.struct_layout(ctx, row_type));
    let mut offsets = vec![0; order.len()];
    order.iter().zip(&fields.offsets).for_each(|(&column, &offset)| offsets[column] = offset);
    let content = Variable {
        init: Some(ctx.aggregate(ty, (0..copies).map(row).collect::<Vec<_>>())),
        constant: true,
        ..Variable::default()
    };
    let mut global =
        Global::new(ctx.intern([b"rolled.", &**module.name(func.id)].concat()), ty, GlobalKind::Variable(content));
    global.make_internal();
    (global.linkage, global.unnamed_addr, global.align) = (Linkage::Private, UnnamedAddr::Global, Some(fields.align));
    Some(Table { id: module.add_global(global), stride: fields.size as i64, offsets })
}

impl Roller<'_> {
    fn phi(&mut self, initial: Value) -> Inst {
        let ty = self.builder.func.ty(initial);
        Builder::new(self.builder.func, Position::Start(self.body)).phi(ty, &[(initial, self.head)])
    }

    fn counter(&mut self, first: Const, step: i64) -> Value {
        let phi = self.phi(first.into());
        self.counters.push((phi, step));
        phi.into()
    }

    fn advance(&mut self, value: Value, amount: i64) -> Value {
        match self.builder.func.ty(value) {
            ty if ty.is_ptr() => {
                self.builder.ptr_add(value, self.builder.int(self.module.layout.index_type(ty), amount))
            }
            _ => self.builder.binary_imm(BinOp::Add, value, amount),
        }
    }

    fn alignment(&self, ty: Type) -> Align {
        self.module.layout.align_of(&self.module.ctx, ty)
    }

    fn column<'f>(
        &mut self,
        column: &Column,
        row: Option<Value>,
        offsets: &mut impl Iterator<Item = &'f u64>,
    ) -> Value {
        match *column {
            Column::Stepping { first, step } => self.counter(first, step),
            Column::Listed { ty, ref entries, signed, base } => {
                let (row, &offset) = row.zip(offsets.next()).expect("the table has the column");
                let (field, stored) = (self.advance(row, offset as i64), self.builder.func.ty(entries[0]));
                let entry = self.builder.load(stored, field, self.alignment(stored));
                match base {
                    _ if stored == ty => entry,
                    Some(base) => {
                        let offset = self.builder.resize(entry, self.module.layout.index_type(ty), signed);
                        self.builder.ptr_add(base.into(), offset)
                    }
                    None => self.builder.resize(entry, ty, signed),
                }
            }
        }
    }

    fn history(&mut self, plan: &Plan, slot: usize, Keeping { delay, room }: Keeping) -> History {
        let ty = self.builder.func.ty(plan.insts[slot]);
        let earlier = |func: &Function, back: usize| {
            plan.earlier[slot].get(back).copied().flatten().map(|(inst, index)| func.operand(inst, index))
        };
        if delay <= LONGEST_CHAIN {
            let mut phi =
                |back| self.phi(earlier(self.builder.func, back).unwrap_or_else(|| self.module.ctx.poison(ty).into()));
            return History::Chain((0..delay).map(&mut phi).collect());
        }
        let length = room.next_power_of_two();
        let (entry, align) = (self.builder.func.entry(), self.alignment(ty));
        let array = Builder::new(self.builder.func, Position::Start(entry))
            .alloca(self.module.ctx.array_type(ty, length as u64), align);
        let resume =
            std::mem::replace(&mut self.builder.position, Position::Before(self.builder.func.terminator(self.head)));
        for back in (0..delay).rev() {
            if let Some(value) = earlier(self.builder.func, back) {
                let address = self.ring_slot(
                    array,
                    length,
                    ty,
                    self.builder.int(self.module.layout.index_type(Type::PTR), -1),
                    back,
                );
                self.builder.store(value, address, align);
            }
        }
        self.builder.position = resume;
        History::Ring { array, length }
    }

    /// The address of the result of copy `index - back`.
    fn ring_slot(&mut self, array: Value, length: usize, ty: Type, index: Value, back: usize) -> Value {
        let mask = length as i64 - 1;
        let wrapped = match self.module.ctx.as_i64(index) {
            Some(index_value) => self.builder.int(self.builder.func.ty(index), (index_value - back as i64) & mask),
            None => {
                let moved = if back as i64 & mask == 0 { index } else { self.advance(index, -(back as i64)) };
                self.builder.binary_imm(BinOp::And, moved, mask)
            }
        };
        self.builder.value(Op::Gep(ty), Flags::empty(), Type::PTR, &[array, wrapped])
    }

    /// The result from `delay` copies before copy `index`.
    fn recall(&mut self, history: &History, model: Inst, index: Option<Value>, delay: usize) -> Value {
        match *history {
            History::Chain(ref phis) => phis[delay - 1].into(),
            History::Ring { array, length } => {
                let ty = self.builder.func.ty(model);
                let address = self.ring_slot(array, length, ty, index.expect("a ring has an index"), delay);
                self.builder.load(ty, address, self.alignment(ty))
            }
        }
    }

    fn remember(&mut self, history: &History, result: Value, index: Option<Value>) {
        match *history {
            History::Chain(ref phis) => {
                let newer = [result].into_iter().chain(phis.iter().map(|&phi| phi.into()));
                phis.iter().zip(newer).for_each(|(&phi, value)| self.builder.func.add_incoming(phi, value, self.body));
            }
            History::Ring { array, length } => {
                let ty = self.builder.func.ty(result);
                let address = self.ring_slot(array, length, ty, index.expect("a ring has an index"), 0);
                self.builder.store(result, address, self.alignment(ty));
            }
        }
    }

    /// Advances the counters, and leaves after the last copy.
    fn close(&mut self, tail: Block, copies: usize) {
        // The counter that ends the loop must not come back to its last value any sooner.
        let is_fit = |this: &Self, &(phi, step): &(Inst, i64)| {
            let bits = this.builder.func.ty(phi).int_bits().unwrap_or(31).min(31);
            (1..1 << bits).contains(&step.unsigned_abs().saturating_mul(copies as u64))
        };
        let chosen = self.counters.iter().rposition(|counter| is_fit(self, counter)).unwrap_or_else(|| {
            self.counter(self.module.ctx.int(Type::I32, copies as i64), -1);
            self.counters.len() - 1
        });
        let mut test = None;
        for (position, (phi, step)) in std::mem::take(&mut self.counters).into_iter().enumerate() {
            let next = self.advance(phi.into(), step);
            self.builder.func.add_incoming(phi, next, self.body);
            if position == chosen {
                let first = self.builder.func.operand(phi, 0).as_const().expect("a counter starts at a constant");
                let end = match self.module.ctx.as_i64(first) {
                    Some(number) => {
                        self.module.ctx.int(self.builder.func.ty(phi), number.wrapping_add(step * copies as i64))
                    }
                    None => scrimp_ir::fold::offset_address(self.module, first, step * copies as i64),
                };
                test = Some((next, end.into()));
            }
        }
        let (next, end) = test.expect("one was chosen");
        let goes_on = self.builder.icmp(IntPred::Ne, next, end);
        self.builder.cond_br(goes_on, self.body, tail);
    }
}
