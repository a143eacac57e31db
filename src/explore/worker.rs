//! One thread's share of a pass, and the traversal: counting from the items of each entry.

use std::collections::BTreeSet;
use std::ops::{ControlFlow, RangeInclusive};
use std::sync::atomic::Ordering::Relaxed;

use super::dictionary::UNSAMPLED;
use super::items::Items;
use super::page::Page;
use super::pass::Pass;
use super::plan::{PROBED, Task, header_times};
use super::postings::Marks;
use super::tally::{RowTally, ValueTally};
use crate::file::JournalFile;
use crate::format::EntryObject;
use crate::reader::{FileCursor, Merge};
use crate::{Direction, Result};

/// How many entries are read between two looks at whether to stop.
const WATCH_INTERVAL: u64 = 4096;

pub(super) struct Worker<'a> {
    pub pass: &'a Pass<'a>,
    pub rows: RowTally,
    pub values: ValueTally,
    pub fields: BTreeSet<String>,
    pub marks: Marks,
    items: Items,
    /// How many rows sampling is still to count, and how many to pass over after those.
    claimed: u64,
    skips: u64,
}

impl Pass<'_> {
    /// Visits the entries of a task that pass the filters and were committed in time. Gives the number
    /// of entries looked at.
    #[inline(always)]
    pub fn walk(
        &self,
        files: &[JournalFile],
        offsets: &RangeInclusive<u64>,
        direction: Direction,
        watch: &mut dyn FnMut(),
        mut visit: impl FnMut(&JournalFile, &EntryObject) -> Result<ControlFlow<()>>,
    ) -> Result<u64> {
        let cursor = |file: &JournalFile| FileCursor::new(file.clone(), self.selection.clone());
        let ends = [*offsets.start(), *offsets.end()].map(|end| direction.ordinal(end));
        let (first, last) = (ends[direction.index(0, 2)], ends[direction.index(1, 2)]);
        let mut merge = Merge::new(files.iter().map(cursor).collect());
        let is_merged = files.len() > 1;
        if is_merged {
            merge.rewind(direction)?;
        } else {
            merge.cursors[0].restart(direction);
            merge.cursors[0].jump(first);
        }
        let mut examined = 0;
        loop {
            let next = match is_merged {
                true => next_merged(&mut merge)?,
                false => merge.cursors[0].advance()?.map(|entry| (0, entry)),
            };
            let Some((slot, entry)) = next else { break };
            if direction.ordinal(entry.offset) > last {
                break;
            }
            examined += 1;
            if self.commit_times.contains(&entry.realtime)
                && visit(&merge.cursors[slot].file, &entry)?.is_break()
            {
                break;
            }
            if examined % WATCH_INTERVAL == 0 {
                self.examined.fetch_add(WATCH_INTERVAL, Relaxed);
                watch();
                if self.is_stopped.load(Relaxed) {
                    break;
                }
            }
        }
        self.examined.fetch_add(examined % WATCH_INTERVAL, Relaxed);
        Ok(examined)
    }
}

#[inline(never)]
fn next_merged(merge: &mut Merge) -> Result<Option<(usize, EntryObject)>> {
    merge.next()
}

impl<'a> Worker<'a> {
    pub fn new(pass: &'a Pass<'a>) -> Self {
        Self {
            pass,
            rows: RowTally {
                statistics: Default::default(),
                page: Page::new(pass.query),
            },
            values: ValueTally::new(pass.dictionary.names.len()),
            fields: BTreeSet::new(),
            marks: Marks::default(),
            items: Items::new(pass.plan.entries),
            claimed: 0,
            skips: 0,
        }
    }

    pub fn work(&mut self, watch: &mut dyn FnMut()) -> Result<()> {
        watch();
        while let Some(task) = self.pass.next_task() {
            if !self.is_past_page(task) {
                let rest = self.count_from_postings(task, watch)?;
                if !rest.is_empty() {
                    self.traverse(task, &rest, watch)?;
                }
            }
            if task.is_first {
                task.files.iter().for_each(|file| self.survey(file));
            }
            task.files.iter().for_each(|file| file.charge(PROBED));
            watch();
        }
        self.rows.statistics.values_read = self.items.values_read();
        Ok(())
    }

    pub fn absorb(&mut self, other: Self) {
        self.rows.absorb(other.rows);
        self.values.absorb(other.values);
        self.fields.extend(other.fields);
    }

    /// Whether the headers show that no entry of `task` is needed.
    fn is_past_page(&mut self, task: &Task) -> bool {
        let query = self.pass.query;
        let mut is_past = |file| {
            header_times(file, query).is_some_and(|times| {
                let ends = [*times.start(), *times.end()];
                self.rows.page.turns_away(ends[query.direction.index(0, 2)])
            })
        };
        query.passes_over() && task.files.iter().all(&mut is_past)
    }

    fn traverse(
        &mut self,
        task: &Task,
        offsets: &RangeInclusive<u64>,
        watch: &mut dyn FnMut(),
    ) -> Result<()> {
        let pass = self.pass;
        let query = pass.query;
        // The kernel reads ahead only forwards.
        let direction = match query.stop_when_full {
            true => query.direction,
            false => Direction::Forward,
        };
        let passes_over = query.passes_over();
        let needs_items =
            query.source_time || !query.search.is_empty() || !pass.dictionary.names.is_empty();
        let examined = pass.walk(&task.files, offsets, direction, watch, |file, entry| {
            if passes_over && self.rows.page.turns_away(entry.realtime) {
                return Ok(match task.clock_rises {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                });
            }
            if !needs_items {
                self.rows.add(entry.realtime, file, entry);
            } else if (pass.sampling.is_none() || !self.leaves_unsampled(file, entry))
                && let Some((time, values)) = self.items.row(pass, &mut self.values, file, entry)?
            {
                self.rows.add(time, file, entry);
                self.values.add_row(pass, values, pass.buckets.index(time));
            }
            Ok(ControlFlow::Continue(()))
        })?;
        self.rows.statistics.examined += examined;
        Ok(())
    }

    /// Whether sampling passes over `entry`, which is then counted by its commit time alone.
    fn leaves_unsampled(&mut self, file: &JournalFile, entry: &EntryObject) -> bool {
        /// Rows are claimed from the shared budget in batches.
        const BATCH: u64 = 256;
        let pass = self.pass;
        let (exact, stride) = pass.sampling.unwrap_or_default();
        // Only its source time can tell whether an entry in the slack is a row at all.
        if entry.realtime > *pass.row_times.end() {
            return false;
        }
        if self.claimed == 0 && self.skips == 0 {
            let claimed = pass.sampled.fetch_add(BATCH, Relaxed);
            self.claimed = exact.saturating_sub(claimed).clamp(1, BATCH);
            self.skips = if claimed >= exact { stride - 1 } else { 0 };
        }
        if self.claimed > 0 {
            self.claimed -= 1;
            return false;
        }
        self.skips -= 1;
        self.rows.add(entry.realtime, file, entry);
        self.rows.statistics.unsampled += 1;
        let bucket = pass.buckets.index(entry.realtime);
        self.values.add_to_bucket(UNSAMPLED, bucket, 1);
        true
    }
}
