//! The files, cut into tasks that threads can do apart.

use std::ops::RangeInclusive;

use super::Query;
use crate::file::{END, JournalFile, START};
use crate::reader::{FileCursor, Span, group_by_spans};
use crate::{Direction, Result, threads};

/// Fewer entries than this are read sooner than a thread starts.
const ENTRIES_PER_THREAD: u64 = 2048;
const FILES_PER_THREAD: usize = 8;
const MANY_FILES: usize = 256;
/// About what becomes resident when the ends and the indexes of a file are looked at.
pub(super) const PROBED: u64 = 256 << 10;
/// The bytes of one piece: enough to pay for finding its start, and few enough to share out evenly.
const PIECE_SIZE: RangeInclusive<u64> = 256 << 10..=8 << 20;

/// Entries that no other task has.
pub(super) struct Task {
    /// Several if they may hold the same entry, and must be merged.
    pub files: Vec<JournalFile>,
    /// The part of a single file.
    pub offsets: RangeInclusive<u64>,
    /// Whether commit times are known never to fall.
    pub clock_rises: bool,
    /// Whether this is the first task of its files.
    pub is_first: bool,
}

pub(super) struct Plan {
    /// Those that are likeliest to fill the page come first.
    pub tasks: Vec<Task>,
    /// The files that have no entry in the time range.
    pub idle: Vec<JournalFile>,
    pub threads: usize,
    /// About how many entries lie in the time range.
    pub entries: u64,
    /// The files that were cut up as healthy.
    divided: Vec<JournalFile>,
}

/// About how many entries of `file` were committed in `window`, if they came evenly.
pub(super) fn entries_within(file: &JournalFile, window: &RangeInclusive<u64>) -> u64 {
    let header = file.header();
    let (head, tail) = (header.head_entry_realtime, header.tail_entry_realtime);
    // A damaged count must not size anything.
    let entries = header.n_entries.min(file.arena().bytes.len() as u64 / 64);
    if head >= tail {
        return entries;
    }
    let overlap = tail
        .min(*window.end())
        .saturating_sub(head.max(*window.start()));
    (entries as f64 * overlap as f64 / (tail - head) as f64).ceil() as u64
}

/// The part of `offsets` that lies between the hash tables and the last object.
pub(super) fn populated(file: &JournalFile, offsets: &RangeInclusive<u64>) -> (u64, u64) {
    let header = file.header();
    let tables_end = header
        .data_hash_table_offset
        .saturating_add(header.data_hash_table_size);
    let end = header
        .tail_object_offset
        .min(file.arena().bytes.len() as u64);
    (tables_end.max(*offsets.start()), end.min(*offsets.end()))
}

/// The commit times that `file` can hold, if the query lets its header say.
pub(super) fn header_times(file: &JournalFile, query: &Query) -> Option<RangeInclusive<u64>> {
    let (head, tail) = (
        file.header().head_entry_realtime,
        file.header().tail_entry_realtime,
    );
    // If the clock went back, the ends say nothing about what lies between them.
    (query.trust_headers && head <= tail)
        .then(|| head.saturating_sub(query.slack)..=tail.saturating_add(query.slack))
}

/// A file that may have entries in the time range.
struct Probed {
    cursor: FileCursor,
    /// Where they are, if its clock rises.
    offsets: Option<RangeInclusive<u64>>,
    spans: Vec<Span>,
}

impl Probed {
    fn new(
        file: &JournalFile,
        window: &RangeInclusive<u64>,
        is_alone: bool,
    ) -> Result<Option<Self>> {
        let mut cursor = FileCursor::new(file.clone(), None);
        let mut offsets = cursor.offsets_by_clock(window)?;
        if let Some(range) = &offsets
            && cursor.ends()?.is_none_or(|(first, last)| {
                *range.start() > last.offset || *range.end() < first.offset
            })
        {
            return Ok(None);
        }
        let spans = if is_alone {
            Vec::new()
        } else {
            cursor.spans(0)?
        };
        // Salvage may have brought in entries that the search did not see.
        offsets.take_if(|_| cursor.file.repair().is_some());
        Ok(Some(Self {
            cursor,
            offsets,
            spans,
        }))
    }

