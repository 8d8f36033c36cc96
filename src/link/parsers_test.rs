//! What must hold for any text given to the linker's parsers. The fuzzer calls this too.

use bstr::ByteSlice;

use super::command::{CommandLine, response};
use super::script::{FileName, Script};

/// Takes `text` as a response file and as a script, and opens no file that it names.
pub fn check(text: &[u8]) {
    let words = response::split(text);
    assert_eq!(response::split(&response::join(&words)), words);
    if let Ok(line) = CommandLine::parse(words) {
        let kept = line.args.iter().flat_map(|arg| arg.words.clone());
        assert_eq!(CommandLine::parse(kept).expect("the kept words parse").args, line.args);
        drop((line.search_folders(), line.allows_duplicates(), line.switch("relax")));
    }

    let mut script = Script::default();
    script.add_text(&text.replace("INCLUDE", "include")).expect("only an included file can be at fault");
    let plain = FileName { path: "obj/main.o".into(), member: None };
    script.tells_apart(&plain, &FileName { path: "lib/libc.a".into(), member: Some("memcpy.o".into()) });
    let placement = script.placement(&plain);
    placement.collectable_section();
    placement.singles_out(b".text._ZN4core3fmt3num3imp7fmt_u3217haaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaE");
}

#[test]
fn damaged_scripts_and_command_lines_never_panic() {
    let samples: [&[u8]; 2] =
        [include_bytes!("../../fuzz/samples/script.ld"), include_bytes!("../../fuzz/samples/words")];
    let mut random = fastrand::Rng::with_seed(1);
    for sample in samples.into_iter().cycle().take(400) {
        let mut text = sample.to_vec();
        for _ in 0..random.usize(1..12) {
            let (from, at) = (random.usize(..sample.len() - 16), random.usize(..text.len() - 16));
            text.splice(at..at + random.usize(..16), sample[from..from + random.usize(..16)].iter().copied());
        }
        check(&text);
    }
}
