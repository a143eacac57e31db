//! Payloads looked up ahead of time, for the C ABI, whose callers ask for one per call.
//!
//! One tight loop finds them, so their cache misses overlap, and each call has almost nothing left
//! to do.

#![cfg_attr(not(feature = "capi"), allow(dead_code))]

use super::JournalFile;

const CAPACITY: usize = 32;

/// The addresses and sizes of a run of plain payloads of one entry. Nothing here reads through them.
#[derive(Default)]
pub(crate) struct Batch {
    taken: usize,
    filled: usize,
    /// The address of the entry's first byte, which turns to zero if the file is cut or punched.
    pub witness: usize,
    /// Whether the entry has no further item.
    ends_entry: bool,
    payloads: [(usize, usize); CAPACITY],
}

impl Batch {
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        (self.filled, self.ends_entry) = (0, false);
    }

    /// Looks up the items from the file position `next`, which it moves on, up to `end`.
    #[inline]
    pub(super) fn fill(
        &mut self,
        file: &JournalFile,
        entry_offset: u64,
        next: &mut usize,
        end: usize,
    ) {
        let base = file.arena().bytes.as_ptr().expose_provenance();
        let mut filled = 0;
        file.arena().with_fixed_layout(
            #[inline(always)]
            |arena| {
                let items = arena.links(*next..end, arena.layout.item_size());
                for (place, offset) in self.payloads.iter_mut().zip(items) {
                    let Some(payload) = arena.plain_payload(offset) else {
                        break;
                    };
                    *place = (payload.as_ptr().addr(), payload.len());
                    filled += 1;
                }
            },
        );
        let position = *next + filled * file.layout.item_size();
        *next = position;
        (self.taken, self.filled, self.ends_entry) = (0, filled, position >= end);
        self.witness = base + entry_offset as usize;
    }

    #[inline(always)]
    pub fn take(&mut self) -> Option<(usize, usize)> {
        (self.taken < self.filled).then(|| {
            self.taken += 1;
            self.payloads[(self.taken - 1) % CAPACITY]
        })
    }

    /// Whether, once all is taken, the enumeration is over.
    #[inline(always)]
    pub fn ends_entry(&self) -> bool {
        self.ends_entry
    }
}
