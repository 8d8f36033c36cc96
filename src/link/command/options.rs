//! How lld and GNU ld spell their options. An option that is in no table here is passed on as one word.

use bstr::ByteSlice;

use super::Arg;

/// Where an option's value is.
pub enum Value<'a> {
    None,
    Joined(&'a [u8]),
    NextWord,
}

/// Long options whose value follows `=` or is the next word.
const LONG_WITH_VALUE: &str = "
    Map Tbss Tdata Tldata-segment Trodata-segment Ttext Ttext-segment architecture assert audit auxiliary
    call-graph-ordering-file call-graph-profile-sort compress-debug-sections compress-sections dT default-script defsym
    depaudit dependency-file dynamic-linker dynamic-list entry error-handling-script error-limit exclude-libs
    export-dynamic-symbol export-dynamic-symbol-list filter fini flavor format gpsize hash-style
    ignore-unresolved-symbol image-base init just-symbols keep-unique library library-path load-pass-plugin mllvm
    mri-script oformat opt-remarks-filename opt-remarks-format opt-remarks-passes orphan-handling out-implib output
    pack-dyn-relocs plugin plugin-opt print-symbol-order remap-inputs remap-inputs-file reproduce require-defined
    retain-symbols-file rpath rpath-link rsp-quoting script section-ordering-file section-start shuffle-sections soname
    sort-section spare-dynamic-tags symbol-ordering-file sysroot task-link thinlto-cache-policy time-trace-granularity
    trace-symbol undefined undefined-glob unresolved-symbols version-exports-section version-script why-live wrap";

/// Long options that, after one dash, would read as a short option with a value.
const LONG_WITHOUT_VALUE: &str = "
    allow-multiple-definition build-id eh-frame-hdr emit-relocs end-group end-lib export-dynamic fat-lto-objects
    fatal-warnings help unique";

/// Short options whose value is the rest of the word or the next word, with their long names.
const SHORT_WITH_VALUE: &[(u8, &str)] = &[
    (b'A', "architecture"),
    (b'F', "filter"),
    (b'G', "gpsize"),
    (b'I', "dynamic-linker"),
    (b'L', "library-path"),
    (b'O', "O"),
    (b'P', "depaudit"),
    (b'R', "just-symbols"),
    (b'T', "script"),
    (b'Y', "Y"),
    (b'a', "a"),
    (b'b', "format"),
    (b'c', "mri-script"),
    (b'e', "entry"),
    (b'f', "auxiliary"),
    (b'h', "soname"),
    (b'l', "library"),
    (b'm', "m"),
    (b'o', "output"),
    (b'u', "undefined"),
    (b'y', "trace-symbol"),
    (b'z', "z"),
];

const SYNONYMS: &[(&str, &[&str])] = &[
    ("Bdynamic", &["dy", "call_shared"]),
    ("Bstatic", &["static", "dn", "non_shared"]),
    ("default-script", &["dT"]),
    ("discard-all", &["x"]),
    ("emit-relocs", &["q"]),
    ("export-dynamic", &["E"]),
    ("pie", &["pic-executable"]),
    ("print-map", &["M"]),
    ("relocatable", &["r", "i", "Ur"]),
    ("shared", &["Bshareable"]),
    ("strip-all", &["s"]),
    ("trace", &["t"]),
    ("version", &["v", "V"]),
];

/// The long name of the option in `word`, and where its value is.
pub fn split(word: &[u8]) -> (String, Value<'_>) {
    let Some(after_dash @ [first, rest @ ..]) = word.strip_prefix(b"-") else {
        return (Arg::FILE.into(), Value::Joined(word));
    };
    let long = after_dash.strip_prefix(b"-").filter(|long| !long.is_empty()).unwrap_or(after_dash);
    let (spelled, joined) = long.split_once_str("=").map_or((long, None), |(name, value)| (name, Some(value)));
    let spelled = spelled.to_str_lossy();
    let synonym = SYNONYMS.iter().find(|(_, others)| others.contains(&&*spelled)).map(|&(name, _)| name);
    let is_in = |table: &str| table.split_ascii_whitespace().any(|name| name == spelled);
    let takes_value = is_in(LONG_WITH_VALUE);
    let is_long = takes_value || synonym.is_some() || is_in(LONG_WITHOUT_VALUE) || is_for_llvm(&spelled);
    if let Some(&(_, name)) = SHORT_WITH_VALUE.iter().find(|(letter, _)| !is_long && letter == first) {
        return (name.into(), if rest.is_empty() { Value::NextWord } else { Value::Joined(rest) });
    }
    let absent = if takes_value { Value::NextWord } else { Value::None };
    (synonym.unwrap_or(&spelled).into(), joined.map_or(absent, Value::Joined))
}

/// Whether an option only steers LLVM's link-time optimizer, or chooses lld's dialect.
pub fn is_for_llvm(name: &str) -> bool {
    let name = name.strip_prefix("no-").unwrap_or(name);
    ["flavor", "plugin", "plugin-opt", "mllvm", "load-pass-plugin", "fat-lto-objects"].contains(&name)
        || ["lto-", "thinlto-", "opt-remarks-", "flto"].iter().any(|prefix| name.starts_with(prefix))
}
