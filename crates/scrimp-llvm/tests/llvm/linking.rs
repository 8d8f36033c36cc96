//! Linking modules. It is tested here because its inputs are easiest to write as text.

use scrimp_ir::{Context, LinkError, LinkInput, Module, link_modules, verify_module};
use scrimp_llvm::print;

use crate::judge::canonical;

/// Links texts. `overridden` names definitions by the position of their input.
fn try_link(texts: &[&str], overridden: &[(usize, &str)]) -> Result<Module, LinkError> {
    let ctx = Context::new();
    let input = |(index, text): (usize, &&str)| {
        let module = scrimp_llvm::read(&ctx, text.as_bytes()).unwrap_or_else(|error| panic!("{text}: {error}"));
        verify_module(&module).unwrap();
        let overridden =
            overridden.iter().filter(|(owner, _)| *owner == index).map(|(_, name)| module.find(name).unwrap());
        LinkInput { overridden: overridden.collect(), name: format!("{index}.o"), module }
    };
    let module = link_modules(texts.iter().enumerate().map(input).collect())?.module;
    verify_module(&module).unwrap();
    Ok(module)
}

fn assert_links(texts: &[&str], overridden: &[(usize, &str)], expected: &str) {
    let found = print::module(&try_link(texts, overridden).unwrap());
    assert_eq!(canonical(found.as_bytes()), canonical(expected.as_bytes()));
}

fn refusal(texts: &[&str]) -> String {
    try_link(texts, &[]).map(drop).unwrap_err().to_string()
}

#[test]
fn the_strongest_definition_wins_and_then_the_first() {
    assert_links(
        &[
            "@a = weak global i8 1\n@b = linkonce_odr global i8 1\n@c = common global i8 0, align 8
             @d = available_externally global i8 1\n@e = extern_weak global i8\n@f = extern_weak global i8
             @all = global [2 x ptr] [ptr @a, ptr @c]",
            "@a = global i8 2\n@b = weak_odr global i8 2\n@c = common global i32 0, align 4
             @d = weak global i8 2\n@e = external global i8\n@f = extern_weak global i8",
        ],
        &[],
        "@b = weak_odr global i8 1\n@e = external global i8\n@f = extern_weak global i8
         @all = global [2 x ptr] [ptr @a, ptr @c]
         @a = global i8 2\n@c = common global i32 0, align 8\n@d = weak global i8 2",
    );
}

#[test]
fn declarations_add_their_restrictions_and_keep_their_calls() {
    assert_links(
        &[
            "declare hidden i32 @f(...)\ndefine i32 @g() { %v = call i32 (...) @f(i32 1) ret i32 %v }",
            "define void @f() unnamed_addr { ret void }",
        ],
        &[],
        "define i32 @g() { %v = call i32 (...) @f(i32 1) ret i32 %v }\ndefine hidden void @f() { ret void }",
    );
}

#[test]
fn an_overridden_definition_is_a_declaration_but_its_alias_keeps_it() {
    assert_links(
        &["@v = weak global i8 1\n@keep = alias void (), ptr @f\ndefine weak void @f() { call void @f() ret void }"],
        &[(0, "v"), (0, "f")],
        "@v = external global i8\n@keep = alias void (), ptr @f.0
         declare void @f()\ndefine internal void @f.0() { call void @f() ret void }",
    );
}

#[test]
fn a_comdat_goes_as_a_whole_with_its_constructor() {
    let unit = |value: u8| {
        format!(
            "$v = comdat any\n@v = linkonce_odr global i8 {value}, comdat\n@guard = linkonce_odr global i8 {value}, comdat($v)
             @llvm.global_ctors = appending global [2 x {{ i32, ptr, ptr }}]
               [{{ i32, ptr, ptr }} {{ i32 {value}, ptr @init, ptr @v }}, {{ i32, ptr, ptr }} {{ i32 {value}, ptr @init, ptr null }}]
             declare void @init()"
        )
    };
    for (overridden, winner) in [(&[][..], 1), (&[(0, "v"), (0, "guard")], 2)] {
        let text = print::module(&try_link(&[&unit(1), &unit(2)], overridden).unwrap());
        assert!(text.contains(&format!("@v = linkonce_odr global i8 {winner}, comdat\n")), "{text}");
        assert!(text.contains(&format!("@guard = linkonce_odr global i8 {winner}, comdat($v)")), "{text}");
        assert!(text.contains("[3 x {") && text.contains(&format!("{{ i32 {winner}, ptr @init, ptr @v }}")), "{text}");
    }
}

