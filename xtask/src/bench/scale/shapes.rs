//! Modules that are large in one way each. Constants vary, so that the optimizer cannot fold or share it all.

const HEADER: &str = r#"target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
target triple = "riscv32-unknown-unknown-elf"
@port = external global [64 x i32]
declare i32 @outside(i32)
attributes #0 = { minsize optsize nounwind "target-features"="+32bit,+a,+c,+m,+relax" }
"#;

const OPERATIONS: [&str; 5] = ["add", "xor", "mul", "sub", "or"];

pub struct Shape {
    pub name: &'static str,
    /// In instructions, cases or calls.
    pub size: usize,
    /// Makes the text of `main` from after its `entry` label.
    body: fn(usize) -> String,
}

pub const SHAPES: &[Shape] = &[
    Shape { name: "straight", size: 200_000, body: straight },
    Shape { name: "blocks", size: 200_000, body: blocks },
    Shape { name: "slots", size: 200_000, body: slots },
    Shape { name: "loops", size: 200_000, body: |size| loop_nests(size, 4) },
    Shape { name: "nest", size: 200_000, body: |size| loop_nests(size, size / 7) },
    Shape { name: "live", size: 200_000, body: live_across_calls },
    Shape { name: "switch", size: 20_000, body: switch },
    Shape { name: "chain", size: 20_000, body: call_chain },
];

impl Shape {
    pub fn module(&self, size: usize) -> String {
        format!("{HEADER}define i32 @main(i32 %v0, ptr %p) #0 {{\nentry:\n{}}}\n", (self.body)(size))
    }
}

/// A number below `bound` that follows no pattern as `index` rises.
fn pick(index: usize, bound: usize) -> usize {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 33) as usize % bound
}

fn operation(index: usize) -> &'static str {
    OPERATIONS[pick(index, OPERATIONS.len())]
}

/// Joins a piece of text for each number from 1 to `count`, given with the number before it.
fn each(count: usize, piece: impl Fn(usize, usize) -> String) -> String {
    (1..=count).map(|this| piece(this, this - 1) + "\n").collect()
}

/// One block of loads, arithmetic and stores.
fn straight(size: usize) -> String {
    let step = |this, last: usize| {
        format!(
            "%from{this} = getelementptr i32, ptr %p, i32 {}
            %x{this} = load i32, ptr %from{this}
            %y{this} = {} i32 %x{this}, %v{last}
            %v{this} = add i32 %y{this}, %v{}
            store i32 %v{this}, ptr getelementptr (i32, ptr @port, i32 {})",
            pick(this, 4000),
            operation(this),
            last.saturating_sub(pick(this, 7)),
            pick(this, 64),
        )
    };
    format!("{}ret i32 %v{}\n", each(size / 5, step), size / 5)
}

/// A row of `if` statements, each of which may also leave.
fn blocks(size: usize) -> String {
    let step = |this, last| {
        format!(
            "%c{this} = icmp ult i32 %v{last}, {}
            br i1 %c{this}, label %then{this}, label %join{this}
            then{this}:
            %x{this} = call i32 @outside(i32 %v{last})
            %y{this} = {} i32 %x{this}, {}
            %failed{this} = icmp eq i32 %x{this}, 0
            br i1 %failed{this}, label %fail, label %join{this}
            join{this}:
            %v{this} = phi i32 [ %v{last}, %join{last} ], [ %y{this}, %then{this} ]",
            pick(this, 5000) + 2,
            operation(this),
            pick(this, 2900),
        )
    };
    format!("br label %join0\njoin0:\n{}ret i32 %v{}\nfail:\nret i32 -1\n", each(size / 7, step), size / 7)
}

