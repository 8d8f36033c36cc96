//! What linker scripts and ordering options say about names: of sections, of files and of symbols.
//!
//! The real linker reads the scripts too and reports their errors, so nothing here is a syntax error.

mod parse;
mod pattern;
mod regions;

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use rustc_hash::FxHashSet;

use super::command::CommandLine;
use crate::Result;
pub use pattern::FileName;
use pattern::Pattern;
pub use regions::Overflow;

/// The last part of a section name that no script singles out.
const NO_PARTICULAR_NAME: &str = ".\u{1}";

/// The sum of all scripts of a link.
#[derive(Debug, Default)]
pub struct Script {
    rules: Vec<Rule>,
    /// The symbols of `--symbol-ordering-file`.
    ordered: FxHashSet<BString>,
    /// Every word that may be a symbol which the script refers to.
    pub words: Vec<BString>,
    /// The symbols that are assigned whether or not an input defines them.
    pub assigned: Vec<BString>,
    /// The names in `INPUT`, `GROUP` and `STARTUP`.
    pub inputs: Vec<BString>,
    /// The folders of `-L` and `SEARCH_DIR`.
    pub search_folders: Vec<PathBuf>,
    /// The name in `OUTPUT`.
    pub output: Option<PathBuf>,
    /// Every file that was read.
    pub files: Vec<PathBuf>,
}

/// An input section description, such as `KEEP(*crt0.o(.init .text.*))`.
#[derive(Debug, Default)]
struct Rule {
    file: Pattern,
    sections: Vec<Pattern>,
    excluded_files: Vec<Pattern>,
    keeps: bool,
    discards: bool,
}

impl Script {
    /// Reads the scripts and ordering files that options name.
    pub fn of_options(line: &CommandLine) -> Result<Script> {
        let mut script = Script { search_folders: line.search_folders(), ..Script::default() };
        let default = line.values(&["default-script"]).filter(|_| !line.has(&["script"]));
        for name in line.values(&["section-ordering-file"]).chain(line.values(&["script"])).chain(default) {
            script.add_file(name.as_ref())?;
        }
        for assignment in line.values(&["defsym"]) {
            script.add_text(&[assignment.as_encoded_bytes(), b";"].concat())?;
        }
        for text in line.values(&["symbol-ordering-file"]).filter_map(|path| std::fs::read(path).ok()) {
            script.ordered.extend(text.fields_with(char::is_whitespace).map(BString::from));
        }
        Ok(script)
    }

    /// Reads one more script.
    pub fn add_file(&mut self, name: &Path) -> Result<()> {
        let text = self.read(name);
        self.add_text(&text).map_err(|error| error.in_file(name.display()))
    }

    /// Adds what the text of a script says.
    pub fn add_text(&mut self, text: &[u8]) -> Result<()> {
        parse::add_text(self, text)
    }

    /// The text of a script, which is empty if the real linker is going to miss it.
    fn read(&mut self, name: &Path) -> Vec<u8> {
        let path = self.find(name).unwrap_or_else(|| name.to_owned());
        let text = std::fs::read(&path).unwrap_or_default();
        self.files.push(path);
        text
    }

    /// The file of this name in the current folder or in a search folder.
    pub fn find(&self, name: &Path) -> Option<PathBuf> {
        let in_folders = self.search_folders.iter().map(|folder| folder.join(name));
        [name.to_owned()].into_iter().chain(in_folders).find(|path| path.is_file())
    }

    /// Whether any rule could treat sections of these two files differently.
    pub fn tells_apart(&self, first: &FileName, second: &FileName) -> Option<&str> {
        let mut patterns = self.rules.iter().flat_map(|rule| rule.excluded_files.iter().chain([&rule.file]));
        patterns.find(|pattern| pattern.matches_file(first) != pattern.matches_file(second)).map(Pattern::as_str)
    }

    /// How the sections of one object file are placed.
    pub fn placement(&self, object: &FileName) -> Placement {
        let applies = |rule: &&Rule| {
            rule.file.matches_file(object) && !rule.excluded_files.iter().any(|file| file.matches_file(object))
        };
        let rules = self.rules.iter().filter(applies);
        let rules = rules.map(|rule| (rule.sections.clone(), rule.keeps || rule.discards)).collect();
        Placement { rules, ordered: self.ordered.clone() }
    }
}

