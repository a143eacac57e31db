//! A file that is mapped only once its bytes are borrowed.
//!
//! Mapping a file and touching one page of it costs as much as twenty small reads, and a query on
//! many files asks most of them for no more than a header or a hash bucket.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use super::mapping::Mapping;
use crate::{Error, Result};

/// How many copies a file is asked for, before mapping it would have been cheaper.
const MOST_COPIES: u32 = 160;

pub(super) struct Backing {
    /// Closed once the file is mapped and no more copies are to be made.
    descriptor: RwLock<Option<File>>,
    copies_left: AtomicU32,
    /// Or the `errno` value that mapping failed with.
    mapping: OnceLock<Result<Mapping, i32>>,
    pub capacity: usize,
    /// Callers may hold pointers into the mapping that this one outgrew.
    _outgrown: Option<Arc<Backing>>,
    reads_ahead: AtomicBool,
    /// Whether pages were touched since they were last given back.
    pub in_use: AtomicBool,
}

impl Backing {
    pub fn unmapped(file: File, capacity: usize) -> Self {
        super::sigbus::install();
        Self {
            descriptor: RwLock::new(Some(file)),
            copies_left: AtomicU32::new(MOST_COPIES),
            mapping: OnceLock::new(),
            capacity,
            _outgrown: None,
            reads_ahead: AtomicBool::new(false),
            in_use: AtomicBool::new(false),
        }
    }

    pub fn mapped(mapping: Mapping, outgrown: Option<Arc<Self>>) -> Self {
        mapping.set_read_ahead(false);
        Self {
            descriptor: RwLock::new(None),
            copies_left: AtomicU32::new(0),
            capacity: mapping.capacity(),
            mapping: OnceLock::from(Ok(mapping)),
            _outgrown: outgrown,
            reads_ahead: AtomicBool::new(false),
            in_use: AtomicBool::new(false),
        }
    }

    /// Maps the file, unless that has been tried.
    pub fn mapping(&self) -> Result<&Mapping> {
        let outcome = self.mapping.get_or_init(|| {
            let mapping = self.with_descriptor(|file| Mapping::of_file(file, self.capacity));
            let mapping = mapping.expect("it stays open until the file is mapped");
            let mapping = mapping.map_err(|error| error.errno())?;
            // Most files are only probed. Read-ahead would multiply what a cold query reads.
            if !self.reads_ahead.load(Relaxed) {
                mapping.set_read_ahead(false);
            }
            Ok(mapping)
        });
        self.close_if_idle();
        outcome.as_ref().map_err(|&errno| unmappable(errno))
    }

    /// The mapping, if the file has one by now.
    pub fn existing(&self) -> Option<&Mapping> {
        self.mapping.get()?.as_ref().ok()
    }

    pub fn failure(&self) -> Option<Error> {
        Some(unmappable(*self.mapping.get()?.as_ref().err()?))
    }

    fn with_descriptor<T>(&self, work: impl FnOnce(&File) -> T) -> Option<T> {
        let descriptor = self.descriptor.read();
        descriptor
            .unwrap_or_else(PoisonError::into_inner)
            .as_ref()
            .map(work)
    }

    fn close_if_idle(&self) {
        if !self.makes_copies() && self.mapping.get().is_some() {
            let descriptor = self.descriptor.write();
            *descriptor.unwrap_or_else(PoisonError::into_inner) = None;
        }
    }

    #[inline]
    pub fn makes_copies(&self) -> bool {
        self.copies_left.load(Relaxed) > 0
    }

    pub fn stop_copying(&self) {
        if self.copies_left.swap(0, Relaxed) > 0 {
            self.close_if_idle();
        }
    }

    /// Fills `buffer` from `offset`, and counts that as `weight` copies. False if the mapping is to
    /// be asked instead.
    pub fn copy(&self, offset: u64, buffer: &mut [u8], weight: u32) -> bool {
        // Threads may miscount, which does no harm.
        match self.copies_left.load(Relaxed) {
            left if left > weight => self.copies_left.store(left - weight, Relaxed),
            _ => self.stop_copying(),
        }
        self.makes_copies()
            && self.with_descriptor(|file| file.read_exact_at(buffer, offset).is_ok()) == Some(true)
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
