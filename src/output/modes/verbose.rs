//! The mode that prints every field for people.

use super::short::shown_realtime;
use crate::file::JournalFile;
use crate::format::{EntryObject, before_nul};
use crate::output::explain::file_link;
use crate::output::formatter::{Formatter, value};
use crate::output::lines::{LONG_VALUE, Layout};
use crate::output::text::{is_printable, push_blob};
use crate::output::{Format, push};
use crate::{Cursor, Result};

const MARGIN: &[u8] = b"    ";

fn push_field(format: &Format, out: &mut Vec<u8>, name: &[u8], value: &[u8]) {
    let palette = &format.palette;
    let (on, off) = match name {
        b"MESSAGE" => (palette.bold, palette.normal),
        [b'_', ..] => (palette.green, palette.normal),
        _ => ("", ""),
    };
    push(out, [MARGIN, on.as_bytes(), name, b"="]);
    let fits = format.columns.is_none() || name.len() + 1 + value.len() < LONG_VALUE;
    if format.all || fits && is_printable(value) {
        let is_linked = name == b"CONFIG_FILE" && palette.is_on() && format.links;
        let link = is_linked.then(|| file_link(before_nul(value))).flatten();
        let layout = Layout {
            indent: MARGIN.len() + name.len() + 1,
            ..Layout::default()
        };
        layout.push(out, link.as_deref().unwrap_or(value));
        out.extend_from_slice(off.as_bytes());
    } else {
        push_blob(out, value.len());
        push(out, [off.as_bytes(), b"\n"]);
    }
}

impl Formatter {
    pub(super) fn verbose(
        &mut self,
        file: &JournalFile,
        entry: &EntryObject,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let palette = &self.format.palette;
        let [underline, normal, grey] =
            [palette.underline, palette.normal, palette.grey].map(str::as_bytes);
        let source_time = value(&mut self.row, file, b"_SOURCE_REALTIME_TIMESTAMP")?;
        let cursor = Cursor::of(file.header().seqnum_id, entry);
        out.extend_from_slice(underline);
        self.clock.push(out, shown_realtime(entry, source_time));
        push(out, [normal, b" ", grey, b"["]);
        push(out, [cursor.text().as_bytes(), b"]", grey, b"\n"]);
        self.push_fields(file, entry, push_field, out)?;
        self.explain(file, out)
    }
}
