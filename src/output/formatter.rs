//! One entry as text.

use std::ops::Range;

use foldhash::HashMap;

use super::clock::{Calendar, Clock};
use super::memo::Memo;
use super::short::Moment;
use super::style::Ink;
use super::{Format, Mode, push};
use crate::file::{JournalFile, Row};
use crate::format::{EntryObject, check_field_name};
use crate::{Cursor, DamagePolicy, Error, Id128, Reader, Result};

/// Prints entries in a [`Format`]: one at a time, or [all that a reader gives](Self::print).
///
/// ```
/// use journalkit::output::{Format, Formatter, Mode};
///
/// let mut reader = journalkit::DirectoryReader::open("tests/fixtures/sample")?;
/// let mut formatter = Formatter::new(Format::new(Mode::Export));
/// let mut text = Vec::new();
/// reader.next()?;
/// formatter.append(&reader, &mut text)?;
/// assert!(text.starts_with(b"__CURSOR=s="));
/// # Ok::<(), journalkit::Error>(())
/// ```
pub struct Formatter {
    pub(super) format: Format,
    pub(super) row: Row,
    pub(super) clock: Clock,
    pub(super) memo: Memo,
    pub(super) catalog: HashMap<Id128, Option<Vec<u8>>>,
    pub(super) previous_boot: Option<Id128>,
    pub(super) previous_moment: Option<Moment>,
    pub(super) last_cursor: Option<Cursor>,
}

/// Under salvage, a value that is too much to expand costs only itself. A notice tells of it.
fn unless_salvaging<T: Default>(file: &JournalFile, result: Result<T>) -> Result<T> {
    match result {
        Err(_) if file.policy() == DamagePolicy::Salvage => Ok(T::default()),
        result => result,
    }
}

/// Makes a payload ready for [`Row::prepared`]. False if it is left out.
pub(super) fn prepare(row: &mut Row, file: &JournalFile, offset: u64) -> Result<bool> {
    unless_salvaging(file, row.prepare(file, offset))
}

#[inline(always)]
fn value<'a>(row: &'a mut Row, file: &'a JournalFile, name: &[u8]) -> Result<Option<&'a [u8]>> {
    let payload = unless_salvaging(file, row.get(file, name))?;
    Ok(payload.map(|payload| &payload[name.len() + 1..]))
}

impl Formatter {
    /// A formatter that has printed nothing yet.
    pub fn new(format: Format) -> Self {
        let (calendar, is_precise) = match format.mode {
            Mode::ShortIso => (Calendar::Iso, false),
            Mode::ShortIsoPrecise => (Calendar::Iso, true),
            Mode::ShortFull | Mode::WithUnit => (Calendar::Full, false),
            Mode::Verbose => (Calendar::Full, true),
            mode => (Calendar::Syslog, mode == Mode::ShortPrecise),
        };
        Self {
            clock: Clock::new(calendar, is_precise, format.utc),
            format,
            row: Row::default(),
            memo: Memo::default(),
            catalog: HashMap::default(),
            previous_boot: None,
            previous_moment: None,
            last_cursor: None,
        }
    }

    /// Appends the reader's current entry to `out`. False if the format's search rejects it.
    ///
    /// The short and cat modes print nothing for an entry that has no message.
    ///
    /// # Errors
    /// The reader is on no entry, a value is damaged and the reader does not salvage, or the search
    /// fails. Nothing is appended then.
    pub fn append(&mut self, reader: &Reader, out: &mut Vec<u8>) -> Result<bool> {
        let (file, entry) = reader.current()?;
        self.entry(file, entry, out)
    }

    #[inline(always)]
    pub(super) fn entry(
        &mut self,
        file: &JournalFile,
        entry: &EntryObject,
        out: &mut Vec<u8>,
    ) -> Result<bool> {
        let start = out.len();
        self.push_entry(file, entry, out)
            .inspect_err(|_| out.truncate(start))
    }

    fn push_entry(
        &mut self,
        file: &JournalFile,
        entry: &EntryObject,
        out: &mut Vec<u8>,
    ) -> Result<bool> {
        self.row.load(entry);
        let previous = self.previous_boot.replace(entry.boot_id);
        if self.format.mark_boots && previous.is_some_and(|boot| boot != entry.boot_id) {
            let [bold, normal] =
                [self.format.palette.bold, self.format.palette.normal].map(str::as_bytes);
            push(
                out,
                [
                    bold,
                    b"-- Boot ",
                    &entry.boot_id.to_hex(),
                    b" --",
                    normal,
                    b"\n",
                ],
            );
        }
        let mut found = 0..0;
        if let Some(search) = &self.format.search {
            let outcome =
                value(&mut self.row, file, b"MESSAGE")?.map_or(Ok(None), |text| search(text));
            match outcome
                .map_err(|cause| Error::invalid(cause).in_file(&file.path()).at(entry.offset))?
            {
                Some(range) => found = range,
                None => return Ok(false),
            }
        }
        match self.format.mode {
            Mode::Cat => self.cat(file, found, out),
            Mode::Export => self.export(file, entry, out),
            Mode::Verbose => self.verbose(file, entry, out),
            mode if mode.is_json() => self.json(file, entry, out),
            _ => self.short(file, entry, found, out),
        }?;
        Ok(true)
    }

    /// The loaded entry's first value of the field `name`.
    #[inline(always)]
    pub(super) fn value<'a>(
        &'a mut self,
        file: &'a JournalFile,
        name: &[u8],
    ) -> Result<Option<&'a [u8]>> {
        value(&mut self.row, file, name)
    }

    fn cat(&mut self, file: &JournalFile, found: Range<usize>, out: &mut Vec<u8>) -> Result<()> {
        let mut ink = Ink::default();
        if self.format.palette.is_on() {
            ink = self
                .format
                .palette
                .ink(value(&mut self.row, file, b"PRIORITY")?, false);
        }
        let mut push_value = |value: Option<&[u8]>, is_message: bool| match value {
            None => {}
            Some(value) if ink.on.is_empty() => push(out, [value, b"\n"]),
            Some(value) if is_message => {
                let (rest, after) = value.split_at(found.end.min(value.len()));
                let (before, hit) = rest.split_at(found.start.min(rest.len()));
                push(
                    out,
                    [
                        ink.on, before, ink.found, hit, ink.on, after, ink.off, b"\n",
                    ],
                );
            }
            Some(value) => push(out, [ink.on, value, ink.off, b"\n"]),
        };
        if self.format.fields.is_empty() {
            push_value(value(&mut self.row, file, b"MESSAGE")?, true);
        }
        for name in &self.format.fields {
            check_field_name(name.as_bytes())?;
            push_value(
                value(&mut self.row, file, name.as_bytes())?,
                name == "MESSAGE",
            );
        }
        Ok(())
    }
}
