//! Sizes and their changes as tables, for a terminal or a pull request.

use super::{Bytes, Grouping, Sizes};
use crate::printable;

type Group<'a> = (&'a str, Bytes);

/// How tables are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Markdown,
}

/// Which tables to write, and how.
#[derive(Clone, Debug)]
pub struct Layout {
    pub groupings: Vec<Grouping>,
    /// Beyond this many rows, the rest of a table is summed in one.
    pub rows: usize,
    pub style: Style,
}

impl Sizes {
    /// The totals and the tables: of sizes, or of changes since `old`.
    pub fn to_tables(&self, old: Option<&Sizes>, layout: &Layout) -> String {
        let mut text = total("Flash", self.flash, old.map(|old| old.flash), layout.style);
        text += &total("RAM", self.ram, old.map(|old| old.ram), layout.style);
        let number = |bytes: i64| match bytes {
            0 => String::new(),
            _ if old.is_some() => format!("{bytes:+}"),
            _ => bytes.to_string(),
        };
        for &grouping in &layout.groupings {
            let (shown, rest) = largest(self.groups(grouping, old), layout.rows);
            if shown.is_empty() && rest.is_empty() {
                continue;
            }
            text += "\n";
            text += &layout.style.row("flash", "RAM", grouping.name());
            if layout.style == Style::Markdown {
                text += "|--:|--:|:--|\n";
            }
            for (name, Bytes { flash, ram }) in shown {
                text += &layout.style.row(&number(flash), &number(ram), &layout.style.quote(name));
            }
            if !rest.is_empty() {
                let (flash, ram) = rest.iter().fold((0, 0), |sum, (_, bytes)| (sum.0 + bytes.flash, sum.1 + bytes.ram));
                text += &layout.style.row(&number(flash), &number(ram), &format!("({} others)", rest.len()));
            }
        }
        text
    }
}

/// Splits groups into about `rows` to show and the rest. Flash comes first, since that is what people run out of, but
/// a quarter of the rows are kept for what is only in RAM.
fn largest(groups: Vec<Group>, rows: usize) -> (Vec<Group>, Vec<Group>) {
    let rows = if groups.len() <= rows.saturating_add(1) { groups.len() } else { rows };
    let (mut shown, mut in_ram): (Vec<_>, Vec<_>) = groups.into_iter().partition(|(_, bytes)| bytes.flash != 0);
    let mut rest = shown.split_off(shown.len().min(rows - in_ram.len().min(rows / 4)));
    rest.extend(in_ram.split_off(in_ram.len().min(rows - shown.len())));
    shown.extend(in_ram);
    (shown, rest)
}

fn total(memory: &str, new: u64, old: Option<u64>, style: Style) -> String {
    let change = match old.map(|old| (old, new as i64 - old as i64)) {
        None => String::new(),
        Some((_, 0)) => ", unchanged".to_owned(),
        Some((0, change)) => format!(", {change:+} from 0"),
        Some((old, change)) => format!(", {change:+} from {old} ({:+.1}%)", 100.0 * change as f64 / old as f64),
    };
    match style {
        Style::Plain => format!("{memory}: {new} bytes{change}\n"),
        Style::Markdown => format!("- **{memory}**: {new} bytes{change}\n"),
    }
}

impl Style {
    fn row(self, flash: &str, ram: &str, name: &str) -> String {
        match self {
            Style::Plain => format!("{flash:>9} {ram:>9}  {name}\n"),
            Style::Markdown => format!("| {flash} | {ram} | {name} |\n"),
        }
    }

    /// A name in a form that stays text. In Markdown that is a code span, in which `@name` alerts nobody.
    fn quote(self, name: &str) -> String {
        let name = printable(name);
        if self == Style::Plain {
            return name;
        }
        let longest_run = name.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
        let (fence, space) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
        format!("{fence}{space}{}{space}{fence}", name.replace('|', "\\|"))
    }
}
