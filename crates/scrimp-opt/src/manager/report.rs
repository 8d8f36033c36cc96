//! The totals of a run.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use crate::Journal;

/// What the passes counted and how long they took, as far as the [`Watch`](super::Watch) asked for that.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// By pass and subject.
    pub counts: BTreeMap<(&'static str, &'static str), usize>,
    /// By pass, summed over all threads.
    pub times: BTreeMap<&'static str, Duration>,
}

impl Report {
    pub(super) fn add(&mut self, journal: &Journal) {
        journal.take_counts().into_iter().for_each(|(key, amount)| *self.counts.entry(key).or_default() += amount);
        journal.take_times().into_iter().for_each(|(pass, time)| *self.times.entry(pass).or_default() += time);
    }

    /// The table of `-stats`.
    pub fn counts_table(&self) -> String {
        let width = self.counts.keys().map(|(pass, _)| pass.len()).max().unwrap_or(0);
        let rows = self.counts.iter().map(|((pass, what), amount)| format!("{amount:>8} {pass:width$} - {what}\n"));
        format!("Statistics\n{}", rows.collect::<String>())
    }

    /// The table of `-time-passes`, slowest first.
    pub fn times_table(&self) -> String {
        let total: Duration = self.times.values().sum();
        let mut rows: Vec<_> = self.times.iter().map(|(&pass, &time)| (pass, time)).collect();
        rows.sort_by_key(|&(_, time)| Reverse(time));
        let rows = rows.into_iter().chain([("total", total)]).map(|(pass, time)| {
            let share = 100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1)));
            format!("{:>10.2} ms {share:>5.1}%  {pass}\n", time.as_secs_f64() * 1000.0)
        });
        format!("Time in passes, summed over threads\n{}", rows.collect::<String>())
    }
}
