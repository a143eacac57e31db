//! Which rows have their values counted, when there are more than the budget.

use std::sync::atomic::Ordering::Relaxed;

use portable_atomic::AtomicU64;

use super::{Query, Strategy};

/// Rows are claimed from the shared budget in batches.
const BATCH: u64 = 256;

/// What the threads share. Half of the budget goes to the first rows, and half is spread evenly.
pub(super) struct Sampling {
    first_rows: u64,
    /// After the first rows, one in this many is counted.
    stride: u64,
    claimed: AtomicU64,
}

impl Sampling {
    /// `None` if all `entries` are to be counted.
    pub fn of(query: &Query, entries: u64) -> Option<Self> {
        let applies = query.search.is_empty()
            && query.strategy != Strategy::Compare
            && (query.histogram.is_some() || !query.facets.is_empty());
        let budget = query
            .sampling
            .filter(|budget| applies && (1..entries).contains(budget))?;
        let half = (budget / 2).max(1);
        Some(Self {
            first_rows: half,
            stride: entries.div_ceil(half),
            claimed: AtomicU64::new(0),
        })
    }
}

/// One thread's share.
#[derive(Default)]
pub(super) struct Sampler {
    to_count: u64,
    /// After those.
    to_skip: u64,
}

impl Sampler {
    /// Whether the next row is passed over.
    pub fn skips(&mut self, sampling: &Sampling) -> bool {
        if self.to_count == 0 && self.to_skip == 0 {
            let claimed = sampling.claimed.fetch_add(BATCH, Relaxed);
            (self.to_count, self.to_skip) = match sampling.first_rows.saturating_sub(claimed) {
                0 => (1, sampling.stride - 1),
                left => (left.min(BATCH), 0),
            };
        }
        let skips = self.to_count == 0;
        match skips {
            true => self.to_skip -= 1,
            false => self.to_count -= 1,
        }
        skips
    }
}
