//! Sorted lists of entry offsets: a file's main chain, a value's postings, or a list rebuilt in
//! memory. One cursor serves them all, in both directions.

use std::sync::Arc;

use super::{Direction, END, JournalFile, Probe, START};
use crate::format::{Arena, ArrayObject, Cause, DataObject, Fault};

/// How many entries ahead of a scan to start loading: enough to hide a miss in cache and TLB.
const PREFETCH_DISTANCE: usize = 48;

/// The slots of one array, and their place in the list.
#[derive(Clone, Copy, Default)]
struct Segment {
    first_index: usize,
    capacity: usize,
    slots: usize,
}

impl Segment {
    /// The slot at `within`; 0 if there is none.
    #[inline(always)]
    fn slot(&self, arena: Arena<'_>, within: usize) -> u64 {
        if within < self.capacity {
            arena.link(self.slots + within * arena.layout.slot_size())
        } else {
            0
        }
    }
}

/// Random access to a list. Its chain of arrays is walked only as far as it is asked for.
#[derive(Clone, Default)]
pub(crate) struct EntryList {
    len: usize,
    /// The segment used last.
    hot: Segment,
    segments: Vec<Segment>,
    /// A value's first entry, which is stored in its DATA object; else 0.
    inline: u64,
    first_array: u64,
    /// The array behind the last of `segments`.
    last_array: u64,
    /// Its link, as it was when it was read.
    next_array: u64,
    memory: Option<Arc<[u64]>>,
}

impl EntryList {
    pub fn chain(first_array: u64, len: u64) -> Self {
        let mut list = Self::default();
        list.grow(first_array, len);
        list
    }

    pub fn postings(data: &DataObject<'_>) -> Result<Self, Fault> {
        if data.first_entry == 0 && data.n_entries != 0 {
            return Err(Cause::BadCount.at(data.offset));
        }
        Ok(Self {
            inline: data.first_entry,
            ..Self::chain(
                data.entry_array,
                data.n_entries.max((data.first_entry != 0).into()),
            )
        })
    }

    pub fn in_memory(offsets: Arc<[u64]>) -> Self {
        Self {
            len: offsets.len(),
            memory: Some(offsets),
            ..Self::default()
        }
    }

    /// Takes in entries that were appended to a chain.
    pub fn grow(&mut self, first_array: u64, len: u64) {
        self.first_array = first_array;
        self.len = len.min(isize::MAX as u64) as usize;
    }