/// What a front end writes: many variables in stack slots, assigned under conditions.
fn slots(size: usize) -> String {
    let variable = |this, _| format!("%slot{this} = alloca i32");
    let step = |this: usize, last: usize| {
        format!(
            "%x{this} = load volatile i32, ptr %p
            store i32 %x{this}, ptr %slot{this}
            %c{this} = icmp slt i32 %x{this}, {}
            br i1 %c{this}, label %then{this}, label %join{this}
            then{this}:
            %old{this} = load i32, ptr %slot{}
            %y{this} = call i32 @outside(i32 %old{this})
            store i32 %y{this}, ptr %slot{this}
            br label %join{this}
            join{this}:",
            pick(this, 2900),
            last.saturating_sub(pick(this, 5)).max(1),
        )
    };
    format!("{}{}ret i32 0\n", each(size / 9, variable), each(size / 9, step))
}

/// Counted loops, in nests of `depth`.
fn loop_nests(size: usize, depth: usize) -> String {
    let nest = |number, _| {
        let open = |this: usize, outer| {
            format!(
                "br label %head{number}.{this}
                head{number}.{this}:
                %i{number}.{this} = phi i32 [ 0, %head{number}.{outer} ], [ %next{number}.{this}, %latch{number}.{this} ]"
            )
        };
        let close = |_, done: usize| {
            let this = depth - done;
            let (name, outer) = (format!("{number}.{this}"), format!("{number}.{}", this - 1));
            format!(
                "latch{name}:
                %at{name} = getelementptr i32, ptr %p, i32 %i{name}
                store volatile i32 {}, ptr %at{name}
                %next{name} = add i32 %i{name}, 1
                %more{name} = icmp ult i32 %next{name}, %v0
                br i1 %more{name}, label %head{name}, label %latch{outer}",
                pick(number + this, 3000),
            )
        };
        let (heads, latches) = (each(depth, open), each(depth, close));
        format!(
            "br label %head{number}.0\nhead{number}.0:\n{heads}br label %latch{number}.{depth}\n{latches}latch{number}.0:"
        )
    };
    each(size / 7 / depth, nest) + "ret i32 0\n"
}

/// The results of calls, all of which are read after the last call.
fn live_across_calls(size: usize) -> String {
    let count = size / 3;
    let call = |this, _| format!("%x{this} = call i32 @outside(i32 {})", pick(this, 5000));
    let read = |this, last| {
        format!("%v{this} = {} i32 %v{last}, %x{this}\nstore volatile i32 %v{this}, ptr %p", operation(this))
    };
    format!("{}{}ret i32 %v{count}\n", each(count, call), each(count, read))
}

/// Dense and sparse cases that meet in one phi.
fn switch(cases: usize) -> String {
    let case = |this, _| format!("i32 {}, label %case{this}", if this < cases / 2 { this } else { this * 37 });
    let arm = |this, _| {
        format!(
            "case{this}:
            %x{this} = call i32 @outside(i32 {})
            %y{this} = {} i32 %x{this}, {}
            br label %done",
            pick(this, 5000),
            operation(this),
            pick(this, 2900),
        )
    };
    let entry = |this, _| format!(", [ %y{this}, %case{this} ]");
    let (labels, arms, entries) = (each(cases, case), each(cases, arm), each(cases, entry));
    format!("switch i32 %v0, label %done [\n{labels}]\n{arms}done:\n%r = phi i32 [ 0, %entry ]{entries}ret i32 %r\n")
}

/// Functions each of which is the only caller of the next.
fn call_chain(depth: usize) -> String {
    let link = |this, _| {
        let callee = if this == depth { "outside".into() } else { format!("f{}", this + 1) };
        format!(
            "}}
            define internal i32 @f{this}(i32 %x) #0 {{
            %y = {} i32 %x, {}
            store volatile i32 %y, ptr @port
            %z = call i32 @{callee}(i32 %y)
            %r = xor i32 %z, {}
            store volatile i32 %r, ptr @port
            ret i32 %r",
            operation(this),
            pick(this, 2900),
            pick(this, 2000),
        )
    };
    format!("%r = call i32 @f1(i32 %v0)\nret i32 %r\n{}", each(depth, link))
}
