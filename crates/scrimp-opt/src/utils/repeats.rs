//! Finds the repeated runs in a text of numbers, by sorting its suffixes one symbol deeper at a time.

/// A symbol that equals no other. The text must end with one.
pub const UNIQUE: u32 = u32::MAX;

/// Calls `visit` with each run of at most `longest` symbols that occurs twice or more: its length, its starts in
/// ascending order, and whether they all go on with the same symbol. Occurrences may overlap.
pub fn for_each_repeat(text: &[u32], longest: usize, mut visit: impl FnMut(usize, &[u32], bool)) {
    let mut starts: Vec<u32> = (0..text.len() as u32).filter(|&start| text[start as usize] != UNIQUE).collect();
    let mut pending = vec![(0, 0..starts.len())];
    while let Some((length, range)) = pending.pop() {
        let next = |start: &u32| text[*start as usize + length];
        let group = &mut starts[range.clone()];
        let continues = length < longest
            && group
                .first()
                .is_some_and(|first| next(first) != UNIQUE && group.iter().all(|start| next(start) == next(first)));
        if length > 0 {
            visit(length, group, continues);
        }
        if length == longest {
            continue;
        } else if !continues {
            group.sort_unstable_by_key(|start| u64::from(next(start)) << 32 | u64::from(*start));
        }
        let mut first = range.start;
        for same in group.chunk_by(|left, right| next(left) == next(right)) {
            if same.len() > 1 && next(&same[0]) != UNIQUE {
                pending.push((length + 1, first..first + same.len()));
            }
            first += same.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn finds_what_counting_every_run_finds() {
        let numbers =
            std::iter::successors(Some(1u32), |state| Some(state.wrapping_mul(1_103_515_245).wrapping_add(12345)));
        let text: Vec<u32> = numbers
            .take(400)
            .map(|state| [0, 0, 0, 1, 1, 2, 3, UNIQUE][state as usize >> 29])
            .chain([UNIQUE])
            .collect();
        let mut expected = BTreeMap::<&[u32], Vec<u32>>::new();
        for length in 1..=6 {
            for (run, start) in text.windows(length).zip(0..).filter(|(run, _)| !run.contains(&UNIQUE)) {
                expected.entry(run).or_default().push(start);
            }
        }
        expected.retain(|_, starts| starts.len() > 1);
        let mut found = BTreeMap::new();
        for_each_repeat(&text, 6, |length, starts, _| {
            _ = found.insert(&text[starts[0] as usize..][..length], starts.to_vec())
        });
        assert_eq!(found, expected);
    }
}
