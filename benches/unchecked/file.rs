//! One trusted file: its header, its hash tables and its lists of entries.

use std::cell::OnceCell;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use journalkit::{Header, Id128};

use crate::hash;

/// Where the header keeps these.
pub const SERIES: usize = 72;
const DATA_TABLE: usize = 104;
const FIELD_TABLE: usize = 120;
const LAST_OBJECT: usize = 136;
const ENTRIES: usize = 152;
const FIRST_ARRAY: usize = 176;
pub const FIRST_TIME: usize = 184;
pub const LAST_TIME: usize = 192;

/// Where objects keep these.
pub const SIZE: usize = 8;
const NEXT_IN_BUCKET: usize = 24;
const NEXT_VALUE: usize = 32;

/// The little-endian word at `place`.
#[inline(always)]
pub fn word(place: *const u8, at: usize) -> u64 {
    // SAFETY: the files are trusted.
    u64::from_le_bytes(unsafe { place.add(at).cast::<[u8; 8]>().read() })
}

pub struct File {
    descriptor: std::fs::File,
    size: usize,
    pub header: [u8; 208],
    mapping: OnceCell<*const u8>,
    pub is_compact: bool,
}

impl File {
    pub fn open(path: &Path) -> std::io::Result<Self> {
        let descriptor = std::fs::File::open(path)?;
        let mut header = [0; _];
        descriptor.read_exact_at(&mut header, 0)?;
        Ok(Self {
            size: descriptor.metadata()?.len() as usize,
            descriptor,
            header,
            mapping: OnceCell::new(),
            is_compact: u32::from(header[12]) & Header::COMPACT != 0,
        })
    }

    pub fn declared(&self, at: usize) -> u64 {
        word(self.header.as_ptr(), at)
    }

    /// Maps the file on first use.
    #[inline(always)]
    pub fn at(&self, offset: u64) -> *const u8 {
        let start = self.mapping.get_or_init(|| {
            let (anywhere, file) = (std::ptr::null_mut(), self.descriptor.as_raw_fd());
            // SAFETY: a new mapping.
            unsafe {
                libc::mmap(
                    anywhere,
                    self.size,
                    libc::PROT_READ,
                    libc::MAP_SHARED,
                    file,
                    0,
                )
            }
            .cast()
        });
        start.wrapping_add(offset as usize)
    }

    pub fn forgo_read_ahead(&self) {
        // SAFETY: the advice changes no bytes.
        unsafe { libc::madvise(self.at(0).cast_mut().cast(), self.size, libc::MADV_RANDOM) };
    }

    pub fn payload_start(&self) -> usize {
        if self.is_compact { 72 } else { 64 }
    }

