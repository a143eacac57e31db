//! How a histogram divides time.

use std::ops::RangeInclusive;

use crate::format::SECOND;

const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// The widths that read well on an axis, as multiples of each unit.
const ROUND_WIDTHS: [(u64, &[u64]); 4] = [
    (SECOND, &[1, 2, 5, 10, 15, 30]),
    (MINUTE, &[1, 2, 3, 5, 10, 15, 30]),
    (HOUR, &[1, 2, 6, 8, 12]),
    (DAY, &[1, 2, 3, 5, 7, 14, 30]),
];

#[derive(Clone, Copy)]
pub(super) struct Buckets {
    start: u64,
    width: u64,
    pub count: usize,
}

impl Buckets {
    pub const MOST: usize = 1001;

    /// For a query without a histogram.
    pub const ONE: Self = Self {
        start: u64::MAX,
        width: 1,
        count: 1,
    };

    pub fn covering(span: &RangeInclusive<u64>, target: usize) -> Self {
        let widest = (span.end() - span.start()) / target.max(1) as u64;
        let widths = ROUND_WIDTHS
            .iter()
            .flat_map(|(unit, multiples)| multiples.iter().map(move |multiple| multiple * unit));
        let width = widths.filter(|&width| width <= widest).max();
        let width = width.unwrap_or(SECOND);
        let start = span.start() / width * width;
        let end = (span.end() / width * width).saturating_add(width);
        let steps = ((end - start) / width).clamp(1, Self::MOST as u64 - 1);
        Self {
            start,
            width: (end - start).max(1) / steps,
            count: steps as usize + 1,
        }
    }

    #[inline(always)]
    pub fn index(&self, time: u64) -> u16 {
        (time.saturating_sub(self.start) / self.width).min(self.count as u64 - 1) as u16
    }

    pub fn start_of(&self, index: usize) -> u64 {
        self.start
            .saturating_add(self.width.saturating_mul(index as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_hour_has_242_buckets_of_15_seconds() {
        let buckets = Buckets::covering(&(DAY..=DAY + HOUR), 150);
        assert_eq!((buckets.count, buckets.width), (242, 15 * SECOND));
    }

    #[test]
    fn extreme_spans_stay_in_range() {
        for span in [0..=0, 0..=u64::MAX, u64::MAX..=u64::MAX] {
            for target in [0, 150, usize::MAX] {
                let buckets = Buckets::covering(&span, target);
                assert!((2..=Buckets::MOST).contains(&buckets.count));
                assert!(usize::from(buckets.index(u64::MAX)) < buckets.count);
            }
        }
    }
}
