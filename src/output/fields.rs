//! The modes that print every field: export, JSON and verbose.

use foldhash::HashMap;

use super::explain::file_link;
use super::formatter::{Formatter, prepare};
use super::json::{Json, Style};
use super::lines::{LONG_VALUE, Layout};
use super::memo::Treatment;
use super::short::shown_realtime;
use super::text::{is_plain, is_printable, push_blob};
use super::{Format, Mode, push};
use crate::file::JournalFile;
use crate::format::EntryObject;
use crate::host::catalog::before_nul;
use crate::{Cursor, Result, split_payload};

const LONGEST_NAME: usize = 64;
/// A JSON field of this size or more is `null`.
const LONG_JSON_FIELD: usize = 4096;
const ADDRESS: [&[u8]; 6] = [
    b"__CURSOR",
    b"__REALTIME_TIMESTAMP",
    b"__MONOTONIC_TIMESTAMP",
    b"__SEQNUM",
    b"__SEQNUM_ID",
    b"_BOOT_ID",
];

/// Calls `visit` with each name of [`ADDRESS`] and the entry's value for it.
#[inline(always)]
fn visit_address(
    file: &JournalFile,
    entry: &EntryObject,
    mut visit: impl FnMut(&'static [u8], &[u8]),
) {
    let series = file.header().seqnum_id;
    visit(ADDRESS[0], Cursor::of(series, entry).text().as_bytes());
    visit(
        ADDRESS[1],
        itoa::Buffer::new().format(entry.realtime).as_bytes(),
    );
    visit(
        ADDRESS[2],
        itoa::Buffer::new().format(entry.monotonic).as_bytes(),
    );
    visit(
        ADDRESS[3],
        itoa::Buffer::new().format(entry.seqnum).as_bytes(),
    );
    visit(ADDRESS[4], &series.to_hex());
    visit(ADDRESS[5], &entry.boot_id.to_hex());
}

/// The name and value of `payload`. The name is empty if there is none that a writer could make.
#[inline]
fn split(payload: &[u8]) -> (&[u8], &[u8]) {
    match split_payload(payload) {
        (name, value) if name.len() < payload.len() && name.len() <= LONGEST_NAME => (name, value),
        _ => (b"", b""),
    }
}

impl Format {
    fn treatment(&self, name: &[u8]) -> Treatment {
        let allowed = |byte: &u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_');
        let is_wanted = self.fields.is_empty() || self.fields.iter().any(|f| f.as_bytes() == name);
        if name.first().is_none_or(u8::is_ascii_digit) || !name.iter().all(allowed) {
            Treatment::Invalid
        } else if !is_wanted || name == b"_BOOT_ID" && self.mode != Mode::Verbose {
            Treatment::Omit
        } else if self.mode.is_json() && ADDRESS.contains(&name) {
            Treatment::Clashes
        } else {
            Treatment::Print
        }
    }

    fn json_style(&self) -> Style {
        Style {
            mode: self.mode,
            palette: self.palette,
        }
    }

    fn json_value<'a>(&self, name: &[u8], value: &'a [u8]) -> Json<'a> {
        match self.all || name.len() + 1 + value.len() < LONG_JSON_FIELD {
            true => Json::Bytes(value),
            false => Json::Null,
        }
    }

    fn push_field(&self, out: &mut Vec<u8>, payload: &[u8], name: &[u8], value: &[u8]) {
        match self.mode {
            Mode::Export if is_plain(value) || is_printable(value) && !value.contains(&b'\n') => {
                push(out, [payload, b"\n"]);
            }
            Mode::Export => push(
                out,
                [
                    name,
                    b"\n",
                    &(value.len() as u64).to_le_bytes(),
                    value,
                    b"\n",
                ],
            ),
            Mode::Verbose => self.push_verbose_field(out, name, value),
            _ => {
                let style = self.json_style();
                out.push(b',');
                style.new_line(out, 1);
                style.string(out, |out| out.extend_from_slice(name));
                style.colon(out);
                style.value(out, &self.json_value(name, value), 1);
            }
        }
    }

    fn push_verbose_field(&self, out: &mut Vec<u8>, name: &[u8], value: &[u8]) {
        let (on, off) = match name {
            b"MESSAGE" => (self.palette.bold, self.palette.normal),
            [b'_', ..] => (self.palette.green, self.palette.normal),
            _ => ("", ""),
        };
        push(out, [b"    ", on.as_bytes(), name, b"="]);
        let fits = self.columns.is_none() || name.len() + 1 + value.len() < LONG_VALUE;
        if self.all || fits && is_printable(value) {
            let link = (name == b"CONFIG_FILE" && self.palette.is_on() && self.links)
                .then(|| file_link(before_nul(value)));
            let layout = Layout {
                indent: name.len() + 5,
                ..Layout::default()
            };
            layout.push(out, link.flatten().as_deref().unwrap_or(value));
            out.extend_from_slice(off.as_bytes());
        } else {
            push_blob(out, value.len());
            push(out, [off.as_bytes(), b"\n"]);
        }
    }
}

