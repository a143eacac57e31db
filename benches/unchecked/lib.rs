//! The floor: the calls of `workloads.c`, answered with as little work as we know how.
//!
//! It checks nothing, orders entries by the wall clock alone, and keeps all pages that it touches. A
//! damaged file crashes it, and a clock that went back misleads it.

#![allow(clippy::missing_safety_doc, reason = "the contracts are libsystemd's")]

mod file;
#[path = "../../src/format/hash.rs"]
mod hash;
mod live;
mod walk;

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::slice;

use file::{File, SERIES, SIZE, link, word};
use journalkit::Id128;
use live::Live;
use walk::{REALTIME, Walk, prefetch};

fn u32_at(bytes: &[u8], at: usize) -> u32 {
    link(bytes[at..].as_ptr(), 4) as u32
}

#[derive(Default)]
pub struct Journal {
    directory: PathBuf,
    walk: Walk,
    live: Option<Live>,
    entry: *const u8,
    /// The entry's items that are left to enumerate; null until it is first read.
    items: std::ops::Range<*const u8>,
    /// The mapping and the layout of the entry's file.
    start: *const u8,
    item_size: usize,
    payload_start: usize,
    is_backward: bool,
    expanded: Vec<u8>,
    zstd: Option<zstd::zstd_safe::DCtx<'static>>,
    values: std::vec::IntoIter<Vec<u8>>,
    value: Vec<u8>,
}

impl Journal {
    #[inline(always)]
    fn step(&mut self, is_backward: bool) -> c_int {
        let entry = match &mut self.live {
            Some(live) if !is_backward => live.next(),
            _ => self.walk.step(is_backward),
        };
        let Some(entry) = entry else {
            return 0;
        };
        (self.entry, self.items, self.is_backward) = (entry, Default::default(), is_backward);
        1
    }

    #[inline(always)]
    fn load_items(&mut self) {
        if !self.items.end.is_null() {
            return;
        }
        let file = match &self.live {
            Some(live) => &live.file,
            None => &self.walk.sources[self.walk.leader].file,
        };
        (self.start, self.payload_start) = (file.at(0), file.payload_start());
        self.item_size = if file.is_compact { 4 } else { 16 };
        let size = word(self.entry, SIZE) as usize;
        self.items = self.entry.wrapping_add(64)..self.entry.wrapping_add(size);
        match self.walk.later_match() {
            // An entry's new values lie just before it.
            Some(later) => prefetch(later.wrapping_sub(320), 8),
            None => prefetch(
                self.entry
                    .wrapping_offset(if self.is_backward { -3200 } else { 2560 }),
                10,
            ),
        }
    }

    #[inline(always)]
    fn data(&self, item: *const u8) -> *const u8 {
        self.start.wrapping_add(link(item, self.item_size) as usize)
    }

    #[inline(always)]
    fn payload(&mut self, data: *const u8) -> &[u8] {
        let size = word(data, SIZE) as usize - self.payload_start;
        // SAFETY: the files are trusted.
        let stored = unsafe { slice::from_raw_parts(data.add(self.payload_start), size) };
        match word(data, 0).to_le_bytes()[1] {
            0 => stored,
            codec => self.expand(codec, stored),
        }
    }

    #[cold]
    fn expand(&mut self, codec: u8, stored: &[u8]) -> &[u8] {
        let out = &mut self.expanded;
        out.clear();
        out.reserve(1 << 20);
        match codec {
            1 => drop(xz2::bufread::XzDecoder::new(stored).read_to_end(out)),
            2 => {
                out.resize(word(stored.as_ptr(), 0) as usize, 0);
                let _ = lz4_flex::block::decompress_into(&stored[8..], out);
            }
            _ => drop(self.zstd.get_or_insert_default().decompress(out, stored)),
        }
        out
    }
}

