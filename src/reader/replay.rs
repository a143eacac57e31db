//! Exact positions in file sets whose clocks disagree.
//!
//! There, what follows an entry depends on how the read got to it, so no search can tell. The
//! straight read is replayed instead, and milestones make the next replay short.

use super::file_cursor::FileCursor;
use super::merge::Merge;
use super::order::{Key, Order};
use crate::Result;
use crate::file::{Direction, END, START};
use crate::format::EntryObject;

/// Above this many files, the survey trusts headers rather than touch each file's first entry.
const MOST_FILES_SURVEYED: usize = 32;
/// The search for a cycle is quadratic in files.
const MOST_FILES_SIMULATED: usize = 512;

/// Points of one straight read: each holds the frontier of every file.
pub(super) struct Milestones {
    direction: Direction,
    frontiers: Vec<Box<[u64]>>,
    /// The entries from one milestone to the next.
    stretch: usize,
}

impl Milestones {
    pub fn new(direction: Direction, files: usize) -> Self {
        Self {
            direction,
            frontiers: vec![vec![START + 1; files].into()],
            // Restoring a milestone costs a seek in every file, so shorter ones would save little.
            stretch: 32 + 2 * files,
        }
    }

    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// Leaves `merge` as the straight read is just after the entry at `stop`, a slot and an offset,
    /// or at its end if there is no `stop`. Gives the entries since the last milestone before that.
    /// `None` if the straight read does not deliver `stop`.
    pub fn replay(
        &mut self,
        merge: &mut Merge,
        stop: Option<(usize, u64)>,
    ) -> Result<Option<Vec<(usize, EntryObject)>>> {
        let direction = self.direction;
        let is_past = |frontier: &dyn Fn(usize) -> u64| {
            stop.is_some_and(|(slot, offset)| frontier(slot) > direction.ordinal(offset))
        };
        let mut milestone = self
            .frontiers
            .partition_point(|at| !is_past(&|slot| at[slot]))
            - 1;
        self.restore(merge, milestone)?;
        let mut entries = Vec::new();
        while let Some((slot, entry)) = merge.next()? {
            entries.push((slot, entry));
            if is_past(&|slot| merge.frontier(slot)) {
                return Ok((stop == Some((slot, entry.offset))).then_some(entries));
            }
            if entries.len() == self.stretch {
                entries.clear();
                milestone += 1;
                if milestone == self.frontiers.len() {
                    self.frontiers.push(
                        (0..merge.cursors.len())
                            .map(|slot| merge.passed_until(slot))
                            .collect(),
                    );
                }
            }
        }
        Ok(stop.is_none().then_some(entries))
    }

    fn restore(&self, merge: &mut Merge, milestone: usize) -> Result<()> {
        merge.start_at_point(self.direction, |slot, cursor, _| {
            cursor.restart(self.direction);
            match self.frontiers[milestone][slot] {
                END => {
                    cursor.skip_to_end();
                    Ok(None)
                }
                frontier => {
                    cursor.jump(frontier);
                    cursor.advance()
                }
            }
        })
    }

    /// The stretch of the straight read that ends just before the entry at `stop`, or at the end.
    /// It is empty only at the start.
    pub fn stretch_before(
        &mut self,
        merge: &mut Merge,
        stop: Option<(usize, u64)>,
    ) -> Result<Option<Vec<(usize, EntryObject)>>> {
        let Some(mut entries) = self.replay(merge, stop)? else {
            return Ok(None);
        };
        entries.truncate(entries.len() - usize::from(stop.is_some()));
        let reached = |at: &[u64]| stop.is_none_or(|(slot, offset)| at[slot] <= offset);
        if let (true, Some(earlier)) = (
            entries.is_empty(),
            self.frontiers
                .partition_point(|at| reached(at))
                .checked_sub(2),
        ) {
            self.restore(merge, earlier)?;
            for _ in 0..self.stretch {
                entries.extend(merge.next()?);
            }
        }
        Ok(Some(entries))
    }
}

/// Whether searching each file for an entry's place finds what the straight read would.
pub(super) fn searches_are_exact(merge: &mut Merge) -> Result<bool> {
    if merge.is_one_series() {
        return Ok(true);
    }
    for cursor in &mut merge.cursors {
        let rises = cursor
            .despite_damage(|cursor| Ok(cursor.last()?.is_none() || cursor.clock_rises()?))?;
        if rises == Some(false) {
            return Ok(false);
        }
    }
    let mut ends = file_ends(merge).concat();
    Ok(merge.order.agrees_with_clock(&mut ends))
}

/// Whether the ends of the files show offers that beat each other in a circle. libsystemd's order
/// then depends on the directory, and it loses entries.
pub(super) fn has_cycle(merge: &mut Merge) -> bool {
    let files = merge.cursors.len();
    if !(3..=MOST_FILES_SIMULATED).contains(&files) || merge.is_one_series() {
        return false;
    }
    if files > MOST_FILES_SURVEYED {
        let Merge { cursors, order, .. } = merge;
        let tail_key = |cursor: &mut FileCursor| {
            let tail = cursor.tail().ok()??;
            Some(order.key(cursor.file.header().seqnum_id, &tail))
        };
        let mut tails: Vec<Key> = cursors.iter_mut().filter_map(tail_key).collect();
        if order.agrees_with_clock(&mut tails) {
            return false;
        }
    }
    let ends = file_ends(merge);
    !merge.order.agrees_with_clock(&mut ends.concat())
        && [Direction::Forward, Direction::Backward]
            .into_iter()
            .any(|direction| meets_cycle(&merge.order, &ends, direction))
}

/// The keys of each file's first and last entry.
fn file_ends(merge: &mut Merge) -> Vec<[Key; 2]> {
    let Merge { cursors, order, .. } = merge;
    let keys = |cursor: &mut FileCursor| {
        let ends: [EntryObject; 2] = cursor.ends().ok()??.into();
        Some(ends.map(|entry| order.key(cursor.file.header().seqnum_id, &entry)))
    };
    cursors.iter_mut().filter_map(keys).collect()
}

/// Merges files of two entries each, and looks for a step at which no offer beats all others.
fn meets_cycle(order: &Order, files: &[[Key; 2]], direction: Direction) -> bool {
    let mut passed = vec![0; files.len()];
    let beats = |a: &Key, b: &Key| direction.orient(order.compare(a, b)).is_lt();
    loop {
        let offers = (0..files.len()).filter(|&file| passed[file] < 2);
        let mut offers = offers.map(|file| (file, &files[file][direction.index(passed[file], 2)]));
        let Some((file, best)) = offers
            .clone()
            .reduce(|best, other| if beats(other.1, best.1) { other } else { best })
        else {
            return false;
        };
        if offers.any(|(_, other)| beats(other, best)) {
            return true;
        }
        passed[file] += 1;
    }
}
