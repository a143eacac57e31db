//! A whole file in memory.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::fs::File;
use std::mem::ManuallyDrop;
use std::ptr;

use rustix::mm::{self, Advice, MapFlags, ProtFlags};

use super::sigbus::Guard;
use crate::Result;

/// One `mmap` of a file from its first byte. It may reach past the file's end, to allow for growth.
pub(super) struct Mapping {
    start: *mut c_void,
    capacity: usize,
    guard: ManuallyDrop<Guard>,
}

// SAFETY: the memory is read-only and stays mapped until the value is dropped.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub fn of_file(file: &File, capacity: usize) -> Result<Self> {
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
    pub fn duplicate(&self, capacity: usize) -> Result<Self> {
        // SAFETY: with an old size of 0 the old mapping stays as it is (mremap(2)).
        let start = unsafe { mm::mremap(self.start, 0, capacity, mm::MremapFlags::MAYMOVE) };
        Self::adopt(start?, capacity)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn duplicate(&self, _capacity: usize) -> Result<Self> {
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
        Ok(Self {
            start,
            capacity,
            guard: ManuallyDrop::new(guard),
        })
    }

    pub fn start(&self) -> usize {
        self.start.expose_provenance()
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn has_shrunk(&self) -> bool {
        self.guard.has_shrunk()
    }

    pub fn set_read_ahead(&self, is_on: bool) {
        self.advise(if is_on {
            Advice::Normal
        } else {
            Advice::Random
        });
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
