//! The size page and the explorer, in a real browser.

use serde_json::json;

use crate::browser::Browser;
use crate::support::Project;

/// A name that would end a script, an attribute and a string.
const ODD: &str = r#"</script><img src=x>"'"#;

const FIRMWARE: &str = r#"
volatile int device;
#define TALK(n) device = 0x12345; device = 0x6789a; device = 0x13579; device = n;
__attribute__((noinline)) void odd(void) __asm__("ODD");
void odd(void) { device = -1; }
__attribute__((noinline)) void large(void) { TALK(2) odd(); TALK(1) odd(); TALK(3) TALK(4) device = device * 99 / device; }
int main(void) { large(); return 0; }"#;

const SUM: &str = r#"
target triple = "riscv32"
define i32 @"</script><img src=x>\22'"(i32 %n) {
  %slot = alloca i32
  store i32 %n, ptr %slot
  %small = icmp slt i32 %n, 9
  br i1 %small, label %"<script>", label %done
"<script>":
  %1 = mul i32 %n, 8
  store i32 %1, ptr %slot
  br label %done
done:
  %result = load i32, ptr %slot
  ret i32 %result
}
define internal void @unused() { ret void }"#;

const ARMS: &str = "
volatile int device; void note(int, int, int), only(void);
void choose(int which, int x) {
    if (which) { note(x, 1, 70000); note(device, x, 3); only(); note(5, device * 77, x); note(x, x, 9); device = 1; }
    else { note(x, 2, 70000); note(device, x, 3); note(5, device * 77, x); note(x, x, 9); device = 2; }
}";

/// One browser serves all, since starting it takes longer than the rest.
#[test]
fn pages_work_in_a_browser() {
    let project = Project::new();
    let mut browser = Browser::start(&project);
    link_report(&project, &mut browser);
    comparison(&project, &mut browser);
    explorer(&project, &mut browser);
    fusion(&project, &mut browser);
}

fn link_report(project: &Project, browser: &mut Browser) {
    project.bitcode("main", &FIRMWARE.replace("ODD", &ODD.replace('"', "\\\"")));
    project.link("main.o").succeeds();
    let plain = project.read("image");
    project.link("main.o --scrimp-report=link.html").succeeds();
    assert!(project.read("image") == plain, "a report must not change the image");
    browser.open(project, "link.html");
    assert_eq!(browser.ask("$$('#savings tr').some((row) => /utlining.*[a-zR][1-9]/.test(row))"), true);
    assert_eq!(browser.ask("$$('#savings tr').includes('Inlining0')"), true);

    browser.click("$('#map button')");
    assert_eq!(browser.ask("$$('#path button')"), json!(["All", "\u{203a} .text"]));
    assert!(browser.ask("$$('#list button')").as_array().unwrap().contains(&ODD.into()));
    browser.press("Escape / i m g Tab Tab Enter Tab Enter");
    assert_eq!(browser.ask("$$('#path button')"), json!(["All", "\u{203a} .text", format!("\u{203a} {ODD}")]));
    assert_eq!(browser.ask("$$('#assembly div')[0]"), format!("{ODD}:"));
    assert_eq!(browser.ask("$('#assembly').textContent.includes('# device')"), true);
    browser.assert_well_behaved();
}

fn comparison(project: &Project, browser: &mut Browser) {
    let old = include_str!("size-v1.json");
    project.write("<script>.json", old);
    project.write("new.json", old.replace("184", "194").replace("120", "130").replace("main.rs", "<script>\\\".rs"));
    project.run("scrimp size <script>.json new.json --html changes.html").succeeds();
    browser.open(project, "changes.html");
    assert_eq!(browser.ask("$$('h1')[0]"), "<script>.json \u{2192} new.json");
    assert_eq!(browser.ask("$$('#list td')"), json!(["Total", "190", "+10", ".text", "190", "+10"]));
    browser.ask("$('#grouping').focus()");
    browser.press("f i");
    assert_eq!(browser.ask("$$('#list button')"), json!(["/src/app/<script>\".rs", "/src/app/main.rs"]));
    browser.assert_well_behaved();
}

fn explorer(project: &Project, browser: &mut Browser) {
    project.write("sum.ll", SUM);
    project.run("scrimp explore sum.ll -passes=dce,mem2reg,instcombine,globaldce -o passes.html").succeeds();
    browser.open(project, "passes.html");
    assert_eq!(browser.ask("$$('#function option')"), json!([ODD, "unused"]));
    assert_eq!(
        browser.ask("$$('#stages button > :first-child')"),
        json!(["input", "mem2reg", "instcombine", "assembly"])
    );
    assert_eq!(browser.ask("const [before, after] = $$('#stages button > :nth-child(2)'); before - after > 0"), true);
    assert_eq!(browser.ask("$$('#pictures svg g text').filter((text) => text === '%\"<script>\"').length"), 2);

    browser.click("[...document.querySelectorAll('.value')].find((it) => it.textContent === '%slot')");
    assert_eq!(browser.ask("$$('.marked').length"), 4);
    assert_eq!(browser.ask("$$('.touches > :first-child')"), json!(["mem2reg", "instcombine"]));
    browser.press("j");
    assert_eq!(
        browser.ask("[$$('.removed .marked').length, $$('.added').some((line) => line.includes('phi'))]"),
        json!([4, true])
    );
    browser.press("j j");
    assert_eq!(browser.ask("$$('#code div').some((line) => line.includes('slli a0'))"), true);
    browser.assert_well_behaved();
    project.run("scrimp explore sum.ll --function nowhere -o passes.html").fails_with(&["sum.ll", "`nowhere`"]);
}

fn fusion(project: &Project, browser: &mut Browser) {
    project.compile("arms", ARMS, "-flto -Xclang -disable-llvm-passes");
    project.run("scrimp explore arms.o -passes=sroa,branch-fusion -o fusion.html").succeeds();
    browser.open(project, "fusion.html");
    assert_eq!(browser.ask("$$('#fusions tr').length"), 0);
    browser.press("j j");
    assert_eq!(browser.ask("$$('#fusions .matched').filter((row) => row.split('@note').length === 3).length"), 4);
    assert_eq!(browser.ask("$$('#fusions tr:not(.matched)').filter((row) => row.includes('@only')).length"), 1);
    browser.assert_well_behaved();
}
