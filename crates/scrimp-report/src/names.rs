//! The names of symbols, as people know them.

/// The source's spelling of a Rust or C++ symbol, without Rust's hashes. Any other name stays as it is.
pub fn demangle(name: &str) -> String {
    // Without the prefix, a C function called `f` would be taken for the type `float`.
    let as_cpp = || cpp_demangle::Symbol::new(name.starts_with("_Z").then_some(name)?).ok()?.demangle().ok();
    as_rust(name).or_else(as_cpp).unwrap_or_else(|| name.to_owned())
}

/// The crate that the path of a Rust symbol starts in.
pub fn crate_of(name: &str) -> Option<String> {
    let path = as_rust(name)?;
    path.split_once("::")?.0.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_').next().map(str::to_owned)
}

fn as_rust(name: &str) -> Option<String> {
    let symbol = rustc_demangle::try_demangle(name.starts_with('_').then_some(name)?).ok()?;
    let short = format!("{symbol:#}");
    // Rust's older mangling is that of C++, but for the hash at its end.
    (name.starts_with("_R") || short != symbol.to_string()).then_some(short)
}

/// Whether this is a routine that a compiler made of pieces of other functions.
pub fn is_shared_code(name: &str) -> bool {
    ["__scrimp.", "OUTLINED_FUNCTION_", "__riscv_save_", "__riscv_restore_"].iter().any(|start| name.starts_with(start))
}

/// One name for all the routines whose numbers mean nothing from one build to the next.
pub fn without_serial_number(name: &str) -> &str {
    let families = ["__scrimp.outlined.*", "OUTLINED_FUNCTION_*"];
    families.into_iter().find(|family| name.starts_with(family.trim_end_matches('*'))).unwrap_or(name)
}

/// Whether a user's pattern names a symbol. A `*` stands for any text, and a C++ function's parameters may be left out.
pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*').filter(|_| pattern != name) else {
        return name.strip_prefix(pattern).is_some_and(|rest| rest.is_empty() || rest.starts_with('('));
    };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

/// A text without the characters that would break a line or steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_the_whole_name() {
        let pairs =
            [("f", "f"), ("f", "f(int)"), ("*", ""), ("core::*", "core::a::b"), ("*a*b*", "xaybz"), ("a*a", "aa")];
        assert!(pairs.iter().all(|(pattern, name)| matches(pattern, name)));
        let pairs = [("f", "fg"), ("f", "gf"), ("*b*a*", "ab"), ("a*a", "a")];
        assert!(!pairs.iter().any(|(pattern, name)| matches(pattern, name)));
    }

    #[test]
    fn each_language_gets_its_own_spelling() {
        let cases = [
            ("f", "f", None),
            ("_ZN2io4PortC1Ei", "io::Port::Port(int)", None),
            ("_ZN2io5portsE", "io::ports", None),
            ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", Some("core")),
            ("_RNvCs1234_7drivers4init", "drivers::init", Some("drivers")),
            (
                "_ZN37_$LT$u8$u20$as$u20$core..fmt..Foo$GT$3fmt17h0123456789abcdefE",
                "<u8 as core::fmt::Foo>::fmt",
                Some("core"),
            ),
        ];
        for (symbol, name, in_crate) in cases {
            assert_eq!((demangle(symbol).as_str(), crate_of(symbol).as_deref()), (name, in_crate));
        }
    }
}