    /// One for each of `files`, in their order. Page faults make this worth sharing out.
    fn all(
        files: &[&JournalFile],
        window: &RangeInclusive<u64>,
        threads: usize,
    ) -> Result<Vec<Option<Self>>> {
        let probe = |file: &&JournalFile| {
            let probed = Self::new(file, window, files.len() == 1);
            // The tasks need these pages again, so they are kept unless there are very many.
            if files.len() > MANY_FILES {
                file.charge(PROBED);
            }
            probed
        };
        let (threads, mut all) = (threads.min(files.len() / FILES_PER_THREAD), Vec::new());
        threads::map_in_order(threads, files, probe, |_, probed| all.push(probed));
        all.into_iter().collect()
    }
}

impl Plan {
    pub fn new(files: &[JournalFile], window: &RangeInclusive<u64>, query: &Query) -> Result<Self> {
        let direction = query.direction;
        let is_near = |file: &&JournalFile| {
            header_times(file, query)
                .is_none_or(|times| times.start() <= window.end() && times.end() >= window.start())
        };
        let (near, far): (Vec<_>, Vec<_>) = files.iter().partition(is_near);
        let entries = near
            .iter()
            .map(|file| entries_within(file, window))
            .sum::<u64>();
        let useful = ((entries / ENTRIES_PER_THREAD) as usize).max(near.len() / FILES_PER_THREAD);
        let threads = match query.threads {
            0 => threads::up_to(useful),
            threads => threads,
        };
        let mut plan = Self {
            tasks: Vec::new(),
            idle: far.into_iter().cloned().collect(),
            threads: threads.min(useful).max(1),
            entries,
            divided: Vec::new(),
        };
        let (mut cursors, mut spans, mut bytes) = (Vec::new(), Vec::new(), 0);
        let mut narrowed = foldhash::HashMap::default();
        for (&file, probed) in near.iter().zip(Probed::all(&near, window, plan.threads)?) {
            let Some(mut probed) = probed else {
                plan.idle.push(file.clone());
                continue;
            };
            let (start, end) = populated(file, probed.offsets.as_ref().unwrap_or(&(START..=END)));
            bytes += end.saturating_sub(start);
            narrowed.insert(file.serial(), probed.offsets);
            probed
                .spans
                .iter_mut()
                .for_each(|span| span.slot = cursors.len());
            spans.extend(probed.spans);
            cursors.push(probed.cursor);
        }
        let piece_size =
            (bytes / (4 * plan.threads as u64)).clamp(*PIECE_SIZE.start(), *PIECE_SIZE.end());

        let mut groups = group_by_spans(cursors, spans)?;
        groups.sort_by_key(|group| {
            let header = group[0].file.header();
            direction.ordinal(match direction {
                Direction::Forward => header.head_entry_realtime,
                Direction::Backward => header.tail_entry_realtime,
            })
        });
        for group in groups {
            let files: Vec<_> = group.into_iter().map(|cursor| cursor.file).collect();
            match &files[..] {
                [file] if file.repair().is_none() => {
                    let offsets = narrowed.remove(&file.serial()).flatten();
                    plan.divide(file, offsets, piece_size, direction);
                }
                _ => plan.tasks.push(Task {
                    files,
                    offsets: START + 1..=END - 1,
                    clock_rises: false,
                    is_first: true,
                }),
            }
        }
        plan.threads = plan.threads.min(plan.tasks.len()).max(1);
        Ok(plan)
    }

    fn divide(
        &mut self,
        file: &JournalFile,
        offsets: Option<RangeInclusive<u64>>,
        piece_size: u64,
        direction: Direction,
    ) {
        let clock_rises = offsets.is_some();
        let offsets = offsets.unwrap_or(START + 1..=END - 1);
        let (start, end) = populated(file, &offsets);
        let pieces = end.saturating_sub(start).div_ceil(piece_size).max(1);
        let boundary = |piece| match piece {
            0 => *offsets.start(),
            _ if piece == pieces => offsets.end() + 1,
            _ => start + (end - start) / pieces * piece,
        };
        for passed in 0..pieces as usize {
            let piece = direction.index(passed, pieces as usize) as u64;
            self.tasks.push(Task {
                files: vec![file.clone()],
                offsets: boundary(piece)..=boundary(piece + 1) - 1,
                clock_rises,
                is_first: passed == 0,
            });
        }
        self.divided.push(file.clone());
    }

    /// Whether damage has come to light. Pieces found through a broken list may have gaps between.
    pub fn is_outdated(&self) -> bool {
        self.divided.iter().any(|file| file.repair().is_some())
    }
}
