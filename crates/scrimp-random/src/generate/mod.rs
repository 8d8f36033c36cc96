//! Random modules whose behaviour is well defined.
//!
//! A module is made of groups that share nothing but the checksum, so any of them can be left out. A group is a few
//! globals and families of similar functions. `main` calls each function and prints a checksum for it.

#[macro_use]
mod body;
mod control;
mod dice;
mod expressions;
mod floats;
mod function;
mod integers;
mod memory;
mod statements;
mod types;

use scrimp_ir::{Context, Flags};

use body::{Body, Object, Variable};
use dice::Dice;
use function::Signature;
use types::{I32, Palette};

/// How many functions a group has, not counting those that call them for `main`.
pub const GROUP_SIZE: usize = 5;

/// Starts the name of an instruction whose poison is meant.
const MASKED: &str = "masked";

const PRELUDE: &str = r#"
@checksum = internal global i32 0
@format = private constant [12 x i8] c"f%d_%d %x\0A\00\00"
declare i32 @printf(ptr, ...)

define void @observe(i32 %word) noinline {
  %old = load i32, ptr @checksum
  %turned = call i32 @llvm.fshl(i32 %old, i32 %old, i32 5)
  %sum = add i32 %turned, %word
  store i32 %sum, ptr @checksum
  ret void
}

define void @observe_words(ptr %words, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %address = getelementptr i32, ptr %words, i32 %index
  %word = load i32, ptr %address
  call void @observe(i32 %word)
  %next = add i32 %index, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %end
end:
  ret void
}

define void @report(i32 %group, i32 %function) noinline {
  %sum = load i32, ptr @checksum
  call i32 (ptr, ...) @printf(ptr @format, i32 %group, i32 %function, i32 %sum)
  store i32 0, ptr @checksum
  ret void
}
"#;

/// What the functions of a group share.
struct Group {
    palette: Palette,
    variables: Vec<Variable>,
    objects: Vec<Object>,
    /// Those made so far.
    functions: Vec<Callee>,
}

struct Callee {
    name: String,
    signature: Signature,
    /// How many steps a call may take.
    cost: u32,
}

/// The text of a module for `march`, with these groups of a seed.
///
/// # Errors
/// If the module is not well formed or not well defined, which is a bug here or in the interpreter.
pub fn module(seed: u64, groups: &[u32], march: &str) -> Result<String, String> {
    let mut text = crate::target_header(march)? + PRELUDE;
    let mut main = String::new();
    for &number in groups {
        text += &group(&mut Dice::new(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ u64::from(number) << 20), number);
        main += &format!("call void @test{number}()\n");
    }
    without_broken_flags(
        &format!("{text}define i32 @main() #0 {{\n{main}ret i32 0\n}}\n").replace(" noinline {", " noinline #0 {"),
    )
}

fn group(dice: &mut Dice, number: u32) -> String {
    let mut group =
        Group { palette: Palette::new(dice), variables: Vec::new(), objects: Vec::new(), functions: Vec::new() };
    let mut text = globals(dice, &mut group, number);
    let mut family = dice.seed();
    for index in 0..GROUP_SIZE {
        let is_new = dice.percent(55);
        family = if is_new { dice.seed() } else { family };
        let twist_rate = if is_new { 0 } else { dice.pick(&[0, 2, 5, 15]) };
        let linkage = dice.pick(&["internal", "internal", "internal", "", "dso_local"]);
        let attributes =
            dice.pick(&["", "", "noinline", "minsize optsize", "minsize optsize nounwind", "unnamed_addr"]);
        let saved = dice.replay(family, twist_rate);
        let mut own =
            Callee { name: format!("f{number}_{index}"), signature: Signature::new(dice, group.palette), cost: 0 };
        // The members of a family see the same callees.
        let first_relative = group.functions.iter().position(|other| other.signature == own.signature);
        let relatives = group.functions.split_off(first_relative.unwrap_or(group.functions.len()));
        let mut body = Body::new(dice, &group, &own);
        body.function();
        let (cost, lines) = (body.cost, body.finish());
        text += &format!("define {linkage} {} {attributes} #0 {{\n{lines}\n}}\n", own.signature.header(&own.name));
        own.cost = cost;
        group.functions.extend(relatives.into_iter().chain([own]));
        dice.restore(saved);
    }

    let mut calls = String::new();
    for (index, own) in group.functions.iter().enumerate() {
        let mut body = Body::new(dice, &group, own);
        body.test();
        text += &format!("define internal void @test{number}_{index}() #0 {{\n{}\nret void\n}}\n", body.finish());
        calls += &format!(
            "call void @test{number}_{index}()\ncall void @globals{number}()\ncall void @report(i32 {number}, i32 {index})\n"
        );
    }
    let mut body = Body::new(dice, &group, &group.functions[0]);
    body.observe_globals();
    text += &format!("define internal void @globals{number}() #0 {{\n{}\nret void\n}}\n", body.finish());
    text + &format!("define void @test{number}() noinline {{\n{calls}ret void\n}}\n")
}

fn globals(dice: &mut Dice, group: &mut Group, number: u32) -> String {
    let mut text = String::new();
    for index in 0..dice.below(4) {
        let (name, ty) = (format!("@g{number}_{index}"), group.palette.data_type(dice));
        text += &format!("{name} = {} global {ty} {}\n", dice.pick(&["internal", "internal", ""]), dice.constant(ty));
        group.variables.push(Variable { in_memory: true, ..Variable::new(ty, name) });
    }
    for index in 0..dice.between(1, 3) {
        let (address, words) = (format!("@m{number}_{index}"), dice.pick(&[8, 8, 8, 9, 16, 16, 24, 40]));
        let (is_constant, align) = (index > 0 && dice.percent(50), dice.pick(&[4, 4, 8, 16]));
        let content = match is_constant || dice.percent(75) {
            true => format!(
                "[{}]",
                (0..words).map(|_| format!("i32 {}", dice.constant(I32))).collect::<Vec<_>>().join(", ")
            ),
            false => "zeroinitializer".to_owned(),
        };
        let kind = if is_constant { "constant" } else { "global" };
        text += &format!(
            "{address} = {} {kind} [{words} x i32] {content}, align {align}\n",
            dice.pick(&["internal", "internal", ""])
        );
        group.objects.push(Object { address, size: 4 * words, align, is_constant, is_scoped: false });
    }
    text
}

/// Runs a module, and takes the flags off the instructions that break them. The flags that are left hold.
fn without_broken_flags(text: &str) -> Result<String, String> {
    let mut module = scrimp_llvm::read(&Context::new(), text.as_bytes()).map_err(|error| {
        let line = error.line_and_column(text.as_bytes()).and_then(|(line, _)| text.lines().nth(line - 1));
        format!("{error}: {}", line.unwrap_or_default())
    })?;
    scrimp_ir::verify_module(&module).map_err(|error| error.to_string())?;
    let options =
        scrimp_interp::Options { forgive_flags: true, max_steps: Some(crate::MAX_STEPS), ..Default::default() };
    let exit = scrimp_interp::capture(&module, &options).0.map_err(|error| match error.stack.first() {
        Some(place) => format!("{error}, in @{}", module.name(place.function)),
        None => error.to_string(),
    })?;
    for place in exit.poison_makers {
        let func = &mut module.bodies[place.function];
        if !func.name(place.inst).starts_with(MASKED.as_bytes()) {
            func.set_flags(place.inst, Flags::empty());
        }
    }
    Ok(scrimp_llvm::print::module(&module))
}
