//! The linker's command line: what scrimp must understand of it, with every word kept for the real linker.

mod options;
pub mod response;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::{Diagnostic, Result};

/// A parsed command line, less the options that only steer LLVM's link-time optimizer.
#[derive(Clone, Debug, Default)]
pub struct CommandLine {
    pub args: Vec<Arg>,
}

/// An input, or an option with its value.
#[derive(Clone, Debug, PartialEq)]
pub struct Arg {
    /// The option's long name without dashes; [`Arg::FILE`] for a plain file name.
    pub name: String,
    pub value: Option<OsString>,
    /// The words as they were given.
    pub words: Vec<OsString>,
}

impl Arg {
    /// The name of an argument that is no option.
    pub const FILE: &str = "";
}

impl CommandLine {
    /// Parses the words after the program's name. Response files must have been expanded.
    pub fn parse(words: impl IntoIterator<Item = OsString>) -> Result<CommandLine> {
        let mut words = words.into_iter();
        let mut args = Vec::new();
        while let Some(word) = words.next() {
            let (name, value) = options::split(word.as_encoded_bytes());
            let mut arg = Arg { name, value: None, words: vec![word.clone()] };
            match value {
                options::Value::None => {}
                options::Value::Joined(bytes) => arg.value = Some(bytes.to_os_str_lossy().into_owned()),
                options::Value::NextWord => {
                    let missing = || Diagnostic::error(format!("`{}` needs a value", word.display()));
                    arg.value = Some(words.next().ok_or_else(missing)?);
                    arg.words.extend(arg.value.clone());
                }
            }
            if !options::is_for_llvm(&arg.name) {
                args.push(arg);
            }
        }
        Ok(CommandLine { args })
    }

    /// Whether any of these options is present.
    pub fn has(&self, names: &[&str]) -> bool {
        self.args.iter().any(|arg| names.contains(&&*arg.name))
    }

    /// The setting of a pair such as `--relax` and `--no-relax`, of which the last one counts.
    pub fn switch(&self, name: &str) -> Option<bool> {
        let setting = |arg: &Arg| match arg.name.strip_prefix("no-") {
            Some(negated) => (negated == name).then_some(false),
            None => (arg.name == name).then_some(true),
        };
        self.args.iter().rev().find_map(setting)
    }

    /// The values of these options, in order.
    pub fn values<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a OsStr> {
        self.args.iter().filter(|arg| names.contains(&&*arg.name)).filter_map(|arg| arg.value.as_deref())
    }

    /// The last value of an option that names a file.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.values(&[name]).last().map(PathBuf::from)
    }

    /// Whether the result is an executable, which nothing else will be linked against.
    pub fn makes_executable(&self) -> bool {
        !self.has(&["relocatable", "shared"])
    }

    /// Whether a second definition of a symbol is no error.
    pub fn allows_duplicates(&self) -> bool {
        self.switch("allow-multiple-definition").unwrap_or_else(|| self.values(&["z"]).any(|word| word == "muldefs"))
    }

    /// The folders in which libraries and scripts are looked for.
    pub fn search_folders(&self) -> Vec<PathBuf> {
        self.values(&["library-path"]).map(|folder| self.within_sysroot(folder.as_ref())).collect()
    }

    /// Replaces a leading `=` or `$SYSROOT` with the value of `--sysroot`.
    pub fn within_sysroot(&self, path: &Path) -> PathBuf {
        let bytes = path.as_os_str().as_encoded_bytes();
        let Some(rest) = bytes.strip_prefix(b"=").or(bytes.strip_prefix(b"$SYSROOT")) else { return path.to_owned() };
        let mut joined = self.path("sysroot").unwrap_or_default().into_os_string();
        joined.push(rest.to_os_str_lossy());
        joined.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> CommandLine {
        CommandLine::parse(line.split(' ').map(OsString::from)).unwrap()
    }

    #[test]
    fn every_spelling_of_an_option_is_one_option() {
        for line in ["-o x", "-ox", "--output x", "--output=x"] {
            assert_eq!(parse(line).path("output").unwrap(), Path::new("x"), "{line}");
        }
        for line in ["-T x", "-Tx", "-script x", "--script=x", "-Tx -Ttext 0 -Tdata=4"] {
            assert_eq!(parse(line).path("script").unwrap(), Path::new("x"), "{line}");
        }
    }

    #[test]
    fn values_are_not_taken_for_files() {
        let line = parse("-m elf32lriscv -z now a.o -Map m -u s --defsym a=b -export-dynamic b.o -O 2 -G 8 -lc");
        assert_eq!(line.values(&[Arg::FILE]).collect::<Vec<_>>(), ["a.o", "b.o"]);
        assert!(line.has(&["export-dynamic"]) && !line.has(&["entry"]));
    }

    #[test]
    fn options_for_llvm_are_dropped_with_their_values() {
        let line =
            parse("-flavor gnu -plugin gold.so -plugin-opt=O2 --lto-O3 -lto-O1 -mllvm -x --thinlto-jobs=2 -ltool");
        assert_eq!(line.args, parse("-ltool").args);
    }

    #[test]
    fn the_last_of_a_pair_counts() {
        assert_eq!(parse("--relax --no-relax").switch("relax"), Some(false));
        assert_eq!(parse("--no-relax --relax-gp").switch("relax-gp"), Some(true));
        assert_eq!(parse("--relax-gp").switch("relax"), None);
    }

    #[test]
    fn a_missing_value_is_an_error() {
        assert!(CommandLine::parse(["-o".into()]).unwrap_err().to_string().contains("`-o` needs a value"));
    }
}
