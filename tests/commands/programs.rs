//! Every C file in `programs/` returns 0, whether or not the linker relaxes. Its first lines say what it guards.

use crate::support::*;

#[test]
fn every_program_returns_zero() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/commands/programs")).unwrap();
    let mut sources: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    sources.sort();
    assert!(!sources.is_empty());
    let mut failures = Vec::new();
    for source in sources {
        let project = Project::new();
        project.bitcode("main", &std::fs::read_to_string(&source).unwrap());
        for args in ["--relax-gp", "--no-relax", "--scrimp-effort=quick", &format!("--scrimp-linker={GNU_LD}")] {
            let link = project.link(&format!("main.o {args}"));
            let outcome = if link.status == Some(0) { project.emulate("image") } else { link };
            if outcome.status != Some(0) {
                failures.push(format!("{} with {args}: {:?} {}", source.display(), outcome.status, outcome.stderr));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
