//! A file that is mapped only once its bytes are borrowed.
//!
//! Mapping a file and touching one page of it costs as much as twenty small reads, and a query on
//! many files asks most of them for no more than a header or a hash bucket.

use std::fs::File;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use super::mapping::Mapping;
use super::residency::Account;
use crate::{Error, Result};

/// How many copies a file is asked for, before mapping it would have been cheaper.
const MOST_COPIES: usize = 128;
/// The same for its header, which takes one page fault however often it is read.
const MOST_HEADER_COPIES: usize = 8;

/// How many copies may still be made. Threads may miscount, which does no harm.
#[derive(Default)]
struct Allowance(AtomicUsize);

impl Allowance {
    #[inline]
    fn left(&self) -> usize {
        self.0.load(Relaxed)
    }

    fn set(&self, left: usize) {
        self.0.store(left, Relaxed);
    }
}

#[derive(Default)]
pub(super) struct Backing {
    /// Closed once the file is mapped and no more copies are to be made.
    descriptor: RwLock<Option<File>>,
    copies: Allowance,
    header_copies: Allowance,
    /// Whether the header will be asked for again once the file has been scanned.
    may_grow: bool,
    mapping: OnceLock<Mapping>,
    /// The `errno` value of the latest attempt to map the file, or 0.
    failure: AtomicI32,
    pub capacity: usize,
    /// Callers may hold pointers into the mapping that this one outgrew.
    _outgrown: Option<Arc<Backing>>,
    reads_ahead: AtomicBool,
    pub account: Account,
}

impl Backing {
    pub fn unmapped(file: File, capacity: usize, may_grow: bool) -> Self {
        super::sigbus::install();
        Self {
            descriptor: RwLock::new(Some(file)),
            copies: Allowance(MOST_COPIES.into()),
            header_copies: Allowance(MOST_HEADER_COPIES.into()),
            may_grow,
            capacity,
            ..Self::default()
        }
    }

    pub fn mapped(mapping: Mapping, outgrown: Option<Arc<Self>>) -> Self {
        mapping.set_read_ahead(false);
        Self {
            capacity: mapping.capacity(),
            mapping: OnceLock::from(mapping),
            _outgrown: outgrown,
            ..Self::default()
        }
    }

    /// Maps the file, unless that is done.
    pub fn mapping(&self) -> Result<&Mapping> {
        // The descriptor stays open until there is a mapping.
        if self.existing().is_none()
            && let Some(outcome) =
                self.with_descriptor(|file| Mapping::of_file(file, self.capacity))
        {
            let errno = outcome.as_ref().map_or_else(Error::errno, |_| 0);
            self.failure.store(errno, Relaxed);
            let mapping = outcome.map_err(|_| unmappable(errno))?;
            // Most files are only probed. Read-ahead would multiply what a cold query reads.
            if !self.reads_ahead.load(Relaxed) {
                mapping.set_read_ahead(false);
            }
            // Of two threads, the slower one drops its mapping.
            self.mapping.get_or_init(|| mapping);
            self.close_if_idle();
        }
        Ok(self.existing().expect("it has just been set"))
    }

    /// The mapping, if the file has one by now.
    pub fn existing(&self) -> Option<&Mapping> {
        self.mapping.get()
    }

    /// Why the latest attempt gave no mapping.
    #[inline]
    pub fn failure(&self) -> Option<Error> {
        let errno = self.failure.load(Relaxed);
        (errno != 0 && self.existing().is_none()).then(|| unmappable(errno))
    }

    fn with_descriptor<T>(&self, work: impl FnOnce(&File) -> T) -> Option<T> {
        let descriptor = self.descriptor.read();
        descriptor
            .unwrap_or_else(PoisonError::into_inner)
            .as_ref()
            .map(work)
    }

    fn close_if_idle(&self) {
        if self.copies.left() + self.header_copies.left() == 0 && self.mapping.get().is_some() {
            let descriptor = self.descriptor.write();
            *descriptor.unwrap_or_else(PoisonError::into_inner) = None;
        }
    }

    #[inline]
    pub fn makes_copies(&self) -> bool {
        self.copies.left() > 0
    }

    /// From now on objects are read from the mapping.
    pub fn stop_copying(&self) {
        self.copies.set(0);
        if !self.may_grow {
            self.header_copies.set(0);
        }
        self.close_if_idle();
    }

    /// Fills `buffer` from `offset`. False if the mapping is to be asked instead.
    pub fn copy(&self, offset: u64, buffer: &mut [u8]) -> bool {
        self.copy_within(&self.copies, offset, buffer)
    }

    /// As [`Self::copy`], for a part of the header.
    #[inline]
    pub fn copy_header(&self, offset: usize, buffer: &mut [u8]) -> bool {
        self.header_copies.left() > 0
            && self.copy_within(&self.header_copies, offset as u64, buffer)
    }

    fn copy_within(&self, allowance: &Allowance, offset: u64, buffer: &mut [u8]) -> bool {
        let Some(left) = allowance.left().checked_sub(1) else {
            return false;
        };
        let outcome = self.with_descriptor(|file| rustix::io::pread(file, &mut *buffer, offset));
        allowance.set(left);
        if left == 0 {
            self.stop_copying();
        }
        outcome == Some(Ok(buffer.len()))
    }

    /// Whether the byte at `offset` is known to need a read from disk.
    #[cfg(target_os = "linux")]
    pub fn is_cold(&self, offset: u64) -> bool {
        use rustix::io::{Errno, IoSliceMut, ReadWriteFlags, preadv2};
        self.with_descriptor(|file| {
            let mut byte = [0];
            let buffers = &mut [IoSliceMut::new(&mut byte)];
            preadv2(file, buffers, offset, ReadWriteFlags::NOWAIT)
        }) == Some(Err(Errno::AGAIN))
    }

    #[cfg(not(target_os = "linux"))]
    pub fn is_cold(&self, _offset: u64) -> bool {
        false
    }

    pub fn release_pages(&self) {
        self.existing().inspect(|mapping| mapping.release_pages());
    }

    /// Lets the kernel read ahead from now on.
    pub fn expect_scan(&self) {
        if !self.reads_ahead.swap(true, Relaxed) {
            self.existing()
                .inspect(|mapping| mapping.set_read_ahead(true));
            self.stop_copying();
        }
    }
}

#[cold]
fn unmappable(errno: i32) -> Error {
    let cause = std::io::Error::from_raw_os_error(errno);
    Error::os(errno, format!("the file cannot be mapped: {cause}"))
}
