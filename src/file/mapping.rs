//! A whole file in memory, with no descriptor kept.
//!
//! Another process writes these bytes. Linked objects never change; every other field is copied
//! out once and the copy is checked, so a concurrent write can give a fault but no wild access.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::fs::File;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering, fence};
use std::{ptr, slice};

use rustix::mm::{self, Advice, MapFlags, ProtFlags};

use super::sigbus::Guard;
use crate::Result;

/// One `mmap` of a file from its first byte. It may reach past the file's end, to allow for growth.
pub(super) struct Mapping {
    start: *mut c_void,
    capacity: usize,
    guard: ManuallyDrop<Guard>,
    /// Callers may hold pointers into the mapping that this one outgrew.
    outgrown: Option<Arc<Mapping>>,
    reads_ahead: AtomicBool,
    /// Whether pages were touched since they were last given back.
    pub in_use: AtomicBool,
}

// SAFETY: the memory is read-only and stays mapped until the value is dropped.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    fn of_file(file: &File, capacity: usize) -> Result<Self> {
        // SAFETY: a new mapping, at an address of the kernel's choosing.
        let start = unsafe {
            mm::mmap(
                ptr::null_mut(),
                capacity,
                ProtFlags::READ,
                MapFlags::SHARED,
                file,
                0,
            )
        };
        Self::adopt(start?, capacity)
    }

    /// A longer mapping of the same file. This needs neither a descriptor nor a path, so it works
    /// after a rename, a `chroot` or a drop of privileges.
    #[cfg(target_os = "linux")]
    fn duplicate(&self, capacity: usize) -> Result<Self> {
        // SAFETY: with an old size of 0 the old mapping stays as it is (mremap(2)).
        let start = unsafe { mm::mremap(self.start, 0, capacity, mm::MremapFlags::MAYMOVE) };
        Self::adopt(start?, capacity)
    }

    #[cfg(not(target_os = "linux"))]
    fn duplicate(&self, _capacity: usize) -> Result<Self> {
        Err(crate::Error::os(
            libc::ESTALE,
            "the file grew, and its path no longer leads to it",
        ))
    }

    fn adopt(start: *mut c_void, capacity: usize) -> Result<Self> {
        let guard = Guard::new(start as usize, capacity).inspect_err(|_| {
            // SAFETY: nobody has seen this mapping.
            let _ = unsafe { mm::munmap(start, capacity) };
        })?;
        let mapping = Self {
            start,
            capacity,
            guard: ManuallyDrop::new(guard),
            outgrown: None,
            reads_ahead: AtomicBool::new(false),
            in_use: AtomicBool::new(false),
        };
        // Most files are only probed. Read-ahead would multiply what a cold query reads from disk.
        mapping.advise(Advice::Random);
        Ok(mapping)
    }

    fn advise(&self, advice: Advice) {
        // SAFETY: no advice used here changes what a shared file mapping holds.
        let _ = unsafe { mm::madvise(self.start, self.capacity, advice) };
    }

    /// Takes the pages out of this process's resident set. Pointers stay valid.
    pub fn release_pages(&self) {
        #[cfg(target_os = "linux")]
        self.advise(Advice::LinuxDontNeed);
        #[cfg(not(target_os = "linux"))]
        self.advise(Advice::DontNeed);
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the guard is not used again, and no borrow of the memory outlives `self`. The
        // guard goes first, so that the handler never claims an address that is someone else's.
        unsafe {
            ManuallyDrop::drop(&mut self.guard);
            let _ = mm::munmap(self.start, self.capacity);
        }
    }
}

/// The part of a mapping that the file is known to fill.
#[derive(Clone)]
pub(super) struct View {
    /// A copy of the mapping's address, to spare the hot path a load.
    start: usize,
    len: usize,
    pub mapping: Arc<Mapping>,
}

impl View {
    pub fn new(file: &File, len: usize) -> Result<Self> {
        Ok(Self::of(Mapping::of_file(file, len)?, len))
    }

    fn of(mapping: Mapping, len: usize) -> Self {
        Self {
            start: mapping.start.expose_provenance(),
            len,
            mapping: Arc::new(mapping),
        }
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `len` is within the mapping, which `self` keeps alive. Pages that the file loses
        // read as zeros, thanks to the guard.
        unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(self.start), self.len) }
    }

    /// The present value of a word that the writer changes. Later reads see what was written
    /// before it.
    #[inline]
    pub fn live_word(&self, at: usize) -> u64 {
        let word = self.bytes()[at..at + 8].as_ptr().cast::<u64>();
        assert!(word.is_aligned());
        // SAFETY: in bounds and aligned, as just checked.
        let value = unsafe { word.read_volatile() };
        fence(Ordering::Acquire);
        u64::from_le(value)
    }

    /// Takes in what the file has grown by. `reopen` gives the file, if its path still leads to it.
    pub fn extend(&mut self, len: usize, reopen: impl FnOnce() -> Option<File>) -> Result<()> {
        if len > self.mapping.capacity {
            // Doubling keeps the chain of outgrown mappings short.
            let capacity = len.saturating_mul(2);
            let mut larger = match reopen() {
                Some(file) => Mapping::of_file(&file, capacity)?,
                None => self.mapping.duplicate(capacity)?,
            };
            self.mapping.release_pages();
            larger.outgrown = Some(Arc::clone(&self.mapping));
            *self = Self::of(larger, len);
        }
        self.len = self.len.max(len);
        Ok(())
    }

    /// Lets the kernel read ahead from now on.
    pub fn expect_scan(&self) {
        if !self.mapping.reads_ahead.swap(true, Ordering::Relaxed) {
            self.mapping.advise(Advice::Normal);
        }
    }

    pub fn has_shrunk(&self) -> bool {
        self.mapping.guard.has_shrunk()
    }

    /// Starts to load the cache line at `offset`, which may be any number.
    #[inline(always)]
    pub fn prefetch(&self, offset: u64) {
        let address = self.start.wrapping_add(offset as usize);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch never faults.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(ptr::without_provenance(address));
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = address;
    }
}
