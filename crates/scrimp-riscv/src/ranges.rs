//! Sets of program points, for the lives of values and of stack objects.

use smallvec::SmallVec;

/// The points from `start` up to but not including `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub start: u32,
    pub end: u32,
}

impl Range {
    #[inline]
    pub fn indices(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Ranges in ascending order, none touching another.
#[derive(Clone, Debug, Default)]
pub struct Ranges(SmallVec<[Range; 2]>);

impl Ranges {
    pub fn single(start: u32, end: u32) -> Ranges {
        Ranges(smallvec::smallvec![Range { start, end }])
    }

    /// The union of ranges in any order. Sorts them.
    pub fn union_of(ranges: &mut [Range]) -> Ranges {
        ranges.sort_unstable_by_key(|range| range.start);
        let mut merged = SmallVec::<[Range; 2]>::new();
        for &range in ranges.iter().filter(|range| range.start < range.end) {
            match merged.last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => merged.push(range),
            }
        }
        Ranges(merged)
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Range> + '_ {
        self.0.iter().copied()
    }

    /// The number of points.
    pub fn length(&self) -> u32 {
        self.iter().map(|range| range.end - range.start).sum()
    }

    /// The distance from the first point to the last.
    pub fn extent(&self) -> u32 {
        self.0.last().map_or(0, |last| last.end - self.0[0].start)
    }

    /// The first range that ends after `point`.
    #[inline]
    pub fn reaching_past(&self, point: u32) -> Option<Range> {
        self.0.get(self.0.partition_point(|range| range.end <= point)).copied()
    }

    pub fn contains(&self, point: u32) -> bool {
        self.reaching_past(point).is_some_and(|range| range.start <= point)
    }

    pub fn overlaps(&self, other: &Ranges) -> bool {
        let (short, long) = if self.0.len() <= other.0.len() { (self, other) } else { (other, self) };
        short.iter().any(|range| long.reaching_past(range.start).is_some_and(|found| found.start < range.end))
    }

    pub fn insert(&mut self, mut range: Range) {
        let first = self.0.partition_point(|other| other.end < range.start);
        let last = self.0.partition_point(|other| other.start <= range.end);
        if first == last {
            return self.0.insert(first, range);
        }
        (range.start, range.end) = (range.start.min(self.0[first].start), range.end.max(self.0[last - 1].end));
        self.0[first] = range;
        self.0.drain(first + 1..last);
    }

    pub fn add(&mut self, other: &Ranges) {
        other.iter().for_each(|range| self.insert(range));
    }
}
