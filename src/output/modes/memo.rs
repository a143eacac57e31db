//! Remembers how values were printed. A file stores each value once, and most entries repeat most
//! of theirs, so most of an export or JSON entry is copied from here.

use foldhash::HashMap;

const TEXT: usize = 123;
const FEWEST_SLOTS: usize = 32;
const MOST_SLOTS: usize = 16_384;
const MOST_NAMES: usize = 65_536;

/// The file's serial, and the offset of a DATA object.
pub(super) type Origin = (u64, u64);

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Piece {
    /// An index into [`Memo::names`].
    pub name: u32,
    length: u8,
    text: [u8; TEXT],
}

impl Piece {
    const NONE: Self = Self {
        name: 0,
        length: 0,
        text: [0; TEXT],
    };

    #[inline(always)]
    pub fn push(&self, out: &mut Vec<u8>) {
        // A copy of a fixed size needs no call and no branch.
        let end = out.len() + usize::from(self.length);
        out.extend_from_slice(&self.text);
        out.truncate(end);
    }
}

/// What is done with the values of one field.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Treatment {
    Print,
    /// It is not wanted, or no writer makes such a name.
    Omit,
    /// The name is also that of a part of the entry's address.
    Clashes,
}

pub(super) struct Name {
    pub treatment: Treatment,
    /// The number of the entry that it was last printed in.
    pub printed_in: u64,
}

#[derive(Default)]
pub(in crate::output) struct Memo {
    /// It starts small and grows with the misses, so that a short output pays nothing.
    slots: Vec<Piece>,
    /// Whose each piece is. Apart from the pieces, so that a miss stays in the processor's cache.
    origins: Vec<Origin>,
    misses: usize,
    pub(super) names: Vec<Name>,
    indexes: HashMap<Box<[u8]>, u32>,
    entries: u64,
}

impl Memo {
    /// Gives the next entry a number.
    #[inline]
    pub fn begin_entry(&mut self) -> u64 {
        if self.names.len() > MOST_NAMES {
            *self = Self::default();
        }
        if self.misses >= 4 * self.slots.len() && self.slots.len() < MOST_SLOTS {
            self.slots = vec![Piece::NONE; FEWEST_SLOTS.max(8 * self.slots.len())];
            self.origins = vec![(0, 0); self.slots.len()];
        }
        self.entries += 1;
        self.entries
    }

    #[inline(always)]
    fn place(&self, (serial, offset): Origin) -> usize {
        let mixed = (offset ^ serial << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> 48) as usize & (self.slots.len() - 1)
    }

    #[inline(always)]
    pub(super) fn get(&self, origin: Origin) -> Option<&Piece> {
        let place = self.place(origin);
        (self.origins[place] == origin).then(|| &self.slots[place])
    }

    pub fn keep(&mut self, origin: Origin, name: u32, text: &[u8]) {
        if text.len() <= TEXT {
            let place = self.place(origin);
            let piece = &mut self.slots[place];
            (self.origins[place], piece.name, piece.length) = (origin, name, text.len() as u8);
            piece.text[..text.len()].copy_from_slice(text);
            self.misses += 1;
        }
    }

    pub(super) fn name(&mut self, name: &[u8], treatment: impl FnOnce() -> Treatment) -> u32 {
        self.indexes.get(name).copied().unwrap_or_else(|| {
            let index = self.names.len() as u32;
            self.names.push(Name {
                treatment: treatment(),
                printed_in: 0,
            });
            self.indexes.insert(name.into(), index);
            index
        })
    }
}
