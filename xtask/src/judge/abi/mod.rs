//! Calls with random signatures, both ways between scrimp's code, clang's and GCC's.
//!
//! One source file is compiled once for each of the three. Every copy defines each function under its own prefix and
//! calls the other copies'. Arguments and results are compared with variables that only GCC's copy defines.

mod types;

use std::fmt;

use anyhow::{Result, anyhow, ensure};
use fastrand::Rng;

use super::rig::{Outcome, PATIENCE, Rig, Settings};
use super::{Level, Verdict, judge_all};
use types::{Type, Types};

const SIGNATURES_PER_PROGRAM: usize = 25;

#[derive(clap::Args)]
pub struct Args {
    /// How many programs of 25 signatures to generate
    #[arg(long, default_value_t = 40)]
    count: usize,
    /// The first program's seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// What clang does first. A program's seed picks one
    #[arg(long, value_delimiter = ',', default_value = "O0,Oz,raw")]
    levels: Vec<Level>,
    #[command(flatten)]
    settings: Settings,
}

struct Case<'a> {
    abi: &'a str,
    seed: u64,
    level: Level,
}

impl fmt::Display for Case<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}-{}", self.abi, self.seed, self.level)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let rig = Rig::new(&args.settings)?;
    let case = |seed| Case { abi: &rig.abi, seed, level: args.levels[seed as usize % args.levels.len()] };
    let cases: Vec<Case> = (args.seed..).take(args.count).map(case).collect();
    let failed = judge_all(&format!("abi {}", rig.abi), &cases, |case| judge(&rig, case))?;
    ensure!(failed.is_empty(), "{} programs pass arguments or results wrongly", failed.len());
    Ok(())
}

fn judge(rig: &Rig, case: &Case) -> Result<Verdict> {
    let source = program(&mut Rng::with_seed(case.seed));
    let compilers = [
        rig.clang(&format!("{} -DSELF=scrimp -DIS_SCRIMP", case.level.flags())),
        rig.clang("-O1 -DSELF=clang"),
        rig.gcc("-O1 -DSELF=gcc -DIS_GCC"),
    ];
    let compile = |compiler| rig.compile(compiler, &source)?.map_err(|messages| anyhow!("{case}:\n{messages}"));
    let objects = compilers.into_iter().map(compile).collect::<Result<Vec<_>>>()?;
    match rig.with_scrimp(&objects, PATIENCE)? {
        Outcome::Printed(_) => Ok(Verdict::Passed),
        _ if rig.reference(&objects, "", PATIENCE)?.is_none() => Ok(Verdict::NoReference),
        outcome => rig.convict(case, source.as_bytes(), &objects, outcome.to_string()),
    }
}

fn program(random: &mut Rng) -> String {
    let mut types = Types::default();
    let signatures: Vec<Signature> =
        (0..SIGNATURES_PER_PROGRAM).map(|number| Signature::random(number, &mut types, random)).collect();
    let functions: String = signatures.iter().map(|signature| signature.source(random)).collect();
    let calls: String = (0..signatures.len()).map(|number| format!("  call{number}();\n")).collect();
    format!("{}\n{}\n{functions}\nvoid OWN(run)(void) {{\n{calls}}}\n", include_str!("prelude.c"), types.definitions)
}

struct Signature {
    number: usize,
    result: Option<Type>,
    args: Vec<Type>,
    /// How many arguments come before the `...`, if there is one.
    named: Option<usize>,
}

impl Signature {
    fn random(number: usize, types: &mut Types, random: &mut Rng) -> Signature {
        let count = if random.u8(..4) == 0 { random.usize(8..20) } else { random.usize(..9) };
        let named = (count > 0 && random.u8(..3) == 0).then(|| random.usize(1..=count));
        // C promotes what is variadic, and `va_start` wants the same of the last named argument.
        let is_promoted = |index| named.is_some_and(|named| index + 1 >= named);
        let args = (0..count).map(|index| types.random(random, is_promoted(index))).collect();
        Signature { number, args, named, result: (random.u8(..8) > 0).then(|| types.random(random, false)) }
    }

    /// The variables that hold the right values, the function, and a function that calls all its copies.
    fn source(&self, random: &mut Rng) -> String {
        let number = self.number;
        let (mut text, mut body) = (String::new(), String::new());
        let mut variable = |ty: &Type, name: String| {
            text += &format!("VARIABLE({}, {name}, {});\n", ty.name, ty.initializer(random));
            name
        };
        let values: Vec<String> =
            self.args.iter().enumerate().map(|(index, ty)| variable(ty, format!("value{number}_{index}"))).collect();
        let result = self.result.as_ref().map(|ty| (ty, variable(ty, format!("result{number}"))));

        let named = self.named.unwrap_or(self.args.len());
        let mut params: Vec<String> = (0..named).map(|index| format!("{} arg{index}", self.args[index].name)).collect();
        if self.named.is_some() {
            params.push("...".into());
            body += &format!("  va_list list; va_start(list, arg{});", named - 1);
        }
        for (index, (ty, value)) in self.args.iter().zip(&values).enumerate() {
            if index >= named {
                body += &format!("\n  {0} arg{index} = va_arg(list, {0});", ty.name);
            }
            body += &format!("\n  CHECK({}); SPOIL(arg{index});", ty.equal(&format!("arg{index}"), value));
        }
        body += if self.named.is_some() { "\n  va_end(list);" } else { "" };
        let params = if params.is_empty() { "void".into() } else { params.join(", ") };
        let call = format!("callee({})", values.join(", "));
        let (returned, check) = match &result {
            Some((ty, value)) => {
                body += &format!("\n  return {value};");
                (ty.name.as_str(), format!("{} got = {call}; CHECK({});", ty.name, ty.equal("got", value)))
            }
            None => ("void", format!("{call};")),
        };
        text + &format!(
            "typedef {returned} type{number}({params});\n\
             type{number} scrimp_f{number}, clang_f{number}, gcc_f{number};\n\
             {returned} OWN(f{number})({params}) {{ CHECK_STACK();{body}\n}}\n\
             PRIVATE {returned} private_f{number}({params}) {{{body}\n}}\n\
             #define CALL{number}(callee) {{ {check} }}\n\
             static void call{number}(void) {{ CALL_ALL({number}) }}\n\n"
        )
    }
}
