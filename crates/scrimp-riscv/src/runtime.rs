//! The names of the library functions that generated code calls, as in libgcc, compiler-builtins and libm.

use scrimp_ir::{FloatKind, Intrinsic};

/// GCC's name for a float format, as in `__addsf3`.
pub(crate) fn float_mode(format: FloatKind) -> Option<&'static str> {
    match format {
        FloatKind::Half => Some("hf"),
        FloatKind::BFloat => Some("bf"),
        FloatKind::Float => Some("sf"),
        FloatKind::Double => Some("df"),
        FloatKind::Fp128 => Some("tf"),
        FloatKind::X86Fp80 | FloatKind::PpcFp128 => None,
    }
}

/// The C functions on `double` that do the work of intrinsics.
pub(crate) const MATH_FUNCTIONS: &[(Intrinsic, &str)] = {
    use Intrinsic::*;
    &[
        (Sqrt, "sqrt"),
        (Fma, "fma"),
        (MinNum, "fmin"),
        (MaxNum, "fmax"),
        (Floor, "floor"),
        (Ceil, "ceil"),
        (Trunc, "trunc"),
        (Rint, "rint"),
        (NearbyInt, "nearbyint"),
        (Round, "round"),
        (RoundEven, "roundeven"),
        (LRound, "lround"),
        (LLRound, "llround"),
        (LRint, "lrint"),
        (LLRint, "llrint"),
        (Sin, "sin"),
        (Cos, "cos"),
        (Tan, "tan"),
        (ASin, "asin"),
        (ACos, "acos"),
        (ATan, "atan"),
        (ATan2, "atan2"),
        (SinH, "sinh"),
        (CosH, "cosh"),
        (TanH, "tanh"),
        (Exp, "exp"),
        (Exp2, "exp2"),
        (Exp10, "exp10"),
        (Log, "log"),
        (Log2, "log2"),
        (Log10, "log10"),
        (Pow, "pow"),
        (LdExp, "ldexp"),
        (FrExp, "frexp"),
        (ModF, "modf"),
        (MinimumNum, "fmin"),
        (MaximumNum, "fmax"),
    ]
};

/// Every function that generated code may call, and the one variable that it may read, although the IR does not name it.
pub fn runtime_functions() -> Vec<String> {
    let fixed = [
        "memcpy",
        "memmove",
        "memset",
        "__tls_get_addr",
        "__clear_cache",
        "__extendhfsf2",
        "__stack_chk_fail",
        "__stack_chk_guard",
    ];
    let mut names: Vec<String> = fixed.map(String::from).into();
    for mode in ["si", "di"] {
        names.extend(["mul", "div", "udiv", "mod", "umod"].map(|operation| format!("__{operation}{mode}3")));
    }
    for (mode, suffix) in [("sf", "f"), ("df", ""), ("tf", "l")] {
        names.extend(["add", "sub", "mul", "div"].map(|operation| format!("__{operation}{mode}3")));
        names.extend(
            ["eq", "ne", "lt", "le", "gt", "ge", "unord", "powi"].map(|operation| format!("__{operation}{mode}2")),
        );
        names.extend(["hf", "bf"].map(|narrow| format!("__trunc{mode}{narrow}2")));
        for int in ["si", "di", "ti"] {
            names.extend([format!("__fix{mode}{int}"), format!("__fixuns{mode}{int}")]);
            names.extend([format!("__float{int}{mode}"), format!("__floatun{int}{mode}")]);
        }
        names.extend(MATH_FUNCTIONS.iter().map(|entry| entry.1).chain(["fmod"]).map(|name| format!("{name}{suffix}")));
    }
    for (narrow, wide) in [("sf", "df"), ("sf", "tf"), ("df", "tf")] {
        names.extend([format!("__extend{narrow}{wide}2"), format!("__trunc{wide}{narrow}2")]);
    }
    for size in [1, 2, 4, 8, 16] {
        names.extend(
            ["load", "store", "exchange", "compare_exchange"].map(|operation| format!("__atomic_{operation}_{size}")),
        );
        names.extend(
            ["add", "sub", "and", "or", "xor", "nand"].map(|operation| format!("__atomic_fetch_{operation}_{size}")),
        );
    }
    names.sort();
    names.dedup();
    names
}
