//! Self-contained web pages.
//!
//! A page is fixed markup, a style sheet and a script from the folder `web`, and one block of JSON. The scripts put
//! names into the document only as text, and the page's policy forbids every request.

mod explore;
mod size;

use serde::Serialize;

pub use explore::{Explorer, Fusion, Snapshot};
pub use size::{Change, LinkFacts, Saving, SizePage};

fn assemble(body: &str, script: &str, data: &impl Serialize) -> String {
    // JSON has `<` only within strings, where the escape means the same and cannot end the element.
    let data = serde_json::to_string(data).expect("it holds only texts and numbers").replace('<', "\\u003c");
    let (style, shared) = (include_str!("../../web/page.css"), include_str!("../../web/dom.js"));
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>scrimp</title>
<style>
{style}</style>
{body}<script type="application/json" id="data">{data}</script>
<script type="module">
{shared}{script}</script>
</html>
"#,
        script = script
            .lines()
            .filter(|line| !line.starts_with("import "))
            .flat_map(|line| [line, "\n"])
            .collect::<String>()
    )
}