type Lent<'a> = &'a mut *const u8;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sd_journal_open_directory(
    journal: &mut *mut Journal,
    path: *const c_char,
    _flags: c_int,
) -> c_int {
    // SAFETY: a C string.
    let path = OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
    let names = std::fs::read_dir(path).into_iter().flatten().flatten();
    let walk = Walk::of(names.filter_map(|name| File::open(&name.path()).ok()));
    *journal = Box::into_raw(Box::new(Journal {
        directory: path.into(),
        walk,
        ..Journal::default()
    }));
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn sd_journal_close(_journal: Box<Journal>) {}

#[unsafe(no_mangle)]
pub extern "C" fn sd_journal_next(journal: &mut Journal) -> c_int {
    journal.step(false)
}

#[unsafe(no_mangle)]
pub extern "C" fn sd_journal_previous(journal: &mut Journal) -> c_int {
    journal.step(true)
}

#[unsafe(no_mangle)]
pub extern "C" fn sd_journal_seek_tail(journal: &mut Journal) -> c_int {
    sd_journal_seek_realtime_usec(journal, u64::MAX)
}

#[unsafe(no_mangle)]
pub extern "C" fn sd_journal_seek_realtime_usec(journal: &mut Journal, time: u64) -> c_int {
    journal.walk.seek(time);
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn sd_journal_wait(journal: &mut Journal, timeout: u64) -> c_int {
    match &journal.live {
        Some(live) => live.wait(std::time::Duration::from_micros(timeout)),
        None => journal.live = Live::watch(&journal.directory).ok(),
    }
    journal.live.is_some().into()
}

/// Matches for one field must be added one after another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sd_journal_add_match(
    journal: &mut Journal,
    payload: *const c_char,
    _size: usize,
) -> c_int {
    // SAFETY: a C string.
    let payload = unsafe { CStr::from_ptr(payload) }.to_bytes();
    let name = |payload| journalkit::split_payload(payload).0;
    match journal.walk.matches.last_mut() {
        Some(field) if journalkit::split_payload(&field[0]).0 == name(payload) => {
            field.push(payload.into())
        }
        _ => journal.walk.matches.push(vec![payload.into()]),
    }
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn sd_journal_get_realtime_usec(journal: &Journal, time: &mut u64) -> c_int {
    *time = word(journal.entry, REALTIME);
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn sd_journal_get_cursor(journal: &Journal, cursor: &mut *mut u8) -> c_int {
    // SAFETY: an entry's fixed part, and a new block.
    let (entry, text) = unsafe {
        *cursor = libc::malloc(160).cast();
        (
            &*journal.entry.cast::<[u8; 64]>(),
            &mut *cursor.cast::<[u8; 160]>(),
        )
    };
    let (mut raw, mut widths, mut hex) = ([0; 64], [32; 6], [0; 128]);
    raw[..16]
        .copy_from_slice(&journal.walk.sources[journal.walk.leader].file.header[SERIES..][..16]);
    raw[16..32].copy_from_slice(&entry[40..56]);
    for (part, at) in [16, 32, 24, 56].into_iter().enumerate() {
        let number = word(entry.as_ptr(), at);
        let zeros = (number | 1).leading_zeros() as usize / 4;
        raw[32 + 8 * part..][..8].copy_from_slice(&(number << (4 * zeros)).to_be_bytes());
        widths[2 + part] = 16 - zeros;
    }
    let _ = const_hex::encode_to_slice(raw, &mut hex);
    let mut len = 0;
    for (key, part) in b"sibmtx".iter().zip([0, 2, 1, 3, 4, 5]) {
        let (at, most) = if part < 2 {
            (32 * part, 32)
        } else {
            (32 + 16 * part, 16)
        };
        text[len..][..2].copy_from_slice(&[*key, b'=']);
        text[len + 2..][..most].copy_from_slice(&hex[at..][..most]);
        len += widths[part] + 3;
        text[len - 1] = b';';
    }
    text[len - 1] = 0;
    0
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sd_journal_get_data(
    journal: &mut Journal,
    name: *const c_char,
    data: Lent,
    size: &mut usize,
) -> c_int {
    // SAFETY: a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    // No workload asks for a shorter name.
    let prefix = link(name.as_ptr(), 4);
    journal.load_items();
    let mut item = journal.entry.wrapping_add(64);
    while item < journal.items.end {
        let object = journal.data(item);
        item = item.wrapping_add(journal.item_size);
        let is_plain = word(object, 0).to_le_bytes()[1] == 0;
        if is_plain && link(object.wrapping_add(journal.payload_start), 4) != prefix {
            continue;
        }
        let payload = journal.payload(object);
        if payload.get(name.len()) == Some(&b'=') && payload.starts_with(name) {
            (*data, *size) = (payload.as_ptr(), payload.len());
            return 0;
        }
    }
    -libc::ENOENT
}

#[unsafe(no_mangle)]
pub extern "C" fn sd_journal_enumerate_data(
    journal: &mut Journal,
    data: Lent,
    size: &mut usize,
) -> c_int {
    if journal.items.is_empty() {
        journal.load_items();
        if journal.items.is_empty() {
            return 0;
        }
    }
    let object = journal.data(journal.items.start);
    journal.items.start = journal.items.start.wrapping_add(journal.item_size);
    let payload = journal.payload(object);
    (*data, *size) = (payload.as_ptr(), payload.len());
    1
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sd_journal_query_unique(
    journal: &mut Journal,
    name: *const c_char,
) -> c_int {
    // SAFETY: a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    let mut values = foldhash::HashSet::<Vec<u8>>::default();
    for source in &journal.walk.sources {
        source.file.visit_values(name, |payload| {
            if !values.contains(payload) {
                values.insert(payload.into());
            }
        });
    }
    journal.values = Vec::from_iter(values).into_iter();
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn sd_journal_enumerate_unique(
    journal: &mut Journal,
    data: Lent,
    size: &mut usize,
) -> c_int {
    let Some(value) = journal.values.next() else {
        return 0;
    };
    journal.value = value;
    (*data, *size) = (journal.value.as_ptr(), journal.value.len());
    1
}