    /// The start of an object. A copy costs less than a page fault, unless the objects are few.
    fn head<'a>(&'a self, offset: u64, copy: &'a mut [u8; 256]) -> *const u8 {
        let objects = self.declared(DATA_TABLE) + self.declared(DATA_TABLE + 8);
        if offset >= objects && self.declared(LAST_OBJECT) - objects <= 128 << 10 {
            return self.at(offset);
        }
        self.descriptor.read_at(copy, offset).expect("a read");
        copy.as_ptr()
    }

    /// The offset of the object that a hash table has for `key`.
    fn find(&self, table: usize, key: &[u8]) -> Option<u64> {
        let hash = match u32::from(self.header[12]) & Header::KEYED_HASH {
            0 => hash::jenkins(key),
            _ => hash::keyed(Id128(*self.header[24..].first_chunk()?), key),
        };
        let bucket = self.declared(table) + hash % (self.declared(table + 8) / 16) * 16;
        let copy = &mut [0; _];
        let mut offset = word(self.head(bucket, copy), 0);
        while offset != 0 {
            let object = self.head(offset, copy);
            if word(object, 16) == hash {
                return Some(offset);
            }
            offset = word(object, NEXT_IN_BUCKET);
        }
        None
    }

    /// Visits the payloads of a field. They must be short and not compressed.
    pub fn visit_values(&self, name: &[u8], mut visit: impl FnMut(&[u8])) {
        let copy = &mut [0; _];
        let field = self.find(FIELD_TABLE, name);
        let mut offset = field.map_or(0, |field| word(self.head(field, copy), NEXT_VALUE));
        while offset != 0 {
            let data = self.head(offset, copy);
            // SAFETY: `head` gives this much.
            let bytes = unsafe { std::slice::from_raw_parts(data, word(data, SIZE).min(256) as _) };
            visit(&bytes[self.payload_start()..]);
            offset = word(data, NEXT_VALUE);
        }
    }

    pub fn entries(&self) -> List {
        self.chain(
            List::default(),
            self.declared(FIRST_ARRAY),
            self.declared(ENTRIES),
        )
    }

    /// The entries that have `payload`.
    pub fn postings(&self, payload: &[u8]) -> List {
        let Some(data) = self.find(DATA_TABLE, payload) else {
            return List::default();
        };
        let data = self.at(data);
        let first = List {
            segments: vec![(0, data.wrapping_add(40))],
            len: 1,
            ..List::default()
        };
        self.chain(first, word(data, 48), word(data, 56))
    }

    fn chain(&self, mut list: List, mut array: u64, len: u64) -> List {
        list.slot_size = if self.is_compact { 4 } else { 8 };
        while list.len < len as usize && array != 0 {
            list.segments.push((list.len, self.at(array + 24)));
            list.len += (word(self.at(array), SIZE) as usize - 24) / list.slot_size;
            array = word(self.at(array), 16);
        }
        list.len = list.len.min(len as usize);
        list
    }
}

impl Drop for File {
    fn drop(&mut self) {
        if let Some(start) = self.mapping.get() {
            // SAFETY: the journal is being closed.
            unsafe { libc::munmap(start.cast_mut().cast(), self.size) };
        }
    }
}

/// Offsets of entries, in rising order.
#[derive(Default)]
pub struct List {
    /// The index and the address of the first slot of each array.
    segments: Vec<(usize, *const u8)>,
    pub slot_size: usize,
    pub len: usize,
    _owned: Vec<u64>,
}

impl List {
    pub fn of(offsets: Vec<u64>) -> Self {
        let offsets = Vec::from_iter(offsets.into_iter().map(u64::to_le));
        let segments = vec![(0, offsets.as_ptr().cast())];
        Self {
            segments,
            slot_size: 8,
            len: offsets.len(),
            _owned: offsets,
        }
    }

    /// The slot at `index`, and the indexes whose slots lie beside it.
    #[inline]
    pub fn slot(&self, index: usize) -> (*const u8, std::ops::Range<usize>) {
        let after = self.segments.partition_point(|&(first, _)| first <= index);
        let (first, slots) = self.segments[after - 1];
        let end = self
            .segments
            .get(after)
            .map_or(self.len, |&(first, _)| first);
        (
            slots.wrapping_add((index - first) * self.slot_size),
            first..end,
        )
    }

    #[inline]
    pub fn get(&self, index: usize) -> u64 {
        link(self.slot(index).0, self.slot_size)
    }

    pub fn offsets(&self) -> impl Iterator<Item = u64> {
        self.segments.iter().flat_map(move |&(first, slots)| {
            (0..self.slot(first).1.len())
                .map(move |at| link(slots.wrapping_add(at * self.slot_size), self.slot_size))
        })
    }
}

/// The offset in a slot or an item of `size` bytes.
#[inline(always)]
pub fn link(place: *const u8, size: usize) -> u64 {
    match size {
        // SAFETY: the files are trusted.
        4 => u32::from_le_bytes(unsafe { place.cast::<[u8; 4]>().read() }).into(),
        _ => word(place, 0),
    }
}
