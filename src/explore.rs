//! Watches a pipeline and the back end, and records each form that a function takes.

use std::sync::Mutex;

use rustc_hash::FxHashMap;
use scrimp_ir::{Function, Module, ModuleView};
use scrimp_opt::print::graphs::{self, Detail};
use scrimp_opt::print::with_lasting_names;
use scrimp_opt::{Effort, PassManager, Pipeline, Remark, SizeOracle, Watch};
use scrimp_report::Image;
use scrimp_report::page::{Explorer, Fusion, Snapshot};
use scrimp_riscv::{Options, Oracle};

use crate::{Result, bug};

/// A graph with more blocks is no help to anyone, and slow to draw.
const MAX_PICTURED_BLOCKS: usize = 150;

/// Runs a pipeline and records the functions that `is_shown`. Also returns why the back end refused, if it did. IR
/// for another target than RV32 is not offered to it.
pub fn explore(
    mut module: Module,
    pipeline: &Pipeline,
    effort: Effort,
    is_shown: &(dyn Fn(&str) -> bool + Sync),
) -> Result<(Explorer, Option<String>)> {
    let options = Options { effort, ..Options::default() };
    let is_rv32 = module.triple.starts_with("riscv32");
    let oracle = Oracle::new(&module, &options).ok().filter(|_| is_rv32);
    let explorer = Mutex::new(Explorer::default());
    let lock = || explorer.lock().expect("a panic ends the run");
    let record = |pass: &str, view: &ModuleView, func: &Function, remarks: &[Remark]| {
        let symbol = view.name(func.id).to_string();
        if !is_shown(&symbol) {
            return;
        }
        let named = with_lasting_names(func);
        let text = scrimp_llvm::print::function(view, &named).trim_start().to_owned();
        if lock().last_text(&symbol) != Some(&text) {
            let bytes = oracle.as_ref().map(|oracle| oracle.function_size(func, view));
            let pictures = pictures(&named, view);
            let fusions = remarks.iter().filter(|remark| remark.function == symbol && !remark.aligned.is_empty());
            let fusions = fusions.map(|it| Fusion { technique: it.technique, rows: it.aligned.clone() }).collect();
            lock().add(&symbol, Snapshot { title: pass.to_owned(), text, bytes, pictures, continues: true, fusions });
        }
    };
    module.bodies.iter().for_each(|func| record("input", &module, func, &[]));
    let oracle = oracle.as_ref().map(|oracle| oracle as _);
    let watch = Watch { remarks: true, ..Watch::default() };
    let manager = PassManager { effort, oracle, gate: None, watch, observer: Some(&record) };
    manager.run(pipeline, &mut module, &mut drop).map_err(bug::report)?;
    scrimp_ir::verify_module(&module).map_err(bug::report)?;

    let mut explorer = explorer.into_inner().expect("a panic ends the run");
    let has_body = |symbol: &String| module.find(symbol).is_some_and(|id| module.bodies.get(id).is_some());
    let (kept, gone): (Vec<_>, Vec<_>) = explorer.symbols().map(str::to_owned).partition(has_body);
    for symbol in gone {
        let text = "; The function is gone: it was inlined, merged, renamed or never used.\n".to_owned();
        explorer.add(&symbol, Snapshot { title: "removed".to_owned(), text, ..Snapshot::default() });
    }
    let refusal = is_rv32.then(|| add_assembly(&mut explorer, &kept, module, &options).err()).flatten();
    Ok((explorer, refusal.map(|error| error.to_string())))
}

fn pictures(func: &Function, view: &ModuleView) -> Vec<(&'static str, String)> {
    if func.blocks().count() > MAX_PICTURED_BLOCKS {
        return Vec::new();
    }
    vec![
        ("Control flow", graphs::cfg(func, view, Detail::Names).to_svg()),
        ("Dominator tree", graphs::tree(func, view, &func.dominators(), Detail::Names).to_svg()),
    ]
}

fn add_assembly(
    explorer: &mut Explorer,
    symbols: &[String],
    module: Module,
    options: &Options,
) -> Result<(), Box<dyn std::error::Error>> {
    let assembly = scrimp_riscv::compile(module, options)?;
    let (text, object) = (assembly.to_text()?, assembly.to_elf()?);
    let (listings, image) = (listings(&text), Image::parse(&object)?);
    let sizes: FxHashMap<&str, u32> =
        image.pieces.iter().map(|it| (&*it.name, it.range.end - it.range.start)).collect();
    for symbol in symbols {
        let Some(own) = listings.get(symbol) else { continue };
        let mut parts = indexmap::IndexSet::from([own]);
        let mut next = 0;
        while let Some(part) = parts.get_index(next).copied() {
            let routines = part.split([' ', '\n', ',', '(', ')']).filter(|word| word.starts_with("__scrimp."));
            parts.extend(routines.filter_map(|name| listings.get(name)));
            next += 1;
        }
        let text = parts.into_iter().map(|part| without_closing_labels(part)).collect::<Vec<_>>().join("\n\n") + "\n";
        let bytes = sizes.get(symbol.as_str()).copied();
        explorer.add(symbol, Snapshot { title: "assembly".to_owned(), text, bytes, ..Snapshot::default() });
    }
    Ok(())
}

/// A listing less the labels that mark its end, or the tables after it.
fn without_closing_labels(listing: &str) -> &str {
    let mut rest = listing.trim_end();
    while let Some((before, _)) = rest.rsplit_once('\n').filter(|(_, last)| last.ends_with(':')) {
        rest = before;
    }
    rest
}

/// The labels and instructions that follow each named label of an assembly file.
fn listings(text: &str) -> FxHashMap<String, String> {
    let (mut listings, mut name) = (FxHashMap::<String, String>::default(), String::new());
    for line in
        text.lines().filter(|line| !line.is_empty() && (!line.starts_with("\t.") || line.starts_with("\t.insn")))
    {
        if let Some(label) = line.strip_suffix(':').filter(|label| !label.starts_with(".L")) {
            let quoted = label.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            name = quoted.map_or_else(|| label.to_owned(), |text| text.replace("\\\"", "\"").replace("\\\\", "\\"));
        }
        listings.entry(name.clone()).or_default().extend([&line.replace('\t', "  "), "\n"]);
    }
    listings
}
