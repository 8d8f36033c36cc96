//! Tables of measurements, as sections of a Markdown page.

use std::fmt;

use anyhow::Result;
use rayon::prelude::*;

use super::program::Program;

/// A heading, with how the numbers under it are shown.
pub enum Column {
    /// Whole numbers.
    Count(&'static str),
    /// Numbers with three decimals, which the last rows summarize.
    Ratio(&'static str),
}

pub struct Row {
    pub name: String,
    pub is_held_out: bool,
    pub values: Result<Vec<f64>>,
}

/// A last row: its name, the rows that it covers, and what it makes of their sorted values.
type Summary = (&'static str, fn(&Row) -> bool, fn(&[f64]) -> f64);

const SUMMARIES: &[Summary] = &[
    ("Mean", |_| true, geometric_mean),
    ("Mean, tuned on", |row| !row.is_held_out, geometric_mean),
    ("Mean, held out", |row| row.is_held_out, geometric_mean),
    ("Median", |_| true, |sorted| (sorted[sorted.len() / 2] + sorted[(sorted.len() - 1) / 2]) / 2.0),
    ("Largest", |_| true, |sorted| sorted[sorted.len() - 1]),
];

pub struct Table {
    pub title: &'static str,
    /// How the numbers came about.
    pub method: &'static str,
    /// The heading of the first column.
    pub subject: &'static str,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
    pub summaries: &'static [Summary],
}

impl Row {
    pub fn of(program: &Program, values: Result<Vec<f64>>) -> Row {
        Row { name: program.name.clone(), is_held_out: program.is_held_out(), values }
    }
}

/// Measures the programs in parallel, which will not do for times.
pub fn rows<'a>(
    programs: impl Iterator<Item = &'a Program>,
    measure: impl Fn(&Program) -> Result<Vec<f64>> + Sync,
) -> Vec<Row> {
    programs.collect::<Vec<_>>().into_par_iter().map(|program| Row::of(program, measure(program))).collect()
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

/// The section of `page` that has this title.
pub fn section<'a>(page: &'a str, title: &str) -> Option<&'a str> {
    let rest = &page[page.find(&format!("\n## {title}\n"))? + 1..];
    Some(rest.find("\n## ").map_or(rest, |end| &rest[..end]))
}

/// Each program's value in a column of a table on `page`.
pub fn read_column<'a>(page: &'a str, title: &str, heading: &str) -> Vec<(&'a str, f64)> {
    let lines = section(page, title).unwrap_or_default().lines().filter(|line| line.starts_with('|'));
    let mut rows = lines.map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
    let Some(column) = rows.next().and_then(|cells| cells.iter().position(|cell| *cell == heading)) else {
        return Vec::new();
    };
    let programs = rows.take_while(|cells| cells[1] != SUMMARIES[0].0);
    programs.filter_map(|cells| Some((cells[1], cells.get(column)?.parse().ok()?))).collect()
}

impl Table {
    pub fn of_programs(title: &'static str, method: &'static str, columns: Vec<Column>, rows: Vec<Row>) -> Table {
        Table { title, method, subject: "Program", columns, rows, summaries: SUMMARIES }
    }

    pub fn failures(&self) -> usize {
        self.rows.iter().filter(|row| row.values.is_err()).count()
    }

    fn summaries(&self) -> impl Iterator<Item = &Summary> {
        self.summaries.iter().filter(|(_, covers, _)| self.rows.iter().any(covers))
    }

    fn names(&self) -> Vec<String> {
        let names = self.rows.iter().map(|row| format!("{}{}", row.name, if row.is_held_out { "\\*" } else { "" }));
        [self.subject.to_owned()].into_iter().chain(names).chain(self.summaries().map(|row| row.0.to_owned())).collect()
    }

    fn cells(&self, column: usize) -> Vec<String> {
        let (Column::Count(heading) | Column::Ratio(heading)) = self.columns[column];
        let is_ratio = matches!(self.columns[column], Column::Ratio(_));
        let show = |value: f64| format!("{value:.*}", if is_ratio { 3 } else { 0 });
        let value = |row: &Row| Some(row.values.as_ref().ok()?[column]);
        let summarize = |&(_, covers, combine): &Summary| {
            // A summary without the failed rows would flatter.
            let mut values: Vec<f64> = self.rows.iter().filter(|row| covers(row)).map(value).collect::<Option<_>>()?;
            values.sort_by(f64::total_cmp);
            is_ratio.then(|| show(combine(&values)))
        };
        let cells = self.rows.iter().map(|row| value(row).map_or("failed".into(), show));
        let summaries = self.summaries().map(|summary| summarize(summary).unwrap_or_default());
        [heading.to_owned()].into_iter().chain(cells).chain(summaries).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut columns = vec![self.names()];
        columns.extend((0..self.columns.len()).map(|column| self.cells(column)));
        let widths: Vec<usize> =
            columns.iter().map(|cells| cells.iter().map(String::len).fold(1, usize::max)).collect();
        writeln!(out, "## {}\n\n{}\n", self.title, self.method)?;
        for row in 0..columns[0].len() {
            write!(out, "| {:1$} |", columns[0][row], widths[0])?;
            columns
                .iter()
                .zip(&widths)
                .skip(1)
                .try_for_each(|(cells, &width)| write!(out, " {:>width$} |", cells[row]))?;
            if row == 0 {
                write!(out, "\n|{}|", "-".repeat(widths[0] + 2))?;
                widths[1..].iter().try_for_each(|width| write!(out, "{}:|", "-".repeat(width + 1)))?;
            }
            writeln!(out)?;
        }
        let mut failures = self.rows.iter().filter_map(|row| Some((&row.name, row.values.as_ref().err()?)));
        failures.try_for_each(|(name, error)| writeln!(out, "\n{name} failed: {error:#}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table() -> Table {
        let row =
            |name: &str, is_held_out, ratio| Row { name: name.into(), is_held_out, values: Ok(vec![10.0, ratio]) };
        let rows = vec![row("a", false, 0.5), row("b", true, 8.0)];
        Table::of_programs("Size", "Counted.", vec![Column::Count("Bytes"), Column::Ratio("Ratio")], rows)
    }

    #[test]
    fn ratios_are_summarized_unless_a_row_failed() {
        let mut table = table();
        assert_eq!(table.cells(1), ["Ratio", "0.500", "8.000", "2.000", "0.500", "8.000", "4.250", "8.000"]);
        table.rows[1].values = Err(anyhow::anyhow!("it crashed"));
        assert_eq!(table.cells(1), ["Ratio", "0.500", "failed", "", "0.500", "", "", ""]);
        assert!(table.to_string().ends_with("|\n\nb failed: it crashed\n"));
    }

    #[test]
    fn a_table_is_read_back_from_its_page() {
        let table = table();
        let page = format!("# Page\n\n## Size of others\n\n{table}\n## Next\n");
        assert_eq!(section(&page, "Size"), Some(&*table.to_string()));
        assert_eq!(read_column(&page, "Size", "Ratio"), [("a", 0.5), ("b\\*", 8.0)]);
    }
}