    /// Leaves out the last items, as long as they lie past `offset`.
    pub fn drop_after(&mut self, arena: Arena<'_>, offset: u64) -> Result<(), Fault> {
        while self.len > 0 && self.get(arena, self.len - 1)? > offset {
            self.len -= 1;
        }
        Ok(())
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The slot at `index` if that takes no search, else 0.
    #[inline(always)]
    pub fn peek(&self, arena: Arena<'_>, index: usize) -> u64 {
        self.hot
            .slot(arena, index.wrapping_sub(self.hot.first_index))
    }

    /// The offset at `index`: aligned and not 0. `index` may be past the declared length.
    #[inline(always)]
    pub fn get(&mut self, arena: Arena<'_>, index: usize) -> Result<u64, Fault> {
        match self.peek(arena, index) {
            offset if offset != 0 && offset.is_multiple_of(8) => Ok(offset),
            _ => self.search(arena, index),
        }
    }

    #[inline(never)]
    fn search(&mut self, arena: Arena<'_>, index: usize) -> Result<u64, Fault> {
        if let Some(offsets) = &self.memory {
            return offsets
                .get(index)
                .copied()
                .ok_or_else(|| Cause::ShortChain.at(0));
        }
        let offset = if index == 0 && self.inline != 0 {
            self.inline
        } else {
            while self.indexes_reached() <= index {
                self.follow_link(|offset| arena.array(offset))?;
            }
            let after = self.segments.partition_point(|s| s.first_index <= index);
            self.hot = self.segments[after - 1];
            self.peek(arena, index)
        };
        match offset {
            0 => {
                let within = (index - self.hot.first_index) * arena.layout.slot_size();
                Err(Cause::EmptySlot.at((self.hot.slots + within) as u64))
            }
            _ if offset.is_multiple_of(8) => Ok(offset),
            _ => Err(Cause::BadLink.at(offset)),
        }
    }

    /// The offset of the array that holds the last item, and how many of its slots are used. Zeros if
    /// no array does.
    pub fn tail_array(&mut self, arena: Arena<'_>) -> Result<(u64, u64), Fault> {
        if self.len <= usize::from(self.inline != 0) {
            return Ok((0, 0));
        }
        self.segments.clear();
        self.last_array = 0;
        self.search(arena, self.len - 1)?;
        Ok((self.last_array, (self.len - self.hot.first_index) as u64))
    }

    /// Walks the chain by copies, which spares a page fault for each array that is never read.
    pub fn chart(&mut self, file: &JournalFile) {
        let mut probe = Probe::default();
        // A fault is met again by whoever gets there.
        while file.is_probed()
            && self.memory.is_none()
            && self.indexes_reached() < self.len
            && self.follow_link(|offset| probe.array(file, offset)).is_ok()
        {}
    }

    fn indexes_reached(&self) -> usize {
        let before_arrays = usize::from(self.inline != 0);
        let last = self.segments.last();
        last.map_or(before_arrays, |last| last.first_index + last.capacity)
    }

    /// Adds one segment. Links must rise, so the walk ends.
    fn follow_link(
        &mut self,
        mut read: impl FnMut(u64) -> Result<ArrayObject, Fault>,
    ) -> Result<(), Fault> {
        let next = match self.last_array {
            0 => self.first_array,
            // The last array gets its link when the list grows.
            last if self.next_array == 0 => read(last)?.next,
            _ => self.next_array,
        };
        if next <= self.last_array {
            let cause = if next == 0 {
                Cause::ShortChain
            } else {
                Cause::Unordered
            };
            return Err(cause.at(self.last_array));
        }
        let array = read(next)?;
        let first_index = self.indexes_reached();
        if self.segments.is_empty() {
            self.segments.reserve(8);
        }
        self.segments.push(Segment {
            first_index,
            capacity: array.capacity,
            slots: array.slots,
        });
        (self.last_array, self.next_array) = (next, array.next);
        Ok(())
    }
}

/// A position in a list. It speaks in ordinals, and moves one way until it is rewound.
#[derive(Clone, Default)]
pub(crate) struct ListCursor {
    pub list: EntryList,
    /// How many items were met, the current one included.
    passed: usize,
    current: u64,
}

impl ListCursor {
    pub fn new(list: EntryList) -> Self {
        Self {
            list,
            passed: 0,
            current: START,
        }
    }

    /// Makes the item at `index` the next one met.
    pub fn place(&mut self, direction: Direction, index: usize) {
        self.passed = direction.index(index, self.list.len);
        self.current = START;
    }

    pub fn rewind(&mut self) {
        self.passed = 0;
        self.current = START;
    }

    /// Passes every item that the list has now.
    pub fn finish(&mut self) {
        self.passed = self.list.len;
        self.current = START;
    }

    /// How many items lie at or after `from`, which is no further than just past the current one.
    pub fn remaining_from(&self, from: u64) -> usize {
        self.list.len - self.passed + usize::from(self.current >= from)
    }

    pub fn passed(&self) -> usize {
        self.passed
    }

    /// Whether the item that follows the current one is the first at or after `from`.
    #[inline(always)]
    pub fn is_just_before(&self, from: u64) -> bool {
        self.current != START && self.current + 1 == from
    }

    /// Fills `offsets` with the slots that begin `gap` items after the next one, and with zeros
    /// where the array ends. The cursor does not move.
    #[inline(always)]
    fn copy_slots(&self, arena: Arena<'_>, direction: Direction, gap: usize, offsets: &mut [u64]) {
        let (hot, size) = (self.list.hot, arena.layout.slot_size());
        let index = direction.index(self.passed + gap, self.list.len);
        let within = index.wrapping_sub(hot.first_index);
        offsets.fill(0);
        if within >= hot.capacity {
            return;
        }
        let (slot, end) = (hot.slots + within * size, hot.slots + hot.capacity * size);
        let put = |(offset, link): (&mut u64, u64)| *offset = link;
        let offsets = offsets.iter_mut();
        match direction {
            Direction::Forward => offsets.zip(arena.slots(slot..end)).for_each(put),
            Direction::Backward => offsets
                .zip(arena.slots(hot.slots..slot + size).rev())
                .for_each(put),
        }
    }

