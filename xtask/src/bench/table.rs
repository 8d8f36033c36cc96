//! Tables of measurements, with a row for each program.

use std::fmt;

use anyhow::Result;

/// A heading, with how the numbers under it are shown.
pub enum Column {
    /// Whole numbers.
    Count(&'static str),
    /// Numbers with three decimals, and their mean in the last row.
    Ratio(&'static str),
}

/// A table that prints as a section of a Markdown page.
pub struct Table {
    pub title: &'static str,
    /// How the numbers came about.
    pub method: &'static str,
    pub columns: Vec<Column>,
    pub rows: Vec<(String, Result<Vec<f64>>)>,
}

impl Table {
    pub fn failures(&self) -> usize {
        self.rows.iter().filter(|(_, row)| row.is_err()).count()
    }

    fn cells(&self, column: usize) -> Vec<String> {
        let (Column::Count(heading) | Column::Ratio(heading)) = self.columns[column];
        let is_ratio = matches!(self.columns[column], Column::Ratio(_));
        let show = |value: f64| format!("{value:.*}", if is_ratio { 3 } else { 0 });
        let values: Vec<Option<f64>> = self.rows.iter().map(|(_, row)| Some(row.as_ref().ok()?[column])).collect();
        // A mean without the failed rows would flatter.
        let logarithms: Option<f64> = values.iter().map(|value| value.map(f64::ln)).sum();
        let mean = logarithms.filter(|_| is_ratio).map(|sum| show((sum / values.len() as f64).exp()));
        let cells = values.iter().map(|value| value.map_or("failed".into(), show));
        [heading.to_owned()].into_iter().chain(cells).chain([mean.unwrap_or_default()]).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = ["Program"].into_iter().chain(self.rows.iter().map(|(name, _)| &**name)).chain(["Mean"]);
        let mut columns = vec![names.map(String::from).collect::<Vec<_>>()];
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
        let mut failures = self.rows.iter().filter_map(|(name, row)| Some((name, row.as_ref().err()?)));
        failures.try_for_each(|(name, error)| writeln!(out, "\n{name} failed: {error:#}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_get_a_geometric_mean_unless_a_row_failed() {
        let rows = vec![("a".into(), Ok(vec![10.0, 0.5])), ("b".into(), Ok(vec![20.0, 8.0]))];
        let columns = vec![Column::Count("Bytes"), Column::Ratio("Ratio")];
        let mut table = Table { title: "Size", method: "By hand.", columns, rows };
        assert!(table.to_string().ends_with("| b       |    20 | 8.000 |\n| Mean    |       | 2.000 |\n"));
        table.rows.push(("c".into(), Err(anyhow::anyhow!("it crashed"))));
        assert!(table.to_string().ends_with("| Mean    |        |        |\n\nc failed: it crashed\n"));
    }
}
