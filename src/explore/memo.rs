//! What the values of one file mean to a query. Entries share most of their values, so each is
//! looked at once, and then remembered by its offset.

use super::dictionary::{IGNORED, MOST_IDS, ValueId};
use super::search::Verdict;
use crate::file::JournalFile;
use crate::format::Layout;

/// Values are longer than this, so neighbours never share a slot.
const GRAIN: u64 = 64;
/// More would not fit the processor's cache.
pub(super) const MOST_SLOTS: u64 = 64 << 10;
/// Items are taken so many at a time that each has a bit in a word.
pub(super) const BATCH: usize = u64::BITS as usize;

/// A value's verdict, and its number if its field is counted.
#[derive(Clone, Copy, Default)]
pub(super) struct Meaning(u32);

impl Meaning {
    const VERDICT_BITS: u32 = MOST_IDS.leading_zeros() + 1;

    #[inline(always)]
    pub fn new(value: ValueId, verdict: Verdict) -> Self {
        Self(value << Self::VERDICT_BITS | verdict)
    }

    #[inline(always)]
    pub fn value(self) -> ValueId {
        self.0 >> Self::VERDICT_BITS
    }

    #[inline(always)]
    pub fn verdict(self) -> Verdict {
        self.0 & ((1 << Self::VERDICT_BITS) - 1)
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(8))]
struct Slot {
    offset: u32,
    meaning: Meaning,
}

/// An offset has one slot, and pushes out whatever was there. Slots are in the order of the file, so
/// the values that came with one process share cache lines.
#[derive(Default)]
pub(super) struct Memo {
    /// The serial of the file.
    file: Option<u64>,
    slots: Vec<Slot>,
}

/// What is remembered of a batch of items.
#[derive(Default)]
pub(super) struct Recalled {
    pub verdict: Verdict,
    /// A bit for each item that is of a counted field.
    pub counted: u64,
    /// A bit for each item that is not remembered.
    pub unknown: u64,
}

impl Memo {
    /// Forgets all, unless it is about `file` already.
    pub fn turn_to(&mut self, file: &JournalFile, most_slots: u64) {
        if self.file.replace(file.serial()) == Some(file.serial()) {
            return;
        }
        // Each value that two entries share has an entry array.
        let shared = file.header().n_entry_arrays.unwrap_or(u64::MAX);
        let slots = most_slots
            .min(shared.saturating_mul(8))
            .clamp(256, MOST_SLOTS);
        self.slots.clear();
        self.slots
            .resize(slots.next_power_of_two() as usize, Slot::default());
        self.empty(0);
    }

    #[inline(always)]
    fn place(&self, offset: u64) -> usize {
        (offset / GRAIN) as usize & self.slots.len().wrapping_sub(1)
    }

    /// An empty slot holds an offset that belongs in another.
    fn empty(&mut self, place: usize) {
        self.slots[place].offset = if place == 0 { GRAIN as u32 } else { 0 };
    }

    #[inline(always)]
    pub fn keep(&mut self, offset: u64, meaning: Meaning) {
        let place = self.place(offset);
        if let Ok(offset) = offset.try_into() {
            self.slots[place] = Slot { offset, meaning };
        }
    }

    /// Empties the slot of `offset` if its verdict has `flag`.
    pub fn forget_flagged(&mut self, offset: u64, flag: Verdict) {
        let place = self.place(offset);
        if self.slots[place].meaning.verdict() & flag != 0 {
            self.empty(place);
        }
    }

    /// Fills in the meanings of those of `items` that are remembered.
    #[inline(always)]
    pub fn recall(
        &self,
        layout: Layout,
        items: &[u8],
        meanings: &mut [Meaning; BATCH],
    ) -> Recalled {
        match layout {
            Layout::Compact => self.recall_sized::<4>(Layout::Compact, items, meanings),
            Layout::Regular => self.recall_sized::<16>(Layout::Regular, items, meanings),
        }
    }

    /// Neither a branch nor the address of a store depends on what is found, so the lookups overlap.
    #[inline(always)]
    fn recall_sized<const ITEM_SIZE: usize>(
        &self,
        layout: Layout,
        items: &[u8],
        meanings: &mut [Meaning; BATCH],
    ) -> Recalled {
        let (mut all, mut counted, mut unknown) = (0, 0, 0);
        // This spares each lookup its bounds check.
        assert!(!self.slots.is_empty());
        for (item, meaning) in items.as_chunks::<ITEM_SIZE>().0.iter().zip(meanings).rev() {
            let offset = layout.link_in(item);
            let slot = self.slots[self.place(offset)];
            let is_known = u64::from(slot.offset) == offset;
            *meaning = slot.meaning;
            all |= std::hint::select_unpredictable(is_known, slot.meaning.0, 0);
            counted = 2 * counted + u64::from(slot.meaning.value() != IGNORED);
            unknown = 2 * unknown + u64::from(!is_known);
        }
        Recalled {
            verdict: Meaning(all).verdict(),
            counted: counted & !unknown,
            unknown,
        }
    }
}
