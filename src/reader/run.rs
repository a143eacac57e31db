//! Entries read ahead from a file that keeps winning. One tight loop checks them, so their cache
//! misses overlap, and a step has little left to do.

use super::file_cursor::FileCursor;
use super::order::{Criterion, Key};
use crate::Id128;
use crate::file::Direction;
use crate::format::EntryObject;

const LONGEST: usize = 32;

/// The ordinals below which the leading file's entries beat all its opponents, with no comparing.
/// It makes files that do not overlap cost nothing.
#[derive(Clone, Copy)]
pub(super) struct Horizon {
    direction: Direction,
    boot_id: Id128,
    seqnum: u64,
    monotonic: u64,
    realtime: u64,
}

impl Horizon {
    /// For a leader in this boot that has no opponent.
    pub fn open(direction: Direction, boot_id: Id128) -> Self {
        Self {
            direction,
            boot_id,
            seqnum: u64::MAX,
            monotonic: u64::MAX,
            realtime: u64::MAX,
        }
    }

    /// Takes in an opponent that the leader has just beaten by `criterion`.
    pub fn narrow(&mut self, criterion: Criterion, opponent: &Key) {
        let (limit, value) = match criterion {
            Criterion::Seqnum => (&mut self.seqnum, opponent.seqnum),
            Criterion::Monotonic => (&mut self.monotonic, opponent.monotonic),
            Criterion::Realtime => (&mut self.realtime, opponent.realtime),
            Criterion::BootRank => return,
        };
        *limit = self.direction.ordinal(value).min(*limit);
    }

    #[inline(always)]
    pub fn admits(&self, seqnum: u64, entry: &EntryObject) -> bool {
        self.direction.ordinal(seqnum) < self.seqnum
            && self.direction.ordinal(entry.monotonic) < self.monotonic
            && self.direction.ordinal(entry.realtime) < self.realtime
            && entry.boot_id == self.boot_id
    }
}

/// The leader's next entries. Its cursor moves only as they are taken, so a run can be dropped at
/// any time.
#[derive(Default)]
pub(super) struct Run {
    taken: usize,
    filled: usize,
    /// How many items of the file's list come before the run.
    passed: usize,
    entries: [EntryObject; LONGEST],
}

impl Run {
    #[inline]
    pub fn clear(&mut self) {
        self.filled = 0;
    }

    /// Each run in a row is twice as long as the last, so a short read pays for little.
    #[inline(never)]
    pub fn fill(&mut self, cursor: &mut FileCursor, horizon: Horizon) {
        let room = &mut self.entries[..(2 * self.filled).clamp(2, LONGEST)];
        self.passed = cursor.entries.passed();
        self.taken = 0;
        self.filled = cursor.look_ahead(
            room,
            #[inline(always)]
            |entry| horizon.admits(entry.seqnum, entry),
        );
    }

    #[inline(always)]
    pub fn take(&mut self, cursor: &mut FileCursor) -> Option<&EntryObject> {
        let entry = &self.entries[self.taken % LONGEST];
        if self.taken >= self.filled || cursor.repair.is_some() || !cursor.file.still_holds(entry) {
            return None;
        }
        self.taken += 1;
        cursor.pass(self.passed + self.taken, entry.offset);
        Some(entry)
    }
}
