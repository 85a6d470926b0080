//! Finds the start of a record in the middle of a file, without reading what comes before.
//!
//! A line end is either within a quoted field or not. The text after it is read both ways, and the first place where
//! both readings start a record is right whichever was true. A reading is also ruled out by a field that never closes.

use super::Dialect;
use super::fields::Ending;
use crate::MAX_LINE_BYTES;

pub struct BoundarySearch {
    dialect: Dialect,
    /// What either reading has yet to pass. At first, an opening quote stands in place of the line end.
    window: Vec<u8>,
    /// The offset in the file of the window.
    offset: u64,
    /// Where in the window each reading starts its next record.
    readings: [usize; 2],
    /// How many bytes without a quote came first. They are not kept, since neither reading can change within them.
    unquoted: usize,
    line_start: u64,
}

impl BoundarySearch {
    /// A search from `line_start`, which follows a line end. There is none to do if nothing is ever quoted.
    pub fn new(dialect: Dialect, line_start: u64) -> Option<Self> {
        let window = vec![dialect.quote?];
        Some(Self { dialect, window, offset: line_start - 1, readings: [0, 1], unquoted: 0, line_start })
    }

    /// Takes the next whole lines of the file, and gives the offset of a record once it is certain.
    pub fn feed(&mut self, lines: &[u8], is_last: bool) -> Option<u64> {
        let nothing_quoted_yet = self.readings == [0, 1] && self.window.len() == 1;
        if nothing_quoted_yet && memchr::memchr(self.window[0], lines).is_none() {
            self.unquoted += lines.len();
            self.offset += lines.len() as u64;
            return (is_last || self.unquoted > MAX_LINE_BYTES).then_some(self.line_start);
        }
        self.window.extend_from_slice(lines);
        let mut fields = Vec::new();
        loop {
            self.readings.sort_unstable();
            let [behind, ahead] = self.readings;
            if behind == ahead {
                return Some(self.offset + ahead as u64);
            }
            match self.dialect.split(&self.window[behind..], &mut fields) {
                (length, Ending::Unclosed) if is_last || length > MAX_LINE_BYTES => {
                    // The earliest answer, so that a search from further on never gives one before it.
                    let has_moved = self.offset + behind as u64 >= self.line_start + self.unquoted as u64;
                    return Some(if has_moved { self.offset + ahead as u64 } else { self.line_start });
                }
                (_, Ending::Unclosed) => break,
                (length, _) => self.readings[0] += length,
            }
        }
        let passed = self.readings[0];
        self.window.drain(..passed);
        self.offset += passed as u64;
        self.readings = self.readings.map(|at| at - passed);
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn search(text: &[u8], line_start: usize, lines_at_once: usize) -> usize {
        let mut search = BoundarySearch::new(Dialect::default(), line_start as u64).unwrap();
        let lines: Vec<&[u8]> = text[line_start..].split_inclusive(|&byte| byte == b'\n').collect();
        let found = lines.chunks(lines_at_once).find_map(|lines| search.feed(&lines.concat(), false));
        found.or_else(|| search.feed(&[], true)).unwrap() as usize
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]
        #[test]
        fn every_search_ends_at_a_record_and_none_overtakes_a_later_one(
            records in prop::collection::vec(prop::collection::vec(r#"(a[a"]?)?|"([a,\n]|""){0,5}""#, 1..4), 1..20),
            lines_at_once in 1..4usize,
        ) {
            let (mut text, mut starts) = (Vec::new(), Vec::new());
            for record in &records {
                text.extend((record.join(",") + "\n").bytes());
                starts.push(text.len());
            }
            let found: Vec<usize> = memchr::memchr_iter(b'\n', &text).map(|end| search(&text, end + 1, lines_at_once)).collect();
            prop_assert!(found.iter().all(|start| starts.contains(start)), "{found:?} {starts:?}");
            prop_assert!(found.is_sorted(), "{found:?}");
        }
    }
}