/// The rules that apply to one object file.
#[derive(Debug)]
pub struct Placement {
    /// The section patterns of each rule, and whether it keeps or discards regardless of references.
    rules: Vec<(Vec<Pattern>, bool)>,
    ordered: FxHashSet<BString>,
}

impl Placement {
    /// Whether a section such as `.text.reset` goes elsewhere than just any `.text.NAME` would.
    pub fn singles_out(&self, section: &[u8]) -> bool {
        let family_length = section.iter().skip(1).position(|&byte| byte == b'.').map_or(section.len(), |at| at + 1);
        let (family, suffix) = section.split_at(family_length);
        let is_ordered = !self.ordered.is_empty()
            && suffix.find_iter(".").any(|dot| self.ordered.contains(suffix[dot + 1..].as_bstr()));
        is_ordered || self.rule_of(section) != self.rule_of(&[family, NO_PARTICULAR_NAME.as_bytes()].concat())
    }

    /// Whether some rule spells out this section's name.
    pub fn mentions(&self, section: &str) -> bool {
        self.rules.iter().flat_map(|rule| &rule.0).any(|pattern| pattern.as_str().starts_with(section))
    }

    /// A section name that stays in the image exactly if something refers to it.
    pub fn collectable_section(&self) -> String {
        let names = [".text", ".rodata", ".data", ".bss"].map(|family| format!("{family}{NO_PARTICULAR_NAME}"));
        let is_collectable = |name: &&String| self.rule_of(name.as_bytes()).is_none_or(|rule| !self.rules[rule].1);
        names.iter().find(is_collectable).map_or(".text".into(), String::clone)
    }

    fn rule_of(&self, section: &[u8]) -> Option<usize> {
        let section = section.to_str_lossy();
        self.rules.iter().position(|(patterns, _)| patterns.iter().any(|pattern| pattern.matches(&section)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCRIPT: &str = r#"
        ENTRY(reset) /* *(.text.comment) */ GROUP(-lc AS_NEEDED(extra.a)) SEARCH_DIR("my libs")
        MEMORY { ram (rwx) : ORIGIN = 0, LENGTH = 4K }
        stack=top-4; PROVIDE(handler = fallback);
        SECTIONS {
          .fast ALIGN(4) : AT(0) { . += 4; KEEP(*(SORT_BY_NAME(.text.irq_*))) LONG(0) *(.rodata..Lswitch.*) } > ram
          OVERLAY : { .one { *(.text.[^a-y]q) } }
          .text : { HIDDEN(mark = .); *libslow.a:*(.text.slow) *(EXCLUDE_FILE(*boot.o) .text .text.*) }
          .rodata : { *(.rodata*) } .data : { KEEP(*(.data .data.*)) }
          /DISCARD/ : { *(.text.late) }
        }"#;

    fn script() -> Script {
        let mut script = Script::default();
        parse::add_text(&mut script, SCRIPT.as_bytes()).unwrap();
        script
    }

    fn file(path: &str, member: Option<&str>) -> FileName {
        FileName { path: path.into(), member: member.map(BString::from) }
    }

    #[test]
    fn a_section_is_singled_out_if_the_first_rule_for_it_is_not_its_familys() {
        let placement = script().placement(&file("all.o", None));
        for name in [".text.irq_timer", ".rodata..Lswitch.table.f", ".text.zq"] {
            assert!(placement.singles_out(name.as_bytes()), "{name}");
        }
        for name in [".text.main", ".text.aq", ".text.comment", ".text.slow", ".text.late", ".data.x", ".bss.x"] {
            assert!(!placement.singles_out(name.as_bytes()), "{name}");
        }
    }

    #[test]
    fn file_patterns_tell_files_apart() {
        let (script, plain) = (script(), file("all.o", None));
        assert_eq!(script.tells_apart(&plain, &file("obj/boot.o", None)), Some("*boot.o"));
        assert_eq!(script.tells_apart(&plain, &file("lib/libslow.a", Some("x.o"))), Some("*libslow.a:*"));
        assert_eq!(script.tells_apart(&plain, &file("lib/libfast.a", Some("x.o"))), None);
    }

    #[test]
    fn symbols_and_files_are_gathered() {
        let script = script();
        assert_eq!(script.assigned, ["stack", ".", "mark"]);
        assert_eq!(script.inputs, ["-lc", "extra.a"]);
        assert_eq!(script.search_folders, [Path::new("my libs")]);
        assert!(["reset", "top", "fallback"].iter().all(|word| script.words.contains(&BString::from(*word))));
    }
}
