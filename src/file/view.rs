//! The bytes of one file, borrowed or copied.
//!
//! Another process writes these bytes. Linked objects never change; every other field is copied
//! out once and the copy is checked, so a concurrent write can give a fault but no wild access.

#![allow(unsafe_code)]

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering, fence};
use std::{ptr, slice};

use super::backing::Backing;
use super::mapping::Mapping;
use crate::{Header, Result};

/// The part of a file that is known to exist.
pub(super) struct View {
    /// The mapping's address, or 0 until this view has needed it.
    start: AtomicUsize,
    len: usize,
    pub backing: Arc<Backing>,
}

impl Clone for View {
    fn clone(&self) -> Self {
        Self {
            start: self.start().into(),
            len: self.len,
            backing: Arc::clone(&self.backing),
        }
    }
}

impl View {
    pub fn new(backing: Backing, len: usize) -> Self {
        assert!(len <= backing.capacity);
        Self {
            start: backing.existing().map_or(0, Mapping::start).into(),
            len,
            backing: Arc::new(backing),
        }
    }

    #[inline(always)]
    fn start(&self) -> usize {
        self.start.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Empty if the file cannot be mapped.
    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        self.if_mapped().unwrap_or_else(|| self.map())
    }

    /// Empty unless [`Self::bytes`] was called before.
    #[inline(always)]
    pub fn mapped_bytes(&self) -> &[u8] {
        self.if_mapped().unwrap_or_default()
    }

    #[inline(always)]
    fn if_mapped(&self) -> Option<&[u8]> {
        let start = ptr::with_exposed_provenance::<u8>(self.start());
        // SAFETY: `len` is within the mapping, which `self` keeps alive. Pages that the file loses
        // read as zeros, thanks to the mapping's guard.
        (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, self.len) })
    }

    #[cold]
    #[inline(never)]
    fn map(&self) -> &[u8] {
        let start = self.backing.mapping().map_or(0, Mapping::start);
        self.start.store(start, Ordering::Relaxed);
        self.mapped_bytes()
    }

    /// The present value of a header word that the writer changes. Later reads see what was written
    /// before it.
    #[inline]
    pub fn live_word(&self, at: usize) -> Option<u64> {
        let mut copy = Aligned([0; 8]);
        let value = if self.backing.copy_header(at, &mut copy.0) {
            u64::from_le_bytes(copy.0)
        } else {
            let word = self.bytes().get(at..at + 8)?.as_ptr().cast::<u64>();
            assert!(word.is_aligned());
            // SAFETY: in bounds and aligned, as just checked.
            u64::from_le(unsafe { word.read_volatile() })
        };
        fence(Ordering::Acquire);
        Some(value)
    }

    /// The header as it is at this moment.
    pub fn live_header(&self) -> Result<Header> {
        let mut copy = Aligned([0; Header::LONGEST]);
        let copy = &mut copy.0[..self.len.min(Header::LONGEST)];
        if self.backing.copy_header(0, copy) {
            return Header::parse(copy);
        }
        self.backing.mapping()?;
        Header::parse(self.bytes())
    }

    /// Takes in what the file has grown by. `reopen` gives the file, if its path still leads to it.
    pub fn extend(&mut self, len: usize, reopen: impl FnOnce() -> Option<File>) -> Result<()> {
        if len > self.backing.capacity {
            self.backing.stop_copying();
            let old = self.backing.mapping()?;
            // Doubling keeps the chain of outgrown mappings short.
            let capacity = len.saturating_mul(2);
            let larger = match reopen() {
                Some(file) => Mapping::of_file(&file, capacity)?,
                None => old.duplicate(capacity)?,
            };
            old.release_pages();
            let outgrown = Some(Arc::clone(&self.backing));
            *self = Self::new(Backing::mapped(larger, outgrown), len);
        }
        self.len = self.len.max(len);
        Ok(())
    }

    pub fn has_shrunk(&self) -> bool {
        self.backing.existing().is_some_and(Mapping::has_shrunk)
    }

    /// Starts to load `lines` cache lines from `offset` on, which may be any number.
    #[inline(always)]
    pub fn prefetch(&self, offset: u64, lines: usize) {
        const CACHE_LINE: usize = 64;
        let first = self.start().wrapping_add(offset as usize);
        for address in (0..lines).map(|line| first.wrapping_add(line * CACHE_LINE)) {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: a prefetch never faults.
            unsafe {
                use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
                _mm_prefetch::<_MM_HINT_T0>(ptr::without_provenance(address));
            }
            #[cfg(target_arch = "aarch64")]
            // SAFETY: as above.
            unsafe {
                std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
            }
            #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
            let _ = address;
        }
    }
}

/// So that the kernel copies whole words, and none that is being written is torn.
#[repr(align(8))]
struct Aligned<const N: usize>([u8; N]);
