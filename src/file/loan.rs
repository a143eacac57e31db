//! A way to a file's bytes that is shorter than the one through its reader, for C callers, who ask
//! for one payload per call.

#![allow(unsafe_code)]

use std::hint::assert_unchecked;
use std::{ptr, slice};

use super::Row;
use crate::format::{Arena, Layout};

/// An [`Arena`] without its lifetime.
#[derive(Clone, Copy, Default)]
pub(crate) struct Loan {
    address: usize,
    len: usize,
    header_size: u64,
    layout: Layout,
}

impl Loan {
    #[inline(always)]
    pub fn of(arena: Arena<'_>) -> Self {
        Self {
            address: arena.bytes.as_ptr().expose_provenance(),
            len: arena.bytes.len(),
            header_size: arena.header_size,
            layout: arena.layout,
        }
    }

    /// [`Row::next_plain`].
    ///
    /// # Safety
    /// The loan was made after `row` was loaded, from the same file, which stays open for `'a`.
    #[inline(always)]
    pub unsafe fn next_plain<'a>(self, row: &mut Row) -> Option<&'a [u8]> {
        if !row.has_next() {
            return None;
        }
        let start = ptr::with_exposed_provenance(self.address);
        let arena = Arena {
            // SAFETY: an open file keeps every mapping that it has had.
            bytes: unsafe { slice::from_raw_parts(start, self.len) },
            header_size: self.header_size,
            layout: self.layout,
        };
        arena.with_fixed_layout(
            #[inline(always)]
            |arena| {
                // SAFETY: an entry consists of whole items, and lies inside the bytes, which only grow.
                unsafe {
                    let end = row.position().unchecked_add(arena.layout.slot_size());
                    assert_unchecked(end <= arena.bytes.len());
                }
                row.next_plain(arena)
            },
        )
    }
}
