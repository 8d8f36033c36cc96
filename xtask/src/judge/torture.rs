//! GCC's execution tests. Each checks itself, and counts if it passes when LLVM builds it from the same bitcode.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::rig::{Outcome, PATIENCE, Rig, Settings};
use super::{Level, Verdict, judge_all};
use crate::{packages, process};

/// The starts of those options in a test's directives that change what the program means.
const MEANINGFUL_OPTIONS: &[&str] = &[
    "-std=",
    "-fwrapv",
    "-fno-strict-",
    "-fgnu89-inline",
    "-fno-builtin",
    "-fsigned-char",
    "-fno-inline",
    "-finstrument-functions",
];

#[derive(clap::Args)]
pub struct Args {
    /// Run only the tests whose names contain one of these
    filters: Vec<String>,
    /// What clang does first
    #[arg(long, value_delimiter = ',', default_value = "O0,O2,Oz")]
    levels: Vec<Level>,
    /// Run only so many tests at each level, chosen by the seed
    #[arg(long)]
    count: Option<usize>,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    settings: Settings,
}

struct Case<'a> {
    name: &'a str,
    level: Level,
}

impl fmt::Display for Case<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.name, self.level)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let (rig, suite) = (Rig::new(&args.settings)?, unpack_suite()?);
    let mut names = test_names(&suite)?;
    names.retain(|name| args.filters.is_empty() || args.filters.iter().any(|filter| name.contains(filter)));
    let (mut random, mut failures) = (fastrand::Rng::with_seed(args.seed), 0);
    for &level in &args.levels {
        let chosen = random.choose_multiple(&names, args.count.unwrap_or(names.len()).min(names.len()));
        let cases: Vec<Case> = chosen.into_iter().map(|name| Case { name, level }).collect();
        failures += judge_all(&format!("torture {level}"), &cases, |case| judge(&rig, &suite, case))?.len();
    }
    ensure!(failures == 0, "{failures} of GCC's tests pass with LLVM and fail with scrimp");
    Ok(())
}

fn unpack_suite() -> Result<PathBuf> {
    let folder = crate::cache().join("gcc-tests");
    let package = folder.join("package");
    std::fs::create_dir_all(&folder)?;
    packages::unpack("gcc-12-source", &package, || {
        let mut tar = process::command("tar --wildcards --strip-components=3 -xf");
        tar.arg(package.join("usr/src/gcc-12/gcc-12.2.0-dfsg.tar.xz")).arg("-C").arg(&folder);
        // A few tests include files of the other suite.
        process::output(tar.args(["*/gcc/testsuite/gcc.c-torture/execute/*", "*/gcc/testsuite/gcc.dg/*.[ch]"]))?;
        Ok(std::fs::remove_dir_all(&package)?)
    })?;
    Ok(folder.join("gcc.c-torture/execute"))
}

fn test_names(suite: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for folder in ["", "ieee/"] {
        for entry in std::fs::read_dir(suite.join(folder))? {
            names.extend(entry?.file_name().to_string_lossy().strip_suffix(".c").map(|name| format!("{folder}{name}")));
        }
    }
    names.sort();
    Ok(names)
}

fn judge(rig: &Rig, suite: &Path, case: &Case) -> Result<Verdict> {
    let path = suite.join(format!("{}.c", case.name));
    let source = std::fs::read(&path)?;
    let compile = |standard| {
        let mut clang = rig.clang(&format!("{} -fpermissive -ffp-contract=off -std={standard}", case.level.flags()));
        clang.args(options_in(&String::from_utf8_lossy(&source))).arg("-iquote").args(path.parent());
        rig.compile(clang, &source).map(Result::ok)
    };
    let Some(object) = compile("gnu89")?.map_or_else(|| compile("gnu17"), |object| Ok(Some(object)))? else {
        return Ok(Verdict::NoReference);
    };
    let objects = [object];
    match rig.with_scrimp(&objects, PATIENCE)? {
        Outcome::Printed(_) => Ok(Verdict::Passed),
        _ if rig.reference(&objects, "", PATIENCE)?.is_none() => Ok(Verdict::NoReference),
        outcome => rig.convict(case, &source, &objects, outcome.to_string()),
    }
}

fn options_in(source: &str) -> impl Iterator<Item = &str> {
    let directives =
        source.lines().filter(|line| line.contains("dg-options") || line.contains("dg-additional-options"));
    let words = directives.flat_map(|line| line.split([' ', '"']));
    words.filter(|word| MEANINGFUL_OPTIONS.iter().any(|start| word.starts_with(start)))
}