    /// The items that follow the current one, as far as they are in order and in the same array, and
    /// one fewer than `room` holds. The caller checks that they lead to entries.
    #[inline(always)]
    pub fn following<'a>(
        &self,
        arena: Arena<'_>,
        direction: Direction,
        room: &'a mut [u64],
    ) -> &'a [u64] {
        self.copy_slots(arena, direction, 0, room);
        // A slot that leaps ahead would carry the reader past intact entries.
        let rises = |pair: &&[u64; 2]| {
            pair[1] == 0 || direction.ordinal(pair[0]) < direction.ordinal(pair[1])
        };
        let in_order = room.array_windows().take_while(rises).count();
        match direction.ordinal(room[0]) > self.current {
            true => &room[..in_order.min(self.list.len - self.passed)],
            false => &[],
        }
    }

    /// Fills `offsets` with entries that are worth loading ahead of time, or with zeros.
    #[inline(always)]
    pub fn later(&self, arena: Arena<'_>, direction: Direction, offsets: &mut [u64]) {
        self.copy_slots(arena, direction, PREFETCH_DISTANCE, offsets);
    }

    /// Moves to an item that [`Self::following`] gave, which is the `passed`th.
    #[inline(always)]
    pub fn pass(&mut self, passed: usize, ordinal: u64) {
        (self.passed, self.current) = (passed, ordinal);
    }

    #[inline(always)]
    fn ordinal_at(
        &mut self,
        arena: Arena<'_>,
        direction: Direction,
        passed: usize,
    ) -> Result<u64, Fault> {
        let offset = self
            .list
            .get(arena, direction.index(passed, self.list.len))?;
        Ok(direction.ordinal(offset))
    }

    /// Moves to the first item at or after `from`, which is above [`START`] and never falls from
    /// one call to the next. Gives [`END`] if there is none.
    #[inline(always)]
    pub fn seek(
        &mut self,
        arena: Arena<'_>,
        direction: Direction,
        from: u64,
    ) -> Result<u64, Fault> {
        if self.current >= from {
            return Ok(self.current);
        }
        if self.passed >= self.list.len {
            return Ok(END);
        }
        let next = self.ordinal_at(arena, direction, self.passed)?;
        if next <= self.current {
            return Err(Cause::Unordered.at(direction.ordinal(next)));
        }
        self.passed += 1;
        self.current = next;
        if next < from && !self.gallop(arena, direction, from)? {
            return Ok(END);
        }
        // A slot that leaps ahead would carry the reader past intact entries.
        match self
            .list
            .peek(arena, direction.index(self.passed, self.list.len))
        {
            following if following != 0 && direction.ordinal(following) <= self.current => {
                // The same call must fail again.
                (self.passed, self.current) = (self.passed - 1, from - 1);
                Err(Cause::Unordered.at(following))
            }
            _ => Ok(self.current),
        }
    }

    /// Finds `from` with doubling steps and then halving ones. The current item is before it.
    fn gallop(&mut self, arena: Arena<'_>, direction: Direction, from: u64) -> Result<bool, Fault> {
        let (mut limit, mut found) = (self.list.len, END);
        let mut step = 1;
        // Items before `passed` are before `from`; the one at `limit`, if any, is `found`.
        while self.passed < limit {
            let room = limit - self.passed;
            let probe = self.passed
                + if found == END {
                    step.min(room) - 1
                } else {
                    room / 2
                };
            let ordinal = self.ordinal_at(arena, direction, probe)?;
            if ordinal <= self.current || ordinal >= found {
                return Err(Cause::Unordered.at(direction.ordinal(ordinal)));
            }
            if ordinal < from {
                (self.passed, self.current) = (probe + 1, ordinal);
                step = step.saturating_mul(2);
            } else {
                (limit, found) = (probe, ordinal);
            }
        }
        if found != END {
            (self.passed, self.current) = (limit + 1, found);
        }
        Ok(found != END)
    }
}
