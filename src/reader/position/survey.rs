//! Whether the clocks of a set of files disagree enough to call for a replay.

use crate::Result;
use crate::file::Direction;
use crate::reader::file_cursor::FileCursor;
use crate::reader::merge::Merge;
use crate::reader::merge::order::{Key, Order};

/// Up to this many entries, the search for a cycle looks at each. Above, only at the ends of files.
const MOST_ENTRIES_SURVEYED: u64 = 2048;
/// Above this many files, it first asks the headers, rather than touch each file's first entry.
const MOST_FILES_SURVEYED: usize = 32;
/// The search is quadratic in files.
const MOST_FILES_SIMULATED: usize = 512;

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
    let mut ends = file_keys(merge, false).concat();
    Ok(merge.order.agrees_with_clock(&mut ends))
}

/// Whether offers are seen to beat each other in a circle. libsystemd's order then depends on the
/// directory, and it loses entries.
pub(super) fn has_cycle(merge: &mut Merge) -> bool {
    let files = merge.cursors.len();
    if !(3..=MOST_FILES_SIMULATED).contains(&files) || merge.is_one_series() {
        return false;
    }
    let Merge { cursors, order, .. } = merge;
    if files > MOST_FILES_SURVEYED {
        let tail_key = |cursor: &mut FileCursor| {
            let tail = cursor.tail().ok()??;
            Some(order.key(cursor.file.header().seqnum_id, &tail))
        };
        let mut tails: Vec<Key> = cursors.iter_mut().filter_map(tail_key).collect();
        if order.agrees_with_clock(&mut tails) {
            return false;
        }
    }
    let entries = cursors
        .iter()
        .map(|cursor| cursor.file.header().n_entries)
        .fold(0, u64::saturating_add);
    let keys = file_keys(merge, entries <= MOST_ENTRIES_SURVEYED);
    !merge.order.agrees_with_clock(&mut keys.concat())
        && [Direction::Forward, Direction::Backward]
            .into_iter()
            .any(|direction| meets_cycle(&merge.order, &keys, direction))
}

/// For each file, the keys of all its entries or of its first and last.
fn file_keys(merge: &mut Merge, of_all: bool) -> Vec<Vec<Key>> {
    let Merge { cursors, order, .. } = merge;
    let keys = |cursor: &mut FileCursor| {
        let series = cursor.file.header().seqnum_id;
        if !of_all {
            let first = cursor.despite_damage(|cursor| Ok(cursor.first()?));
            let ends = [first.ok().flatten().flatten(), cursor.tail().ok().flatten()];
            return ends
                .iter()
                .flatten()
                .map(|entry| order.key(series, entry))
                .collect();
        }
        let mut walk = FileCursor::new(cursor.file.clone(), None);
        let mut keys = Vec::new();
        while let Ok(Some(entry)) = walk.advance() {
            keys.push(Key {
                seqnum: walk.ordering_seqnum(&entry),
                ..order.key(series, &entry)
            });
        }
        keys
    };
    cursors.iter_mut().map(keys).collect()
}

/// Merges the files as libsystemd does, and looks for a step at which no offer beats all others.
fn meets_cycle(order: &Order, files: &[Vec<Key>], direction: Direction) -> bool {
    let mut passed = vec![0; files.len()];
    let beats = |a: &Key, b: &Key| direction.orient(order.compare(a, b)).is_lt();
    loop {
        let offer = |(file, keys): (usize, &Vec<Key>)| {
            Some((file, *keys.get(direction.index(passed[file], keys.len()))?))
        };
        let mut offers = files.iter().enumerate().filter_map(offer);
        let Some((file, best)) = offers.clone().reduce(|best, other| {
            if beats(&other.1, &best.1) {
                other
            } else {
                best
            }
        }) else {
            return false;
        };
        if offers.any(|(_, other)| beats(&other, &best)) {
            return true;
        }
        passed[file] += 1;
    }
}