#[test]
fn locals_give_way_to_globals_and_to_assembly() {
    let module = try_link(
        &[
            "module asm \".option norvc\"\n@a = internal global i8 1\n@b = internal global i8 1\n@c = internal global i8 1",
            "module asm \"lw a0, b\"\nmodule asm \"c:\"\n@a = global i8 2\n@b = internal global i8 2",
        ],
        &[],
    )
    .unwrap();
    let names: Vec<_> = module.globals().map(|(id, _)| module.name(id).to_string()).collect();
    assert_eq!(names, ["a.0", "b.0", "c.0", "a", "b"]);
    assert_eq!(module.assembly_blocks().collect::<Vec<_>>(), [".option norvc\n", "lw a0, b\nc:\n"]);
}

#[test]
fn block_addresses_and_metadata_follow_their_module() {
    let unit = |name: &str, number: u8| {
        format!(
            "@{name}.table = global ptr blockaddress(@{name}, %next), !note !{number}
             define i32 @{name}() {{ br label %next\nnext: %v = call i32 @llvm.read_register.i32(metadata !{number}), !note !{number}
               ret i32 %v }}
             !{number} = !{{!\"{name}\"}}\n"
        )
    };
    let declaration = "declare i32 @llvm.read_register.i32(metadata)\n";
    let (first, second) = (unit("f", 0) + declaration + "!all = !{!0}\n", unit("g", 1));
    let expected = first.clone() + &second + "!all = !{!1}";
    assert_links(&[&first, &(second + declaration + "!all = !{!1}")], &[], &expected);
}

fn flags(entries: &[&str]) -> String {
    let names: Vec<_> = (0..entries.len()).map(|index| format!("!{index}")).collect();
    let nodes: String = names.iter().zip(entries).map(|(name, entry)| format!("{name} = !{{{entry}}}\n")).collect();
    format!("!llvm.module.flags = !{{{}}}\n{nodes}", names.join(", "))
}

#[test]
fn module_flags_merge_by_their_behaviour() {
    assert_links(
        &[
            &flags(&[
                "i32 1, !\"abi\", !\"a\"",
                "i32 7, !\"max\", i32 1",
                "i32 8, !\"min\", i32 2",
                "i32 6, !\"isa\", !{!\"x\"}",
                "i32 8, !\"alone\", i32 1",
                "i32 1, !\"EnableSplitLTOUnit\", i32 1",
            ]),
            &flags(&[
                "i32 1, !\"abi\", !\"a\"",
                "i32 7, !\"max\", i32 2",
                "i32 8, !\"min\", i32 1",
                "i32 6, !\"isa\", !{!\"y\", !\"x\"}",
                "i32 1, !\"EnableSplitLTOUnit\", i32 0",
            ]),
        ],
        &[],
        &flags(&[
            "i32 1, !\"abi\", !\"a\"",
            "i32 7, !\"max\", i32 2",
            "i32 8, !\"min\", i32 1",
            "i32 6, !\"isa\", !{!\"x\", !\"y\"}",
            "i32 8, !\"alone\", i32 0",
            "i32 1, !\"EnableSplitLTOUnit\", i32 1",
        ]),
    );
}

#[test]
fn conflicts_name_both_inputs() {
    assert_eq!(refusal(&["@a = global i8 1", "", "@a = global i8 1"]), "`a` is defined in both 0.o and 2.o");
    assert_eq!(
        refusal(&["@a = external thread_local global i8", "@a = global i8 1"]),
        "`a` is thread-local in only one of 0.o and 1.o"
    );
    let triple = |name: &str| format!("target triple = \"{name}\"");
    assert_eq!(
        refusal(&[&triple("riscv32"), &triple("riscv32-unknown-elf"), &triple("wasm32")]),
        "0.o is for riscv32, but 2.o is for wasm32"
    );
    let abi = |name: &str| flags(&[&format!("i32 1, !\"target-abi\", !\"{name}\"")]);
    assert_eq!(
        refusal(&[&abi("ilp32"), &abi("ilp32e")]),
        "0.o and 1.o were compiled with different values of `target-abi`"
    );
    let pinned = "module asm \"call f\"\n@llvm.used = appending global [1 x ptr] [ptr @f]\ndefine internal void @f() { ret void }";
    assert!(refusal(&[pinned, pinned]).starts_with("assembly in 1.o names the local `f`"));
}