impl Formatter {
    /// Appends the entry's fields. False if a name came twice, or is taken.
    #[inline(always)]
    fn push_fields(
        &mut self,
        file: &JournalFile,
        entry: &EntryObject,
        out: &mut Vec<u8>,
    ) -> Result<bool> {
        let number = self.memo.begin_entry();
        let mut are_distinct = true;
        for offset in file.arena().items(entry) {
            let name = match self.memo.get((file.serial(), offset)) {
                Some(piece) => {
                    piece.push(out);
                    piece.name
                }
                None => match self.push_new_field(file, offset, out)? {
                    Some(name) => name,
                    None => continue,
                },
            };
            let name = &mut self.memo.names[name as usize];
            match name.treatment {
                Treatment::Print => {
                    are_distinct &= std::mem::replace(&mut name.printed_in, number) != number
                }
                Treatment::Clashes => are_distinct = false,
                Treatment::Invalid | Treatment::Omit => {}
            }
        }
        Ok(are_distinct)
    }

    /// Prints a value that the memo lacks, and gives its name's index unless it is unreadable.
    #[inline(never)]
    fn push_new_field(
        &mut self,
        file: &JournalFile,
        offset: u64,
        out: &mut Vec<u8>,
    ) -> Result<Option<u32>> {
        let mut payload = file.arena().plain_payload(offset);
        if payload.is_none() && prepare(&mut self.row, file, offset)? {
            payload = self.row.prepared(file, offset);
        }
        let Some(payload) = payload else {
            return Ok(None);
        };
        let (name, value) = split(payload);
        let index = self.memo.name(name, || self.format.treatment(name));
        let start = out.len();
        if self.memo.names[index as usize].treatment == Treatment::Print {
            self.format.push_field(out, payload, name, value);
        }
        if file
            .arena()
            .data(offset)
            .is_ok_and(|data| data.n_entries > 2)
        {
            self.memo
                .keep((file.serial(), offset), index, &out[start..]);
        }
        Ok(Some(index))
    }

    pub(super) fn export(
        &mut self,
        file: &JournalFile,
        entry: &EntryObject,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        visit_address(
            file,
            entry,
            #[inline(always)]
            |name, value| push(out, [name, b"=", value, b"\n"]),
        );
        self.push_fields(file, entry, out)?;
        out.push(b'\n');
        Ok(())
    }

    pub(super) fn json(
        &mut self,
        file: &JournalFile,
        entry: &EntryObject,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let style = self.format.json_style();
        let (before, after) = style.frame();
        let start = out.len();
        out.extend_from_slice(before);
        let mut separator = b'{';
        visit_address(
            file,
            entry,
            #[inline(always)]
            |name, value| {
                out.push(std::mem::replace(&mut separator, b','));
                style.new_line(out, 1);
                style.string(out, |out| out.extend_from_slice(name));
                style.colon(out);
                style.string(out, |out| out.extend_from_slice(value));
            },
        );
        if self.push_fields(file, entry, out)? {
            style.new_line(out, 0);
            push(out, [b"}", after]);
        } else {
            out.truncate(start);
            self.json_with_repeats(file, entry, out);
        }
        Ok(())
    }

    /// Gathers the values of each name in an array.
    fn json_with_repeats(&mut self, file: &JournalFile, entry: &EntryObject, out: &mut Vec<u8>) {
        let mut address = Vec::new();
        visit_address(file, entry, |name, value| {
            address.push((name, value.to_vec()))
        });
        let offsets = file.arena().items(entry);
        // What the memo supplied was not expanded. Anything unreadable has been dealt with.
        for offset in offsets {
            let _ = prepare(&mut self.row, file, offset);
        }
        let payloads = file
            .arena()
            .items(entry)
            .filter_map(|offset| self.row.prepared(file, offset));
        let stored = payloads.map(split).filter(|(name, _)| {
            matches!(
                self.format.treatment(name),
                Treatment::Print | Treatment::Clashes
            )
        });
        let mut places = HashMap::default();
        let mut members: Vec<(&[u8], Json)> = Vec::new();
        for (name, value) in address
            .iter()
            .map(|(name, value)| (*name, &value[..]))
            .chain(stored)
        {
            let value = self.format.json_value(name, value);
            let place = *places.entry(name).or_insert(members.len());
            match members.get_mut(place) {
                None => members.push((name, value)),
                Some((_, Json::Array(values))) => values.push(value),
                Some((_, first)) => *first = Json::Array(vec![first.clone(), value]),
            }
        }
        Json::Object(members).print(out, self.format.mode, self.format.palette);
    }

    pub(super) fn verbose(
        &mut self,
        file: &JournalFile,
        entry: &EntryObject,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let palette = self.format.palette;
        let time = shown_realtime(entry, self.value(file, b"_SOURCE_REALTIME_TIMESTAMP")?);
        out.extend_from_slice(palette.underline.as_bytes());
        self.clock.push(out, time);
        let (grey, cursor) = (
            palette.grey.as_bytes(),
            Cursor::of(file.header().seqnum_id, entry),
        );
        push(
            out,
            [
                palette.normal.as_bytes(),
                b" ",
                grey,
                b"[",
                cursor.text().as_bytes(),
                b"]",
                grey,
                b"\n",
            ],
        );
        self.push_fields(file, entry, out)?;
        self.explain(file, out)
    }
}
