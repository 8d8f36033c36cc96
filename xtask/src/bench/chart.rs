//! The README's chart, drawn from the size tables of the page.

use super::size::{C_TITLE, CODE_RATIO, RUST_TITLE};
use super::table;

const ROW_HEIGHT: usize = 20;
const TOP: usize = 36;
const LEFT: f64 = 130.0;
/// The length of the best peer's bar.
const FULL: f64 = 440.0;

/// One bar a program, against a line for the best peer. The colours read on light and on dark pages.
pub fn svg(page: &str) -> String {
    let mut bars: Vec<(&str, f64)> =
        [C_TITLE, RUST_TITLE].iter().flat_map(|title| table::read_column(page, title, CODE_RATIO)).collect();
    bars.sort_by(|first, second| first.1.total_cmp(&second.1));
    let (bottom, line) = (TOP + bars.len() * ROW_HEIGHT, LEFT + FULL);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="680" height="{}" font-family="sans-serif" font-size="13" fill="#768390">
<title>scrimp's code size against the best peer's</title>
<text x="{LEFT}" y="20">Code bytes with scrimp (* held out of tuning)</text>
<text x="{line}" y="20" text-anchor="middle">best peer</text>
"##,
        bottom + 8
    );
    for (index, (name, ratio)) in bars.iter().enumerate() {
        let name = name.replace('\\', "").replace('&', "&amp;").replace('<', "&lt;");
        let (top, width) = (TOP + index * ROW_HEIGHT, FULL * ratio);
        let (baseline, name_end, value_end) = (top + 12, LEFT - 8.0, LEFT + width - 6.0);
        svg += &format!(
            r##"<text x="{name_end}" y="{baseline}" text-anchor="end">{name}</text><rect x="{LEFT}" y="{top}" width="{width:.0}" height="15" fill="#2f6fbd"/><text x="{value_end:.0}" y="{baseline}" text-anchor="end" fill="#fff">{:.0}%</text>
"##,
            ratio * 100.0
        );
    }
    svg + &format!("<path d=\"M{line} 26V{bottom}\" stroke=\"#768390\" stroke-dasharray=\"4\"/>\n</svg>\n")
}
